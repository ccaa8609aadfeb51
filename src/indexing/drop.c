#include "indexing/drop.h"

#include "icepin/index.h"
#include "indexing/files.h"

typedef struct Drop {
    const TableState *table;
    const char *name;
    Arena arena;
    const char *uuid; /* Of the index that the first attempt found, if that could be read. */
} Drop;

/* An index whose metadata is damaged can still be dropped, and then `view` has only its `ref`. */
static icepin_status read_index(Drop *drop, IndexView *view, icepin_error *unread,
                                icepin_error *error) {
    const TableState *table = drop->table;
    IndexRef ref;
    TRY(index_files_find(table, drop->name, &drop->arena, &ref, error));
    icepin_status status =
        index_view_read(view, table, table->indexes.io, &ref, &drop->arena, unread);
    unread->status = status;
    if (status == ICEPIN_CORRUPT || status == ICEPIN_NOT_FOUND)
        return ICEPIN_OK;
    return status == ICEPIN_OK ? index_files_check_type(view, error) : error_copy(error, unread);
}

static icepin_status attempt(Drop *drop, bool is_first, icepin_error *error) {
    const TableState *table = drop->table;
    IndexView view;
    icepin_error obstacle;
    const char *folder;
    TRY(read_index(drop, &view, &obstacle, error));
    const char *uuid = obstacle.status == ICEPIN_OK ? view.metadata.uuid : NULL;
    if (is_first)
        drop->uuid = uuid;
    if (uuid && (!drop->uuid || strcmp(uuid, drop->uuid) != 0))
        return FAIL(error, ICEPIN_NO_SUCH_INDEX,
                    "another writer has dropped the index '%s' and created a new one of that name, "
                    "which stays",
                    drop->name);
    bool is_own = uuid && index_files_check_own(&view, &obstacle) == ICEPIN_OK;
    TRY(index_store_folder(&table->indexes, &view.ref, &drop->arena, &folder, error));
    TRY(index_store_swap(&table->indexes, &view.ref, (Slice){0}, &drop->arena, error));
    if (is_own)
        index_files_prune_metadata(&view, 0, &drop->arena);
    if (view.ref.is_in_catalog && !uuid)
        storage_discard(table->context, view.ref.location);
    if (is_own)
        index_files_delete(table, folder, uuid);
    else
        context_warn(table->context, "%s, so its files were left in %s",
                     uuid ? obstacle.message : "the index's metadata was damaged", folder);
    return ICEPIN_OK;
}

icepin_status index_drop(const TableState *table, const char *name, icepin_error *error) {
    Drop drop = {table, name, {.allocator = &table->context->allocator}};
    Backoff backoff = {0};
    icepin_status status;
    do
        status = attempt(&drop, backoff.pauses == 0, error);
    while (backoff_retry(&backoff, table->context, &status, error));
    arena_free(&drop.arena);
    return status;
}

icepin_status index_drop_files(const TableState *table, const IndexRef *ref, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &table->context->allocator};
    IndexView view;
    const char *folder;
    TRY(index_view_read(&view, table, table->indexes.io, ref, &arena, error));
    TRY(index_files_check_type(&view, error));
    TRY(index_files_check_own(&view, error));
    TRY(index_store_folder(&table->indexes, ref, &arena, &folder, error));
    index_files_prune_metadata(&view, 0, &arena);
    index_files_delete(table, folder, view.metadata.uuid);
    return ICEPIN_OK;
}

icepin_status icepin_index_drop(icepin_table *table, const char *name, icepin_error *error) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    return index_drop(state, name, error);
}
