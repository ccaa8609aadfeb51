#include "index/extractor.h"

icepin_status entry_recipe_make(const IndexShape *shape, const IndexPart *part, Columns read,
                                Arena *arena, EntryRecipe *out, icepin_error *error) {
    Columns columns;
    *out = (EntryRecipe){shape, arena->allocator};
    if (shape->type->load_model)
        TRY(shape->type->load_model(shape, part, arena, &out->model, error));
    TRY(columns_join((Columns){shape->order.items, index_shape_lead(shape)}, read, arena, &columns,
                     error));
    return columns_schema(columns, arena, &out->schema, error);
}

icepin_status extractor_run(Extractor *extractor, const EntryRecipe *recipe, Vector *rows,
                            const Vector **entries, icepin_error *error) {
    const IndexShape *shape = recipe->shape;
    Vector *made = &extractor->entries;
    *entries = shape->type->extract ? made : rows;
    if (!shape->type->extract)
        return ICEPIN_OK;
    extractor->rows.allocator = extractor->scratch.allocator = recipe->allocator;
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

void extractor_free(Extractor *extractor) {
    vector_free(&extractor->entries);
    buffer_free(&extractor->rows);
    buffer_free(&extractor->scratch);
}
