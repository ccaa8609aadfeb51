#include "index/terms/bm25.h"

#include <math.h>
#include <stdlib.h>

#include "index/terms/lengths.h"

static const double k1 = 1.2, b = 0.75;

enum { MOST_WORDS_TO_SKIP = 16 };

/* Keeps a bound above a score that was rounded otherwise. */
static const float headroom = 1.00001F;

typedef struct Scorer {
    float weight; /* What a score approaches as the frequency grows. */
    Bundles all;
    Bundles left;

    /* In the stretch at hand. */
    Postings list; /* It has no blocks if the word is not there. */
    float bound;
    float later; /* The sum of the bounds of the commoner words. */
    size_t block_number;
    float block_bound; /* Below 0 until it is needed. */
    bool is_decoded;
    size_t at; /* In the decoded block. */
    PostingBlock block;
} Scorer;

typedef struct Ranker {
    TopRows *top;
    float flat; /* score = weight * frequency / (frequency + flat + slope * length) */
    float slope;
    Scorer *scorers; /* The rarest word first. */
    size_t count;
    uint64_t stretch;
    Lengths lengths;
    bool is_damaged;
} Ranker;

static inline float score_of(const Scorer *scorer, uint32_t frequency, float damping) {
    return scorer->weight * (float)frequency / ((float)frequency + damping);
}

static inline float damping_at(const Ranker *ranker, uint32_t place) {
    return ranker->flat + ranker->slope * (float)lengths_get(&ranker->lengths, place);
}

static inline float bound_of(const Ranker *ranker, const Scorer *scorer, PostingBound bound) {
    float most = (float)(UINT32_C(1) << (bound.frequency_width & 31));
    return headroom * scorer->weight /
           (1 + ranker->flat / most + ranker->slope * (float)rarity_ratio(bound.rarity));
}

/* Moves to the block that would have the place, and tells whether there is one. Places never fall.
 */
static inline bool reach(Scorer *scorer, uint32_t place) {
    const Postings *list = &scorer->list;
    size_t number = scorer->block_number;
    if (number < list->block_count && postings_last(list, number) < place) {
        if (++number < list->block_count && postings_last(list, number) < place)
            BISECT(number, list->block_count, middle, postings_last(list, middle) < place);
        scorer->block_number = number;
        scorer->block_bound = -1;
        scorer->is_decoded = false;
    }
    return number < list->block_count;
}

static inline void decode(Ranker *ranker, Scorer *scorer) {
    if (!postings_read(&scorer->list, scorer->block_number, &scorer->block)) {
        ranker->is_damaged = true;
        scorer->block.count = 0;
    }
    scorer->is_decoded = true;
    scorer->at = 0;
}

/* After reach. It is 0 for a row without the word. */
static inline uint32_t frequency_at(Ranker *ranker, Scorer *scorer, uint32_t place) {
    enum { STRIDE = 16 };
    const PostingBlock *block = &scorer->block;
    if (!scorer->is_decoded)
        decode(ranker, scorer);
    size_t at = scorer->at;
    while (at + STRIDE < block->count && block->places[at + STRIDE] <= place)
        at += STRIDE;
    while (at < block->count && block->places[at] < place)
        at++;
    scorer->at = at;
    return at < block->count && block->places[at] == place ? posting_frequency(block, at) : 0;
}

/* Adds the scores of the words after the leading one, or gives up when the row cannot win. */
static inline bool complete(Ranker *ranker, size_t leading, uint32_t place, float damping,
                            double *score) {
    for (Scorer *it = ranker->scorers + leading + 1; it < ranker->scorers + ranker->count; it++) {
        if (!reach(it, place))
            continue;
        if (it->block_bound < 0)
            it->block_bound = bound_of(ranker, it, postings_bound(&it->list, it->block_number));
        if (*score * headroom + it->block_bound + it->later < ranker->top->bar)
            return false;
        *score += score_of(it, frequency_at(ranker, it, place), damping);
    }
    return (float)*score >= ranker->top->bar;
}

/* Such a row has had its turn, with its whole score. */
static bool has_rarer_word(Ranker *ranker, size_t leading, uint32_t place) {
    for (Scorer *it = ranker->scorers; it < ranker->scorers + leading; it++)
        if (reach(it, place) && frequency_at(ranker, it, place) > 0)
            return true;
    return false;
}

typedef struct Hopeful {
    uint32_t place;
    uint32_t frequency;
    float damping;
} Hopeful;

/* The rows of the decoded block that could win with the commoner words. This is where a search
 * spends its time, so it neither branches nor divides. */
static size_t find_hopefuls(const Ranker *ranker, const Scorer *scorer, Hopeful *restrict out) {
    const PostingBlock *block = &scorer->block;
    float needed = ranker->top->bar - scorer->later, weight = scorer->weight * headroom;
    size_t count = 0;
    for (size_t i = 0; i < block->count; i++) {
        uint32_t place = block->places[i], frequency = posting_frequency(block, i);
        float damping = damping_at(ranker, place);
        out[count] = (Hopeful){place, frequency, damping};
        count += weight * (float)frequency >= needed * ((float)frequency + damping);
    }
    return count;
}

/* For a block whose places are looked up among the lengths. False for damage. */
static bool decode_checked(Ranker *ranker, Scorer *scorer) {
    const PostingBlock *block = &scorer->block;
    decode(ranker, scorer);
    return !ranker->is_damaged && block->places[block->count - 1] < ranker->lengths.place_count;
}

static icepin_status score_block(Ranker *ranker, size_t leading, icepin_error *error) {
    Scorer *scorer = &ranker->scorers[leading];
    if (!decode_checked(ranker, scorer))
        return DAMAGED_POSTINGS(error);
    Hopeful hopefuls[BLOCK_POSTINGS];
    size_t count = find_hopefuls(ranker, scorer, hopefuls);
    for (const Hopeful *it = hopefuls; it < hopefuls + count; it++) {
        double score = score_of(scorer, it->frequency, it->damping);
        if (complete(ranker, leading, it->place, it->damping, &score) &&
            !has_rarer_word(ranker, leading, it->place))
            TRY(top_rows_offer(ranker->top, (Scored){ranker->stretch + it->place, (float)score},
                               error));
    }
    return ranker->is_damaged ? DAMAGED_POSTINGS(error) : ICEPIN_OK;
}

static icepin_status enter_stretch(Ranker *ranker, icepin_error *error) {
    float later = 0;
    for (Scorer *it = ranker->scorers + ranker->count; it-- > ranker->scorers;) {
        bundles_skip_to(&it->left, ranker->stretch);
        it->list.block_count = 0;
        if (it->left.count > 0 && it->left.items->row == ranker->stretch &&
            !postings_open(it->left.items->content, &it->list))
            return DAMAGED_POSTINGS(error);
        it->bound = it->list.block_count ? bound_of(ranker, it, it->list.bound) : 0;
        it->later = later;
        it->block_number = 0;
        it->block_bound = -1;
        it->is_decoded = false;
        later += it->bound;
    }
    return ICEPIN_OK;
}

static icepin_status score_stretch(Ranker *ranker, size_t leading, Bundles *lengths,
                                   icepin_error *error) {
    Scorer *scorer = &ranker->scorers[leading];
    TRY(enter_stretch(ranker, error));
    if (scorer->bound + scorer->later < ranker->top->bar)
        return ICEPIN_OK;
    bundles_skip_to(lengths, ranker->stretch);
    if (lengths->count == 0 || lengths->items->row != ranker->stretch ||
        !lengths_open(lengths->items->content, &ranker->lengths))
        return DAMAGED_POSTINGS(error);
    for (; scorer->block_number < scorer->list.block_count; scorer->block_number++)
        if (bound_of(ranker, scorer, postings_bound(&scorer->list, scorer->block_number)) +
                scorer->later >=
            ranker->top->bar)
            TRY(score_block(ranker, leading, error));
    return ICEPIN_OK;
}

static icepin_status score_word(Ranker *ranker, size_t leading, Bundles lengths,
                                icepin_context *context, icepin_error *error) {
    Bundles own = ranker->scorers[leading].all;
    for (size_t i = 0; i < ranker->count; i++)
        ranker->scorers[i].left = ranker->scorers[i].all;
    TRY(context_check_cancelled(context, error));
    for (size_t i = 0; i < own.count; i++) {
        ranker->stretch = own.items[i].row;
        if (top_rows_may_take(ranker->top, row_file(ranker->stretch)))
            TRY(score_stretch(ranker, leading, &lengths, error));
    }
    return ICEPIN_OK;
}

static icepin_status add_up_stretch(Ranker *ranker, Bundle lengths, double *sums,
                                    icepin_error *error) {
    ranker->stretch = lengths.row;
    TRY(enter_stretch(ranker, error));
    if (!lengths_open(lengths.content, &ranker->lengths))
        return DAMAGED_POSTINGS(error);
    memset(sums, 0, ranker->lengths.place_count * sizeof *sums);
    for (Scorer *it = ranker->scorers; it < ranker->scorers + ranker->count; it++) {
        const PostingBlock *block = &it->block;
        for (; it->block_number < it->list.block_count; it->block_number++) {
            if (!decode_checked(ranker, it))
                return DAMAGED_POSTINGS(error);
            for (size_t i = 0; i < block->count; i++)
                sums[block->places[i]] +=
                    score_of(it, posting_frequency(block, i), damping_at(ranker, block->places[i]));
        }
    }
    for (size_t place = 0; place < ranker->lengths.place_count; place++)
        if (sums[place] > 0 && (float)sums[place] >= ranker->top->bar)
            TRY(top_rows_offer(ranker->top, (Scored){lengths.row + place, (float)sums[place]},
                               error));
    return ICEPIN_OK;
}

static icepin_status add_up_all(Ranker *ranker, Bundles lengths, icepin_context *context,
                                Arena *arena, icepin_error *error) {
    double *sums;
    TRY(ARENA_NEW(arena, sums, STRETCH_PLACES, error));
    for (size_t i = 0; i < ranker->count; i++)
        ranker->scorers[i].left = ranker->scorers[i].all;
    for (size_t i = 0; i < lengths.count; i++) {
        TRY(context_check_cancelled(context, error));
        if (top_rows_may_take(ranker->top, row_file(lengths.items[i].row)))
            TRY(add_up_stretch(ranker, lengths.items[i], sums, error));
    }
    return ICEPIN_OK;
}

static int compare_weights(const void *left, const void *right) {
    return COMPARE(((const Scorer *)right)->weight, ((const Scorer *)left)->weight);
}

static icepin_status weigh(Ranker *ranker, const Corpus *corpus, icepin_error *error) {
    double rows = 0, words = 0;
    for (size_t i = 0; i < corpus->lengths.count; i++) {
        Lengths lengths;
        if (!lengths_open(corpus->lengths.items[i].content, &lengths))
            return DAMAGED_POSTINGS(error);
        rows += (double)lengths.row_count;
        words += (double)lengths.word_count;
    }
    ranker->flat = (float)(k1 * (1 - b));
    ranker->slope = (float)(k1 * b * rows / MAX(words, 1));
    for (const QueryWord *word = corpus->words; word < corpus->words + corpus->word_count; word++) {
        double holders = 0;
        for (size_t i = 0; i < word->postings.count; i++) {
            Postings list;
            if (!postings_open(word->postings.items[i].content, &list))
                return DAMAGED_POSTINGS(error);
            holders += list.count;
        }
        double rarity = log1p((MAX(rows - holders, 0) + 0.5) / (holders + 0.5));
        ranker->scorers[ranker->count++] =
            (Scorer){(float)((double)word->repeats * rarity * (k1 + 1)), word->postings};
    }
    qsort(ranker->scorers, ranker->count, sizeof(Scorer), compare_weights);
    return ICEPIN_OK;
}

icepin_status bm25_rank(const Corpus *corpus, TopRows *top, icepin_context *context,
                        icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    Ranker ranker = {top};
    TRY(ARENA_NEW(&arena, ranker.scorers, corpus->word_count, error));
    TRY(weigh(&ranker, corpus, error));
    if (ranker.count > MOST_WORDS_TO_SKIP)
        return add_up_all(&ranker, corpus->lengths, context, &arena, error);
    for (size_t i = 0; i < ranker.count; i++)
        TRY(score_word(&ranker, i, corpus->lengths, context, error));
    return ICEPIN_OK;
}
