/* A data file or a delete file, as a manifest describes it. */
#ifndef ICEPIN_ICEBERG_CONTENT_FILE_H
#define ICEPIN_ICEBERG_CONTENT_FILE_H

#include "column/stats.h"
#include "iceberg/metadata.h"

typedef enum Content { CONTENT_DATA, CONTENT_POSITION_DELETES, CONTENT_EQUALITY_DELETES } Content;

/* Position deletes in Puffin are a deletion vector, and nothing else is in Puffin. */
typedef enum ContentFormat {
    CONTENT_PARQUET,
    CONTENT_AVRO,
    CONTENT_ORC,
    CONTENT_PUFFIN,
    CONTENT_TEXT /* Only a plain file. */
} ContentFormat;

const char *content_format_name(ContentFormat format);

/* What a manifest holds that only other engines need. */
typedef struct FileDetails {
    const int64_t *split_offsets;
    size_t split_count;
    int64_t sort_order_id; /* Negative if there is none. */
    Slice key_metadata;
    const int64_t *column_sizes; /* One for each of the file's `stats`. It may be COUNT_UNKNOWN. */
} FileDetails;

typedef struct ContentFile {
    Content content;
    ContentFormat format;
    const char *path;     /* As the manifest spells it, which is how deletes and indexes name it. */
    const char *location; /* Where to open it: the path after the path map. */
    int64_t size;         /* As recorded, which may be wrong. */
    int64_t record_count;
    int64_t sequence_number; /* That of its data. */
    bool is_tombstone;       /* Its entry tells that it was removed. */
    bool is_encrypted;
    bool is_excluded; /* See scope_excludes. It is not opened, and no index answers for it. */
    bool has_row_ids; /* From version 3 on, once a commit has assigned them. */
    int64_t first_row_id;

    /* What a plan adds to the manifest: see scan/borrowed.h. */
    bool is_borrowed;
    bool is_rewritten; /* It may have been written after its commit. */
    uint64_t version;  /* As Input has it, or 0 if storage was not asked. */

    const PartitionSpec *spec;
    /* One of each for each field of the spec. See metadata_partition_type. */
    const Type *partition_types;
    const Value *partition;
    /* Equal for two files exactly if their specs and their partitions are. */
    Slice partition_key;

    /* One of each for each field that the reader of the manifest was asked about. */
    const Field *const *stats_fields;
    const ColumnStats *stats;
    size_t stats_count;

    const FileDetails *details; /* NULL unless the reader was asked for them. */

    /* Of equality deletes. */
    const int32_t *equality_ids;
    size_t equality_id_count;

    /* Of position deletes. The one data file that they are for is NULL if there may be several. It
     * is spelled as `path` is, and so are the bounds, which are empty where they are not known. */
    const char *referenced_data_file;
    Slice lowest_path;
    Slice highest_path;
    int64_t content_offset; /* Where a deletion vector lies in its file. */
    int64_t content_size;
} ContentFile;

/* Copies a file to `arena`. The spec stays the metadata's, and `stats_fields` the caller's. To keep
 * it without its statistics, pass a copy whose `stats_count` is 0. */
MUST_CHECK icepin_status content_file_keep(const ContentFile *file, Arena *arena, ContentFile *out,
                                           icepin_error *error);

#endif
