/* Reads one file of any kind, and tells whether it stores a row that is being erased. No index and
 * no delete file has a say. */
#ifndef ICEPIN_ERASE_MATCHER_H
#define ICEPIN_ERASE_MATCHER_H

#include "change/search.h"

typedef enum Finding {
    FOUND_NOTHING,
    FOUND_ROWS,
    FOUND_OTHER_COLUMNS, /* It lacks a column by which the rows are known. */
    FOUND_NO_FILE,
    FOUND_UNREADABLE
} Finding;

/* How a file's columns are found. */
typedef enum FileKind {
    KIND_DATA,    /* As the table reads it. */
    KIND_DELETES, /* By field ID, in any struct. That suits the leaves of indexes too. */
    KIND_STRAY,   /* Likewise if it has IDs, and otherwise as the next. */
    KIND_ORIGINAL /* By name, and in the names of its folders. */
} FileKind;

/* Threads may share one. */
typedef struct Matcher {
    ScanSpec spec;
    Columns columns; /* The filter's, and then any keys that it lacks. */
    size_t *key_places;
    atomic_uint_fast64_t files_read;
} Matcher;

/* The table and the search must last as long as `out`. */
MUST_CHECK icepin_status matcher_make(const TableState *table, const RowSearch *search,
                                      Arena *arena, Matcher *out, icepin_error *error);

/* It fails only where another attempt might succeed. */
MUST_CHECK icepin_status matcher_read(Matcher *matcher, const ContentFile *file, FileKind kind,
                                      Finding *out, icepin_error *error);

/* The same for a file that no manifest describes. */
MUST_CHECK icepin_status matcher_read_path(Matcher *matcher, const char *path, ContentFormat format,
                                           FileKind kind, Finding *out, icepin_error *error);

/* Whether the names of a path's folders alone show that it is of such rows. */
MUST_CHECK icepin_status matcher_read_folders(const Matcher *matcher, const char *path, bool *out,
                                              icepin_error *error);

/* Turns a failure to read a file that would come again into a finding, and passes on any other. */
MUST_CHECK icepin_status finding_of_failure(icepin_status status, const icepin_error *failure,
                                            Finding *out, icepin_error *error);

static inline bool finding_may_hold(Finding finding) {
    return finding == FOUND_ROWS || finding == FOUND_UNREADABLE;
}

#endif
