/* PostgreSQL through libpq, which is loaded when it is first needed. No message repeats the URI, or
 * any part of one that libpq might have taken wrongly, since it may hold a password. */
#include "catalog/sql_database.h"

#if ICEPIN_POSTGRESQL

#include <libpq-fe.h>

#include "base/dynamic.h"

#define LIBPQ_FUNCTIONS(EACH)                                                                      \
    EACH(PQconninfoParse)                                                                          \
    EACH(PQconninfoFree)                                                                           \
    EACH(PQconnectdbParams)                                                                        \
    EACH(PQstatus)                                                                                 \
    EACH(PQerrorMessage)                                                                           \
    EACH(PQsetNoticeProcessor)                                                                     \
    EACH(PQfinish)                                                                                 \
    EACH(PQexecParams)                                                                             \
    EACH(PQresultStatus)                                                                           \
    EACH(PQresultErrorField)                                                                       \
    EACH(PQntuples)                                                                                \
    EACH(PQnfields)                                                                                \
    EACH(PQgetvalue)                                                                               \
    EACH(PQgetisnull)                                                                              \
    EACH(PQclear)

typedef struct Libpq {
    LIBPQ_FUNCTIONS(DYNAMIC_MEMBER)
} Libpq;

static const Libpq *libpq_of(const Database *database) {
    return database->library;
}

static const char *option_in(const PQconninfoOption *options, const char *keyword) {
    while (options->keyword && strcmp(options->keyword, keyword) != 0)
        options++;
    return options->val ? options->val : "";
}

/* With an @ or a / that is not escaped, a part of a password would pass for the host or the port.
 */
static bool has_plain_password(const char *rest) {
    const char *first = strchr(rest, '@');
    return !first || (first == strrchr(rest, '@') && (size_t)(first - rest) < strcspn(rest, "/?"));
}

static icepin_status locate(Database *database, const char *uri, Arena *arena,
                            icepin_error *error) {
    static const char *const names[] = {LIBPQ_FUNCTIONS(DYNAMIC_NAME)};
    const char *rest = strstr(uri, "://");
    Libpq *libpq;
    TRY(ARENA_NEW(arena, libpq, 1, error));
    TRY(dynamic_load("libpq.so.5", names, (void **)libpq, COUNT_OF(names), error));
    database->library = libpq;
    /* SQLAlchemy's name for its driver, as in postgresql+psycopg2://, goes. */
    TRY(arena_format(arena, &database->address, error, "postgresql%s", rest ? rest : ""));
    PQconninfoOption *options = rest && has_plain_password(rest + 3)
                                    ? libpq->PQconninfoParse(database->address, NULL)
                                    : NULL;
    if (!options)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the catalog's URI is not of the form postgresql://user:password@host:port/"
                    "database?option=value, with special characters percent-encoded");
    const char *port = option_in(options, "port");
    icepin_status status = arena_format(arena, &database->label, error, "postgresql://%s%s%s/%s",
                                        option_in(options, "host"), *port ? ":" : "", port,
                                        option_in(options, "dbname"));
    libpq->PQconninfoFree(options);
    return status;
}

static void disconnect(Database *database) {
    libpq_of(database)->PQfinish(database->connection);
    database->connection = NULL;
}

static icepin_status fail(Database *database, icepin_status status, const char *doing,
                          icepin_error *error) {
    const char *message = libpq_of(database)->PQerrorMessage(database->connection);
    error_set(error, status, "the catalog %s%s: %.*s", database->label, doing,
              (int)strcspn(message, "\n"), message);
    if (libpq_of(database)->PQstatus(database->connection) != CONNECTION_OK)
        disconnect(database);
    return status;
}

static void ignore_notice(void *state, const char *message) {
    (void)state, (void)message;
}

/* What the URI says comes last, and so wins. */
static icepin_status connect_to(Database *database, bool creates, icepin_error *error) {
    (void)creates;
    const Libpq *libpq = libpq_of(database);
    const char *keywords[] = {"connect_timeout", "fallback_application_name", "dbname",
                              "client_encoding", NULL},
               *values[] = {"10", "icepin", database->address, "UTF8", NULL};
    database->connection = libpq->PQconnectdbParams(keywords, values, true);
    if (!database->connection)
        return OUT_OF_MEMORY(error);
    if (libpq->PQstatus(database->connection) != CONNECTION_OK)
        return fail(database,
                    strstr(libpq->PQerrorMessage(database->connection), "password")
                        ? ICEPIN_ACCESS_DENIED
                        : ICEPIN_IO_ERROR,
                    " cannot be reached", error);
    libpq->PQsetNoticeProcessor(database->connection, ignore_notice, NULL);
    return ICEPIN_OK;
}

static PGresult *send_statement(const Database *database, SqlStatement statement) {
    enum { TEXT = 25 };
    static const Oid types[SQL_MOST_PARAMETERS] = {TEXT, TEXT, TEXT, TEXT, TEXT, TEXT};
    return libpq_of(database)->PQexecParams(database->connection, statement.sql,
                                            strchr(statement.sql, '$') ? SQL_MOST_PARAMETERS : 0,
                                            types, statement.parameters, NULL, NULL, 0);
}

static bool has_succeeded(const Libpq *libpq, const PGresult *result) {
    ExecStatusType outcome = libpq->PQresultStatus(result);
    return outcome == PGRES_COMMAND_OK || outcome == PGRES_TUPLES_OK;
}

static icepin_status status_of(const Libpq *libpq, const PGresult *result) {
    const char *code = libpq->PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!code)
        return ICEPIN_IO_ERROR;
    return strcmp(code, "23505") == 0     ? ICEPIN_ALREADY_EXISTS
           : strcmp(code, "42501") == 0   ? ICEPIN_ACCESS_DENIED
           : text_starts_with(code, "22") ? ICEPIN_INVALID_ARGUMENT
                                          : ICEPIN_IO_ERROR;
}

static icepin_status keep_cells(const Libpq *libpq, const PGresult *result, Arena *arena,
                                Buffer *cells, icepin_error *error) {
    for (int row = 0; row < libpq->PQntuples(result); row++) {
        for (int column = 0; column < libpq->PQnfields(result); column++) {
            const char *text = NULL;
            if (!libpq->PQgetisnull(result, row, column))
                TRY(arena_text(arena, libpq->PQgetvalue(result, row, column), &text, error));
            TRY(buffer_append(cells, &text, sizeof text, error));
        }
    }
    return ICEPIN_OK;
}

/* That the server has closed an idle connection shows only when it is used. Outside a transaction
 * nothing is changed, so the statement can be sent again. */
static icepin_status run(Database *database, SqlStatement statement, Arena *arena, Buffer *cells,
                         icepin_error *error) {
    const Libpq *libpq = libpq_of(database);
    PGresult *result = send_statement(database, statement);
    if (!database->in_transaction && libpq->PQstatus(database->connection) != CONNECTION_OK) {
        libpq->PQclear(result);
        disconnect(database);
        TRY(connect_to(database, false, error));
        result = send_statement(database, statement);
    }
    icepin_status status = has_succeeded(libpq, result)
                               ? keep_cells(libpq, result, arena, cells, error)
                               : fail(database, status_of(libpq, result), "", error);
    libpq->PQclear(result);
    return status;
}

/* A server that refuses a commit and stays has rolled it back. */
static icepin_status commit(Database *database, icepin_error *error) {
    const Libpq *libpq = libpq_of(database);
    PGresult *result = send_statement(database, (SqlStatement){"COMMIT"});
    bool is_refused = libpq->PQresultErrorField(result, PG_DIAG_SQLSTATE) &&
                      libpq->PQstatus(database->connection) == CONNECTION_OK;
    icepin_status status =
        has_succeeded(libpq, result) ? ICEPIN_OK
        : is_refused                 ? fail(database, status_of(libpq, result), "", error)
                                     : fail(database, ICEPIN_OUTCOME_UNKNOWN,
                                            " was lost during a commit, which may have taken effect", error);
    libpq->PQclear(result);
    return status;
}

/* The lock's number spells "icepin". */
const SqlEngine postgres_engine = {
    locate,
    connect_to,
    run,
    commit,
    disconnect,
    NULL,
    "BEGIN ISOLATION LEVEL READ COMMITTED",
    "SELECT pg_advisory_xact_lock(115875624544622)",
    "SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass($2) AND attname = $3"};

#else

static icepin_status locate(Database *database, const char *uri, Arena *arena,
                            icepin_error *error) {
    (void)database, (void)uri, (void)arena;
    return FAIL(error, ICEPIN_UNSUPPORTED, "this icepin was built without PostgreSQL catalogs");
}

const SqlEngine postgres_engine = {locate};

#endif
