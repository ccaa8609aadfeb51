/* Finds the rows of a part that have a combination of terms.
 *
 * A filter becomes a tree of ALL and ANY over terms. The bundles of all its terms are found at
 * once. The tree then leaps from one stretch that can match to the next, and works out each as a
 * bitmap of its places. */
#ifndef ICEPIN_INDEX_TERMS_TERM_SEARCH_H
#define ICEPIN_INDEX_TERMS_TERM_SEARCH_H

#include "index/bundle.h"

/* A zeroed node rules nothing out. */
typedef enum TermNodeKind { TERMS_UNKNOWN, TERMS_ONE, TERMS_ALL, TERMS_ANY } TermNodeKind;

typedef struct TermNode {
    TermNodeKind kind;
    /* For an operand of TERMS_ALL that finds exactly the rows that must be left out. */
    bool is_excluded;
    struct TermNode *operands;
    size_t operand_count;
    Slice term;
    bool is_prefix;
} TermNode;

/* What differs between the kinds of TERM index. */
typedef struct TermKind {
    /* For a predicate that the index serves. */
    icepin_status (*translate)(const Column *column, const Predicate *predicate, Arena *arena,
                               TermNode *out, icepin_error *error);
    /* These two return false for damage. The first tells about how many rows a bundle has. */
    bool (*count)(Slice content, uint64_t *rows);
    /* Sets the bits of a bundle's places, each of which stands for 2 to the `*shift` rows. */
    bool (*mark)(Slice content, uint64_t *bitmap, unsigned *shift);
} TermKind;

/* The hooks `estimate` and `find` of BundleHooks. */
MUST_CHECK icepin_status term_search_estimate(const TermKind *kind, const BundleSearch *search,
                                              uint64_t *out, icepin_error *error);
MUST_CHECK icepin_status term_search_find(const TermKind *kind, const BundleSearch *search,
                                          icepin_error *error);

#endif
