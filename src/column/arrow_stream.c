#include "column/arrow_stream.h"

#include <errno.h>

#include "base/context.h"
#include "column/arrow_export.h"

typedef struct ExportedStream {
    icepin_context *context;
    BatchSource source;
    bool has_told_schema;
    bool started;
    bool ended;
    icepin_error failure; /* Once its status is set, it answers every call. */
} ExportedStream;

/* Any other status is EIO, and any other code is ICEPIN_IO_ERROR. */
static const struct {
    icepin_status status;
    int code;
} codes[] = {
    {ICEPIN_OK, 0},
    {ICEPIN_INVALID_ARGUMENT, EINVAL},
    {ICEPIN_NOT_FOUND, ENOENT},
    {ICEPIN_UNSUPPORTED, ENOSYS},
    {ICEPIN_UNSUPPORTED, ENOTSUP},
    {ICEPIN_OUT_OF_MEMORY, ENOMEM},
    {ICEPIN_CANCELLED, ECANCELED},
};

static int code_of(icepin_status status) {
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].status == status)
            return codes[i].code;
    return EIO;
}

static icepin_status status_of(int code) {
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].code == code)
            return codes[i].status;
    return ICEPIN_IO_ERROR;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out) {
    ExportedStream *stream = self->private_data;
    icepin_error *failure = &stream->failure;
    *out = (struct ArrowSchema){0};
    stream->has_told_schema = true;
    if (failure->status == ICEPIN_OK)
        failure->status = arrow_export_schema(stream->context, stream->source.schema, out, failure);
    return code_of(failure->status);
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out) {
    ExportedStream *stream = self->private_data;
    icepin_error *failure = &stream->failure;
    *out = (struct ArrowArray){0};
    if (failure->status == ICEPIN_OK && !stream->ended) {
        stream->started = true;
        failure->status = stream->source.next(stream->source.state, out, failure);
        stream->ended = !out->release;
    }
    return code_of(failure->status);
}

static const char *get_last_error(struct ArrowArrayStream *self) {
    ExportedStream *stream = self->private_data;
    return stream->failure.status == ICEPIN_OK ? NULL : stream->failure.message;
}

static void release_stream(struct ArrowArrayStream *self) {
    ExportedStream *stream = self->private_data;
    icepin_context *context = stream->context;
    stream->source.close(stream->source.state);
    memory_release(&context->allocator, stream);
    icepin_context_close(context);
    self->release = NULL;
}

icepin_status arrow_stream_open(icepin_context *context, BatchSource source,
                                struct ArrowArrayStream *out, icepin_error *error) {
    *out = (struct ArrowArrayStream){0};
    ExportedStream *stream = memory_allocate_zeroed(&context->allocator, 1, sizeof *stream);
    if (!stream) {
        source.close(source.state);
        return OUT_OF_MEMORY(error);
    }
    stream->context = context_retain(context);
    stream->source = source;
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    return ICEPIN_OK;
}

const BatchSource *arrow_stream_source(const struct ArrowArrayStream *stream) {
    return stream->release == release_stream ? &((ExportedStream *)stream->private_data)->source
                                             : NULL;
}

const BatchSource *arrow_stream_unread(const struct ArrowArrayStream *stream) {
    const BatchSource *source = arrow_stream_source(stream);
    return source && !((const ExportedStream *)stream->private_data)->started ? source : NULL;
}

bool arrow_stream_has_told_schema(const struct ArrowArrayStream *stream) {
    return ((const ExportedStream *)stream->private_data)->has_told_schema;
}

icepin_status icepin_stream_error(struct ArrowArrayStream *stream, int code, icepin_error *error) {
    if (code == 0)
        return ICEPIN_OK;
    if (stream->release == release_stream && get_last_error(stream))
        return error_copy(error, &((ExportedStream *)stream->private_data)->failure);
    const char *message = stream->release ? stream->get_last_error(stream) : NULL;
    icepin_status status = status_of(code);
    return FAIL(error, status, "the Arrow stream failed: %s", message ? message : strerror(code));
}

/* The stream of one batch. It has its own copy of the schema, to outlast the vector's. */
typedef struct SingleBatch {
    Arena arena;
    Field schema;
    struct ArrowArray batch;
} SingleBatch;

static icepin_status exported_next(void *state, struct ArrowArray *out, icepin_error *error) {
    (void)error;
    SingleBatch *exported = state;
    *out = exported->batch;
    exported->batch.release = NULL;
    return ICEPIN_OK;
}

static void exported_close(void *state) {
    SingleBatch *exported = state;
    if (exported->batch.release)
        exported->batch.release(&exported->batch);
    arena_free(&exported->arena);
    memory_release(exported->arena.allocator, exported);
}

icepin_status arrow_stream_of_vector(icepin_context *context, Vector *rows,
                                     struct ArrowArrayStream *out, icepin_error *error) {
    SingleBatch *exported;
    Recycler *recycler;
    out->release = NULL;
    TRY(MEMORY_NEW(&context->allocator, exported, 1, error));
    exported->arena.allocator = &context->allocator;
    icepin_status status;
    TRY_OR_DONE(field_copy(rows->field, &exported->arena, &exported->schema, error));
    TRY_OR_DONE(recycler_open(context, 0, &recycler, error));
    status = arrow_export_vector(recycler, rows, &exported->batch, error);
    recycler_close(recycler);
    if (status == ICEPIN_OK)
        return arrow_stream_open(
            context, (BatchSource){&exported->schema, exported, exported_next, exported_close}, out,
            error);
done:
    exported_close(exported);
    return status;
}
