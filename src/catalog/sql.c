#include "catalog/sql.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/fork_gate.h"
#include "catalog/sql_database.h"

enum { OWN_VERSION = 1 };

/* clang-format off */
static const char *const iceberg_tables[] = {
    "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL,"
    " table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,"
    " metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000),"
    " iceberg_type VARCHAR(5), PRIMARY KEY (catalog_name, table_namespace, table_name))",

    "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) NOT NULL,"
    " namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL,"
    " property_value VARCHAR(1000) NOT NULL, PRIMARY KEY (catalog_name, namespace, property_key))"};

static const char *const own_tables[] = {
    "CREATE TABLE IF NOT EXISTS icepin_schema (version INTEGER NOT NULL)",

    "INSERT INTO icepin_schema SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM icepin_schema)",

    "CREATE TABLE IF NOT EXISTS icepin_indexes (catalog_name VARCHAR(255) NOT NULL,"
    " table_uuid VARCHAR(36) NOT NULL, index_name VARCHAR(255) NOT NULL,"
    " metadata_location TEXT NOT NULL, PRIMARY KEY (catalog_name, table_uuid, index_name))",

    "CREATE TABLE IF NOT EXISTS icepin_datasets (catalog_name VARCHAR(255) NOT NULL,"
    " table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,"
    " format VARCHAR(255) NOT NULL, location TEXT NOT NULL, properties TEXT NOT NULL,"
    " PRIMARY KEY (catalog_name, table_namespace, table_name))"};
/* clang-format on */

icepin_status sql_run(SqlCall *call, SqlStatement statement, SqlCells *out, icepin_error *error) {
    SCOPED(buffer_free) Buffer cells = {.allocator = call->arena.allocator};
    statement.parameters[0] = call->database->name;
    TRY(call->database->engine->run(call->database, statement, &call->arena, &cells, error));
    if (out)
        TRY(BUFFER_KEEP(&cells, &call->arena, out->items, out->count, error));
    return ICEPIN_OK;
}

icepin_status sql_ask(SqlCall *call, SqlStatement statement, bool *out, icepin_error *error) {
    SqlCells cells;
    TRY(sql_run(call, statement, &cells, error));
    *out = cells.count > 0;
    return ICEPIN_OK;
}

static icepin_status run_each(SqlCall *call, const char *const *statements, size_t count,
                              icepin_error *error) {
    for (size_t i = 0; i < count && statements[i]; i++)
        TRY(sql_run(call, (SqlStatement){statements[i]}, NULL, error));
    return ICEPIN_OK;
}

/* Nothing takes a table or a column away, so only what was missing is looked for again. */
static icepin_status read_shape(SqlCall *call, icepin_error *error) {
    SqlShape *shape = &call->shape;
    const struct {
        bool *is_there;
        const char *table;
        const char *column;
    } marks[] = {{&shape->has_tables, "iceberg_tables", "metadata_location"},
                 {&shape->has_namespaces, "iceberg_namespace_properties", "namespace"},
                 {&shape->has_views, "iceberg_tables", "iceberg_type"},
                 {&shape->has_own, "icepin_schema", "version"},
                 {&shape->has_datasets, "icepin_datasets", "format"}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (!*marks[i].is_there)
            TRY(sql_ask(call,
                        (SqlStatement){call->database->engine->has_column,
                                       {NULL, marks[i].table, marks[i].column}},
                        marks[i].is_there, error));
    return ICEPIN_OK;
}

static icepin_status check_version(SqlCall *call, icepin_error *error) {
    SqlCells version;
    TRY(sql_run(call, (SqlStatement){"SELECT max(version) FROM icepin_schema"}, &version, error));
    if (version.items[0] && strtol(version.items[0], NULL, 10) > OWN_VERSION)
        return FAIL(
            error, ICEPIN_UNSUPPORTED,
            "the catalog %s has icepin's tables in schema version %s, and this icepin knows "
            "version %d; upgrade icepin",
            call->database->label, version.items[0], OWN_VERSION);
    return ICEPIN_OK;
}

static icepin_status make_tables(SqlCall *call, SqlAccess access, icepin_error *error) {
    if (access == SQL_CREATE && !(call->shape.has_tables && call->shape.has_namespaces))
        TRY(run_each(call, iceberg_tables, COUNT_OF(iceberg_tables), error));
    else if (access == SQL_CHANGE_OWN && !(call->shape.has_own && call->shape.has_datasets))
        TRY(run_each(call, own_tables, COUNT_OF(own_tables), error));
    else
        return ICEPIN_OK;
    return read_shape(call, error);
}

static void lock(Database *database) {
    pthread_mutex_lock(&database->mutex);
    if (database->engine == &sqlite_engine)
        fork_gate_enter();
}

static void unlock(Database *database) {
    if (database->engine == &sqlite_engine)
        fork_gate_leave();
    pthread_mutex_unlock(&database->mutex);
}

icepin_status sql_call_start(SqlCall *call, Database *database, SqlAccess access,
                             icepin_error *error) {
    const SqlEngine *engine = database->engine;
    lock(database);
    *call = (SqlCall){database, database->shape, {.allocator = database->allocator}};
    if (database->owner != getpid())
        database->connection = database->last_statement = NULL;
    database->owner = getpid();
    if (!database->connection)
        TRY(engine->connect(database, access == SQL_CREATE, error));
    if (!database->connection) {
        call->shape = (SqlShape){0};
        return ICEPIN_OK;
    }
    if (access != SQL_READ) {
        TRY(run_each(call, &engine->before_begin, 1, error));
        TRY(sql_run(call, (SqlStatement){engine->begin}, NULL, error));
        database->in_transaction = true;
        TRY(run_each(call, &engine->after_begin, 1, error));
    }
    TRY(read_shape(call, error));
    database->shape = call->shape;
    TRY(make_tables(call, access, error));
    return call->shape.has_own ? check_version(call, error) : ICEPIN_OK;
}

icepin_status sql_call_end(SqlCall *call, icepin_status status, icepin_error *error) {
    Database *database = call->database;
    if (database->in_transaction && status == ICEPIN_OK)
        status = database->engine->commit(database, error);
    /* A connection that cannot roll back is not fit for another call. */
    if (database->in_transaction && status != ICEPIN_OK && database->connection &&
        sql_run(call, (SqlStatement){"ROLLBACK"}, NULL, NULL) != ICEPIN_OK)
        database->engine->disconnect(database);
    database->in_transaction = false;
    unlock(database);
    return status;
}

icepin_status sql_namespace(SqlCall *call, icepin_name name, size_t count, const char **out,
                            icepin_error *error) {
    *out = "";
    for (size_t i = 0; i < count; i++) {
        if (strchr(name.levels[i], '.'))
            return FAIL(
                error, ICEPIN_INVALID_ARGUMENT,
                "'%s' cannot be a level of a namespace in an SQL catalog, which keeps levels "
                "apart by dots",
                name.levels[i]);
        TRY(arena_format(&call->arena, out, error, "%s%s%s", *out, i ? "." : "", name.levels[i]));
    }
    return ICEPIN_OK;
}

const char *sql_absence(const SqlCall *call) {
    if (!call->database->connection)
        return call->database->is_relative ? ", which does not exist; sqlite:/// starts a relative "
                                             "path, and sqlite://// an "
                                             "absolute one"
                                           : ", which does not exist";
    return call->shape.has_tables ? "" : ", which has no table iceberg_tables";
}

static icepin_status choose_name(SqlCall *call, Arena *arena, icepin_error *error) {
    SqlStatement statement = {call->shape.has_namespaces
                                  ? "SELECT catalog_name FROM iceberg_tables UNION "
                                    "SELECT catalog_name FROM iceberg_namespace_properties LIMIT 2"
                                  : "SELECT DISTINCT catalog_name FROM iceberg_tables LIMIT 2"};
    SqlCells names = {0};
    if (call->shape.has_tables)
        TRY(sql_run(call, statement, &names, error));
    return arena_text(arena, names.count == 1 && names.items[0] ? names.items[0] : "default",
                      &call->database->name, error);
}

static void close_database(void *state) {
    Database *database = state;
    if (database->connection && database->owner == getpid()) {
        lock(database);
        database->engine->disconnect(database);
        unlock(database);
    }
    pthread_mutex_destroy(&database->mutex);
}

icepin_status sql_backend_open(icepin_catalog *catalog, const char *uri, const char *name,
                               icepin_backend *out, icepin_error *error) {
    Arena *arena = &catalog->arena;
    Database *database;
    SqlCall call;
    TRY(ARENA_NEW(arena, database, 1, error));
    *database = (Database){text_starts_with(uri, "sqlite") ? &sqlite_engine : &postgres_engine,
                           arena->allocator, .mutex = PTHREAD_MUTEX_INITIALIZER};
    TRY(database->engine->locate(database, uri, arena, error));
    TRY(arena_text(arena, name, &database->name, error));
    *out = (icepin_backend){sizeof *out, database, .close = close_database};
    icepin_status status = sql_call_start(&call, database, SQL_READ, error);
    if (status == ICEPIN_OK && !name)
        status = choose_name(&call, arena, error);
    status = sql_call_free(&call, sql_call_end(&call, status, error));
    if (status == ICEPIN_OK && strcmp(database->name, "default") != 0)
        status = arena_format(arena, &database->label, error, "'%s' in %s", database->name,
                              database->label);
    if (status != ICEPIN_OK) {
        close_database(database);
        *out = (icepin_backend){0};
        return status;
    }
    out->label = database->label;
    catalog->database_file = database->engine == &sqlite_engine ? database->address : NULL;
    catalog->find_locations = sql_find_locations;
    catalog->list_all_indexes = sql_list_all_indexes;
    sql_offer_namespaces(out);
    sql_offer_entries(out);
    sql_offer_indexes(out);
    return ICEPIN_OK;
}
