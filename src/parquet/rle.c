#include "parquet/rle.h"

#include "parquet/kernels.h"

/* Makes sure that the present run is not empty. */
static bool has_run(Rle *rle) {
    while (rle->left == 0) {
        uint64_t header;
        if (rle->at == rle->end || !varint_read(&rle->at, rle->end, &header) || header > UINT32_MAX)
            return false;
        size_t available = (size_t)(rle->end - rle->at), size;
        if (header & 1) {
            /* Some writers leave out the padding of the last group of eight. */
            size_t whole = (header >> 1) * rle->width;
            size = MIN(whole, available);
            rle->left = size == whole ? (header >> 1) * 8 : size * 8 / rle->width;
            rle->packed = rle->at;
            rle->packed_index = 0;
        } else {
            size = bitmap_bytes(rle->width);
            if (size > available)
                return false;
            rle->left = header >> 1;
            rle->packed = NULL;
            rle->value = (uint32_t)unpack_one(rle->at, 0, rle->width);
        }
        rle->at += size;
    }
    return true;
}

static void advance(Rle *rle, size_t count) {
    rle->left -= count;
    rle->packed_index += count;
}

static void unpack_high_bit_first(const Rle *rle, size_t count, uint32_t *out) {
    for (size_t i = 0, bit = rle->packed_index * rle->width; i < count; i++, bit += rle->width)
        out[i] = load_u32_big_endian(rle->packed + bit / 8) << (bit % 8) >> (32 - rle->width);
}

/* Runs are often short, and of sizes that no branch predicts. So this writes whole blocks, past the
 * `count` numbers where `room` allows. */
static void repeat(uint32_t value, size_t count, size_t room, uint32_t *out) {
    enum { BLOCK = 32 };
    size_t done = 0;
    for (; done < count && done + BLOCK <= room; done += BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            out[done + i] = value;
    for (; done < count; done++)
        out[done] = value;
}

bool rle_read(Rle *rle, uint32_t *out, size_t count) {
    UnpackKernel *unpack = CPU_DISPATCH(unpack);
    while (count > 0) {
        if (!has_run(rle))
            return false;
        size_t step = MIN(count, rle->left);
        if (!rle->packed)
            repeat(rle->value, step, count, out);
        else if (rle->high_bit_first)
            unpack_high_bit_first(rle, step, out);
        else
            unpack(rle->packed, rle->width, rle->packed_index, step, out);
        advance(rle, step);
        out += step;
        count -= step;
    }
    return true;
}

bool rle_read_bytes(Rle *rle, uint8_t *out, size_t count) {
    uint32_t wide[512];
    for (size_t done = 0; done < count; done += COUNT_OF(wide)) {
        size_t step = MIN(count - done, COUNT_OF(wide));
        if (!rle_read(rle, wide, step))
            return false;
        for (size_t i = 0; i < step; i++)
            out[done + i] = (uint8_t)wide[i];
    }
    return true;
}

bool rle_skip(Rle *rle, size_t count) {
    while (count > 0) {
        if (!has_run(rle))
            return false;
        size_t step = MIN(count, rle->left);
        advance(rle, step);
        count -= step;
    }
    return true;
}

bool rle_skip_if_all(Rle *rle, uint32_t value, size_t count) {
    if (!has_run(rle) || rle->packed || rle->value != value || rle->left < count)
        return false;
    advance(rle, count);
    return true;
}

bool rle_count_zeros(Rle *rle, size_t count, uint64_t *zeros) {
    uint32_t values[512];
    for (size_t step; count > 0; count -= step) {
        if (!has_run(rle))
            return false;
        step = MIN(count, rle->left);
        if (!rle->packed) {
            *zeros += rle->value == 0 ? step : 0;
            advance(rle, step);
            continue;
        }
        step = MIN(step, COUNT_OF(values));
        if (!rle_read(rle, values, step))
            return false;
        for (size_t i = 0; i < step; i++)
            *zeros += values[i] == 0;
    }
    return true;
}
