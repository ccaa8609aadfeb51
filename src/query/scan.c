#include "query/scan.h"

#include "base/machine.h"
#include "expr/any_case.h"
#include "expr/derive.h"
#include "query/key_stream.h"
#include "scan/pack.h"
#include "scan/portable.h"

enum { MOST_PARTITIONS = 1 << 20 };

static icepin_status scan_new(icepin_context *context, icepin_scan **out, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    TRY(MEMORY_NEW(allocator, *out, 1, error));
    **out = (icepin_scan){.references = 1,
                          .context = context_retain(context),
                          .limit = UINT64_MAX,
                          .max_scan_bytes = UINT64_MAX,
                          .partition_count = 1,
                          .index_reasons.allocator = allocator,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .arena.allocator = allocator};
    (*out)->spec.io = (Io){context, &(*out)->counters, true};
    return ICEPIN_OK;
}

/* Hands the scan to the caller, or closes it after a failure. */
static icepin_status scan_finish(icepin_scan *scan, icepin_status status, icepin_scan **out) {
    if (status == ICEPIN_OK)
        *out = scan;
    else
        icepin_scan_close(scan);
    return status;
}

static icepin_status add_keys(icepin_scan *scan, const icepin_scan_options *options,
                              icepin_error *error) {
    struct ArrowArrayStream *keys = options->keys;
    ScanSpec *spec = &scan->spec;
    Filter given = spec->filter;
    if (!keys && columns_find(spec->columns, &key_number_column) < spec->columns.count)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the column _key gives the number of the key that a row matches, but the scan "
                    "has no keys");
    if (!keys)
        return ICEPIN_OK;
    TRY(key_stream_read(
        &(KeyStream){scan->context, spec->schema, keys, .ignores_case = options->ignore_case},
        &scan->arena, &scan->keys, error));
    spec->keys = &scan->keys;
    return filter_both(&scan->keys.filter, &given, &scan->arena, &spec->filter, error);
}

static icepin_status bind_columns(icepin_scan *scan, const icepin_scan_options *options,
                                  icepin_error *error) {
    ScanSpec *spec = &scan->spec;
    TRY(columns_named(spec->schema, options->columns, options->column_count, &scan->arena,
                      &spec->columns, error));
    return columns_schema(spec->columns, &scan->arena, &scan->schema, error);
}

static icepin_status add_ordering(icepin_scan *scan, const icepin_scan_options *options,
                                  icepin_error *error) {
    Ordering *ordering = &scan->ordering;
    Columns *read = &scan->spec.columns;
    if (options->unordered)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a scan cannot both have an order and be unordered");
    TRY(ordering_bind(scan->spec.schema, options->order_by, options->order_by_count, &scan->arena,
                      ordering, error));
    ordering->memory =
        options->memory ? MIN(options->memory, SIZE_MAX / 8) : machine_memory_share();
    scan->partition_count = 1;
    for (size_t i = 0; i < ordering->columns.count; i++)
        if (columns_find(*read, &ordering->columns.items[i]) == read->count)
            TRY(columns_join(*read, (Columns){&ordering->columns.items[i], 1}, &scan->arena, read,
                             error));
    return ICEPIN_OK;
}

static icepin_status plan_search(icepin_scan *scan, const IndexHint *hint, icepin_error *error) {
    SearchRequest request = {scan->table,   &scan->spec, hint,
                             &scan->search, scan->limit, scan->max_scan_bytes};
    TRY(search_run(&request, &scan->arena, &scan->found, error));
    scan->plan = scan->found.plan;
    scan->narrowing = scan->found.narrowing;
    return ICEPIN_OK;
}

static icepin_status plan_rows(icepin_scan *scan, const icepin_scan_options *options,
                               icepin_error *error) {
    ScanSpec *spec = &scan->spec;
    IndexHint hint = {.name = options->index,
                      .no_index = options->no_index || options->no_pruning,
                      .reasons = &scan->index_reasons};
    if (scan_is_search(scan))
        TRY(plan_search(scan, &hint, error));
    else if (scan_can_rank(scan))
        TRY(scan_rank(scan, &hint, error));
    else if (spec->filter.root.kind == FILTER_TRUE && !options->index)
        TRY(table_plan(scan->table, spec->io, &spec->filter, (Columns){0}, &scan->arena,
                       &scan->plan, error));
    else
        TRY(planner_narrow(&(PlanRequest){scan->table, spec, &hint}, &scan->arena, &scan->plan,
                           &scan->narrowing, error));
    return buffer_status(&scan->index_reasons, error);
}

static icepin_status plan(icepin_scan *scan, const icepin_scan_options *options,
                          icepin_error *error) {
    const TableState *table = scan->table;
    ScanSpec *spec = &scan->spec;
    if (options->partitions > MOST_PARTITIONS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%zu partitions are more than the limit of %d",
                    options->partitions, MOST_PARTITIONS);
    scan->partition_count = options->partitions ? options->partitions : scan->context->pool.width;
    scan->limit = options->limit ? *options->limit : UINT64_MAX;
    scan->max_scan_bytes = options->max_scan_bytes ? *options->max_scan_bytes : UINT64_MAX;
    scan->unordered = options->unordered;
    scan->string_views = options->string_views;
    scan->has_all_columns = options->column_count == 0;
    spec->metadata = table->metadata;
    spec->io.files_change = !table->metadata;
    spec->schema = table->schema;
    spec->no_pruning = options->no_pruning;
    TRY((options->search ? scan_bind_search : bind_columns)(scan, options, error));
    TRY(filter_bind(spec->schema, options->where, options->filter, &spec->io.context->limits,
                    &scan->arena, &spec->filter, error));
    if (options->ignore_case)
        TRY(filter_ignore_case(&spec->filter, &scan->arena, error));
    if (options->order_by_count > 0)
        TRY(add_ordering(scan, options, error));
    TRY(add_keys(scan, options, error));
    return plan_rows(scan, options, error);
}

icepin_status scan_open_at(TableState *table, const icepin_scan_options *options, icepin_scan **out,
                           icepin_error *error) {
    icepin_scan *scan;
    TRY(scan_new(table->context, &scan, error));
    table->references++;
    scan->table = table;
    return scan_finish(scan, plan(scan, options, error), out);
}

icepin_status icepin_scan_open(icepin_table *table, const icepin_scan_options *options,
                               icepin_scan **out, icepin_error *error) {
    icepin_scan_options chosen;
    *out = NULL;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    return scan_open_at(state, &chosen, out, error);
}

bool scan_is_whole_text(const icepin_scan *scan) {
    return scan->table && scan->table->plain.text && scan->has_all_columns && !scan->spec.keys &&
           scan->spec.filter.root.kind == FILTER_TRUE;
}

icepin_status scan_retype(const icepin_scan *scan, const TextTarget *target, icepin_scan **out,
                          icepin_error *error) {
    icepin_scan_options options = {.limit = &scan->limit};
    icepin_scan *typed;
    TRY(scan_new(scan->context, &typed, error));
    icepin_status status = table_state_retype(scan->table, target, &typed->table, error);
    return scan_finish(typed, status == ICEPIN_OK ? plan(typed, &options, error) : status, out);
}

static icepin_status adopt_partition(icepin_scan *scan, const char *json, icepin_error *error) {
    PortablePartition partition;
    TRY(portable_read(slice_of(json ? json : ""), &scan->context->limits, &scan->arena, &partition,
                      error));
    partition.spec.io = scan->spec.io;
    partition.spec.io.files_change = !partition.spec.metadata;
    partition.spec.is_pruned_elsewhere = true;
    scan->spec = partition.spec;
    scan->limit = partition.limit;
    scan->string_views = partition.string_views;
    scan->splits = partition.splits;
    scan->partitions = &scan->splits;
    scan->is_split = true;
    return columns_schema(scan->spec.columns, &scan->arena, &scan->schema, error);
}

icepin_status icepin_scan_from_json(icepin_context *context, const char *json, icepin_scan **out,
                                    icepin_error *error) {
    icepin_scan *scan;
    *out = NULL;
    TRY(scan_new(context, &scan, error));
    return scan_finish(scan, adopt_partition(scan, json, error), out);
}

icepin_status scan_split(icepin_scan *scan, icepin_error *error) {
    LOCK_SCOPE(&scan->mutex);
    if (scan->is_split)
        return ICEPIN_OK;
    scan->tally = (PruneTally){0};
    TRY(splits_plan(&scan->spec, scan->plan.tasks, scan->plan.count, &scan->arena, &scan->splits,
                    &scan->tally, error));
    TRY(ARENA_NEW(&scan->arena, scan->partitions, scan->partition_count, error));
    TRY(splits_pack(scan->splits, scan->partition_count, &scan->arena, scan->partitions, error));
    scan->is_split = true;
    return ICEPIN_OK;
}

icepin_status scan_keep_text(icepin_scan *scan, const Buffer *text, const char **out,
                             icepin_error *error) {
    LOCK_SCOPE(&scan->mutex);
    TRY(buffer_status(text, error));
    return ARENA_COPY(&scan->arena, *out, text->data, text->size, error);
}

icepin_status icepin_scan_unmatched(icepin_scan *scan, struct ArrowArrayStream *out,
                                    icepin_error *error) {
    out->release = NULL;
    if (!scan->spec.keys)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the scan was given no keys");
    return key_stream_of_unmatched(scan->context, &scan->keys, out, error);
}

size_t icepin_scan_partition_count(const icepin_scan *scan) {
    return scan->partition_count;
}

void stats_report(const Counters *counters, Narrowing narrowing, uint64_t rows, icepin_stats *out) {
    icepin_stats stats = {.index = narrowing.index,
                          .rows = rows,
                          .data_files_read = counters->data_files_read,
                          .row_groups_read = counters->row_groups_read,
                          .leaves_read = counters->leaves_read,
                          .uncovered_files = narrowing.uncovered_count,
                          .bytes_read = counters->bytes_read,
                          .requests = counters->requests};
    report_copy(out, &stats, sizeof stats);
}

void icepin_scan_stats(const icepin_scan *scan, icepin_stats *out) {
    stats_report(&scan->counters, scan->narrowing, scan->rows, out);
}

void icepin_scan_close(icepin_scan *scan) {
    if (!scan || --scan->references > 0)
        return;
    icepin_context *context = scan->context;
    table_state_release(&scan->table);
    narrowing_free(&scan->narrowing);
    listing_free(&scan->found.listing);
    buffer_free(&scan->index_reasons);
    arena_free(&scan->arena);
    memory_release(&context->allocator, scan);
    icepin_context_close(context);
}
