#include "batches.h"

#include "arguments.h"
#include "arrow.h"
#include "module.h"

static const char batches_name[] = "icepin_batches";

typedef struct Batches {
    struct ArrowArrayStream source; /* At its end, but it still gives the schema. */
    struct ArrowSchema schema;
    struct ArrowArray *items;
    size_t count;
    size_t capacity;
    size_t next;
} Batches;

static void batches_free(Batches *batches) {
    for (size_t i = batches->next; i < batches->count; i++)
        batches->items[i].release(&batches->items[i]);
    if (batches->schema.release)
        batches->schema.release(&batches->schema);
    batches->source.release(&batches->source);
    free(batches->items);
    free(batches);
}

static icepin_status make_room(Batches *batches, icepin_error *error) {
    if (batches->count < batches->capacity)
        return ICEPIN_OK;
    size_t capacity = 2 * batches->capacity + 4;
    struct ArrowArray *items = realloc(batches->items, capacity * sizeof *items);
    if (!items) {
        *error = (icepin_error){ICEPIN_OUT_OF_MEMORY, "out of memory"};
        return error->status;
    }
    batches->items = items;
    batches->capacity = capacity;
    return ICEPIN_OK;
}

static icepin_status fill(Batches *batches, bool with_schema, icepin_error *error) {
    struct ArrowArrayStream *source = &batches->source;
    int code = with_schema ? source->get_schema(source, &batches->schema) : 0;
    for (; code == 0; batches->count++) {
        if (make_room(batches, error) != ICEPIN_OK)
            return error->status;
        code = source->get_next(source, &batches->items[batches->count]);
        if (code != 0 || !batches->items[batches->count].release)
            break;
    }
    return stream_check(source, code, error);
}

static Batches *read_all(Call *call, PyObject *arguments, bool with_schema) {
    struct ArrowArrayStream *stream;
    if (!PyArg_ParseTuple(arguments, "O&", as_stream_to_move, &stream))
        return NULL;
    Batches *batches = calloc(1, sizeof *batches);
    if (!batches) {
        PyErr_NoMemory();
        return NULL;
    }
    stream_keep_all(stream);
    batches->source = *stream;
    stream->release = NULL;
    if (RUN(call, fill(batches, with_schema, &call->error)))
        return batches;
    /* Releasing may run the Python code that fed the stream. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    batches_free(batches);
    PyErr_Restore(type, value, traceback);
    return NULL;
}

/* A stream that gives the batches away. */

static int give_schema(struct ArrowArrayStream *self, struct ArrowSchema *out) {
    Batches *batches = self->private_data;
    return batches->source.get_schema(&batches->source, out);
}

static int give_next(struct ArrowArrayStream *self, struct ArrowArray *out) {
    Batches *batches = self->private_data;
    *out =
        batches->next < batches->count ? batches->items[batches->next++] : (struct ArrowArray){0};
    return 0;
}

static const char *give_last_error(struct ArrowArrayStream *self) {
    Batches *batches = self->private_data;
    return batches->source.get_last_error(&batches->source);
}

static void release_giver(struct ArrowArrayStream *self) {
    batches_free(self->private_data);
    self->release = NULL;
}

static PyObject *stream_collect(Call *call, PyObject *arguments) {
    Batches *batches = read_all(call, arguments, false);
    if (!batches)
        return NULL;
    return wrap_stream(&(struct ArrowArrayStream){give_schema, give_next, give_last_error,
                                                  release_giver, batches});
}

/* A stream that lends them. Its state is a shallow copy. */

static void return_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void return_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void return_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int lend_schema(struct ArrowArrayStream *self, struct ArrowSchema *out) {
    *out = ((Batches *)self->private_data)->schema;
    out->release = return_schema;
    return 0;
}

static int lend_next(struct ArrowArrayStream *self, struct ArrowArray *out) {
    give_next(self, out);
    if (out->release)
        out->release = return_array;
    return 0;
}

static const char *lend_last_error(struct ArrowArrayStream *self) {
    (void)self;
    return NULL;
}

typedef struct ListedColumn {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[3];
} ListedColumn;

static bool read_column(PyObject *tuple, ListedColumn *out) {
    const char *name, *format, *buffers[3] = {0};
    Py_ssize_t length, size;
    if (!PyArg_ParseTuple(tuple, "ssny#y#|y#", &name, &format, &length, &buffers[0], &size,
                          &buffers[1], &size, &buffers[2], &size))
        return false;
    *out = (ListedColumn){{format, name, .flags = ARROW_FLAG_NULLABLE, .release = return_schema},
                          {length, .null_count = -1, .n_buffers = buffers[2] ? 3 : 2,
                           .buffers = out->buffers, .release = return_array},
                          {buffers[0], buffers[1], buffers[2]}};
    return true;
}

static bool read_columns(Call *call, PyObject *tuple, Batches *out) {
    size_t count;
    ListedColumn *columns, *root;
    struct ArrowSchema **schemas;
    struct ArrowArray **arrays;
    if (!(columns = read_room(call, tuple, sizeof *columns, &count)) ||
        !(schemas = call_allocate(call, count, sizeof *schemas)) ||
        !(arrays = call_allocate(call, count, sizeof *arrays)) ||
        !(root = call_allocate(call, 1, sizeof *root)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!read_column(item_of(tuple, i), &columns[i]))
            return false;
        schemas[i] = &columns[i].schema;
        arrays[i] = &columns[i].array;
    }
    root->array = (struct ArrowArray){
        count ? arrays[0]->length : 0, .n_buffers = 1,     .n_children = (int64_t)count,
        .buffers = root->buffers,      .children = arrays, .release = return_array};
    *out = (Batches){.schema = {"+s", "", .n_children = (int64_t)count, .children = schemas},
                     .items = &root->array,
                     .count = 1};
    return true;
}

static bool copy_held(PyObject *capsule, Batches *out) {
    const Batches *held = PyCapsule_GetPointer(capsule, batches_name);
    if (held)
        *out = *held;
    return held != NULL;
}

struct ArrowArrayStream *batches_lend(Call *call, PyObject *keys) {
    Batches *loan = call_allocate(call, 1, sizeof *loan);
    if (!loan || !(PyTuple_Check(keys) ? read_columns(call, keys, loan) : copy_held(keys, loan)))
        return NULL;
    loan->source =
        (struct ArrowArrayStream){lend_schema, lend_next, lend_last_error, return_stream, loan};
    return &loan->source;
}

static void destroy_held(PyObject *capsule) {
    batches_free(PyCapsule_GetPointer(capsule, batches_name));
}

static PyObject *batches_read(Call *call, PyObject *arguments) {
    Batches *batches = read_all(call, arguments, true);
    PyObject *capsule = batches ? PyCapsule_New(batches, batches_name, destroy_held) : NULL;
    if (batches && !capsule)
        batches_free(batches);
    return capsule;
}

Function batches_functions[] = {FUNCTION(stream_collect), FUNCTION(batches_read), {{0}}};
