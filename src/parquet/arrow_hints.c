/* The note is an IPC message in Base64: eight bytes, and a flatbuffer by Arrow's Message.fbs and
 * Schema.fbs. Whatever lies out of bounds reads as zero, which means absent. */
#include "parquet/arrow_hints.h"

#include "base/base64.h"
#include "column/arrow_format.h"
#include "column/meaning.h"

enum { MESSAGE_HEADER = 2, SCHEMA_FIELDS = 1, TIMESTAMP_ZONE = 1, DECIMAL_BITS = 2 };
enum {
    DURATION_UNIT = 0,
    DEFAULT_DURATION_UNIT = 1,
    PAIR_KEY = 0,
    PAIR_VALUE = 1,
    MOST_PAIRS = 64
};
enum { FIELD_NAME = 0, FIELD_KIND = 2, FIELD_TYPE = 3, FIELD_CHILDREN = 5, FIELD_METADATA = 6 };
enum {
    KIND_DECIMAL = 7,
    KIND_TIMESTAMP = 10,
    KIND_DURATION = 18,
    KIND_LIST_VIEW = 25,
    KIND_LARGE_LIST_VIEW = 26
};

typedef struct FlatBuffer {
    Slice bytes;
    size_t fields_left; /* Offsets may be shared, so only this bounds the work. */
} FlatBuffer;

static size_t number_at(Slice bytes, size_t at, size_t size) {
    uint32_t number = 0;
    if (at > 0 && at < bytes.size && size <= bytes.size - at)
        memcpy(&number, bytes.data + at, size);
    return number;
}

static size_t follow(Slice bytes, size_t at) {
    size_t distance = number_at(bytes, at, 4);
    return distance ? at + distance : 0;
}

/* Where a member of a table lies. */
static size_t member(Slice bytes, size_t table, size_t slot) {
    size_t slots = table - (size_t)(int32_t)number_at(bytes, table, 4), entry = 4 + 2 * slot;
    size_t distance = entry < number_at(bytes, slots, 2) ? number_at(bytes, slots + entry, 2) : 0;
    return distance ? table + distance : 0;
}

static Slice text_member(Slice bytes, size_t table, size_t slot) {
    size_t at = follow(bytes, member(bytes, table, slot)), size = number_at(bytes, at, 4);
    return size == 0 || size > bytes.size - at - 4 ? slice_of("")
                                                   : (Slice){bytes.data + at + 4, size};
}

/* Decodes the note, and gives where its top-level fields lie. */
static size_t find_fields(const ParquetFooter *footer, Buffer *decoded) {
    (void)base64_decode(parquet_property(footer, "ARROW:schema"), decoded);
    Slice bytes = buffer_slice(decoded);
    size_t schema = follow(bytes, member(bytes, follow(bytes, 8), MESSAGE_HEADER));
    return follow(bytes, member(bytes, schema, SCHEMA_FIELDS));
}

static bool is_utc(Slice name) {
    return name.size == 0 || slice_equal(name, slice_of("UTC")) ||
           slice_equal(name, slice_of("+00:00")) || slice_equal(name, slice_of("Etc/UTC")) ||
           slice_equal(name, slice_of("Z"));
}

static const char *name_if_foreign(Slice bytes, size_t field) {
    size_t type = follow(bytes, member(bytes, field, FIELD_TYPE)), bits;
    switch (number_at(bytes, member(bytes, field, FIELD_KIND), 1)) {
    case KIND_TIMESTAMP:
        return is_utc(text_member(bytes, type, TIMESTAMP_ZONE)) ? NULL
                                                                : "a time zone other than UTC";
    case KIND_DECIMAL:
        bits = number_at(bytes, member(bytes, type, DECIMAL_BITS), 4);
        return bits == 0 || bits == 128 ? NULL : "a decimal of another width than 128 bits";
    case KIND_DURATION:
        return "a duration";
    case KIND_LIST_VIEW:
    case KIND_LARGE_LIST_VIEW:
        return "a list view";
    default:
        return NULL;
    }
}

static const char *find_among(FlatBuffer *message, size_t fields, size_t depth) {
    Slice bytes = message->bytes;
    const char *found = NULL;
    size_t count = depth < FIELD_MOST_DEPTH ? number_at(bytes, fields, 4) : 0;
    for (size_t i = 0; !found && i < count && message->fields_left > 0; i++) {
        size_t field = follow(bytes, fields + 4 + 4 * i);
        message->fields_left--;
        found = name_if_foreign(bytes, field);
        if (!found)
            found =
                find_among(message, follow(bytes, member(bytes, field, FIELD_CHILDREN)), depth + 1);
    }
    return found;
}

icepin_status arrow_hints_find_foreign(const ParquetFooter *footer, const Allocator *allocator,
                                       const char **out, icepin_error *error) {
    SCOPED(buffer_free) Buffer decoded = {.allocator = allocator};
    size_t fields = find_fields(footer, &decoded);
    *out = find_among(&(FlatBuffer){buffer_slice(&decoded), decoded.size}, fields, 0);
    return buffer_status(&decoded, error);
}

static Slice find_metadata(Slice bytes, size_t field, const char *key) {
    size_t pairs = follow(bytes, member(bytes, field, FIELD_METADATA));
    for (size_t i = 0; i < MIN(number_at(bytes, pairs, 4), MOST_PAIRS); i++) {
        size_t pair = follow(bytes, pairs + 4 + 4 * i);
        if (slice_equal(text_member(bytes, pair, PAIR_KEY), slice_of(key)))
            return text_member(bytes, pair, PAIR_VALUE);
    }
    return (Slice){0};
}

static icepin_status explain_field(Slice bytes, size_t noted, Field *field, Arena *arena,
                                   icepin_error *error) {
    if (field->meaning)
        return ICEPIN_OK;
    if (number_at(bytes, member(bytes, noted, FIELD_KIND), 1) != KIND_DURATION)
        return meaning_read_extension(field, find_metadata(bytes, noted, ARROW_KEY_EXTENSION),
                                      find_metadata(bytes, noted, ARROW_KEY_EXTENSION_METADATA),
                                      arena, error);
    size_t unit = member(bytes, follow(bytes, member(bytes, noted, FIELD_TYPE)), DURATION_UNIT);
    if (field->type.kind == TYPE_INT64)
        field->meaning =
            meaning_of_duration(unit ? number_at(bytes, unit, 2) : DEFAULT_DURATION_UNIT);
    return ICEPIN_OK;
}

/* A tool may have changed the columns and kept the note, so their names must agree. */
static icepin_status explain_children(Slice bytes, size_t fields, Field *parent, bool by_place,
                                      Arena *arena, icepin_error *error) {
    size_t count = MIN(number_at(bytes, fields, 4), parent->child_count);
    for (size_t i = 0; i < count; i++) {
        size_t noted = follow(bytes, fields + 4 + 4 * i);
        Field *field = &parent->children[i];
        if (!by_place && !type_is_repeated(parent->type) &&
            !slice_equal(text_member(bytes, noted, FIELD_NAME), slice_of(field->name)))
            continue;
        TRY(explain_field(bytes, noted, field, arena, error));
        TRY(explain_children(bytes, follow(bytes, member(bytes, noted, FIELD_CHILDREN)), field,
                             parent->type.kind == TYPE_MAP, arena, error));
    }
    return ICEPIN_OK;
}

icepin_status arrow_hints_explain(ParquetFooter *footer, Arena *arena, icepin_error *error) {
    SCOPED(buffer_free) Buffer decoded = {.allocator = arena->allocator};
    size_t fields = find_fields(footer, &decoded);
    TRY(buffer_status(&decoded, error));
    return explain_children(buffer_slice(&decoded), fields, &footer->schema.root, false, arena,
                            error);
}
