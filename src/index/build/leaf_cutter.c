#include "index/build/leaf_cutter.h"

#include "base/bitmap.h"
#include "column/key.h"
#include "index/build/external_sort.h"
#include "index/build/merge_ranges.h"

enum {
    LEAST_LEAF_BYTES = 4 << 20,
    MOST_LEAF_BYTES = 128 << 20,
    /* A worker holds a leaf as entries and encoded, and up to half of it again for the next. */
    LEAF_COPIES = 3,
    RANGES_PER_WORKER = 16
};

typedef struct RangeCutter {
    struct Cutter *cutter;
    Merger merger;
    Vector entries;      /* Of the leaf to come. */
    size_t leaf_entries; /* The most that it may have. */
    Buffer named;        /* A bit for each task. */
    Vector rest;
    LeafWriter writer;
    RunCursor checker;
    Buffer key;
    Buffer *leaves; /* Of the range at hand. */
} RangeCutter;

typedef struct Cutter {
    const LeafCutting *job;
    size_t leaf_bytes;
    size_t usual_most; /* The entries of a full leaf, if they are of the usual size. */
    KeyRanges ranges;
    Buffer *leaves; /* For each range. */
    RangeCutter *workers;
    size_t worker_count;
    atomic_size_t kept_count;
    atomic_uint_fast64_t written_bytes;
    atomic_uint_fast64_t entries_done;
} Cutter;

static size_t most_entries(const Cutter *cutter, size_t leaf_entries, size_t entry_bytes) {
    return MIN(leaf_entries, cutter->leaf_bytes / MAX(entry_bytes, 1) + 1);
}

/* How many entries a leaf may have for the files that its first `count` name, or 0. */
static icepin_status entries_for_files(RangeCutter *worker, size_t count, size_t *out,
                                       icepin_error *error) {
    const LeafCutting *job = worker->cutter->job;
    *out = 0;
    if (job->grown_entries <= job->leaf_entries)
        return ICEPIN_OK;
    size_t task_count = job->format.files->plan->count;
    const uint64_t *rows = entry_rows(job->input.layout, worker->entries.children);
    TRY(buffer_resize(&worker->named, bitmap_bytes(task_count), error));
    memset(worker->named.data, 0, worker->named.size);
    for (size_t i = 0; i < count; i++)
        bit_put(worker->named.data, row_file(rows[i]), true);
    *out = MIN(bitmap_count(worker->named.data, task_count) * LEAF_ENTRIES_PER_FILE,
               job->grown_entries);
    return ICEPIN_OK;
}

/* A few entries of unusual size also fill a leaf. */
static bool is_small(const Cutter *cutter, uint64_t entry_count, uint64_t bytes) {
    return entry_count < cutter->usual_most / 4 && bytes < cutter->leaf_bytes / 4;
}

static bool is_small_leaf(const Cutter *cutter, const TrackedLeaf *leaf) {
    return is_small(cutter, leaf->entry_count, leaf->size);
}

static icepin_status add_leaf(RangeCutter *worker, const TrackedLeaf *leaf, icepin_error *error) {
    Cutter *cutter = worker->cutter;
    uint64_t before = atomic_fetch_add(&cutter->entries_done, leaf->entry_count);
    context_progress(cutter->job->input.layout->context, "writing leaves",
                     before + leaf->entry_count, cutter->job->entry_count);
    return buffer_append(worker->leaves, leaf, sizeof *leaf, error);
}

/* Writes the first `count` entries, and keeps the others for the next leaf. */
static icepin_status write_front(RangeCutter *worker, size_t count, icepin_error *error) {
    Vector *entries = &worker->entries, *rest = &worker->rest;
    TrackedLeaf leaf;
    if (count == 0)
        return ICEPIN_OK;
    vector_clear(rest);
    TRY(vector_append_range(rest, entries, count, entries->length - count, error));
    vector_truncate(entries, count);
    TRY(leaf_write(&worker->writer, &worker->cutter->job->format, entries, &leaf, error));
    worker->cutter->written_bytes += leaf.size;
    worker->leaf_entries = worker->cutter->job->leaf_entries;
    vector_clear(entries);
    TRY(vector_append_range(entries, rest, 0, rest->length, error));
    return add_leaf(worker, &leaf, error);
}

/* Each step must be a large one, since it counts the files anew. */
static icepin_status grow_or_write_front(RangeCutter *worker, size_t count, icepin_error *error) {
    size_t wanted;
    TRY(entries_for_files(worker, count, &wanted, error));
    if (wanted <= worker->leaf_entries + worker->leaf_entries / 8)
        return write_front(worker, count, error);
    Vector *entries = &worker->entries;
    size_t most = most_entries(worker->cutter, wanted, vector_bytes(entries) / entries->length);
    vector_presize(entries, entries->length,
                   MIN(most + 1, entries->length + merger_left(&worker->merger)));
    worker->leaf_entries = wanted;
    return ICEPIN_OK;
}

static bool are_equal(const Vector *entries, size_t column_count, size_t a, size_t b) {
    for (const Vector *it = entries->children; it < entries->children + column_count; it++)
        if (value_compare(it->field->type, vector_get(it, a), vector_get(it, b)) != 0)
            return false;
    return true;
}

/* The first entry that equals entry `at` in so many columns of the order. */
static size_t start_of_equals(const Vector *entries, size_t column_count, size_t at) {
    size_t low = 0;
    BISECT(low, at, middle, !are_equal(entries, column_count, middle, at));
    return low;
}

/* Where a leaf ends that should have `goal` entries, of the more that there are. It ends where a
 * transform value does, unless that overflows it; and then where a key does, if it can. 0 means
 * that the value may yet fit. */
static size_t find_end(const Vector *entries, const IndexShape *shape, size_t goal, size_t most) {
    size_t value_columns = index_shape_lead(shape) > 0 ? 1 : shape->order.count,
           end = start_of_equals(entries, value_columns, goal);
    if (end > 0 || entries->length <= most)
        return end;
    end = start_of_equals(entries, value_columns, most);
    end = end ? end : start_of_equals(entries, shape->order.count, most);
    return end ? end : most;
}

static icepin_status read_more(RangeCutter *worker, size_t wanted, icepin_error *error) {
    Vector *entries = &worker->entries;
    size_t before = entries->length, expected = MIN(wanted, before + merger_left(&worker->merger));
    TRY(merger_read(&worker->merger, entries, wanted - before, error));
    if (before < RUN_BATCH_ENTRIES && entries->length >= RUN_BATCH_ENTRIES)
        vector_presize(entries, entries->length, expected);
    return ICEPIN_OK;
}

static icepin_status ends_with_value(RangeCutter *worker, Slice key, bool *out,
                                     icepin_error *error) {
    const IndexShape *shape = worker->cutter->job->input.layout->shape;
    *out = false;
    if (worker->entries.length == 0)
        return ICEPIN_OK;
    buffer_clear(&worker->key);
    key_put_row(&worker->key, worker->entries.children, shape->order.count,
                worker->entries.length - 1);
    *out = slice_starts_with(buffer_slice(&worker->key), index_shape_transform_value(shape, key));
    return buffer_status(&worker->key, error);
}

/* Whether other entries belong into a leaf: they lie within it, or have a transform value that it
 * holds the whole of. `next` is the first of those that are to come. */
static bool takes_entries(const RangeCutter *worker, const TrackedLeaf *leaf, bool continues_value,
                          Slice next) {
    Slice last = index_shape_transform_value(worker->cutter->job->input.layout->shape, leaf->last);
    bool overflows =
        slice_starts_with(leaf->first, last) && leaf->entry_count >= worker->cutter->usual_most / 2;
    return (next.data && slice_compare(next, leaf->last) <= 0) ||
           (!overflows && (continues_value || (next.data && slice_starts_with(next, last))));
}

static bool joins_neighbour(const RangeCutter *worker, const Tracking *tracking, size_t number,
                            Slice next) {
    const TrackedLeaf *leaf = &tracking->leaves[number];
    if (!is_small_leaf(worker->cutter, leaf))
        return false;
    if (worker->entries.length > 0)
        return true;
    if (number + 1 == tracking->leaf_count)
        return next.data != NULL;
    return (next.data && slice_compare(next, leaf[1].last) <= 0) ||
           (is_small_leaf(worker->cutter, &leaf[1]) &&
            merger_left(&worker->merger) > leaf->entry_count);
}

static icepin_status keep_or_merge_leaf(RangeCutter *worker, size_t number, icepin_error *error) {
    Cutter *cutter = worker->cutter;
    const Tracking *tracking = cutter->job->input.runs->leaves->files->tracking;
    const TrackedLeaf *leaf = &tracking->leaves[number];
    size_t waiting = worker->entries.length, wanted;
    bool continues_value, is_kept = false;
    Slice next;
    TRY(ends_with_value(worker, leaf->first, &continues_value, error));
    TRY(merger_peek(&worker->merger, &next, error));
    if (!takes_entries(worker, leaf, continues_value, next) &&
        !joins_neighbour(worker, tracking, number, next))
        TRY(leaf_run_is_clean(&worker->checker, number, &is_kept, error));
    TRY(entries_for_files(worker, waiting, &wanted, error));
    size_t bytes = vector_bytes(&worker->entries);
    bool is_crowded = waiting < wanted / 2 && bytes < cutter->leaf_bytes / 2;
    if (is_kept || (!continues_value && !is_small(cutter, waiting, bytes) && !is_crowded &&
                    !is_small_leaf(cutter, leaf)))
        TRY(write_front(worker, waiting, error));
    if (is_kept) {
        cutter->kept_count++;
        TRY(add_leaf(worker, leaf, error));
    }
    return merger_cross(&worker->merger, is_kept, error);
}

/* One entry more than a leaf should have is read, to tell where it can end. */
static icepin_status advance(RangeCutter *worker, bool *is_done, icepin_error *error) {
    const Cutter *cutter = worker->cutter;
    const Vector *entries = &worker->entries;
    size_t waiting = entries->length, leaf,
           most = waiting
                      ? most_entries(cutter, worker->leaf_entries, vector_bytes(entries) / waiting)
                      : cutter->usual_most;
    uint64_t total = waiting + merger_left_unfenced(&worker->merger),
             leaf_count = (total + most - 1) / most;
    size_t goal = leaf_count > 1 ? (total + leaf_count - 1) / leaf_count : most,
           end =
               waiting > goal ? find_end(entries, cutter->job->input.layout->shape, goal, most) : 0;
    if (end > 0)
        return grow_or_write_front(worker, end, error);
    *is_done = merger_is_done(&worker->merger);
    if (*is_done)
        return write_front(worker, waiting, error);
    if (merger_is_at_fence(&worker->merger, &leaf))
        return keep_or_merge_leaf(worker, leaf, error);
    return read_more(worker, (waiting > goal ? most : goal) + 1, error);
}

static icepin_status cut_range(void *state, size_t item, size_t worker_number,
                               icepin_error *error) {
    Cutter *cutter = state;
    const MergeInput *input = &cutter->job->input;
    const Allocator *allocator = &input->layout->context->allocator;
    RangeCutter *worker = &cutter->workers[worker_number];
    worker->cutter = cutter;
    worker->leaves = &cutter->leaves[item];
    worker->leaf_entries = cutter->job->leaf_entries;
    worker->key.allocator = worker->named.allocator = worker->leaves->allocator = allocator;
    TRY(vector_bind(&worker->entries, &input->layout->schema, allocator, error));
    TRY(vector_bind(&worker->rest, &input->layout->schema, allocator, error));
    TRY(run_cursor_open(&worker->checker, input->layout, input->runs, error));
    TRY(merger_start(&worker->merger, input, cutter->ranges.items[item], error));
    for (bool is_done = false; !is_done;)
        TRY(advance(worker, &is_done, error));
    return ICEPIN_OK;
}

static icepin_status plan(Cutter *cutter, Arena *arena, icepin_error *error) {
    const LeafCutting *job = cutter->job;
    size_t entry_bytes;
    TRY(merge_entry_bytes(&job->input, &entry_bytes, error));
    /* Fewer workers make larger leaves, where those may be needed. */
    size_t grown_bytes = job->grown_entries > job->leaf_entries
                             ? MIN(job->grown_entries * entry_bytes, MOST_LEAF_BYTES)
                             : 0,
           cursors = merge_memory(job->input.run_count, entry_bytes),
           affordable =
               workers_within(job->input.layout->context, job->memory * 2,
                              cursors + LEAF_COPIES * MAX(grown_bytes / 2, LEAST_LEAF_BYTES)),
           workers = cutter->worker_count = job->within ? 1 : affordable,
           share = job->memory / workers;
    cutter->leaf_bytes = (share - MIN(cursors, share)) / LEAF_COPIES;
    cutter->leaf_bytes = MIN(MAX(cutter->leaf_bytes, LEAST_LEAF_BYTES), MOST_LEAF_BYTES);
    cutter->usual_most = most_entries(cutter, job->leaf_entries, entry_bytes);
    size_t largest = most_entries(cutter, MAX(job->grown_entries, job->leaf_entries), entry_bytes),
           leaf_count = (job->entry_count + largest - 1) / largest;
    TRY(merge_ranges(&job->input, workers > 1 ? MIN(leaf_count, workers * RANGES_PER_WORKER) : 1,
                     largest, arena, &cutter->ranges, error));
    if (job->within)
        *cutter->ranges.items = *job->within;
    TRY(ARENA_NEW(arena, cutter->leaves, cutter->ranges.count, error));
    return ARENA_NEW(arena, cutter->workers, workers, error);
}

static icepin_status list_leaves(const Cutter *cutter, Arena *arena, CutLeaves *out,
                                 icepin_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < cutter->ranges.count; i++)
        count += BUFFER_COUNT(&cutter->leaves[i], TrackedLeaf);
    *out = (CutLeaves){.kept_count = cutter->kept_count, .written_bytes = cutter->written_bytes};
    for (size_t i = 0; i < cutter->job->input.run_count; i++)
        out->fresh_entries +=
            cutter->job->input.runs[i].leaves ? 0 : cutter->job->input.runs[i].count;
    TRY(ARENA_NEW(arena, out->items, count, error));
    for (size_t i = 0; i < cutter->ranges.count; i++)
        for (size_t j = 0; j < BUFFER_COUNT(&cutter->leaves[i], TrackedLeaf); j++)
            out->items[out->count++] = BUFFER_ITEMS(&cutter->leaves[i], TrackedLeaf)[j];
    return ICEPIN_OK;
}

icepin_status leaves_cut(const LeafCutting *cutting, Arena *arena, CutLeaves *out,
                         icepin_error *error) {
    Cutter cutter = {.job = cutting};
    icepin_status status;
    *out = (CutLeaves){0};
    if (cutting->input.run_count == 0)
        return ICEPIN_OK;
    TRY_OR_DONE(plan(&cutter, arena, error));
    TRY_OR_DONE(pool_for_each_among(&cutting->input.layout->context->pool, cutter.worker_count,
                                    cutter.ranges.count, cut_range, &cutter, error));
    for (size_t i = 0; i < cutter.worker_count; i++)
        TRY_OR_DONE(index_file_settle(&cutter.workers[i].writer.file, error));
    status = list_leaves(&cutter, arena, out, error);
done:
    for (size_t i = 0; cutter.workers && i < cutter.worker_count; i++) {
        RangeCutter *worker = &cutter.workers[i];
        merger_free(&worker->merger);
        vector_free(&worker->entries);
        vector_free(&worker->rest);
        leaf_writer_free(&worker->writer, arena);
        run_cursor_free(&worker->checker);
        buffer_free(&worker->key);
        buffer_free(&worker->named);
    }
    for (size_t i = 0; cutter.leaves && i < cutter.ranges.count; i++)
        buffer_free(&cutter.leaves[i]);
    return status;
}
