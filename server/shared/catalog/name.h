/* The names in requests, and which of them the server shows. */
#ifndef ICEPIN_SERVER_SHARED_CATALOG_NAME_H
#define ICEPIN_SERVER_SHARED_CATALOG_NAME_H

#include "server/http/request.h"

/* A zeroed one is the top of the catalog. */
typedef struct Name {
    const char **levels;
    size_t count;
    const char *text; /* As the library takes it, or NULL for the top. */
} Name;

typedef enum NameKind { NAME_NAMESPACE, NAME_TABLE } NameKind;

/* The empty text has no levels. */
MUST_CHECK icepin_status name_split(Request *request, const char *joined, const char *separator,
                                    Name *out);
MUST_CHECK icepin_status name_of_json(Request *request, const json_t *levels, Name *out);
MUST_CHECK icepin_status name_child(Request *request, Name parent, const char *level, Name *out);
MUST_CHECK icepin_status name_parent(Request *request, Name name, Name *out);

/* The levels as a list, or NULL if memory runs out. */
json_t *name_json(Name name);

/* A namespace is shown if a table that is could lie below it. */
bool name_is_shown(const ServerOptions *options, Name name, NameKind kind);

/* To those who ask for it, a name that is not shown does not exist. */
MUST_CHECK icepin_status name_check_shown(Request *request, Name name, NameKind kind);
MUST_CHECK icepin_status name_check_new(Request *request, Name name, NameKind kind);

/* Fails as for a name that does not exist. */
MUST_CHECK icepin_status name_missing(Request *request, Name name, NameKind kind);

/* Passes a status of the library through. If that says that something is missing, the message is
 * replaced, since the library's may suggest a name that is not shown. */
MUST_CHECK icepin_status name_discreetly(Request *request, Name name, NameKind kind,
                                         icepin_status status);

/* From the path of one of Iceberg's routes. They are shown. */
MUST_CHECK icepin_status name_of_namespace(Request *request, Name *out);
MUST_CHECK icepin_status name_of_table(Request *request, Name *out);

/* The separator of Iceberg's protocol. */
#define UNIT_SEPARATOR "\x1F"

#endif
