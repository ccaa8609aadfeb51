/* Creating tables and adding rows, in Iceberg's format versions 2 and 3. Each call is one commit,
 * which is tried again if others commit first. A failure leaves the table as it was and deletes
 * what was written, except ICEPIN_OUTCOME_UNKNOWN, which deletes nothing.
 *
 * An unread stream from icepin_scan_stream over plain files is treated specially. Each file's own
 * columns are written, whatever the schema resolution. If the scan has all rows and columns of CSV
 * or JSON Lines, the text is parsed as the table's types, and not as the inferred ones. */
#ifndef ICEPIN_WRITE_H
#define ICEPIN_WRITE_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_write_report {
    size_t struct_size;
    bool committed; /* A snapshot was made. With no rows, none is made. */
    int64_t snapshot_id;
    uint64_t rows_added;
    uint64_t files_added;
    uint64_t bytes_added;
    /* For an import: the files that the table had already, and the files that had to be
     * rewritten. */
    uint64_t files_known;
    uint64_t files_rewritten;
} icepin_write_report;

#define ICEPIN_WRITE_REPORT_INIT ICEPIN_INIT(icepin_write_report)

typedef struct icepin_table_create_options {
    size_t struct_size;
    /* At most one of these two; by default the schema of `rows`. Field IDs are made anew. */
    const struct ArrowSchema *schema;
    const char *schema_json; /* As Iceberg spells it. */
    /* The first rows, or NULL. The table appears with all of them or not at all. The exception is a
     * catalog that cannot stage a table: there the empty table is created first, and the message of
     * a failure says so. The stream is read to its end, and is still the caller's to release. */
    struct ArrowArrayStream *rows;

    const char *location;     /* By default under the namespace's location, or the warehouse. */
    const char *partition_by; /* Such as "day(ts), bucket(16, id), truncate(4, code), country". */
    int format_version;       /* 2, which is the default, or 3. */
    const icepin_property *properties;
    size_t property_count;
} icepin_table_create_options;

#define ICEPIN_TABLE_CREATE_OPTIONS_INIT ICEPIN_INIT(icepin_table_create_options)

/* `report` may be NULL, here and below. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_create(
    icepin_catalog *catalog, const char *name, const icepin_table_create_options *options,
    icepin_write_report *report, icepin_error *error);

typedef struct icepin_append_options {
    size_t struct_size;
    const icepin_property *snapshot_properties; /* For the snapshot's summary. */
    size_t snapshot_property_count;
    bool ignore_extra_columns; /* Drops the columns that the table lacks, at any depth. */
} icepin_append_options;

#define ICEPIN_APPEND_OPTIONS_INIT ICEPIN_INIT(icepin_append_options)

/* Adds rows to the branch of a table that was opened by name. Columns are matched by name, and
 * converted where nothing is lost. The handle stays on its snapshot until it is refreshed. The
 * stream is read to its end, and is still the caller's to release. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_append(icepin_table *table,
                                                               struct ArrowArrayStream *rows,
                                                               const icepin_append_options *options,
                                                               icepin_write_report *report,
                                                               icepin_error *error);

/* Sets properties of a table that was opened by name, and removes those whose value is NULL, all at
 * once. No key may come twice. A reserved key, or a value that writers would fail on, is
 * ICEPIN_INVALID_ARGUMENT. "format-version" is not stored, but upgrades the table. The handle stays
 * as it is until it is refreshed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_set_properties(
    icepin_table *table, const icepin_property *changes, size_t change_count, icepin_error *error);

typedef struct icepin_import_options {
    size_t struct_size;
    icepin_schema_resolution schema_resolution;
    /* For a table that does not exist yet, as in icepin_table_create_options. */
    const char *location;
    int format_version;
    const icepin_property *properties;
    size_t property_count;
    /* Add new files even if earlier imported files are gone, and the new ones may be their
     * replacements. */
    bool ignore_vanished;
} icepin_import_options;

#define ICEPIN_IMPORT_OPTIONS_INIT ICEPIN_INIT(icepin_import_options)

/* Creates or extends a table from a Parquet file, a folder of them or a glob, without copying the
 * files. Files that were imported before are skipped. A file that Iceberg's readers could not read
 * in place is rewritten into the table, with a warning. The table gains the columns that it lacks,
 * unless the resolution is strict. The import sets "gc.enabled" to false, so that no engine deletes
 * the user's own files. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_import(icepin_catalog *catalog,
                                                               const char *name, const char *source,
                                                               const icepin_import_options *options,
                                                               icepin_write_report *report,
                                                               icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
