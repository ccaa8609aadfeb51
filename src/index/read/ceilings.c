#include "index/read/ceilings.h"

enum { MOST_BYTES = 4 << 20 }; /* For one leaf. */

void ceiling_list_put(CeilingList *list, Slice ceiling, bool ties) {
    size_t count = BUFFER_COUNT(&list->starts, uint32_t);
    if (count > 0 && !ties)
        list->bytes.size = BUFFER_ITEMS(&list->starts, uint32_t)[count - 1];
    buffer_put(&list->starts, &(uint32_t){(uint32_t)list->bytes.size}, sizeof(uint32_t));
    if (ceiling.size > sizeof(uint64_t) && list->bytes.size + ceiling.size <= MOST_BYTES)
        buffer_put(&list->bytes, ceiling.data, ceiling.size);
}

icepin_status ceiling_list_keep(CeilingList *list, Arena *arena, Ceilings *out,
                                icepin_error *error) {
    *out = (Ceilings){0};
    if (list->starts.size > 0)
        ceiling_list_put(list, (Slice){0}, false);
    TRY(buffer_status(&list->bytes, error));
    TRY(buffer_status(&list->starts, error));
    size_t count = BUFFER_COUNT(&list->starts, uint32_t);
    if (list->bytes.size <= count)
        return ICEPIN_OK;
    TRY(ARENA_COPY(arena, out->bytes, list->bytes.data, list->bytes.size, error));
    return ARENA_COPY(arena, out->starts, list->starts.data, count, error);
}

void ceiling_list_free(CeilingList *list) {
    buffer_free(&list->bytes);
    buffer_free(&list->starts);
}

static Slice ceiling_of(const Ceilings *ceilings, size_t block) {
    const uint32_t *start = &ceilings->starts[block];
    return (Slice){ceilings->bytes + start[0], start[1] - start[0]};
}

static bool is_below(Slice ceiling, Slice key) {
    return slice_compare(ceiling, (Slice){key.data, MIN(key.size, ceiling.size)}) < 0;
}

/* Ceilings need not ascend. Keys do, so a block that is below the key has all before it below. */
bool ceilings_skip(const Ceilings *ceilings, Slice key, size_t last, size_t *block) {
    if (!ceilings->starts)
        return false;
    BISECT(*block, last, middle, is_below(ceiling_of(ceilings, middle), key));
    return *block + 1 >= last ||
           !slice_equal(ceiling_of(ceilings, *block), ceiling_of(ceilings, last - 1));
}
