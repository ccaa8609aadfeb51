/* A hash index of one data file, which lives in the cache. It keeps a lookup fast while the file is
 * not covered. Like a part that lags, it knows nothing of deletes. */
#ifndef ICEPIN_INDEX_READ_FILE_INDEX_H
#define ICEPIN_INDEX_READ_FILE_INDEX_H

#include "base/hash.h"
#include "scan/task.h"

#define NO_POSITION UINT32_MAX

/* Threads may share one. */
typedef struct FileIndex {
    size_t bytes;
    uint64_t lowest; /* Bounds on the file_index_word of its keys. */
    uint64_t highest;
    Interner keys;   /* Normalized. Those that start with a null are left out. */
    uint32_t *first; /* For each of them, the first position that has it. */
    uint32_t *next;  /* For each position, the next that has the same key, or NO_POSITION. */
    Vector *carried; /* Frozen, with a value for each position. */
} FileIndex;

typedef struct FileIndexRequest {
    const ScanSpec *spec;
    Columns keys;
    Columns carried;
    atomic_size_t *room; /* The bytes that are left for indexes. Threads may share it. */
} FileIndexRequest;

/* Finds or builds the index of a task's file, which is the value of `*pin`, and takes its bytes
 * from the room. If they are not there, it fails with ICEPIN_UNSUPPORTED as soon as that shows. */
MUST_CHECK icepin_status file_index_pin(const FileIndexRequest *request, const Task *task,
                                        CacheEntry **pin, icepin_error *error);

/* A word that ascends with a key whose first column is not null. */
uint64_t file_index_word(Slice key);

/* The first position that has a key, or NO_POSITION. `hash` is hash_bytes(key, 0). */
static inline uint32_t file_index_find(const FileIndex *index, Slice key, uint64_t word,
                                       uint64_t hash) {
    size_t number;
    return word >= index->lowest && word <= index->highest &&
                   interner_find_hashed(&index->keys, key, hash, &number)
               ? index->first[number]
               : NO_POSITION;
}

#endif
