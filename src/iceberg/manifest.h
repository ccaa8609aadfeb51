/* Reading the live files of manifests, as a stream. */
#ifndef ICEPIN_ICEBERG_MANIFEST_H
#define ICEPIN_ICEBERG_MANIFEST_H

#include "iceberg/content_file.h"
#include "iceberg/manifest_list.h"

/* One thread's workspace, for any number of manifests. Once warm it does not allocate. */
typedef struct ManifestReader ManifestReader;

/* Statistics are read only for `stats_fields`, which lie in no list or map. That array, and all
 * that `scope` points to, must outlast the reader. */
MUST_CHECK icepin_status manifest_reader_open(const ManifestScope *scope,
                                              const Field *const *stats_fields, size_t stats_count,
                                              ManifestReader **out, icepin_error *error);

/* `reader` may be NULL. */
void manifest_reader_close(ManifestReader *reader);

/* The file is on loan for the call: see content_file_keep. A failure ends the reading, and is
 * passed on as it is. */
typedef icepin_status (*ManifestVisit)(void *state, const ContentFile *file, icepin_error *error);

/* Calls `visit` for each file that is added or existing, or that the scope asks for, in the
 * manifest's order. */
MUST_CHECK icepin_status manifest_read(ManifestReader *reader, const ManifestFile *manifest,
                                       ManifestVisit visit, void *state, icepin_error *error);

#endif
