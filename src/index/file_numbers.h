/* From what a leaf says of an entry's data file to that file's number in the coverage.
 *
 * Our leaves list the numbers of their dictionary of paths, so that a reader takes the dictionary
 * IDs and never the paths. In another writer's, each path is looked up. */
#ifndef ICEPIN_INDEX_FILE_NUMBERS_H
#define ICEPIN_INDEX_FILE_NUMBERS_H

#include "index/coverage.h"
#include "index/shape.h"

/* In a leaf's footer, as in "0-17,20". */
#define FILE_NUMBERS_PROPERTY "icepin.file-numbers"

typedef struct FileNumbers {
    const uint32_t *items; /* By dictionary ID, or NULL. */
    size_t count;
} FileNumbers;

/* `footer` is NULL for an Avro leaf, which has no numbers. */
MUST_CHECK icepin_status file_numbers_read(const ParquetFooter *footer, const Coverage *coverage,
                                           Arena *arena, FileNumbers *out, icepin_error *error);

/* The column to read for telling the files. */
static inline const Column *file_numbers_column(const FileNumbers *numbers) {
    return numbers->items ? &leaf_file_id : &leaf_file_path;
}

/* Makes rows of that column and the positions, each `stride` words after the last. `out` may be the
 * positions' own. */
MUST_CHECK icepin_status file_numbers_make_rows(const FileNumbers *numbers,
                                                const Coverage *coverage, const Vector *files,
                                                const Vector *positions, uint64_t *out,
                                                size_t stride, icepin_error *error);

#endif
