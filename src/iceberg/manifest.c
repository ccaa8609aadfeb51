/* An entry is read in two steps. The first walks its fields in the file's order, by their IDs, and
 * only notes numbers and where bytes lie. The second makes a ContentFile of that, if it is live. */
#include "iceberg/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "avro/container.h"
#include "iceberg/bounds.h"
#include "iceberg/partition.h"

enum {
    ID_STATUS = 0,
    ID_SNAPSHOT_ID = 1,
    ID_DATA_FILE = 2,
    ID_SEQUENCE_NUMBER = 3,
    ID_FILE_PATH = 100,
    ID_FILE_FORMAT = 101,
    ID_PARTITION = 102,
    ID_RECORD_COUNT = 103,
    ID_FILE_SIZE = 104,
    ID_COLUMN_SIZES = 108,
    ID_VALUE_COUNTS = 109,
    ID_NULL_VALUE_COUNTS = 110,
    ID_LOWER_BOUNDS = 125,
    ID_UPPER_BOUNDS = 128,
    ID_KEY_METADATA = 131,
    ID_SPLIT_OFFSETS = 132,
    ID_CONTENT = 134,
    ID_EQUALITY_IDS = 135,
    ID_NAN_VALUE_COUNTS = 137,
    ID_SORT_ORDER_ID = 140,
    ID_FIRST_ROW_ID = 142,
    ID_REFERENCED_DATA_FILE = 143,
    ID_CONTENT_OFFSET = 144,
    ID_CONTENT_SIZE = 145
};

enum { STATUS_EXISTING, STATUS_ADDED, STATUS_DELETED, ABSENT = -1 };

typedef enum Metric {
    METRIC_SIZE,
    METRIC_VALUES,
    METRIC_NULLS,
    METRIC_NANS,
    METRIC_LOWER,
    METRIC_UPPER
} Metric;

/* What the present entry says of one column. */
typedef struct EntryMetrics {
    int32_t field_id;
    int64_t counts[METRIC_LOWER];
    Slice bounds[2];
    struct EntryMetrics *next; /* In its bucket. */
} EntryMetrics;

typedef struct RawEntry {
    int64_t status;
    int64_t snapshot_id;
    int64_t content;
    Slice path;
    Slice format;
    Slice referenced_data_file;
    FileDetails details;
    ContentFile file;
} RawEntry;

struct ManifestReader {
    ManifestScope scope;
    const Field *const *stats_fields;
    size_t stats_count;
    AvroContainer container;

    /* For one manifest. */
    Arena arena;
    const ManifestFile *manifest;
    ManifestVisit visit;
    void *visit_state;
    bool visit_failed;
    int64_t live_files;
    int64_t next_row_id;
    PartitionReader partition;
    /* For `stats_fields`, and in a delete manifest then for the deleted path. */
    EntryMetrics *metrics;
    size_t metrics_count;
    EntryMetrics **buckets; /* By the low bits of their IDs. */
    uint64_t bucket_mask;
    ColumnStats *stats;
    int64_t *column_sizes;

    /* For one entry. */
    Arena scratch;
    Buffer partition_key;
    Buffer equality_ids;
    Buffer split_offsets;
};

icepin_status manifest_reader_open(const ManifestScope *scope, const Field *const *stats_fields,
                                   size_t stats_count, ManifestReader **out, icepin_error *error) {
    const Allocator *allocator = &scope->io.context->allocator;
    TRY(MEMORY_NEW(allocator, *out, 1, error));
    **out = (ManifestReader){.scope = *scope,
                             .stats_fields = stats_fields,
                             .stats_count = stats_count,
                             .container = avro_container_make(allocator),
                             .arena.allocator = allocator,
                             .scratch.allocator = allocator,
                             .partition_key.allocator = allocator,
                             .equality_ids.allocator = allocator,
                             .split_offsets.allocator = allocator};
    return ICEPIN_OK;
}

void manifest_reader_close(ManifestReader *reader) {
    if (!reader)
        return;
    avro_container_free(&reader->container);
    arena_free(&reader->arena);
    arena_free(&reader->scratch);
    buffer_free(&reader->partition_key);
    buffer_free(&reader->equality_ids);
    buffer_free(&reader->split_offsets);
    memory_release(reader->arena.allocator, reader);
}

static void read_metric(ManifestReader *reader, AvroDecoder *decoder, const AvroNode *pair,
                        Metric metric) {
    int64_t id = avro_number_or(decoder, &pair->children[0], ABSENT), count = 0;
    Slice bound = {0};
    if (metric < METRIC_LOWER)
        count = avro_number_or(decoder, &pair->children[1], COUNT_UNKNOWN);
    else
        bound = avro_bytes_or_null(decoder, &pair->children[1]);
    for (EntryMetrics *metrics = reader->buckets[(uint64_t)id & reader->bucket_mask]; metrics;
         metrics = metrics->next) {
        if (metrics->field_id == id && metric < METRIC_LOWER)
            metrics->counts[metric] = MAX(count, COUNT_UNKNOWN);
        else if (metrics->field_id == id)
            metrics->bounds[metric - METRIC_LOWER] = bound;
    }
}

static void read_metrics(ManifestReader *reader, AvroDecoder *decoder, const AvroNode *map,
                         Metric metric) {
    size_t wanted = metric < METRIC_LOWER ? reader->stats_count : reader->metrics_count;
    if (wanted == 0 || map->kind != AVRO_ARRAY || map->children->child_count != 2) {
        avro_skip(decoder, map);
        return;
    }
    if (!avro_is_present(decoder, map))
        return;
    for (size_t left = 0; avro_next_item(decoder, map, &left);)
        if (avro_is_present(decoder, map->children))
            read_metric(reader, decoder, map->children, metric);
}

static void read_equality_ids(ManifestReader *reader, AvroDecoder *decoder, const AvroNode *array) {
    if (!avro_enter(decoder, array, AVRO_ARRAY))
        return;
    for (size_t left = 0; avro_next_item(decoder, array, &left);) {
        int64_t id = avro_number_or(decoder, array->children, ABSENT);
        if (id < 0 || id > INT32_MAX)
            avro_fail(decoder);
        buffer_put(&reader->equality_ids, &(int32_t){(int32_t)id}, sizeof(int32_t));
    }
}

static void read_split_offsets(ManifestReader *reader, AvroDecoder *decoder,
                               const AvroNode *array) {
    if (!avro_enter(decoder, array, AVRO_ARRAY))
        return;
    for (size_t left = 0; avro_next_item(decoder, array, &left);)
        buffer_put(&reader->split_offsets, &(int64_t){avro_number_or(decoder, array->children, 0)},
                   sizeof(int64_t));
}

static void read_detail(ManifestReader *reader, AvroDecoder *decoder, const AvroNode *node,
                        RawEntry *entry) {
    if (node->id == ID_COLUMN_SIZES)
        read_metrics(reader, decoder, node, METRIC_SIZE);
    else if (node->id == ID_SPLIT_OFFSETS)
        read_split_offsets(reader, decoder, node);
    else if (node->id == ID_SORT_ORDER_ID)
        entry->details.sort_order_id = avro_number_or(decoder, node, ABSENT);
    else
        avro_skip(decoder, node);
}

static void read_file_field(ManifestReader *reader, AvroDecoder *decoder, const AvroNode *node,
                            RawEntry *entry) {
    switch (node->id) {
    case ID_CONTENT:
        entry->content = avro_number_or(decoder, node, CONTENT_DATA);
        break;
    case ID_FILE_PATH:
        entry->path = avro_bytes_or_null(decoder, node);
        break;
    case ID_FILE_FORMAT:
        entry->format = avro_bytes_or_null(decoder, node);
        break;
    case ID_RECORD_COUNT:
        entry->file.record_count = avro_number_or(decoder, node, ABSENT);
        break;
    case ID_FILE_SIZE:
        entry->file.size = avro_number_or(decoder, node, 0);
        break;
    case ID_VALUE_COUNTS:
        read_metrics(reader, decoder, node, METRIC_VALUES);
        break;
    case ID_NULL_VALUE_COUNTS:
        read_metrics(reader, decoder, node, METRIC_NULLS);
        break;
    case ID_NAN_VALUE_COUNTS:
        read_metrics(reader, decoder, node, METRIC_NANS);
        break;
    case ID_LOWER_BOUNDS:
        read_metrics(reader, decoder, node, METRIC_LOWER);
        break;
    case ID_UPPER_BOUNDS:
        read_metrics(reader, decoder, node, METRIC_UPPER);
        break;
    case ID_KEY_METADATA:
        entry->details.key_metadata = avro_bytes_or_null(decoder, node);
        entry->file.is_encrypted = entry->details.key_metadata.size > 0;
        break;
    case ID_EQUALITY_IDS:
        read_equality_ids(reader, decoder, node);
        break;
    case ID_FIRST_ROW_ID:
        entry->file.first_row_id = avro_number_or(decoder, node, ABSENT);
        break;
    case ID_REFERENCED_DATA_FILE:
        entry->referenced_data_file = avro_bytes_or_null(decoder, node);
        break;
    case ID_CONTENT_OFFSET:
        entry->file.content_offset = avro_number_or(decoder, node, 0);
        break;
    case ID_CONTENT_SIZE:
        entry->file.content_size = avro_number_or(decoder, node, 0);
        break;
    default:
        if (reader->scope.reads_details)
            read_detail(reader, decoder, node, entry);
        else
            avro_skip(decoder, node);
    }
}

static icepin_status read_file(ManifestReader *reader, AvroDecoder *decoder, const AvroNode *record,
                               RawEntry *entry, icepin_error *error) {
    if (!avro_enter(decoder, record, AVRO_RECORD))
        return ICEPIN_OK;
    for (size_t i = 0; i < record->child_count; i++) {
        const AvroNode *node = &record->children[i];
        if (node == reader->partition.record)
            TRY(partition_read(&reader->partition, decoder, &reader->scratch, error));
        else
            read_file_field(reader, decoder, node, entry);
    }
    return ICEPIN_OK;
}

static icepin_status read_entry(ManifestReader *reader, AvroDecoder *decoder, RawEntry *entry,
                                icepin_error *error) {
    const AvroNode *schema = &reader->container.schema;
    arena_reset(&reader->scratch);
    buffer_clear(&reader->equality_ids);
    buffer_clear(&reader->split_offsets);
    for (size_t i = 0; i < reader->metrics_count; i++)
        reader->metrics[i] =
            (EntryMetrics){.field_id = reader->metrics[i].field_id,
                           .counts = {COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN},
                           .next = reader->metrics[i].next};
    *entry = (RawEntry){
        .status = ABSENT,
        .details.sort_order_id = ABSENT,
        .file = {.record_count = ABSENT, .sequence_number = ABSENT, .first_row_id = ABSENT}};
    for (size_t i = 0; i < schema->child_count; i++) {
        const AvroNode *node = &schema->children[i];
        if (node->id == ID_STATUS)
            entry->status = avro_number_or(decoder, node, ABSENT);
        else if (node->id == ID_SNAPSHOT_ID)
            entry->snapshot_id = avro_number_or(decoder, node, reader->manifest->snapshot_id);
        else if (node->id == ID_SEQUENCE_NUMBER)
            entry->file.sequence_number = avro_number_or(decoder, node, ABSENT);
        else if (node->id == ID_DATA_FILE)
            TRY(read_file(reader, decoder, node, entry, error));
        else
            avro_skip(decoder, node);
    }
    return avro_status(decoder, error);
}

static icepin_status copy_path(ManifestReader *reader, Slice path, const char **out,
                               icepin_error *error) {
    if (path.size == 0 || memchr(path.data, '\0', path.size))
        return FAIL(error, ICEPIN_CORRUPT, "an entry has no valid path");
    return ARENA_COPY(&reader->scratch, *out, path.data, path.size, error);
}

static icepin_status finish_format(RawEntry *entry, icepin_error *error) {
    ContentFile *file = &entry->file;
    ContentFormat last = file->content == CONTENT_POSITION_DELETES ? CONTENT_PUFFIN : CONTENT_ORC;
    for (file->format = CONTENT_PARQUET; file->format <= last; file->format++) {
        const char *name = content_format_name(file->format);
        if (entry->format.size == strlen(name) &&
            !strncasecmp((const char *)entry->format.data, name, entry->format.size))
            return ICEPIN_OK;
    }
    return FAIL(error, ICEPIN_UNSUPPORTED, "%s is in the unsupported format '%.*s'", file->path,
                SLICE_ARGS(entry->format));
}

static icepin_status finish_sequence_number(const ManifestReader *reader, RawEntry *entry,
                                            icepin_error *error) {
    ContentFile *file = &entry->file;
    int64_t inherited = reader->manifest->sequence_number;
    if (file->sequence_number != ABSENT)
        return ICEPIN_OK;
    file->sequence_number = entry->status == STATUS_ADDED ? inherited : 0;
    if (file->sequence_number == inherited || file->is_tombstone ||
        !avro_schema_child(&reader->container.schema, ID_SEQUENCE_NUMBER))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CORRUPT, "%s is an existing file, but has no sequence number",
                file->path);
}

static icepin_status finish_row_ids(ManifestReader *reader, ContentFile *file,
                                    icepin_error *error) {
    bool inherits = file->first_row_id < 0;
    int64_t end;
    file->has_row_ids =
        file->content == CONTENT_DATA && !file->is_tombstone && reader->manifest->has_row_ids;
    if (!file->has_row_ids)
        return ICEPIN_OK;
    file->first_row_id = inherits ? reader->next_row_id : file->first_row_id;
    if (__builtin_add_overflow(file->first_row_id, file->record_count, &end))
        return FAIL(error, ICEPIN_CORRUPT, "the row IDs of %s are out of range", file->path);
    reader->next_row_id = inherits ? end : reader->next_row_id;
    return ICEPIN_OK;
}

static void finish_stats(ManifestReader *reader, ContentFile *file) {
    for (size_t i = 0; i < reader->stats_count; i++) {
        const EntryMetrics *metrics = &reader->metrics[i];
        ColumnStats *stats = &reader->stats[i];
        bounds_decode(reader->stats_fields[i]->type, metrics->bounds[0], metrics->bounds[1], stats);
        stats->value_count = metrics->counts[METRIC_VALUES];
        stats->null_count = metrics->counts[METRIC_NULLS];
        stats->nan_count = metrics->counts[METRIC_NANS];
        /* Some writers leave out of both counts the rows where a struct above the field is null. */
        if (stats->value_count != file->record_count)
            stats->value_count = stats->null_count = COUNT_UNKNOWN;
    }
    file->stats_fields = reader->stats_fields;
    file->stats = reader->stats;
    file->stats_count = reader->stats_count;
}

static icepin_status finish_details(ManifestReader *reader, RawEntry *entry, icepin_error *error) {
    for (size_t i = 0; i < reader->stats_count; i++)
        reader->column_sizes[i] = reader->metrics[i].counts[METRIC_SIZE];
    entry->details.column_sizes = reader->column_sizes;
    entry->details.split_offsets = BUFFER_ITEMS(&reader->split_offsets, int64_t);
    entry->details.split_count = BUFFER_COUNT(&reader->split_offsets, int64_t);
    entry->file.details = &entry->details;
    return buffer_status(&reader->split_offsets, error);
}

/* Two bounds are also equal if both were cut to the same prefix of several paths. */
static bool is_whole_path(Slice bound) {
    static const char *const endings[] = {".parquet", ".avro", ".orc"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        Slice ending = slice_of(endings[i]);
        if (bound.size > ending.size &&
            slice_equal(slice_after(bound, bound.size - ending.size), ending))
            return true;
    }
    return false;
}

static icepin_status finish_position_deletes(ManifestReader *reader, RawEntry *entry,
                                             icepin_error *error) {
    ContentFile *file = &entry->file;
    const Slice *bounds = reader->metrics[reader->stats_count].bounds;
    Slice referenced = entry->referenced_data_file;
    if (bounds[1].size > 0 && slice_compare(bounds[0], bounds[1]) <= 0) {
        file->lowest_path = bounds[0];
        file->highest_path = bounds[1];
    }
    if (referenced.size == 0 && slice_equal(bounds[0], bounds[1]) && is_whole_path(bounds[0]))
        referenced = bounds[0];
    if (referenced.size > 0)
        return copy_path(reader, referenced, &file->referenced_data_file, error);
    if (file->format == CONTENT_PUFFIN)
        return FAIL(error, ICEPIN_CORRUPT, "a deletion vector in %s names no data file",
                    file->path);
    return ICEPIN_OK;
}

static icepin_status finish_equality_deletes(ManifestReader *reader, ContentFile *file,
                                             icepin_error *error) {
    TRY(buffer_status(&reader->equality_ids, error));
    file->equality_ids = BUFFER_ITEMS(&reader->equality_ids, int32_t);
    file->equality_id_count = BUFFER_COUNT(&reader->equality_ids, int32_t);
    if (file->equality_id_count == 0)
        return FAIL(error, ICEPIN_CORRUPT, "the equality deletes in %s name no columns",
                    file->path);
    return ICEPIN_OK;
}

static icepin_status check_entry(const ManifestReader *reader, const RawEntry *entry,
                                 icepin_error *error) {
    const char *path = entry->file.path;
    if (entry->status != STATUS_EXISTING && entry->status != STATUS_ADDED &&
        !entry->file.is_tombstone)
        return FAIL(error, ICEPIN_CORRUPT, "%s has the unknown status %" PRId64, path,
                    entry->status);
    if (entry->content < CONTENT_DATA || entry->content > CONTENT_EQUALITY_DELETES)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s has content of the unknown kind %" PRId64, path,
                    entry->content);
    if (reader->manifest->holds_deletes != (entry->content != CONTENT_DATA))
        return FAIL(error, ICEPIN_CORRUPT, "%s does not belong in a manifest of %s files", path,
                    reader->manifest->holds_deletes ? "delete" : "data");
    if (entry->file.record_count < 0)
        return FAIL(error, ICEPIN_CORRUPT, "%s has no record count", path);
    return ICEPIN_OK;
}

static icepin_status finish_entry(ManifestReader *reader, RawEntry *entry, icepin_error *error) {
    ContentFile *file = &entry->file;
    TRY(copy_path(reader, entry->path, &file->path, error));
    TRY(check_entry(reader, entry, error));
    file->content = (Content)entry->content;
    file->is_excluded = scope_excludes(&reader->scope, file->path);
    TRY(finish_format(entry, error));
    TRY(finish_sequence_number(reader, entry, error));
    TRY(finish_row_ids(reader, file, error));
    TRY(partition_lend(&reader->partition, &reader->partition_key, file, error));
    finish_stats(reader, file);
    if (reader->scope.reads_details)
        TRY(finish_details(reader, entry, error));
    if (file->content == CONTENT_POSITION_DELETES)
        TRY(finish_position_deletes(reader, entry, error));
    if (file->content == CONTENT_EQUALITY_DELETES)
        TRY(finish_equality_deletes(reader, file, error));
    return path_map_apply(reader->scope.path_map, file->path, &reader->scratch, &file->location,
                          error);
}

static icepin_status visit_entry(void *state, AvroDecoder *decoder, icepin_error *error) {
    ManifestReader *reader = state;
    RawEntry entry;
    TRY(read_entry(reader, decoder, &entry, error));
    entry.file.is_tombstone = entry.status == STATUS_DELETED;
    if (entry.file.is_tombstone && !reader->scope.reads_tombstones)
        return ICEPIN_OK;
    TRY(finish_entry(reader, &entry, error));
    reader->live_files += !entry.file.is_tombstone;
    const Snapshot *added_by = reader->scope.added_by;
    if (added_by && (entry.status != STATUS_ADDED || entry.snapshot_id != added_by->id))
        return ICEPIN_OK;
    icepin_status status = reader->visit(reader->visit_state, &entry.file, error);
    reader->visit_failed = status != ICEPIN_OK;
    return status;
}

static icepin_status find_spec(ManifestReader *reader, const PartitionSpec **out,
                               icepin_error *error) {
    *out = reader->manifest->spec;
    if (*out)
        return ICEPIN_OK;
    Slice written = avro_container_metadata(&reader->container, "partition-spec-id");
    const char *id;
    TRY(ARENA_COPY(&reader->arena, id, written.data, written.size, error));
    *out = metadata_spec(reader->scope.metadata, (int32_t)strtol(id, NULL, 10));
    if (!*out)
        return FAIL(error, ICEPIN_CORRUPT, "the table does not list its partition spec, '%s'", id);
    return ICEPIN_OK;
}

static icepin_status bind_metrics(ManifestReader *reader, icepin_error *error) {
    reader->metrics_count = reader->stats_count + reader->manifest->holds_deletes;
    for (reader->bucket_mask = 63; reader->bucket_mask < reader->metrics_count;)
        reader->bucket_mask = 2 * reader->bucket_mask + 1;
    TRY(ARENA_NEW(&reader->arena, reader->buckets, reader->bucket_mask + 1, error));
    TRY(ARENA_NEW(&reader->arena, reader->metrics, reader->metrics_count, error));
    for (size_t i = 0; i < reader->metrics_count; i++) {
        int32_t id =
            i < reader->stats_count ? reader->stats_fields[i]->id : FIELD_ID_DELETE_FILE_PATH;
        EntryMetrics **bucket = &reader->buckets[(uint64_t)id & reader->bucket_mask];
        reader->metrics[i] = (EntryMetrics){.field_id = id, .next = *bucket};
        *bucket = &reader->metrics[i];
    }
    TRY(ARENA_NEW(&reader->arena, reader->column_sizes, reader->stats_count, error));
    return ARENA_NEW(&reader->arena, reader->stats, reader->stats_count, error);
}

static icepin_status read_entries(ManifestReader *reader, const Input *input, icepin_error *error) {
    const PartitionSpec *spec;
    TRY(avro_container_open(&reader->container, input, error));
    const AvroNode *file = avro_schema_child(&reader->container.schema, ID_DATA_FILE);
    if (!file)
        return FAIL(error, ICEPIN_CORRUPT,
                    "it is not a manifest: no field has the ID of data_file");
    TRY(find_spec(reader, &spec, error));
    TRY(partition_reader_bind(reader->scope.metadata, reader->scope.schema, spec,
                              avro_schema_child(file, ID_PARTITION), &reader->arena,
                              &reader->partition, error));
    TRY(bind_metrics(reader, error));
    TRY(avro_container_for_each(&reader->container, visit_entry, reader, error));
    /* An Avro file that is cut between two blocks is still well formed. Writers get sizes wrong, so
     * it takes both signs. */
    if (reader->live_files < reader->manifest->live_files &&
        (int64_t)input->size < reader->manifest->size)
        return FAIL(error, ICEPIN_CORRUPT,
                    "it is truncated: it has %" PRId64 " of its %" PRId64 " files",
                    reader->live_files, reader->manifest->live_files);
    return ICEPIN_OK;
}

icepin_status manifest_read(ManifestReader *reader, const ManifestFile *manifest,
                            ManifestVisit visit, void *state, icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    arena_reset(&reader->arena);
    reader->manifest = manifest;
    reader->visit = visit;
    reader->visit_state = state;
    reader->visit_failed = false;
    reader->live_files = 0;
    reader->next_row_id = manifest->first_row_id;
    TRY(input_open(reader->scope.io, manifest->location, &input, error));
    icepin_status status = read_entries(reader, &input, error);
    return reader->visit_failed ? status : error_in(status, manifest->location, error);
}
