#include "arrow.h"

#include <errno.h>

#include "process.h"

static const char schema_name[] = "arrow_schema", stream_name[] = "arrow_array_stream";

static void destroy_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, schema_name);
    if (schema->release)
        schema->release(schema);
    free(schema);
}

static void destroy_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, stream_name);
    if (stream->release)
        stream->release(stream);
    free(stream);
}

static PyObject *wrap_copy(const void *source, size_t size, const char *name,
                           PyCapsule_Destructor destroy) {
    void *copy = malloc(size);
    if (!copy)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(memcpy(copy, source, size), name, destroy);
    if (!capsule)
        free(copy);
    return capsule;
}

PyObject *wrap_schema(struct ArrowSchema *schema) {
    PyObject *capsule = wrap_copy(schema, sizeof *schema, schema_name, destroy_schema);
    if (!capsule)
        schema->release(schema);
    return capsule;
}

PyObject *wrap_stream(struct ArrowArrayStream *stream) {
    PyObject *capsule = wrap_copy(stream, sizeof *stream, stream_name, destroy_stream);
    if (!capsule)
        stream->release(stream);
    return capsule;
}

static int refuse_consumed(void) {
    host_raise(&(icepin_error){ICEPIN_INVALID_ARGUMENT, "the Arrow data was already consumed"});
    return 0;
}

int as_schema(PyObject *capsule, void *out) {
    struct ArrowSchema **schema = out;
    *schema = PyCapsule_GetPointer(capsule, schema_name);
    return *schema && !(*schema)->release ? refuse_consumed() : *schema != NULL;
}

int as_stream_to_move(PyObject *capsule, void *out) {
    struct ArrowArrayStream **stream = out;
    *stream = PyCapsule_GetPointer(capsule, stream_name);
    return *stream && !(*stream)->release ? refuse_consumed() : *stream != NULL;
}

/* A batch goes back to its scan under a lock, so a forked child only forgets it. */
typedef struct GuardedBatch {
    struct ArrowArray inner;
    uintptr_t generation;
} GuardedBatch;

static void release_batch(struct ArrowArray *self) {
    GuardedBatch *batch = self->private_data;
    if (batch->generation == process_generation())
        batch->inner.release(&batch->inner);
    free(batch);
    self->release = NULL;
}

static bool guard_batch(struct ArrowArray *array) {
    GuardedBatch *batch = malloc(sizeof *batch);
    if (!batch) {
        array->release(array);
        return false;
    }
    *batch = (GuardedBatch){*array, process_generation()};
    array->private_data = batch;
    array->release = release_batch;
    return true;
}

typedef struct GuardedStream {
    struct ArrowArrayStream inner;
    uintptr_t generation;
    bool has_lost_batch;
} GuardedStream;

/* An errno if the inner stream must not be asked. */
static int refusal(const GuardedStream *stream) {
    return stream->generation != process_generation() ? EINVAL
           : stream->has_lost_batch                   ? ENOMEM
                                                      : 0;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out) {
    GuardedStream *stream = self->private_data;
    return refusal(stream) ? refusal(stream) : stream->inner.get_schema(&stream->inner, out);
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out) {
    GuardedStream *stream = self->private_data;
    if (refusal(stream))
        return refusal(stream);
    host_enter_stream();
    int code = stream->inner.get_next(&stream->inner, out);
    host_leave_stream();
    stream->has_lost_batch = code == 0 && out->release && !guard_batch(out);
    return code ? code : refusal(stream);
}

static const char *get_last_error(struct ArrowArrayStream *self) {
    GuardedStream *stream = self->private_data;
    if (refusal(stream))
        return stream->has_lost_batch ? "out of memory" : PROCESS_INHERITED;
    return stream->inner.get_last_error(&stream->inner);
}

static void release_stream(struct ArrowArrayStream *self) {
    GuardedStream *stream = self->private_data;
    if (stream->generation == process_generation()) {
        stream->inner.release(&stream->inner);
        host_close_stream();
    }
    free(stream);
    self->release = NULL;
}

PyObject *wrap_library_stream(struct ArrowArrayStream *inner) {
    GuardedStream *stream = malloc(sizeof *stream);
    if (!stream) {
        inner->release(inner);
        return PyErr_NoMemory();
    }
    *stream = (GuardedStream){*inner, process_generation()};
    host_open_stream();
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the capsule's copy of the struct owns it. */
    return wrap_stream(
        &(struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream});
}

static struct ArrowArrayStream *unguarded(struct ArrowArrayStream *stream) {
    bool is_ours = stream->release == release_stream && !refusal(stream->private_data);
    return is_ours ? &((GuardedStream *)stream->private_data)->inner : stream;
}

/* The library must recognise a stream of its own, to write each plain file's own columns. */
int as_stream(PyObject *capsule, void *out) {
    struct ArrowArrayStream **stream = out;
    if (!as_stream_to_move(capsule, out))
        return 0;
    *stream = unguarded(*stream);
    return 1;
}

void stream_keep_all(struct ArrowArrayStream *stream) {
    icepin_stream_keep_all(unguarded(stream));
}

icepin_status stream_check(struct ArrowArrayStream *stream, int code, icepin_error *error) {
    return icepin_stream_error(unguarded(stream), code, error);
}
