/* Refuses a write that names what is on the deny list, before it changes anything. A refusal
 * repeats only what the client has named. */
#ifndef ICEPIN_SERVER_SHARED_ADMISSION_H
#define ICEPIN_SERVER_SHARED_ADMISSION_H

#include "server/shared/catalog/name.h"

/* Comes before the others. It makes catalog_of(request) valid, which turns away a caller whom the
 * upstream does not know, and before a write it brings the deny list up to date. */
MUST_CHECK icepin_status admit_request(HttpRequest *request);

/* The request's body is a CreateTableRequest. */
MUST_CHECK icepin_status admit_creation(HttpRequest *request, Name parent, Name name);

/* `commit` is a CommitTableRequest. */
MUST_CHECK icepin_status admit_updates(HttpRequest *request, const json_t *commit);

MUST_CHECK icepin_status admit_metadata_file(HttpRequest *request, const char *path);

/* Of a table or a dataset. */
MUST_CHECK icepin_status admit_purge(HttpRequest *request, Name name);

/* A dataset's, or NULL. */
MUST_CHECK icepin_status admit_folder(HttpRequest *request, const char *folder);

/* A catalog keeps indexes by their table's UUID, which may be NULL. */
MUST_CHECK icepin_status admit_uuid(HttpRequest *request, const char *uuid);

MUST_CHECK icepin_status admit_namespace(HttpRequest *request, const icepin_property *properties,
                                         size_t count);

#endif
