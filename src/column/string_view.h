/* Arrow's string views, for consumers that ask for them.
 *
 * A vector that `has_views` holds a StringView for each row in place of its offsets. Such a vector
 * can only be decoded into, swapped, cleared and exported.
 *
 * Views point only into the vector's own values, never into a page or a dictionary. Those also hold
 * rows that were deleted or filtered out, which a consumer would write out with the buffer. Rows of
 * a batch that have one entry of a dictionary share one copy of it. */
#ifndef ICEPIN_COLUMN_STRING_VIEW_H
#define ICEPIN_COLUMN_STRING_VIEW_H

#include "column/vector.h"
#include "icepin/arrow.h"

enum { VIEW_INLINE_BYTES = 12 };

/* All zeros are an empty string, and stand for a null. */
typedef struct StringView {
    uint64_t head; /* The size, and then the first four bytes. */
    uint64_t tail; /* The other eight bytes, or else the number of a buffer and an offset in it. */
} StringView;

/* For `size` bytes with a buffer's slack after them. A long string must also lie at `offset` of the
 * vector's values. There is no branch, since sizes cannot be predicted. */
static inline StringView string_view_of(const uint8_t *bytes, size_t size, size_t offset) {
    static const uint8_t masks[2 * VIEW_INLINE_BYTES] = {255, 255, 255, 255, 255, 255,
                                                         255, 255, 255, 255, 255, 255};
    const uint8_t *mask = masks + VIEW_INLINE_BYTES - MIN(size, VIEW_INLINE_BYTES);
    uint64_t prefix = load_u32(bytes) & load_u32(mask),
             rest = load_u64(bytes + 4) & load_u64(mask + 4),
             is_long = -(uint64_t)(size > VIEW_INLINE_BYTES);
    return (StringView){size | prefix << 32,
                        (rest & ~is_long) | ((uint64_t)offset << 32 & is_long)};
}

/* How many bytes of their vector's values the first `count` views reach. */
size_t string_views_extent(const StringView *views, size_t count);

/* Makes an empty vector of a string or a binary one that has views. */
static inline void vector_start_views(Vector *vector) {
    vector->has_views = true;
    buffer_clear(&vector->offsets);
}

/* For a vector with `first` views, after which the ends of `count` more strings were appended as if
 * they were offsets. Turns those into views. The strings lie in the values from `start` on. */
MUST_CHECK icepin_status vector_view_ends(Vector *vector, size_t first, size_t count, size_t start,
                                          icepin_error *error);

/* Gives a vector of a string or a binary views in place of its offsets, unless it has them. */
MUST_CHECK icepin_status vector_make_views(Vector *vector, icepin_error *error);

/* Sets `as_views` in the strings and binaries at and below `field`, whose children it replaces with
 * copies. They get the layout that `requested` has in their place, or views if it is NULL. A field
 * for which it has neither layout stays as it is. */
MUST_CHECK icepin_status field_choose_views(Field *field, const struct ArrowSchema *requested,
                                            Arena *arena, icepin_error *error);

#endif
