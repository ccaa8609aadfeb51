/* Decides what one commit does with each file in <index UUID>/.
 *
 * A file is live while a listed part names it. Then it is retired, and the metadata says since
 * when. A stray was never listed: it is of a writer that was killed, or of one that is still at
 * work. Retired files and strays are due once the grace period has passed.
 *
 * Only what the listing of that folder shows can become due, and files are told by the last part of
 * their path. So no copy, no spelling and no name in the metadata leads a deletion astray. */
#ifndef ICEPIN_INDEXING_GARBAGE_H
#define ICEPIN_INDEXING_GARBAGE_H

#include "table/index_view.h"

typedef struct DueFile {
    const char *path;
    uint64_t size;
} DueFile;

typedef struct Garbage {
    RetiredFiles *retired; /* As an IndexEdit takes them. */
    size_t retired_count;
    DueFile *due;
    size_t due_count;
    size_t waiting_count;
    bool takes_strays; /* Some files that are now retired or due may be another writer's. */
    /* Why the leaves of a part that stays are not known, if they are not. Then nothing is due. */
    icepin_error doubt;
    bool doubts_added;
} Garbage;

/* In seconds. Readers need the first, and writers the second. */
typedef struct Grace {
    uint64_t retired;
    uint64_t stray;
} Grace;

/* Whether a file that has been of no use since then is due. */
bool grace_has_passed(uint64_t seconds, int64_t since_ms, int64_t now_ms);

/* It must come before the swap: a later listing would show files of writers that start from the new
 * metadata. Of `edit`, only the parts count. */
MUST_CHECK icepin_status garbage_find(const IndexView *view, const IndexEdit *edit, Grace grace,
                                      Arena *arena, Garbage *out, icepin_error *error);

#endif
