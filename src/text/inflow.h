/* Turns a file or a pipe into UTF-8, a piece at a time. Its first bytes tell whether gzip or zstd
 * must be undone. Nothing is guessed about the encoding, which is UTF-8 unless the caller names
 * another: a wrong code page would turn one key into another. */
#ifndef ICEPIN_TEXT_INFLOW_H
#define ICEPIN_TEXT_INFLOW_H

#include <iconv.h>

#include "storage/storage.h"
#include "text/inflater.h"

/* Set the first five fields, and zero the others. It serves one thread at a time. */
typedef struct Inflow {
    icepin_context *context;
    const Input *input; /* NULL to read `descriptor`. */
    int descriptor;
    const char *encoding; /* NULL for UTF-8. */
    Advice encoding_option;

    bool has_ended;
    bool is_direct;   /* The text is the input's own bytes, so any part can be read again. */
    size_t mark_size; /* Of a byte order mark, which is dropped. */

    uint64_t offset;
    Buffer stored;
    Slice unread; /* Of `stored`. */
    Inflater inflater;
    bool converts;
    iconv_t converter;
    Buffer unconverted;
    bool has_given;
} Inflow;

/* It is to be closed whatever the outcome. */
MUST_CHECK icepin_status inflow_start(Inflow *inflow, icepin_error *error);

/* Appends text until `out` has at least `size` bytes, or the input has ended. `line` is the number
 * of the line that `out` starts, for messages. The last character may be cut. */
MUST_CHECK icepin_status inflow_fill(Inflow *inflow, size_t size, size_t line, Buffer *out,
                                     icepin_error *error);

/* Fails unless the text, which starts that line, is UTF-8. It is apart from inflow_fill so that
 * threads can check pieces at once. */
MUST_CHECK icepin_status inflow_check(const Inflow *inflow, Slice text, size_t line,
                                      icepin_error *error);

/* Refuses a zero byte, which UTF-16 has when it is taken for UTF-8. `text` starts in line 1. */
MUST_CHECK icepin_status inflow_refuse_zeros(const Inflow *inflow, Slice text, icepin_error *error);

void inflow_close(Inflow *inflow);

#endif
