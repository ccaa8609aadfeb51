#include "indexing/job/message.h"

#include "write/row_stream.h"

enum { RANGE_COLUMN, MESSAGE_COLUMN, COLUMN_COUNT };

typedef struct MessageHeader {
    uint64_t checksum;
    Label label;
} MessageHeader;

static Field message_columns[COLUMN_COUNT] = {{"range", FIELD_ID_NONE, false, {TYPE_INT32}},
                                              {"parcel", FIELD_ID_NONE, false, {TYPE_BINARY}}};

const Field message_schema = {.name = "",
                              .id = FIELD_ID_NONE,
                              .required = true,
                              .type.kind = TYPE_STRUCT,
                              .children = message_columns,
                              .child_count = COLUMN_COUNT};

static uint64_t checksum(const IndexFolder *job, const Label *label, Slice content) {
    uint64_t seed = hash_bytes(slice_of(job->mark), 0);
    return hash_bytes(content, hash_bytes((Slice){(const uint8_t *)label, sizeof *label}, seed));
}

icepin_status message_send(const IndexFolder *job, Label label, const Buffer *content, Vector *rows,
                           icepin_error *error) {
    Vector *messages = &rows->children[MESSAGE_COLUMN];
    MessageHeader header = {checksum(job, &label, buffer_slice(content)), label};
    TRY(buffer_status(content, error));
    TRY(vector_check_offset(messages, messages->values.size + sizeof header + content->size,
                            error));
    buffer_put(&messages->values, &header, sizeof header);
    TRY(buffer_append(&messages->values, content->data, content->size, error));
    TRY(buffer_append(&messages->offsets, &(int32_t){(int32_t)messages->values.size},
                      sizeof(int32_t), error));
    TRY(vector_commit(messages, NULL, 1, error));
    TRY(vector_append_value(&rows->children[RANGE_COLUMN], (Value){.integer = label.range}, 1,
                            error));
    return vector_commit(rows, NULL, 1, error);
}

static icepin_status open_message(const IndexFolder *job, Slice message, MessageVisitor visit,
                                  void *state, icepin_error *error) {
    MessageHeader header;
    if (message.size >= sizeof header) {
        Slice content = slice_after(message, sizeof header);
        memcpy(&header, message.data, sizeof header);
        if (header.checksum == checksum(job, &header.label, content))
            return visit(state, header.label, content, error);
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a message is damaged, or belongs to another job");
}

static icepin_status find_messages(const RowStream *rows, const Vector **out, icepin_error *error) {
    const Field *wanted = &message_columns[MESSAGE_COLUMN];
    for (size_t i = 0; i < rows->schema.child_count; i++) {
        *out = &rows->batch.children[i];
        if (strcmp((*out)->field->name, wanted->name) == 0 &&
            (*out)->field->type.kind == wanted->type.kind)
            return ICEPIN_OK;
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the stream has no binary column '%s'",
                wanted->name);
}

icepin_status messages_receive(const IndexFolder *job, struct ArrowArrayStream *stream,
                               MessageVisitor visit, void *state, icepin_error *error) {
    SCOPED(row_stream_close) RowStream rows = {0};
    const Vector *messages;
    TRY(row_stream_open(&rows, stream, NULL, &job->context->allocator, error));
    TRY(find_messages(&rows, &messages, error));
    do {
        TRY(context_check_cancelled(job->context, error));
        TRY(row_stream_next(&rows, error));
        for (size_t i = 0; i < rows.batch.length; i++)
            TRY(open_message(job, vector_slice(messages, i), visit, state, error));
    } while (rows.batch.length > 0);
    return ICEPIN_OK;
}
