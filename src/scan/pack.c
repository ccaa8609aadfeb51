#include "scan/pack.h"

#include <inttypes.h>

/* Opening a file costs about as much as reading this many bytes. */
enum { OPEN_COST = 16 << 10 };
/* A cut makes two threads decompress the same pages, which only a piece this large repays. */
enum { SMALLEST_PIECE = 4 << 20, PIECES_PER_THREAD = 4 };
/* Of one split, whose size is only what its file claims. */
enum { MOST_PIECES = 1024 };
/* A partition may miss its share by one part in so many, to spare a cut. */
enum { TOLERANCE = 32 };

typedef struct Packer {
    Arena *arena;
    Buffer splits;
    Buffer ranges;
} Packer;

uint64_t splits_stored_bytes(Splits splits) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < splits.count; i++)
        bytes += splits.items[i].content.stored_bytes;
    return bytes;
}

static icepin_status take_rows(Packer *packer, RowWalk *walk, uint64_t count, RowRanges *out,
                               icepin_error *error) {
    buffer_clear(&packer->ranges);
    row_walk_take(walk, count, &packer->ranges);
    return row_ranges_keep(&packer->ranges, packer->arena, out, error);
}

/* Moves a share of a split, from its front, to the packer's list. Cutting it may not be possible,
 * and then all of it moves. What is left has no rows in that case. */
static icepin_status move_front(Packer *packer, Split *split, double share, icepin_error *error) {
    GroupRows *rest = &split->content;
    Split front = *split;
    uint64_t rows = row_ranges_size(rest->rows),
             taken = (uint64_t)(MIN(share, 1) * (double)rows) + 1;
    if (!rest->is_divisible || taken >= rows) {
        *rest = (GroupRows){0};
    } else {
        RowWalk walk = {.rows = rest->rows};
        TRY(take_rows(packer, &walk, taken, &front.content.rows, error));
        TRY(take_rows(packer, &walk, rows - taken, &rest->rows, error));
        share = (double)taken / (double)rows;
        front.content.stored_bytes = (uint64_t)(share * (double)rest->stored_bytes);
        front.content.decoded_bytes = (uint64_t)(share * (double)rest->decoded_bytes);
        rest->stored_bytes -= front.content.stored_bytes;
        rest->decoded_bytes -= front.content.decoded_bytes;
        split->row_groups = 0;
        split->starts_file = false;
    }
    return buffer_append(&packer->splits, &front, sizeof front, error);
}

/* Joins the splits from `*next` on that are of one file and stay within `most_bytes` together. */
static icepin_status join(Packer *packer, Splits splits, size_t *next, uint64_t most_bytes,
                          Split *out, icepin_error *error) {
    size_t first = (*next)++;
    *out = splits.items[first];
    for (; *next < splits.count && splits.items[*next].task == out->task; ++*next) {
        const Split *split = &splits.items[*next];
        if (out->content.decoded_bytes + split->content.decoded_bytes > most_bytes)
            break;
        out->content.stored_bytes += split->content.stored_bytes;
        out->content.decoded_bytes += split->content.decoded_bytes;
        out->row_groups += split->row_groups;
    }
    if (*next == first + 1)
        return ICEPIN_OK;
    buffer_clear(&packer->ranges);
    for (size_t i = first; i < *next; i++)
        row_ranges_unite(splits.items[i].content.rows, (RowRanges){0}, &packer->ranges);
    return row_ranges_keep(&packer->ranges, packer->arena, &out->content.rows, error);
}

static icepin_status keep_splits(Packer *packer, Splits *out, icepin_error *error) {
    TRY(BUFFER_KEEP(&packer->splits, packer->arena, out->items, out->count, error));
    buffer_clear(&packer->splits);
    return ICEPIN_OK;
}

/* Pieces shrink toward the end, so that the threads finish together. A row group is cut only if
 * it is more than a thread's share of what is left. */
static icepin_status resize(Packer *packer, Splits splits, size_t threads, uint64_t most_bytes,
                            icepin_error *error) {
    uint64_t left = 0;
    for (size_t i = 0; i < splits.count; i++)
        left += splits.items[i].content.decoded_bytes;
    for (size_t next = 0; next < splits.count;) {
        uint64_t piece = MIN(MAX(left / (threads * PIECES_PER_THREAD), SMALLEST_PIECE), most_bytes);
        Split split;
        TRY(join(packer, splits, &next, threads > 1 ? piece : most_bytes, &split, error));
        uint64_t uncut = MIN(MAX(left / threads, SMALLEST_PIECE), most_bytes),
                 pieces = threads > 1 ? (split.content.decoded_bytes + uncut - 1) / uncut : 1;
        left -= split.content.decoded_bytes;
        for (pieces = MIN(pieces, MOST_PIECES); split.content.rows.count > 0; pieces--)
            TRY(move_front(packer, &split, pieces > 1 ? 1 / (double)pieces : 1, error));
    }
    return ICEPIN_OK;
}

static icepin_status finish(Packer *packer, icepin_status status) {
    buffer_free(&packer->splits);
    buffer_free(&packer->ranges);
    return status;
}

icepin_status splits_resize(Splits splits, size_t threads, uint64_t most_bytes, Arena *arena,
                            Splits *out, icepin_error *error) {
    Packer packer = {arena, {.allocator = arena->allocator}, {.allocator = arena->allocator}};
    icepin_status status = resize(&packer, splits, threads, most_bytes, error);
    return finish(&packer, status == ICEPIN_OK ? keep_splits(&packer, out, error) : status);
}

static uint64_t weight_of(const Split *split) {
    return split->content.rows.count
               ? split->content.stored_bytes + (split->starts_file ? OPEN_COST : 1)
               : 0;
}

static icepin_status pack(Packer *packer, Splits splits, size_t count, Splits *partitions,
                          icepin_error *error) {
    uint64_t left = 0;
    for (size_t i = 0; i < splits.count; i++)
        left += weight_of(&splits.items[i]);
    Split split = {0};
    for (size_t partition = 0, next = 0; partition < count; partition++) {
        uint64_t share = left / (count - partition), slack = share / TOLERANCE, load = 0;
        bool is_last = partition + 1 == count;
        while ((weight_of(&split) > 0 || next < splits.count) &&
               (is_last || load + slack < share || load == 0)) {
            if (weight_of(&split) == 0)
                split = splits.items[next++];
            uint64_t weight = weight_of(&split);
            bool fits =
                is_last || load + weight <= share + slack || split.content.stored_bytes < OPEN_COST;
            TRY(move_front(packer, &split, fits ? 1 : (double)(share - load) / (double)weight,
                           error));
            load += weight - MIN(weight_of(&split), weight - 1);
        }
        left -= MIN(load, left);
        TRY(keep_splits(packer, &partitions[partition], error));
    }
    return ICEPIN_OK;
}

icepin_status splits_pack(Splits splits, size_t count, Arena *arena, Splits *partitions,
                          icepin_error *error) {
    Packer packer = {arena, {.allocator = arena->allocator}, {.allocator = arena->allocator}};
    return finish(&packer, pack(&packer, splits, count, partitions, error));
}

#define OVER_LIMIT "the query would scan %" PRIu64 " bytes, over the limit of %" PRIu64 "; "

icepin_status splits_check_unindexed(Splits splits, uint64_t most_bytes, bool has_index,
                                     FrontEnd front_end, icepin_error *error) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < splits.count; i++)
        bytes += splits.items[i].task->is_indexed ? 0 : splits.items[i].content.stored_bytes;
    return scan_check_unindexed(bytes, most_bytes, has_index, front_end, error);
}

icepin_status scan_check_unindexed(uint64_t bytes, uint64_t most_bytes, bool has_index,
                                   FrontEnd front_end, icepin_error *error) {
    if (bytes <= most_bytes)
        return ICEPIN_OK;
    if (has_index)
        return FAIL(error, ICEPIN_SCAN_LIMIT,
                    OVER_LIMIT "its index does not cover the newer data files", bytes, most_bytes);
    return FAIL(error, ICEPIN_SCAN_LIMIT, OVER_LIMIT "no index narrows it enough, and %s tells why",
                bytes, most_bytes, advice(front_end, ADVICE_EXPLAIN));
}

icepin_status splits_align(Splits splits, uint64_t step, Arena *arena, icepin_error *error) {
    for (Split *split = splits.items; splits.count-- > 0; split++) {
        RowRanges *rows = &split->content.rows;
        if (rows->count == 0)
            continue;
        uint64_t end = (uint64_t)split->task->file->record_count;
        RowRange aligned = {MIN(round_up(rows->ranges->start, step), end),
                            MIN(round_up(rows->ranges[rows->count - 1].end, step), end)};
        TRY(ARENA_COPY(arena, rows->ranges, &aligned, 1, error));
        rows->count = aligned.start < aligned.end;
    }
    return ICEPIN_OK;
}
