#include "catalog/sqlite.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/spelling.h"
#include "storage/path.h"

enum { BUSY_TIMEOUT_MS = 30000, SCHEMA_VERSION = 1, MOST_PARAMETERS = 4 };

/* One connection, which one thread uses at a time. */
typedef struct Database {
    pthread_mutex_t mutex;
    sqlite3 *connection;
    const char *path;
    const char *name; /* The catalog's. */
    Arena scratch;
    int failure; /* SQLite's code for the last one. */
} Database;

/* A statement. Its parameters are text, from ?1. */
typedef struct Query {
    const char *sql;
    const char *parameters[MOST_PARAMETERS];
} Query;

/* The cells of a result, row by row. They are text, or NULL. */
typedef struct Cells {
    const char **cells;
    size_t count;
} Cells;

static const char create_tables[] =
    "CREATE TABLE icepin_schema (version INTEGER NOT NULL);"
    "INSERT INTO icepin_schema VALUES (1);"
    "CREATE TABLE icepin_indexes (catalog_name VARCHAR(255) NOT NULL,"
    " table_uuid VARCHAR(36) NOT NULL, index_name VARCHAR(255) NOT NULL,"
    " metadata_location TEXT NOT NULL, PRIMARY KEY (catalog_name, table_uuid, index_name))";

static icepin_status check(Database *database, int code, icepin_error *error) {
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return ICEPIN_OK;
    database->failure = code;
    if (code == SQLITE_NOMEM)
        return OUT_OF_MEMORY(error);
    bool is_corrupt = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return FAIL(error, is_corrupt ? ICEPIN_CORRUPT : ICEPIN_IO_ERROR, "the catalog %s: %s",
                database->path, sqlite3_errmsg(database->connection));
}

static icepin_status execute(Database *database, const char *sql, icepin_error *error) {
    return check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL), error);
}

static icepin_status keep_row(sqlite3_stmt *statement, Arena *arena, Buffer *cells,
                              icepin_error *error) {
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        bool is_null = sqlite3_column_type(statement, i) == SQLITE_NULL;
        const char *text = (const char *)sqlite3_column_text(statement, i);
        if (!text && !is_null)
            return OUT_OF_MEMORY(error);
        TRY(arena_text(arena, text, &text, error));
        TRY(buffer_append(cells, &text, sizeof text, error));
    }
    return ICEPIN_OK;
}

/* The result is in the scratch arena. */
static icepin_status run(Database *database, Query query, Cells *out, icepin_error *error) {
    Buffer cells = {.allocator = database->scratch.allocator};
    sqlite3_stmt *statement = NULL;
    icepin_status status;
    int code = sqlite3_prepare_v2(database->connection, query.sql, -1, &statement, NULL);
    for (int i = 0; code == SQLITE_OK && i < sqlite3_bind_parameter_count(statement); i++)
        code = sqlite3_bind_text(statement, i + 1, query.parameters[i], -1, NULL);
    TRY_OR_DONE(check(database, code, error));
    while ((code = sqlite3_step(statement)) == SQLITE_ROW)
        TRY_OR_DONE(keep_row(statement, &database->scratch, &cells, error));
    TRY_OR_DONE(check(database, code, error));
    out->count = BUFFER_COUNT(&cells, const char *);
    status = ARENA_COPY(&database->scratch, out->cells, cells.data, out->count, error);
done:
    sqlite3_finalize(statement);
    buffer_free(&cells);
    return status;
}

/* The first cell, or NULL if there are no rows. */
static icepin_status run_for_one(Database *database, Query query, const char **out,
                                 icepin_error *error) {
    Cells result;
    TRY(run(database, query, &result, error));
    *out = result.count > 0 ? result.cells[0] : NULL;
    return ICEPIN_OK;
}

static icepin_status has_column(Database *database, const char *table, const char *column,
                                bool *out, icepin_error *error) {
    Query query = {"SELECT 1 FROM pragma_table_info(?1) WHERE lower(name) = ?2", {table, column}};
    const char *found;
    TRY(run_for_one(database, query, &found, error));
    *out = found != NULL;
    return ICEPIN_OK;
}

static void lock(Database *database) {
    pthread_mutex_lock(&database->mutex);
    arena_reset(&database->scratch);
}

static icepin_status unlock(Database *database, icepin_status status) {
    pthread_mutex_unlock(&database->mutex);
    return status;
}

/* Runs a query that ends in a condition on iceberg_tables, and leaves views out. They came with the
 * second version of that table, to which another program may move it at any time. */
static icepin_status run_on_tables(Database *database, Query query, Cells *out,
                                   icepin_error *error) {
    bool has_views;
    TRY(has_column(database, "iceberg_tables", "iceberg_type", &has_views, error));
    if (has_views)
        TRY(arena_format(&database->scratch, &query.sql, error,
                         "%s AND coalesce(iceberg_type, 'TABLE') = 'TABLE'", query.sql));
    return run(database, query, out, error);
}

static icepin_status refuse_table(Database *database, const char *name, icepin_error *error) {
    Query query = {"SELECT catalog_name, table_namespace || '.' || table_name, table_name"
                   " FROM iceberg_tables"
                   " WHERE catalog_name || table_namespace || table_name IS NOT NULL",
                   {0}};
    Suggestion suggestion = {.typed = name};
    const char *elsewhere = NULL, *in_full = NULL, *advice = "";
    Cells tables;
    TRY(run_on_tables(database, query, &tables, error));
    for (const char **row = tables.cells; row < tables.cells + tables.count; row += 3) {
        if (strcmp(row[0], database->name) != 0)
            elsewhere = strcmp(row[1], name) == 0 ? row[0] : elsewhere;
        else if (strcmp(row[2], name) == 0)
            in_full = row[1];
        else
            suggestion_consider(&suggestion, row[1]);
    }
    if (elsewhere)
        TRY(arena_format(&database->scratch, &advice, error,
                         "; the catalog named '%s' in that database has one", elsewhere));
    else if (in_full || suggestion.best)
        TRY(arena_format(&database->scratch, &advice, error, "; did you mean '%s'?",
                         in_full ? in_full : suggestion.best));
    return FAIL(error, ICEPIN_NO_SUCH_TABLE, "there is no table '%s' in the catalog '%s' of %s%s",
                name, database->name, database->path, advice);
}

static icepin_status select_table(Database *database, const char *name, Arena *arena,
                                  const char **location, icepin_error *error) {
    const char *dot = strrchr(name, '.'), *space;
    TRY(ARENA_COPY(&database->scratch, space, name, dot ? (size_t)(dot - name) : 0, error));
    Query query = {"SELECT metadata_location FROM iceberg_tables"
                   " WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3",
                   {database->name, space, dot ? dot + 1 : name}};
    Cells found;
    TRY(run_on_tables(database, query, &found, error));
    if (found.count == 0)
        return refuse_table(database, name, error);
    if (!found.cells[0])
        return FAIL(error, ICEPIN_CORRUPT, "the catalog %s has no metadata location for '%s'",
                    database->path, name);
    return arena_text(arena, found.cells[0], location, error);
}

static icepin_status find_table(void *state, const char *name, Arena *arena, const char **location,
                                icepin_error *error) {
    lock(state);
    return unlock(state, select_table(state, name, arena, location, error));
}

static icepin_status check_own_tables(Database *database, bool *exist, icepin_error *error) {
    const char *version;
    TRY(has_column(database, "icepin_schema", "version", exist, error));
    if (!*exist)
        return ICEPIN_OK;
    TRY(run_for_one(database, (Query){"SELECT max(version) FROM icepin_schema", {0}}, &version,
                    error));
    if (version && strtol(version, NULL, 10) > SCHEMA_VERSION)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the catalog %s keeps its indexes in schema version %s, and this icepin knows "
                    "version %d; upgrade icepin",
                    database->path, version, SCHEMA_VERSION);
    return ICEPIN_OK;
}

static icepin_status select_indexes(Database *database, const char *table_uuid, Arena *arena,
                                    IndexPointers *out, icepin_error *error) {
    Query query = {"SELECT index_name, metadata_location FROM icepin_indexes"
                   " WHERE catalog_name = ?1 AND table_uuid = ?2 ORDER BY index_name",
                   {database->name, table_uuid}};
    Cells found = {0};
    bool exist;
    TRY(check_own_tables(database, &exist, error));
    if (exist)
        TRY(run(database, query, &found, error));
    out->count = found.count / 2;
    TRY(ARENA_NEW(arena, out->pointers, out->count, error));
    for (size_t i = 0; i < out->count; i++) {
        TRY(arena_text(arena, found.cells[2 * i], &out->pointers[i].name, error));
        TRY(arena_text(arena, found.cells[2 * i + 1], &out->pointers[i].location, error));
    }
    return ICEPIN_OK;
}

static icepin_status list_indexes(void *state, const char *table_uuid, Arena *arena,
                                  IndexPointers *out, icepin_error *error) {
    lock(state);
    return unlock(state, select_indexes(state, table_uuid, arena, out, error));
}

#define ONE_INDEX                                                                                  \
    " FROM icepin_indexes WHERE catalog_name = ?1 AND table_uuid = ?2 AND index_name = ?3"

static icepin_status replace_pointer(Database *database, IndexSwap swap, icepin_error *error) {
    Query query = {"SELECT metadata_location" ONE_INDEX,
                   {database->name, swap.table_uuid, swap.name, swap.replacement}};
    const char *present;
    bool exist;
    TRY(check_own_tables(database, &exist, error));
    if (!exist)
        TRY(execute(database, create_tables, error));
    TRY(run_for_one(database, query, &present, error));
    if (present && swap.expected ? strcmp(present, swap.expected) != 0 : present != swap.expected)
        return FAIL(error, ICEPIN_CONFLICT, "index '%s' was %s by another writer", swap.name,
                    !present        ? "dropped"
                    : swap.expected ? "changed"
                                    : "created");
    query.sql = swap.replacement ? "INSERT OR REPLACE INTO icepin_indexes VALUES (?1, ?2, ?3, ?4)"
                                 : "DELETE" ONE_INDEX;
    return run(database, query, &(Cells){0}, error);
}

/* A lock, a full disk or a lack of rights stops a commit before it takes effect. Any other failure
 * can also come after that. */
static icepin_status commit(Database *database, icepin_error *error) {
    icepin_status status = execute(database, "COMMIT", error);
    int code = database->failure;
    if (status == ICEPIN_OK || code == SQLITE_BUSY || code == SQLITE_FULL ||
        code == SQLITE_READONLY || code == SQLITE_CANTOPEN)
        return status;
    return FAIL(error, ICEPIN_OUTCOME_UNKNOWN,
                "the catalog %s failed during a commit, which may have taken effect: %s",
                database->path, sqlite3_errstr(code));
}

static icepin_status swap_index(void *state, IndexSwap swap, icepin_error *error) {
    Database *database = state;
    icepin_status status;
    lock(database);
    TRY_OR_DONE(execute(database, "BEGIN IMMEDIATE", error));
    TRY_OR_DONE(replace_pointer(database, swap, error));
    status = commit(database, error);
done:
    if (!sqlite3_get_autocommit(database->connection))
        (void)sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    return unlock(database, status);
}

static void close_database(void *state) {
    Database *database = state;
    sqlite3_close(database->connection);
    arena_free(&database->scratch);
    pthread_mutex_destroy(&database->mutex);
}

static const CatalogBackend backend = {find_table, list_indexes, swap_index, close_database};

/* SQLite opens a file that may not be written for reading only. */
static icepin_status connect_to(Database *database, icepin_error *error) {
    int code = sqlite3_open_v2(database->path, &database->connection, SQLITE_OPEN_READWRITE, NULL);
    if (code == SQLITE_CANTOPEN && sqlite3_system_errno(database->connection) == ENOENT)
        return FAIL(error, ICEPIN_NOT_FOUND,
                    "the catalog %s does not exist; sqlite:/// starts a relative path, and "
                    "sqlite://// an absolute one",
                    database->path);
    TRY(check(database, code, error));
    TRY(check(database, sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS), error));
    bool is_catalog;
    TRY(has_column(database, "iceberg_tables", "metadata_location", &is_catalog, error));
    if (!is_catalog)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s is not an Iceberg catalog: it has no table iceberg_tables", database->path);
    return ICEPIN_OK;
}

static icepin_status choose_name(Database *database, const char **out, icepin_error *error) {
    Query query = {"SELECT DISTINCT catalog_name FROM iceberg_tables LIMIT 2", {0}};
    bool has_namespaces;
    Cells names;
    TRY(has_column(database, "iceberg_namespace_properties", "catalog_name", &has_namespaces,
                   error));
    if (has_namespaces)
        query.sql = "SELECT catalog_name FROM iceberg_tables"
                    " UNION SELECT catalog_name FROM iceberg_namespace_properties LIMIT 2";
    TRY(run(database, query, &names, error));
    *out = names.count == 1 && names.cells[0] ? names.cells[0] : "default";
    return ICEPIN_OK;
}

icepin_status sqlite_catalog_open(icepin_catalog *catalog, const char *path, const char *name,
                                  icepin_error *error) {
    Database *database;
    TRY(ARENA_NEW(&catalog->arena, database, 1, error));
    pthread_mutex_init(&database->mutex, NULL);
    database->scratch.allocator = catalog->arena.allocator;
    catalog->backend = &backend;
    catalog->state = database;
    TRY(path_absolute(&catalog->arena, path, &database->path, error));
    TRY(connect_to(database, error));
    if (!name)
        TRY(choose_name(database, &name, error));
    return arena_text(&catalog->arena, name, &database->name, error);
}
