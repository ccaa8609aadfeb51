#include "input/encoding.h"

#include "base/text.h"
#include "input/records.h"

typedef enum ByteOrder { LOW_FIRST, HIGH_FIRST, NOT_UTF16 } ByteOrder;

static icepin_status refuse_other_formats(Slice content, icepin_error *error) {
    static const char *const formats[][2] = {
        {"PK\x03\x04", "a workbook or a ZIP archive; save the keys as CSV"},
        {"\xD0\xCF\x11\xE0", "an Excel workbook; save the keys as CSV"},
        {"\x1F\x8B", "compressed with gzip; decompress it first"},
        {"\x28\xB5\x2F\xFD", "compressed with Zstandard; decompress it first"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (slice_starts_with(content, slice_of(formats[i][0])))
            return FAIL(error, ICEPIN_UNSUPPORTED, "the file is %s", formats[i][1]);
    return ICEPIN_OK;
}

static uint32_t unit_at(Slice content, size_t at, ByteOrder order) {
    uint16_t unit = load_u16(content.data + at);
    return order == LOW_FIRST ? unit : __builtin_bswap16(unit);
}

/* UTF-16 without a mark shows in the zero bytes of Latin text or, in any script, of line ends. But
 * the strings of our own CSV may hold zero bytes too, and its quoted header tells it apart. */
static ByteOrder guess_byte_order(Slice content) {
    if (!memchr(content.data, 0, content.size) ||
        (content.data[0] == '"' && memmem(content.data, content.size, "\"\r\n", 3)))
        return NOT_UTF16;
    size_t latin[2] = {0}, newlines[2] = {0}, newline_bytes = 0;
    for (size_t at = 0; at + 1 < content.size; at += 2) {
        for (ByteOrder order = LOW_FIRST; order <= HIGH_FIRST; order++) {
            uint32_t unit = unit_at(content, at, order);
            latin[order] += unit < 0x100;
            newlines[order] += unit == '\n';
            newline_bytes += (unit & 0xFF) == '\n';
        }
    }
    for (ByteOrder order = LOW_FIRST; order <= HIGH_FIRST; order++)
        if (2 * newlines[order] > newline_bytes)
            return order;
    ByteOrder order = latin[LOW_FIRST] >= latin[HIGH_FIRST] ? LOW_FIRST : HIGH_FIRST;
    return 4 * latin[order] > content.size ? order : NOT_UTF16;
}

static icepin_status convert_utf16(Slice content, ByteOrder order, Buffer *out,
                                   icepin_error *error) {
    size_t at = 0;
    TRY(buffer_reserve(out, content.size / 2, error));
    for (; at + 1 < content.size; at += 2) {
        uint32_t point = unit_at(content, at, order);
        if (point >> 11 == 0xD800 >> 11) {
            uint32_t low = at + 3 < content.size ? unit_at(content, at + 2, order) : 0;
            if (point >= 0xDC00 || low >> 10 != 0xDC00 >> 10)
                break;
            point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
            at += 2;
        }
        buffer_put_utf8(out, point);
    }
    TRY(buffer_status(out, error));
    if (at < content.size)
        return FAIL_AT(error, 1 + line_ends_in(buffer_slice(out)), "%s",
                       "the UTF-16 text is damaged or cut short" SAVE_AS_UTF8);
    return ICEPIN_OK;
}

bool is_ascii(Slice text) {
    uint8_t all = 0;
    for (size_t i = 0; i < text.size; i++)
        all |= text.data[i];
    return all < 0x80;
}

/* The number of the first line beyond ASCII that is UTF-8, or that is not; 0 if there is none. */
static size_t find_line(Slice text, bool is_utf8) {
    for (TextRecords lines = {text, 1}; lines.rest.size > 0;) {
        Slice line = records_take_line(&lines);
        if (!is_ascii(line) && text_is_utf8(line) == is_utf8)
            return lines.line - 1;
    }
    return 0;
}

static icepin_status convert_windows_1252(Slice content, Buffer *out, icepin_error *error) {
    /* From 0x80 on. The other bytes are their own code points. */
    static const uint16_t points[32] = {
        0x20AC, 0,      0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0,      0x017D, 0,      0,      0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0,      0x017E, 0x0178};
    for (size_t i = 0; i < content.size; i++) {
        uint8_t byte = content.data[i];
        uint32_t point = byte >= 0x80 && byte < 0xA0 ? points[byte - 0x80] : byte;
        if (point == 0)
            return FAIL_AT(error, 1 + line_ends_in((Slice){content.data, i}),
                           "the byte 0x%02X is neither UTF-8 nor Windows-1252" SAVE_AS_UTF8, byte);
        buffer_put_utf8(out, point);
    }
    return buffer_status(out, error);
}

icepin_status encoding_to_utf8(KeyFile *file, Slice content, Buffer *converted, Slice *out,
                               icepin_error *error) {
    TRY(refuse_other_formats(content, error));
    bool says_utf8 = take_text(&content, "\xEF\xBB\xBF");
    ByteOrder order = says_utf8                         ? NOT_UTF16
                      : take_text(&content, "\xFF\xFE") ? LOW_FIRST
                      : take_text(&content, "\xFE\xFF") ? HIGH_FIRST
                                                        : guess_byte_order(content);
    if (order != NOT_UTF16) {
        TRY(convert_utf16(content, order, converted, error));
        content = buffer_slice(converted);
    }
    const uint8_t *nul = memchr(content.data, 0, content.size);
    if (nul)
        return FAIL_AT(
            error, 1 + line_ends_in((Slice){content.data, (size_t)(nul - content.data)}), "%s",
            "there is a zero byte, which text cannot hold" SAVE_AS_UTF8 ", or as Parquet");
    if (content.size > 0 && content.data[content.size - 1] == 0x1A)
        content.size--; /* The end of a file under DOS, which `copy` still appends. */
    *out = content;
    if (text_is_utf8(content))
        return ICEPIN_OK;
    size_t line = find_line(content, false);
    if (says_utf8 || find_line(content, true))
        return FAIL_AT(error, line, "%s", "it is not UTF-8, as the rest is" SAVE_AS_UTF8);
    TRY(convert_windows_1252(content, converted, error));
    file->is_windows_1252 = true;
    context_warn(file->context, "%s: line %zu is not UTF-8, so the file is read as Windows-1252",
                 file->name, line);
    *out = buffer_slice(converted);
    return ICEPIN_OK;
}
