#include <strings.h>

#include "base/hash.h"
#include "icepin/index.h"
#include "maintain/index_files.h"
#include "query/index_view.h"

/* Whether the index's folder can be reached only through a mapping of the caller's. */
static bool is_mapped(const TableState *table, const IndexRef *ref) {
    for (size_t i = 0; i < table->callers_map.count; i++) {
        const icepin_path_mapping *mapping = &table->callers_map.mappings[i];
        bool maps_table =
            table->indexes.catalog && path_within(table->metadata->location, mapping->from);
        if (path_within(ref->location, mapping->from) ||
            (maps_table && path_within(ref->location, mapping->to)))
            return true;
    }
    return false;
}

/* Reads what the index's files can be told by. An index whose metadata is damaged can still be
 * dropped, but then `*uuid` is NULL and its files stay. */
static icepin_status read_uuid(const TableState *table, const IndexRef *ref, Arena *arena,
                               const char **uuid, icepin_error *error) {
    IndexView view;
    icepin_error failure;
    icepin_status status = index_view_read(&view, table, table->indexes.io, ref, arena, &failure);
    *uuid = NULL;
    if (status == ICEPIN_CORRUPT || status == ICEPIN_NOT_FOUND)
        return ICEPIN_OK;
    if (status != ICEPIN_OK)
        return error_copy(error, &failure);
    if (strcasecmp(view.metadata.type, INDEX_TYPE_SCALAR) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the index '%s' is of type %s, which icepin does not alter", ref->name,
                    view.metadata.type);
    if (uuid_is_plain(view.metadata.uuid) &&
        strcasecmp(view.metadata.table_uuid, table->metadata->uuid) == 0)
        *uuid = view.metadata.uuid;
    return ICEPIN_OK;
}

static icepin_status drop(const TableState *table, const char *name, Arena *arena,
                          icepin_error *error) {
    IndexRef ref;
    const char *uuid, *folder;
    TRY(index_store_find(&table->indexes, name, arena, &ref, error));
    if (is_mapped(table, &ref))
        return FAIL(
            error, ICEPIN_INVALID_ARGUMENT,
            "the index '%s' is reached through a path mapping, and nothing is deleted through one",
            name);
    TRY(read_uuid(table, &ref, arena, &uuid, error));
    TRY(index_store_folder(&table->indexes, &ref, arena, &folder, error));
    TRY(index_store_swap(&table->indexes, &ref, (Slice){0}, arena, error));
    if (ref.is_in_catalog)
        storage_discard(table->context, ref.location);
    if (uuid)
        index_files_delete(table, folder, uuid);
    else
        context_warn(table->context,
                     "the index's metadata was damaged, so its files were left in %s", folder);
    return ICEPIN_OK;
}

icepin_status icepin_index_drop(icepin_table *table, const char *name, icepin_error *error) {
    TableState *state = table_state_of(table);
    Arena arena = {.allocator = &state->context->allocator};
    icepin_status status = drop(state, name, &arena, error);
    if (status == ICEPIN_CONFLICT)
        status = drop(state, name, &arena, error);
    arena_free(&arena);
    table_state_release(state);
    return status;
}
