#include "iceberg/manifest_list.h"

#include <inttypes.h>

#include "iceberg/manifest_rows.h"

bool scope_excludes(const ManifestScope *scope, const char *path) {
    const char *rest = scope->is_confined ? path_within(path, scope->metadata->location) : "";
    return !rest || strstr(rest, "/../");
}

icepin_status scope_refuse(const char *path, icepin_error *error) {
    return FAIL(error, ICEPIN_ACCESS_DENIED,
                "%s lies outside the table's location, to which this caller is confined", path);
}

static icepin_status locate(const ManifestScope *scope, const char *path, Arena *arena,
                            const char **out, icepin_error *error) {
    if (scope_excludes(scope, path))
        return scope_refuse(path, error);
    return path_map_apply(scope->path_map, path, arena, out, error);
}

static icepin_status read_summaries(const ManifestScope *scope, Slice encoded, Arena *arena,
                                    ManifestFile *manifest, icepin_error *error) {
    const PartitionSpec *spec = manifest->spec;
    AvroDecoder items = avro_decoder(encoded);
    size_t count = encoded.size > 0 ? (size_t)avro_long(&items) : 0;
    ColumnStats *stats;
    TRY(ARENA_NEW(arena, stats, spec->field_count, error));
    manifest->partitions = stats;
    for (size_t i = 0; i < spec->field_count; i++) {
        Type type = metadata_partition_type(scope->metadata, scope->schema, &spec->fields[i]);
        stats[i] = UNKNOWN_STATS;
        if (i < count)
            manifest_row_take_summary(&items, type, &stats[i]);
        if (type.kind == TYPE_UNKNOWN)
            stats[i] = UNKNOWN_STATS;
        TRY(value_keep(type, &stats[i].lower, arena, error));
        TRY(value_keep(type, &stats[i].upper, arena, error));
    }
    return ICEPIN_OK;
}

static int64_t number_or(RecordCell cell, int64_t absent) {
    return cell.is_set ? cell.number : absent;
}

static icepin_status describe(const ManifestScope *scope, const Snapshot *snapshot,
                              const ManifestRow *row, Arena *arena, ManifestFile *out,
                              icepin_error *error) {
    const RecordCell *cells = row->cells;
    const char *path = manifest_row_path(row);
    int64_t spec_id = number_or(cells[ROW_SPEC_ID], -1),
            added = number_or(cells[ROW_ADDED_FILES], -1),
            existing = number_or(cells[ROW_EXISTING_FILES], -1);
    bool has_counts = added >= 0 && existing >= 0 && added <= INT64_MAX - existing;
    *out = (ManifestFile){.spec = metadata_spec(scope->metadata, (int32_t)spec_id),
                          .size = cells[ROW_SIZE].number,
                          .holds_deletes = cells[ROW_HOLDS_DELETES].number == 1,
                          .snapshot_id = number_or(cells[ROW_SNAPSHOT_ID], snapshot->id),
                          .sequence_number = cells[ROW_SEQUENCE_NUMBER].number,
                          .first_row_id = number_or(cells[ROW_FIRST_ROW_ID], -1),
                          .live_files = has_counts ? added + existing : COUNT_UNKNOWN};
    out->has_row_ids = out->first_row_id >= 0;
    if (cells[ROW_KEY_METADATA].bytes.size > 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is encrypted, which is not supported", path);
    if (!out->spec || out->spec->id != spec_id)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s has partition spec %" PRId64 ", which the table does not list", path,
                    spec_id);
    TRY(locate(scope, path, arena, &out->location, error));
    return read_summaries(scope, cells[ROW_PARTITIONS].bytes, arena, out, error);
}

static icepin_status list_from_snapshot(const ManifestScope *scope, const Snapshot *snapshot,
                                        Arena *arena, ManifestList *out, icepin_error *error) {
    out->count = snapshot->manifest_count;
    TRY(ARENA_NEW(arena, out->manifests, out->count, error));
    for (size_t i = 0; i < out->count; i++) {
        out->manifests[i] =
            (ManifestFile){.snapshot_id = snapshot->id, .live_files = COUNT_UNKNOWN};
        TRY(locate(scope, snapshot->manifests[i], arena, &out->manifests[i].location, error));
    }
    return ICEPIN_OK;
}

icepin_status manifest_list_read(const ManifestScope *scope, const Snapshot *snapshot, Arena *arena,
                                 ManifestList *out, icepin_error *error) {
    const char *path;
    *out = (ManifestList){0};
    if (!snapshot)
        return ICEPIN_OK;
    if (!snapshot->manifest_list)
        return list_from_snapshot(scope, snapshot, arena, out, error);
    TRY(locate(scope, snapshot->manifest_list, arena, &path, error));
    if (snapshot->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is encrypted, which is not supported", path);
    SCOPED(buffer_free) Buffer rows = {.allocator = arena->allocator};
    TRY(manifest_rows_of_list(scope->io, path, snapshot, arena, &rows, error));
    TRY(ARENA_NEW(arena, out->manifests, BUFFER_COUNT(&rows, ManifestRow), error));
    for (; out->count < BUFFER_COUNT(&rows, ManifestRow); out->count++)
        TRY(error_in(describe(scope, snapshot, &BUFFER_ITEMS(&rows, ManifestRow)[out->count], arena,
                              &out->manifests[out->count], error),
                     path, error));
    return ICEPIN_OK;
}
