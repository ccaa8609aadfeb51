/* src/index/build writes the files of an index snapshot or a layer. It takes two steps, so that the
 * caller can choose which old parts to merge once the new keys are known:
 *
 *   index_build_sort    data files that no old part covers -> sorted runs
 *   index_build_write   those runs and the merged parts' leaves -> leaves, coverage, tracking
 *
 * Nothing is committed, and nothing is deleted after a failure. */
#ifndef ICEPIN_INDEX_BUILD_BUILD_H
#define ICEPIN_INDEX_BUILD_BUILD_H

#include "index/build/external_sort.h"
#include "index/build/leaf_cutter.h"
#include "index/settings.h"

/* The caller sets the first group, and of `files` the plan, the old parts, the covers, and the
 * spec but for its columns. The rest starts zeroed. It must not move. */
typedef struct IndexBuild {
    const IndexShape *shape;
    const Snapshot *source;
    IndexSettings settings;
    IndexFolder folder;
    size_t memory; /* 0 for the default. */
    /* The data files are cut and read as by one thread. Where a stretch of bundles ends otherwise
     * depends on the count of threads, and on which of them is ahead. */
    bool reads_alone;
    bool is_strict; /* As a Collection is. A refresh is not, or one row would stop all upkeep. */
    Arena *arena;
    PartFiles files;

    EntryLayout layout;
    size_t workers;
    ExternalSort sort;
    /* The entries of the fresh files, which are those that no old part covers. */
    const Run *fresh_runs;
    size_t fresh_run_count;
    uint64_t fresh_entries;
    IndexPart part;
    CutLeaves leaves;
    uint64_t entries_dropped;
    uint64_t bytes_written;
} IndexBuild;

/* All the files of a snapshot, in the order that a build needs, with the keys' statistics. */
MUST_CHECK icepin_status index_build_plan(const ManifestScope *scope, const Snapshot *source,
                                          Columns keys, Arena *arena, FilePlan *out,
                                          icepin_error *error);

/* Sorts the tasks by their paths, and leaves out a file that a retried commit has listed twice. Its
 * rows count twice, which an entry cannot say, so it stays uncovered and is scanned. */
void index_build_choose_files(FilePlan *plan);

MUST_CHECK icepin_status index_build_sort(IndexBuild *build, icepin_error *error);

/* How many entries of the first old part lie in leaves that new entries, or those of the other old
 * parts, fall into. It stops counting once they are over `most`. */
MUST_CHECK icepin_status index_build_count_touched(IndexBuild *build, uint64_t most, uint64_t *out,
                                                   icepin_error *error);

/* An index snapshot keeps those leaves of the first old part that do not change, unless that part
 * is a layer. */
MUST_CHECK icepin_status index_build_write(IndexBuild *build, bool is_layer, icepin_error *error);

/* Its part and its counts stay. */
void index_build_free(IndexBuild *build);

/* The rest is what those two steps are made of, in their order, for a build that is spread over
 * processes. */

/* Again after a change of the shape. */
MUST_CHECK icepin_status index_build_prepare(IndexBuild *build, icepin_error *error);

/* The rows of some fresh files, as splits of the plan's own tasks. */
MUST_CHECK icepin_status index_build_split(const IndexBuild *build, Places files, Splits *out,
                                           icepin_error *error);

/* Lets the index's type learn from these rows or from the old parts, if it does. */
MUST_CHECK icepin_status index_build_train(IndexBuild *build, Splits splits, icepin_error *error);

/* Sets the fresh runs. The splits are of `tasks`, which are the plan's or a copy of them. */
MUST_CHECK icepin_status index_build_sort_splits(IndexBuild *build, const Task *tasks,
                                                 Splits splits, icepin_error *error);

/* Once the old parts to merge are marked. */
MUST_CHECK icepin_status index_build_number(IndexBuild *build, bool is_layer, icepin_error *error);

/* What is merged: the marked old parts, and then the fresh runs. */
MUST_CHECK icepin_status index_build_list_runs(IndexBuild *build, MergeInput *out,
                                               icepin_error *error);

/* What a leaf may hold if it names all the files, once those are numbered. */
uint64_t index_build_most_leaf_entries(const IndexBuild *build);

/* Sets the leaves, once the dead rows are known. `within` is NULL for all keys. */
MUST_CHECK icepin_status index_build_cut(IndexBuild *build, const KeyRange *within,
                                         icepin_error *error);

/* Writes coverage and tracking for all the leaves. */
MUST_CHECK icepin_status index_build_finish(IndexBuild *build, icepin_error *error);

#endif
