#include "index/build/collect.h"

#include "column/key.h"
#include "column/packed_row.h"
#include "index/build/audit.h"
#include "scan/split_loop.h"

enum { RECORD_BLOCK = 8 << 20, FEWEST_TO_SHARE = 64 << 10 };

/* Rows of one data file, and their part of the array. Entries fill it from the front, and null
 * words from the back. */
typedef struct Slot {
    const Task *task;
    RowRange rows; /* Those that are still to be read. */
    size_t row_bytes;
    SortItem *items;
    size_t capacity;
    size_t count;
    size_t null_count;
} Slot;

typedef struct EntryReader {
    Collector *collector;
    Slot *slot; /* That is being filled. */
    SplitReader reader;
    Extractor extractor;
    Buffer records;
    Audit audit;
} EntryReader;

struct Collector {
    const Collection *job;
    const Allocator *allocator;
    Arena arena;

    EntryReader *workers;
    Buffer waiting; /* Slots, the next one last. */
    uint64_t row_count;
    atomic_uint_fast64_t rows_read;
    atomic_bool has_warned;
    size_t record_bytes; /* What those of one row took in the last wave, or 0. */

    Buffer slots; /* Of the wave. */
    atomic_bool has_moved_slots;
    Buffer items;
    Buffer spare;
    Entries entries;
    pthread_mutex_t mutex; /* Guards the records. */
    Arena records;
    atomic_size_t records_size;
    size_t records_limit;
};

static const uint64_t *positions_of(const Vector *batch) {
    return BUFFER_ITEMS(&batch->children[batch->field->child_count - 1].values, uint64_t);
}

static void add_words(Slot *slot, const Vector *batch, size_t file) {
    const Vector *keys = batch->children;
    const uint64_t *positions = positions_of(batch);
    SortItem *added = slot->items + slot->count;
    if (keys->null_count == 0) {
        key_words(keys, 0, batch->length, &added->word, WORD_STRIDE);
        for (size_t row = 0; row < batch->length; row++)
            added[row].row = row_make(file, positions[row]);
        slot->count += batch->length;
        return;
    }
    for (size_t row = 0; row < batch->length; row++) {
        Value value = vector_get(keys, row);
        size_t place = value.is_null ? slot->capacity - ++slot->null_count : slot->count++;
        slot->items[place] = (SortItem){value.is_null ? 0 : key_word(keys->field->type, value),
                                        {row_make(file, positions[row])}};
    }
}

static void *allocate_shared(Collector *collector, size_t size) {
    pthread_mutex_lock(&collector->mutex);
    void *memory = arena_allocate(&collector->records, 1, size);
    pthread_mutex_unlock(&collector->mutex);
    collector->records_size += size;
    return memory;
}

/* The arrays of the sort will have to grow by as much, so that is counted too. */
static icepin_status grow_slot(Collector *collector, Slot *slot, size_t count,
                               icepin_error *error) {
    size_t capacity = count + count / 2;
    SortItem *items = allocate_shared(collector, capacity * sizeof *items);
    if (!items)
        return OUT_OF_MEMORY(error);
    collector->records_size += 2 * (capacity - slot->capacity) * sizeof *items;
    collector->has_moved_slots = true;
    slot->items = memcpy(items, slot->items, slot->count * sizeof *items);
    slot->capacity = capacity;
    return ICEPIN_OK;
}

/* The records of a batch are put together in a buffer, and then kept in one piece. */
static icepin_status add_records(EntryReader *worker, const Vector *batch, size_t file,
                                 icepin_error *error) {
    const IndexShape *shape = worker->collector->job->shape;
    Slot *slot = worker->slot;
    Buffer *bytes = &worker->records;
    if (slot->count + batch->length > slot->capacity)
        TRY(grow_slot(worker->collector, slot, slot->count + batch->length, error));
    SortItem *added = slot->items + slot->count;
    buffer_clear(bytes);
    for (size_t row = 0; row < batch->length; row++) {
        size_t start =
            (bytes->size + _Alignof(SortRecord) - 1) / _Alignof(SortRecord) * _Alignof(SortRecord);
        TRY(buffer_resize(bytes, start + offsetof(SortRecord, key), error));
        key_put_row(bytes, batch->children, shape->order.count, row);
        size_t size = bytes->size - start - offsetof(SortRecord, key);
        packed_row_put(bytes, batch->children + shape->order.count, index_shape_values(shape).count,
                       row);
        TRY(buffer_status(bytes, error));
        if (size > UINT32_MAX)
            return FAIL(error, ICEPIN_UNSUPPORTED, "a key of over 4 GiB cannot be indexed");
        SortRecord *record = (SortRecord *)(void *)(bytes->data + start);
        record->row = row_make(file, positions_of(batch)[row]);
        record->key_size = (uint32_t)size;
        added[row] = (SortItem){key_word_at(record_key(record), 0), {start}};
    }
    uint8_t *kept = allocate_shared(worker->collector, bytes->size);
    if (!kept)
        return OUT_OF_MEMORY(error);
    memcpy(kept, bytes->data, bytes->size);
    for (size_t row = 0; row < batch->length; row++)
        added[row].record = (SortRecord *)(void *)(kept + added[row].row);
    slot->count += batch->length;
    return ICEPIN_OK;
}

static bool is_full(const Collector *collector) {
    return collector->records_size > collector->records_limit;
}

static icepin_status end_stretch(EntryReader *worker, icepin_error *error) {
    const Collection *job = worker->collector->job;
    const Vector *entries;
    TRY(extractor_flush(&worker->extractor, &job->recipe, &entries, error));
    return entries->length > 0
               ? add_records(worker, entries, (size_t)(worker->slot->task - job->tasks), error)
               : ICEPIN_OK;
}

static icepin_status meet_refusal(EntryReader *worker, const icepin_error *refusal,
                                  icepin_error *error) {
    const Collection *job = worker->collector->job;
    const char *path = worker->slot->task->file->path;
    if (refusal->status != ICEPIN_INVALID_ARGUMENT)
        return error_copy(error, refusal);
    if (job->is_strict)
        return FAIL(error, refusal->status, "%s: %s; mend or delete the row, or make it null", path,
                    refusal->message);
    if (!atomic_exchange(&worker->collector->has_warned, true))
        context_warn(job->spec->io.context, "the index leaves out this row and any like it: %s: %s",
                     path, refusal->message);
    return ICEPIN_OK;
}

/* A wave can end only between two stretches. */
static icepin_status add_to_bundles(EntryReader *worker, SplitBatch *batch, icepin_error *error) {
    for (size_t row = 0; !batch->is_enough;) {
        icepin_error refusal;
        if (extractor_add(&worker->extractor, &worker->collector->job->recipe, batch->rows, &row,
                          &refusal) != ICEPIN_OK) {
            TRY(meet_refusal(worker, &refusal, error));
            continue;
        }
        if (row == batch->rows->length)
            break;
        TRY(end_stretch(worker, error));
        batch->is_enough = is_full(worker->collector);
        if (batch->is_enough)
            worker->slot->rows.start = positions_of(batch->rows)[row];
    }
    return ICEPIN_OK;
}

static icepin_status add_batch(void *state, SplitBatch *batch, icepin_error *error) {
    EntryReader *worker = state;
    const Collection *job = worker->collector->job;
    Slot *slot = worker->slot;
    size_t file = (size_t)(slot->task - job->tasks);
    const uint64_t *positions = positions_of(batch->rows);
    const Vector *entries;
    if (batch->before == 0)
        TRY(audit_start(&worker->audit, slot->task->file, &batch->reader->source,
                        &batch->reader->remaining.rules, job->shape->row_keys, error));
    TRY(audit_rows(&worker->audit, batch->rows->children, positions, error));
    job->false_keys[file] |= worker->audit.false_keys;
    if (job->shape->bundle)
        return add_to_bundles(worker, batch, error);
    uint64_t next_row = positions[batch->rows->length - 1] + 1;
    TRY(extractor_run(&worker->extractor, &job->recipe, batch->rows, &entries, error));
    if (!entries_have_records(job->shape))
        add_words(slot, entries, file);
    else if (entries->length > 0)
        TRY(add_records(worker, entries, file, error));
    batch->is_enough = is_full(worker->collector);
    if (batch->is_enough)
        slot->rows.start = next_row;
    return ICEPIN_OK;
}

/* Rows that it leaves in the slot are for the next wave. */
static icepin_status fill_slot(void *state, size_t item, size_t worker_number,
                               icepin_error *error) {
    Collector *collector = state;
    const Collection *job = collector->job;
    EntryReader *worker = &collector->workers[worker_number];
    Slot *slot = worker->slot = &BUFFER_ITEMS(&collector->slots, Slot)[item];
    if (is_full(collector))
        return ICEPIN_OK;
    RowRange rows = slot->rows;
    Task whole = {.file = slot->task->file};
    Split split = {job->shape->type->ignores_deletes ? &whole : slot->task,
                   {{&rows, 1}, .decoded_bytes = slot->capacity * slot->row_bytes}};
    slot->rows.start = rows.end;
    icepin_status status = split_read(&worker->reader, job->spec, &split, add_batch, worker, error);
    audit_stop(&worker->audit);
    TRY(status);
    if (job->shape->bundle)
        TRY(end_stretch(worker, error));
    uint64_t read = slot->rows.start - rows.start;
    context_progress(job->spec->io.context, "reading keys",
                     atomic_fetch_add(&collector->rows_read, read) + read, collector->row_count);
    return ICEPIN_OK;
}

static Slot *next_waiting(const Collector *collector) {
    return (Slot *)(void *)buffer_end(&collector->waiting) - 1;
}

static size_t estimate_record(const Collector *collector) {
    if (!entries_have_records(collector->job->shape))
        return 0;
    return collector->record_bytes ? collector->record_bytes
                                   : 2 * sizeof(SortRecord) + next_waiting(collector)->row_bytes;
}

/* Where records prove larger than foreseen, the arrays give up some of their memory. */
static icepin_status make_room(Buffer *array, size_t count, icepin_error *error) {
    size_t size = count * sizeof(SortItem);
    if (array->capacity < size || array->capacity > size + size / 16)
        buffer_free(array);
    return buffer_resize(array, size, error);
}

/* Takes as many rows as fit, in slots that keep the workers busy. The blocks of records may leave
 * an eighth unused. */
static icepin_status plan_wave(Collector *collector, icepin_error *error) {
    const Collection *job = collector->job;
    size_t record = estimate_record(collector),
           count = MIN(job->memory / (2 * sizeof(SortItem) + record + record / 7) + 1,
                       collector->row_count - collector->rows_read),
           largest = MAX(count / job->workers + 1, FEWEST_TO_SHARE);
    collector->records_limit =
        (job->memory - MIN(2 * sizeof(SortItem) * count, job->memory)) / 8 * 7;
    if (collector->records.bytes > collector->records_limit / 7 * 8 + RECORD_BLOCK)
        arena_free(&collector->records);
    arena_reset(&collector->records);
    collector->records_size = 0;
    collector->has_moved_slots = false;
    TRY(make_room(&collector->spare, count, error));
    TRY(make_room(&collector->items, count, error));
    buffer_clear(&collector->slots);
    for (size_t taken = 0; taken < count && collector->waiting.size > 0;) {
        Slot *waiting = next_waiting(collector), slot = *waiting;
        slot.items = BUFFER_ITEMS(&collector->items, SortItem) + taken;
        slot.capacity = MIN(MIN(slot.rows.end - slot.rows.start, count - taken), largest);
        uint64_t end =
            round_up(slot.rows.start + slot.capacity, job->shape->bundle ? BUNDLE_ALIGNMENT : 1);
        waiting->rows.start = slot.rows.end = MIN(end, slot.rows.end);
        if (waiting->rows.start == waiting->rows.end)
            collector->waiting.size -= sizeof slot;
        taken += slot.capacity;
        TRY(buffer_append(&collector->slots, &slot, sizeof slot, error));
    }
    return ICEPIN_OK;
}

/* Brings the nulls to the front, and closes the gaps that deleted and unread rows have left. */
static void close_up(Collector *collector) {
    const Slot *slots = BUFFER_ITEMS(&collector->slots, Slot);
    SortItem *nulls = BUFFER_ITEMS(&collector->spare, SortItem),
             *others = nulls + collector->entries.null_count;
    for (size_t i = 0; i < BUFFER_COUNT(&collector->slots, Slot); i++) {
        for (size_t j = 1; j <= slots[i].null_count; j++)
            *nulls++ = slots[i].items[slots[i].capacity - j];
        memcpy(others, slots[i].items, slots[i].count * sizeof *others);
        others += slots[i].count;
    }
    buffer_swap(&collector->items, &collector->spare);
}

static icepin_status end_wave(Collector *collector, uint64_t row_count, icepin_error *error) {
    Entries *entries = &collector->entries;
    *entries = (Entries){0};
    for (size_t i = BUFFER_COUNT(&collector->slots, Slot); i-- > 0;) {
        const Slot *slot = &BUFFER_ITEMS(&collector->slots, Slot)[i];
        entries->count += slot->count + slot->null_count;
        entries->null_count += slot->null_count;
        if (slot->rows.start < slot->rows.end)
            TRY(buffer_append(&collector->waiting, &(Slot){slot->task, slot->rows, slot->row_bytes},
                              sizeof *slot, error));
    }
    if (collector->has_moved_slots)
        TRY(make_room(&collector->spare, entries->count, error));
    if (collector->has_moved_slots ||
        entries->count - entries->null_count < BUFFER_COUNT(&collector->items, SortItem))
        close_up(collector);
    if (collector->has_moved_slots)
        TRY(make_room(&collector->spare, entries->count, error));
    entries->items = BUFFER_ITEMS(&collector->items, SortItem);
    if (entries->count > 0)
        collector->record_bytes = collector->records_size / MIN(entries->count, row_count) + 1;
    return ICEPIN_OK;
}

icepin_status collector_read_wave(Collector *collector, Entries **out, icepin_error *error) {
    const Collection *job = collector->job;
    icepin_context *context = job->spec->io.context;
    Entries *entries = *out = &collector->entries;
    uint64_t read_before = collector->rows_read;
    TRY(plan_wave(collector, error));
    TRY(pool_for_each_among(&context->pool, job->workers, BUFFER_COUNT(&collector->slots, Slot),
                            fill_slot, collector, error));
    TRY(end_wave(collector, collector->rows_read - read_before, error));
    return sort_entries(entries->items + entries->null_count,
                        BUFFER_ITEMS(&collector->spare, SortItem),
                        entries->count - entries->null_count, entries_have_records(job->shape),
                        &context->pool, collector->allocator, error);
}

bool collector_is_done(const Collector *collector) {
    return collector->waiting.size == 0;
}

static icepin_status list_slots(Collector *collector, icepin_error *error) {
    Splits splits = collector->job->splits;
    for (size_t i = splits.count; i-- > 0;) {
        const GroupRows *content = &splits.items[i].content;
        uint64_t count = row_ranges_size(content->rows);
        if (count == 0)
            continue;
        Slot slot = {splits.items[i].task, *content->rows.ranges, content->decoded_bytes / count};
        collector->row_count += count;
        TRY(buffer_append(&collector->waiting, &slot, sizeof slot, error));
    }
    return ICEPIN_OK;
}

icepin_status collector_open(const Collection *collection, Collector **out, icepin_error *error) {
    Buffer empty = {.allocator = &collection->spec->io.context->allocator};
    Collector *collector;
    TRY(MEMORY_NEW(empty.allocator, collector, 1, error));
    *collector = (Collector){.job = collection,
                             .allocator = empty.allocator,
                             .arena.allocator = empty.allocator,
                             .waiting = empty,
                             .slots = empty,
                             .items = empty,
                             .spare = empty,
                             .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .records = {empty.allocator, .largest_block = RECORD_BLOCK}};
    *out = collector;
    TRY(ARENA_NEW(&collector->arena, collector->workers, collection->workers, error));
    for (size_t i = 0; i < collection->workers; i++)
        collector->workers[i] = (EntryReader){collector, .records = empty};
    return list_slots(collector, error);
}

size_t collector_settle(Collector *collector) {
    for (size_t i = 0; collector->workers && i < collector->job->workers; i++) {
        EntryReader *worker = &collector->workers[i];
        audit_free(&worker->audit);
        split_reader_free(&worker->reader);
        extractor_free(&worker->extractor);
        buffer_free(&worker->records);
        worker->reader = (SplitReader){0};
    }
    buffer_free(&collector->spare);
    return collector->items.capacity + collector->records.bytes;
}

void collector_shrink(Collector *collector) {
    collector_settle(collector);
    buffer_free(&collector->items);
    arena_free(&collector->records);
}

void collector_close(Collector *collector) {
    if (!collector)
        return;
    collector_shrink(collector);
    buffer_free(&collector->waiting);
    buffer_free(&collector->slots);
    arena_free(&collector->arena);
    memory_release(collector->allocator, collector);
}
