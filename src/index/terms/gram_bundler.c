#include "index/terms/gram_bundler.h"

#include "base/letter_case.h"
#include "index/terms/granules.h"
#include "index/terms/inverter.h"

enum { SEEN_BITS = 15, GRAMS_PER_STEP = 1024 };

_Static_assert(BUNDLE_ALIGNMENT % (1 << MOST_GRANULE_SHIFT) == 0, "no granule may be cut");

typedef struct GramBundler {
    unsigned shift;
    size_t memory;
    Inverter inverter;
    bool has_rows;
    uint64_t first; /* The granules of the stretch's first row, and of its latest. */
    uint64_t latest;
    Buffer lowered;
    Buffer content;
    BundleSink sink;
    /* Most grams come again within their granule, and this spares the inverter those. Each slot
     * has the last gram that fell into it, under the number of its granule among all so far. */
    uint32_t granule_count;
    uint64_t seen[1 << SEEN_BITS];
} GramBundler;

icepin_status gram_bundler_open(unsigned shift, size_t memory, const Allocator *allocator,
                                void **out, icepin_error *error) {
    GramBundler *bundler;
    TRY(MEMORY_NEW(allocator, bundler, 1, error));
    bundler->shift = shift;
    bundler->memory = memory;
    bundler->inverter = inverter_make(allocator);
    bundler->lowered.allocator = bundler->content.allocator = allocator;
    *out = bundler;
    return ICEPIN_OK;
}

static icepin_status lower(Slice text, Buffer *out, icepin_error *error) {
    buffer_clear(out);
    TRY(buffer_append(out, text.data, text.size, error));
    if (letter_case_lower_ascii(out->data, out->size))
        return ICEPIN_OK;
    buffer_clear(out);
    letter_case_put_lower(out, text);
    return buffer_status(out, error);
}

static icepin_status add_grams(GramBundler *bundler, Slice text, icepin_error *error) {
    uint32_t place = (uint32_t)(bundler->latest - bundler->first);
    uint64_t stamp = (uint64_t)bundler->granule_count << 32;
    size_t gram_count = text.size - SHORTEST_GRAM;
    for (size_t start = 0; start < gram_count; start += GRAMS_PER_STEP) {
        Slice fresh[GRAMS_PER_STEP];
        size_t count = 0;
        for (size_t at = start; at < MIN(start + GRAMS_PER_STEP, gram_count); at++) {
            uint32_t gram = load_u32(text.data + at);
            uint64_t *slot = &bundler->seen[gram * UINT32_C(0x9E3779B1) >> (32 - SEEN_BITS)];
            fresh[count] = (Slice){text.data + at, GRAM_BYTES};
            count += *slot != (stamp | gram);
            *slot = stamp | gram;
        }
        TRY(inverter_add(&bundler->inverter, fresh, count, place, error));
    }
    return inverter_add(&bundler->inverter, &(Slice){text.data + gram_count, SHORTEST_GRAM}, 1,
                        place, error);
}

/* False if the stretch has no room for it. */
static bool start_granule(GramBundler *bundler, uint64_t granule) {
    if (!bundler->has_rows)
        bundler->first = granule;
    else if (granule - bundler->first >= STRETCH_PLACES ||
             inverter_bytes(&bundler->inverter) > bundler->memory)
        return false;
    bundler->has_rows = true;
    bundler->latest = granule;
    if (++bundler->granule_count == 0) {
        memset(bundler->seen, 0, sizeof bundler->seen);
        bundler->granule_count = 1;
    }
    return true;
}

icepin_status gram_bundler_add(void *state, const Vector *texts, const uint64_t *positions,
                               size_t *row, icepin_error *error) {
    GramBundler *bundler = state;
    for (; *row < texts->length; ++*row) {
        uint64_t granule = positions[*row] >> bundler->shift;
        if ((!bundler->has_rows || granule != bundler->latest) && !start_granule(bundler, granule))
            break;
        TRY(lower(vector_slice(texts, *row), &bundler->lowered, error));
        if (bundler->lowered.size >= SHORTEST_GRAM)
            TRY(add_grams(bundler, buffer_slice(&bundler->lowered), error));
    }
    return ICEPIN_OK;
}

static icepin_status give_gram(void *state, Slice gram, Posting *postings, size_t count,
                               icepin_error *error) {
    GramBundler *bundler = state;
    buffer_clear(&bundler->content);
    granules_put(postings, count, bundler->shift, &bundler->content);
    TRY(buffer_status(&bundler->content, error));
    return bundler->sink.take(bundler->sink.state, gram, bundler->first << bundler->shift,
                              buffer_slice(&bundler->content), error);
}

icepin_status gram_bundler_flush(void *state, BundleSink sink, icepin_error *error) {
    GramBundler *bundler = state;
    bundler->sink = sink;
    bundler->has_rows = false;
    return inverter_flush(&bundler->inverter, give_gram, bundler, error);
}

void gram_bundler_close(void *state) {
    GramBundler *bundler = state;
    const Allocator *allocator = bundler->content.allocator;
    inverter_free(&bundler->inverter);
    buffer_free(&bundler->lowered);
    buffer_free(&bundler->content);
    memory_release(allocator, bundler);
}
