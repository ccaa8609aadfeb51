/* Brings an index up to date with its table.
 *
 * An attempt reads the index and then the table, so that the table is never older than what the
 * index has seen of it. It builds one part and commits it. If another commit came first, the part
 * is committed on top of that where it still can be, and otherwise the work starts again. */
#include "indexing/refresh.h"

#include <strings.h>

#include "base/text.h"
#include "indexing/commit.h"
#include "indexing/files.h"
#include "indexing/loss.h"
#include "indexing/refresh_policy.h"

static icepin_status open_index(Refresh *refresh, const TableState *table, IndexView *view,
                                icepin_error *error) {
    return index_open_for_change(table, refresh->name, &refresh->arena, view, error);
}

static icepin_status open_or_restore(Refresh *refresh, const icepin_index *known,
                                     icepin_error *error) {
    icepin_error failure;
    icepin_status status = open_index(refresh, refresh->before, &refresh->view, &failure);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    if (known && index_failure_is_own(status) && !refresh->view.is_read)
        TRY(loss_restore_definition(refresh->before, icepin_index_describe(known), &refresh->arena,
                                    &refresh->has_losses, error));
    return refresh->has_losses ? open_index(refresh, refresh->before, &refresh->view, error)
                               : error_copy(error, &failure);
}

/* Nothing else would notice that a leaf is gone, since a refresh reads only those that it merges.
 */
static icepin_status shed_lost_parts(Refresh *refresh, icepin_error *error) {
    LostParts lost = {0};
    if (refresh->mode != ICEPIN_REFRESH_FULL)
        TRY(loss_find_parts(&refresh->view, &refresh->arena, &lost, error));
    if (lost.count == 0)
        return ICEPIN_OK;
    refresh->has_losses = true;
    TRY(loss_unlist_parts(&refresh->view, lost, &refresh->arena, error));
    return open_index(refresh, refresh->before, &refresh->view, error);
}

static icepin_status read_state(Refresh *refresh, icepin_table *handle, icepin_error *error) {
    IndexView *view = &refresh->view;
    refresh->build.files.reads_table = true;
    TRY((refresh->forget_seconds ? table_state_open_current
                                 : table_state_open)(handle, &refresh->table, error));
    view->table = refresh->table;
    TRY(index_check_table(refresh->table, error));
    TRY(index_view_bind(view, &refresh->arena, error));
    TRY(index_settings_read(&view->metadata, &refresh->build.settings, error));
    ManifestScope scope = table_scope(refresh->table, (Io){refresh->table->context});
    refresh->build.files.spec =
        (ScanSpec){.io = scope.io, .metadata = scope.metadata, .schema = scope.schema};
    TRY(index_build_plan(&scope, refresh->table->snapshot, view->shape.row_keys, &refresh->arena,
                         &refresh->plan, error));
    refresh->build.files.reads_table = false;
    return ICEPIN_OK;
}

/* Old entries are of no use without their coverage, or if they lack a part of an included column.
 * Without seals they could be damaged, and a merge would vouch for them. Entries of two models
 * do not fit together. */
static bool can_merge(const IndexView *view) {
    const IndexPart *modelled = index_view_find_model(view);
    bool can = true;
    for (size_t i = 0; i < view->part_count; i++) {
        const IndexPart *part = view->parts[i].part;
        can = can && view->parts[i].files.coverage->location && part->is_sealed &&
              (!part->model_file || texts_equal(part->model_file, modelled->model_file));
    }
    for (size_t i = 0; i < view->shape.included.count; i++)
        can = can && index_view_serves(view, &view->shape.included.items[i]);
    return can;
}

icepin_status refresh_take_parts(IndexView *view, PartFiles *files, Arena *arena,
                                 icepin_error *error) {
    TRY(ARENA_NEW(arena, files->old, view->part_count, error));
    for (size_t i = 0; i < view->part_count; i++)
        files->old[i] =
            (OldPart){view->parts[i].part, {&view->parts[i].files, view->parts[i].tasks}};
    files->old_count = view->part_count;
    files->covers = view->covers;
    return ICEPIN_OK;
}

/* A refresh of a branch could not tell which of them serve the current snapshot. */
static icepin_status find_outdated(Refresh *refresh, icepin_error *error) {
    const IndexView *view = &refresh->view;
    OutdatedParts *outdated = &refresh->outdated;
    if (!refresh->table->is_current)
        return ICEPIN_OK;
    TRY(outdated_find(view, refresh->forget_seconds ? *refresh->forget_seconds : UINT64_MAX,
                      &refresh->arena, outdated, error));
    for (size_t i = 0; i < view->part_count; i++) {
        size_t place = outdated_place(outdated, view->parts[i].part);
        refresh->uses_outdated |= place < outdated->count;
        refresh->rebuilds |= place < outdated->count && outdated->has_outdated_model[place];
    }
    return ICEPIN_OK;
}

static icepin_status find_old_parts(Refresh *refresh, icepin_error *error) {
    IndexView *view = &refresh->view;
    PartFiles *files = &refresh->build.files;
    view->found_proofs = &refresh->proofs;
    icepin_status status =
        refresh->mode == ICEPIN_REFRESH_FULL
            ? ICEPIN_UNSUPPORTED
            : index_view_cover(view, &files->spec, &refresh->plan, &refresh->arena, error);
    refresh->rebuilds = status == ICEPIN_UNSUPPORTED || (status == ICEPIN_OK && !can_merge(view));
    TRY(refresh->rebuilds ? ICEPIN_OK : status);
    TRY(find_outdated(refresh, error));
    if (!refresh->rebuilds && !refresh->forget_seconds && refresh->table->is_current)
        TRY(refresh_check_drift(view, &files->spec, &refresh->plan, &refresh->rebuilds, error));
    if (refresh->rebuilds)
        return ICEPIN_OK;
    TRY(index_view_count_dead(view, &refresh->plan, &refresh->arena, error));
    return refresh_take_parts(view, files, &refresh->arena, error);
}

/* The old entries of a borrowed file must go. A query that does not ask storage about the file
 * would prefer them to those of a layer. */
static bool has_replaced_file(const Refresh *refresh) {
    const IndexView *view = &refresh->view;
    for (size_t i = 0, row; i < refresh->plan.count; i++) {
        const ContentFile *file = refresh->plan.tasks[i].file;
        for (size_t j = 0;
             file->is_borrowed && !index_view_part_of(view, i) && j < view->part_count; j++)
            if (interner_find(&view->parts[j].files.coverage->paths, slice_of(file->path), &row))
                return true;
    }
    return false;
}

static bool must_fold(const Refresh *refresh) {
    return refresh->rebuilds || refresh->uses_outdated || refresh->mode == ICEPIN_REFRESH_FOLD ||
           !refresh->table->is_current || has_replaced_file(refresh);
}

static bool needs_part(const Refresh *refresh) {
    const IndexView *view = &refresh->view;
    if (!refresh->table->snapshot)
        return false;
    if (refresh->forget_seconds || refresh->uses_outdated)
        return refresh->uses_outdated;
    if (refresh->rebuilds || view->uncovered_count > 0)
        return true;
    if (view->part_count == 1 && !view->parts->part->is_layer &&
        index_view_is_source(view, view->parts->part))
        return false;
    return must_fold(refresh) || refresh_fold_is_due(view, &refresh->build.settings, 0);
}

/* A layer goes when it is merged or serves no file. It stays if this is a refresh for a branch or
 * an old snapshot, or if it was built from a snapshot that this table's metadata has yet to see. */
static bool is_spent(const Refresh *refresh, const IndexPart *layer) {
    const TableState *table = refresh->table;
    const PartFiles *files = &refresh->build.files;
    if (!table->is_current || !table->snapshot ||
        (layer->sequence_number > table->snapshot->sequence_number &&
         !metadata_snapshot(table->metadata, layer->source_snapshot_id)))
        return false;
    for (size_t i = 0; i < files->old_count; i++)
        if (files->old[i].part == layer)
            return files->old[i].is_merged;
    return true;
}

/* A new index snapshot also takes the place of one of the same source. */
static icepin_status list_removed(Refresh *refresh, icepin_error *error) {
    bool folds = !refresh->build.part.is_layer;
    const IndexView *view = &refresh->view;
    for (size_t i = 0; i < index_part_count(&view->metadata); i++) {
        const IndexPart *part = index_part_at(&view->metadata, i);
        bool is_replaced =
            part->is_layer ? is_spent(refresh, part) : folds && index_view_is_source(view, part);
        bool is_outdated = outdated_place(&refresh->outdated, part) < refresh->outdated.count;
        if (is_replaced || is_outdated ||
            (folds && refresh->rebuilds && refresh->table->is_current))
            buffer_put(&refresh->removed, &part->id, sizeof part->id);
    }
    return buffer_status(&refresh->removed, error);
}

static icepin_status begin(Refresh *refresh, icepin_table *table, const char *name,
                           const icepin_refresh_options *options, const uint64_t *forget_seconds,
                           icepin_error *error) {
    icepin_refresh_options chosen;
    IndexBuild *build = &refresh->build;
    TableState *state = table_state_of(table);
    *refresh = (Refresh){.before = state,
                         .forget_seconds = forget_seconds,
                         .arena.allocator = &state->context->allocator,
                         .removed.allocator = &state->context->allocator,
                         .proofs.allocator = &state->context->allocator};
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    if (chosen.mode > ICEPIN_REFRESH_FULL)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the option `mode` is not an icepin_refresh_mode");
    refresh->mode = chosen.mode;
    build->memory = chosen.memory;
    if (chosen.known && !texts_equal(name, icepin_index_describe(chosen.known)->name))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the option `known` is an index of another name than the one to refresh");
    TRY(arena_text(&refresh->arena, name, &refresh->name, error));
    TRY(open_or_restore(refresh, chosen.known, error));
    TRY(shed_lost_parts(refresh, error));
    TRY(read_state(refresh, table, error));
    TRY(find_old_parts(refresh, error));
    if (!needs_part(refresh))
        return ICEPIN_OK;
    TRY(index_store_check_exclusive(&state->indexes, &refresh->view.ref, &refresh->arena, error));
    build->shape = &refresh->view.shape;
    build->source = refresh->table->snapshot;
    build->arena = &refresh->arena;
    build->files.plan = &refresh->plan;
    return index_files_folder(refresh->table, &refresh->view.ref, &refresh->view.metadata,
                              build->arena, &build->folder, error);
}

icepin_status refresh_begin(Refresh *refresh, icepin_table *table, const char *name,
                            const icepin_refresh_options *options, icepin_error *error) {
    return begin(refresh, table, name, options, NULL, error);
}

icepin_status refresh_choose(Refresh *refresh, bool *is_layer, icepin_error *error) {
    bool folds;
    TRY(refresh_choose_merge(&refresh->view, &refresh->build, must_fold(refresh), &folds, error));
    *is_layer = !folds;
    return ICEPIN_OK;
}

static void report_part(Refresh *refresh) {
    const IndexView *view = &refresh->view;
    const IndexBuild *build = &refresh->build;
    icepin_refresh_report *report = &refresh->report;
    bool folds = !build->part.is_layer;
    report->entries_added = build->fresh_entries;
    bool is_anew = refresh->rebuilds || (refresh->has_losses && build->files.old_count == 0);
    report->outcome = is_anew ? ICEPIN_REFRESH_REBUILT
                      : folds ? ICEPIN_REFRESH_FOLDED
                              : ICEPIN_REFRESH_LAYERED;
    report->files_added = refresh->rebuilds ? refresh->plan.count : view->uncovered_count;
    report->entries_dropped = build->entries_dropped;
    for (size_t i = 0; i < build->files.old_count; i++)
        report->layers_merged +=
            build->files.old[i].is_merged && build->files.old[i].part->is_layer;
    report->leaves_written = build->leaves.count - build->leaves.kept_count;
    report->leaves_reused = build->leaves.kept_count;
    report->bytes_written = build->bytes_written;
}

/* Whether the part that was built can go on top of `now`: no expiry can have taken its files or the
 * leaves that it keeps, and no rival has indexed the same snapshot, which leaves less to do. */
static bool is_still_good(const Refresh *refresh, const IndexMetadata *now) {
    const IndexMetadata *then = &refresh->view.metadata;
    const PartFiles *files = &refresh->build.files;
    if (strcasecmp(now->uuid, then->uuid) != 0 || now->sweeps != then->sweeps ||
        (files->old_count > 0 && !index_part_with_id(now, files->old->part->id)))
        return false;
    for (size_t i = 0; refresh->mode != ICEPIN_REFRESH_FULL && i < index_part_count(now); i++) {
        const IndexPart *part = index_part_at(now, i);
        if (!index_part_with_id(then, part->id) && index_view_is_source(&refresh->view, part))
            return false;
    }
    return true;
}

/* Retention spares the index snapshot that a new layer goes with, and the one that the layers of
 * the current snapshot go with while a branch is refreshed. */
static const IndexPart *snapshot_to_keep(const Refresh *refresh) {
    const IndexMetadata *metadata = &refresh->view.metadata;
    const TableMetadata *table = refresh->table->metadata;
    if (refresh->build.part.is_layer)
        return refresh->build.files.old->part;
    if (refresh->table->is_current)
        return NULL;
    for (size_t i = table->snapshot_log_count; i-- > 0;)
        for (size_t j = metadata->snapshot_count; j-- > 0;)
            if (metadata->snapshots[j].source_snapshot_id == table->snapshot_log[i].snapshot_id)
                return &metadata->snapshots[j];
    return NULL;
}

static icepin_status overtaken(const Refresh *refresh, icepin_error *error) {
    return FAIL(error, ICEPIN_CONFLICT,
                "other writers changed the index '%s' meanwhile; refresh it again", refresh->name);
}

/* The index keeps the proofs for the current snapshot. A fold needs none, and new ones are worth a
 * commit of their own. */
static icepin_status choose_proofs(Refresh *refresh, IndexChange *change, icepin_error *error) {
    Proofs proofs = {refresh->view.metadata.proofs, &refresh->proofs};
    if (!refresh->table->is_current || !(change->added || proofs_have_grown(proofs)))
        return ICEPIN_OK;
    if (change->added && !change->added->is_layer)
        buffer_clear(&refresh->proofs);
    return proofs_format(proofs, &refresh->arena, &change->proofs, error);
}

/* After a lost race, the part goes on top of the rival's commit if it still can. */
static icepin_status commit(Refresh *refresh, icepin_error *error) {
    report_part(refresh);
    TRY(list_removed(refresh, error));
    IndexChange change = {&refresh->build.part, BUFFER_ITEMS(&refresh->removed, int64_t),
                          BUFFER_COUNT(&refresh->removed, int64_t), snapshot_to_keep(refresh)};
    icepin_expire_report expired;
    IndexView now = refresh->view;
    TRY(choose_proofs(refresh, &change, error));
    TRY(context_check_cancelled(refresh->table->context, error));
    icepin_status status = index_commit(&now, &change, NULL, &refresh->arena, &expired, error);
    while (status == ICEPIN_CONFLICT) {
        bool may_retry = backoff_retry(&refresh->backoff, refresh->table->context, &status, error);
        TRY(open_index(refresh, refresh->table, &now, error));
        /* A gateway may send a commit twice, and report that the second conflicts. */
        if (index_part_with_id(&now.metadata, refresh->build.part.id))
            return ICEPIN_OK;
        if (!may_retry)
            return status;
        if (!is_still_good(refresh, &now.metadata))
            return overtaken(refresh, error);
        status = index_commit(&now, &change, NULL, &refresh->arena, &expired, error);
    }
    refresh->report.files_deleted = expired.files_deleted;
    return status;
}

/* With no part to build, outdated ones may still have to go, and files or proofs may be due. No
 * other index snapshot is unlisted, and a failure to tidy is no failure to refresh. */
static icepin_status commit_without_part(Refresh *refresh, icepin_error *error) {
    IndexChange change = {.removed = refresh->outdated.ids,
                          .removed_count = refresh->outdated.count};
    icepin_expire_options options = {sizeof options, .keep_snapshots = &(uint64_t){UINT64_MAX}};
    icepin_expire_report expired;
    TRY(choose_proofs(refresh, &change, error));
    if (change.removed_count == 0 && !change.proofs && !index_has_due_files(&refresh->view))
        return ICEPIN_OK;
    icepin_error failure;
    icepin_status status =
        index_commit(&refresh->view, &change, &options, &refresh->arena, &expired, &failure);
    refresh->report.files_deleted = expired.files_deleted;
    if (status != ICEPIN_OK && (change.removed_count > 0 || !index_failure_is_own(status)))
        return error_copy(error, &failure);
    if (status != ICEPIN_OK && status != ICEPIN_CONFLICT)
        context_warn(refresh->table->context, "%s", failure.message);
    return ICEPIN_OK;
}

/* A rival's expiry may take files from under an attempt, which then fails in any way. */
static bool has_been_overtaken(Refresh *refresh) {
    IndexRef now;
    return refresh->table && refresh->view.ref.location &&
           index_store_look(&refresh->table->indexes, refresh->name, &refresh->arena, &now, NULL) ==
               ICEPIN_OK &&
           (!now.location || strcmp(now.location, refresh->view.ref.location) != 0);
}

/* Files may also go during an attempt, and the next one sheds their parts. */
static bool has_lost_files_meanwhile(Refresh *refresh) {
    LostParts lost;
    return refresh->table && refresh->mode != ICEPIN_REFRESH_FULL &&
           loss_find_parts(&refresh->view, &refresh->arena, &lost, NULL) == ICEPIN_OK &&
           lost.count > 0;
}

/* An index on storage leaves a version behind when it is dropped, and none when it is deleted. */
static bool may_have_vanished(Refresh *refresh) {
    const IndexStore *store = &refresh->before->indexes;
    IndexRef now;
    return !store->catalog && store->folder && index_store_can_list(store) &&
           path_within(store->folder, refresh->before->folder) &&
           index_store_look(store, refresh->name, &refresh->arena, &now, NULL) == ICEPIN_OK &&
           now.version == 0;
}

/* A file of the index's own that is damaged or gone is mended by a rebuild. */
static void advise(Refresh *refresh, icepin_status status, icepin_error *error) {
    icepin_error cause = *error;
    bool is_damage = status == ICEPIN_CORRUPT || status == ICEPIN_NOT_FOUND;
    if (is_damage && refresh->mode != ICEPIN_REFRESH_FULL && refresh->view.is_read &&
        !refresh->build.files.reads_table)
        error_set(error, status, "%s; %s rebuilds the index", cause.message,
                  advice(refresh->before->context->front_end, ADVICE_INDEX_REBUILD));
    if (is_damage && refresh->view.ref.location && !refresh->view.is_read)
        error_set(error, status,
                  "the definition of the index '%s' is lost with its metadata, so drop it and "
                  "create it again: %s",
                  refresh->name, cause.message);
    if (status == ICEPIN_NO_SUCH_INDEX && may_have_vanished(refresh))
        error_set(error, status,
                  "%s. If it had one, orphan-file removal may have deleted it with its definition; "
                  "create it again",
                  cause.message);
    if (status == ICEPIN_UNSUPPORTED && refresh->table)
        error_set(error, status, "the index '%s' cannot be refreshed: %s", refresh->name,
                  cause.message);
}

static icepin_status give_up(Refresh *refresh, icepin_status status, icepin_error *error) {
    index_folder_discard(&refresh->build.folder);
    if (index_failure_is_own(status) && has_been_overtaken(refresh))
        return overtaken(refresh, error);
    if (index_failure_is_own(status) && has_lost_files_meanwhile(refresh))
        return FAIL(error, ICEPIN_CONFLICT,
                    "files of the index '%s' were deleted meanwhile; refresh it again",
                    refresh->name);
    if (error)
        advise(refresh, status, error);
    return status;
}

icepin_status refresh_end(Refresh *refresh, icepin_status status, icepin_refresh_report *report,
                          icepin_error *error) {
    index_build_free(&refresh->build);
    if (status == ICEPIN_OK)
        status = (refresh->build.source ? commit : commit_without_part)(refresh, error);
    refresh->report.outdated_parts = refresh->outdated.count;
    if (status == ICEPIN_OK)
        report_copy(report, &refresh->report, sizeof refresh->report);
    else if (status != ICEPIN_OUTCOME_UNKNOWN)
        status = give_up(refresh, status, error);
    index_view_close(&refresh->view);
    buffer_free(&refresh->removed);
    buffer_free(&refresh->proofs);
    arena_free(&refresh->arena);
    table_state_release(&refresh->table);
    table_state_release(&refresh->before);
    return status;
}

static icepin_status build_part(Refresh *refresh, icepin_error *error) {
    bool is_layer;
    TRY(index_build_sort(&refresh->build, error));
    TRY(refresh_choose(refresh, &is_layer, error));
    return index_build_write(&refresh->build, is_layer, error);
}

static icepin_status run(icepin_table *table, const char *name,
                         const icepin_refresh_options *options, const uint64_t *forget_seconds,
                         icepin_refresh_report *report, icepin_error *error) {
    Refresh refresh = {0};
    icepin_status status;
    do {
        Backoff so_far = refresh.backoff;
        status = begin(&refresh, table, name, options, forget_seconds, error);
        refresh.backoff = so_far;
        if (status == ICEPIN_OK && refresh.build.source)
            status = build_part(&refresh, error);
        status = refresh_end(&refresh, status, report, error);
    } while (backoff_retry(&refresh.backoff, table_context(table), &status, error));
    return status;
}

icepin_status refresh_forget(icepin_table *table, const char *name, uint64_t seconds,
                             icepin_refresh_report *report, icepin_error *error) {
    return run(table, name, NULL, &seconds, report, error);
}

icepin_status icepin_index_refresh(icepin_table *table, const char *name,
                                   const icepin_refresh_options *options,
                                   icepin_refresh_report *report, icepin_error *error) {
    TRY(report_check(report, error));
    return run(table, name, options, NULL, report, error);
}
