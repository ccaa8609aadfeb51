/* Listing and describing the indexes of a table. */
#include "icepin/index.h"
#include "index/key_expressions.h"
#include "table/index_view.h"

struct icepin_index {
    TableState *table;
    Arena arena;
    icepin_index_info info;
};

static const char *owner_of(const IndexRef *ref) {
    return ref->is_in_catalog ? INDEX_OWNER_CATALOG : INDEX_OWNER_STORAGE;
}

icepin_status icepin_index_list(icepin_table *table, icepin_index_callback callback, void *state,
                                icepin_error *error) {
    SCOPED(table_state_release) TableState *table_state = table_state_of(table);
    SCOPED(arena_free) Arena arena = {.allocator = &table_state->context->allocator};
    IndexRefs refs;
    TRY(index_store_list(&table_state->indexes, &arena, &refs, error));
    for (size_t i = 0; i < refs.count; i++) {
        const IndexRef *ref = &refs.items[i];
        TRY(callback(state, &(icepin_index_entry){ref->name, ref->location, owner_of(ref)}, error));
    }
    return ICEPIN_OK;
}

static icepin_status name_columns(icepin_index *index, FieldIds ids, const char ***out,
                                  size_t *count, icepin_error *error) {
    const char **names;
    TRY(ARENA_NEW(&index->arena, names, ids.count, error));
    for (size_t i = 0; i < ids.count; i++) {
        FieldPath path;
        if (field_find_id(index->table->schema, ids.items[i], &path))
            TRY(field_path_name(index->table->schema, &path, &index->arena, &names[i], error));
        else
            TRY(arena_format(&index->arena, &names[i], error, "(field %d)", ids.items[i]));
    }
    *out = names;
    *count = ids.count;
    return ICEPIN_OK;
}

/* A key that the schema cannot give keeps its field ID as its name. */
static icepin_status name_keys(icepin_index *index, const IndexMetadata *metadata,
                               icepin_error *error) {
    const char **names;
    TRY(name_columns(index, metadata->keys, &names, &index->info.key_column_count, error));
    index->info.key_columns = names;
    for (size_t i = 0; metadata->key_expressions && i < metadata->keys.count; i++) {
        Column key;
        icepin_status status =
            index_key_in(metadata, i, index->table->schema, &index->arena, &key, error);
        TRY(status == ICEPIN_UNSUPPORTED ? ICEPIN_OK : status);
        names[i] = status == ICEPIN_OK ? key.field.name : names[i];
    }
    return ICEPIN_OK;
}

static icepin_status describe_definition(icepin_index *index, const IndexView *view,
                                         icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    const char *folder;
    TRY(path_absolute(&index->arena, index->table->folder, &folder, error));
    icepin_index_info *info = &index->info;
    *info = (icepin_index_info){.name = view->ref.name,
                                .uuid = metadata->uuid,
                                .type = metadata->type,
                                .transform = metadata->transform,
                                .metadata_location = view->ref.location,
                                .metadata_json = (const char *)view->text.data,
                                .owner = owner_of(&view->ref),
                                .inside_table = path_within(view->ref.location, folder) != NULL};
    const char **included;
    TRY(name_columns(index, metadata->included, &included, &info->included_column_count, error));
    info->included_columns = included;
    return name_keys(index, metadata, error);
}

/* A model file counts toward the index snapshots, whose layers share it. */
static icepin_status measure(const IndexView *view, const PartView *part, Arena *arena,
                             icepin_index_part *out, icepin_error *error) {
    const Tracking *tracking = part->files.tracking;
    out->entries = part->entries;
    out->leaves = tracking->leaf_count;
    out->bytes = tracking->size + (part->files.coverage ? part->files.coverage->size : 0);
    for (size_t i = 0; i < tracking->leaf_count; i++)
        out->bytes += tracking->leaves[i].size;
    if (!part->part->model_file || part->part->is_layer)
        return ICEPIN_OK;
    icepin_file_info info = {0};
    ModelFile model;
    TRY(index_view_model(view, part->part, (Io){view->table->context}, arena, &model, error));
    icepin_status status = storage_stat(model.io, model.location, &info, error);
    out->bytes += info.size;
    return index_failure_is_own(status) ? ICEPIN_OK : status;
}

/* A part whose files cannot be read is listed without its sizes. */
static icepin_status describe_part(icepin_index *index, const IndexView *view,
                                   const IndexPart *part, icepin_index_part *out,
                                   icepin_error *error) {
    icepin_index_info *info = &index->info;
    *out = (icepin_index_part){part->id, part->source_snapshot_id, part->timestamp_ms};
    for (size_t i = 0; !info->unusable && i < view->part_count; i++) {
        const PartView *used = &view->parts[i];
        if (used->part != part)
            continue;
        out->in_use = true;
        TRY(measure(view, used, &index->arena, out, error));
        info->entries += out->entries;
        info->leaves += out->leaves;
        info->bytes += out->bytes;
        info->dead_entries += used->dead_entries;
        return ICEPIN_OK;
    }
    icepin_error failure;
    IndexShape shape;
    PartView unused;
    icepin_status status = part_view_open_alone(view, part, (Io){view->table->context},
                                                &index->arena, &shape, &unused, &failure);
    if (status == ICEPIN_OK)
        status = measure(view, &unused, &index->arena, out, &failure);
    part_view_close(&unused);
    return status == ICEPIN_OK || index_failure_is_own(status) ? ICEPIN_OK
                                                               : error_copy(error, &failure);
}

static icepin_status describe_parts(icepin_index *index, const IndexView *view,
                                    const IndexPart *parts, size_t count,
                                    const icepin_index_part *const **out, icepin_error *error) {
    icepin_index_part *items;
    const icepin_index_part **list;
    TRY(ARENA_NEW(&index->arena, items, count, error));
    TRY(ARENA_NEW(&index->arena, list, count, error));
    for (size_t i = 0; i < count; i++) {
        TRY(describe_part(index, view, &parts[i], &items[i], error));
        size_t place = i;
        for (; place > 0 && list[place - 1]->timestamp_ms > items[i].timestamp_ms; place--)
            list[place] = list[place - 1];
        list[place] = &items[i];
    }
    *out = list;
    return ICEPIN_OK;
}

static icepin_status open_view(IndexView *view, const ScanSpec *spec, const FilePlan *plan,
                               Arena *arena, icepin_error *error) {
    TRY(index_view_bind(view, arena, error));
    TRY(index_view_cover(view, spec, plan, arena, error));
    return index_view_count_dead(view, plan, arena, error);
}

static icepin_status describe_content(icepin_index *index, const IndexView *view,
                                      const FilePlan *plan, icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    icepin_index_info *info = &index->info;
    info->table_files = plan->count;
    for (size_t i = 0; i < plan->count; i++) {
        uint64_t rows = (uint64_t)plan->tasks[i].file->record_count;
        bool is_covered = !info->unusable && index_view_part_of(view, i);
        info->table_rows += rows;
        info->covered_rows += is_covered ? rows : 0;
        info->covered_files += is_covered;
    }
    info->snapshot_count = metadata->snapshot_count;
    info->layer_count = metadata->layer_count;
    TRY(describe_parts(index, view, metadata->snapshots, info->snapshot_count, &info->snapshots,
                       error));
    return describe_parts(index, view, metadata->layers, info->layer_count, &info->layers, error);
}

static icepin_status describe(icepin_index *index, const char *name, IndexView *view,
                              icepin_error *error) {
    const TableState *table = index->table;
    ScanSpec spec = {.io = {table->context}, .metadata = table->metadata, .schema = table->schema};
    IndexRef ref;
    FilePlan plan;
    icepin_error failure;
    TRY(arena_text(&index->arena, name, &name, error));
    TRY(index_store_find(&table->indexes, name, &index->arena, &ref, error));
    TRY(index_view_read(view, table, spec.io, &ref, &index->arena, error));
    TRY(describe_definition(index, view, error));
    TRY(table_plan(table, spec.io, &spec.filter, (Columns){0}, &index->arena, &plan, error));
    icepin_status status = open_view(view, &spec, &plan, &index->arena, &failure);
    if (index_failure_is_own(status))
        TRY(arena_text(&index->arena, failure.message, &index->info.unusable, error));
    else if (status != ICEPIN_OK)
        return error_copy(error, &failure);
    return describe_content(index, view, &plan, error);
}

icepin_status icepin_index_open(icepin_table *table, const char *name, icepin_index **out,
                                icepin_error *error) {
    const Allocator *allocator = &table_context(table)->allocator;
    icepin_index *index;
    *out = NULL;
    TRY(MEMORY_NEW(allocator, index, 1, error));
    *index = (icepin_index){.table = table_state_of(table), .arena.allocator = allocator};
    IndexView view = {0};
    icepin_status status = describe(index, name, &view, error);
    index_view_close(&view);
    if (status == ICEPIN_OK)
        *out = index;
    else
        icepin_index_close(index);
    return status;
}

const icepin_index_info *icepin_index_describe(const icepin_index *index) {
    return &index->info;
}

void icepin_index_close(icepin_index *index) {
    if (!index)
        return;
    TableState *table = index->table;
    arena_free(&index->arena);
    memory_release(&table->context->allocator, index);
    table_state_release(&table);
}
