#include "indexing/job/plan.h"

#include "indexing/job/receipt.h"
#include "indexing/job/wire.h"
#include "indexing/refresh.h"

static uint64_t fingerprint(const PartFiles *files) {
    uint64_t hash = 0;
    for (size_t i = 0; i < files->old_count; i++)
        hash = hash_bytes((Slice){0}, hash + (uint64_t)files->old[i].part->id);
    for (size_t i = 0; i < files->plan->count; i++) {
        const OldPart *origin = part_files_origin(files, i);
        hash = hash_bytes(slice_of(files->plan->tasks[i].file->path),
                          hash + (origin ? (uint64_t)origin->part->id : 0));
    }
    return hash;
}

/* Each put_ function has its take_ function below it. */

static void put_table(Buffer *out, const TableState *table) {
    size_t schema = 0;
    while (&table->metadata->schemas[schema].root != table->schema)
        schema++;
    wire_put_text(out, table->metadata_location);
    buffer_put_varint(out, (uint64_t)table->snapshot->id);
    buffer_put_varint(out, (uint64_t)table->metadata->schemas[schema].id);
    buffer_put_varint(out, table->path_map.count);
    for (size_t i = 0; i < table->path_map.count; i++) {
        wire_put_text(out, table->path_map.mappings[i].from);
        wire_put_text(out, table->path_map.mappings[i].to);
    }
}

static icepin_status take_table(JoinedJob *job, Slice *wire, icepin_error *error) {
    TableState *table = &job->table;
    icepin_path_mapping *mappings;
    table->name = table->metadata_location = wire_take_text(wire);
    TRY(metadata_read((Io){table->context}, table->name, &job->arena, &job->metadata, error));
    table->metadata = &job->metadata;
    table->snapshot = metadata_snapshot(table->metadata, (int64_t)wire_take_number(wire));
    const TableSchema *schema = metadata_schema(table->metadata, (int32_t)wire_take_number(wire));
    if (!table->snapshot || !schema)
        return FAIL(error, ICEPIN_CORRUPT, "%s lacks the job's snapshot or schema", table->name);
    table->schema = &schema->root;
    size_t count = wire_take_count(wire);
    TRY(ARENA_NEW(&job->arena, mappings, count, error));
    for (size_t i = 0; i < count; i++) {
        mappings[i].from = wire_take_text(wire);
        mappings[i].to = wire_take_text(wire);
    }
    table->path_map = (PathMap){mappings, count};
    ManifestScope scope = table_scope(table, (Io){table->context});
    job->build = (IndexBuild){.shape = &job->index.shape,
                              .source = table->snapshot,
                              .arena = &job->arena,
                              .files = {{scope.io, scope.metadata, scope.schema}, &job->plan}};
    return ICEPIN_OK;
}

static void put_index(Buffer *out, const IndexView *index, const IndexBuild *build) {
    const PartFiles *files = &build->files;
    wire_put_slice(out, index->text);
    wire_put_text(out, build->shape->unicode_version ? build->shape->unicode_version : "");
    buffer_put_varint(out, files->old_count > 0);
    if (files->old_count > 0)
        wire_put_text(out, index->ref.location);
    buffer_put_varint(out, fingerprint(files));
}

static icepin_status take_index(JoinedJob *job, Slice *wire, icepin_error *error) {
    IndexView *index = &job->index;
    PartFiles *files = &job->build.files;
    *index = (IndexView){.table = &job->table, .text = wire_take_slice(wire)};
    TRY(index_metadata_parse(index->text, &job->arena, &index->metadata, error));
    TRY(index_settings_read(&index->metadata, &job->build.settings, error));
    TRY(index_view_shape_in(index, job->table.schema, &job->arena, &index->shape, error));
    const char *theirs = wire_take_text(wire), *ours = index->shape.unicode_version;
    if (ours && strcmp(theirs, ours) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the driver uses Unicode %s and this worker %s; install the same build of "
                    "icepin on both",
                    theirs, ours);
    ManifestScope scope = table_scope(&job->table, files->spec.io);
    TRY(index_build_plan(&scope, job->table.snapshot, index->shape.row_keys, &job->arena,
                         &job->plan, error));
    if (wire_take_number(wire)) {
        index->ref.location = wire_take_text(wire);
        TRY(index_view_bind(index, &job->arena, error));
        TRY(index_view_cover(index, &files->spec, &job->plan, &job->arena, error));
        TRY(refresh_take_parts(index, files, &job->arena, error));
    }
    if (wire_take_number(wire) != fingerprint(files))
        return FAIL(error, ICEPIN_CONFLICT,
                    "this worker finds other files in the table or the index than the driver did");
    return ICEPIN_OK;
}

static void put_part(Buffer *out, const IndexBuild *build) {
    wire_put_text(out, build->folder.path);
    wire_put_text(out, build->folder.recorded);
    wire_put_text(out, build->folder.mark);
    buffer_put_varint(out, build->memory);
    buffer_put_varint(out, build->is_strict);
    wire_put_text(out, build->part.model_file ? build->part.model_file : "");
    buffer_put_varint(out, build->part.property_count);
    for (size_t i = 0; i < build->part.property_count; i++) {
        wire_put_text(out, build->part.properties[i].key);
        wire_put_text(out, build->part.properties[i].value);
    }
    for (size_t i = 0; i < build->files.old_count; i++)
        buffer_put_varint(out, build->files.old[i].is_merged);
    buffer_put_varint(out, build->part.is_layer);
    for (size_t i = 0; i < build->files.plan->count; i++)
        if (part_files_origin(&build->files, i))
            receipt_put_rows(out, build->files.dead[i]);
}

static icepin_status take_part(IndexBuild *build, Slice *wire, icepin_error *error) {
    IndexPart *part = &build->part;
    build->folder.context = build->files.spec.io.context;
    build->folder.path = wire_take_text(wire);
    build->folder.recorded = wire_take_text(wire);
    const char *mark = wire_take_text(wire);
    memcpy(build->folder.mark, mark, MIN(strlen(mark), sizeof build->folder.mark - 1));
    build->memory = wire_take_number(wire);
    build->is_strict = wire_take_number(wire);
    const char *model_file = wire_take_text(wire);
    part->model_file = *model_file ? model_file : NULL;
    part->property_count = wire_take_count(wire);
    TRY(ARENA_NEW(build->arena, part->properties, part->property_count, error));
    for (size_t i = 0; i < part->property_count; i++) {
        part->properties[i].key = wire_take_text(wire);
        part->properties[i].value = wire_take_text(wire);
    }
    TRY(index_build_prepare(build, error));
    for (size_t i = 0; i < build->files.old_count; i++)
        build->files.old[i].is_merged = wire_take_number(wire);
    TRY(index_build_number(build, wire_take_number(wire), error));
    for (size_t i = 0; i < build->files.plan->count; i++)
        if (part_files_origin(&build->files, i))
            TRY(receipt_take_rows(wire, build->arena, &build->files.dead[i], error));
    return ICEPIN_OK;
}

static void put_division(Buffer *out, const Division *division) {
    buffer_put_varint(out, division->share_count);
    for (size_t i = 0; i < division->share_count; i++)
        buffer_put_varint(out, division->share_ends[i]);
    buffer_put_varint(out, division->ranges.count);
    for (size_t i = 1; i < division->ranges.count; i++)
        wire_put_slice(out, division->ranges.items[i].low);
}

static icepin_status take_division(Division *division, Slice *wire, Arena *arena,
                                   icepin_error *error) {
    KeyRanges *ranges = &division->ranges;
    division->share_count = wire_take_count(wire);
    TRY(ARENA_NEW(arena, division->share_ends, division->share_count, error));
    for (size_t i = 0; i < division->share_count; i++)
        division->share_ends[i] = wire_take_number(wire);
    ranges->count = wire_take_count(wire);
    TRY(ARENA_NEW(arena, ranges->items, ranges->count, error));
    for (size_t i = 1; i < ranges->count; i++)
        ranges->items[i - 1].high = ranges->items[i].low = wire_take_slice(wire);
    return ICEPIN_OK;
}

/* A plan starts with the checksum of the rest and the version, as it will in every version. */
icepin_status job_plan_write(const TableState *table, const IndexView *index,
                             const IndexBuild *build, const Division *division, Buffer *out,
                             icepin_error *error) {
    TRY(buffer_resize(out, sizeof(uint32_t), error));
    wire_put_text(out, ICEPIN_VERSION);
    put_table(out, table);
    put_index(out, index, build);
    put_part(out, build);
    put_division(out, division);
    store_u32(out->data, hash_crc32(0, slice_after(buffer_slice(out), sizeof(uint32_t))));
    return buffer_status(out, error);
}

icepin_status job_join(JoinedJob *job, icepin_context *context, Slice plan, icepin_error *error) {
    *job = (JoinedJob){.arena.allocator = &context->allocator, .table.context = context};
    if (!plan.data || plan.size < sizeof(uint32_t) ||
        load_u32(plan.data) != hash_crc32(0, slice_after(plan, sizeof(uint32_t))))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the job's plan is damaged, or is not a plan of an index job");
    TRY(ARENA_COPY(&job->arena, plan.data, plan.data, plan.size, error));
    Slice wire = slice_after(plan, sizeof(uint32_t));
    const char *version = wire_take_text(&wire);
    if (strcmp(version, ICEPIN_VERSION) != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the driver has icepin %s and this worker " ICEPIN_VERSION
                    "; install the same version on both",
                    version);
    TRY(take_table(job, &wire, error));
    TRY(take_index(job, &wire, error));
    TRY(take_part(&job->build, &wire, error));
    return take_division(&job->division, &wire, &job->arena, error);
}

void job_leave(JoinedJob *job) {
    index_build_free(&job->build);
    index_view_close(&job->index);
    arena_free(&job->arena);
}
