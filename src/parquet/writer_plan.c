#include "parquet/writer_plan.h"

enum {
    SMALLEST_RAW_PAGE = 8 << 10,
    /* Up to 16 KiB, zstd would take its shortest matches. */
    SMALLEST_PAGE = 17 << 10,
    /* It finds enough more matches than level 1 to make up for the raw literals. */
    RAW_ZSTD_LEVEL = 3,
    /* For the values that follow a full dictionary, which no sample shows. Pages of this size
     * compress within about 3% of large ones. */
    OVERFLOW_PAGE = 64 << 10,
    /* The bytes of a column that are tried: more, if there are few columns. */
    LEAST_TRIED = 32 << 10,
    MOST_TRIED = 1 << 20,
    TRIED_IN_ALL = 4 << 20,
    /* A page's header and its entries in the page index, without its bounds. */
    PAGE_OVERHEAD = 44,
    LONGEST_BOUND = 64
};

/* By how much a file may grow. Trials only estimate, so this leaves room below 5%. */
static const double GROWTH = 0.045;

/* One column's sample, and what it comes to in pages of some size. Sizes are in bytes for a row. */
typedef struct Trial {
    const ChunkWriter *chunk;
    WriterColumn column;
    bool has_raw_literals;
    Slice tried;         /* The start of the sample as it is encoded, before compression. */
    double row_share;    /* What part of one row each byte of that is. */
    double plain_ratio;  /* The sample's size as the pager counts it, over its encoded size. */
    size_t overhead;     /* Of a page. */
    size_t page_bytes;   /* As encoded. */
    double size;         /* With such pages, */
    double doubled_size; /* and with pages of twice the size, or 0 until that is measured. */
} Trial;

/* Large pages are compressed as the options say. */
static WriterColumn column_for(const Trial *trial, size_t page_bytes) {
    WriterColumn column = trial->column;
    if (trial->has_raw_literals && page_bytes < trial->tried.size)
        column.zstd = (ZstdOptions){RAW_ZSTD_LEVEL, .raw_literals = true};
    return column;
}

static icepin_status measure(const Trial *trial, size_t page_bytes, WriterScratch *scratch,
                             double *out, icepin_error *error) {
    size_t size = 0;
    for (size_t start = 0; start < trial->tried.size; start += page_bytes) {
        Slice page = {trial->tried.data + start, MIN(page_bytes, trial->tried.size - start)};
        TRY(writer_compress(scratch, column_for(trial, page_bytes), &page, error));
        size += page.size + trial->overhead;
    }
    *out = (double)size * trial->row_share;
    return ICEPIN_OK;
}

/* Encodes the column's first large page, which also decides whether it gets a dictionary. */
static icepin_status encode_sample(Pager *pager, const WriterLeaf *leaf,
                                   const WriterOptions *options, const Vector *batch, RowRange rows,
                                   WriterScratch *scratch, size_t most_tried, Trial *out,
                                   icepin_error *error) {
    const ChunkWriter *chunk = &pager->chunk;
    WriterColumn column = options->columns[leaf->steps->child];
    PagePlan large = page_plan_as_told(options, leaf);
    large.column.uncompressed = large.column.no_statistics = true;
    TRY(pager_start(pager, leaf, large, (SealKey){0}, scratch, error));
    TRY(pager_write_page(pager, batch, rows.start, rows.end - rows.start, error));
    Slice encoded = buffer_slice(&chunk->pages);
    if (chunk->dictionary_encoded_pages == 0)
        column.zstd.matches_as_in = encoded.size;
    size_t bound = MIN(pager->ended_bytes / chunk->entry_count, LONGEST_BOUND);
    *out = (Trial){.chunk = chunk,
                   .column = column,
                   .tried = {encoded.data, MIN(encoded.size, most_tried)},
                   .plain_ratio = (double)pager->ended_bytes / (double)encoded.size,
                   .overhead = PAGE_OVERHEAD + (column.no_statistics ? 0 : 2 * bound),
                   .page_bytes = SMALLEST_PAGE};
    out->row_share = (double)encoded.size / (double)out->tried.size / (double)chunk->row_count;
    return ICEPIN_OK;
}

/* Only plain numbers are tried. Text would lose too much if it were unlike its sample. */
static icepin_status try_raw_literals(Trial *trial, WriterScratch *scratch, icepin_error *error) {
    const ChunkWriter *chunk = trial->chunk;
    if (type_is_variable(chunk->leaf->type) || chunk->dictionary_encoded_pages > 0 ||
        trial->tried.size <= SMALLEST_RAW_PAGE)
        return ICEPIN_OK;
    Trial raw = *trial;
    raw.has_raw_literals = true;
    raw.page_bytes = SMALLEST_RAW_PAGE;
    double coded_size;
    TRY(measure(trial, raw.page_bytes, scratch, &coded_size, error));
    TRY(measure(&raw, raw.page_bytes, scratch, &raw.size, error));
    if (raw.size <= (1 + GROWTH) * coded_size)
        *trial = raw;
    return ICEPIN_OK;
}

/* Sets `*excess` to the bytes of a row that the smallest pages take beyond what is allowed. */
static icepin_status start_trials(Trial *trials, size_t count, WriterScratch *scratch,
                                  double *excess, icepin_error *error) {
    *excess = 0;
    for (Trial *trial = trials; trial < trials + count; trial++) {
        double large;
        TRY(measure(trial, trial->tried.size, scratch, &large, error));
        trial->size = large;
        TRY(try_raw_literals(trial, scratch, error));
        if (!trial->has_raw_literals && trial->page_bytes < trial->tried.size)
            TRY(measure(trial, trial->page_bytes, scratch, &trial->size, error));
        *excess += trial->size - (1 + GROWTH) * large;
    }
    return ICEPIN_OK;
}

/* The bytes of a row that doubling saves, for each byte that it adds to a lookup. */
static double gain_of(const Trial *trial) {
    return (trial->size - trial->doubled_size) / (double)trial->page_bytes;
}

/* Doubles the pages. After the first time, it lets them have shorter matches if that saves more. */
static icepin_status save_space(Trial *trial, WriterScratch *scratch, icepin_error *error) {
    Trial shorter = *trial;
    shorter.column.zstd.matches_as_in = 0;
    if (trial->column.zstd.matches_as_in > 0 && !trial->has_raw_literals &&
        trial->page_bytes > SMALLEST_PAGE)
        TRY(measure(&shorter, trial->page_bytes, scratch, &shorter.size, error));
    if (shorter.size < MIN(trial->size, trial->doubled_size)) {
        *trial = shorter;
    } else {
        trial->size = trial->doubled_size;
        trial->page_bytes *= 2;
    }
    trial->doubled_size = 0;
    return ICEPIN_OK;
}

/* Ends at the latest when every sample is one page. */
static icepin_status grow_pages(Trial *trials, size_t count, double excess, WriterScratch *scratch,
                                icepin_error *error) {
    while (excess > 0) {
        Trial *best = NULL;
        for (Trial *trial = trials; trial < trials + count; trial++) {
            if (trial->page_bytes >= trial->tried.size)
                continue;
            if (trial->doubled_size == 0)
                TRY(measure(trial, 2 * trial->page_bytes, scratch, &trial->doubled_size, error));
            if (!best || gain_of(trial) > gain_of(best))
                best = trial;
        }
        if (!best)
            break;
        double before = best->size;
        TRY(save_space(best, scratch, error));
        excess -= before - best->size;
    }
    return ICEPIN_OK;
}

static PagePlan plan_of(const Trial *trial, const WriterOptions *options) {
    PagePlan plan = {column_for(trial, trial->page_bytes), options->page_rows};
    size_t bytes = (size_t)((double)trial->page_bytes * MAX(trial->plain_ratio, 1));
    plan.page_bytes = plan.id_page_bytes = MIN(bytes, options->page_bytes);
    if (plan.column.encoding != WRITER_ENCODING_AUTOMATIC || plan.column.dictionary)
        return plan;
    bool has_dictionary = trial->chunk->dictionary_encoded_pages > 0;
    plan.column.encoding = has_dictionary ? WRITER_ENCODING_DICTIONARY : WRITER_ENCODING_PLAIN;
    if (has_dictionary)
        plan.page_bytes = OVERFLOW_PAGE;
    return plan;
}

icepin_status writer_plan_pages(const WriterLeaf *leaves, Pager *pagers, size_t count,
                                const WriterOptions *options, const Vector *batch, RowRange rows,
                                WriterScratch *scratch, PagePlan *out, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = scratch->body.allocator};
    size_t most_tried = MIN(MAX(TRIED_IN_ALL / MAX(count, 1), LEAST_TRIED), MOST_TRIED);
    Trial *trials;
    double excess;
    TRY(ARENA_NEW(&arena, trials, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(encode_sample(&pagers[i], &leaves[i], options, batch, rows, scratch, most_tried,
                          &trials[i], error));
    TRY(start_trials(trials, count, scratch, &excess, error));
    TRY(grow_pages(trials, count, excess, scratch, error));
    for (size_t i = 0; i < count; i++)
        out[i] = plan_of(&trials[i], options);
    return ICEPIN_OK;
}
