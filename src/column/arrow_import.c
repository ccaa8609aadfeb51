/* Rows are taken in runs that are all null or all present. Whatever an array holds under a null is
 * thus never read, and vector_append_nulls keeps the promises of vector.h. */
#include "column/arrow_import.h"

/* Rows that are present. `first` counts from the start of the buffers, before the array's offset.
 */
typedef struct ArraySlice {
    const ArrowLayout *layout;
    const struct ArrowArray *array;
    size_t first;
    size_t count;
} ArraySlice;

typedef struct ItemRange {
    size_t start;
    size_t count;
} ItemRange;

static icepin_status refuse_array(const Vector *vector, const char *cause, icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the Arrow array of column '%s' is not valid: %s",
                vector->field->name, cause);
}

static const uint8_t *item_at(const ArraySlice *run, size_t buffer, size_t row, size_t width) {
    return (const uint8_t *)run->array->buffers[buffer] + (run->first + row) * width;
}

/* An offset, a length or a number, of 4 or 8 bytes. */
static int64_t integer_at(const ArraySlice *run, size_t buffer, size_t row) {
    size_t width = run->layout->form.size;
    const uint8_t *from = item_at(run, buffer, row, width);
    return width == 4 ? (int32_t)load_u32(from) : (int64_t)load_u64(from);
}

/* Adds `count` offsets to the vector's, and points `*out` at the first of them. */
static icepin_status extend_offsets(Vector *vector, size_t count, int32_t **out,
                                    icepin_error *error) {
    TRY(buffer_resize(&vector->offsets, (vector->length + count + 1) * sizeof(int32_t), error));
    *out = BUFFER_ITEMS(&vector->offsets, int32_t) + vector->length + 1;
    return ICEPIN_OK;
}

static icepin_status append_same(const ArraySlice *run, Vector *vector, icepin_error *error) {
    size_t width = type_width(vector->field->type);
    TRY(buffer_append(&vector->values, item_at(run, 1, 0, width), run->count * width, error));
    return vector_commit(vector, NULL, run->count, error);
}

static icepin_status append_nulls(const ArraySlice *run, Vector *vector, icepin_error *error) {
    return vector_append_nulls(vector, run->count, error);
}

static icepin_status append_bits(const ArraySlice *run, Vector *vector, icepin_error *error) {
    TRY(buffer_resize(&vector->values, vector->length + run->count, error));
    for (size_t i = 0; i < run->count; i++)
        vector->values.data[vector->length + i] = bit_get(run->array->buffers[1], run->first + i);
    return vector_commit(vector, NULL, run->count, error);
}

/* False if our unit and 128 bits cannot hold it exactly. */
static bool number_at(const ArraySlice *run, size_t row, Int128 *out) {
    const ArrowForm *form = &run->layout->form;
    if (form->size == 2 * sizeof(Int128)) {
        Int128 halves[2];
        memcpy(halves, item_at(run, 1, row, sizeof halves), sizeof halves);
        *out = halves[0];
        return halves[1] == (halves[0] < 0 ? -1 : 0);
    }
    int64_t stored = integer_at(run, 1, row);
    *out = (Int128)(stored / form->divisor) * form->multiplier;
    return stored % form->divisor == 0;
}

static icepin_status append_numbers(const ArraySlice *run, Vector *vector, icepin_error *error) {
    Type type = vector->field->type;
    Int128 number, least, greatest;
    type_range(type, &least, &greatest);
    for (size_t i = 0; i < run->count; i++) {
        if (!number_at(run, i, &number) || number < least || number > greatest)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s' has a value that the type %s cannot hold exactly",
                        vector->field->name, type_name(type).text);
        buffer_put(&vector->values, &number, type_width(type)); /* The low bytes come first. */
    }
    TRY(buffer_status(&vector->values, error));
    return vector_commit(vector, NULL, run->count, error);
}

static icepin_status append_bytes(const ArraySlice *run, Vector *vector, icepin_error *error) {
    int64_t start = integer_at(run, 1, 0), end = start;
    int32_t *offsets;
    TRY(extend_offsets(vector, run->count, &offsets, error));
    for (size_t i = 0; i < run->count; i++) {
        int64_t next = integer_at(run, 1, i + 1);
        if (start < 0 || next < end)
            return refuse_array(vector, "its offsets do not ascend from 0", error);
        end = next;
        offsets[i] = (int32_t)(vector->values.size + (size_t)(end - start));
    }
    size_t size = (size_t)(end - start);
    const uint8_t *bytes = run->array->buffers[2];
    if (size > 0 && !bytes)
        return refuse_array(vector, "a buffer is missing", error);
    TRY(vector_check_offset(vector, vector->values.size + size, error));
    TRY(buffer_append(&vector->values, size > 0 ? bytes + start : NULL, size, error));
    return vector_commit(vector, NULL, run->count, error);
}

/* A view is a length, and then either the value or a prefix, a buffer's number and an offset. The
 * buffers that views point into stand from the third on, and the last one holds their sizes. */
static bool view_at(const ArraySlice *run, size_t row, Slice *out) {
    enum { VIEW_SIZE = 16, MOST_INLINE = 12 };
    const uint8_t *view = item_at(run, 1, row, VIEW_SIZE);
    *out = (Slice){view + 4, load_u32(view)};
    if (out->size <= MOST_INLINE)
        return true;
    const void *const *buffers = run->array->buffers + 2;
    size_t count = (size_t)run->array->n_buffers - 3;
    size_t buffer = load_u32(view + 8), offset = load_u32(view + 12);
    if (buffer >= count || !buffers[buffer] || !buffers[count] ||
        offset + out->size > load_u64((const uint64_t *)buffers[count] + buffer))
        return false;
    out->data = (const uint8_t *)buffers[buffer] + offset;
    return true;
}

static icepin_status append_byte_views(const ArraySlice *run, Vector *vector, icepin_error *error) {
    for (size_t i = 0; i < run->count; i++) {
        Value value = {0};
        if (!view_at(run, i, &value.bytes))
            return refuse_array(vector, "a view points outside its buffers", error);
        TRY(vector_append_value(vector, value, 1, error));
    }
    return ICEPIN_OK;
}

static icepin_status append_child(const ArraySlice *run, size_t child, ItemRange rows,
                                  Vector *vector, icepin_error *error) {
    return arrow_import_rows(&run->layout->children[child], run->array->children[child], rows.start,
                             rows.count, &vector->children[child], error);
}

static icepin_status append_structs(const ArraySlice *run, Vector *vector, icepin_error *error) {
    for (size_t i = 0; i < vector->field->child_count; i++)
        TRY(append_child(run, i, (ItemRange){run->first, run->count}, vector, error));
    return vector_commit(vector, NULL, run->count, error);
}

/* Negative numbers become huge ones, which no child is long enough for. */
static ItemRange elements_at(const ArraySlice *run, size_t row) {
    const ArrowForm *form = &run->layout->form;
    if (form->storage == ARROW_FIXED_LIST)
        return (ItemRange){(run->first + row) * form->size, form->size};
    size_t start = (size_t)integer_at(run, 1, row);
    if (form->storage == ARROW_LIST_VIEWS)
        return (ItemRange){start, (size_t)integer_at(run, 2, row)};
    return (ItemRange){start, (size_t)integer_at(run, 1, row + 1) - start};
}

/* The elements of lists that lie end to end are taken at once. */
static icepin_status append_lists(const ArraySlice *run, Vector *vector, icepin_error *error) {
    const Vector *child = vector->children;
    ItemRange pending = {0};
    int32_t *offsets;
    TRY(extend_offsets(vector, run->count, &offsets, error));
    for (size_t i = 0; i < run->count; i++) {
        ItemRange elements = elements_at(run, i);
        if (elements.count > INT64_MAX)
            return refuse_array(vector, "a list has a negative length", error);
        if (elements.start != pending.start + pending.count) {
            TRY(append_child(run, 0, pending, vector, error));
            pending = (ItemRange){elements.start, 0};
        }
        pending.count += elements.count;
        TRY(vector_check_offset(vector, child->length + pending.count, error));
        offsets[i] = (int32_t)(child->length + pending.count);
    }
    TRY(append_child(run, 0, pending, vector, error));
    if (vector->field->type.kind == TYPE_MAP && child->children[0].null_count > 0)
        return refuse_array(vector, "a map has a null key", error);
    return vector_commit(vector, NULL, run->count, error);
}

static icepin_status append_from_dictionary(const ArraySlice *run, Vector *vector,
                                            icepin_error *error) {
    Type type = run->layout->form.type;
    for (size_t i = 0; i < run->count; i++) {
        Value index = value_load(type, item_at(run, 1, i, type_width(type)));
        size_t row = type_class(type) == CLASS_WIDE ? (size_t)index.wide : (size_t)index.integer;
        TRY(arrow_import_rows(run->layout->children, run->array->dictionary, row, 1, vector,
                              error));
    }
    return ICEPIN_OK;
}

static const struct {
    icepin_status (*append)(const ArraySlice *run, Vector *vector, icepin_error *error);
    int64_t buffer_count; /* With the validity bitmap. */
} storages[] = {
    [ARROW_SAME] = {append_same, 2},
    [ARROW_NULLS] = {append_nulls, 0},
    [ARROW_BITS] = {append_bits, 2},
    [ARROW_NUMBERS] = {append_numbers, 2},
    [ARROW_BYTES] = {append_bytes, 3},
    [ARROW_BYTE_VIEWS] = {append_byte_views, 3},
    [ARROW_STRUCT] = {append_structs, 1},
    [ARROW_LIST] = {append_lists, 2},
    [ARROW_LIST_VIEWS] = {append_lists, 3},
    [ARROW_FIXED_LIST] = {append_lists, 1},
    [ARROW_DICTIONARY] = {append_from_dictionary, 2},
};

static icepin_status check_array(ArrowStorage storage, const struct ArrowArray *array,
                                 ItemRange rows, const Vector *vector, icepin_error *error) {
    if (!array || !array->release)
        return refuse_array(vector, "it is missing, or has been released", error);
    if (array->length < 0 || array->offset < 0 || rows.start > (size_t)array->length ||
        rows.count > (size_t)array->length - rows.start)
        return refuse_array(vector, "an offset, an index or a length reaches past its end", error);
    int64_t buffers = storages[storage].buffer_count;
    if (array->n_buffers < buffers || (buffers > 0 && !array->buffers) ||
        (buffers > 1 && !array->buffers[1]) || (storage == ARROW_LIST_VIEWS && !array->buffers[2]))
        return refuse_array(vector, "a buffer is missing", error);
    int64_t children = storage == ARROW_DICTIONARY ? 0 : (int64_t)vector->field->child_count;
    if (array->n_children != children || (children > 0 && !array->children))
        return refuse_array(vector, "its children are not those of its schema", error);
    return ICEPIN_OK;
}

static size_t count_alike(const uint8_t *bitmap, size_t first, size_t end) {
    size_t next = first + 1;
    while (next < end && bit_get(bitmap, next) == bit_get(bitmap, first))
        next++;
    return next - first;
}

icepin_status arrow_import_rows(const ArrowLayout *layout, const struct ArrowArray *array,
                                size_t start, size_t count, Vector *vector, icepin_error *error) {
    if (count == 0)
        return ICEPIN_OK;
    ArrowStorage storage = layout->form.storage;
    TRY(check_array(storage, array, (ItemRange){start, count}, vector, error));
    bool has_bitmap = array->null_count != 0 && storage != ARROW_NULLS;
    const uint8_t *validity = has_bitmap ? array->buffers[0] : NULL;
    ArraySlice run = {layout, array, (size_t)array->offset + start, 0};
    for (size_t end = run.first + count; run.first < end; run.first += run.count) {
        bool present = !validity || bit_get(validity, run.first);
        run.count = validity ? count_alike(validity, run.first, end) : count;
        TRY((present ? storages[storage].append : append_nulls)(&run, vector, error));
    }
    return ICEPIN_OK;
}

icepin_status arrow_import_next(struct ArrowArrayStream *stream, const ArrowLayout *layout,
                                Vector *batch, icepin_error *error) {
    vector_clear(batch);
    for (struct ArrowArray array; batch->length == 0;) {
        int code = stream->get_next(stream, &array);
        if (code != 0)
            return icepin_stream_error(stream, code, error);
        if (!array.release)
            break;
        icepin_status status =
            arrow_import_rows(layout, &array, 0, (size_t)array.length, batch, error);
        array.release(&array);
        TRY(status);
    }
    return ICEPIN_OK;
}
