#include "column/parse.h"

#include "column/literal.h"

/* Kept out of line, so that the usual keys of a lookup pay for none of it. */
__attribute__((noinline)) static icepin_status
convert(Type type, const icepin_value *given, Arena *arena, Value *out, icepin_error *error) {
    Literal literal;
    TRY(literal_read(type, given, arena, &literal, error));
    if (literal.flaw) {
        literal_explain(type, given, literal.flaw, error);
        return ICEPIN_INVALID_ARGUMENT;
    }
    *out = literal.value;
    return ICEPIN_OK;
}

static bool holds_as_it_is(Type type, int64_t integer) {
    if (type.kind == TYPE_INT64 || type.kind == TYPE_TIMESTAMP)
        return true;
    if (type.kind >= TYPE_UINT8 && type.kind <= TYPE_UINT32)
        return (uint64_t)integer >> (8 * type_width(type)) == 0;
    if ((type.kind >= TYPE_INT8 && type.kind <= TYPE_INT32) || type.kind == TYPE_DATE)
        return zigzag_encode(integer) >> (8 * type_width(type)) == 0;
    return false;
}

icepin_status value_from_caller(Type type, const icepin_value *given, Arena *arena, Value *out,
                                icepin_error *error) {
    if (given->kind == ICEPIN_VALUE_INTEGER && holds_as_it_is(type, given->as.integer))
        *out = (Value){.integer = given->as.integer};
    else if (given->kind == ICEPIN_VALUE_INTEGER && type.kind == TYPE_UINT64 &&
             given->as.integer >= 0)
        *out = (Value){.wide = given->as.integer};
    else if ((given->kind == ICEPIN_VALUE_TEXT && type.kind == TYPE_STRING) ||
             (given->kind == ICEPIN_VALUE_BYTES && type_is_variable(type)))
        *out = (Value){.bytes = literal_bytes(given)};
    else
        return convert(type, given, arena, out, error);
    return ICEPIN_OK;
}

icepin_status value_parse(Type type, Slice text, Arena *arena, Value *out, icepin_error *error) {
    icepin_value given = literal_of_text(text);
    return value_from_caller(type, &given, arena, out, error);
}
