/* Building and printing the command's own JSON. Running out of memory ends the process. */
#ifndef ICEPIN_CLI_JSON_H
#define ICEPIN_CLI_JSON_H

#include "base/json.h"
#include "console.h"

/* A string, or a null for NULL. Text that is not UTF-8 has its bad bytes spelled out. */
json_t *json_of_text(const char *text);
json_t *json_of_texts(const char *const *texts, size_t count);

/* These take over the value. */
void json_put(json_t *object, const char *name, json_t *value);
void json_add(json_t *array, json_t *value);

void json_put_count(json_t *object, const char *name, uint64_t count);
void json_put_property(json_t *object, const icepin_property *property);

/* An icepin_name_callback that adds to a JSON array, or with NULL prints a line. */
icepin_status json_add_or_print(void *array, const char *text, icepin_error *error);

/* These take over the value too. A result is indented; the others are one line, of results or on
 * standard error. */
void json_print_result(json_t *json);
void json_print_line(json_t *json);
void json_print_note(json_t *json);

#endif
