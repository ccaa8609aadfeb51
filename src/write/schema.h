/* Making and extending the schema of a table from that of rows or files. */
#ifndef ICEPIN_WRITE_SCHEMA_H
#define ICEPIN_WRITE_SCHEMA_H

#include "catalog/commit.h"

typedef struct SchemaMaker {
    Arena *arena;
    int format_version;
    int32_t last_id;      /* New fields are numbered on from it. */
    bool all_optional;    /* But for the keys of maps. */
    bool promotes;        /* Columns that exist may get a wider type. */
    bool is_callers_json; /* The schema goes to the catalog as the caller has spelled it. */
} SchemaMaker;

/* Copies a field with new IDs, and widens the types that Iceberg lacks. */
MUST_CHECK icepin_status table_schema_adopt(SchemaMaker *maker, const Field *given, Field *out,
                                            icepin_error *error);

/* Takes from a struct, at any depth, the columns of only nulls that `first` lacks. Before version 3
 * a table has no type for them. `first` may be NULL. */
MUST_CHECK icepin_status table_schema_drop_nulls(Field *given, const Field *first, Arena *arena,
                                                 icepin_error *error);

/* Changes a schema's JSON, of which `schema` is the parsed form: it adds the columns that only
 * `given` has, and may promote those that it has in a wider type, where Iceberg allows that. */
MUST_CHECK icepin_status table_schema_extend(SchemaMaker *maker, const Field *schema,
                                             const Field *given, json_t *json, icepin_error *error);

/* Whether Iceberg lets a column of one type become one of the other, which differs. */
bool type_promotes(Type from, Type to);

/* The JSON of the table's current schema, on loan. */
json_t *table_schema_json(const LoadedTable *table);

#endif
