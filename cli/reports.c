#include "reports.h"

void report_put_table_expiry(json_t *json, const icepin_table_expire_report *report) {
    json_put(json, "committed", json_boolean(report->committed));
    json_put_count(json, "snapshots-removed", report->snapshots_removed);
    json_put_count(json, "snapshots-kept", report->snapshots_kept);
    json_put_count(json, "refs-removed", report->refs_removed);
    json_put_count(json, "files-deleted", report->files_deleted);
    json_put_count(json, "bytes-deleted", report->bytes_deleted);
    json_put_count(json, "data-files-deleted", report->data_files_deleted);
    json_put_count(json, "orphans-deleted", report->orphans_deleted);
    json_put_count(json, "files-left", report->files_left);
}

void report_put_refresh(json_t *json, const icepin_refresh_report *report) {
    static const char *const outcomes[] = {[ICEPIN_REFRESH_UNCHANGED] = "unchanged",
                                           [ICEPIN_REFRESH_LAYERED] = "layered",
                                           [ICEPIN_REFRESH_FOLDED] = "folded",
                                           [ICEPIN_REFRESH_REBUILT] = "rebuilt"};
    json_put(json, "outcome", json_of_text(outcomes[report->outcome]));
    json_put_count(json, "files-added", report->files_added);
    json_put_count(json, "entries-added", report->entries_added);
    json_put_count(json, "entries-dropped", report->entries_dropped);
    json_put_count(json, "layers-merged", report->layers_merged);
    json_put_count(json, "leaves-written", report->leaves_written);
    json_put_count(json, "leaves-reused", report->leaves_reused);
    json_put_count(json, "bytes-written", report->bytes_written);
    json_put_count(json, "files-deleted", report->files_deleted);
    json_put_count(json, "outdated-parts", report->outdated_parts);
}

void report_put_index_expiry(json_t *json, const icepin_expire_report *report) {
    json_put_count(json, "snapshots-removed", report->snapshots_removed);
    json_put_count(json, "files-deleted", report->files_deleted);
    json_put_count(json, "bytes-deleted", report->bytes_deleted);
    json_put_count(json, "files-waiting", report->files_waiting);
    json_put_count(json, "outdated-parts", report->outdated_parts);
}

void report_put_compaction(json_t *json, const icepin_compact_report *report) {
    json_put(json, "snapshot-id",
             report->snapshot_id ? json_integer(report->snapshot_id) : json_null());
    json_put_count(json, "commits", report->commits);
    json_put_count(json, "data-files-removed", report->data_files_removed);
    json_put_count(json, "data-files-added", report->data_files_added);
    json_put_count(json, "delete-files-removed", report->delete_files_removed);
    json_put_count(json, "delete-files-added", report->delete_files_added);
    json_put_count(json, "bytes-removed", report->bytes_removed);
    json_put_count(json, "bytes-added", report->bytes_added);
    json_put_count(json, "rows-written", report->rows_written);
    json_put_count(json, "indexes-refreshed", report->indexes_refreshed);
    json_put_count(json, "attempts", report->attempts);
}
