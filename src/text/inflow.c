#include "text/inflow.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.h"
#include "text/records.h"

enum {
    LOCAL_READ_BYTES = 256 << 10,
    REMOTE_READ_BYTES = 8 << 20,
    PIECE_BYTES = 64 << 10,
    MAGIC_BYTES = 8,
    POLL_MILLISECONDS = 100,
    DOS_END_OF_FILE = 0x1A /* Which `copy` still appends. */
};

/* A pipe may stay silent for long, and the wait must not keep a cancellation from being seen. */
static icepin_status read_descriptor(Inflow *inflow, icepin_error *error) {
    Buffer *stored = &inflow->stored;
    TRY(buffer_reserve(stored, LOCAL_READ_BYTES, error));
    while (stored->size < MAGIC_BYTES && inflow->descriptor >= 0) {
        TRY(context_check_cancelled(inflow->context, error));
        if (poll(&(struct pollfd){inflow->descriptor, POLLIN}, 1, POLL_MILLISECONDS) == 0)
            continue;
        ssize_t got = read(inflow->descriptor, buffer_end(stored), LOCAL_READ_BYTES - stored->size);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return FAIL(error, ICEPIN_IO_ERROR, "cannot read: %s", strerror(errno));
        stored->size += got < 0 ? 0 : (size_t)got;
        inflow->descriptor = got == 0 ? -1 : inflow->descriptor;
    }
    return ICEPIN_OK;
}

/* Leaves `unread` empty only at the end of the input. */
static icepin_status read_stored(Inflow *inflow, icepin_error *error) {
    const Input *input = inflow->input;
    if (inflow->unread.size > 0)
        return ICEPIN_OK;
    TRY(context_check_cancelled(inflow->context, error));
    buffer_clear(&inflow->stored);
    if (input) {
        uint64_t step = input->remote ? REMOTE_READ_BYTES : LOCAL_READ_BYTES;
        TRY(input_read(input, inflow->offset, MIN(input->size - inflow->offset, step),
                       &inflow->stored, error));
    } else {
        TRY(read_descriptor(inflow, error));
    }
    inflow->offset += inflow->stored.size;
    inflow->unread = buffer_slice(&inflow->stored);
    return ICEPIN_OK;
}

static icepin_status refuse_other_formats(Slice head, icepin_error *error) {
    static const char *const formats[][2] = {
        {"PK\x03\x04", "a workbook or a ZIP archive; save it as CSV"},
        {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
        {"PAR1\x15", "Parquet, which is read neither from a pipe nor as text"},
        {"BZh91AY&", "compressed with bzip2; decompress it first"},
        {"\xFD\x37zXZ", "compressed with xz; decompress it first"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (slice_starts_with(head, slice_of(formats[i][0])))
            return FAIL(error, ICEPIN_UNSUPPORTED, "the file is %s", formats[i][1]);
    return ICEPIN_OK;
}

static const char *encoding_option(const Inflow *inflow) {
    return advice(inflow->context->front_end, inflow->encoding_option);
}

/* A name with a slash could ask iconv to drop or to replace what it cannot convert. */
static icepin_status open_converter(Inflow *inflow, icepin_error *error) {
    const char *name = inflow->encoding;
    errno = EINVAL;
    if (*name && !strchr(name, '/')) {
        inflow->converter = iconv_open("UTF-8", name);
        inflow->converts = (intptr_t)inflow->converter != -1;
    }
    if (inflow->converts)
        return ICEPIN_OK;
    return errno == ENOMEM ? OUT_OF_MEMORY(error)
                           : FAIL(error, ICEPIN_INVALID_ARGUMENT,
                                  "there is no encoding '%s'; give %s a name that `iconv -l` "
                                  "lists, such as windows-1252 or utf-16",
                                  name, encoding_option(inflow));
}

icepin_status inflow_start(Inflow *inflow, icepin_error *error) {
    const Allocator *allocator = &inflow->context->allocator;
    inflow->stored.allocator = inflow->unconverted.allocator = allocator;
    if (inflow->encoding)
        TRY(open_converter(inflow, error));
    TRY(read_stored(inflow, error));
    TRY(refuse_other_formats(inflow->unread, error));
    TRY(inflater_start(&inflow->inflater, inflow->unread, allocator, error));
    inflow->is_direct =
        inflow->input && !inflow->converts && !inflater_is_needed(&inflow->inflater);
    return ICEPIN_OK;
}

/* Appends some more bytes of the content, unless it has ended. */
static icepin_status take_bytes(Inflow *inflow, Buffer *out, icepin_error *error) {
    size_t before = out->size;
    TRY(read_stored(inflow, error));
    bool is_last = inflow->unread.size == 0;
    if (inflater_is_needed(&inflow->inflater)) {
        TRY(inflater_run(&inflow->inflater, &inflow->unread, PIECE_BYTES, out, error));
    } else {
        TRY(buffer_append(out, inflow->unread.data, inflow->unread.size, error));
        inflow->unread.size = 0;
    }
    inflow->has_ended = is_last && out->size == before;
    return ICEPIN_OK;
}

/* A character that is cut stays in `unconverted`, to be completed by the next bytes. */
static icepin_status take_converted(Inflow *inflow, size_t line, Buffer *out, icepin_error *error) {
    Buffer *bytes = &inflow->unconverted;
    TRY(take_bytes(inflow, bytes, error));
    char *from = (char *)bytes->data;
    size_t left = bytes->size;
    int fault;
    do {
        TRY(buffer_reserve(out, PIECE_BYTES, error));
        char *to = (char *)buffer_end(out);
        size_t room = PIECE_BYTES;
        /* At the end, some converters still hold a letter that an accent might have followed. */
        bool flushes = inflow->has_ended && left == 0;
        size_t result = iconv(inflow->converter, flushes ? NULL : &from, &left, &to, &room);
        fault = result == (size_t)-1 ? errno : 0;
        out->size += PIECE_BYTES - room;
    } while (fault == E2BIG);
    if (fault == EILSEQ || (fault && inflow->has_ended))
        return FAIL_AT(error, line + line_ends_in(buffer_slice(out)),
                       "the text is not %s, or is cut short; name its encoding with %s",
                       inflow->encoding, encoding_option(inflow));
    memmove(bytes->data, from, left);
    bytes->size = left;
    return ICEPIN_OK;
}

static void drop_mark(Inflow *inflow, Buffer *out) {
    Slice text = buffer_slice(out);
    inflow->has_given = true;
    if (!take_text(&text, "\uFEFF"))
        return;
    inflow->mark_size = out->size - text.size;
    memmove(out->data, text.data, text.size);
    out->size = text.size;
}

icepin_status inflow_fill(Inflow *inflow, size_t size, size_t line, Buffer *out,
                          icepin_error *error) {
    TRY(buffer_reserve(out, 0, error));
    if (inflow->has_ended)
        return ICEPIN_OK;
    while (!inflow->has_ended && out->size < MAX(size, MAGIC_BYTES))
        TRY(inflow->converts ? take_converted(inflow, line, out, error)
                             : take_bytes(inflow, out, error));
    if (!inflow->has_given)
        drop_mark(inflow, out);
    if (inflow->has_ended && out->size > 0 && out->data[out->size - 1] == DOS_END_OF_FILE)
        out->size--;
    return ICEPIN_OK;
}

static icepin_status refuse_encoding(const Inflow *inflow, size_t line, const char *fault,
                                     icepin_error *error) {
    return FAIL_AT(error, line,
                   "%s; save the file as UTF-8, or name its encoding with %s, such as "
                   "windows-1252 or utf-16. Only Parquet holds any bytes",
                   fault, encoding_option(inflow));
}

icepin_status inflow_check(const Inflow *inflow, Slice text, size_t line, icepin_error *error) {
    if (text_is_utf8(text))
        return ICEPIN_OK;
    TextRecords lines = {text, line};
    while (text_is_utf8(records_take_line(&lines)) && lines.rest.size > 0)
        continue;
    return refuse_encoding(inflow, lines.line - 1, "the text is not UTF-8", error);
}

icepin_status inflow_refuse_zeros(const Inflow *inflow, Slice text, icepin_error *error) {
    const uint8_t *zero = text.size > 0 ? memchr(text.data, 0, text.size) : NULL;
    if (!zero)
        return ICEPIN_OK;
    return refuse_encoding(inflow, 1 + line_ends_in((Slice){text.data, (size_t)(zero - text.data)}),
                           "there is a zero byte", error);
}

void inflow_close(Inflow *inflow) {
    if (inflow->converts)
        iconv_close(inflow->converter);
    inflater_free(&inflow->inflater);
    buffer_free(&inflow->stored);
    buffer_free(&inflow->unconverted);
}
