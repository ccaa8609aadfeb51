/* The conventions of Iceberg's REST protocol, which icepin's own routes follow too: paths, names,
 * pages and the form of a failure. */
#ifndef ICEPIN_SERVER_SHARED_REST_H
#define ICEPIN_SERVER_SHARED_REST_H

#include "server/shared/catalog/page.h"

#define VERSION_PATH "/v1"
#define NAMESPACE_PATH VERSION_PATH "/namespaces/{namespace}"
#define TABLE_PATH NAMESPACE_PATH "/tables/{table}"

/* Between the levels of a namespace. */
#define UNIT_SEPARATOR "\x1F"

/* What the request's client was told to put there instead, as it stands in a URL. */
const char *rest_separator(const HttpRequest *request);

/* From the path. They fail unless the name is shown. */
MUST_CHECK icepin_status rest_namespace_name(HttpRequest *request, Name *out);
MUST_CHECK icepin_status rest_table_name(HttpRequest *request, Name *out);

/* From the path and the body's "name". It fails unless the name would be shown. */
MUST_CHECK icepin_status rest_new_table_name(HttpRequest *request, Name *parent, Name *out);

/* From a member that is a TableIdentifier. */
MUST_CHECK icepin_status rest_identifier(HttpRequest *request, const json_t *object,
                                         const char *member, Name *out);

/* Appends the routes that the list lacks, as /v1/config spells them. False if memory runs out. */
bool rest_list_endpoints(const RouteTable *table, json_t *endpoints);

/* Answers a listing, whose items stand under `member`. */
MUST_CHECK icepin_status rest_reply_page(HttpRequest *request, NamePage page, const char *member);

/* For the Router. */
unsigned rest_failure_code(const HttpRequest *request);
void rest_write_failure(HttpRequest *request, json_t *message);
extern const char rest_timeout_json[];

#endif
