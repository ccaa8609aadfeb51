#include "indexing/files.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/hash.h"
#include "base/text.h"
#include "index/types/registry.h"

icepin_status index_check_table(const TableState *table, icepin_error *error) {
    if (!table->metadata)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s is not an Iceberg table, and plain files cannot be indexed", table->name);
    if (table->metadata->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s: encryption is not supported, and an index would hold the keys unencrypted",
                    table->name);
    if (!table->indexes.table_uuid)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s has no table-uuid to tie an index to; any commit by a current Iceberg "
                    "library adds one",
                    table->name);
    if (!text_is_utf8(slice_of(table->indexes.folder)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the index root must be UTF-8; choose another with %s",
                    advice(table->context->front_end, ADVICE_INDEX_ROOT));
    return table_refuse_copy(table, error);
}

icepin_status index_files_folder(const TableState *table, const IndexRef *ref,
                                 const IndexMetadata *metadata, Arena *arena, IndexFolder *out,
                                 icepin_error *error) {
    const char *path, *recorded;
    TRY(index_store_folder(&table->indexes, ref, arena, &path, error));
    TRY(path_join(arena, path, metadata->uuid, &path, error));
    TRY(path_join(arena, metadata->location, metadata->uuid, &recorded, error));
    return index_folder_open(table->context, path, recorded, out, error);
}

/* Whether the index's folder can be reached only through a mapping of the caller's. */
static bool is_mapped(const TableState *table, const IndexRef *ref) {
    for (size_t i = 0; i < table->callers_map.count; i++) {
        const icepin_path_mapping *mapping = &table->callers_map.mappings[i];
        bool maps_table = table->catalog && path_within(table->metadata->location, mapping->from);
        if (path_within(ref->location, mapping->from) ||
            (maps_table && path_within(ref->location, mapping->to)))
            return true;
    }
    return false;
}

icepin_status index_files_find(const TableState *table, const char *name, Arena *arena,
                               IndexRef *out, icepin_error *error) {
    TRY(table_refuse_copy(table, error));
    TRY(index_store_find(&table->indexes, name, arena, out, error));
    if (is_mapped(table, out))
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "the index '%s' is reached through a path mapping, and nothing is deleted through one; "
            "change it where it lies, without %s",
            name, advice(table->context->front_end, ADVICE_PATH_MAP));
    return index_store_check_owner(&table->indexes, out, error);
}

icepin_status index_files_check_free(const TableState *table, const char *name, Arena *arena,
                                     IndexRef *base, icepin_error *error) {
    TRY(index_store_look(&table->indexes, name, arena, base, error));
    if (base->location)
        return FAIL(error, ICEPIN_ALREADY_EXISTS,
                    "%s already has an index '%s'; choose another name, or drop that index first",
                    table->name, name);
    return ICEPIN_OK;
}

icepin_status index_files_check_type(const IndexView *view, icepin_error *error) {
    if (!index_type_is_supported(view->metadata.type, view->metadata.transform))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the index '%s' is of type %s, which icepin does not alter", view->ref.name,
                    view->metadata.type);
    return ICEPIN_OK;
}

icepin_status index_files_check_own(const IndexView *view, icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    const char *name = view->ref.name,
               *owner = index_metadata_property(metadata, INDEX_OWNER_PROPERTY),
               *holder = view->ref.is_in_catalog ? INDEX_OWNER_CATALOG : INDEX_OWNER_STORAGE;
    if (strcasecmp(metadata->table_uuid, view->table->metadata->uuid) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the index '%s' belongs to another table, whose UUID is %s", name,
                    metadata->table_uuid);
    if (!uuid_is_plain(metadata->uuid))
        return FAIL(error, ICEPIN_CORRUPT,
                    "the index '%s' has the UUID '%s', which cannot name a folder", name,
                    metadata->uuid);
    if (owner && strcmp(owner, holder) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the index '%s' has the " INDEX_OWNER_PROPERTY
                    " '%s' but was found through the %s, and only its owner changes it",
                    name, owner, holder);
    return ICEPIN_OK;
}

/* Which of an index's earlier metadata files go. */
typedef struct Pruning {
    const IndexView *view;
    uint64_t last_number;
    const char *spared;    /* The name of a file, or NULL. */
    const IndexEdit *edit; /* Unless it is NULL, only those with a model that it does not keep. */
} Pruning;

static bool is_unwanted(const Pruning *pruning, const IndexMetadata *earlier) {
    const IndexMetadata *now = &pruning->view->metadata;
    bool is_unwanted = !pruning->edit;
    for (size_t i = 0; !is_unwanted && i < index_part_count(earlier); i++) {
        const IndexPart *part = index_part_at(earlier, i);
        is_unwanted =
            index_part_has_model(part) && !index_edit_keeps_model(pruning->edit, now, part);
    }
    /* One folder can also hold the metadata of a later index of the name, or of another catalog's.
     */
    return is_unwanted && strcmp(earlier->uuid, now->uuid) == 0;
}

static icepin_status prune_file(const Pruning *pruning, const char *path, icepin_error *error) {
    Io io = pruning->view->table->indexes.io;
    SCOPED(arena_free) Arena arena = {.allocator = &io.context->allocator};
    SCOPED(buffer_free) Buffer text = {.allocator = arena.allocator};
    IndexMetadata metadata;
    icepin_status status = storage_read_file(io, path, &text, error);
    if (status == ICEPIN_OK)
        status = index_metadata_parse(buffer_slice(&text), &arena, &metadata, error);
    if (status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED)
        return ICEPIN_OK;
    if (status != ICEPIN_OK || !is_unwanted(pruning, &metadata))
        return status;
    if (!pruning->view->ref.is_in_catalog)
        return storage_write_file(io.context, path, slice_of(""), WRITE_REPLACE, error);
    return storage_remove(io.context, path, error);
}

/* False for a name that is no version of the view's kind. */
static bool number_of(const IndexView *view, const char *name, uint64_t *out) {
    *out = view->ref.is_in_catalog ? 0 : index_store_version(name);
    return view->ref.is_in_catalog ? index_store_file_number(name, out) : *out > 0;
}

static icepin_status prune_folder(const Pruning *pruning, Arena *arena, icepin_error *error) {
    const IndexView *view = pruning->view;
    const char *folder, *path;
    Listing listing;
    TRY(path_parent(arena, view->ref.location, &folder, error));
    TRY(storage_list(view->table->indexes.io, folder, arena, &listing, error));
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        uint64_t number;
        if (!number_of(view, name, &number) || number > pruning->last_number ||
            texts_equal(name, pruning->spared))
            continue;
        TRY(path_join(arena, folder, name, &path, error));
        TRY(prune_file(pruning, path, error));
    }
    return ICEPIN_OK;
}

static void prune(Pruning pruning, Arena *arena) {
    icepin_context *context = pruning.view->table->context;
    icepin_error error;
    if (!storage_keeps_files(context, pruning.view->ref.location) &&
        prune_folder(&pruning, arena, &error) != ICEPIN_OK)
        context_warn(context, "old metadata files of the index were left behind: %s",
                     error.message);
}

void index_files_prune_metadata(const IndexView *view, uint64_t kept, Arena *arena) {
    uint64_t replaced;
    (void)number_of(view, path_name(view->ref.location), &replaced);
    if (view->ref.is_in_catalog && replaced >= kept)
        prune((Pruning){view, kept > 0 ? replaced - kept : UINT64_MAX}, arena);
}

icepin_status index_files_delete_metadata(const IndexView *view, Arena *arena,
                                          icepin_error *error) {
    TRY(prune_folder(&(Pruning){view, UINT64_MAX, path_name(view->ref.location)}, arena, error));
    return storage_remove(view->table->context, view->ref.location, error);
}

void index_files_scrub_metadata(const IndexView *view, const IndexEdit *edit, bool is_replaced,
                                Arena *arena) {
    const char *name = path_name(view->ref.location);
    uint64_t number;
    if (number_of(view, name, &number))
        prune((Pruning){view, number, is_replaced ? NULL : name, edit}, arena);
}

typedef struct FolderDeletion {
    icepin_context *context;
    const char *folder;
} FolderDeletion;

/* Nothing from here on allocates, since it must work also after memory has run out. */

static bool join(char out[PATH_MAX], const char *folder, const char *name) {
    return snprintf(out, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static icepin_status delete_entry(void *state, const char *name, bool is_folder,
                                  icepin_error *error) {
    (void)error;
    const FolderDeletion *deletion = state;
    char path[PATH_MAX];
    if (!is_folder && join(path, deletion->folder, name))
        storage_discard(deletion->context, path);
    return ICEPIN_OK;
}

/* Removing a folder fails if it is not empty, which is the point. */
static bool remove_if_empty(icepin_context *context, const char *folder) {
    return storage_remove(context, folder, NULL) == ICEPIN_OK;
}

void index_files_delete(const TableState *table, const char *folder, const char *uuid) {
    icepin_context *context = table->context;
    char path[PATH_MAX];
    icepin_error error;
    if (!join(path, folder, uuid))
        return;
    const char *setting = storage_keeps_files(context, path);
    if (setting) {
        context_warn(context, "no file was deleted from %s, because of the setting %s", path,
                     setting);
        return;
    }
    if (storage_visit((Io){context}, path, delete_entry, &(FolderDeletion){context, path},
                      &error) != ICEPIN_OK)
        context_warn(context, "files that are of no more use were left behind: %s", error.message);
    remove_if_empty(context, path);
    if (!join(path, folder, "metadata") || !remove_if_empty(context, path))
        return;
    /* Upward: the index's folder, the table's folder of indexes, and a root inside the table. */
    for (int level = 0; level < 3; level++) {
        *strrchr(path, '/') = '\0';
        const char *inside = path_within(path, table->folder);
        if ((level == 2 && (!inside || strcmp(inside, "/_index") != 0)) || !strchr(path, '/') ||
            !remove_if_empty(context, path))
            return;
    }
}
