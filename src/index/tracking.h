/* The tracking file: a row for each leaf, in the order of the index. */
#ifndef ICEPIN_INDEX_TRACKING_H
#define ICEPIN_INDEX_TRACKING_H

#include "column/column.h"
#include "column/stats.h"
#include "iceberg/content_file.h"
#include "index/file_writer.h"
#include "index/shape.h"
#include "storage/path.h"

/* Remote tracking and coverage files of up to this size arrive in one request. */
enum { INDEX_TAIL_BYTES = 1 << 20 };

typedef struct TrackedLeaf {
    const char *path; /* As it is recorded. */
    uint64_t size;
    uint64_t entry_count;
    Slice first; /* Normalized keys. */
    Slice last;
    ColumnStats *stats;   /* For each column of the order. */
    ContentFormat format; /* Parquet, or Avro in a part without seals. */
} TrackedLeaf;

MUST_CHECK icepin_status tracking_write(const IndexFolder *folder, const IndexShape *shape,
                                        const TrackedLeaf *leaves, size_t count, Arena *arena,
                                        WrittenFile *out, icepin_error *error);

typedef struct Tracking {
    uint64_t size; /* Of the file itself. */
    TrackedLeaf *leaves;
    size_t leaf_count;
    /* For searching: the bytes that all keys start with, and the next 8 of each leaf's last key. */
    size_t shared;
    uint64_t *last_words;
} Tracking;

/* Parquet or Avro. The metadata does not say which, so the file's first bytes do. */
MUST_CHECK icepin_status tracking_format(Io io, const char *location, ContentFormat *out,
                                         icepin_error *error);

/* Reads the keys as the shape's types. `*out` lasts until `*pin` is unpinned. */
MUST_CHECK icepin_status tracking_pin(Io io, const char *location, const IndexShape *shape,
                                      CacheEntry **pin, const Tracking **out, icepin_error *error);

/* The first leaf whose last key is not below `key`, or the count of leaves. */
size_t tracking_find(const Tracking *tracking, Slice key);

#endif
