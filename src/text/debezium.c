#include "text/debezium.h"

#include "base/base64.h"
#include "base/text.h"
#include "column/format.h"
#include "column/parse.h"
#include "text/records.h"

/* What stands for a large value of PostgreSQL that an update has not changed. */
#define PLACEHOLDER "__debezium_unavailable_value"
#define PLACEHOLDER_BASE64 "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
#define PLACEHOLDER_HEX "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565"
#define PLACEHOLDER_UUID "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
#define PLACEHOLDER_HSTORE "{\\\"" PLACEHOLDER "\\\":\\\"" PLACEHOLDER "\\\"}"

#define WITH_SCHEMAS "set value.converter.schemas.enable=true"

/* A value of an event, with what is known of it. */
typedef struct EventValue {
    const JsonToken *token;
    const JsonToken *schema; /* Kafka Connect's, or NULL. */
    const Field *field;      /* The table's, or NULL. */
} EventValue;

static const struct {
    const char *name;
    Type type;
} temporal_types[] = {
    {"io.debezium.time.Date", {TYPE_DATE}},
    {"io.debezium.time.Time", {TYPE_TIME, .unit = UNIT_MILLIS}},
    {"io.debezium.time.MicroTime", {TYPE_TIME, .unit = UNIT_MICROS}},
    {"io.debezium.time.NanoTime", {TYPE_TIME, .unit = UNIT_NANOS}},
    {"io.debezium.time.Timestamp", {TYPE_TIMESTAMP, .unit = UNIT_MILLIS}},
    {"io.debezium.time.MicroTimestamp", {TYPE_TIMESTAMP, .unit = UNIT_MICROS}},
    {"io.debezium.time.NanoTimestamp", {TYPE_TIMESTAMP, .unit = UNIT_NANOS}},
    {"org.apache.kafka.connect.data.Date", {TYPE_DATE}},
    {"org.apache.kafka.connect.data.Time", {TYPE_TIME, .unit = UNIT_MILLIS}},
    {"org.apache.kafka.connect.data.Timestamp", {TYPE_TIMESTAMP, .unit = UNIT_MILLIS}}};

static bool is_kind(const JsonToken *token, JsonKind kind) {
    return token && token->kind == kind;
}

static bool is_text(const JsonToken *token, const char *text) {
    return is_kind(token, KIND_STRING) && slice_equal(token->text, slice_of(text));
}

/* NULL if it is absent or null, or if `object` is none. */
static const JsonToken *member_named(const JsonToken *object, Slice wanted) {
    if (!is_kind(object, KIND_OBJECT))
        return NULL;
    FOR_EACH_MEMBER(name, object) {
        if (slice_equal(name->text, wanted))
            return name[1].kind == KIND_NULL ? NULL : name + 1;
    }
    return NULL;
}

static const JsonToken *member(const JsonToken *object, const char *name) {
    return member_named(object, slice_of(name));
}

/* The schema of a struct's field. Values come in the order of their schemas, so the search starts
 * after the one that was found `last`, which may be NULL. */
static const JsonToken *field_schema(const JsonToken *schema, Slice name, const JsonToken *last) {
    const JsonToken *fields = member(schema, "fields");
    if (!is_kind(fields, KIND_ARRAY))
        return NULL;
    for (const JsonToken *item = last ? token_after(last) : fields + 1; item < token_after(fields);
         item = token_after(item)) {
        const JsonToken *own = member(item, "field");
        if (own && slice_equal(own->text, name))
            return item;
    }
    return last ? field_schema(schema, name, NULL) : NULL;
}

static bool take_last(Slice *text, const char *ending) {
    size_t size = strlen(ending);
    *text = text_trim(*text);
    if (text->size < size || memcmp(text->data + text->size - size, ending, size) != 0)
        return false;
    text->size -= size;
    return true;
}

bool debezium_is_tombstone(Slice text) {
    Slice rest = text;
    if (!take_last(&rest, "}"))
        return slice_equal(text, slice_of("null"));
    return take_last(&rest, "null") && take_last(&rest, ":") && take_last(&rest, "\"payload\"") &&
           tokens_container_size(text) == text.size &&
           memmem(text.data, text.size, "\"schema\"", 8);
}

static void put_token(const JsonToken *token, Buffer *out) {
    bool is_string = token->kind == KIND_STRING;
    buffer_put(out, token->text.data - is_string, token->text.size + (is_string ? 2 : 0));
}

static void put_quoted(Type type, Value value, Buffer *out) {
    buffer_put_byte(out, '"');
    value_format(type, value, out);
    buffer_put_byte(out, '"');
}

static icepin_status refuse(EventValue value, const char *why, icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%.*s' %s", SLICE_ARGS(value.token->text), why);
}

static icepin_status read_integer(const JsonToken *token, TypeKind kind, int64_t *out,
                                  icepin_error *error) {
    Value value;
    if (!token)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the decimal has no scale");
    TRY(value_parse((Type){kind}, token->text, NULL, &value, error));
    *out = value.integer;
    return ICEPIN_OK;
}

/* The bytes are left in the unwrapper. */
static icepin_status decode(Unwrapper *unwrapper, const JsonToken *token, bool *is_base64,
                            icepin_error *error) {
    Slice text;
    TRY(token_text(token, &unwrapper->name, &text, error));
    buffer_clear(&unwrapper->bytes);
    *is_base64 = base64_decode(text, &unwrapper->bytes);
    return buffer_status(&unwrapper->bytes, error);
}

static icepin_status put_decimal(Unwrapper *unwrapper, EventValue value, const JsonToken *digits,
                                 const JsonToken *scale, icepin_error *error) {
    Type type = {TYPE_DECIMAL, .precision = DECIMAL_MOST_DIGITS};
    Value unscaled = {0};
    bool is_base64 = false;
    int64_t places;
    TRY(read_integer(scale, TYPE_INT16, &places, error));
    if (is_kind(digits, KIND_STRING))
        TRY(decode(unwrapper, digits, &is_base64, error));
    if (!is_base64 || unwrapper->bytes.size == 0 ||
        !decimal_from_bytes(buffer_slice(&unwrapper->bytes), &unscaled.wide))
        return refuse(value, "is not the base64 of a decimal of up to 38 digits", error);
    type.scale = places >= 0 && places <= DECIMAL_MOST_DIGITS ? (uint8_t)places : 0;
    value_format(type, unscaled, &unwrapper->row);
    if (type.scale != places)
        buffer_put_format(&unwrapper->row, "e%d", (int)-places);
    return ICEPIN_OK;
}

/* A date is in days under every setting, but only the schema has the unit of a time. */
static icepin_status put_number(Unwrapper *unwrapper, EventValue value, icepin_error *error) {
    const JsonToken *name = member(value.schema, "name");
    TypeKind wanted = value.field->type.kind;
    Type type = {wanted == TYPE_DATE && !value.schema ? TYPE_DATE : TYPE_UNKNOWN};
    Value moment = {0};
    for (size_t i = 0; name && i < COUNT_OF(temporal_types); i++)
        if (is_text(name, temporal_types[i].name))
            type = temporal_types[i].type;
    if (type.kind == TYPE_UNKNOWN && wanted >= TYPE_DATE && wanted <= TYPE_TIMESTAMP)
        return refuse(value,
                      value.schema ? "is no date or time by the event's schema"
                                   : "is ambiguous: it may count milliseconds, microseconds or "
                                     "nanoseconds; " WITH_SCHEMAS
                                     ", or time.precision.mode=isostring",
                      error);
    if (type.kind == TYPE_UNKNOWN || type_is_number(value.field->type)) {
        put_token(value.token, &unwrapper->row);
        return ICEPIN_OK;
    }
    TRY(read_integer(value.token, type.kind == TYPE_DATE ? TYPE_INT32 : TYPE_INT64, &moment.integer,
                     error));
    if (type.kind == TYPE_TIME && !is_time_of_day(type, moment.integer))
        return refuse(value, "is no time of day", error);
    put_quoted(type, moment, &unwrapper->row);
    return ICEPIN_OK;
}

static bool may_be_hex(Slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]) && (text.data[i] < 'a' || text.data[i] > 'f'))
            return false;
    return text.size > 0;
}

static icepin_status put_bytes(Unwrapper *unwrapper, EventValue value, icepin_error *error) {
    bool is_base64;
    TRY(decode(unwrapper, value.token, &is_base64, error));
    if (!is_text(member(value.schema, "type"), "bytes") && may_be_hex(value.token->text))
        return refuse(value,
                      "is ambiguous: it may be base64 or hex; set binary.handling.mode=bytes, "
                      "and " WITH_SCHEMAS,
                      error);
    if (!is_base64)
        return refuse(value, "is not base64", error);
    put_quoted((Type){TYPE_BINARY}, (Value){.bytes = buffer_slice(&unwrapper->bytes)},
               &unwrapper->row);
    return ICEPIN_OK;
}

static icepin_status put_string(Unwrapper *unwrapper, EventValue value, icepin_error *error) {
    Type wanted = value.field->type;
    Slice text = value.token->text;
    bool is_base64 = false;
    if (is_text(member(value.schema, "name"), "org.apache.kafka.connect.data.Decimal"))
        return put_decimal(unwrapper, value, value.token,
                           member(member(value.schema, "parameters"), "scale"), error);
    if (wanted.kind == TYPE_BINARY || wanted.kind == TYPE_FIXED)
        return put_bytes(unwrapper, value, error);
    if (type_is_number(wanted) && !is_text(member(value.schema, "type"), "string") &&
        !text_is_word(text, "INFINITY"))
        TRY(decode(unwrapper, value.token, &is_base64, error));
    if (is_base64)
        return refuse(value,
                      "is ambiguous: it may be the base64 of a decimal, whose scale the event does "
                      "not tell; " WITH_SCHEMAS ", or decimal.format=numeric for that converter",
                      error);
    /* As ISO strings, even dates and times without a zone end in Z. */
    if (wanted.kind >= TYPE_DATE && wanted.kind <= TYPE_TIMESTAMP && !wanted.utc)
        take_last(&text, "Z");
    buffer_put_byte(&unwrapper->row, '"');
    buffer_put(&unwrapper->row, text.data, text.size);
    buffer_put_byte(&unwrapper->row, '"');
    return ICEPIN_OK;
}

static icepin_status put_value(Unwrapper *unwrapper, EventValue value, icepin_error *error);

static icepin_status put_list(Unwrapper *unwrapper, EventValue list, icepin_error *error) {
    EventValue element = {NULL, member(list.schema, "items"), list.field->children};
    buffer_put_byte(&unwrapper->row, '[');
    FOR_EACH_ITEM(item, list.token) {
        buffer_put_text(&unwrapper->row, element.token ? "," : "");
        element.token = item;
        TRY(put_value(unwrapper, element, error));
    }
    buffer_put_byte(&unwrapper->row, ']');
    return ICEPIN_OK;
}

/* A map whose keys are no strings is an array of pairs. Either way it is put as one. */
static icepin_status put_map(Unwrapper *unwrapper, EventValue map, icepin_error *error) {
    const Field *parts = map.field->children->children;
    bool is_object = map.token->kind == KIND_OBJECT;
    buffer_put_byte(&unwrapper->row, '[');
    for (const JsonToken *item = map.token + 1; item < token_after(map.token);
         item = token_after(item + is_object)) {
        const JsonToken *key = item + !is_object;
        if (!is_object && !token_is_pair(item))
            return refuse(map, "is no map", error);
        buffer_put_text(&unwrapper->row, item > map.token + 1 ? ",[" : "[");
        TRY(put_value(unwrapper, (EventValue){key, member(map.schema, "keys"), parts}, error));
        buffer_put_byte(&unwrapper->row, ',');
        TRY(put_value(unwrapper,
                      (EventValue){token_after(key), member(map.schema, "values"), parts + 1},
                      error));
        buffer_put_byte(&unwrapper->row, ']');
    }
    buffer_put_byte(&unwrapper->row, ']');
    return ICEPIN_OK;
}

static void put_name(const JsonToken *name, Buffer *out) {
    put_token(name, out);
    buffer_put_byte(out, ':');
}

static icepin_status put_struct(Unwrapper *unwrapper, EventValue object, icepin_error *error) {
    EventValue part = {0};
    buffer_put_byte(&unwrapper->row, '{');
    FOR_EACH_MEMBER(name, object.token) {
        Slice text;
        TRY(token_text(name, &unwrapper->name, &text, error));
        buffer_put_text(&unwrapper->row, part.token ? "," : "");
        part = (EventValue){name + 1, field_schema(object.schema, name->text, part.schema)};
        for (size_t i = 0; i < object.field->child_count; i++) {
            Slice own = slice_of(object.field->children[i].name);
            if (part.field ? slice_equal(own, text) : names_are_alike(own, text))
                part.field = &object.field->children[i];
        }
        put_name(name, &unwrapper->row);
        TRY(put_value(unwrapper, part, error));
    }
    buffer_put_byte(&unwrapper->row, '}');
    return ICEPIN_OK;
}

static icepin_status put_value(Unwrapper *unwrapper, EventValue value, icepin_error *error) {
    const JsonToken *token = value.token;
    JsonKind kind = value.field ? token->kind : KIND_NULL;
    TypeKind wanted = value.field ? value.field->type.kind : TYPE_UNKNOWN;
    if (kind == KIND_NUMBER)
        return put_number(unwrapper, value, error);
    if (kind == KIND_STRING)
        return put_string(unwrapper, value, error);
    if (kind == KIND_ARRAY && wanted == TYPE_LIST)
        return put_list(unwrapper, value, error);
    if (kind >= KIND_ARRAY && wanted == TYPE_MAP)
        return put_map(unwrapper, value, error);
    if (kind == KIND_OBJECT && wanted == TYPE_STRUCT)
        return put_struct(unwrapper, value, error);
    if (kind == KIND_OBJECT && (value.schema ? is_text(member(value.schema, "name"),
                                                       "io.debezium.data.VariableScaleDecimal")
                                             : type_is_number(value.field->type)))
        return put_decimal(unwrapper, value, member(token, "value"), member(token, "scale"), error);
    put_token(token, &unwrapper->row);
    return ICEPIN_OK;
}

static bool is_placeholder_text(const JsonToken *token) {
    return is_text(token, PLACEHOLDER) || is_text(token, PLACEHOLDER_BASE64) ||
           is_text(token, PLACEHOLDER_HEX) || is_text(token, PLACEHOLDER_UUID) ||
           is_text(token, PLACEHOLDER_HSTORE);
}

/* An array of numbers has one for each byte of the placeholder. */
static bool spells_placeholder(Unwrapper *unwrapper, EventValue array) {
    static const Field any_decimal = {.type.kind = TYPE_DECIMAL};
    const char *next = PLACEHOLDER;
    Buffer *row = &unwrapper->row;
    size_t start = row->size;
    if (array.token->span < sizeof PLACEHOLDER)
        return false;
    FOR_EACH_ITEM(item, array.token) {
        EventValue element = {item, member(array.schema, "items"), &any_decimal};
        bool is_encoded =
            item->kind == KIND_OBJECT || is_text(member(element.schema, "type"), "bytes");
        JsonToken number = *item;
        icepin_error unused;
        int64_t byte;
        if (is_encoded && put_value(unwrapper, element, &unused) == ICEPIN_OK)
            number.text = slice_after(buffer_slice(row), start);
        row->size = start;
        if (!*next || read_integer(&number, TYPE_INT8, &byte, &unused) != ICEPIN_OK ||
            byte != *next++)
            return false;
    }
    return !*next;
}

static bool is_placeholder(Unwrapper *unwrapper, EventValue value) {
    const JsonToken *token = value.token;
    if (token->kind == KIND_OBJECT)
        return token->span == 3 && is_text(token + 1, PLACEHOLDER);
    if (token->kind == KIND_ARRAY)
        return token->span == 2 ? is_placeholder_text(token + 1)
                                : spells_placeholder(unwrapper, value);
    return is_placeholder_text(token);
}

/* `earlier` is the member of `before`, or NULL. */
static icepin_status put_column(Unwrapper *unwrapper, EventValue value, const JsonToken *earlier,
                                icepin_error *error) {
    if (is_placeholder(unwrapper, value) && earlier)
        value.token = earlier;
    bool is_withheld = is_placeholder(unwrapper, value),
         is_changed = earlier && !slice_equal(earlier->text, value.token->text);
    buffer_put_byte(&unwrapper->notes, is_withheld  ? MEMBER_WITHHELD
                                       : is_changed ? MEMBER_CHANGED
                                                    : MEMBER_PLAIN);
    if (is_withheld)
        return buffer_append(&unwrapper->row, "null", strlen("null"), error);
    icepin_status status = put_value(unwrapper, value, error);
    if (status == ICEPIN_INVALID_ARGUMENT && value.field)
        error_add_prefix(error, "column '%s'", value.field->name);
    return status;
}

/* The member of `before`, or NULL. Both sides have one order, so the search starts at `*next`. */
static const JsonToken *find_earlier(const JsonToken *before, Slice wanted,
                                     const JsonToken **next) {
    if (!is_kind(before, KIND_OBJECT))
        return NULL;
    for (const JsonToken *name = *next ? *next : before + 1; name < token_after(before);
         name = token_after(name + 1))
        if (slice_equal(name->text, wanted)) {
            *next = token_after(name + 1);
            return name[1].kind == KIND_NULL ? NULL : name + 1;
        }
    return member_named(before, wanted);
}

static icepin_status put_columns(Unwrapper *unwrapper, const NameIndex *columns, EventValue row,
                                 const JsonToken *before, icepin_error *error) {
    const JsonToken *last_schema = NULL, *next_earlier = NULL;
    FOR_EACH_MEMBER(name, row.token) {
        EventValue value = {name + 1};
        const JsonToken *earlier = NULL;
        Slice text;
        TRY(token_text(name, &unwrapper->name, &text, error));
        size_t place = name_index_find(columns, text);
        if (place != NAME_NONE) {
            value.field = &columns->parent->children[place];
            value.schema = last_schema = field_schema(row.schema, name->text, last_schema);
            earlier = find_earlier(before, name->text, &next_earlier);
        }
        put_name(name, &unwrapper->row);
        TRY(put_column(unwrapper, value, earlier, error));
        buffer_put_byte(&unwrapper->row, ',');
    }
    return ICEPIN_OK;
}

static void put_source(const JsonToken *source, Buffer *out) {
    if (!is_kind(source, KIND_OBJECT))
        return;
    FOR_EACH_MEMBER(name, source) {
        buffer_put_text(out, "\"" DEBEZIUM_SOURCE_PREFIX);
        buffer_put(out, name->text.data, name->text.size);
        buffer_put_text(out, "\":");
        put_token(name + 1, out);
        buffer_put_byte(out, ',');
    }
}

static icepin_status check_operation(const JsonToken *op, icepin_error *error) {
    if (!op)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the object has no 'op', so it is no change event of Debezium");
    if (is_text(op, "t"))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the event truncates the table, which an upsert does not do; delete all rows, "
                    "and then apply the events after this one");
    if (is_text(op, "c") || is_text(op, "r") || is_text(op, "u") || is_text(op, "d"))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the event's 'op' is '%.*s', and not c, r, u or d",
                SLICE_ARGS(op->text));
}

static icepin_status put_event(Unwrapper *unwrapper, const NameIndex *columns,
                               const JsonToken *object, icepin_error *error) {
    const JsonToken *payload = member(object, "payload"), *event = payload ? payload : object,
                    *op = member(event, "op");
    TRY(check_operation(op, error));
    const char *side = is_text(op, "d") ? "before" : "after";
    EventValue row = {member(event, side),
                      field_schema(member(object, "schema"), slice_of(side), NULL)};
    if (!is_kind(row.token, KIND_OBJECT))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the event has no object as its '%s'", side);
    buffer_put_byte(&unwrapper->row, '{');
    TRY(put_columns(unwrapper, columns, row, is_text(op, "u") ? member(event, "before") : NULL,
                    error));
    put_source(member(event, "source"), &unwrapper->row);
    buffer_put_text(&unwrapper->row, "\"" DEBEZIUM_DELETE_COLUMN "\":");
    buffer_put_text(&unwrapper->row, is_text(op, "d") ? "true}" : "false}");
    TRY(buffer_status(&unwrapper->notes, error));
    return buffer_status(&unwrapper->row, error);
}

icepin_status debezium_unwrap(Unwrapper *unwrapper, const icepin_context *context,
                              const NameIndex *columns, const JsonToken **object,
                              icepin_error *error) {
    unwrapper->row.allocator = unwrapper->tokens.allocator = unwrapper->notes.allocator =
        unwrapper->name.allocator = unwrapper->bytes.allocator = &context->allocator;
    buffer_clear(&unwrapper->row);
    buffer_clear(&unwrapper->notes);
    TRY(put_event(unwrapper, columns, *object, error));
    TRY(tokens_read(buffer_slice(&unwrapper->row), &context->limits, &unwrapper->tokens, object,
                    error));
    JsonToken *name = BUFFER_ITEMS(&unwrapper->tokens, JsonToken) + 1;
    for (size_t i = 0; i < unwrapper->notes.size; i++, name += 1 + name[1].span)
        name[1].note = unwrapper->notes.data[i];
    return ICEPIN_OK;
}

void unwrapper_free(Unwrapper *unwrapper) {
    buffer_free(&unwrapper->row);
    buffer_free(&unwrapper->tokens);
    buffer_free(&unwrapper->notes);
    buffer_free(&unwrapper->name);
    buffer_free(&unwrapper->bytes);
}
