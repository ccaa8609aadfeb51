/* The input is what one process sends another about the tables: a partition of a scan, or else the
 * plan of a job. Either is then run. */
#include "tables.h"

static void run_job(icepin_context *context, const uint8_t *plan, size_t size) {
    struct ArrowArrayStream messages, receipts;
    icepin_error error;
    if (icepin_job_sort(context, plan, size, 0, &messages, &error) != ICEPIN_OK)
        return;
    if (icepin_job_merge(context, plan, size, &messages, &receipts, &error) == ICEPIN_OK)
        (void)query_stream(context, &receipts);
    messages.release(&messages);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    icepin_context *context = tables_open();
    icepin_scan *scan;
    icepin_error error;
    const char *plan;
    if (size > 0 && data[0] != '{') {
        run_job(context, data, size);
    } else if (icepin_scan_from_json(context, sandbox_text(data, size), &scan, &error) ==
               ICEPIN_OK) {
        if (icepin_scan_explain(scan, &plan, &error) == ICEPIN_OK)
            assert(*plan);
        (void)query_run(context, scan);
    }
    sandbox_close(context);
    return 0;
}
