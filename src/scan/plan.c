#include "scan/plan.h"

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
    Buffer *kept; /* Of the manifest at hand. */
    FileTally tally;
} ManifestWorker;

struct FilePlanner {
    const ManifestScope *scope;
    const Snapshot *snapshot;
    const char *data_folder;
    FileFilter filter;
    const Field **stats_fields;
    size_t stats_count;
    bool keeps_stats;
    ManifestList list;
    Buffer *kept; /* KeptFile, for each manifest. */
    ManifestWorker *readers;
};

static icepin_status prepare(FilePlanner *planner, const Filter *filter, Columns kept, Arena *arena,
                             icepin_error *error) {
    TRY(file_filter_make(planner->scope, filter, arena, &planner->filter, error));
    planner->stats_count = filter->column_count + kept.count;
    planner->keeps_stats = kept.count > 0;
    TRY(ARENA_NEW(arena, planner->stats_fields, planner->stats_count, error));
    for (size_t i = 0; i < planner->stats_count; i++)
        planner->stats_fields[i] = i < filter->column_count
                                       ? &filter->columns[i].field
                                       : &kept.items[i - filter->column_count].field;
    return ICEPIN_OK;
}

static icepin_status visit_file(void *state, const ContentFile *file, icepin_error *error) {
    ManifestWorker *reader = state;
    const FilePlanner *planner = reader->planner;
    bool is_data = file->content == CONTENT_DATA,
         ruled_out = file_filter_rules_out_partition(&planner->filter, file);
    Verdict verdict =
        is_data && !ruled_out ? file_match_stats(planner->filter.rows, file) : VERDICT_SOME;
    reader->tally.files += is_data;
    reader->tally.by_partition += is_data && ruled_out;
    bool is_borrowed = is_data && !ruled_out && !file->is_excluded &&
                       borrowed_is_file(planner->scope->metadata, planner->data_folder, file->path);
    reader->tally.by_bounds += verdict == VERDICT_NONE;
    if (ruled_out || (verdict == VERDICT_NONE && !is_borrowed))
        return ICEPIN_OK;
    reader->tally.delete_files += !is_data;
    reader->tally.equality_delete_files += file->content == CONTENT_EQUALITY_DELETES;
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
    const Snapshot *added_by = planner->scope->added_by;
    if (added_by && (manifest->holds_deletes || manifest->snapshot_id != added_by->id))
        return ICEPIN_OK;
    TRY(context_check_cancelled(planner->scope->io.context, error));
    if (manifest->live_files == 0 || file_filter_rules_out_manifest(&planner->filter, manifest)) {
        reader->tally.manifests_pruned++;
        reader->tally.files_unread +=
            manifest->holds_deletes ? 0 : (uint64_t)MAX(manifest->live_files, 0);
        return ICEPIN_OK;
    }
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
    tally->files_unread += reader->tally.files_unread;
    tally->files += reader->tally.files;
    tally->by_partition += reader->tally.by_partition;
    tally->by_bounds += reader->tally.by_bounds;
    tally->delete_files += reader->tally.delete_files;
    tally->equality_delete_files += reader->tally.equality_delete_files;
    arena_adopt(arena, &reader->arena);
    manifest_reader_close(reader->manifests);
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
    FilePlanner planner = {scope, snapshot, metadata_property(scope->metadata, "write.data.path")};
    *out = (FilePlan){0};
    TRY(prepare(&planner, filter, kept, arena, error));
    TRY(manifest_list_read(scope, snapshot, arena, &planner.list, error));
    Pool *pool =
        storage_pool(scope->io.context, planner.list.count ? planner.list.manifests->location : "");
    TRY(ARENA_NEW(arena, planner.kept, planner.list.count, error));
    TRY(ARENA_NEW(arena, planner.readers, pool->width, error));
    for (size_t i = 0; i < pool->width; i++)
        planner.readers[i] =
            (ManifestWorker){.planner = &planner, .arena.allocator = arena->allocator};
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
