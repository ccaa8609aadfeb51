#include "text/values.h"

#include "base/cpu.h"
#include "column/calendar.h"
#include "column/format.h"
#include "column/number.h"
#include "column/parse.h"

void value_writer_free(ValueWriter *writer) {
    buffer_free(&writer->unescaped);
    buffer_free(&writer->tokens);
    arena_free(&writer->scratch);
}

static icepin_status plan_members(const Field *whole, Arena *arena, TextSlot *slot,
                                  icepin_error *error) {
    TRY(name_index_make(whole, arena, &slot->members, error));
    TRY(ARENA_NEW(arena, slot->places, whole->child_count, error));
    TRY(ARENA_NEW(arena, slot->names, whole->child_count, error));
    for (size_t i = 0; i < whole->child_count; i++) {
        slot->places[i] = NAME_NONE;
        slot->names[i] = slice_of(whole->children[i].name);
    }
    return ICEPIN_OK;
}

icepin_status slot_plan(const Field *whole, const Field *wanted, const char *name,
                        Notation notation, Arena *arena, TextSlot *out, icepin_error *error) {
    Type type = wanted->type;
    *out = (TextSlot){name, type, notation,
                      notation.decimal_mark    ? notation.decimal_mark
                      : notation.trusts_points ? '.'
                                               : 0};
    if (type_is_integer(type) || type.kind == TYPE_DECIMAL)
        type_range(type, &out->least, &out->greatest);
    if (!type_is_nested(type))
        return ICEPIN_OK;
    if (type.kind == TYPE_STRUCT)
        TRY(plan_members(whole, arena, out, error));
    else
        out->element_bytes = field_fixed_bytes(wanted->children) + field_count_below(wanted);
    TRY(ARENA_NEW(arena, out->children, wanted->child_count, error));
    notation.trusts_points = true;
    for (size_t i = 0; i < wanted->child_count; i++) {
        const Field *child = &wanted->children[i];
        size_t place = i;
        if (type.kind == TYPE_STRUCT) {
            place = name_index_exact(&out->members, slice_of(child->name));
            out->places[place] = i;
            TRY(arena_format(arena, &name, error, "%s.%s", out->name, child->name));
        }
        TRY(slot_plan(&whole->children[place], child, name, notation, arena, &out->children[i],
                      error));
    }
    return ICEPIN_OK;
}

/* The little end of `value` is stored. Buffers have slack for the rest of it. */
ALWAYS_INLINE icepin_status append_fixed(Int128 value, Vector *out, size_t width,
                                         icepin_error *error) {
    TRY(buffer_reserve(&out->values, width, error));
    memcpy(buffer_end(&out->values), &value, sizeof value);
    out->values.size += width;
    return vector_commit_one(out, error);
}

static icepin_status append_string(Slice text, Vector *out, icepin_error *error) {
    TRY(buffer_append(&out->values, text.data, text.size, error));
    if (out->values.size > INT32_MAX)
        return vector_check_offset(out, out->values.size, error);
    TRY(buffer_append(&out->offsets, &(int32_t){(int32_t)out->values.size}, sizeof(int32_t),
                      error));
    return vector_commit_one(out, error);
}

static icepin_status blame(const TextSlot *slot, icepin_status status, icepin_error *error) {
    if (status != ICEPIN_INVALID_ARGUMENT)
        return status;
    return FAIL(error, status, "column '%s': %s", slot->name, error->message);
}

static bool looks_like_null(Slice text) {
    return text_is_word(text, "NULL") || text_is_word(text, "NA") || text_is_word(text, "NONE") ||
           slice_equal(text, slice_of("N/A")) || slice_equal(text, slice_of("\\N"));
}

/* PostgreSQL writes t and f. */
static Slice plain_boolean(Slice text) {
    if (text_is_word(text, "T") || text_is_word(text, "Y") || text_is_word(text, "YES"))
        return slice_of("true");
    bool is_false = text_is_word(text, "F") || text_is_word(text, "N") || text_is_word(text, "NO");
    return is_false ? slice_of("false") : text;
}

static icepin_status parse_written(const TextSlot *slot, ValueWriter *writer, Slice text,
                                   Value *out, icepin_error *error) {
    FrontEnd front_end = writer->limits->front_end;
    Reading room;
    text = notation_unwrap(text);
    *out = NULL_VALUE;
    if (text.size == 0 && slot->type.kind != TYPE_BINARY)
        return ICEPIN_OK;
    if (type_is_number(slot->type))
        TRY(notation_settle_number(slot->notation, front_end, &text, &room, error));
    if (slot->type.kind == TYPE_DATE || slot->type.kind == TYPE_TIMESTAMP)
        TRY(notation_settle_date(slot->notation, front_end, &text, &room, error));
    if (slot->type.kind == TYPE_BOOLEAN)
        text = plain_boolean(text);
    icepin_status status = value_parse(slot->type, text, &writer->scratch, out, error);
    if (status == ICEPIN_INVALID_ARGUMENT && looks_like_null(text))
        return FAIL(error, status, "%s; if it stands for null in CSV, name it with %s",
                    error->message, advice(front_end, ADVICE_TEXT_NULL));
    return status;
}

/* `is_plain` says that the text is a number of JSON, which no notation applies to. */
__attribute__((noinline)) static icepin_status append_parsed(const TextSlot *slot,
                                                             ValueWriter *writer, Slice text,
                                                             bool is_plain, Vector *out,
                                                             icepin_error *error) {
    Value value;
    arena_reset(&writer->scratch);
    TRY(blame(slot,
              is_plain ? value_parse(slot->type, text, &writer->scratch, &value, error)
                       : parse_written(slot, writer, text, &value, error),
              error));
    return vector_append_value(out, value, 1, error);
}

/* These give the bits to store, or false to leave the text to the long way and its messages. */

ALWAYS_INLINE bool read_exact(const TextSlot *slot, ShortNumber number, Int128 *out) {
    if (number.scale > slot->type.scale || slot->type.scale - number.scale > SHORT_NUMBER_DIGITS)
        return false;
    Int128 size = number.digits;
    for (unsigned scale = number.scale; scale < slot->type.scale; scale++)
        size *= 10;
    *out = number.negative ? -size : size;
    return *out >= slot->least && *out <= slot->greatest;
}

ALWAYS_INLINE bool read_real(TypeKind kind, ShortNumber number, Int128 *out) {
    if (kind == TYPE_FLOAT16)
        return false;
    double real = real_of_digits(number.digits, number.scale, kind);
    real = number.negative ? -real : real;
    *out = kind == TYPE_DOUBLE ? load_u64(&real) : load_u32(&(float){(float)real});
    return true;
}

static bool read_moment(Type type, Slice text, Int128 *out) {
    const int64_t day = (int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND;
    Moment moment;
    if (calendar_read_timestamp(text, &moment) || moment.finer || (moment.zoned && !type.utc) ||
        moment.nanos != (int64_t)moment.nanos)
        return false;
    int64_t nanos = (int64_t)moment.nanos;
    *out = type.kind == TYPE_DATE ? nanos / day : nanos / 1000;
    return type.kind == TYPE_DATE ? nanos % day == 0
                                  : type.unit == UNIT_MICROS && nanos % 1000 == 0;
}

ALWAYS_INLINE bool read_usual(const TextSlot *slot, Slice text, uint8_t mark, Int128 *out) {
    TypeKind kind = slot->type.kind;
    ShortNumber number;
    if (kind >= TYPE_INT8 && kind <= TYPE_DECIMAL)
        return short_number_read(text, mark, &number) &&
               (type_class(slot->type) == CLASS_REAL ? read_real(kind, number, out)
                                                     : read_exact(slot, number, out));
    if (kind == TYPE_DATE || kind == TYPE_TIMESTAMP)
        return read_moment(slot->type, text, out);
    *out = slice_equal(text, slice_of("true"));
    return kind == TYPE_BOOLEAN && (*out || slice_equal(text, slice_of("false")));
}

ALWAYS_INLINE icepin_status append_primitive(const TextSlot *slot, ValueWriter *writer, Slice text,
                                             bool is_plain, Vector *out, icepin_error *error) {
    Int128 bits;
    if (slot->type.kind == TYPE_STRING)
        return append_string(text, out, error);
    if (text.size > 0 && read_usual(slot, text, is_plain ? '.' : slot->short_mark, &bits))
        return append_fixed(bits, out, type_width(slot->type), error);
    return append_parsed(slot, writer, text, is_plain, out, error);
}

static icepin_status slot_append_json(const TextSlot *slot, ValueWriter *writer,
                                      const JsonToken *value, Vector *out, icepin_error *error);

icepin_status slot_append_text(const TextSlot *slot, ValueWriter *writer, Slice text, Vector *out,
                               icepin_error *error) {
    const JsonToken *value;
    if (!slot->children)
        return append_primitive(slot, writer, text, false, out, error);
    if (text_trim(text).size == 0)
        return vector_append_nulls(out, 1, error);
    TRY(blame(slot, tokens_read(text, writer->limits, &writer->tokens, &value, error), error));
    return slot_append_json(slot, writer, value, out, error);
}

static icepin_status refuse(const TextSlot *slot, const JsonToken *value, const char *why,
                            icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s': '%.*s' does not fit type %s: %s",
                slot->name, SLICE_ARGS(value->text), type_name(slot->type).text, why);
}

/* Objects mostly have their members in one order, so the next one is tried before any search. */
icepin_status slot_append_members(const TextSlot *slot, ValueWriter *writer,
                                  const JsonToken *object, Vector *out, icepin_error *error) {
    size_t count = slot->members.parent->child_count, next = 0;
    FOR_EACH_MEMBER(token, object) {
        Slice name;
        TRY(token_text(token, &writer->unescaped, &name, error));
        size_t member = next < count && slice_equal(name, slot->names[next])
                            ? next
                            : name_index_find(&slot->members, name);
        if (member == NAME_NONE && !writer->drops_inner_extras && token[1].kind != KIND_NULL)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the table has no column '%s.%.*s'; leave it out of the rows", slot->name,
                        SLICE_ARGS(name));
        next = member + 1;
        size_t place = member == NAME_NONE ? NAME_NONE : slot->places[member];
        if (place == NAME_NONE)
            continue;
        if (out->children[place].length > out->length)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the object has column '%s' twice",
                        slot->children[place].name);
        TRY(slot_append_json(&slot->children[place], writer, token + 1, &out->children[place],
                             error));
    }
    return ICEPIN_OK;
}

icepin_status slot_finish_struct(Vector *out, icepin_error *error) {
    for (size_t i = 0; i < out->field->child_count; i++)
        if (out->children[i].length == out->length)
            TRY(vector_append_nulls(&out->children[i], 1, error));
    return vector_commit_one(out, error);
}

/* Two bytes of text, {}, may stand for an element with any number of null fields. */
static icepin_status count_element(const TextSlot *slot, ValueWriter *writer, icepin_error *error) {
    writer->row_bytes += slot->element_bytes;
    return limit_check(writer->limits, LIMIT_ROW_BYTES, "a row takes at least", writer->row_bytes,
                       error);
}

static icepin_status append_entry(const TextSlot *map, ValueWriter *writer, const JsonToken *key,
                                  Vector *entries, icepin_error *error) {
    const TextSlot *parts = map->children->children;
    TRY(count_element(map, writer, error));
    TRY(slot_append_json(&parts[0], writer, key, &entries->children[0], error));
    if (entries->children[0].null_count > 0)
        return refuse(map, key, "a key is never null", error);
    TRY(slot_append_json(&parts[1], writer, token_after(key), &entries->children[1], error));
    return vector_commit_one(entries, error);
}

/* The key is the last of `keys`. It counts by its value, so 1 and "1" are the same integer. */
static icepin_status check_key_is_new(const TextSlot *map, ValueWriter *writer,
                                      const JsonToken *key, const Vector *keys, Interner *seen,
                                      icepin_error *error) {
    Buffer *text = &writer->unescaped;
    size_t known = seen->count, number;
    buffer_clear(text);
    if (type_is_nested(keys->field->type))
        buffer_put(text, key->text.data, key->text.size);
    else
        value_format(keys->field->type, vector_get(keys, keys->length - 1), text);
    TRY(buffer_status(text, error));
    TRY(interner_add(seen, buffer_slice(text), &number, error));
    if (number < known)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s': the map has key '%.*s' twice",
                    map->name, SLICE_ARGS(key->text));
    return ICEPIN_OK;
}

/* A map is an object or, as we write one whose keys are no strings, an array of pairs. */
static icepin_status append_map(const TextSlot *slot, ValueWriter *writer, const JsonToken *value,
                                Vector *out, icepin_error *error) {
    SCOPED(interner_free) Interner seen = interner_make(writer->scratch.allocator);
    bool is_object = value->kind == KIND_OBJECT;
    for (const JsonToken *item = value + 1; item < token_after(value);
         item = token_after(item + is_object)) {
        if (!is_object && !token_is_pair(item))
            return refuse(slot, item, "write each entry as [KEY, VALUE]", error);
        TRY(append_entry(slot, writer, item + !is_object, out->children, error));
        TRY(check_key_is_new(slot, writer, item + !is_object, out->children->children, &seen,
                             error));
    }
    return vector_commit_list(out, error);
}

static icepin_status append_nested(const TextSlot *slot, ValueWriter *writer,
                                   const JsonToken *value, Vector *out, icepin_error *error) {
    TypeKind kind = slot->type.kind;
    if (kind == TYPE_STRUCT && value->kind == KIND_OBJECT) {
        TRY(slot_append_members(slot, writer, value, out, error));
        return slot_finish_struct(out, error);
    }
    if (kind == TYPE_MAP && value->kind >= KIND_ARRAY)
        return append_map(slot, writer, value, out, error);
    if (kind != TYPE_LIST || value->kind != KIND_ARRAY)
        return refuse(slot, value, kind == TYPE_LIST ? "write an array" : "write an object", error);
    FOR_EACH_ITEM(item, value) {
        TRY(count_element(slot, writer, error));
        TRY(slot_append_json(slot->children, writer, item, out->children, error));
    }
    return vector_commit_list(out, error);
}

static icepin_status slot_append_json(const TextSlot *slot, ValueWriter *writer,
                                      const JsonToken *value, Vector *out, icepin_error *error) {
    Slice text;
    if (value->kind == KIND_NULL)
        return vector_append_nulls(out, 1, error);
    if (slot->children)
        return append_nested(slot, writer, value, out, error);
    if (value->kind != KIND_STRING && slot->type.kind > TYPE_STRING)
        return refuse(slot, value, "write a string", error);
    TRY(token_text(value, &writer->unescaped, &text, error));
    return append_primitive(slot, writer, text, value->kind == KIND_NUMBER, out, error);
}
