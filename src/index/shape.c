#include "index/shape.h"

#include "column/computed.h"
#include "column/key.h"

const Column leaf_position = {{"position", FIELD_ID_DELETE_POS, true, {TYPE_INT64}}};
const Column leaf_file_path = {{"file_path", FIELD_ID_DELETE_FILE_PATH, true, {TYPE_STRING}}};
const Column leaf_file_id = {{"file_path", FIELD_ID_DELETE_FILE_PATH, true, {TYPE_INT32}}};

icepin_status index_shape_entry_columns(const IndexShape *shape, Columns columns, Arena *arena,
                                        Columns *out, icepin_error *error) {
    Column *stored;
    TRY(ARENA_NEW(arena, stored, columns.count, error));
    for (size_t i = 0; i < columns.count; i++)
        stored[i] = *index_shape_entry_column(shape, &columns.items[i]);
    *out = (Columns){stored, columns.count};
    return ICEPIN_OK;
}

Slice index_shape_transform_value(const IndexShape *shape, Slice key) {
    return index_shape_lead(shape) == 0
               ? key
               : (Slice){key.data, key_size(shape->order.items->field.type, key)};
}

/* Readers go by field ID, but many cannot open a file in which two columns have one name. */
static icepin_status add_columns(Field *schema, Columns columns, Arena *arena,
                                 icepin_error *error) {
    for (size_t i = 0; i < columns.count; i++) {
        Field field = columns.items[i].field;
        while (field_child(schema, field.name))
            TRY(arena_format(arena, &field.name, error, "%s_", field.name));
        schema->children[schema->child_count++] = field;
    }
    return ICEPIN_OK;
}

icepin_status index_shape_leaf_schema(const IndexShape *shape, Arena *arena, Field *out,
                                      icepin_error *error) {
    Columns parts[] = {shape->keys,
                       index_shape_values(shape),
                       {shape->order.items, index_shape_lead(shape)},
                       {&leaf_file_path, 1},
                       {&leaf_position, 1}};
    *out = field_struct(NULL, 0);
    TRY(ARENA_NEW(arena, out->children, shape->order.count + index_shape_values(shape).count + 2,
                  error));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY(add_columns(out, parts[i], arena, error));
    return ICEPIN_OK;
}
