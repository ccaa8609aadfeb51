#include "indexing/refresh_policy.h"

/* A fold writes a coverage row for each data file, which costs as much as so many entries. */
enum { ENTRIES_PER_FILE = 16 };

static uint64_t live_entries(const PartView *part) {
    return part->entries - part->dead_entries;
}

static bool has_snapshot(const IndexView *view) {
    return view->part_count > 0 && !view->parts->part->is_layer;
}

bool refresh_fold_is_due(const IndexView *view, const IndexSettings *settings,
                         uint64_t new_entries) {
    uint64_t whole = new_entries, settled = has_snapshot(view) ? live_entries(view->parts) : 0;
    for (size_t i = 0; i < view->part_count; i++)
        whole += view->parts[i].entries;
    return !has_snapshot(view) ||
           (whole > settled && (whole - settled) * 100 >= whole * settings->fold_percent);
}

/* Each layer must outweigh all smaller ones together, and the new entries, so that sizes grow by a
 * factor and layers stay few. The largest that does not is merged, with all below it. Returns the
 * entries of the new layer. */
static uint64_t mark_layers(const IndexView *view, IndexBuild *build) {
    uint64_t fresh = build->fresh_entries, merged = fresh, largest = 0;
    for (size_t i = 1; i < view->part_count; i++) {
        uint64_t own = live_entries(&view->parts[i]), smaller = fresh;
        for (size_t j = 1; j < view->part_count; j++)
            if (j != i && live_entries(&view->parts[j]) <= own)
                smaller += live_entries(&view->parts[j]);
        if (own <= smaller * build->settings.layer_ratio)
            largest = MAX(largest, own);
    }
    for (size_t i = 1; i < view->part_count; i++) {
        build->files.old[i].is_merged = live_entries(&view->parts[i]) <= largest;
        merged += build->files.old[i].is_merged ? live_entries(&view->parts[i]) : 0;
    }
    return merged;
}

/* A fold is cheap if it writes at most twice what the layer would, as it does for rising keys. Dead
 * entries may lie in any leaf. */
static icepin_status is_cheap_to_fold(const IndexView *view, IndexBuild *build, uint64_t layer,
                                      bool *out, icepin_error *error) {
    uint64_t extra = ENTRIES_PER_FILE * view->parts->task_count, touched;
    for (size_t i = 1; i < view->part_count; i++)
        extra += build->files.old[i].is_merged ? 0 : live_entries(&view->parts[i]);
    *out = view->parts->dead_entries == 0 && extra <= layer;
    if (!*out)
        return ICEPIN_OK;
    TRY(index_build_count_touched(build, layer - extra, &touched, error));
    *out = touched <= layer - extra;
    return ICEPIN_OK;
}

icepin_status refresh_choose_merge(const IndexView *view, IndexBuild *build, bool must_fold,
                                   bool *folds, icepin_error *error) {
    *folds = must_fold || refresh_fold_is_due(view, &build->settings, build->fresh_entries);
    if (!*folds) {
        uint64_t layer = mark_layers(view, build);
        if (build->settings.fold_percent < 100)
            TRY(is_cheap_to_fold(view, build, layer, folds, error));
    }
    for (size_t i = 0; *folds && i < build->files.old_count; i++)
        build->files.old[i].is_merged = true;
    return ICEPIN_OK;
}

icepin_status refresh_check_drift(const IndexView *view, const ScanSpec *spec, const FilePlan *plan,
                                  bool *out, icepin_error *error) {
    const IndexPart *part = index_view_find_model(view);
    *out = false;
    if (!part || !view->shape.type->has_drifted || index_view_is_source(view, view->freshest))
        return ICEPIN_OK;
    SCOPED(arena_free) Arena arena = {.allocator = &spec->io.context->allocator};
    Training since = {spec}, whole = {spec};
    Drift drift = {.since = &since,
                   .whole = part->model_origin.sequence_number == 0 ? &whole : NULL};
    RowRange *rows;
    TRY(ARENA_NEW(&arena, since.splits.items, plan->count, error));
    TRY(ARENA_NEW(&arena, whole.splits.items, plan->count, error));
    TRY(ARENA_NEW(&arena, rows, plan->count, error));
    for (size_t i = 0; i < plan->count; i++) {
        const ContentFile *file = plan->tasks[i].file;
        bool is_later = file->sequence_number > part->model_origin.sequence_number ||
                        !index_view_part_of(view, i);
        rows[i].end = (uint64_t)MAX(file->record_count, 0);
        drift.table_rows += rows[i].end;
        if (rows[i].end == 0)
            continue;
        Split split = {&plan->tasks[i], {{&rows[i], 1}}};
        whole.splits.items[whole.splits.count++] = split;
        if (is_later)
            since.splits.items[since.splits.count++] = split;
    }
    TRY(index_view_model(view, part, spec->io, &arena, &drift.model, error));
    return view->shape.type->has_drifted(&view->shape, &drift, out, error);
}
