#include "scan/borrowed.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define STAMP_LEAD "-for-"

enum { MOST_REMOTE_FILES = 256, REMOTE_CLOCK_SLACK_MS = 60000, VERSION_OF_MISSING_FILE = 1 };

/* Within the table's folder, only a name mapping shows that files were taken in. Iceberg's own
 * writers put a UUID into each name. */
bool borrowed_is_file(const TableMetadata *metadata, const char *data_folder, const char *path) {
    if (!path_within(path, metadata->location) && !(data_folder && path_within(path, data_folder)))
        return true;
    return metadata->name_mapping && !path_is_unique(path);
}

/* A time at which the file was in the table: that of its own snapshot, or of a later one where that
 * has expired or version 1 does not tell. Snapshots are nearly always in order. */
static int64_t committed_by_ms(const TableMetadata *metadata, const Snapshot *snapshot,
                               const ContentFile *file) {
    size_t count = file->sequence_number > 0 ? metadata->snapshot_count : 0, first = 0;
    BISECT(first, count, middle,
           metadata->snapshots[middle].sequence_number < file->sequence_number);
    return (first < count ? &metadata->snapshots[first] : snapshot)->timestamp_ms;
}

typedef struct StatJob {
    const ManifestScope *scope;
    const Snapshot *snapshot;
    ContentFile *const *files;
} StatJob;

/* A file that cannot be reached fails only the query that has to read it. The time of a copy, which
 * is read through a path map, tells nothing. */
static icepin_status look_at_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const StatJob *job = state;
    const ManifestScope *scope = job->scope;
    ContentFile *file = job->files[item];
    icepin_file_info info;
    int64_t changed_ms;
    TRY(context_check_cancelled(scope->io.context, error));
    icepin_status status =
        storage_stat_changed(scope->io, file->location, &info, &changed_ms, error);
    if (status == ICEPIN_NOT_FOUND || status == ICEPIN_ACCESS_DENIED) {
        file->version = VERSION_OF_MISSING_FILE;
        return ICEPIN_OK;
    }
    TRY(status);
    file->version = file_version(info);
    file->is_rewritten = path_within(file->location, file->path) &&
                         changed_ms > committed_by_ms(scope->metadata, job->snapshot, file);
    return ICEPIN_OK;
}

icepin_status borrowed_look_at(const ManifestScope *scope, const Snapshot *snapshot,
                               ContentFile *const *files, size_t count, icepin_error *error) {
    icepin_context *context = scope->io.context;
    if (count == 0 || (count > MOST_REMOTE_FILES && !scope->io.is_thorough &&
                       storage_is_remote(context, (*files)->location)))
        return ICEPIN_OK;
    return pool_for_each(storage_pool(context, (*files)->location), count, look_at_file,
                         &(StatJob){scope, snapshot, files}, error);
}

/* Returns a fingerprint without a version if the name has no stamp. */
static Fingerprint read_stamp(const ContentFile *deletes) {
    const char *at = strstr(path_name(deletes->path), STAMP_LEAD);
    uint64_t numbers[3];
    if (!at)
        return (Fingerprint){0};
    at += strlen(STAMP_LEAD);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end;
        numbers[i] = strtoull(at, &end, 16);
        if (end == at || *end != '-')
            return (Fingerprint){0};
        at = end + 1;
    }
    return (Fingerprint){0, numbers[0], numbers[1], (uint32_t)numbers[2]};
}

/* An index or an earlier delete often has the checksum already. */
static icepin_status take_stamp(const ScanSpec *spec, const Task *task, Fingerprint earlier,
                                Arena *arena, Source *source, Fingerprint *out,
                                icepin_error *error) {
    const Fingerprint known[] = {earlier, task->indexed};
    AdapterRules rules;
    Adapter adapter;
    Columns columns;
    TRY(task_open(spec, task, arena, source, &rules, error));
    TRY(spec_all_columns(&(ScanSpec){.filter = spec->filter}, arena, &columns, error));
    TRY(adapter_plan(&source->schema, columns, &rules, arena, &adapter, error));
    uint64_t wanted = earlier.columns | fingerprint_columns(source, &adapter.projection);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        *out = known[i];
        if (out->version == source_input(source)->version && (wanted & ~out->columns) == 0)
            return ICEPIN_OK;
    }
    return fingerprint_take(source, wanted, out, error);
}

icepin_status borrowed_make_stamp(const ScanSpec *spec, const Task *task, DeleteStamp *out,
                                  icepin_error *error) {
    Fingerprint earlier = {0}, stamp;
    *out = (DeleteStamp){0};
    if (!task->file->is_borrowed || spec->filter.column_count == 0)
        return ICEPIN_OK;
    for (DeleteReach reach = 0; reach < DELETES_PARTITION_EQUALITY; reach++) {
        DeleteList list = task->deletes.lists[reach];
        if (list.count == 0)
            continue;
        if (list.count > 1 || earlier.version != 0)
            return ICEPIN_OK;
        earlier = read_stamp(list.files[0]);
        if (earlier.version == 0)
            return ICEPIN_OK;
    }
    SCOPED(arena_free) Arena arena = {&spec->io.context->allocator};
    SCOPED(source_close) Source source = {0};
    TRY(take_stamp(spec, task, earlier, &arena, &source, &stamp, error));
    (void)snprintf(out->text, sizeof out->text, STAMP_LEAD "%" PRIx64 "-%" PRIx64 "-%" PRIx32,
                   stamp.version, stamp.columns, stamp.checksum);
    return ICEPIN_OK;
}

#define WRITTEN_AGAIN                                                                              \
    "%s was written again after rows of it were deleted by their positions, which may now be "     \
    "those of other rows; "

static icepin_status check_stamp(Io io, const ContentFile *data, Fingerprint stamp,
                                 icepin_error *error) {
    bool is_same = data->version == stamp.version;
    if (!is_same)
        TRY(task_is_unchanged(io, &(Task){data, .indexed = stamp}, &is_same, error));
    return is_same ? ICEPIN_OK
                   : FAIL(error, ICEPIN_CORRUPT,
                          WRITTEN_AGAIN "put the old file back, or drop the table and import anew",
                          data->location);
}

typedef struct BorrowedCheck {
    const ManifestScope *scope;
    const Snapshot *snapshot;
    const Task *tasks;
} BorrowedCheck;

/* A delete file that is itself newer than its commit was restored or copied along with the data. A
 * time of modification after the file's last change comes from a wrong clock. */
static icepin_status check_times(const BorrowedCheck *checker, const ContentFile *data,
                                 const ContentFile *deletes, icepin_error *error) {
    Io io = checker->scope->io;
    int64_t committed_ms = committed_by_ms(checker->scope->metadata, checker->snapshot, deletes),
            slack_ms = storage_is_remote(io.context, deletes->location) ? REMOTE_CLOCK_SLACK_MS : 0,
            changed_ms;
    icepin_file_info of_data, of_deletes;
    TRY(storage_stat_changed(io, data->location, &of_data, &changed_ms, error));
    TRY(storage_stat(io, deletes->location, &of_deletes, error));
    if (of_deletes.modified_ms >= MIN(of_data.modified_ms, changed_ms) ||
        of_deletes.modified_ms - slack_ms > committed_ms)
        return ICEPIN_OK;
    if (!path_local(data->location))
        return FAIL(error, ICEPIN_CORRUPT,
                    WRITTEN_AGAIN
                    "drop the table and import anew. If only its time has changed, upload %s again",
                    data->location, deletes->location);
    return FAIL(error, ICEPIN_CORRUPT,
                WRITTEN_AGAIN "put the old file back with its old time, or drop the table and "
                              "import anew. If only its time has changed, run `touch -d @%" PRId64
                              " %s`",
                data->location, of_deletes.modified_ms / 1000 - 1, path_local(data->location));
}

static bool needs_check(const Task *task) {
    uint64_t version = task->file->version;
    return task->deletes.count > 0 && version != 0 && version != VERSION_OF_MISSING_FILE;
}

static icepin_status check_task(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const BorrowedCheck *checker = state;
    const Task *task = &checker->tasks[item];
    for (DeleteReach reach = 0; needs_check(task) && reach < DELETES_PARTITION_EQUALITY; reach++) {
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++) {
            const ContentFile *deletes = task->deletes.lists[reach].files[i];
            Fingerprint stamp = read_stamp(deletes);
            if (stamp.version != 0)
                TRY(check_stamp(checker->scope->io, task->file, stamp, error));
            else if (task->file->is_rewritten)
                TRY(check_times(checker, task->file, deletes, error));
        }
    }
    return ICEPIN_OK;
}

icepin_status borrowed_check_deletes(const ManifestScope *scope, const Snapshot *snapshot,
                                     const Task *tasks, size_t count, icepin_error *error) {
    for (size_t i = 0; i < count; i++)
        if (needs_check(&tasks[i]))
            return pool_for_each(storage_pool(scope->io.context, tasks[i].file->location),
                                 count - i, check_task,
                                 &(BorrowedCheck){scope, snapshot, tasks + i}, error);
    return ICEPIN_OK;
}
