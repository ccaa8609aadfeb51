/* Reading the rows of an Avro data file into vectors, from first to last. */
#ifndef ICEPIN_AVRO_READER_H
#define ICEPIN_AVRO_READER_H

#include "column/vector.h"
#include "storage/storage.h"

/* It serves one thread. After a failure it can only be closed. */
typedef struct AvroReader AvroReader;

/* `input` must stay open, and where it is, until the reader is closed. */
MUST_CHECK icepin_status avro_reader_open(const Input *input, AvroReader **out,
                                          icepin_error *error);

/* The file's own schema, on loan until the reader is closed. IDs that the file does not give are
 * FIELD_ID_NONE, and enums are strings. */
const Field *avro_reader_schema(const AvroReader *reader);

/* Appends up to `count` rows, and fewer only at the end of the file. The field of `batch` says what
 * is read: it is a copy of the file's schema from which any children, at any depth, may have been
 * left out. The others keep their order, their type and their `source`. */
MUST_CHECK icepin_status avro_reader_read(AvroReader *reader, size_t count, Vector *batch,
                                          size_t *read, icepin_error *error);

/* Passes over up to `count` rows, and fewer only at the end of the file. Whole blocks are not
 * decompressed, so this is also the way to count rows. */
MUST_CHECK icepin_status avro_reader_skip(AvroReader *reader, uint64_t count, uint64_t *skipped,
                                          icepin_error *error);

/* `reader` may be NULL. */
void avro_reader_close(AvroReader *reader);

#endif
