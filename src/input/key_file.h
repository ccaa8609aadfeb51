/* src/input reads files of keys.
 *
 * Text goes through encoding.h (to UTF-8), layout.h (the header and the separator), records.h (the
 * cells) and cell.h (their values). Parquet needs only its types converted. Both find their key
 * columns by header.h, and put their keys into the KeyFile of this header.
 *
 * No step guesses: what could be read in two ways is an error that says how to settle it. */
#ifndef ICEPIN_INPUT_KEY_FILE_H
#define ICEPIN_INPUT_KEY_FILE_H

#include "column/arrow_export.h"
#include "column/column.h"
#include "icepin/table.h"

/* FAIL, for a fault in a line of the file. */
#define FAIL_AT(error, line, format, ...)                                                          \
    FAIL(error, ICEPIN_INVALID_ARGUMENT, "line %zu: " format, line, __VA_ARGS__)

enum { KEY_BATCH_ROWS = 65536 };

typedef struct KeyFile {
    icepin_context *context;
    Arena arena;

    /* These serve only while the file is read. */
    icepin_table *table;
    const Field *table_schema;
    const char *name;
    Columns key; /* Empty until it is known. */
    Recycler *recycler;
    Vector batch; /* A reader appends to each child, and then commits. */

    Field schema;
    Buffer arrays; /* A struct ArrowArray for each finished batch. */
    size_t arrays_taken;
} KeyFile;

MUST_CHECK icepin_status key_file_open(icepin_context *context, KeyFile **out, icepin_error *error);

/* Settles the key, once. */
MUST_CHECK icepin_status key_file_set_key(KeyFile *file, Columns key, icepin_error *error);

MUST_CHECK icepin_status key_file_name_key(KeyFile *file, const char *const *names, size_t count,
                                           icepin_error *error);

/* Counts the keys that were appended to the batch's children. */
MUST_CHECK icepin_status key_file_commit(KeyFile *file, size_t count, icepin_error *error);

/* Turns the file into a stream of its keys, or on failure closes it. */
MUST_CHECK icepin_status key_file_export(KeyFile *file, struct ArrowArrayStream *out,
                                         icepin_error *error);

/* `file` may be NULL. */
void key_file_close(KeyFile *file);

static inline const Field *key_field(const KeyFile *file, size_t part) {
    return &file->key.items[part].field;
}

#endif
