/* Turns the terms of each place of a stretch into the places of each term. Terms are numbered by a
 * hash table as they come, and one counting sort at the end brings their postings together. */
#ifndef ICEPIN_INDEX_TERMS_INVERTER_H
#define ICEPIN_INDEX_TERMS_INVERTER_H

#include "base/hash.h"
#include "index/terms/postings.h"

/* It serves one thread, and keeps its memory from stretch to stretch. */
typedef struct Inverter {
    Interner terms;
    Buffer states;  /* For each term. */
    Buffer arrived; /* Postings in the order of their places. */
    Buffer sorted;
} Inverter;

Inverter inverter_make(const Allocator *allocator);

/* Places never fall, and are below STRETCH_PLACES. */
MUST_CHECK icepin_status inverter_add(Inverter *inverter, const Slice *terms, size_t count,
                                      uint32_t place, icepin_error *error);

/* What it will take by the end of the stretch, if nothing more is added. */
size_t inverter_bytes(const Inverter *inverter);

/* The postings have no rarities yet, and the visitor may change them. */
typedef icepin_status (*TermVisitor)(void *state, Slice term, Posting *postings, size_t count,
                                     icepin_error *error);

/* Visits each term, and leaves the inverter empty. */
MUST_CHECK icepin_status inverter_flush(Inverter *inverter, TermVisitor visit, void *state,
                                        icepin_error *error);

void inverter_free(Inverter *inverter);

#endif
