#include "scan/folder_columns.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "base/text.h"
#include "column/parse.h"
#include "column/scalar.h"

/* No name of a folder is longer, on any storage. */
enum { LONGEST_NAME = 1024 };

typedef struct FolderPair {
    Slice name;
    Slice value;
    uint8_t bytes[LONGEST_NAME];
} FolderPair;

static Slice decode(const char *text, size_t size, uint8_t *out) {
    return text_percent_decode((Slice){(const uint8_t *)text, size}, out);
}

/* Moves to the next folder of the path whose name is a pair. */
static bool next_pair(const char **path, FolderPair *out) {
    for (const char *end; (end = strchr(*path, '/'));) {
        const char *start = *path, *equals = memchr(start, '=', (size_t)(end - start));
        *path = end + 1;
        if (!equals || equals == start || end - start > LONGEST_NAME)
            continue;
        out->name = decode(start, (size_t)(equals - start), out->bytes);
        out->value = decode(equals + 1, (size_t)(end - equals - 1), out->bytes + out->name.size);
        if (!memchr(out->name.data, 0, out->name.size))
            return true;
    }
    return false;
}

static bool is_named(const FolderPair *pair, const char *name) {
    return strlen(name) == pair->name.size &&
           strncasecmp(name, (const char *)pair->name.data, pair->name.size) == 0;
}

static bool is_null(Slice value) {
    return slice_equal(value, slice_of("__HIVE_DEFAULT_PARTITION__")) ||
           slice_equal(value, slice_of("NULL"));
}

static bool is_spelled_as(TypeKind kind, Slice text, Arena *arena) {
    char spelled[SCALAR_TEXT_SIZE];
    Value value;
    return value_parse((Type){kind}, text, arena, &value, NULL) == ICEPIN_OK &&
           slice_equal(scalar_format((Type){kind}, value, spelled), text);
}

/* A column is of TYPE_UNKNOWN until it has a value. */
static void widen(Type *type, Slice value, Arena *arena) {
    if (is_null(value) || type->kind == TYPE_STRING)
        return;
    TypeKind kind = is_spelled_as(TYPE_INT64, value, arena)  ? TYPE_INT64
                    : is_spelled_as(TYPE_DATE, value, arena) ? TYPE_DATE
                                                             : TYPE_STRING;
    type->kind = type->kind == TYPE_UNKNOWN || type->kind == kind ? kind : TYPE_STRING;
}

static icepin_status add_columns(const char *path, Interner *names, Buffer *columns, Arena *arena,
                                 icepin_error *error) {
    for (FolderPair pair; next_pair(&path, &pair);) {
        size_t number;
        uint8_t lowered[LONGEST_NAME];
        for (size_t i = 0; i < pair.name.size; i++)
            lowered[i] = (uint8_t)tolower(pair.name.data[i]);
        TRY(interner_add(names, (Slice){lowered, pair.name.size}, &number, error));
        if (number >= BUFFER_COUNT(columns, Field)) {
            Field column = {.id = FIELD_ID_NONE};
            TRY(ARENA_COPY(arena, column.name, pair.name.data, pair.name.size, error));
            TRY(buffer_append(columns, &column, sizeof column, error));
        }
        widen(&BUFFER_ITEMS(columns, Field)[number].type, pair.value, arena);
    }
    return ICEPIN_OK;
}

static icepin_status check_agreement(const char *first, const char *other, FrontEnd front_end,
                                     icepin_error *error) {
    const char *a = first, *b = other;
    for (FolderPair x, y;;) {
        bool has_x = next_pair(&a, &x), has_y = next_pair(&b, &y);
        if (!has_x && !has_y)
            return ICEPIN_OK;
        if (!has_x || !has_y || !slice_equal(x.name, y.name))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "the schemas differ: the folders of %s give it the column '%.*s', but "
                        "those of %s do not in that place; "
                        "to merge them, use %s",
                        has_x ? first : other, SLICE_ARGS(has_x ? x.name : y.name),
                        has_x ? other : first, advice(front_end, ADVICE_UNION_BY_NAME));
    }
}

icepin_status folder_columns_find(const char *const *paths, size_t count, bool must_agree,
                                  FrontEnd front_end, Arena *arena, Field *out,
                                  icepin_error *error) {
    SCOPED(interner_free) Interner names = interner_make(arena->allocator);
    SCOPED(buffer_free) Buffer columns = {.allocator = arena->allocator};
    for (size_t i = 0; i < count; i++) {
        if (must_agree)
            TRY(check_agreement(paths[0], paths[i], front_end, error));
        TRY(add_columns(paths[i], &names, &columns, arena, error));
    }
    *out = field_struct(NULL, names.count);
    TRY(ARENA_COPY(arena, out->children, columns.data, names.count, error));
    for (size_t i = 0; i < names.count; i++)
        if (out->children[i].type.kind == TYPE_UNKNOWN)
            out->children[i].type.kind = TYPE_STRING;
    return ICEPIN_OK;
}

const Field *folder_column_in(const Field *schema, const char *name) {
    const Field *found = field_child(schema, name);
    for (size_t i = 0; !found && i < schema->child_count; i++)
        if (strcasecmp(schema->children[i].name, name) == 0)
            found = &schema->children[i];
    return found;
}

bool folder_column_is_given(const char *path, const char *name) {
    for (FolderPair pair; next_pair(&path, &pair);)
        if (is_named(&pair, name))
            return true;
    return false;
}

/* Whether the name, or one of its words, is that of a part of a date or a time. */
static bool names_calendar_part(const char *name) {
    static const char *const parts[] = {"month", "mon",    "mm",  "m",      "week",   "day",
                                        "dd",    "d",      "doy", "hour",   "hr",     "hh",
                                        "h",     "minute", "min", "second", "quarter"};
    for (size_t size; *name; name += size + (name[size] != '\0')) {
        size = strcspn(name, "_- ");
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (strlen(parts[i]) == size && strncasecmp(name, parts[i], size) == 0)
                return true;
    }
    return false;
}

icepin_status folder_column_parse(const Field *column, Slice text, Arena *arena, Value *out,
                                  icepin_error *error) {
    char spelled[SCALAR_TEXT_SIZE];
    TRY(value_parse(column->type, text, arena, out, error));
    if (!type_is_integer(column->type) ||
        slice_equal(scalar_format(column->type, *out, spelled), text) ||
        (text.size <= strlen("001") && names_calendar_part(column->name)))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "the table's %s cannot keep '%.*s' as it is spelled; if it is a number, rename the "
                "folder, and otherwise make the table anew with a string column",
                type_name(column->type).text, SLICE_ARGS(text));
}

/* Of two folders with one name, the inner one counts. */
static icepin_status find_value(const char *path, const Field *column, bool is_exact, Arena *arena,
                                Value *out, icepin_error *error) {
    *out = NULL_VALUE;
    FolderPair pair;
    for (const char *rest = path; next_pair(&rest, &pair);) {
        if (!is_named(&pair, column->name))
            continue;
        *out = NULL_VALUE;
        if (is_null(pair.value))
            continue;
        if (type_class(column->type) == CLASS_NONE)
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "%s: a folder's name cannot give a value to column '%s', of type %s", path,
                        column->name, type_name(column->type).text);
        icepin_status status = is_exact ? folder_column_parse(column, pair.value, arena, out, error)
                                        : value_parse(column->type, pair.value, arena, out, error);
        if (status != ICEPIN_OK)
            error_add_prefix(error, "%s: the folder for column '%s'", path, column->name);
        TRY(status);
        TRY(value_keep(column->type, out, arena, error));
    }
    return ICEPIN_OK;
}

icepin_status folder_column_value(const char *path, const Field *column, Arena *arena, Value *out,
                                  icepin_error *error) {
    return find_value(path, column, false, arena, out, error);
}

icepin_status folder_column_exact_value(const char *path, const Field *column, Arena *arena,
                                        Value *out, icepin_error *error) {
    return find_value(path, column, true, arena, out, error);
}
