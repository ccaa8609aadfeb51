/* Embeddings in lists around centroids, which serve searches for the nearest rows and no filter. */
#include "index/types/vector.h"

#include <strings.h>

#include "index/key_expressions.h"
#include "index/types/list.h"
#include "index/types/names.h"
#include "index/vectors/records.h"

static const Column codes = {{"codes", FIELD_ID_CODES, true, {TYPE_BINARY}}};

static icepin_status define(IndexShape *shape, const char *transform, Arena *arena,
                            icepin_error *error) {
    Metric metric;
    if (!transform_has_argument(transform, VECTOR_TRANSFORM))
        return ICEPIN_OK;
    Slice name = slice_after(slice_of(transform), sizeof VECTOR_TRANSFORM);
    name.size--;
    TRY(metric_find(name, &metric, error));
    if (shape->row_keys.count != 1)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a vector index takes one key column, not %zu",
                    shape->row_keys.count);
    TRY(embeddings_check_column(shape->row_keys.items, error));
    if (shape->included.count > 0)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a vector index cannot include columns");
    Column list = {{"list", FIRST_EXPRESSION_ID, true, {TYPE_BINARY}}};
    TRY(ARENA_COPY(arena, shape->keys.items, &list, 1, error));
    shape->order = shape->keys;
    shape->bundle = &codes;
    shape->metric = metric;
    return arena_format(arena, &shape->transform, error, VECTOR_TRANSFORM "[%s]",
                        metric_name(metric));
}

static icepin_status load_model(const IndexShape *shape, const IndexPart *part, ModelFile file,
                                Arena *arena, const void **out, icepin_error *error) {
    const Model *model = NULL;
    if (part->model_file)
        TRY(model_read(file, shape->metric, arena, &model, error));
    *out = model;
    return ICEPIN_OK;
}

static icepin_status open_bundler(const IndexShape *shape, const void *model, size_t memory,
                                  const Allocator *allocator, void **out, icepin_error *error) {
    return record_bundler_open(shape->metric, model, memory, allocator, out, error);
}

static icepin_status thin(Slice key, uint64_t start, Slice content, RowRanges dead, Buffer *out,
                          icepin_error *error) {
    (void)key;
    Records records;
    TRY(records_open(content, &records, error));
    for (size_t i = 0; i < records.count; i++) {
        if (row_ranges_hold(dead, start + load_u16(records_at(records, i))))
            continue;
        buffer_put(out, content.data, out->size == 0 ? RECORDS_HEAD : 0);
        buffer_put(out, records_at(records, i), records.size);
    }
    return buffer_status(out, error);
}

static icepin_status add_digest(Slice key, uint64_t start, Slice content, Digest *digest,
                                icepin_error *error) {
    Records records;
    TRY(records_open(content, &records, error));
    for (size_t i = 0; i < records.count; i++) {
        Slice record = {records_at(records, i), records.size};
        uint64_t place = hash_bytes(key, start + load_u16(record.data));
        digest_unite(digest, (Digest){1, hash_bytes(slice_after(record, RECORD_STEP), place)});
    }
    return ICEPIN_OK;
}

static const BundleHooks hooks = {.open = open_bundler,
                                  .add = record_bundler_add,
                                  .flush = record_bundler_flush,
                                  .close = record_bundler_close,
                                  .thin = thin,
                                  .digest = add_digest,
                                  .has_embeddings = true};

const IndexType vector_index_type = {.name = INDEX_TYPE_VECTOR,
                                     .usage = VECTOR_TRANSFORM "[METRIC]",
                                     .usual_transform = VECTOR_TRANSFORM "[cosine]",
                                     .is_multivalued = true,
                                     .refuses_rows = true,
                                     .bundles = &hooks,
                                     .define = define,
                                     .train = vector_train,
                                     .load_model = load_model,
                                     .has_drifted = vector_has_drifted};
