#include "words/query.h"

#include "base/text.h"

#define MALFORMED(error, ...) FAIL(error, ICEPIN_INVALID_ARGUMENT, __VA_ARGS__)

typedef struct QueryParser {
    const char *language;
    Arena *arena;
    Slice rest; /* After a failure, it starts at the fault. */
    size_t depth;
    size_t word_count;
    WordSplitter splitter;
} QueryParser;

icepin_status word_query_check_count(size_t count, icepin_error *error) {
    return count <= MOST_QUERY_WORDS
               ? ICEPIN_OK
               : MALFORMED(error, "a query has at most %d words", MOST_QUERY_WORDS);
}

/* The bytes of the first of `choices` that the text starts with, or 0. */
static size_t size_among(Slice text, const char *const *choices, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_starts_with(text, slice_of(choices[i])))
            return strlen(choices[i]);
    return 0;
}

/* Editors and chat programs make quotes curly. */
static size_t quote_size(Slice text) {
    static const char *const quotes[] = {"\"", "\u201C", "\u201D", "\u201E"};
    return size_among(text, quotes, COUNT_OF(quotes));
}

static size_t space_size(Slice text) {
    static const char *const spaces[] = {"\u00A0", "\u202F", "\u3000"};
    return text.size > 0 && is_space(text.data[0]) ? 1 : size_among(text, spaces, COUNT_OF(spaces));
}

static void skip_spaces(QueryParser *parser) {
    for (size_t size; (size = space_size(parser->rest)) > 0;)
        parser->rest = slice_after(parser->rest, size);
}

static bool starts_with(Slice text, const char *start) {
    return slice_starts_with(text, slice_of(start));
}

static bool is_at_keyword(const QueryParser *parser, const char *keyword) {
    if (!starts_with(parser->rest, keyword))
        return false;
    Slice after = slice_after(parser->rest, strlen(keyword));
    return after.size == 0 || space_size(after) || quote_size(after) || starts_with(after, "(") ||
           starts_with(after, ")");
}

static bool take_keyword(QueryParser *parser, const char *keyword) {
    bool is_there = is_at_keyword(parser, keyword);
    parser->rest = slice_after(parser->rest, is_there ? strlen(keyword) : 0);
    skip_spaces(parser);
    return is_there;
}

static bool is_at_end_of_all(const QueryParser *parser) {
    return parser->rest.size == 0 || starts_with(parser->rest, ")") || is_at_keyword(parser, "OR");
}

/* The hyphens of "--force" and "->next" are only punctuation. */
static bool take_exclusion(QueryParser *parser) {
    Slice after = parser->rest;
    if (!text_take(&after, '-'))
        return take_keyword(parser, "NOT");
    bool excludes = after.size > 0 && !space_size(after) &&
                    (is_letter(after.data[0]) || is_digit(after.data[0]) || after.data[0] >= 0x80 ||
                     strchr("\"(_", after.data[0]));
    parser->rest = excludes ? after : parser->rest;
    return excludes;
}

static icepin_status keep_words(QueryParser *parser, Slice text, const char *language, Words *out,
                                icepin_error *error) {
    Slice *kept;
    TRY(splitter_run(&parser->splitter, text, language, out, error));
    TRY(word_query_check_count(parser->word_count + out->count, error));
    TRY(ARENA_COPY(parser->arena, kept, out->items, out->count, error));
    for (size_t i = 0; i < out->count; i++)
        TRY(ARENA_COPY(parser->arena, kept[i].data, kept[i].data, kept[i].size, error));
    out->items = kept;
    return ICEPIN_OK;
}

/* Text that is only punctuation leaves the phrase without words. */
static icepin_status make_phrase(QueryParser *parser, Slice text, bool is_prefix, WordNode *out,
                                 icepin_error *error) {
    Words unstemmed = {0};
    if (is_prefix)
        TRY(keep_words(parser, text, NULL, &unstemmed, error));
    if (unstemmed.count > 0)
        out->prefix = unstemmed.items[unstemmed.count - 1];
    TRY(keep_words(parser, text, parser->language, &out->phrase, error));
    parser->word_count += out->phrase.count;
    return ICEPIN_OK;
}

static icepin_status parse_quoted(QueryParser *parser, WordNode *out, icepin_error *error) {
    Slice inside = slice_after(parser->rest, quote_size(parser->rest)), after = inside;
    while (after.size > 0 && !quote_size(after))
        after = slice_after(after, 1);
    if (after.size == 0)
        return MALFORMED(error, "this quote is never closed");
    inside.size -= after.size;
    after = slice_after(after, quote_size(after));
    TRY(make_phrase(parser, inside, text_take(&after, '*'), out, error));
    parser->rest = after;
    return ICEPIN_OK;
}

/* Parentheses that open inside of it are its own, as in main(). */
static icepin_status parse_bare(QueryParser *parser, WordNode *out, icepin_error *error) {
    Slice text = parser->rest, after = text;
    for (size_t open = 0; after.size > 0 && !space_size(after) && !quote_size(after);
         after = slice_after(after, 1)) {
        open += after.data[0] == '(';
        if (after.data[0] == ')' && open-- == 0)
            break;
    }
    text.size -= after.size;
    const uint8_t *star = memchr(text.data, '*', text.size);
    if (star && (star == text.data || star != text.data + text.size - 1)) {
        parser->rest = slice_after(parser->rest, (size_t)(star - text.data));
        return MALFORMED(error, "a * can only end a word; LIKE finds other parts of words, and "
                                "in \"quotes\" a * is punctuation");
    }
    TRY(make_phrase(parser, text, star != NULL, out, error));
    parser->rest = after;
    return ICEPIN_OK;
}

static icepin_status parse_any(QueryParser *parser, WordNode *out, icepin_error *error);

static icepin_status parse_group(QueryParser *parser, WordNode *out, icepin_error *error) {
    Slice start = parser->rest;
    if (++parser->depth > MOST_QUERY_DEPTH)
        return MALFORMED(error, "a query nests at most %d deep", MOST_QUERY_DEPTH);
    parser->rest = slice_after(start, 1);
    TRY(parse_any(parser, out, error));
    parser->depth--;
    if (text_take(&parser->rest, ')'))
        return ICEPIN_OK;
    parser->rest = start;
    return MALFORMED(error, "this parenthesis is never closed");
}

/* An item of only punctuation is refused: to pass over it would widen the filter. */
static icepin_status parse_item(QueryParser *parser, WordNode *out, icepin_error *error) {
    bool is_excluded = take_exclusion(parser);
    Slice start = parser->rest;
    *out = (WordNode){WORDS_PHRASE};
    if (is_at_end_of_all(parser) || is_at_keyword(parser, "AND") || is_at_keyword(parser, "NOT"))
        return MALFORMED(error, "expected a word");
    TRY((starts_with(start, "(") ? parse_group
         : quote_size(start)     ? parse_quoted
                                 : parse_bare)(parser, out, error));
    out->is_excluded = is_excluded;
    if (out->kind != WORDS_PHRASE || out->phrase.count > 0)
        return ICEPIN_OK;
    parser->rest = start;
    return MALFORMED(error, "expected a word, which has letters or digits; LIKE finds punctuation");
}

static icepin_status join(const QueryParser *parser, WordNodeKind kind, const Buffer *operands,
                          WordNode *out, icepin_error *error) {
    *out = (WordNode){kind};
    TRY(BUFFER_KEEP(operands, parser->arena, out->operands, out->operand_count, error));
    *out = out->operand_count == 1 ? *out->operands : *out;
    return ICEPIN_OK;
}

static icepin_status parse_all(QueryParser *parser, WordNode *out, icepin_error *error) {
    SCOPED(buffer_free) Buffer items = {.allocator = parser->arena->allocator};
    bool wants_any = false;
    skip_spaces(parser);
    Slice start = parser->rest;
    do {
        WordNode item;
        if (items.size > 0)
            take_keyword(parser, "AND");
        TRY(parse_item(parser, &item, error));
        TRY(buffer_append(&items, &item, sizeof item, error));
        wants_any = wants_any || !item.is_excluded;
        skip_spaces(parser);
    } while (!is_at_end_of_all(parser));
    if (wants_any)
        return join(parser, WORDS_ALL, &items, out, error);
    parser->rest = start;
    return MALFORMED(error, "this only excludes words; add one that rows must have, or use "
                            "NOT match(...). In \"quotes\" a - is punctuation");
}

static icepin_status parse_any(QueryParser *parser, WordNode *out, icepin_error *error) {
    SCOPED(buffer_free) Buffer choices = {.allocator = parser->arena->allocator};
    do {
        TRY(parse_all(parser, out, error));
        TRY(buffer_append(&choices, out, sizeof *out, error));
    } while (take_keyword(parser, "OR"));
    return join(parser, WORDS_ANY, &choices, out, error);
}

icepin_status word_query_parse(Slice text, const char *language, Arena *arena, WordQuery *out,
                               size_t *fault, icepin_error *error) {
    *fault = 0;
    *out = (WordQuery){{.size = text.size}, language, arena->allocator};
    if (!text_is_utf8(text))
        return MALFORMED(error, "the query is not UTF-8");
    TRY(ARENA_COPY(arena, out->text.data, text.data, text.size, error));
    QueryParser parser = {language, arena, out->text, .splitter = splitter_make(arena->allocator)};
    icepin_status status = parse_any(&parser, &out->root, error);
    if (status == ICEPIN_OK && parser.rest.size > 0)
        status = MALFORMED(error, "this parenthesis was never opened");
    *fault = text.size - parser.rest.size;
    splitter_free(&parser.splitter);
    return status;
}
