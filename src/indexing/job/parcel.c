#include "indexing/job/parcel.h"

#include "write/row_stream.h"

enum { RANGE_COLUMN, PARCEL_COLUMN, COLUMN_COUNT };

typedef struct Header {
    uint64_t checksum;
    Label label;
} Header;

static Field parcel_columns[COLUMN_COUNT] = {{"range", FIELD_ID_NONE, false, {TYPE_INT32}},
                                             {"parcel", FIELD_ID_NONE, false, {TYPE_BINARY}}};

const Field parcel_schema = {.name = "",
                             .id = FIELD_ID_NONE,
                             .required = true,
                             .type.kind = TYPE_STRUCT,
                             .children = parcel_columns,
                             .child_count = COLUMN_COUNT};

static uint64_t checksum(const IndexFolder *job, const Label *label, Slice content) {
    uint64_t seed = hash_bytes(slice_of(job->mark), 0);
    return hash_bytes(content, hash_bytes((Slice){(const uint8_t *)label, sizeof *label}, seed));
}

icepin_status parcel_send(const IndexFolder *job, Label label, const Buffer *content, Vector *rows,
                          icepin_error *error) {
    Vector *parcels = &rows->children[PARCEL_COLUMN];
    Header header = {checksum(job, &label, buffer_slice(content)), label};
    TRY(buffer_status(content, error));
    TRY(vector_check_offset(parcels, parcels->values.size + sizeof header + content->size, error));
    buffer_put(&parcels->values, &header, sizeof header);
    TRY(buffer_append(&parcels->values, content->data, content->size, error));
    TRY(buffer_append(&parcels->offsets, &(int32_t){(int32_t)parcels->values.size}, sizeof(int32_t),
                      error));
    TRY(vector_commit(parcels, NULL, 1, error));
    TRY(vector_append_value(&rows->children[RANGE_COLUMN], (Value){.integer = label.range}, 1,
                            error));
    return vector_commit(rows, NULL, 1, error);
}

static icepin_status open_parcel(const IndexFolder *job, Slice parcel, ParcelVisitor visit,
                                 void *state, icepin_error *error) {
    Header header;
    if (parcel.size >= sizeof header) {
        Slice content = slice_after(parcel, sizeof header);
        memcpy(&header, parcel.data, sizeof header);
        if (header.checksum == checksum(job, &header.label, content))
            return visit(state, header.label, content, error);
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a parcel is damaged, or belongs to another job");
}

static icepin_status find_parcels(const RowStream *rows, const Vector **out, icepin_error *error) {
    const Field *wanted = &parcel_columns[PARCEL_COLUMN];
    for (size_t i = 0; i < rows->schema.child_count; i++) {
        *out = &rows->batch.children[i];
        if (strcmp((*out)->field->name, wanted->name) == 0 &&
            (*out)->field->type.kind == wanted->type.kind)
            return ICEPIN_OK;
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the stream has no binary column '%s'",
                wanted->name);
}

icepin_status parcels_receive(const IndexFolder *job, struct ArrowArrayStream *stream,
                              ParcelVisitor visit, void *state, icepin_error *error) {
    RowStream rows;
    const Vector *parcels;
    icepin_status status;
    TRY_OR_DONE(row_stream_open(&rows, stream, &job->context->allocator, error));
    TRY_OR_DONE(find_parcels(&rows, &parcels, error));
    do {
        TRY_OR_DONE(context_check_cancelled(job->context, error));
        TRY_OR_DONE(row_stream_next(&rows, error));
        for (size_t i = 0; i < rows.batch.length; i++)
            TRY_OR_DONE(open_parcel(job, vector_slice(parcels, i), visit, state, error));
    } while (rows.batch.length > 0);
done:
    row_stream_close(&rows);
    return status;
}
