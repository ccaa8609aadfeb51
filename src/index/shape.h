/* What an index holds and in which order, in the columns of one schema of its table. */
#ifndef ICEPIN_INDEX_SHAPE_H
#define ICEPIN_INDEX_SHAPE_H

#include "column/column.h"
#include "index/metadata.h"

enum { FIELD_ID_TRANSFORM_VALUE = 2147483500, MOST_KEY_COLUMNS = 32 };

/* index_shape_make in types/registry.h gives one. */
typedef struct IndexShape {
    const struct IndexType *type;
    /* The keys as they are read from rows, and as entries have them. The two differ for a key that
     * is computed or a list: see key_expressions.h. */
    Columns row_keys;
    Columns keys;
    bool is_multivalued; /* By its type, or since a key is a list: a row has several entries. */
    Columns included;
    Columns order; /* What entries ascend by: transform_value, if there is one, and the keys. */
    /* The rest is for the type to set. */
    const char *transform; /* As a new metadata file spells it. */
    const Column *bundle; /* What an entry holds if it stands for many rows, or NULL: see type.h. */
    const char *language; /* That words are stemmed in, or NULL. */
    unsigned metric;      /* Of embeddings: a Metric of vectors/embedding.h. */
    /* Of the tables that its entries depend on, such as Unicode's, or NULL if there are none. */
    const char *unicode_version;
    Type value_type;     /* Of transform_value. Zeroed for none. */
    int32_t value_limit; /* If not 0, transform values are from 0 up to below this. */
    /* How many of the first key columns it computes anything from. The result depends on their
     * types, so the index cannot follow them from a date to a timestamp. */
    size_t computed_keys;
} IndexShape;

/* How many columns of the order come before the keys: 0 or 1. */
static inline size_t index_shape_lead(const IndexShape *shape) {
    return shape->order.count - shape->keys.count;
}

/* The place of the key that is this column of rows, unless that is a list, of which an entry has
 * only an element. Otherwise the count of the keys. */
static inline size_t index_shape_find_whole_key(const IndexShape *shape, const Column *column) {
    return column->field.type.kind == TYPE_LIST ? shape->keys.count
                                                : columns_find(shape->row_keys, column);
}

/* What the leaves call a column that they hold. */
static inline const Column *index_shape_entry_column(const IndexShape *shape,
                                                     const Column *column) {
    size_t place = index_shape_find_whole_key(shape, column);
    return place < shape->keys.count ? &shape->keys.items[place] : column;
}

MUST_CHECK icepin_status index_shape_entry_columns(const IndexShape *shape, Columns columns,
                                                   Arena *arena, Columns *out, icepin_error *error);

/* What an entry holds besides its key and its row. */
static inline Columns index_shape_values(const IndexShape *shape) {
    return shape->bundle ? (Columns){shape->bundle, 1} : shape->included;
}

/* The transform value at the start of a normalized key of the order, or else all of the key. */
Slice index_shape_transform_value(const IndexShape *shape, Slice key);

/* A leaf's columns: the keys, the values, transform_value if any, file_path and position. */
MUST_CHECK icepin_status index_shape_leaf_schema(const IndexShape *shape, Arena *arena, Field *out,
                                                 icepin_error *error);

/* The columns of a leaf that point at a row. With `leaf_file_id`, the dictionary ID of the path. */
extern const Column leaf_position, leaf_file_path, leaf_file_id;

#endif
