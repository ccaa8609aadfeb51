/* Tables are rows of iceberg_tables, where views hold their names but are otherwise passed over.
 * Datasets are rows of icepin_datasets, which Iceberg's clients do not see. */
#include <assert.h>

#include "base/json.h"
#include "catalog/sql_database.h"

#define IN_NAMESPACE "catalog_name = $1 AND table_namespace = $2"
#define NAMED IN_NAMESPACE " AND table_name = $3"

/* The cells of one entry. */
enum { NAME, FORMAT, LOCATION, PROPERTIES, CELL_COUNT };

static const char *only_tables(const SqlCall *call) {
    return call->shape.has_views ? " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "";
}

/* Gives the statement the name's namespace as $2, and its last level as $3. */
static icepin_status name_in(SqlCall *call, icepin_name name, SqlStatement *statement,
                             icepin_error *error) {
    statement->parameters[2] = name.levels[name.count - 1];
    return sql_namespace(call, name, name.count - 1, &statement->parameters[1], error);
}

/* Tables come first: another client may have given one a dataset's name. */
static icepin_status select_entries(SqlCall *call, SqlStatement statement, const char *condition,
                                    SqlCells *out, icepin_error *error) {
    *out = (SqlCells){0};
    if (!call->shape.has_tables)
        return ICEPIN_OK;
    TRY(arena_format(&call->arena, &statement.sql, error,
                     "SELECT table_name, '" ICEPIN_FORMAT_ICEBERG "', metadata_location, '' "
                     "FROM iceberg_tables WHERE %s%s%s%s ORDER BY 4",
                     condition, only_tables(call),
                     call->shape.has_datasets ? " UNION ALL SELECT table_name, format, location, "
                                                "properties FROM icepin_datasets WHERE "
                                              : "",
                     call->shape.has_datasets ? condition : ""));
    return sql_run(call, statement, out, error);
}

static icepin_status refuse_missing(SqlCall *call, SqlStatement statement, icepin_error *error) {
    const char *space = statement.parameters[1], *advice = sql_absence(call);
    SqlCells elsewhere = {0};
    statement.sql = "SELECT catalog_name FROM iceberg_tables "
                    "WHERE catalog_name <> $1 AND table_namespace = $2 AND table_name = $3";
    if (call->shape.has_tables)
        TRY(sql_run(call, statement, &elsewhere, error));
    if (elsewhere.count > 0)
        TRY(arena_format(&call->arena, &advice, error,
                         "; the catalog named '%s' in that database has one", elsewhere.items[0]));
    return FAIL(error, ICEPIN_NO_SUCH_TABLE, "there is no table '%s%s%s' in the catalog %s%s",
                space, *space ? "." : "", statement.parameters[2], call->database->label, advice);
}

/* Starts a call on an entry that must exist. */
static icepin_status start_on(SqlCall *call, Database *database, SqlAccess access, icepin_name name,
                              SqlStatement *statement, SqlCells *entry, icepin_error *error) {
    TRY(sql_call_start(call, database, access, error));
    TRY(name_in(call, name, statement, error));
    TRY(select_entries(call, *statement, NAMED, entry, error));
    return entry->count > 0 ? ICEPIN_OK : refuse_missing(call, *statement, error);
}

static bool is_table(const char *format) {
    return strcmp(format, ICEPIN_FORMAT_ICEBERG) == 0;
}

static icepin_status tell(SqlCall *call, const char **cells, icepin_entry_callback callback,
                          void *state, icepin_error *error) {
    icepin_entry entry = {sizeof entry, cells[NAME], cells[FORMAT], cells[LOCATION]};
    json_auto_t *properties = NULL;
    if (*cells[PROPERTIES])
        TRY(error_in(json_parse(slice_of(cells[PROPERTIES]), &properties, error), cells[NAME],
                     error));
    TRY(json_to_properties(properties, &call->arena, &entry.properties, &entry.property_count,
                           error));
    return callback(state, &entry, error);
}

static icepin_status list_entries(void *state, icepin_name space, icepin_entry_callback callback,
                                  void *callback_state, icepin_error *error) {
    SqlCall call;
    SqlStatement statement = {0};
    SqlCells entries = {0};
    icepin_status status;
    TRY_OR_DONE(sql_call_start(&call, state, SQL_READ, error));
    TRY_OR_DONE(sql_namespace(&call, space, space.count, &statement.parameters[1], error));
    TRY_OR_DONE(select_entries(&call, statement, IN_NAMESPACE, &entries, error));
    if (entries.count == 0 && space.count > 0)
        status = sql_need_namespace(&call, statement.parameters[1], error);
done:
    status = sql_call_end(&call, status, error);
    for (size_t i = 0; status == ICEPIN_OK && i < entries.count; i += CELL_COUNT)
        status = tell(&call, entries.items + i, callback, callback_state, error);
    return sql_call_free(&call, status);
}

static icepin_status load_entry(void *state, icepin_name name, icepin_entry_callback callback,
                                void *callback_state, icepin_error *error) {
    SqlCall call;
    SqlCells entry = {0};
    icepin_status status =
        start_on(&call, state, SQL_READ, name, &(SqlStatement){0}, &entry, error);
    TRY_OR_DONE(sql_call_end(&call, status, error));
    assert(entry.items);
    status = entry.items[LOCATION]
                 ? tell(&call, entry.items, callback, callback_state, error)
                 : FAIL(error, ICEPIN_CORRUPT, "the catalog %s has no metadata location for '%s'",
                        call.database->label, entry.items[NAME]);
done:
    return sql_call_free(&call, status);
}

/* Fails unless the name in the statement's $2 and $3 can be given to an entry. */
static icepin_status check_is_free(SqlCall *call, SqlStatement statement, icepin_error *error) {
    bool is_taken;
    TRY(sql_need_namespace(call, statement.parameters[1], error));
    statement.sql = call->shape.has_datasets
                        ? "SELECT 1 FROM iceberg_tables WHERE " NAMED
                          " UNION ALL SELECT 1 FROM icepin_datasets WHERE " NAMED
                        : "SELECT 1 FROM iceberg_tables WHERE " NAMED;
    TRY(sql_ask(call, statement, &is_taken, error));
    if (is_taken)
        return FAIL(error, ICEPIN_ALREADY_EXISTS, "'%s.%s' exists already in the catalog %s",
                    statement.parameters[1], statement.parameters[2], call->database->label);
    return ICEPIN_OK;
}

static icepin_status insert_dataset(SqlCall *call, SqlStatement statement,
                                    const icepin_entry *entry, icepin_error *error) {
    json_auto_t *properties = json_of_properties(entry->properties, entry->property_count);
    TRY(json_to_text(properties, JSON_COMPACT, &call->arena, &statement.parameters[5], error));
    statement.sql = "INSERT INTO icepin_datasets VALUES ($1, $2, $3, $5, $4, $6)";
    statement.parameters[4] = entry->format;
    return sql_run(call, statement, NULL, error);
}

#define INSERT_TABLE                                                                               \
    "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location"

static icepin_status add_entry(void *state, icepin_name name, const icepin_entry *entry,
                               icepin_error *error) {
    SqlCall call;
    SqlStatement statement = {.parameters[3] = entry->location};
    icepin_status status;
    TRY_OR_DONE(
        sql_call_start(&call, state, is_table(entry->format) ? SQL_CHANGE : SQL_CHANGE_OWN, error));
    TRY_OR_DONE(name_in(&call, name, &statement, error));
    TRY_OR_DONE(check_is_free(&call, statement, error));
    statement.sql = call.shape.has_views ? INSERT_TABLE
                        ", iceberg_type) VALUES ($1, $2, $3, $4, 'TABLE')"
                                         : INSERT_TABLE ") VALUES ($1, $2, $3, $4)";
    status = is_table(entry->format) ? sql_run(&call, statement, NULL, error)
                                     : insert_dataset(&call, statement, entry, error);
done:
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

/* Runs `verb`, the entry's SQL table and `rest` on its row, which another program may have removed
 * since it was read. `entry` gets the location that the row then had. */
static icepin_status change_row(SqlCall *call, SqlStatement statement, const char *verb,
                                SqlCells entry, const char *rest, icepin_error *error) {
    bool of_table = is_table(entry.items[FORMAT]);
    SqlCells changed;
    TRY(arena_format(&call->arena, &statement.sql, error, "%s %s %s WHERE " NAMED " RETURNING %s",
                     verb, of_table ? "iceberg_tables" : "icepin_datasets", rest,
                     of_table ? "metadata_location" : "location"));
    TRY(sql_run(call, statement, &changed, error));
    if (changed.count == 0)
        return refuse_missing(call, statement, error);
    entry.items[LOCATION] = changed.items[0];
    return ICEPIN_OK;
}

static icepin_status refuse_changed(SqlStatement statement, icepin_error *error) {
    return FAIL(error, ICEPIN_CONFLICT, "another writer has committed to '%s.%s'",
                statement.parameters[1], statement.parameters[2]);
}

static icepin_status rename_entry(void *state, icepin_name name, icepin_name new_name,
                                  icepin_error *error) {
    SqlCall call;
    SqlStatement statement = {0}, target = {0};
    SqlCells entry;
    icepin_status status;
    TRY_OR_DONE(start_on(&call, state, SQL_CHANGE, name, &statement, &entry, error));
    TRY_OR_DONE(name_in(&call, new_name, &target, error));
    TRY_OR_DONE(check_is_free(&call, target, error));
    statement.parameters[3] = target.parameters[1];
    statement.parameters[4] = target.parameters[2];
    status = change_row(&call, statement, "UPDATE", entry,
                        "SET table_namespace = $4, table_name = $5", error);
done:
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

/* A conflict rolls the deletion back. */
static icepin_status drop_unchanged(void *state, icepin_name name, const char *expected,
                                    const char *table_uuid, icepin_error *error) {
    SqlCall call;
    SqlStatement statement = {0},
                 indexes = {
                     "DELETE FROM icepin_indexes WHERE catalog_name = $1 AND table_uuid = $2",
                     {NULL, table_uuid}};
    SqlCells entry;
    icepin_status status;
    TRY_OR_DONE(start_on(&call, state, SQL_CHANGE, name, &statement, &entry, error));
    TRY_OR_DONE(change_row(&call, statement, "DELETE FROM", entry, "", error));
    if (expected && (!entry.items[LOCATION] || strcmp(entry.items[LOCATION], expected) != 0))
        status = refuse_changed(statement, error);
    else if (table_uuid && call.shape.has_own)
        status = sql_run(&call, indexes, NULL, error);
done:
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is the back end's. */
static icepin_status drop_entry(void *state, icepin_name name, const char *table_uuid, bool *purges,
                                icepin_error *error) {
    (void)purges;
    return drop_unchanged(state, name, NULL, table_uuid, error);
}

/* The condition is in the statement itself, since other programs take no lock of ours. */
static icepin_status swap_table(void *state, icepin_name name, const char *expected,
                                const char *replacement, icepin_error *error) {
    SqlCall call;
    SqlStatement statement = {"UPDATE iceberg_tables SET metadata_location = $5, "
                              "previous_metadata_location = $4 WHERE " NAMED
                              " AND metadata_location = $4 RETURNING 1",
                              {[3] = expected, [4] = replacement}};
    bool was_expected;
    icepin_status status;
    TRY_OR_DONE(start_on(&call, state, SQL_CHANGE, name, &statement, &(SqlCells){0}, error));
    TRY_OR_DONE(sql_ask(&call, statement, &was_expected, error));
    if (!was_expected)
        status = refuse_changed(statement, error);
done:
    return sql_call_free(&call, sql_call_end(&call, status, error));
}

icepin_status sql_find_locations(void *database, const char *ending, icepin_name_callback callback,
                                 void *state, icepin_error *error) {
    SqlStatement statement = {
        "SELECT metadata_location FROM iceberg_tables WHERE catalog_name = $1 AND "
        "substr(metadata_location, length(metadata_location) - length($2) + 1) = $2",
        {[1] = ending}};
    SqlCall call;
    SqlCells locations = {0};
    icepin_status status = sql_call_start(&call, database, SQL_READ, error);
    if (status == ICEPIN_OK && call.shape.has_tables)
        status = sql_run(&call, statement, &locations, error);
    status = sql_call_end(&call, status, error);
    for (size_t i = 0; status == ICEPIN_OK && i < locations.count; i++)
        status = callback(state, locations.items[i], error);
    return sql_call_free(&call, status);
}

void sql_offer_entries(icepin_backend *backend) {
    backend->list_entries = list_entries;
    backend->load_entry = load_entry;
    backend->add_entry = add_entry;
    backend->rename_entry = rename_entry;
    backend->drop_entry = drop_entry;
    backend->drop_unchanged = drop_unchanged;
    backend->swap_table = swap_table;
}
