#include <errno.h>
#include <sqlite3.h>

#include "catalog/sql_database.h"
#include "storage/local.h"
#include "storage/path.h"

enum { BUSY_TIMEOUT_MS = 30000 };

static icepin_status locate(Database *database, const char *uri, Arena *arena,
                            icepin_error *error) {
    static const char usage[] = "use sqlite:///relative.db or sqlite:////absolute.db";
    const char *rest = uri + strcspn(uri, ":");
    if (!text_starts_with(uri, "sqlite:") && !text_starts_with(uri, "sqlite+pysqlite:"))
        return FAIL(error, ICEPIN_UNSUPPORTED, "%.*s catalogs are not supported; %s",
                    (int)(rest - uri), uri, usage);
    if (!text_starts_with(rest, ":///") || !rest[4] || strcmp(rest, ":///:memory:") == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the catalog's URI names no file; %s", usage);
    if (strchr(rest, '?'))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "options after '?' in an SQLite catalog's URI are not supported; %s", usage);
    database->is_relative = rest[4] != '/';
    TRY(path_absolute(arena, rest + 4, &database->address, error));
    return arena_format(arena, &database->label, error, "sqlite:///%s", database->address);
}

/* SQLite then says that the database is malformed, which it need not be. */
static bool has_failed_to_read(const Database *database) {
    int last = 0;
    sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &last);
    return last == EIO;
}

static icepin_status check(Database *database, int code, icepin_error *error) {
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return ICEPIN_OK;
    if (code == SQLITE_NOMEM)
        return OUT_OF_MEMORY(error);
    if (code == SQLITE_CORRUPT && has_failed_to_read(database))
        return FAIL(error, ICEPIN_IO_ERROR, "the catalog %s: %s", database->label, strerror(EIO));
    icepin_status status = code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? ICEPIN_CORRUPT
                           : code == SQLITE_CONSTRAINT                     ? ICEPIN_ALREADY_EXISTS
                                                                           : ICEPIN_IO_ERROR;
    return FAIL(error, status, "the catalog %s: %s", database->label,
                sqlite3_errmsg(database->connection));
}

static void disconnect(Database *database) {
    sqlite3_finalize(database->last_statement);
    sqlite3_close(database->connection);
    database->connection = database->last_statement = NULL;
}

/* SQLite opens a file that may not be written for reading only. */
static icepin_status connect_to(Database *database, bool creates, icepin_error *error) {
    sqlite3 *connection;
    if (creates)
        TRY(local_make_parents(database->address, error));
    int code = sqlite3_open_v2(database->address, &connection,
                               SQLITE_OPEN_READWRITE | (creates ? SQLITE_OPEN_CREATE : 0), NULL);
    database->connection = connection;
    if (code == SQLITE_OK)
        return check(database, sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS), error);
    bool is_absent =
        !creates && code == SQLITE_CANTOPEN && sqlite3_system_errno(connection) == ENOENT;
    icepin_status status = is_absent ? ICEPIN_OK : check(database, code, error);
    disconnect(database);
    return status;
}

static icepin_status keep_row(sqlite3_stmt *prepared, Arena *arena, Buffer *cells,
                              icepin_error *error) {
    for (int i = 0; i < sqlite3_column_count(prepared); i++) {
        bool is_null = sqlite3_column_type(prepared, i) == SQLITE_NULL;
        const char *text = (const char *)sqlite3_column_text(prepared, i);
        if (!text && !is_null)
            return OUT_OF_MEMORY(error);
        TRY(arena_text(arena, text, &text, error));
        TRY(buffer_append(cells, &text, sizeof text, error));
    }
    return ICEPIN_OK;
}

static int prepare(Database *database, const char *sql, sqlite3_stmt **out) {
    *out = database->last_statement;
    if (*out && strcmp(sqlite3_sql(*out), sql) == 0)
        return SQLITE_OK;
    sqlite3_finalize(*out);
    int code = sqlite3_prepare_v2(database->connection, sql, -1, out, NULL);
    database->last_statement = *out;
    return code;
}

/* To SQLite, $3 is a name, whose number is that of its first use. */
static icepin_status run(Database *database, SqlStatement statement, Arena *arena, Buffer *cells,
                         icepin_error *error) {
    sqlite3_stmt *prepared = NULL;
    icepin_status status;
    int code = prepare(database, statement.sql, &prepared);
    for (int i = 1; code == SQLITE_OK && i <= sqlite3_bind_parameter_count(prepared); i++)
        code = sqlite3_bind_text(
            prepared, i, statement.parameters[sqlite3_bind_parameter_name(prepared, i)[1] - '1'],
            -1, NULL);
    TRY_OR_DONE(check(database, code, error));
    while ((code = sqlite3_step(prepared)) == SQLITE_ROW)
        TRY_OR_DONE(keep_row(prepared, arena, cells, error));
    status = check(database, code, error);
done:
    sqlite3_reset(prepared);
    return status;
}

/* A lock, a full disk or a lack of rights stops a commit before it takes effect. Any other failure
 * can also come after that. */
static icepin_status commit(Database *database, icepin_error *error) {
    int code = sqlite3_exec(database->connection, "COMMIT", NULL, NULL, NULL);
    if (code == SQLITE_OK || code == SQLITE_BUSY || code == SQLITE_FULL ||
        code == SQLITE_READONLY || code == SQLITE_CANTOPEN)
        return check(database, code, error);
    return FAIL(error, ICEPIN_OUTCOME_UNKNOWN,
                "the catalog %s failed during a commit, which may have taken effect: %s",
                database->label, sqlite3_errstr(code));
}

/* SQLite commits by deleting its journal. By default it does not sync that, so that a power cut can
 * undo a commit which was reported. */
const SqlEngine sqlite_engine = {locate,
                                 connect_to,
                                 run,
                                 commit,
                                 disconnect,
                                 "PRAGMA synchronous = EXTRA",
                                 "BEGIN IMMEDIATE",
                                 NULL,
                                 "SELECT 1 FROM pragma_table_info($2) WHERE lower(name) = $3"};
