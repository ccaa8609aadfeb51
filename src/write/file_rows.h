/* Reads a scan of plain files for a write, which must not lose what a reader may pass over.
 *
 * The rows have all columns of all files, by whatever rule those were opened. They come in parts,
 * and the files of one part lack the same fields, so that a write can tell a gap from a null. */
#ifndef ICEPIN_WRITE_FILE_ROWS_H
#define ICEPIN_WRITE_FILE_ROWS_H

#include "query/scan.h"
#include "write/conform.h"

/* It must not move. A zeroed one may be closed. */
typedef struct FileRows {
    icepin_scan *scan;
    Arena scratch;
    Field united;
    Field schema;
    size_t field_count; /* Of `schema` at all depths, without itself. */
    ScanPart part;
    struct ArrowArrayStream stream; /* Of the part. That of the first has no rows. */
} FileRows;

/* The scan and `arena` outlast it. The gaps are for the fields as numbered depth first from 0. */
MUST_CHECK icepin_status file_rows_open(FileRows *rows, icepin_scan *scan, Arena *arena, Gaps *gaps,
                                        icepin_error *error);

/* Replaces `stream` with that of the next part, or leaves it released if there is none. */
MUST_CHECK icepin_status file_rows_advance(FileRows *rows, uint64_t rows_read, Gaps *gaps,
                                           icepin_error *error);

void file_rows_close(FileRows *rows);

#endif
