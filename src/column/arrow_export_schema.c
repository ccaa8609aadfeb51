#include <stdio.h>

#include "base/context.h"
#include "column/arrow_export.h"
#include "column/arrow_format.h"

/* All that one ArrowSchema points to, in one block. The links to the children follow the children,
 * and the name and the metadata follow those. */
typedef struct SchemaNode {
    icepin_context *context;
    ArrowFormat format;
    struct ArrowSchema children[];
} SchemaNode;

static void release_schema(struct ArrowSchema *schema) {
    SchemaNode *node = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (node->children[i].release)
            node->children[i].release(&node->children[i]);
    icepin_context *context = node->context;
    memory_release(&context->allocator, node);
    icepin_context_close(context);
    schema->release = NULL;
}

static char *put_sized(char *at, const char *text) {
    Slice bytes = slice_of(text);
    store_u32(at, (uint32_t)bytes.size);
    return mempcpy(at + sizeof(uint32_t), bytes.data, bytes.size);
}

/* Enough for a field ID, and for the UUID extension or a meaning. */
static size_t metadata_room(const Field *field) {
    return 128 + (field->meaning ? strlen(field->meaning) : 0);
}

static char *put_spelled_type(char *at, const Field *field) {
    char *text = at + sizeof(uint32_t), *end = stpcpy(text, type_name(field->type).text);
    if (field->meaning)
        end = stpcpy(stpcpy(stpcpy(end, "("), field->meaning), ")");
    store_u32(at, (uint32_t)(end - text));
    return end;
}

/* Returns NULL if the field needs none. */
static const char *write_metadata(const Field *field, char *metadata) {
    char *at = metadata + sizeof(uint32_t);
    uint32_t pairs = 0;
    if (field->id != FIELD_ID_NONE) {
        char id[12];
        (void)snprintf(id, sizeof id, "%d", field->id);
        at = put_sized(put_sized(at, ARROW_KEY_FIELD_ID), id);
        pairs++;
    }
    if (field->type.kind == TYPE_UUID) {
        at = put_sized(put_sized(at, ARROW_KEY_EXTENSION), ARROW_EXTENSION_UUID);
        put_sized(put_sized(at, ARROW_KEY_EXTENSION_METADATA), "");
        pairs += 2;
    } else if (field->type.alias != ALIAS_NONE) {
        put_spelled_type(put_sized(at, ARROW_KEY_TYPE), field);
        pairs++;
    } else if (field->meaning) {
        put_sized(put_sized(at, ARROW_KEY_MEANING), field->meaning);
        pairs++;
    }
    store_u32(metadata, pairs);
    return pairs > 0 ? metadata : NULL;
}

icepin_status arrow_export_schema(icepin_context *context, const Field *field,
                                  struct ArrowSchema *out, icepin_error *error) {
    *out = (struct ArrowSchema){0};
    size_t count = field->child_count, name_size = strlen(field->name) + 1;
    size_t size =
        sizeof(SchemaNode) + count * (sizeof *out + sizeof out) + name_size + metadata_room(field);
    SchemaNode *node = memory_allocate_zeroed(&context->allocator, 1, size);
    if (!node)
        return OUT_OF_MEMORY(error);
    node->context = context_retain(context);
    node->format =
        field->as_views ? arrow_view_format_of(field->type) : arrow_format_of(field->type);
    struct ArrowSchema **links = (struct ArrowSchema **)(node->children + count);
    bool nullable = !field->required || field->type.kind == TYPE_UNKNOWN;
    *out =
        (struct ArrowSchema){.format = node->format.text,
                             .name = memcpy(links + count, field->name, name_size),
                             .metadata = write_metadata(field, (char *)(links + count) + name_size),
                             .flags = nullable ? ARROW_FLAG_NULLABLE : 0,
                             .n_children = (int64_t)count,
                             .children = links,
                             .release = release_schema,
                             .private_data = node};
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0; i < count && status == ICEPIN_OK; i++) {
        links[i] = &node->children[i];
        status = arrow_export_schema(context, &field->children[i], links[i], error);
    }
    if (status != ICEPIN_OK)
        release_schema(out);
    return status;
}
