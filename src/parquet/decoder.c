#include "parquet/decoder.h"

#include "column/string_view.h"
#include "parquet/convert.h"
#include "parquet/kernels.h"

/* Values that pass through the stack do so in steps of this many, which stay in the L1 cache. */
enum { STEP = 1024 };

static icepin_status check(const PageDecoder *decoder, bool sound, icepin_error *error) {
    return sound ? ICEPIN_OK : page_damaged(decoder->page, error);
}

static Slice rest_of_page(const PageDecoder *decoder) {
    const Inflation *body = &decoder->page->body;
    return (Slice){body->output + decoder->position, body->size - decoder->position};
}

/* Finds where the bytes of delta-encoded strings start. */
static bool start_lengths(PageDecoder *decoder, Delta *lengths) {
    Slice rest;
    if (!delta_start(lengths, rest_of_page(decoder)) || !delta_rest(*lengths, &rest))
        return false;
    decoder->position = decoder->page->body.size - rest.size;
    return true;
}

/* False if the encoding does not suit the column, or its header is damaged. */
static bool start_encoding(PageDecoder *decoder) {
    PhysicalType physical = decoder->column->physical;
    Slice rest = rest_of_page(decoder);
    switch (decoder->encoding) {
    case ENCODING_RLE_DICTIONARY:
        decoder->ids = rest.size ? rle_over(slice_after(rest, 1), rest.data[0]) : (Rle){0};
        return decoder->ids.width <= 32;
    case ENCODING_RLE:
        decoder->ids = rest.size >= 4 ? rle_over(slice_after(rest, 4), 1) : (Rle){0};
        return physical == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA_BINARY_PACKED:
        return (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64) &&
               delta_start(&decoder->numbers, rest);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
        return physical == PHYSICAL_BYTE_ARRAY && start_lengths(decoder, &decoder->numbers);
    case ENCODING_DELTA_BYTE_ARRAY:
        return physical >= PHYSICAL_BYTE_ARRAY && start_lengths(decoder, &decoder->prefixes) &&
               start_lengths(decoder, &decoder->numbers);
    case ENCODING_BYTE_STREAM_SPLIT:
        return decoder->column->width > 0 && physical != PHYSICAL_BOOLEAN &&
               rest.size % decoder->column->width == 0;
    default:
        return false;
    }
}

icepin_status decoder_start(PageDecoder *decoder, const ParquetColumn *column, Page *page,
                            size_t position, icepin_error *error) {
    Encoding encoding = page->header.encoding;
    if (encoding == ENCODING_PLAIN_DICTIONARY)
        encoding = page->header.type == PAGE_DICTIONARY ? ENCODING_PLAIN : ENCODING_RLE_DICTIONARY;
    if (encoding == ENCODING_ALP)
        return FAIL(error, ICEPIN_UNSUPPORTED, "Parquet's ALP encoding is not supported");
    if (encoding > ENCODING_ALP)
        return FAIL(error, ICEPIN_UNSUPPORTED, "Parquet's encoding %d is not supported", encoding);
    decoder->column = column;
    decoder->page = page;
    decoder->encoding = encoding;
    decoder->dictionary = NULL;
    decoder->position = position;
    decoder->index = 0;
    decoder->previous.allocator = decoder->entry_views.allocator =
        decoder->stored.values.allocator = decoder->stored.offsets.allocator =
            page->window.allocator;
    buffer_clear(&decoder->previous);
    if (encoding == ENCODING_PLAIN)
        return ICEPIN_OK; /* The one encoding that can be read from a part of the page. */
    TRY(page_need(page, page->body.size, error));
    return check(decoder, start_encoding(decoder), error);
}

void decoder_free(PageDecoder *decoder) {
    buffer_free(&decoder->previous);
    buffer_free(&decoder->entry_views);
    vector_free(&decoder->stored);
}

/* Adds `size` bytes to a buffer, for the caller to fill. */
static icepin_status extend(Buffer *buffer, size_t size, void *added, icepin_error *error) {
    TRY(buffer_reserve(buffer, size, error));
    memcpy(added, &(void *){buffer_end(buffer)}, sizeof(void *));
    buffer->size += size;
    return ICEPIN_OK;
}

icepin_status budget_check(ByteBudget *budget, size_t size, icepin_error *error) {
    if (budget && size > budget->bytes) {
        budget->is_exceeded = true;
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the values of one batch of rows take too much memory");
    }
    if (size > INT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED, "the values of one batch of rows take over 2 GiB");
    return ICEPIN_OK;
}

static icepin_status read_plain_booleans(PageDecoder *decoder, size_t count, Vector *out,
                                         icepin_error *error) {
    uint8_t *to;
    TRY(page_need(decoder->page, decoder->position + bitmap_bytes(decoder->index + count), error));
    TRY(extend(&out->values, count, &to, error));
    const uint8_t *bits = rest_of_page(decoder).data;
    for (size_t i = 0, first = decoder->index; i < count; i++)
        to[i] = bit_get(bits, first + i);
    decoder->index += count;
    return ICEPIN_OK;
}

static icepin_status read_plain_fixed(PageDecoder *decoder, size_t count, Vector *out,
                                      icepin_error *error) {
    size_t size = count * decoder->column->width;
    TRY(page_need(decoder->page, decoder->position + size, error));
    decoder->position += size;
    return buffer_append(&out->values, rest_of_page(decoder).data - size, size, error);
}

/* Makes the next plain string ready, with its length. */
static icepin_status need_plain_string(PageDecoder *decoder, icepin_error *error) {
    TRY(page_need(decoder->page, decoder->position + 4, error));
    return page_need(decoder->page, decoder->position + 4 + load_u32(rest_of_page(decoder).data),
                     error);
}

static icepin_status skip_plain_strings(PageDecoder *decoder, size_t count, icepin_error *error) {
    const Inflation *body = &decoder->page->body;
    while (count > 0) {
        TRY(need_plain_string(decoder, error));
        size_t at = decoder->position;
        for (; count > 0 && at + 4 <= body->done; count--)
            at += 4 + (size_t)load_u32(body->output + at);
        decoder->position = at;
    }
    return check(decoder, decoder->position <= body->size, error);
}

/* Copies as many strings as are ready and have room, and returns how many that was. Each gets its
 * end or its view in `slots`. */
ALWAYS_INLINE size_t copy_plain_strings(PageDecoder *decoder, size_t count, bool as_views,
                                        void *slots, Buffer *values) {
    const uint8_t *body = decoder->page->body.output;
    size_t at = decoder->position, ready = decoder->page->body.done;
    uint8_t *bytes = values->data;
    size_t size = values->size, done = 0;
    /* A string takes more of the page than of the buffer, so one limit serves for both. */
    ready = MIN(ready, at + 4 + (values->capacity - size));
    for (; done < count && at + 4 <= ready; done++) {
        size_t length = load_u32(body + at);
        if (at + 4 + length > ready)
            break;
        buffer_copy_short(bytes + size, body + at + 4, length);
        if (as_views) {
            ((StringView *)slots)[done] = string_view_of(body + at + 4, length, size);
            size += length & -(size_t)(length > VIEW_INLINE_BYTES);
        } else {
            size += length;
            ((int32_t *)slots)[done] = (int32_t)size;
        }
        at += 4 + length;
    }
    decoder->position = at;
    values->size = size;
    return done;
}

static icepin_status read_plain_strings(PageDecoder *decoder, size_t count, Vector *out,
                                        icepin_error *error) {
    size_t width = out->has_views ? sizeof(StringView) : sizeof(int32_t);
    uint8_t *slots;
    TRY(extend(&out->offsets, count * width, &slots, error));
    for (size_t done = 0; done < count;) {
        TRY(budget_check(decoder->budget, out->values.size, error));
        TRY(need_plain_string(decoder, error));
        TRY(buffer_reserve(&out->values, load_u32(rest_of_page(decoder).data), error));
        uint8_t *next = slots + done * width;
        done += out->has_views
                    ? copy_plain_strings(decoder, count - done, true, next, &out->values)
                    : copy_plain_strings(decoder, count - done, false, next, &out->values);
    }
    return budget_check(decoder->budget, out->values.size, error);
}

static icepin_status read_rle_booleans(PageDecoder *decoder, size_t count, Vector *out,
                                       icepin_error *error) {
    uint8_t *to;
    TRY(extend(&out->values, count, &to, error));
    return check(decoder, rle_read_bytes(&decoder->ids, to, count), error);
}

static icepin_status read_delta_integers(PageDecoder *decoder, size_t count, Vector *out,
                                         icepin_error *error) {
    void *to;
    TRY(extend(&out->values, count * decoder->column->width, &to, error));
    if (decoder->column->width == 8)
        return check(decoder, delta_read(&decoder->numbers, to, count), error);
    uint64_t wide[STEP];
    TRY(check(decoder, delta_read(&decoder->numbers, wide, count), error));
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)to)[i] = (uint32_t)wide[i];
    return ICEPIN_OK;
}

/* Reads the lengths of `count` strings, checks them, and adds up the bytes that they will take. */
static bool read_lengths(PageDecoder *decoder, size_t count, uint64_t *prefixes, uint64_t *suffixes,
                         size_t *total) {
    if (decoder->encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY)
        memset(prefixes, 0, count * sizeof *prefixes);
    else if (!delta_read(&decoder->prefixes, prefixes, count))
        return false;
    if (!delta_read(&decoder->numbers, suffixes, count))
        return false;
    size_t before = decoder->previous.size, stored = 0, width = decoder->column->width;
    for (size_t i = 0; i < count; i++) {
        prefixes[i] = (uint32_t)prefixes[i];
        suffixes[i] = (uint32_t)suffixes[i];
        if (prefixes[i] > before || (width && prefixes[i] + suffixes[i] != width))
            return false;
        before = prefixes[i] + suffixes[i];
        stored += suffixes[i];
        *total += before;
    }
    return stored <= rest_of_page(decoder).size;
}

static icepin_status read_delta_strings(PageDecoder *decoder, size_t count, Vector *out,
                                        icepin_error *error) {
    uint64_t prefixes[STEP], suffixes[STEP];
    int32_t ends[STEP];
    size_t total = 0, length = 0;
    uint8_t *to;
    if (!read_lengths(decoder, count, prefixes, suffixes, &total))
        return page_damaged(decoder->page, error);
    TRY(budget_check(decoder->budget, decoder->column->width ? total : out->values.size + total,
                     error));
    TRY(extend(&out->values, total, &to, error));
    const uint8_t *from = rest_of_page(decoder).data, *before = decoder->previous.data;
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i] > 0)
            memcpy(to, before, prefixes[i]);
        buffer_copy_short(to + prefixes[i], from, suffixes[i]);
        from += suffixes[i];
        before = to;
        length = prefixes[i] + suffixes[i];
        to += length;
        ends[i] = (int32_t)(to - out->values.data);
    }
    decoder->position = (size_t)(from - decoder->page->body.output);
    buffer_clear(&decoder->previous);
    TRY(buffer_append(&decoder->previous, before, length, error));
    return decoder->column->width ? ICEPIN_OK
                                  : buffer_append(&out->offsets, ends, count * sizeof *ends, error);
}

static icepin_status read_delta_views(PageDecoder *decoder, size_t count, Vector *out,
                                      icepin_error *error) {
    size_t first = BUFFER_COUNT(&out->offsets, StringView), start = out->values.size;
    TRY(read_delta_strings(decoder, count, out, error));
    return vector_view_ends(out, first, count, start, error);
}

/* Only the last string is put together, since shared prefixes can make all of them vast. */
static icepin_status skip_delta_strings(PageDecoder *decoder, size_t count, icepin_error *error) {
    uint64_t prefixes[STEP], suffixes[STEP];
    if (!read_lengths(decoder, count, prefixes, suffixes, &(size_t){0}))
        return page_damaged(decoder->page, error);
    for (size_t i = 0; i < count; i++) {
        decoder->previous.size = prefixes[i];
        TRY(buffer_append(&decoder->previous, rest_of_page(decoder).data, suffixes[i], error));
        decoder->position += suffixes[i];
    }
    return ICEPIN_OK;
}

ALWAYS_INLINE void interleave(const uint8_t *restrict streams, size_t stride, size_t width,
                              size_t count, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * stride + i];
}

static icepin_status read_split_streams(PageDecoder *decoder, size_t count, Vector *out,
                                        icepin_error *error) {
    Slice streams = rest_of_page(decoder);
    size_t width = decoder->column->width, stride = streams.size / width;
    uint8_t *to;
    TRY(check(decoder, decoder->index + count <= stride, error));
    TRY(extend(&out->values, count * width, &to, error));
    const uint8_t *first = streams.data + decoder->index;
    switch (width) {
    case 4:
        interleave(first, stride, 4, count, to);
        break;
    case 8:
        interleave(first, stride, 8, count, to);
        break;
    default:
        interleave(first, stride, width, count, to);
    }
    decoder->index += count;
    return ICEPIN_OK;
}

/* Copies `most` bytes of each string, which none exceeds, into room that `values` has. */
ALWAYS_INLINE void gather_short_strings(Dictionary dictionary, size_t most, const uint32_t *ids,
                                        size_t count, int32_t *ends, Buffer *values) {
    uint8_t *bytes = values->data;
    size_t end = values->size;
    for (size_t i = 0; i < count; i++) {
        const int32_t *bounds = dictionary.offsets + ids[i];
        size_t start = (uint32_t)bounds[0], size = (uint32_t)bounds[1] - start;
        memcpy(bytes + end, dictionary.values + start, most);
        end += size;
        ends[i] = (int32_t)end;
    }
    values->size = end;
}

static icepin_status gather_strings(PageDecoder *decoder, const uint32_t *ids, size_t count,
                                    Vector *out, icepin_error *error) {
    const Dictionary dictionary = *decoder->dictionary;
    int32_t *ends;
    TRY(extend(&out->offsets, count * sizeof *ends, &ends, error));
    size_t end = out->values.size;
    /* Where the strings are sure to fit, they need not be measured first. */
    if (dictionary.longest <= 32 && count * dictionary.longest < out->values.capacity - end) {
        if (dictionary.longest <= 8)
            gather_short_strings(dictionary, 8, ids, count, ends, &out->values);
        else
            gather_short_strings(dictionary, 32, ids, count, ends, &out->values);
        return budget_check(decoder->budget, out->values.size, error);
    }
    for (size_t i = 0; i < count; i++) {
        end += (size_t)(dictionary.offsets[ids[i] + 1] - dictionary.offsets[ids[i]]);
        ends[i] = (int32_t)end;
    }
    TRY(budget_check(decoder->budget, end, error));
    size_t start = out->values.size;
    TRY(buffer_resize(&out->values, end, error));
    uint8_t *bytes = out->values.data;
    for (size_t i = 0; i < count; start = (size_t)ends[i++])
        buffer_copy_short(bytes + start, dictionary.values + dictionary.offsets[ids[i]],
                          (size_t)ends[i] - start);
    return ICEPIN_OK;
}

typedef struct EntryView {
    StringView view;
    uint64_t round;
} EntryView;

/* Makes the view of a dictionary's entry, and copies the entry into `values` if it is long. */
static icepin_status view_entry(PageDecoder *decoder, uint32_t id, Buffer *values,
                                icepin_error *error) {
    const Dictionary *dictionary = decoder->dictionary;
    const uint8_t *bytes = dictionary->values + dictionary->offsets[id];
    size_t size = (size_t)(dictionary->offsets[id + 1] - dictionary->offsets[id]);
    BUFFER_ITEMS(&decoder->entry_views, EntryView)
    [id] = (EntryView){string_view_of(bytes, size, values->size), decoder->view_round};
    if (size <= VIEW_INLINE_BYTES)
        return ICEPIN_OK;
    uint8_t *to;
    TRY(budget_check(decoder->budget, values->size + size, error));
    TRY(extend(values, size, &to, error));
    buffer_copy_short(to, bytes, size);
    return ICEPIN_OK;
}

static icepin_status gather_views(PageDecoder *decoder, const uint32_t *ids, size_t count,
                                  Vector *out, icepin_error *error) {
    Buffer *known = &decoder->entry_views;
    size_t had = known->size, needed = decoder->dictionary->count * sizeof(EntryView);
    if (needed > had) {
        TRY(buffer_resize(known, needed, error));
        memset(known->data + had, 0, needed - had);
    }
    StringView *views;
    TRY(extend(&out->offsets, count * sizeof *views, &views, error));
    const EntryView *entries = BUFFER_ITEMS(known, EntryView);
    uint64_t round = decoder->view_round;
    for (size_t i = 0; i < count; i++) {
        const EntryView *entry = &entries[ids[i]];
        if (__builtin_expect(entry->round != round, 0))
            TRY(view_entry(decoder, ids[i], &out->values, error));
        views[i] = entry->view;
    }
    return ICEPIN_OK;
}

static icepin_status read_dictionary_ids(PageDecoder *decoder, size_t count, Vector *out,
                                         icepin_error *error) {
    const Dictionary *dictionary = decoder->dictionary;
    uint32_t ids[STEP];
    TRY(check(decoder, rle_read(&decoder->ids, ids, count), error));
    if (!dictionary)
        return buffer_append(&out->values, ids, count * sizeof *ids, error);
    if (type_is_variable(decoder->column->type)) {
        TRY(check(decoder, CPU_DISPATCH(check_ids)(ids, count, dictionary->count), error));
        return (out->has_views ? gather_views : gather_strings)(decoder, ids, count, out, error);
    }
    size_t width = type_width(decoder->column->type);
    uint8_t *to;
    TRY(extend(&out->values, count * width, &to, error));
    return check(decoder,
                 CPU_DISPATCH(gather)(dictionary->values, width, dictionary->count, ids, count, to),
                 error);
}

/* Reads from 1 to STEP values: as stored, except that a dictionary's are converted already. */
static icepin_status read_step(PageDecoder *decoder, size_t count, Vector *out,
                               icepin_error *error) {
    switch (decoder->encoding) {
    case ENCODING_RLE_DICTIONARY:
        return read_dictionary_ids(decoder, count, out, error);
    case ENCODING_RLE:
        return read_rle_booleans(decoder, count, out, error);
    case ENCODING_DELTA_BINARY_PACKED:
        return read_delta_integers(decoder, count, out, error);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BYTE_ARRAY:
        return (out->has_views ? read_delta_views : read_delta_strings)(decoder, count, out, error);
    case ENCODING_BYTE_STREAM_SPLIT:
        return read_split_streams(decoder, count, out, error);
    default:
        if (decoder->column->physical == PHYSICAL_BOOLEAN)
            return read_plain_booleans(decoder, count, out, error);
        return (decoder->column->width ? read_plain_fixed : read_plain_strings)(decoder, count, out,
                                                                                error);
    }
}

static icepin_status read_step_aside(PageDecoder *decoder, size_t count, icepin_error *error) {
    buffer_clear(&decoder->stored.values);
    buffer_clear(&decoder->stored.offsets);
    TRY(buffer_append(&decoder->stored.offsets, &(int32_t){0}, sizeof(int32_t), error));
    return read_step(decoder, count, &decoder->stored, error);
}

static icepin_status read_step_converted(PageDecoder *decoder, size_t count, Vector *out,
                                         icepin_error *error) {
    const ParquetColumn *column = decoder->column;
    uint8_t *to;
    TRY(read_step_aside(decoder, count, error));
    TRY(extend(&out->values, count * type_width(column->type), &to, error));
    if (!convert_many(column, decoder->stored.values.data, vector_offsets(&decoder->stored), count,
                      to))
        return FAIL(error, ICEPIN_CORRUPT, "a decimal does not fit in 128 bits");
    return ICEPIN_OK;
}

icepin_status decoder_read(PageDecoder *decoder, size_t count, Vector *out, icepin_error *error) {
    bool converts =
        decoder->column->conversion != CONVERSION_NONE && !decoder_uses_dictionary(decoder);
    for (size_t done = 0; done < count; done += STEP) {
        TRY(budget_check(decoder->budget, out->values.size, error));
        TRY((converts ? read_step_converted : read_step)(decoder, MIN(count - done, STEP), out,
                                                         error));
    }
    return ICEPIN_OK;
}

icepin_status decoder_skip(PageDecoder *decoder, size_t count, icepin_error *error) {
    Encoding encoding = decoder->encoding;
    if (encoding == ENCODING_RLE_DICTIONARY || encoding == ENCODING_RLE)
        return check(decoder, rle_skip(&decoder->ids, count), error);
    if (encoding == ENCODING_PLAIN && decoder->column->width == 0)
        return skip_plain_strings(decoder, count, error);
    if (encoding == ENCODING_BYTE_STREAM_SPLIT ||
        (encoding == ENCODING_PLAIN && decoder->column->physical == PHYSICAL_BOOLEAN))
        decoder->index += count;
    else if (encoding == ENCODING_PLAIN)
        decoder->position += count * decoder->column->width;
    else
        for (size_t done = 0; done < count; done += STEP)
            TRY((encoding == ENCODING_DELTA_BINARY_PACKED ? read_step_aside : skip_delta_strings)(
                decoder, MIN(count - done, STEP), error));
    return ICEPIN_OK;
}
