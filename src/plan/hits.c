#include "plan/hits.h"

icepin_status hits_sort(Buffer *hits, Buffer *spare, icepin_error *error) {
    size_t count = BUFFER_COUNT(hits, Entry);
    if (count > UINT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED, "an index cannot fetch 2^32 rows or more at once");
    TRY(buffer_resize(spare, hits->size, error));
    sort_words(BUFFER_ITEMS(hits, Entry), BUFFER_ITEMS(spare, Entry), (uint32_t)count);
    return ICEPIN_OK;
}

Hits hits_take_task(Hits *hits) {
    Hits taken = {hits->items, 1};
    while (taken.count < hits->count &&
           row_file(hits->items[taken.count].word) == row_file(hits->items->word))
        taken.count++;
    *hits = (Hits){hits->items + taken.count, hits->count - taken.count};
    return taken;
}

icepin_status hits_to_ranges(Hits hits, Buffer *ranges, icepin_error *error) {
    buffer_clear(ranges);
    for (size_t i = 0; i < hits.count; i++)
        row_ranges_put(ranges, row_position(hits.items[i].word),
                       row_position(hits.items[i].word) + 1);
    return buffer_status(ranges, error);
}
