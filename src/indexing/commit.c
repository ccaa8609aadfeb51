#include "indexing/commit.h"

#include <stdlib.h>

#include "base/clock.h"
#include "index/settings.h"
#include "indexing/files.h"
#include "indexing/garbage.h"

icepin_status index_open_for_change(const TableState *table, const char *name, Arena *arena,
                                    IndexView *view, icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    IndexRef ref;
    *view = (IndexView){0};
    TRY(index_files_find(table, name, arena, &ref, error));
    TRY(index_view_read(view, table, table->indexes.io, &ref, arena, error));
    TRY(index_files_check_type(view, error));
    TRY(index_files_check_own(view, error));
    for (size_t i = 0; i < index_part_count(metadata); i++)
        if (index_part_at(metadata, i)->is_encrypted)
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "the index '%s' is encrypted, which is not supported", name);
    return ICEPIN_OK;
}

typedef struct IndexCommit {
    const IndexView *view;
    const IndexChange *change;
    icepin_expire_options options;
    Arena *arena;
    uint64_t keep_snapshots;
    Grace grace;
    const char *keep_setting; /* The setting that forbids deleting the index's files, or NULL. */
    IndexPart added;
    IndexEdit edit;
    Garbage garbage;
    uint64_t snapshots_removed;
} IndexCommit;

/* A query that outlasts the table's own history may lose its data files, so the index's need not
 * wait longer. A refresh that is at work has nothing to do with that. */
static Grace usual_grace(const IndexView *view, const IndexSettings *settings) {
    enum { LEAST_SECONDS = 5 };
    const char *age =
        metadata_property(view->table->metadata, "history.expire.max-snapshot-age-ms");
    Grace grace = {settings->grace_seconds, settings->grace_seconds};
    char *end;
    if (!age || settings->has_own_grace)
        return grace;
    uint64_t seconds = strtoull(age, &end, 10) / 1000;
    if (end != age && !*end)
        grace.retired = MIN(grace.retired, MAX(seconds, LEAST_SECONDS));
    return grace;
}

static icepin_status choose_limits(IndexCommit *commit, icepin_error *error) {
    const icepin_expire_options *options = &commit->options;
    IndexSettings settings;
    TRY(index_settings_read(&commit->view->metadata, &settings, error));
    commit->keep_snapshots =
        options->keep_snapshots ? *options->keep_snapshots : settings.keep_snapshots;
    commit->grace = options->grace_seconds
                        ? (Grace){*options->grace_seconds, *options->grace_seconds}
                        : usual_grace(commit->view, &settings);
    /* Files that may not be deleted stay retired, and are reported as waiting. */
    commit->keep_setting =
        storage_keeps_files(commit->view->table->context, commit->view->ref.location);
    if (commit->keep_setting)
        commit->grace = (Grace){UINT64_MAX, UINT64_MAX};
    if (commit->keep_snapshots == 0)
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "an expiry must keep at least 1 index snapshot; to be rid of all, drop the index");
    return ICEPIN_OK;
}

bool index_has_due_files(const IndexView *view) {
    IndexCommit commit = {.view = view};
    bool is_due = false;
    if (choose_limits(&commit, NULL) != ICEPIN_OK)
        return false;
    for (size_t i = 0; i < view->metadata.retired_count; i++)
        is_due |= grace_has_passed(commit.grace.retired, view->metadata.retired[i].timestamp_ms,
                                   clock_now_ms());
    return is_due;
}

/* The newest part is told by its time, whatever the clocks of its writers said. */
static void stamp_added(IndexCommit *commit) {
    const IndexMetadata *metadata = &commit->view->metadata;
    commit->added = *commit->change->added;
    commit->edit.added = &commit->added;
    for (size_t i = 0; i < index_part_count(metadata); i++) {
        int64_t listed = MIN(index_part_at(metadata, i)->timestamp_ms, INT64_MAX - 1);
        commit->added.timestamp_ms = MAX(commit->added.timestamp_ms, listed + 1);
    }
}

static bool is_removed(const IndexChange *change, const IndexPart *part) {
    IndexEdit asked = {.removed = change->removed, .removed_count = change->removed_count};
    return index_edit_removes(&asked, part->id);
}

static bool is_retained(const IndexCommit *commit, const IndexPart *part) {
    const IndexChange *change = commit->change;
    const IndexMetadata *metadata = &commit->view->metadata;
    if (part->is_layer || (change->kept && change->kept->id == part->id))
        return true;
    uint64_t newer = change->added && !change->added->is_layer;
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        const IndexPart *other = &metadata->snapshots[i];
        bool is_newer = other->timestamp_ms == part->timestamp_ms
                            ? other > part
                            : other->timestamp_ms > part->timestamp_ms;
        newer += is_newer && !is_removed(change, other);
    }
    return newer < commit->keep_snapshots;
}

static icepin_status choose_removed(IndexCommit *commit, icepin_error *error) {
    const IndexMetadata *metadata = &commit->view->metadata;
    int64_t *removed;
    TRY(ARENA_NEW(commit->arena, removed, index_part_count(metadata), error));
    commit->edit.removed = removed;
    for (size_t i = 0; i < index_part_count(metadata); i++) {
        const IndexPart *part = index_part_at(metadata, i);
        if (!is_removed(commit->change, part) && is_retained(commit, part))
            continue;
        removed[commit->edit.removed_count++] = part->id;
        commit->snapshots_removed += !part->is_layer;
    }
    return ICEPIN_OK;
}

/* A file that cannot be read may well have been deleted by a commit since the view was read. */
static icepin_status fail_in_doubt(const IndexCommit *commit, icepin_error *error) {
    const IndexView *view = commit->view;
    const icepin_error *doubt = &commit->garbage.doubt;
    IndexRef now;
    TRY(index_store_look(&view->table->indexes, view->ref.name, commit->arena, &now, error));
    if (!now.location || strcmp(now.location, view->ref.location) != 0)
        return FAIL(error, ICEPIN_CONFLICT, "another writer has changed the index '%s'",
                    view->ref.name);
    if (commit->garbage.doubts_added)
        return error_copy(error, doubt);
    return FAIL(error, doubt->status,
                "nothing was expired, since the live files of the index '%s' are not known: %s; "
                "%s rebuilds it",
                view->ref.name, doubt->message,
                advice(view->table->context->front_end, ADVICE_INDEX_REBUILD));
}

static icepin_status swap(IndexCommit *commit, icepin_error *error) {
    const IndexView *view = commit->view;
    SCOPED(buffer_free) Buffer text = {.allocator = commit->arena->allocator};
    commit->edit.retired = commit->garbage.retired;
    commit->edit.retired_count = commit->garbage.retired_count;
    bool fences = commit->garbage.takes_strays || commit->change->fences;
    commit->edit.sweeps = (int64_t)((uint64_t)view->metadata.sweeps + fences);
    TRY(index_metadata_edit(view->text, &view->metadata, &commit->edit, &text, error));
    TRY(context_check_cancelled(view->table->context, error));
    TRY(index_store_swap(&view->table->indexes, &view->ref, buffer_slice(&text), commit->arena,
                         error));
    index_files_prune_metadata(view, INDEX_OLD_VERSIONS_KEPT, commit->arena);
    return ICEPIN_OK;
}

/* Earlier metadata files hold the models of parts that are gone. They go when the last part with
 * such a model does, and in case that was cut short, whenever no grace is given. */
static bool must_scrub_metadata(const IndexCommit *commit) {
    const IndexMetadata *metadata = &commit->view->metadata;
    const uint64_t *grace = commit->options.grace_seconds;
    bool must = grace && *grace == 0;
    for (size_t i = 0; !must && i < index_part_count(metadata); i++) {
        const IndexPart *part = index_part_at(metadata, i);
        must = index_part_has_model(part) && !index_edit_keeps_model(&commit->edit, metadata, part);
    }
    return must && !commit->options.dry_run;
}

static icepin_status delete_garbage(const IndexCommit *commit, icepin_expire_report *report,
                                    icepin_error *error) {
    icepin_context *context = commit->view->table->context;
    const icepin_expire_options *options = &commit->options;
    for (size_t i = 0; i < commit->garbage.due_count; i++) {
        const DueFile *file = &commit->garbage.due[i];
        icepin_error failure;
        if (!options->dry_run && storage_remove(context, file->path, &failure) != ICEPIN_OK) {
            context_warn(context, "a file that is of no more use was left behind: %s",
                         failure.message);
            continue;
        }
        report->files_deleted++;
        report->bytes_deleted += file->size;
        if (options->on_file)
            TRY(options->on_file(options->callback_state, file->path, error));
    }
    return ICEPIN_OK;
}

icepin_status index_commit(const IndexView *view, const IndexChange *change,
                           const icepin_expire_options *options, Arena *arena,
                           icepin_expire_report *report, icepin_error *error) {
    IndexCommit commit = {
        .view = view, .change = change, .arena = arena, .edit.proofs = change->proofs};
    const Garbage *garbage = &commit.garbage;
    bool is_expiry = !change->added && change->removed_count == 0 && !change->is_edited &&
                     !change->fences && !change->proofs;
    *report = (icepin_expire_report)ICEPIN_EXPIRE_REPORT_INIT;
    TRY(options_copy(&commit.options, sizeof commit.options, options, error));
    TRY(choose_limits(&commit, error));
    if (change->added)
        stamp_added(&commit);
    TRY(choose_removed(&commit, error));
    TRY(garbage_find(view, &commit.edit, commit.grace, arena, &commit.garbage, error));
    bool is_in_doubt = garbage->doubt.status != ICEPIN_OK;
    if (is_in_doubt && (is_expiry || garbage->doubts_added))
        return fail_in_doubt(&commit, error);
    bool is_due = !is_expiry || commit.edit.removed_count > 0 || garbage->due_count > 0;
    if (is_due && !commit.options.dry_run)
        TRY(swap(&commit, error));
    if (must_scrub_metadata(&commit))
        index_files_scrub_metadata(view, &commit.edit, is_due, arena);
    if (is_in_doubt)
        context_warn(
            view->table->context,
            "nothing was deleted, since the live files of the index '%s' are not known: %s; "
            "%s rebuilds it",
            view->ref.name, garbage->doubt.message,
            advice(view->table->context->front_end, ADVICE_INDEX_REBUILD));
    if (is_expiry && commit.keep_setting && garbage->waiting_count > 0)
        context_warn(view->table->context,
                     "no file was deleted, since with the setting %s the grace period never ends",
                     commit.keep_setting);
    report->snapshots_removed = commit.snapshots_removed;
    report->files_waiting = garbage->waiting_count;
    return delete_garbage(&commit, report, error);
}
