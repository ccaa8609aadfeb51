/* Iceberg's partition transforms. */
#ifndef ICEPIN_EXPR_TRANSFORM_H
#define ICEPIN_EXPR_TRANSFORM_H

#include "column/value.h"

typedef enum TransformKind {
    TRANSFORM_UNKNOWN, /* One that a later specification may define. It rules nothing out. */
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_VOID
} TransformKind;

typedef struct Transform {
    TransformKind kind;
    int32_t parameter; /* The number of buckets or the width, from 1. Otherwise 0. */
} Transform;

typedef struct PartitionSource {
    int32_t source_id;
    Transform transform;
} PartitionSource;

static inline bool partition_sources_equal(PartitionSource a, PartitionSource b) {
    return a.source_id == b.source_id && a.transform.kind == b.transform.kind &&
           a.transform.parameter == b.transform.parameter;
}

/* Reads "bucket[16]" and the like, in any letter case. Other text is TRANSFORM_UNKNOWN. */
Transform transform_parse(const char *text);

/* False for TRANSFORM_UNKNOWN. */
bool transform_applies(Transform transform, Type source);

/* A day is a TYPE_DATE; years, months, hours and buckets are TYPE_INT32. TYPE_UNKNOWN where the
 * transform does not apply. */
Type transform_result_type(Transform transform, Type source);

/* The transform must apply to `source`. Null gives null, and bytes point into those of `value`.
 * As in Iceberg's Java library, a truncated integer or an hour that its type cannot hold wraps
 * around. */
Value transform_apply(Transform transform, Type source, Value value);

/* Whether the result for `value` lies outside its type, and so is out of order with the others. */
bool transform_overflows(Transform transform, Type source, Value value);

/* The 32-bit Murmur3 hash under TRANSFORM_BUCKET, of a value that is not null. */
int32_t transform_hash(Type type, Value value);

#endif
