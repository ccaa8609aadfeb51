/* One connection to a catalog's database, and the work of one call on it.
 *
 * All statements are in the SQL that both engines share. Values only ever travel as parameters, of
 * which $1 is the catalog's name. */
#ifndef ICEPIN_CATALOG_SQL_DATABASE_H
#define ICEPIN_CATALOG_SQL_DATABASE_H

#include <pthread.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "catalog/catalog.h"

enum { SQL_MOST_PARAMETERS = 6 };

typedef struct SqlStatement {
    const char *sql;
    const char *parameters[SQL_MOST_PARAMETERS]; /* From $1. */
} SqlStatement;

/* The cells of a result, row by row. They are text, or NULL. */
typedef struct SqlCells {
    const char **items;
    size_t count;
} SqlCells;

typedef struct Database Database;

typedef struct SqlEngine {
    /* Checks the URI, and sets the address and the label. */
    icepin_status (*locate)(Database *database, const char *uri, Arena *arena, icepin_error *error);
    /* Leaves the connection NULL if the database does not exist and is not to be made. */
    icepin_status (*connect)(Database *database, bool creates, icepin_error *error);
    /* Appends each cell to `cells`, as a copy in `arena`. A broken key is ICEPIN_ALREADY_EXISTS. */
    icepin_status (*run)(Database *database, SqlStatement statement, Arena *arena, Buffer *cells,
                         icepin_error *error);
    icepin_status (*commit)(Database *database, icepin_error *error);
    void (*disconnect)(Database *database);
    /* They start a durable transaction that excludes the others of icepin's. The first and the last
     * may be NULL. */
    const char *before_begin;
    const char *begin;
    const char *after_begin;
    /* Gives a row if the table $2 has the column $3. */
    const char *has_column;
} SqlEngine;

extern const SqlEngine sqlite_engine, postgres_engine;

/* Which tables the database has. Another program may add to them at any time. */
typedef struct SqlShape {
    bool has_tables;
    bool has_namespaces;
    bool has_views; /* The second version, in which iceberg_tables has a type. */
    bool has_own;
    bool has_datasets;
} SqlShape;

struct Database {
    const SqlEngine *engine;
    const Allocator *allocator;
    const void *library; /* The engine's own. */
    const char *address; /* It may hold a password. */
    bool is_relative;    /* As it was given. */
    const char *label;
    const char *name;      /* The catalog's. */
    pthread_mutex_t mutex; /* Guards the rest. */
    void *connection;
    void *last_statement; /* SQLite's. Every query asks the same for its table's indexes. */
    pid_t owner;          /* A forked child leaves its parent's connection alone. */
    bool in_transaction;
    SqlShape shape;
};

typedef enum SqlAccess {
    SQL_READ,
    SQL_CHANGE,     /* In one transaction. */
    SQL_CHANGE_OWN, /* The same, with our own tables made if they are missing. */
    SQL_CREATE      /* The same, with the database and Iceberg's tables made. */
} SqlAccess;

/* What is read lasts until sql_call_free, so callbacks run when the connection is free again. */
typedef struct SqlCall {
    Database *database;
    SqlShape shape;
    Arena arena;
} SqlCall;

/* sql_call_end must follow, also after a failure. */
MUST_CHECK icepin_status sql_call_start(SqlCall *call, Database *database, SqlAccess access,
                                        icepin_error *error);

/* Commits if `status` is no failure, and frees the connection. */
MUST_CHECK icepin_status sql_call_end(SqlCall *call, icepin_status status, icepin_error *error);

static inline icepin_status sql_call_free(SqlCall *call, icepin_status status) {
    arena_free(&call->arena);
    return status;
}

/* $1 is filled in. `out` may be NULL. */
MUST_CHECK icepin_status sql_run(SqlCall *call, SqlStatement statement, SqlCells *out,
                                 icepin_error *error);

/* Whether it gives any row. */
MUST_CHECK icepin_status sql_ask(SqlCall *call, SqlStatement statement, bool *out,
                                 icepin_error *error);

/* The first `count` levels between dots, as the database spells a namespace. */
MUST_CHECK icepin_status sql_namespace(SqlCall *call, icepin_name name, size_t count,
                                       const char **out, icepin_error *error);

/* Fails with ICEPIN_NO_SUCH_NAMESPACE unless it exists. */
MUST_CHECK icepin_status sql_need_namespace(SqlCall *call, const char *spelled,
                                            icepin_error *error);

/* What to add to the message that something is missing, if that is because the database is. */
const char *sql_absence(const SqlCall *call);

/* Each fills in its share of the functions. */
void sql_offer_namespaces(icepin_backend *backend);
void sql_offer_entries(icepin_backend *backend);
void sql_offer_indexes(icepin_backend *backend);

/* As icepin_catalog's `list_all_indexes`. */
icepin_status sql_list_all_indexes(void *database, IndexPointerVisit visit, void *state,
                                   icepin_error *error);

/* As icepin_catalog's `find_locations`. */
icepin_status sql_find_locations(void *database, const char *ending, icepin_name_callback callback,
                                 void *state, icepin_error *error);

#endif
