#include "texts.h"

#include <string.h>

#define PATH "/input"

enum {
    FOR_ORDERS = 1 << 0,
    WITH_MAPS = 1 << 1,
    PADDED = 1 << 2,
    UTF_16 = 1 << 3,
    NO_HEADER = 1 << 4,
    SETTLED = 1 << 5,
    ENVELOPED = 1 << 6 /* It counts only with FOR_ORDERS. */
};

static const char maps[] =
    "{\"type\":\"struct\",\"fields\":[{\"id\":1,\"name\":\"map\",\"required\":false,\"type\":"
    "{\"type\":\"map\",\"key-id\":2,\"key\":\"int\",\"value-id\":3,\"value-required\":false,"
    "\"value\":{\"type\":\"map\",\"key-id\":4,\"key\":\"string\",\"value-id\":5,"
    "\"value-required\":true,\"value\":\"float\"}}}]}";

/* A type that was inferred holds every value, so only a doubt or a limit may stop the reading. */
static void check_inferred(icepin_table *table) {
    icepin_error error;
    icepin_scan *scan;
    struct ArrowArrayStream rows;
    struct ArrowArray batch;
    uint64_t expected, count = 0;
    int code;
    MUST(icepin_scan_open(table, NULL, &scan, &error));
    MUST(icepin_scan_count(scan, &expected, &error));
    MUST(icepin_scan_stream(scan, &rows, &error));
    for (; (code = rows.get_next(&rows, &batch)) == 0 && batch.release; batch.release(&batch))
        count += (uint64_t)batch.length;
    icepin_status status = icepin_stream_error(&rows, code, &error);
    if (status == ICEPIN_INVALID_ARGUMENT && !strstr(error.message, "ambiguous") &&
        !strstr(error.message, "twice"))
        MUST(status);
    assert(code != 0 || count == expected);
    rows.release(&rows);
    icepin_scan_close(scan);
}

void texts_read(icepin_input_format format, const uint8_t *data, size_t size) {
    if (size == 0)
        return;
    uint8_t bits = data[0];
    icepin_text_options text = {sizeof text,
                                format,
                                .encoding = bits & UTF_16 ? "utf-16" : NULL,
                                .schema = bits & WITH_MAPS ? maps : NULL,
                                .decimal_mark = bits & SETTLED ? ',' : 0,
                                .date_order = bits & SETTLED ? ICEPIN_DATE_ORDER_MDY : 0,
                                .no_header = bits & NO_HEADER,
                                .pad_rows = bits & PADDED,
                                .null_text = bits & PADDED ? "NA" : NULL};
    if (bits & FOR_ORDERS && bits & ENVELOPED)
        text.envelope = ICEPIN_ENVELOPE_DEBEZIUM;
    icepin_table_options options = {sizeof options, .text = &text};
    icepin_context *context = bits & FOR_ORDERS ? tables_open() : sandbox_open();
    icepin_table *table;
    icepin_error error;
    sandbox_put(PATH, data + 1, size - 1);
    if (bits & FOR_ORDERS)
        MUST(icepin_table_open(context, ORDERS, NULL, &text.target, &error));
    if (icepin_table_open(context, PATH, &options, &table, &error) == ICEPIN_OK) {
        if (!(bits & (FOR_ORDERS | WITH_MAPS)))
            check_inferred(table);
        query_summary(table);
        query_scan(context, table, (icepin_scan_options){0});
        query_scan(context, table, (icepin_scan_options){.where = "id > 1"});
        icepin_table_close(table);
    }
    icepin_table_close(text.target);
    sandbox_close(context);
}
