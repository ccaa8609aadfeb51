#include "change/old_events.h"

#include <math.h>

#include "change/matched_rows.h"
#include "change/text_order.h"

typedef struct EventComparer {
    const Feed *feed;
    Arena arena;
    Value *newest; /* For each first number of a key, the greatest order among its rows. */
    Value *row;
} EventComparer;

/* A null or a NaN has no place in the order, so any event comes after it. */
static icepin_status note_newest(void *state, const ContentFile *file, const Vector *batch,
                                 const uint32_t *keys, icepin_error *error) {
    (void)file;
    EventComparer *comparer = state;
    Columns order = comparer->feed->stored_order;
    for (size_t row = 0; row < batch->length; row++) {
        Value *newest = comparer->newest + keys[row] * order.count;
        for (size_t i = 0; i < order.count; i++) {
            Value value = vector_get(&batch->children[i], row);
            bool is_real = !value.is_null && type_class(order.items[i].field.type) == CLASS_REAL;
            comparer->row[i] = is_real && isnan(value.real) ? NULL_VALUE : value;
        }
        if (!feed_comes_before(order, newest, comparer->row))
            continue;
        for (size_t i = 0; i < order.count; i++) {
            newest[i] = comparer->row[i];
            TRY(value_keep(order.items[i].field.type, &newest[i], &comparer->arena, error));
        }
    }
    return ICEPIN_OK;
}

static icepin_status find_newest(EventComparer *comparer, const Attempt *attempt,
                                 icepin_error *error) {
    Columns order = comparer->feed->stored_order;
    size_t count = comparer->feed->keys.count * order.count;
    TRY(ARENA_NEW(&comparer->arena, comparer->row, order.count, error));
    TRY(ARENA_NEW(&comparer->arena, comparer->newest, count, error));
    for (size_t i = 0; i < count; i++)
        comparer->newest[i] = NULL_VALUE;
    return matched_rows_visit(&attempt->candidates, attempt->matches, order, note_newest, comparer,
                              error);
}

static icepin_status compare_events(const EventComparer *comparer, bool *is_old, bool *is_spared,
                                    uint64_t *old_count, icepin_error *error) {
    const Feed *feed = comparer->feed;
    Columns order = feed->stored_order;
    uint64_t count = 0;
    for (size_t i = 0; i < feed->keys.distinct.count; i++) {
        uint32_t first = feed->keys.first[i], event = first;
        const Value *newest = comparer->newest + first * order.count;
        do {
            TRY(text_order_check(feed, order, event, newest, error));
            is_old[event] = feed_comes_before(order, feed_order_of(feed, event), newest);
            count += is_old[event];
            is_spared[first] |= is_old[event] && feed->firsts[event] != FEED_LOSER;
        } while ((event = feed->keys.next[event]));
    }
    *old_count = count;
    return ICEPIN_OK;
}

static icepin_status spare_rows(FileMatch *match, const bool *is_spared, Buffer *rows, Arena *arena,
                                icepin_error *error) {
    const uint32_t *key = match->keys;
    uint32_t *kept;
    TRY(ARENA_NEW(arena, kept, row_ranges_size(match->rows), error));
    match->keys = kept;
    buffer_clear(rows);
    for (size_t i = 0; i < match->rows.count; i++) {
        RowRange range = match->rows.ranges[i];
        for (uint64_t row = range.start; row < range.end; row++, key++) {
            if (is_spared[*key])
                continue;
            row_ranges_put(rows, row, row + 1);
            *kept++ = *key;
        }
    }
    return row_ranges_keep(rows, arena, &match->rows, error);
}

/* The attempt's rivals still watch the files that drop out here. */
static icepin_status spare_matches(Attempt *attempt, const bool *is_spared, icepin_error *error) {
    Matches *matches = &attempt->matches;
    SCOPED(buffer_free) Buffer rows = {.allocator = attempt->arena.allocator};
    size_t count = 0;
    for (size_t i = 0; i < matches->count; i++) {
        TRY(spare_rows(&matches->items[i], is_spared, &rows, &attempt->arena, error));
        if (matches->items[i].rows.count > 0)
            matches->items[count++] = matches->items[i];
    }
    matches->count = count;
    return ICEPIN_OK;
}

icepin_status old_events_set_aside(const Feed *feed, Attempt *attempt, const bool **is_old,
                                   icepin_error *error) {
    EventComparer comparer = {feed, {attempt->arena.allocator}};
    bool *old, *spared;
    TRY(ARENA_NEW(&attempt->arena, old, feed->keys.count, error));
    TRY(ARENA_NEW(&attempt->arena, spared, feed->keys.count, error));
    *is_old = old;
    if (feed->stored_order.count == 0 || attempt->matches.count == 0)
        return ICEPIN_OK;
    icepin_status status = find_newest(&comparer, attempt, error);
    if (status == ICEPIN_OK)
        status = compare_events(&comparer, old, spared, &attempt->report.events_too_old, error);
    arena_free(&comparer.arena);
    TRY(status);
    return attempt->report.events_too_old > 0 ? spare_matches(attempt, spared, error) : ICEPIN_OK;
}
