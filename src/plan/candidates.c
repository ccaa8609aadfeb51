#include "plan/candidates.h"

#include "plan/false_stats.h"
#include "plan/fit.h"

icepin_status index_give_up(IndexView *view, const IndexHint *hint, const icepin_error *failure,
                            icepin_error *error) {
    const char *name = view->ref.name;
    icepin_context *context = view->table->context;
    if (!index_failure_is_own(failure->status))
        return error_copy(error, failure);
    if (hint->name)
        return FAIL(error, failure->status, "the index '%s' cannot be used: %s", name,
                    failure->message);
    /* An index that is of another kind, for other columns or just dropped is nothing to warn of. */
    if (failure->status != ICEPIN_UNSUPPORTED && failure->status != ICEPIN_INVALID_ARGUMENT &&
        failure->status != ICEPIN_NO_SUCH_INDEX)
        context_warn(context,
                     "the index '%s' cannot be used, so this query does without it: %s; to mend "
                     "it, %s",
                     name, failure->message,
                     view->is_read ? advice(context->front_end, ADVICE_INDEX_MEND)
                                   : "drop it and create it again");
    if (hint->reasons)
        buffer_put_format(hint->reasons, "index %s: not used: %s\n", name, failure->message);
    index_view_close(view);
    return ICEPIN_OK;
}

/* The first two steps of opening one index. */
typedef struct ViewOpening {
    const TableState *table;
    Io io;
    const IndexRef *ref;
    Arena arena;
    IndexView view;
    icepin_status status;
    icepin_error failure;
} ViewOpening;

static icepin_status open_view(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    (void)error;
    ViewOpening *one = (ViewOpening *)state + item;
    one->status =
        index_view_read(&one->view, one->table, one->io, one->ref, &one->arena, &one->failure);
    if (one->status == ICEPIN_OK)
        one->status = index_view_bind(&one->view, &one->arena, &one->failure);
    return ICEPIN_OK;
}

static icepin_status open_all(const TableState *table, Io io, IndexRefs refs, Arena *arena,
                              ViewOpening **out, icepin_error *error) {
    TRY(ARENA_NEW(arena, *out, refs.count, error));
    for (size_t i = 0; i < refs.count; i++)
        (*out)[i] = (ViewOpening){table, io, &refs.items[i], {.allocator = arena->allocator}};
    bool is_remote = refs.count > 0 && storage_is_remote(io.context, refs.items->location);
    icepin_status status = pool_for_each_among(&io.context->waiters, is_remote ? refs.count : 1,
                                               refs.count, open_view, *out, error);
    for (size_t i = 0; i < refs.count; i++)
        arena_adopt(arena, &(*out)[i].arena);
    return status;
}

static bool serves_keys_or_search(const PlanRequest *request, const IndexView *view) {
    return index_count_matched(view, request->keys) > 0 ||
           (request->is_sought && request->is_sought(request->state, view));
}

/* A query of one column needs no more than an index on that column, which has also checked the
 * column's statistics. Other queries would have to wait for the listing after this. */
static icepin_status has_index_for(void *state, IndexRefs refs, bool *out, icepin_error *error) {
    const PlanRequest *request = state;
    const Filter *filter = &request->spec->filter;
    SCOPED(arena_free) Arena arena = {.allocator = &request->table->context->allocator};
    ViewOpening *openings;
    TRY(open_all(request->table, request->spec->io, refs, &arena, &openings, error));
    for (const ViewOpening *one = openings; one < openings + refs.count; one++)
        *out |= one->status == ICEPIN_OK && one->view.freshest &&
                (index_fits(&one->view, filter, &filter->root) ||
                 serves_keys_or_search(request, &one->view));
    return ICEPIN_OK;
}

static icepin_status list_hinted(const PlanRequest *request, const IndexStore *store, Arena *arena,
                                 IndexRefs *out, icepin_error *error) {
    const IndexHint *hint = request->hint;
    if (hint->name) {
        out->count = 1;
        TRY(ARENA_NEW(arena, out->items, 1, error));
        return index_store_find(store, hint->name, arena, out->items, error);
    }
    icepin_error failure;
    bool has_one_column =
        request->keys.count + request->spec->filter.column_count + (request->is_sought != NULL) ==
        1;
    icepin_status status = index_store_list_enough(store, has_one_column ? has_index_for : NULL,
                                                   (void *)request, arena, out, &failure);
    if (!index_failure_is_own(status))
        return status == ICEPIN_OK ? status : error_copy(error, &failure);
    context_warn(store->io.context,
                 "the table's indexes cannot be listed, so this query does without them: %s",
                 failure.message);
    out->count = 0;
    return ICEPIN_OK;
}

static icepin_status open_views(const PlanRequest *request, Arena *arena, IndexViews *out,
                                icepin_error *error) {
    const TableState *table = request->table;
    const IndexHint *hint = request->hint;
    Io io = request->spec->io;
    *out = (IndexViews){0};
    if (hint->name && hint->no_index)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a query cannot both name an index and ask for no index");
    if (hint->no_index)
        return ICEPIN_OK;
    IndexStore store = table->indexes;
    IndexRefs refs;
    store.io = io;
    TRY(list_hinted(request, &store, arena, &refs, error));
    TRY(ARENA_NEW(arena, out->items, refs.count, error));
    ViewOpening *openings;
    TRY(open_all(table, io, refs, arena, &openings, error));
    for (ViewOpening *one = openings; one < openings + refs.count; one++) {
        if (one->view.is_read)
            TRY(false_stats_add(&out->false_stats, &one->view.metadata, arena, error));
        if (one->status == ICEPIN_OK)
            out->items[out->count++] = one->view;
        else
            TRY(index_give_up(&one->view, hint, &one->failure, error));
    }
    return ICEPIN_OK;
}

/* Whether the indexes that the hint has left out could know anything of the query's columns. */
static bool needs_other_indexes(const PlanRequest *request, const IndexViews *views) {
    const IndexHint *hint = request->hint;
    const Filter *filter = spec_pruning_filter(request->spec);
    Columns own = hint->name ? views->items->shape.row_keys : (Columns){0};
    bool has_others = false;
    for (size_t i = 0; i < request->keys.count; i++)
        has_others = has_others || columns_find(own, &request->keys.items[i]) == own.count;
    for (size_t i = 0; i < filter->column_count; i++) {
        Column column = filter_column(&request->spec->filter, i);
        has_others = has_others || columns_find(own, &column) == own.count;
    }
    return has_others && (hint->name || hint->no_index);
}

/* The choice of an index must not change the rows. Those that cannot be read are passed over in
 * silence, since the query did not ask for them. */
static icepin_status ask_other_indexes(const PlanRequest *request, IndexViews *views, Arena *arena,
                                       icepin_error *error) {
    IndexStore store = request->table->indexes;
    IndexRefs refs;
    ViewOpening *openings;
    store.io = request->spec->io;
    icepin_status status = index_store_list(&store, arena, &refs, error);
    if (status != ICEPIN_OK)
        return index_failure_is_own(status) ? ICEPIN_OK : status;
    TRY(open_all(request->table, store.io, refs, arena, &openings, error));
    for (const ViewOpening *one = openings; one < openings + refs.count; one++) {
        if (one->view.is_read)
            TRY(false_stats_add(&views->false_stats, &one->view.metadata, arena, error));
        else if (!index_failure_is_own(one->status))
            return error_copy(error, &one->failure);
    }
    return ICEPIN_OK;
}

static bool may_serve(const PlanRequest *request, const IndexView *view) {
    const Column *key = view->shape.row_keys.items;
    const Filter *filter = &request->spec->filter;
    for (size_t i = 0; i < filter->column_count; i++)
        if (field_paths_equal(&filter->columns[i].path, &key->path))
            return true;
    return request->hint->name || serves_keys_or_search(request, view);
}

static icepin_status put_part_files(const IndexView *view, const IndexPart *part, Arena *arena,
                                    Buffer *paths, icepin_error *error) {
    const char *files[] = {part->tracking_file, part->coverage_file, part->model_file};
    for (size_t i = 0; i < COUNT_OF(files) && files[i]; i++) {
        TRY(path_map_apply(view->path_map, files[i], arena, &files[i], error));
        TRY(buffer_append(paths, &files[i], sizeof *files, error));
    }
    return ICEPIN_OK;
}

/* Those of the freshest index snapshot and of the layers, which are nearly always the ones used. */
static icepin_status put_likely_files(const IndexView *view, Arena *arena, Buffer *paths,
                                      icepin_error *error) {
    const IndexMetadata *metadata = &view->metadata;
    const IndexPart *snapshot = NULL;
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        if (!snapshot || !index_view_prefers(view, snapshot, &metadata->snapshots[i]))
            snapshot = &metadata->snapshots[i];
    if (snapshot)
        TRY(put_part_files(view, snapshot, arena, paths, error));
    for (size_t i = 0; !index_view_is_source(view, snapshot) && i < metadata->layer_count; i++)
        TRY(put_part_files(view, &metadata->layers[i], arena, paths, error));
    return ICEPIN_OK;
}

static icepin_status open_parts_ahead(const PlanRequest *request, const IndexViews *views,
                                      Arena *arena, icepin_error *error) {
    Io io = {request->table->context, request->spec->io.counters, .tail_bytes = INDEX_TAIL_BYTES};
    SCOPED(buffer_free) Buffer paths = {.allocator = arena->allocator};
    for (size_t i = 0; i < views->count; i++)
        if (storage_is_remote(io.context, views->items[i].ref.location) &&
            may_serve(request, &views->items[i]))
            TRY(put_likely_files(&views->items[i], arena, &paths, error));
    return storage_open_ahead(io, BUFFER_ITEMS(&paths, const char *),
                              BUFFER_COUNT(&paths, const char *), error);
}

/* The two halves of the work, each with its arena. */
typedef struct Halves {
    const PlanRequest *request;
    FilePlan *plan;
    IndexViews *views;
    Arena *arenas[2];
} Halves;

static icepin_status plan_table(const PlanRequest *request, Arena *arena, FilePlan *plan,
                                icepin_error *error) {
    if (request->plan_files)
        return request->plan_files(request->state, arena, plan, error);
    return table_plan(request->table, request->spec->io, spec_pruning_filter(request->spec),
                      request->keys, arena, plan, error);
}

static icepin_status do_half(void *state, size_t half, size_t worker, icepin_error *error) {
    (void)worker;
    const Halves *halves = state;
    const PlanRequest *request = halves->request;
    Arena *arena = halves->arenas[half];
    if (half == 0)
        return plan_table(request, arena, halves->plan, error);
    TRY(open_views(request, arena, halves->views, error));
    if (needs_other_indexes(request, halves->views))
        TRY(ask_other_indexes(request, halves->views, arena, error));
    return open_parts_ahead(request, halves->views, arena, error);
}

icepin_status plan_files_and_indexes(const PlanRequest *request, Arena *arena, FilePlan *plan,
                                     IndexViews *views, icepin_error *error) {
    const TableState *table = request->table;
    bool is_remote = table->metadata && storage_is_remote(table->context, table->folder);
    Arena own = {.allocator = arena->allocator};
    Halves halves = {request, plan, views, {arena, is_remote ? &own : arena}};
    icepin_status status = pool_for_each_among(&table->context->waiters, is_remote ? 2 : 1, 2,
                                               do_half, &halves, error);
    arena_adopt(arena, &own);
    TRY(status);
    /* False statistics are rare, so the first plan does not wait to hear of them. */
    if (!false_stats_concern(views->false_stats, &request->spec->filter))
        return ICEPIN_OK;
    TRY(false_stats_mark(views->false_stats, &request->spec->filter, arena, error));
    return plan_table(request, arena, plan, error);
}
