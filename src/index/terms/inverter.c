#include "index/terms/inverter.h"

typedef struct TermState {
    uint32_t count;  /* Of its postings. While they are sorted, where the next one goes. */
    uint32_t latest; /* Its last posting among those that have arrived, plus 1. */
} TermState;

typedef struct Arrival {
    uint32_t term;
    uint32_t place;
    uint32_t frequency;
} Arrival;

Inverter inverter_make(const Allocator *allocator) {
    Buffer empty = {.allocator = allocator};
    return (Inverter){interner_make(allocator), empty, empty, empty};
}

/* Where the postings of a place start, if it is the last that has any. */
static size_t start_of(const Inverter *inverter, uint32_t place) {
    const Arrival *arrived = BUFFER_ITEMS(&inverter->arrived, Arrival);
    size_t count = BUFFER_COUNT(&inverter->arrived, Arrival), first = 0;
    if (count == 0 || arrived[count - 1].place != place)
        return count;
    BISECT(first, count, middle, arrived[middle].place < place);
    return first;
}

icepin_status inverter_add(Inverter *inverter, const Slice *terms, size_t count, uint32_t place,
                           icepin_error *error) {
    size_t first = start_of(inverter, place);
    for (size_t i = 0, number; i < count; i++) {
        TRY(interner_add(&inverter->terms, terms[i], &number, error));
        if (number == BUFFER_COUNT(&inverter->states, TermState))
            TRY(buffer_append(&inverter->states, &(TermState){0}, sizeof(TermState), error));
        TermState *state = &BUFFER_ITEMS(&inverter->states, TermState)[number];
        if (state->latest > first) {
            BUFFER_ITEMS(&inverter->arrived, Arrival)[state->latest - 1].frequency++;
            continue;
        }
        TRY(buffer_append(&inverter->arrived, &(Arrival){(uint32_t)number, place, 1},
                          sizeof(Arrival), error));
        *state = (TermState){state->count + 1, (uint32_t)BUFFER_COUNT(&inverter->arrived, Arrival)};
    }
    return ICEPIN_OK;
}

size_t inverter_bytes(const Inverter *inverter) {
    const Interner *terms = &inverter->terms;
    return terms->bytes.size + terms->ends.size + terms->slots.size + inverter->states.size +
           BUFFER_COUNT(&inverter->arrived, Arrival) * (sizeof(Arrival) + sizeof(Posting));
}

icepin_status inverter_flush(Inverter *inverter, TermVisitor visit, void *state,
                             icepin_error *error) {
    const Arrival *arrived = BUFFER_ITEMS(&inverter->arrived, Arrival);
    TermState *states = BUFFER_ITEMS(&inverter->states, TermState);
    size_t count = BUFFER_COUNT(&inverter->arrived, Arrival);
    TRY(buffer_resize(&inverter->sorted, count * sizeof(Posting), error));
    Posting *sorted = BUFFER_ITEMS(&inverter->sorted, Posting);
    for (uint32_t term = 0, start = 0; term < inverter->terms.count; term++) {
        start += states[term].count;
        states[term].count = start - states[term].count;
    }
    for (size_t i = 0; i < count; i++)
        sorted[states[arrived[i].term].count++] =
            (Posting){(uint16_t)arrived[i].place, 0, arrived[i].frequency};
    for (size_t term = 0, start = 0; term < inverter->terms.count; start = states[term++].count)
        TRY(visit(state, interner_get(&inverter->terms, term), sorted + start,
                  states[term].count - start, error));
    interner_clear(&inverter->terms);
    buffer_clear(&inverter->states);
    buffer_clear(&inverter->arrived);
    return ICEPIN_OK;
}

void inverter_free(Inverter *inverter) {
    interner_free(&inverter->terms);
    buffer_free(&inverter->states);
    buffer_free(&inverter->arrived);
    buffer_free(&inverter->sorted);
}
