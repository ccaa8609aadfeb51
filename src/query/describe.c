/* Listing and describing the indexes of a table. */
#include "icepin/index.h"
#include "query/index_view.h"

struct icepin_index {
    TableState *table;
    Arena arena;
    icepin_index_info info;
};

icepin_status icepin_index_list(icepin_table *table, icepin_name_callback callback, void *state,
                                icepin_error *error) {
    TableState *table_state = table_state_of(table);
    Arena arena = {.allocator = &table_state->context->allocator};
    IndexRefs refs;
    icepin_status status = index_store_list(&table_state->indexes, &arena, &refs, error);
    for (size_t i = 0; status == ICEPIN_OK && i < refs.count; i++)
        status = callback(state, refs.items[i].name, error);
    arena_free(&arena);
    table_state_release(table_state);
    return status;
}

static icepin_status name_columns(icepin_index *index, FieldIds ids, const char *const **out,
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
                                .owner = view->ref.is_in_catalog ? INDEX_OWNER_CATALOG
                                                                 : INDEX_OWNER_STORAGE,
                                .inside_table = path_within(view->ref.location, folder) != NULL};
    TRY(name_columns(index, metadata->keys, &info->key_columns, &info->key_column_count, error));
    return name_columns(index, metadata->included, &info->included_columns,
                        &info->included_column_count, error);
}

static icepin_status describe_content(icepin_index *index, IndexView *view, const ScanSpec *spec,
                                      const FilePlan *plan, icepin_error *error) {
    icepin_index_info *info = &index->info;
    TRY(index_view_bind(view, &index->arena, error));
    TRY(index_view_cover(view, spec, plan, &index->arena, error));
    info->covered_files = plan->count - view->uncovered_count;
    info->leaves = view->files.tracking->leaf_count;
    info->bytes = view->files.tracking->size + view->files.coverage->size;
    for (size_t i = 0; i < view->files.tracking->leaf_count; i++) {
        info->entries += view->files.tracking->leaves[i].entry_count;
        info->bytes += view->files.tracking->leaves[i].size;
    }
    return ICEPIN_OK;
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
    index->info.table_files = plan.count;
    icepin_status status = describe_content(index, view, &spec, &plan, &failure);
    if (index_failure_is_own(status))
        return arena_text(&index->arena, failure.message, &index->info.unusable, error);
    return status == ICEPIN_OK ? status : error_copy(error, &failure);
}

icepin_status icepin_index_open(icepin_table *table, const char *name, icepin_index **out,
                                icepin_error *error) {
    TableState *state = table_state_of(table);
    const Allocator *allocator = &state->context->allocator;
    icepin_index *index = memory_allocate(allocator, 1, sizeof *index);
    *out = NULL;
    if (!index) {
        table_state_release(state);
        return OUT_OF_MEMORY(error);
    }
    *index = (icepin_index){.table = state, .arena.allocator = allocator};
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
    table_state_release(table);
}
