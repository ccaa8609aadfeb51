#include "column/arrow_import.h"
#include "column/meaning.h"

static Slice next_sized(const uint8_t **at) {
    Slice bytes = {*at + sizeof(uint32_t), load_u32(*at)};
    *at = bytes.data + bytes.size;
    return bytes;
}

/* The value under `key`, which is empty if there is none. */
static Slice find_metadata(const struct ArrowSchema *schema, const char *key) {
    if (!schema->metadata)
        return (Slice){0};
    const uint8_t *at = (const uint8_t *)schema->metadata + sizeof(uint32_t);
    for (int32_t pairs = (int32_t)load_u32(schema->metadata); pairs > 0; pairs--) {
        Slice name = next_sized(&at), value = next_sized(&at);
        if (slice_equal(name, slice_of(key)))
            return value;
    }
    return (Slice){0};
}

static int32_t find_field_id(const struct ArrowSchema *schema) {
    Slice digits = find_metadata(schema, ARROW_KEY_FIELD_ID);
    int64_t id = 0;
    for (size_t i = 0; i < digits.size; i++) {
        id = id * 10 + (digits.data[i] - '0');
        if (digits.data[i] < '0' || digits.data[i] > '9' || id > INT32_MAX)
            return FIELD_ID_NONE;
    }
    return digits.size > 0 ? (int32_t)id : FIELD_ID_NONE;
}

static icepin_status refuse_schema(const char *cause, icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the Arrow schema is not valid: %s", cause);
}

static icepin_status import_field(const struct ArrowSchema *schema, size_t depth, Arena *arena,
                                  Field *field, ArrowLayout *layout, icepin_error *error);

static icepin_status import_children(const struct ArrowSchema *schema, size_t depth, Arena *arena,
                                     Field *field, ArrowLayout *layout, icepin_error *error) {
    int64_t count = schema->n_children;
    bool fits =
        field->type.kind == TYPE_STRUCT ? count >= 0 : count == type_is_repeated(field->type);
    if (!fits || (count > 0 && !schema->children))
        return refuse_schema("a type has the wrong number of children", error);
    field->child_count = (size_t)count;
    TRY(ARENA_NEW(arena, field->children, field->child_count, error));
    TRY(ARENA_NEW(arena, layout->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(import_field(schema->children[i], depth + 1, arena, &field->children[i],
                         &layout->children[i], error));
    if (field->type.kind != TYPE_MAP)
        return ICEPIN_OK;
    Field *entry = field->children;
    if (entry->type.kind != TYPE_STRUCT || entry->child_count != 2)
        return refuse_schema("a map's child is not a struct of a key and a value", error);
    entry->required = entry->children[0].required = true;
    return ICEPIN_OK;
}

/* Fills in the type and the children of `field`. */
static icepin_status import_type(const struct ArrowSchema *schema, size_t depth, Arena *arena,
                                 Field *field, ArrowLayout *layout, icepin_error *error) {
    TRY(field_check_depth(depth, error));
    if (!schema->format)
        return refuse_schema("a field has no format", error);
    icepin_status status = arrow_format_parse(schema->format, &layout->form, error);
    if (status != ICEPIN_OK) {
        error_add_prefix(error, "column '%s'", field->name);
        return status;
    }
    field->type = layout->form.type;
    if (!schema->dictionary)
        return import_children(schema, depth, arena, field, layout, error);
    if (!type_is_integer(layout->form.type))
        return refuse_schema("a dictionary's indexes are not integers", error);
    layout->form.storage = ARROW_DICTIONARY;
    TRY(ARENA_NEW(arena, layout->children, 1, error));
    return import_type(schema->dictionary, depth + 1, arena, field, layout->children, error);
}

static icepin_status import_meaning(const struct ArrowSchema *schema, Arena *arena, Field *field,
                                    icepin_error *error) {
    Slice ours = find_metadata(schema, ARROW_KEY_TYPE);
    const char *spelled;
    Type type;
    TRY(meaning_read_extension(field, find_metadata(schema, ARROW_KEY_EXTENSION),
                               find_metadata(schema, ARROW_KEY_EXTENSION_METADATA), arena, error));
    if (ours.size == 0 || field->type.alias != ALIAS_NONE)
        return meaning_read_doc(field, find_metadata(schema, ARROW_KEY_MEANING), arena, error);
    TRY(ARENA_COPY(arena, spelled, ours.data, ours.size, error));
    if (!type_parse(spelled, &type) || type.kind != field->type.kind)
        return ICEPIN_OK;
    field->type.alias = type.alias;
    return meaning_read_type(field, spelled, arena, error);
}

static icepin_status import_field(const struct ArrowSchema *schema, size_t depth, Arena *arena,
                                  Field *field, ArrowLayout *layout, icepin_error *error) {
    if (!schema || !schema->release)
        return refuse_schema("a field is missing, or has been released", error);
    *layout = (ArrowLayout){0};
    *field =
        (Field){.id = find_field_id(schema), .required = !(schema->flags & ARROW_FLAG_NULLABLE)};
    TRY(arena_text(arena, schema->name ? schema->name : "", &field->name, error));
    TRY(import_type(schema, depth, arena, field, layout, error));
    if (field->type.kind == TYPE_FIXED && field->type.length == 16 &&
        slice_equal(find_metadata(schema, ARROW_KEY_EXTENSION), slice_of(ARROW_EXTENSION_UUID)))
        field->type = (Type){.kind = TYPE_UUID};
    return import_meaning(schema, arena, field, error);
}

icepin_status arrow_import_schema(const struct ArrowSchema *schema, Arena *arena, Field *field,
                                  ArrowLayout *layout, icepin_error *error) {
    TRY(import_field(schema, 0, arena, field, layout, error));
    return meaning_read_geoparquet(field, find_metadata(schema, ARROW_KEY_GEOPARQUET), arena,
                                   error);
}

icepin_status arrow_import_stream_schema(struct ArrowArrayStream *stream, Arena *arena,
                                         Field *field, ArrowLayout *layout, icepin_error *error) {
    struct ArrowSchema schema = {0};
    int code = stream->get_schema(stream, &schema);
    if (code != 0)
        return icepin_stream_error(stream, code, error);
    icepin_status status = arrow_import_schema(&schema, arena, field, layout, error);
    if (schema.release)
        schema.release(&schema);
    return status;
}
