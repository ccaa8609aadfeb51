#include "text/typing.h"

#include "column/formula.h"

enum { MOST_INFERRED_SHOWN = 100 };

typedef struct Typist {
    icepin_context *context;
    const TextRules *rules;
    TextTarget target;
    NameIndex wanted; /* The target's columns. */
    Arena *arena;
    Profile united; /* Of the inferred columns of all files, by their names in lower case. */
    bool *is_overridden;
    Buffer inferred;
    Interner listed; /* The names in `inferred`. */
} Typist;

/* What the columns of one file show together. */
typedef struct FileHabits {
    uint32_t seen;
    uint32_t seen_in_numbers; /* In the columns that hold nothing else. */
    uint8_t separator;
    uint32_t unquoted_forms;  /* Those that its writer leaves without quotes, if any. */
    bool may_group_by_points; /* It comes from where 1.234 may be a thousand and more. */
} FileHabits;

static bool has_only(TypeEvidence evidence, uint32_t forms) {
    return (evidence.seen & FORMS & ~forms) == 0;
}

static bool has_all(uint32_t seen, uint32_t wanted) {
    return (seen & wanted) == wanted;
}

/* 0 unless just one of the marks was seen. */
static uint8_t proven_mark(uint32_t seen) {
    seen &= SEEN_DECIMAL_POINT | SEEN_DECIMAL_COMMA;
    return seen == SEEN_DECIMAL_POINT ? '.' : seen == SEEN_DECIMAL_COMMA ? ',' : 0;
}

/* Between commas, "1,2" may as well be a list. It is a number only among mostly such numbers. */
static bool has_stray_commas(const FileHabits *habits, TypeEvidence evidence) {
    return habits->separator == ',' && evidence.seen & SEEN_DECIMAL_COMMA &&
           evidence.comma_lead < 0;
}

static FileHabits find_habits(const TextFile *file) {
    const Dialect *dialect = &file->dialect;
    FileHabits habits = {.separator = dialect->separator};
    for (uint32_t node = file->nodes->first_member; node; node = file->nodes[node].next) {
        TypeEvidence evidence = file->nodes[node].evidence;
        habits.seen |= evidence.seen;
        if (has_only(evidence, FORM_NUMBER) && !has_stray_commas(&habits, evidence) &&
            !dialect->is_like_ours && !dialect->is_json)
            habits.seen_in_numbers |= evidence.seen;
    }
    if (habits.seen & SEEN_UNQUOTED)
        habits.unquoted_forms = dialect->is_like_ours ? FORMS : FORM_NUMBER | FORM_BOOLEAN;
    habits.may_group_by_points =
        dialect->separator == ';' || habits.seen_in_numbers & SEEN_DECIMAL_COMMA;
    return habits;
}

/* A comma makes each 1.234 a thousand times as much. Only among semicolons may it do so on the word
 * of a few values, or of another column. */
static uint8_t find_mark(const FileHabits *habits, TypeEvidence evidence) {
    bool has_own = evidence.seen & (SEEN_DECIMAL_POINT | SEEN_DECIMAL_COMMA);
    uint8_t mark = proven_mark(has_own ? evidence.seen : habits->seen_in_numbers);
    bool is_doubtful = mark == ',' && evidence.seen & SEEN_EITHER_POINT &&
                       habits->separator != ';' && evidence.comma_lead < 0;
    return is_doubtful ? 0 : mark;
}

/* The option settles it, or else the column's own values, or else those of the file's others. */
static Notation find_notation(const Typist *typist, const FileHabits *habits, TypeEvidence evidence,
                              const Field *given) {
    const icepin_text_options *options = &typist->rules->options;
    uint32_t orders = SEEN_DAY_FIRST | SEEN_MONTH_FIRST;
    uint32_t order = (evidence.seen & orders ? evidence.seen : habits->seen) & orders;
    bool is_whole = given && (type_is_integer(given->type) ||
                              (given->type.kind == TYPE_DECIMAL && given->type.scale == 0));
    Notation notation = {(uint8_t)options->decimal_mark,
                         !habits->may_group_by_points && !is_whole &&
                             !(evidence.seen & SEEN_DECIMAL_COMMA),
                         options->date_order};
    if (!notation.decimal_mark)
        notation.decimal_mark = find_mark(habits, evidence);
    if (!notation.date_order && order != 0 && order != orders)
        notation.date_order =
            order == SEEN_DAY_FIRST ? ICEPIN_DATE_ORDER_DMY : ICEPIN_DATE_ORDER_MDY;
    return notation;
}

/* Whether some value has no reading in the notation. */
static bool is_contradicted(Notation notation, uint32_t seen) {
    uint32_t marks = SEEN_DECIMAL_POINT | SEEN_DECIMAL_COMMA,
             orders = SEEN_DAY_FIRST | SEEN_MONTH_FIRST;
    if (notation.decimal_mark)
        marks = notation.decimal_mark == '.' ? SEEN_DECIMAL_COMMA : SEEN_DECIMAL_POINT;
    if (notation.date_order)
        orders = notation.date_order == ICEPIN_DATE_ORDER_DMY ? SEEN_MONTH_FIRST : SEEN_DAY_FIRST;
    return has_all(seen, marks) || has_all(seen, orders);
}

/* What holds of a column once its notation is known, in a form that adds up over files. A value
 * that is still ambiguous counts as a number or a date, and is refused when it is read. */
static TypeEvidence settle(const Typist *typist, const FileHabits *habits, TypeEvidence evidence,
                           Notation notation) {
    uint32_t seen = evidence.seen;
    if (seen & (notation.decimal_mark == ',' ? 0 : SEEN_EITHER_POINT) ||
        seen & (notation.decimal_mark == '.' ? 0 : SEEN_EITHER_COMMA))
        evidence_unite(&evidence, (TypeEvidence){SEEN_BEYOND_LONG, .scale = 3});
    /* Where other values go without quotes, a writer has quoted these to say that they are text. */
    bool is_marked_text =
        seen & habits->unquoted_forms && !(seen & (SEEN_UNQUOTED | SEEN_NEEDED_QUOTES));
    /* Without a fraction beside it, 555 123 456 may as well be a telephone number. */
    bool may_be_code = seen & SEEN_SPACED_GROUPS && evidence.scale == 0;
    if (is_marked_text || may_be_code || is_contradicted(notation, seen) ||
        (has_stray_commas(habits, evidence) && !typist->rules->options.decimal_mark))
        evidence.seen |= FORM_TEXT;
    return evidence;
}

static Type type_of_numbers(TypeEvidence evidence) {
    bool has_names = evidence.seen & (FORM_NAMED_REAL | SEEN_BEYOND_DECIMAL);
    if (!(evidence.seen & SEEN_BEYOND_LONG) && !has_names)
        return (Type){TYPE_INT64};
    if (!(evidence.seen & SEEN_BEYOND_DOUBLE))
        return (Type){TYPE_DOUBLE};
    if (has_names || evidence.whole_digits + evidence.scale > DECIMAL_MOST_DIGITS)
        return (Type){TYPE_STRING};
    return (Type){.kind = TYPE_DECIMAL, .precision = DECIMAL_MOST_DIGITS, .scale = evidence.scale};
}

static Type type_of(const ProfileNode *node) {
    TypeEvidence evidence = node->evidence;
    if (evidence.seen & FORM_NUMBER && has_only(evidence, FORM_NUMBER | FORM_NAMED_REAL))
        return type_of_numbers(evidence);
    switch (evidence.seen & FORMS) {
    case FORM_BOOLEAN:
        return (Type){TYPE_BOOLEAN};
    case FORM_DATE:
        return (Type){TYPE_DATE};
    case FORM_TIME:
        return (Type){.kind = TYPE_TIME, .unit = UNIT_MICROS};
    case FORM_TIMESTAMP:
    case FORM_TIMESTAMP | FORM_DATE:
    case FORM_ZONED:
        return (Type){
            .kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS, .utc = evidence.seen & FORM_ZONED};
    case FORM_ARRAY:
        return (Type){TYPE_LIST};
    case FORM_OBJECT:
        return (Type){node->member_count > 0 && node->member_count <= PROFILE_MOST_MEMBERS
                          ? TYPE_STRUCT
                          : TYPE_STRING};
    default:
        return (Type){TYPE_STRING};
    }
}

/* `name` lasts as long as the arena. */
static icepin_status infer_field(Typist *typist, const ProfileNode *node, const char *name,
                                 Field *out, icepin_error *error) {
    static const ProfileNode no_items = {0};
    const ProfileNode *nodes = profile_nodes(&typist->united);
    *out = (Field){.name = name, .id = FIELD_ID_NONE, .type = type_of(node)};
    if (!type_is_nested(out->type))
        return ICEPIN_OK;
    out->child_count = out->type.kind == TYPE_LIST ? 1 : node->member_count;
    TRY(ARENA_NEW(typist->arena, out->children, out->child_count, error));
    if (out->type.kind == TYPE_LIST)
        return infer_field(typist, node->item ? &nodes[node->item] : &no_items, "element",
                           out->children, error);
    Field *child = out->children;
    for (uint32_t member = node->first_member; member; member = nodes[member].next) {
        TRY(arena_text(typist->arena, (const char *)nodes[member].name.data, &name, error));
        TRY(infer_field(typist, &nodes[member], name, child++, error));
    }
    return ICEPIN_OK;
}

static icepin_status find_united(Typist *typist, const char *name, uint32_t *out,
                                 icepin_error *error) {
    TRY(arena_lowered(&typist->united.names, name, &name, error));
    return profile_member(&typist->united, 0, slice_of(name), out, error);
}

/* Any value of a table's column may be null here, so that the write can say what is wrong. */
static void drop_constraints(Field *field) {
    field->id = FIELD_ID_NONE;
    field->required = false;
    field->initial_default = NULL;
    for (size_t i = 0; i < field->child_count; i++)
        drop_constraints(&field->children[i]);
    if (field->type.kind == TYPE_MAP)
        field->children->required = field->children->children->required = true;
}

static icepin_status adopt_field(Typist *typist, const Field *given, Field *out,
                                 icepin_error *error) {
    TRY(field_copy(given, typist->arena, out, error));
    drop_constraints(out);
    return ICEPIN_OK;
}

/* A name that is only like a column's yields to one of the file's that is just it. Members of JSON
 * that first appear in different rows may be two spellings of one, so neither may be dropped. */
static const Field *find_in(const Typist *typist, const NameIndex *index, const NameIndex *own,
                            const TypedText *text, size_t place) {
    size_t match = name_index_find(index, slice_of(text->schema.children[place].name));
    if (match == NAME_NONE)
        return NULL;
    const Field *found = &index->parent->children[match];
    size_t rival = name_index_exact(own, slice_of(found->name));
    if (rival == NAME_NONE || rival == place)
        return found;
    bool are_apart = text->columns[rival].first_line != text->columns[place].first_line;
    return are_apart && typist->target.drops_extras ? found : NULL;
}

/* Only a file's mark proves that its formulas were escaped. One that is not proves the opposite. */
static icepin_apostrophes find_apostrophes(const Typist *typist, const TextFile *file,
                                           const FileHabits *habits) {
    if (typist->rules->options.apostrophes)
        return typist->rules->options.apostrophes;
    if (file->has_escaped_formulas)
        return ICEPIN_APOSTROPHES_DROP;
    if (!file->dialect.is_like_ours || habits->seen & SEEN_FORMULA)
        return ICEPIN_APOSTROPHES_KEEP;
    for (size_t i = 0; i < file->dialect.width; i++)
        if (*file->dialect.names[i] != '\'' &&
            formula_needs_escape(slice_of(file->dialect.names[i])))
            return ICEPIN_APOSTROPHES_KEEP;
    return ICEPIN_APOSTROPHES_UNKNOWN;
}

/* NULL for a column with neither a name nor a value. */
static const char *name_of(const Typist *typist, const TypedText *text, size_t cell,
                           const ProfileNode *node) {
    const Dialect *dialect = &text->file->dialect;
    const Field *expected =
        typist->wanted.parent ? typist->wanted.parent : typist->rules->overrides.parent;
    if (dialect->is_json)
        return (const char *)node->name.data;
    const char *name = dialect->names ? dialect->names[cell] : "";
    if (*name)
        return name +
               (text->apostrophes == ICEPIN_APOSTROPHES_DROP && formula_is_escaped(slice_of(name)));
    if (!dialect->names && expected && cell < expected->child_count &&
        (typist->wanted.parent || expected->child_count == dialect->width))
        return expected->children[cell].name;
    if (dialect->names && !(node->evidence.seen & FORMS))
        return NULL;
    return dialect->names && cell == 0 ? PANDAS_INDEX_COLUMN : (const char *)node->name.data;
}

/* Gives the columns the names that the file has for them, and as `source` their nodes. */
static icepin_status list_columns(Typist *typist, TypedText *text, icepin_error *error) {
    const ProfileNode *nodes = text->file->nodes;
    Field *fields;
    size_t cell = 0;
    TRY(ARENA_NEW(typist->arena, fields, nodes->member_count + 1, error));
    TRY(ARENA_NEW(typist->arena, text->columns, nodes->member_count, error));
    for (uint32_t node = nodes->first_member; node; node = nodes[node].next, cell++) {
        const char *name = name_of(typist, text, cell, &nodes[node]);
        if (!name)
            continue;
        fields[text->column_count] = (Field){.name = name, .source = node};
        text->columns[text->column_count++] =
            (TextColumn){cell, nodes[node].name, nodes[node].first_line};
    }
    text->schema = field_struct(fields, text->column_count);
    return ICEPIN_OK;
}

/* A steering name may have quotes, or reach into a struct. */
static bool is_dropped(const Typist *typist, const char *name) {
    for (size_t i = 0; i < typist->target.steering_count; i++)
        if (strcasestr(typist->target.steering[i], name))
            return false;
    return typist->target.drops_extras || typist->rules->options.envelope;
}

/* Leaves the type of a column that is to be inferred at TYPE_UNKNOWN, with a `source` of 0 if it
 * is not. */
static icepin_status type_column(Typist *typist, const FileHabits *habits, const NameIndex *own,
                                 TypedText *text, size_t place, icepin_error *error) {
    const NameIndex *overrides = &typist->rules->overrides;
    Field *field = &text->schema.children[place];
    const ProfileNode *nodes = text->file->nodes;
    TypeEvidence evidence = nodes[field->source].evidence;
    const Field *given = find_in(typist, overrides, own, text, place);
    if (given)
        typist->is_overridden[given - overrides->parent->children] = true;
    else
        given = find_in(typist, &typist->wanted, own, text, place);
    Notation notation = text->columns[place].notation =
        find_notation(typist, habits, evidence, given);
    if (given) {
        TRY(adopt_field(typist, given, field, error));
        field->source = 0;
        return ICEPIN_OK;
    }
    if (is_dropped(typist, field->name)) {
        *field = (Field){field->name, FIELD_ID_NONE, .type.kind = TYPE_STRING};
        return ICEPIN_OK;
    }
    uint32_t united;
    TRY(find_united(typist, field->name, &united, error));
    TRY(profile_unite(&typist->united, united, nodes, field->source, error));
    evidence_unite(&profile_nodes(&typist->united)[united].evidence,
                   settle(typist, habits, evidence, notation));
    field->source = united;
    return ICEPIN_OK;
}

static icepin_status refuse_repeats(const TypedText *text, Arena *scratch, NameIndex *out,
                                    icepin_error *error) {
    TRY(name_index_make(&text->schema, scratch, out, error));
    for (size_t i = 0; i < text->column_count; i++) {
        const char *name = text->schema.children[i].name;
        size_t last = name_index_exact(out, slice_of(name));
        if (last != i && text->file->dialect.is_json)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the members '%s' and '%s' both stand for column '%s'; rename one",
                        text->columns[i].member.data, text->columns[last].member.data, name);
        if (last != i)
            return FAIL_AT(error, text->file->dialect.header_line,
                           "columns %zu and %zu are both named '%s'; rename one",
                           text->columns[i].cell + 1, text->columns[last].cell + 1, name);
    }
    return ICEPIN_OK;
}

static icepin_status start_file(Typist *typist, TypedText *text, icepin_error *error) {
    SCOPED(arena_free) Arena scratch = {.allocator = typist->arena->allocator};
    FileHabits habits = find_habits(text->file);
    NameIndex own;
    if (typist->target.marks_given && text->file->dialect.pads_rows)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a partial upsert cannot take %s, which would set the cells that a row leaves "
                    "out to null; give every cell, or use JSON Lines",
                    advice(typist->context->front_end, ADVICE_TEXT_PAD_ROWS));
    text->apostrophes = find_apostrophes(typist, text->file, &habits);
    TRY(list_columns(typist, text, error));
    TRY(refuse_repeats(text, &scratch, &own, error));
    for (size_t i = 0; i < text->column_count; i++)
        TRY(type_column(typist, &habits, &own, text, i, error));
    return refuse_repeats(text, &scratch, &own, error);
}

static icepin_status list_inferred(Typist *typist, const Field *field, icepin_error *error) {
    size_t known = typist->listed.count, number;
    TRY(interner_add(&typist->listed, slice_of(field->name), &number, error));
    if (number < known || number > MOST_INFERRED_SHOWN)
        return ICEPIN_OK;
    buffer_put_text(&typist->inferred, number > 0 ? ", " : "");
    if (number == MOST_INFERRED_SHOWN)
        buffer_put_text(&typist->inferred, "...");
    else
        text_put_typed_name(field, &typist->inferred);
    return buffer_status(&typist->inferred, error);
}

static icepin_status make_marks(const Field *field, Arena *arena, Field *out, icepin_error *error) {
    *out = (Field){field->name, FIELD_ID_NONE, .type.kind = TYPE_INT8, .source = field->source};
    if (field->type.kind != TYPE_STRUCT || field->type.alias != ALIAS_NONE)
        return ICEPIN_OK;
    out->type.kind = TYPE_STRUCT;
    out->child_count = field->child_count;
    TRY(ARENA_NEW(arena, out->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(make_marks(&field->children[i], arena, &out->children[i], error));
    return ICEPIN_OK;
}

static icepin_status add_given_column(Typist *typist, TypedText *text, icepin_error *error) {
    Field *marks = &text->schema.children[text->column_count];
    TRY(make_marks(&text->schema, typist->arena, marks, error));
    marks->name = TEXT_GIVEN_COLUMN;
    marks->source = (uint32_t)text->schema.child_count++;
    return ICEPIN_OK;
}

/* A writer that quotes every cell has no other way to write a null. We quote only text. */
static bool quotes_nulls(const TypedText *text) {
    bool is_other_writer = !text->file->dialect.is_like_ours;
    for (size_t i = 0; i < text->column_count; i++) {
        ValueClass class = type_class(text->schema.children[i].type);
        is_other_writer |= class != CLASS_BYTES && class != CLASS_NONE;
    }
    return is_other_writer && !text->file->dialect.has_bare_names &&
           !(find_habits(text->file).seen & (SEEN_UNQUOTED | SEEN_UNQUOTED_NULL));
}

static icepin_status finish_file(Typist *typist, TypedText *text, icepin_error *error) {
    for (uint32_t i = 0; i < text->column_count; i++) {
        Field *field = &text->schema.children[i];
        if (field->source > 0) {
            TRY(infer_field(typist, &profile_nodes(&typist->united)[field->source], field->name,
                            field, error));
            TRY(list_inferred(typist, field, error));
        }
        field->source = i;
        text->has_row_numbers |=
            type_is_integer(field->type) && strcmp(field->name, PANDAS_INDEX_COLUMN) == 0;
    }
    text->quotes_nulls = quotes_nulls(text);
    if (typist->target.marks_given && text->file->dialect.is_json && text->column_count > 0)
        TRY(add_given_column(typist, text, error));
    return field_check_limits(&text->schema, &typist->context->limits, error);
}

/* A file without rows or columns takes those of the others, so that it decides nothing. */
static icepin_status fill_empty_files(Typist *typist, TypedText *texts, size_t count,
                                      icepin_error *error) {
    const Field *expected =
        typist->wanted.parent ? typist->wanted.parent : typist->rules->overrides.parent;
    Field schema = {0};
    for (size_t i = 0; i < count && schema.child_count == 0; i++)
        schema = texts[i].schema;
    if (schema.child_count == 0 && !expected)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s: the text is empty, and has no columns",
                    texts->file->path);
    if (schema.child_count == 0)
        TRY(adopt_field(typist, expected, &schema, error));
    for (size_t i = 0; i < count; i++)
        if (texts[i].column_count == 0 && texts[i].file->row_count == 0)
            texts[i].schema = field_struct(schema.children, schema.child_count);
    return ICEPIN_OK;
}

static icepin_status check_overrides(const Typist *typist, icepin_error *error) {
    const Field *schema = typist->rules->overrides.parent;
    for (size_t i = 0; typist->rules->lists_overrides && i < schema->child_count; i++)
        if (!typist->is_overridden[i])
            return FAIL(
                error, ICEPIN_INVALID_ARGUMENT, "%s names '%s', but the text has no such column",
                advice(typist->context->front_end, ADVICE_TEXT_SCHEMA), schema->children[i].name);
    return ICEPIN_OK;
}

static icepin_status type_files(Typist *typist, const TextFile *files, size_t count, TypedText *out,
                                icepin_error *error) {
    const Field *overrides = typist->rules->overrides.parent;
    bool has_columns = false;
    TRY(profile_init(&typist->united, &typist->context->limits, typist->arena->allocator, error));
    TRY(ARENA_NEW(typist->arena, typist->is_overridden, overrides ? overrides->child_count : 0,
                  error));
    if (typist->target.schema)
        TRY(name_index_make(typist->target.schema, typist->arena, &typist->wanted, error));
    for (size_t i = 0; i < count; i++) {
        out[i] = (TypedText){&files[i], .drops_inner_extras = typist->target.drops_extras};
        TRY(error_in_file(start_file(typist, &out[i], error), files[i].path, error));
        has_columns |= out[i].column_count > 0;
    }
    if (has_columns)
        TRY(check_overrides(typist, error));
    for (size_t i = 0; i < count; i++)
        TRY(error_in_file(finish_file(typist, &out[i], error), files[i].path, error));
    return fill_empty_files(typist, out, count, error);
}

icepin_status text_type_files(icepin_context *context, const TextRules *rules,
                              const TextTarget *target, const TextFile *files, size_t count,
                              Arena *arena, TypedText *out, const char **inferred,
                              icepin_error *error) {
    Typist typist = {context,
                     rules,
                     target ? *target : (TextTarget){rules->target.parent},
                     .arena = arena,
                     .inferred.allocator = arena->allocator,
                     .listed = interner_make(arena->allocator)};
    icepin_status status = type_files(&typist, files, count, out, error);
    *inferred = NULL;
    if (status == ICEPIN_OK && typist.inferred.size > 0)
        status = ARENA_COPY(arena, *inferred, typist.inferred.data, typist.inferred.size, error);
    profile_free(&typist.united);
    buffer_free(&typist.inferred);
    interner_free(&typist.listed);
    return status;
}
