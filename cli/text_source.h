/* The options for a source of CSV or JSON Lines, and sources that are pipes. */
#ifndef ICEPIN_CLI_TEXT_SOURCE_H
#define ICEPIN_CLI_TEXT_SOURCE_H

#include "arguments.h"

/* A zeroed one may be freed. It must not move. */
typedef struct TextArguments {
    icepin_text_options options;
    char *schema_json; /* The content of --schema, if that names a file. */
    int descriptor;
} TextArguments;

Outcome text_arguments_parse(const Arguments *arguments, TextArguments *out);

/* If `*source` is "-" or a pipe, has the options read that, and leaves a name for messages. */
icepin_status text_arguments_open_pipe(const Arguments *arguments, TextArguments *text,
                                       const char **source, icepin_error *error);

void text_arguments_say_inferred(const TextArguments *text, icepin_table *table);

void text_arguments_free(TextArguments *text);

#endif
