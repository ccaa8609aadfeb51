/* Fields and schemas. A schema is a field of TYPE_STRUCT. Fields live in arenas, and do not change
 * once they are shared, so trees may share their branches. */
#ifndef ICEPIN_COLUMN_FIELD_H
#define ICEPIN_COLUMN_FIELD_H

#include "base/buffer.h"
#include "base/limits.h"
#include "column/value.h"

/* Iceberg's reserved field IDs. */
enum {
    FIELD_ID_NONE = -1,
    FIELD_ID_FILE = 2147483646, /* _file */
    FIELD_ID_POS = 2147483645,  /* _pos */
    FIELD_ID_DELETE_FILE_PATH = 2147483546,
    FIELD_ID_DELETE_POS = 2147483545,
    FIELD_ID_ROW_ID = 2147483540,
    FIELD_ID_LAST_UPDATED = 2147483539,
    FIELD_ID_DELETE_ROW = 2147483544,
    /* Our own uses of the reserved range. */
    FIELD_ID_KEY_NUMBER = 2147483499, /* _key */
    FIELD_ID_POSTINGS = 2147483498,
    FIELD_ID_SCORE = 2147483497, /* _score */
    FIELD_ID_CODES = 2147483496,
    FIELD_ID_DISTANCE = 2147483495 /* _distance */
};

/* Whoever builds a schema from input refuses a deeper one, so that others may recurse freely. */
enum { FIELD_MOST_DEPTH = NESTING_CEILING };

/* For such a builder, whose root has the depth 0. */
static inline MUST_CHECK icepin_status field_check_depth(size_t depth, icepin_error *error) {
    return limit_check(&highest_limits, LIMIT_NESTING, "the schema nests at least", depth, error);
}

typedef struct Field {
    const char *name;
    int32_t id;
    bool required;
    Type type;
    struct Field *children;
    size_t child_count;
    /* What rows from before the field hold; NULL for null. Any value on a struct means that it is
     * present, with the defaults of its own fields. */
    const Value *initial_default;
    /* In the schema of a file: which of its reader's nodes this is. Copies of the field keep it. */
    uint32_t source;
    Calendar calendar;   /* In the schema of a file. */
    bool is_int96;       /* Likewise. Such a timestamp does not say whether it has a zone. */
    bool as_views;       /* In the schema of a result: see string_view.h. */
    const char *meaning; /* What the type leaves unsaid, or NULL: see meaning.h. */
    const struct Computation *computation; /* NULL unless it is computed: see computed.h. */
} Field;

/* The way from a schema down to a field: the child to take at each level. */
typedef struct FieldPath {
    uint32_t steps[FIELD_MOST_DEPTH];
    size_t depth;
} FieldPath;

static inline bool field_paths_equal(const FieldPath *a, const FieldPath *b) {
    return a->depth == b->depth && memcmp(a->steps, b->steps, a->depth * sizeof *a->steps) == 0;
}

/* The child with exactly this name, or NULL. */
const Field *field_child(const Field *parent, const char *name);

/* At all depths. */
size_t field_count_below(const Field *field);
size_t field_count_primitives(const Field *field);

/* Searches structs, but not lists or maps. NULL if there is no such field. `path` may be NULL. */
const Field *field_find_id(const Field *schema, int32_t id, FieldPath *path);

/* A reader may add a last column of its own, which no message offers to the user. */
#define HIDDEN_COLUMN_PREFIX "_icepin_"

/* Finds a column as a person wrote it. `a.b` reaches into a struct, unless a column has that very
 * name, and a part in "double quotes" may hold dots. Each part matches exactly, or else in any
 * letter case where only one field fits. The error suggests the nearest name. `path` may be NULL.
 */
MUST_CHECK icepin_status field_find_name(const Field *schema, const char *name, const Field **out,
                                         FieldPath *path, icepin_error *error);

/* The names along `path`, joined by dots. */
MUST_CHECK icepin_status field_path_name(const Field *schema, const FieldPath *path, Arena *arena,
                                         const char **out, icepin_error *error);

/* The field at the end of `path` as a column of its own: named with dots, and optional if any
 * struct above it is. */
MUST_CHECK icepin_status field_flatten(const Field *schema, const FieldPath *path, Arena *arena,
                                       Field *out, icepin_error *error);

/* Whether two trees have the same names, IDs, types, meanings and nullability. Their roots' names
 * may differ.
 */
bool field_equal(const Field *a, const Field *b);

/* Puts bytes that are the same for two trees exactly if they are equal. */
void field_put_signature(const Field *field, Buffer *out);

/* Copies the whole tree, with its names and defaults. The copy is of a stored field. */
MUST_CHECK icepin_status field_copy(const Field *field, Arena *arena, Field *out,
                                    icepin_error *error);

static inline Field field_struct(Field *children, size_t count) {
    return (Field){.name = "",
                   .id = FIELD_ID_NONE,
                   .required = true,
                   .type.kind = TYPE_STRUCT,
                   .children = children,
                   .child_count = count};
}

/* What a key for the field is: a value of its own type, or for a list an element. */
static inline Field field_as_key(const Field *field) {
    if (field->type.kind != TYPE_LIST)
        return *field;
    Field element = *field->children;
    element.name = field->name;
    return element;
}

static inline Type key_type(const Field *field) {
    return field->type.kind == TYPE_LIST ? field->children->type : field->type;
}

/* The widths of its primitives together, which even nulls take in memory. */
size_t field_fixed_bytes(const Field *field);

/* Holds a schema that has been built to the limits on columns and on nesting. */
MUST_CHECK icepin_status field_check_limits(const Field *schema, const Limits *limits,
                                            icepin_error *error);

#endif
