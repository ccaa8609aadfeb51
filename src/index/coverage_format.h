/* The layout of a coverage file, which its writer and its reader share. */
#ifndef ICEPIN_INDEX_COVERAGE_FORMAT_H
#define ICEPIN_INDEX_COVERAGE_FORMAT_H

#include "scan/task.h"

#define COVERAGE_VERSION_PROPERTY "icepin.coverage-version"
#define COVERAGE_VERSION "1"
#define COVERAGE_SCHEMA_PROPERTY "icepin.schema"
#define COVERAGE_KEY_NAMES_PROPERTY "icepin.key-names"

/* The columns, by place. The last and those before COVERAGE_DELETE_FILES are loaded whole. */
typedef enum CoverageColumn {
    COVERAGE_NUMBER,
    COVERAGE_PATH,
    COVERAGE_SIZE,
    COVERAGE_RECORD_COUNT,
    COVERAGE_SEQUENCE_NUMBER,
    COVERAGE_DELETED_COUNT,
    COVERAGE_IS_MAPPED,
    COVERAGE_HAS_PAGE_MAPS,
    COVERAGE_FOUND_SIZE,
    COVERAGE_DELETE_FILES,
    COVERAGE_DELETED_ROWS,
    COVERAGE_PAGE_MAPS,
    COVERAGE_EQUALITY_DELETES, /* All that the source snapshot has, in the first row. */
    COVERAGE_FINGERPRINT,      /* A file may lack this column. */
    COVERAGE_COLUMN_COUNT
} CoverageColumn;

extern const Field coverage_schema;

static inline Column coverage_column(CoverageColumn place) {
    return (Column){coverage_schema.children[place], &coverage_schema, {{place}, 1}};
}

/* Puts what tells one delete file, or one deletion vector, from all others. */
void coverage_put_delete_name(const ContentFile *file, Buffer *out);

/* A stream's equality deletes are too many to be named for each data file. One name stands for a
 * list of more than this many. */
enum { MOST_NAMED_EQUALITY_DELETES = 16 };

/* Puts the name that stands for the first `count` files of one of a task's lists. */
void coverage_put_list_name(const Deletes *deletes, DeleteReach reach, size_t count, Buffer *out);

/* Whether `name` is such a name, of files that one of the lists starts with. */
bool coverage_names_start_of(Slice name, const Deletes *deletes);

/* The path in the name of a file of equality deletes. */
Slice coverage_equality_delete_path(Slice name);

/* Puts the names under which a mapping finds the keys in files that have no field IDs. */
void coverage_put_key_names(const NameMapping *mapping, Columns keys, Buffer *out);

/* To and from the form of COVERAGE_DELETED_ROWS. Decoding replaces the content of `out`. */
void coverage_put_rows(RowRanges rows, Buffer *out);
MUST_CHECK icepin_status coverage_decode_rows(Slice bytes, Buffer *out, icepin_error *error);

#endif
