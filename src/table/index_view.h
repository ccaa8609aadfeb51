/* One index as one state of its table sees it: its columns in that schema, the index snapshot and
 * the layers that serve that table snapshot, and which data files each of them covers there. */
#ifndef ICEPIN_TABLE_INDEX_VIEW_H
#define ICEPIN_TABLE_INDEX_VIEW_H

#include "index/read/hits.h"
#include "index/read/leaf.h"
#include "index/type.h"
#include "table/table.h"

/* An index snapshot or a layer that is in use. */
typedef struct PartView {
    const IndexPart *part;
    IndexFiles files;
    CacheEntry *tracking_pin;
    CacheEntry *coverage_pin;
    bool is_exact;     /* The entries are exactly the live rows, so no delete concerns them. */
    int32_t *tasks;    /* For each file number, the task that is taken from it, or NOT_COVERED. */
    size_t task_count; /* How many are taken from it. */
    uint64_t entries;  /* In its leaves. */
    uint64_t dead_entries; /* See index_view_count_dead. */
} PartView;

/* A zeroed one is closed. It must not move after the last step of opening. */
typedef struct IndexView {
    const TableState *table;
    IndexRef ref;
    Slice text; /* The metadata file, followed by a NUL. */
    IndexMetadata metadata;
    bool is_read; /* The metadata was read. Without it, the index cannot even be rebuilt. */

    IndexShape shape; /* Without the included columns that the schema lacks. */
    PathMap path_map; /* From where the index says it lies to where it does. */
    /* A part that was built from the very snapshot, or else the newest. NULL if there is none. */
    const IndexPart *freshest;

    /* A refresh sets it before the third step, to gather what Proofs calls `found`. */
    Buffer *found_proofs;

    /* The chosen index snapshot, if any is usable, and then the layers that serve files. */
    PartView *parts;
    size_t part_count;
    Cover *covers;           /* For each task. */
    const size_t *uncovered; /* The tasks that no part has, in order. */
    size_t uncovered_count;
    uint64_t covered_rows;
    CacheEntry *cover_pin; /* Holds all that, if the plan has an identity. */
    bool is_exact;         /* There are parts, and all are. */
} IndexView;

/* The three steps of opening. Each uses `arena`, which lasts until the close. The second and the
 * third fail with the reason why the index cannot be used. */
MUST_CHECK icepin_status index_view_read(IndexView *view, const TableState *table, Io io,
                                         const IndexRef *ref, Arena *arena, icepin_error *error);
MUST_CHECK icepin_status index_view_bind(IndexView *view, Arena *arena, icepin_error *error);
MUST_CHECK icepin_status index_view_cover(IndexView *view, const ScanSpec *spec,
                                          const FilePlan *plan, Arena *arena, icepin_error *error);

/* The third step for a plan with an identity, whose cover is worked out only once. */
MUST_CHECK icepin_status index_view_cover_cached(IndexView *view, const ScanSpec *spec,
                                                 const FilePlan *plan, Arena *arena,
                                                 icepin_error *error);

/* Whether the leaves hold all of a column, in types that its present ones can be read from. */
bool part_view_serves(const IndexView *view, const PartView *part, const Column *column);

/* Whether that holds of all the parts in use. */
bool index_view_serves(const IndexView *view, const Column *column);

/* Estimates each part's `dead_entries` from metadata alone: those of files that are not taken from
 * it, and of rows that were deleted since. `plan` is the view's, and has all the table's files. */
MUST_CHECK icepin_status index_view_count_dead(IndexView *view, const FilePlan *plan, Arena *arena,
                                               icepin_error *error);

/* The parts of a remote index are read side by side, and those of a local one in turn. */
MUST_CHECK icepin_status index_view_for_each_part(const IndexView *view, PoolBody body, void *state,
                                                  icepin_error *error);

/* Gives a task of the plan the fingerprint of the file that the index read, and its page maps. */
MUST_CHECK icepin_status index_view_equip(const IndexView *view, size_t number, Arena *arena,
                                          Task *task, icepin_error *error);

void index_view_close(IndexView *view);

/* The part that a task is taken from, or NULL. A closed view has none. */
static inline const PartView *index_view_part_of(const IndexView *view, size_t task) {
    return view->covers && view->covers[task].part != NOT_COVERED
               ? &view->parts[view->covers[task].part]
               : NULL;
}

/* The first part in use that has a model file, or NULL. */
static inline const IndexPart *index_view_find_model(const IndexView *view) {
    for (size_t i = 0; i < view->part_count; i++)
        if (view->parts[i].part->model_file)
            return view->parts[i].part;
    return NULL;
}

/* Of a task's file when it was indexed. Zeroed if it is not covered. */
static inline Fingerprint index_view_fingerprint(const IndexView *view, size_t task) {
    const PartView *part = index_view_part_of(view, task);
    return part ? part->files.coverage->files[view->covers[task].row].found : (Fingerprint){0};
}

/* Whether files are taken from it, or would be if the plan had any. */
static inline bool index_view_covers_any(const IndexView *view, size_t task_count) {
    return task_count > 0 ? view->uncovered_count < task_count : view->freshest != NULL;
}

static inline bool index_view_is_source(const IndexView *view, const IndexPart *part) {
    return part && view->table->snapshot && part->source_snapshot_id == view->table->snapshot->id;
}

/* Whether `a` is fresher than `b`: it alone was built from this snapshot, or it is newer. */
static inline bool index_view_prefers(const IndexView *view, const IndexPart *a,
                                      const IndexPart *b) {
    return index_view_is_source(view, a) != index_view_is_source(view, b)
               ? index_view_is_source(view, a)
               : a->timestamp_ms > b->timestamp_ms;
}

/* The index's shape in any schema of its table. */
MUST_CHECK icepin_status index_view_shape_in(const IndexView *view, const Field *schema,
                                             Arena *arena, IndexShape *out, icepin_error *error);

/* Of a part that has a model file. */
MUST_CHECK icepin_status index_view_model(const IndexView *view, const IndexPart *part, Io io,
                                          Arena *arena, ModelFile *out, icepin_error *error);

/* Fails if the metadata's checksum of a part does not match. */
MUST_CHECK icepin_status index_view_check_sum(const IndexView *view, const IndexPart *part,
                                              icepin_error *error);

/* The two steps of opening a part, after either of which it must be closed. The first loads its
 * coverage, and fails with ICEPIN_UNSUPPORTED if the part cannot serve the view's snapshot. */
MUST_CHECK icepin_status part_view_open(const IndexView *view, const IndexPart *part, Io io,
                                        Arena *arena, PartView *out, icepin_error *error);
MUST_CHECK icepin_status part_view_open_tracking(PartView *part, Arena *arena, icepin_error *error);
/* Opens any listed part by itself, in place of those two steps. The table may since have changed or
 * lost its key columns, so it is read in the schema that it was built from. That gives `*shape`,
 * which lasts until the close. Another writer's part may be left without a coverage. */
MUST_CHECK icepin_status part_view_open_alone(const IndexView *view, const IndexPart *part, Io io,
                                              Arena *arena, IndexShape *shape, PartView *out,
                                              icepin_error *error);
void part_view_close(PartView *part);

/* Turns the rows of a part's hits from `first` on into tasks and positions, and drops those in
 * files that are not taken from it. */
void part_view_resolve(const PartView *part, Buffer *hits, size_t first);

/* Whether a failure to use an index is the index's own, so that a scan may well succeed. */
static inline bool index_failure_is_own(icepin_status status) {
    return status != ICEPIN_OK && status != ICEPIN_OUT_OF_MEMORY && status != ICEPIN_CANCELLED &&
           status != ICEPIN_SCAN_LIMIT;
}

#endif
