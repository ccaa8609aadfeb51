/* Reads a file of keys as people save them: a list, CSV in any common dialect, JSON Lines or
 * Parquet. Ambiguous input is an error that names the line. docs/key-files.md has the rules.
 *
 * For the sake of lookups, two things may be guessed, with a warning: which column is the key, if
 * nothing says so, and what some strings mean. icepin_table_delete refuses a stream for which
 * anything was guessed. */
#ifndef ICEPIN_KEYS_H
#define ICEPIN_KEYS_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How to read a string in a list or in CSV that looks escaped for a spreadsheet, such as '+1555. */
typedef enum icepin_key_escapes {
    ICEPIN_KEY_ESCAPES_UNKNOWN = 0, /* Such a string is an error. */
    ICEPIN_KEY_ESCAPES_NONE = 1,    /* Every string is the key as it stands. */
    ICEPIN_KEY_ESCAPES_FORMULAS = 2 /* The file was written with `escape_formulas`. */
} icepin_key_escapes;

typedef struct icepin_keys_options {
    size_t struct_size;
    /* A file to read through the context's storage or, with `data`, just its name in messages. */
    const char *path;
    /* The file's content, for standard input and pipes. `data` must not be NULL even if the content
     * is empty. It is not used after the call. */
    const void *data;
    size_t size;
    /* The table's key columns. They may be left out if the file's header names columns of the table
     * and nothing else. */
    const char *const *key_columns;
    size_t key_column_count;
    /* May be NULL. For each key column, its name in the file's header, or NULL if the file uses the
     * table's name. These names are plain text, without quotes. */
    const char *const *file_columns;
    icepin_key_escapes escapes;
    bool never_guess;     /* Fail, rather than guess and warn. */
    const char *encoding; /* Of a text file, as iconv names it. By default UTF-8. */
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
