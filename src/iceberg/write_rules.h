/* What a table's properties forbid a writer, or ask of it for the sake of the table's readers. Each
 * such property is either honoured through these functions or refused by name. */
#ifndef ICEPIN_ICEBERG_WRITE_RULES_H
#define ICEPIN_ICEBERG_WRITE_RULES_H

#include "base/codec.h"
#include "iceberg/metadata.h"

typedef enum WrittenKinds {
    WRITTEN_DATA = 1,
    WRITTEN_POSITIONS = 2,
    WRITTEN_VECTORS = 4
} WrittenKinds;

/* Refuses a table that wants such files in a format, a codec or a place that they cannot have.
 * `written` is a set of WrittenKinds. */
MUST_CHECK icepin_status write_rules_check_files(const TableMetadata *metadata, unsigned written,
                                                 icepin_error *error);

/* For Parquet files that have passed that check. */
Codec write_rules_codec(const TableMetadata *metadata, WrittenKinds written);

/* Whether the table sets a property to false that is true by default. */
bool write_rules_forbid(const TableMetadata *metadata, const char *key);

/* Reads a property that must be a whole number from 1. `*size` arrives as the default. */
MUST_CHECK icepin_status write_rules_read_size(const TableMetadata *metadata, const char *key,
                                               size_t *size, icepin_error *error);

/* The statements of SQL, each of which has its own "write.*.mode". */
typedef enum RowOperation { ROW_DELETE = 1, ROW_UPDATE = 2, ROW_MERGE = 4 } RowOperation;

/* Whether a change that does the work of a set of RowOperation must replace data files, and add no
 * delete file. If none of these has a mode, those of the other statements decide. */
MUST_CHECK icepin_status write_rules_copy_on_write(const TableMetadata *metadata,
                                                   unsigned statements, bool *out,
                                                   icepin_error *error);

/* Refuses a snapshot property with which the snapshot would have to be staged for an audit. */
MUST_CHECK icepin_status write_rules_check_summary(const TableMetadata *metadata,
                                                   const char *branch, const char *key,
                                                   icepin_error *error);

/* For how long a commit may be tried again. */
int64_t write_rules_retry_timeout_ms(const TableMetadata *metadata);

#endif
