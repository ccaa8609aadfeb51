/* The options and the columns of a scan with a search. Its result has the table's columns, and
 * those that the ranking adds: _score or _distance, and _key for a batch of queries. */
#include "query/scan.h"

static const Column score_column = {{"_score", FIELD_ID_SCORE, true, {TYPE_FLOAT}}};
static const Column distance_column = {{"_distance", FIELD_ID_DISTANCE, true, {TYPE_FLOAT}}};

static icepin_status check_options(const icepin_scan_options *options, icepin_error *error) {
    if (options->keys || options->order_by_count > 0 || options->unordered)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search gives its best rows first, and takes no keys and no other order");
    if (options->limit && *options->limit > MOST_SEARCH_LIMIT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search gives at most %d rows; for more, use a scan with a filter",
                    MOST_SEARCH_LIMIT);
    return ICEPIN_OK;
}

/* The columns that come from the ranking and not from a file: the score or distance, and _key. */
static Columns list_own_columns(const Search *search, Column room[2]) {
    room[0] = search->is_by_vectors ? distance_column : score_column;
    room[1] = key_number_column;
    return (Columns){room, 1 + search->near.is_batch};
}

static const Column *find_own(Columns own, const char *name) {
    for (size_t i = 0; i < own.count; i++)
        if (texts_equal(name, own.items[i].field.name))
            return &own.items[i];
    return NULL;
}

static icepin_status bind_read_columns(icepin_scan *scan, const icepin_scan_options *options,
                                       Columns own, icepin_error *error) {
    const char **names;
    size_t count = 0;
    for (size_t i = 0; options->column_count == 0 && i < own.count; i++)
        if (field_child(scan->spec.schema, own.items[i].field.name))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the table has a column %s of its own, which clashes with the search's; "
                        "list the columns that you want",
                        own.items[i].field.name);
    TRY(ARENA_NEW(&scan->arena, names, options->column_count, error));
    for (size_t i = 0; i < options->column_count; i++) {
        names[count] = options->columns ? options->columns[i] : NULL;
        count += !find_own(own, names[count]);
    }
    return count > 0 || options->column_count == 0
               ? columns_named(scan->spec.schema, names, count, &scan->arena, &scan->spec.columns,
                               error)
               : ICEPIN_OK;
}

/* The ranking's columns stand where they are named, and otherwise last. */
static icepin_status bind_result(icepin_scan *scan, const icepin_scan_options *options, Columns own,
                                 icepin_error *error) {
    Columns read = scan->spec.columns;
    size_t named = options->column_count > 0 ? options->column_count : read.count;
    Column *items;
    TRY(ARENA_NEW(&scan->arena, items, named + own.count, error));
    Columns result = {items, 0};
    for (; result.count < named; result.count++) {
        const Column *ranked =
            options->column_count > 0 ? find_own(own, options->columns[result.count]) : NULL;
        if (ranked && columns_find(result, ranked) < result.count)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s' is named twice",
                        ranked->field.name);
        items[result.count] = ranked ? *ranked : *read.items++;
    }
    for (size_t i = 0; i < own.count; i++)
        if (columns_find(result, &own.items[i]) == result.count)
            items[result.count++] = own.items[i];
    return columns_schema(result, &scan->arena, &scan->schema, error);
}

icepin_status scan_bind_search(icepin_scan *scan, const icepin_scan_options *options,
                               icepin_error *error) {
    Column room[2];
    TRY(check_options(options, error));
    TRY(search_bind(scan->context, scan->spec.schema, options->search, &scan->arena, &scan->search,
                    error));
    scan->limit = options->limit ? *options->limit : USUAL_SEARCH_LIMIT;
    if (scan->limit * scan->search.near.count > MOST_BATCH_ROWS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a batch of queries gives at most %d rows in all", MOST_BATCH_ROWS);
    scan->partition_count = 1;
    scan->has_all_columns = false;
    Columns own = list_own_columns(&scan->search, room);
    TRY(bind_read_columns(scan, options, own, error));
    return bind_result(scan, options, own, error);
}
