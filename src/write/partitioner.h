/* Tells which partition each row belongs to, and numbers the partitions as they turn up. */
#ifndef ICEPIN_WRITE_PARTITIONER_H
#define ICEPIN_WRITE_PARTITIONER_H

#include "base/hash.h"
#include "column/vector.h"
#include "iceberg/metadata.h"

typedef struct Partition {
    const Value *values; /* One for each field of the spec. */
    const char *folder;  /* Such as "day=2026-01-31/country=NZ/", or empty. */
} Partition;

/* A zeroed one may be freed. */
typedef struct Partitioner {
    Arena *arena;
    const PartitionSpec *spec;
    struct PartitionInput *inputs;
    Value *values;
    Interner keys;
    Buffer key;
    Buffer last_key;
    Buffer partitions; /* A Partition for each of `keys`. */
} Partitioner;

/* Refuses a spec that cannot be written by. Partitions point into `arena`. */
MUST_CHECK icepin_status partitioner_init(Partitioner *partitioner, const PartitionSpec *spec,
                                          const Field *schema, Arena *arena, icepin_error *error);

/* Appends a uint32_t to `numbers` for each row. */
MUST_CHECK icepin_status partitioner_assign(Partitioner *partitioner, const Vector *batch,
                                            Buffer *numbers, icepin_error *error);

void partitioner_free(Partitioner *partitioner);

#endif
