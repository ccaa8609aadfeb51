/* Iceberg's JSON for schemas and for single values. */
#ifndef ICEPIN_ICEBERG_SCHEMA_H
#define ICEPIN_ICEBERG_SCHEMA_H

#include "base/json.h"
#include "column/field.h"

/* A list's child is named "element", and a map's "entries", with "key" and "value" under it. The
 * primitive types that only plain Parquet files have are read and written too. */
MUST_CHECK icepin_status schema_from_json(const json_t *json, Arena *arena, Field *out,
                                          icepin_error *error);

/* The caller owns `*out`. It holds only what a Field does: no doc, write default or CRS. */
MUST_CHECK icepin_status schema_to_json(const Field *schema, const Allocator *allocator,
                                        json_t **out, icepin_error *error);

/* Reads a primitive value, or a null of any type. Bytes are copied to `arena`. */
MUST_CHECK icepin_status value_from_json(Type type, const json_t *json, Arena *arena, Value *out,
                                         icepin_error *error);

/* The caller owns `*out`. NaN and the infinities become strings. */
MUST_CHECK icepin_status value_to_json(Type type, Value value, const Allocator *allocator,
                                       json_t **out, icepin_error *error);

#endif
