#include "expr/parser.h"

#include "base/text.h"
#include "column/literal.h"
#include "column/number.h"
#include "column/parse.h"
#include "expr/condition.h"
#include "expr/operand.h"

typedef struct FilterParser {
    FilterBuilder *builder;
    Token token;          /* The next to be taken. */
    const uint8_t *fault; /* Where an error is, if it is not at that token. */
    size_t nesting;
    /* The condition being read. */
    Column column;
    const uint8_t *column_place;
    Buffer values; /* icepin_value. */
    Buffer places; /* A pointer into the text for each value. */
} FilterParser;

static icepin_status refuse_token(const FilterParser *parser, const char *wanted,
                                  icepin_error *error) {
    return token_refuse(parser->token, wanted, error);
}

static icepin_status advance(FilterParser *parser, icepin_error *error) {
    return token_advance(&parser->token, error);
}

static icepin_status expect(FilterParser *parser, const char *spelling, const char *wanted,
                            icepin_error *error) {
    return token_expect(&parser->token, spelling, wanted, error);
}

static icepin_status take_negations(FilterParser *parser, bool *negated, icepin_error *error) {
    for (; token_is(parser->token, "NOT"); *negated = !*negated)
        TRY(advance(parser, error));
    return ICEPIN_OK;
}

/* The type that the next token names, if text follows it. A column may be called `date` too. */
static const Type *prefix_type(const FilterParser *parser) {
    static const struct {
        const char *word;
        Type type;
    } prefixes[] = {{"DATE", {.kind = TYPE_DATE}},
                    {"TIME", {.kind = TYPE_TIME, .unit = UNIT_MICROS}},
                    {"TIMESTAMP", {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS, .utc = true}},
                    {"TIMESTAMPTZ", {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS, .utc = true}}};
    Token next = parser->token;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (token_is(parser->token, prefixes[i].word))
            return token_advance(&next, NULL) == ICEPIN_OK && next.kind == TOKEN_STRING
                       ? &prefixes[i].type
                       : NULL;
    return NULL;
}

/* A prefix only checks the form of its text, which takes the type of its column all the same. */
static icepin_status read_quoted(FilterParser *parser, const Type *prefix, icepin_value *out,
                                 icepin_error *error) {
    Arena *scratch = &parser->builder->scratch;
    Slice text;
    Literal literal;
    TRY(token_unquote(parser->token, scratch, &text, error));
    *out = literal_of_text(text);
    if (parser->token.kind == TOKEN_HEX) {
        TRY(value_parse((Type){.kind = TYPE_BINARY}, text, scratch, &literal.value, error));
        *out = literal_of_text(literal.value.bytes);
        out->kind = ICEPIN_VALUE_BYTES;
    }
    if (prefix && prefix->kind == TYPE_DATE)
        return value_parse(*prefix, text, scratch, &literal.value, error);
    return prefix ? literal_read(*prefix, out, scratch, &literal, error) : ICEPIN_OK;
}

static icepin_status add_value(FilterParser *parser, icepin_value value, const uint8_t *place,
                               icepin_error *error) {
    TRY(buffer_append(&parser->values, &value, sizeof value, error));
    return buffer_append(&parser->places, &place, sizeof place, error);
}

static icepin_status take_value(FilterParser *parser, icepin_error *error) {
    const Type *prefix = prefix_type(parser);
    if (prefix)
        TRY(advance(parser, error));
    Token token = parser->token;
    icepin_value value = literal_of_text(token.text);
    if (token.kind == TOKEN_STRING || token.kind == TOKEN_HEX)
        TRY(read_quoted(parser, prefix, &value, error));
    else if (token_is(token, "TRUE") || token_is(token, "FALSE"))
        value = (icepin_value){ICEPIN_VALUE_BOOLEAN, .as.boolean = token_is(token, "TRUE")};
    else if (token_is(token, "NULL"))
        value.kind = ICEPIN_VALUE_NULL;
    else if (token.kind != TOKEN_NUMBER && !token_is_column(token))
        return refuse_token(parser, "a value", error);
    else if (!number_read(token.text, &(Number){0}))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "expected a value, not %.*s; text, dates and times go in 'single quotes'",
                    SLICE_ARGS(token.text));
    TRY(add_value(parser, value, token.text.data, error));
    return advance(parser, error);
}

static icepin_status take_column(FilterParser *parser, icepin_error *error) {
    parser->column_place = parser->token.text.data;
    return operand_parse(parser->builder->schema, &parser->token, parser->builder->arena,
                         &parser->column, error);
}

/* Binds `condition` on the column and the values that were taken since the last one. */
static icepin_status bind(FilterParser *parser, Condition condition, icepin_error *error) {
    condition.column = parser->column;
    condition.values = BUFFER_ITEMS(&parser->values, icepin_value);
    condition.value_count = BUFFER_COUNT(&parser->values, icepin_value);
    size_t faulty_part;
    icepin_status status = condition_bind(parser->builder, &condition, &faulty_part, error);
    if (status != ICEPIN_OK)
        parser->fault = faulty_part
                            ? BUFFER_ITEMS(&parser->places, const uint8_t *)[faulty_part - 1]
                            : parser->column_place;
    buffer_clear(&parser->values);
    buffer_clear(&parser->places);
    return status;
}

static icepin_status parse_value_for(FilterParser *parser, icepin_filter_op op, bool negated,
                                     icepin_error *error) {
    TRY(take_value(parser, error));
    return bind(parser, (Condition){.op = op, .negated = negated}, error);
}

typedef struct Comparison {
    const char *symbol;
    icepin_filter_op op;
    icepin_filter_op mirrored; /* With the value on the left. */
} Comparison;

static const Comparison *find_comparison(Token token) {
    static const Comparison comparisons[] = {
        {"=", ICEPIN_FILTER_EQUAL, ICEPIN_FILTER_EQUAL},
        {"==", ICEPIN_FILTER_EQUAL, ICEPIN_FILTER_EQUAL},
        {"!=", ICEPIN_FILTER_NOT_EQUAL, ICEPIN_FILTER_NOT_EQUAL},
        {"<>", ICEPIN_FILTER_NOT_EQUAL, ICEPIN_FILTER_NOT_EQUAL},
        {"<", ICEPIN_FILTER_LESS, ICEPIN_FILTER_GREATER},
        {"<=", ICEPIN_FILTER_LESS_OR_EQUAL, ICEPIN_FILTER_GREATER_OR_EQUAL},
        {">", ICEPIN_FILTER_GREATER, ICEPIN_FILTER_LESS},
        {">=", ICEPIN_FILTER_GREATER_OR_EQUAL, ICEPIN_FILTER_LESS_OR_EQUAL}};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (token_is(token, comparisons[i].symbol))
            return &comparisons[i];
    return NULL;
}

/* The tests of a column start after their keyword. */

static icepin_status parse_is(FilterParser *parser, bool negated, icepin_error *error) {
    TRY(take_negations(parser, &negated, error));
    bool is_nan = token_is(parser->token, "NAN");
    TRY(expect(parser, is_nan ? "NAN" : "NULL", "NULL or NAN", error));
    icepin_filter_op op = is_nan ? ICEPIN_FILTER_IS_NAN : ICEPIN_FILTER_IS_NULL;
    return bind(parser, (Condition){.op = op, .negated = negated}, error);
}

static icepin_status parse_in(FilterParser *parser, bool negated, icepin_error *error) {
    TRY(expect(parser, "(", "a list in parentheses", error));
    TRY(take_value(parser, error));
    while (!token_is(parser->token, ")")) {
        TRY(expect(parser, ",", "a comma or a closing parenthesis", error));
        TRY(take_value(parser, error));
    }
    TRY(advance(parser, error));
    return bind(parser, (Condition){.op = ICEPIN_FILTER_IN, .negated = negated}, error);
}

static icepin_status parse_between(FilterParser *parser, bool negated, icepin_error *error) {
    size_t mark = builder_mark(parser->builder);
    TRY(parse_value_for(parser, ICEPIN_FILTER_GREATER_OR_EQUAL, negated, error));
    TRY(expect(parser, "AND", "AND", error));
    TRY(parse_value_for(parser, ICEPIN_FILTER_LESS_OR_EQUAL, negated, error));
    return builder_join(parser->builder, junction_under(negated, FILTER_AND), mark, error);
}

static icepin_status parse_pattern(FilterParser *parser, icepin_filter_op op, bool negated,
                                   icepin_error *error) {
    Slice escape = {0};
    TRY(take_value(parser, error));
    if (token_is(parser->token, "ESCAPE")) {
        TRY(advance(parser, error));
        if (parser->token.kind == TOKEN_STRING)
            TRY(token_unquote(parser->token, &parser->builder->scratch, &escape, error));
        if (!escape.data || (escape.size > 0 && text_character_size(escape) != escape.size))
            return refuse_token(parser, "one character in quotes", error);
        TRY(advance(parser, error));
    }
    return bind(parser, (Condition){op, negated, .escape = escape}, error);
}

static icepin_status parse_like(FilterParser *parser, bool negated, icepin_error *error) {
    return parse_pattern(parser, ICEPIN_FILTER_LIKE, negated, error);
}

static icepin_status parse_ilike(FilterParser *parser, bool negated, icepin_error *error) {
    return parse_pattern(parser, ICEPIN_FILTER_ILIKE, negated, error);
}

/* Unlike a lookup's key, the value is compared as it is written. */
static icepin_status parse_contains(FilterParser *parser, bool negated, icepin_error *error) {
    TRY(advance(parser, error));
    TRY(advance(parser, error));
    TRY(take_column(parser, error));
    const Field *list = &parser->column.field;
    if (list->type.kind != TYPE_LIST) {
        parser->fault = parser->column_place;
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': its type is %s, and array_contains() takes a list", list->name,
                    type_name(list->type).text);
    }
    TRY(expect(parser, ",", "a comma and a value", error));
    /* Spark refuses it too, and DuckDB makes an exception of empty lists. */
    if (token_is(parser->token, "NULL"))
        return refuse_token(parser, "a value that an element can equal", error);
    TRY(take_value(parser, error));
    TRY(bind(parser, (Condition){ICEPIN_FILTER_EQUAL, negated, .is_on_elements = true}, error));
    return expect(parser, ")", "a closing parenthesis", error);
}

/* Where a byte of a string lies in its token, which has each quote twice. */
static const uint8_t *place_in_string(Token token, size_t offset) {
    const uint8_t *place = token.text.data + 1;
    for (; offset > 0; offset--)
        place += *place == '\'' ? 2 : 1;
    return place;
}

static icepin_status take_text(FilterParser *parser, const char *wanted, icepin_error *error) {
    bool is_text = parser->token.kind == TOKEN_STRING || parser->token.kind == TOKEN_HEX;
    return is_text ? take_value(parser, error) : refuse_token(parser, wanted, error);
}

static icepin_status parse_match(FilterParser *parser, bool negated, icepin_error *error) {
    TRY(advance(parser, error));
    TRY(advance(parser, error));
    TRY(take_column(parser, error));
    TRY(expect(parser, ",", "a comma and a query", error));
    Token query = parser->token;
    TRY(take_text(parser, "a query in 'single quotes'", error));
    if (token_is(parser->token, ",")) {
        TRY(advance(parser, error));
        TRY(take_text(parser, "a language in 'single quotes'", error));
    }
    size_t offset = SIZE_MAX;
    icepin_status status =
        bind(parser, (Condition){ICEPIN_FILTER_MATCH, negated, .fault_offset = &offset}, error);
    if (offset != SIZE_MAX && query.kind == TOKEN_STRING)
        parser->fault = place_in_string(query, offset);
    TRY(status);
    return expect(parser, ")", "a closing parenthesis", error);
}

static bool ends_condition(Token token) {
    return token.kind == TOKEN_END || token_is(token, ")") || token_is(token, "AND") ||
           token_is(token, "OR");
}

static icepin_status parse_bare_column(FilterParser *parser, bool negated, icepin_error *error) {
    icepin_value truth = {ICEPIN_VALUE_BOOLEAN, .as.boolean = !negated};
    TRY(add_value(parser, truth, parser->token.text.data, error));
    icepin_status status = bind(parser, (Condition){.op = ICEPIN_FILTER_EQUAL}, error);
    if (status == ICEPIN_INVALID_ARGUMENT && parser->fault != parser->column_place)
        return refuse_token(parser, "a comparison after a column that is not a boolean", error);
    return status;
}

static icepin_status parse_column_first(FilterParser *parser, bool negated, icepin_error *error) {
    static const struct {
        const char *keyword;
        icepin_status (*parse)(FilterParser *parser, bool negated, icepin_error *error);
    } tests[] = {
        {"IN", parse_in}, {"BETWEEN", parse_between}, {"LIKE", parse_like}, {"ILIKE", parse_ilike}};
    TRY(take_column(parser, error));
    if (ends_condition(parser->token))
        return parse_bare_column(parser, negated, error);
    const Comparison *comparison = find_comparison(parser->token);
    if (comparison || token_is(parser->token, "IS")) {
        TRY(advance(parser, error));
        return comparison ? parse_value_for(parser, comparison->op, negated, error)
                          : parse_is(parser, negated, error);
    }
    bool after_not = token_is(parser->token, "NOT");
    TRY(take_negations(parser, &negated, error));
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        if (token_is(parser->token, tests[i].keyword)) {
            TRY(advance(parser, error));
            return tests[i].parse(parser, negated, error);
        }
    }
    return refuse_token(parser,
                        after_not ? "IN, BETWEEN, LIKE or ILIKE"
                                  : "a comparison, IN, BETWEEN, LIKE, ILIKE or IS",
                        error);
}

static icepin_status parse_value_first(FilterParser *parser, bool negated, icepin_error *error) {
    Token first = parser->token;
    if (first.kind == TOKEN_SYMBOL || ends_condition(first))
        return refuse_token(parser, "a condition", error);
    TRY(take_value(parser, error));
    bool is_constant =
        token_is(first, "TRUE") || token_is(first, "FALSE") || token_is(first, "NULL");
    if (is_constant && ends_condition(parser->token)) {
        buffer_clear(&parser->values);
        buffer_clear(&parser->places);
        return builder_push_constant(parser->builder, token_is(first, negated ? "FALSE" : "TRUE"),
                                     error);
    }
    const Comparison *comparison = find_comparison(parser->token);
    if (!comparison)
        return refuse_token(parser, "a comparison", error);
    TRY(advance(parser, error));
    TRY(take_column(parser, error));
    return bind(parser, (Condition){.op = comparison->mirrored, .negated = negated}, error);
}

static icepin_status parse_junction(FilterParser *parser, FilterNodeKind kind, bool negated,
                                    icepin_error *error);

static icepin_status parse_operand(FilterParser *parser, bool negated, icepin_error *error) {
    TRY(take_negations(parser, &negated, error));
    if (token_is(parser->token, "ARRAY_CONTAINS") && token_is_call(parser->token))
        return parse_contains(parser, negated, error);
    if (token_is(parser->token, "MATCH") && token_is_call(parser->token))
        return parse_match(parser, negated, error);
    if (token_is_column(parser->token) && !prefix_type(parser))
        return parse_column_first(parser, negated, error);
    if (!token_is(parser->token, "("))
        return parse_value_first(parser, negated, error);
    TRY(builder_check_depth(parser->builder, ++parser->nesting, error));
    TRY(advance(parser, error));
    TRY(parse_junction(parser, FILTER_OR, negated, error));
    parser->nesting--;
    return expect(parser, ")", "AND, OR or a closing parenthesis", error);
}

static icepin_status parse_junction(FilterParser *parser, FilterNodeKind kind, bool negated,
                                    icepin_error *error) {
    size_t mark = builder_mark(parser->builder);
    for (;;) {
        TRY(kind == FILTER_OR ? parse_junction(parser, FILTER_AND, negated, error)
                              : parse_operand(parser, negated, error));
        if (!token_is(parser->token, kind == FILTER_OR ? "OR" : "AND"))
            return builder_join(parser->builder, junction_under(negated, kind), mark, error);
        TRY(advance(parser, error));
    }
}

static icepin_status parse_all(FilterParser *parser, icepin_error *error) {
    TRY(advance(parser, error));
    TRY(parse_junction(parser, FILTER_OR, false, error));
    if (parser->token.kind != TOKEN_END)
        return refuse_token(parser, "AND, OR or the end", error);
    return ICEPIN_OK;
}

icepin_status filter_parse(FilterBuilder *builder, const char *text, icepin_error *error) {
    FilterParser parser = {.builder = builder,
                           .token.text.data = (const uint8_t *)text,
                           .values.allocator = builder->arena->allocator,
                           .places.allocator = builder->arena->allocator};
    icepin_status status = parse_all(&parser, error);
    if (status == ICEPIN_INVALID_ARGUMENT)
        error_point_at(error, text, parser.fault ? parser.fault : parser.token.text.data);
    buffer_free(&parser.values);
    buffer_free(&parser.places);
    return status;
}
