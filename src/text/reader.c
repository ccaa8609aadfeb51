#include "text/reader.h"

#include "column/formula.h"

static icepin_status refuse_changed(const TextFile *file, icepin_error *error) {
    return FAIL(error, ICEPIN_CONFLICT, "%s: it has changed since it was opened; open it again",
                file->path);
}

icepin_status text_file_open(Io io, const TextFile *file, Input *out, icepin_error *error) {
    *out = (Input){io, .path = file->location, .size = file->size};
    if (file->spool)
        return ICEPIN_OK;
    TRY(input_open(io, file->location, out, error));
    return out->version == file->version ? ICEPIN_OK : refuse_changed(file, error);
}

/* The members of a row go by the file's own names, which need not be the columns'. */
static icepin_status plan_members(TextRowReader *reader, icepin_error *error) {
    const TypedText *text = reader->text;
    Field *members;
    TRY(ARENA_NEW(&reader->arena, members, text->column_count + 1, error));
    for (size_t i = 0; i < text->column_count; i++)
        members[i + 1].name = (const char *)text->columns[i].member.data;
    *members = field_struct(members + 1, text->column_count);
    Field none = field_struct(NULL, 0);
    return slot_plan(members, &none, "", (Notation){0}, &reader->arena, &reader->row, error);
}

icepin_status text_reader_start(TextRowReader *reader, const TypedText *text, const Input *input,
                                const Field *projection, icepin_error *error) {
    const icepin_context *context = input->io.context;
    ValueWriter *writer = &reader->writer;
    reader->arena.allocator = reader->content.allocator = reader->parts.allocator =
        reader->unquoted.allocator = writer->unescaped.allocator = writer->tokens.allocator =
            writer->scratch.allocator = &context->allocator;
    writer->limits = &context->limits;
    writer->drops_inner_extras = text->drops_inner_extras;
    reader->text = text;
    reader->input = input;
    reader->block = NULL;
    reader->given_place = NAME_NONE;
    arena_reset(&reader->arena);
    TRY(plan_members(reader, error));
    TRY(ARENA_NEW(&reader->arena, reader->row.children, projection->child_count, error));
    TRY(ARENA_NEW(&reader->arena, reader->cells, projection->child_count, error));
    for (size_t i = 0; i < projection->child_count; i++) {
        const Field *wanted = &projection->children[i];
        if (wanted->source >= text->column_count) {
            reader->given_place = i;
            TRY(slot_plan(&text->schema.children[wanted->source], wanted, "", (Notation){0},
                          &reader->arena, &reader->given, error));
            reader->given.members = reader->row.members;
            continue;
        }
        const TextColumn *column = &text->columns[wanted->source];
        reader->cells[i] = column->cell;
        reader->row.places[wanted->source] = i;
        TRY(slot_plan(&text->schema.children[wanted->source], wanted, wanted->name,
                      column->notation, &reader->arena, &reader->row.children[i], error));
    }
    return ICEPIN_OK;
}

void text_reader_free(TextRowReader *reader) {
    arena_free(&reader->arena);
    value_writer_free(&reader->writer);
    buffer_free(&reader->content);
    buffer_free(&reader->parts);
    buffer_free(&reader->unquoted);
    unwrapper_free(&reader->unwrapper);
}

static icepin_status load_block(TextRowReader *reader, uint64_t row, icepin_error *error) {
    const TextFile *file = reader->text->file;
    size_t number = 0;
    BISECT(number, file->block_count, at, file->blocks[at].rows.end <= row);
    if (number == file->block_count)
        return refuse_changed(file, error);
    const TextBlock *block = &file->blocks[number];
    reader->block = NULL;
    TRY(file->spool
            ? spill_read(file->spool, block->offset, block->size, &reader->content, error)
            : input_read(reader->input, block->offset, block->size, &reader->content, error));
    reader->block = block;
    reader->records =
        dialect_walk(&file->dialect, buffer_slice(&reader->content), block->first_line);
    reader->next_row = block->rows.start;
    return ICEPIN_OK;
}

static icepin_status take_row(TextRowReader *reader, uint64_t row, TextRecord *out,
                              icepin_error *error) {
    const TextFile *file = reader->text->file;
    if (!reader->block || row < reader->next_row || row >= reader->block->rows.end)
        TRY(load_block(reader, row, error));
    do
        TRY(dialect_take_row(&file->dialect, &reader->records, &reader->parts, out, error));
    while (reader->next_row++ < row);
    return out->line > 0 ? ICEPIN_OK : refuse_changed(file, error);
}

static icepin_status drop_apostrophe(const TextRowReader *reader, const TextSlot *slot, Slice *text,
                                     icepin_error *error) {
    icepin_apostrophes rule = reader->text->apostrophes;
    if (rule == ICEPIN_APOSTROPHES_KEEP || !formula_is_escaped(*text))
        return ICEPIN_OK;
    if (rule == ICEPIN_APOSTROPHES_UNKNOWN)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': '%.*s' is ambiguous: its first apostrophe may be there only for "
                    "a spreadsheet, as icepin writes a .csv file; set %s to keep or drop",
                    slot->name, SLICE_ARGS(*text),
                    advice(reader->text->file->dialect.front_end, ADVICE_TEXT_APOSTROPHES));
    *text = slice_after(*text, 1);
    return ICEPIN_OK;
}

static icepin_status append_cell(TextRowReader *reader, const TextSlot *slot, const TextCell *cell,
                                 Vector *out, icepin_error *error) {
    Slice text;
    if (!dialect_cell_text(&reader->text->file->dialect, cell, &text) ||
        (text.size == 0 && reader->text->quotes_nulls))
        return vector_append_nulls(out, 1, error);
    if (cell->has_doubled_quotes)
        TRY(cell_unquote(cell, &reader->unquoted, &text, error));
    if (text.size > 0 && text.data[0] == '\'')
        TRY(drop_apostrophe(reader, slot, &text, error));
    return slot_append_text(slot, &reader->writer, text, out, error);
}

static icepin_status append_cells(TextRowReader *reader, const TextRecord *row, Vector *batch,
                                  icepin_error *error) {
    for (size_t i = 0, count = batch->field->child_count; i < count; i++) {
        size_t place = reader->cells[i];
        TextCell missing = {0};
        const TextCell *cell = place < row->count ? &row->cells[place] : &missing;
        icepin_status status =
            append_cell(reader, &reader->row.children[i], cell, &batch->children[i], error);
        if (status != ICEPIN_OK)
            return error_in_line(status, cell->line, error);
    }
    return vector_commit_one(batch, error);
}

static icepin_status mark_given(const TextSlot *slot, Buffer *scratch, const JsonToken *object,
                                Vector *marks, icepin_error *error) {
    FOR_EACH_MEMBER(token, object) {
        const JsonToken *value = token + 1;
        Slice name;
        TRY(token_text(token, scratch, &name, error));
        size_t member = name_index_find(&slot->members, name),
               place = member == NAME_NONE ? NAME_NONE : slot->places[member];
        if (place == NAME_NONE || marks->children[place].length > marks->length)
            continue;
        Vector *mark = &marks->children[place];
        if (mark->field->type.kind != TYPE_STRUCT)
            TRY(vector_append_value(mark, (Value){.integer = value->note}, 1, error));
        else if (value->note != MEMBER_WITHHELD)
            TRY(mark_given(&slot->children[place], scratch, value, mark, error));
    }
    return slot_finish_struct(marks, error);
}

static icepin_status append_object(TextRowReader *reader, const TextRecord *row, Vector *batch,
                                   icepin_error *error) {
    const JsonToken *object;
    TRY(tokens_read(row->text, reader->writer.limits, &reader->parts, &object, error));
    if (object->kind != KIND_OBJECT)
        return refuse_changed(reader->text->file, error);
    const NameIndex *columns = reader->text->file->dialect.event_columns;
    if (columns)
        TRY(debezium_unwrap(&reader->unwrapper, reader->input->io.context, columns, &object,
                            error));
    TRY(slot_append_members(&reader->row, &reader->writer, object, batch, error));
    if (reader->given_place != NAME_NONE)
        TRY(mark_given(&reader->given, &reader->writer.unescaped, object,
                       &batch->children[reader->given_place], error));
    return slot_finish_struct(batch, error);
}

static icepin_status read_rows(TextRowReader *reader, RowRange rows, Vector *batch,
                               icepin_error *error) {
    for (uint64_t number = rows.start; number < rows.end; number++) {
        TextRecord row;
        reader->writer.row_bytes = 0;
        TRY(take_row(reader, number, &row, error));
        TRY(reader->text->file->dialect.is_json
                ? error_in_line(append_object(reader, &row, batch, error), row.line, error)
                : append_cells(reader, &row, batch, error));
    }
    return ICEPIN_OK;
}

icepin_status text_reader_read(TextRowReader *reader, RowRange rows, Vector *batch,
                               icepin_error *error) {
    icepin_error failure; /* Messages are added to, so there must be one. */
    if (batch->field->child_count == 0)
        return vector_commit(batch, NULL, rows.end - rows.start, error);
    icepin_status status =
        error_in_file(read_rows(reader, rows, batch, &failure), reader->text->file->path, &failure);
    return status == ICEPIN_OK ? status : error_copy(error, &failure);
}

icepin_status text_line_of_row(Io io, const TypedText *text, uint64_t row, size_t *out,
                               icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    SCOPED(text_reader_free) TextRowReader reader = {0};
    Field none = field_struct(NULL, 0);
    TextRecord record;
    TRY(text_file_open(io, text->file, &input, error));
    TRY(text_reader_start(&reader, text, &input, &none, error));
    TRY(take_row(&reader, row, &record, error));
    *out = record.line;
    return ICEPIN_OK;
}
