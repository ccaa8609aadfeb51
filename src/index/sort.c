#include "index/sort.h"

#include "base/buffer.h"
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
typedef struct Run {
    Entry *from;
    Entry *to;
    Entry *home;
    size_t count;
    size_t offset; /* Of their words in their keys. */
} Run;

typedef struct Span {
    uint64_t least;
    uint64_t greatest;
    bool keys_go_on; /* Set where words are loaded: some key has bytes at that offset. */
} Span;

typedef struct Digit {
    uint64_t least;
    unsigned shift;
} Digit;

static inline size_t digit_of(Digit digit, const Entry *entry) {
    return (entry->word - digit.least) >> digit.shift;
}

static Digit choose_digit(Span span, unsigned bits) {
    unsigned width = bit_width(span.greatest - span.least);
    return (Digit){span.least, width > bits ? width - bits : 0};
}

static Span measure(const Entry *entries, size_t count) {
    Span span = {UINT64_MAX, 0, false};
    for (size_t i = 0; i < count; i++) {
        span.least = MIN(span.least, entries[i].word);
        span.greatest = MAX(span.greatest, entries[i].word);
    }
    return span;
}

static Span load_words(Entry *entries, size_t count, size_t offset) {
    bool keys_go_on = false;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(entries[MIN(i + PREFETCH_AHEAD, count - 1)].record);
        entries[i].word = key_word_at(record_key(entries[i].record), offset);
        keys_go_on = keys_go_on || entries[i].record->key_size > offset;
    }
    Span span = measure(entries, count);
    span.keys_go_on = keys_go_on;
    return span;
}

/* The part of a run that a pass has just moved to the other side. */
static Run part_of(Run run, size_t start, size_t count) {
    return (Run){run.to + start, run.from + start, run.home + start, count, run.offset};
}

static void go_home(Run run) {
    if (run.from != run.home)
        memcpy(run.home, run.from, run.count * sizeof(Entry));
}

static void insert_all(Run run, bool has_records) {
    Entry *sorted = run.home;
    for (size_t i = 0; i < run.count; i++) {
        Entry entry = run.from[i];
        size_t at = i;
        for (; at > 0 && sorted[at - 1].word > entry.word; at--)
            sorted[at] = sorted[at - 1];
        for (; has_records && at > 0 && sorted[at - 1].word == entry.word &&
               slice_compare(record_key(sorted[at - 1].record), record_key(entry.record)) > 0;
             at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = entry;
    }
}

/* Moves a run to its other side in the order of a digit, and returns the size of the largest part.
 */
__attribute__((noinline)) static size_t spread(Run run, Digit digit, size_t digits) {
    uint32_t next[1 << SERIAL_BITS], largest = 0;
    memset(next, 0, digits * sizeof *next);
    for (size_t i = 0; i < run.count; i++)
        next[digit_of(digit, &run.from[i])]++;
    for (uint32_t i = 0, start = 0; i < digits; i++) {
        uint32_t count = next[i];
        largest = MAX(largest, count);
        next[i] = start;
        start += count;
    }
    for (size_t i = 0; i < run.count; i++)
        run.to[next[digit_of(digit, &run.from[i])]++] = run.from[i];
    return largest;
}

/* Finds the run's span, moving on to the first words that differ. False if the keys are all equal.
 */
static bool find_span(Run *run, bool has_records, Span *span) {
    *span = measure(run->from, run->count);
    while (span->least == span->greatest) {
        if (!has_records)
            return false;
        run->offset += 8;
        *span = load_words(run->from, run->count, run->offset);
        if (!span->keys_go_on)
            return false;
    }
    return true;
}

/* It loops on the largest part and recurses on the others, which keeps the stack shallow. */
static void sort_serially(Run run, bool has_records) {
    for (Span span; run.count > FEW;) {
        if (!find_span(&run, has_records, &span)) {
            go_home(run);
            return;
        }
        Digit digit = choose_digit(span, MIN(bit_width(run.count), SERIAL_BITS));
        size_t largest = spread(run, digit, ((span.greatest - span.least) >> digit.shift) + 1);
        Run all = part_of(run, 0, run.count), kept = {0};
        if (largest <= FEW || (digit.shift == 0 && !has_records)) {
            insert_all(all, has_records);
            return;
        }
        for (size_t start = 0, end = 1; start < run.count; start = end++) {
            for (size_t value = digit_of(digit, &all.from[start]);
                 end < run.count && digit_of(digit, &all.from[end]) == value;)
                end++;
            if (end - start == largest && kept.count == 0)
                kept = part_of(run, start, end - start);
            else
                sort_serially(part_of(run, start, end - start), has_records);
        }
        run = kept;
    }
    insert_all(run, has_records);
}

void sort_words(Entry *entries, Entry *spare, uint32_t count) {
    sort_serially((Run){entries, spare, entries, count, 0}, false);
}

/* One worker's stretch of a run that all share. */
typedef struct Stretch {
    Span span;
    size_t next[PARALLEL_DIGITS];
} Stretch;

typedef enum Phase { PHASE_MEASURE, PHASE_LOAD, PHASE_COUNT, PHASE_MOVE, PHASE_GO_HOME } Phase;

typedef struct Sorter {
    Pool *pool;
    bool has_records;
    size_t largest_serial;
    Buffer large; /* Runs that are still to be spread by all workers. */
    Buffer small;
    Stretch *stretches;
    Run run;
    Phase phase;
    Digit digit;
} Sorter;

static icepin_status work_stretch(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker, (void)error;
    const Sorter *sorter = state;
    const Run run = sorter->run;
    const Digit digit = sorter->digit;
    Stretch *stretch = &sorter->stretches[item];
    size_t start = run.count * item / sorter->pool->width,
           count = run.count * (item + 1) / sorter->pool->width - start;
    Entry *entries = run.from + start;
    switch (sorter->phase) {
    case PHASE_MEASURE:
        stretch->span = measure(entries, count);
        break;
    case PHASE_LOAD:
        stretch->span = load_words(entries, count, run.offset);
        break;
    case PHASE_COUNT:
        memset(stretch->next, 0, sizeof stretch->next);
        for (size_t i = 0; i < count; i++)
            stretch->next[digit_of(digit, &entries[i])]++;
        break;
    case PHASE_MOVE:
        for (size_t i = 0; i < count; i++) {
            Entry *place = &run.to[stretch->next[digit_of(digit, &entries[i])]++];
            *place = entries[i];
            __builtin_prefetch((const char *)place + 64, 1);
        }
        break;
    case PHASE_GO_HOME:
        go_home((Run){.from = entries, .home = run.home + start, .count = count});
        break;
    }
    return ICEPIN_OK;
}

static icepin_status run_phase(Sorter *sorter, Phase phase, Span *span, icepin_error *error) {
    sorter->phase = phase;
    TRY(pool_for_each(sorter->pool, sorter->pool->width, work_stretch, sorter, error));
    *span = (Span){UINT64_MAX, 0, false};
    for (size_t i = 0; i < sorter->pool->width; i++) {
        Span part = sorter->stretches[i].span;
        *span = (Span){MIN(span->least, part.least), MAX(span->greatest, part.greatest),
                       span->keys_go_on || part.keys_go_on};
    }
    return ICEPIN_OK;
}

static void put_run(Sorter *sorter, Run run) {
    if (run.count > 0)
        buffer_put(run.count > sorter->largest_serial ? &sorter->large : &sorter->small, &run,
                   sizeof run);
}

static icepin_status spread_together(Sorter *sorter, icepin_error *error) {
    Span span;
    TRY(run_phase(sorter, PHASE_MEASURE, &span, error));
    while (span.least == span.greatest) {
        sorter->run.offset += 8;
        if (sorter->has_records)
            TRY(run_phase(sorter, PHASE_LOAD, &span, error));
        if (!span.keys_go_on)
            return run_phase(sorter, PHASE_GO_HOME, &span, error);
    }
    sorter->digit = choose_digit(span, PARALLEL_BITS);
    TRY(run_phase(sorter, PHASE_COUNT, &span, error));
    for (size_t value = 0, end = 0; value < PARALLEL_DIGITS; value++) {
        size_t start = end;
        for (size_t i = 0; i < sorter->pool->width; i++) {
            size_t count = sorter->stretches[i].next[value];
            sorter->stretches[i].next[value] = end;
            end += count;
        }
        put_run(sorter, part_of(sorter->run, start, end - start));
    }
    return run_phase(sorter, PHASE_MOVE, &span, error);
}

static icepin_status finish_run(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker, (void)error;
    const Sorter *sorter = state;
    sort_serially(BUFFER_ITEMS(&sorter->small, Run)[item], sorter->has_records);
    return ICEPIN_OK;
}

icepin_status sort_entries(Entry *entries, Entry *spare, size_t count, bool has_records, Pool *pool,
                           const Allocator *allocator, icepin_error *error) {
    Sorter sorter = {.pool = pool,
                     .has_records = has_records,
                     .large.allocator = allocator,
                     .small.allocator = allocator,
                     .largest_serial =
                         MIN(MAX(count / (8 * pool->width), SMALLEST_SHARED), UINT32_MAX)};
    icepin_status status;
    TRY_OR_DONE(MEMORY_NEW(allocator, sorter.stretches, pool->width, error));
    put_run(&sorter, (Run){entries, spare, entries, count, 0});
    while (sorter.large.size > 0) {
        sorter.large.size -= sizeof sorter.run;
        memcpy(&sorter.run, buffer_end(&sorter.large), sizeof sorter.run);
        TRY_OR_DONE(spread_together(&sorter, error));
    }
    TRY_OR_DONE(buffer_status(&sorter.large, error));
    TRY_OR_DONE(buffer_status(&sorter.small, error));
    status = pool_for_each(pool, BUFFER_COUNT(&sorter.small, Run), finish_run, &sorter, error);
done:
    memory_release(allocator, sorter.stretches);
    buffer_free(&sorter.large);
    buffer_free(&sorter.small);
    return status;
}
