/* How a schema is laid out in a Parquet file, as Iceberg's specification maps its types. */
#ifndef ICEPIN_PARQUET_WRITER_SCHEMA_H
#define ICEPIN_PARQUET_WRITER_SCHEMA_H

#include "parquet/encode.h"
#include "parquet/thrift_writer.h"

/* One field on the way from the schema down to a primitive column. */
typedef struct LeafStep {
    const Field *field;
    const char *name; /* In the file. */
    size_t child;     /* Its place among its parent's children. */
    bool optional;
} LeafStep;

/* A primitive column. */
typedef struct WriterLeaf {
    const LeafStep *steps;
    size_t depth;
    const char *name; /* With dots, for messages. */
    Type type;
    uint32_t most_definition;
    uint32_t most_repetition;
} WriterLeaf;

/* Appends a WriterLeaf to `leaves` for each primitive column, in the file's order. */
MUST_CHECK icepin_status writer_schema_list_leaves(const Field *schema, Arena *arena,
                                                   Buffer *leaves, icepin_error *error);

/* Puts the list of SchemaElement. */
void writer_schema_put(const Field *schema, ThriftWriter *parent, int id);

/* Puts the list of the names that lead to a column. */
void writer_schema_put_path(const WriterLeaf *leaf, ThriftWriter *parent, int id);

PhysicalType stored_type(Type type);

/* Whether a value has the same bytes in a file as in a vector. */
bool is_stored_as_held(Type type);

/* Turns values in the layout of vectors into those of their stored type, except that a boolean
 * stays a byte. They move to `scratch` only where the two differ. */
MUST_CHECK icepin_status stored_values(Type type, DenseValues *values, Buffer *scratch,
                                       icepin_error *error);

/* Appends one value in the same way. */
void stored_value_put(Type type, Value value, Buffer *out);

#endif
