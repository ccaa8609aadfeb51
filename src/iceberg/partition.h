/* Reading the partition of each entry in a manifest. */
#ifndef ICEPIN_ICEBERG_PARTITION_H
#define ICEPIN_ICEBERG_PARTITION_H

#include "avro/decoder.h"
#include "iceberg/content_file.h"

typedef struct PartitionReader {
    const PartitionSpec *spec;
    const AvroNode *record;
    struct StoredPartitionField *sources; /* For each field of the record. */
    Type *types;                          /* For each field of the spec, as are the next two. */
    Type *key_types;
    Value *values;
} PartitionReader;

/* Matches the fields of `spec` with those of the manifest's `record`, which may be NULL. The values
 * get their types for a reader of `schema`. */
MUST_CHECK icepin_status partition_reader_bind(const TableMetadata *metadata, const Field *schema,
                                               const PartitionSpec *spec, const AvroNode *record,
                                               Arena *arena, PartitionReader *out,
                                               icepin_error *error);

/* Reads one record. Bytes point where those of avro_value do. */
MUST_CHECK icepin_status partition_read(PartitionReader *reader, AvroDecoder *decoder,
                                        Arena *scratch, icepin_error *error);

/* Lends the partition that was just read to `file`, with its key in `key`. */
MUST_CHECK icepin_status partition_lend(PartitionReader *reader, Buffer *key, ContentFile *file,
                                        icepin_error *error);

#endif
