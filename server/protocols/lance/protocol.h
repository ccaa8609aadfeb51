/* What the routes of Lance share. */
#ifndef ICEPIN_SERVER_PROTOCOLS_LANCE_PROTOCOL_H
#define ICEPIN_SERVER_PROTOCOLS_LANCE_PROTOCOL_H

#include "server/shared/catalog/page.h"

#define LANCE_FORMAT "lance"
#define LANCE_NAMESPACE_PATH "/v1/namespace/{id}"
#define LANCE_TABLE_PATH "/v1/table/{id}"

MUST_CHECK icepin_status lance_delimiter(HttpRequest *request, const char **out);

/* From the path, with which an "id" in the body must agree. It need not be shown. */
MUST_CHECK icepin_status lance_name(HttpRequest *request, NameKind kind, Name *out);

/* The place of a member's value among `choices`, which end with NULL and start with the default.
 * Letter case and underscores do not count. */
MUST_CHECK icepin_status lance_choice(HttpRequest *request, const char *member,
                                      const char *const *choices, size_t *out);

/* Answers with the children of the namespace in the path, under `member`. `format` is a NamePage's.
 */
MUST_CHECK icepin_status lance_reply_page(HttpRequest *request, const char *format,
                                          const char *member);

/* Refuses an option that only a reader of Lance's files could honour. */
MUST_CHECK icepin_status lance_refuse(HttpRequest *request, const char *what);

/* They differ in what it is that exists already. */
void lance_write_namespace_failure(HttpRequest *request, json_t *message);
void lance_write_table_failure(HttpRequest *request, json_t *message);

#endif
