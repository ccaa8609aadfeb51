#include "parquet/writer_stats.h"

#include <math.h>

#include "base/cpu.h"
#include "base/prefix.h"

enum {
    LONGEST_BOUND = 64,     /* In Parquet's own fields. */
    STUB_BYTES = 2,         /* What those keep of a long bound. */
    SEPARATOR_MARGIN = 8,   /* A separator goes on for a word, by which a search aims in a page. */
    MOST_SHARED = 256 << 10 /* A page has room for only a few values that share more. */
};
enum { BOUNDARY_UNORDERED = 0, BOUNDARY_ASCENDING = 1, BOUNDARY_DESCENDING = 2 };

#define DEFINE_MEASURE(name, Item, member)                                                         \
    static void name(PageSummary *summary, DenseValues values) {                                   \
        Item least, greatest, item;                                                                \
        memcpy(&least, values.data, sizeof least);                                                 \
        greatest = least;                                                                          \
        for (size_t i = 1; i < values.count; i++) {                                                \
            memcpy(&item, values.data + i * sizeof item, sizeof item);                             \
            least = item < least ? item : least;                                                   \
            greatest = item > greatest ? item : greatest;                                          \
        }                                                                                          \
        summary->lower = (Value){.member = least};                                                 \
        summary->upper = (Value){.member = greatest};                                              \
    }

DEFINE_MEASURE(measure_int8, int8_t, integer)
DEFINE_MEASURE(measure_int16, int16_t, integer)
DEFINE_MEASURE(measure_int32, int32_t, integer)
DEFINE_MEASURE(measure_int64_portable, int64_t, integer)
DEFINE_MEASURE(measure_uint8, uint8_t, integer)
DEFINE_MEASURE(measure_uint16, uint16_t, integer)
DEFINE_MEASURE(measure_uint32, uint32_t, integer)
DEFINE_MEASURE(measure_uint64, uint64_t, wide)
DEFINE_MEASURE(measure_decimals, Int128, wide)

/* clang-format off */
#if CPU_X86
TARGET_AVX2 DEFINE_MEASURE(measure_int64_avx2, int64_t, integer)
#endif

static void measure_int64(PageSummary *summary, DenseValues values) {
    CPU_DISPATCH(measure_int64)(summary, values);
}
/* clang-format on */

ALWAYS_INLINE double load_real(const uint8_t *from, size_t width) {
    float narrow;
    double real;
    if (width == 2)
        return float16_to_double(load_u16(from));
    memcpy(width == 4 ? (void *)&narrow : &real, from, width);
    return width == 4 ? narrow : real;
}

static void measure_reals(PageSummary *summary, DenseValues values) {
    double least = INFINITY, greatest = -INFINITY;
    size_t nan_count = 0;
    for (size_t i = 0; i < values.count; i++) {
        const uint8_t *from = values.data + i * values.width;
        double real = values.width == 8   ? load_real(from, 8)
                      : values.width == 4 ? load_real(from, 4)
                                          : load_real(from, 2);
        nan_count += isnan(real) != 0;
        least = real < least ? real : least;
        greatest = real > greatest ? real : greatest;
    }
    summary->nan_count = nan_count;
    if (nan_count == values.count)
        return;
    /* Readers differ on the order of the two zeros, so a bound of zero takes in both. */
    summary->lower = (Value){.real = least == 0 ? -0.0 : least};
    summary->upper = (Value){.real = greatest == 0 ? 0.0 : greatest};
}

/* The first 8 bytes, padded with zeros, as a number that orders as they do. */
static uint64_t head_of(Slice value) {
    uint64_t head = load_u64_big_endian(value.data);
    return value.size >= 8 ? head : head & ~(UINT64_MAX >> (8 * value.size));
}

static void measure_bytes(PageSummary *summary, DenseValues values) {
    Slice least = dense_value(values, 0), greatest = least;
    uint64_t least_head = head_of(least), greatest_head = least_head;
    for (size_t i = 1; i < values.count; i++) {
        Slice value = dense_value(values, i);
        uint64_t head = head_of(value);
        if (head > greatest_head || (head == greatest_head && slice_compare(value, greatest) > 0)) {
            greatest = value;
            greatest_head = head;
        } else if (head < least_head || (head == least_head && slice_compare(value, least) < 0)) {
            least = value;
            least_head = head;
        }
    }
    summary->lower = (Value){.bytes = least};
    summary->upper = (Value){.bytes = greatest};
}

void page_summary_measure(PageSummary *summary, Type type, DenseValues values) {
    static void (*const measures[])(PageSummary *, DenseValues) = {
        [TYPE_BOOLEAN] = measure_uint8,    [TYPE_INT8] = measure_int8,
        [TYPE_INT16] = measure_int16,      [TYPE_INT32] = measure_int32,
        [TYPE_INT64] = measure_int64,      [TYPE_UINT8] = measure_uint8,
        [TYPE_UINT16] = measure_uint16,    [TYPE_UINT32] = measure_uint32,
        [TYPE_UINT64] = measure_uint64,    [TYPE_FLOAT16] = measure_reals,
        [TYPE_FLOAT] = measure_reals,      [TYPE_DOUBLE] = measure_reals,
        [TYPE_DECIMAL] = measure_decimals, [TYPE_DATE] = measure_int32,
        [TYPE_TIME] = measure_int64,       [TYPE_TIMESTAMP] = measure_int64,
        [TYPE_STRING] = measure_bytes,     [TYPE_BINARY] = measure_bytes,
        [TYPE_FIXED] = measure_bytes,      [TYPE_UUID] = measure_bytes};
    /* Geometries and geographies have no order. */
    if (values.count > 0 && type.alias == ALIAS_NONE)
        measures[type.kind](summary, values);
}

ColumnStats stats_measure(const Vector *values, size_t start, size_t end) {
    Type type = values->field->type;
    ColumnStats all = STATS_OF_NOTHING;
    while (start < end) {
        size_t stop = values->null_count == 0 ? end : start;
        while (stop < end && !vector_is_null(values, stop))
            stop++;
        PageSummary run = EMPTY_SUMMARY;
        page_summary_measure(&run, type, dense_values_of(values, start, stop - start));
        size_t next = stop;
        while (next < end && vector_is_null(values, next))
            next++;
        stats_unite(type, &all,
                    (ColumnStats){run.lower, run.upper, (int64_t)(next - start),
                                  (int64_t)(next - stop), (int64_t)run.nan_count});
        start = next;
    }
    return all;
}

void page_summary_include(PageSummary *summary, Slice value) {
    if (summary->lower.is_null || slice_compare(value, summary->lower.bytes) < 0)
        summary->lower = (Value){.bytes = value};
    if (summary->upper.is_null || slice_compare(value, summary->upper.bytes) > 0)
        summary->upper = (Value){.bytes = value};
}

static void reset_track(BoundTrack *track, const Allocator *allocator) {
    KeptBound *bounds[] = {&track->chunk, &track->page, &track->previous, &track->held};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        bounds[i]->value = NULL_VALUE;
        bounds[i]->bytes.allocator = allocator;
    }
    Buffer *buffers[] = {&track->list, &track->long_bounds.list, &track->long_bounds.last};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i]->allocator = allocator;
        buffer_clear(buffers[i]);
    }
}

static void free_track(BoundTrack *track) {
    buffer_free(&track->chunk.bytes);
    buffer_free(&track->page.bytes);
    buffer_free(&track->previous.bytes);
    buffer_free(&track->held.bytes);
    buffer_free(&track->list);
    buffer_free(&track->long_bounds.list);
    buffer_free(&track->long_bounds.last);
}

void chunk_stats_start(ChunkStats *stats, Type type, PageBounds bounds,
                       const Allocator *allocator) {
    stats->type = type;
    stats->null_count = stats->nan_count = stats->page_count = 0;
    stats->has_index = bounds != PAGE_BOUNDS_NONE;
    stats->separates = bounds == PAGE_BOUNDS_SEPARATING && type_is_variable(type);
    stats->rises = stats->falls = false;
    reset_track(&stats->lower, allocator);
    reset_track(&stats->upper, allocator);
    Buffer *buffers[] = {&stats->null_pages, &stats->null_counts, &stats->nan_counts,
                         &stats->scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i]->allocator = allocator;
        buffer_clear(buffers[i]);
    }
}

void chunk_stats_free(ChunkStats *stats) {
    free_track(&stats->lower);
    free_track(&stats->upper);
    buffer_free(&stats->null_pages);
    buffer_free(&stats->null_counts);
    buffer_free(&stats->nan_counts);
    buffer_free(&stats->scratch);
}

static icepin_status keep(KeptBound *bound, Type type, Value value, bool exact,
                          icepin_error *error) {
    bound->value = value;
    bound->exact = exact;
    if (type_class(type) != CLASS_BYTES)
        return ICEPIN_OK;
    buffer_clear(&bound->bytes);
    TRY(buffer_append(&bound->bytes, value.bytes.data, value.bytes.size, error));
    bound->value.bytes = buffer_slice(&bound->bytes);
    return ICEPIN_OK;
}

/* Whether a long value, cut to `size` bytes, is still of its type. An upper bound must be so with
 * its last byte raised, which in UTF-8 stays valid below the top of that byte's range. */
static bool can_cut(Type type, const uint8_t *bytes, size_t size, bool upper) {
    uint8_t last = bytes[size - 1];
    if (type.kind == TYPE_BINARY)
        return !upper || last < 0xFF;
    bool ends_character = (bytes[size] & 0xC0) != 0x80;
    return ends_character && (!upper || last < 0x7F || (last >= 0x80 && last < 0xBF));
}

/* The longest cut up to `most` bytes, or else the shortest beyond, or else the whole size. */
static size_t find_cut(Type type, Slice value, size_t most, bool upper) {
    for (size_t size = most; size > 0; size--)
        if (can_cut(type, value.data, size, upper))
            return size;
    size_t size = most + 1;
    while (size < value.size && !can_cut(type, value.data, size, upper))
        size++;
    return size;
}

static icepin_status keep_shortened(KeptBound *bound, Type type, Value value, size_t most,
                                    bool upper, icepin_error *error) {
    if (!type_is_variable(type) || value.bytes.size <= most)
        return keep(bound, type, value, true, error);
    size_t size = find_cut(type, value.bytes, most, upper);
    if (size == value.bytes.size)
        return keep(bound, type, value, true, error);
    TRY(keep(bound, type, (Value){.bytes = {value.bytes.data, size}}, false, error));
    if (upper)
        bound->bytes.data[size - 1]++;
    return ICEPIN_OK;
}

/* Leaves the bound in `stats->scratch`, as the file holds it. */
static icepin_status store_bound(ChunkStats *stats, const KeptBound *bound, icepin_error *error) {
    buffer_clear(&stats->scratch);
    stored_value_put(stats->type, bound->value, &stats->scratch);
    return buffer_status(&stats->scratch, error);
}

/* The order is that of the shortened bounds, since those are what a reader searches. */
static icepin_status index_bound(ChunkStats *stats, BoundTrack *track, icepin_error *error) {
    KeptBound page = track->page;
    if (!track->previous.value.is_null) {
        int order = value_compare(stats->type, page.value, track->previous.value);
        stats->rises |= order > 0;
        stats->falls |= order < 0;
    }
    track->page = track->previous;
    track->previous = page;
    TRY(store_bound(stats, &page, error));
    thrift_put_bare_binary(&track->list, buffer_slice(&stats->scratch));
    return buffer_status(&track->list, error);
}

static icepin_status add_bound(ChunkStats *stats, BoundTrack *track, Value value,
                               icepin_error *error) {
    if (value.is_null) {
        thrift_put_bare_binary(&track->list, slice_of(""));
        return buffer_status(&track->list, error);
    }
    bool upper = track == &stats->upper;
    KeptBound *page = &track->page;
    TRY(keep_shortened(page, stats->type, value, LONGEST_BOUND, upper, error));
    int order = value_compare(stats->type, page->value, track->chunk.value);
    if (track->chunk.value.is_null || (upper ? order > 0 : order < 0))
        TRY(keep(&track->chunk, stats->type, page->value, page->exact, error));
    else if (order == 0)
        track->chunk.exact |= page->exact;
    return stats->has_index && !stats->separates ? index_bound(stats, track, error) : ICEPIN_OK;
}

static icepin_status index_held_bound(ChunkStats *stats, BoundTrack *track, icepin_error *error) {
    Value held = track->held.value;
    size_t size = stats->held_shared + SEPARATOR_MARGIN;
    bool upper = track == &stats->upper, is_long = false;
    track->held.value = NULL_VALUE;
    if (MIN(size, held.bytes.size) > LONGEST_BOUND) {
        TRY(keep_shortened(&track->page, stats->type, held, size, upper, error));
        TRY(long_bounds_add(&track->long_bounds, stats->page_count - 1, track->page.value.bytes,
                            &is_long, error));
    }
    TRY(keep_shortened(&track->page, stats->type, held,
                       is_long ? STUB_BYTES : MIN(size, LONGEST_BOUND), upper, error));
    return index_bound(stats, track, error);
}

static icepin_status index_held_page(ChunkStats *stats, icepin_error *error) {
    if (stats->lower.held.value.is_null)
        return ICEPIN_OK;
    TRY(index_held_bound(stats, &stats->lower, error));
    return index_held_bound(stats, &stats->upper, error);
}

/* How many bytes a bound needs before it can tell two values apart. Nothing tells equal ones apart,
 * but a value that fills pages is worth keeping whole: later columns then order those pages. */
static size_t bytes_to_pass(Slice a, Slice b, bool keeps_equal) {
    size_t shared = slice_shared(a, b);
    bool are_equal = shared == a.size && shared == b.size;
    return shared > MOST_SHARED || (are_equal && !keeps_equal) ? 0 : shared;
}

/* The page before gets its bounds, now that its neighbour is known, and this one is held. */
static icepin_status hold_page(ChunkStats *stats, const PageSummary *page, icepin_error *error) {
    if (page->lower.is_null)
        return index_held_page(stats, error);
    Slice lower = page->lower.bytes, upper = page->upper.bytes;
    Value before = stats->upper.held.value;
    bool is_one_value = slice_equal(lower, upper);
    size_t shared = bytes_to_pass(lower, upper, false);
    if (!before.is_null) {
        size_t behind = bytes_to_pass(before.bytes, lower, stats->held_is_one_value),
               ahead = bytes_to_pass(before.bytes, lower, is_one_value);
        stats->held_shared = MAX(stats->held_shared, behind);
        shared = MAX(shared, ahead);
    }
    TRY(index_held_page(stats, error));
    stats->held_shared = shared;
    stats->held_is_one_value = is_one_value;
    size_t most = MOST_SHARED + SEPARATOR_MARGIN;
    TRY(keep_shortened(&stats->lower.held, stats->type, page->lower, most, false, error));
    return keep_shortened(&stats->upper.held, stats->type, page->upper, most, true, error);
}

icepin_status chunk_stats_finish(ChunkStats *stats, icepin_error *error) {
    return index_held_page(stats, error);
}

icepin_status chunk_stats_add_page(ChunkStats *stats, const PageSummary *page,
                                   icepin_error *error) {
    if (stats->separates)
        TRY(hold_page(stats, page, error));
    stats->page_count++;
    stats->null_count += page->null_count;
    stats->nan_count += page->nan_count;
    /* A column index has no way to say that a page has values, but no bounds. */
    if (page->value_count > 0 && page->lower.is_null)
        stats->has_index = false;
    TRY(add_bound(stats, &stats->lower, page->lower, error));
    TRY(add_bound(stats, &stats->upper, page->upper, error));
    thrift_put_bare_bool(&stats->null_pages, page->value_count == 0);
    thrift_put_bare_integer(&stats->null_counts, (int64_t)page->null_count);
    thrift_put_bare_integer(&stats->nan_counts, (int64_t)page->nan_count);
    TRY(buffer_status(&stats->null_pages, error));
    TRY(buffer_status(&stats->null_counts, error));
    return buffer_status(&stats->nan_counts, error);
}

icepin_status chunk_stats_put(ChunkStats *stats, ThriftWriter *parent, int id,
                              icepin_error *error) {
    ThriftWriter statistics = thrift_put_struct(parent, id);
    thrift_put_i64(&statistics, 3, stats->null_count);
    if (!stats->lower.chunk.value.is_null) {
        TRY(store_bound(stats, &stats->upper.chunk, error));
        thrift_put_binary(&statistics, 5, buffer_slice(&stats->scratch));
        TRY(store_bound(stats, &stats->lower.chunk, error));
        thrift_put_binary(&statistics, 6, buffer_slice(&stats->scratch));
        thrift_put_bool(&statistics, 7, stats->upper.chunk.exact);
        thrift_put_bool(&statistics, 8, stats->lower.chunk.exact);
    }
    if (type_class(stats->type) == CLASS_REAL)
        thrift_put_i64(&statistics, 9, stats->nan_count);
    thrift_put_stop(&statistics);
    return ICEPIN_OK;
}

static void put_page_list(const ChunkStats *stats, ThriftWriter *index, int id, ThriftType type,
                          const Buffer *elements) {
    thrift_put_list(index, id, type, stats->page_count);
    buffer_put(index->out, elements->data, elements->size);
}

void chunk_stats_put_index(const ChunkStats *stats, Buffer *out) {
    if (!stats->has_index)
        return;
    ThriftWriter index = {.out = out};
    put_page_list(stats, &index, 1, THRIFT_TRUE, &stats->null_pages);
    put_page_list(stats, &index, 2, THRIFT_BINARY, &stats->lower.list);
    put_page_list(stats, &index, 3, THRIFT_BINARY, &stats->upper.list);
    thrift_put_i32(&index, 4,
                   !stats->falls   ? BOUNDARY_ASCENDING
                   : !stats->rises ? BOUNDARY_DESCENDING
                                   : BOUNDARY_UNORDERED);
    put_page_list(stats, &index, 5, THRIFT_I64, &stats->null_counts);
    if (type_class(stats->type) == CLASS_REAL)
        put_page_list(stats, &index, 8, THRIFT_I64, &stats->nan_counts);
    long_bounds_put(&stats->lower.long_bounds, &index, LONG_LOWER_BOUNDS_ID);
    long_bounds_put(&stats->upper.long_bounds, &index, LONG_UPPER_BOUNDS_ID);
    thrift_put_stop(&index);
}
