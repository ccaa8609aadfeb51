#include "index/sort.h"

#include "base/buffer.h"
#include "base/prefix.h"
#include "column/key.h"

enum {
    FEW = 24,           /* Entries that insertion sorts best. */
    SERIAL_BITS = 13,   /* The digit of a pass within the cache. */
    PARALLEL_BITS = 11, /* That of a pass through memory, which has a write stream per value. */
    PARALLEL_DIGITS = 1 << PARALLEL_BITS,
    SMALLEST_SHARED = 1 << 17,
    PREFETCH_AHEAD = 16
};

/* Entries that belong together. They stand in `from`, and must end in `home`, which is `from` or
 * `to`. */
typedef struct Bin {
    SortItem *from;
    SortItem *to;
    SortItem *home;
    size_t count;
    size_t offset; /* Of their words in their keys. */
} Bin;

typedef struct WordBounds {
    uint64_t least;
    uint64_t greatest;
    bool keys_go_on; /* Set where words are loaded: some key has bytes at that offset. */
} WordBounds;

typedef struct Digit {
    uint64_t least;
    unsigned shift;
} Digit;

static inline size_t digit_of(Digit digit, const SortItem *entry) {
    return (entry->word - digit.least) >> digit.shift;
}

static Digit choose_digit(WordBounds bounds, unsigned bits) {
    unsigned width = bit_width(bounds.greatest - bounds.least);
    return (Digit){bounds.least, width > bits ? width - bits : 0};
}

static WordBounds measure(const SortItem *entries, size_t count) {
    WordBounds bounds = {UINT64_MAX, 0, false};
    for (size_t i = 0; i < count; i++) {
        bounds.least = MIN(bounds.least, entries[i].word);
        bounds.greatest = MAX(bounds.greatest, entries[i].word);
    }
    return bounds;
}

static WordBounds load_words(SortItem *entries, size_t count, size_t offset) {
    bool keys_go_on = false;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(entries[MIN(i + PREFETCH_AHEAD, count - 1)].record);
        entries[i].word = key_word_at(record_key(entries[i].record), offset);
        keys_go_on = keys_go_on || entries[i].record->key_size > offset;
    }
    WordBounds bounds = measure(entries, count);
    bounds.keys_go_on = keys_go_on;
    return bounds;
}

static Slice key_from(const SortRecord *record, size_t offset) {
    return slice_after(record_key(record), MIN(offset, record->key_size));
}

/* How many bytes from `offset` on the keys all share with one more. */
static size_t measure_shared(const SortItem *entries, size_t count, const SortRecord *model,
                             size_t offset) {
    Slice shared = key_from(model, offset);
    for (size_t i = 0; i < count && shared.size > 0; i++) {
        __builtin_prefetch(entries[MIN(i + PREFETCH_AHEAD, count - 1)].record);
        Slice rest = key_from(entries[i].record, offset);
        if (!slice_starts_with(rest, shared))
            shared.size = slice_shared(shared, rest);
    }
    return shared.size;
}

/* The part of a bin that a pass has just moved to the other side. */
static Bin part_of(Bin bin, size_t start, size_t count) {
    return (Bin){bin.to + start, bin.from + start, bin.home + start, count, bin.offset};
}

static void go_home(Bin bin) {
    if (bin.from != bin.home)
        memcpy(bin.home, bin.from, bin.count * sizeof(SortItem));
}

static void insert_all(Bin bin, bool has_records) {
    SortItem *sorted = bin.home;
    for (size_t i = 0; i < bin.count; i++) {
        SortItem entry = bin.from[i];
        size_t at = i;
        for (; at > 0 && sorted[at - 1].word > entry.word; at--)
            sorted[at] = sorted[at - 1];
        for (; has_records && at > 0 && sorted[at - 1].word == entry.word &&
               slice_compare(key_from(sorted[at - 1].record, bin.offset),
                             key_from(entry.record, bin.offset)) > 0;
             at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = entry;
    }
}

/* Moves a bin to its other side in the order of a digit, and returns the largest part's size. */
__attribute__((noinline)) static size_t spread(Bin bin, Digit digit, size_t digits) {
    uint32_t next[1 << SERIAL_BITS], largest = 0;
    memset(next, 0, digits * sizeof *next);
    for (size_t i = 0; i < bin.count; i++)
        next[digit_of(digit, &bin.from[i])]++;
    for (uint32_t i = 0, start = 0; i < digits; i++) {
        uint32_t count = next[i];
        largest = MAX(largest, count);
        next[i] = start;
        start += count;
    }
    for (size_t i = 0; i < bin.count; i++)
        bin.to[next[digit_of(digit, &bin.from[i])]++] = bin.from[i];
    return largest;
}

/* Finds the bounds of the first words of a bin that differ. False if its keys are all equal. */
static bool find_span(Bin *bin, bool has_records, WordBounds *bounds) {
    *bounds = measure(bin->from, bin->count);
    while (bounds->least == bounds->greatest) {
        if (!has_records)
            return false;
        bin->offset += 8;
        bin->offset += measure_shared(bin->from, bin->count, bin->from->record, bin->offset);
        *bounds = load_words(bin->from, bin->count, bin->offset);
        if (!bounds->keys_go_on)
            return false;
    }
    return true;
}

/* It loops on the largest part and recurses on the others, which keeps the stack shallow. */
static void sort_serially(Bin bin, bool has_records) {
    for (WordBounds bounds; bin.count > FEW;) {
        if (!find_span(&bin, has_records, &bounds)) {
            go_home(bin);
            return;
        }
        Digit digit = choose_digit(bounds, MIN(bit_width(bin.count), SERIAL_BITS));
        size_t largest = spread(bin, digit, ((bounds.greatest - bounds.least) >> digit.shift) + 1);
        Bin all = part_of(bin, 0, bin.count), kept = {0};
        if (largest <= FEW || (digit.shift == 0 && !has_records)) {
            insert_all(all, has_records);
            return;
        }
        for (size_t start = 0, end = 1; start < bin.count; start = end++) {
            for (size_t value = digit_of(digit, &all.from[start]);
                 end < bin.count && digit_of(digit, &all.from[end]) == value;)
                end++;
            if (end - start == largest && kept.count == 0)
                kept = part_of(bin, start, end - start);
            else
                sort_serially(part_of(bin, start, end - start), has_records);
        }
        bin = kept;
    }
    insert_all(bin, has_records);
}

void sort_words(SortItem *entries, SortItem *spare, uint32_t count) {
    sort_serially((Bin){entries, spare, entries, count, 0}, false);
}

/* One worker's stretch of a bin that all share. */
typedef struct Stretch {
    WordBounds bounds;
    size_t shared;
    size_t next[PARALLEL_DIGITS];
} Stretch;

typedef enum Phase {
    PHASE_MEASURE,
    PHASE_MATCH,
    PHASE_LOAD,
    PHASE_COUNT,
    PHASE_MOVE,
    PHASE_GO_HOME
} Phase;

typedef struct Sorter {
    Pool *pool;
    bool has_records;
    size_t largest_serial;
    Buffer large; /* Runs that are still to be spread by all workers. */
    Buffer small;
    Stretch *stretches;
    Bin bin;
    Phase phase;
    Digit digit;
} Sorter;

static icepin_status work_stretch(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker, (void)error;
    const Sorter *sorter = state;
    const Bin bin = sorter->bin;
    const Digit digit = sorter->digit;
    Stretch *stretch = &sorter->stretches[item];
    size_t start = bin.count * item / sorter->pool->width,
           count = bin.count * (item + 1) / sorter->pool->width - start;
    SortItem *entries = bin.from + start;
    switch (sorter->phase) {
    case PHASE_MEASURE:
        stretch->bounds = measure(entries, count);
        break;
    case PHASE_MATCH:
        stretch->shared = measure_shared(entries, count, bin.from->record, bin.offset);
        break;
    case PHASE_LOAD:
        stretch->bounds = load_words(entries, count, bin.offset);
        break;
    case PHASE_COUNT:
        memset(stretch->next, 0, sizeof stretch->next);
        for (size_t i = 0; i < count; i++)
            stretch->next[digit_of(digit, &entries[i])]++;
        break;
    case PHASE_MOVE:
        for (size_t i = 0; i < count; i++) {
            SortItem *place = &bin.to[stretch->next[digit_of(digit, &entries[i])]++];
            *place = entries[i];
            __builtin_prefetch((const char *)place + 64, 1);
        }
        break;
    case PHASE_GO_HOME:
        go_home((Bin){.from = entries, .home = bin.home + start, .count = count});
        break;
    }
    return ICEPIN_OK;
}

static icepin_status run_phase(Sorter *sorter, Phase phase, WordBounds *bounds,
                               icepin_error *error) {
    sorter->phase = phase;
    TRY(pool_for_each(sorter->pool, sorter->pool->width, work_stretch, sorter, error));
    *bounds = (WordBounds){UINT64_MAX, 0, false};
    for (size_t i = 0; i < sorter->pool->width; i++) {
        WordBounds part = sorter->stretches[i].bounds;
        *bounds = (WordBounds){MIN(bounds->least, part.least), MAX(bounds->greatest, part.greatest),
                               bounds->keys_go_on || part.keys_go_on};
    }
    return ICEPIN_OK;
}

/* Loads the next words of the bin that are not all the same, if its keys have any. */
static icepin_status load_together(Sorter *sorter, WordBounds *bounds, icepin_error *error) {
    size_t shared = SIZE_MAX;
    sorter->bin.offset += 8;
    TRY(run_phase(sorter, PHASE_MATCH, bounds, error));
    for (size_t i = 0; i < sorter->pool->width; i++)
        shared = MIN(shared, sorter->stretches[i].shared);
    sorter->bin.offset += shared;
    return run_phase(sorter, PHASE_LOAD, bounds, error);
}

static void put_run(Sorter *sorter, Bin bin) {
    if (bin.count > 0)
        buffer_put(bin.count > sorter->largest_serial ? &sorter->large : &sorter->small, &bin,
                   sizeof bin);
}

static icepin_status spread_together(Sorter *sorter, icepin_error *error) {
    WordBounds bounds;
    TRY(run_phase(sorter, PHASE_MEASURE, &bounds, error));
    while (bounds.least == bounds.greatest) {
        if (sorter->has_records)
            TRY(load_together(sorter, &bounds, error));
        if (!bounds.keys_go_on)
            return run_phase(sorter, PHASE_GO_HOME, &bounds, error);
    }
    sorter->digit = choose_digit(bounds, PARALLEL_BITS);
    TRY(run_phase(sorter, PHASE_COUNT, &bounds, error));
    for (size_t value = 0, end = 0; value < PARALLEL_DIGITS; value++) {
        size_t start = end;
        for (size_t i = 0; i < sorter->pool->width; i++) {
            size_t count = sorter->stretches[i].next[value];
            sorter->stretches[i].next[value] = end;
            end += count;
        }
        put_run(sorter, part_of(sorter->bin, start, end - start));
    }
    return run_phase(sorter, PHASE_MOVE, &bounds, error);
}

static icepin_status finish_run(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker, (void)error;
    const Sorter *sorter = state;
    sort_serially(BUFFER_ITEMS(&sorter->small, Bin)[item], sorter->has_records);
    return ICEPIN_OK;
}

icepin_status sort_entries(SortItem *entries, SortItem *spare, size_t count, bool has_records,
                           Pool *pool, const Allocator *allocator, icepin_error *error) {
    Sorter sorter = {.pool = pool,
                     .has_records = has_records,
                     .large.allocator = allocator,
                     .small.allocator = allocator,
                     .largest_serial =
                         MIN(MAX(count / (8 * pool->width), SMALLEST_SHARED), UINT32_MAX)};
    icepin_status status;
    TRY_OR_DONE(MEMORY_NEW(allocator, sorter.stretches, pool->width, error));
    put_run(&sorter, (Bin){entries, spare, entries, count, 0});
    while (sorter.large.size > 0) {
        sorter.large.size -= sizeof sorter.bin;
        memcpy(&sorter.bin, buffer_end(&sorter.large), sizeof sorter.bin);
        TRY_OR_DONE(spread_together(&sorter, error));
    }
    TRY_OR_DONE(buffer_status(&sorter.large, error));
    TRY_OR_DONE(buffer_status(&sorter.small, error));
    status = pool_for_each(pool, BUFFER_COUNT(&sorter.small, Bin), finish_run, &sorter, error);
done:
    memory_release(allocator, sorter.stretches);
    buffer_free(&sorter.large);
    buffer_free(&sorter.small);
    return status;
}
