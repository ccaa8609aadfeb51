/* The n-grams of a string in lower case, which serve LIKE and ILIKE.
 *
 * A posting for each row would make the index several times the size of the column. So a posting
 * stands for a granule of rows. A row cannot be taken out of one, and so deletes are ignored. */
#include <stdlib.h>

#include "base/letter_case.h"
#include "expr/any_case.h"
#include "index/terms/gram_bundler.h"
#include "index/terms/granules.h"
#include "index/terms/term_search.h"
#include "index/types/sample.h"
#include "index/types/term.h"

enum {
    /* A granule has at most about so much text, and at least half. Smaller ones make a larger
     * index, and larger ones have more grams by chance. */
    GRANULE_BYTES = 24 << 10,
    SAMPLED_ROWS = 256,
    /* Of one fixed part. More would each cost a read, and hardly rule out a granule. */
    MOST_GRAMS = 16
};

static icepin_status define(IndexShape *shape, const char *transform, Arena *arena,
                            icepin_error *error) {
    if (strncasecmp(transform, TOKENIZER_NGRAMS "[", sizeof TOKENIZER_NGRAMS) == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "n-grams are not stemmed, and take no language");
    if (strcasecmp(transform, TOKENIZER_NGRAMS) != 0)
        return ICEPIN_OK;
    shape->transform = TOKENIZER_NGRAMS;
    return term_define(shape, TYPE_BINARY, arena, error);
}

static icepin_status count_bytes(void *state, SplitBatch *batch, icepin_error *error) {
    (void)error;
    *(uint64_t *)state += batch->rows->children->values.size;
    return ICEPIN_OK;
}

/* Parts that may be merged keep to one size, so that a verification can make the same granules.
 * A part without rows has none. */
static icepin_status train(const IndexShape *shape, const Training *training, Arena *arena,
                           IndexPart *part, icepin_error *error) {
    const icepin_property *old = NULL;
    for (size_t i = 0; !old && i < training->old_part_count; i++)
        old = index_part_property(training->old_parts[i], GRANULE_PROPERTY);
    if (!old && training_count_rows(training) == 0)
        return ICEPIN_OK;
    TRY(ARENA_NEW(arena, part->properties, 1, error));
    part->property_count = 1;
    if (old) {
        *part->properties = *old;
        return ICEPIN_OK;
    }
    uint64_t rows = MIN(training_count_rows(training), SAMPLED_ROWS), bytes = 0;
    TRY(training_sample(shape, training, (Spots){rows, 1}, count_bytes, &bytes, error));
    unsigned shift = bit_width(MAX(GRANULE_BYTES * rows / MAX(bytes, 1), 1)) - 1;
    part->properties->key = GRANULE_PROPERTY;
    return arena_format(arena, &part->properties->value, error, "%d",
                        1 << MIN(shift, MOST_GRANULE_SHIFT));
}

static icepin_status load_model(const IndexShape *shape, const IndexPart *part, ModelFile file,
                                Arena *arena, const void **model, icepin_error *error) {
    (void)shape, (void)file;
    const icepin_property *property = index_part_property(part, GRANULE_PROPERTY);
    uint64_t rows = property ? strtoull(property->value, NULL, 10) : 1;
    unsigned shift = bit_width(rows) - 1, *kept;
    if (shift > MOST_GRANULE_SHIFT || rows != UINT64_C(1) << shift)
        return FAIL(error, ICEPIN_CORRUPT, "the property " GRANULE_PROPERTY " is damaged");
    TRY(ARENA_COPY(arena, kept, &shift, 1, error));
    *model = kept;
    return ICEPIN_OK;
}

static icepin_status open_bundler(const IndexShape *shape, const void *model, size_t memory,
                                  const Allocator *allocator, void **out, icepin_error *error) {
    (void)shape;
    return gram_bundler_open(*(const unsigned *)model, memory, allocator, out, error);
}

static icepin_status add_digest(Slice gram, uint64_t start, Slice content, Digest *digest,
                                icepin_error *error) {
    GranuleReader reader;
    if (!granules_open(content, &reader))
        return DAMAGED_POSTINGS(error);
    for (uint64_t place; reader.at < reader.end;) {
        if (!granules_read(&reader, &place))
            return DAMAGED_POSTINGS(error);
        term_digest_add(digest, gram, start + (place << reader.shift), reader.shift);
    }
    return ICEPIN_OK;
}

/* The prefix, and then the text of each step. */
static Slice fixed_part(const Like *like, size_t number) {
    return number == 0 ? like->prefix : like->steps[number - 1].text;
}

/* A few capitals have more bytes than their small letters. */
static bool is_long_enough(Slice part, bool is_lowered) {
    enum { SURELY_ENOUGH = 4 * SHORTEST_GRAM };
    uint8_t lowered[LOWER_CASE_GROWTH * SURELY_ENOUGH];
    return (is_lowered || part.size >= SURELY_ENOUGH
                ? part.size
                : letter_case_write_lower(part, lowered)) >= SHORTEST_GRAM;
}

static bool serves(const IndexShape *shape, const Column *column, const Predicate *predicate) {
    const Column *key = shape->row_keys.items;
    bool is_lowered = column_is_lower_of(column, key), has_gram = false;
    if (predicate->op != PREDICATE_LIKE ||
        !(is_lowered || (column_is_same(column, key) && predicate_survives_lowering(predicate))))
        return false;
    for (size_t i = 0; i <= predicate->like->step_count; i++)
        has_gram = has_gram || is_long_enough(fixed_part(predicate->like, i), is_lowered);
    return has_gram;
}

/* Of a long part it takes grams that are evenly spread, with the first and the last. */
static void add_grams(Slice part, size_t most, TermNode *all) {
    if (part.size == SHORTEST_GRAM)
        all->operands[all->operand_count++] =
            (TermNode){TERMS_ONE, .term = part, .is_prefix = true};
    size_t total = part.size - MIN(part.size, SHORTEST_GRAM), count = MIN(total, most);
    for (size_t i = 0; i < count; i++)
        all->operands[all->operand_count++] = (TermNode){
            TERMS_ONE, .term = {part.data + i * (total - 1) / MAX(count - 1, 1), GRAM_BYTES}};
}

static icepin_status translate(const Column *column, const Predicate *predicate, Arena *arena,
                               TermNode *out, icepin_error *error) {
    enum { MOST_IN_ALL = 4 * MOST_GRAMS };
    *out = (TermNode){TERMS_ALL};
    TRY(ARENA_NEW(arena, out->operands, MOST_IN_ALL, error));
    for (size_t i = 0; i <= predicate->like->step_count && out->operand_count < MOST_IN_ALL; i++) {
        Slice part = fixed_part(predicate->like, i);
        if (!field_lowers(&column->field))
            TRY(letter_case_lower(&part, arena, error));
        add_grams(part, MIN(MOST_IN_ALL - out->operand_count, MOST_GRAMS), out);
    }
    return ICEPIN_OK;
}

/* Nearly every gap takes one byte. */
static bool count(Slice content, uint64_t *rows) {
    GranuleReader reader = {0};
    bool is_sound = granules_open(content, &reader);
    *rows = (content.size - 1) << reader.shift;
    return is_sound;
}

static bool mark(Slice content, uint64_t *bitmap, unsigned *shift) {
    GranuleReader reader;
    if (!granules_open(content, &reader))
        return false;
    *shift = reader.shift;
    for (uint64_t place; reader.at < reader.end; bitmap[place / 64] |= UINT64_C(1) << place % 64)
        if (!granules_read(&reader, &place))
            return false;
    return true;
}

static const TermKind kind = {translate, count, mark};

static icepin_status estimate(const BundleSearch *search, uint64_t *out, icepin_error *error) {
    return term_search_estimate(&kind, search, out, error);
}

static icepin_status find(const BundleSearch *search, icepin_error *error) {
    return term_search_find(&kind, search, error);
}

static const BundleHooks hooks = {.open = open_bundler,
                                  .add = gram_bundler_add,
                                  .flush = gram_bundler_flush,
                                  .close = gram_bundler_close,
                                  .digest = add_digest,
                                  .serves = serves,
                                  .usage = "LIKE with a fixed part of 3 bytes or more",
                                  .estimate = estimate,
                                  .find = find};

const IndexType ngrams_index_type = {.name = INDEX_TYPE_TERM,
                                     .usage = TOKENIZER_NGRAMS,
                                     .is_multivalued = true,
                                     .ignores_deletes = true,
                                     .bundles = &hooks,
                                     .define = define,
                                     .train = train,
                                     .load_model = load_model};
