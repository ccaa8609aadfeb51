#include "drop/ownership.h"

#include <strings.h>

#include "catalog/version.h"
#include "drop/purge.h"
#include "iceberg/locate.h"
#include "iceberg/metadata_json.h"
#include "storage/spelling.h"

/* The last two are older names of the one before. */
static const char *const folder_properties[] = {"write.metadata.path", "write.data.path",
                                                "write.object-storage.path",
                                                "write.folder-storage.path"};

static const char *property_of(const json_t *json, const char *key) {
    const char *value = json_text(json_member(json, "properties"), key);
    return value && *value ? value : NULL;
}

/* The spellings of a bucket are alike, and a local path has none left. */
static icepin_status key_of(Ownership *ownership, const char *place, Slice *out,
                            icepin_error *error) {
    TRY(spelling_of_object(ownership->context, &ownership->scratch, place, &place, error));
    *out = slice_of(place);
    return ICEPIN_OK;
}

/* It lasts until the scratch arena is used again. */
static icepin_status key_of_file(Ownership *ownership, const char *path, Slice *out,
                                 icepin_error *error) {
    const char *place;
    arena_reset(&ownership->scratch);
    TRY(purge_place(ownership->context, &ownership->scratch, path, &place, error));
    return key_of(ownership, place, out, error);
}

/* Whether a resolved path lies in one of the table's folders. */
static bool ownership_encloses(const Ownership *ownership, const char *place) {
    for (size_t i = 0; i < ownership->folder_count; i++)
        if (purge_lies_within(place, ownership->folders[i]))
            return true;
    return false;
}

/* A folder counts under both its spellings, since one that is gone cannot be resolved. */
static icepin_status add_folder(Ownership *ownership, const char *folder, icepin_error *error) {
    const char **room = ownership->folders + ownership->folder_count;
    ownership->folder_count += 2;
    TRY(path_absolute(&ownership->arena, folder, &room[0], error));
    return purge_resolve(ownership->context, &ownership->arena, folder, &room[1], error);
}

/* Whether the table has ever written its metadata outside its present folders. */
static bool has_moved(const json_t *json) {
    const json_t *log = json_member(json, "metadata-log");
    const char *chosen = property_of(json, "write.metadata.path");
    for (size_t i = 0; i < json_array_size(log); i++) {
        const char *file = json_text(json_array_get(log, i), "metadata-file");
        if (file && !path_within(file, json_text(json, "location")) &&
            !(chosen && path_within(file, chosen)))
            return true;
    }
    return false;
}

/* A copy that was given a location of its own still has the data path of its original. */
static icepin_status find_folders(Ownership *ownership, icepin_error *error) {
    const char *location = json_text(ownership->json, "location"), *folder;
    TRY(add_folder(ownership, location, error));
    for (int i = 0; i < 2; i++) { /* Either may be a link. */
        TRY(path_join(&ownership->arena, location, i ? "data" : "metadata", &folder, error));
        TRY(add_folder(ownership, folder, error));
    }
    for (size_t i = 0; i < (has_moved(ownership->json) ? 1 : COUNT_OF(folder_properties)); i++)
        if ((folder = property_of(ownership->json, folder_properties[i])))
            TRY(add_folder(ownership, folder, error));
    return ICEPIN_OK;
}

/* Beside a folder "data" lies the metadata of the table that has written to it. */
static icepin_status note_metadata_folder(Ownership *ownership, FileRole role, const char *place,
                                          icepin_error *error) {
    const char *metadata_folder = NULL, *data = NULL;
    size_t number;
    for (const char *at = place; role == ROLE_CONTENT && (at = strstr(at, "/data/")); at++)
        data = at;
    if (data)
        TRY(arena_format(&ownership->scratch, &metadata_folder, error, "%.*s/metadata",
                         (int)(data - place), place));
    else if (role != ROLE_CONTENT)
        TRY(path_parent(&ownership->scratch, place, &metadata_folder, error));
    return metadata_folder ? interner_add(&ownership->metadata_folders, slice_of(metadata_folder),
                                          &number, error)
                           : ICEPIN_OK;
}

icepin_status ownership_add(void *state, FileRole role, const char *path, icepin_error *error) {
    Ownership *ownership = state;
    TableFile file = {.role = role};
    size_t known = ownership->places.count, number;
    const char *place;
    arena_reset(&ownership->scratch);
    TRY(purge_place(ownership->context, &ownership->scratch, path, &place, error));
    Slice key;
    TRY(key_of(ownership, place, &key, error));
    TRY(interner_add(&ownership->places, key, &number, error));
    if (number < known)
        return ICEPIN_OK;
    TRY(interner_add(&ownership->names, slice_of(path_name(path)), &number, error));
    if (role != ROLE_METADATA && !ownership_encloses(ownership, place))
        file.hold = HOLD_OUTSIDE;
    else if (role == ROLE_CONTENT && !reach_may_collect(ownership->json))
        file.hold = HOLD_UNCOLLECTED;
    else
        TRY(note_metadata_folder(ownership, role, place, error));
    TRY(arena_text(&ownership->arena, path, &file.path, error));
    return buffer_append(&ownership->files, &file, sizeof file, error);
}

static icepin_status hold_file(Ownership *ownership, size_t number, icepin_error *error) {
    TableFile *file = &BUFFER_ITEMS(&ownership->files, TableFile)[number];
    if (file->hold != HOLD_NONE)
        return ICEPIN_OK;
    file->hold = HOLD_SHARED;
    return ownership->sharer
               ? ICEPIN_OK
               : arena_text(&ownership->arena, ownership->other, &ownership->sharer, error);
}

static icepin_status find_file(Ownership *ownership, const char *path, size_t *number,
                               bool *is_named, icepin_error *error) {
    Slice key;
    /* Resolving a local path takes a system call for each of its parts. */
    *is_named =
        !path_local(path) || interner_find(&ownership->names, slice_of(path_name(path)), number);
    if (!*is_named)
        return ICEPIN_OK;
    TRY(key_of_file(ownership, path, &key, error));
    *is_named = interner_find(&ownership->places, key, number);
    return ICEPIN_OK;
}

static icepin_status share_file(void *ownership, FileRole role, const char *path,
                                icepin_error *error) {
    (void)role;
    size_t number;
    bool is_named;
    TRY(find_file(ownership, path, &number, &is_named, error));
    return is_named ? hold_file(ownership, number, error) : ICEPIN_OK;
}

icepin_status ownership_spare(void *state, FileRole role, const char *path, icepin_error *error) {
    (void)role;
    Ownership *ownership = state;
    size_t number;
    bool is_named;
    TRY(find_file(ownership, path, &number, &is_named, error));
    if (is_named)
        BUFFER_ITEMS(&ownership->files, TableFile)[number].hold = HOLD_NEEDED;
    return ICEPIN_OK;
}

static icepin_status share_with(Ownership *ownership, const char *other, const char *file,
                                const json_t *json, icepin_error *error) {
    ownership->other = other;
    return purge_reach_other(&ownership->others, file, json, error);
}

/* Whether it is a version of this table that has fallen out of the log. */
static bool is_ancestor(const Ownership *ownership, const json_t *json) {
    const char *ours = json_text(ownership->json, "table-uuid"),
               *theirs = json_text(json, "table-uuid");
    const json_t *oldest = json_array_get(json_member(ownership->json, "metadata-log"), 0),
                 *since = oldest ? json_member(oldest, "timestamp-ms")
                                 : json_member(ownership->json, "last-updated-ms");
    return (!ours || !theirs || strcasecmp(ours, theirs) == 0) &&
           json_integer_value(json_member(json, "last-updated-ms")) < json_integer_value(since);
}

static icepin_status add_version(Ownership *ownership, const char *file, Interner *versions,
                                 icepin_error *error) {
    size_t number;
    Slice key;
    TRY(key_of_file(ownership, file, &key, error));
    return interner_add(versions, key, &number, error);
}

/* The places of this version of the table, and of those in its log. */
static icepin_status find_versions(Ownership *ownership, Interner *out, icepin_error *error) {
    const json_t *log = json_member(ownership->json, "metadata-log");
    for (size_t i = 0; i < json_array_size(log); i++) {
        const char *file = json_text(json_array_get(log, i), "metadata-file");
        if (file)
            TRY(add_version(ownership, file, out, error));
    }
    return ownership->file ? add_version(ownership, ownership->file, out, error) : ICEPIN_OK;
}

static bool is_descendant(const Ownership *ownership, const json_t *json) {
    return json_any_has_text(json_member(json, "metadata-log"), "metadata-file", ownership->file);
}

/* Whether a writer of this table has made it, or only tried to, in this catalog. Other engines
 * leave the metadata file of a commit that lost, but delete the manifest list of its new snapshot.
 */
static icepin_status is_attempt(const Ownership *ownership, const icepin_catalog *catalog,
                                const char *file, const json_t *json, bool *out,
                                icepin_error *error) {
    const json_t *snapshots = json_member(json, "snapshots");
    const char *list =
        json_text(json_array_get(snapshots, json_array_size(snapshots) - 1), "manifest-list");
    bool is_same =
        texts_equal(json_text(ownership->json, "table-uuid"), json_text(json, "table-uuid"));
    icepin_error failure;
    *out = is_same && version_is_for(catalog, file);
    if (*out || !is_same || !list)
        return ICEPIN_OK;
    icepin_status status =
        storage_stat(ownership->others.io, list, &(icepin_file_info){0}, &failure);
    *out = status == ICEPIN_NOT_FOUND;
    return status == ICEPIN_OK || purge_is_out_of_reach(status) ? ICEPIN_OK
                                                                : error_copy(error, &failure);
}

/* Any other version with this table's UUID may be current in another catalog. The names in its log
 * are added to `passed`, since a catalog that has it has moved on from those. */
static icepin_status read_foreign_metadata(Ownership *ownership, const icepin_catalog *catalog,
                                           const char *file, Interner *passed,
                                           icepin_error *error) {
    json_auto_t *json = NULL;
    size_t number;
    bool was_added;
    icepin_status status = metadata_json_read(ownership->others.io, file, &json, error);
    if (status != ICEPIN_OK)
        return purge_is_out_of_reach(status) ? ICEPIN_OK : status;
    TRY(find_file(ownership, file, &number, &was_added, error));
    if (catalog && !was_added && is_descendant(ownership, json))
        return ICEPIN_OK;
    const json_t *log = json_member(json, "metadata-log");
    for (size_t i = 0; i < json_array_size(log); i++) {
        const char *earlier = json_text(json_array_get(log, i), "metadata-file");
        if (earlier)
            TRY(interner_add(passed, slice_of(path_name(earlier)), &number, error));
    }
    bool is_unused = is_ancestor(ownership, json);
    if (!is_unused && catalog)
        TRY(is_attempt(ownership, catalog, file, json, &is_unused, error));
    if (is_unused)
        return ICEPIN_OK;
    ownership->has_neighbour = true;
    return share_with(ownership, file, file, json, error);
}

/* The newest come first, so that most of the others need not be read. */
static icepin_status search_metadata_folder(Ownership *ownership, const icepin_catalog *catalog,
                                            const Interner *versions, Slice metadata_folder,
                                            icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = ownership->arena.allocator};
    SCOPED(interner_free) Interner passed = interner_make(arena.allocator);
    Listing listing;
    const char *folder, *file;
    TRY(ARENA_COPY(&arena, folder, metadata_folder.data, metadata_folder.size, error));
    if (!storage_can_list(ownership->context, folder))
        return ICEPIN_OK;
    TRY(storage_list(ownership->others.io, folder, &arena, &listing, error));
    while (listing.count-- > 0) {
        const FolderEntry *entry = &listing.entries[listing.count];
        size_t number;
        Slice key;
        if (entry->is_folder || !locate_is_metadata(entry->name) ||
            interner_find(&passed, slice_of(entry->name), &number))
            continue;
        TRY(path_join(&arena, folder, entry->name, &file, error));
        TRY(key_of_file(ownership, file, &key, error));
        if (!interner_find(versions, key, &number))
            TRY(read_foreign_metadata(ownership, catalog, file, &passed, error));
    }
    return ICEPIN_OK;
}

icepin_status ownership_search_storage(Ownership *ownership, const icepin_catalog *catalog,
                                       icepin_error *error) {
    SCOPED(interner_free) Interner versions = interner_make(ownership->arena.allocator);
    TRY(find_versions(ownership, &versions, error));
    for (size_t i = 0; i < ownership->metadata_folders.count; i++) {
        icepin_status status = search_metadata_folder(
            ownership, catalog, &versions, interner_get(&ownership->metadata_folders, i), error);
        TRY(purge_is_out_of_reach(status) ? ICEPIN_OK : status);
    }
    return ICEPIN_OK;
}

icepin_status ownership_start(Ownership *ownership, icepin_context *context, const char *file,
                              const json_t *json, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    Io io = {context, .in_passing = true};
    *ownership = (Ownership){.context = context,
                             .file = file,
                             .json = json,
                             .arena.allocator = allocator,
                             .scratch.allocator = allocator,
                             .files.allocator = allocator,
                             .places = interner_make(allocator),
                             .names = interner_make(allocator),
                             .metadata_folders = interner_make(allocator),
                             .own = {io, ownership_add, ownership, interner_make(allocator)},
                             .others = {io, share_file, ownership, interner_make(allocator)}};
    return find_folders(ownership, error);
}

icepin_status ownership_open(Ownership *ownership, icepin_context *context, const char *file,
                             const json_t *json, icepin_error *error) {
    TRY(ownership_start(ownership, context, file, json, error));
    TRY(reach_table(&ownership->own, file, json, error));
    /* A table without snapshots names nothing that another could need. */
    if (json_array_size(json_member(json, "snapshots")) == 0)
        return ICEPIN_OK;
    return ownership_search_storage(ownership, NULL, error);
}

static icepin_status note_overlap(Ownership *ownership, const char *folder, bool *overlaps,
                                  icepin_error *error) {
    if (!folder)
        return ICEPIN_OK;
    TRY(purge_resolve(ownership->context, &ownership->scratch, folder, &folder, error));
    for (size_t i = 0; i < ownership->folder_count; i++)
        *overlaps |= path_within(folder, ownership->folders[i]) ||
                     path_within(ownership->folders[i], folder);
    ownership->has_neighbour |= *overlaps;
    return ICEPIN_OK;
}

/* Nothing says which files are a dataset's, so all in its folder are. */
static icepin_status note_dataset(Ownership *ownership, const char *name, const char *folder,
                                  icepin_error *error) {
    bool overlaps = false;
    TRY(note_overlap(ownership, folder, &overlaps, error));
    if (!overlaps)
        return ICEPIN_OK;
    TRY(purge_resolve(ownership->context, &ownership->scratch, folder, &folder, error));
    Slice start;
    TRY(key_of(ownership, folder, &start, error));
    ownership->other = name;
    for (size_t i = 0; ownership_encloses(ownership, folder) && i < ownership->places.count; i++) {
        Slice place = interner_get(&ownership->places, i);
        if (slice_starts_with(place, start) && place.size > start.size &&
            place.data[start.size] == '/')
            TRY(hold_file(ownership, i, error));
    }
    return ICEPIN_OK;
}

icepin_status ownership_note_other(Ownership *ownership, const char *name,
                                   const icepin_entry *entry, const json_t *json,
                                   icepin_error *error) {
    bool overlaps = false;
    arena_reset(&ownership->scratch);
    if (!json)
        return note_dataset(ownership, name, entry->location, error);
    TRY(note_overlap(ownership, json_text(json, "location"), &overlaps, error));
    TRY(note_overlap(ownership, entry->location, &overlaps, error));
    for (size_t i = 0; i < COUNT_OF(folder_properties); i++)
        TRY(note_overlap(ownership, property_of(json, folder_properties[i]), &overlaps, error));
    return overlaps || reach_may_borrow(json) || has_moved(json)
               ? share_with(ownership, name, entry->location, json, error)
               : ICEPIN_OK;
}

void ownership_close(Ownership *ownership) {
    interner_free(&ownership->own.opened);
    interner_free(&ownership->others.opened);
    interner_free(&ownership->metadata_folders);
    interner_free(&ownership->names);
    interner_free(&ownership->places);
    buffer_free(&ownership->files);
    arena_free(&ownership->scratch);
    arena_free(&ownership->arena);
}
