/* Taking schemas and arrays in through Arrow's C data interface, by copying them.
 *
 * Where Arrow has several layouts or units for one of our types, they are converted without loss.
 * Other types are ICEPIN_UNSUPPORTED. Nothing here releases what it reads. */
#ifndef ICEPIN_COLUMN_ARROW_IMPORT_H
#define ICEPIN_COLUMN_ARROW_IMPORT_H

#include "column/arrow_format.h"
#include "column/vector.h"
#include "icepin/arrow.h"

/* How the arrays of one schema hold their values. */
typedef struct ArrowLayout {
    ArrowForm form;
    struct ArrowLayout *children; /* One for each child of the field, or that of the dictionary. */
} ArrowLayout;

/* Both results last as long as `arena`. */
MUST_CHECK icepin_status arrow_import_schema(const struct ArrowSchema *schema, Arena *arena,
                                             Field *field, ArrowLayout *layout,
                                             icepin_error *error);

/* Appends `count` rows of `array`, from `start`, to a vector of the field that came with `layout`.
 * Lengths, offsets and dictionary indexes are checked, but an array does not tell the sizes of its
 * buffers, so those are trusted. */
MUST_CHECK icepin_status arrow_import_rows(const ArrowLayout *layout,
                                           const struct ArrowArray *array, size_t start,
                                           size_t count, Vector *vector, icepin_error *error);

/* Takes the schema of a stream, as arrow_import_schema does. */
MUST_CHECK icepin_status arrow_import_stream_schema(struct ArrowArrayStream *stream, Arena *arena,
                                                    Field *field, ArrowLayout *layout,
                                                    icepin_error *error);

/* Replaces the content of `batch`, a vector of that field, with the stream's next rows. It is left
 * empty only at the stream's end. */
MUST_CHECK icepin_status arrow_import_next(struct ArrowArrayStream *stream,
                                           const ArrowLayout *layout, Vector *batch,
                                           icepin_error *error);

#endif
