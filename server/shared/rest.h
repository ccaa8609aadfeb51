/* The conventions of Iceberg's REST protocol, which icepin's own routes follow too: paths, names,
 * pages and the form of a failure. */
#ifndef ICEPIN_SERVER_SHARED_REST_H
#define ICEPIN_SERVER_SHARED_REST_H

#include "server/shared/catalog/page.h"

#define NAMESPACE_PATH "/v1/namespaces/{namespace}"
#define TABLE_PATH NAMESPACE_PATH "/tables/{table}"

/* Between the levels of a namespace. */
#define UNIT_SEPARATOR "\x1F"

/* From the path. They fail unless the name is shown. */
MUST_CHECK icepin_status rest_namespace_name(HttpRequest *request, Name *out);
MUST_CHECK icepin_status rest_table_name(HttpRequest *request, Name *out);

/* Answers a listing, whose items stand under `member`. */
MUST_CHECK icepin_status rest_reply_page(HttpRequest *request, NamePage page, const char *member);

/* For the Router. */
unsigned rest_failure_code(const HttpRequest *request);
void rest_write_failure(HttpRequest *request, json_t *message);
extern const char rest_timeout_json[];

#endif
