/* A scan's plan in words. */
#include <inttypes.h>

#include "query/scan.h"
#include "scan/pack.h"

enum { LONGEST_FILTER = 400 };

static void put_query(const icepin_scan *scan, Buffer *out) {
    const TableState *table = scan->table;
    buffer_put_format(out, "source: %s", table ? table->name : "a partition");
    if (table && table->snapshot)
        buffer_put_format(out, ", snapshot %" PRId64, table->snapshot->id);
    buffer_put_text(out, "\ncolumns: ");
    for (size_t i = 0; i < scan->schema.child_count; i++)
        buffer_put_format(out, "%s%s", i ? ", " : "", scan->schema.children[i].name);
    buffer_put_text(out, "\nfilter: ");
    size_t start = out->size;
    filter_format(&scan->spec.filter, out);
    if (out->size > start + LONGEST_FILTER) {
        for (out->size = start + LONGEST_FILTER; out->size > start && out->data[out->size] != ' ';)
            out->size--;
        buffer_put_text(out, " ...");
    }
    buffer_put_byte(out, '\n');
    if (scan->ordering.columns.count > 0) {
        buffer_put_text(out, "order: ");
        ordering_format(&scan->ordering, out);
        buffer_put_byte(out, '\n');
    }
    const Near *near = &scan->search.near;
    if (scan->search.is_by_vectors)
        buffer_put_format(out, "search: %zu quer%s on %s, by the metric %s, %s\n", near->count,
                          near->count == 1 ? "y" : "ies", scan->search.column.field.name,
                          metric_name(scan->found.metric),
                          scan->narrowing.index ? "approximate" : "exact");
    else if (scan_is_search(scan))
        buffer_put_format(out, "search: %zu words on %s, by BM25\n", scan->search.words.count,
                          scan->search.column.field.name);
    if (scan->limit != UINT64_MAX)
        buffer_put_format(out, "limit: %" PRIu64 "\n", scan->limit);
    if (scan->spec.no_pruning)
        buffer_put_text(out, "pruning: off\n");
}

static void put_files(const icepin_scan *scan, Buffer *out) {
    const FileTally *tally = &scan->plan.tally;
    if (scan->table->metadata)
        buffer_put_format(out,
                          "manifests: %" PRIu64 " of %" PRIu64
                          " read; the others are empty or ruled out by partition summaries\n",
                          tally->manifests - tally->manifests_pruned, tally->manifests);
    buffer_put_format(out,
                      "data files: %" PRIu64 " of %" PRIu64 " left; ruled out %" PRIu64
                      " by partition values, %" PRIu64 " by column bounds\n",
                      tally->files - tally->by_partition - tally->by_bounds, tally->files,
                      tally->by_partition, tally->by_bounds);
    if (tally->delete_files > 0)
        buffer_put_format(out, "delete files: %" PRIu64 "\n", tally->delete_files);
    buffer_put(out, scan->index_reasons.data, scan->index_reasons.size);
    if (scan->index_reasons.size == 0)
        buffer_put_format(out, "index: not used: %s\n",
                          scan->spec.filter.root.kind == FILTER_TRUE && !scan_is_search(scan)
                              ? "there is no filter"
                              : "there is none, or none is wanted");
    if (scan->selected.files > 0)
        buffer_put_format(
            out,
            "best rows: %zu, after a search of %zu of %zu data files; the bounds of the "
            "others rule them out\n",
            scan->selected.rows, scan->selected.files_read, scan->selected.files);
}

static void put_row_groups(const PruneTally *tally, Buffer *out) {
    uint64_t pruned =
        tally->by_statistics + tally->by_dictionary + tally->by_bloom_filter + tally->by_page_index;
    if (tally->groups == 0)
        return;
    buffer_put_format(out,
                      "row groups: %" PRIu64 " of %" PRIu64 " left; ruled out %" PRIu64
                      " by statistics, %" PRIu64 " by dictionaries, %" PRIu64
                      " by bloom filters, %" PRIu64 " by the page index\n",
                      tally->groups - pruned, tally->groups, tally->by_statistics,
                      tally->by_dictionary, tally->by_bloom_filter, tally->by_page_index);
    buffer_put_format(out, "pages: ruled out %" PRIu64 " rows by the page index\n",
                      tally->rows_by_page_index);
}

static void put_partition(size_t number, Splits splits, Buffer *out) {
    uint64_t rows = 0;
    size_t files = 0;
    for (size_t i = 0; i < splits.count; i++) {
        rows += row_ranges_size(splits.items[i].content.rows);
        files += i == 0 || splits.items[i].task != splits.items[i - 1].task;
    }
    buffer_put_format(out, "partition %zu: %" PRIu64 " bytes, %" PRIu64 " rows, %zu files\n",
                      number, splits_stored_bytes(splits), rows, files);
}

icepin_status icepin_scan_explain(icepin_scan *scan, const char **out, icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = &scan->context->allocator};
    TRY(scan_split(scan, error));
    put_query(scan, &text);
    if (scan->table)
        put_files(scan, &text);
    put_row_groups(&scan->tally, &text);
    for (size_t i = 0; i < scan->partition_count; i++)
        put_partition(i, scan->partitions[i], &text);
    return scan_keep_text(scan, &text, out, error);
}
