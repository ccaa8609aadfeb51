/* Prints a line for each piece of advice: its spelling in each front end, with tabs between. */
#include <stdio.h>

#include "base/advice.h"

int main(void) {
    for (Advice which = 0; which < ADVICE_COUNT; which++)
        for (FrontEnd front_end = 0; front_end < FRONT_END_COUNT; front_end++)
            printf("%s%c", advice(front_end, which), front_end + 1 < FRONT_END_COUNT ? '\t' : '\n');
    return 0;
}
