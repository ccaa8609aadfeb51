#include "search/corpus.h"

#include "index/terms/word_bundler.h"
#include "scan/pack.h"
#include "scan/split_loop.h"

static icepin_status make_queries(const Search *search, Arena *arena, BundleQuery **out,
                                  icepin_error *error) {
    const Interner *words = &search->words;
    TRY(ARENA_NEW(arena, *out, words->count + 1, error));
    for (size_t i = 0; i <= words->count; i++)
        (*out)[i] = (BundleQuery){i < words->count ? interner_get(words, i) : slice_of(""),
                                  .found.allocator = arena->allocator};
    return ICEPIN_OK;
}

icepin_status corpus_source_open(CorpusSource *source, const SearchRequest *request,
                                 icepin_error *error) {
    *source = (CorpusSource){request, PTHREAD_MUTEX_INITIALIZER,
                             .arena.allocator = &request->table->context->allocator};
    TRY(make_queries(request->search, &source->arena, &source->queries, error));
    source->query_count = request->search->words.count + 1;
    return ICEPIN_OK;
}

typedef struct PartFinder {
    CorpusSource *source;
    const IndexView *view;
} PartFinder;

static icepin_status find_in_part(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const PartFinder *finder = state;
    CorpusSource *source = finder->source;
    const PartView *part = &finder->view->parts[item];
    Arena arena = {.allocator = source->arena.allocator};
    BundleQuery *own = NULL;
    if (part->task_count == 0)
        return ICEPIN_OK;
    icepin_status status = make_queries(source->request->search, &arena, &own, error);
    if (status == ICEPIN_OK)
        status = bundles_find(&source->probers[item], &part->files, part->tasks, own,
                              source->query_count, &arena, error);
    LOCK_SCOPE(&source->mutex);
    arena_adopt(&source->arena, &arena);
    for (size_t i = 0; own && i < source->query_count; i++) {
        if (status == ICEPIN_OK)
            status = buffer_append(&source->queries[i].found, own[i].found.data, own[i].found.size,
                                   error);
        buffer_free(&own[i].found);
    }
    return status;
}

icepin_status corpus_add_index(CorpusSource *source, const IndexView *view, icepin_error *error) {
    TRY(ARENA_NEW(&source->arena, source->probers, view->part_count, error));
    source->prober_count = view->part_count;
    return index_view_for_each_part(view, find_in_part, &(PartFinder){source, view}, error);
}

typedef struct FileInverter {
    struct Inversion *shared;
    SplitReader reader;
    void *bundler;
    size_t task; /* Of the split at hand. */
} FileInverter;

typedef struct Inversion {
    CorpusSource *source;
    ScanSpec spec;
    Task *tasks;
    const size_t *numbers; /* Of those in the plan, or NULL if they are all of it. */
    Splits splits;
    FileInverter *workers;
} Inversion;

static icepin_status keep_bundle(void *state, Slice word, uint64_t start, Slice content,
                                 icepin_error *error) {
    const FileInverter *worker = state;
    CorpusSource *source = worker->shared->source;
    size_t query = source->query_count - 1;
    uint8_t *copy;
    interner_find(&source->request->search->words, word, &query);
    LOCK_SCOPE(&source->mutex);
    TRY(ARENA_NEW(&source->arena, copy, content.size + BUFFER_SLACK, error));
    Bundle bundle = {row_make(worker->task, start),
                     {memcpy(copy, content.data, content.size), content.size}};
    return buffer_append(&source->queries[query].found, &bundle, sizeof bundle, error);
}

static icepin_status invert_batch(void *state, SplitBatch *batch, icepin_error *error) {
    FileInverter *worker = state;
    const Vector *columns = batch->rows->children;
    for (size_t row = 0;;) {
        TRY(word_bundler_add(worker->bundler, &columns[0],
                             BUFFER_ITEMS(&columns[1].values, uint64_t), &row, error));
        if (row == batch->rows->length)
            return ICEPIN_OK;
        TRY(word_bundler_flush(worker->bundler, (BundleSink){keep_bundle, worker}, error));
    }
}

static icepin_status invert_split(void *state, size_t item, size_t number, icepin_error *error) {
    Inversion *shared = state;
    const Search *search = shared->source->request->search;
    const Split *split = &shared->splits.items[item];
    FileInverter *worker = &shared->workers[number];
    size_t task = (size_t)(split->task - shared->tasks);
    worker->shared = shared;
    worker->task = shared->numbers ? shared->numbers[task] : task;
    if (!worker->bundler)
        TRY(word_bundler_open(search->language, &search->words, MOST_BUNDLER_BYTES,
                              shared->source->arena.allocator, &worker->bundler, error));
    TRY(split_read(&worker->reader, &shared->spec, split, invert_batch, worker, error));
    return word_bundler_flush(worker->bundler, (BundleSink){keep_bundle, worker}, error);
}

icepin_status corpus_add_files(CorpusSource *source, const ScanSpec *spec, const FilePlan *plan,
                               const IndexView *view, icepin_error *error) {
    const SearchRequest *request = source->request;
    icepin_context *context = spec->io.context;
    size_t count = view ? view->uncovered_count : plan->count, width = context->pool.width;
    if (count == 0 || request->search->words.count == 0)
        return ICEPIN_OK;
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    Inversion shared = {source, *spec, .numbers = view ? view->uncovered : NULL};
    Column read[] = {request->search->column, position_column};
    shared.spec.columns = (Columns){read, COUNT_OF(read)};
    TRY(ARENA_NEW(&arena, shared.tasks, count, error));
    for (size_t i = 0; i < count; i++)
        shared.tasks[i] = plan->tasks[view ? view->uncovered[i] : i];
    TRY(splits_plan(&shared.spec, shared.tasks, count, &arena, &shared.splits, &(PruneTally){0},
                    error));
    TRY(splits_check_unindexed(shared.splits, request->max_scan_bytes, view != NULL,
                               context->front_end, error));
    TRY(splits_resize(shared.splits, width, UINT32_MAX, &arena, &shared.splits, error));
    Pool *pool = tasks_pool(&shared.spec, shared.tasks, count);
    width = MIN(pool->width, 2 * width);
    TRY(ARENA_NEW(&arena, shared.workers, width, error));
    icepin_status status =
        pool_for_each_among(pool, width, shared.splits.count, invert_split, &shared, error);
    for (size_t i = 0; i < width; i++) {
        split_reader_free(&shared.workers[i].reader);
        if (shared.workers[i].bundler)
            word_bundler_close(shared.workers[i].bundler);
    }
    return status;
}

icepin_status corpus_finish(CorpusSource *source, Corpus *out, icepin_error *error) {
    size_t count = source->query_count - 1;
    QueryWord *words;
    TRY(ARENA_NEW(&source->arena, words, count, error));
    for (size_t i = 0; i < count; i++)
        words[i] =
            (QueryWord){bundles_settle(&source->queries[i]), source->request->search->repeats[i]};
    *out = (Corpus){bundles_settle(&source->queries[count]), words, count};
    return ICEPIN_OK;
}

void corpus_source_free(CorpusSource *source) {
    for (size_t i = 0; i < source->prober_count; i++)
        prober_close(&source->probers[i]);
    for (size_t i = 0; i < source->query_count; i++)
        buffer_free(&source->queries[i].found);
    arena_free(&source->arena);
}
