/* The data files that one change writes into a table: where they go, how large they grow, and what
 * the commit must be told of them. Threads may each write to a DataFile of the same DataFiles. */
#ifndef ICEPIN_WRITE_DATA_FILES_H
#define ICEPIN_WRITE_DATA_FILES_H

#include "catalog/commit.h"
#include "parquet/writer.h"
#include "write/file_metrics.h"
#include "write/partitioner.h"

/* Is told where each row lands. Its calls come one at a time. */
typedef struct RowTracker {
    /* `file` is a place in `paths`, and `position` is that of the first of the rows. */
    icepin_status (*note)(void *state, size_t file, uint64_t position, const uint64_t *origins,
                          size_t count, icepin_error *error);
    void *state;
} RowTracker;

/* A zeroed one may be freed. */
typedef struct DataFiles {
    icepin_context *context;
    const PartitionSpec *spec;
    Field stored; /* The rows' schema without fields of type unknown, which files do not hold. */
    const char *folder;
    bool hides_partitions; /* They get no folders of their own. */
    const char *prefix;    /* Of the names of the files to come. The owner may set it. */
    icepin_property note;  /* For their footers, if it has a key. The owner may set it too. */
    int32_t sort_order_id; /* Likewise, if the rows come in one of the table's orders. */
    RowTracker tracker;
    char uuid[UUID_TEXT_SIZE];
    size_t target_size;
    WriterOptions options;
    MetricsPlan metrics;

    pthread_mutex_t mutex; /* Guards the rest. */
    Arena arena;
    Buffer paths;    /* Of every file that was begun. */
    Buffer finished; /* NewFile */
} DataFiles;

/* The files of one partition, of which at most one is open. It starts zeroed, and must not move. */
typedef struct DataFile {
    Partition partition;
    const char *path; /* NULL while none is open. */
    size_t number;    /* Of that path. */
    uint64_t row_count;
    Output output;
    ParquetWriter *writer;
} DataFile;

MUST_CHECK icepin_status data_files_target_size(const TableMetadata *metadata, size_t *out,
                                                icepin_error *error);

/* A file is small below this size, as in Iceberg's own compaction. */
static inline uint64_t data_files_full_size(size_t target_size) {
    return target_size - target_size / 4;
}

/* `table` and `schema`, which is that of the rows, last as long as the files. */
MUST_CHECK icepin_status data_files_init(DataFiles *files, icepin_context *context,
                                         const LoadedTable *table, const Field *schema,
                                         icepin_error *error);

/* The last column of the rows then holds each one's origin, for the tracker, and is not stored. */
void data_files_track(DataFiles *files, RowTracker tracker);

/* Deletes all that were written. */
void data_files_discard(DataFiles *files);
void data_files_free(DataFiles *files);

/* Goes on in a new file whenever one reaches the target size. */
MUST_CHECK icepin_status data_file_write(DataFiles *files, DataFile *file, const Vector *batch,
                                         icepin_error *error);

/* Adds the open file, if any, to those that are finished. */
MUST_CHECK icepin_status data_file_finish(DataFiles *files, DataFile *file, icepin_error *error);

/* Drops the open file, if any. */
void data_file_close(DataFile *file);

#endif
