/* Entries ascend by Iceberg's bucket of their first key column, and then by their keys. */
#include "expr/derive.h"
#include "expr/project.h"
#include "index/types/list.h"

static Transform bucketing(const IndexShape *shape) {
    return (Transform){TRANSFORM_BUCKET, shape->value_limit};
}

static icepin_status define(IndexShape *shape, const char *transform, Arena *arena,
                            icepin_error *error) {
    const Field *first = &shape->keys.items->field;
    Transform parsed = transform_parse(transform);
    if (parsed.kind != TRANSFORM_BUCKET)
        return ICEPIN_OK;
    if (!transform_applies(parsed, first->type))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s' cannot be put in buckets: Iceberg defines no hash for type %s",
                    first->name, type_name(first->type).text);
    shape->value_type = (Type){TYPE_INT32};
    shape->value_limit = parsed.parameter;
    shape->computed_keys = 1;
    return arena_format(arena, &shape->transform, error, "bucket[%d]", parsed.parameter);
}

static Value bucket_of(const IndexShape *shape, Value first_key) {
    return transform_apply(bucketing(shape), shape->keys.items->field.type, first_key);
}

static icepin_status extract(const Extraction *batch, icepin_error *error) {
    size_t count = batch->keys->length;
    TRY(buffer_resize(&batch->order->values, count * sizeof(int32_t), error));
    TRY(buffer_resize(batch->scratch, count, error));
    uint8_t *present = batch->scratch->data;
    for (size_t row = 0; row < count; row++) {
        Value bucket = bucket_of(batch->shape, vector_get(batch->keys, row));
        present[row] = !bucket.is_null;
        BUFFER_ITEMS(&batch->order->values, int32_t)[row] = (int32_t)bucket.integer;
    }
    return vector_commit(batch->order, present, count, error);
}

static unsigned cost(const IndexShape *shape, size_t place, const Predicate *predicate) {
    (void)shape;
    return place == 0 && (predicate->op == PREDICATE_IN || predicate->op == PREDICATE_IS_NULL);
}

/* Equality on the first key column also tells the buckets to look in. */
static icepin_status search(const IndexShape *shape, Arena *arena, Filter *filter,
                            icepin_error *error) {
    PartitionSource source = {shape->keys.items->field.id, bucketing(shape)};
    Field *fields;
    Filter given = *filter, buckets;
    TRY(ARENA_NEW(arena, fields, 2, error));
    fields[1] = shape->order.items->field;
    fields[0] = field_struct(&fields[1], 1);
    TRY(filter_project(&given, fields, &source, arena, &buckets, error));
    return filter_both(&given, &buckets, arena, filter, error);
}

const IndexType bucket_index_type = {.name = INDEX_TYPE_SCALAR,
                                     .usage = "bucket[N] with N from 1",
                                     .can_probe = true,
                                     .define = define,
                                     .extract = extract,
                                     .transform_value = bucket_of,
                                     .cost = cost,
                                     .search = search};
