#include "phrase.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "console.h"

Phrase phrase_of_size(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; bytes >= 1024; bytes /= 1024, unit++)
        size /= 1024;
    Phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit > 0, size, units[unit]);
    return phrase;
}

Phrase phrase_of_count(uint64_t count, const char *one, const char *many) {
    Phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " %s", count,
                   count == 1 ? one : many);
    return phrase;
}

Phrase phrase_of_percent(uint64_t part, uint64_t whole) {
    if (part == 0 || part >= whole)
        return part == 0 ? (Phrase){"0%"} : (Phrase){"100%"};
    double percent = 100 * (double)part / (double)whole;
    Phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%.1f%%", MIN(MAX(percent, 0.1), 99.9));
    return phrase;
}

Phrase phrase_of_coverage(uint64_t covered, uint64_t all) {
    return all == 0 ? phrase_of_percent(1, 1) : phrase_of_percent(covered, all);
}

Phrase phrase_of_time(int64_t milliseconds) {
    Phrase phrase = {"-"};
    struct tm parts;
    if (gmtime_r(&(time_t){milliseconds / 1000}, &parts))
        (void)strftime(phrase.text, sizeof phrase.text, "%FT%TZ", &parts);
    return phrase;
}

char *phrase_of_list(const char *const *names, size_t count, const char *separator) {
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(names[i]) + strlen(separator);
    char *text = allocated(calloc(size, 1)), *end = text;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), names[i]);
    return text;
}

const char *phrase_or_dash(const char *text) {
    return text && *text ? text : "-";
}

int phrase_widen(int width, const char *text) {
    return MAX(width, (int)strlen(text));
}
