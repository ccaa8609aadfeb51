#include "plan/reasons.h"

#include <inttypes.h>

#include "plan/bundle_scan.h"
#include "plan/fit.h"

static const IndexScan *scan_in(const AccessPath *path, const IndexView *view) {
    for (size_t i = 0; path && i < path->scan_count; i++)
        if (path->scans[i].view == view)
            return &path->scans[i];
    return NULL;
}

static void put_use(const PathChoice *choice, const AccessPath *path, const IndexView *view,
                    size_t file_count, Buffer *out) {
    size_t layers = 0;
    for (size_t i = 0; i < view->part_count; i++)
        layers += view->parts[i].part->is_layer;
    buffer_put_format(out, "used: it covers %zu of %zu data files",
                      file_count - view->uncovered_count, file_count);
    if (layers > 0)
        buffer_put_format(out, " with %zu layer%s", layers, layers == 1 ? "" : "s");
    buffer_put_format(
        out, ", and %s %zu rows%s%s\n",
        path->scan_count > 1 ? "with the others of an OR finds" : "finds",
        (size_t)access_path_count_rows(path), choice->also ? ", for one side of an AND" : "",
        path->is_covering && !choice->also ? ", with all the columns that are read" : "");
}

static bool fits_in_part(const IndexView *view, const Filter *filter, const FilterNode *node) {
    for (size_t i = 0; node->kind != FILTER_PREDICATE && i < node->operand_count; i++)
        if (fits_in_part(view, filter, &node->operands[i]))
            return true;
    return index_fits(view, filter, node);
}

void reason_put(const PathChoice *choice, const IndexView *view, const Filter *filter,
                size_t file_count, Buffer *out) {
    const AccessPath *tried = NULL;
    for (size_t i = choice->path_count; i-- > 0;)
        tried = scan_in(choice->paths[i], view) ? choice->paths[i] : tried;
    buffer_put_format(out, "index %s: ", view->ref.name);
    if (tried && !index_view_covers_any(view, file_count))
        buffer_put_format(out, "not used: it covers none of the %zu data files\n", file_count);
    else if (scan_in(choice->chosen, view) || scan_in(choice->also, view))
        put_use(choice, scan_in(choice->chosen, view) ? choice->chosen : choice->also, view,
                file_count, out);
    else if (tried && choice->chosen)
        buffer_put_text(out, "not used: another index is at least as cheap\n");
    else if (tried)
        buffer_put_format(out,
                          "not used: a scan is cheaper, since over %" PRIu64 " rows may match\n",
                          tried->most_hits);
    else if (fits_in_part(view, filter, &filter->root))
        buffer_put_text(out, "not used: it fits one side of an OR, and no index fits another\n");
    else if (view->shape.bundle)
        buffer_put_format(out, "not used: %s\n", bundle_scan_misfit(&view->shape).text);
    else
        buffer_put_format(out, "not used: the filter %s '%s'%s\n",
                          !index_cost_of(view, 0, PREDICATE_LESS) ? "asks for no given values of"
                                                                  : "sets no limit on",
                          view->shape.keys.items->field.name,
                          view->shape.keys.count > 1 && index_cost_of(view, 1, PREDICATE_IN)
                              ? " or its other key columns"
                              : ", which its key starts with");
}
