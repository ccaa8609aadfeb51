#include "write/partitioner.h"

#include "base/text.h"
#include "column/format.h"
#include "column/key.h"

/* Of a name or a value in a folder's name. Readers go by the manifests, so it may be cut. */
enum { LONGEST_IN_FOLDER = 96 };

typedef struct PartitionInput {
    FieldPath path;
    Type result;          /* TYPE_UNKNOWN if it is always null. */
    const Vector *column; /* In the batch at hand. */
} PartitionInput;

static icepin_status bind_input(const PartitionField *field, const Field *schema,
                                PartitionInput *input, icepin_error *error) {
    if (field->transform.kind == TRANSFORM_UNKNOWN)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "partition field '%s' has an unknown transform, so no rows can be written",
                    field->name);
    if (field->transform.kind == TRANSFORM_VOID)
        return ICEPIN_OK;
    const Field *source = field_find_id(schema, field->source_id, &input->path);
    if (!source || !transform_applies(field->transform, source->type))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "partition field '%s' has no column that its transform applies to",
                    field->name);
    input->result = transform_result_type(field->transform, source->type);
    return ICEPIN_OK;
}

icepin_status partitioner_init(Partitioner *partitioner, const PartitionSpec *spec,
                               const Field *schema, Arena *arena, icepin_error *error) {
    Buffer empty = {.allocator = arena->allocator};
    *partitioner = (Partitioner){.arena = arena,
                                 .spec = spec,
                                 .keys = interner_make(arena->allocator),
                                 .key = empty,
                                 .last_key = empty,
                                 .partitions = empty};
    TRY(ARENA_NEW(arena, partitioner->inputs, spec->field_count, error));
    TRY(ARENA_NEW(arena, partitioner->values, spec->field_count, error));
    for (size_t i = 0; i < spec->field_count; i++)
        TRY(bind_input(&spec->fields[i], schema, &partitioner->inputs[i], error));
    return ICEPIN_OK;
}

void partitioner_free(Partitioner *partitioner) {
    interner_free(&partitioner->keys);
    buffer_free(&partitioner->key);
    buffer_free(&partitioner->last_key);
    buffer_free(&partitioner->partitions);
}

static void put_escaped(Slice text, Buffer *out) {
    size_t end = out->size + LONGEST_IN_FOLDER;
    for (size_t i = 0; i < text.size && out->size < end; i++) {
        uint8_t byte = text.data[i];
        if (is_letter(byte) || is_digit(byte) || byte == '-' || byte == '_' || byte == '.')
            buffer_put_byte(out, byte);
        else
            buffer_put_format(out, "%%%02X", byte);
    }
}

static void put_readable(TransformKind kind, Type type, Value value, Buffer *out) {
    if (value.is_null) {
        buffer_put_text(out, "null");
    } else if (kind == TRANSFORM_YEAR) {
        buffer_put_format(out, "%04lld", 1970LL + value.integer);
    } else if (kind == TRANSFORM_MONTH) {
        int month = (int)(value.integer % 12 + 12) % 12;
        buffer_put_format(out, "%04lld-%02d", 1970LL + (value.integer - month) / 12, month + 1);
    } else if (kind == TRANSFORM_HOUR) {
        int hour = (int)(value.integer % 24 + 24) % 24;
        value_format((Type){TYPE_DATE}, (Value){.integer = (value.integer - hour) / 24}, out);
        buffer_put_format(out, "-%02d", hour);
    } else {
        value_format(type, value, out);
    }
}

static icepin_status name_folder(const Partitioner *partitioner, const char **out,
                                 icepin_error *error) {
    SCOPED(buffer_free) Buffer folder = {.allocator = partitioner->arena->allocator};
    SCOPED(buffer_free) Buffer text = {.allocator = folder.allocator};
    for (size_t i = 0; i < partitioner->spec->field_count; i++) {
        const PartitionField *field = &partitioner->spec->fields[i];
        buffer_clear(&text);
        put_readable(field->transform.kind, partitioner->inputs[i].result, partitioner->values[i],
                     &text);
        TRY(buffer_status(&text, error));
        put_escaped(slice_of(field->name), &folder);
        buffer_put_byte(&folder, '=');
        put_escaped(buffer_slice(&text), &folder);
        buffer_put_byte(&folder, '/');
    }
    TRY(buffer_status(&folder, error));
    return arena_text(partitioner->arena, buffer_text(&folder), out, error);
}

static icepin_status add_partition(Partitioner *partitioner, icepin_error *error) {
    size_t count = partitioner->spec->field_count;
    Value *values;
    TRY(ARENA_COPY(partitioner->arena, values, partitioner->values, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(value_keep(partitioner->inputs[i].result, &values[i], partitioner->arena, error));
    Partition partition = {values};
    TRY(name_folder(partitioner, &partition.folder, error));
    return buffer_append(&partitioner->partitions, &partition, sizeof partition, error);
}

static icepin_status refuse_overflow(const Partitioner *partitioner, const PartitionField *field,
                                     const Field *source, Value value, icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = partitioner->arena->allocator};
    value_format(source->type, value, &text);
    return FAIL(
        error, ICEPIN_INVALID_ARGUMENT,
        "column '%s' has the value %s, whose partition '%s' is out of range, so that readers "
        "would miss the row; change the value or the partitioning",
        source->name, buffer_text(&text), field->name);
}

static icepin_status evaluate(Partitioner *partitioner, size_t row, icepin_error *error) {
    buffer_clear(&partitioner->key);
    for (size_t i = 0; i < partitioner->spec->field_count; i++) {
        const PartitionField *field = &partitioner->spec->fields[i];
        const PartitionInput *input = &partitioner->inputs[i];
        const Field *source = input->column->field;
        Value value =
            input->result.kind == TYPE_UNKNOWN ? NULL_VALUE : vector_get(input->column, row);
        if (transform_overflows(field->transform, source->type, value))
            return refuse_overflow(partitioner, field, source, value, error);
        partitioner->values[i] = transform_apply(field->transform, source->type, value);
        key_put(&partitioner->key, input->result, partitioner->values[i]);
    }
    return buffer_status(&partitioner->key, error);
}

icepin_status partitioner_assign(Partitioner *partitioner, const Vector *batch, Buffer *numbers,
                                 icepin_error *error) {
    for (size_t i = 0; i < partitioner->spec->field_count; i++) {
        PartitionInput *input = &partitioner->inputs[i];
        input->column = batch;
        for (size_t depth = 0; depth < input->path.depth; depth++)
            input->column = &input->column->children[input->path.steps[depth]];
    }
    TRY(buffer_reserve(&partitioner->key, 1, error));
    TRY(buffer_reserve(&partitioner->last_key, 1, error));
    for (size_t row = 0, number = 0; row < batch->length; row++) {
        TRY(evaluate(partitioner, row, error));
        Slice key = buffer_slice(&partitioner->key);
        if (row == 0 || !slice_equal(key, buffer_slice(&partitioner->last_key))) {
            TRY(interner_add(&partitioner->keys, key, &number, error));
            if (number == BUFFER_COUNT(&partitioner->partitions, Partition))
                TRY(add_partition(partitioner, error));
            buffer_swap(&partitioner->key, &partitioner->last_key);
        }
        buffer_put(numbers, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
    }
    return buffer_status(numbers, error);
}
