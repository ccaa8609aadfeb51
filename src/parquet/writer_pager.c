#include "parquet/writer_pager.h"

#include <assert.h>

static void forget_page(Pager *pager) {
    pager->row_count = pager->entry_count = pager->bytes = 0;
    buffer_clear(&pager->repetitions);
    buffer_clear(&pager->definitions);
    vector_clear(&pager->values);
}

icepin_status pager_start(Pager *pager, const WriterLeaf *leaf, PagePlan plan, SealKey seal_key,
                          WriterScratch *scratch, icepin_error *error) {
    const Allocator *allocator = scratch->body.allocator;
    WriterColumn column = plan.column;
    assert(!column.dictionary || (leaf->depth == 1 && type_is_variable(leaf->type)));
    pager->plan = plan;
    pager->ended_bytes = 0;
    pager->held = (Field){.name = leaf->name,
                          .type = column.dictionary ? (Type){.kind = TYPE_INT32} : leaf->type};
    pager->repetitions.allocator = pager->definitions.allocator = allocator;
    TRY(vector_bind(&pager->values, &pager->held, allocator, error));
    forget_page(pager);
    return chunk_writer_start(&pager->chunk, leaf, column, seal_key, scratch, error);
}

void pager_free(Pager *pager) {
    buffer_free(&pager->repetitions);
    buffer_free(&pager->definitions);
    vector_free(&pager->values);
    chunk_writer_free(&pager->chunk);
}

static size_t page_bytes(const Pager *pager) {
    bool takes_ids = pager->chunk.encoding == ENCODING_RLE_DICTIONARY;
    return takes_ids ? pager->plan.id_page_bytes : pager->plan.page_bytes;
}

static bool is_full(const Pager *pager) {
    return pager->row_count == pager->plan.page_rows || pager->bytes >= page_bytes(pager);
}

static void put_number(Buffer *numbers, uint32_t number) {
    buffer_put(numbers, &number, sizeof number);
}

/* Adds the definition levels that were left out. */
static icepin_status complete_definitions(Pager *pager, icepin_error *error) {
    size_t done = BUFFER_COUNT(&pager->definitions, uint32_t), count = pager->entry_count;
    TRY(buffer_resize(&pager->definitions, count * sizeof(uint32_t), error));
    for (size_t i = done; i < count; i++)
        BUFFER_ITEMS(&pager->definitions, uint32_t)[i] = pager->chunk.leaf->most_definition;
    return ICEPIN_OK;
}

static icepin_status end_page(Pager *pager, DenseValues values, icepin_error *error) {
    if (values.count < pager->entry_count)
        TRY(complete_definitions(pager, error));
    PageContent page = {pager->row_count, pager->entry_count,
                        BUFFER_ITEMS(&pager->repetitions, uint32_t),
                        BUFFER_ITEMS(&pager->definitions, uint32_t), values};
    TRY(chunk_writer_add_page(&pager->chunk, &page, error));
    pager->ended_bytes += pager->bytes;
    forget_page(pager);
    return ICEPIN_OK;
}

static icepin_status end_gathered_page(Pager *pager, icepin_error *error) {
    return end_page(pager, dense_values_of(&pager->values, 0, pager->values.length), error);
}

/* How many of `values` it takes to reach `bytes`, or all of them. */
static size_t count_to_fill(DenseValues values, size_t bytes) {
    size_t too_few = 0, enough = values.count;
    if (dense_values_plain_size(values) < bytes)
        return enough;
    while (enough - too_few > 1) {
        values.count = too_few + (enough - too_few) / 2;
        *(dense_values_plain_size(values) < bytes ? &too_few : &enough) = values.count;
    }
    return enough;
}

/* Takes rows that are each one value, up to `end` or the end of the page. */
static icepin_status take_values(Pager *pager, const Vector *column, size_t *row, size_t end,
                                 icepin_error *error) {
    size_t start = *row;
    DenseValues values =
        dense_values_of(column, start, MIN(end - start, pager->plan.page_rows - pager->row_count));
    values.count = count_to_fill(values, page_bytes(pager) - pager->bytes);
    *row += values.count;
    pager->row_count += values.count;
    pager->entry_count += values.count;
    pager->bytes += dense_values_plain_size(values);
    if (is_full(pager) && pager->row_count == values.count)
        return end_page(pager, values, error);
    return vector_append_range(&pager->values, column, start, values.count, error);
}

/* Where a walk from a row down to its values stands. */
typedef struct Descent {
    size_t depth;
    uint32_t repetition; /* Of the next entry. */
    uint32_t definition;
    uint32_t lists; /* How many lie above. */
} Descent;

static void put_entry(Pager *pager, Descent at) {
    if (pager->chunk.leaf->most_repetition > 0)
        put_number(&pager->repetitions, at.repetition);
    put_number(&pager->definitions, at.definition);
    pager->entry_count++;
    pager->bytes++;
}

/* Puts the entries for item `index` of `parent`, and the indexes of their values in the scratch
 * space. False if a required field is null. */
static bool shred(Pager *pager, const Vector *parent, size_t index, Descent at) {
    const WriterLeaf *leaf = pager->chunk.leaf;
    const LeafStep *step = &leaf->steps[at.depth++];
    const Vector *vector = &parent->children[step->child];
    if (vector_is_null(vector, index)) {
        put_entry(pager, at);
        return step->optional;
    }
    at.definition += step->optional;
    if (at.depth == leaf->depth) {
        put_entry(pager, at);
        put_number(&pager->chunk.scratch->numbers, (uint32_t)index);
        pager->bytes += type_is_variable(pager->held.type) ? 4 + vector_slice(vector, index).size
                                                           : type_width(pager->held.type);
        return true;
    }
    if (!type_is_repeated(step->field->type))
        return shred(pager, vector, index, at);
    const int32_t *offsets = vector_offsets(vector) + index;
    if (offsets[0] == offsets[1])
        put_entry(pager, at);
    at.definition++;
    at.lists++;
    for (int32_t i = offsets[0]; i < offsets[1]; i++, at.repetition = at.lists)
        if (!shred(pager, vector, (size_t)i, at))
            return false;
    return true;
}

/* Takes rows of any shape, up to `end` or the end of the page. */
static icepin_status take_entries(Pager *pager, const Vector *batch, const Vector *column,
                                  size_t *row, size_t end, icepin_error *error) {
    Buffer *indexes = &pager->chunk.scratch->numbers;
    buffer_clear(indexes);
    TRY(complete_definitions(pager, error));
    for (; *row < end && !is_full(pager); ++*row, pager->row_count++)
        if (!shred(pager, batch, *row, (Descent){0}))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s' holds a null where a value is required",
                        pager->chunk.leaf->name);
    TRY(buffer_status(&pager->repetitions, error));
    TRY(buffer_status(&pager->definitions, error));
    TRY(buffer_status(indexes, error));
    return vector_append_rows(&pager->values, column, BUFFER_ITEMS(indexes, uint32_t),
                              BUFFER_COUNT(indexes, uint32_t), error);
}

/* Takes rows up to `end` or the end of the page, and ends the page if that fills it. */
static icepin_status take_rows(Pager *pager, const Vector *batch, size_t *row, size_t end,
                               icepin_error *error) {
    const WriterLeaf *leaf = pager->chunk.leaf;
    const Vector *column = batch;
    for (size_t i = 0; i < leaf->depth; i++)
        column = &column->children[leaf->steps[i].child];
    assert(type_width(column->field->type) == type_width(pager->held.type));
    /* Under a null struct the column is null too, so the structs above it need no look. */
    bool only_values = leaf->most_repetition == 0 && column->null_count == 0;
    TRY(only_values ? take_values(pager, column, row, end, error)
                    : take_entries(pager, batch, column, row, end, error));
    return is_full(pager) ? end_gathered_page(pager, error) : ICEPIN_OK;
}

icepin_status pager_write(Pager *pager, const Vector *batch, size_t start, size_t count,
                          icepin_error *error) {
    for (size_t row = start, end = start + count; row < end;)
        TRY(take_rows(pager, batch, &row, end, error));
    return ICEPIN_OK;
}

icepin_status pager_write_page(Pager *pager, const Vector *batch, size_t start, size_t count,
                               icepin_error *error) {
    TRY(take_rows(pager, batch, &start, start + count, error));
    return pager->row_count > 0 ? end_gathered_page(pager, error) : ICEPIN_OK;
}

icepin_status pager_finish(Pager *pager, icepin_error *error) {
    if (pager->row_count > 0)
        TRY(end_gathered_page(pager, error));
    return chunk_writer_finish(&pager->chunk, error);
}
