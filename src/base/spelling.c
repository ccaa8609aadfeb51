#include "base/spelling.h"

#include <ctype.h>

#include "base/bytes.h"

enum { LONGEST_NAME = 64 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = MIN(least, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a_size][b_size];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    size_t typed_size = strlen(suggestion->typed), size = strlen(candidate);
    if (typed_size > LONGEST_NAME || size > LONGEST_NAME)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_size, candidate, size);
    bool near = distance <= (MAX(typed_size, size) + 1) / 3;
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
