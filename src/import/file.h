/* src/import makes or extends a table from plain Parquet files.
 *
 * import.c runs an import. It passes over the files that the table has (history.h), and refuses to
 * go on if one of those has changed (recheck.h) or is gone (vanished.h).
 *
 * This header takes in one new file: where it lies if every reader of Iceberg would get its rows
 * right there, and otherwise as a copy. */
#ifndef ICEPIN_IMPORT_FILE_H
#define ICEPIN_IMPORT_FILE_H

#include "scan/plain.h"
#include "write/data_writer.h"

/* The table as it will be after the import. */
typedef struct ImportTarget {
    const Field *schema;
    const json_t *schema_json;
    const NameMapping *mapping;
    DataWriter *writer;
} ImportTarget;

typedef struct ImportFile {
    const PlainFile *plain;
    const char *path;   /* By which the table knows it. */
    const char *misfit; /* Why it must be rewritten, or NULL. */
    NewFile in_place;   /* If it need not be. */
} ImportFile;

/* Sets `misfit` or `in_place`. Threads may call it at once. */
MUST_CHECK icepin_status import_file_check_fit(const ImportTarget *target, ImportFile *file,
                                               Arena *arena, icepin_error *error);

/* Writes its rows into files of their own, which are named after it. */
MUST_CHECK icepin_status import_file_rewrite(const ImportTarget *target, const ImportFile *file,
                                             icepin_error *error);

#endif
