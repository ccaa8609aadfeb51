/* Loads the dictionary of a column chunk, when a page turns out to need it. */
#ifndef ICEPIN_PARQUET_DICTIONARY_H
#define ICEPIN_PARQUET_DICTIONARY_H

#include "parquet/decoder.h"

/* One thread's room for reading pages. It starts zeroed. */
typedef struct PageWorkspace {
    PageCodecs codecs;
    Page dictionary_page;
    PageDecoder dictionary_decoder;
    ByteBudget budget; /* For the column that is being read. */
} PageWorkspace;

void page_workspace_free(PageWorkspace *workspace);

/* It starts zeroed, and keeps its memory from chunk to chunk. */
typedef struct ChunkDictionary {
    const Dictionary *loaded; /* NULL until it is. */
    Dictionary own;
    Field field;
    Vector values; /* What `own` points into. */
    CacheEntry *pin;
} ChunkDictionary;

/* A scan reads each dictionary once, so it keeps them out of the cache. Lookups come back to them,
 * and ask for `cached`. Without it, `values` holds the dictionary afterwards. */
MUST_CHECK icepin_status chunk_dictionary_load(ChunkDictionary *dictionary, const ParquetFile *file,
                                               size_t row_group, size_t column, bool cached,
                                               PageWorkspace *workspace, icepin_error *error);

bool chunk_dictionary_is_cached(const ParquetFile *file, size_t row_group, size_t column);

void chunk_dictionary_forget(ChunkDictionary *dictionary);
void chunk_dictionary_free(ChunkDictionary *dictionary);

#endif
