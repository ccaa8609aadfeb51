#include "index/read/hits.h"

#include <inttypes.h>

icepin_status hits_check_count(uint64_t count, uint64_t most, icepin_error *error) {
    if (count <= most)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_SCAN_LIMIT,
                "the keys match more than the limit of %" PRIu64
                " rows; use a scan, which has no such limit",
                most);
}

icepin_status hits_sort(Buffer *hits, Buffer *spare, icepin_error *error) {
    _Static_assert(sizeof(Hit) == sizeof(SortItem), "a hit is sorted as an item, by its row");
    size_t count = BUFFER_COUNT(hits, Hit);
    if (count < 2)
        return ICEPIN_OK;
    if (count > UINT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED, "an index cannot fetch 2^32 rows or more at once");
    TRY(buffer_resize(spare, 2 * hits->size, error));
    SortItem *items = memcpy(spare->data, hits->data, hits->size);
    sort_words(items, items + count, (uint32_t)count);
    memcpy(hits->data, items, hits->size);
    return ICEPIN_OK;
}

void hits_drop_repeats(Buffer *hits) {
    Hit *items = BUFFER_ITEMS(hits, Hit);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(hits, Hit); i++)
        if (kept == 0 || items[kept - 1].row != items[i].row)
            items[kept++] = items[i];
    hits->size = kept * sizeof(Hit);
}

Hits hits_take_task(Hits *hits) {
    Hits taken = {hits->items, 1};
    while (taken.count < hits->count &&
           row_file(hits->items[taken.count].row) == row_file(hits->items->row))
        taken.count++;
    *hits = (Hits){hits->items + taken.count, hits->count - taken.count};
    return taken;
}

icepin_status hits_to_ranges(Hits hits, Buffer *ranges, icepin_error *error) {
    buffer_clear(ranges);
    for (size_t i = 0; i < hits.count; i++)
        row_ranges_put(ranges, row_position(hits.items[i].row),
                       row_position(hits.items[i].row) + 1);
    return buffer_status(ranges, error);
}
