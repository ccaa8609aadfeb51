/* What the routes of the Lance Namespace REST protocol share. Its "table" is the library's dataset
 * of the format "lance". The server keeps names and locations, and clients read and write the data.
 */
#ifndef ICEPIN_SERVER_PROTOCOLS_LANCE_PROTOCOL_H
#define ICEPIN_SERVER_PROTOCOLS_LANCE_PROTOCOL_H

#include "server/shared/catalog/page.h"

#define LANCE_FORMAT "lance"
#define LANCE_NAMESPACE_PATH "/v1/namespace/{id}"
#define LANCE_TABLE_PATH "/v1/table/{id}"

MUST_CHECK icepin_status lance_delimiter(Request *request, const char **out);

/* From the path, with which an "id" in the body must agree. It need not be shown. */
MUST_CHECK icepin_status lance_name(Request *request, NameKind kind, Name *out);

/* The place of a member's value among `choices`, which end with NULL and start with the default.
 * Letter case and underscores do not count. */
MUST_CHECK icepin_status lance_choice(Request *request, const char *member,
                                      const char *const *choices, size_t *out);

/* Answers with the children of the namespace in the path, under `member`. `format` is a Page's. */
MUST_CHECK icepin_status lance_reply_page(Request *request, const char *format, const char *member);

/* Refuses an option that only a reader of Lance's files could honour. */
MUST_CHECK icepin_status lance_refuse(Request *request, const char *what);

void lance_spell_failure(Request *request, json_t *message);

#endif
