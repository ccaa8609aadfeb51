/* Chooses the index snapshot and the layers that serve a plan, and gives each data file to one of
 * them. The freshest usable snapshot goes first, and then the layers, the largest first. An older
 * snapshot takes the freshest one's place only if it leaves fewer rows uncovered, as after a
 * rollback. */
#include "table/index_view.h"

/* A part that might be used. It is open if its view has a part. */
typedef struct PartCandidate {
    PartView view;
    int32_t *rows; /* For each task, its row in the coverage, or NOT_COVERED. */
    uint64_t size; /* The rows of all the files that it was built from. */
} PartCandidate;

typedef struct PartChooser {
    IndexView *view;
    const ScanSpec *spec;
    const FilePlan *plan;
    Arena *arena;
    const IndexPart **snapshots; /* Those yet to be tried, the freshest first. */
    size_t snapshot_count;
    PartCandidate snapshot;
    PartCandidate rival;
    PartCandidate *layers; /* The largest first. */
    size_t layer_count;
    icepin_error reason; /* Why the first part that was passed over cannot be used. */
} PartChooser;

static icepin_status match(const PartChooser *chooser, PartCandidate *candidate,
                           icepin_error *error) {
    const IndexShape *shape = &chooser->view->shape;
    const Coverage *coverage = candidate->view.files.coverage;
    Columns held;
    for (size_t i = 0; i < coverage->paths.count; i++)
        candidate->size += (uint64_t)coverage->files[i].record_count;
    TRY(columns_join(shape->row_keys, shape->included, chooser->arena, &held, error));
    TRY(ARENA_NEW(chooser->arena, candidate->rows, chooser->plan->count, error));
    Proofs proofs = {chooser->view->metadata.proofs, chooser->view->found_proofs};
    return coverage_match(coverage, chooser->spec, held, chooser->plan, proofs,
                          &candidate->view.is_exact, chooser->arena, candidate->rows, error);
}

/* Leaves the candidate closed if the part cannot serve this snapshot. So it does with a damaged
 * one that `is_spare`, or else a rebuild would not mend the index until that had expired. */
static icepin_status try_part(PartChooser *chooser, const IndexPart *part, bool is_spare,
                              PartCandidate *out, icepin_error *error) {
    icepin_error failure;
    *out = (PartCandidate){0};
    icepin_status status = part_view_open(chooser->view, part, chooser->spec->io, chooser->arena,
                                          &out->view, &failure);
    bool is_unfit = status == ICEPIN_UNSUPPORTED;
    if (status == ICEPIN_OK)
        status = match(chooser, out, &failure);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    part_view_close(&out->view);
    if (!is_unfit && !(is_spare && index_failure_is_own(status)))
        return error_copy(error, &failure);
    if (chooser->reason.status == ICEPIN_OK)
        chooser->reason = failure;
    return ICEPIN_OK;
}

static icepin_status list_snapshots(PartChooser *chooser, icepin_error *error) {
    const IndexMetadata *metadata = &chooser->view->metadata;
    TRY(ARENA_NEW(chooser->arena, chooser->snapshots, metadata->snapshot_count, error));
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        const IndexPart *part = &metadata->snapshots[i];
        size_t place = chooser->snapshot_count++;
        for (; place > 0 && !index_view_prefers(chooser->view, chooser->snapshots[place - 1], part);
             place--)
            chooser->snapshots[place] = chooser->snapshots[place - 1];
        chooser->snapshots[place] = part;
    }
    return ICEPIN_OK;
}

static const IndexPart *next_snapshot(PartChooser *chooser) {
    chooser->snapshot_count--;
    return *chooser->snapshots++;
}

static icepin_status open_layers(PartChooser *chooser, icepin_error *error) {
    const IndexMetadata *metadata = &chooser->view->metadata;
    TRY(ARENA_NEW(chooser->arena, chooser->layers, metadata->layer_count, error));
    for (size_t i = 0; i < metadata->layer_count; i++) {
        PartCandidate layer;
        TRY(try_part(chooser, &metadata->layers[i], false, &layer, error));
        if (!layer.view.part)
            continue;
        size_t place = chooser->layer_count++;
        for (; place > 0 && chooser->layers[place - 1].size < layer.size; place--)
            chooser->layers[place] = chooser->layers[place - 1];
        chooser->layers[place] = layer;
    }
    return ICEPIN_OK;
}

/* What an index snapshot and the layers leave uncovered. */
typedef struct Gap {
    size_t files;
    uint64_t rows;
    int64_t least_sequence_number;
} Gap;

static Gap gap_of(const PartChooser *chooser, const PartCandidate *snapshot) {
    Gap gap = {.least_sequence_number = INT64_MAX};
    for (size_t i = 0; i < chooser->plan->count; i++) {
        const ContentFile *file = chooser->plan->tasks[i].file;
        bool is_covered = snapshot->view.part && snapshot->rows[i] != NOT_COVERED;
        for (size_t j = 0; !is_covered && j < chooser->layer_count; j++)
            is_covered = chooser->layers[j].rows[i] != NOT_COVERED;
        if (!is_covered)
            gap = (Gap){gap.files + 1, gap.rows + (uint64_t)file->record_count,
                        MIN(gap.least_sequence_number, file->sequence_number)};
    }
    return gap;
}

/* Another index snapshot covers more only if it has a file of the gap, and it has none that was
 * added after its source. */
static icepin_status try_rivals(PartChooser *chooser, icepin_error *error) {
    Gap gap = gap_of(chooser, &chooser->snapshot);
    while (gap.files > 0 && chooser->snapshot_count > 0) {
        const IndexPart *part = next_snapshot(chooser);
        if (gap.least_sequence_number > part->sequence_number)
            continue;
        TRY(try_part(chooser, part, true, &chooser->rival, error));
        Gap left = gap_of(chooser, &chooser->rival);
        if (chooser->rival.view.part && left.rows < gap.rows) {
            PartCandidate beaten = chooser->snapshot;
            chooser->snapshot = chooser->rival;
            chooser->rival = beaten;
            gap = left;
        }
        part_view_close(&chooser->rival.view);
    }
    return ICEPIN_OK;
}

static icepin_status choose(PartChooser *chooser, icepin_error *error) {
    const PartView *chosen = &chooser->snapshot.view;
    TRY(list_snapshots(chooser, error));
    while (!chosen->part && chooser->snapshot_count > 0)
        TRY(try_part(chooser, next_snapshot(chooser), false, &chooser->snapshot, error));
    if (chosen->part && gap_of(chooser, &chooser->snapshot).files == 0)
        return ICEPIN_OK;
    TRY(open_layers(chooser, error));
    if (!chosen->part && chooser->layer_count == 0 && chooser->reason.status != ICEPIN_OK)
        return error_copy(error, &chooser->reason);
    return index_view_is_source(chooser->view, chosen->part) ? ICEPIN_OK
                                                             : try_rivals(chooser, error);
}

/* Gives a candidate the tasks that it covers and no part has yet, and moves it into the view,
 * unless it is a layer that gets none. A file that the table lists twice is taken from it once. */
static icepin_status take_part(const PartChooser *chooser, PartCandidate *candidate,
                               icepin_error *error) {
    IndexView *view = chooser->view;
    PartView *part = &candidate->view;
    const Coverage *coverage = part->files.coverage;
    TRY(ARENA_NEW(chooser->arena, part->tasks, coverage->number_limit, error));
    for (size_t i = 0; i < coverage->number_limit; i++)
        part->tasks[i] = NOT_COVERED;
    for (size_t i = 0; i < chooser->plan->count; i++) {
        int32_t row = candidate->rows[i];
        if (row == NOT_COVERED || view->covers[i].part != NOT_COVERED ||
            part->tasks[coverage->files[row].number] != NOT_COVERED)
            continue;
        part->tasks[coverage->files[row].number] = (int32_t)i;
        part->task_count++;
        view->covers[i] = (Cover){(int32_t)view->part_count, row};
    }
    if (part->task_count == 0 && part->part->is_layer)
        return ICEPIN_OK;
    TRY(part_view_open_tracking(part, chooser->arena, error));
    view->uncovered_count -= part->task_count;
    view->is_exact = part->is_exact && (view->is_exact || view->part_count == 0);
    view->parts[view->part_count++] = *part;
    *part = (PartView){0};
    return ICEPIN_OK;
}

static icepin_status list_uncovered(IndexView *view, const FilePlan *plan, Arena *arena,
                                    icepin_error *error) {
    size_t *next;
    TRY(ARENA_NEW(arena, next, view->uncovered_count, error));
    view->uncovered = next;
    for (size_t i = 0; i < plan->count; i++)
        if (view->covers[i].part == NOT_COVERED)
            *next++ = i;
        else
            view->covered_rows += (uint64_t)plan->tasks[i].file->record_count;
    return ICEPIN_OK;
}

static icepin_status assign_files(PartChooser *chooser, icepin_error *error) {
    IndexView *view = chooser->view;
    TRY(ARENA_NEW(chooser->arena, view->parts, 1 + chooser->layer_count, error));
    TRY(ARENA_NEW(chooser->arena, view->covers, chooser->plan->count, error));
    view->uncovered_count = chooser->plan->count;
    for (size_t i = 0; i < chooser->plan->count; i++)
        view->covers[i] = (Cover){NOT_COVERED, NOT_COVERED};
    if (chooser->snapshot.view.part)
        TRY(take_part(chooser, &chooser->snapshot, error));
    for (size_t i = 0; i < chooser->layer_count; i++)
        TRY(take_part(chooser, &chooser->layers[i], error));
    return list_uncovered(view, chooser->plan, chooser->arena, error);
}

icepin_status index_view_cover(IndexView *view, const ScanSpec *spec, const FilePlan *plan,
                               Arena *arena, icepin_error *error) {
    PartChooser chooser = {.view = view, .spec = spec, .plan = plan, .arena = arena};
    icepin_status status = choose(&chooser, error);
    if (status == ICEPIN_OK)
        status = assign_files(&chooser, error);
    part_view_close(&chooser.snapshot.view);
    for (size_t i = 0; i < chooser.layer_count; i++)
        part_view_close(&chooser.layers[i].view);
    return status;
}

/* Adds the rows of those delete files that came after a part and are not yet among `seen`. The
 * rest of a history was seen together with any file of it. */
static icepin_status count_new_deletes(const PartView *part, DeleteList list, Interner *seen,
                                       uint64_t *deleted, icepin_error *error) {
    size_t first = 0;
    if (list.history)
        BISECT(first, list.count, middle,
               list.files[middle]->sequence_number <= part->part->sequence_number);
    for (size_t i = first; i < list.count; i++) {
        const ContentFile *file = list.files[i];
        size_t known = seen->count, number;
        if (file->sequence_number <= part->part->sequence_number)
            continue;
        TRY(interner_add(seen, slice_of(file->path), &number, error));
        if (number < known && list.history)
            break;
        *deleted += number == known ? (uint64_t)MAX(file->record_count, 0) : 0;
    }
    return ICEPIN_OK;
}

static icepin_status count_dead(PartView *part, const FilePlan *plan, Interner *seen,
                                icepin_error *error) {
    const Coverage *coverage = part->files.coverage;
    DeleteList counted[DELETE_REACH_COUNT] = {0};
    uint64_t indexed = 0, taken = 0, deleted = 0;
    bool counts_deletes = !part->is_exact && !part->files.shape->type->ignores_deletes;
    interner_clear(seen);
    for (const CoveredFile *file = coverage->files; file < coverage->files + coverage->paths.count;
         file++) {
        uint64_t rows = (uint64_t)file->record_count - (uint64_t)file->deleted_count;
        indexed += rows;
        if (part->tasks[file->number] == NOT_COVERED)
            continue;
        const DeleteList *lists = plan->tasks[part->tasks[file->number]].deletes.lists;
        taken += rows;
        for (DeleteReach reach = 0; counts_deletes && reach < DELETE_REACH_COUNT; reach++) {
            DeleteList list = lists[reach];
            if (reach == DELETES_VECTOR && list.count > 0)
                deleted += (uint64_t)MAX(list.files[0]->record_count, file->deleted_count) -
                           (uint64_t)file->deleted_count;
            else if (list.files &&
                     (list.files != counted[reach].files || list.count != counted[reach].count))
                TRY(count_new_deletes(part, list, seen, &deleted, error));
            counted[reach] = list;
        }
    }
    /* Where rows have any number of entries, dead rows are taken to have their share. */
    indexed = part->files.shape->is_multivalued ? indexed : part->entries;
    taken = MIN(taken, indexed);
    part->dead_entries = (uint64_t)((Uint128)(indexed - taken + MIN(deleted, taken)) *
                                    part->entries / MAX(indexed, 1));
    return ICEPIN_OK;
}

icepin_status index_view_count_dead(IndexView *view, const FilePlan *plan, Arena *arena,
                                    icepin_error *error) {
    SCOPED(interner_free) Interner seen = interner_make(arena->allocator);
    for (size_t i = 0; i < view->part_count; i++)
        TRY(count_dead(&view->parts[i], plan, &seen, error));
    return ICEPIN_OK;
}
