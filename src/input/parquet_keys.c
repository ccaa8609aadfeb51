/* Reads the key columns of a Parquet file as they are stored, and converts each value that the
 * table's type holds exactly. */
#include "column/convert.h"
#include "column/meaning.h"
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

static icepin_status append_part(ParquetKeys *keys, size_t part, uint64_t first_row,
                                 icepin_error *error) {
    const Vector *stored = &keys->cursor.batch.children[part];
    Vector *target = &keys->file->batch.children[part];
    Type from = stored->field->type;
    if (cast_between(from, target->field->type) == CAST_NONE)
        return vector_append_range(target, stored, 0, stored->length, error);
    for (size_t i = 0; i < stored->length; i++) {
        size_t row = first_row + i + 1;
        Value value = vector_get(stored, i);
        arena_reset(&keys->scratch);
        icepin_status status =
            from.kind == TYPE_STRING && !value.is_null
                ? cell_parse(&keys->parsers[part], value.bytes, row, &keys->scratch, &value, error)
                : value_convert(from, target->field->type, &keys->scratch, &value, error);
        TRY(cell_blame(status, "row", row, target->field, error));
        TRY(vector_append_value(target, value, 1, error));
    }
    return ICEPIN_OK;
}

/* Settles the key, and gives the file's column for each of its parts. */
static icepin_status find_stored(KeyFile *file, const Field *schema, Columns *out,
                                 icepin_error *error) {
    Columns theirs;
    const size_t *places;
    Column *stored;
    TRY(leaf_columns(schema, &file->arena, &theirs, error));
    KeyHeader header = {.count = theirs.count};
    TRY(ARENA_NEW(&file->arena, header.items, header.count, error));
    for (size_t i = 0; i < header.count; i++) {
        const char *name = theirs.items[i].field.name;
        header.items[i] = (Heading){name, header_match(file, slice_of(name))};
    }
    TRY(header_place_key(header, file, &places, error));
    TRY(ARENA_NEW(&file->arena, stored, file->key.count, error));
    for (size_t i = 0; i < file->key.count; i++) {
        stored[i] = theirs.items[places[i]];
        TRY(meaning_check_key(&stored[i].field, key_field(file, i), error));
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
    TRY(cursor_start(&keys->cursor, &keys->source, stored, &by_name, ACCESS_STREAM, error));
    TRY(ARENA_NEW(&file->arena, keys->parsers, stored.count, error));
    for (size_t i = 0; i < stored.count; i++)
        keys->parsers[i] = (CellParser){key_field(file, i)->type, .commas_are_decimal = true};
    uint64_t count = keys->source.parquet.footer->row_count;
    for (RowRange rows = {0}; rows.end < count;) {
        rows = (RowRange){rows.end, MIN(rows.end + ROWS_PER_READ, count)};
        TRY(cursor_read_some(&keys->cursor, &rows, CURSOR_BATCH_BYTES, error));
        for (size_t i = 0; i < stored.count; i++)
            TRY(append_part(keys, i, rows.start, error));
        TRY(key_file_commit(file, rows.end - rows.start, error));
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
        TRY(memory_context_open(file->context, &content, &own, error));
    ParquetKeys keys = {file, .scratch.allocator = file->arena.allocator};
    icepin_status status = read_rows(
        &keys, (Io){own ? own : file->context, .in_passing = true, .files_change = true}, error);
    cursor_free(&keys.cursor);
    source_close(&keys.source);
    arena_free(&keys.scratch);
    icepin_context_close(own);
    return status;
}
