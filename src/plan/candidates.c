#include "plan/candidates.h"

#include "plan/false_stats.h"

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

static icepin_status list_hinted(const IndexStore *store, const IndexHint *hint, Arena *arena,
                                 IndexRefs *out, icepin_error *error) {
    if (hint->name) {
        out->count = 1;
        TRY(ARENA_NEW(arena, out->items, 1, error));
        return index_store_find(store, hint->name, arena, out->items, error);
    }
    icepin_error failure;
    icepin_status status = index_store_list(store, arena, out, &failure);
    if (!index_failure_is_own(status))
        return status == ICEPIN_OK ? status : error_copy(error, &failure);
    context_warn(store->io.context,
                 "the table's indexes cannot be listed, so this query does without them: %s",
                 failure.message);
    out->count = 0;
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

static icepin_status open_views(const TableState *table, Io io, const IndexHint *hint, Arena *arena,
                                IndexViews *out, icepin_error *error) {
    *out = (IndexViews){0};
    if (hint->name && hint->no_index)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a query cannot both insist on an index and use none");
    if (hint->no_index)
        return ICEPIN_OK;
    IndexStore store = table->indexes;
    IndexRefs refs;
    store.io = io;
    TRY(list_hinted(&store, hint, arena, &refs, error));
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
static bool needs_other_indexes(const Survey *survey) {
    const IndexHint *hint = survey->hint;
    const Filter *filter = spec_pruning_filter(survey->spec);
    Columns own = hint->name ? survey->views->items->shape.keys : (Columns){0};
    bool has_others = false;
    for (size_t i = 0; i < survey->keys.count; i++)
        has_others = has_others || columns_find(own, &survey->keys.items[i]) == own.count;
    for (size_t i = 0; i < filter->column_count; i++) {
        Column column = spec_filter_column(survey->spec, i);
        has_others = has_others || columns_find(own, &column) == own.count;
    }
    return has_others && (hint->name || hint->no_index);
}

/* The choice of an index must not change the rows. Those that cannot be read are passed over in
 * silence, since the query did not ask for them. */
static icepin_status ask_other_indexes(const Survey *survey, Arena *arena, icepin_error *error) {
    IndexStore store = survey->table->indexes;
    IndexRefs refs;
    ViewOpening *openings;
    store.io = survey->spec->io;
    icepin_status status = index_store_list(&store, arena, &refs, error);
    if (status != ICEPIN_OK)
        return index_failure_is_own(status) ? ICEPIN_OK : status;
    TRY(open_all(survey->table, store.io, refs, arena, &openings, error));
    for (const ViewOpening *one = openings; one < openings + refs.count; one++) {
        if (one->view.is_read)
            TRY(false_stats_add(&survey->views->false_stats, &one->view.metadata, arena, error));
        else if (!index_failure_is_own(one->status))
            return error_copy(error, &one->failure);
    }
    return ICEPIN_OK;
}

static bool may_serve(const Survey *survey, const IndexView *view) {
    const Column *key = view->shape.keys.items;
    const Filter *filter = &survey->spec->filter;
    for (size_t i = 0; i < filter->column_count; i++)
        if (filter->columns[i].field.id == key->field.id)
            return true;
    return survey->hint->name || columns_find(survey->keys, key) < survey->keys.count;
}

static icepin_status put_part_files(const IndexView *view, const IndexPart *part, Arena *arena,
                                    Buffer *paths, icepin_error *error) {
    const char *files[] = {part->tracking_file, part->coverage_file};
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

static icepin_status open_parts_ahead(const Survey *survey, Arena *arena, icepin_error *error) {
    const IndexViews *views = survey->views;
    Io io = {survey->table->context, survey->spec->io.counters, .tail_bytes = INDEX_TAIL_BYTES};
    Buffer paths = {.allocator = arena->allocator};
    icepin_status status;
    for (size_t i = 0; i < views->count; i++)
        if (storage_is_remote(io.context, views->items[i].ref.location) &&
            may_serve(survey, &views->items[i]))
            TRY_OR_DONE(put_likely_files(&views->items[i], arena, &paths, error));
    status = storage_open_ahead(io, BUFFER_ITEMS(&paths, const char *),
                                BUFFER_COUNT(&paths, const char *), error);
done:
    buffer_free(&paths);
    return status;
}

typedef struct Surveyor {
    const Survey *survey;
    Arena *arenas[2];
} Surveyor;

static icepin_status plan_table(const Survey *survey, Arena *arena, icepin_error *error) {
    return table_plan(survey->table, survey->spec->io, spec_pruning_filter(survey->spec),
                      survey->keys, arena, survey->plan, error);
}

static icepin_status survey_half(void *state, size_t half, size_t worker, icepin_error *error) {
    (void)worker;
    const Survey *survey = ((const Surveyor *)state)->survey;
    const ScanSpec *spec = survey->spec;
    Arena *arena = ((const Surveyor *)state)->arenas[half];
    if (half == 0)
        return plan_table(survey, arena, error);
    TRY(open_views(survey->table, spec->io, survey->hint, arena, survey->views, error));
    if (needs_other_indexes(survey))
        TRY(ask_other_indexes(survey, arena, error));
    return open_parts_ahead(survey, arena, error);
}

icepin_status survey_table(const Survey *survey, Arena *arena, icepin_error *error) {
    const TableState *table = survey->table;
    bool is_remote = table->metadata && storage_is_remote(table->context, table->folder);
    Arena own = {.allocator = arena->allocator};
    Surveyor surveyor = {survey, {arena, is_remote ? &own : arena}};
    icepin_status status = pool_for_each_among(&table->context->waiters, is_remote ? 2 : 1, 2,
                                               survey_half, &surveyor, error);
    arena_adopt(arena, &own);
    TRY(status);
    /* False statistics are rare, so the first plan does not wait to hear of them. */
    if (!false_stats_concern(survey->views->false_stats, &survey->spec->filter))
        return ICEPIN_OK;
    TRY(false_stats_mark(survey->views->false_stats, &survey->spec->filter, arena, error));
    return plan_table(survey, arena, error);
}
