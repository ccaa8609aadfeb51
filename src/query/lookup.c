/* Preparing a lookup, and what is done with one between runs. */
#include "query/lookup.h"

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
    return columns_schema(lookup->spec.columns, &lookup->arena, &lookup->schema, error);
}

static icepin_status choose_index(icepin_lookup *lookup, const icepin_lookup_options *options,
                                  icepin_error *error) {
    const IndexView *view = &lookup->view;
    lookup->wish = (IndexWish){.no_index = options->no_index, .columns = lookup->key_columns};
    TRY(arena_text(&lookup->arena, options->index, &lookup->wish.name, error));
    TRY(index_choose(lookup->table, &lookup->spec, &lookup->plan, &lookup->wish, &lookup->arena,
                     &lookup->view, &lookup->matched, error));
    TRY(ARENA_NEW(&lookup->arena, lookup->key_places, lookup->matched, error));
    for (size_t i = 0; i < lookup->matched; i++)
        lookup->key_places[i] = columns_find(lookup->key_columns, &view->keys.items[i]);
    lookup->checks_hits = lookup->matched < lookup->key_columns.count ||
                          (!view->is_exact && lookup->plan.tally.delete_files > 0);
    return ICEPIN_OK;
}

/* A row holds its key exactly, unless that is a zero, which may have either sign. */
static int choose_supply(const icepin_lookup *lookup, const Column *column) {
    if (!column->schema)
        return column->field.id == FIELD_ID_FILE ? FROM_PATH : FROM_POSITION;
    size_t key = columns_find(lookup->key_columns, column);
    return key < lookup->key_columns.count && type_class(column->field.type) != CLASS_REAL
               ? (int)key
               : FROM_DATA_FILE;
}

static icepin_status prepare_result(icepin_lookup *lookup, icepin_error *error) {
    Arena *arena = &lookup->arena;
    Columns columns = lookup->spec.columns;
    bool *fetched;
    TRY(ARENA_NEW(arena, lookup->paths, lookup->plan.count, error));
    for (size_t i = 0; i < lookup->plan.count; i++)
        lookup->paths[i] = slice_of(lookup->plan.tasks[i].file->path);
    TRY(ARENA_NEW(arena, lookup->supplies, columns.count, error));
    TRY(ARENA_NEW(arena, fetched, columns.count, error));
    for (size_t i = 0; i < columns.count; i++) {
        lookup->supplies[i] = choose_supply(lookup, &columns.items[i]);
        fetched[i] = lookup->supplies[i] == FROM_DATA_FILE;
    }
    TRY(fetcher_open(&lookup->fetcher, &lookup->spec, lookup->plan.tasks, &lookup->view, fetched,
                     arena, error));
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
    TRY(table_plan(table, lookup->spec.io, &lookup->spec.filter, lookup->key_columns,
                   &lookup->arena, &lookup->plan, error));
    if (lookup->plan.count > MOST_FILES)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a lookup in more than 2^%d data files is not supported", 64 - POSITION_BITS);
    TRY(choose_index(lookup, options, error));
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
                              .doubtful = empty,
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

/* The stream of one batch. It has its own copy of the schema, to outlast the lookup. */
typedef struct Exported {
    Arena arena;
    Field schema;
    struct ArrowArray batch;
} Exported;

static icepin_status exported_next(void *state, struct ArrowArray *out, icepin_error *error) {
    (void)error;
    Exported *exported = state;
    *out = exported->batch;
    exported->batch.release = NULL;
    return ICEPIN_OK;
}

static void exported_close(void *state) {
    Exported *exported = state;
    if (exported->batch.release)
        exported->batch.release(&exported->batch);
    arena_free(&exported->arena);
    memory_release(exported->arena.allocator, exported);
}

icepin_status icepin_lookup_export(icepin_lookup *lookup, struct ArrowArrayStream *out,
                                   icepin_error *error) {
    icepin_context *context = lookup->table->context;
    Exported *exported;
    Recycler *recycler;
    out->release = NULL;
    TRY(MEMORY_NEW(&context->allocator, exported, 1, error));
    exported->arena.allocator = &context->allocator;
    icepin_status status;
    TRY_OR_DONE(field_copy(&lookup->schema, &exported->arena, &exported->schema, error));
    TRY_OR_DONE(recycler_open(context, 0, &recycler, error));
    status = arrow_export_vector(recycler, &lookup->rows, &exported->batch, error);
    recycler_close(recycler);
    if (status == ICEPIN_OK)
        return arrow_stream_open(
            context, (BatchSource){&exported->schema, exported, exported_next, exported_close}, out,
            error);
done:
    exported_close(exported);
    return status;
}

void icepin_lookup_stats(const icepin_lookup *lookup, icepin_stats *out) {
    stats_report(&lookup->counters,
                 (Narrowing){lookup->view.ref.name, lookup->view.uncovered_count},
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
    index_view_close(&lookup->view);
    Buffer *buffers[] = {&lookup->values,   &lookup->key_bytes, &lookup->probes,     &lookup->hits,
                         &lookup->doubtful, &lookup->spare,     &lookup->key_numbers};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    arena_free(&lookup->run_arena);
    arena_free(&lookup->arena);
    TableState *table = lookup->table;
    memory_release(&table->context->allocator, lookup);
    table_state_release(table);
}
