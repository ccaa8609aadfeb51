#include "expire/strays.h"

#include "drop/purge.h"
#include "expire/departed.h"
#include "storage/glob.h"

typedef struct Lister {
    Io io;
    StrayScope scope;
    Arena *arena;
    const char *location;
    Interner searched; /* Resolved folders. */
    Buffer files;
    Buffer folders;
} Lister;

/* An index root has a folder for each table's UUID. */
static bool is_index_folder(const char *name) {
    return strlen(name) == UUID_TEXT_SIZE - 1 && uuid_is_plain(name);
}

/* A table, an index and a Lance dataset each have such a folder. */
static bool is_anothers(Listing listing) {
    for (size_t i = 0; i < listing.count; i++)
        if (listing.entries[i].is_folder && (strcmp(listing.entries[i].name, "metadata") == 0 ||
                                             strcmp(listing.entries[i].name, "_versions") == 0 ||
                                             strcmp(listing.entries[i].name, "_delta_log") == 0))
            return true;
    return false;
}

static bool is_bookkeeping(const char *name) {
    return strcmp(name, "version-hint.text") == 0 || departed_is_note(name);
}

/* `root` is the resolved folder that the search began in, or NULL if it begins here. */
static icepin_status search(Lister *lister, const char *folder, const char *root,
                            icepin_error *error) {
    size_t known = lister->searched.count;
    const char *place, *path;
    Listing listing;
    TRY(context_check_cancelled(lister->io.context, error));
    TRY(purge_resolve(lister->io.context, lister->arena, folder, &place, error));
    if (root && !purge_lies_within(place, root))
        return ICEPIN_OK;
    TRY(interner_add(&lister->searched, slice_of(place), &(size_t){0}, error));
    if (lister->searched.count == known)
        return ICEPIN_OK;
    TRY(storage_list(lister->io, folder, lister->arena, &listing, error));
    bool is_whole_table = lister->scope == STRAYS_ALL && path_is_same(folder, lister->location);
    if (!is_whole_table && is_anothers(listing))
        return ICEPIN_OK;
    if (root)
        TRY(buffer_append(&lister->folders, &folder, sizeof folder, error));
    for (const FolderEntry *entry = listing.entries; listing.count-- > 0; entry++) {
        if ((lister->scope != STRAYS_ALL && glob_is_hidden(entry->name)) ||
            (entry->is_folder ? is_index_folder : is_bookkeeping)(entry->name))
            continue;
        TRY(path_join(lister->arena, folder, entry->name, &path, error));
        TRY(entry->is_folder ? search(lister, path, root ? root : place, error)
                             : buffer_append(&lister->files, &path, sizeof path, error));
    }
    return ICEPIN_OK;
}

static icepin_status search_root(Lister *lister, const char *folder, Strays *out,
                                 icepin_error *error) {
    bool is_wanted = lister->scope == STRAYS_ALL || purge_lies_within(folder, lister->location);
    if (is_wanted && storage_can_list_now(lister->io.context, folder))
        return search(lister, folder, NULL, error);
    out->unlisted = folder;
    out->is_unlistable |= is_wanted;
    return ICEPIN_OK;
}

static icepin_status search_all(Lister *lister, const LoadedTable *table, Strays *out,
                                icepin_error *error) {
    static const char *const kinds[] = {"data", "metadata"};
    TRY(path_absolute(lister->arena, table->metadata.location, &lister->location, error));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char **folders = &out->own_folders[2 * i];
        TRY(path_join(lister->arena, lister->location, kinds[i], &folders[0], error));
        TRY(metadata_write_folder(table->json, kinds[i], lister->arena, &folders[1], error));
    }
    for (size_t i = 0; i < COUNT_OF(out->own_folders); i++)
        TRY(search_root(lister, out->own_folders[i], out, error));
    if (lister->scope == STRAYS_ALL && !out->unlisted)
        TRY(search_root(lister, lister->location, out, error));
    TRY(BUFFER_KEEP(&lister->files, lister->arena, out->files, out->file_count, error));
    return BUFFER_KEEP(&lister->folders, lister->arena, out->folders, out->folder_count, error);
}

bool strays_is_in_own_folder(const Strays *strays, const char *path) {
    for (size_t i = 0; i < COUNT_OF(strays->own_folders); i++)
        if (purge_lies_within(path, strays->own_folders[i]))
            return true;
    return false;
}

icepin_status strays_list(icepin_context *context, const LoadedTable *table, StrayScope scope,
                          Arena *arena, Strays *out, icepin_error *error) {
    Buffer empty = {.allocator = arena->allocator};
    Lister lister = {{context}, scope, arena, NULL, interner_make(arena->allocator), empty, empty};
    *out = (Strays){scope};
    icepin_status status = search_all(&lister, table, out, error);
    interner_free(&lister.searched);
    buffer_free(&lister.files);
    buffer_free(&lister.folders);
    return status;
}
