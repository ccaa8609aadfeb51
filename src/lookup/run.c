/* One run of a lookup. */
#include <math.h>

#include "base/letter_case.h"
#include "column/computed.h"
#include "column/key.h"
#include "column/parse.h"
#include "index/read/leaf_bloom.h"
#include "lookup/lookup.h"
#include "scan/split_reader.h"

static const Value *key_at(const icepin_lookup *lookup, size_t number) {
    return BUFFER_ITEMS(&lookup->values, Value) + number * lookup->key_columns.count;
}

icepin_status lookup_take_keys(icepin_lookup *lookup, const icepin_value *keys, size_t key_count,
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
            icepin_status status = value_from_caller(key_type(field), &keys[i + j],
                                                     &lookup->run_arena, &values[i + j], error);
            if (status != ICEPIN_OK) {
                error_add_prefix(error, "column '%s'", field->name);
                return status;
            }
            if (field_lowers(field) && !values[i + j].is_null)
                TRY(letter_case_lower(&values[i + j].bytes, &lookup->run_arena, error));
        }
    }
    return ICEPIN_OK;
}

/* Puts the probes of one key: none if it has a null or a NaN, and one for each sign of each zero.
 * `key_bytes` may still move, so until probe_index a probe's size holds the offset of its end. */
static void put_probes(icepin_lookup *lookup, uint32_t number) {
    const IndexShape *shape = &lookup->index.view->shape;
    const Value *key = key_at(lookup, number);
    uint64_t zeros = 0, negative = 0;
    for (size_t i = 0; i < lookup->matched; i++) {
        const Value *value = &key[lookup->key_places[i]];
        bool is_real = type_class(shape->keys.items[i].field.type) == CLASS_REAL;
        if (value->is_null || (is_real && isnan(value->real)))
            return;
        zeros |= (uint64_t)(is_real && value->real == 0) << i;
    }
    do {
        Probe probe = {.tag = number};
        if (shape->type->transform_value)
            key_put(&lookup->key_bytes, shape->order.items->field.type,
                    shape->type->transform_value(shape, key[lookup->key_places[0]]));
        for (size_t i = 0; i < lookup->matched; i++) {
            Value value = key[lookup->key_places[i]];
            if (zeros >> i & 1)
                value.real = negative >> i & 1 ? -0.0 : 0.0;
            key_put(&lookup->key_bytes, shape->keys.items[i].field.type, value);
            if (i == 0 && lookup->prober.layer_count > 0)
                probe.hash = leaf_bloom_hash(shape->keys.items->field.type, value);
        }
        probe.key.size = lookup->key_bytes.size;
        buffer_put(&lookup->probes, &probe, sizeof probe);
        negative = (negative - zeros) & zeros; /* The next subset. */
    } while (negative != 0);
}

static icepin_status probe_index(icepin_lookup *lookup, size_t key_count, icepin_error *error) {
    buffer_clear(&lookup->key_bytes);
    buffer_clear(&lookup->probes);
    vector_clear(&lookup->prober.carried);
    for (uint32_t i = 0; i < key_count; i++)
        put_probes(lookup, i);
    TRY(buffer_status(&lookup->key_bytes, error));
    TRY(buffer_status(&lookup->probes, error));
    Probe *probes = BUFFER_ITEMS(&lookup->probes, Probe);
    size_t count = BUFFER_COUNT(&lookup->probes, Probe);
    for (size_t i = 0, start = 0; i < count; start += probes[i++].key.size)
        probes[i].key = (Slice){lookup->key_bytes.data + start, probes[i].key.size - start};
    TRY(view_prober_find(&lookup->prober, probes, count, lookup->limits.rows, &lookup->hits,
                         error));
    if (lookup->uncovered.file_count == 0 || count == 0)
        return ICEPIN_OK;
    TRY(uncovered_load(&lookup->uncovered, error));
    return uncovered_find(&lookup->uncovered, probes, count, lookup->limits.rows, &lookup->hits,
                          &lookup->prober.carried, error);
}

/* Drops the hits of one task that position deletes remove, and keeps the others at `*kept`. */
static icepin_status keep_live(const icepin_lookup *lookup, Hits hits, Hit **kept,
                               icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    Positions deleted;
    TRY(position_deletes_pin(lookup->spec.io, &lookup->plan.tasks[row_file(hits.items->row)], &pin,
                             &deleted, error));
    for (size_t i = 0; i < hits.count; i++)
        if (!positions_hold(deleted, row_position(hits.items[i].row)))
            *(*kept)++ = hits.items[i];
    return ICEPIN_OK;
}

/* Where equality deletes apply, the file's hits are left to a search. */
static icepin_status check_hits(icepin_lookup *lookup, bool *must_search, icepin_error *error) {
    TRY(hits_sort(&lookup->hits, &lookup->spare, error));
    Hit *kept = BUFFER_ITEMS(&lookup->hits, Hit);
    for (Hits rest = hits_in(&lookup->hits); rest.count > 0;) {
        Hits hits = hits_take_task(&rest);
        size_t task = row_file(hits.items->row);
        const PartView *part = index_view_part_of(lookup->index.view, task);
        if (part && part->is_exact)
            kept = (Hit *)memmove(kept, hits.items, hits.count * sizeof *kept) + hits.count;
        else if (task_has_equality_deletes(&lookup->plan.tasks[task]))
            *must_search = lookup->is_searched[task] = true;
        else
            TRY(keep_live(lookup, hits, &kept, error));
    }
    lookup->hits.size = (size_t)((uint8_t *)kept - lookup->hits.data);
    return ICEPIN_OK;
}

static icepin_status find_hits(icepin_lookup *lookup, size_t key_count, bool *must_search,
                               icepin_error *error) {
    icepin_error failure;
    buffer_clear(&lookup->hits);
    buffer_clear(&lookup->key_numbers);
    if (lookup->matched > 0 && !lookup->index.view->table)
        lookup_stop_probing(lookup);
    if (lookup->matched > 0 && probe_index(lookup, key_count, &failure) != ICEPIN_OK) {
        buffer_clear(&lookup->hits);
        TRY(index_give_up(lookup->index.view, &lookup->hint, &failure, error));
        lookup_stop_probing(lookup);
    }
    *must_search = key_count > 0 && (lookup->matched == 0 ||
                                     lookup->uncovered.held_count < lookup->uncovered.file_count);
    return lookup->checks_hits && lookup->hits.size > 0 ? check_hits(lookup, must_search, error)
                                                        : ICEPIN_OK;
}

static icepin_status search_files(icepin_lookup *lookup, size_t key_count, icepin_error *error) {
    for (size_t i = 0; i < lookup->plan.count; i++)
        lookup->is_searched[i] = lookup->is_searched[i] || lookup->is_unprobed[i];
    KeySearch search = {&lookup->spec,  &lookup->plan,       lookup->is_searched,
                        &lookup->index, lookup->key_columns, key_at(lookup, 0),
                        key_count,      lookup->limits};
    return key_search_run(&search, &lookup->rows, &lookup->key_numbers, error);
}

static icepin_status fill_paths(const Slice *paths, Hits hits, Vector *out, icepin_error *error) {
    TRY(buffer_resize(&out->offsets, (hits.count + 1) * sizeof(int32_t), error));
    int32_t *ends = BUFFER_ITEMS(&out->offsets, int32_t) + 1;
    for (size_t i = 0; i < hits.count; i++) {
        Slice path = paths[row_file(hits.items[i].row)];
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
        BUFFER_ITEMS(&out->values, uint64_t)[i] = row_position(hits.items[i].row);
    return vector_commit(out, NULL, hits.count, error);
}

static icepin_status fill_carried(icepin_lookup *lookup, const Vector *carried, Hits hits,
                                  Vector *out, icepin_error *error) {
    TRY(buffer_resize(&lookup->spare, hits.count * sizeof(uint32_t), error));
    uint32_t *picks = BUFFER_ITEMS(&lookup->spare, uint32_t);
    for (size_t i = 0; i < hits.count; i++)
        picks[i] = hits.items[i].values;
    return vector_append_rows(out, carried, picks, hits.count, error);
}

static icepin_status fill_column(icepin_lookup *lookup, ColumnOrigin origin, Hits hits, Vector *out,
                                 icepin_error *error) {
    if (origin.kind == FROM_PATH)
        return fill_paths(lookup->paths, hits, out, error);
    if (origin.kind == FROM_POSITION)
        return fill_positions(hits, out, error);
    if (origin.kind == FROM_INDEX)
        return fill_carried(lookup, &lookup->prober.carried.children[origin.place], hits, out,
                            error);
    for (size_t i = 0; origin.kind == FROM_KEY && i < hits.count; i++)
        TRY(vector_append_value(out, key_at(lookup, hits.items[i].key)[origin.place], 1, error));
    return ICEPIN_OK;
}

/* A borrowed file may have been replaced since the lookup was prepared. A fetch notices that, so
 * this is for the runs that fetch nothing. */
static icepin_status check_borrowed(icepin_lookup *lookup, Hits hits, icepin_error *error) {
    lookup->run_count++;
    for (size_t i = 0; i < hits.count; i++) {
        size_t number = row_file(hits.items[i].row);
        const ContentFile *file = lookup->plan.tasks[number].file;
        if (!file->is_borrowed || lookup->checked_in[number] == lookup->run_count)
            continue;
        lookup->checked_in[number] = lookup->run_count;
        Task task = {file, .indexed = index_view_fingerprint(lookup->index.view, number)};
        TRY(task_check_unchanged(lookup->spec.io, &task, error));
    }
    return ICEPIN_OK;
}

static icepin_status fill_rows(icepin_lookup *lookup, icepin_error *error) {
    Hits hits = hits_in(&lookup->hits);
    if (lookup->fetcher.group_count > 0 && hits.count > 0) {
        TRY(hits_sort(&lookup->hits, &lookup->spare, error));
        TRY(fetcher_run(&lookup->fetcher, hits, &lookup->rows, error));
    } else if (lookup->checked_in) {
        TRY(check_borrowed(lookup, hits, error));
    }
    for (size_t i = 0; hits.count > 0 && i < lookup->schema.child_count; i++)
        TRY(fill_column(lookup, lookup->origins[i], hits, &lookup->rows.children[i], error));
    TRY(buffer_resize(&lookup->key_numbers, hits.count * sizeof(uint32_t), error));
    for (size_t i = 0; i < hits.count; i++)
        BUFFER_ITEMS(&lookup->key_numbers, uint32_t)[i] = hits.items[i].key;
    return vector_commit(&lookup->rows, NULL, hits.count, error);
}

icepin_status lookup_find_rows(icepin_lookup *lookup, size_t key_count, uint64_t most_rows,
                               icepin_error *error) {
    lookup->limits.rows = most_rows;
    bool must_search = false;
    icepin_status status;
    TRY_OR_DONE(vector_bind(&lookup->rows, &lookup->schema, lookup->arena.allocator, error));
    TRY_OR_DONE(find_hits(lookup, key_count, &must_search, error));
    TRY_OR_DONE(hits_check_count(BUFFER_COUNT(&lookup->hits, Hit), lookup->limits.rows, error));
    TRY_OR_DONE(fill_rows(lookup, error));
    if (must_search)
        TRY_OR_DONE(search_files(lookup, key_count, error));
    lookup->rows_found += lookup->rows.length;
done:
    if (must_search)
        memset(lookup->is_searched, false, lookup->plan.count);
    if (status != ICEPIN_OK)
        vector_clear(&lookup->rows);
    return status;
}

icepin_status icepin_lookup_run(icepin_lookup *lookup, const icepin_value *keys, size_t key_count,
                                const struct ArrowArray **rows, icepin_error *error) {
    icepin_status status;
    *rows = NULL;
    TRY_OR_DONE(lookup_take_keys(lookup, keys, key_count, error));
    TRY_OR_DONE(lookup_find_rows(lookup, key_count, lookup->max_rows, error));
    status = arrow_view_refresh(&lookup->arrow_view, rows, error);
done:
    if (status != ICEPIN_OK)
        vector_clear(&lookup->rows);
    return status;
}
