#include "catalog/index_store.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/spelling.h"
#include "base/text.h"
#include "catalog/index_census.h"
#include "catalog/index_descent.h"
#include "storage/path.h"

#define SUFFIX ".metadata.json"
#define WRITE_CHECK ".write-check"

enum { LONGEST_NAME = 128, MOST_DIGITS = 18, MOST_VERSIONS_LISTED = 1000 };

/* The whole content of the version that drops an index. No index's metadata is as short. */
static const char tombstone[] = "{\"icepin-dropped\": true}\n";

static bool is_plain_name(const char *name) {
    size_t length = 0;
    for (uint8_t byte; (byte = (uint8_t)name[length]); length++)
        if (!is_letter(byte) && !is_digit(byte) && byte != '_' && (byte != '-' || length == 0))
            return false;
    return length > 0 && length <= LONGEST_NAME;
}

icepin_status index_name_check(const char *name, icepin_error *error) {
    if (name && is_plain_name(name))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "'%.200s' cannot be the name of an index: use from 1 to %d letters, digits, '_' "
                "and '-', and do not start with '-'",
                name ? name : "", LONGEST_NAME);
}

icepin_status index_store_check_listing(const IndexStore *store, icepin_error *error) {
    if (index_store_can_list(store))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "no index can lie in %s, since it cannot be listed, as in S3 Tables or under "
                "Nessie's signer; name a "
                "folder in another bucket with %s, or with the catalog's setting %s",
                store->folder, advice(store->io.context->front_end, ADVICE_INDEX_ROOT),
                ICEPIN_INDEX_ROOT_PROPERTY);
}

static icepin_status version_path(const IndexStore *store, const char *name, uint64_t version,
                                  Arena *arena, const char **out, icepin_error *error) {
    return arena_format(arena, out, error, "%s/%s/metadata/v%" PRIu64 SUFFIX, store->folder, name,
                        version);
}

uint64_t index_store_version(const char *file) {
    Slice rest = slice_of(file);
    Slice digits = text_take(&rest, 'v') ? text_take_digits(&rest) : (Slice){0};
    bool is_version =
        digits.size > 0 && digits.size <= MOST_DIGITS && slice_equal(rest, slice_of(SUFFIX));
    return is_version ? strtoull(file + 1, NULL, 10) : 0;
}

bool index_store_file_number(const char *file, uint64_t *out) {
    Slice rest = slice_of(file), digits = text_take_digits(&rest);
    if (digits.size == 0 || digits.size > MOST_DIGITS || !text_ends_with(file, SUFFIX))
        return false;
    *out = strtoull(file, NULL, 10);
    return true;
}

/* What a listing of an index's metadata folder has shown. */
typedef struct FolderSummary {
    Arena *arena;
    uint64_t versions_left; /* It ends when this comes to 0. */
    uint64_t version;       /* The highest. */
    const char *newest_of_catalog;
    uint64_t newest_number;
} FolderSummary;

static icepin_status note_file(void *state, const char *file, bool is_folder, icepin_error *error) {
    (void)is_folder;
    FolderSummary *summary = state;
    uint64_t version = index_store_version(file), number;
    summary->version = MAX(summary->version, version);
    if (version > 0 && --summary->versions_left == 0)
        return ICEPIN_CANCELLED;
    if (!index_store_file_number(file, &number) || number < summary->newest_number)
        return ICEPIN_OK;
    if (summary->newest_of_catalog && number == summary->newest_number &&
        strcmp(file, summary->newest_of_catalog) < 0)
        return ICEPIN_OK;
    summary->newest_number = number;
    return arena_text(summary->arena, file, &summary->newest_of_catalog, error);
}

static icepin_status list_versions(const IndexStore *store, const char *name,
                                   uint64_t most_versions, Arena *arena, FolderSummary *out,
                                   icepin_error *error) {
    const char *folder;
    *out = (FolderSummary){arena, most_versions};
    TRY(arena_format(arena, &folder, error, "%s/%s/metadata", store->folder, name));
    icepin_status status = storage_visit(store->io, folder, note_file, out, error);
    return out->versions_left == 0 ? ICEPIN_OK : status;
}

/* Goes from a version that exists to the highest, or to one before a gap. */
static icepin_status gallop(const IndexStore *store, const char *name, Arena *arena,
                            uint64_t *version, icepin_error *error) {
    bool has_overshot = false;
    for (uint64_t step = 1; step > 0; step = has_overshot ? step / 2 : step * 2) {
        const char *path;
        icepin_file_info info;
        TRY(version_path(store, name, *version + step, arena, &path, error));
        icepin_status status = storage_stat(store->io, path, &info, error);
        if (status == ICEPIN_NOT_FOUND)
            has_overshot = true;
        else if (status == ICEPIN_OK)
            *version += step;
        else
            return status;
    }
    return ICEPIN_OK;
}

/* A listing that was cut short may have missed the metadata of a catalog that has taken over the
 * name of a dropped index. That is worth the whole listing only if some index has files here. */
static icepin_status complete_versions(const IndexStore *store, const char *name, Arena *arena,
                                       FolderSummary *summary, icepin_error *error) {
    const char *folder;
    Listing listing;
    TRY(path_join(arena, store->folder, name, &folder, error));
    TRY(storage_list(store->io, folder, arena, &listing, error));
    return listing.count > 1 ? list_versions(store, name, UINT64_MAX, arena, summary, error)
                             : ICEPIN_OK;
}

typedef enum VersionKind { VERSION_LIVE, VERSION_EMPTY, VERSION_DROP } VersionKind;

/* One that has been deleted since it was listed counts as empty. */
static icepin_status read_kind(const IndexStore *store, const char *path, VersionKind *out,
                               icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    SCOPED(buffer_free) Buffer content = {.allocator = &store->io.context->allocator};
    Io io = store->io;
    io.files_change = true;
    icepin_status status = input_open(io, path, &input, error);
    TRY(status == ICEPIN_NOT_FOUND ? ICEPIN_OK : status);
    TRY(input.size == strlen(tombstone) ? input_read(&input, 0, input.size, &content, error)
                                        : ICEPIN_OK);
    *out = input.size == 0                                            ? VERSION_EMPTY
           : slice_equal(buffer_slice(&content), slice_of(tombstone)) ? VERSION_DROP
                                                                      : VERSION_LIVE;
    return ICEPIN_OK;
}

/* `out` gets the highest version, and its location unless that is of a drop. */
static icepin_status find_version(const IndexStore *store, uint64_t most_listed, Arena *arena,
                                  FolderSummary *summary, IndexRef *out, icepin_error *error) {
    VersionKind kind;
    TRY(list_versions(store, out->name, most_listed, arena, summary, error));
    *out = (IndexRef){out->name, .version = summary->version};
    if (out->version == 0)
        return ICEPIN_OK;
    if (summary->versions_left == 0)
        TRY(gallop(store, out->name, arena, &out->version, error));
    TRY(version_path(store, out->name, out->version, arena, &out->location, error));
    TRY(read_kind(store, out->location, &kind, error));
    if (kind == VERSION_EMPTY && summary->versions_left == 0)
        return find_version(store, UINT64_MAX, arena, summary, out, error);
    if (kind == VERSION_DROP)
        out->location = NULL;
    return ICEPIN_OK;
}

/* A reader without a catalog takes the newest file that one wrote. That may be of a commit that
 * lost, but its index is whole all the same: a metadata file is written last. */
static icepin_status look_on_storage(const IndexStore *store, const char *name, Arena *arena,
                                     IndexRef *out, icepin_error *error) {
    FolderSummary summary;
    *out = (IndexRef){.name = name};
    TRY(find_version(store, MOST_VERSIONS_LISTED, arena, &summary, out, error));
    if (out->location || store->catalog)
        return ICEPIN_OK;
    if (summary.versions_left == 0)
        TRY(complete_versions(store, name, arena, &summary, error));
    out->is_in_catalog = summary.newest_of_catalog != NULL;
    return out->is_in_catalog ? arena_format(arena, &out->location, error, "%s/%s/metadata/%s",
                                             store->folder, name, summary.newest_of_catalog)
                              : ICEPIN_OK;
}

/* Each index's name, and its metadata file. */
static icepin_status list_pointers(const IndexStore *store, Arena *arena, Properties *out,
                                   icepin_error *error) {
    *out = (Properties){0};
    if (!store->catalog)
        return ICEPIN_OK;
    const icepin_backend *backend = &store->catalog->backend;
    icepin_index_key key = {store->table_name, store->table_uuid};
    PropertyList list = property_list_make(arena);
    icepin_status status =
        backend->list_indexes(backend->state, key, property_list_add, &list, error);
    return property_list_finish(&list, status, out, error);
}

icepin_status index_store_point(const IndexStore *store, const IndexRef *base,
                                const char *replacement, icepin_error *error) {
    const icepin_backend *backend = &store->catalog->backend;
    icepin_index_key key = {store->table_name, store->table_uuid, base->name};
    return backend->swap_index(backend->state, key, base->location, replacement, error);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const IndexRef *)a)->name, ((const IndexRef *)b)->name);
}

typedef struct IndexLister {
    const IndexStore *store;
    Arena *arena;
    Listing *listing;
    const char **locations;
    size_t count;
} IndexLister;

static icepin_status list_or_open(void *state, size_t half, size_t worker, icepin_error *error) {
    (void)worker;
    const IndexLister *lister = state;
    Io io = lister->store->io;
    return half == 0
               ? storage_list(io, lister->store->folder, lister->arena, lister->listing, error)
               : storage_open_ahead(io, lister->locations, lister->count, error);
}

/* The remote metadata that the catalog points to is fetched meanwhile, which saves a round trip. */
static icepin_status list_folder(const IndexStore *store, Properties pointers, Arena *arena,
                                 Listing *out, icepin_error *error) {
    icepin_context *context = store->io.context;
    IndexLister lister = {store, arena, out};
    *out = (Listing){0};
    if (!index_store_can_list(store))
        return ICEPIN_OK;
    TRY(ARENA_NEW(arena, lister.locations, pointers.count, error));
    for (size_t i = 0; storage_is_remote(context, store->folder) && i < pointers.count; i++)
        lister.locations[lister.count++] = pointers.items[i].value;
    return pool_for_each(&context->waiters, lister.count > 0 ? 2 : 1, list_or_open, &lister, error);
}

static icepin_status adopt_pointers(Properties pointers, size_t spare, Arena *arena, IndexRefs *out,
                                    icepin_error *error) {
    TRY(ARENA_NEW(arena, out->items, pointers.count + spare, error));
    out->count = pointers.count;
    for (size_t i = 0; i < pointers.count; i++)
        out->items[i] = (IndexRef){pointers.items[i].key, pointers.items[i].value, true};
    qsort(out->items, out->count, sizeof *out->items, compare_names);
    return ICEPIN_OK;
}

icepin_status index_store_list(const IndexStore *store, Arena *arena, IndexRefs *out,
                               icepin_error *error) {
    return index_store_list_enough(store, NULL, NULL, arena, out, error);
}

icepin_status index_store_list_enough(const IndexStore *store, IndexesSuffice suffice, void *state,
                                      Arena *arena, IndexRefs *out, icepin_error *error) {
    Properties pointers;
    Listing listing;
    IndexCensus census;
    bool is_enough = false;
    *out = (IndexRefs){0};
    if (!store->table_uuid)
        return ICEPIN_OK;
    TRY(list_pointers(store, arena, &pointers, error));
    if (suffice && pointers.count > 0 && storage_is_remote(store->io.context, store->folder)) {
        TRY(adopt_pointers(pointers, 0, arena, out, error));
        TRY(suffice(state, *out, &is_enough, error));
    }
    if (is_enough)
        return ICEPIN_OK;
    TRY(index_census_begin(store->io.context, store->folder, &census, error));
    TRY(list_folder(store, pointers, arena, &listing, error));
    TRY(adopt_pointers(pointers, listing.count, arena, out, error));
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        if (!listing.entries[i].is_folder || !is_plain_name(name) ||
            properties_find(pointers, name))
            continue;
        IndexRef *ref = &out->items[out->count];
        TRY(look_on_storage(store, name, arena, ref, error));
        out->count += ref->location != NULL;
        census.found.names += ref->version > 0;
        census.found.live += ref->location && !ref->is_in_catalog;
    }
    qsort(out->items, out->count, sizeof *out->items, compare_names);
    return index_census_end(&census, error);
}

icepin_status index_store_look(const IndexStore *store, const char *name, Arena *arena,
                               IndexRef *out, icepin_error *error) {
    Properties pointers;
    TRY(index_name_check(name, error));
    *out = (IndexRef){.name = name};
    if (!store->table_uuid)
        return ICEPIN_OK;
    TRY(list_pointers(store, arena, &pointers, error));
    const char *location = properties_find(pointers, name);
    if (!location)
        return index_store_can_list(store) ? look_on_storage(store, name, arena, out, error)
                                           : ICEPIN_OK;
    *out = (IndexRef){name, location, true};
    return ICEPIN_OK;
}

icepin_status index_store_find(const IndexStore *store, const char *name, Arena *arena,
                               IndexRef *out, icepin_error *error) {
    TRY(index_store_look(store, name, arena, out, error));
    if (out->location)
        return ICEPIN_OK;
    IndexRefs others;
    Suggestion suggestion = {.typed = name};
    TRY(index_store_list(store, arena, &others, error));
    for (size_t i = 0; i < others.count; i++)
        suggestion_consider(&suggestion, others.items[i].name);
    if (suggestion.best)
        return FAIL(error, ICEPIN_NO_SUCH_INDEX, "the table has no index '%s'; did you mean '%s'?",
                    name, suggestion.best);
    icepin_error obstacle;
    if (index_store_check_listing(store, &obstacle) != ICEPIN_OK)
        return FAIL(error, ICEPIN_NO_SUCH_INDEX, "the table has no index '%s': %s", name,
                    obstacle.message);
    return FAIL(error, ICEPIN_NO_SUCH_INDEX,
                "the table has no index '%s'; %s shows those that it has", name,
                advice(store->io.context->front_end, ADVICE_INDEX_LIST));
}

icepin_status index_store_folder(const IndexStore *store, const IndexRef *ref, Arena *arena,
                                 const char **out, icepin_error *error) {
    if (!ref->location)
        return path_join(arena, store->folder, ref->name, out, error);
    TRY(path_parent(arena, ref->location, out, error));
    return path_parent(arena, *out, out, error);
}

/* A new index starts above an earlier one's files, which would hide it from readers by path. */
static icepin_status next_number(const IndexStore *store, const IndexRef *base, Arena *arena,
                                 uint64_t *out, icepin_error *error) {
    FolderSummary summary = {.newest_of_catalog = base->location};
    if (base->location)
        (void)index_store_file_number(path_name(base->location), &summary.newest_number);
    else
        TRY(list_versions(store, base->name, UINT64_MAX, arena, &summary, error));
    *out = summary.newest_of_catalog ? summary.newest_number + 1 : 0;
    return ICEPIN_OK;
}

/* The loser of a race deletes its files, so it must be sure that it has lost. */
static icepin_status confirm_conflict(const IndexStore *store, const IndexRef *base, Slice metadata,
                                      Arena *arena, icepin_error *error) {
    Properties pointers;
    icepin_error obstacle;
    bool has_won = false;
    icepin_status status = list_pointers(store, arena, &pointers, &obstacle);
    const char *now = status == ICEPIN_OK ? properties_find(pointers, base->name) : NULL;
    if (now)
        status = index_descends(store->io, base->location, metadata, now, &has_won, &obstacle);
    if (status != ICEPIN_OK)
        return FAIL(error, ICEPIN_OUTCOME_UNKNOWN,
                    "the commit to the index '%s' was refused, but may have been made: %s",
                    base->name, obstacle.message);
    return has_won ? ICEPIN_OK : ICEPIN_CONFLICT;
}

static icepin_status swap_in_catalog(const IndexStore *store, const IndexRef *base, Slice metadata,
                                     Arena *arena, icepin_error *error) {
    icepin_context *context = store->io.context;
    if (!metadata.data)
        return index_store_point(store, base, NULL, error);
    char uuid[UUID_TEXT_SIZE];
    const char *folder, *path;
    uint64_t version;
    TRY(next_number(store, base, arena, &version, error));
    TRY(uuid_generate(uuid, error));
    TRY(index_store_folder(store, base, arena, &folder, error));
    TRY(arena_format(arena, &path, error, "%s/metadata/%05" PRIu64 "-%s" SUFFIX, folder, version,
                     uuid));
    icepin_status status = error_before_commit(
        storage_write_file(context, path, metadata, WRITE_REPLACE, error), error);
    if (status == ICEPIN_OK)
        status = index_store_point(store, base, path, error);
    if (status == ICEPIN_CONFLICT && catalog_is_server(store->catalog))
        status = confirm_conflict(store, base, metadata, arena, error);
    if (status != ICEPIN_OK && status != ICEPIN_OUTCOME_UNKNOWN)
        storage_discard(context, path);
    return status;
}

static bool commits_in_catalog(const IndexStore *store, const IndexRef *base) {
    return base->location ? base->is_in_catalog : store->catalog != NULL;
}

/* Creates an empty file until that is refused. The file stays, so that nothing need be deleted and
 * the next check takes one request. A third write allows for someone's deleting it meanwhile, and
 * one whose answer is lost proves nothing. */
icepin_status index_store_check_exclusive(const IndexStore *store, const IndexRef *base,
                                          Arena *arena, icepin_error *error) {
    enum { WRITES_TO_CONVICT = 3, MOST_DOUBTS = 8 };
    icepin_context *context = store->io.context;
    const char *path;
    if (commits_in_catalog(store, base) || !storage_is_remote(context, store->folder))
        return ICEPIN_OK;
    TRY(path_join(arena, store->folder, WRITE_CHECK, &path, error));
    for (int writes = 0, doubts = 0; writes < WRITES_TO_CONVICT;) {
        icepin_status status =
            storage_write_file(context, path, slice_of(""), WRITE_IF_ABSENT, error);
        if (status == ICEPIN_ALREADY_EXISTS)
            return ICEPIN_OK;
        if (status == ICEPIN_OK)
            writes++;
        else if (status != ICEPIN_OUTCOME_UNKNOWN || ++doubts == MOST_DOUBTS)
            return error_before_commit(status, error);
    }
    return FAIL(error, ICEPIN_IO_ERROR,
                "the index '%s' cannot commit at %s, whose server ignores If-None-Match or the "
                "like, so that writers would overwrite each other's commits; create the index on "
                "other storage with %s, or through a catalog that holds indexes: SQLite, "
                "PostgreSQL, or icepin's server on one of them",
                base->name, store->folder, advice(context->front_end, ADVICE_INDEX_ROOT));
}

/* A drop is let through on any storage, since it is the way out. At worst a rival's commit then
 * takes its place, with an index that lacks its files. */
static icepin_status swap_on_storage(const IndexStore *store, const IndexRef *base, Slice metadata,
                                     Arena *arena, icepin_error *error) {
    icepin_context *context = store->io.context;
    const char *path;
    if (metadata.data)
        TRY(index_store_check_exclusive(store, base, arena, error));
    TRY(version_path(store, base->name, base->version + 1, arena, &path, error));
    icepin_status status = storage_write_file(
        context, path, metadata.data ? metadata : slice_of(tombstone), WRITE_IF_ABSENT, error);
    if (status == ICEPIN_ALREADY_EXISTS)
        return FAIL(error, ICEPIN_CONFLICT, "another writer has changed the index '%s'",
                    base->name);
    TRY(status);
    icepin_error leftover;
    if (base->location && !storage_keeps_files(context, base->location) &&
        storage_write_file(context, base->location, slice_of(""), WRITE_REPLACE, &leftover) !=
            ICEPIN_OK)
        context_warn(context, "an old version of the index's metadata was not emptied: %s",
                     leftover.message);
    return ICEPIN_OK;
}

icepin_status index_store_check_owner(const IndexStore *store, const IndexRef *ref,
                                      icepin_error *error) {
    if (ref->is_in_catalog && !store->catalog)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the index '%s' belongs to a catalog; open the table by its name in that "
                    "catalog to change it",
                    ref->name);
    return ICEPIN_OK;
}

icepin_status index_store_swap(const IndexStore *store, const IndexRef *base, Slice metadata,
                               Arena *arena, icepin_error *error) {
    bool in_catalog = commits_in_catalog(store, base);
    TRY(index_store_check_owner(store, base, error));
    return (in_catalog ? swap_in_catalog : swap_on_storage)(store, base, metadata, arena, error);
}
