#include "indexing/inventory.h"

#include <strings.h>

#include "base/text.h"
#include "catalog/entry.h"
#include "indexing/files.h"

typedef struct UuidKey {
    uint8_t bytes[64];
    size_t size;
} UuidKey;

/* Texts that are cut to one key can only make a table seem present. */
static UuidKey key_of(const char *uuid) {
    UuidKey key = {0};
    for (; key.size < sizeof key.bytes && uuid[key.size]; key.size++) {
        uint8_t byte = (uint8_t)uuid[key.size];
        key.bytes[key.size] = is_letter(byte) ? byte | 0x20 : byte;
    }
    return key;
}

bool inventory_has_table(const Inventory *inventory, const char *uuid) {
    UuidKey key = key_of(uuid);
    return interner_find(&inventory->uuids, (Slice){key.bytes, key.size}, &(size_t){0});
}

static icepin_status note_uuid(Inventory *inventory, const char *uuid, icepin_error *error) {
    UuidKey key = key_of(uuid ? uuid : "");
    return interner_add(&inventory->uuids, (Slice){key.bytes, key.size}, &(size_t){0}, error);
}

static icepin_status note_doubt(Inventory *inventory, const char *table,
                                const icepin_error *failure, icepin_error *error) {
    if (!index_failure_is_own(failure->status))
        return error_copy(error, failure);
    if (inventory->doubt.status == ICEPIN_OK)
        error_set(&inventory->doubt, failure->status, "it may be of %s, which cannot be read: %s",
                  table, failure->message);
    return ICEPIN_OK;
}

static icepin_status add_pointer(void *state, const IndexPointer *pointer, icepin_error *error) {
    Inventory *inventory = state;
    Arena *arena = &inventory->arena;
    FoundIndex found = {{{inventory->catalog->context}, inventory->catalog},
                        {.is_in_catalog = true},
                        pointer->is_shared};
    TRY(arena_text(arena, pointer->table_uuid, &found.store.table_uuid, error));
    TRY(arena_text(arena, pointer->name, &found.ref.name, error));
    TRY(arena_text(arena, pointer->location, &found.ref.location, error));
    TRY(index_store_folder(&found.store, &found.ref, arena, &found.store.folder, error));
    TRY(path_parent(arena, found.store.folder, &found.store.folder, error));
    return buffer_append(&inventory->found, &found, sizeof found, error);
}

static icepin_status add_table(void *state, icepin_name name, const icepin_entry *listed,
                               icepin_error *error) {
    Inventory *inventory = state;
    SCOPED(arena_free) Arena scratch = catalog_scratch(inventory->catalog);
    json_auto_t *json = NULL;
    icepin_entry entry;
    icepin_error failure;
    KnownTable table;
    if (!entry_is_table(listed))
        return ICEPIN_OK;
    TRY(name_spell(name, &inventory->arena, &table.name, error));
    failure.status = entry_inspect(inventory->catalog, name, &scratch, &entry, &json, &failure);
    if (index_failure_is_own(failure.status))
        context_warn(inventory->catalog->context, "%s cannot be read: %s", table.name,
                     failure.message);
    if (failure.status != ICEPIN_OK)
        return note_doubt(inventory, table.name, &failure, error);
    TRY(arena_text(&inventory->arena, json_text(json, "table-uuid"), &table.uuid, error));
    TRY(note_uuid(inventory, table.uuid, error));
    return table.uuid ? buffer_append(&inventory->tables, &table, sizeof table, error) : ICEPIN_OK;
}

static bool is_pointed_to(const Inventory *inventory, const IndexStore *store,
                          const IndexRef *ref) {
    const FoundIndex *found = BUFFER_ITEMS(&inventory->found, FoundIndex);
    for (size_t i = 0; ref->is_in_catalog && i < BUFFER_COUNT(&inventory->found, FoundIndex); i++)
        if (strcmp(found[i].ref.name, ref->name) == 0 &&
            strcmp(found[i].store.table_uuid, store->table_uuid) == 0)
            return true;
    return false;
}

static icepin_status add_folder(Inventory *inventory, const char *uuid, icepin_error *error) {
    IndexStore store = {{inventory->catalog->context}, .table_uuid = uuid};
    IndexRefs refs;
    TRY(path_join(&inventory->arena, inventory->root, uuid, &store.folder, error));
    TRY(index_store_list(&store, &inventory->arena, &refs, error));
    for (size_t i = 0; i < refs.count; i++)
        if (!is_pointed_to(inventory, &store, &refs.items[i]))
            TRY(buffer_append(&inventory->found, &(FoundIndex){store, refs.items[i]},
                              sizeof(FoundIndex), error));
    return ICEPIN_OK;
}

icepin_status inventory_open(Inventory *inventory, icepin_catalog *catalog, const char *index_root,
                             icepin_error *error) {
    Arena *arena = &inventory->arena;
    Buffer empty = {.allocator = &catalog->context->allocator};
    const char *root =
        index_root ? index_root : catalog_property(catalog, ICEPIN_INDEX_ROOT_PROPERTY);
    Listing folders = {0};
    *inventory = (Inventory){catalog, NULL,  catalog_scratch(catalog),
                             empty,   empty, interner_make(empty.allocator)};
    if (catalog->list_all_indexes)
        TRY(catalog->list_all_indexes(catalog->backend.state, add_pointer, inventory, error));
    if (root && *root) {
        TRY(path_absolute(arena, root, &inventory->root, error));
        TRY(storage_list((Io){catalog->context}, inventory->root, arena, &folders, error));
    }
    TRY(entry_visit_all(catalog, (icepin_name){0}, SIZE_MAX, arena, add_table, inventory, error));
    for (size_t i = 0; i < folders.count; i++) {
        const char *uuid = folders.entries[i].name;
        if (folders.entries[i].is_folder && uuid_is_plain(uuid) &&
            !inventory_has_table(inventory, uuid))
            TRY(add_folder(inventory, uuid, error));
    }
    return ICEPIN_OK;
}

void inventory_close(Inventory *inventory) {
    interner_free(&inventory->uuids);
    buffer_free(&inventory->found);
    buffer_free(&inventory->tables);
    arena_free(&inventory->arena);
}

static icepin_status note_location(void *state, const char *location, icepin_error *error) {
    Inventory *inventory = state;
    SCOPED(arena_free) Arena scratch = catalog_scratch(inventory->catalog);
    MetadataStamp stamp;
    icepin_error failure;
    failure.status = metadata_read_stamp((Io){inventory->catalog->context}, location, &scratch,
                                         &stamp, &failure);
    return failure.status == ICEPIN_OK ? note_uuid(inventory, stamp.uuid, error)
                                       : note_doubt(inventory, location, &failure, error);
}

/* One query gives all tables at once, so no rename can slip past it. */
static icepin_status confirm_tables(Inventory *inventory, icepin_error *error) {
    icepin_catalog *catalog = inventory->catalog;
    if (inventory->is_confirmed || !catalog->find_locations)
        return ICEPIN_OK;
    inventory->is_confirmed = true;
    return catalog->find_locations(catalog->backend.state, "", note_location, inventory, error);
}

/* These checks fail with the reason why the index must stay. */

static icepin_status check_no_successor(const IndexView *view, Arena *arena, icepin_error *error) {
    uint64_t own = 0, other = 0;
    IndexStore by_path = view->table->indexes;
    IndexRef newest;
    by_path.catalog = NULL;
    TRY(index_store_look(&by_path, view->ref.name, arena, &newest, error));
    (void)index_store_file_number(path_name(view->ref.location), &own);
    if (newest.location && index_store_file_number(path_name(newest.location), &other) &&
        other > own)
        return FAIL(error, ICEPIN_CONFLICT,
                    "its table has left this catalog, but another catalog may have written %s",
                    newest.location);
    return ICEPIN_OK;
}

/* Anyone who reaches the root may own an index on storage, and a server may hide a table. So its
 * table counts as gone only once the table's metadata has left storage too. */
static icepin_status check_purged(const Inventory *inventory, const IndexView *view, Arena *arena,
                                  icepin_error *error) {
    const char *catalog = index_metadata_property(&view->metadata, INDEX_CATALOG_PROPERTY),
               *folder = index_metadata_property(&view->metadata, INDEX_TABLE_FOLDER_PROPERTY),
               *path;
    Io io = view->table->indexes.io;
    Listing listing;
    if (view->ref.is_in_catalog || !folder ||
        !texts_equal(catalog, icepin_catalog_label(inventory->catalog)))
        return FAIL(error, ICEPIN_CONFLICT,
                    "its table is not in this catalog, and it may be another catalog's, or of a "
                    "table that is opened by path");
    TRY(storage_list(io, folder, arena, &listing, error));
    for (size_t i = listing.count; i-- > 0;) {
        MetadataStamp stamp;
        if (!strstr(listing.entries[i].name, ".metadata.json"))
            continue;
        TRY(path_join(arena, folder, listing.entries[i].name, &path, error));
        TRY(metadata_read_stamp(io, path, arena, &stamp, error));
        if (stamp.uuid && strcasecmp(stamp.uuid, view->metadata.table_uuid) == 0)
            return FAIL(error, ICEPIN_CONFLICT,
                        "its table is not to be seen in this catalog, but still lies at %s", path);
    }
    return ICEPIN_OK;
}

/* A pointer whose metadata file is gone, as it is once the table's whole folder has been deleted,
 * has nothing left to protect. */
static icepin_status check_gone(Inventory *inventory, const FoundIndex *found, LooseIndex *index,
                                Arena *arena, icepin_error *error) {
    IndexView *view = &index->view;
    icepin_status status =
        index_view_read(view, &index->table, found->store.io, &found->ref, arena, error);
    TRY(status == ICEPIN_NOT_FOUND && found->store.catalog ? ICEPIN_OK : status);
    TRY(confirm_tables(inventory, error));
    if (inventory_has_table(inventory, found->store.table_uuid))
        return FAIL(error, ICEPIN_CONFLICT,
                    "its table is in the catalog, but was not found under any name");
    if (inventory->doubt.status != ICEPIN_OK)
        return error_copy(error, &inventory->doubt);
    if (found->is_shared)
        return FAIL(error, ICEPIN_CONFLICT,
                    "its table has left this catalog, but another catalog has the index too");
    if (view->is_read) {
        TRY(index_files_check_type(view, error));
        TRY(index_files_check_own(view, error));
    }
    return found->store.catalog ? check_no_successor(view, arena, error)
                                : check_purged(inventory, view, arena, error);
}

icepin_status inventory_judge(Inventory *inventory, const FoundIndex *found, Arena *arena,
                              LooseIndex *out, icepin_error *error) {
    *out = (LooseIndex){{.uuid = found->store.table_uuid},
                        {.context = inventory->catalog->context,
                         .metadata = &out->table_metadata,
                         .indexes = found->store}};
    /* The table's own folder, if the index has the usual place in it. */
    TRY(path_parent(arena, found->store.folder, &out->table.folder, error));
    TRY(path_parent(arena, out->table.folder, &out->table.folder, error));
    icepin_status status = check_gone(inventory, found, out, arena, &out->reason);
    out->reason.status = status;
    out->presence = status == ICEPIN_OK ? ICEPIN_TABLE_GONE : ICEPIN_TABLE_UNKNOWN;
    return status == ICEPIN_OK || index_failure_is_own(status) ? ICEPIN_OK
                                                               : error_copy(error, &out->reason);
}
