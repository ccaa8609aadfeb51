#include "index/terms/postings.h"

/* A whole block takes so many bytes for each bit of its two widths. */
enum { OFFSET_UNIT = BLOCK_POSTINGS / 8, MOST_GAP_WIDTH = 16, MOST_FREQUENCY_WIDTH = 31 };

void bits_put(const uint32_t *numbers, size_t count, unsigned width, Buffer *out) {
    size_t size = bitmap_bytes(count * width);
    if (!buffer_has_room(out, size))
        return;
    uint8_t *at = buffer_end(out);
    uint64_t bits = 0;
    for (size_t i = 0, held = 0; i < count; i++) {
        bits |= (uint64_t)numbers[i] << held;
        held += width;
        store_u64(at, bits);
        at += held / 8;
        bits >>= held / 8 * 8;
        held %= 8;
    }
    out->size += size;
}

/* Most rows have a word once, which a bit beside the gap says. */
static void put_plain(const Posting *postings, size_t count, Buffer *out) {
    uint64_t next = 0;
    for (const Posting *it = postings; it < postings + count; next = it++->place + 1U) {
        buffer_put_varint(out, (it->place - next) << 1 | (it->frequency > 1));
        if (it->frequency > 1)
            buffer_put_varint(out, it->frequency - 2);
    }
}

/* Fills in all of `skip` but the offset. `next` is the place after the last block. */
static void put_block(const Posting *postings, size_t count, uint32_t next, uint8_t *skip,
                      Buffer *out) {
    uint32_t gaps[BLOCK_POSTINGS], frequencies[BLOCK_POSTINGS], gap_bits = 0, frequency_bits = 0;
    uint8_t rarity = UINT8_MAX;
    for (size_t i = 0; i < count; next = postings[i++].place + 1U) {
        gap_bits |= gaps[i] = postings[i].place - next;
        frequency_bits |= frequencies[i] = postings[i].frequency - 1;
        rarity = MIN(rarity, postings[i].rarity);
    }
    memcpy(skip + SKIP_LAST, &postings[count - 1].place, sizeof(uint16_t));
    skip[SKIP_GAP_WIDTH] = (uint8_t)bit_width(gap_bits);
    skip[SKIP_BOUND] = (uint8_t)bit_width(frequency_bits);
    skip[SKIP_BOUND + 1] = rarity;
    bits_put(gaps, count, skip[SKIP_GAP_WIDTH], out);
    bits_put(frequencies, count, skip[SKIP_BOUND], out);
}

static size_t count_blocks(size_t postings) {
    return (postings + BLOCK_POSTINGS - 1) / BLOCK_POSTINGS;
}

/* One block's bound is that of its list, which then does not repeat it. */
static size_t bound_bytes(size_t block_count) {
    return block_count > 1 ? sizeof(PostingBound) : 0;
}

static void put_blocks(const Posting *postings, size_t count, Buffer *out) {
    size_t block_count = count_blocks(count), skips = out->size + bound_bytes(block_count),
           data = skips + block_count * SKIP_BYTES;
    PostingBound bound = {0, UINT8_MAX};
    if (!buffer_has_room(out, data - out->size))
        return;
    out->size = data;
    for (size_t block = 0, first = 0; block < block_count; block++, first += BLOCK_POSTINGS) {
        uint8_t skip[SKIP_BYTES];
        uint16_t offset = (uint16_t)((out->size - data) / OFFSET_UNIT);
        memcpy(skip + SKIP_OFFSET, &offset, sizeof offset);
        put_block(postings + first, MIN(count - first, BLOCK_POSTINGS),
                  first ? postings[first - 1].place + 1U : 0, skip, out);
        memcpy(out->data + skips + block * SKIP_BYTES, skip, SKIP_BYTES);
        bound = (PostingBound){MAX(bound.frequency_width, skip[SKIP_BOUND]),
                               MIN(bound.rarity, skip[SKIP_BOUND + 1])};
    }
    memcpy(out->data + skips - bound_bytes(block_count), &bound, bound_bytes(block_count));
}

void postings_put(const Posting *postings, size_t count, Buffer *out) {
    buffer_put_varint(out, count);
    (count <= MOST_PLAIN_POSTINGS ? put_plain : put_blocks)(postings, count, out);
}

bool postings_open(Slice content, Postings *out) {
    const uint8_t *at = content.data;
    uint64_t count;
    if (content.size == 0 || !varint_read(&at, at + content.size, &count) || count == 0 ||
        count > STRETCH_PLACES)
        return false;
    Slice rest = slice_after(content, (size_t)(at - content.data));
    *out = (Postings){
        (uint32_t)count, (uint32_t)count_blocks(count), {MOST_FREQUENCY_WIDTH, 1}, .data = rest};
    if (count <= MOST_PLAIN_POSTINGS)
        return true;
    size_t head = bound_bytes(out->block_count),
           size = head + (size_t)out->block_count * SKIP_BYTES;
    if (rest.size < size)
        return false;
    out->skips = rest.data + head;
    out->data = slice_after(rest, size);
    out->bound = head ? (PostingBound){rest.data[0], rest.data[1]} : postings_bound(out, 0);
    return true;
}

static bool read_plain(const Postings *list, PostingBlock *out) {
    const uint8_t *at = list->data.data, *end = at + list->data.size;
    out->frequencies = (const uint8_t *)out->plain_frequencies;
    out->frequency_width = 32;
    for (uint64_t i = 0, next = 0; i < out->count; next = out->places[i++] + 1U) {
        uint64_t gap, more = 0;
        if (!varint_read(&at, end, &gap) || (gap & 1 && !varint_read(&at, end, &more)) ||
            next + gap / 2 >= STRETCH_PLACES || more >= INT32_MAX)
            return false;
        out->places[i] = (uint32_t)(next + gap / 2);
        out->plain_frequencies[i] = (uint32_t)(more + (gap & 1));
    }
    return true;
}

bool postings_read(const Postings *list, size_t block, PostingBlock *out) {
    size_t count = out->count = (uint32_t)MIN(list->count - block * BLOCK_POSTINGS, BLOCK_POSTINGS);
    if (!list->skips)
        return read_plain(list, out);
    const uint8_t *skip = list->skips + block * SKIP_BYTES;
    unsigned gap_width = skip[SKIP_GAP_WIDTH];
    out->frequency_width = skip[SKIP_BOUND];
    size_t gaps = (size_t)load_u16(skip + SKIP_OFFSET) * OFFSET_UNIT,
           frequencies = gaps + bitmap_bytes(count * gap_width);
    if (gap_width > MOST_GAP_WIDTH || out->frequency_width > MOST_FREQUENCY_WIDTH ||
        frequencies + bitmap_bytes(count * out->frequency_width) > list->data.size)
        return false;
    out->frequencies = list->data.data + frequencies;
    CPU_DISPATCH(unpack)(list->data.data + gaps, gap_width, 0, count, out->places);
    uint32_t first = block ? postings_last(list, block - 1) + 1 : 0;
    for (uint32_t i = 0, skipped = first; i < count; i++) {
        skipped += out->places[i];
        out->places[i] = skipped + i;
    }
    return out->places[count - 1] == postings_last(list, block);
}

icepin_status postings_read_all(Slice content, Buffer *out, icepin_error *error) {
    PostingCursor cursor;
    const PostingBlock *block = &cursor.block;
    postings_start(content, &cursor);
    if (!cursor.is_damaged)
        TRY(buffer_reserve(out, cursor.list.count * sizeof(Posting), error));
    while (postings_next(&cursor)) {
        uint8_t rarity = postings_bound(&cursor.list, cursor.blocks_read - 1).rarity;
        for (size_t i = 0; i < block->count; i++) {
            Posting posting = {(uint16_t)block->places[i], rarity, posting_frequency(block, i)};
            buffer_put(out, &posting, sizeof posting);
        }
    }
    return cursor.is_damaged ? DAMAGED_POSTINGS(error) : ICEPIN_OK;
}
