/* Every listed part is checked by itself. Those in use are read as a query would read them, and are
 * also compared with the data files that are taken from them. */
#include "index/verify/verify.h"
#include "icepin/index.h"
#include "index/build/build.h"
#include "index/verify/file.h"
#include "search/recall.h"
#include "table/index_view.h"

typedef struct Verifier {
    IndexView view;
    ScanSpec spec;
    FilePlan plan;
    icepin_verify_report report;

    /* Of the part at hand. */
    Arena arena;
    IndexShape shape;
    PartView unused;
} Verifier;

/* For a failure in reading the index's own files. A missing one is a fault like any other. */
static icepin_status blame_index(const Verifier *verifier, icepin_status status,
                                 icepin_error *error) {
    if (status != ICEPIN_CORRUPT && status != ICEPIN_NOT_FOUND)
        return status;
    if (!error)
        return ICEPIN_CORRUPT;
    icepin_error cause = *error;
    return FAIL_IN_INDEX(verifier->spec.io.context, error, "%s", cause.message);
}

static icepin_status describe_used(Verifier *verifier, const PartView *used, PartCheck *out,
                                   icepin_error *error) {
    Columns included = verifier->view.shape.included;
    Column *served;
    TRY(ARENA_NEW(&verifier->arena, served, included.count, error));
    *out = (PartCheck){used->part, used->files, {served, 0}};
    for (size_t i = 0; i < included.count; i++)
        if (part_view_serves(&verifier->view, used, &included.items[i]))
            served[out->included.count++] = included.items[i];
    return ICEPIN_OK;
}

static icepin_status describe_unused(Verifier *verifier, const IndexPart *part, PartCheck *out,
                                     icepin_error *error) {
    TRY(part_view_open_alone(&verifier->view, part, verifier->spec.io, &verifier->arena,
                             &verifier->shape, &verifier->unused, error));
    *out = (PartCheck){part, verifier->unused.files};
    return ICEPIN_OK;
}

/* An index snapshot holds exactly the live rows of its source. */
static icepin_status check_is_whole(Verifier *verifier, const Coverage *coverage,
                                    icepin_error *error) {
    FilePlan plan = verifier->plan;
    TRY(ARENA_COPY(&verifier->arena, plan.tasks, verifier->plan.tasks, plan.count, error));
    index_build_choose_files(&plan);
    for (size_t i = 0, row; i < plan.count; i++) {
        const ContentFile *file = plan.tasks[i].file;
        if (!interner_find(&coverage->paths, slice_of(file->path), &row) ||
            coverage->files[row].size != file->size ||
            coverage->files[row].record_count != file->record_count ||
            coverage->files[row].sequence_number != file->sequence_number)
            return FAIL(error, ICEPIN_CORRUPT,
                        "%s: it does not have %s as its source snapshot does", coverage->location,
                        file->path);
    }
    if (coverage->paths.count > plan.count)
        return FAIL(error, ICEPIN_CORRUPT, "%s: it has data files that its source snapshot lacks",
                    coverage->location);
    return ICEPIN_OK;
}

static icepin_status check_by_itself(Verifier *verifier, const IndexPart *part,
                                     const PartView *used, PartCheck *check, icepin_error *error) {
    const char *tracking;
    ContentFormat format;
    Io io = index_part_io(part, verifier->spec.io);
    TRY(index_view_check_sum(&verifier->view, part, error));
    if (part->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is encrypted, which is not supported",
                    part->tracking_file);
    TRY(path_map_apply(verifier->view.path_map, part->tracking_file, &verifier->arena, &tracking,
                       error));
    TRY(tracking_format(io, tracking, &format, error));
    if (format == CONTENT_PARQUET)
        TRY(verify_file(io, tracking, error));
    TRY(used ? describe_used(verifier, used, check, error)
             : describe_unused(verifier, part, check, error));
    check->files.io = io;
    if (part->model_file) {
        TRY(index_view_model(&verifier->view, part, io, &verifier->arena, &check->model, error));
        TRY(verify_file(io, check->model.location, error));
    }
    if (!part->is_layer && part->coverage_file && index_view_is_source(&verifier->view, part))
        TRY(check_is_whole(verifier, check->files.coverage, error));
    return verify_part(check, &verifier->arena, error);
}

static icepin_status check_against_table(Verifier *verifier, const PartView *used,
                                         const PartCheck *check, icepin_error *error) {
    Task *tasks;
    size_t count = 0;
    TRY(ARENA_NEW(&verifier->arena, tasks, used->task_count, error));
    for (size_t i = 0; i < verifier->plan.count; i++)
        if (index_view_part_of(&verifier->view, i) == used)
            tasks[count++] = verifier->plan.tasks[i];
    verifier->report.data_files += count;
    return verify_data(check, &verifier->spec, tasks, count, used->is_exact, &verifier->arena,
                       error);
}

static icepin_status check_part(Verifier *verifier, const IndexPart *part, icepin_error *error) {
    const PartView *used = NULL;
    PartCheck check = {0};
    for (size_t i = 0; i < verifier->view.part_count; i++)
        if (verifier->view.parts[i].part == part)
            used = &verifier->view.parts[i];
    part_view_close(&verifier->unused);
    arena_reset(&verifier->arena);
    TRY(blame_index(verifier, check_by_itself(verifier, part, used, &check, error), error));
    const Tracking *tracking = check.files.tracking;
    verifier->report.leaves += tracking->leaf_count;
    for (size_t i = 0; i < tracking->leaf_count; i++)
        verifier->report.entries += tracking->leaves[i].entry_count;
    return used ? check_against_table(verifier, used, &check, error) : ICEPIN_OK;
}

static icepin_status open_view(Verifier *verifier, const TableState *table, const char *name,
                               Arena *arena, icepin_error *error) {
    const ScanSpec *spec = &verifier->spec;
    IndexRef ref;
    TRY(index_store_find(&table->indexes, name, arena, &ref, error));
    TRY(index_view_read(&verifier->view, table, spec->io, &ref, arena, error));
    TRY(table_plan(table, spec->io, &spec->filter, (Columns){0}, arena, &verifier->plan, error));
    icepin_status status = index_view_bind(&verifier->view, arena, error);
    if (status == ICEPIN_OK)
        status = index_view_cover(&verifier->view, spec, &verifier->plan, arena, error);
    if (index_failure_is_own(status))
        error_add_prefix(error, "the index '%s' cannot be used", name);
    return blame_index(verifier, status, error);
}

icepin_status icepin_index_verify(icepin_table *table, const char *name,
                                  icepin_verify_report *report, icepin_error *error) {
    TRY(report_check(report, error));
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    SCOPED(arena_free) Arena arena = {.allocator = &state->context->allocator};
    Verifier verifier = {.spec = {.io = {state->context, .in_passing = true, .files_change = true},
                                  .metadata = state->metadata,
                                  .schema = state->schema},
                         .report = ICEPIN_VERIFY_REPORT_INIT,
                         .arena.allocator = arena.allocator};
    const IndexMetadata *metadata = &verifier.view.metadata;
    icepin_status status;
    TRY_OR_DONE(open_view(&verifier, state, name, &arena, error));
    for (size_t i = 0; i < index_part_count(metadata); i++)
        TRY_OR_DONE(check_part(&verifier, index_part_at(metadata, i), error));
    if (index_shape_has_embeddings(&verifier.view.shape))
        status =
            recall_measure(&verifier.view, &verifier.spec, &verifier.plan, &verifier.report, error);
done:
    report_copy(report, &verifier.report, sizeof verifier.report);
    part_view_close(&verifier.unused);
    index_view_close(&verifier.view);
    arena_free(&verifier.arena);
    return status;
}
