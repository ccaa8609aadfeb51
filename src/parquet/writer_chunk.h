/* Encodes the pages of one column chunk, and holds them until their row group is written. */
#ifndef ICEPIN_PARQUET_WRITER_CHUNK_H
#define ICEPIN_PARQUET_WRITER_CHUNK_H

#include "base/codec.h"
#include "base/hash.h"
#include "parquet/writer.h"
#include "parquet/writer_stats.h"

/* The scratch space that the columns of a writer share. A page is put together here, where it
 * stays in the CPU's cache, because its header depends on its size and its checksum. */
typedef struct WriterScratch {
    Codecs codecs;
    Buffer body;
    Buffer compressed;
    Buffer stored;
    Buffer numbers; /* uint32_t: rows, dictionary IDs or lengths. */
} WriterScratch;

/* Compresses bytes as a column asks. They then lie in the scratch space, unless they are as given.
 */
MUST_CHECK icepin_status writer_compress(WriterScratch *scratch, WriterColumn column, Slice *bytes,
                                         icepin_error *error);

/* A page before it is encoded. It has an entry for each value, null and empty list. */
typedef struct PageContent {
    size_t row_count;
    size_t entry_count;
    const uint32_t *repetitions;
    const uint32_t *definitions; /* Not read if every entry is a value. */
    DenseValues values;
} PageContent;

typedef struct ChunkWriter {
    const WriterLeaf *leaf;
    WriterColumn options;
    SealKey seal_key;
    WriterScratch *scratch;
    Encoding encoding; /* Of the next page. */

    Interner dictionary;     /* Unless one was given. */
    size_t dictionary_count; /* The entries that pages may refer to. */
    Buffer last_seen; /* uint32_t for each entry of a given dictionary: see summarize_given. */
    size_t seen_count;

    Buffer dictionary_page;
    size_t dictionary_header_size;
    Buffer pages;
    Buffer places; /* A PagePlace for each data page. */
    size_t dictionary_encoded_pages;
    size_t row_count;
    size_t entry_count;
    size_t uncompressed_size;
    ChunkStats stats;
} ChunkWriter;

/* Starts a chunk with a zeroed or used writer. */
MUST_CHECK icepin_status chunk_writer_start(ChunkWriter *chunk, const WriterLeaf *leaf,
                                            WriterColumn options, SealKey seal_key,
                                            WriterScratch *scratch, icepin_error *error);
void chunk_writer_free(ChunkWriter *chunk);

MUST_CHECK icepin_status chunk_writer_add_page(ChunkWriter *chunk, const PageContent *page,
                                               icepin_error *error);

/* Makes room for so many rows like those that it has. */
void chunk_writer_presize(ChunkWriter *chunk, size_t rows);

/* After this, the chunk's bytes are `dictionary_page` and then `pages`. */
MUST_CHECK icepin_status chunk_writer_finish(ChunkWriter *chunk, icepin_error *error);

/* Fills in the seals of the page headers, once the finished chunk is known to lie at `offset`. */
void chunk_writer_seal(ChunkWriter *chunk, uint64_t offset);

enum { CHUNK_METADATA_LAST_ID = 13 };

/* These append the structs ColumnMetaData and OffsetIndex of a chunk that lies at `offset`. The
 * first is left open after that field. */
MUST_CHECK icepin_status chunk_writer_put_metadata(ChunkWriter *chunk, uint64_t offset, Buffer *out,
                                                   icepin_error *error);
void chunk_writer_put_offset_index(const ChunkWriter *chunk, uint64_t offset, Buffer *out);

#endif
