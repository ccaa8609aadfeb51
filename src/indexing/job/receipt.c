#include "indexing/job/receipt.h"

#include "indexing/job/wire.h"

void receipt_put_rows(Buffer *out, RowRanges rows) {
    uint64_t end = 0;
    buffer_put_varint(out, rows.count);
    for (size_t i = 0; i < rows.count; end = rows.ranges[i++].end) {
        buffer_put_varint(out, rows.ranges[i].start - end);
        buffer_put_varint(out, rows.ranges[i].end - rows.ranges[i].start);
    }
}

icepin_status receipt_take_rows(Slice *wire, Arena *arena, RowRanges *out, icepin_error *error) {
    RowRange *ranges;
    uint64_t end = 0;
    *out = (RowRanges){.count = wire_take_count(wire)};
    if (out->count == 0)
        return ICEPIN_OK;
    TRY(ARENA_NEW(arena, ranges, out->count, error));
    for (size_t i = 0; i < out->count; end = ranges[i++].end) {
        ranges[i].start = end + wire_take_number(wire);
        ranges[i].end = ranges[i].start + wire_take_number(wire);
    }
    out->ranges = ranges;
    return ICEPIN_OK;
}

void receipt_put_file(Buffer *out, const FileReceipt *file) {
    buffer_put_varint(out, file->task);
    buffer_put_varint(out, file->false_keys);
    buffer_put_varint(out, file->facts.fingerprint.size);
    buffer_put_varint(out, file->facts.fingerprint.version);
    buffer_put_varint(out, file->facts.fingerprint.columns);
    buffer_put_varint(out, file->facts.fingerprint.checksum);
    buffer_put_varint(out, file->facts.is_mapped);
    wire_put_slice(out, file->facts.page_maps);
    receipt_put_rows(out, file->left_out);
}

icepin_status receipt_take_file(Slice wire, Arena *arena, FileReceipt *out, icepin_error *error) {
    out->task = wire_take_number(&wire);
    out->false_keys = (uint32_t)wire_take_number(&wire);
    out->facts.fingerprint.size = wire_take_number(&wire);
    out->facts.fingerprint.version = wire_take_number(&wire);
    out->facts.fingerprint.columns = wire_take_number(&wire);
    out->facts.fingerprint.checksum = (uint32_t)wire_take_number(&wire);
    out->facts.is_mapped = wire_take_number(&wire);
    Slice maps = out->facts.page_maps = wire_take_slice(&wire);
    TRY(ARENA_COPY(arena, out->facts.page_maps.data, maps.data, maps.size, error));
    return receipt_take_rows(&wire, arena, &out->left_out, error);
}

static void put_value(Buffer *out, Type type, Value value) {
    Slice number = {(const uint8_t *)&value.wide,
                    type_class(type) == CLASS_WIDE ? sizeof value.wide : sizeof value.integer};
    buffer_put_varint(out, value.is_null);
    if (!value.is_null)
        wire_put_slice(out, type_class(type) == CLASS_BYTES ? value.bytes : number);
}

static Value take_value(Slice *wire, Type type) {
    if (wire_take_number(wire))
        return NULL_VALUE;
    Slice bytes = wire_take_slice(wire);
    Value value = {.bytes = bytes};
    if (type_class(type) != CLASS_BYTES)
        memcpy(&value.wide, bytes.data, MIN(bytes.size, sizeof value.wide));
    return value;
}

static void put_leaf(Buffer *out, Columns order, const TrackedLeaf *leaf) {
    wire_put_text(out, leaf->path);
    buffer_put_varint(out, leaf->size);
    buffer_put_varint(out, leaf->entry_count);
    wire_put_slice(out, leaf->first);
    wire_put_slice(out, leaf->last);
    for (size_t i = 0; i < order.count; i++) {
        put_value(out, order.items[i].field.type, leaf->stats[i].lower);
        put_value(out, order.items[i].field.type, leaf->stats[i].upper);
        buffer_put_varint(out, zigzag_encode(leaf->stats[i].null_count));
        buffer_put_varint(out, zigzag_encode(leaf->stats[i].nan_count));
    }
}

static void take_leaf(Slice *wire, Columns order, TrackedLeaf *leaf) {
    leaf->path = wire_take_text(wire);
    leaf->size = wire_take_number(wire);
    leaf->entry_count = wire_take_number(wire);
    leaf->first = wire_take_slice(wire);
    leaf->last = wire_take_slice(wire);
    for (size_t i = 0; i < order.count; i++) {
        leaf->stats[i].lower = take_value(wire, order.items[i].field.type);
        leaf->stats[i].upper = take_value(wire, order.items[i].field.type);
        leaf->stats[i].value_count = (int64_t)leaf->entry_count;
        leaf->stats[i].null_count = zigzag_decode(wire_take_number(wire));
        leaf->stats[i].nan_count = zigzag_decode(wire_take_number(wire));
    }
}

void receipt_put_leaves(Buffer *out, const IndexShape *shape, const CutLeaves *leaves) {
    buffer_put_varint(out, leaves->kept_count);
    buffer_put_varint(out, leaves->written_bytes);
    buffer_put_varint(out, leaves->fresh_entries);
    buffer_put_varint(out, leaves->count);
    for (size_t i = 0; i < leaves->count; i++)
        put_leaf(out, shape->order, &leaves->items[i]);
}

icepin_status receipt_take_leaves(Slice wire, const IndexShape *shape, Arena *arena, CutLeaves *out,
                                  icepin_error *error) {
    TRY(ARENA_COPY(arena, wire.data, wire.data, wire.size, error));
    out->kept_count = wire_take_number(&wire);
    out->written_bytes = wire_take_number(&wire);
    out->fresh_entries = wire_take_number(&wire);
    out->count = wire_take_count(&wire);
    TRY(ARENA_NEW(arena, out->items, out->count, error));
    for (size_t i = 0; i < out->count; i++) {
        TRY(ARENA_NEW(arena, out->items[i].stats, shape->order.count, error));
        take_leaf(&wire, shape->order, &out->items[i]);
    }
    return ICEPIN_OK;
}
