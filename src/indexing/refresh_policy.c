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
