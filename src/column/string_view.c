#include "column/string_view.h"

#include "column/arrow_format.h"

size_t string_views_extent(const StringView *views, size_t count) {
    size_t extent = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = (uint32_t)views[i].head;
        if (size > VIEW_INLINE_BYTES)
            extent = MAX(extent, (views[i].tail >> 32) + size);
    }
    return extent;
}

icepin_status vector_view_ends(Vector *vector, size_t first, size_t count, size_t start,
                               icepin_error *error) {
    size_t ends_at = vector->offsets.size - count * sizeof(int32_t);
    TRY(buffer_resize(&vector->offsets, (first + count) * sizeof(StringView), error));
    TRY(buffer_reserve(&vector->values, 0, error));
    uint8_t *views = vector->offsets.data + first * sizeof(StringView);
    const uint8_t *ends = vector->offsets.data + ends_at, *values = vector->values.data;
    size_t longest = 0;
    /* From the back, so that a view overwrites only ends that have been used. */
    for (size_t i = count, end = vector->values.size; i-- > 0;) {
        size_t begin = i > 0 ? load_u32(ends + (i - 1) * sizeof(int32_t)) : start;
        StringView view = string_view_of(values + begin, end - begin, begin);
        store_u64(views + i * sizeof view, view.head);
        store_u64(views + i * sizeof view + sizeof view.head, view.tail);
        longest = MAX(longest, end - begin);
        end = begin;
    }
    if (longest <= VIEW_INLINE_BYTES)
        vector->values.size = start;
    return ICEPIN_OK;
}

icepin_status vector_make_views(Vector *vector, icepin_error *error) {
    if (vector->has_views)
        return ICEPIN_OK;
    vector->has_views = true;
    return vector_view_ends(vector, 0, vector->length, 0, error);
}

static void choose_layout(Field *field, const struct ArrowSchema *requested) {
    ArrowForm form = {.storage = ARROW_BYTE_VIEWS};
    icepin_error ignored;
    if (requested && arrow_format_parse(requested->format, &form, &ignored) != ICEPIN_OK)
        return;
    if (form.storage == ARROW_BYTE_VIEWS || form.storage == ARROW_BYTES)
        field->as_views = form.storage == ARROW_BYTE_VIEWS;
}

icepin_status field_choose_views(Field *field, const struct ArrowSchema *requested, Arena *arena,
                                 icepin_error *error) {
    if (requested && requested->n_children != (int64_t)field->child_count)
        return ICEPIN_OK;
    if (type_is_variable(field->type))
        choose_layout(field, requested);
    if (field->child_count > 0)
        TRY(ARENA_COPY(arena, field->children, field->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(field_choose_views(&field->children[i], requested ? requested->children[i] : NULL,
                               arena, error));
    return ICEPIN_OK;
}
