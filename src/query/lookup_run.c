/* One run of a lookup. */
#include <math.h>

#include "column/key.h"
#include "column/parse.h"
#include "query/key_search.h"
#include "query/lookup.h"
#include "scan/split_reader.h"

static const Value *key_at(const icepin_lookup *lookup, size_t number) {
    return BUFFER_ITEMS(&lookup->values, Value) + number * lookup->key_columns.count;
}

static icepin_status take_keys(icepin_lookup *lookup, const icepin_value *keys, size_t key_count,
                               icepin_error *error) {
    size_t width = lookup->key_columns.count;
    if (key_count > UINT32_MAX || (key_count > 0 && !keys))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a lookup takes an array of fewer than 2^32 keys");
    arena_reset(&lookup->run_arena);
    TRY(buffer_resize(&lookup->values, key_count * width * sizeof(Value), error));
    Value *values = BUFFER_ITEMS(&lookup->values, Value);
    for (size_t i = 0; i < key_count * width; i += width) {
        for (size_t j = 0; j < width; j++) {
            const Field *field = &lookup->key_columns.items[j].field;
            icepin_status status = value_from_caller(field->type, &keys[i + j], &lookup->run_arena,
                                                     &values[i + j], error);
            if (status != ICEPIN_OK) {
                error_add_prefix(error, "column '%s'", field->name);
                return status;
            }
        }
    }
    return ICEPIN_OK;
}

/* Puts the probes of one key: none if it has a null or a NaN, and one for each sign of each zero.
 * A probe's size is, for now, where its bytes end. */
static void put_probes(icepin_lookup *lookup, size_t number) {
    const Value *key = key_at(lookup, number);
    uint64_t zeros = 0, negative = 0;
    for (size_t i = 0; i < lookup->matched; i++) {
        const Value *value = &key[lookup->key_places[i]];
        bool is_real = type_class(lookup->view.keys.items[i].field.type) == CLASS_REAL;
        if (value->is_null || (is_real && isnan(value->real)))
            return;
        zeros |= (uint64_t)(is_real && value->real == 0) << i;
    }
    do {
        for (size_t i = 0; i < lookup->matched; i++) {
            Value value = key[lookup->key_places[i]];
            if (zeros >> i & 1)
                value.real = negative >> i & 1 ? -0.0 : 0.0;
            key_put(&lookup->key_bytes, lookup->view.keys.items[i].field.type, value);
        }
        buffer_put(&lookup->probes, &(Probe){{NULL, lookup->key_bytes.size}, number},
                   sizeof(Probe));
        negative = (negative - zeros) & zeros; /* The next subset. */
    } while (negative != 0);
}

static icepin_status probe_index(icepin_lookup *lookup, size_t key_count, icepin_error *error) {
    buffer_clear(&lookup->key_bytes);
    buffer_clear(&lookup->probes);
    for (size_t i = 0; i < key_count; i++)
        put_probes(lookup, i);
    TRY(buffer_status(&lookup->key_bytes, error));
    TRY(buffer_status(&lookup->probes, error));
    Probe *probes = BUFFER_ITEMS(&lookup->probes, Probe);
    size_t count = BUFFER_COUNT(&lookup->probes, Probe);
    for (size_t i = 0, start = 0; i < count; start += probes[i++].key.size)
        probes[i].key = (Slice){lookup->key_bytes.data + start, probes[i].key.size - start};
    TRY(prober_find(&lookup->view.prober, probes, count, &lookup->hits, error));
    index_view_resolve(&lookup->view, &lookup->hits, 0);
    return ICEPIN_OK;
}

/* Drops the hits of one task that position deletes remove, and keeps the others at `*kept`. */
static icepin_status keep_live(const icepin_lookup *lookup, Hits hits, Entry **kept,
                               icepin_error *error) {
    CacheEntry *pin;
    Positions deleted;
    TRY(position_deletes_pin(lookup->spec.io, &lookup->plan.tasks[row_file(hits.items->word)], &pin,
                             &deleted, error));
    for (size_t i = 0; i < hits.count; i++)
        if (!positions_hold(deleted, row_position(hits.items[i].word)))
            *(*kept)++ = hits.items[i];
    cache_unpin(&pin);
    return ICEPIN_OK;
}

/* Hits that only the data file can confirm become doubtful. */
static icepin_status check_hits(icepin_lookup *lookup, icepin_error *error) {
    TRY(hits_sort(&lookup->hits, &lookup->spare, error));
    Entry *kept = BUFFER_ITEMS(&lookup->hits, Entry);
    for (Hits rest = hits_in(&lookup->hits); rest.count > 0;) {
        Hits hits = hits_take_task(&rest);
        if (lookup->matched < lookup->key_columns.count ||
            task_has_equality_deletes(&lookup->plan.tasks[row_file(hits.items->word)]))
            TRY(buffer_append(&lookup->doubtful, hits.items, hits.count * sizeof(Entry), error));
        else
            TRY(keep_live(lookup, hits, &kept, error));
    }
    lookup->hits.size = (size_t)((uint8_t *)kept - lookup->hits.data);
    return ICEPIN_OK;
}

static icepin_status find_hits(icepin_lookup *lookup, size_t key_count, icepin_error *error) {
    icepin_error failure;
    buffer_clear(&lookup->hits);
    buffer_clear(&lookup->doubtful);
    if (lookup->matched > 0 && probe_index(lookup, key_count, &failure) != ICEPIN_OK) {
        TRY(index_give_up(&lookup->view, &lookup->wish, &failure, error));
        lookup->matched = 0;
        buffer_clear(&lookup->hits);
    }
    if (lookup->checks_hits && lookup->hits.size > 0)
        TRY(check_hits(lookup, error));
    if (key_count == 0 ||
        (lookup->matched > 0 && lookup->view.uncovered_count == 0 && lookup->doubtful.size == 0))
        return ICEPIN_OK;
    KeySearch search = {&lookup->spec,
                        &lookup->plan,
                        lookup->key_columns,
                        key_at(lookup, 0),
                        key_count,
                        lookup->view.coverage_rows,
                        hits_in(&lookup->doubtful)};
    return key_search_run(&search, &lookup->hits, error);
}

static icepin_status fill_paths(const Slice *paths, Hits hits, Vector *out, icepin_error *error) {
    TRY(buffer_resize(&out->offsets, (hits.count + 1) * sizeof(int32_t), error));
    int32_t *ends = BUFFER_ITEMS(&out->offsets, int32_t) + 1;
    for (size_t i = 0; i < hits.count; i++) {
        Slice path = paths[row_file(hits.items[i].word)];
        buffer_put(&out->values, path.data, path.size);
        ends[i] = (int32_t)out->values.size;
    }
    TRY(buffer_status(&out->values, error));
    TRY(vector_check_offset(out, out->values.size, error));
    return vector_commit(out, NULL, hits.count, error);
}

static icepin_status fill_positions(Hits hits, Vector *out, icepin_error *error) {
    TRY(buffer_resize(&out->values, hits.count * sizeof(uint64_t), error));
    for (size_t i = 0; i < hits.count; i++)
        BUFFER_ITEMS(&out->values, uint64_t)[i] = row_position(hits.items[i].word);
    return vector_commit(out, NULL, hits.count, error);
}

static icepin_status fill_column(const icepin_lookup *lookup, int supply, Hits hits, Vector *out,
                                 icepin_error *error) {
    if (supply == FROM_PATH)
        return fill_paths(lookup->paths, hits, out, error);
    if (supply == FROM_POSITION)
        return fill_positions(hits, out, error);
    for (size_t i = 0; supply != FROM_DATA_FILE && i < hits.count; i++)
        TRY(vector_append_value(out, key_at(lookup, hits.items[i].row)[supply], 1, error));
    return ICEPIN_OK;
}

static icepin_status fill_rows(icepin_lookup *lookup, icepin_error *error) {
    Hits hits = hits_in(&lookup->hits);
    if (lookup->fetcher.group_count > 0 && hits.count > 0) {
        TRY(hits_sort(&lookup->hits, &lookup->spare, error));
        TRY(fetcher_run(&lookup->fetcher, hits, &lookup->rows, error));
    }
    for (size_t i = 0; i < lookup->schema.child_count; i++)
        TRY(fill_column(lookup, lookup->supplies[i], hits, &lookup->rows.children[i], error));
    TRY(buffer_resize(&lookup->key_numbers, hits.count * sizeof(uint32_t), error));
    for (size_t i = 0; i < hits.count; i++)
        BUFFER_ITEMS(&lookup->key_numbers, uint32_t)[i] = (uint32_t)hits.items[i].row;
    lookup->rows_found += hits.count;
    return vector_commit(&lookup->rows, NULL, hits.count, error);
}

icepin_status icepin_lookup_run(icepin_lookup *lookup, const icepin_value *keys, size_t key_count,
                                const struct ArrowArray **rows, icepin_error *error) {
    *rows = NULL;
    icepin_status status;
    TRY_OR_DONE(vector_bind(&lookup->rows, &lookup->schema, lookup->arena.allocator, error));
    TRY_OR_DONE(take_keys(lookup, keys, key_count, error));
    TRY_OR_DONE(find_hits(lookup, key_count, error));
    TRY_OR_DONE(fill_rows(lookup, error));
    status = arrow_view_refresh(&lookup->arrow_view, rows, error);
done:
    if (status != ICEPIN_OK)
        vector_clear(&lookup->rows);
    return status;
}
