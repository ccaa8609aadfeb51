/* Reads any rows of a Parquet file into vectors, putting structs, lists and maps together from the
 * levels of their columns. It allocates nothing once its buffers have grown. */
#ifndef ICEPIN_PARQUET_READER_H
#define ICEPIN_PARQUET_READER_H

#include "column/rows.h"
#include "parquet/column_reader.h"

/* It starts zeroed, serves one thread, and must not move once it is bound. */
typedef struct ParquetReader {
    const ParquetFile *file;
    Buffer columns; /* A ColumnReader for each primitive field of the projection, and spare ones. */
    size_t bound_count;
    PageWorkspace workspace;
    /* For a remote file: see prefetch.h. */
    RowRanges expected; /* Rows that will probably be read. Its owner sets them after binding. */
    ParquetFile remote_file; /* The caller's, but reading from `prefetched`. */
    Prefetched prefetched;
    Buffer prefetched_rows;
} ParquetReader;

/* `projection` is the file's schema, or a copy that lacks any of its fields but the last of a
 * struct, list or map. A string column that it calls TYPE_INT32 gives its dictionary IDs, and its
 * dictionary is never read. It and the file last until the reader is bound again, unbound or freed.
 */
MUST_CHECK icepin_status parquet_reader_bind(ParquetReader *reader, const ParquetFile *file,
                                             const Field *projection, Access access,
                                             icepin_error *error);

/* Appends rows, counted from the start of the file, to a vector of the projection. Reading is
 * fastest when each call goes on after the last. After a failure, bind the reader again. */
MUST_CHECK icepin_status parquet_reader_read(ParquetReader *reader, RowRanges rows, Vector *out,
                                             icepin_error *error);

/* Bounds what the reads from now on may append, about. 0 lifts the bound. */
void parquet_reader_allow(ParquetReader *reader, size_t bytes);

/* Whether a read has failed for that bound alone. The call above makes the reader fit again. */
static inline bool parquet_reader_is_over(const ParquetReader *reader) {
    return reader->workspace.budget.is_exceeded;
}

void parquet_reader_unbind(ParquetReader *reader);
void parquet_reader_free(ParquetReader *reader);

#endif
