/* Values as JSON: the rows of JSON Lines, and the nested cells of the other text formats. */
#ifndef ICEPIN_OUTPUT_JSONL_H
#define ICEPIN_OUTPUT_JSONL_H

#include "output/printer.h"

/* The names of a field and of those under it, escaped once for all rows. */
typedef struct JsonNames {
    Slice label; /* What stands before the field's value in an object. */
    struct JsonNames *children;
} JsonNames;

/* Those of the printer's schema, in its arena. */
MUST_CHECK icepin_status jsonl_prepare_names(Printer *printer, JsonNames **out,
                                             icepin_error *error);

void jsonl_put_value(Printer *printer, const JsonNames *names, const Vector *vector, size_t row,
                     Buffer *out);

#endif
