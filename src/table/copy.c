/* A table in a catalog that is the copy of another: see iceberg/copy.h. */
#include "iceberg/copy.h"
#include "table/table.h"

/* A caller who maps the table's location has said where it lies. */
static bool is_mapped(const TableState *state) {
    for (size_t i = 0; i < state->callers_map.count; i++)
        if (path_within(state->metadata->location, state->callers_map.mappings[i].from))
            return true;
    return false;
}

icepin_status table_adopt_copy(TableState *state, const char **folder, icepin_error *error) {
    *folder = NULL;
    if (is_mapped(state))
        return ICEPIN_OK;
    TRY(copy_find_folder((Io){state->context}, state->metadata_location, state->metadata,
                         &state->arena, folder, error));
    /* A catalog knows indexes by the table's UUID, so its pointers are the original's. */
    if (*folder)
        state->indexes.catalog = NULL;
    return ICEPIN_OK;
}

icepin_status table_refuse_copy(const TableState *state, icepin_error *error) {
    if (!state->catalog || is_mapped(state))
        return ICEPIN_OK;
    return copy_refuse((Io){state->context}, state->catalog->database_file, state->name,
                       state->metadata_location, state->metadata, error);
}
