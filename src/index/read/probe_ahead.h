/* Loads the blocks that many probes will need from remote leaves, all at once. Probing would wait
 * for one block after another. */
#ifndef ICEPIN_INDEX_READ_PROBE_AHEAD_H
#define ICEPIN_INDEX_READ_PROBE_AHEAD_H

#include "index/read/probe.h"

/* How many blocks to load ahead at most. More might be evicted before they are probed. */
size_t probe_ahead_room(const icepin_context *context);

/* Adds to `visits`, in a form of its own, what the probes need of one index snapshot or layer. */
void probe_ahead_add(Buffer *visits, const Prober *prober, const Probe *probes, size_t count);

/* Leaves the blocks in the cache, and `visits` empty. */
MUST_CHECK icepin_status probe_ahead_load(icepin_context *context, Buffer *visits,
                                          icepin_error *error);

#endif
