/* src/output writes a stream of Arrow batches as JSON Lines, CSV, a table or Parquet.
 *
 * output.c copies the stream into a vector, some thousands of rows at a time, and hands that to one
 * of the formats below. Their buffers are reused, so nothing is allocated per row. */
#ifndef ICEPIN_OUTPUT_PRINTER_H
#define ICEPIN_OUTPUT_PRINTER_H

#include "column/vector.h"
#include "icepin/output.h"
#include "storage/storage.h"

typedef struct Printer {
    icepin_output_options options;
    Field schema;
    Arena arena;
    Sink sink;
    Buffer text;     /* Whole lines that have not gone to the sink yet. */
    Buffer scratch;  /* For the format. */
    bool lost_bytes; /* JSON could not hold some text, since it was not UTF-8. */
    void *state;     /* The format's own. */
} Printer;

typedef struct OutputFormat {
    icepin_status (*start)(Printer *printer, icepin_error *error);
    icepin_status (*write)(Printer *printer, const Vector *batch, icepin_error *error);
    /* These two may be NULL. `close` is called if `start` has set the printer's state. */
    icepin_status (*finish)(Printer *printer, icepin_error *error);
    void (*close)(Printer *printer);
} OutputFormat;

extern const OutputFormat jsonl_format, csv_format, table_format, parquet_format;

MUST_CHECK icepin_status printer_flush(Printer *printer, icepin_error *error);

/* Ends a line of the printer's text, and flushes once there is enough for a write. */
static inline MUST_CHECK icepin_status printer_end_line(Printer *printer, const char *ending,
                                                        icepin_error *error) {
    enum { WRITE_SIZE = 64 << 10 };
    buffer_put_text(&printer->text, ending);
    return printer->text.size >= WRITE_SIZE ? printer_flush(printer, error) : ICEPIN_OK;
}

#endif
