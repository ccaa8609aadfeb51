/* Finding the files that a table names, by reading one metadata file or manifest at a time. A
 * program that guards files with the context's `may_touch` uses this to learn which table a file
 * belongs to. */
#ifndef ICEPIN_FILES_H
#define ICEPIN_FILES_H

#include "icepin/catalog.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { ICEPIN_CANONICAL_PATH_SIZE = 4096 };

/* Gives the canonical form of a path, which need not exist. A local path becomes absolute, loses
 * its scheme, and has its symbolic links resolved. A path in a bucket starts with s3://, gs:// or
 * abfss://. No part of the result is empty, "." or "..". Returns false if there is no such form, as
 * with a dangling link. */
ICEPIN_API bool icepin_canonical_path(const icepin_context *context, const char *path,
                                      char out[ICEPIN_CANONICAL_PATH_SIZE]);

/* Gives the JSON of a table's metadata file, which may be compressed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_metadata_read(icepin_context *context,
                                                                const char *path,
                                                                icepin_name_callback callback,
                                                                void *state, icepin_error *error);

/* Gives the paths of the manifests in a manifest list, or of the data and delete files in a
 * manifest. Paths come as they are recorded, and include the files that a manifest marks as
 * deleted. The callback runs on the caller's thread. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_manifest_paths(icepin_context *context,
                                                                 const char *path,
                                                                 icepin_name_callback callback,
                                                                 void *state, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
