/* Writes a stream of rows as text or as Parquet. */
#ifndef ICEPIN_OUTPUT_H
#define ICEPIN_OUTPUT_H

#include "icepin/arrow.h"
#include "icepin/context.h"
#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum icepin_output_format {
    ICEPIN_OUTPUT_JSONL = 0,
    ICEPIN_OUTPUT_CSV = 1,
    ICEPIN_OUTPUT_TABLE = 2, /* Aligned columns, for people. */
    ICEPIN_OUTPUT_PARQUET = 3
} icepin_output_format;

typedef struct icepin_output_options {
    size_t struct_size;
    icepin_output_format format;
    /* Give either `path` or `write`. The file appears only once it is complete. If it replaces a
     * local file, it gives others no more access than that file did. */
    const char *path;
    /* Must write all the bytes that it is given, or fail. */
    icepin_status (*write)(void *state, const void *data, size_t size, icepin_error *error);
    void *write_state;
    /* CSV: put ' before text that a spreadsheet would run as a formula. Text that looks escaped
     * already gets one too, so that the escaping can be undone. */
    bool escape_formulas;
    /* CSV: spell control characters as escapes, for a terminal. JSON Lines and tables always do. */
    bool escape_controls;
    /* JSON: spell 64-bit integers as strings, which JavaScript does not round. */
    bool quote_longs;
} icepin_output_options;

#define ICEPIN_OUTPUT_OPTIONS_INIT ICEPIN_INIT(icepin_output_options)

/* Fails if writing to `path` would replace one of the files that the table is made of, or a file in
 * the folder "data", "metadata" or "_index" of any Iceberg table. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_output_check_path(icepin_table *table,
                                                                    const char *path,
                                                                    icepin_error *error);

/* Reads `rows` to its end. The stream is still the caller's to release. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_output_write(icepin_context *context,
                                                               struct ArrowArrayStream *rows,
                                                               const icepin_output_options *options,
                                                               icepin_error *error);

/* The same output, a batch at a time. An output belongs to one thread at a time. */
typedef struct icepin_output icepin_output;

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_output_open(icepin_context *context,
                                                              const struct ArrowSchema *schema,
                                                              const icepin_output_options *options,
                                                              icepin_output **out,
                                                              icepin_error *error);

/* The batch stays the caller's. For JSON Lines and CSV, all its lines are written before the call
 * returns, and nothing is allocated once the buffers have grown. After a failure the output can
 * only be closed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_output_append(icepin_output *output,
                                                                const struct ArrowArray *rows,
                                                                icepin_error *error);

/* Completes the output. Afterwards it can only be closed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_output_finish(icepin_output *output,
                                                                icepin_error *error);

/* A file that is not finished does not appear. */
ICEPIN_API void icepin_output_close(icepin_output *output);

#ifdef __cplusplus
}
#endif

#endif
