#include "indexing/abandoned.h"
#include "indexing/commit.h"
#include "indexing/files.h"

/* After a rollback, the index snapshot that serves the table need not be among the newest. */
static icepin_status find_serving(IndexView *view, Arena *arena, const IndexPart **out,
                                  icepin_error *error) {
    const TableState *table = view->table;
    ScanSpec spec = {.io = {table->context}, .metadata = table->metadata, .schema = table->schema};
    FilePlan plan;
    icepin_error failure;
    *out = NULL;
    if (view->metadata.snapshot_count < 2)
        return ICEPIN_OK;
    TRY(table_plan(table, spec.io, &spec.filter, (Columns){0}, arena, &plan, error));
    icepin_status status = index_view_bind(view, arena, &failure);
    if (status == ICEPIN_OK)
        status = index_view_cover(view, &spec, &plan, arena, &failure);
    if (status != ICEPIN_OK)
        return index_failure_is_own(status) ? ICEPIN_OK : error_copy(error, &failure);
    if (view->part_count > 0 && !view->parts->part->is_layer)
        *out = view->parts->part;
    return ICEPIN_OK;
}

static icepin_status tidy_siblings(const IndexView *view, const icepin_expire_options *options,
                                   Arena *arena, icepin_error *error) {
    icepin_expire_options chosen;
    const char *folder;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(index_store_folder(&view->table->indexes, &view->ref, arena, &folder, error));
    return abandoned_tidy(view->table, folder,
                          (AbandonedRules){view->metadata.uuid, !chosen.dry_run, true}, arena,
                          error);
}

static icepin_status attempt(const icepin_table *handle, const char *name,
                             const icepin_expire_options *options, bool is_first,
                             icepin_expire_report *report, icepin_error *error) {
    SCOPED(table_state_release) TableState *table = NULL;
    TRY(table_state_open(handle, &table, error));
    SCOPED(arena_free) Arena arena = {.allocator = &table->context->allocator};
    SCOPED(index_view_close) IndexView view = {0};
    IndexChange change = {0};
    TRY(index_open_for_change(table, name, &arena, &view, error));
    if (is_first)
        TRY(tidy_siblings(&view, options, &arena, error));
    TRY(find_serving(&view, &arena, &change.kept, error));
    return index_commit(&view, &change, options, &arena, report, error);
}

icepin_status icepin_index_expire(icepin_table *table, const char *name,
                                  const icepin_expire_options *options,
                                  icepin_expire_report *report, icepin_error *error) {
    TRY(report_check(report, error));
    icepin_expire_report ours = ICEPIN_EXPIRE_REPORT_INIT;
    Backoff backoff = {0};
    icepin_status status;
    /* Once a file has been reported the race is won, and any status is the callback's. */
    do
        status = attempt(table, name, options, backoff.pauses == 0, &ours, error);
    while (ours.files_deleted == 0 &&
           backoff_retry(&backoff, table_context(table), &status, error));
    report_copy(report, &ours, sizeof ours);
    return status;
}
