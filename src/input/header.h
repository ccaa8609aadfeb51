/* Matches the names of a file's columns with the table's, and finds the key among them. */
#ifndef ICEPIN_INPUT_HEADER_H
#define ICEPIN_INPUT_HEADER_H

#include "input/key_file.h"

/* Parts of a message. Each takes the argument that is defined below it. */
#define ASK_FOR_KEY "name the key columns with %s"
#define KEY_OPTION(file) key_advice(file, ADVICE_KEYS_COLUMNS)
#define ASK_FOR_MAPPING "say what the file calls it, %s"
#define MAPPING_OPTION(file, column)                                                               \
    advice_about((file)->context->front_end, ADVICE_KEYS_MAP_ONE, column).text

typedef struct Heading {
    const char *name;
    const Column *column; /* The table's column of that name, or NULL. */
} Heading;

typedef struct KeyHeader {
    Heading *items;
    size_t count;
} KeyHeader;

/* The fields of a schema that are not structs, at any depth of structs. */
MUST_CHECK icepin_status leaf_columns(const Field *schema, Arena *arena, Columns *out,
                                      icepin_error *error);

/* Sets the file's `nameable`, after any key that the caller gave. */
MUST_CHECK icepin_status header_list_nameable(KeyFile *file, icepin_error *error);

/* The column that has this name; or else the only one that has it but for letter case, spaces, '_'
 * and '-'; or else NULL. */
const Column *header_match(const KeyFile *file, Slice name);

/* Adds `lead` and the header's names to the message of a refusal. */
void header_show(KeyHeader header, const char *lead, icepin_error *error);

/* Settles the key if it is still open, and gives the place in the header of each of its parts. */
MUST_CHECK icepin_status header_place_key(KeyHeader header, KeyFile *file, const size_t **out,
                                          icepin_error *error);

#endif
