#include "write/file_rows.h"

#include "scan/folder_columns.h"

/* Finds the fields that go by the names along a column's path in another schema. It stops before
 * the first that is missing. `top` searches that schema, and `own` the column's. */
static const Field *follow(const Column *column, FieldFinder *top, FieldFinder *own,
                           FieldPath *out) {
    const Field *wanted = column->schema, *found = top->parent;
    for (out->depth = 0; out->depth < column->path.depth; out->depth++) {
        FieldFinder in_found = {found, top->arena}, in_wanted = {wanted, top->arena};
        if (found->type.kind == TYPE_UNKNOWN)
            return found;
        wanted = &wanted->children[column->path.steps[out->depth]];
        const Field *child = out->depth ? field_finder_match(&in_found, &in_wanted, wanted->name)
                                        : field_finder_match(top, own, wanted->name);
        if (!child)
            return NULL;
        out->steps[out->depth] = (uint32_t)(child - found->children);
        found = child;
    }
    return found;
}

/* A struct that the scan names gains the fields that only later files have. */
static icepin_status choose_columns(FileRows *rows, Arena *arena, icepin_error *error) {
    const ScanSpec *spec = &rows->scan->spec;
    FieldFinder in_united = {&rows->united, arena}, in_scan = {spec->schema, arena};
    Column *columns;
    if (rows->scan->has_all_columns)
        return columns_named(&rows->united, NULL, 0, arena, &rows->part.columns, error);
    TRY(ARENA_COPY(arena, columns, spec->columns.items, spec->columns.count, error));
    rows->part.columns = (Columns){columns, spec->columns.count};
    for (Column *column = columns; column < columns + spec->columns.count; column++) {
        FieldPath path;
        if (column->schema && follow(column, &in_united, &in_scan, &path))
            TRY(column_at(&rows->united, &path, arena, column, error));
    }
    return ICEPIN_OK;
}

icepin_status file_rows_open(FileRows *rows, icepin_scan *scan, Arena *arena, Gaps *gaps,
                             icepin_error *error) {
    *rows = (FileRows){.scan = scan, .scratch.allocator = arena->allocator};
    rows->part = (ScanPart){.schema = &rows->schema, .tasks = scan->plan.tasks};
    TRY(plain_files_unite(scan->context, &scan->table->plain, NULL, arena, &rows->united, error));
    TRY(choose_columns(rows, arena, error));
    TRY(columns_schema(rows->part.columns, arena, &rows->schema, error));
    rows->field_count = field_count_below(&rows->schema);
    TRY(ARENA_NEW(arena, gaps->is_absent, rows->field_count, error));
    return scan_stream_part(scan, &rows->part, &rows->stream, error);
}

/* Marks a field and those below it, and returns the place after them. `stored` may be NULL. */
static bool *mark_field(const Field *field, const Field *stored, bool by_place, Arena *arena,
                        bool *is_absent) {
    *is_absent++ = !stored;
    if (!stored || stored->type.kind == TYPE_UNKNOWN)
        return is_absent + field_count_below(field);
    FieldFinder in_stored = {stored, arena}, in_field = {field, arena};
    for (size_t i = 0; i < field->child_count; i++)
        is_absent =
            mark_field(&field->children[i],
                       by_place || type_is_repeated(field->type)
                           ? &stored->children[i]
                           : field_finder_match(&in_stored, &in_field, field->children[i].name),
                       field->type.kind == TYPE_MAP, arena, is_absent);
    return is_absent;
}

static void mark_gaps(FileRows *rows, const Task *task, bool *is_absent) {
    FieldFinder in_file = {&task->layout->schema, &rows->scratch},
                in_united = {&rows->united, &rows->scratch};
    memset(is_absent, 0, rows->field_count * sizeof *is_absent);
    for (size_t i = 0; i < rows->part.columns.count; i++) {
        const Column *column = &rows->part.columns.items[i];
        const Field *stored =
            column->schema ? follow(column, &in_file, &in_united, &(FieldPath){0}) : NULL;
        bool is_constant =
            !stored &&
            (!column->schema || folder_column_is_given(task->file->path, column->field.name));
        is_absent = is_constant
                        ? is_absent + 1 + field_count_below(&column->field)
                        : mark_field(&column->field, stored, false, &rows->scratch, is_absent);
    }
}

icepin_status file_rows_advance(FileRows *rows, uint64_t rows_read, Gaps *gaps,
                                icepin_error *error) {
    const FilePlan *plan = &rows->scan->plan;
    const Task *first = rows->part.tasks + rows->part.task_count, *next = first + 1,
               *end = plan->tasks + plan->count;
    rows->stream.release(&rows->stream);
    if (first == end || rows_read == rows->scan->limit)
        return ICEPIN_OK;
    gaps->path = first->file->path;
    mark_gaps(rows, first, gaps->is_absent);
    for (; next < end; next++) {
        bool *is_absent;
        if (next->layout == first->layout && first->layout->spec.field_count == 0)
            continue;
        arena_reset(&rows->scratch);
        TRY(ARENA_NEW(&rows->scratch, is_absent, rows->field_count, error));
        mark_gaps(rows, next, is_absent);
        if (memcmp(is_absent, gaps->is_absent, rows->field_count * sizeof *is_absent) != 0)
            break;
    }
    rows->part.tasks = first;
    rows->part.task_count = (size_t)(next - first);
    rows->part.limit = rows->scan->limit - (rows->scan->limit == UINT64_MAX ? 0 : rows_read);
    return scan_stream_part(rows->scan, &rows->part, &rows->stream, error);
}

void file_rows_close(FileRows *rows) {
    if (rows->stream.release)
        rows->stream.release(&rows->stream);
    arena_free(&rows->scratch);
}
