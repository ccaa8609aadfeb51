/* Preparing a lookup, and what is done with one between runs. */
#include "lookup/lookup.h"

#include "column/arrow_stream.h"
#include "expr/operand.h"
#include "query/scan.h"

static icepin_status keep_names(const char *const *names, size_t count, Arena *arena,
                                const char ***out, icepin_error *error) {
    TRY(ARENA_NEW(arena, *out, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(arena_text(arena, names[i], &(*out)[i], error));
    return ICEPIN_OK;
}

static icepin_status choose_columns(icepin_lookup *lookup, const icepin_lookup_options *options,
                                    icepin_error *error) {
    const Field *schema = lookup->table->schema;
    if (options->key_column_count == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a lookup needs at least one key column");
    TRY(key_columns_named(schema, options->key_columns, options->key_column_count, &lookup->arena,
                          &lookup->key_columns, error));
    lookup->ignores_case = options->ignore_case;
    if (options->ignore_case)
        TRY(operands_ignore_case(&lookup->key_columns, &lookup->arena, error));
    TRY(columns_named(schema, options->columns, options->column_count, &lookup->arena,
                      &lookup->spec.columns, error));
    lookup->column_name_count = options->column_count;
    TRY(keep_names(options->columns, options->column_count, &lookup->arena, &lookup->column_names,
                   error));
    TRY(keep_names(options->key_columns, options->key_column_count, &lookup->arena,
                   &lookup->key_names, error));
    if (columns_find(lookup->spec.columns, &key_number_column) < lookup->spec.columns.count)
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "a lookup has no column _key; icepin_lookup_key_numbers gives the key of each row");
    return columns_schema(lookup->spec.columns, &lookup->arena, &lookup->schema, error);
}

void lookup_stop_probing(icepin_lookup *lookup) {
    view_prober_close(&lookup->prober);
    uncovered_close(&lookup->uncovered);
    lookup->matched = 0;
    memset(lookup->is_unprobed, true, lookup->plan.count);
}

static icepin_status prepare_probing(icepin_lookup *lookup, icepin_error *error) {
    const IndexView *view = lookup->index.view;
    TRY(ARENA_NEW(&lookup->arena, lookup->is_searched, lookup->plan.count, error));
    TRY(ARENA_NEW(&lookup->arena, lookup->is_unprobed, lookup->plan.count, error));
    if (!lookup->index.is_probed) {
        lookup_stop_probing(lookup);
        return ICEPIN_OK;
    }
    lookup->matched = lookup->key_columns.count;
    TRY(ARENA_NEW(&lookup->arena, lookup->key_places, lookup->matched, error));
    for (size_t i = 0; i < lookup->matched; i++)
        lookup->key_places[i] = columns_find(lookup->key_columns, &view->shape.row_keys.items[i]);
    lookup->checks_hits =
        (!view->is_exact || view->uncovered_count > 0) && lookup->plan.tally.delete_files > 0;
    return ICEPIN_OK;
}

/* A key column is filled from the key itself, but not a float or a list: the key 0.0 also finds
 * -0.0, and a key is only one element of a list. */
static ColumnOrigin choose_origin(const icepin_lookup *lookup, const Column *column,
                                  size_t carried_count) {
    size_t key = columns_find(lookup->key_columns, column);
    if (!column->schema)
        return (ColumnOrigin){column->field.id == FIELD_ID_FILE ? FROM_PATH : FROM_POSITION};
    if (key < lookup->key_columns.count && type_class(column->field.type) != CLASS_REAL &&
        column->field.type.kind != TYPE_LIST)
        return (ColumnOrigin){FROM_KEY, key};
    return (ColumnOrigin){lookup->matched > 0 && index_view_serves(lookup->index.view, column)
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
        TRY(view_prober_open(&lookup->prober, lookup->index.view, held, arena, error));
        TRY(uncovered_open(&lookup->uncovered, lookup->index.view, &lookup->spec, &lookup->plan,
                           lookup->matched, held, lookup->is_unprobed, arena, error));
    }
    TRY(fetcher_open(&lookup->fetcher, &lookup->spec, &lookup->plan, lookup->index.view, fetched,
                     arena, error));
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
    lookup->limits.scan_bytes = options->max_scan_bytes ? *options->max_scan_bytes : UINT64_MAX;
    lookup->max_rows = options->max_rows ? *options->max_rows : UINT64_MAX;
    lookup->hint.no_index = options->no_index;
    TRY(arena_text(&lookup->arena, options->index, &lookup->hint.name, error));
    TRY(planner_prepare(&(PlanRequest){table, &lookup->spec, &lookup->hint, lookup->key_columns},
                        &lookup->arena, &lookup->plan, &lookup->index, error));
    TRY(prepare_probing(lookup, error));
    return prepare_result(lookup, error);
}

icepin_status icepin_lookup_prepare(icepin_table *table, const icepin_lookup_options *options,
                                    icepin_lookup **out, icepin_error *error) {
    icepin_lookup_options chosen;
    *out = NULL;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    Buffer empty = {.allocator = &table_context(table)->allocator};
    icepin_lookup *lookup;
    TRY(MEMORY_NEW(empty.allocator, lookup, 1, error));
    *lookup = (icepin_lookup){.table = table_state_of(table),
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
    const IndexView *view = lookup->index.view;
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
    if (lookup->index.view)
        index_view_close(lookup->index.view);
    Buffer *buffers[] = {&lookup->values, &lookup->key_bytes, &lookup->probes,
                         &lookup->hits,   &lookup->spare,     &lookup->key_numbers};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    arena_free(&lookup->run_arena);
    arena_free(&lookup->arena);
    TableState *table = lookup->table;
    memory_release(&table->context->allocator, lookup);
    table_state_release(&table);
}
