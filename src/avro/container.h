/* Avro's container files: a header, then blocks of records, each compressed on its own.
 *
 * A container holds a window on the file, of a megabyte or one block, and one block decompressed.
 * It can be opened on file after file, and keeps its memory and its schema from one to the next. It
 * serves one thread. Errors leave the naming of the file to the caller. */
#ifndef ICEPIN_AVRO_CONTAINER_H
#define ICEPIN_AVRO_CONTAINER_H

#include "avro/decoder.h"
#include "base/codec.h"
#include "storage/storage.h"

enum { AVRO_SYNC_SIZE = 16 };

typedef struct AvroContainer {
    AvroNode schema; /* On loan until the next open. */
    /* The container's own. */
    Arena schema_arena;
    Slice schema_text;
    const Input *input;
    Codec codec;
    Codecs codecs;
    uint8_t sync[AVRO_SYNC_SIZE];
    Buffer window;
    uint64_t window_start;
    uint64_t block_start;
    uint64_t block_end; /* Where the next sync marker stands. */
    Buffer block;
} AvroContainer;

AvroContainer avro_container_make(const Allocator *allocator);
void avro_container_free(AvroContainer *container);

/* Reads the header. `input` must stay open while blocks are read. */
MUST_CHECK icepin_status avro_container_open(AvroContainer *container, const Input *input,
                                             icepin_error *error);

/* A value from the header, whose `data` is NULL if there is none. It can be asked for, and is on
 * loan, until the first avro_container_next. */
Slice avro_container_metadata(const AvroContainer *container, const char *key);

/* Moves to the next block, without decompressing it. `*record_count` is 0 after the last. */
MUST_CHECK icepin_status avro_container_next(AvroContainer *container, size_t *record_count,
                                             icepin_error *error);

/* Gives the records of the present block, on loan until the next. */
MUST_CHECK icepin_status avro_container_decode(AvroContainer *container, AvroDecoder *out,
                                               icepin_error *error);

/* Reads one record of the container's schema. */
typedef icepin_status (*AvroRecordReader)(void *state, AvroDecoder *decoder, icepin_error *error);

/* Calls `read` for each record of a file that was just opened. */
MUST_CHECK icepin_status avro_container_for_each(AvroContainer *container, AvroRecordReader read,
                                                 void *state, icepin_error *error);

/* Opens the file, calls `read` for each record, and closes the file again. */
MUST_CHECK icepin_status avro_container_read_file(AvroContainer *container, Io io, const char *path,
                                                  AvroRecordReader read, void *state,
                                                  icepin_error *error);

/* Fails unless the records of a block took up exactly its bytes. */
MUST_CHECK icepin_status avro_container_check_end(AvroDecoder *decoder, icepin_error *error);

#endif
