#include "expr/like.h"

#include "base/text.h"

static size_t count_wildcards(Slice pattern) {
    size_t count = 0;
    for (size_t i = 0; i < pattern.size; i++)
        count += pattern.data[i] == '%' || pattern.data[i] == '_';
    return count;
}

static icepin_status check_backslashes(Slice pattern, icepin_error *error) {
    for (size_t i = 0; i + 1 < pattern.size; i++) {
        uint8_t next = pattern.data[i + 1];
        if (pattern.data[i] == '\\' && (next == '%' || next == '_' || next == '\\'))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the pattern's \\%c is ambiguous: its backslash is an escape to Spark and "
                        "PostgreSQL, and a plain character to DuckDB; add ESCAPE '\\' for the "
                        "first, or ESCAPE '' for the second",
                        next);
    }
    return ICEPIN_OK;
}

icepin_status like_compile(Slice pattern, Slice escape, Arena *arena, Like *out,
                           icepin_error *error) {
    LikeStep *steps;
    uint8_t *bytes;
    if (escape.size == 0 && !escape.data)
        TRY(check_backslashes(pattern, error));
    TRY(ARENA_NEW(arena, steps, count_wildcards(pattern), error));
    TRY(ARENA_NEW(arena, bytes, pattern.size, error));
    *out = (Like){.prefix.data = bytes, .steps = steps};
    for (Slice *text = &out->prefix; pattern.size > 0; pattern = slice_after(pattern, 1)) {
        bool escaped = escape.size > 0 && slice_starts_with(pattern, escape);
        if (escaped && pattern.size == escape.size)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the pattern ends with its escape character; double it to match it");
        pattern = slice_after(pattern, escaped ? escape.size : 0);
        uint8_t byte = pattern.data[0];
        if (escaped || (byte != '%' && byte != '_')) {
            *bytes++ = byte;
            text->size++;
            continue;
        }
        if (out->step_count == 0 || text->size > 0) {
            text = &steps[out->step_count++].text;
            text->data = bytes;
        }
        steps[out->step_count - 1].skipped += byte == '_';
        steps[out->step_count - 1].floats |= byte == '%';
    }
    return ICEPIN_OK;
}

Like like_of_prefix(Slice prefix) {
    static const LikeStep anything = {.floats = true};
    return (Like){prefix, &anything, 1};
}

bool like_is_prefix(const Like *like) {
    return like->step_count == 1 && like->steps->skipped == 0 && like->steps->text.size == 0;
}

static bool skip_characters(Slice *text, size_t count) {
    for (; count > 0 && text->size > 0; count--)
        *text = slice_after(*text, text_character_size(*text));
    return count == 0;
}

/* Takes the steps from `*step` up to the next that floats. */
static bool take_fixed_steps(const LikeStep **step, const LikeStep *end, Slice *text) {
    for (; *step < end && !(*step)->floats; ++*step) {
        if (!skip_characters(text, (*step)->skipped) || !slice_starts_with(*text, (*step)->text))
            return false;
        *text = slice_after(*text, (*step)->text.size);
    }
    return *step < end || text->size == 0;
}

/* Takes a step that floats, and the fixed ones after it, at the first place where they all fit.
 * That leaves the most text for the rest, so the choice is never worth undoing. */
static bool take_floating_step(const LikeStep **step, const LikeStep *end, Slice *text) {
    const LikeStep *floating = *step;
    Slice wanted = floating->text;
    if (!skip_characters(text, floating->skipped))
        return false;
    if (floating + 1 == end) {
        *step = end;
        return text->size >= wanted.size &&
               slice_equal(slice_after(*text, text->size - wanted.size), wanted);
    }
    for (Slice left = *text; left.size >= wanted.size; left = slice_after(left, 1)) {
        const uint8_t *found = memmem(left.data, left.size, wanted.data, wanted.size);
        if (!found)
            return false;
        left = slice_after(left, (size_t)(found - left.data));
        *step = floating + 1;
        *text = slice_after(left, wanted.size);
        if (take_fixed_steps(step, end, text))
            return true;
    }
    return false;
}

bool like_matches(const Like *like, Slice text) {
    if (!slice_starts_with(text, like->prefix))
        return false;
    text = slice_after(text, like->prefix.size);
    const LikeStep *step = like->steps, *end = step + like->step_count;
    bool matches = take_fixed_steps(&step, end, &text);
    while (matches && step < end)
        matches = take_floating_step(&step, end, &text);
    return matches;
}

static void put_escaped(Slice text, Buffer *out) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '%' || text.data[i] == '_' || text.data[i] == '\\')
            buffer_put_byte(out, '\\');
        buffer_put_byte(out, text.data[i]);
    }
}

void like_format(const Like *like, Buffer *out) {
    put_escaped(like->prefix, out);
    for (const LikeStep *step = like->steps; step < like->steps + like->step_count; step++) {
        for (size_t i = 0; i < step->skipped; i++)
            buffer_put_byte(out, '_');
        if (step->floats)
            buffer_put_byte(out, '%');
        put_escaped(step->text, out);
    }
}
