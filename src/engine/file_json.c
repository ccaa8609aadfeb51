#include "engine/file_json.h"

#include "base/escape.h"
#include "column/format.h"
#include "iceberg/bounds.h"

static void put_integer(int64_t integer, Buffer *out) {
    value_format((Type){TYPE_INT64}, (Value){.integer = integer}, out);
}

static void put_name(const char *name, Buffer *out) {
    buffer_put_text(out, ",\"");
    buffer_put_text(out, name);
    buffer_put_text(out, "\":");
}

static void put_number(const char *name, int64_t number, Buffer *out) {
    put_name(name, out);
    put_integer(number, out);
}

static void put_text(const char *name, const char *text, Buffer *out) {
    put_name(name, out);
    escape_put_json(slice_of(text), out);
}

/* The protocol's hex digits are capitals, except in a UUID. */
static void put_quoted(Type type, Value value, Buffer *out) {
    size_t start = out->size;
    buffer_put_byte(out, '"');
    value_format(type, value, out);
    for (size_t i = start; (type.kind == TYPE_BINARY || type.kind == TYPE_FIXED) && i < out->size;
         i++)
        out->data[i] = (uint8_t)(out->data[i] >= 'a' ? out->data[i] - 'a' + 'A' : out->data[i]);
    buffer_put_byte(out, '"');
}

static void put_hex(Slice bytes, Buffer *out) {
    put_quoted((Type){TYPE_BINARY}, (Value){.bytes = bytes}, out);
}

/* PyIceberg does not parse dates and times, and holds them as numbers. */
static void put_value(Type type, Value value, icepin_plan_client client, Buffer *out) {
    if (value.is_null)
        buffer_put_text(out, "null");
    else if (type.kind == TYPE_STRING)
        escape_put_json(value.bytes, out);
    else if (type.kind == TYPE_BOOLEAN || (type_class(type) == CLASS_REAL && isfinite(value.real)))
        value_format(type, value, out);
    else if (type_is_integer(type) ||
             (type_class(type) == CLASS_INTEGER && client == ICEPIN_PLAN_CLIENT_PYICEBERG))
        put_integer(value.integer, out);
    else
        put_quoted(type, value, out);
}

/* A spec by which no column of a file is constant, or else one that the table lacks. */
static int32_t spec_without_constants(const TableMetadata *metadata) {
    for (const PartitionSpec *spec = metadata->specs; spec < metadata->specs + metadata->spec_count;
         spec++) {
        size_t i = 0;
        while (i < spec->field_count && spec->fields[i].transform.kind != TRANSFORM_IDENTITY)
            i++;
        if (i == spec->field_count)
            return spec->id;
    }
    return -1;
}

/* PyIceberg refuses a null in a partition, and leaves bytes as their hex digits. It needs a
 * partition only for columns that the file lacks and that the spec has as they are, and Polars
 * looks such values up in any case. So a file that has its columns, or whose values for them are
 * all null, is given another spec. Any other is given no partition, which fails if that is needed.
 */
static void put_partition(const ContentFile *file, const ScanRequest *request, Buffer *out) {
    const PartitionSpec *spec = file->spec;
    icepin_plan_client client = request->client;
    bool has_null = false, has_unusable = false, has_constant = false;
    for (size_t i = 0; client == ICEPIN_PLAN_CLIENT_PYICEBERG && i < spec->field_count; i++) {
        bool is_identity = spec->fields[i].transform.kind == TRANSFORM_IDENTITY;
        Type type = file->partition_types[i];
        has_null = has_null || file->partition[i].is_null;
        has_unusable |= is_identity && type_class(type) == CLASS_BYTES && type.kind != TYPE_STRING;
        has_constant = has_constant || (is_identity && !file->partition[i].is_null);
    }
    bool hides_spec = (has_null || has_unusable) && !(file->is_borrowed && has_constant);
    put_number("spec-id", hides_spec ? spec_without_constants(request->names.metadata) : spec->id,
               out);
    buffer_put_text(out, ",\"partition\":[");
    for (size_t i = 0; !has_null && !hides_spec && i < spec->field_count; i++) {
        buffer_put_text(out, i > 0 ? "," : "");
        put_value(file->partition_types[i], file->partition[i], client, out);
    }
    buffer_put_byte(out, ']');
}

typedef enum Statistic { SIZES, VALUES, NULLS, NANS, LOWER, UPPER, STATISTIC_COUNT } Statistic;

/* A count is given as an integer, and anything that is not known as null. */
static Value statistic_of(const ContentFile *file, size_t place, Statistic which) {
    const ColumnStats *stats = &file->stats[place];
    const int64_t counts[] = {file->details->column_sizes[place], stats->value_count,
                              stats->null_count, stats->nan_count};
    if (which < LOWER)
        return (Value){.integer = counts[which], .is_null = counts[which] < 0};
    return which == LOWER ? stats->lower : stats->upper;
}

/* Bounds are their bytes in hex, as Iceberg's own server and client have them. */
static void put_statistic(const ContentFile *file, FileStats stats, Statistic which, Buffer *out) {
    static const char *const names[] = {"column-sizes",     "value-counts", "null-value-counts",
                                        "nan-value-counts", "lower-bounds", "upper-bounds"};
    put_name(names[which], out);
    for (int is_values = 0; is_values < 2; is_values++) {
        const char *separator = "";
        buffer_put_text(out, is_values ? "],\"values\":[" : "{\"keys\":[");
        for (size_t i = stats.first; i < stats.first + stats.count; i++) {
            Value value = statistic_of(file, i, which);
            uint8_t room[BOUND_ROOM];
            if (value.is_null)
                continue;
            buffer_put_text(out, separator);
            separator = ",";
            if (is_values && which >= LOWER)
                put_hex(bound_encode(file->stats_fields[i]->type, value, room), out);
            else
                put_integer(is_values ? value.integer : file->stats_fields[i]->id, out);
        }
    }
    buffer_put_text(out, "]}");
}

static void put_details(const FileDetails *details, Buffer *out) {
    if (details->key_metadata.size > 0) {
        put_name("key-metadata", out);
        put_hex(details->key_metadata, out);
    }
    for (size_t i = 0; i < details->split_count; i++) {
        buffer_put_text(out, i > 0 ? "," : ",\"split-offsets\":[");
        put_integer(details->split_offsets[i], out);
    }
    buffer_put_text(out, details->split_count > 0 ? "]" : "");
    if (details->sort_order_id >= 0)
        put_number("sort-order-id", details->sort_order_id, out);
}

static void put_delete_fields(const ContentFile *file, Buffer *out) {
    for (size_t i = 0; i < file->equality_id_count; i++) {
        buffer_put_text(out, i > 0 ? "," : ",\"equality-ids\":[");
        put_integer(file->equality_ids[i], out);
    }
    buffer_put_text(out, file->equality_id_count > 0 ? "]" : "");
    if (file->referenced_data_file)
        put_text("referenced-data-file", file->referenced_data_file, out);
    if (file->format == CONTENT_PUFFIN) {
        put_number("content-offset", file->content_offset, out);
        put_number("content-size-in-bytes", file->content_size, out);
    }
}

void file_json_put(const ContentFile *file, FileStats stats, const ScanRequest *request,
                   Buffer *out) {
    static const char *const starts[] = {
        [CONTENT_DATA] = "{\"content\":\"data\"",
        [CONTENT_POSITION_DELETES] = "{\"content\":\"position-deletes\"",
        [CONTENT_EQUALITY_DELETES] = "{\"content\":\"equality-deletes\""};
    buffer_put_text(out, starts[file->content]);
    put_text("file-path", file->path, out);
    put_text("file-format", content_format_name(file->format), out);
    put_partition(file, request, out);
    put_number("file-size-in-bytes", file->size, out);
    put_number("record-count", file->record_count, out);
    if (file->has_row_ids)
        put_number("first-row-id", file->first_row_id, out);
    put_details(file->details, out);
    put_delete_fields(file, out);
    for (Statistic which = 0; stats.count > 0 && !file->is_rewritten && which < STATISTIC_COUNT;
         which++)
        put_statistic(file, stats, which, out);
    buffer_put_byte(out, '}');
}
