#include "search/recall.h"

#include "base/advice.h"
#include "index/vectors/route.h"
#include "search/picked.h"
#include "search/queries.h"

enum { MOST_QUERIES = 200 };

/* A sample of that size falls so far below the usual recall hardly ever by chance. */
static const double low_recall = 0.92;

typedef struct Place {
    const char *file;
    uint64_t position;
} Place;

typedef struct RecallTest {
    const IndexView *view;
    const FilePlan *plan;
    Arena arena;
    Ranking sampled;
    Search search;
    Buffer numbers;
    Place places[MOST_QUERIES]; /* Of the queries. */
    SearchResult exact;
    SearchResult found;
} RecallTest;

static void recall_test_free(RecallTest *test) {
    listing_free(&test->exact.listing);
    listing_free(&test->found.listing);
    buffer_free(&test->numbers);
    arena_free(&test->arena);
}

static Place place_of(const FilePlan *plan, uint64_t row) {
    return (Place){plan->tasks[row_file(row)].file->path, row_position(row)};
}

static bool is_same_place(Place a, Place b) {
    return a.position == b.position && strcmp(a.file, b.file) == 0;
}

/* It may be there twice, if its file is listed twice. */
static bool is_among(Place place, const Place *places, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_same_place(place, places[i]))
            return true;
    return false;
}

static icepin_status sample_covered_rows(RecallTest *test, icepin_error *error) {
    uint64_t total = test->view->covered_rows, start = 0;
    size_t count = MIN(total, MOST_QUERIES), *done = &test->sampled.count;
    TRY(ARENA_NEW(&test->arena, test->sampled.rows, count, error));
    for (size_t task = 0; task < test->plan->count; task++) {
        uint64_t end = start + (index_view_part_of(test->view, task)
                                    ? (uint64_t)test->plan->tasks[task].file->record_count
                                    : 0),
                 row;
        for (; *done < count && (row = row_sampled(total, count, *done)) < end; ++*done)
            test->sampled.rows[*done].row = row_make(task, row - start);
        start = end;
    }
    return ICEPIN_OK;
}

/* They all differ, since one that many rows share is easy, and would crowd out the others. */
static icepin_status take_queries(void *state, const Vector *rows, PickedMatches matches,
                                  icepin_error *error) {
    RecallTest *test = state;
    Near *near = &test->search.near;
    for (const PickedMatch *match = matches.items; match < matches.items + matches.count; match++) {
        size_t length = near->dimensions;
        TRY(buffer_resize(&test->numbers, (near->count + 1) * length * sizeof(float), error));
        float *query = BUFFER_ITEMS(&test->numbers, float) + near->count * length;
        if (embedding_read(near->metric, rows->children, match->row, length, query) != FLAW_NONE ||
            embeddings_include(BUFFER_ITEMS(&test->numbers, float), near->count, length, query,
                               length))
            continue;

        test->places[near->count++] = place_of(test->plan, test->sampled.rows[match->rank].row);
    }
    near->numbers = BUFFER_ITEMS(&test->numbers, float);
    return ICEPIN_OK;
}

/* Takes the rows of a query from the front of the ranking, without the query's own. */
static size_t take_neighbours(SearchResult *result, size_t query, Place own,
                              Place out[RECALL_ROWS]) {
    size_t count = 0;
    for (Ranking *left = &result->ranking; left->count > 0 && left->rows->query == query;
         left->rows++, left->count--) {
        Place place = place_of(&result->plan, left->rows->row);
        if (count < RECALL_ROWS && !is_same_place(place, own))
            out[count++] = place;
    }
    return count;
}

static double compare(RecallTest *test) {
    size_t wanted = 0, hits = 0;
    for (size_t query = 0; query < test->search.near.count; query++) {
        Place exact[RECALL_ROWS], found[RECALL_ROWS];
        size_t exact_count = take_neighbours(&test->exact, query, test->places[query], exact),
               found_count = take_neighbours(&test->found, query, test->places[query], found);
        wanted += exact_count;
        for (size_t i = 0; i < exact_count; i++)
            hits += is_among(exact[i], found, found_count);
    }
    return wanted > 0 ? (double)hits / (double)wanted : 1;
}

static icepin_status find_dimensions(RecallTest *test, const IndexPart *part, Io io,
                                     icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    const Model *model;
    ModelFile file;
    TRY(index_view_model(test->view, part, io, &test->arena, &file, error));
    TRY(model_pin(file, test->view->shape.metric, &pin, &model, error));
    test->search.near.dimensions = model->dimensions;
    return ICEPIN_OK;
}

icepin_status recall_measure(const IndexView *view, const ScanSpec *spec, const FilePlan *plan,
                             icepin_verify_report *report, icepin_error *error) {
    icepin_context *context = spec->io.context;
    SCOPED(recall_test_free)
    RecallTest test = {view, plan, {&context->allocator}, .numbers.allocator = &context->allocator};
    Near *near = &test.search.near;
    ScanSpec reading = *spec;
    Picked picked;
    test.search = (Search){
        *view->shape.row_keys.items, true, {.has_metric = true, .metric = view->shape.metric}};
    reading.columns = view->shape.row_keys;
    if (!index_view_find_model(view))
        return ICEPIN_OK;
    TRY(find_dimensions(&test, index_view_find_model(view), spec->io, error));
    TRY(sample_covered_rows(&test, error));
    TRY(picked_make(plan->tasks, test.sampled, &test.arena, &picked, error));
    TRY(picked_read(&picked, &reading, take_queries, &test, error));
    if (near->count == 0)
        return ICEPIN_OK;

    SearchRequest request = {
        view->table,     spec,      &(IndexHint){.name = view->ref.name}, &test.search,
        RECALL_ROWS + 1, UINT64_MAX};
    TRY(search_run(&request, &test.arena, &test.exact, error));
    near->recall = USUAL_RECALL;
    TRY(search_run(&request, &test.arena, &test.found, error));
    report->recall_queries = near->count;
    report->recall = compare(&test);
    if (report->recall < low_recall)
        context_warn(context,
                     "the index '%s' finds only %.2f of the nearest rows; %s trains it again on "
                     "the table's current vectors",
                     view->ref.name, report->recall,
                     advice(context->front_end, ADVICE_INDEX_REBUILD));
    return ICEPIN_OK;
}
