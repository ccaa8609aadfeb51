#include "change/rewrite.h"

#include "base/machine.h"
#include "change/kept_rows.h"
#include "change/lineage.h"
#include "order/row_sorter.h"

/* Each step has a share of the memory, but little is gained beyond these. */
enum { MOST_READ_AHEAD = 128 << 20, GATHERED_BYTES = 1 << 20 };

typedef struct Copier {
    Rewrite *rewrite;
    const ContentFile *last; /* That rows came from. */
    SortOrder order;
    RowSorter sorter;
    Vector gathered; /* Small batches, which would each make the encoders wait for each other. */
} Copier;

static icepin_status make_schema(const Rewrite *rewrite, const Field **out, icepin_error *error) {
    const Field *stored = rewrite->spec->schema;
    Field *schema;
    if (rewrite->table->metadata.format_version >= 3)
        TRY(lineage_extend(stored, rewrite->arena, &stored, error));
    TRY(ARENA_COPY(rewrite->arena, schema, stored, 1, error));
    TRY(ARENA_NEW(rewrite->arena, schema->children, stored->child_count + 1, error));
    memcpy(schema->children, stored->children, stored->child_count * sizeof(Field));
    schema->children[schema->child_count++] = position_column.field;
    *out = schema;
    return ICEPIN_OK;
}

static icepin_status start_writer(Rewrite *rewrite, const Field *schema, size_t memory,
                                  icepin_error *error) {
    DataWriter *writer = &rewrite->writer;
    TRY(data_writer_init(writer, rewrite->spec->io.context, rewrite->table, schema, error));
    rewrite->moves = moves_make(rewrite->arena->allocator, memory / 16);
    data_files_track(&writer->files, moves_tracker(&rewrite->moves));
    writer->files.sort_order_id = rewrite->rules.order.id;
    data_writer_keep_within(writer, memory);
    return ICEPIN_OK;
}

static icepin_status write_gathered(Copier *copier, icepin_error *error) {
    if (copier->gathered.length > 0)
        TRY(data_writer_write(&copier->rewrite->writer, &copier->gathered, error));
    vector_clear(&copier->gathered);
    return ICEPIN_OK;
}

static icepin_status write_rows(void *state, const Vector *rows, icepin_error *error) {
    Copier *copier = state;
    bool is_small = vector_bytes(rows) < GATHERED_BYTES;
    if (is_small)
        TRY(vector_append_range(&copier->gathered, rows, 0, rows->length, error));
    if (!is_small || vector_bytes(&copier->gathered) >= GATHERED_BYTES)
        TRY(write_gathered(copier, error));
    return is_small ? ICEPIN_OK : data_writer_write(&copier->rewrite->writer, rows, error);
}

static icepin_status finish_files(Copier *copier, icepin_error *error) {
    TRY(row_sorter_drain(&copier->sorter, (RowSink){write_rows, copier}, error));
    TRY(write_gathered(copier, error));
    return data_writer_flush(&copier->rewrite->writer, error);
}

/* Each partition is sorted by itself. The files of older specs count as one, since their rows are
 * divided anew. */
static bool may_share_files(const Rewrite *rewrite, const ContentFile *a, const ContentFile *b) {
    int32_t spec_id = rewrite->writer.files.spec->id;
    if (!rewrite->rules.packs)
        return a == b;
    return rewrite->rules.order.count == 0 || slice_equal(a->partition_key, b->partition_key) ||
           (a->spec->id != spec_id && b->spec->id != spec_id);
}

static icepin_status take_rows(void *state, size_t file, const Vector *rows, icepin_error *error) {
    Copier *copier = state;
    const Rewrite *rewrite = copier->rewrite;
    const ContentFile *source = rewrite->files.items[file].task.file;
    if (copier->last && !may_share_files(rewrite, copier->last, source))
        TRY(finish_files(copier, error));
    copier->last = source;
    context_progress(rewrite->spec->io.context, "rewriting files", file + 1, rewrite->files.count);
    return copier->order.count > 0 ? row_sorter_add(&copier->sorter, rows, error)
                                   : write_rows(copier, rows, error);
}

static bool has_older_spec(const Rewrite *rewrite) {
    for (size_t i = 0; i < rewrite->files.count; i++)
        if (rewrite->files.items[i].task.file->spec->id != rewrite->writer.files.spec->id)
            return true;
    return false;
}

/* The writer keeps only some files open. So rows that are divided anew must reach it partition by
 * partition, or each partition would get many small files. */
static icepin_status choose_order(const Rewrite *rewrite, const Field *schema, SortOrder *out,
                                  icepin_error *error) {
    const PartitionSpec *spec = rewrite->writer.files.spec;
    SortOrder asked = *out = rewrite->rules.order;
    if (!rewrite->rules.packs || !has_older_spec(rewrite))
        return ICEPIN_OK;
    out->count = 0;
    TRY(ARENA_NEW(rewrite->arena, out->fields, spec->field_count + asked.count, error));
    for (size_t i = 0; i < spec->field_count; i++) {
        SortField field = {.transform = spec->fields[i].transform};
        if (field.transform.kind != TRANSFORM_VOID &&
            field_find_id(schema, spec->fields[i].source_id, &field.path))
            out->fields[out->count++] = field;
    }
    for (size_t i = 0; i < asked.count; i++)
        out->fields[out->count++] = asked.fields[i];
    return ICEPIN_OK;
}

static icepin_status copy_rows(Copier *copier, const RowRanges *gone, icepin_error *error) {
    Rewrite *rewrite = copier->rewrite;
    size_t memory = rewrite->rules.memory ? rewrite->rules.memory : machine_memory_share();
    const Field *schema;
    memory = MAX(memory, 1 << 20);
    TRY(make_schema(rewrite, &schema, error));
    TRY(start_writer(rewrite, schema, memory, error));
    TRY(vector_bind(&copier->gathered, schema, rewrite->arena->allocator, error));
    TRY(choose_order(rewrite, schema, &copier->order, error));
    copier->sorter = row_sorter_make(rewrite->spec->io.context, schema, &copier->order, memory / 2);
    TRY(kept_rows_read(&(KeptRows){rewrite->spec, schema, rewrite->files, gone,
                                   rewrite->first_origins, MIN(memory / 8, MOST_READ_AHEAD),
                                   take_rows, copier},
                       error));
    return finish_files(copier, error);
}

/* Equality deletes of a partition reach only the files of its own spec. */
static bool may_keep_sequence_number(const Rewrite *rewrite) {
    return !has_older_spec(rewrite) && rewrite->rules.changes_no_row &&
           rewrite->snapshot->sequence_number > 0;
}

/* In the order in which they were begun, which is how the moves know them. */
static icepin_status list_outputs(Rewrite *rewrite, icepin_error *error) {
    DataFiles *files = &rewrite->writer.files;
    size_t count = BUFFER_COUNT(&files->finished, NewFile), number;
    SCOPED(interner_free) Interner paths = interner_make(rewrite->arena->allocator);
    rewrite->keeps_sequence_number = may_keep_sequence_number(rewrite);
    TRY(ARENA_NEW(rewrite->arena, rewrite->outputs, count, error));
    TRY(ARENA_NEW(rewrite->arena, rewrite->written, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(interner_add(&paths, slice_of(BUFFER_ITEMS(&files->paths, const char *)[i]), &number,
                         error));
    for (size_t i = 0; i < count; i++) {
        NewFile *file = &BUFFER_ITEMS(&files->finished, NewFile)[i];
        (void)interner_find(&paths, slice_of(file->path), &number);
        if (rewrite->keeps_sequence_number)
            file->sequence_number = rewrite->snapshot->sequence_number;
        rewrite->written[number] = file;
        rewrite->outputs[number] = (ContentFile){.path = file->path,
                                                 .record_count = file->record_count,
                                                 .spec = files->spec,
                                                 .partition = file->partition};
    }
    rewrite->output_count = count;
    return ICEPIN_OK;
}

icepin_status rewrite_run(Rewrite *rewrite, const RowRanges *gone, icepin_error *error) {
    Copier copier = {rewrite};
    TRY(ARENA_NEW(rewrite->arena, rewrite->first_origins, rewrite->files.count + 1, error));
    for (size_t i = 0; i < rewrite->files.count; i++)
        rewrite->first_origins[i + 1] =
            rewrite->first_origins[i] + (uint64_t)rewrite->files.items[i].task.file->record_count;
    icepin_status status = copy_rows(&copier, gone, error);
    row_sorter_free(&copier.sorter);
    vector_free(&copier.gathered);
    return status == ICEPIN_OK ? list_outputs(rewrite, error) : status;
}

/* A delete file may name positions beyond its data file's end, which mean nothing. */
void rewrite_put_origins(const Rewrite *rewrite, size_t file, RowRanges rows, Buffer *out) {
    uint64_t first = rewrite->first_origins[file], count = rewrite->first_origins[file + 1] - first;
    for (size_t i = 0; i < rows.count && rows.ranges[i].start < count; i++)
        row_ranges_put(out, first + rows.ranges[i].start, first + MIN(rows.ranges[i].end, count));
}

void rewrite_close(Rewrite *rewrite, icepin_status outcome) {
    data_writer_close(&rewrite->writer, outcome);
    moves_free(&rewrite->moves);
}
