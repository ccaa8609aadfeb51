/* The records of manifests and manifest lists, read and written whole. One table of slots gives a
 * record's schema, writes it, and reads it from any other writer's schema by field IDs. */
#ifndef ICEPIN_ICEBERG_RECORD_H
#define ICEPIN_ICEBERG_RECORD_H

#include "avro/writer.h"

typedef enum SlotKind {
    SLOT_BOOLEAN,
    SLOT_INT,
    SLOT_LONG,
    SLOT_STRING,
    SLOT_BYTES,
    SLOT_LIST,    /* Of values of its one item. */
    SLOT_MAP,     /* Its items are the key and the value. */
    SLOT_RECORDS, /* A list of records of its items. */
    SLOT_NESTED   /* A record that the caller reads and writes. */
} SlotKind;

typedef enum SlotUse { SLOT_REQUIRED, SLOT_OPTIONAL, SLOT_FROM_VERSION_3 } SlotUse;

/* A table of them ends with one that has no name. */
typedef struct RecordSlot {
    const char *name;
    int32_t id;
    SlotKind kind;
    SlotUse use;
    const struct RecordSlot *items;
    int32_t element_id; /* Of SLOT_RECORDS. */
} RecordSlot;

/* The value in a slot. A zeroed one is null. */
typedef struct RecordCell {
    bool is_set;
    int64_t number;
    Slice bytes;          /* Of a list, a map or a record: all of its encoding. */
    const AvroNode *node; /* Of a SLOT_NESTED that was read: the schema of those bytes. */
} RecordCell;

static inline RecordCell cell_of_number(int64_t number) {
    return (RecordCell){.is_set = true, .number = number};
}

static inline RecordCell cell_of_bytes(Slice bytes) {
    return (RecordCell){.is_set = true, .bytes = bytes};
}

/* Takes over `nested`, the type of the one SLOT_NESTED. NULL if memory runs out. */
json_t *record_schema(const char *name, const RecordSlot *slots, int32_t format_version,
                      json_t *nested);

void record_put(Buffer *out, const RecordSlot *slots, int32_t format_version,
                const RecordCell *cells);

/* The first required slot that is null, or NULL. */
const RecordSlot *record_gap(const RecordSlot *slots, const RecordCell *cells);

/* Bytes point into the input or into `arena`. */
MUST_CHECK icepin_status record_read(AvroDecoder *decoder, const AvroNode *record,
                                     const RecordSlot *slots, Arena *arena, RecordCell *cells,
                                     icepin_error *error);

/* Makes a cell of `count` encoded items, and empties `items`. */
MUST_CHECK icepin_status cell_of_items(Buffer *items, size_t count, Arena *arena, RecordCell *out,
                                       icepin_error *error);

#endif
