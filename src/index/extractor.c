#include "index/extractor.h"

#include <stdlib.h>

icepin_status entry_recipe_make(const IndexShape *shape, const IndexPart *part, ModelFile model,
                                Columns read, Arena *arena, EntryRecipe *out, icepin_error *error) {
    Columns columns;
    *out = (EntryRecipe){shape, arena->allocator, .bundler_bytes = MOST_BUNDLER_BYTES};
    if (shape->type->load_model)
        TRY(shape->type->load_model(shape, part, model, arena, &out->model, error));
    Columns others = {read.items + shape->keys.count, read.count - shape->keys.count};
    if (shape->bundle)
        TRY(columns_join(index_shape_values(shape), others, arena, &others, error));
    TRY(columns_join(shape->keys, others, arena, &columns, error));
    TRY(columns_schema(columns, arena, &out->exploded_schema, error));
    TRY(columns_join(shape->order, others, arena, &columns, error));
    return columns_schema(columns, arena, &out->schema, error);
}

static int compare_elements(const void *a, const void *b, void *elements) {
    const Vector *vector = elements;
    return value_compare(vector->field->type, vector_get(vector, *(const uint32_t *)a),
                         vector_get(vector, *(const uint32_t *)b));
}

/* Appends the distinct elements of one list. A list that has none gets a null,
 * so that every row has an entry. The two zeros are one element, as they are one key. */
static icepin_status append_distinct(const Vector *list, size_t row, Buffer *scratch, Vector *out,
                                     icepin_error *error) {
    const Vector *elements = list->children;
    Type type = elements->field->type;
    uint32_t start = (uint32_t)vector_offsets(list)[row],
             count = (uint32_t)vector_offsets(list)[row + 1] - start;
    Value last = NULL_VALUE;
    TRY(buffer_resize(scratch, count * sizeof(uint32_t), error));
    uint32_t *sorted = BUFFER_ITEMS(scratch, uint32_t);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = start + i;
    qsort_r(sorted, count, sizeof *sorted, compare_elements, (void *)elements);
    for (uint32_t i = 0; i < count; i++) {
        Value value = value_join_zeros(type, vector_get(elements, sorted[i]));
        if (value_compare(type, last, value) != 0)
            TRY(vector_append_value(out, value, 1, error));
        last = value;
    }
    return last.is_null ? vector_append_nulls(out, 1, error) : ICEPIN_OK;
}

/* Repeats each row for the elements of its list. */
static icepin_status explode(Extractor *extractor, const EntryRecipe *recipe, const Vector *rows,
                             size_t list, icepin_error *error) {
    Vector *out = &extractor->exploded;
    Buffer *picks = &extractor->rows;
    buffer_clear(picks);
    TRY(vector_bind(out, &recipe->exploded_schema, recipe->allocator, error));
    for (uint32_t row = 0; row < rows->length; row++) {
        TRY(append_distinct(&rows->children[list], row, &extractor->scratch, &out->children[list],
                            error));
        while (BUFFER_COUNT(picks, uint32_t) < out->children[list].length)
            TRY(buffer_append(picks, &row, sizeof row, error));
    }
    size_t count = out->children[list].length;
    for (size_t i = 0; i < rows->field->child_count; i++)
        if (i != list)
            TRY(vector_append_rows(&out->children[i], &rows->children[i],
                                   BUFFER_ITEMS(picks, uint32_t), count, error));
    return vector_commit(out, NULL, count, error);
}

icepin_status extractor_run(Extractor *extractor, const EntryRecipe *recipe, Vector *rows,
                            const Vector **entries, icepin_error *error) {
    const IndexShape *shape = recipe->shape;
    Vector *made = &extractor->entries;
    size_t list = columns_find_list(shape->row_keys);
    extractor->rows.allocator = extractor->scratch.allocator = recipe->allocator;
    if (list < shape->keys.count) {
        TRY(explode(extractor, recipe, rows, list, error));
        rows = &extractor->exploded;
    }
    *entries = shape->type->extract ? made : rows;
    if (!shape->type->extract)
        return ICEPIN_OK;
    buffer_clear(&extractor->rows);
    buffer_clear(&extractor->scratch);
    TRY(vector_bind(made, &recipe->schema, recipe->allocator, error));
    TRY(shape->type->extract(&(Extraction){shape, recipe->model, rows->children, made->children,
                                           &extractor->rows, &extractor->scratch},
                             error));
    TRY(buffer_status(&extractor->rows, error));
    Vector *columns = made->children + index_shape_lead(shape);
    size_t count = made->children->length;
    for (size_t i = 0; i < rows->field->child_count; i++) {
        if (!shape->type->is_multivalued)
            vector_swap(&columns[i], &rows->children[i]);
        else if (i >= shape->keys.count && count > 0)
            TRY(vector_append_rows(&columns[i], &rows->children[i],
                                   BUFFER_ITEMS(&extractor->rows, uint32_t), count, error));
    }
    return vector_commit(made, NULL, count, error);
}

icepin_status extractor_add(Extractor *extractor, const EntryRecipe *recipe, const Vector *rows,
                            size_t *row, icepin_error *error) {
    const BundleHooks *hooks = extractor->hooks = recipe->shape->type->bundles;
    const Vector *positions = &rows->children[rows->field->child_count - 1];
    if (!extractor->bundler)
        TRY(hooks->open(recipe->shape, recipe->model, recipe->bundler_bytes, recipe->allocator,
                        &extractor->bundler, error));
    return hooks->add(extractor->bundler, rows->children,
                      BUFFER_ITEMS(&positions->values, uint64_t), row, error);
}

icepin_status bundle_append(void *entries, Slice key, uint64_t start, Slice content,
                            icepin_error *error) {
    Value values[] = {{.bytes = key}, {.bytes = content}, {.integer = (int64_t)start}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        TRY(vector_append_value(&((Vector *)entries)->children[i], values[i], 1, error));
    return vector_commit_one(entries, error);
}

icepin_status extractor_flush(Extractor *extractor, const EntryRecipe *recipe,
                              const Vector **entries, icepin_error *error) {
    *entries = &extractor->entries;
    TRY(vector_bind(&extractor->entries, &recipe->schema, recipe->allocator, error));
    return extractor->bundler
               ? extractor->hooks->flush(extractor->bundler,
                                         (BundleSink){bundle_append, &extractor->entries}, error)
               : ICEPIN_OK;
}

void extractor_free(Extractor *extractor) {
    if (extractor->bundler)
        extractor->hooks->close(extractor->bundler);
    extractor->bundler = NULL;
    vector_free(&extractor->exploded);
    vector_free(&extractor->entries);
    buffer_free(&extractor->rows);
    buffer_free(&extractor->scratch);
}
