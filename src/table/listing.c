#include "table/listing.h"

#include "base/hash.h"

typedef struct SnapshotLoad {
    const ManifestScope *scope;
    const Snapshot *snapshot;
    Columns kept;
} SnapshotLoad;

typedef struct CachedFiles {
    FilePlan plan;
    size_t bytes;
    /* Not if storage must be asked about borrowed files again, or after a fault, which a filter may
     * pass by. */
    bool is_usable;
} CachedFiles;

/* The files point to their specs and to the fields of their statistics, which must outlast the
 * table's state. */
static icepin_status copy_specs(TableMetadata *metadata, Arena *arena, icepin_error *error) {
    TRY(ARENA_COPY(arena, metadata->specs, metadata->specs, metadata->spec_count, error));
    for (PartitionSpec *spec = metadata->specs; spec < metadata->specs + metadata->spec_count;
         spec++) {
        TRY(ARENA_COPY(arena, spec->fields, spec->fields, spec->field_count, error));
        for (size_t i = 0; i < spec->field_count; i++)
            TRY(arena_text(arena, spec->fields[i].name, &spec->fields[i].name, error));
    }
    return ICEPIN_OK;
}

static icepin_status copy_columns(Columns columns, Arena *arena, Columns *out,
                                  icepin_error *error) {
    Column *copies;
    TRY(ARENA_NEW(arena, copies, columns.count, error));
    for (size_t i = 0; i < columns.count; i++)
        TRY(field_copy(&columns.items[i].field, arena, &copies[i].field, error));
    *out = (Columns){copies, columns.count};
    return ICEPIN_OK;
}

static bool can_change(const FilePlan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].file->version != 0)
            return true;
    return false;
}

static icepin_status load_files(void *state, Arena *arena, void **value, icepin_error *error) {
    const SnapshotLoad *load = state;
    TableMetadata metadata = *load->scope->metadata;
    ManifestScope scope = *load->scope;
    CachedFiles *files;
    Columns kept;
    scope.metadata = &metadata;
    TRY(copy_specs(&metadata, arena, error));
    TRY(copy_columns(load->kept, arena, &kept, error));
    TRY(ARENA_NEW(arena, files, 1, error));
    icepin_status status =
        plan_files(&scope, load->snapshot, &(Filter){0}, kept, arena, &files->plan, error);
    if (status == ICEPIN_OUT_OF_MEMORY || status == ICEPIN_CANCELLED)
        return status;
    files->is_usable = status == ICEPIN_OK && !can_change(&files->plan);
    files->bytes = arena->bytes;
    *value = files;
    return ICEPIN_OK;
}

/* An empty entry, which says that the files are worth caching. */
static icepin_status load_mark(void *state, Arena *arena, void **value, icepin_error *error) {
    (void)state, (void)arena, (void)error;
    *value = NULL;
    return ICEPIN_OK;
}

/* Partition values and an index's cover depend on the schema, and on which files are borrowed. */
static icepin_status make_key(const SnapshotLoad *load, CacheKey *out, icepin_error *error) {
    const ManifestScope *scope = load->scope;
    SCOPED(buffer_free) Buffer signature = {.allocator = &scope->io.context->allocator};
    const char *mapping = metadata_property(scope->metadata, NAME_MAPPING_PROPERTY),
               *data = metadata_property(scope->metadata, "write.data.path");
    field_put_signature(scope->schema, &signature);
    buffer_put_format(&signature, "%s\n%s\n%s\n%d%d", mapping ? mapping : "", data ? data : "",
                      scope->metadata->location, scope->is_confined, scope->reads_details);
    for (size_t i = 0; i < scope->path_map.count; i++)
        buffer_put_format(&signature, "\n%s\n%s", scope->path_map.mappings[i].from,
                          scope->path_map.mappings[i].to);
    *out = (CacheKey){load_files, load->snapshot->manifest_list, (uint64_t)load->snapshot->id,
                      hash_bytes(buffer_slice(&signature), columns_hash(load->kept))};
    return buffer_status(&signature, error);
}

static CacheKey mark_of(CacheKey key) {
    key.load = load_mark;
    return key;
}

static bool is_worth_caching(const FilePlan *plan, Columns kept, const Cache *cache) {
    enum { BYTES_PER_FILE = 1024, BYTES_PER_COLUMN = 128, SHARE_OF_CACHE = 4 };
    const FileTally *tally = &plan->tally;
    uint64_t files = tally->files + tally->files_unread + tally->delete_files;
    return tally->files >= tally->files_unread && !can_change(plan) &&
           files <=
               cache->limit / SHARE_OF_CACHE / (BYTES_PER_FILE + kept.count * BYTES_PER_COLUMN);
}

static icepin_status take_cached(SnapshotLoad *load, CacheKey key, FileListing *out,
                                 icepin_error *error) {
    TRY(cache_pin(&load->scope->io.context->cache, key, load, &out->pin, error));
    const CachedFiles *files = cache_value(out->pin);
    if (!files->is_usable) {
        listing_free(out);
        return ICEPIN_OK;
    }
    out->plan = files->plan;
    out->plan.identity = hash_bytes(slice_of(key.path), key.version ^ key.part) | 1;
    out->pinned_bytes = files->bytes;
    return ICEPIN_OK;
}

icepin_status listing_make(const ManifestScope *scope, const Snapshot *snapshot,
                           const Filter *filter, Columns kept, Arena *arena, FileListing *out,
                           icepin_error *error) {
    SnapshotLoad load = {scope, snapshot, kept};
    Cache *cache = &scope->io.context->cache;
    SCOPED(cache_unpin) CacheEntry *mark = NULL;
    CacheKey key = {0};
    listing_free(out);
    if (snapshot && snapshot->manifest_list)
        TRY(make_key(&load, &key, error));
    if (key.path && (cache_has(cache, key) || cache_has(cache, mark_of(key))))
        TRY(take_cached(&load, key, out, error));
    if (out->pin)
        return ICEPIN_OK;
    TRY(plan_files(scope, snapshot, filter, kept, arena, &out->plan, error));
    if (key.path && is_worth_caching(&out->plan, kept, cache))
        TRY(cache_pin(cache, mark_of(key), NULL, &mark, error));
    return ICEPIN_OK;
}

void listing_free(FileListing *listing) {
    cache_unpin(&listing->pin);
    *listing = (FileListing){0};
}
