/* Writes Parquet files of any schema, with field IDs, statistics, a page index and page checksums.
 *
 * Call parquet_writer_start, then parquet_writer_write for each batch, then parquet_writer_finish,
 * and again for the next file: the buffers are kept, so nothing is allocated per page or per value.
 * A row group is held in memory, encoded, until it is full. A writer serves one thread. */
#ifndef ICEPIN_PARQUET_WRITER_H
#define ICEPIN_PARQUET_WRITER_H

#include "base/codec.h"
#include "column/vector.h"
#include "parquet/seal.h"
#include "storage/storage.h"

typedef struct ParquetWriter ParquetWriter;

typedef enum WriterEncoding {
    /* A dictionary, until it grows too large or proves useless; then plain. */
    WRITER_ENCODING_AUTOMATIC,
    WRITER_ENCODING_PLAIN,
    /* DELTA_BINARY_PACKED for what is stored as integers, DELTA_BYTE_ARRAY for strings and
     * binaries, and plain for the rest. */
    WRITER_ENCODING_DELTA,
    /* A dictionary that is known to be of use, until it grows too large; then plain. */
    WRITER_ENCODING_DICTIONARY
} WriterEncoding;

/* For a top-level column, and all that is nested in it. */
typedef struct WriterColumn {
    WriterEncoding encoding;
    bool uncompressed;
    Codec codec; /* Otherwise: one that codec_compress takes. Zero stands for zstd. */
    ZstdOptions zstd;
    bool no_statistics;  /* Leave out the chunk's, and the column index. */
    bool no_page_bounds; /* Leave out the column index. The offset index is always written. */
    /* For a required string column: its dictionary, written as it is. The column's vector in each
     * batch is then of TYPE_INT32, and holds positions in this one. It lasts until the finish. */
    const Vector *dictionary;
    /* For a primitive column: the blocks of a bloom filter of all its values in the file, if any.
     * They last until the finish. */
    Slice bloom_filter;
} WriterColumn;

static inline WriterColumn writer_column_in(Codec codec) {
    return (WriterColumn){.uncompressed = codec == CODEC_NONE, .codec = codec};
}

/* Zero means the default. */
typedef struct WriterOptions {
    /* A page ends after exactly this many rows, or sooner at about this many bytes. Pages end
     * between rows, wherever batches end. */
    size_t page_rows;
    size_t page_bytes;
    size_t row_group_rows;
    size_t row_group_bytes;
    /* In a row group. If they are known, buffers grow at once to their size. */
    size_t expected_rows;
    const WriterColumn *columns; /* One for each child of the schema, or NULL. */
    Pool *pool;                  /* If not NULL, its workers help to encode the columns. */
    SealKey seal_key;
    /* Pages are made smaller than the options say, as far as it costs little space. */
    bool for_lookups;
} WriterOptions;

MUST_CHECK icepin_status parquet_writer_open(const Allocator *allocator, ParquetWriter **out,
                                             icepin_error *error);

/* `schema` lasts until the finish. A file that was not finished is forgotten. */
MUST_CHECK icepin_status parquet_writer_start(ParquetWriter *writer, const Field *schema,
                                              const WriterOptions *options, Sink sink,
                                              icepin_error *error);

MUST_CHECK icepin_status parquet_writer_write(ParquetWriter *writer, const Vector *batch,
                                              icepin_error *error);
MUST_CHECK icepin_status parquet_writer_write_range(ParquetWriter *writer, const Vector *batch,
                                                    size_t start, size_t length,
                                                    icepin_error *error);

/* About how large the file would be, without its footer, if it ended now. */
uint64_t parquet_writer_size(const ParquetWriter *writer);

/* Ends the row group and frees what encoding takes, for a file that waits among many others. */
MUST_CHECK icepin_status parquet_writer_rest(ParquetWriter *writer, icepin_error *error);

/* Writes the page indexes, then the footer with `properties` as its key-value metadata. */
MUST_CHECK icepin_status parquet_writer_finish(ParquetWriter *writer,
                                               const icepin_property *properties,
                                               size_t property_count, uint64_t *file_size,
                                               icepin_error *error);

void parquet_writer_close(ParquetWriter *writer);

#endif
