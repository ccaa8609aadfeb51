#include "plan/planner.h"

#include <inttypes.h>

#include "index/read/hits.h"

/* A second path is worth this many entries for each row that it might spare the fetching of. */
enum { ENTRIES_PER_FETCH = 2048, FEWEST_TO_INTERSECT = 4, MOST_PATHS = 16 };

typedef struct Planner {
    const ScanSpec *spec;
    const IndexHint *hint;
    FilePlan *plan;
    Arena *arena;
    IndexViews views;
    AccessPath *paths[MOST_PATHS]; /* The cheapest first. */
    size_t path_count;
    const AccessPath *chosen;
    const AccessPath *also;
    IndexView *culprit;
} Planner;

static bool orders_by(const IndexView *view, const Filter *filter, const Predicate *predicate) {
    const IndexShape *shape = &view->shape;
    int32_t id = filter->columns[predicate->column].field.id;
    if (shape->kind == INDEX_BUCKET && predicate->op != PREDICATE_IN &&
        predicate->op != PREDICATE_IS_NULL)
        return false;
    if (predicate->op == PREDICATE_LIKE && predicate->like->prefix.size == 0)
        return false;
    for (size_t i = 0; i < (shape->kind == INDEX_HILBERT ? shape->keys.count : 1); i++)
        if (shape->keys.items[i].field.id == id)
            return true;
    return false;
}

/* Whether the order of an index brings together the entries that pass a node. */
static bool fits(const IndexView *view, const Filter *filter, const FilterNode *node) {
    if (!view->table || node->kind == FILTER_PREDICATE)
        return view->table && orders_by(view, filter, &node->predicate);
    size_t fitting = 0;
    for (size_t i = 0; i < node->operand_count; i++)
        fitting += fits(view, filter, &node->operands[i]);
    return fitting > 0 && (node->kind == FILTER_AND || fitting == node->operand_count);
}

static size_t first_that_fits(const Planner *planner, const FilterNode *node) {
    size_t i = 0;
    while (i < planner->views.count &&
           !fits(&planner->views.items[i], &planner->spec->filter, node))
        i++;
    return i;
}

/* Whether all the indexes together can answer a node. If so, and `parts` is not NULL, this deals
 * its parts out to them: it has an array of FilterNode for each index. */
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
static icepin_status add_path(Planner *planner, IndexScan *scans, size_t scan_count,
                              icepin_error *error) {
    AccessPath *path;
    if (planner->path_count == MOST_PATHS)
        return ICEPIN_OK;
    for (size_t i = 0; i < scan_count; i++) {
        planner->culprit = scans[i].view;
        if (!scans[i].view->covers)
            TRY(index_view_cover(scans[i].view, planner->spec, planner->plan, planner->arena,
                                 error));
    }
    TRY(ARENA_NEW(planner->arena, path, 1, error));
    *path = (AccessPath){scans, scan_count};
    TRY(access_path_plan(path, planner->spec, planner->plan, planner->hint->name, planner->arena,
                         &planner->culprit, error));
    size_t place = planner->path_count++;
    for (; place > 0 && cost_of(planner->paths[place - 1]) > cost_of(path); place--)
        planner->paths[place] = planner->paths[place - 1];
    planner->paths[place] = path;
    return ICEPIN_OK;
}

static icepin_status make_scans(const Planner *planner, const Buffer *parts, IndexScan *scans,
                                size_t *count, icepin_error *error) {
    for (size_t i = 0; i < planner->views.count; i++) {
        FilterNode any = {.kind = FILTER_OR, .operand_count = BUFFER_COUNT(&parts[i], FilterNode)};
        TRY(buffer_status(&parts[i], error));
        TRY(ARENA_COPY(planner->arena, any.operands, parts[i].data, any.operand_count, error));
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
        if (!planner->hint->name && !fits(view, filter, root))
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
    uint64_t hits = hits_in(&chosen->hits).count;
    if (chosen->is_covering || hits < FEWEST_TO_INTERSECT ||
        other->estimate > hits * ENTRIES_PER_FETCH)
        return false;
    const IndexView *a = chosen->scans->view, *b = other->scans->view;
    return chosen->scan_count > 1 || other->scan_count > 1 ||
           a->shape.keys.items->field.id != b->shape.keys.items->field.id;
}

static bool covers_any(const AccessPath *path, const FilePlan *plan) {
    return plan->count > 0 ? path->uncovered_files < plan->count
                           : index_view_covers_any(path->scans->view, 0);
}

/* Takes the cheapest path whose hits are not too many, and then one more if that may narrow them.
 */
static icepin_status take_paths(Planner *planner, Narrowing *out, icepin_error *error) {
    for (size_t i = 0; i < planner->path_count && !planner->also; i++) {
        AccessPath *path = planner->paths[i];
        bool is_whole;
        if (!covers_any(path, planner->plan) ||
            (planner->chosen && !may_help(planner->chosen, path)))
            continue;
        TRY(access_path_run(path, planner->arena, &is_whole, &planner->culprit, error));
        if (is_whole)
            *(planner->chosen ? &planner->also : &planner->chosen) = path;
    }
    if (!planner->chosen) {
        out->uncovered_count = planner->path_count > 0 ? planner->paths[0]->uncovered_files : 0;
        return ICEPIN_OK;
    }
    return access_path_apply(planner->chosen, planner->also, NULL, planner->arena, planner->plan,
                             &out->uncovered_count, &planner->culprit, error);
}

static const IndexScan *scan_in(const AccessPath *path, const IndexView *view) {
    for (size_t i = 0; path && i < path->scan_count; i++)
        if (path->scans[i].view == view)
            return &path->scans[i];
    return NULL;
}

static void put_use(const Planner *planner, const AccessPath *path, const IndexView *view,
                    size_t file_count, Buffer *out) {
    size_t layers = 0;
    for (size_t i = 0; i < view->part_count; i++)
        layers += view->parts[i].part->is_layer;
    buffer_put_format(out, "used: it covers %zu of %zu data files",
                      file_count - view->uncovered_count, file_count);
    if (layers > 0)
        buffer_put_format(out, " with %zu layer%s", layers, layers == 1 ? "" : "s");
    buffer_put_format(out, ", and %s %zu rows%s%s\n",
                      path->scan_count > 1 ? "with the others of an OR finds" : "finds",
                      hits_in(&path->hits).count, planner->also ? ", for one side of an AND" : "",
                      path->is_covering && !planner->also ? ", with all the columns that are read"
                                                          : "");
}

static bool fits_in_part(const IndexView *view, const Filter *filter, const FilterNode *node) {
    for (size_t i = 0; node->kind != FILTER_PREDICATE && i < node->operand_count; i++)
        if (fits_in_part(view, filter, &node->operands[i]))
            return true;
    return fits(view, filter, node);
}

static void put_reason(const Planner *planner, const IndexView *view, size_t file_count,
                       Buffer *out) {
    const AccessPath *tried = NULL;
    for (size_t i = planner->path_count; i-- > 0;)
        tried = scan_in(planner->paths[i], view) ? planner->paths[i] : tried;
    buffer_put_format(out, "index %s: ", view->ref.name);
    if (tried && !index_view_covers_any(view, file_count))
        buffer_put_format(out, "not used: it covers none of the %zu data files\n", file_count);
    else if (scan_in(planner->chosen, view) || scan_in(planner->also, view))
        put_use(planner, scan_in(planner->chosen, view) ? planner->chosen : planner->also, view,
                file_count, out);
    else if (tried && planner->chosen)
        buffer_put_text(out, "not used: another index is at least as cheap\n");
    else if (tried)
        buffer_put_format(out,
                          "not used: a scan is cheaper, since over %" PRIu64 " rows may match\n",
                          tried->most_hits);
    else if (fits_in_part(view, &planner->spec->filter, &planner->spec->filter.root))
        buffer_put_text(out, "not used: it fits one side of an OR, and no index fits another\n");
    else
        buffer_put_format(out, "not used: the filter %s '%s'%s\n",
                          view->shape.kind == INDEX_BUCKET ? "asks for no given values of"
                                                           : "sets no limit on",
                          view->shape.keys.items->field.name,
                          view->shape.kind == INDEX_HILBERT ? " or its other key columns"
                                                            : ", which its key starts with");
}

static void forget_paths(Planner *planner, const AccessPath *kept) {
    for (size_t i = 0; i < planner->path_count; i++)
        if (planner->paths[i] != kept)
            access_path_free(planner->paths[i]);
    planner->path_count = 0;
    planner->chosen = planner->also = NULL;
}

/* An index that fails is closed, and planning starts over without it. */
static icepin_status narrow(Planner *planner, Narrowing *out, icepin_error *error) {
    size_t file_count = planner->plan->count;
    icepin_error failure;
    while (list_paths(planner, &failure) != ICEPIN_OK ||
           take_paths(planner, out, &failure) != ICEPIN_OK) {
        forget_paths(planner, NULL);
        if (!index_failure_is_own(failure.status))
            return error_copy(error, &failure);
        TRY(index_give_up(planner->culprit, planner->hint, &failure, error));
    }
    for (size_t i = 0; planner->hint->reasons && i < planner->views.count; i++)
        if (planner->views.items[i].table)
            put_reason(planner, &planner->views.items[i], file_count, planner->hint->reasons);
    out->could_narrow = planner->path_count > 0;
    out->path = (AccessPath *)planner->chosen;
    out->index = planner->chosen ? planner->chosen->scans->view->ref.name : NULL;
    return ICEPIN_OK;
}

icepin_status narrow_plan(const TableState *table, ScanSpec *spec, const IndexHint *hint,
                          Arena *arena, FilePlan *plan, Narrowing *out, icepin_error *error) {
    Planner planner = {.spec = spec, .hint = hint, .plan = plan, .arena = arena};
    TRY(survey_table(&(Survey){table, spec, {0}, hint, plan, &planner.views}, arena, error));
    /* A filter that no row can pass has lost its columns, and any index serves it. */
    icepin_status status =
        spec->filter.root.kind == FILTER_FALSE ? ICEPIN_OK : narrow(&planner, out, error);
    forget_paths(&planner, out->path);
    for (size_t i = 0; i < planner.views.count; i++)
        index_view_close(&planner.views.items[i]);
    return status;
}

void narrowing_free(Narrowing *narrowing) {
    if (narrowing->path)
        access_path_free(narrowing->path);
}
