/* One element of a footer's schema, and the type that its annotations give it. */
#ifndef ICEPIN_PARQUET_ANNOTATION_H
#define ICEPIN_PARQUET_ANNOTATION_H

#include "parquet/schema.h"

typedef struct SchemaElement {
    Slice name;
    int32_t id;
    int32_t physical; /* -1 for a group. */
    int32_t length;
    Repetition repetition;
    size_t child_count;
    ConvertedType converted;
    /* The logical type, or else the one that the converted type stands for. */
    LogicalType logical;
    int32_t precision;
    int32_t scale;
    int32_t bits;
    bool is_signed;
    bool utc;
    int unit; /* A TimeUnit, if it is one that we know. */
    Slice crs;
    int32_t edges;
} SchemaElement;

SchemaElement schema_element_parse(Thrift *thrift);

/* Fills in the type, the width and the conversion of a leaf. An annotation that is unknown, or that
 * does not fit the stored type, is passed over. */
MUST_CHECK icepin_status schema_element_describe(const SchemaElement *element,
                                                 ParquetColumn *column, icepin_error *error);

#endif
