/* Rows go through the whole tree a block at a time, so that a node's bitmaps fit on the stack. Each
 * node is given the rows that are still in question and clears those that fail. Numbers are
 * compared whether in question or not; the costlier tests look only at those that are. */
#include "expr/evaluate.h"

#include <assert.h>
#include <math.h>

#include "expr/range.h"
#include "expr/value_set.h"
#include "words/match.h"

enum { BLOCK_WORDS = 32, BLOCK_ROWS = 64 * BLOCK_WORDS };

/* Only match() needs memory, and so only it can fail. */
typedef struct Matching {
    WordSplitter splitter;
    icepin_status status;
    icepin_error *error;
} Matching;

typedef struct RowBlock {
    const Vector *const *columns;
    size_t first; /* A multiple of BLOCK_ROWS. */
    size_t row_count;
    size_t word_count;
    Matching *matching;
} RowBlock;

/* These give the numbers that pass an ordering, and are false if there is none. */

static bool real_range(const Predicate *ordering, ValueRange *out) {
    bool below = predicate_is_below(ordering);
    double bound = ordering->values->real, end = below ? -INFINITY : INFINITY;
    if (predicate_is_strict(ordering)) {
        if (bound == end)
            return false;
        bound = ordering->type.kind == TYPE_FLOAT ? nextafterf((float)bound, (float)end)
                                                  : nextafter(bound, end);
    }
    *out = (ValueRange){{.real = below ? end : bound}, {.real = below ? bound : end}};
    return true;
}

static bool integer_range(const Predicate *ordering, ValueRange *out) {
    Type type = ordering->type;
    Int128 high = (Int128)(~(Uint128)0 >> 1), low = -high - 1;
    if (type.kind != TYPE_DECIMAL)
        type_range(type, &low, &high);
    Int128 bound =
        type_class(type) == CLASS_WIDE ? ordering->values->wide : ordering->values->integer;
    if (predicate_is_below(ordering))
        high = bound - predicate_is_strict(ordering);
    else
        low = bound + predicate_is_strict(ordering);
    *out = (ValueRange){{.wide = low}, {.wide = high}};
    return low <= high;
}

/* The find_ functions set the bits of the rows that pass a predicate, taken without its NOT. */

static void find_numbers(const Predicate *predicate, const Vector *vector, const RowBlock *block,
                         uint64_t *hits) {
    Type type = predicate->type;
    const uint8_t *values = vector->values.data + block->first * type_width(type);
    ValueRange range = {{.real = -INFINITY}, {.real = INFINITY}};
    if (predicate_is_list(predicate)) {
        for (size_t i = 0; i < predicate->value_count; i++) {
            range = (ValueRange){predicate->values[i], predicate->values[i]};
            CPU_DISPATCH(range_find)(type, values, block->row_count, &range, hits);
        }
    } else if (predicate->op == PREDICATE_IS_NAN || predicate->op == PREDICATE_NOT_NAN) {
        CPU_DISPATCH(range_find)(type, values, block->row_count, &range, hits);
        for (size_t i = 0; i < block->word_count; i++)
            hits[i] = ~hits[i];
    } else if ((type_class(type) == CLASS_REAL ? real_range : integer_range)(predicate, &range)) {
        CPU_DISPATCH(range_find)(type, values, block->row_count, &range, hits);
    }
}

/* Most strings that differ do so in their length or at an end, which spares them a call. */
static inline bool bytes_equal(Slice a, Slice b) {
    return a.size == b.size &&
           (a.size == 0 || (a.data[0] == b.data[0] && a.data[a.size - 1] == b.data[a.size - 1] &&
                            (a.size <= 2 || memcmp(a.data, b.data, a.size) == 0)));
}

static bool words_pass(const WordQuery *query, Slice text, Matching *matching) {
    bool passes = false;
    if (matching->status == ICEPIN_OK)
        matching->status =
            word_query_matches(query, text, &matching->splitter, &passes, matching->error);
    return passes;
}

static inline bool bytes_pass(const Predicate *predicate, Slice bytes, Matching *matching) {
    if (predicate_is_list(predicate)) {
        for (size_t i = 0; i < predicate->value_count; i++)
            if (bytes_equal(bytes, predicate->values[i].bytes))
                return true;
        return false;
    }
    if (predicate->like)
        return like_matches(predicate->like, bytes);
    if (predicate->words)
        return words_pass(predicate->words, bytes, matching);
    return ordering_holds(predicate, slice_compare(bytes, predicate->values->bytes));
}

static void find_bytes(const Predicate *predicate, const Vector *vector, const RowBlock *block,
                       const uint64_t *rows, uint64_t *hits) {
    size_t width = type_width(predicate->type);
    for (size_t i = 0; i < block->word_count; i++) {
        uint64_t word = 0;
        for (uint64_t left = rows[i]; left; left &= left - 1) {
            size_t bit = (size_t)__builtin_ctzll(left), row = block->first + 64 * i + bit;
            word |=
                (uint64_t)bytes_pass(predicate, stored_bytes(vector, width, row), block->matching)
                << bit;
        }
        hits[i] = word;
    }
}

/* Keeps the rows that are null, or those that are not. */
static void narrow_by_nulls(const Vector *vector, const RowBlock *block, bool keep_nulls,
                            uint64_t *rows) {
    uint64_t flip = keep_nulls ? UINT64_MAX : 0;
    if (vector->null_count > 0)
        for (size_t i = 0; i < block->word_count; i++)
            rows[i] &= load_u64(vector->validity.data + block->first / 8 + 8 * i) ^ flip;
    else if (keep_nulls)
        memset(rows, 0, block->word_count * sizeof *rows);
}

static void fill_rows(uint64_t *rows, size_t count) {
    memset(rows, 0xFF, (count + 63) / 64 * sizeof *rows);
    if (count % 64 != 0)
        rows[count / 64] >>= 64 - count % 64;
}

static void narrow_by_predicate(const Predicate *predicate, const Vector *vector,
                                const RowBlock *block, uint64_t *rows);

/* The elements of the block's lists are tested in blocks of their own. */
static void find_elements(const Predicate *predicate, const Vector *list, const RowBlock *block,
                          uint64_t *hits) {
    const int32_t *offsets = vector_offsets(list) + block->first;
    size_t start = (size_t)offsets[0], end = (size_t)offsets[block->row_count], row = 0;
    Predicate equality = *predicate;
    equality.op = PREDICATE_IN;
    for (size_t first = start - start % BLOCK_ROWS; first < end; first += BLOCK_ROWS) {
        size_t count = MIN(end - first, BLOCK_ROWS);
        RowBlock elements = {NULL, first, count, (count + 63) / 64};
        uint64_t equal[BLOCK_WORDS];
        fill_rows(equal, count);
        narrow_by_predicate(&equality, list->children, &elements, equal);
        for (size_t i = 0; i < elements.word_count; i++) {
            for (uint64_t left = equal[i]; left; left &= left - 1) {
                size_t element = first + 64 * i + (size_t)__builtin_ctzll(left);
                while ((size_t)offsets[row + 1] <= element)
                    row++;
                hits[row / 64] |= (uint64_t)(element >= start) << row % 64;
            }
        }
    }
}

static void narrow_by_predicate(const Predicate *predicate, const Vector *vector,
                                const RowBlock *block, uint64_t *rows) {
    assert(vector->length >= block->first + block->row_count);
    narrow_by_nulls(vector, block, predicate->op == PREDICATE_IS_NULL, rows);
    if (predicate->op == PREDICATE_IS_NULL || predicate->op == PREDICATE_NOT_NULL)
        return;
    assert(key_type(vector->field).kind == predicate->type.kind);
    uint64_t hits[BLOCK_WORDS] = {0};
    if (vector->field->type.kind == TYPE_LIST)
        find_elements(predicate, vector, block, hits);
    else if (predicate->set)
        for (size_t i = 0; i < block->word_count; i++)
            hits[i] = value_set_find(predicate->set, vector, block->first + 64 * i, rows[i]);
    else if (type_class(predicate->type) == CLASS_BYTES)
        find_bytes(predicate, vector, block, rows, hits);
    else
        find_numbers(predicate, vector, block, hits);
    uint64_t flip = predicate_is_negative(predicate) ? UINT64_MAX : 0;
    for (size_t i = 0; i < block->word_count; i++)
        rows[i] &= hits[i] ^ flip;
}

static bool any_row(const RowBlock *block, const uint64_t *rows) {
    uint64_t any = 0;
    for (size_t i = 0; i < block->word_count; i++)
        any |= rows[i];
    return any != 0;
}

static void narrow(const FilterNode *node, const RowBlock *block, uint64_t *rows);

static void narrow_by_any(const FilterNode *node, const RowBlock *block, uint64_t *rows) {
    uint64_t failing[BLOCK_WORDS], passing[BLOCK_WORDS];
    memcpy(failing, rows, block->word_count * sizeof *rows);
    for (size_t operand = 0; operand < node->operand_count && any_row(block, failing); operand++) {
        memcpy(passing, failing, block->word_count * sizeof *rows);
        narrow(&node->operands[operand], block, passing);
        for (size_t i = 0; i < block->word_count; i++)
            failing[i] &= ~passing[i];
    }
    for (size_t i = 0; i < block->word_count; i++)
        rows[i] &= ~failing[i];
}

static void narrow(const FilterNode *node, const RowBlock *block, uint64_t *rows) {
    if (node->kind == FILTER_PREDICATE)
        narrow_by_predicate(&node->predicate, block->columns[node->predicate.column], block, rows);
    else if (filter_node_needs_one(node))
        narrow_by_any(node, block, rows);
    else
        for (size_t i = 0; i < node->operand_count && any_row(block, rows); i++)
            narrow(&node->operands[i], block, rows);
}

static icepin_status evaluate(const FilterNode *root, const Vector *const *columns,
                              size_t row_count, Buffer *passed, icepin_error *error) {
    size_t word_count = (row_count + 63) / 64;
    buffer_clear(passed);
    TRY(buffer_resize(passed, word_count * sizeof(uint64_t), error));
    uint64_t *rows = BUFFER_ITEMS(passed, uint64_t);
    fill_rows(rows, row_count);
    Matching matching = {splitter_make(passed->allocator), ICEPIN_OK, error};
    for (size_t first = 0; first < row_count; first += BLOCK_ROWS) {
        size_t count = MIN(row_count - first, BLOCK_ROWS);
        narrow(root, &(RowBlock){columns, first, count, (count + 63) / 64, &matching},
               rows + first / 64);
    }
    splitter_free(&matching.splitter);
    return matching.status;
}

icepin_status filter_evaluate(const Filter *filter, const Vector *const *columns, size_t row_count,
                              Buffer *passed, icepin_error *error) {
    return evaluate(&filter->root, columns, row_count, passed, error);
}

icepin_status predicate_evaluate(const Predicate *predicate, const Vector *vector, Buffer *passed,
                                 icepin_error *error) {
    FilterNode node = {FILTER_PREDICATE, .predicate = *predicate};
    node.predicate.column = 0;
    return evaluate(&node, &vector, vector->length, passed, error);
}
