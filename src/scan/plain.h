/* Files that belong to no table: one file, a folder, or those that a glob matches.
 *
 * Opening them reads each footer once, in parallel and with one open file for each thread. That
 * gives the schemas to reconcile, and the statistics by which files are later ruled out. Text has
 * no footer, and is read to its end instead: see plain_text.h. */
#ifndef ICEPIN_SCAN_PLAIN_H
#define ICEPIN_SCAN_PLAIN_H

#include "icepin/table.h"
#include "scan/managed_table.h"
#include "scan/plain_text.h"
#include "scan/plan.h"

typedef struct PlainFile {
    ContentFile content; /* Its partition is what its folders give to the columns that it lacks. */
    int64_t modified_ms;
    bool has_row_numbers; /* PANDAS_INDEX_COLUMN is such an index, of integers. */
    const FileLayout *layout;
    ColumnStats *stats;    /* By Field.source, in the layout's types. NULL for text. */
    const TypedText *text; /* NULL for Parquet. */
} PlainFile;

typedef struct PlainFiles {
    Field schema;
    Field folder_columns;
    PlainFile *files; /* In the order of their paths. */
    size_t count;
    FileLayout **layouts; /* In the order of their first files. */
    size_t layout_count;
    ManagedTable managed; /* If a glob has named files of a table. */
    icepin_schema_resolution rule;
    TextSource *text;           /* NULL for Parquet. */
    const char *inferred_types; /* See text_type_files. */
} PlainFiles;

typedef struct PlainRequest {
    Paths paths; /* They are at least one, and last as long as the arena. */
    bool has_folder_columns;
    icepin_schema_resolution rule;
    const TextRules *text_rules;
} PlainRequest;

/* The caller closes `out->text`, whatever the outcome. */
MUST_CHECK icepin_status plain_files_open(Io io, const PlainRequest *request, Arena *arena,
                                          PlainFiles *out, icepin_error *error);

/* The same files of text, with the types that a write wants and with the columns of all. It reads
 * nothing. `files` outlast `out`. */
MUST_CHECK icepin_status plain_files_retype(icepin_context *context, const PlainFiles *files,
                                            const TextTarget *target, Arena *arena, PlainFiles *out,
                                            icepin_error *error);

/* Puts the file and the line of a row of text before the message. Rows count from 0, through all
 * the files. It returns false, and does nothing, if the line cannot be found. */
bool plain_files_blame(icepin_context *context, const PlainFiles *files, uint64_t row,
                       icepin_error *error);

/* The schema that a write takes: all columns of the layouts that are chosen, or of all if that is
 * NULL, by whatever rule the files were opened. */
MUST_CHECK icepin_status plain_files_unite(icepin_context *context, const PlainFiles *files,
                                           const bool *is_chosen, Arena *arena, Field *out,
                                           icepin_error *error);

/* Whether only the names of folders give this column. */
bool plain_files_is_from_folders(const PlainFiles *files, const char *name);

/* Whether PANDAS_INDEX_COLUMN only numbers the rows, in all files that have it. */
bool plain_files_number_rows(const PlainFiles *files);

/* Refuses, for a write, files among which may be some that their table has removed. */
MUST_CHECK icepin_status plain_files_check_live(const PlainFiles *files, icepin_error *error);

/* Receives a file, and what is known of each column in it. */
typedef icepin_status (*PlainVisit)(void *state, const PlainFile *file, const ColumnStats *stats,
                                    icepin_error *error);

MUST_CHECK icepin_status plain_files_visit(const PlainFiles *files, Columns columns, Arena *arena,
                                           PlainVisit visit, void *state, icepin_error *error);

/* The first stage of a plan, as plan_files does it for a table. */
MUST_CHECK icepin_status plain_files_plan(const PlainFiles *files, const Filter *filter,
                                          Arena *arena, FilePlan *out, icepin_error *error);

#endif
