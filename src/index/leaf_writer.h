/* Cuts sorted entries into leaves, and writes them in parallel. */
#ifndef ICEPIN_INDEX_LEAF_WRITER_H
#define ICEPIN_INDEX_LEAF_WRITER_H

#include "index/entries.h"
#include "index/tracking.h"

typedef struct LeafSettings {
    const char *folder;
    const IndexShape *shape;
    const Task *tasks; /* By file number. */
    size_t task_count;
    size_t leaf_entries; /* The most in one leaf. */
    size_t page_entries;
} LeafSettings;

MUST_CHECK icepin_status leaves_write(icepin_context *context, const LeafSettings *settings,
                                      const Entries *entries, Arena *arena, LeafSummary **out,
                                      size_t *count, icepin_error *error);

#endif
