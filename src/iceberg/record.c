#include "iceberg/record.h"

#include <stdio.h>

enum { MOST_ITEM_SLOTS = 4 };

static json_t *slot_type(const RecordSlot *slot, int32_t format_version, json_t *nested) {
    static const char *const names[] = {"boolean", "int", "long", "string", "bytes"};
    char name[TYPE_NAME_SIZE];
    switch (slot->kind) {
    case SLOT_LIST:
        return json_pack("{ss ss si}", "type", "array", "items", names[slot->items->kind],
                         "element-id", slot->items->id);
    case SLOT_MAP:
        (void)snprintf(name, sizeof name, "k%d_v%d", slot->items[0].id, slot->items[1].id);
        return json_pack("{ss so ss}", "type", "array", "items",
                         record_schema(name, slot->items, format_version, NULL), "logicalType",
                         "map");
    case SLOT_RECORDS:
        (void)snprintf(name, sizeof name, "r%d", slot->element_id);
        return json_pack("{ss so si}", "type", "array", "items",
                         record_schema(name, slot->items, format_version, NULL), "element-id",
                         slot->element_id);
    case SLOT_NESTED:
        return json_incref(nested);
    default:
        return json_string(names[slot->kind]);
    }
}

static bool is_written(const RecordSlot *slot, int32_t format_version) {
    return slot->use != SLOT_FROM_VERSION_3 || format_version >= 3;
}

json_t *record_schema(const char *name, const RecordSlot *slots, int32_t format_version,
                      json_t *nested) {
    json_t *fields = json_array();
    for (const RecordSlot *slot = slots; fields && slot->name; slot++) {
        if (!is_written(slot, format_version))
            continue;
        json_t *type = slot_type(slot, format_version, nested);
        json_t *field =
            slot->use == SLOT_REQUIRED
                ? json_pack("{ss so si}", "name", slot->name, "type", type, "field-id", slot->id)
                : json_pack("{ss s[so] sn si}", "name", slot->name, "type", "null", type, "default",
                            "field-id", slot->id);
        if (json_array_append_new(fields, field) != 0) {
            json_decref(fields);
            fields = NULL;
        }
    }
    json_decref(nested);
    return json_pack("{ss ss so}", "type", "record", "name", name, "fields", fields);
}

void record_put(Buffer *out, const RecordSlot *slots, int32_t format_version,
                const RecordCell *cells) {
    const RecordCell *cell = cells;
    for (const RecordSlot *slot = slots; slot->name; slot++, cell++) {
        if (!is_written(slot, format_version))
            continue;
        if (slot->use != SLOT_REQUIRED)
            avro_put_long(out, cell->is_set);
        if (!cell->is_set)
            continue;
        if (slot->kind == SLOT_BOOLEAN)
            buffer_put_byte(out, cell->number != 0);
        else if (slot->kind == SLOT_INT || slot->kind == SLOT_LONG)
            avro_put_long(out, cell->number);
        else if (slot->kind == SLOT_STRING || slot->kind == SLOT_BYTES)
            avro_put_bytes(out, cell->bytes);
        else
            buffer_put(out, cell->bytes.data, cell->bytes.size);
    }
}

const RecordSlot *record_gap(const RecordSlot *slots, const RecordCell *cells) {
    for (size_t i = 0; slots[i].name; i++)
        if (slots[i].use == SLOT_REQUIRED && !cells[i].is_set)
            return &slots[i];
    return NULL;
}

icepin_status cell_of_items(Buffer *items, size_t count, Arena *arena, RecordCell *out,
                            icepin_error *error) {
    size_t size = items->size;
    uint8_t *bytes;
    if (count > 0)
        avro_put_long(items, (int64_t)count);
    TRY(buffer_status(items, error));
    /* The count goes first, and the zero that the arena leaves at the end closes the array. */
    size_t count_size = items->size - size;
    TRY(ARENA_NEW(arena, bytes, items->size + 1, error));
    if (count > 0) {
        memcpy(bytes, items->data + size, count_size);
        memcpy(bytes + count_size, items->data, size);
    }
    *out = cell_of_bytes((Slice){bytes, items->size + 1});
    buffer_clear(items);
    return ICEPIN_OK;
}

static RecordCell read_primitive(AvroDecoder *decoder, const AvroNode *node, SlotKind kind) {
    if (kind == SLOT_STRING || kind == SLOT_BYTES) {
        Slice bytes = avro_bytes_or_null(decoder, node);
        return (RecordCell){.is_set = bytes.data != NULL, .bytes = bytes};
    }
    int64_t number = avro_number_or(decoder, node, INT64_MIN);
    return number == INT64_MIN ? (RecordCell){0} : cell_of_number(number);
}

static icepin_status read_item(AvroDecoder *decoder, const AvroNode *node, const RecordSlot *slot,
                               Arena *arena, RecordCell *cells, icepin_error *error) {
    if (slot->kind == SLOT_RECORDS)
        return record_read(decoder, node, slot->items, arena, cells, error);
    if (slot->kind == SLOT_LIST) {
        cells[0] = read_primitive(decoder, node, slot->items->kind);
    } else if (node->child_count != 2) {
        avro_fail(decoder);
    } else if (avro_enter(decoder, node, AVRO_RECORD)) {
        cells[0] = read_primitive(decoder, &node->children[0], slot->items[0].kind);
        cells[1] = read_primitive(decoder, &node->children[1], slot->items[1].kind);
    }
    return ICEPIN_OK;
}

/* A map does without a pair that has a null, and a list with such a gap tells nothing. */
static icepin_status read_items(AvroDecoder *decoder, const AvroNode *array, const RecordSlot *slot,
                                Arena *arena, RecordCell *out, icepin_error *error) {
    if (!avro_enter(decoder, array, AVRO_ARRAY))
        return ICEPIN_OK;
    SCOPED(buffer_free) Buffer items = {.allocator = arena->allocator};
    size_t count = 0;
    bool has_gap = false;
    for (size_t left = 0; avro_next_item(decoder, array, &left);) {
        RecordCell cells[MOST_ITEM_SLOTS] = {0};
        TRY(read_item(decoder, array->children, slot, arena, cells, error));
        if (record_gap(slot->items, cells)) {
            has_gap = true;
            continue;
        }
        record_put(&items, slot->items, 0, cells);
        count++;
    }
    if (!has_gap || slot->kind == SLOT_MAP)
        TRY(cell_of_items(&items, count, arena, out, error));
    return ICEPIN_OK;
}

static icepin_status read_cell(AvroDecoder *decoder, const AvroNode *node, const RecordSlot *slot,
                               Arena *arena, RecordCell *out, icepin_error *error) {
    if (slot->kind == SLOT_NESTED) {
        const uint8_t *start = decoder->at;
        avro_skip(decoder, node);
        *out = (RecordCell){
            .is_set = true, .bytes = {start, (size_t)(decoder->at - start)}, .node = node};
    } else if (slot->items) {
        TRY(read_items(decoder, node, slot, arena, out, error));
    } else {
        *out = read_primitive(decoder, node, slot->kind);
    }
    return ICEPIN_OK;
}

/* Some writers leave out the field IDs, and keep the names of the specification. */
static bool is_for(const RecordSlot *slot, const AvroNode *node) {
    return node->id == FIELD_ID_NONE ? strcmp(slot->name, node->name) == 0 : slot->id == node->id;
}

icepin_status record_read(AvroDecoder *decoder, const AvroNode *record, const RecordSlot *slots,
                          Arena *arena, RecordCell *cells, icepin_error *error) {
    for (size_t i = 0; slots[i].name; i++)
        cells[i] = (RecordCell){0};
    bool is_present = avro_enter(decoder, record, AVRO_RECORD);
    for (size_t i = 0; is_present && i < record->child_count; i++) {
        const AvroNode *node = &record->children[i];
        size_t place = 0;
        while (slots[place].name && !is_for(&slots[place], node))
            place++;
        if (slots[place].name)
            TRY(read_cell(decoder, node, &slots[place], arena, &cells[place], error));
        else
            avro_skip(decoder, node);
    }
    return avro_status(decoder, error);
}
