/* A Parquet file's schema as a tree of fields, with lists and maps of every legacy shape made
 * regular, and the levels by which each field is put together from the columns under it. */
#ifndef ICEPIN_PARQUET_SCHEMA_H
#define ICEPIN_PARQUET_SCHEMA_H

#include "column/field.h"
#include "parquet/thrift.h"

/* What turns a stored value into one of its field's type. */
typedef enum Conversion {
    CONVERSION_NONE,
    CONVERSION_NARROW,           /* INT32 to 8 or 16 bits. */
    CONVERSION_INTEGER_DECIMAL,  /* INT32 or INT64 to 128 bits. */
    CONVERSION_BYTES_DECIMAL,    /* Big-endian bytes to 128 bits. */
    CONVERSION_MILLISECOND_TIME, /* INT32 to microseconds. */
    CONVERSION_INT96             /* A Julian day and nanoseconds to microseconds. */
} Conversion;

/* A field's place in the levels. Field.source is the number of its node. */
typedef struct ParquetNode {
    /* An entry repeated at this level or less starts a new value of the field, */
    uint8_t repetition;
    uint8_t exists;  /* provided that it is defined to this level: the list around is not empty. */
    uint8_t defined; /* From this level on, the value is not null. */
    uint32_t column; /* Of a primitive field. */
} ParquetNode;

/* A leaf of the schema. */
typedef struct ParquetColumn {
    const char *name;
    Type type;
    ParquetNode levels;
    PhysicalType physical;
    size_t width; /* Of a stored value; 0 for byte arrays, and 1 for booleans. */
    Conversion conversion;
    const char *unsupported; /* Why it cannot be read, or NULL. Other columns still can. */
    bool has_order;          /* The footer says that its bounds are in the order of its type. */
    bool order_is_foreign;   /* Its stored type has no order, or not that of `type`. */
    bool is_json;            /* A string that Arrow reads as a type of its own. */
    bool is_retyped;         /* The footer's metadata gives its type, and not its annotation. */
} ParquetColumn;

typedef struct ParquetSchema {
    Field root;
    ParquetNode *nodes;
    ParquetColumn *columns;
    size_t column_count;
} ParquetSchema;

/* Reads the list of SchemaElement that `thrift` stands at. */
MUST_CHECK icepin_status parquet_schema_parse(Thrift *thrift, ThriftType type, const Limits *limits,
                                              Arena *arena, ParquetSchema *out,
                                              icepin_error *error);

#endif
