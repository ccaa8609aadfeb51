/* One list of a part, as the cache keeps it for searches.
 *
 * A leaf has a list in as many bundles as the table has stretches, and those may be tiny. Here its
 * rows lie together, so that every sketch but the last is full.
 *
 * With r as a row's offset from the centroid c, b as the signs of r, and y as the query's offset,
 * RaBitQ estimates <r, y> as <b, y> |r|^2 / <b, r>. It is off by a known standard deviation, which
 * is |y| times a number for each row. A sketch has those numbers, and has <b, c> in its offsets, so
 * that one table of <b, query> serves all lists. A bound leaves out what is the same for a whole
 * list. */
#ifndef ICEPIN_INDEX_VECTORS_LIST_H
#define ICEPIN_INDEX_VECTORS_LIST_H

#include "index/read/leaf.h"
#include "index/vectors/model.h"

typedef struct CodedRow {
    uint64_t row; /* As row_make gives it, of the part's own number of the file. */
    float step;
    uint8_t code[];
} CodedRow;

typedef struct CodedList {
    size_t count;
    size_t width;
    uint8_t *sketches; /* The bounds of the rows that fill up the last are NaN. */
    uint8_t *rows;
} CodedList;

static inline size_t sketch_size(size_t width) {
    return sizeof(Sketch) + width * SKETCH_ROWS / 8;
}

static inline Sketch *list_sketch(const CodedList *list, size_t row) {
    return (Sketch *)(void *)(list->sketches + row / SKETCH_ROWS * sketch_size(list->width));
}

static inline CodedRow *list_row(const CodedList *list, size_t row) {
    return (CodedRow *)(void *)(list->rows + row * (sizeof(CodedRow) + list->width));
}

/* `*out` lasts until `*pin` is unpinned. */
MUST_CHECK icepin_status list_pin(const IndexFiles *files, const Model *model, size_t number,
                                  CacheEntry **pin, const CodedList **out, icepin_error *error);

/* Whether the part has left out a row of this length. `tasks` is as for a BundleSearch. */
MUST_CHECK icepin_status lists_lack_length(const IndexFiles *files, const int32_t *tasks,
                                           size_t length, bool *out, icepin_error *error);

bool list_is_cached(const IndexFiles *files, size_t number);

/* Brings the blocks of some lists from a remote part all at once, unless the lists are cached. */
MUST_CHECK icepin_status lists_load_ahead(const IndexFiles *files, const uint32_t *numbers,
                                          size_t count, icepin_error *error);

#endif
