#include "nearest.h"

#include <stdbool.h>
#include <string.h>

/* Whether so many insertions, deletions, replacements or swaps of neighbours turn `a` into `b`. */
static bool is_within(const char *a, const char *b, size_t edits) {
    while (*a && *a == *b)
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= edits;
    if (edits-- == 0)
        return false;
    return is_within(a + 1, b, edits) || is_within(a, b + 1, edits) ||
           is_within(a + 1, b + 1, edits) ||
           (a[0] == b[1] && a[1] == b[0] && is_within(a + 2, b + 2, edits));
}

void nearest_consider(Nearest *nearest, const char *name) {
    const char *typed = nearest->typed + strspn(nearest->typed, "-");
    const char *letters = name + strspn(name, "-");
    size_t size = strlen(typed), most = size > 4 ? 2 : 1, edits = 0;
    while (edits <= most && !is_within(typed, letters, edits))
        edits++;
    bool abbreviates = size >= 3 && strncmp(typed, letters, size) == 0;
    if ((edits <= most || abbreviates) && (!nearest->name || edits < nearest->edits))
        *nearest = (Nearest){nearest->typed, name, edits};
}
