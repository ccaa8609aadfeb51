/* Writes a batch of entries as one leaf. */
#ifndef ICEPIN_INDEX_BUILD_LEAF_WRITER_H
#define ICEPIN_INDEX_BUILD_LEAF_WRITER_H

#include "index/build/part_files.h"

typedef struct LeafFormat {
    const EntryLayout *layout;
    const PartFiles *files;
    const IndexFolder *folder;
    Field schema;        /* From index_shape_leaf_schema. */
    size_t page_entries; /* Or 0, to size pages by their bytes. */
    bool has_bloom_filter;
} LeafFormat;

/* It starts zeroed, serves one thread and one format, and must not move. */
typedef struct LeafWriter {
    const LeafFormat *format;
    Arena arena; /* Holds what is told of the leaves too. */
    IndexFile file;
    WriterColumn *options;
    Vector *columns; /* The entries' own, in the leaf's order. */
    Vector file_ids;
    Vector paths;   /* The dictionary of file_path. */
    Buffer ids;     /* For each task, its place in the dictionary. */
    Buffer numbers; /* The files of the dictionary, as text. */
    Buffer bloom;
    Buffer text;
} LeafWriter;

/* The entries' rows are spoiled. `*out` lasts until the writer's arena is freed. The last leaf
 * exists only after index_file_settle on the writer's `file`. */
MUST_CHECK icepin_status leaf_write(LeafWriter *writer, const LeafFormat *format, Vector *entries,
                                    TrackedLeaf *out, icepin_error *error);

/* `arena` adopts the writer's. */
void leaf_writer_free(LeafWriter *writer, Arena *arena);

#endif
