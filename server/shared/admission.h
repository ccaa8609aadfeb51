/* Refuses a write that names what is behind the fence, before it changes anything. A refusal
 * repeats only what the client has named. */
#ifndef ICEPIN_SERVER_SHARED_ADMISSION_H
#define ICEPIN_SERVER_SHARED_ADMISSION_H

#include "server/shared/catalog/name.h"

/* Comes before the others, and brings the fence up to date. */
MUST_CHECK icepin_status admit_write(Request *request);

/* The request's body is a CreateTableRequest. */
MUST_CHECK icepin_status admit_creation(Request *request, Name parent, Name name);

/* The request's body is a CommitTableRequest. */
MUST_CHECK icepin_status admit_commit(Request *request);

MUST_CHECK icepin_status admit_metadata_file(Request *request, const char *path);

/* Of a table or a dataset. */
MUST_CHECK icepin_status admit_purge(Request *request, Name name);

/* A dataset's, or NULL. */
MUST_CHECK icepin_status admit_folder(Request *request, const char *folder);

/* A catalog keeps indexes by their table's UUID, which may be NULL. */
MUST_CHECK icepin_status admit_uuid(Request *request, const char *uuid);

MUST_CHECK icepin_status admit_namespace(Request *request, const icepin_property *properties,
                                         size_t count);

#endif
