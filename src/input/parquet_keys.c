/* Reads the key columns of a Parquet file as they are stored, and converts each value that the
 * table's type holds exactly. */
#include <math.h>

#include "base/text.h"
#include "column/format.h"
#include "column/number.h"
#include "column/parse.h"
#include "column/scalar.h"
#include "input/cell.h"
#include "input/formats.h"
#include "input/header.h"
#include "input/memory_context.h"
#include "scan/source.h"

enum { ROWS_PER_READ = KEY_BATCH_ROWS / 8 };

typedef struct ParquetKeys {
    KeyFile *file;
    Source source;
    Cursor cursor;
    CellParser *parsers; /* One for each part of the key. */
    Arena scratch;       /* For one value. */
} ParquetKeys;

static icepin_status refuse_value(Type from, Value value, Type to, const char *why, Arena *arena,
                                  icepin_error *error) {
    Buffer text = {.allocator = arena->allocator};
    value_format(from, value, &text);
    icepin_status status = buffer_status(&text, error);
    if (status == ICEPIN_OK)
        status = FAIL(error, ICEPIN_INVALID_ARGUMENT,
                      "the %s '%.200s' does not fit type %s: %s; store the keys as that type",
                      type_name(from).text, buffer_text(&text), type_name(to).text, why);
    buffer_free(&text);
    return status;
}

static bool is_number(Type type) {
    return type_is_integer(type) || type.kind == TYPE_DECIMAL || type_class(type) == CLASS_REAL;
}

static bool is_moment(Type type) {
    return type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP;
}

/* From here on, a float of this kind stands for several integers. */
static bool is_coarse(Type type, double real) {
    return fabs(real) >= (type.kind == TYPE_DOUBLE  ? 0x1p53
                          : type.kind == TYPE_FLOAT ? 0x1p24
                                                    : 0x1p11);
}

/* Text is exact for every type, and parse.h knows what fits. */
static icepin_status convert_as_text(Type from, Type to, Arena *arena, Value *value,
                                     icepin_error *error) {
    char text[SCALAR_TEXT_SIZE];
    return value_parse(to, scalar_format(from, *value, text), arena, value, error);
}

static icepin_status convert_number(Type from, Type to, Arena *arena, Value *value,
                                    icepin_error *error) {
    const char *inexact = "it would be rounded";
    Value given = *value;
    if (type_is_integer(from) && type_is_integer(to))
        return cast_value(CAST_NARROW_INTEGER, from, to, value)
                   ? ICEPIN_OK
                   : refuse_value(from, given, to, "it is out of range", arena, error);
    if (type_class(from) == CLASS_REAL && type_class(to) == CLASS_REAL)
        return isnan(given.real) || real_round(given.real, to.kind) == given.real
                   ? ICEPIN_OK
                   : refuse_value(from, given, to, inexact, arena, error);
    if (type_class(from) == CLASS_REAL && is_coarse(from, given.real))
        return refuse_value(from, given, to, "it may have been rounded", arena, error);
    TRY(convert_as_text(from, to, arena, value, error));
    Value back = *value;
    if (type_class(to) == CLASS_REAL &&
        (convert_as_text(to, from, arena, &back, NULL) != ICEPIN_OK ||
         value_compare(from, given, back) != 0))
        return refuse_value(from, given, to, inexact, arena, error);
    return ICEPIN_OK;
}

static icepin_status convert_value(CellParser *parser, Type from, size_t row, Arena *arena,
                                   Value *value, icepin_error *error) {
    Type to = parser->type;
    if (from.kind == TYPE_STRING)
        return cell_parse(parser, value->bytes, row, arena, value, error);
    if (is_number(from) && is_number(to))
        return convert_number(from, to, arena, value, error);
    if ((is_moment(from) && is_moment(to)) || (from.kind == TYPE_TIME && to.kind == TYPE_TIME))
        return convert_as_text(from, to, arena, value, error);
    if (type_class(from) != CLASS_BYTES || type_class(to) != CLASS_BYTES ||
        (to.kind == TYPE_STRING && (from.kind == TYPE_UUID || !text_is_utf8(value->bytes))))
        return refuse_value(from, *value, to, "it is another kind of value", arena, error);
    if (!type_is_variable(to) && value->bytes.size != type_width(to))
        return refuse_value(from, *value, to, "it has the wrong number of bytes", arena, error);
    return ICEPIN_OK;
}

static icepin_status append_part(ParquetKeys *keys, size_t part, uint64_t first_row,
                                 icepin_error *error) {
    const Vector *stored = &keys->cursor.batch.children[part];
    Vector *target = &keys->file->batch.children[part];
    Type from = stored->field->type;
    Cast cast = cast_between(from, target->field->type);
    if (cast == CAST_NONE)
        return vector_append_range(target, stored, 0, stored->length, error);
    for (size_t i = 0; i < stored->length; i++) {
        size_t row = first_row + i + 1;
        Value value = vector_get(stored, i);
        if (!cast_value(cast, from, target->field->type, &value)) {
            value = vector_get(stored, i);
            arena_reset(&keys->scratch);
            TRY(cell_blame(
                convert_value(&keys->parsers[part], from, row, &keys->scratch, &value, error),
                "row", row, target->field, error));
        }
        TRY(vector_append_value(target, value, 1, error));
    }
    return ICEPIN_OK;
}

/* Settles the key, and gives the file's column for each of its parts. */
static icepin_status find_stored(KeyFile *file, const Field *schema, Columns *out,
                                 icepin_error *error) {
    Columns ours, theirs;
    const size_t *places;
    Column *stored;
    TRY(leaf_columns(file->table_schema, &file->arena, &ours, error));
    TRY(leaf_columns(schema, &file->arena, &theirs, error));
    Header header = {.count = theirs.count};
    TRY(ARENA_NEW(&file->arena, header.items, header.count, error));
    for (size_t i = 0; i < header.count; i++) {
        const char *name = theirs.items[i].field.name;
        header.items[i] = (Heading){name, header_match(ours, slice_of(name))};
    }
    TRY(header_place_key(header, file, &places, error));
    TRY(ARENA_NEW(&file->arena, stored, file->key.count, error));
    for (size_t i = 0; i < file->key.count; i++) {
        stored[i] = theirs.items[places[i]];
        if (type_is_nested(stored[i].field.type))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s' is a %s; store one key in each row", stored[i].field.name,
                        type_name(stored[i].field.type).text);
    }
    *out = (Columns){stored, file->key.count};
    return ICEPIN_OK;
}

static icepin_status read_rows(ParquetKeys *keys, Io io, icepin_error *error) {
    static const AdapterRules by_name = {.by_name = true};
    KeyFile *file = keys->file;
    Columns stored;
    TRY(source_open(&keys->source, io, file->name, CONTENT_PARQUET, error));
    TRY(find_stored(file, &keys->source.schema, &stored, error));
    TRY(cursor_start(&keys->cursor, &keys->source, stored, &by_name, ACCESS_STREAM, &file->arena,
                     error));
    TRY(ARENA_NEW(&file->arena, keys->parsers, stored.count, error));
    for (size_t i = 0; i < stored.count; i++)
        keys->parsers[i] = (CellParser){key_field(file, i)->type, .commas_are_decimal = true};
    uint64_t count = keys->source.parquet.footer->row_count;
    for (uint64_t row = 0; row < count; row += ROWS_PER_READ) {
        RowRange range = {row, MIN(row + ROWS_PER_READ, count)};
        TRY(cursor_read(&keys->cursor, (RowRanges){&range, 1}, error));
        for (size_t i = 0; i < stored.count; i++)
            TRY(append_part(keys, i, row, error));
        TRY(key_file_commit(file, range.end - row, error));
    }
    for (size_t i = 0; i < stored.count; i++) {
        size_t row;
        icepin_status status = cell_parser_finish(&keys->parsers[i], &row, error);
        TRY(cell_blame(status, "row", row, key_field(file, i), error));
    }
    return ICEPIN_OK;
}

icepin_status parquet_keys_read(KeyFile *file, Slice content, icepin_error *error) {
    icepin_context *own = NULL;
    if (content.data)
        TRY(memory_context_open(file->arena.allocator, &content, &own, error));
    ParquetKeys keys = {file, .scratch.allocator = file->arena.allocator};
    icepin_status status =
        read_rows(&keys, (Io){own ? own : file->context, .in_passing = true}, error);
    cursor_free(&keys.cursor);
    source_close(&keys.source);
    arena_free(&keys.scratch);
    icepin_context_close(own);
    return status;
}
