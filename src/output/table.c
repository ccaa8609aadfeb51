/* Aligned columns, for people.
 *
 * Rows are held back in blocks, so that memory is bounded and the widths still come from the
 * values. Widths only grow, and a block that makes one grow repeats the header. */
#include <inttypes.h>

#include "base/escape.h"
#include "column/format.h"
#include "output/jsonl.h"

enum {
    BLOCK_ROWS = 1000,
    BLOCK_BYTES = 1 << 20,
    /* A wider value is printed whole, but pushes aside its own row and not the whole column. */
    WIDEST_COLUMN = 200
};

typedef struct GridCell {
    size_t start; /* In the printer's scratch. */
    size_t size;
    size_t width;
} GridCell;

/* The text of the cells is in the printer's scratch. The header's cells always come first. */
typedef struct Grid {
    JsonNames *names;
    Ruler ruler;
    Buffer cells;
    size_t *widths;
    size_t header_bytes;
    size_t held_rows;
    uint64_t total_rows;
    bool needs_header;
} Grid;

/* Makes a cell of what the scratch holds from `start` on. */
static void add_cell(Printer *printer, size_t column, size_t start) {
    Grid *grid = printer->state;
    GridCell cell = {start, printer->scratch.size - start, 0};
    if (cell.size > 0)
        cell.width = ruler_measure(&grid->ruler, (Slice){printer->scratch.data + start, cell.size});
    if (cell.width > grid->widths[column] && cell.width <= WIDEST_COLUMN) {
        grid->widths[column] = cell.width;
        grid->needs_header = true;
    }
    buffer_put(&grid->cells, &cell, sizeof cell);
}

static void put_value(Printer *printer, const JsonNames *names, const Vector *column, size_t row) {
    Type type = column->field->type;
    if (vector_is_null(column, row))
        buffer_put_text(&printer->scratch, "NULL");
    else if (type.kind == TYPE_STRING)
        escape_put_visible(vector_slice(column, row), &printer->scratch);
    else if (type_is_nested(type))
        jsonl_put_value(printer, names, column, row, &printer->scratch);
    else
        value_format(type, vector_get(column, row), &printer->scratch);
}

static void put_many(Buffer *out, char byte, size_t count) {
    if (!buffer_has_room(out, count))
        return;
    memset(buffer_end(out), byte, count);
    out->size += count;
}

/* Line 0 is the header. */
static icepin_status print_line(Printer *printer, size_t line, icepin_error *error) {
    const Grid *grid = printer->state;
    size_t count = printer->schema.child_count;
    Buffer *out = &printer->text;
    for (size_t i = 0; i < count; i++) {
        GridCell cell = BUFFER_ITEMS(&grid->cells, GridCell)[line * count + i];
        size_t padding = grid->widths[i] - MIN(cell.width, grid->widths[i]);
        bool to_the_right = type_is_number(printer->schema.children[i].type);
        if (i > 0)
            buffer_put_text(out, " | ");
        put_many(out, ' ', to_the_right ? padding : 0);
        if (cell.size > 0)
            buffer_put(out, printer->scratch.data + cell.start, cell.size);
        put_many(out, ' ', to_the_right || i + 1 == count ? 0 : padding);
    }
    return printer_end_line(printer, "\n", error);
}

static icepin_status print_header(Printer *printer, icepin_error *error) {
    const Grid *grid = printer->state;
    if (grid->total_rows > 0)
        TRY(printer_end_line(printer, "\n", error));
    TRY(print_line(printer, 0, error));
    for (size_t i = 0; i < printer->schema.child_count; i++) {
        if (i > 0)
            buffer_put_text(&printer->text, "-+-");
        put_many(&printer->text, '-', grid->widths[i]);
    }
    return printer_end_line(printer, "\n", error);
}

static icepin_status print_block(Printer *printer, icepin_error *error) {
    Grid *grid = printer->state;
    TRY(buffer_status(&printer->scratch, error));
    TRY(buffer_status(&grid->cells, error));
    if (grid->needs_header)
        TRY(print_header(printer, error));
    for (size_t line = 1; line <= grid->held_rows; line++)
        TRY(print_line(printer, line, error));
    printer->scratch.size = grid->header_bytes;
    grid->cells.size = printer->schema.child_count * sizeof(GridCell);
    grid->total_rows += grid->held_rows;
    grid->held_rows = 0;
    grid->needs_header = false;
    return ICEPIN_OK;
}

static icepin_status table_start(Printer *printer, icepin_error *error) {
    Grid *grid;
    TRY(ARENA_NEW(&printer->arena, grid, 1, error));
    grid->cells.allocator = printer->arena.allocator;
    printer->state = grid;
    TRY(ARENA_NEW(&printer->arena, grid->widths, printer->schema.child_count, error));
    TRY(jsonl_prepare_names(printer, &grid->names, error));
    buffer_clear(&printer->scratch);
    for (size_t i = 0; i < printer->schema.child_count; i++) {
        size_t start = printer->scratch.size;
        escape_put_visible(slice_of(printer->schema.children[i].name), &printer->scratch);
        add_cell(printer, i, start);
    }
    grid->header_bytes = printer->scratch.size;
    grid->needs_header = true;
    return ICEPIN_OK;
}

static icepin_status table_write(Printer *printer, const Vector *batch, icepin_error *error) {
    Grid *grid = printer->state;
    for (size_t row = 0; row < batch->length; row++) {
        for (size_t i = 0; i < printer->schema.child_count; i++) {
            size_t start = printer->scratch.size;
            put_value(printer, &grid->names->children[i], &batch->children[i], row);
            add_cell(printer, i, start);
        }
        if (++grid->held_rows == BLOCK_ROWS ||
            printer->scratch.size + grid->cells.size >= BLOCK_BYTES)
            TRY(print_block(printer, error));
    }
    return ICEPIN_OK;
}

static icepin_status table_finish(Printer *printer, icepin_error *error) {
    const Grid *grid = printer->state;
    TRY(print_block(printer, error));
    buffer_put_format(&printer->text, "(%" PRIu64 " row%s)", grid->total_rows,
                      grid->total_rows == 1 ? "" : "s");
    return printer_end_line(printer, "\n", error);
}

static void table_close(Printer *printer) {
    Grid *grid = printer->state;
    ruler_free(&grid->ruler);
    buffer_free(&grid->cells);
}

const OutputFormat table_format = {table_start, table_write, table_finish, table_close};
