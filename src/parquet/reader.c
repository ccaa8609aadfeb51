#include "parquet/reader.h"

#include "parquet/prefetch.h"

static ColumnReader *column_readers(const ParquetReader *reader) {
    return BUFFER_ITEMS(&reader->columns, ColumnReader);
}

void parquet_reader_unbind(ParquetReader *reader) {
    for (size_t i = 0; i < reader->bound_count; i++)
        column_reader_unbind(&column_readers(reader)[i]);
    reader->bound_count = 0;
    if (reader->file == &reader->remote_file) {
        prefetched_free(&reader->prefetched);
        buffer_free(&reader->prefetched_rows);
    }
}

void parquet_reader_free(ParquetReader *reader) {
    for (size_t i = 0; i < BUFFER_COUNT(&reader->columns, ColumnReader); i++)
        column_reader_free(&column_readers(reader)[i]);
    buffer_free(&reader->columns);
    prefetched_free(&reader->prefetched);
    buffer_free(&reader->prefetched_rows);
    page_workspace_free(&reader->workspace);
    *reader = (ParquetReader){0};
}

/* The first column under a nested field keeps its levels, from which the field is put together. */
static icepin_status bind_field(ParquetReader *reader, const Field *field, Access access,
                                icepin_error *error) {
    size_t first = reader->bound_count;
    if (!type_is_nested(field->type)) {
        ColumnReader *column = &column_readers(reader)[reader->bound_count++];
        TRY(column_reader_bind(column, reader->file, parquet_column_of(reader->file->footer, field),
                               access, &reader->workspace, error));
        column->gives_ids =
            field->type.kind == TYPE_INT32 && type_is_variable(column->column->type);
        return ICEPIN_OK;
    }
    if (field->child_count == 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "column '%s' is a group with no fields, which is not supported", field->name);
    for (size_t i = 0; i < field->child_count; i++)
        TRY(bind_field(reader, &field->children[i], access, error));
    column_readers(reader)[first].keeps_levels = true;
    return ICEPIN_OK;
}

icepin_status parquet_reader_bind(ParquetReader *reader, const ParquetFile *file,
                                  const Field *projection, Access access, icepin_error *error) {
    parquet_reader_unbind(reader);
    reader->file = file;
    reader->expected = (RowRanges){0};
    reader->columns.allocator = reader->prefetched_rows.allocator =
        &file->input.io.context->allocator;
    if (file->input.remote) {
        reader->remote_file = *file;
        reader->remote_file.input.prefetched = &reader->prefetched;
        reader->file = &reader->remote_file;
    }
    size_t had = reader->columns.size,
           size = field_count_primitives(projection) * sizeof(ColumnReader);
    if (size > had) {
        TRY(buffer_resize(&reader->columns, size, error));
        memset(reader->columns.data + had, 0, size - had);
    }
    for (size_t i = 0; i < projection->child_count; i++)
        TRY(error_in(bind_field(reader, &projection->children[i], access, error), file->input.path,
                     error));
    return ICEPIN_OK;
}

static icepin_status read_primitive(ColumnReader *column, RowRanges rows, Vector *out,
                                    icepin_error *error) {
    buffer_clear(&column->repetitions);
    buffer_clear(&column->definitions);
    decoder_forget_views(&column->decoder);
    for (size_t i = 0; i < rows.count; i++)
        TRY(column_reader_read(column, rows.ranges[i].start,
                               rows.ranges[i].end - rows.ranges[i].start, out, error));
    ByteBudget *budget = &column->workspace->budget;
    if (budget->bytes > 0)
        budget->bytes -= MIN(out->values.size, budget->bytes - 1);
    return ICEPIN_OK;
}

static bool starts_value(ParquetNode node, uint8_t repetition, uint8_t definition) {
    return repetition <= node.repetition && definition >= node.exists;
}

enum { EVEN_RUN = 16 };

/* Whether so many levels are all the same. */
static inline bool is_even(const uint8_t *levels) {
    uint64_t first = levels[0] * UINT64_C(0x0101010101010101);
    return load_u64(levels) == first && load_u64(levels + 8) == first;
}

/* Adds the values of a nested field whose children have been read. `element` is the node of a
 * list's child, or NULL for a struct. */
static icepin_status assemble(ParquetNode node, const ParquetNode *element,
                              const ColumnReader *column, Vector *out, icepin_error *error) {
    const uint8_t *definitions = column->definitions.data;
    const uint8_t *repetitions =
        column->column->levels.repetition ? column->repetitions.data : NULL;
    size_t entries = column->definitions.size, elements = 0;
    int32_t *offsets = NULL;
    if (element) {
        TRY(vector_check_offset(out, out->children->length, error));
        TRY(buffer_reserve(&out->offsets, entries * sizeof *offsets, error));
        offsets = BUFFER_ITEMS(&out->offsets, int32_t);
        elements = (size_t)offsets[out->length];
    }
    uint8_t present[1024];
    for (size_t start = 0; start < entries; start += sizeof present) {
        size_t count = 0, length = out->length;
        for (size_t i = start, end = MIN(start + sizeof present, entries); i < end; i++) {
            uint8_t repetition = repetitions ? repetitions[i] : 0;
            /* Inside a long list, such as an embedding, all levels are alike. */
            if (i % EVEN_RUN == 0 && element && repetitions && i + EVEN_RUN <= end &&
                is_even(repetitions + i) && is_even(definitions + i) &&
                !starts_value(node, repetition, definitions[i])) {
                elements += starts_value(*element, repetition, definitions[i]) ? EVEN_RUN : 0;
                offsets[length + count] = (int32_t)elements;
                i += EVEN_RUN - 1;
                continue;
            }
            present[count] = definitions[i] >= node.defined;
            count += starts_value(node, repetition, definitions[i]);
            if (element) {
                elements += starts_value(*element, repetition, definitions[i]);
                offsets[length + count] = (int32_t)elements;
            }
        }
        TRY(vector_commit(out, present, count, error));
    }
    if (element)
        out->offsets.size = (out->length + 1) * sizeof *offsets;
    return ICEPIN_OK;
}

static icepin_status check_shape(const Vector *vector, icepin_error *error) {
    const Field *field = vector->field;
    bool repeated = type_is_repeated(field->type),
         sound = !repeated || vector_offsets(vector)[0] == 0;
    size_t length = repeated ? (size_t)vector_offsets(vector)[vector->length] : vector->length;
    for (size_t i = 0; i < field->child_count; i++)
        sound = sound && vector->children[i].length == length;
    if (!sound)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the levels of the columns under '%s' contradict each other", field->name);
    if (field->type.kind == TYPE_MAP && vector->children->children->null_count > 0)
        return FAIL(error, ICEPIN_CORRUPT, "map '%s' has a null key", field->name);
    return ICEPIN_OK;
}

/* Reads a field from the columns at `*next`, and moves past them. */
static icepin_status read_field(const ParquetNode *nodes, ColumnReader **next, RowRanges rows,
                                Vector *out, icepin_error *error) {
    const Field *field = out->field;
    const ColumnReader *first = *next;
    if (!type_is_nested(field->type))
        return read_primitive((*next)++, rows, out, error);
    for (size_t i = 0; i < field->child_count; i++)
        TRY(read_field(nodes, next, rows, &out->children[i], error));
    const ParquetNode *element =
        type_is_repeated(field->type) ? &nodes[field->children->source] : NULL;
    TRY(assemble(nodes[field->source], element, first, out, error));
    return check_shape(out, error);
}

void parquet_reader_allow(ParquetReader *reader, size_t bytes) {
    for (size_t i = 0; parquet_reader_is_over(reader) && i < reader->bound_count; i++)
        column_reader_rewind(&column_readers(reader)[i]);
    reader->workspace.budget = (ByteBudget){bytes};
}

icepin_status parquet_reader_read(ParquetReader *reader, RowRanges rows, Vector *out,
                                  icepin_error *error) {
    ColumnReader *next = column_readers(reader);
    if (reader->file->input.remote)
        TRY(parquet_reader_prefetch(reader, rows, error));
    icepin_status status = vector_commit(out, NULL, row_ranges_size(rows), error);
    for (size_t i = 0; status == ICEPIN_OK && i < out->field->child_count; i++) {
        Vector *column = &out->children[i];
        status = read_field(reader->file->footer->schema.nodes, &next, rows, column, error);
        if (status == ICEPIN_OK && column->length != out->length)
            status = FAIL(error, ICEPIN_CORRUPT, "its levels are damaged");
        if (status != ICEPIN_OK)
            error_add_prefix(error, "column '%s'", column->field->name);
    }
    return error_in(status, reader->file->input.path, error);
}
