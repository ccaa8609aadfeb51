/* The pointers to indexes are rows of icepin_indexes, under their table's UUID. */
#include "catalog/sql_database.h"

#define OF_TABLE " FROM icepin_indexes WHERE catalog_name = $1 AND table_uuid = $2"
#define NAMED OF_TABLE " AND index_name = $3"

static icepin_status list_indexes(void *state, icepin_index_key key,
                                  icepin_property_callback callback, void *callback_state,
                                  icepin_error *error) {
    SqlCall call;
    SqlStatement statement = {"SELECT index_name, metadata_location" OF_TABLE,
                              {NULL, key.table_uuid}};
    SqlCells pairs = {0};
    icepin_status status = sql_call_start(&call, state, SQL_READ, error);
    if (status == ICEPIN_OK && call.shape.has_own)
        status = sql_run(&call, statement, &pairs, error);
    status = sql_call_end(&call, status, error);
    for (size_t i = 0; status == ICEPIN_OK && i < pairs.count; i += 2)
        status =
            callback(callback_state, &(icepin_property){pairs.items[i], pairs.items[i + 1]}, error);
    return sql_call_free(&call, status);
}

icepin_status sql_list_all_indexes(void *database, IndexPointerVisit visit, void *state,
                                   icepin_error *error) {
    SqlStatement statement = {
        "SELECT table_uuid, index_name, metadata_location, (SELECT max(catalog_name) "
        "FROM icepin_indexes other WHERE other.catalog_name <> $1 AND "
        "other.table_uuid = own.table_uuid AND other.metadata_location = own.metadata_location) "
        "FROM icepin_indexes own WHERE catalog_name = $1 ORDER BY metadata_location"};
    SqlCall call;
    SqlCells cells = {0};
    icepin_status status = sql_call_start(&call, database, SQL_READ, error);
    if (status == ICEPIN_OK && call.shape.has_own)
        status = sql_run(&call, statement, &cells, error);
    status = sql_call_end(&call, status, error);
    for (size_t i = 0; status == ICEPIN_OK && i < cells.count; i += 4) {
        const char **row = &cells.items[i];
        status = visit(state, &(IndexPointer){row[0], row[1], row[2], row[3] != NULL}, error);
    }
    return sql_call_free(&call, status);
}

static icepin_status replace_pointer(SqlCall *call, icepin_index_key key, const char *expected,
                                     const char *replacement, icepin_error *error) {
    SqlStatement statement = {"DELETE" NAMED " RETURNING metadata_location",
                              {NULL, key.table_uuid, key.name, replacement}};
    SqlCells old;
    if (!call->shape.has_own)
        return FAIL(error, ICEPIN_NO_SUCH_TABLE, "the table is not in the catalog %s%s",
                    call->database->label, sql_absence(call));
    TRY(sql_run(call, statement, &old, error));
    const char *present = old.count > 0 ? old.items[0] : NULL;
    if (present && expected ? strcmp(present, expected) != 0 : present != expected)
        return FAIL(error, ICEPIN_CONFLICT, "index '%s' was %s by another writer", key.name,
                    !present   ? "dropped"
                    : expected ? "changed"
                               : "created");
    statement.sql = "INSERT INTO icepin_indexes VALUES ($1, $2, $3, $4)";
    return replacement ? sql_run(call, statement, NULL, error) : ICEPIN_OK;
}

static icepin_status swap_index(void *state, icepin_index_key key, const char *expected,
                                const char *replacement, icepin_error *error) {
    SqlCall call;
    icepin_status status = sql_call_start(&call, state, SQL_CHANGE_OWN, error);
    if (status == ICEPIN_OK)
        status = replace_pointer(&call, key, expected, replacement, error);
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

void sql_offer_indexes(icepin_backend *backend) {
    backend->list_indexes = list_indexes;
    backend->swap_index = swap_index;
}
