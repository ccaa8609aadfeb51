#include "index/metadata.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "storage/path.h"

enum { FORMAT_VERSION = 1, FALSE_KEY_BITS = 32 };

#define CHECKSUM_PROPERTY "icepin.checksum"
#define COVERAGE_PROPERTY "icepin.coverage-file"
#define MODEL_PROPERTY "icepin.model-file"
#define SEQUENCE_PROPERTY "icepin.sequence-number"
#define FALSE_STATS_PROPERTY "icepin.false-statistics"
#define ORIGIN_PROPERTY "icepin.model-origin"
#define UNICODE_PROPERTY "icepin.unicode-version"
#define EXPRESSIONS "icepin-key-expressions"
#define PROOFS "icepin-proofs"
#define RETIRED "icepin-retired"
#define SWEEPS "icepin-sweeps"

const char *index_metadata_list_name(bool is_layer) {
    return is_layer ? "icepin-layers" : "snapshots";
}

const char *index_metadata_id_name(bool is_layer) {
    return is_layer ? "layer-id" : "snapshot-id";
}

int64_t model_origin_digest(const char *path) {
    return hash_crc32(0, slice_of(path));
}

bool index_part_has_model(const IndexPart *part) {
    for (size_t i = 0; i < part->property_count; i++)
        if (text_starts_with(part->properties[i].key, "icepin.") &&
            strcmp(part->properties[i].key, GRANULE_PROPERTY) != 0)
            return true;
    return part->model_file != NULL;
}

static uint32_t sum_line(uint32_t crc, const char *text) {
    return hash_crc32(hash_crc32(crc, slice_of(text)), slice_of("\n"));
}

static uint32_t sum_number(uint32_t crc, const char *before, int64_t number) {
    char text[24];
    (void)snprintf(text, sizeof text, "%s%" PRId64, before, number);
    return hash_crc32(crc, slice_of(text));
}

static uint32_t sum_ids(uint32_t crc, FieldIds ids) {
    for (size_t i = 0; i < ids.count; i++)
        crc = sum_number(crc, i > 0 ? "," : "", ids.items[i]);
    return sum_line(crc, "");
}

typedef struct Checksum {
    char text[sizeof "01234567"];
} Checksum;

/* Of all in the metadata that decides which rows a part gives. It leaves out the layout of the text
 * and the other parts, so that it outlasts another writer's commit. */
static Checksum checksum_of(const IndexMetadata *metadata, const IndexPart *part) {
    uint32_t crc = 0;
    for (const char *at = metadata->transform; *at; at++) {
        uint8_t lower = (uint8_t)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        crc = hash_crc32(crc, (Slice){&lower, 1});
    }
    crc = sum_ids(sum_line(crc, ""), metadata->keys);
    crc = sum_ids(crc, metadata->included);
    crc = sum_line(sum_number(crc, "", part->source_snapshot_id), "");
    crc = sum_line(crc, path_name(part->tracking_file));
    crc = sum_line(crc, part->coverage_file ? path_name(part->coverage_file) : "");
    if (metadata->key_expressions || part->unicode_version)
        crc = sum_line(sum_line(crc, metadata->key_expressions ? metadata->key_expressions : ""),
                       part->unicode_version ? part->unicode_version : "");
    if (part->model_file)
        crc = sum_line(crc, path_name(part->model_file));
    Checksum checksum;
    (void)snprintf(checksum.text, sizeof checksum.text, "%08" PRIx32, crc);
    return checksum;
}

static icepin_status parse_ids(const json_t *json, const char *name, Arena *arena, FieldIds *out,
                               icepin_error *error) {
    json_t *array;
    TRY(json_need_array(json, name, &array, error));
    out->count = json_array_size(array);
    TRY(ARENA_NEW(arena, out->items, out->count, error));
    for (size_t i = 0; i < out->count; i++) {
        const json_t *id = json_array_get(array, i);
        if (!json_is_integer(id) || json_integer_value(id) < 0 ||
            json_integer_value(id) > INT32_MAX)
            return FAIL(error, ICEPIN_CORRUPT, "\"%s\" holds something that is not a field ID",
                        name);
        out->items[i] = (int32_t)json_integer_value(id);
    }
    return ICEPIN_OK;
}

static icepin_status parse_properties(const json_t *owner, Arena *arena, icepin_property **out,
                                      size_t *count, icepin_error *error) {
    json_t *json = json_member(owner, "properties");
    TRY(ARENA_NEW(arena, *out, json_object_size(json), error));
    *count = 0;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        icepin_property *property = &(*out)[(*count)++];
        TRY(arena_text(arena, json_object_iter_key(at), &property->key, error));
        TRY(json_need_text(json, property->key, arena, &property->value, error));
    }
    return ICEPIN_OK;
}

static icepin_status parse_sequence_number(const char *text, int64_t *out, icepin_error *error) {
    Slice rest = slice_of(text);
    bool is_number = text_take_digits(&rest).size > 0 && rest.size == 0;
    unsigned long long number = strtoull(text, NULL, 10);
    if (!is_number || number > INT64_MAX)
        return FAIL(error, ICEPIN_CORRUPT, "\"" SEQUENCE_PROPERTY "\" is not a sequence number");
    *out = (int64_t)number;
    return ICEPIN_OK;
}

/* The text has a digit for each key column, in their order. */
static uint32_t parse_false_keys(const char *text, FieldIds keys) {
    uint32_t bits = 0;
    for (size_t i = 0; text[i] && i < MIN(keys.count, FALSE_KEY_BITS); i++)
        bits |= (uint32_t)(text[i] != '0') << i;
    return bits;
}

/* Damage here can only make the model look outdated. */
static ModelOrigin parse_origin(const char *text) {
    int64_t numbers[4];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end;
        numbers[i] = strtoll(text, &end, 10);
        text = *end == ',' ? end + 1 : end;
    }
    return (ModelOrigin){numbers[0], numbers[1], numbers[2], *text ? -1 : numbers[3]};
}

static icepin_status parse_part(const json_t *json, const IndexMetadata *metadata, bool is_layer,
                                Arena *arena, IndexPart *out, icepin_error *error) {
    size_t count;
    const char *checksum = NULL;
    *out = (IndexPart){.is_layer = is_layer,
                       .sequence_number = INT64_MAX,
                       .is_encrypted = json_member(json, "key-metadata") != NULL};
    TRY(json_need_integer(json, index_metadata_id_name(is_layer), &out->id, error));
    TRY(json_need_integer(json, "source-table-snapshot-id", &out->source_snapshot_id, error));
    TRY(json_need_integer(json, "timestamp-ms", &out->timestamp_ms, error));
    TRY(json_need_text(json, "tracking-file", arena, &out->tracking_file, error));
    TRY(parse_properties(json, arena, &out->properties, &count, error));
    out->model_origin = (ModelOrigin){.timestamp_ms = out->timestamp_ms, .digest = -1};
    for (size_t i = 0; i < count; i++) {
        icepin_property property = out->properties[i];
        if (strcmp(property.key, COVERAGE_PROPERTY) == 0)
            out->coverage_file = property.value;
        else if (strcmp(property.key, MODEL_PROPERTY) == 0)
            out->model_file = property.value;
        else if (strcmp(property.key, CHECKSUM_PROPERTY) == 0)
            checksum = property.value;
        else if (strcmp(property.key, FALSE_STATS_PROPERTY) == 0)
            out->false_keys = parse_false_keys(property.value, metadata->keys);
        else if (strcmp(property.key, UNICODE_PROPERTY) == 0)
            out->unicode_version = property.value;
        else if (strcmp(property.key, ORIGIN_PROPERTY) == 0)
            out->model_origin = parse_origin(property.value);
        else if (strcmp(property.key, SEQUENCE_PROPERTY) == 0)
            TRY(parse_sequence_number(property.value, &out->sequence_number, error));
        else
            out->properties[out->property_count++] = property;
    }
    out->is_sealed = checksum != NULL;
    out->is_damaged = checksum && strcmp(checksum, checksum_of(metadata, out).text) != 0;
    return ICEPIN_OK;
}

static icepin_status parse_parts(const json_t *json, const IndexMetadata *metadata, bool are_layers,
                                 Arena *arena, IndexPart **out, size_t *count,
                                 icepin_error *error) {
    json_t *array;
    TRY((are_layers ? json_optional_array
                    : json_need_array)(json, index_metadata_list_name(are_layers), &array, error));
    *count = json_array_size(array);
    TRY(ARENA_NEW(arena, *out, *count, error));
    for (size_t i = 0; i < *count; i++)
        TRY(parse_part(json_array_get(array, i), metadata, are_layers, arena, &(*out)[i], error));
    return ICEPIN_OK;
}

static icepin_status parse_retired(const json_t *json, Arena *arena, IndexMetadata *out,
                                   icepin_error *error) {
    json_t *array;
    TRY(json_optional_array(json, RETIRED, &array, error));
    out->retired_count = json_array_size(array);
    TRY(ARENA_NEW(arena, out->retired, out->retired_count, error));
    for (size_t i = 0; i < out->retired_count; i++) {
        const json_t *entry = json_array_get(array, i);
        RetiredFiles *files = &out->retired[i];
        TRY(json_need_integer(entry, "timestamp-ms", &files->timestamp_ms, error));
        TRY(json_optional_texts(entry, "files", arena, &files->names, &files->count, error));
    }
    return ICEPIN_OK;
}

static icepin_status parse_index(const json_t *json, Arena *arena, IndexMetadata *out,
                                 icepin_error *error) {
    int64_t version;
    TRY(json_need_integer(json, "format-version", &version, error));
    if (version != FORMAT_VERSION)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "index format version %" PRId64
                    " is not supported; this icepin reads version %d",
                    version, FORMAT_VERSION);
    TRY(json_need_text(json, "uuid", arena, &out->uuid, error));
    TRY(json_need_text(json, "table-uuid", arena, &out->table_uuid, error));
    TRY(json_need_text(json, "location", arena, &out->location, error));
    TRY(json_need_text(json, "type", arena, &out->type, error));
    TRY(json_need_text(json, "transform-function", arena, &out->transform, error));
    TRY(parse_ids(json, "key-column-ids", arena, &out->keys, error));
    if (out->keys.count == 0)
        return FAIL(error, ICEPIN_CORRUPT, "\"key-column-ids\" is empty");
    json_t *expressions;
    TRY(json_optional_array(json, EXPRESSIONS, &expressions, error));
    if (expressions)
        TRY(json_to_text(expressions, JSON_COMPACT | JSON_SORT_KEYS, arena, &out->key_expressions,
                         error));
    if (json_member(json, "included-column-ids"))
        TRY(parse_ids(json, "included-column-ids", arena, &out->included, error));
    icepin_property *properties;
    TRY(parse_properties(json, arena, &properties, &out->property_count, error));
    out->properties = properties;
    TRY(parse_parts(json, out, false, arena, &out->snapshots, &out->snapshot_count, error));
    TRY(parse_parts(json, out, true, arena, &out->layers, &out->layer_count, error));
    TRY(parse_retired(json, arena, out, error));
    const char *proofs = "";
    if (json_member(json, PROOFS))
        TRY(json_need_text(json, PROOFS, arena, &proofs, error));
    out->proofs = slice_of(proofs);
    return json_optional_integer(json, SWEEPS, 0, &out->sweeps, error);
}

icepin_status index_metadata_parse(Slice text, Arena *arena, IndexMetadata *out,
                                   icepin_error *error) {
    json_auto_t *json = NULL;
    *out = (IndexMetadata){0};
    TRY(json_parse(text, &json, error));
    return parse_index(json, arena, out, error);
}

/* The builders return NULL on failure, and so does whatever is then built of that. */

static json_t *appended(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *format_ids(FieldIds ids) {
    json_t *array = json_array();
    for (size_t i = 0; i < ids.count; i++)
        array = appended(array, json_integer(ids.items[i]));
    return array;
}

static json_t *format_false_keys(uint32_t bits, FieldIds keys) {
    char digits[FALSE_KEY_BITS + 1] = "";
    for (size_t i = 0; i < MIN(keys.count, FALSE_KEY_BITS); i++)
        digits[i] = bits >> i & 1 ? '1' : '0';
    return json_string(digits);
}

static json_t *format_origin(ModelOrigin origin) {
    return json_sprintf("%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, origin.snapshot_id,
                        origin.sequence_number, origin.timestamp_ms, origin.digest);
}

static json_t *format_part(const IndexMetadata *metadata, const IndexPart *part) {
    json_t *own =
        json_pack(part->coverage_file ? "{ss}" : "{}", COVERAGE_PROPERTY, part->coverage_file);
    if (part->sequence_number != INT64_MAX)
        own = json_with(own, SEQUENCE_PROPERTY, json_sprintf("%" PRId64, part->sequence_number));
    if (part->false_keys != 0)
        own = json_with(own, FALSE_STATS_PROPERTY,
                        format_false_keys(part->false_keys, metadata->keys));
    if (part->unicode_version)
        own = json_with(own, UNICODE_PROPERTY, json_string(part->unicode_version));
    if (part->model_file)
        own = json_with(own, MODEL_PROPERTY, json_string(part->model_file));
    if (index_part_has_model(part))
        own = json_with(own, ORIGIN_PROPERTY, format_origin(part->model_origin));
    if (part->is_sealed)
        own = json_with(own, CHECKSUM_PROPERTY, json_string(checksum_of(metadata, part).text));
    return json_pack(
        "{sI sI sI ss so}", index_metadata_id_name(part->is_layer), (json_int_t)part->id,
        "source-table-snapshot-id", (json_int_t)part->source_snapshot_id, "timestamp-ms",
        (json_int_t)part->timestamp_ms, "tracking-file", part->tracking_file, "properties",
        json_with_properties(own, part->properties, part->property_count));
}

static json_t *format_parts(const IndexMetadata *metadata, const IndexPart *parts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = appended(array, format_part(metadata, &parts[i]));
    return array;
}

/* `json` is taken over. */
static icepin_status write_out(json_t *json, Buffer *out, icepin_error *error) {
    icepin_status status = json_write(json, JSON_INDENT(2), out, error);
    json_decref(json);
    TRY(status);
    return buffer_append(out, "\n", 1, error);
}

icepin_status index_metadata_format(const IndexMetadata *metadata, Buffer *out,
                                    icepin_error *error) {
    json_t *expressions = NULL;
    if (metadata->key_expressions)
        TRY(json_parse(slice_of(metadata->key_expressions), &expressions, error));
    json_t *json = json_pack("{si ss ss ss ss ss so so so so}", "format-version", FORMAT_VERSION,
                             "uuid", metadata->uuid, "table-uuid", metadata->table_uuid, "location",
                             metadata->location, "type", metadata->type, "transform-function",
                             metadata->transform, "key-column-ids", format_ids(metadata->keys),
                             "included-column-ids", format_ids(metadata->included), "properties",
                             json_of_properties(metadata->properties, metadata->property_count),
                             index_metadata_list_name(false),
                             format_parts(metadata, metadata->snapshots, metadata->snapshot_count));
    if (expressions)
        json = json_with(json, EXPRESSIONS, expressions);
    if (metadata->layer_count > 0)
        json = json_with(json, index_metadata_list_name(true),
                         format_parts(metadata, metadata->layers, metadata->layer_count));
    return write_out(json, out, error);
}

bool index_edit_removes(const IndexEdit *edit, int64_t id) {
    for (size_t i = 0; i < edit->removed_count; i++)
        if (edit->removed[i] == id)
            return true;
    return false;
}

static bool have_one_model(const IndexPart *a, const IndexPart *b) {
    return index_part_has_model(a) &&
           memcmp(&a->model_origin, &b->model_origin, sizeof(ModelOrigin)) == 0;
}

bool index_edit_keeps_model(const IndexEdit *edit, const IndexMetadata *metadata,
                            const IndexPart *part) {
    bool keeps = edit->added && have_one_model(edit->added, part);
    for (size_t i = 0; !keeps && i < index_part_count(metadata); i++) {
        const IndexPart *listed = index_part_at(metadata, i);
        keeps = have_one_model(listed, part) && !index_edit_removes(edit, listed->id);
    }
    return keeps;
}

static json_t *edit_parts(const json_t *json, const IndexMetadata *metadata, bool are_layers,
                          const IndexEdit *edit) {
    const json_t *before = json_member(json, index_metadata_list_name(are_layers));
    json_t *array = json_array();
    for (size_t i = 0; i < json_array_size(before); i++) {
        json_t *part = json_array_get(before, i);
        if (!index_edit_removes(
                edit, json_integer_value(json_member(part, index_metadata_id_name(are_layers)))))
            array = appended(array, json_incref(part));
    }
    bool grows = edit->added && edit->added->is_layer == are_layers;
    return grows ? appended(array, format_part(metadata, edit->added)) : array;
}

static json_t *edit_retired(const json_t *json, const IndexEdit *edit) {
    const json_t *before = json_member(json, RETIRED);
    json_t *array = json_array();
    for (size_t i = 0; i < edit->retired_count; i++) {
        const RetiredFiles *files = &edit->retired[i];
        if (files->count == 0)
            continue;
        json_t *names = json_array();
        for (size_t j = 0; j < files->count; j++)
            names = appended(names, json_string(files->names[j]));
        json_t *entry = i < json_array_size(before)
                            ? json_incref(json_array_get(before, i))
                            : json_pack("{sI}", "timestamp-ms", (json_int_t)files->timestamp_ms);
        array = appended(array, json_with(entry, "files", names));
    }
    return array;
}

/* A list of icepin's own is left out while it is empty. */
static json_t *with_optional(json_t *object, const char *name, json_t *array) {
    if (!array || json_array_size(array) > 0)
        return json_with(object, name, array);
    json_decref(array);
    json_object_del(object, name);
    return object;
}

icepin_status index_metadata_edit(Slice text, const IndexMetadata *metadata, const IndexEdit *edit,
                                  Buffer *out, icepin_error *error) {
    json_t *json;
    TRY(json_parse(text, &json, error));
    json =
        json_with(json, index_metadata_list_name(false), edit_parts(json, metadata, false, edit));
    json =
        with_optional(json, index_metadata_list_name(true), edit_parts(json, metadata, true, edit));
    json = with_optional(json, RETIRED, edit_retired(json, edit));
    if (edit->proofs && *edit->proofs)
        json = json_with(json, PROOFS, json_string(edit->proofs));
    else if (edit->proofs)
        json_object_del(json, PROOFS);
    if (edit->sweeps != 0)
        json = json_with(json, SWEEPS, json_integer(edit->sweeps));
    return write_out(json, out, error);
}

const char *index_metadata_property(const IndexMetadata *metadata, const char *key) {
    for (size_t i = metadata->property_count; i-- > 0;)
        if (strcmp(metadata->properties[i].key, key) == 0)
            return metadata->properties[i].value;
    return NULL;
}

const icepin_property *index_part_property(const IndexPart *part, const char *key) {
    for (size_t i = 0; i < part->property_count; i++)
        if (strcmp(part->properties[i].key, key) == 0)
            return &part->properties[i];
    return NULL;
}
