#include "erase/stray.h"

#include "avro/container.h"
#include "iceberg/manifest_rows.h"
#include "iceberg/metadata_json.h"
#include "iceberg/snapshot_ids.h"
#include "iceberg/snapshot_summary.h"

enum { ID_DATA_FILE = 2, ID_MANIFEST_PATH = 500, MAGIC_SIZE = 4 };

typedef struct Stray {
    Erasure *erasure;
    const char *path;
    Io io;
    Arena arena;
    Input input;
    Judgement judgement;
} Stray;

static icepin_status judge_rows(Stray *stray, ContentFormat format, icepin_error *error) {
    Finding finding;
    TRY(matcher_read_path(&stray->erasure->evidence.matcher, stray->path, format, KIND_STRAY,
                          &finding, error));
    stray->judgement = finding == FOUND_ROWS         ? STRAY_TAINTED
                       : finding == FOUND_UNREADABLE ? STRAY_UNREADABLE
                                                     : STRAY_HARMLESS;
    return ICEPIN_OK;
}

static icepin_status judge_manifest(Stray *stray, bool holds_deletes, icepin_error *error) {
    ManifestFile manifest = {stray->path, .holds_deletes = holds_deletes,
                             .live_files = COUNT_UNKNOWN};
    unsigned traces;
    bool is_stale;
    TRY(evidence_of_stray(&stray->erasure->evidence, &manifest, &traces, &is_stale, error));
    stray->judgement = is_stale ? STRAY_STALE : traces ? STRAY_TAINTED : STRAY_HARMLESS;
    return ICEPIN_OK;
}

static icepin_status judge_by_other(Stray *stray, const char *other, icepin_error *error) {
    icepin_error failure;
    Finding finding = FOUND_NOTHING;
    TRY(finding_of_failure(storage_stat(stray->io, other, &(icepin_file_info){0}, &failure),
                           &failure, &finding, error));
    if (finding == FOUND_NO_FILE)
        stray->judgement = STRAY_STALE;
    return ICEPIN_OK;
}

/* A list has the bounds of its manifests' partitions. While a tainted manifest is there, that is
 * the remnant. Once it is gone, the list is stale. */
static icepin_status judge_list(Stray *stray, icepin_error *error) {
    SCOPED(buffer_free) Buffer rows = {.allocator = stray->arena.allocator};
    TRY(manifest_rows_of_list(stray->io, stray->path, &(Snapshot){0}, &stray->arena, &rows, error));
    for (size_t i = 0; stray->judgement != STRAY_STALE && i < BUFFER_COUNT(&rows, ManifestRow); i++)
        TRY(judge_by_other(stray, manifest_row_path(&BUFFER_ITEMS(&rows, ManifestRow)[i]), error));
    return ICEPIN_OK;
}

static icepin_status judge_avro(Stray *stray, icepin_error *error) {
    SCOPED(avro_container_free) AvroContainer file = avro_container_make(stray->arena.allocator);
    TRY(avro_container_open(&file, &stray->input, error));
    const AvroNode *entry = avro_schema_child(&file.schema, ID_DATA_FILE);
    if (entry && strcmp(entry->name, "data_file") == 0)
        return judge_manifest(
            stray, slice_equal(avro_container_metadata(&file, "content"), slice_of("deletes")),
            error);
    const AvroNode *path = avro_schema_child(&file.schema, ID_MANIFEST_PATH);
    return path && strcmp(path->name, "manifest_path") == 0
               ? judge_list(stray, error)
               : judge_rows(stray, CONTENT_AVRO, error);
}

/* Others may name the partitions that the commit changed, or say anything at all. */
static bool has_only_counts(json_t *summary) {
    const char *key;
    json_t *value;
    json_object_foreach(summary, key, value) {
        if (!summary_key_is_reserved(key) && !text_starts_with(key, "engine-"))
            return false;
    }
    return true;
}

/* A metadata file holds values only in the summaries of its snapshots. One that is ahead of the
 * table is a running writer's. */
static icepin_status judge_metadata(Stray *stray, icepin_error *error) {
    const LoadedTable *table = &stray->erasure->expiry.table;
    SCOPED(interner_free) Interner listed = interner_make(stray->arena.allocator);
    json_auto_t *json = NULL;
    TRY(metadata_json_read(stray->io, stray->path, &json, error));
    const json_t *snapshots = json_member(json, "snapshots");
    const char *uuid = json_text(json, "table-uuid");
    if (!snapshots && !uuid)
        stray->judgement = STRAY_UNREADABLE;
    if ((uuid && !texts_equal(uuid, table->metadata.uuid)) ||
        json_integer_value(json_member(json, "last-sequence-number")) >
            json_integer_value(json_member(table->json, "last-sequence-number")))
        return ICEPIN_OK;
    TRY(snapshot_ids_add_all(&listed, json_member(table->json, "snapshots"), error));
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        if (!snapshot_ids_have(&listed, snapshot_id_in(snapshot)) &&
            !has_only_counts(json_member(snapshot, "summary")))
            stray->judgement = STRAY_STALE;
    }
    return ICEPIN_OK;
}

/* Hadoop keeps the checksums of "x" in ".x.crc", which would keep a partition's folder alive. */
static icepin_status judge_checksums(Stray *stray, icepin_error *error) {
    const char *name = path_name(stray->path), *other;
    TRY(arena_format(&stray->arena, &other, error, "%.*s%.*s", (int)(name - stray->path),
                     stray->path, (int)(strlen(name) - strlen("..crc")), name + 1));
    return judge_by_other(stray, other, error);
}

/* It holds positions, or sketches of hashes, so only the paths in its footer can tell a value. */
static icepin_status judge_puffin(Stray *stray, icepin_error *error) {
    bool is_tainted;
    TRY(evidence_of_puffin(&stray->erasure->evidence, stray->path, &is_tainted, error));
    stray->judgement = is_tainted ? STRAY_TAINTED : STRAY_HARMLESS;
    return ICEPIN_OK;
}

static icepin_status judge(Stray *stray, icepin_error *error) {
    SCOPED(buffer_free) Buffer start = {.allocator = stray->arena.allocator};
    const char *name = path_name(stray->path);
    if (*name == '.' && text_ends_with(name + 1, ".crc"))
        return judge_checksums(stray, error);
    TRY(input_open(stray->io, stray->path, &stray->input, error));
    TRY(input_read(&stray->input, 0, MIN(stray->input.size, MAGIC_SIZE), &start, error));
    Slice magic = buffer_slice(&start);
    if (magic.size == 0)
        return ICEPIN_OK;
    if (slice_equal(magic, slice_of("PFA1")))
        return judge_puffin(stray, error);
    if (slice_equal(magic, slice_of("PAR1")))
        return judge_rows(stray, CONTENT_PARQUET, error);
    if (slice_equal(magic, slice_of("Obj\1")))
        return judge_avro(stray, error);
    return judge_metadata(stray, error);
}

icepin_status stray_judge(Erasure *erasure, const char *path, Judgement *out, icepin_error *error) {
    Stray stray = {erasure, path, erasure->evidence.matcher.spec.io, {erasure->arena.allocator}};
    icepin_error failure;
    Finding finding = FOUND_NOTHING;
    icepin_status status = finding_of_failure(judge(&stray, &failure), &failure, &finding, error);
    *out = finding == FOUND_UNREADABLE ? STRAY_UNREADABLE : stray.judgement;
    input_close(&stray.input);
    arena_free(&stray.arena);
    return status;
}
