#include "drop/ownership.h"

#include <strings.h>

#include "drop/purge.h"
#include "iceberg/locate.h"
#include "iceberg/metadata_json.h"

/* The last two are older names of the one before. */
static const char *const folder_properties[] = {"write.metadata.path", "write.data.path",
                                                "write.object-storage.path",
                                                "write.folder-storage.path"};

static const char *property_of(const json_t *json, const char *key) {
    const char *value = json_text(json_member(json, "properties"), key);
    return value && *value ? value : NULL;
}

/* The spellings of S3's scheme are alike, and a local path has none left. */
static Slice key_of(const char *place) {
    return slice_of(text_starts_with(place, "s3") ? place + strcspn(place, ":") : place);
}

static bool is_inside(const Estate *estate, const char *place) {
    for (size_t i = 0; i < estate->folder_count; i++)
        if (purge_lies_within(place, estate->folders[i]))
            return true;
    return false;
}

/* A folder counts under both its spellings, since one that is gone cannot be resolved. */
static icepin_status add_folder(Estate *estate, const char *folder, icepin_error *error) {
    const char **room = estate->folders + estate->folder_count;
    estate->folder_count += 2;
    TRY(path_absolute(&estate->arena, folder, &room[0], error));
    return purge_resolve(&estate->arena, folder, &room[1], error);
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
static icepin_status find_folders(Estate *estate, icepin_error *error) {
    const char *location = json_text(estate->json, "location"), *folder;
    TRY(add_folder(estate, location, error));
    for (int i = 0; i < 2; i++) { /* Either may be a link. */
        TRY(path_join(&estate->arena, location, i ? "data" : "metadata", &folder, error));
        TRY(add_folder(estate, folder, error));
    }
    for (size_t i = 0; i < (has_moved(estate->json) ? 1 : COUNT_OF(folder_properties)); i++)
        if ((folder = property_of(estate->json, folder_properties[i])))
            TRY(add_folder(estate, folder, error));
    return ICEPIN_OK;
}

/* Beside a folder "data" lies the metadata of the table that has written to it. */
static icepin_status note_shelf(Estate *estate, FileRole role, const char *place,
                                icepin_error *error) {
    const char *shelf = NULL, *data = NULL;
    size_t number;
    for (const char *at = place; role == ROLE_CONTENT && (at = strstr(at, "/data/")); at++)
        data = at;
    if (data)
        TRY(arena_format(&estate->scratch, &shelf, error, "%.*s/metadata", (int)(data - place),
                         place));
    else if (role != ROLE_CONTENT)
        TRY(path_parent(&estate->scratch, place, &shelf, error));
    return shelf ? interner_add(&estate->shelves, slice_of(shelf), &number, error) : ICEPIN_OK;
}

static icepin_status add_file(void *state, FileRole role, const char *path, icepin_error *error) {
    Estate *estate = state;
    EstateFile file = {.role = role};
    size_t known = estate->places.count, number;
    const char *place;
    arena_reset(&estate->scratch);
    TRY(purge_place(&estate->scratch, path, &place, error));
    TRY(interner_add(&estate->places, key_of(place), &number, error));
    if (number < known)
        return ICEPIN_OK;
    if (role != ROLE_METADATA && !is_inside(estate, place))
        file.hold = HOLD_OUTSIDE;
    else if (role == ROLE_CONTENT && !reach_may_collect(estate->json))
        file.hold = HOLD_UNCOLLECTED;
    else
        TRY(note_shelf(estate, role, place, error));
    TRY(arena_text(&estate->arena, path, &file.path, error));
    return buffer_append(&estate->files, &file, sizeof file, error);
}

static icepin_status hold_file(Estate *estate, size_t number, icepin_error *error) {
    EstateFile *file = &BUFFER_ITEMS(&estate->files, EstateFile)[number];
    if (file->hold != HOLD_NONE)
        return ICEPIN_OK;
    file->hold = HOLD_SHARED;
    return estate->sharer ? ICEPIN_OK
                          : arena_text(&estate->arena, estate->other, &estate->sharer, error);
}

static icepin_status find_file(Estate *estate, const char *path, size_t *number, bool *is_named,
                               icepin_error *error) {
    const char *place;
    arena_reset(&estate->scratch);
    TRY(purge_place(&estate->scratch, path, &place, error));
    *is_named = interner_find(&estate->places, key_of(place), number);
    return ICEPIN_OK;
}

static icepin_status share_file(void *estate, FileRole role, const char *path,
                                icepin_error *error) {
    (void)role;
    size_t number;
    bool is_named;
    TRY(find_file(estate, path, &number, &is_named, error));
    return is_named ? hold_file(estate, number, error) : ICEPIN_OK;
}

static icepin_status share_with(Estate *estate, const char *other, const char *file,
                                const json_t *json, icepin_error *error) {
    estate->other = other;
    return purge_reach_other(&estate->others, file, json, error);
}

/* Whether it is a version of this table that has fallen out of the log. */
static bool is_ancestor(const Estate *estate, const json_t *json) {
    const char *ours = json_text(estate->json, "table-uuid"),
               *theirs = json_text(json, "table-uuid");
    const json_t *oldest = json_array_get(json_member(estate->json, "metadata-log"), 0),
                 *since = oldest ? json_member(oldest, "timestamp-ms")
                                 : json_member(estate->json, "last-updated-ms");
    return (!ours || !theirs || strcasecmp(ours, theirs) == 0) &&
           json_integer_value(json_member(json, "last-updated-ms")) < json_integer_value(since);
}

/* Any other version with this table's UUID may be current in another catalog. The names in its log
 * are added to `passed`, since a catalog that has it has moved on from those. */
static icepin_status read_stranger(Estate *estate, const char *file, Interner *passed,
                                   icepin_error *error) {
    json_t *json = NULL;
    size_t number;
    icepin_status status = metadata_json_read(estate->others.io, file, &json, error);
    if (status != ICEPIN_OK)
        return purge_is_out_of_reach(status) ? ICEPIN_OK : status;
    const json_t *log = json_member(json, "metadata-log");
    for (size_t i = 0; i < json_array_size(log); i++) {
        const char *earlier = json_text(json_array_get(log, i), "metadata-file");
        if (earlier)
            TRY_OR_DONE(interner_add(passed, slice_of(path_name(earlier)), &number, error));
    }
    if (is_ancestor(estate, json))
        goto done;
    estate->has_neighbour = true;
    status = share_with(estate, file, file, json, error);
done:
    json_decref(json);
    return status;
}

/* The newest come first, so that most of the others need not be read. */
static icepin_status search_shelf(Estate *estate, Slice shelf, icepin_error *error) {
    Arena arena = {.allocator = estate->arena.allocator};
    Interner passed = interner_make(arena.allocator);
    Listing listing;
    const char *folder, *file;
    icepin_status status;
    TRY_OR_DONE(ARENA_COPY(&arena, folder, shelf.data, shelf.size, error));
    TRY_OR_DONE(storage_list(estate->others.io, folder, &arena, &listing, error));
    while (listing.count-- > 0) {
        const FolderEntry *entry = &listing.entries[listing.count];
        size_t number;
        bool is_named;
        if (entry->is_folder || !locate_is_metadata(entry->name) ||
            interner_find(&passed, slice_of(entry->name), &number))
            continue;
        TRY_OR_DONE(path_join(&arena, folder, entry->name, &file, error));
        TRY_OR_DONE(find_file(estate, file, &number, &is_named, error));
        if (!is_named)
            TRY_OR_DONE(read_stranger(estate, file, &passed, error));
    }
done:
    interner_free(&passed);
    arena_free(&arena);
    return purge_is_out_of_reach(status) ? ICEPIN_OK : status;
}

icepin_status estate_open(Estate *estate, icepin_context *context, const char *file,
                          const json_t *json, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    Io io = {context, .in_passing = true};
    *estate = (Estate){.context = context,
                       .json = json,
                       .arena.allocator = allocator,
                       .scratch.allocator = allocator,
                       .files.allocator = allocator,
                       .places = interner_make(allocator),
                       .shelves = interner_make(allocator),
                       .own = {io, add_file, estate, interner_make(allocator)},
                       .others = {io, share_file, estate, interner_make(allocator)}};
    TRY(find_folders(estate, error));
    TRY(reach_table(&estate->own, file, json, error));
    /* A table without snapshots names nothing that another could need. */
    if (json_array_size(json_member(json, "snapshots")) == 0)
        return ICEPIN_OK;
    for (size_t i = 0; i < estate->shelves.count; i++)
        TRY(search_shelf(estate, interner_get(&estate->shelves, i), error));
    return ICEPIN_OK;
}

static icepin_status note_overlap(Estate *estate, const char *folder, bool *overlaps,
                                  icepin_error *error) {
    if (!folder)
        return ICEPIN_OK;
    TRY(purge_resolve(&estate->scratch, folder, &folder, error));
    for (size_t i = 0; i < estate->folder_count; i++)
        *overlaps |=
            path_within(folder, estate->folders[i]) || path_within(estate->folders[i], folder);
    estate->has_neighbour |= *overlaps;
    return ICEPIN_OK;
}

/* Nothing says which files are a dataset's, so all in its folder are. */
static icepin_status meet_dataset(Estate *estate, const char *name, const char *folder,
                                  icepin_error *error) {
    bool overlaps = false;
    TRY(note_overlap(estate, folder, &overlaps, error));
    if (!overlaps)
        return ICEPIN_OK;
    TRY(purge_resolve(&estate->scratch, folder, &folder, error));
    Slice start = key_of(folder);
    estate->other = name;
    for (size_t i = 0; is_inside(estate, folder) && i < estate->places.count; i++) {
        Slice place = interner_get(&estate->places, i);
        if (slice_starts_with(place, start) && place.size > start.size &&
            place.data[start.size] == '/')
            TRY(hold_file(estate, i, error));
    }
    return ICEPIN_OK;
}

icepin_status estate_meet(Estate *estate, const char *name, const icepin_entry *entry,
                          const json_t *json, icepin_error *error) {
    bool overlaps = false;
    arena_reset(&estate->scratch);
    if (!json)
        return meet_dataset(estate, name, entry->location, error);
    TRY(note_overlap(estate, json_text(json, "location"), &overlaps, error));
    TRY(note_overlap(estate, entry->location, &overlaps, error));
    for (size_t i = 0; i < COUNT_OF(folder_properties); i++)
        TRY(note_overlap(estate, property_of(json, folder_properties[i]), &overlaps, error));
    return overlaps || reach_may_borrow(json) || has_moved(json)
               ? share_with(estate, name, entry->location, json, error)
               : ICEPIN_OK;
}

void estate_close(Estate *estate) {
    interner_free(&estate->own.opened);
    interner_free(&estate->others.opened);
    interner_free(&estate->shelves);
    interner_free(&estate->places);
    buffer_free(&estate->files);
    arena_free(&estate->scratch);
    arena_free(&estate->arena);
}
