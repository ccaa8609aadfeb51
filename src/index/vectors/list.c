#include "index/vectors/list.h"

#include <math.h>

#include "index/read/bundles.h"
#include "index/vectors/records.h"

typedef struct ListLoader {
    const IndexFiles *files;
    const Model *model;
    size_t number;
} ListLoader;

static void put_signs(const uint8_t *code, size_t width, size_t row, Sketch *sketch) {
    uint8_t *signs = sketch->signs + sketch_byte(row);
    for (size_t i = 0; i < width; i += 8) {
        uint64_t highest_bits =
            (load_u64(code + i) & 0x8080808080808080) * 0x0002040810204081 >> 56;
        signs[4 * i] |= (uint8_t)((highest_bits & 15) << sketch_shift(row));
        signs[4 * i + 16] |= (uint8_t)(highest_bits >> 4 << sketch_shift(row));
    }
}

static void add_row(const ListLoader *loader, const uint8_t *record, uint64_t start,
                    CodedList *list) {
    size_t width = list->width, place = list->count % SKETCH_ROWS;
    Sketch *sketch = list_sketch(list, list->count);
    CodedRow *row = list_row(list, list->count++);
    row->row = start + load_u16(record);
    memcpy(&row->step, record + RECORD_STEP, sizeof row->step);
    memcpy(row->code, record + RECORD_CODE, width);
    if (place == 0)
        memset(sketch, 0, sketch_size(width));
    put_signs(row->code, width, place, sketch);

    CodeSums sums =
        kernels()->code_sums(row->code, model_centroid(loader->model, loader->number), width);
    float square = row->step * row->step * sums.squares,
          gain = row->step * sums.squares / sums.magnitudes,
          tangent = (float)width * sums.squares / (sums.magnitudes * sums.magnitudes) - 1,
          deviation = sqrtf(square * MAX(tangent, 0) / (float)(width - 1));
    bool is_product = loader->model->metric == METRIC_DOT;
    sketch->offsets[place] = is_product ? 0 : square + 2 * gain * sums.signs_by_other;
    sketch->gains[place] = is_product ? gain : 2 * gain;
    sketch->errors[place] = is_product ? deviation : 2 * deviation;
}

static icepin_status lay_out(const ListLoader *loader, Bundles bundles, Arena *arena,
                             CodedList *list, icepin_error *error) {
    size_t width = list->width = loader->model->width, count = 0;
    Records records;
    for (size_t i = 0; i < bundles.count; i++) {
        TRY(records_open(bundles.items[i].content, &records, error));
        if (records.size != RECORD_CODE + width)
            return FAIL(error, ICEPIN_CORRUPT, "the codes of a list do not fit the model");
        count += records.count;
    }
    list->sketches =
        arena_allocate(arena, (count + SKETCH_ROWS - 1) / SKETCH_ROWS, sketch_size(width));
    list->rows = arena_allocate(arena, count, sizeof(CodedRow) + width);
    if (!list->sketches || !list->rows)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < bundles.count; i++) {
        TRY(records_open(bundles.items[i].content, &records, error));
        for (size_t j = 0; j < records.count; j++)
            add_row(loader, records_at(records, j), bundles.items[i].row, list);
    }
    for (size_t row = count; row % SKETCH_ROWS != 0; row++)
        list_sketch(list, row)->offsets[row % SKETCH_ROWS] = NAN;
    return ICEPIN_OK;
}

/* The blocks of the leaves are of no more use afterwards. */
static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    const ListLoader *loader = state;
    IndexFiles files = *loader->files;
    SCOPED(arena_free) Arena passing = {.allocator = arena->allocator};
    SCOPED(prober_close) Prober prober = {0};
    uint8_t key[LIST_KEY_BYTES];
    BundleQuery query = {list_key(loader->number, key), .found.allocator = arena->allocator};
    CodedList *list;
    icepin_status status;
    files.is_read_once = !storage_is_remote(files.io.context, files.coverage->location);
    arena->largest_block = LEAF_ARENA_STEP;
    TRY(ARENA_NEW(arena, list, 1, error));
    *value = list;
    TRY_OR_DONE(bundles_find(&prober, &files, NULL, &query, 1, &passing, error));
    status = lay_out(loader, bundles_settle(&query), arena, list, error);
done:
    buffer_free(&query.found);
    return status;
}

static CacheKey key_of(const IndexFiles *files, size_t number) {
    return (CacheKey){load, files->coverage->location, files->numbering, number};
}

icepin_status list_pin(const IndexFiles *files, const Model *model, size_t number, CacheEntry **pin,
                       const CodedList **out, icepin_error *error) {
    TRY(cache_pin(&files->io.context->cache, key_of(files, number),
                  &(ListLoader){files, model, number}, pin, error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}

bool list_is_cached(const IndexFiles *files, size_t number) {
    return cache_has(&files->io.context->cache, key_of(files, number));
}

icepin_status lists_load_ahead(const IndexFiles *files, const uint32_t *numbers, size_t count,
                               icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &files->io.context->allocator};
    BundleQuery *queries;
    uint8_t *keys;
    size_t missing = 0;
    TRY(ARENA_NEW(&arena, queries, count, error));
    TRY(ARENA_NEW(&arena, keys, count * LIST_KEY_BYTES, error));
    for (size_t i = 0; i < count; i++)
        if (!list_is_cached(files, numbers[i]))
            queries[missing++].key = list_key(numbers[i], keys + i * LIST_KEY_BYTES);
    return bundles_load_ahead(files, queries, missing, &arena, error);
}

icepin_status lists_lack_length(const IndexFiles *files, const int32_t *tasks, size_t length,
                                bool *out, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &files->io.context->allocator};
    SCOPED(prober_close) Prober prober = {0};
    uint8_t key[LIST_KEY_BYTES];
    BundleQuery query = {list_key(LIST_OF_OTHER_LENGTHS, key), .found.allocator = arena.allocator};
    icepin_status status;
    *out = false;
    TRY_OR_DONE(bundles_find(&prober, files, tasks, &query, 1, &arena, error));
    for (size_t i = 0; !*out && i < BUFFER_COUNT(&query.found, Bundle); i++) {
        Records records;
        TRY_OR_DONE(records_open(BUFFER_ITEMS(&query.found, Bundle)[i].content, &records, error));
        for (size_t j = 0; j < records.count; j++)
            *out = *out || load_u32(records_at(records, j) + RECORD_STEP) == length;
    }
done:
    buffer_free(&query.found);
    return status;
}
