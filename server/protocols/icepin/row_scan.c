#include "server/protocols/icepin/row_scan.h"

#include "server/shared/service.h"
#include "server/shared/tables/row_json.h"

enum { MOST_SCANS = 64, STEP_ROWS = 1024, PIECE_BYTES = 128 << 10 };
/* For each scan with an order. */
enum { SORT_MEMORY = 32 << 20 };

typedef struct RowScan {
    Service *service;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    int64_t taken; /* Of its rows. */
    RowJson json;
    bool has_ended;
} RowScan;

static void release_batch(RowScan *scan) {
    if (scan->batch.release)
        scan->batch.release(&scan->batch);
    scan->batch = (struct ArrowArray){0};
    scan->taken = 0;
}

static void close_scan(void *state) {
    RowScan *scan = state;
    release_batch(scan);
    if (scan->stream.release)
        scan->stream.release(&scan->stream);
    row_json_close(&scan->json);
    scan->service->scans--;
}

static icepin_status take_step(RowScan *scan, icepin_error *error) {
    if (scan->taken < scan->batch.length) {
        struct ArrowArray step = scan->batch;
        step.offset += scan->taken;
        step.length = MIN(step.length - scan->taken, STEP_ROWS);
        scan->taken += step.length;
        return row_json_add(&scan->json, &step, error);
    }
    release_batch(scan);
    TRY(icepin_stream_error(&scan->stream, scan->stream.get_next(&scan->stream, &scan->batch),
                            error));
    scan->has_ended = !scan->batch.release;
    if (scan->has_ended)
        row_json_end(&scan->json);
    return ICEPIN_OK;
}

static icepin_status put_piece(HttpRequest *request, void *state) {
    RowScan *scan = state;
    while (!scan->has_ended && request->reply.text.size < PIECE_BYTES)
        TRY(take_step(scan, &request->error));
    return buffer_status(&request->reply.text, &request->error);
}

static icepin_status start(RowScan *scan, const OpenTable *table,
                           const icepin_scan_options *options, icepin_error *error) {
    struct ArrowSchema schema;
    icepin_scan *planned;
    TRY(icepin_scan_open(table->handle, options, &planned, error));
    icepin_status status = icepin_scan_stream(planned, &scan->stream, error);
    icepin_scan_close(planned);
    TRY(status);
    TRY(icepin_stream_error(&scan->stream, scan->stream.get_schema(&scan->stream, &schema), error));
    status = row_json_open(&scan->json, scan->service->options->context, &schema, error);
    schema.release(&schema);
    return status;
}

icepin_status row_scan_reply(HttpRequest *request, const OpenTable *table,
                             icepin_scan_options options) {
    Reply *reply = &request->reply;
    RowScan *scan;
    TRY(REQUEST_NEW(request, scan, 1));
    scan->service = request->service;
    reply->stream = (ReplyStream){.close = close_scan, .state = scan};
    if (++scan->service->scans > MOST_SCANS)
        return REFUSE(request, TOO_BUSY,
                      "the server is already running its limit of %d scans; try again", MOST_SCANS);
    options.memory = SORT_MEMORY;
    options.max_scan_bytes = &scan->service->options->max_scan_bytes;
    TRY(start(scan, table, &options, &request->error));
    row_json_start(&scan->json, table->snapshot, &reply->text);
    TRY(put_piece(request, scan));
    reply->stream.next = scan->has_ended ? NULL : put_piece;
    return ICEPIN_OK;
}
