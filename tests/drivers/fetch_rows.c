/* Prints rows of a Parquet file, fetched by position, as JSON Lines.
 *
 *   fetch_rows FILE stream|fetch walk|adopt START:END[,START:END...]...
 *
 * Each argument of ranges is one read. `adopt` first gives the file its encoded page maps. */
#include <stdio.h>
#include <stdlib.h>

#include "column/arrow_export.h"
#include "column/arrow_stream.h"
#include "icepin/output.h"
#include "parquet/reader.h"

enum { FIRST_READ = 4 };

typedef struct Fetcher {
    char **reads;
    ParquetFile file;
    ParquetReader reader;
    Recycler *recycler;
    Buffer scratch;
    Vector batch;
} Fetcher;

static icepin_status fetch_next(void *state, struct ArrowArray *out, icepin_error *error) {
    Fetcher *fetcher = state;
    if (!*fetcher->reads)
        return ICEPIN_OK;
    buffer_clear(&fetcher->scratch);
    for (char *at = *fetcher->reads++; *at; at += *at == ',') {
        RowRange range = {.start = strtoull(at, &at, 10)};
        if (*at != ':')
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a range is written START:END");
        range.end = strtoull(at + 1, &at, 10);
        TRY(buffer_append(&fetcher->scratch, &range, sizeof range, error));
    }
    TRY(parquet_reader_read(&fetcher->reader, row_ranges_in(&fetcher->scratch), &fetcher->batch,
                            error));
    return arrow_export_vector(fetcher->recycler, &fetcher->batch, out, error);
}

static void close_fetcher(void *state) {
    Fetcher *fetcher = state;
    parquet_reader_free(&fetcher->reader);
    parquet_file_close(&fetcher->file);
    vector_free(&fetcher->batch);
    buffer_free(&fetcher->scratch);
    if (fetcher->recycler)
        recycler_close(fetcher->recycler);
    fetcher->recycler = NULL;
}

static icepin_status open_fetcher(Fetcher *fetcher, icepin_context *context, char **arguments,
                                  icepin_error *error) {
    Access access = strcmp(arguments[2], "fetch") == 0 ? ACCESS_FETCH : ACCESS_STREAM;
    fetcher->reads = arguments + FIRST_READ;
    fetcher->scratch.allocator = &context->allocator;
    TRY(recycler_open(context, 0, &fetcher->recycler, error));
    TRY(parquet_file_open((Io){.context = context}, arguments[1], &fetcher->file, error));
    if (strcmp(arguments[3], "adopt") == 0)
        TRY(page_maps_encode(&fetcher->file, &fetcher->scratch, error));
    if (fetcher->scratch.size > 0)
        TRY(page_maps_adopt(&fetcher->file, buffer_slice(&fetcher->scratch), error));
    const Field *schema = &fetcher->file.footer->schema.root;
    TRY(vector_bind(&fetcher->batch, schema, &context->allocator, error));
    return parquet_reader_bind(&fetcher->reader, &fetcher->file, schema, access, error);
}

static icepin_status print(void *state, const void *data, size_t size, icepin_error *error) {
    return fwrite(data, 1, size, state) == size ? ICEPIN_OK
                                                : FAIL(error, ICEPIN_IO_ERROR, "cannot print");
}

int main(int count, char **arguments) {
    if (count < FIRST_READ)
        return 2;
    icepin_error error;
    icepin_context *context = NULL;
    Fetcher fetcher = {0};
    struct ArrowArrayStream rows = {0};
    icepin_output_options options = {sizeof options, .write = print, .write_state = stdout};
    icepin_status status = icepin_context_open(NULL, &context, &error);
    if (status == ICEPIN_OK)
        status = open_fetcher(&fetcher, context, arguments, &error);
    if (status == ICEPIN_OK) {
        BatchSource source = {fetcher.batch.field, &fetcher, fetch_next, close_fetcher};
        status = arrow_stream_open(context, source, &rows, &error);
    }
    if (status == ICEPIN_OK)
        status = icepin_output_write(context, &rows, &options, &error);
    if (status != ICEPIN_OK)
        (void)fprintf(stderr, "%s\n", error.message);
    if (rows.release)
        rows.release(&rows);
    else
        close_fetcher(&fetcher);
    icepin_context_close(context);
    return status != ICEPIN_OK;
}
