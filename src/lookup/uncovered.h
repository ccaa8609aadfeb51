/* The data files that a lookup's index does not cover. Those whose hash indexes fit in half of the
 * cache are probed; the others are left to a search. */
#ifndef ICEPIN_LOOKUP_UNCOVERED_H
#define ICEPIN_LOOKUP_UNCOVERED_H

#include "index/read/file_index.h"
#include "index/read/probe.h"
#include "table/index_view.h"

/* It serves one thread. A zeroed one has no files. */
typedef struct UncoveredFiles {
    FileIndexRequest request;
    const IndexShape *shape;
    const Task *tasks;
    struct UncoveredFile *files; /* Those that are held come first. */
    size_t file_count;
    size_t held_count;
    bool *is_unprobed; /* The caller's, for each task. It is kept up to date for these files. */
    bool is_loaded;    /* No more hash indexes can be held. */
    size_t runs_to_wait;
    size_t next_wait;
} UncoveredFiles;

/* Probes will give the first `key_count` of the view's key columns, and hits will carry the values
 * of `carried`. All arguments last until the close. */
MUST_CHECK icepin_status uncovered_open(UncoveredFiles *uncovered, const IndexView *view,
                                        const ScanSpec *spec, const FilePlan *plan,
                                        size_t key_count, Columns carried, bool *is_unprobed,
                                        Arena *arena, icepin_error *error);

/* To be called in each run, before uncovered_find. It finds or builds the hash indexes that it does
 * not hold, in parallel, and lets go of them all if they keep the cache over its limit. */
MUST_CHECK icepin_status uncovered_load(UncoveredFiles *uncovered, icepin_error *error);

/* As view_prober_find, in the files that are held. Their values are appended to `carried`. */
MUST_CHECK icepin_status uncovered_find(const UncoveredFiles *uncovered, const Probe *probes,
                                        size_t count, uint64_t most_hits, Buffer *hits,
                                        Vector *carried, icepin_error *error);

void uncovered_close(UncoveredFiles *uncovered);

#endif
