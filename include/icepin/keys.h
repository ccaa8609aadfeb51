/* Reads a file of keys as people save them: a list, CSV in any common dialect, JSON Lines or
 * Parquet. What could be read in two ways is an error that names the line. docs/key-files.md has
 * the rules.
 *
 * For a lookup a few things are guessed, with a warning: the key, if nothing settles it, and what
 * some strings mean. icepin_table_delete refuses a stream that rests on such a guess. */
#ifndef ICEPIN_KEYS_H
#define ICEPIN_KEYS_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a string of a list or of CSV means if it looks escaped for a spreadsheet, as '+1555 does. */
typedef enum icepin_key_escapes {
    ICEPIN_KEY_ESCAPES_UNKNOWN = 0, /* It is an error. */
    ICEPIN_KEY_ESCAPES_NONE = 1,    /* Every string is the key as it stands. */
    ICEPIN_KEY_ESCAPES_FORMULAS = 2 /* The file was written with `escape_formulas`. */
} icepin_key_escapes;

typedef struct icepin_keys_options {
    size_t struct_size;
    /* A file to read through the context's storage or, with `data`, just its name in messages. */
    const char *path;
    /* The content, for standard input and pipes. Empty content too needs a `data` that is not
     * NULL. It is not used after the call. */
    const void *data;
    size_t size;
    /* The table's columns that the keys are of. They may be left out if the file's header names
     * columns of the table and nothing else. */
    const char *const *key_columns;
    size_t key_column_count;
    /* May be NULL. For each key column, what the file's header calls it, or NULL if that is the
     * table's name for it. These names are plain text, without quotes. */
    const char *const *file_columns;
    icepin_key_escapes escapes;
    bool never_guess;     /* Fail, rather than guess and warn. */
    const char *encoding; /* Of text, as iconv names it. By default UTF-8. */
} icepin_keys_options;

#define ICEPIN_KEYS_OPTIONS_INIT ICEPIN_INIT(icepin_keys_options)

/* Reads and checks the whole file. The stream has a nullable column for each key column, with the
 * table's type and its dotted name. The keys are in the file's order, repeats included. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_keys_read(icepin_table *table,
                                                            const icepin_keys_options *options,
                                                            struct ArrowArrayStream *out,
                                                            icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
