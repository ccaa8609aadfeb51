/* Walks all that a table's metadata refers to: its UUID, its folders, and its files down to the
 * data. */
#ifndef ICEPIN_SERVER_SHARED_CONFINEMENT_REFERENCES_H
#define ICEPIN_SERVER_SHARED_CONFINEMENT_REFERENCES_H

#include "server/runtime/json.h"
#include "server/runtime/options.h"

typedef enum ReferenceKind { REFERENCE_FOLDER, REFERENCE_FILE, REFERENCE_UUID } ReferenceKind;

typedef struct ReferenceWalk {
    const ServerOptions *options;
    /* Is given the folders before the files, and each path also as --path-map rewrites it. */
    icepin_status (*visit)(void *state, ReferenceKind kind, const char *target,
                           icepin_error *error);
    void *state;
    /* The set of manifests and their lists that have been read, which is added to. With NULL none
     * is read. One that is missing, damaged or out of reach names nothing. */
    json_t *manifests_read;
    /* Reads the local ones that lie outside the allowed folders, unless it is NULL. */
    icepin_context *unconfined;
} ReferenceWalk;

/* `json` is a table's metadata, a CreateTableRequest, or one update of a commit. */
MUST_CHECK icepin_status references_walk(ReferenceWalk *walk, const json_t *json,
                                         icepin_error *error);

MUST_CHECK icepin_status references_visit(ReferenceWalk *walk, ReferenceKind kind, const char *path,
                                          icepin_error *error);

/* Reads a file with icepin_metadata_read or icepin_manifest_paths. */
MUST_CHECK icepin_status references_read_file(const ReferenceWalk *walk,
                                              __typeof__(icepin_metadata_read) *read,
                                              const char *path, icepin_name_callback callback,
                                              void *state, icepin_error *error);

/* The caller owns `*out`. */
MUST_CHECK icepin_status references_parse(const char *metadata, json_t **out, icepin_error *error);

/* What follows `folder` in `name`, or NULL if that is not in it. Both are canonical paths. */
const char *canonical_path_within(const char *name, const char *folder);

/* Whether a failure to read a file would come again. */
static inline bool is_unreadable(icepin_status status) {
    return status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT || status == ICEPIN_UNSUPPORTED ||
           status == ICEPIN_ACCESS_DENIED || status == ICEPIN_INVALID_ARGUMENT;
}

#endif
