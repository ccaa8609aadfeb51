#include "plan/planner.h"

#include "plan/fit.h"
#include "plan/reasons.h"

/* A second path is worth this many entries for each row that it might spare the fetching of. */
enum { ENTRIES_PER_FETCH = 2048, FEWEST_TO_INTERSECT = 4 };

typedef struct Planner {
    const ScanSpec *spec;
    const IndexHint *hint;
    FilePlan *plan;
    Arena *arena;

    bool is_insisted;   /* On the one index, at any cost. */
    const bool *wanted; /* The tasks to keep, or NULL for all. */
    IndexViews views;
    PathChoice choice;
    IndexView *culprit; /* After a failure. */
} Planner;

static size_t first_that_fits(const Planner *planner, const FilterNode *node) {
    size_t i = 0;
    while (i < planner->views.count &&
           !index_fits(&planner->views.items[i], &planner->spec->filter, node))
        i++;
    return i;
}

/* Whether all the indexes together can answer a node. If so, and `parts` is not NULL, this gives
 * each its parts: it has an array of FilterNode for each index. */
static bool assign_to_indexes(const Planner *planner, const FilterNode *node, Buffer *parts) {
    size_t view = first_that_fits(planner, node);
    if (view < planner->views.count && parts)
        buffer_put(&parts[view], node, sizeof *node);
    if (view < planner->views.count || node->operand_count == 0)
        return view < planner->views.count;
    for (const FilterNode *operand = node->operands; operand < node->operands + node->operand_count;
         operand++) {
        if (node->kind == FILTER_AND && assign_to_indexes(planner, operand, NULL))
            return !parts || assign_to_indexes(planner, operand, parts);
        if (node->kind == FILTER_OR && !assign_to_indexes(planner, operand, parts))
            return false;
    }
    return node->kind == FILTER_OR;
}

/* In entries read. */
static uint64_t cost_of(const AccessPath *path) {
    enum { FETCHING = 4, OPENING_A_FILE = 16 << 10 };
    uint64_t found =
        path->is_covering ? path->estimate : path->estimate * FETCHING + OPENING_A_FILE;
    return found + path->uncovered_rows + path->uncovered_files * 2 * OPENING_A_FILE;
}

/* A probe needs no planning at each run, and keeps hash tables of the files that its index does not
 * cover. So it beats any search, unless its index was made before the table had rows. */
static bool is_cheaper(const AccessPath *a, const AccessPath *b) {
    bool probes_a = a->is_probed && a->scans->view->freshest,
         probes_b = b->is_probed && b->scans->view->freshest;
    return probes_a != probes_b ? probes_a : cost_of(a) < cost_of(b);
}

static icepin_status add_path(Planner *planner, IndexScan *scans, size_t scan_count,
                              icepin_error *error) {
    AccessPath *path;
    if (planner->choice.path_count == COUNT_OF(planner->choice.paths))
        return ICEPIN_OK;
    for (size_t i = 0; i < scan_count; i++) {
        planner->culprit = scans[i].view;
        if (!scans[i].view->covers)
            TRY((planner->plan->identity ? index_view_cover_cached : index_view_cover)(
                scans[i].view, planner->spec, planner->plan, planner->arena, error));
    }
    TRY(ARENA_NEW(planner->arena, path, 1, error));
    *path = (AccessPath){scans, scan_count};
    TRY(access_path_plan(path, planner->spec, planner->plan, planner->is_insisted, planner->arena,
                         &planner->culprit, error));
    size_t place = planner->choice.path_count++;
    for (; place > 0 && is_cheaper(path, planner->choice.paths[place - 1]); place--)
        planner->choice.paths[place] = planner->choice.paths[place - 1];
    planner->choice.paths[place] = path;
    return ICEPIN_OK;
}

static icepin_status make_scans(const Planner *planner, const Buffer *parts, IndexScan *scans,
                                size_t *count, icepin_error *error) {
    for (size_t i = 0; i < planner->views.count; i++) {
        FilterNode any = {.kind = FILTER_OR};
        TRY(BUFFER_KEEP(&parts[i], planner->arena, any.operands, any.operand_count, error));
        if (any.operand_count > 0)
            scans[(*count)++] = (IndexScan){&planner->views.items[i], any};
    }
    return ICEPIN_OK;
}

/* For an OR that no one index answers. */
static icepin_status add_union(Planner *planner, const FilterNode *node, icepin_error *error) {
    Buffer *parts;
    IndexScan *scans;
    size_t scan_count = 0;
    TRY(ARENA_NEW(planner->arena, parts, planner->views.count, error));
    TRY(ARENA_NEW(planner->arena, scans, planner->views.count, error));
    for (size_t i = 0; i < planner->views.count; i++)
        parts[i].allocator = planner->arena->allocator;
    assign_to_indexes(planner, node, parts);
    icepin_status status = make_scans(planner, parts, scans, &scan_count, error);
    for (size_t i = 0; i < planner->views.count; i++)
        buffer_free(&parts[i]);
    TRY(status);
    return add_path(planner, scans, scan_count, error);
}

static icepin_status list_paths(Planner *planner, icepin_error *error) {
    const Filter *filter = &planner->spec->filter;
    const FilterNode *root = &filter->root,
                     *terms = root->kind == FILTER_AND ? root->operands : root;
    for (size_t i = 0; i < planner->views.count; i++) {
        IndexView *view = &planner->views.items[i];
        IndexScan *scan;
        if (!view->table || !(planner->is_insisted || index_fits(view, filter, root)))
            continue;
        TRY(ARENA_NEW(planner->arena, scan, 1, error));
        *scan = (IndexScan){view, *root};
        TRY(add_path(planner, scan, 1, error));
    }
    for (size_t i = 0; i < (root->kind == FILTER_AND ? root->operand_count : 1); i++)
        if (first_that_fits(planner, &terms[i]) == planner->views.count &&
            assign_to_indexes(planner, &terms[i], NULL))
            TRY(add_union(planner, &terms[i], error));
    return ICEPIN_OK;
}

static bool may_help(const AccessPath *chosen, const AccessPath *other) {
    uint64_t hits = access_path_count_rows(chosen);
    if (chosen->is_covering || chosen->finds_blocks || hits < FEWEST_TO_INTERSECT ||
        other->estimate > hits * ENTRIES_PER_FETCH)
        return false;
    const IndexView *a = chosen->scans->view, *b = other->scans->view;
    bool is_other_kind = a->shape.type != b->shape.type && (a->shape.bundle || b->shape.bundle);
    return chosen->scan_count > 1 || other->scan_count > 1 || is_other_kind ||
           !column_is_same(a->shape.row_keys.items, b->shape.row_keys.items);
}

static bool covers_any(const AccessPath *path, const FilePlan *plan) {
    return plan->count > 0 ? path->uncovered_files < plan->count
                           : index_view_covers_any(path->scans->view, 0);
}

/* Takes the cheapest path whose hits are few enough, and one more if that may narrow them. */
static icepin_status take_paths(Planner *planner, Narrowing *out, icepin_error *error) {
    PathChoice *choice = &planner->choice;
    for (size_t i = 0; i < choice->path_count && !choice->also; i++) {
        AccessPath *path = choice->paths[i];
        bool is_whole;
        if (!covers_any(path, planner->plan) || (choice->chosen && !may_help(choice->chosen, path)))
            continue;
        TRY(access_path_run(path, planner->arena, &is_whole, &planner->culprit, error));
        if (is_whole)
            *(choice->chosen ? &choice->also : &choice->chosen) = path;
    }
    if (!choice->chosen && !planner->wanted) {
        out->uncovered_count = choice->path_count > 0 ? choice->paths[0]->uncovered_files : 0;
        return ICEPIN_OK;
    }
    return access_path_apply(choice->chosen, choice->also, planner->wanted, planner->arena,
                             planner->plan, &out->uncovered_count, &planner->culprit, error);
}

static void free_paths(PathChoice *choice, const AccessPath *kept) {
    for (size_t i = 0; i < choice->path_count; i++)
        if (choice->paths[i] != kept)
            access_path_free(choice->paths[i]);
    *choice = (PathChoice){0};
}

/* An index that fails is closed, and planning starts over without it. */
static icepin_status narrow(Planner *planner, Narrowing *out, icepin_error *error) {
    PathChoice *choice = &planner->choice;
    size_t file_count = planner->plan->count;
    icepin_error failure = {ICEPIN_OK};
    while (list_paths(planner, &failure) != ICEPIN_OK ||
           take_paths(planner, out, &failure) != ICEPIN_OK) {
        free_paths(choice, NULL);
        if (!index_failure_is_own(failure.status))
            return error_copy(error, &failure);
        TRY(index_give_up(planner->culprit, planner->hint, &failure, error));
    }
    for (size_t i = 0; planner->hint->reasons && i < planner->views.count; i++)
        if (planner->views.items[i].table)
            reason_put(choice, &planner->views.items[i], &planner->spec->filter, file_count,
                       planner->hint->reasons);
    out->could_narrow = choice->path_count > 0 || failure.status != ICEPIN_OK;
    out->path = (AccessPath *)choice->chosen;
    out->index = choice->chosen ? choice->chosen->scans->view->ref.name : NULL;
    free_paths(choice, out->path);
    return ICEPIN_OK;
}

icepin_status planner_narrow(const PlanRequest *request, Arena *arena, FilePlan *plan,
                             Narrowing *out, icepin_error *error) {
    IndexViews views;
    TRY(plan_files_and_indexes(request, arena, plan, &views, error));
    return planner_narrow_through(request, views, arena, plan, out, error);
}

icepin_status planner_narrow_with(const PlanRequest *request, IndexViews views, Arena *arena,
                                  FilePlan *plan, Narrowing *out, icepin_error *error) {
    Planner planner = {
        request->spec, request->hint, plan, arena, .is_insisted = request->hint->name,
        .views = views};
    /* A filter that no row can pass has lost its columns, and any index serves it. */
    return request->spec->filter.root.kind == FILTER_FALSE ? ICEPIN_OK
                                                           : narrow(&planner, out, error);
}

icepin_status planner_narrow_through(const PlanRequest *request, IndexViews views, Arena *arena,
                                     FilePlan *plan, Narrowing *out, icepin_error *error) {
    icepin_status status = planner_narrow_with(request, views, arena, plan, out, error);
    index_views_close(views);
    return status;
}

/* Its view is NULL if no index fits. */
static AccessPath guess_cheapest(const PlanRequest *request, const FilePlan *plan, IndexViews views,
                                 IndexScan *scans) {
    AccessPath best = {&scans[views.count], 1};
    for (size_t i = 0; i < views.count; i++) {
        AccessPath path = {&scans[i], 1};
        scans[i].view = &views.items[i];
        if (index_count_matched(scans[i].view, request->keys) == 0)
            continue;
        access_path_guess(&path, request->spec, request->keys, plan);
        best = !best.scans->view || is_cheaper(&path, &best) ? path : best;
    }
    return best;
}

/* Only the chosen index has its files opened, so the others hold nothing. */
icepin_status planner_prepare(const PlanRequest *request, Arena *arena, FilePlan *plan,
                              PreparedPlan *out, icepin_error *error) {
    IndexViews views;
    IndexScan *scans;
    TRY(plan_files_and_indexes(request, arena, plan, &views, error));
    if (plan->count > MOST_FILES)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a lookup in more than 2^%d data files is not supported", 64 - POSITION_BITS);
    if (request->hint->name && index_count_matched(views.items, request->keys) == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the index '%s' cannot be used: the lookup does not ask for given values of "
                    "'%s', which its key starts with",
                    request->hint->name, views.items->shape.row_keys.items->field.name);
    TRY(ARENA_NEW(arena, scans, views.count + 1, error));
    for (icepin_error failure;;) {
        AccessPath best = guess_cheapest(request, plan, views, scans);
        *out = (PreparedPlan){best.scans->view, best.is_probed, request->hint, views.false_stats};
        if (!out->view)
            return ARENA_NEW(arena, out->view, 1, error);
        if (index_view_cover(out->view, request->spec, plan, arena, &failure) == ICEPIN_OK)
            return ICEPIN_OK;
        TRY(index_give_up(out->view, request->hint, &failure, error));
    }
}

icepin_status planner_narrow_prepared(const PreparedPlan *prepared, const ScanSpec *spec,
                                      const bool *wanted, Arena *arena, FilePlan *plan,
                                      Narrowing *out, icepin_error *error) {
    Planner planner = {spec,
                       prepared->hint,
                       plan,
                       arena,
                       .is_insisted = true,
                       .wanted = wanted,
                       .views.items = prepared->view};
    for (size_t i = 0; i < plan->count; i++)
        planner.views.count |= wanted[i] && index_view_part_of(prepared->view, i);
    planner.views.count &= index_fits(prepared->view, &spec->filter, &spec->filter.root);
    return narrow(&planner, out, error);
}

void narrowing_free(Narrowing *narrowing) {
    if (narrowing->path)
        access_path_free(narrowing->path);
}
