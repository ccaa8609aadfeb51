/* Which delete files apply to a data file, by the rules of the specification's "Scan Planning". */
#ifndef ICEPIN_ICEBERG_DELETE_INDEX_H
#define ICEPIN_ICEBERG_DELETE_INDEX_H

#include "iceberg/content_file.h"

/* Threads may share one. */
typedef struct DeleteIndex DeleteIndex;

/* `files` are the delete files of a snapshot, and must stay where they are while the index or what
 * it found is used. */
MUST_CHECK icepin_status delete_index_build(const ContentFile *files, size_t count, Arena *arena,
                                            const DeleteIndex **out, icepin_error *error);

typedef struct DeleteHistory DeleteHistory;

/* It points into the array that the index was built from. Many data files may share one list. */
typedef struct DeleteList {
    const ContentFile *const *files;
    size_t count;
    const DeleteHistory *history; /* Of equality deletes: the one that ends with these files. */
} DeleteList;

/* The list without its first `count` files. */
static inline DeleteList delete_list_after(DeleteList list, size_t count) {
    return (DeleteList){list.files + count, list.count - count, list.history};
}

/* The ways in which a delete file can reach a data file. */
typedef enum DeleteReach {
    DELETES_VECTOR,              /* At most one. With it, the next two lists are empty. */
    DELETES_FILE_POSITIONS,      /* For this data file alone. */
    DELETES_PARTITION_POSITIONS, /* They may hold positions in other files too. */
    DELETES_PARTITION_EQUALITY,
    DELETES_GLOBAL_EQUALITY,
    DELETE_REACH_COUNT
} DeleteReach;

typedef struct Deletes {
    DeleteList lists[DELETE_REACH_COUNT];
    size_t count; /* In all of them. */
} Deletes;

/* The lists last as long as the index and `arena`, which is used only where the bounds of position
 * deletes rule out some of a partition's and not all. Deletes that name the data file and yet
 * cannot be for it are an error. */
MUST_CHECK icepin_status delete_index_find(const DeleteIndex *index, const ContentFile *data,
                                           Arena *arena, Deletes *out, icepin_error *error);

/* Whether one file of equality deletes applies to a data file. */
bool equality_deletes_reach(const ContentFile *deletes, const ContentFile *data);

#endif
