#include "plan/bundle_scan.h"

#include <stdio.h>

typedef struct RangeTaker {
    AccessPath *path;
    const IndexScan *scan;
    uint64_t joined_gap; /* Ranges with no more rows between them become one. */
    pthread_mutex_t mutex;
    uint64_t row_count;
} RangeTaker;

AdviceText bundle_scan_misfit(const IndexShape *shape) {
    AdviceText usage;
    const char *language = shape->type->bundles->has_frequencies ? " without a language" : "";
    if (!shape->type->bundles->serves)
        return (AdviceText){"it serves only searches for the nearest rows"};
    (void)snprintf(usage.text, sizeof usage.text, "the filter has no %s on '%s'%s%s",
                   shape->type->bundles->usage, shape->row_keys.items->field.name,
                   shape->language ? " in the language " : "",
                   shape->language ? shape->language : language);
    return usage;
}

icepin_status bundle_scan_estimate(const AccessPath *path, const IndexScan *scan,
                                   const PartView *part, uint64_t *out, icepin_error *error) {
    BundleSearch search = {&part->files, part->tasks, path->filter, &scan->node};
    return part->files.shape->type->bundles->estimate(&search, out, error);
}

static icepin_status take_ranges(void *state, size_t task, RowRanges rows, bool *is_enough,
                                 icepin_error *error) {
    RangeTaker *taker = state;
    LOCK_SCOPE(&taker->mutex);
    taker->row_count += row_ranges_size(rows);
    *is_enough = taker->row_count > taker->path->most_hits;
    for (size_t i = 0; i < rows.count && !*is_enough;) {
        RowRange range = rows.ranges[i++];
        while (i < rows.count && rows.ranges[i].start - range.end <= taker->joined_gap)
            range.end = rows.ranges[i++].end;
        if (range.start >= MOST_POSITIONS)
            return FAIL(error, ICEPIN_CORRUPT, "the leaf holds an entry that points nowhere");
        Hit hit = {row_make(task, range.start), (uint32_t)(range.end - range.start - 1)};
        TRY(buffer_append(&taker->path->hits, &hit, sizeof hit, error));
    }
    return ICEPIN_OK;
}

static icepin_status search_part(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    RangeTaker *taker = state;
    const PartView *part = &taker->scan->view->parts[item];
    BundleSearch search = {&part->files,       part->tasks, taker->path->filter,
                           &taker->scan->node, take_ranges, taker};
    return part->task_count > 0 ? part->files.shape->type->bundles->find(&search, error)
                                : ICEPIN_OK;
}

icepin_status bundle_scans_run(AccessPath *path, bool *is_whole, IndexView **culprit,
                               icepin_error *error) {
    RangeTaker taker = {path, .mutex = PTHREAD_MUTEX_INITIALIZER};
    for (const IndexScan *scan = path->scans; *is_whole && scan < path->scans + path->scan_count;
         scan++) {
        if (!scan->view->shape.bundle)
            continue;
        *culprit = scan->view;
        taker.scan = scan;
        taker.joined_gap =
            path->estimate > path->most_held ? scan->view->covered_rows / path->most_held : 0;
        TRY(index_view_for_each_part(scan->view, search_part, &taker, error));
        *is_whole = taker.row_count <= path->most_hits;
    }
    return ICEPIN_OK;
}
