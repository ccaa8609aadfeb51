#include "catalog/name.h"

#include "base/text.h"

/* Those of ASCII, and U+0080 to U+009F. */
static bool has_control_character(const char *text) {
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        if (*at < 0x20 || *at == 0x7F || (*at == 0xC2 && at[1] < 0xA0))
            return true;
    return false;
}

/* The message does not repeat what a terminal should not be sent. */
icepin_status name_check_level(const char *text, icepin_error *error) {
    if (!text || !*text)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the name is empty");
    if (!text_is_utf8(slice_of(text)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a name must be valid UTF-8");
    if (has_control_character(text))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a name cannot hold control characters");
    return ICEPIN_OK;
}

/* Unquotes the level at `*from` into `*to`, and moves both past it. False for a stray quote. */
static bool take_level(const char **from, char **to) {
    const char *at = *from;
    bool is_quoted = *at == '"';
    for (at += is_quoted; *at && (is_quoted || *at != '.'); at++) {
        if (*at == '"' && (!is_quoted || at[1] != '"'))
            break;
        at += *at == '"';
        *(*to)++ = *at;
    }
    *(*to)++ = '\0';
    if (is_quoted && *at++ != '"')
        return false;
    *from = at;
    return *at == '.' || *at == '\0';
}

icepin_status name_parse(const char *text, Arena *arena, icepin_name *out, icepin_error *error) {
    const char **levels;
    char *unquoted;
    size_t most_levels = 1;
    TRY(name_check_level(text, error));
    for (const char *at = text; *at; at++)
        most_levels += *at == '.';
    TRY(ARENA_NEW(arena, levels, most_levels, error));
    TRY(ARENA_NEW(arena, unquoted, strlen(text) + 1, error));
    *out = (icepin_name){levels, 0};
    const char *rest = text;
    do {
        levels[out->count++] = unquoted;
        if (!take_level(&rest, &unquoted))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the name '%s' has a stray double quote; put the whole level in double "
                        "quotes, and double those within it",
                        text);
        if (!*name_last(*out))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the name '%s' has an empty level; a level that holds a dot stands in "
                        "double quotes",
                        text);
    } while (*rest++ == '.');
    return ICEPIN_OK;
}

icepin_status name_parse_parent(const char *text, Arena *arena, icepin_name *out,
                                icepin_error *error) {
    *out = (icepin_name){0};
    return text && *text ? name_parse(text, arena, out, error) : ICEPIN_OK;
}

icepin_status name_child(icepin_name parent, const char *level, Arena *arena, icepin_name *out,
                         icepin_error *error) {
    const char **levels;
    TRY(ARENA_NEW(arena, levels, parent.count + 1, error));
    for (size_t i = 0; i < parent.count; i++)
        levels[i] = parent.levels[i];
    levels[parent.count] = level;
    *out = (icepin_name){levels, parent.count + 1};
    return ICEPIN_OK;
}

bool name_is_within(icepin_name name, icepin_name ancestor) {
    for (size_t i = 0; i < ancestor.count; i++)
        if (i == name.count || strcmp(name.levels[i], ancestor.levels[i]) != 0)
            return false;
    return true;
}

static void put(char *out, size_t size, size_t *length, char character) {
    if (*length + 1 < size)
        out[*length] = character;
    ++*length;
}

size_t icepin_name_join(const char *const *levels, size_t count, char *out, size_t size) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_quoted = !*levels[i] || strpbrk(levels[i], "./\"");
        if (i > 0)
            put(out, size, &length, '.');
        if (is_quoted)
            put(out, size, &length, '"');
        for (const char *at = levels[i]; *at; at++) {
            if (*at == '"')
                put(out, size, &length, '"');
            put(out, size, &length, *at);
        }
        if (is_quoted)
            put(out, size, &length, '"');
    }
    if (size > 0)
        out[MIN(length, size - 1)] = '\0';
    return length;
}

icepin_status name_spell(icepin_name name, Arena *arena, const char **out, icepin_error *error) {
    size_t size = icepin_name_join(name.levels, name.count, NULL, 0) + 1;
    char *text;
    TRY(ARENA_NEW(arena, text, size, error));
    icepin_name_join(name.levels, name.count, text, size);
    *out = text;
    return ICEPIN_OK;
}

NameText name_text(icepin_name name) {
    NameText spelled;
    size_t end = sizeof spelled.text - sizeof "...";
    if (icepin_name_join(name.levels, name.count, spelled.text, sizeof spelled.text) > end) {
        while (end > 0 && is_continuation((uint8_t)spelled.text[end]))
            end--;
        memcpy(spelled.text + end, "...", sizeof "...");
    }
    return spelled;
}
