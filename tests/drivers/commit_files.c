/* commit_files CATALOG_URI TABLE JSON
 *
 * Commits the files that JSON describes, and prints the snapshot's ID. With "pause" it prints
 * "attempt" before each, and waits for a line, which refuses the attempt if it is "refuse". */
#include <inttypes.h>
#include <stdio.h>

#include "iceberg/manifest.h"
#include "iceberg/schema.h"
#include "write/commit.h"

typedef struct Errand {
    icepin_context *context;
    icepin_catalog *catalog;
    Arena arena;
    json_t *json;
    LoadedTable table;
    ManifestReader *reader;
    Buffer removed;
} Errand;

static int64_t number(const json_t *object, const char *name) {
    return json_integer_value(json_member(object, name));
}

/* Each is [field ID, size, values, nulls, NaNs, lower, upper]. */
static icepin_status parse_metrics(Errand *errand, const json_t *json, ColumnMetrics *out,
                                   icepin_error *error) {
    int64_t numbers[5];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = json_integer_value(json_array_get(json, i));
    const Field *field =
        metadata_find_field(&errand->table.metadata, (int32_t)numbers[0], NULL, NULL);
    *out = (ColumnMetrics){
        (int32_t)numbers[0],
        field ? field->type : (Type){TYPE_STRING},
        numbers[1],
        {.value_count = numbers[2], .null_count = numbers[3], .nan_count = numbers[4]}};
    TRY(value_from_json(out->type, json_array_get(json, 5), &errand->arena, &out->stats.lower,
                        error));
    return value_from_json(out->type, json_array_get(json, 6), &errand->arena, &out->stats.upper,
                           error);
}

static icepin_status parse_file(Errand *errand, const json_t *json, NewFile *out,
                                icepin_error *error) {
    static const int64_t offsets[] = {4, 1000};
    static const int32_t first_column = 1;
    const TableMetadata *metadata = &errand->table.metadata;
    const PartitionSpec *spec = metadata_spec(metadata, (int32_t)number(json, "spec"));
    const json_t *values = json_member(json, "partition"), *columns = json_member(json, "metrics");
    Value *partition;
    ColumnMetrics *metrics;
    TRY(ARENA_NEW(&errand->arena, partition, json_array_size(values), error));
    TRY(ARENA_NEW(&errand->arena, metrics, json_array_size(columns), error));
    for (size_t i = 0; i < json_array_size(values); i++) {
        Type type =
            metadata_partition_type(metadata, &metadata->current_schema->root, &spec->fields[i]);
        TRY(value_from_json(type, json_array_get(values, i), &errand->arena, &partition[i], error));
    }
    for (size_t i = 0; i < json_array_size(columns); i++)
        TRY(parse_metrics(errand, json_array_get(columns, i), &metrics[i], error));
    Content content = (Content)number(json, "content");
    *out = (NewFile){.content = content,
                     .format = json_member(json, "offset") ? CONTENT_PUFFIN : CONTENT_PARQUET,
                     .path = json_text(json, "path"),
                     .size = number(json, "size"),
                     .record_count = number(json, "rows"),
                     .sequence_number = number(json, "sequence"),
                     .spec_id = (int32_t)number(json, "spec"),
                     .partition = partition,
                     .metrics = metrics,
                     .metrics_count = json_array_size(columns),
                     .split_offsets = offsets,
                     .split_offset_count = columns ? COUNT_OF(offsets) : 0,
                     .equality_ids = &first_column,
                     .equality_id_count = content == CONTENT_EQUALITY_DELETES,
                     .referenced_data_file = json_text(json, "referenced"),
                     .content_offset = number(json, "offset"),
                     .content_size = number(json, "length")};
    return ICEPIN_OK;
}

/* "remove" has each path as a key, with the offset if it is that of a deletion vector. */
static icepin_status keep_if_removed(void *state, const ContentFile *file, icepin_error *error) {
    Errand *errand = state;
    const json_t *offset = json_member(json_member(errand->json, "remove"), file->path);
    ContentFile kept;
    if (!offset || json_integer_value(offset) != file->content_offset)
        return ICEPIN_OK;
    TRY(content_file_keep(file, &errand->arena, &kept, error));
    return buffer_append(&errand->removed, &kept, sizeof kept, error);
}

static icepin_status find_removed(Errand *errand, icepin_error *error) {
    const TableMetadata *metadata = &errand->table.metadata;
    ManifestScope scope = {{errand->context}, metadata, &metadata->current_schema->root};
    ManifestList list;
    TRY(manifest_list_read(&scope, metadata->current_snapshot, &errand->arena, &list, error));
    TRY(manifest_reader_open(&scope, NULL, 0, &errand->reader, error));
    for (size_t i = 0; i < list.count; i++)
        TRY(manifest_read(errand->reader, &list.manifests[i], keep_if_removed, errand, error));
    return ICEPIN_OK;
}

static icepin_status pause_attempt(void *state, const LoadedTable *table, const Snapshot *head,
                                   icepin_error *error) {
    (void)state, (void)table, (void)head;
    char line[16];
    (void)puts("attempt");
    (void)fflush(stdout);
    if (!fgets(line, sizeof line, stdin) || text_starts_with(line, "refuse"))
        return FAIL(error, ICEPIN_CONFLICT, "refused");
    return ICEPIN_OK;
}

static icepin_status run(Errand *errand, char **arguments, icepin_error *error) {
    TRY(icepin_context_open(NULL, &errand->context, error));
    TRY(icepin_catalog_open(errand->context, arguments[0], NULL, &errand->catalog, error));
    TRY(catalog_load_table(errand->catalog, arguments[1], &errand->arena, &errand->table, error));
    TRY(json_parse(slice_of(arguments[2]), &errand->json, error));
    const json_t *files = json_member(errand->json, "add");
    NewFile *added;
    TRY(ARENA_NEW(&errand->arena, added, json_array_size(files), error));
    for (size_t i = 0; i < json_array_size(files); i++)
        TRY(parse_file(errand, json_array_get(files, i), &added[i], error));
    if (json_member(errand->json, "remove"))
        TRY(find_removed(errand, error));
    TableCommit commit = {.base = &errand->table,
                          .branch = json_text(errand->json, "branch"),
                          .operation = (Operation)number(errand->json, "operation"),
                          .added = added,
                          .added_count = json_array_size(files),
                          .removed = BUFFER_ITEMS(&errand->removed, ContentFile),
                          .removed_count = BUFFER_COUNT(&errand->removed, ContentFile),
                          .updates = json_member(errand->json, "updates"),
                          .check = json_member(errand->json, "pause") ? pause_attempt : NULL};
    int64_t snapshot_id;
    TRY(table_commit(errand->catalog, arguments[1], &commit, &snapshot_id, error));
    printf("%" PRId64 "\n", snapshot_id);
    return ICEPIN_OK;
}

int main(int argc, char **argv) {
    Errand errand = {.arena.allocator = &system_allocator, .removed.allocator = &system_allocator};
    icepin_error error = {.message = "usage: commit_files CATALOG_URI TABLE JSON"};
    icepin_status status = argc == 4 ? run(&errand, argv + 1, &error) : ICEPIN_INVALID_ARGUMENT;
    if (status != ICEPIN_OK)
        (void)fprintf(stderr, "%s\n", error.message);
    manifest_reader_close(errand.reader);
    buffer_free(&errand.removed);
    loaded_table_free(&errand.table);
    json_decref(errand.json);
    arena_free(&errand.arena);
    icepin_catalog_close(errand.catalog);
    icepin_context_close(errand.context);
    return (int)status;
}
