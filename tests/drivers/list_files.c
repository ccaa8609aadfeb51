/* list_files TABLE [PREFIX...]
 *
 * Prints as one JSON object the metadata file of a table, its current manifests, and its files with
 * the deletes that apply to them. Paths under each PREFIX are read from the table's folder. */
#include <stdio.h>
#include <stdlib.h>

#include "iceberg/delete_index.h"
#include "iceberg/deletion_vector.h"
#include "iceberg/locate.h"
#include "iceberg/manifest.h"
#include "iceberg/schema.h"

typedef struct Plan {
    Arena arena;
    LocatedTable table;
    ManifestScope scope;
    ManifestReader *reader;
    Buffer fields;   /* The primitive ones that lie in no list or map. */
    Buffer files[2]; /* Data files and delete files. */
    Buffer positions;
    json_t *report;
} Plan;

static json_t *json_of(Type type, Value value) {
    json_t *json;
    if (value_to_json(type, value, &system_allocator, &json, NULL) != ICEPIN_OK)
        abort();
    return json;
}

static json_t *json_of_stats(Type type, const ColumnStats *stats) {
    return json_pack("[ooIII]", json_of(type, stats->lower), json_of(type, stats->upper),
                     stats->value_count, stats->null_count, stats->nan_count);
}

static json_t *json_of_file(const ContentFile *file) {
    json_t *partition = json_array(), *stats = json_object(), *ids = json_array();
    for (size_t i = 0; i < file->spec->field_count; i++)
        json_array_append_new(partition, json_of(file->partition_types[i], file->partition[i]));
    for (size_t i = 0; i < file->stats_count; i++) {
        char id[16];
        (void)snprintf(id, sizeof id, "%d", file->stats_fields[i]->id);
        json_object_set_new(stats, id, json_of_stats(file->stats_fields[i]->type, &file->stats[i]));
    }
    for (size_t i = 0; i < file->equality_id_count; i++)
        json_array_append_new(ids, json_integer(file->equality_ids[i]));
    return json_pack("{ss ss si si sI sI sI si sb so so so ss?}", "path", file->path, "location",
                     file->location, "content", file->content, "format", file->format, "size",
                     file->size, "rows", file->record_count, "sequence", file->sequence_number,
                     "spec", file->spec->id, "encrypted", file->is_encrypted, "partition",
                     partition, "stats", stats, "equality_ids", ids, "referenced",
                     file->referenced_data_file);
}

static json_t *json_of_manifest(const ManifestScope *scope, const ManifestFile *manifest) {
    json_t *partitions = json_array();
    for (size_t i = 0; manifest->spec && i < manifest->spec->field_count; i++) {
        Type type =
            metadata_partition_type(scope->metadata, scope->schema, &manifest->spec->fields[i]);
        json_array_append_new(partitions, json_of_stats(type, &manifest->partitions[i]));
    }
    return json_pack("{sb sI sI so}", "deletes", manifest->holds_deletes, "sequence",
                     manifest->sequence_number, "files", manifest->live_files, "partitions",
                     partitions);
}

static void collect_fields(const Field *field, Buffer *out) {
    if (!type_is_nested(field->type) && field->id != FIELD_ID_NONE)
        buffer_put(out, &field, sizeof field);
    for (size_t i = 0; field->type.kind == TYPE_STRUCT && i < field->child_count; i++)
        collect_fields(&field->children[i], out);
}

static icepin_status keep_file(void *state, const ContentFile *file, icepin_error *error) {
    Plan *plan = state;
    ContentFile kept;
    TRY(content_file_keep(file, &plan->arena, &kept, error));
    return buffer_append(&plan->files[file->content != CONTENT_DATA], &kept, sizeof kept, error);
}

static icepin_status open_table(Plan *plan, char **arguments, size_t count, icepin_error *error) {
    icepin_path_mapping *mappings;
    const TableMetadata *metadata = plan->scope.metadata = &plan->table.metadata;
    TRY(locate_table(plan->scope.io, arguments[0], &plan->arena, &plan->table, error));
    TRY(ARENA_NEW(&plan->arena, mappings, count, error));
    for (size_t i = 0; i < count; i++)
        mappings[i] =
            (icepin_path_mapping){i ? arguments[i] : metadata->location, plan->table.folder};
    plan->scope.path_map = (PathMap){mappings, count};
    plan->scope.schema = &metadata->current_schema->root;
    plan->report =
        json_pack("{ss s[] s[]}", "metadata", plan->table.metadata_path, "manifests", "files");
    collect_fields(plan->scope.schema, &plan->fields);
    return manifest_reader_open(&plan->scope, BUFFER_ITEMS(&plan->fields, const Field *),
                                BUFFER_COUNT(&plan->fields, const Field *), &plan->reader, error);
}

static icepin_status read_manifests(Plan *plan, icepin_error *error) {
    ManifestList list;
    TRY(manifest_list_read(&plan->scope, plan->table.metadata.current_snapshot, &plan->arena, &list,
                           error));
    for (size_t i = 0; i < list.count; i++) {
        json_array_append_new(json_member(plan->report, "manifests"),
                              json_of_manifest(&plan->scope, &list.manifests[i]));
        TRY(manifest_read(plan->reader, &list.manifests[i], keep_file, plan, error));
    }
    return ICEPIN_OK;
}

static icepin_status add_deletes(Plan *plan, const DeleteIndex *index, const ContentFile *data,
                                 json_t *json, icepin_error *error) {
    json_t *paths = json_array(), *positions = json_array();
    Deletes deletes;
    json_object_set_new(json, "deletes", paths);
    json_object_set_new(json, "vector", positions);
    TRY(delete_index_find(index, data, &plan->arena, &deletes, error));
    for (size_t reach = 0; reach < DELETE_REACH_COUNT; reach++)
        for (size_t i = 0; i < deletes.lists[reach].count; i++)
            json_array_append_new(paths, json_string(deletes.lists[reach].files[i]->path));
    if (deletes.lists[DELETES_VECTOR].count == 0)
        return ICEPIN_OK;
    TRY(deletion_vector_read(plan->scope.io, deletes.lists[DELETES_VECTOR].files[0],
                             (uint64_t)data->record_count, &plan->positions, error));
    for (size_t i = 0; i < BUFFER_COUNT(&plan->positions, int64_t); i++)
        json_array_append_new(positions, json_integer(BUFFER_ITEMS(&plan->positions, int64_t)[i]));
    return ICEPIN_OK;
}

static icepin_status report_files(Plan *plan, icepin_error *error) {
    const DeleteIndex *index;
    TRY(delete_index_build(BUFFER_ITEMS(&plan->files[1], ContentFile),
                           BUFFER_COUNT(&plan->files[1], ContentFile), &plan->arena, &index,
                           error));
    for (size_t kind = 0; kind < COUNT_OF(plan->files); kind++) {
        for (size_t i = 0; i < BUFFER_COUNT(&plan->files[kind], ContentFile); i++) {
            const ContentFile *file = &BUFFER_ITEMS(&plan->files[kind], ContentFile)[i];
            json_t *json = json_of_file(file);
            json_object_set_new(
                json, "key",
                json_of((Type){.kind = TYPE_BINARY}, (Value){.bytes = file->partition_key}));
            json_array_append_new(json_member(plan->report, "files"), json);
            if (file->content == CONTENT_DATA)
                TRY(add_deletes(plan, index, file, json, error));
        }
    }
    return ICEPIN_OK;
}

static icepin_status run(char **arguments, size_t count, icepin_error *error) {
    Buffer empty = {.allocator = &system_allocator};
    Plan plan = {.arena.allocator = &system_allocator,
                 .fields = empty,
                 .files = {empty, empty},
                 .positions = empty};
    icepin_status status;
    TRY_OR_DONE(icepin_context_open(NULL, &plan.scope.io.context, error));
    TRY_OR_DONE(open_table(&plan, arguments, count, error));
    TRY_OR_DONE(read_manifests(&plan, error));
    TRY_OR_DONE(report_files(&plan, error));
    json_dumpf(plan.report, stdout, JSON_COMPACT);
done:
    json_decref(plan.report);
    manifest_reader_close(plan.reader);
    buffer_free(&plan.fields);
    buffer_free(&plan.files[0]);
    buffer_free(&plan.files[1]);
    buffer_free(&plan.positions);
    arena_free(&plan.arena);
    icepin_context_close(plan.scope.io.context);
    return status;
}

int main(int count, char **arguments) {
    icepin_error error = {.message = "usage: list_files TABLE [PREFIX...]"};
    if (count >= 2 && run(arguments + 1, (size_t)count - 1, &error) == ICEPIN_OK)
        return 0;
    (void)fprintf(stderr, "%s\n", error.message);
    return 1;
}
