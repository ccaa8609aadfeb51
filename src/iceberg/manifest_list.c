#include "iceberg/manifest_list.h"

#include <inttypes.h>

#include "avro/container.h"
#include "iceberg/bounds.h"

enum {
    ID_MANIFEST_PATH = 500,
    ID_MANIFEST_LENGTH = 501,
    ID_PARTITION_SPEC_ID = 502,
    ID_ADDED_FILES_COUNT = 504,
    ID_EXISTING_FILES_COUNT = 505,
    ID_PARTITIONS = 507,
    ID_CONTAINS_NULL = 509,
    ID_LOWER_BOUND = 510,
    ID_UPPER_BOUND = 511,
    ID_SEQUENCE_NUMBER = 515,
    ID_MIN_SEQUENCE_NUMBER = 516,
    ID_CONTENT = 517,
    ID_CONTAINS_NAN = 518,
    ID_KEY_METADATA = 519,
    ID_FIRST_ROW_ID = 520
};

typedef struct ListReader {
    const ManifestScope *scope;
    Arena *arena;
    AvroContainer container;
    Buffer manifests;
} ListReader;

/* A record as it stands in the file. */
typedef struct RawManifestRow {
    ManifestFile manifest;
    Slice path;
    Slice key_metadata;
    int64_t spec_id;
    int64_t content;
    int64_t files[2]; /* Added and existing. */
    /* The summaries are read last, since the spec that gives their types may follow them. */
    const AvroNode *summaries_node;
    AvroDecoder summaries;
} RawManifestRow;

static int64_t *number_of(RawManifestRow *row, int32_t id) {
    switch (id) {
    case ID_MANIFEST_LENGTH:
        return &row->manifest.size;
    case ID_PARTITION_SPEC_ID:
        return &row->spec_id;
    case ID_CONTENT:
        return &row->content;
    case ID_SEQUENCE_NUMBER:
        return &row->manifest.sequence_number;
    case ID_MIN_SEQUENCE_NUMBER:
        return &row->manifest.min_sequence_number;
    case ID_FIRST_ROW_ID:
        return &row->manifest.first_row_id;
    case ID_ADDED_FILES_COUNT:
    case ID_EXISTING_FILES_COUNT:
        return &row->files[id - ID_ADDED_FILES_COUNT];
    default:
        return NULL;
    }
}

static void read_field(AvroDecoder *decoder, const AvroNode *node, RawManifestRow *row) {
    int64_t *number = number_of(row, node->id);
    if (node->id == ID_PARTITIONS) {
        row->summaries_node = node;
        row->summaries = *decoder;
    }
    if (number)
        *number = avro_number_or(decoder, node, *number);
    else if (node->id == ID_MANIFEST_PATH)
        row->path = avro_bytes_or_null(decoder, node);
    else if (node->id == ID_KEY_METADATA)
        row->key_metadata = avro_bytes_or_null(decoder, node);
    else
        avro_skip(decoder, node);
}

static ColumnStats read_summary(AvroDecoder *decoder, const AvroNode *record, Type type) {
    ColumnStats stats = UNKNOWN_STATS;
    Slice lower = {0}, upper = {0};
    if (!avro_enter(decoder, record, AVRO_RECORD))
        return stats;
    for (size_t i = 0; i < record->child_count; i++) {
        const AvroNode *node = &record->children[i];
        if (node->id == ID_CONTAINS_NULL)
            stats.null_count = avro_number_or(decoder, node, true) ? COUNT_UNKNOWN : 0;
        else if (node->id == ID_CONTAINS_NAN)
            stats.nan_count = avro_number_or(decoder, node, true) ? COUNT_UNKNOWN : 0;
        else if (node->id == ID_LOWER_BOUND)
            lower = avro_bytes_or_null(decoder, node);
        else if (node->id == ID_UPPER_BOUND)
            upper = avro_bytes_or_null(decoder, node);
        else
            avro_skip(decoder, node);
    }
    bounds_decode(type, lower, upper, &stats);
    return type.kind == TYPE_UNKNOWN ? UNKNOWN_STATS : stats;
}

static icepin_status read_summaries(ListReader *reader, RawManifestRow *row, icepin_error *error) {
    const PartitionSpec *spec = row->manifest.spec;
    const AvroNode *array = row->summaries_node;
    ColumnStats *stats;
    TRY(ARENA_NEW(reader->arena, stats, spec->field_count, error));
    row->manifest.partitions = stats;
    bool more = array && avro_enter(&row->summaries, array, AVRO_ARRAY);
    for (size_t i = 0, left = 0; i < spec->field_count; i++) {
        stats[i] = UNKNOWN_STATS;
        more = more && avro_next_item(&row->summaries, array, &left);
        if (!more)
            continue;
        Type type = metadata_partition_type(reader->scope->metadata, reader->scope->schema,
                                            &spec->fields[i]);
        stats[i] = read_summary(&row->summaries, array->children, type);
        TRY(value_keep(type, &stats[i].lower, reader->arena, error));
        TRY(value_keep(type, &stats[i].upper, reader->arena, error));
    }
    return avro_status(&row->summaries, error);
}

static int64_t add_counts(const int64_t counts[2]) {
    bool known = counts[0] >= 0 && counts[1] >= 0 && counts[0] <= INT64_MAX - counts[1];
    return known ? counts[0] + counts[1] : COUNT_UNKNOWN;
}

static icepin_status finish_row(ListReader *reader, RawManifestRow *row, icepin_error *error) {
    ManifestFile *manifest = &row->manifest;
    const char *path;
    if (row->path.size == 0 || memchr(row->path.data, '\0', row->path.size))
        return FAIL(error, ICEPIN_CORRUPT, "a manifest has no valid path");
    TRY(ARENA_COPY(reader->arena, path, row->path.data, row->path.size, error));
    if (row->key_metadata.size > 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is encrypted, which is not supported", path);
    if (row->content != 0 && row->content != 1)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s has content of the unknown kind %" PRId64, path,
                    row->content);
    manifest->spec = metadata_spec(reader->scope->metadata, (int32_t)row->spec_id);
    if (!manifest->spec || manifest->spec->id != row->spec_id)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s has partition spec %" PRId64 ", which the table does not list", path,
                    row->spec_id);
    manifest->holds_deletes = row->content == 1;
    manifest->has_row_ids = manifest->first_row_id >= 0;
    manifest->live_files = add_counts(row->files);
    TRY(path_map_apply(reader->scope->path_map, path, reader->arena, &manifest->location, error));
    return read_summaries(reader, row, error);
}

static icepin_status read_row(void *state, AvroDecoder *decoder, icepin_error *error) {
    ListReader *reader = state;
    const AvroNode *schema = &reader->container.schema;
    RawManifestRow row = {
        .manifest.first_row_id = -1, .spec_id = -1, .files = {COUNT_UNKNOWN, COUNT_UNKNOWN}};
    for (size_t i = 0; i < schema->child_count; i++)
        read_field(decoder, &schema->children[i], &row);
    TRY(avro_status(decoder, error));
    TRY(finish_row(reader, &row, error));
    return buffer_append(&reader->manifests, &row.manifest, sizeof row.manifest, error);
}

static icepin_status read_file(const ManifestScope *scope, const char *path, Arena *arena,
                               ManifestList *out, icepin_error *error) {
    const Allocator *allocator = &scope->io.context->allocator;
    ListReader reader = {scope, arena, avro_container_make(allocator), {.allocator = allocator}};
    icepin_status status =
        avro_container_read_file(&reader.container, scope->io, path, read_row, &reader, error);
    out->count = BUFFER_COUNT(&reader.manifests, ManifestFile);
    if (status == ICEPIN_OK)
        status = ARENA_COPY(arena, out->manifests, reader.manifests.data, out->count, error);
    avro_container_free(&reader.container);
    buffer_free(&reader.manifests);
    return error_in(status, path, error);
}

static icepin_status list_from_snapshot(const ManifestScope *scope, const Snapshot *snapshot,
                                        Arena *arena, ManifestList *out, icepin_error *error) {
    out->count = snapshot->manifest_count;
    TRY(ARENA_NEW(arena, out->manifests, out->count, error));
    for (size_t i = 0; i < out->count; i++) {
        out->manifests[i] = (ManifestFile){.live_files = COUNT_UNKNOWN};
        TRY(path_map_apply(scope->path_map, snapshot->manifests[i], arena,
                           &out->manifests[i].location, error));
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
    TRY(path_map_apply(scope->path_map, snapshot->manifest_list, arena, &path, error));
    if (snapshot->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is encrypted, which is not supported", path);
    TRY(read_file(scope, path, arena, out, error));
    /* An Avro file that is cut after its header is still well formed. */
    if (out->count == 0 && snapshot->adds_files)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s is truncated: it lists no manifests, but its snapshot added files", path);
    return ICEPIN_OK;
}
