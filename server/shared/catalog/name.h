/* server/shared/catalog is the catalog as clients see it: the names in requests, which of them
 * --tables shows, and listings of those. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_NAME_H
#define ICEPIN_SERVER_SHARED_CATALOG_NAME_H

#include "server/http/request.h"

enum { MOST_LEVELS = 32 };

/* A zeroed one is the top of the catalog. */
typedef struct Name {
    const char **levels;
    size_t count;
    const char *text; /* As the library takes it, or NULL for the top. */
} Name;

typedef enum NameKind { NAME_NAMESPACE, NAME_TABLE } NameKind;

/* The empty text has no levels. */
MUST_CHECK icepin_status name_split(HttpRequest *request, const char *joined, const char *separator,
                                    Name *out);
MUST_CHECK icepin_status name_of_json(HttpRequest *request, const json_t *levels, Name *out);
MUST_CHECK icepin_status name_child(HttpRequest *request, Name parent, const char *level,
                                    Name *out);
MUST_CHECK icepin_status name_parent(HttpRequest *request, Name name, Name *out);

/* name_child, outside a request. */
MUST_CHECK icepin_status name_append(Arena *arena, Name parent, const char *level, Name *out,
                                     icepin_error *error);

/* The levels as a list, or NULL if memory runs out. */
json_t *name_json(Name name);

/* A namespace is shown if a table that is could lie below it. */
bool name_is_shown(const ServerOptions *options, Name name, NameKind kind);

/* To those who ask for it, a name that is not shown does not exist. */
MUST_CHECK icepin_status name_check_shown(HttpRequest *request, Name name, NameKind kind);
MUST_CHECK icepin_status name_check_new(HttpRequest *request, Name name, NameKind kind);

/* Fails as for a name that does not exist. */
MUST_CHECK icepin_status name_missing(HttpRequest *request, Name name, NameKind kind);

/* Passes a status of the library through. If that says that something is missing, the message is
 * replaced, since the library's may suggest a name that is not shown. */
MUST_CHECK icepin_status name_redact(HttpRequest *request, Name name, NameKind kind,
                                     icepin_status status);

/* The same for the creation, change or drop of a table, where a name may also be taken. */
MUST_CHECK icepin_status name_explain(HttpRequest *request, Name table, icepin_status status);

/* Opens the current state of a table. Its name is never taken for a path. */
MUST_CHECK icepin_status name_open_table(const ServerOptions *options, const char *name,
                                         icepin_table **out, icepin_error *error);

static inline bool hides_tables(const HttpRequest *request) {
    return request->options->pattern_count > 0;
}

/* As the request's caller sees it. See caller.h. */
static inline icepin_catalog *catalog_of(const HttpRequest *request) {
    return request->is_forwarded ? request->catalog : request->options->tables.catalog;
}

#endif
