/* Finds the entries of keys in all the parts of a view.
 *
 * Most keys are in none of the layers. So the blocks of their bloom filters are fetched while the
 * index snapshot is probed, and a layer is probed only for the keys that its filters then pass.
 * Remote filters would cost a round trip of their own, so there all parts are probed at once. */
#ifndef ICEPIN_LOOKUP_VIEW_PROBER_H
#define ICEPIN_LOOKUP_VIEW_PROBER_H

#include "index/read/probe.h"
#include "table/index_view.h"

/* It serves one thread, and must not move once it is open. */
typedef struct ViewProber {
    struct PartProber *parts; /* The parts that serve any data file. Layers come last. */
    size_t part_count;
    size_t layer_count; /* If there are any, probes must have their hashes. */
    bool is_remote;
    Buffer scratch;
    Field carried_schema;
    Vector carried; /* The values of the hits, for the caller to take and clear. */
} ViewProber;

/* Its hits will carry the values of those columns. All arguments last until the close. */
MUST_CHECK icepin_status view_prober_open(ViewProber *prober, const IndexView *view,
                                          Columns carried, Arena *arena, icepin_error *error);

/* As prober_find, but the file of a hit is a task, and layers break the order. It fails soon
 * after there are more than `most_hits`. */
MUST_CHECK icepin_status view_prober_find(ViewProber *prober, const Probe *probes, size_t count,
                                          uint64_t most_hits, Buffer *hits, icepin_error *error);

/* A zeroed one may be closed too. */
void view_prober_close(ViewProber *prober);

#endif
