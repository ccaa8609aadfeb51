/* Reads rows of one column of a file, for scans and fetches alike.
 *
 * Rows that follow each other are read page after page, with no page index. To go anywhere else,
 * the reader takes the chunk's page map and reads only the page that holds the row. */
#ifndef ICEPIN_PARQUET_COLUMN_READER_H
#define ICEPIN_PARQUET_COLUMN_READER_H

#include "parquet/dictionary.h"
#include "parquet/page_map.h"

typedef enum Access {
    ACCESS_STREAM, /* Most rows are wanted: read ahead, and decompress pages whole. */
    ACCESS_FETCH   /* Few are: stop decompressing at the row, and cache dictionaries. */
} Access;

enum { LOOKAHEAD_LEVELS = 1024 };

/* It starts zeroed, and keeps its memory from file to file. */
typedef struct ColumnReader {
    const ParquetFile *file;
    size_t number;
    const ParquetColumn *column;
    PageWorkspace *workspace;
    Access access;
    bool keeps_levels;  /* Whether reading appends to the next two, a byte for each entry. */
    Buffer repetitions; /* Only for a repeated column. */
    Buffer definitions;
    bool gives_ids; /* Dictionary IDs come out in place of the values. */

    const RowGroup *group; /* NULL before the first row. */
    uint64_t row;          /* The next one, in the row group. */
    const PageMap *map;
    CacheEntry *map_pin;
    ChunkDictionary dictionary;

    uint64_t next_page;
    /* Where it last jumped to. It reads ahead by as much as it has read since. */
    uint64_t run_start;
    Page page;
    PageLevels levels;
    PageDecoder decoder;
    size_t entries_left; /* In the page. */
    /* Repetition levels that were decoded to find where a row ends. */
    Buffer lookahead;
    size_t lookahead_used;
} ColumnReader;

MUST_CHECK icepin_status column_reader_bind(ColumnReader *reader, const ParquetFile *file,
                                            size_t column, Access access, PageWorkspace *workspace,
                                            icepin_error *error);

/* Appends the values of `count` rows from `row` of the file. In a repeated column, those are the
 * elements of the innermost lists. */
MUST_CHECK icepin_status column_reader_read(ColumnReader *reader, uint64_t row, uint64_t count,
                                            Vector *out, icepin_error *error);

/* Makes it fit to read again after its budget was exceeded. It keeps its dictionary. */
void column_reader_rewind(ColumnReader *reader);

/* Lets go of the file, and of what the reader holds in the cache. */
void column_reader_unbind(ColumnReader *reader);
void column_reader_free(ColumnReader *reader);

#endif
