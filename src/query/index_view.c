#include "query/index_view.h"

#include <strings.h>

#include "index/build.h"

icepin_status index_view_read(IndexView *view, const TableState *table, Io io, const IndexRef *ref,
                              Arena *arena, icepin_error *error) {
    *view = (IndexView){.table = table, .ref = *ref};
    Buffer text = {.allocator = arena->allocator};
    icepin_status status;
    TRY_OR_DONE(
        path_map_apply(table->callers_map, ref->location, arena, &view->ref.location, error));
    TRY_OR_DONE(storage_read_file(io, view->ref.location, &text, error));
    TRY_OR_DONE(ARENA_COPY(arena, view->text.data, text.data, text.size, error));
    view->text.size = text.size;
    status = error_in(index_metadata_parse(view->text, arena, &view->metadata, error),
                      view->ref.location, error);
done:
    buffer_free(&text);
    return status;
}

static icepin_status bind_keys(IndexView *view, Arena *arena, icepin_error *error) {
    FieldIds ids = view->metadata.keys;
    Column *keys;
    TRY(ARENA_NEW(arena, keys, ids.count, error));
    for (size_t i = 0; i < ids.count; i++) {
        if (!field_find_id(view->table->schema, ids.items[i], NULL))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "its key column with field ID %d is not in the table's schema",
                        ids.items[i]);
        TRY(column_with_id(view->table->schema, ids.items[i], arena, &keys[i], error));
    }
    view->keys = (Columns){keys, ids.count};
    return ICEPIN_OK;
}

/* One that was built from the very snapshot, or else the newest that can tell what it covers. */
static icepin_status choose_snapshot(IndexView *view, icepin_error *error) {
    const Snapshot *source = view->table->snapshot;
    for (size_t i = 0; i < view->metadata.snapshot_count; i++) {
        const IndexSnapshot *snapshot = &view->metadata.snapshots[i];
        bool is_exact = source && snapshot->source_snapshot_id == source->id;
        if (!is_exact && (view->is_exact || !snapshot->coverage_file))
            continue;
        if (!view->snapshot || is_exact != view->is_exact ||
            snapshot->timestamp_ms >= view->snapshot->timestamp_ms) {
            view->snapshot = snapshot;
            view->is_exact = is_exact;
        }
    }
    if (!view->snapshot && view->metadata.snapshot_count > 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "it has no coverage file, and was built from another snapshot of the table");
    if (view->snapshot && view->snapshot->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED, "encrypted indexes are not supported");
    return ICEPIN_OK;
}

icepin_status index_view_bind(IndexView *view, Arena *arena, icepin_error *error) {
    const TableState *table = view->table;
    icepin_path_mapping *mappings;
    if (strcasecmp(view->metadata.table_uuid, table->metadata->uuid) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "it belongs to another table, whose UUID is %s",
                    view->metadata.table_uuid);
    TRY(ARENA_NEW(arena, mappings, 1 + table->path_map.count, error));
    mappings->from = view->metadata.location;
    TRY(index_store_folder(&table->indexes, &view->ref, arena, &mappings->to, error));
    memcpy(mappings + 1, table->path_map.mappings, table->path_map.count * sizeof *mappings);
    view->path_map = (PathMap){mappings, 1 + table->path_map.count};
    TRY(bind_keys(view, arena, error));
    TRY(index_check_definition(&view->metadata, view->keys, error));
    return choose_snapshot(view, error);
}

/* Leaves serve a key in the type that it had, or in one that keeps its values apart and in order.
 */
static icepin_status check_key_types(const IndexView *view, icepin_error *error) {
    for (size_t i = 0; i < view->keys.count; i++) {
        const Field *now = &view->keys.items[i].field,
                    *then = field_find_id(&view->coverage->schema, now->id, NULL);
        if (!then)
            return FAIL(error, ICEPIN_CORRUPT, "it was not built with column '%s'", now->name);
        if (cast_between(then->type, now->type) == CAST_IMPOSSIBLE &&
            cast_for_table(then->type, now->type) != CAST_DATE_TO_TIMESTAMP)
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "it holds column '%s' as %s, but this snapshot has it as %s", now->name,
                        type_name(then->type).text, type_name(now->type).text);
    }
    return ICEPIN_OK;
}

static icepin_status open_coverage(IndexView *view, Io io, Arena *arena, icepin_error *error) {
    const char *location = view->snapshot ? view->snapshot->coverage_file : NULL;
    if (location) {
        TRY(path_map_apply(view->path_map, location, arena, &location, error));
        TRY(coverage_pin(io, location, &view->coverage_pin, &view->coverage, error));
        return check_key_types(view, error);
    }
    FilePlan all = {0};
    Coverage *assumed;
    TRY(ARENA_NEW(arena, assumed, 1, error));
    if (view->snapshot)
        TRY(table_plan(view->table, io, &(Filter){0}, (Columns){0}, arena, &all, error));
    view->coverage = assumed;
    return coverage_assume(&all, arena, assumed, error);
}

static icepin_status open_tracking(IndexView *view, Io io, Arena *arena, icepin_error *error) {
    static const Tracking no_leaves = {0};
    const char *location = "";
    view->tracking = &no_leaves;
    if (view->snapshot) {
        TRY(path_map_apply(view->path_map, view->snapshot->tracking_file, arena, &location, error));
        TRY(tracking_pin(io, location, view->keys, &view->tracking_pin, &view->tracking, error));
    }
    LeafLoader loader = {{io.context, io.counters, false},
                         view->path_map,
                         view->keys,
                         view->coverage,
                         hash_bytes(slice_of(location), 0)};
    return prober_open(&view->prober, &loader, view->tracking, arena, error);
}

icepin_status index_view_cover(IndexView *view, const ScanSpec *spec, const FilePlan *plan,
                               Arena *arena, icepin_error *error) {
    TRY(open_coverage(view, spec->io, arena, error));
    TRY(open_tracking(view, spec->io, arena, error));
    TRY(ARENA_NEW(arena, view->coverage_rows, plan->count, error));
    TRY(coverage_match(view->coverage, spec, view->keys, plan, &view->is_exact, arena,
                       view->coverage_rows, error));
    TRY(ARENA_NEW(arena, view->tasks, view->coverage->number_limit, error));
    for (size_t i = 0; i < view->coverage->number_limit; i++)
        view->tasks[i] = NOT_COVERED;
    for (size_t i = 0; i < plan->count; i++) {
        int32_t *row = &view->coverage_rows[i];
        int32_t *task =
            *row == NOT_COVERED ? NULL : &view->tasks[view->coverage->files[*row].number];
        if (task && *task == NOT_COVERED)
            *task = (int32_t)i;
        else
            *row = NOT_COVERED; /* Also a file that the table lists a second time. */
        view->uncovered_count += *row == NOT_COVERED;
    }
    return ICEPIN_OK;
}

void index_view_close(IndexView *view) {
    prober_close(&view->prober);
    cache_unpin(&view->tracking_pin);
    cache_unpin(&view->coverage_pin);
    *view = (IndexView){0};
}

void index_view_resolve(const IndexView *view, Buffer *hits, size_t first) {
    Entry *entries = BUFFER_ITEMS(hits, Entry);
    size_t kept = first;
    for (size_t i = first; i < BUFFER_COUNT(hits, Entry); i++) {
        int32_t task = view->tasks[row_file(entries[i].word)];
        entries[kept] =
            (Entry){row_make((uint32_t)task, row_position(entries[i].word)), {entries[i].row}};
        kept += task != NOT_COVERED;
    }
    hits->size = kept * sizeof(Entry);
}
