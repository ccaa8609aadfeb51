/* Visiting every file that a table's metadata leads to, in all its snapshots. */
#ifndef ICEPIN_ICEBERG_REACHABLE_H
#define ICEPIN_ICEBERG_REACHABLE_H

#include "base/hash.h"
#include "iceberg/metadata.h"

/* A file is named by one of a later role. */
typedef enum FileRole {
    ROLE_CONTENT, /* Data and deletes. */
    ROLE_MANIFEST,
    ROLE_LISTED, /* Manifest lists, statistics and earlier metadata. */
    ROLE_METADATA
} FileRole;

typedef struct Reachability {
    Io io;
    /* It may be given a file more than once. */
    icepin_status (*visit)(void *state, FileRole role, const char *path, icepin_error *error);
    void *state;
    Interner opened;     /* No manifest or list is read twice, even for another table. */
    icepin_error unread; /* The last failure to read one, which does not end the walk. */
    /* Whether the walk may go on after such a failure. With NULL it does after any. */
    bool (*tolerates)(icepin_status status);
    bool skips_content; /* Manifests are visited, but not read. */
} Reachability;

/* `json` is the content of the metadata file `file`. */
MUST_CHECK icepin_status reach_table(Reachability *reach, const char *file, const json_t *json,
                                     icepin_error *error);

/* A copy of the table's JSON for reach_table, which leads only to these snapshots. It takes over
 * the array. The caller owns `*out`, also after a failure. */
MUST_CHECK icepin_status reach_narrow(const json_t *json, json_t *snapshots, json_t **out,
                                      icepin_error *error);

/* The members of a table's JSON that list files of statistics. */
enum { STATISTICS_LIST_COUNT = 2 };
extern const char *const statistics_lists[STATISTICS_LIST_COUNT];

/* Whether the table has the marks of one that was given files which it did not write. */
bool reach_may_borrow(const json_t *json);

/* Whether its gc.enabled lets data and delete files be deleted. */
bool reach_may_collect(const json_t *json);

#endif
