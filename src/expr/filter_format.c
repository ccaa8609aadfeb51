/* Writing a bound filter as text. */
#include <math.h>

#include "base/text.h"
#include "column/format.h"
#include "expr/builder.h"
#include "expr/operand.h"

static bool is_printable(Slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ')
            return false;
    return text_is_utf8(text);
}

static bool needs_no_quotes(Type type, Value value) {
    if (type_class(type) == CLASS_REAL)
        return isfinite(value.real);
    return type_is_integer(type) || type.kind == TYPE_DECIMAL || type.kind == TYPE_BOOLEAN;
}

static void put_value(Type type, Value value, Buffer *out) {
    if (type.kind == TYPE_STRING && is_printable(value.bytes)) {
        token_put_quoted(value.bytes, '\'', out);
        return;
    }
    bool as_hex = type_class(type) == CLASS_BYTES && type.kind != TYPE_UUID;
    const char *quote = needs_no_quotes(type, value) ? "" : "'";
    buffer_put_text(out, as_hex ? "X'" : quote);
    value_format(as_hex ? (Type){.kind = TYPE_BINARY} : type, value, out);
    buffer_put_text(out, quote);
}

static void put_pattern(const Predicate *predicate, Buffer *out) {
    Buffer pattern = {.allocator = out->allocator};
    like_format(predicate->like, &pattern);
    out->failed |= pattern.failed;
    put_value(predicate->type, (Value){.bytes = buffer_slice(&pattern)}, out);
    if (pattern.size > 0 && memchr(pattern.data, '\\', pattern.size))
        buffer_put_text(out, " ESCAPE '\\'");
    buffer_free(&pattern);
}

static void put_contains(const Column *list, const Predicate *predicate, Buffer *out) {
    buffer_put_text(out, predicate->op == PREDICATE_NOT_IN ? "NOT " : "");
    buffer_put_text(out, predicate->value_count > 1 ? "(" : "");
    for (size_t i = 0; i < predicate->value_count; i++) {
        buffer_put_text(out, i > 0 ? " OR array_contains(" : "array_contains(");
        operand_format(list, out);
        buffer_put_text(out, ", ");
        put_value(predicate->type, predicate->values[i], out);
        buffer_put_byte(out, ')');
    }
    buffer_put_text(out, predicate->value_count > 1 ? ")" : "");
}

static void put_match(const Column *column, const Predicate *predicate, Buffer *out) {
    buffer_put_text(out, predicate->op == PREDICATE_NOT_MATCH ? "NOT match(" : "match(");
    operand_format(column, out);
    buffer_put_text(out, ", ");
    put_value(predicate->type, (Value){.bytes = predicate->words->text}, out);
    if (predicate->words->language)
        buffer_put_format(out, ", '%s'", predicate->words->language);
    buffer_put_byte(out, ')');
}

static void put_predicate(const Filter *filter, const Predicate *predicate, Buffer *out) {
    static const char *const spellings[] = {
        [PREDICATE_IN] = " = ",           [PREDICATE_NOT_IN] = " != ",
        [PREDICATE_LESS] = " < ",         [PREDICATE_LESS_OR_EQUAL] = " <= ",
        [PREDICATE_GREATER] = " > ",      [PREDICATE_GREATER_OR_EQUAL] = " >= ",
        [PREDICATE_LIKE] = " LIKE ",      [PREDICATE_NOT_LIKE] = " NOT LIKE ",
        [PREDICATE_IS_NULL] = " IS NULL", [PREDICATE_NOT_NULL] = " IS NOT NULL",
        [PREDICATE_IS_NAN] = " IS NAN",   [PREDICATE_NOT_NAN] = " IS NOT NAN"};
    bool several = predicate->value_count > 1;
    Column column = filter_column(filter, predicate->column);
    if (predicate->words) {
        put_match(&column, predicate, out);
        return;
    }
    if (column.field.type.kind == TYPE_LIST && predicate_is_list(predicate)) {
        put_contains(&column, predicate, out);
        return;
    }
    operand_format(&column, out);
    if (several)
        buffer_put_text(out, predicate->op == PREDICATE_IN ? " IN (" : " NOT IN (");
    else
        buffer_put_text(out, spellings[predicate->op]);
    for (size_t i = 0; i < predicate->value_count; i++) {
        buffer_put_text(out, i > 0 ? ", " : "");
        put_value(predicate->type, predicate->values[i], out);
    }
    if (several)
        buffer_put_byte(out, ')');
    if (predicate->like)
        put_pattern(predicate, out);
}

static void filter_format_node(const Filter *filter, const FilterNode *node, Buffer *out) {
    if (node->kind == FILTER_PREDICATE)
        put_predicate(filter, &node->predicate, out);
    else if (node->kind == FILTER_TRUE || node->kind == FILTER_FALSE)
        buffer_put_text(out, node->kind == FILTER_TRUE ? "TRUE" : "FALSE");
    for (size_t i = 0; i < node->operand_count; i++) {
        bool enclosed = node->operands[i].kind != FILTER_PREDICATE;
        if (i > 0)
            buffer_put_text(out, node->kind == FILTER_AND ? " AND " : " OR ");
        buffer_put_text(out, enclosed ? "(" : "");
        filter_format_node(filter, &node->operands[i], out);
        buffer_put_text(out, enclosed ? ")" : "");
    }
}

void filter_format(const Filter *filter, Buffer *out) {
    filter_format_node(filter, &filter->root, out);
}
