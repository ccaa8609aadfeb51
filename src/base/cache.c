#include "base/cache.h"

#include <assert.h>

#include "base/hash.h"

enum { PASSING_BYTES = 32 << 20, BORROWERS_REALM = 1 };

/* A smaller slab would get no huge page. */
enum { SMALLEST_SLAB = 4 << 20, LARGEST_SLAB = 32 << 20, CACHE_LINE = 64 };

/* Memory that entries share. It counts in full until the last of them is gone. So once one of them
 * is evicted, the others go when they are next unpinned, and come back with memory of their own. */
typedef struct Slab {
    size_t size;
    size_t used; /* From the start of this struct. */
    size_t tenants;
    bool is_closing;
} Slab;

struct CacheEntry {
    Cache *cache;
    CacheKey key;
    uint64_t hash;
    CacheEntry *next_in_bucket;
    CacheEntry *older;
    CacheEntry *newer;
    size_t pins;
    size_t bytes; /* 0 while it is loading. */
    Arena arena;
    Slab *slab;
    void *value;
    char path[];
};

void cache_init(Cache *cache, const Allocator *allocator, size_t limit) {
    *cache = (Cache){.allocator = allocator,
                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .loaded = PTHREAD_COND_INITIALIZER,
                     .limit = limit};
}

void cache_init_borrowed(Cache *cache, Cache *lender) {
    cache_init(cache, lender->allocator, lender->limit);
    cache->lender = lender;
    cache->realm = BORROWERS_REALM;
}

void cache_set_apart(Cache *cache) {
    static _Atomic uint64_t last = BORROWERS_REALM;
    uint64_t shared = BORROWERS_REALM;
    if (cache->realm == shared)
        atomic_compare_exchange_strong(&cache->realm, &shared, ++last);
}

/* The cache that holds the key's entry. */
static Cache *resolve(Cache *cache, CacheKey *key) {
    key->realm = atomic_load_explicit(&cache->realm, memory_order_relaxed);
    return cache->lender ? cache->lender : cache;
}

static CacheEntry **find_link(Cache *cache, CacheKey key, uint64_t hash) {
    CacheEntry **link = &cache->buckets[hash & (cache->bucket_count - 1)];
    for (; *link; link = &(*link)->next_in_bucket) {
        const CacheKey *other = &(*link)->key;
        if ((*link)->hash == hash && other->load == key.load && other->version == key.version &&
            other->part == key.part && other->realm == key.realm &&
            strcmp(other->path, key.path) == 0)
            break;
    }
    return link;
}

static CacheList *list_of(Cache *cache, const CacheEntry *entry) {
    return entry->key.in_passing ? &cache->passing : &cache->kept;
}

static void list_insert(CacheList *list, CacheEntry *entry) {
    entry->older = list->newest;
    entry->newer = NULL;
    *(list->newest ? &list->newest->newer : &list->oldest) = entry;
    list->newest = entry;
    list->bytes += entry->bytes;
}

static void unlist(CacheList *list, CacheEntry *entry) {
    *(entry == list->oldest ? &list->oldest : &entry->older->newer) = entry->newer;
    *(entry->newer ? &entry->newer->older : &list->newest) = entry->older;
    list->bytes -= entry->bytes;
}

static void leave_slab(Cache *cache, Slab *slab) {
    slab->is_closing = true;
    if (cache->slab == slab)
        cache->slab = NULL;
    if (--slab->tenants > 0)
        return;
    cache->bytes -= slab->size;
    memory_release(cache->allocator, slab);
}

static void destroy(Cache *cache, CacheEntry *entry) {
    if (entry->slab)
        leave_slab(cache, entry->slab);
    *find_link(cache, entry->key, entry->hash) = entry->next_in_bucket;
    cache->entry_count--;
    cache->bytes -= entry->bytes;
    arena_free(&entry->arena);
    memory_release(cache->allocator, entry);
}

static void evict_from(Cache *cache, CacheList *list, size_t limit) {
    while (list->oldest && (cache->bytes > cache->limit || list->bytes > limit)) {
        CacheEntry *entry = list->oldest;
        unlist(list, entry);
        destroy(cache, entry);
    }
}

static void evict(Cache *cache) {
    evict_from(cache, &cache->passing, PASSING_BYTES);
    if (cache->bytes > cache->limit)
        cache->shortages++;
    evict_from(cache, &cache->kept, SIZE_MAX);
}

void cache_forget(Cache *cache) {
    cache = cache->lender ? cache->lender : cache;
    LOCK_SCOPE(&cache->mutex);
    evict_from(cache, &cache->passing, 0);
    evict_from(cache, &cache->kept, 0);
}

void cache_free(Cache *cache) {
    cache->limit = 0;
    evict(cache);
    memory_release(cache->allocator, cache->buckets);
}

static icepin_status grow_buckets(Cache *cache, icepin_error *error) {
    size_t count = MAX(2 * cache->bucket_count, 64);
    CacheEntry **buckets;
    TRY(MEMORY_NEW(cache->allocator, buckets, count, error));
    for (size_t i = 0; i < cache->bucket_count; i++) {
        for (CacheEntry *entry = cache->buckets[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            entry->next_in_bucket = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    }
    memory_release(cache->allocator, cache->buckets);
    cache->buckets = buckets;
    cache->bucket_count = count;
    return ICEPIN_OK;
}

/* Pins the entry of `key`, or else adds one that the caller is to load. */
static icepin_status find_or_add(Cache *cache, CacheKey key, CacheEntry **out,
                                 icepin_error *error) {
    if (cache->entry_count >= cache->bucket_count)
        TRY(grow_buckets(cache, error));
    Slice path = slice_of(key.path);
    uint64_t hash = hash_bytes(path, key.part + key.realm);
    CacheEntry **link;
    while (*(link = find_link(cache, key, hash)) && (*link)->bytes == 0)
        pthread_cond_wait(&cache->loaded, &cache->mutex);
    CacheEntry *entry = *link;
    if (!entry) {
        entry = memory_allocate(cache->allocator, 1, sizeof *entry + path.size + 1);
        if (!entry)
            return OUT_OF_MEMORY(error);
        *entry = (CacheEntry){
            .cache = cache, .key = key, .hash = hash, .arena.allocator = cache->allocator};
        entry->key.path = memcpy(entry->path, path.data, path.size + 1);
        *link = entry;
        cache->entry_count++;
    } else if (entry->pins == 0) {
        unlist(list_of(cache, entry), entry);
    }
    entry->key.in_passing = entry->key.in_passing && key.in_passing;
    entry->pins++;
    *out = entry;
    return ICEPIN_OK;
}

static void charge(Cache *cache, CacheEntry *entry) {
    entry->bytes = sizeof *entry + strlen(entry->path) + entry->arena.bytes;
    cache->bytes += entry->bytes;
    evict(cache);
}

icepin_status cache_pin(Cache *cache, CacheKey key, void *load_state, CacheEntry **out,
                        icepin_error *error) {
    CacheEntry *entry = NULL;
    cache = resolve(cache, &key);
    pthread_mutex_lock(&cache->mutex);
    icepin_status status = find_or_add(cache, key, &entry, error);
    if (status == ICEPIN_OK && entry->bytes == 0) {
        pthread_mutex_unlock(&cache->mutex);
        status = key.load(load_state, &entry->arena, &entry->value, error);
        pthread_mutex_lock(&cache->mutex);
        if (status == ICEPIN_OK)
            charge(cache, entry);
        else
            destroy(cache, entry);
        pthread_cond_broadcast(&cache->loaded);
    }
    pthread_mutex_unlock(&cache->mutex);
    *out = status == ICEPIN_OK ? entry : NULL;
    return status;
}

void *cache_value(const CacheEntry *entry) {
    return entry->value;
}

/* Slabs grow with the cache, so a process that asks for a few keys makes none. */
static size_t next_slab_size(const Cache *cache) {
    size_t bytes = cache->bytes, size = MIN(bytes, LARGEST_SLAB);
    return size >= SMALLEST_SLAB && bytes + size <= cache->limit / 2 ? size : 0;
}

/* NULL if the entry is to have memory of its own. */
static void *take_from_slab(Cache *cache, CacheEntry *entry, size_t size) {
    LOCK_SCOPE(&cache->mutex);
    Slab *slab = cache->slab;
    if (!slab || slab->size - slab->used < size + CACHE_LINE) {
        size_t slab_size = next_slab_size(cache);
        if (slab_size == 0 || !(slab = memory_allocate(cache->allocator, 1, slab_size)))
            return NULL;
        *slab = (Slab){.size = slab_size, .used = sizeof *slab};
        cache->slab = slab;
        cache->bytes += slab_size;
    }
    size_t start = slab->used + (0 - ((uintptr_t)slab + slab->used)) % CACHE_LINE;
    slab->used = start + size;
    slab->tenants++;
    entry->slab = slab;
    return (uint8_t *)slab + start;
}

void *cache_allocate_packed(Arena *arena, size_t size) {
    CacheEntry *entry = (CacheEntry *)((char *)arena - offsetof(CacheEntry, arena));
    assert(!entry->slab);
    void *packed = size <= SMALLEST_SLAB / 16 ? take_from_slab(entry->cache, entry, size) : NULL;
    return packed ? packed : arena_allocate(arena, 1, size);
}

bool cache_has(Cache *cache, CacheKey key) {
    cache = resolve(cache, &key);
    uint64_t hash = hash_bytes(slice_of(key.path), key.part + key.realm);
    LOCK_SCOPE(&cache->mutex);
    const CacheEntry *entry = cache->buckets ? *find_link(cache, key, hash) : NULL;
    return entry && entry->bytes > 0;
}

void cache_unpin(CacheEntry **entry) {
    CacheEntry *pinned = *entry;
    if (!pinned)
        return;
    *entry = NULL;
    Cache *cache = pinned->cache;
    LOCK_SCOPE(&cache->mutex);
    if (--pinned->pins > 0)
        return;
    if (pinned->slab && pinned->slab->is_closing)
        destroy(cache, pinned);
    else
        list_insert(list_of(cache, pinned), pinned);
    evict(cache);
}
