/* The one cache of a context, for what is parsed from immutable files.
 *
 * An entry is an arena and a value in it. It is pinned while it is in use; entries that are not
 * pinned are evicted, the least recently used first, while the cache is over its limit. Threads
 * that ask for one key at once load it once. */
#ifndef ICEPIN_BASE_CACHE_H
#define ICEPIN_BASE_CACHE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/memory.h"

typedef struct CacheEntry CacheEntry;

/* Builds the value in `arena`. Nothing else is freed on eviction. It may use the cache itself. */
typedef icepin_status (*CacheLoad)(void *state, Arena *arena, void **value, icepin_error *error);

typedef struct CacheKey {
    CacheLoad load; /* Also tells the kinds of value apart. */
    const char *path;
    uint64_t version; /* Of the file. */
    uint64_t part;    /* Whatever tells apart the values of one kind from one file. */
    /* The caller will hardly ask again. Entries that nobody else wants share a small part of the
     * cache, so that a long scan neither fills memory nor evicts what lookups need. */
    bool in_passing;
    uint64_t realm; /* The cache sets it. */
} CacheKey;

/* Entries that are not pinned. */
typedef struct CacheList {
    CacheEntry *oldest;
    CacheEntry *newest;
    size_t bytes;
} CacheList;

typedef struct Cache {
    const Allocator *allocator;
    pthread_mutex_t mutex;
    pthread_cond_t loaded;
    CacheEntry **buckets;
    size_t bucket_count;
    size_t entry_count;
    CacheList kept;
    CacheList passing;
    struct Slab *slab; /* The one that is being filled, or NULL. */
    atomic_size_t bytes;
    size_t limit;
    _Atomic uint64_t shortages; /* How often it has found itself over the limit. */

    /* A cache with a lender keeps its entries there, and finds only those of its own realm. */
    struct Cache *lender;
    _Atomic uint64_t realm;
} Cache;

void cache_init(Cache *cache, const Allocator *allocator, size_t limit);
void cache_free(Cache *cache);

/* All that borrow from one lender start in one realm, which is not the lender's. */
void cache_init_borrowed(Cache *cache, Cache *lender);

/* From now on, a cache that borrows shares no entry with any other. */
void cache_set_apart(Cache *cache);

/* Evicts all entries that are not pinned. */
void cache_forget(Cache *cache);

/* Finds or loads an entry, and pins it. */
MUST_CHECK icepin_status cache_pin(Cache *cache, CacheKey key, void *load_state, CacheEntry **out,
                                   icepin_error *error);
void *cache_value(const CacheEntry *entry);

/* As arena_allocate, for a small value of which many are read at random. While the cache is half
 * empty, such values lie together on huge pages. A load may call it once, with its own arena. */
void *cache_allocate_packed(Arena *arena, size_t size);

/* Whether an entry is loaded just now. */
bool cache_has(Cache *cache, CacheKey key);

/* Unpins `*entry`, if it is not NULL, and sets it to NULL. */
void cache_unpin(CacheEntry **entry);

/* Whether pins hold the cache over its limit. Those who keep pins for long let go when it is. */
static inline bool cache_is_over_limit(Cache *cache) {
    cache = cache->lender ? cache->lender : cache;
    return atomic_load_explicit(&cache->bytes, memory_order_relaxed) > cache->limit;
}

/* Whether it has run out of room since the last call with `*seen`, which starts as 0. Those who can
 * pin again cheaply let go then, so that what they no longer use is evicted in its turn. */
static inline bool cache_ran_short(Cache *cache, uint64_t *seen) {
    cache = cache->lender ? cache->lender : cache;
    uint64_t before = *seen;
    *seen = atomic_load_explicit(&cache->shortages, memory_order_relaxed);
    return *seen != before;
}

#endif
