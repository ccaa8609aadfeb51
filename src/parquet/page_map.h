/* Where the data pages of a column chunk lie, and which rows they hold. */
#ifndef ICEPIN_PARQUET_PAGE_MAP_H
#define ICEPIN_PARQUET_PAGE_MAP_H

#include "parquet/page.h"

typedef struct PageLocation {
    uint64_t offset;
    uint64_t first_row; /* How many of the row group's rows start before this page. */
    uint64_t size;      /* With the header. */
} PageLocation;

typedef struct PageMap {
    PageLocation *pages;
    size_t count;     /* 0 for a chunk that is not mapped. */
    bool splits_rows; /* A page may start in the middle of a row. */
} PageMap;

/* The map that the file was given, or else the cached one from its offset index or from a walk
 * over the chunk's pages. The caller unpins `*pin`, which may be NULL. */
MUST_CHECK icepin_status page_map_get(const ParquetFile *file, size_t row_group, size_t column,
                                      PageCodecs *codecs, CacheEntry **pin, const PageMap **out,
                                      icepin_error *error);

/* The map that page_maps_adopt gave the file, or NULL. */
const PageMap *page_map_given(const ParquetFile *file, size_t row_group, size_t column);

/* Whether getting the map would read nothing. */
bool page_map_is_at_hand(const ParquetFile *file, size_t row_group, size_t column);

/* The page in which `row` of the row group starts. */
size_t page_map_find(const PageMap *map, uint64_t row);

/* Appends the maps of the chunks that have no offset index; nothing if there is no such chunk. The
 * form is described in docs/format.md. */
MUST_CHECK icepin_status page_maps_encode(const ParquetFile *file, Buffer *out,
                                          icepin_error *error);

/* Gives the file maps in that form, which spare it the walks. */
MUST_CHECK icepin_status page_maps_adopt(ParquetFile *file, Slice bytes, icepin_error *error);

/* Whether maps in that form agree with the file's pages. Any repeated chunk may lack a map, since
 * its levels may have been over a limit of the context that encoded them. */
MUST_CHECK icepin_status page_maps_check(const ParquetFile *file, Slice bytes, bool *fits,
                                         icepin_error *error);

#endif
