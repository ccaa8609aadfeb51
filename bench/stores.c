#include "stores.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Path {
    char text[PATH_MAX];
} Path;

static Path path_in(const char *folder, const char *name) {
    Path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= PATH_MAX)
        die("the path %s is too long", folder);
    return path;
}

static const void *map_file(const char *path, size_t *size) {
    struct stat status;
    int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0)
        die("cannot open %s: %s", path, strerror(errno));
    *size = (size_t)status.st_size;
    void *bytes = mmap(NULL, *size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    if (bytes == MAP_FAILED)
        die("cannot map %s: %s", path, strerror(errno));
    close(file);
    return bytes;
}

Entries entries_open(const char *folder) {
    size_t size;
    Entries entries = {.items = map_file(path_in(folder, "entries").text, &size)};
    entries.count = size / sizeof(Entry);
    const char *paths = map_file(path_in(folder, "files").text, &size);
    entries.paths = calloc(size, sizeof *entries.paths);
    if (!entries.paths)
        die("out of memory");
    for (size_t at = 0, count = 0; at < size; at += strlen(paths + at) + 1)
        entries.paths[count++] = paths + at;
    return entries;
}

static void check_lmdb(int result) {
    if (result != MDB_SUCCESS)
        die("LMDB: %s", mdb_strerror(result));
}

static MDB_cursor *open_lmdb(const char *folder, unsigned flags) {
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_dbi database;
    MDB_cursor *cursor;
    check_lmdb(mdb_env_create(&environment));
    check_lmdb(mdb_env_set_mapsize(environment, (size_t)64 << 30));
    check_lmdb(mdb_env_open(environment, path_in(folder, "lmdb").text,
                            flags | MDB_NOSUBDIR | MDB_NOLOCK, 0644));
    check_lmdb(mdb_txn_begin(environment, NULL, flags, &transaction));
    check_lmdb(mdb_dbi_open(transaction, NULL, MDB_INTEGERKEY, &database));
    check_lmdb(mdb_cursor_open(transaction, database, &cursor));
    return cursor;
}

static void load_lmdb(const char *folder, Entries entries) {
    MDB_cursor *cursor = open_lmdb(folder, 0);
    for (size_t i = 0; i < entries.count; i++) {
        Entry entry = entries.items[i];
        MDB_val key = {sizeof entry.key, &entry.key}, value = {sizeof entry.place, &entry.place};
        check_lmdb(mdb_cursor_put(cursor, &key, &value, MDB_APPEND));
    }
    MDB_env *environment = mdb_txn_env(mdb_cursor_txn(cursor));
    check_lmdb(mdb_txn_commit(mdb_cursor_txn(cursor)));
    mdb_env_close(environment);
}

Place stores_find_in_lmdb(Stores stores, int64_t key) {
    MDB_val wanted = {sizeof key, &key}, found;
    Place place;
    check_lmdb(mdb_cursor_get(stores.lmdb, &wanted, &found, MDB_SET));
    memcpy(&place, found.mv_data, sizeof place);
    return place;
}

static void check_sqlite(int result, int expected) {
    if (result != expected)
        die("SQLite: %s", sqlite3_errstr(result));
}

/* Runs `setup`, and prepares `statement`. */
static sqlite3_stmt *open_sqlite(const char *folder, const char *setup, const char *statement) {
    sqlite3 *database;
    sqlite3_stmt *prepared;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    check_sqlite(sqlite3_open_v2(path_in(folder, "sqlite").text, &database, flags, NULL),
                 SQLITE_OK);
    check_sqlite(sqlite3_exec(database, setup, NULL, NULL, NULL), SQLITE_OK);
    check_sqlite(sqlite3_prepare_v2(database, statement, -1, &prepared, NULL), SQLITE_OK);
    return prepared;
}

static void load_sqlite(const char *folder, Entries entries) {
    sqlite3_stmt *insert =
        open_sqlite(folder,
                    "PRAGMA journal_mode = OFF; BEGIN;"
                    "CREATE TABLE entries (key INTEGER PRIMARY KEY, file INT, position INT)",
                    "INSERT INTO entries VALUES (?, ?, ?)");
    for (size_t i = 0; i < entries.count; i++) {
        sqlite3_bind_int64(insert, 1, entries.items[i].key);
        sqlite3_bind_int64(insert, 2, entries.items[i].place.file);
        sqlite3_bind_int64(insert, 3, entries.items[i].place.position);
        check_sqlite(sqlite3_step(insert), SQLITE_DONE);
        sqlite3_reset(insert);
    }
    sqlite3 *database = sqlite3_db_handle(insert);
    sqlite3_finalize(insert);
    check_sqlite(sqlite3_exec(database, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
    check_sqlite(sqlite3_close(database), SQLITE_OK);
}

Place stores_find_in_sqlite(Stores stores, int64_t key) {
    sqlite3_bind_int64(stores.sqlite, 1, key);
    check_sqlite(sqlite3_step(stores.sqlite), SQLITE_ROW);
    Place place = {(uint32_t)sqlite3_column_int64(stores.sqlite, 0),
                   (uint32_t)sqlite3_column_int64(stores.sqlite, 1)};
    sqlite3_reset(stores.sqlite);
    return place;
}

void stores_load(const char *folder, Entries entries) {
    load_lmdb(folder, entries);
    load_sqlite(folder, entries);
}

Stores stores_open(const char *folder) {
    return (Stores){open_lmdb(folder, MDB_RDONLY),
                    open_sqlite(folder,
                                "PRAGMA mmap_size = 68719476736; PRAGMA cache_size = -4000000;"
                                "PRAGMA locking_mode = EXCLUSIVE; BEGIN",
                                "SELECT file, position FROM entries WHERE key = ?")};
}
