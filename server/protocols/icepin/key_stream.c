#include "server/protocols/icepin/key_stream.h"

#include <inttypes.h>
#include <stdio.h>

enum { NUMBER_SIZE = 32, MOST_KEY_COLUMNS = 32 };

typedef struct KeyColumn {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[3];
} KeyColumn;

typedef struct JsonKeyStream {
    struct ArrowArrayStream stream;
    KeyColumn rows;
    KeyColumn columns[MOST_KEY_COLUMNS];
    struct ArrowSchema *schemas[MOST_KEY_COLUMNS];
    struct ArrowArray *arrays[MOST_KEY_COLUMNS];
} JsonKeyStream;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    *out = ((JsonKeyStream *)stream->private_data)->rows.schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    struct ArrowArray *rows = &((JsonKeyStream *)stream->private_data)->rows.array;
    *out = *rows;
    rows->release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

/* NULL for null. A fraction has been rounded in parsing, and might find the rows of another key. */
static icepin_status value_text(HttpRequest *request, const json_t *key, const char *column,
                                char number[NUMBER_SIZE], const char **out) {
    const json_t *value = json_object_get(key, column);
    *out = number;
    if (json_is_string(value) || json_is_null(value))
        *out = json_string_value(value);
    else if (json_is_boolean(value))
        *out = json_is_true(value) ? "true" : "false";
    else if (json_is_integer(value))
        (void)snprintf(number, NUMBER_SIZE, "%" PRId64, (int64_t)json_integer_value(value));
    else
        return BAD_REQUEST(request,
                           value
                               ? "a key's \"%s\" must be a string, an integer, a boolean or null; "
                                 "write a fraction as a string"
                               : "one key lacks \"%s\", which the first has",
                           column);
    return ICEPIN_OK;
}

static icepin_status fill_column(HttpRequest *request, const json_t *keys, const char *name,
                                 KeyColumn *column) {
    size_t count = json_array_size(keys), size = 0, null_count = 0;
    char number[NUMBER_SIZE], *bytes;
    const char *text;
    uint8_t *validity;
    int32_t *offsets;
    for (size_t i = 0; i < count; i++) {
        TRY(value_text(request, json_array_get(keys, i), name, number, &text));
        size += text ? strlen(text) : 0;
    }
    if (size >= INT32_MAX)
        return REFUSE(request, TOO_LARGE, "the keys of \"%s\" take over 2 GiB", name);
    TRY(REQUEST_NEW(request, validity, count / 8 + 1));
    TRY(REQUEST_NEW(request, offsets, count + 1));
    TRY(REQUEST_NEW(request, bytes, size + 1));
    for (size_t i = 0; i < count; i++) {
        TRY(value_text(request, json_array_get(keys, i), name, number, &text));
        offsets[i + 1] = (int32_t)(stpcpy(bytes + offsets[i], text ? text : "") - bytes);
        validity[i / 8] |= (uint8_t)((text != NULL) << (i % 8));
        null_count += !text;
    }
    *column = (KeyColumn){{"u", name, .flags = ARROW_FLAG_NULLABLE, .release = release_schema},
                          {(int64_t)count, (int64_t)null_count, .n_buffers = 3,
                           .buffers = column->buffers, .release = release_array},
                          {validity, offsets, bytes}};
    return ICEPIN_OK;
}

static icepin_status check_shapes(HttpRequest *request, const json_t *keys) {
    size_t width = json_object_size(json_array_get(keys, 0));
    for (size_t i = 0; i < json_array_size(keys); i++)
        if (width == 0 || json_object_size(json_array_get(keys, i)) != width)
            return BAD_REQUEST(request, "\"keys\" must be objects of the same columns, such as "
                                        "[{\"order_id\": \"42\"}, {\"order_id\": \"97\"}]");
    return width <= MOST_KEY_COLUMNS
               ? ICEPIN_OK
               : BAD_REQUEST(request, "a key has at most %d columns", MOST_KEY_COLUMNS);
}

icepin_status key_stream_make(HttpRequest *request, const json_t *keys,
                              struct ArrowArrayStream **out) {
    JsonKeyStream *made;
    int64_t width = 0;
    const char *name;
    json_t *value;
    TRY(check_shapes(request, keys));
    TRY(REQUEST_NEW(request, made, 1));
    json_object_foreach(json_array_get(keys, 0), name, value) {
        TRY(fill_column(request, keys, name, &made->columns[width]));
        made->schemas[width] = &made->columns[width].schema;
        made->arrays[width] = &made->columns[width].array;
        width++;
    }
    made->rows.schema = (struct ArrowSchema){"+s", "", .n_children = width,
                                             .children = made->schemas, .release = release_schema};
    made->rows.array = (struct ArrowArray){
        (int64_t)json_array_size(keys), .n_buffers = 1,           .n_children = width,
        .buffers = made->rows.buffers,  .children = made->arrays, .release = release_array};
    made->stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, made};
    *out = &made->stream;
    return ICEPIN_OK;
}
