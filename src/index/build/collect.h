/* Reads the live rows of data files into sorted entries, in waves that each fit the memory.
 *
 * Each range of a file's rows fills its own slot of one array, in the order of files and positions,
 * so a stable sort on the keys alone gives the order of the index. An entry takes 32 bytes while it
 * is sorted, and its record. How large records are shows only as they are read: when they outgrow
 * the memory, the wave ends early and what is left of its slots starts the next. A slot has room
 * for one entry to a row. One that needs more moves in among the records. */
#ifndef ICEPIN_INDEX_BUILD_COLLECT_H
#define ICEPIN_INDEX_BUILD_COLLECT_H

#include "index/build/entries.h"
#include "index/extractor.h"

typedef struct Collection {
    const ScanSpec *spec; /* Its columns are the keys, the included ones and _pos. */
    const IndexShape *shape;
    EntryRecipe recipe;
    Splits splits;           /* Each one range of rows, in the order of paths and positions. */
    const Task *tasks;       /* A row's file is the place of its task among these. */
    atomic_uint *false_keys; /* For each of them. It gains what audit.h finds. */
    bool is_strict; /* A row that the type refuses is a failure. Otherwise it gives a warning. */
    size_t workers;
    size_t memory;
} Collection;

typedef struct Collector Collector;

/* The argument lasts until the close. */
MUST_CHECK icepin_status collector_open(const Collection *collection, Collector **out,
                                        icepin_error *error);

bool collector_is_done(const Collector *collector);

/* The entries are on loan until the next wave, collector_shrink or the close. */
MUST_CHECK icepin_status collector_read_wave(Collector *collector, Entries **out,
                                             icepin_error *error);

/* Frees all but the last wave's entries, and tells what those take. */
size_t collector_settle(Collector *collector);

/* Frees those too. */
void collector_shrink(Collector *collector);

/* `collector` may be NULL. */
void collector_close(Collector *collector);

#endif
