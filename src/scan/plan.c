#include "scan/plan.h"

#include "expr/project.h"
#include "iceberg/manifest.h"
#include "scan/borrowed.h"

typedef struct FilePlanner FilePlanner;

typedef struct KeptFile {
    ContentFile file;
    Verdict verdict; /* A borrowed file is kept with any, until storage has been asked about it. */
} KeptFile;

/* One thread's share of the work. */
typedef struct ManifestWorker {
    const FilePlanner *planner;
    ManifestReader *manifests;
    Arena arena;
    Buffer stats; /* Room for one filter's worth. */
    Buffer *kept; /* Of the manifest at hand. */
    FileTally tally;
} ManifestWorker;

struct FilePlanner {
    const ManifestScope *scope;
    const Snapshot *snapshot;
    const char *data_folder;
    const Filter *filter;
    Filter *partition_filters; /* One for each spec of the table. */
    const Field **stats_fields;
    size_t stats_count;
    bool keeps_stats;
    ManifestList list;
    Buffer *kept; /* KeptFile, for each manifest. */
    ManifestWorker *readers;
};

static icepin_status project(const FilePlanner *planner, const PartitionSpec *spec, Arena *arena,
                             Filter *out, icepin_error *error) {
    Field *fields;
    PartitionSource *sources;
    TRY(ARENA_NEW(arena, fields, spec->field_count + 1, error));
    TRY(ARENA_NEW(arena, sources, spec->field_count, error));
    for (size_t i = 0; i < spec->field_count; i++) {
        const PartitionField *field = &spec->fields[i];
        fields[i + 1] = (Field){.name = field->name,
                                .id = field->id,
                                .type = metadata_partition_type(planner->scope->metadata,
                                                                planner->scope->schema, field)};
        sources[i] = (PartitionSource){field->source_id, field->transform};
    }
    fields[0] = field_struct(fields + 1, spec->field_count);
    return filter_project(planner->filter, fields, sources, arena, out, error);
}

static icepin_status prepare(FilePlanner *planner, Columns kept, Arena *arena,
                             icepin_error *error) {
    const TableMetadata *metadata = planner->scope->metadata;
    const Filter *filter = planner->filter;
    TRY(ARENA_NEW(arena, planner->partition_filters, metadata->spec_count, error));
    for (size_t i = 0; i < metadata->spec_count; i++)
        TRY(project(planner, &metadata->specs[i], arena, &planner->partition_filters[i], error));
    planner->stats_count = filter->column_count + kept.count;
    planner->keeps_stats = kept.count > 0;
    TRY(ARENA_NEW(arena, planner->stats_fields, planner->stats_count, error));
    for (size_t i = 0; i < planner->stats_count; i++)
        planner->stats_fields[i] = i < filter->column_count
                                       ? &filter->columns[i].field
                                       : &kept.items[i - filter->column_count].field;
    return ICEPIN_OK;
}

ColumnStats plan_column_stats(const ContentFile *file, const Field *field, ColumnStats recorded) {
    const Value *constant = partition_constant(file, field->id);
    if (constant)
        return stats_of_constant(field->type, *constant);
    return type_is_nested(field->type) || file->is_rewritten ? UNKNOWN_STATS : recorded;
}

static const Filter *partition_filter(const FilePlanner *planner, const PartitionSpec *spec) {
    return &planner->partition_filters[spec - planner->scope->metadata->specs];
}

/* Prunes a manifest by its `summaries`, or else a file by its `values`. */
static icepin_status rules_out_partitions(ManifestWorker *reader, const PartitionSpec *spec,
                                          const ColumnStats *summaries, const Value *values,
                                          bool *out, icepin_error *error) {
    const Filter *filter = partition_filter(reader->planner, spec);
    TRY(buffer_resize(&reader->stats, filter->column_count * sizeof(ColumnStats), error));
    ColumnStats *stats = BUFFER_ITEMS(&reader->stats, ColumnStats);
    for (size_t i = 0; i < filter->column_count; i++) {
        Type type = filter->columns[i].field.type;
        size_t field = filter->columns[i].path.steps[0];
        stats[i] = values      ? stats_of_constant(type, values[field])
                   : summaries ? summaries[field]
                               : UNKNOWN_STATS;
    }
    *out = filter_match_stats(filter, stats) == VERDICT_NONE;
    return ICEPIN_OK;
}

static icepin_status match_bounds(ManifestWorker *reader, const ContentFile *file, Verdict *out,
                                  icepin_error *error) {
    const Filter *filter = reader->planner->filter;
    TRY(buffer_resize(&reader->stats, filter->column_count * sizeof(ColumnStats), error));
    ColumnStats *stats = BUFFER_ITEMS(&reader->stats, ColumnStats);
    for (size_t i = 0; i < filter->column_count; i++)
        stats[i] = plan_column_stats(file, &filter->columns[i].field, file->stats[i]);
    *out = filter_match_stats(filter, stats);
    return ICEPIN_OK;
}

static icepin_status visit_file(void *state, const ContentFile *file, icepin_error *error) {
    ManifestWorker *reader = state;
    bool is_data = file->content == CONTENT_DATA, ruled_out;
    Verdict verdict = VERDICT_SOME;
    TRY(rules_out_partitions(reader, file->spec, NULL, file->partition, &ruled_out, error));
    if (is_data && !ruled_out)
        TRY(match_bounds(reader, file, &verdict, error));
    reader->tally.files += is_data;
    reader->tally.by_partition += is_data && ruled_out;
    const FilePlanner *planner = reader->planner;
    bool is_borrowed = is_data && !ruled_out &&
                       borrowed_is_file(planner->scope->metadata, planner->data_folder, file->path);
    reader->tally.by_bounds += verdict == VERDICT_NONE;
    if (ruled_out || (verdict == VERDICT_NONE && !is_borrowed))
        return ICEPIN_OK;
    reader->tally.delete_files += !is_data;
    ContentFile trimmed = *file;
    trimmed.is_borrowed = is_borrowed;
    if (!is_data || !planner->keeps_stats)
        trimmed.stats_count = 0;
    KeptFile kept = {.verdict = verdict};
    TRY(content_file_keep(&trimmed, &reader->arena, &kept.file, error));
    return buffer_append(reader->kept, &kept, sizeof kept, error);
}

static icepin_status read_manifest(void *state, size_t item, size_t worker, icepin_error *error) {
    FilePlanner *planner = state;
    const ManifestFile *manifest = &planner->list.manifests[item];
    ManifestWorker *reader = &planner->readers[worker];
    bool ruled_out = manifest->live_files == 0;
    TRY(context_check_cancelled(planner->scope->io.context, error));
    if (!ruled_out && manifest->spec)
        TRY(rules_out_partitions(reader, manifest->spec, manifest->partitions, NULL, &ruled_out,
                                 error));
    reader->tally.manifests_pruned += ruled_out;
    if (ruled_out)
        return ICEPIN_OK;
    if (!reader->manifests)
        TRY(manifest_reader_open(planner->scope, planner->stats_fields, planner->stats_count,
                                 &reader->manifests, error));
    reader->kept = &planner->kept[item];
    reader->kept->allocator = reader->arena.allocator;
    return manifest_read(reader->manifests, manifest, visit_file, reader, error);
}

/* Takes over a reader's files and counts, and frees the rest of it. */
static void retire(ManifestWorker *reader, Arena *arena, FileTally *tally) {
    tally->manifests_pruned += reader->tally.manifests_pruned;
    tally->files += reader->tally.files;
    tally->by_partition += reader->tally.by_partition;
    tally->by_bounds += reader->tally.by_bounds;
    tally->delete_files += reader->tally.delete_files;
    arena_adopt(arena, &reader->arena);
    manifest_reader_close(reader->manifests);
    buffer_free(&reader->stats);
}

/* The bounds of a file that was written again rule nothing out. */
static icepin_status look_at_borrowed(FilePlanner *planner, Arena *arena, FileTally *tally,
                                      icepin_error *error) {
    SCOPED(buffer_free) Buffer borrowed = {.allocator = arena->allocator};
    for (const Buffer *files = planner->kept; files < planner->kept + planner->list.count; files++)
        for (size_t i = 0; i < BUFFER_COUNT(files, KeptFile); i++)
            if (BUFFER_ITEMS(files, KeptFile)[i].file.is_borrowed)
                buffer_put(&borrowed, &(ContentFile *){&BUFFER_ITEMS(files, KeptFile)[i].file},
                           sizeof(ContentFile *));
    ContentFile **files = BUFFER_ITEMS(&borrowed, ContentFile *);
    size_t count = BUFFER_COUNT(&borrowed, ContentFile *);
    TRY(buffer_status(&borrowed, error));
    TRY(borrowed_look_at(planner->scope, planner->snapshot, files, count, error));
    for (size_t i = 0; i < count; i++) {
        KeptFile *kept = (KeptFile *)files[i]; /* The file is its first member. */
        if (!kept->file.is_rewritten)
            continue;
        tally->by_bounds -= kept->verdict == VERDICT_NONE;
        kept->verdict = VERDICT_SOME;
    }
    return ICEPIN_OK;
}

static icepin_status attach_deletes(const FilePlanner *planner, FilePlan *plan, Arena *arena,
                                    icepin_error *error) {
    const DeleteIndex *index;
    TRY(delete_index_build(plan->deletes, plan->tally.delete_files, arena, &index, error));
    for (Task *task = plan->tasks; task < plan->tasks + plan->count; task++)
        TRY(delete_index_find(index, task->file, arena, &task->deletes, error));
    return borrowed_check_deletes(planner->scope, planner->snapshot, plan->tasks, plan->count,
                                  error);
}

static icepin_status make_tasks(FilePlanner *planner, Arena *arena, FilePlan *plan,
                                icepin_error *error) {
    size_t data_count = plan->tally.files - plan->tally.by_partition - plan->tally.by_bounds,
           delete_count = 0;
    ContentFile *files;
    TRY(ARENA_NEW(arena, files, data_count + plan->tally.delete_files, error));
    TRY(ARENA_NEW(arena, plan->tasks, data_count, error));
    for (size_t i = 0; i < planner->list.count; i++) {
        const KeptFile *kept = BUFFER_ITEMS(&planner->kept[i], KeptFile);
        for (size_t j = 0; j < BUFFER_COUNT(&planner->kept[i], KeptFile); j++) {
            if (kept[j].verdict == VERDICT_NONE)
                continue;
            bool is_data = kept[j].file.content == CONTENT_DATA;
            ContentFile *file = &files[is_data ? plan->count : data_count + delete_count++];
            *file = kept[j].file;
            if (is_data)
                plan->tasks[plan->count++] =
                    (Task){.file = file, .all_pass = kept[j].verdict == VERDICT_ALL};
        }
        buffer_free(&planner->kept[i]);
    }
    plan->deletes = files + data_count;
    return delete_count ? attach_deletes(planner, plan, arena, error) : ICEPIN_OK;
}

icepin_status plan_files(const ManifestScope *scope, const Snapshot *snapshot, const Filter *filter,
                         Columns kept, Arena *arena, FilePlan *out, icepin_error *error) {
    FilePlanner planner = {scope, snapshot, metadata_property(scope->metadata, "write.data.path"),
                           filter};
    *out = (FilePlan){0};
    TRY(prepare(&planner, kept, arena, error));
    TRY(manifest_list_read(scope, snapshot, arena, &planner.list, error));
    Pool *pool =
        storage_pool(scope->io.context, planner.list.count ? planner.list.manifests->location : "");
    TRY(ARENA_NEW(arena, planner.kept, planner.list.count, error));
    TRY(ARENA_NEW(arena, planner.readers, pool->width, error));
    for (size_t i = 0; i < pool->width; i++)
        planner.readers[i] = (ManifestWorker){.planner = &planner,
                                              .arena.allocator = arena->allocator,
                                              .stats.allocator = arena->allocator};
    out->tally.manifests = planner.list.count;
    icepin_status status = pool_for_each(pool, planner.list.count, read_manifest, &planner, error);
    for (size_t i = 0; i < pool->width; i++)
        retire(&planner.readers[i], arena, &out->tally);
    if (status == ICEPIN_OK)
        status = look_at_borrowed(&planner, arena, &out->tally, error);
    if (status == ICEPIN_OK)
        status = make_tasks(&planner, arena, out, error);
    for (size_t i = 0; i < planner.list.count; i++)
        buffer_free(&planner.kept[i]);
    return status;
}
