/* src/parquet reads and writes Parquet files.
 *
 * Reading goes down through: reader.h (rows of any shape), column_reader.h (the pages of one
 * column), page.h (the bytes of one page) and decoder.h (its values). This header opens a file and
 * gives its footer, which is parsed once and cached. */
#ifndef ICEPIN_PARQUET_FILE_H
#define ICEPIN_PARQUET_FILE_H

#include "parquet/schema.h"
#include "parquet/seal.h"
#include "storage/storage.h"

/* Bounds are in the plain encoding, and have no data where they are absent. */
typedef struct ChunkStatistics {
    Slice lower;
    Slice upper;
    Slice legacy_lower; /* Compared as signed, whatever the type. */
    Slice legacy_upper;
    int64_t null_count;
    int64_t nan_count;
} ChunkStatistics;

typedef struct ColumnChunk {
    ByteRange pages;
    ByteRange offset_index; /* These three have the offset 0 where they are absent. */
    ByteRange column_index;
    ByteRange bloom_filter; /* Its size is 0 if the footer does not tell. */
    uint64_t uncompressed_size;
    uint64_t value_count;
    ChunkStatistics statistics;
    Compression compression;
    bool only_dictionary;      /* Every data page is known to use the dictionary. */
    uint16_t dictionary_users; /* So many data pages, the first ones, use it; 0 if unknown. */
} ColumnChunk;

typedef struct RowGroup {
    uint64_t first_row;
    uint64_t row_count;
    ColumnChunk *chunks; /* One for each column. */
} RowGroup;

typedef struct FooterProperty {
    Slice key;
    Slice value;
} FooterProperty;

typedef struct ParquetFooter {
    ParquetSchema schema;
    uint64_t row_count;
    RowGroup *row_groups;
    size_t row_group_count;
    FooterProperty *properties;
    size_t property_count;
    Slice created_by;
    const uint8_t *content; /* The whole file if it came with the footer, or NULL. */
} ParquetFooter;

static inline bool parquet_is_ours(const ParquetFooter *footer) {
    return slice_starts_with(footer->created_by, slice_of("icepin version "));
}

/* A zeroed one is closed. */
typedef struct ParquetFile {
    Input input;
    SealKey seal_key;
    const ParquetFooter *footer;
    CacheEntry *footer_pin;
    /* From page_maps_adopt: a map for each chunk, row group by row group. */
    const struct PageMap *known_pages;
    CacheEntry *known_pages_pin;
} ParquetFile;

/* `path` must last while the file is open. */
MUST_CHECK icepin_status parquet_file_open(Io io, const char *path, ParquetFile *out,
                                           icepin_error *error);
void parquet_file_close(ParquetFile *file);

/* Replaces the content of `out` with a column index or an offset index, and checks its seal. */
MUST_CHECK icepin_status parquet_read_page_index(const ParquetFile *file, ByteRange range,
                                                 Buffer *out, icepin_error *error);

/* Holds a page index or a bloom filter to the footer's limit before it is read. A size beyond the
 * file's passes: that is damage, which the read reports. */
MUST_CHECK icepin_status parquet_check_part(const Input *input, const char *lead, uint64_t size,
                                            icepin_error *error);

/* The row group that holds `row`, which is below the file's row count. */
size_t parquet_row_group_of(const ParquetFooter *footer, uint64_t row);

/* The number of the column that a primitive field of the file's schema is stored in. */
static inline size_t parquet_column_of(const ParquetFooter *footer, const Field *field) {
    return footer->schema.nodes[field->source].column;
}

/* The value of a key in the footer's metadata, which has no data if the key is absent. */
Slice parquet_property(const ParquetFooter *footer, const char *key);

#endif
