#include "index/build/merge_ranges.h"

#include <stdlib.h>

#include "base/prefix.h"

/* The start of a key cuts as well as the whole, once it is past what the sample before has too. */
enum { SAMPLE_MARGIN = 256, LONGEST_SAMPLE = 16 << 10 };

/* A key of a run, and how many of the run's entries lie from it up to the next sample. */
typedef struct Sample {
    Slice key;
    uint64_t weight;
} Sample;

typedef struct Sampler {
    const MergeInput *input;
    uint64_t total;
    uint64_t leaf_entries;
    Arena *arena;
    RunCursor cursor;
    Buffer key;
    Buffer last_key; /* The start of the last sample's. */
    Buffer samples;
} Sampler;

/* The key at which a run of leaves can be cut without reading, nearest before one of them. */
static Slice border_before(const IndexShape *shape, const Tracking *tracking, size_t leaf) {
    const TrackedLeaf *leaves = tracking->leaves;
    while (leaf > 0 && slice_equal(leaves[leaf - 1].last, leaves[leaf].first))
        leaf--;
    Slice value = index_shape_transform_value(shape, leaves[leaf].first);
    return leaf > 0 && slice_starts_with(leaves[leaf - 1].last, value) ? leaves[leaf].first : value;
}

static icepin_status sample_leaves(Sampler *sampler, const Tracking *tracking,
                                   icepin_error *error) {
    for (size_t i = 0; i < tracking->leaf_count; i++)
        buffer_put(&sampler->samples,
                   &(Sample){border_before(sampler->input->layout->shape, tracking, i),
                             tracking->leaves[i].entry_count},
                   sizeof(Sample));
    return buffer_status(&sampler->samples, error);
}

static icepin_status sample_entry(Sampler *sampler, uint64_t entry, Slice *out,
                                  icepin_error *error) {
    const IndexShape *shape = sampler->input->layout->shape;
    TRY(run_key_at(&sampler->cursor, entry, &sampler->key, error));
    size_t value_size = index_shape_transform_value(shape, buffer_slice(&sampler->key)).size;
    Slice start_of_key = {sampler->key.data, MIN(sampler->key.size, LONGEST_SAMPLE)};
    out->size = MIN(slice_shared(buffer_slice(&sampler->last_key), start_of_key) + SAMPLE_MARGIN,
                    start_of_key.size);
    buffer_clear(&sampler->last_key);
    TRY(buffer_append(&sampler->last_key, start_of_key.data, start_of_key.size, error));
    TRY(ARENA_COPY(sampler->arena, out->data, sampler->key.data, out->size, error));
    if (value_size >= out->size)
        return ICEPIN_OK;
    uint64_t start;
    TRY(run_rank(&sampler->cursor, (Slice){out->data, value_size}, &sampler->key, &start, error));
    if ((Uint128)(entry - start) * sampler->total / sampler->cursor.run->count <
        sampler->leaf_entries)
        out->size = value_size;
    return ICEPIN_OK;
}

static icepin_status sample_run(Sampler *sampler, const Run *run, size_t count,
                                icepin_error *error) {
    if (run->leaves)
        return sample_leaves(sampler, run->leaves->files->tracking, error);
    TRY(run_cursor_open(&sampler->cursor, sampler->input->layout, run, error));
    for (size_t i = 0; i < count; i++) {
        uint64_t entry = run->count * i / count;
        Sample sample = {.weight = run->count * (i + 1) / count - entry};
        if (sample.weight == 0)
            continue;
        TRY(sample_entry(sampler, entry, &sample.key, error));
        TRY(buffer_append(&sampler->samples, &sample, sizeof sample, error));
    }
    return ICEPIN_OK;
}

static int compare_samples(const void *a, const void *b) {
    return slice_compare(((const Sample *)a)->key, ((const Sample *)b)->key);
}

/* A leaf that is cut cannot be kept, which matters where such leaves are most of the entries. */
static Slice spare_leaves(const Sampler *sampler, Slice cut) {
    const MergeInput *input = sampler->input;
    if (!input->keeps_leaves || input->runs->count < sampler->total / 2)
        return cut;
    const Tracking *tracking = input->runs->leaves->files->tracking;
    size_t leaf = tracking_find(tracking, cut);
    if (leaf == tracking->leaf_count || slice_compare(tracking->leaves[leaf].first, cut) > 0)
        return cut;
    return border_before(input->layout->shape, tracking, leaf);
}

static icepin_status cut_ranges(Sampler *sampler, size_t wanted, KeyRanges *out,
                                icepin_error *error) {
    for (size_t i = 0; i < sampler->input->run_count; i++)
        TRY(sample_run(sampler, &sampler->input->runs[i], wanted, error));
    Sample *samples = BUFFER_ITEMS(&sampler->samples, Sample);
    size_t count = BUFFER_COUNT(&sampler->samples, Sample), next = 1;
    if (count > 0)
        qsort(samples, count, sizeof *samples, compare_samples);
    uint64_t before = 0, slack = sampler->total / wanted / 4;
    for (size_t i = 0; i < count && next < wanted; before += samples[i++].weight) {
        if (i == 0 || before + slack < sampler->total * next / wanted)
            continue;
        Slice cut = spare_leaves(sampler, samples[i].key);
        KeyRange *last = &out->items[out->count - 1];
        next++;
        if (slice_compare(cut, last->low) > 0) {
            last->high = cut;
            out->items[out->count++].low = cut;
        }
    }
    return ICEPIN_OK;
}

icepin_status merge_ranges(const MergeInput *input, size_t wanted, uint64_t leaf_entries,
                           Arena *arena, KeyRanges *out, icepin_error *error) {
    TRY(ARENA_NEW(arena, out->items, MAX(wanted, 1), error));
    out->count = 1;
    if (wanted <= 1)
        return ICEPIN_OK;
    Sampler sampler = {.input = input,
                       .leaf_entries = leaf_entries,
                       .arena = arena,
                       .key.allocator = arena->allocator,
                       .last_key.allocator = arena->allocator,
                       .samples.allocator = arena->allocator};
    for (size_t i = 0; i < input->run_count; i++)
        sampler.total += input->runs[i].count;
    icepin_status status = cut_ranges(&sampler, wanted, out, error);
    run_cursor_free(&sampler.cursor);
    buffer_free(&sampler.key);
    buffer_free(&sampler.last_key);
    buffer_free(&sampler.samples);
    return status;
}

icepin_status merge_entry_bytes(const MergeInput *input, size_t *out, icepin_error *error) {
    enum { ENTRIES = 64 };
    SCOPED(run_cursor_free) RunCursor cursor = {0};
    Uint128 bytes = 0, count = 0;
    for (const Run *run = input->runs; run < input->runs + input->run_count; run++) {
        TRY(run_cursor_open(&cursor, input->layout, run, error));
        cursor.end = MIN(cursor.end, ENTRIES);
        while (cursor.next < cursor.end)
            TRY(run->read(&cursor, error));
        bytes += (Uint128)cursor.entry_bytes * run->count;
        count += run->count;
    }
    *out = count ? (size_t)(bytes / count) : 1;
    return ICEPIN_OK;
}
