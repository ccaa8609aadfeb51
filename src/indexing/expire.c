#include "indexing/abandoned.h"
#include "indexing/commit.h"
#include "indexing/files.h"
#include "indexing/refresh.h"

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

typedef struct Expiry {
    icepin_table *handle;
    const char *name;
    icepin_expire_options options;
    bool has_begun;
    bool has_refreshed;
    icepin_refresh_report refreshed;
    icepin_error refresh_failure;
    icepin_expire_report report;
} Expiry;

static icepin_status tidy_siblings(const Expiry *expiry, const IndexView *view, Arena *arena,
                                   icepin_error *error) {
    const char *folder;
    TRY(index_store_folder(&view->table->indexes, &view->ref, arena, &folder, error));
    return abandoned_tidy(view->table, folder,
                          (AbandonedRules){view->metadata.uuid, !expiry->options.dry_run, true},
                          arena, error);
}

static uint64_t forget_seconds(const Expiry *expiry) {
    return expiry->options.grace_seconds ? *expiry->options.grace_seconds : UINT64_MAX;
}

/* An outdated part that serves the table is replaced by a refresh. If that fails, the expiry goes
 * on, since the refresh may have lacked the space that it frees. */
static icepin_status refresh_outdated(Expiry *expiry, icepin_error *error) {
    icepin_error *failure = &expiry->refresh_failure;
    icepin_status status = refresh_forget(expiry->handle, expiry->name, forget_seconds(expiry),
                                          &expiry->refreshed, failure);
    failure->status = status;
    expiry->has_refreshed = true;
    return status == ICEPIN_OK || index_failure_is_own(status) ? ICEPIN_OK
                                                               : error_copy(error, failure);
}

/* `*must_refresh` means that nothing was done, because outdated parts have to be replaced first.
 * Those of an index that can no longer be refreshed are only unlisted. */
static icepin_status attempt(Expiry *expiry, bool *must_refresh, icepin_error *error) {
    SCOPED(table_state_release) TableState *table = NULL;
    TRY(table_state_open(expiry->handle, &table, error));
    SCOPED(arena_free) Arena arena = {.allocator = &table->context->allocator};
    SCOPED(index_view_close) IndexView view = {0};
    OutdatedParts outdated = {0};
    TRY(index_open_for_change(table, expiry->name, &arena, &view, error));
    if (!expiry->has_begun)
        TRY(tidy_siblings(expiry, &view, &arena, error));
    expiry->has_begun = true;
    if (!expiry->has_refreshed || expiry->refresh_failure.status == ICEPIN_UNSUPPORTED)
        TRY(outdated_find(&view, forget_seconds(expiry), &arena, &outdated, error));
    *must_refresh = outdated.count > 0 && !expiry->has_refreshed && !expiry->options.dry_run;
    if (*must_refresh)
        return ICEPIN_OK;
    IndexChange change = {.removed = outdated.ids, .removed_count = outdated.count};
    TRY(find_serving(&view, &arena, &change.kept, error));
    TRY(index_commit(&view, &change, &expiry->options, &arena, &expiry->report, error));
    expiry->report.outdated_parts = outdated.count;
    return ICEPIN_OK;
}

static icepin_status expire(Expiry *expiry, bool *must_refresh, icepin_error *error) {
    Backoff backoff = {0};
    icepin_status status;
    /* Once a file has been reported the race is won, and any status is the callback's. */
    do
        status = attempt(expiry, must_refresh, error);
    while (expiry->report.files_deleted == 0 &&
           backoff_retry(&backoff, table_context(expiry->handle), &status, error));
    return status;
}

static icepin_status run(Expiry *expiry, icepin_error *error) {
    const icepin_error *failure = &expiry->refresh_failure;
    bool must_refresh = false;
    TRY(expire(expiry, &must_refresh, error));
    if (!must_refresh)
        return ICEPIN_OK;
    TRY(refresh_outdated(expiry, error));
    TRY(expire(expiry, &must_refresh, error));
    if (failure->status == ICEPIN_OK || failure->status == ICEPIN_UNSUPPORTED)
        return ICEPIN_OK;
    return FAIL(error, failure->status,
                "the index '%s' still holds values that the table has dropped: %s", expiry->name,
                failure->message);
}

icepin_status icepin_index_expire(icepin_table *table, const char *name,
                                  const icepin_expire_options *options,
                                  icepin_expire_report *report, icepin_error *error) {
    Expiry expiry = {table, name, .refreshed = ICEPIN_REFRESH_REPORT_INIT,
                     .report = ICEPIN_EXPIRE_REPORT_INIT};
    TRY(report_check(report, error));
    TRY(options_copy(&expiry.options, sizeof expiry.options, options, error));
    expiry.options.struct_size = sizeof expiry.options; /* They are passed on. */
    icepin_status status = run(&expiry, error);
    expiry.report.outdated_parts += expiry.refreshed.outdated_parts;
    expiry.report.files_deleted += expiry.refreshed.files_deleted;
    report_copy(report, &expiry.report, sizeof expiry.report);
    return status;
}
