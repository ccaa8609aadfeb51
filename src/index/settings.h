/* The properties by which an index is tuned. */
#ifndef ICEPIN_INDEX_SETTINGS_H
#define ICEPIN_INDEX_SETTINGS_H

#include "index/metadata.h"

typedef struct IndexSettings {
    uint64_t leaf_entries;     /* The most in one leaf. */
    bool has_own_leaf_entries; /* Otherwise a leaf that names many files may have more. */
    uint64_t page_entries;     /* 0 leaves it to the width of the entries. */
    uint64_t layer_ratio;  /* A layer holds more than so many times all smaller ones together. */
    uint64_t fold_percent; /* The share of layers and dead entries at which a refresh folds. */
    uint64_t keep_snapshots;
    uint64_t grace_seconds;
    bool has_own_grace;      /* It is not the default. */
    uint64_t forget_seconds; /* The age from which a part must be free of dropped values. */
} IndexSettings;

/* What is not set takes its default. */
MUST_CHECK icepin_status index_settings_read(const IndexMetadata *metadata, IndexSettings *out,
                                             icepin_error *error);

/* Refuses a key that starts with "icepin." and is none of the settings. */
MUST_CHECK icepin_status index_settings_check_key(const char *key, FrontEnd front_end,
                                                  icepin_error *error);

#endif
