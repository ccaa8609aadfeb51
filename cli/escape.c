#include "escape.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    uint32_t first, last;
} controls[] = {{0x00, 0x1F},     {0x7F, 0x9F},     {0x061C, 0x061C},
                {0x200E, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}};

static bool is_control(uint32_t code) {
    for (size_t i = 0; i < sizeof controls / sizeof *controls; i++)
        if (code >= controls[i].first && code <= controls[i].last)
            return true;
    return false;
}

/* Returns the size of the character at `at`, or 0 if there is no valid one. */
static size_t read_character(const uint8_t *at, uint32_t *code) {
    *code = *at;
    if (*at < 0x80)
        return 1;
    if (*at < 0xC2 || *at > 0xF4)
        return 0;
    size_t size = *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
    /* The second byte is what gives away an overlong form, a surrogate or too high a number. */
    uint8_t least = *at == 0xE0 ? 0xA0 : *at == 0xF0 ? 0x90 : 0x80;
    uint8_t greatest = *at == 0xED ? 0x9F : *at == 0xF4 ? 0x8F : 0xBF;
    *code &= 0x7FU >> size;
    for (size_t i = 1; i < size; i++, least = 0x80, greatest = 0xBF) {
        if (at[i] < least || at[i] > greatest)
            return 0;
        *code = *code << 6 | (at[i] & 0x3FU);
    }
    return size;
}

char *escape_controls(const char *text, bool keep_newlines) {
    enum { LONGEST_ESCAPE = 6 };
    char *copy = malloc(strlen(text) * LONGEST_ESCAPE + 1), *end = copy;
    if (!copy)
        return NULL;
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        uint32_t code;
        size_t size = read_character(at, &code);
        if (size == 0)
            end += sprintf(end, "\\x%02x", *at);
        else if (is_control(code) && !(keep_newlines && code == '\n'))
            end += sprintf(end, "\\u%04x", code);
        else
            end = mempcpy(end, at, size);
        at += size > 0 ? size : 1;
    }
    *end = '\0';
    return copy;
}
