#include "change/edit.h"

#include <stdio.h>

#include "base/clock.h"
#include "catalog/backoff.h"
#include "change/lineage.h"
#include "change/remove.h"
#include "write/write.h"

enum { NO_SNAPSHOT = -1 };

/* The search was bound to the first state's schema, which therefore stands in for the equal one. */
static icepin_status make_state(const Edit *edit, const LoadedTable *table, TableState **out,
                                icepin_error *error) {
    TRY(table_state_on(edit->handle, table->location, table->json, out, error));
    if (edit->first)
        (*out)->schema = edit->first->schema;
    return ICEPIN_OK;
}

static bool has_first_schema(const Edit *edit, const LoadedTable *table) {
    return table->metadata.current_schema->id == edit->first->metadata->current_schema->id;
}

/* Chooses how rows are removed, and refuses a table that would not take the files. */
static icepin_status follow_properties(const Edit *edit, const TableMetadata *metadata,
                                       bool *rewrites, icepin_error *error) {
    unsigned marks = metadata->format_version >= 3 ? WRITTEN_VECTORS : WRITTEN_POSITIONS;
    TRY(write_rules_copy_on_write(metadata, edit->rules.statements, rewrites, error));
    *rewrites |= edit->rules.rewrites;
    if (*rewrites || edit->rules.adds_rows)
        TRY(write_rules_check_files(metadata, WRITTEN_DATA, error));
    return *rewrites ? ICEPIN_OK : write_rules_check_files(metadata, marks, error);
}

static icepin_status load(Edit *edit, icepin_error *error) {
    const Allocator *allocator = edit->arena.allocator;
    Attempt *attempt = &edit->attempt;
    SCOPED(table_state_release) TableState *handles = table_state_of(edit->handle);
    *attempt = (Attempt){.arena.allocator = allocator,
                         .swept.allocator = allocator,
                         .added.allocator = allocator,
                         .removed.allocator = allocator};
    TRY(table_load_to_write(handles, &attempt->arena, &attempt->base, error));
    TRY(make_state(edit, &attempt->base, &attempt->table, error));
    if (!edit->first)
        (edit->first = attempt->table)->references++;
    if (!has_first_schema(edit, &attempt->base))
        return FAIL(error, ICEPIN_CONFLICT, "another writer has changed its schema; try again");
    attempt->checked_id = attempt->table->snapshot ? attempt->table->snapshot->id : NO_SNAPSHOT;
    edit->commit.base = &attempt->base;
    edit->commit.branch = edit->first->ref;
    TRY(table_commit_check(edit->first->name, &edit->commit, error));
    return follow_properties(edit, &attempt->base.metadata, &attempt->rewrites, error);
}

static void end_attempt(Edit *edit, icepin_status outcome) {
    Attempt *attempt = &edit->attempt;
    remove_close(attempt, outcome);
    data_writer_close(&attempt->writer, outcome);
    buffer_free(&attempt->swept);
    buffer_free(&attempt->added);
    buffer_free(&attempt->removed);
    rivals_free(&attempt->rivals);
    candidates_free(&attempt->candidates);
    table_state_release(&attempt->table);
    loaded_table_free(&attempt->base);
    arena_free(&attempt->arena);
    *attempt = (Attempt){0};
}

/* Readers of changes go by the operation. */
static Operation operation_of(const Edit *edit) {
    const icepin_change_report *report = &edit->attempt.report;
    Sought sought = edit->search.sought;
    if (sought == SOUGHT_FILES || (sought == SOUGHT_DEAD && report->data_files_added > 0))
        return OPERATION_REPLACE;
    if (report->data_files_removed + report->delete_files_added + report->delete_files_removed == 0)
        return edit->attempt.drops_tombstones ? OPERATION_REPLACE : OPERATION_APPEND;
    return report->data_files_added > 0 ? OPERATION_OVERWRITE : OPERATION_DELETE;
}

static void count_files(const TableCommit *commit, icepin_change_report *report) {
    report->data_files_added = report->data_files_removed = 0;
    for (size_t i = 0; i < commit->added_count; i++)
        report->data_files_added += commit->added[i].content == CONTENT_DATA;
    for (size_t i = 0; i < commit->removed_count; i++)
        report->data_files_removed += commit->removed[i].content == CONTENT_DATA;
    report->delete_files_added = commit->added_count - report->data_files_added;
    report->delete_files_removed = commit->removed_count - report->data_files_removed;
}

/* Tells the commit which files come and go. */
static icepin_status list_files(Edit *edit, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    const Buffer *rows = &attempt->writer.files.finished;
    TableCommit *commit = &edit->commit;
    buffer_clear(&attempt->added);
    buffer_clear(&attempt->removed);
    TRY(buffer_append(&attempt->added, rows->data, rows->size, error));
    TRY(remove_list_files(edit, error));
    commit->added = BUFFER_ITEMS(&attempt->added, NewFile);
    commit->added_count = BUFFER_COUNT(&attempt->added, NewFile);
    commit->removed = BUFFER_ITEMS(&attempt->removed, ContentFile);
    commit->removed_count = BUFFER_COUNT(&attempt->removed, ContentFile);
    count_files(commit, &attempt->report);
    commit->emptied_count = attempt->rewrites ? 0 : attempt->report.data_files_removed;
    commit->operation = operation_of(edit);
    commit->revision++;
    return ICEPIN_OK;
}

static icepin_status check_rivals(void *state, const LoadedTable *table, const Snapshot *head,
                                  icepin_error *error) {
    Edit *edit = state;
    Attempt *attempt = &edit->attempt;
    SCOPED(table_state_release) TableState *now = NULL;
    int64_t id = head ? head->id : NO_SNAPSHOT;
    bool rewrites;
    TRY(follow_properties(edit, &table->metadata, &rewrites, error));
    if (!has_first_schema(edit, table) || rewrites != attempt->rewrites ||
        table->metadata.format_version != attempt->base.metadata.format_version)
        return FAIL(error, ICEPIN_CONFLICT, "another writer has changed its definition");
    if (attempt->is_unsettled)
        return FAIL(error, ICEPIN_CONFLICT, "another writer has expired what was being read");
    if (id == attempt->checked_id)
        return ICEPIN_OK;
    TRY(make_state(edit, table, &now, error));
    attempt->is_unsettled = true;
    TRY(rivals_check(&attempt->rivals, now, table->json, error));
    TRY(remove_follow_rivals(edit, &table->metadata, error));
    TRY(list_files(edit, error));
    attempt->checked_id = id;
    attempt->is_unsettled = false;
    return ICEPIN_OK;
}

icepin_status edit_open(Edit *edit, icepin_table *table, EditRules rules, icepin_error *error) {
    TableState *state = table_state_of(table);
    *edit = (Edit){table, state->context, {&state->context->allocator}, .rules = rules};
    table_state_release(&state);
    edit->commit = (TableCommit){.snapshot_properties = rules.snapshot_properties,
                                 .snapshot_property_count = rules.snapshot_property_count,
                                 .check = check_rivals,
                                 .check_state = edit};
    return load(edit, error);
}

icepin_status edit_start_rows(Edit *edit, const Field **schema, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    *schema = edit->first->schema;
    if (edit_is_version_3(edit))
        TRY(lineage_extend(*schema, &attempt->arena, schema, error));
    if (attempt->writer.files.context)
        return ICEPIN_OK;
    return data_writer_init(&attempt->writer, edit->context, &attempt->base, *schema, error);
}

static icepin_status search(Edit *edit, bool is_first, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    const KeySet *keys = edit->search.keys;
    const Narrowing *narrowing = &attempt->candidates.narrowing;
    icepin_change_report *report = &attempt->report;
    for (size_t i = 0; keys && i < keys->distinct.count; i++)
        keys->found[i] = false;
    TRY(candidates_plan(attempt->table, &edit->search, &attempt->arena, &attempt->candidates,
                        error));
    if (is_first && keys && !narrowing->could_narrow && attempt->candidates.plan.count > 0)
        context_warn(
            edit->context,
            "no index of %s starts with '%s', so the keys are sought by a scan; create one "
            "to make the cost follow the change",
            edit->first->name, keys->columns.items->field.name);
    TRY(candidates_search(&attempt->candidates, &attempt->arena, &attempt->matches, error));
    (void)snprintf(report->index, sizeof report->index, "%s",
                   narrowing->index ? narrowing->index : "");
    report->keys_read = keys ? keys->count : 0;
    for (size_t i = 0; keys && i < keys->distinct.count; i++)
        report->keys_matched += keys->found[i];
    return rivals_start(&attempt->rivals, attempt->table, &attempt->candidates, attempt->matches,
                        &attempt->arena, error);
}

static icepin_status commit(Edit *edit, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    icepin_change_report *report = &attempt->report;
    TableCommit *commit = &edit->commit;
    TRY(list_files(edit, error));
    commit->inherits_properties = edit->search.sought != SOUGHT_LIVE;
    commit->drops_tombstones = attempt->drops_tombstones;
    commit->is_needed = attempt->drops_tombstones || commit->snapshot_property_count > 0;
    if (edit->rules.dry_run ||
        (commit->added_count + commit->removed_count == 0 && !commit->is_needed))
        return ICEPIN_OK;
    TRY(table_commit(edit->first->catalog, edit->first->name, commit, &report->snapshot_id, error));
    report->committed = true;
    return ICEPIN_OK;
}

static icepin_status attempt_once(Edit *edit, bool is_first, EditWork work, void *state,
                                  icepin_error *error) {
    TRY(search(edit, is_first, error));
    TRY(error_before_commit(work(edit, state, error), error));
    if (edit->attempt.writer.files.context)
        TRY(error_before_commit(data_writer_flush(&edit->attempt.writer, error), error));
    return commit(edit, error);
}

/* An expiry may delete the files of the snapshot that an attempt reads, once it is not the head. */
static bool was_overtaken(const Edit *edit, icepin_status status) {
    const Snapshot *base = edit->attempt.table->snapshot;
    SCOPED(arena_free) Arena arena = {edit->arena.allocator};
    SCOPED(loaded_table_free) LoadedTable now = {0};
    if (status != ICEPIN_NOT_FOUND || !base)
        return status == ICEPIN_CONFLICT;
    return catalog_load_table(edit->first->catalog, edit->first->name, &arena, &now,
                              &(icepin_error){0}) == ICEPIN_OK &&
           !metadata_snapshot(&now.metadata, base->id);
}

icepin_status edit_run(Edit *edit, EditWork work, void *state, icepin_error *error) {
    int64_t start = clock_now_ms();
    for (Backoff backoff = {0};;) {
        icepin_status status = attempt_once(edit, backoff.pauses == 0, work, state, error);
        edit->attempt.report.attempts = backoff.pauses + 1;
        if (!was_overtaken(edit, status) ||
            clock_now_ms() - start >= write_rules_retry_timeout_ms(&edit->attempt.base.metadata))
            return status;
        end_attempt(edit, status);
        TRY(backoff_pause(&backoff, edit->context, error));
        TRY(load(edit, error));
    }
}

icepin_status edit_close(Edit *edit, icepin_status status, icepin_change_report *report,
                         icepin_error *error) {
    if (status == ICEPIN_OK)
        report_copy(report, &edit->attempt.report, sizeof edit->attempt.report);
    end_attempt(edit, edit->attempt.report.committed ? ICEPIN_OK : status);
    if (edit->first)
        error_in(status, edit->first->name, error);
    table_state_release(&edit->first);
    arena_free(&edit->arena);
    return status;
}
