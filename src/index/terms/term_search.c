#include "index/terms/term_search.h"

#include <assert.h>

#include "index/read/bundles.h"
#include "index/terms/postings.h"
#include "index/type.h"

enum { BITMAP_WORDS = STRETCH_PLACES / 64 };

#define NO_STRETCH UINT64_MAX

/* A node of the tree without its unknown parts, and with its state. */
typedef struct Step {
    TermNodeKind kind;
    bool is_excluded;
    struct Step *operands;
    size_t operand_count;
    uint64_t *scratch; /* A bitmap for its operands, if it is a TERMS_ALL. */
    size_t query;      /* Of a TERMS_ONE. */
} Step;

typedef struct TermSearcher {
    const TermKind *kind;
    const BundleSearch *search;
    Arena arena;
    Buffer queries; /* BundleQuery. */
    Bundles *left;  /* For each query, its bundles from the stretch at hand on. */
    Prober prober;
    Step root;
    unsigned shift;
    Buffer ranges;
} TermSearcher;

static icepin_status translate(TermSearcher *searcher, const FilterNode *node, TermNode *out,
                               icepin_error *error) {
    const IndexShape *shape = searcher->search->files->shape;
    if (node->kind == FILTER_PREDICATE) {
        Column column = filter_column(searcher->search->filter, node->predicate.column);
        return shape->type->bundles->serves(shape, &column, &node->predicate)
                   ? searcher->kind->translate(&column, &node->predicate, &searcher->arena, out,
                                               error)
                   : ICEPIN_OK;
    }
    out->kind = filter_node_needs_one(node) ? TERMS_ANY : TERMS_ALL;
    TRY(ARENA_NEW(&searcher->arena, out->operands, node->operand_count, error));
    for (; out->operand_count < node->operand_count; out->operand_count++)
        TRY(translate(searcher, &node->operands[out->operand_count],
                      &out->operands[out->operand_count], error));
    return ICEPIN_OK;
}

static bool narrows(const TermNode *node) {
    size_t narrowing = 0;
    for (size_t i = 0; i < node->operand_count; i++)
        narrowing += !node->operands[i].is_excluded && narrows(&node->operands[i]);
    return node->kind == TERMS_ONE || (node->kind == TERMS_ALL && narrowing > 0) ||
           (node->kind == TERMS_ANY && narrowing == node->operand_count);
}

/* For a node that narrows. */
static icepin_status plan(TermSearcher *searcher, const TermNode *node, Step *out,
                          icepin_error *error) {
    *out = (Step){node->kind, node->is_excluded,
                  .query = BUFFER_COUNT(&searcher->queries, BundleQuery)};
    if (node->kind == TERMS_ONE) {
        BundleQuery query = {node->term, node->is_prefix, {searcher->arena.allocator}};
        return buffer_append(&searcher->queries, &query, sizeof query, error);
    }
    TRY(ARENA_NEW(&searcher->arena, out->operands, node->operand_count, error));
    for (size_t i = 0; i < node->operand_count; i++)
        if (narrows(&node->operands[i]))
            TRY(plan(searcher, &node->operands[i], &out->operands[out->operand_count++], error));
    return ICEPIN_OK;
}

static icepin_status open_searcher(TermSearcher *searcher, const TermKind *kind,
                                   const BundleSearch *search, icepin_error *error) {
    const Allocator *allocator = &search->files->io.context->allocator;
    TermNode root = {0};
    *searcher = (TermSearcher){kind, search, {allocator}, {allocator}, .ranges = {allocator}};
    TRY(translate(searcher, search->node, &root, error));
    assert(narrows(&root));
    TRY(plan(searcher, &root, &searcher->root, error));
    BundleQuery *queries = BUFFER_ITEMS(&searcher->queries, BundleQuery);
    size_t count = BUFFER_COUNT(&searcher->queries, BundleQuery);
    TRY(bundles_find(&searcher->prober, search->files, search->tasks, queries, count,
                     &searcher->arena, error));
    TRY(ARENA_NEW(&searcher->arena, searcher->left, count, error));
    for (size_t i = 0; i < count; i++)
        searcher->left[i] = bundles_settle(&queries[i]);
    return ICEPIN_OK;
}

static void close_searcher(TermSearcher *searcher) {
    for (size_t i = 0; i < BUFFER_COUNT(&searcher->queries, BundleQuery); i++)
        buffer_free(&BUFFER_ITEMS(&searcher->queries, BundleQuery)[i].found);
    prober_close(&searcher->prober);
    buffer_free(&searcher->queries);
    buffer_free(&searcher->ranges);
    arena_free(&searcher->arena);
}

static icepin_status estimate(const TermSearcher *searcher, const Step *step, uint64_t *out,
                              icepin_error *error) {
    uint64_t rows;
    *out = step->kind == TERMS_ALL ? UINT64_MAX : 0;
    for (size_t i = 0; step->kind == TERMS_ONE && i < searcher->left[step->query].count; i++) {
        if (!searcher->kind->count(searcher->left[step->query].items[i].content, &rows))
            return DAMAGED_POSTINGS(error);
        *out += rows;
    }
    for (size_t i = 0; i < step->operand_count; i++) {
        if (step->operands[i].is_excluded)
            continue;
        TRY(estimate(searcher, &step->operands[i], &rows, error));
        *out = step->kind == TERMS_ALL ? MIN(*out, rows) : *out + rows;
    }
    return ICEPIN_OK;
}

icepin_status term_search_estimate(const TermKind *kind, const BundleSearch *search, uint64_t *out,
                                   icepin_error *error) {
    SCOPED(close_searcher) TermSearcher searcher = {0};
    TRY(open_searcher(&searcher, kind, search, error));
    return estimate(&searcher, &searcher.root, out, error);
}

/* No stretch from `from` up to the result can match. The result itself need not. */
static uint64_t leap(TermSearcher *searcher, const Step *step, uint64_t from) {
    if (step->kind == TERMS_ONE) {
        Bundles *left = &searcher->left[step->query];
        bundles_skip_to(left, from);
        return left->count > 0 ? left->items->row : NO_STRETCH;
    }
    uint64_t next = step->kind == TERMS_ALL ? from : NO_STRETCH;
    for (const Step *it = step->operands; it < step->operands + step->operand_count; it++) {
        uint64_t own = it->is_excluded ? from : leap(searcher, it, from);
        next = step->kind == TERMS_ALL ? MAX(next, own) : MIN(next, own);
    }
    return next;
}

static icepin_status mark(TermSearcher *searcher, Step *step, uint64_t stretch, uint64_t *bitmap,
                          icepin_error *error);

static icepin_status mark_all(TermSearcher *searcher, Step *step, uint64_t stretch,
                              uint64_t *bitmap, icepin_error *error) {
    if (!step->scratch)
        TRY(ARENA_NEW(&searcher->arena, step->scratch, (size_t)2 * BITMAP_WORDS, error));
    uint64_t *common = memset(step->scratch, 0xFF, BITMAP_WORDS * sizeof *bitmap),
             *own = common + BITMAP_WORDS, any = 1;
    for (Step *it = step->operands; any && it < step->operands + step->operand_count; it++) {
        uint64_t flip = it->is_excluded ? UINT64_MAX : 0;
        TRY(mark(searcher, it, stretch, memset(own, 0, BITMAP_WORDS * sizeof *own), error));
        any = 0;
        for (size_t i = 0; i < BITMAP_WORDS; i++)
            any |= common[i] &= own[i] ^ flip;
    }
    for (size_t i = 0; any && i < BITMAP_WORDS; i++)
        bitmap[i] |= common[i];
    return ICEPIN_OK;
}

/* Adds the places that match to the bitmap. */
static icepin_status mark(TermSearcher *searcher, Step *step, uint64_t stretch, uint64_t *bitmap,
                          icepin_error *error) {
    if (leap(searcher, step, stretch) != stretch)
        return ICEPIN_OK;
    if (step->kind == TERMS_ALL)
        return mark_all(searcher, step, stretch, bitmap, error);
    for (size_t i = 0; i < step->operand_count; i++)
        TRY(mark(searcher, &step->operands[i], stretch, bitmap, error));
    Bundles own = step->kind == TERMS_ONE ? searcher->left[step->query] : (Bundles){0};
    for (size_t i = 0; i < own.count && own.items[i].row == stretch; i++)
        if (!searcher->kind->mark(own.items[i].content, bitmap, &searcher->shift))
            return DAMAGED_POSTINGS(error);
    return ICEPIN_OK;
}

static icepin_status search_stretch(TermSearcher *searcher, uint64_t stretch, bool *is_enough,
                                    icepin_error *error) {
    const BundleSearch *search = searcher->search;
    uint64_t bitmap[BITMAP_WORDS] = {0};
    TRY(context_check_cancelled(search->files->io.context, error));
    TRY(mark(searcher, &searcher->root, stretch, bitmap, error));
    buffer_clear(&searcher->ranges);
    for (size_t i = 0; i < BITMAP_WORDS; i++) {
        for (uint64_t left = bitmap[i]; left; left &= left - 1) {
            uint64_t place = 64 * i + (size_t)__builtin_ctzll(left),
                     start = row_position(stretch) + (place << searcher->shift);
            row_ranges_put(&searcher->ranges, start, start + (UINT64_C(1) << searcher->shift));
        }
    }
    TRY(buffer_status(&searcher->ranges, error));
    return search->take(search->state, row_file(stretch), row_ranges_in(&searcher->ranges),
                        is_enough, error);
}

icepin_status term_search_find(const TermKind *kind, const BundleSearch *search,
                               icepin_error *error) {
    SCOPED(close_searcher) TermSearcher searcher = {0};
    bool is_enough = false;
    TRY(open_searcher(&searcher, kind, search, error));
    for (uint64_t from = 0, next;
         !is_enough && (next = leap(&searcher, &searcher.root, from)) != NO_STRETCH;
         from = next + (next == from))
        if (next == from)
            TRY(search_stretch(&searcher, next, &is_enough, error));
    return ICEPIN_OK;
}
