#include "scan/borrowed.h"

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
    const Snapshot *earliest = snapshot;
    for (size_t low = 0, high = file->sequence_number > 0 ? metadata->snapshot_count : 0;
         low < high;) {
        size_t middle = low + (high - low) / 2;
        if (metadata->snapshots[middle].sequence_number < file->sequence_number) {
            low = middle + 1;
        } else {
            earliest = &metadata->snapshots[middle];
            high = middle;
        }
    }
    return earliest->timestamp_ms;
}

typedef struct Looker {
    const ManifestScope *scope;
    const Snapshot *snapshot;
    ContentFile *const *files;
} Looker;

/* A file that cannot be reached fails only the query that has to read it. The time of a copy, which
 * is read through a path map, tells nothing. */
static icepin_status look_at_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Looker *looker = state;
    const ManifestScope *scope = looker->scope;
    ContentFile *file = looker->files[item];
    icepin_file_info info;
    TRY(context_check_cancelled(scope->io.context, error));
    icepin_status status = storage_stat(scope->io, file->location, &info, error);
    if (status == ICEPIN_NOT_FOUND || status == ICEPIN_ACCESS_DENIED) {
        file->version = VERSION_OF_MISSING_FILE;
        return ICEPIN_OK;
    }
    TRY(status);
    file->version = file_version(info);
    file->is_rewritten =
        path_within(file->location, file->path) &&
        info.modified_ms > committed_by_ms(scope->metadata, looker->snapshot, file);
    return ICEPIN_OK;
}

icepin_status borrowed_look_at(const ManifestScope *scope, const Snapshot *snapshot,
                               ContentFile *const *files, size_t count, icepin_error *error) {
    icepin_context *context = scope->io.context;
    if (count == 0 || (count > MOST_REMOTE_FILES && !scope->io.is_thorough &&
                       storage_is_remote(context, (*files)->location)))
        return ICEPIN_OK;
    return pool_for_each(storage_pool(context, (*files)->location), count, look_at_file,
                         &(Looker){scope, snapshot, files}, error);
}

/* A delete file that is itself newer than its commit was restored or copied along with the data. */
static icepin_status check_delete(const ManifestScope *scope, const Snapshot *snapshot,
                                  const ContentFile *data, int64_t written_ms,
                                  const ContentFile *deletes, icepin_error *error) {
    int64_t committed_ms = committed_by_ms(scope->metadata, snapshot, deletes),
            slack_ms =
                storage_is_remote(scope->io.context, deletes->location) ? REMOTE_CLOCK_SLACK_MS : 0;
    icepin_file_info info;
    TRY(storage_stat(scope->io, deletes->location, &info, error));
    if (info.modified_ms >= written_ms || info.modified_ms - slack_ms > committed_ms)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CORRUPT,
                "%s was written again after rows of it were deleted by their positions, which may "
                "now be those of other rows; put the old file back with its old time, or drop the "
                "table and import anew. If only its time has changed, `touch -r %s` sets it back",
                data->location, deletes->location);
}

icepin_status borrowed_check_deletes(const ManifestScope *scope, const Snapshot *snapshot,
                                     const Task *task, icepin_error *error) {
    icepin_file_info info;
    if (!task->file->is_rewritten || task->deletes.count == 0)
        return ICEPIN_OK;
    TRY(storage_stat(scope->io, task->file->location, &info, error));
    for (DeleteReach reach = 0; reach < DELETES_PARTITION_EQUALITY; reach++)
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++)
            TRY(check_delete(scope, snapshot, task->file, info.modified_ms,
                             task->deletes.lists[reach].files[i], error));
    return ICEPIN_OK;
}
