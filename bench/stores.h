/* LMDB and SQLite, holding the entries of an index on a unique integer key.
 *
 * Each is set up as for its best case: filled in key order so that its pages are full, mapped into
 * memory, read in one long transaction, and holding a file's number rather than its path. */
#ifndef ICEPIN_BENCH_STORES_H
#define ICEPIN_BENCH_STORES_H

#include <lmdb.h>
#include <sqlite3.h>

#include "common.h"

typedef struct Place {
    uint32_t file;
    uint32_t position;
} Place;

typedef struct Entry {
    int64_t key; /* Not negative. */
    Place place;
    int32_t customer_id; /* These two are in a covering index, and not in the stores. */
    int32_t quantity;
} Entry;

/* From a folder with the files `entries`, in key order, and `files`, with a NUL after each path. */
typedef struct Entries {
    const Entry *items;
    size_t count;
    const char **paths;
} Entries;

Entries entries_open(const char *folder);

/* Writes the files `lmdb` and `sqlite`. */
void stores_load(const char *folder, Entries entries);

typedef struct Stores {
    MDB_cursor *lmdb;
    sqlite3_stmt *sqlite;
} Stores;

/* They stay open until the program ends. */
Stores stores_open(const char *folder);

Place stores_find_in_lmdb(Stores stores, int64_t key);
Place stores_find_in_sqlite(Stores stores, int64_t key);

#endif
