/* Keeps an index's cover of a plan in the cache, so that the next query of that plan spends no time
 * on the files that it has no hits in. An entry can hold no pins, so it only names the parts, and
 * each query opens them again. */
#include "table/index_view.h"

typedef struct SavedPart {
    size_t number; /* As index_part_at counts. */
    bool is_exact;
    int32_t *tasks;
    size_t task_count;
} SavedPart;

typedef struct SavedCover {
    SavedPart *parts;
    size_t part_count;
    Cover *covers;
    const size_t *uncovered;
    size_t uncovered_count;
    uint64_t covered_rows;
    bool is_exact;
} SavedCover;

typedef struct CoverLoad {
    const IndexView *view;
    const ScanSpec *spec;
    const FilePlan *plan;
} CoverLoad;

static icepin_status save(const IndexView *view, Arena *arena, SavedCover *out,
                          icepin_error *error) {
    *out = (SavedCover){NULL,
                        view->part_count,
                        view->covers,
                        view->uncovered,
                        view->uncovered_count,
                        view->covered_rows,
                        view->is_exact};
    TRY(ARENA_NEW(arena, out->parts, view->part_count, error));
    for (size_t i = 0; i < view->part_count; i++) {
        const PartView *part = &view->parts[i];
        out->parts[i] = (SavedPart){0, part->is_exact, part->tasks, part->task_count};
        while (index_part_at(&view->metadata, out->parts[i].number) != part->part)
            out->parts[i].number++;
    }
    return ICEPIN_OK;
}

static icepin_status load_cover(void *state, Arena *arena, void **value, icepin_error *error) {
    const CoverLoad *load = state;
    SCOPED(index_view_close) IndexView view = *load->view;
    SavedCover *saved;
    TRY(ARENA_NEW(arena, saved, 1, error));
    TRY(index_view_cover(&view, load->spec, load->plan, arena, error));
    *value = saved;
    return save(&view, arena, saved, error);
}

icepin_status index_view_cover_cached(IndexView *view, const ScanSpec *spec, const FilePlan *plan,
                                      Arena *arena, icepin_error *error) {
    CacheKey key = {load_cover, view->ref.location, hash_bytes(view->text, 0), plan->identity};
    CacheEntry *pin;
    TRY(cache_pin(&spec->io.context->cache, key, &(CoverLoad){view, spec, plan}, &pin, error));
    view->cover_pin = pin;
    const SavedCover *saved = cache_value(pin);
    TRY(ARENA_NEW(arena, view->parts, saved->part_count, error));
    for (const SavedPart *it = saved->parts; it < saved->parts + saved->part_count; it++) {
        PartView *part = &view->parts[view->part_count++];
        TRY(part_view_open(view, index_part_at(&view->metadata, it->number), spec->io, arena, part,
                           error));
        TRY(part_view_open_tracking(part, arena, error));
        part->is_exact = it->is_exact;
        part->tasks = it->tasks;
        part->task_count = it->task_count;
    }
    view->covers = saved->covers;
    view->uncovered = saved->uncovered;
    view->uncovered_count = saved->uncovered_count;
    view->covered_rows = saved->covered_rows;
    view->is_exact = saved->is_exact;
    return ICEPIN_OK;
}
