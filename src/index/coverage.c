#include "index/coverage.h"

#include <stdlib.h>

#include "iceberg/schema.h"
#include "index/coverage_format.h"
#include "index/sort.h"
#include "index/tracking.h"

enum { LEADING_COLUMNS = COVERAGE_DELETE_FILES };

typedef struct CoverageLoader {
    Io io;
    const char *location;
    size_t row;
    Interner paths;
    Buffer files;
} CoverageLoader;

static icepin_status add_file(CoverageLoader *loader, Slice path, CoveredFile file,
                              icepin_error *error) {
    size_t row;
    TRY(interner_add(&loader->paths, path, &row, error));
    if (row != BUFFER_COUNT(&loader->files, CoveredFile) || file.number >= MOST_FILES)
        return FAIL(error, ICEPIN_CORRUPT, "%.*s is listed twice, or has an invalid file number",
                    SLICE_ARGS(path));
    return buffer_append(&loader->files, &file, sizeof file, error);
}

static icepin_status visit_files(void *state, const Vector *batch, uint64_t first_row,
                                 icepin_error *error) {
    (void)first_row;
    const Vector *columns = batch->children;
    for (size_t row = 0; row < batch->length; row++) {
        CoveredFile file = {(uint32_t)vector_get(&columns[COVERAGE_NUMBER], row).integer,
                            vector_get(&columns[COVERAGE_SIZE], row).integer,
                            vector_get(&columns[COVERAGE_RECORD_COUNT], row).integer,
                            vector_get(&columns[COVERAGE_SEQUENCE_NUMBER], row).integer,
                            vector_get(&columns[COVERAGE_DELETED_COUNT], row).integer,
                            vector_get(&columns[COVERAGE_IS_MAPPED], row).integer != 0,
                            vector_get(&columns[COVERAGE_HAS_PAGE_MAPS], row).integer != 0,
                            {(uint64_t)vector_get(&columns[COVERAGE_FOUND_SIZE], row).integer}};
        if (batch->field->child_count > LEADING_COLUMNS &&
            !fingerprint_decode(vector_slice(&columns[LEADING_COLUMNS], row), &file.found))
            return FAIL(error, ICEPIN_CORRUPT, "a file's fingerprint is damaged");
        TRY(add_file(state, vector_slice(&columns[COVERAGE_PATH], row), file, error));
    }
    return ICEPIN_OK;
}

/* Moves the files that were added into a coverage, if `status` is no failure. */
static icepin_status finish(CoverageLoader *loader, icepin_status status, Arena *arena,
                            Coverage *out, icepin_error *error) {
    TRY_OR_DONE(status);
    TRY_OR_DONE(interner_freeze(&loader->paths, arena, &out->paths, error));
    TRY_OR_DONE(ARENA_COPY(arena, out->files, loader->files.data, out->paths.count, error));
    for (size_t i = 0; i < out->paths.count; i++)
        out->number_limit = MAX(out->number_limit, out->files[i].number + (size_t)1);
done:
    interner_free(&loader->paths);
    buffer_free(&loader->files);
    return status;
}

static icepin_status read_properties(const ParquetFooter *footer, Arena *arena, Coverage *out,
                                     icepin_error *error) {
    Slice version = parquet_property(footer, COVERAGE_VERSION_PROPERTY);
    if (!slice_equal(version, slice_of(COVERAGE_VERSION)))
        return FAIL(error, ICEPIN_UNSUPPORTED, "coverage version '%.*s' is not supported",
                    SLICE_ARGS(version));
    Slice names = parquet_property(footer, COVERAGE_KEY_NAMES_PROPERTY);
    out->key_names.size = names.size;
    TRY(ARENA_COPY(arena, out->key_names.data, names.data, names.size, error));
    json_auto_t *json = NULL;
    TRY(json_parse(parquet_property(footer, COVERAGE_SCHEMA_PROPERTY), &json, error));
    return schema_from_json(json, arena, &out->schema, error);
}

static icepin_status read_files(CoverageLoader *loader, Source *source, icepin_error *error) {
    Column columns[LEADING_COLUMNS + 1] = {[LEADING_COLUMNS] =
                                               coverage_column(COVERAGE_FINGERPRINT)};
    for (size_t i = 0; i < LEADING_COLUMNS; i++)
        columns[i] = coverage_column((CoverageColumn)i);
    bool has_last = field_find_id(&source->schema, columns[LEADING_COLUMNS].field.id, NULL);
    return source_read_all(source, (Columns){columns, (size_t)LEADING_COLUMNS + has_last},
                           visit_files, loader, error);
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    CoverageLoader *loader = state;
    Coverage *coverage;
    Source source;
    TRY(ARENA_NEW(arena, coverage, 1, error));
    TRY(arena_text(arena, loader->location, &coverage->location, error));
    TRY(source_open(&source, loader->io, loader->location, CONTENT_PARQUET, error));
    *value = coverage;
    coverage->size = source.parquet.input.size;
    coverage->is_sealed = loader->io.is_sealed;
    icepin_status status = read_properties(source.parquet.footer, arena, coverage, error);
    if (status == ICEPIN_OK)
        status = read_files(loader, &source, error);
    source_close(&source);
    return error_in(finish(loader, status, arena, coverage, error), loader->location, error);
}

static CoverageLoader loader_make(Io io, const char *location, const Allocator *allocator) {
    return (CoverageLoader){.io = {io.context, io.counters, false, .is_sealed = io.is_sealed,
                                   .tail_bytes = INDEX_TAIL_BYTES},
                            .location = location,
                            .paths = interner_make(allocator),
                            .files.allocator = allocator};
}

icepin_status coverage_pin(Io io, const char *location, CacheEntry **pin, const Coverage **out,
                           icepin_error *error) {
    CoverageLoader loader = loader_make(io, location, &io.context->allocator);
    TRY(cache_pin(&io.context->cache, (CacheKey){load, location, io.is_sealed}, &loader, pin,
                  error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}

icepin_status coverage_open(const Coverage *coverage, Io io, Source *out, icepin_error *error) {
    io.is_sealed = coverage->is_sealed;
    return source_open(out, io, coverage->location, CONTENT_PARQUET, error);
}

icepin_status coverage_assume(const FilePlan *plan, Arena *arena, Coverage *out,
                              icepin_error *error) {
    CoverageLoader loader = loader_make((Io){0}, NULL, arena->allocator);
    icepin_status status = ICEPIN_OK;
    *out = (Coverage){0};
    for (size_t i = 0; status == ICEPIN_OK && i < plan->count; i++) {
        const ContentFile *file = plan->tasks[i].file;
        status = add_file(
            &loader, slice_of(file->path),
            (CoveredFile){(uint32_t)i, file->size, file->record_count, file->sequence_number},
            error);
    }
    return finish(&loader, status, arena, out, error);
}

static icepin_status load_page_maps(void *state, Arena *arena, void **value, icepin_error *error) {
    const CoverageLoader *loader = state;
    Column column = coverage_column(COVERAGE_PAGE_MAPS);
    RowRange row = {loader->row, loader->row + 1};
    SCOPED(source_close) Source source = {0};
    SCOPED(cursor_free) Cursor cursor = {0};
    Slice *kept;
    TRY(source_open(&source, loader->io, loader->location, CONTENT_PARQUET, error));
    TRY(cursor_start(&cursor, &source, (Columns){&column, 1}, NULL, ACCESS_FETCH, error));
    TRY(cursor_read(&cursor, (RowRanges){&row, 1}, error));
    Slice maps = vector_slice(cursor.batch.children, 0);
    TRY(ARENA_COPY(arena, kept, &maps, 1, error));
    *value = kept;
    return ARENA_COPY(arena, kept->data, maps.data, maps.size, error);
}

icepin_status coverage_pin_page_maps(Io io, const Coverage *coverage, size_t row, CacheEntry **pin,
                                     Slice *out, icepin_error *error) {
    *pin = NULL;
    *out = (Slice){0};
    if (!coverage->files[row].has_page_maps)
        return ICEPIN_OK;
    io.is_sealed = coverage->is_sealed;
    CoverageLoader loader = loader_make(io, coverage->location, &io.context->allocator);
    loader.row = row;
    TRY(cache_pin(&io.context->cache,
                  (CacheKey){load_page_maps, coverage->location, io.is_sealed, row}, &loader, pin,
                  error));
    *out = *(const Slice *)cache_value(*pin);
    return ICEPIN_OK;
}
