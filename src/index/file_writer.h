/* Writes one of an index's Parquet files, in one piece and under a new name. */
#ifndef ICEPIN_INDEX_FILE_WRITER_H
#define ICEPIN_INDEX_FILE_WRITER_H

#include "parquet/writer.h"

typedef struct IndexFile {
    const char *kind; /* Its name is <kind>-<uuid>.parquet. */
    const Field *schema;
    const Vector *rows;
    WriterOptions options;
    const icepin_property *properties;
    size_t property_count;
} IndexFile;

typedef struct WrittenFile {
    const char *location;
    uint64_t size;
} WrittenFile;

/* The file is durable on return. `writer` may be NULL, for a file that is one of a kind. */
MUST_CHECK icepin_status index_file_write(icepin_context *context, const char *folder,
                                          const IndexFile *file, ParquetWriter *writer,
                                          Arena *arena, WrittenFile *out, icepin_error *error);

#endif
