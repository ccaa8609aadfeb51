/* Preparing a lookup, and what is done with one between runs. */
#include "lookup/lookup.h"

#include "column/arrow_stream.h"
#include "query/scan.h"

static icepin_status choose_columns(icepin_lookup *lookup, const icepin_lookup_options *options,
                                    icepin_error *error) {
    const Field *schema = lookup->table->schema;
    if (options->key_column_count == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a lookup needs at least one key column");
    TRY(columns_named(schema, options->key_columns, options->key_column_count, &lookup->arena,
                      &lookup->key_columns, error));
    for (size_t i = 0; i < lookup->key_columns.count; i++)
        TRY(column_check_key(&lookup->key_columns.items[i], error));
    TRY(columns_named(schema, options->columns, options->column_count, &lookup->arena,
                      &lookup->spec.columns, error));
    if (columns_find(lookup->spec.columns, &key_number_column) < lookup->spec.columns.count)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a lookup has no column _key: icepin_lookup_key_numbers tells that");
    return columns_schema(lookup->spec.columns, &lookup->arena, &lookup->schema, error);
}

/* How many of the index's key columns the lookup gives: any on a curve, else those at the start. */
static size_t count_given(const icepin_lookup *lookup, const IndexView *view) {
    size_t count = 0;
    for (size_t i = 0; view->table && i < view->shape.keys.count &&
                       (count == i || view->shape.kind == INDEX_HILBERT);
         i++)
        count += columns_find(lookup->key_columns, &view->shape.keys.items[i]) <
                 lookup->key_columns.count;
    return count;
}

static size_t count_held(const icepin_lookup *lookup, const IndexView *view) {
    size_t count = 0;
    for (const Column *column = lookup->spec.columns.items;
         column < lookup->spec.columns.items + lookup->spec.columns.count; column++)
        count += columns_find(view->shape.keys, column) < view->shape.keys.count ||
                 columns_find(view->shape.included, column) < view->shape.included.count;
    return count;
}

/* An index that was made before the table had rows spares nothing. More columns narrow more, a
 * curve cannot be probed, a fresh index leaves less to scan, and held columns spare the data files.
 */
static bool is_better(const icepin_lookup *lookup, const IndexView *a, const IndexView *b) {
    const IndexView *views[] = {a, b};
    int64_t merits[2][7];
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const IndexView *view = views[i];
        bool lags_alike = !a->freshest || !b->freshest ||
                          a->freshest->source_snapshot_id == b->freshest->source_snapshot_id;
        int64_t own[] = {view->freshest != NULL,
                         (int64_t)count_given(lookup, view),
                         view->shape.kind != INDEX_HILBERT,
                         index_view_is_source(view, view->freshest),
                         lags_alike ? 0 : view->freshest->timestamp_ms,
                         (int64_t)count_held(lookup, view),
                         -(int64_t)view->shape.order.count};
        memcpy(merits[i], own, sizeof own);
    }
    size_t i = 0;
    while (i + 1 < COUNT_OF(merits[0]) && merits[0][i] == merits[1][i])
        i++;
    return merits[0][i] > merits[1][i];
}

static icepin_status choose_index(icepin_lookup *lookup, IndexViews views, icepin_error *error) {
    if (lookup->hint.name && count_given(lookup, views.items) == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the index '%s' cannot be used: the lookup does not ask for given values of "
                    "'%s', which its key starts with",
                    lookup->hint.name, views.items->shape.keys.items->field.name);
    while (!lookup->view.table) {
        IndexView *best = NULL;
        for (size_t i = 0; i < views.count; i++)
            if (count_given(lookup, &views.items[i]) > 0 &&
                (!best || is_better(lookup, &views.items[i], best)))
                best = &views.items[i];
        if (!best)
            break;
        icepin_error failure;
        lookup->view = *best;
        *best = (IndexView){0};
        if (index_view_cover(&lookup->view, &lookup->spec, &lookup->plan, &lookup->arena,
                             &failure) != ICEPIN_OK)
            TRY(index_give_up(&lookup->view, &lookup->hint, &failure, error));
    }
    return ICEPIN_OK;
}

void lookup_stop_probing(icepin_lookup *lookup) {
    view_prober_close(&lookup->prober);
    uncovered_close(&lookup->uncovered);
    lookup->matched = 0;
    memset(lookup->is_unprobed, true, lookup->plan.count);
}

/* A probe settles which rows have a key only if the index orders by all of the key's columns. */
static icepin_status prepare_probing(icepin_lookup *lookup, icepin_error *error) {
    const IndexView *view = &lookup->view;
    TRY(ARENA_NEW(&lookup->arena, lookup->is_searched, lookup->plan.count, error));
    TRY(ARENA_NEW(&lookup->arena, lookup->is_unprobed, lookup->plan.count, error));
    if (count_given(lookup, view) < lookup->key_columns.count ||
        view->shape.kind == INDEX_HILBERT) {
        lookup_stop_probing(lookup);
        return ICEPIN_OK;
    }
    lookup->matched = lookup->key_columns.count;
    TRY(ARENA_NEW(&lookup->arena, lookup->key_places, lookup->matched, error));
    for (size_t i = 0; i < lookup->matched; i++)
        lookup->key_places[i] = columns_find(lookup->key_columns, &view->shape.keys.items[i]);
    lookup->checks_hits =
        (!view->is_exact || view->uncovered_count > 0) && lookup->plan.tally.delete_files > 0;
    return ICEPIN_OK;
}

/* A row holds its key exactly, unless that is a zero, which may have either sign. */
static ColumnOrigin choose_origin(const icepin_lookup *lookup, const Column *column,
                                  size_t carried_count) {
    size_t key = columns_find(lookup->key_columns, column);
    if (!column->schema)
        return (ColumnOrigin){column->field.id == FIELD_ID_FILE ? FROM_PATH : FROM_POSITION};
    if (key < lookup->key_columns.count && type_class(column->field.type) != CLASS_REAL)
        return (ColumnOrigin){FROM_KEY, key};
    return (ColumnOrigin){lookup->matched > 0 && index_view_serves(&lookup->view, column)
                              ? FROM_INDEX
                              : FROM_DATA_FILE,
                          carried_count};
}

static icepin_status prepare_result(icepin_lookup *lookup, icepin_error *error) {
    Arena *arena = &lookup->arena;
    Columns columns = lookup->spec.columns;
    bool *fetched;
    Column *carried;
    size_t carried_count = 0;
    TRY(ARENA_NEW(arena, carried, columns.count, error));
    TRY(ARENA_NEW(arena, lookup->paths, lookup->plan.count, error));
    for (size_t i = 0; i < lookup->plan.count; i++)
        lookup->paths[i] = slice_of(lookup->plan.tasks[i].file->path);
    TRY(ARENA_NEW(arena, lookup->origins, columns.count, error));
    TRY(ARENA_NEW(arena, fetched, columns.count, error));
    for (size_t i = 0; i < columns.count; i++) {
        lookup->origins[i] = choose_origin(lookup, &columns.items[i], carried_count);
        fetched[i] = lookup->origins[i].kind == FROM_DATA_FILE;
        if (lookup->origins[i].kind == FROM_INDEX)
            carried[carried_count++] = columns.items[i];
    }
    if (lookup->matched > 0) {
        Columns held = {carried, carried_count};
        TRY(view_prober_open(&lookup->prober, &lookup->view, held, lookup->limits.rows, arena,
                             error));
        TRY(uncovered_open(&lookup->uncovered, &lookup->view, &lookup->spec, &lookup->plan,
                           lookup->matched, held, lookup->is_unprobed, arena, error));
    }
    TRY(fetcher_open(&lookup->fetcher, &lookup->spec, &lookup->plan, &lookup->view, fetched, arena,
                     error));
    for (size_t i = 0; !lookup->checked_in && i < lookup->plan.count; i++)
        if (lookup->plan.tasks[i].file->is_borrowed)
            TRY(ARENA_NEW(arena, lookup->checked_in, lookup->plan.count, error));
    TRY(vector_bind(&lookup->rows, &lookup->schema, arena->allocator, error));
    TRY(arrow_view_open(&lookup->rows, arena->allocator, &lookup->arrow_view, error));
    return arrow_export_schema(lookup->table->context, &lookup->schema, &lookup->arrow_schema,
                               error);
}

static icepin_status prepare(icepin_lookup *lookup, const icepin_lookup_options *options,
                             icepin_error *error) {
    const TableState *table = lookup->table;
    lookup->spec = (ScanSpec){.io = {table->context, &lookup->counters},
                              .metadata = table->metadata,
                              .schema = table->schema};
    TRY(choose_columns(lookup, options, error));
    IndexViews views;
    lookup->limits = (SearchLimits){options->max_scan_bytes ? *options->max_scan_bytes : UINT64_MAX,
                                    options->max_rows ? *options->max_rows : UINT64_MAX};
    lookup->hint.no_index = options->no_index;
    TRY(arena_text(&lookup->arena, options->index, &lookup->hint.name, error));
    Survey survey = {table,         &lookup->spec, lookup->key_columns,
                     &lookup->hint, &lookup->plan, &views};
    TRY(survey_table(&survey, &lookup->arena, error));
    if (lookup->plan.count > MOST_FILES)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a lookup in more than 2^%d data files is not supported", 64 - POSITION_BITS);
    lookup->false_stats = views.false_stats;
    TRY(choose_index(lookup, views, error));
    TRY(prepare_probing(lookup, error));
    return prepare_result(lookup, error);
}

icepin_status icepin_lookup_prepare(icepin_table *table, const icepin_lookup_options *options,
                                    icepin_lookup **out, icepin_error *error) {
    icepin_lookup_options chosen;
    *out = NULL;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TableState *state = table_state_of(table);
    Buffer empty = {.allocator = &state->context->allocator};
    icepin_lookup *lookup = memory_allocate(empty.allocator, 1, sizeof *lookup);
    if (!lookup) {
        table_state_release(state);
        return OUT_OF_MEMORY(error);
    }
    *lookup = (icepin_lookup){.table = state,
                              .arena.allocator = empty.allocator,
                              .run_arena.allocator = empty.allocator,
                              .values = empty,
                              .key_bytes = empty,
                              .probes = empty,
                              .hits = empty,

                              .spare = empty,
                              .key_numbers = empty};
    icepin_status status = prepare(lookup, &chosen, error);
    if (status == ICEPIN_OK)
        *out = lookup;
    else
        icepin_lookup_close(lookup);
    return status;
}

const struct ArrowSchema *icepin_lookup_schema(const icepin_lookup *lookup) {
    return &lookup->arrow_schema;
}

const uint32_t *icepin_lookup_key_numbers(const icepin_lookup *lookup) {
    return BUFFER_ITEMS(&lookup->key_numbers, uint32_t);
}

icepin_status icepin_lookup_export(icepin_lookup *lookup, struct ArrowArrayStream *out,
                                   icepin_error *error) {
    return arrow_stream_of_vector(lookup->table->context, &lookup->rows, out, error);
}

void icepin_lookup_stats(const icepin_lookup *lookup, icepin_stats *out) {
    const IndexView *view = &lookup->view;
    stats_report(
        &lookup->counters,
        (Narrowing){index_view_covers_any(view, lookup->plan.count) ? view->ref.name : NULL,
                    .uncovered_count = view->uncovered_count},
        lookup->rows_found, out);
}

void icepin_lookup_close(icepin_lookup *lookup) {
    if (!lookup)
        return;
    if (lookup->arrow_schema.release)
        lookup->arrow_schema.release(&lookup->arrow_schema);
    arrow_view_close(&lookup->arrow_view);
    vector_free(&lookup->rows);
    fetcher_close(&lookup->fetcher);
    view_prober_close(&lookup->prober);
    uncovered_close(&lookup->uncovered);
    index_view_close(&lookup->view);
    Buffer *buffers[] = {&lookup->values, &lookup->key_bytes, &lookup->probes,
                         &lookup->hits,   &lookup->spare,     &lookup->key_numbers};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    arena_free(&lookup->run_arena);
    arena_free(&lookup->arena);
    TableState *table = lookup->table;
    memory_release(&table->context->allocator, lookup);
    table_state_release(table);
}
