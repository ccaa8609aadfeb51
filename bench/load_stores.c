/* Fills LMDB and SQLite with the entries of an index. */
#include <stdlib.h>

#include "stores.h"

int main(int count, char **arguments) {
    if (count != 3)
        die("usage: load_stores ENTRIES_FOLDER STORES_FOLDER");
    Entries entries = entries_open(arguments[1]);
    stores_load(arguments[2], entries);
    free(entries.paths);
    return 0;
}
