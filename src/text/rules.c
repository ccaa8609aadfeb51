#include "text/rules.h"

#include <strings.h>

#include "base/text.h"
#include "iceberg/schema.h"
#include "text/records.h"

static icepin_status check_options(const icepin_text_options *options, icepin_error *error) {
    uint8_t separator = (uint8_t)options->separator;
    if ((unsigned)options->format > ICEPIN_INPUT_JSONL ||
        (unsigned)options->date_order > ICEPIN_DATE_ORDER_MDY ||
        (unsigned)options->apostrophes > ICEPIN_APOSTROPHES_DROP ||
        (unsigned)options->envelope > ICEPIN_ENVELOPE_DEBEZIUM)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "an option for text has a value that this icepin does not know");
    if (separator >= 0x80 || separator == '"' || separator == '\n' || separator == '\r')
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the separator must be a character of ASCII, and no quote or line end");
    if (options->decimal_mark && options->decimal_mark != '.' && options->decimal_mark != ',')
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the decimal mark must be '.' or ','");
    if (options->envelope && !options->target)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "change events in an envelope can be read only for a target table");
    if (options->envelope && options->format && options->format != ICEPIN_INPUT_JSONL)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "an envelope is read only from JSON");
    if (options->no_header && options->header_line)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a header line cannot be named for a text that has no header");
    return ICEPIN_OK;
}

/* The comma of decimal(9,2) ends no item, nor does one in a quoted name. */
static Slice take_item(Slice *list) {
    Slice item = {list->data, 0};
    for (bool is_quoted = false, is_inside = false; item.size < list->size; item.size++) {
        uint8_t byte = item.data[item.size];
        if (byte == ',' && !is_quoted && !is_inside)
            break;
        is_quoted ^= byte == '"';
        is_inside = !is_quoted && (byte == '(' || (is_inside && byte != ')'));
    }
    *list = slice_after(*list, MIN(item.size + 1, list->size));
    return text_trim(item);
}

/* The name ends at the first space, ':' or '=' that just a type follows. */
static icepin_status parse_item(Slice item, Arena *arena, Buffer *scratch, Field *out,
                                icepin_error *error) {
    const char *text;
    TRY(ARENA_COPY(arena, text, item.data, item.size, error));
    *out = (Field){.id = FIELD_ID_NONE};
    for (const char *gap = strpbrk(text, " :="); gap; gap = strpbrk(gap + 1, " :=")) {
        if (!type_parse(gap + 1 + strspn(gap + 1, " "), &out->type) ||
            type_class(out->type) == CLASS_NONE)
            continue;
        Slice name = text_trim((Slice){item.data, (size_t)(gap - text)});
        if (name.size >= 2 && name.data[0] == '"' && name.data[name.size - 1] == '"')
            TRY(cell_unquote(&(TextCell){{name.data + 1, name.size - 2}, 0, true, true}, scratch,
                             &name, error));
        return ARENA_COPY(arena, out->name, name.data, name.size, error);
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "'%s' is not a name and a type, such as 'zip string' or 'price decimal(9,2)'",
                text);
}

void text_put_typed_name(const Field *field, Buffer *out) {
    bool needs_quotes = strpbrk(field->name, " :=,\"()") != NULL;
    buffer_put_text(out, needs_quotes ? "\"" : "");
    for (const char *at = field->name; *at; at++)
        buffer_put(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    buffer_put_format(out, "%s %s", needs_quotes ? "\"" : "", type_name(field->type).text);
}

static icepin_status parse_list(Slice list, Arena *arena, Field *out, icepin_error *error) {
    SCOPED(buffer_free) Buffer fields = {.allocator = arena->allocator};
    SCOPED(buffer_free) Buffer scratch = {.allocator = arena->allocator};
    do {
        Field field;
        TRY(parse_item(take_item(&list), arena, &scratch, &field, error));
        buffer_put(&fields, &field, sizeof field);
    } while (list.size > 0);
    *out = field_struct(NULL, 0);
    return BUFFER_KEEP(&fields, arena, out->children, out->child_count, error);
}

static icepin_status parse_overrides(const char *text, Arena *arena, TextRules *rules,
                                     icepin_error *error) {
    Slice given = text_trim(slice_of(text));
    json_auto_t *json = NULL;
    Field *schema;
    TRY(ARENA_NEW(arena, schema, 1, error));
    rules->lists_overrides = !slice_starts_with(given, slice_of("{"));
    if (!rules->lists_overrides)
        TRY(json_parse(given, &json, error));
    TRY(json ? schema_from_json(json, arena, schema, error)
             : parse_list(given, arena, schema, error));
    return name_index_make(schema, arena, &rules->overrides, error);
}

static icepin_status keep_schema(const Field *schema, Arena *arena, NameIndex *out,
                                 icepin_error *error) {
    Field *copy;
    if (!schema)
        return ICEPIN_OK;
    TRY(ARENA_NEW(arena, copy, 1, error));
    TRY(field_copy(schema, arena, copy, error));
    return name_index_make(copy, arena, out, error);
}

icepin_status text_rules_copy(const TextRules *rules, Arena *arena, TextRules *out,
                              icepin_error *error) {
    icepin_text_options *options = &out->options;
    *out = (TextRules){rules->options, .lists_overrides = rules->lists_overrides};
    TRY(arena_text(arena, options->encoding, &options->encoding, error));
    TRY(arena_text(arena, options->null_text, &options->null_text, error));
    if (options->descriptor)
        TRY(ARENA_COPY(arena, options->descriptor, rules->options.descriptor, 1, error));
    TRY(keep_schema(rules->target.parent, arena, &out->target, error));
    return keep_schema(rules->overrides.parent, arena, &out->overrides, error);
}

icepin_status text_rules_make(const icepin_text_options *options, const Field *target, Arena *arena,
                              TextRules *out, icepin_error *error) {
    TextRules given = {*options, .target.parent = target};
    TRY(check_options(&given.options, error));
    const char *schema = given.options.schema;
    if (options->envelope)
        given.options.format = ICEPIN_INPUT_JSONL;
    given.options.target = NULL;
    given.options.schema = NULL;
    TRY(text_rules_copy(&given, arena, out, error));
    if (!schema)
        return ICEPIN_OK;
    return error_in_request(
        error_in(parse_overrides(schema, arena, out, error), "the schema", error), error);
}

static bool take_ending(Slice *path, const char *ending) {
    size_t size = strlen(ending);
    bool is_found = path->size > size &&
                    strncasecmp((const char *)path->data + path->size - size, ending, size) == 0;
    path->size -= is_found ? size : 0;
    return is_found;
}

icepin_input_format text_format_of_path(const char *path) {
    static const char *const codecs[] = {".gz", ".gzip", ".zst", ".zstd"};
    static const struct {
        const char *ending;
        icepin_input_format format;
    } formats[] = {{".csv", ICEPIN_INPUT_CSV},      {".tsv", ICEPIN_INPUT_TSV},
                   {".tab", ICEPIN_INPUT_TSV},      {".jsonl", ICEPIN_INPUT_JSONL},
                   {".ndjson", ICEPIN_INPUT_JSONL}, {".json", ICEPIN_INPUT_JSONL}};
    Slice name = slice_of(path);
    for (size_t i = 0; i < COUNT_OF(codecs) && !take_ending(&name, codecs[i]); i++)
        continue;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (take_ending(&name, formats[i].ending))
            return formats[i].format;
    return ICEPIN_INPUT_DETECT;
}
