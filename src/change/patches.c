#include "change/patches.h"

#include <stdlib.h>

#include "change/matched_rows.h"
#include "change/text_order.h"
#include "order/row_sorter.h"
#include "write/schema.h"

enum { MERGED_BYTES = 4 << 20 };

#define STORED_ROW UINT32_MAX
#define NO_PLACE INT64_C(-1)

/* One row of the sort: an event, or the row that its key has in the table. */
typedef struct Layer {
    uint32_t event; /* Or STORED_ROW. */
    uint32_t key;   /* Its first number. */
} Layer;

typedef enum Progress {
    PART_EMPTY,
    PART_OPEN, /* A struct that is not null, and may still lack some of its fields. */
    PART_DONE
} Progress;

/* A field of the row that is being merged. They are numbered as a shape numbers them. */
typedef struct Part {
    const char *name;
    size_t size; /* With the parts inside it. */
    const struct Fitting *fill;
    Progress progress;
} Part;

typedef struct Patcher {
    Feed *feed;
    const Field *schema;
    PatchedRows take;
    void *state;
    Arena arena;

    Buffer layers;         /* In the order of the sort. */
    int64_t *event_places; /* Among the layers, by the events' numbers. */
    int64_t *row_places;   /* Likewise, by the first numbers of the keys. */
    Columns fetched;

    Field sorted_schema; /* The table's columns, and then the place. */
    SortField place_field;
    SortOrder order;
    RowSorter sorter;
    Vector unsorted;
    Buffer picks;

    Conformer defaults;
    Part *parts;
    const Layer *newest; /* Of the key at hand, or NULL. */
    const Layer *last;
    Vector merged;
    Buffer merged_keys;
} Patcher;

/* Of equal events the later is the newer. */
static int compare_newest_first(const void *left, const void *right, void *state) {
    const Feed *feed = state;
    uint32_t a = ((const Layer *)left)->event, b = ((const Layer *)right)->event;
    if (feed_comes_before(feed->order, feed_order_of(feed, a), feed_order_of(feed, b)))
        return 1;
    if (feed_comes_before(feed->order, feed_order_of(feed, b), feed_order_of(feed, a)))
        return -1;
    return COMPARE(b, a);
}

/* Lists the layers that may show in a key's new row. There are none if it gets no new row. */
static icepin_status list_layers(Patcher *patcher, uint32_t key, const bool *is_old,
                                 icepin_error *error) {
    Feed *feed = patcher->feed;
    size_t start = BUFFER_COUNT(&patcher->layers, Layer), end = start;
    uint32_t event = key;
    do
        TRY(buffer_append(&patcher->layers, &(Layer){event, key}, sizeof(Layer), error));
    while ((event = feed->keys.next[event]));
    Layer *layers = BUFFER_ITEMS(&patcher->layers, Layer);
    size_t count = BUFFER_COUNT(&patcher->layers, Layer);
    qsort_r(layers + start, count - start, sizeof *layers, compare_newest_first, feed);
    for (size_t i = start + 1; i < count; i++)
        TRY(text_order_check(feed, feed->order, layers[i].event,
                             feed_order_of(feed, layers[i - 1].event), error));
    bool hides_row = false;
    while (end < count && !hides_row && !is_old[layers[end].event]) {
        Slice shape = feed_shape_of(feed, layers[end].event);
        hides_row = shape.size == 0 || shape_is_whole(shape);
        if (shape.size > 0) {
            patcher->event_places[layers[end].event] = (int64_t)end;
            end++;
        }
    }
    patcher->layers.size = end * sizeof *layers;
    if (hides_row || end == start)
        return ICEPIN_OK;
    patcher->row_places[key] = (int64_t)end;
    return buffer_append(&patcher->layers, &(Layer){STORED_ROW, key}, sizeof(Layer), error);
}

static icepin_status place_layers(Patcher *patcher, const bool *is_old, icepin_error *error) {
    const KeySet *keys = &patcher->feed->keys;
    TRY(ARENA_NEW(&patcher->arena, patcher->event_places, keys->count, error));
    TRY(ARENA_NEW(&patcher->arena, patcher->row_places, keys->count, error));
    for (size_t i = 0; i < keys->count; i++)
        patcher->event_places[i] = patcher->row_places[i] = NO_PLACE;
    for (size_t i = 0; i < keys->distinct.count; i++)
        TRY(list_layers(patcher, keys->first[i], is_old, error));
    return ICEPIN_OK;
}

static icepin_status plan_parts(Patcher *patcher, const Field *parent, const char *prefix,
                                Part *part, icepin_error *error) {
    for (size_t i = 0; i < parent->child_count; i++, part += part->size) {
        const Field *field = &parent->children[i];
        part->size = shape_size(field);
        TRY(arena_format(&patcher->arena, &part->name, error, "%s%s%s", prefix, *prefix ? "." : "",
                         field->name));
        if (shape_has_parts(field))
            TRY(plan_parts(patcher, field, part->name, part + 1, error));
    }
    return ICEPIN_OK;
}

static bool some_event_lacks(const Feed *feed, size_t start, size_t size) {
    for (size_t i = 0; i < feed->shapes.count; i++) {
        Slice shape = interner_get(&feed->shapes, i);
        if (shape.size > 0 && !shape_is_whole((Slice){shape.data + start, size}))
            return true;
    }
    return false;
}

static icepin_status choose_fetched(Patcher *patcher, icepin_error *error) {
    const Field *schema = patcher->schema;
    Column *columns;
    TRY(ARENA_NEW(&patcher->arena, columns, schema->child_count, error));
    patcher->fetched.items = columns;
    for (size_t i = 0, part = 0; i < schema->child_count; i++, part += patcher->parts[part].size)
        if (some_event_lacks(patcher->feed, part, patcher->parts[part].size))
            TRY(column_at(schema, &(FieldPath){{(uint32_t)i}, 1}, &patcher->arena,
                          &columns[patcher->fetched.count++], error));
    return ICEPIN_OK;
}

static icepin_status start_sorter(Patcher *patcher, const Edit *edit, icepin_error *error) {
    size_t width = patcher->schema->child_count;
    Field *fields;
    TRY(ARENA_NEW(&patcher->arena, fields, width + 1, error));
    memcpy(fields, patcher->schema->children, width * sizeof *fields);
    fields[width] = position_column.field;
    patcher->sorted_schema = field_struct(fields, width + 1);
    patcher->place_field = (SortField){{{(uint32_t)width}, 1}, {TRANSFORM_IDENTITY}};
    patcher->order = (SortOrder){&patcher->place_field, 1};
    patcher->sorter = row_sorter_make(edit->context, &patcher->sorted_schema, &patcher->order,
                                      patcher->feed->memory / 4);
    return vector_bind(&patcher->unsorted, &patcher->sorted_schema, patcher->arena.allocator,
                       error);
}

/* Sorts the rows of a batch that have places. It has all the table's columns, or only `some`. */
static icepin_status sort_rows(Patcher *patcher, const Vector *batch, const Columns *some,
                               const uint32_t *numbers, const int64_t *places,
                               icepin_error *error) {
    size_t width = patcher->schema->child_count;
    Vector *out = &patcher->unsorted;
    vector_clear(out);
    buffer_clear(&patcher->picks);
    for (uint32_t row = 0; row < batch->length; row++) {
        if (places[numbers[row]] == NO_PLACE)
            continue;
        TRY(buffer_append(&patcher->picks, &row, sizeof row, error));
        TRY(vector_append_value(&out->children[width], (Value){.integer = places[numbers[row]]}, 1,
                                error));
    }
    size_t count = BUFFER_COUNT(&patcher->picks, uint32_t);
    if (count == 0)
        return ICEPIN_OK;
    for (size_t i = 0, next = 0; i < width; i++)
        TRY(!some || (next < some->count && some->items[next].path.steps[0] == i)
                ? vector_append_rows(&out->children[i], &batch->children[next++],
                                     BUFFER_ITEMS(&patcher->picks, uint32_t), count, error)
                : vector_append_nulls(&out->children[i], count, error));
    TRY(vector_commit(out, NULL, count, error));
    return row_sorter_add(&patcher->sorter, out, error);
}

static icepin_status sort_stored(void *state, const ContentFile *file, const Vector *batch,
                                 const uint32_t *keys, icepin_error *error) {
    (void)file;
    Patcher *patcher = state;
    return sort_rows(patcher, batch, &patcher->fetched, keys, patcher->row_places, error);
}

static icepin_status sort_events(Patcher *patcher, icepin_context *context, icepin_error *error) {
    FeedBatches *batches = &patcher->feed->batches;
    for (size_t i = 0; i < feed_batches_count(batches); i++) {
        FeedBatch batch;
        TRY(context_check_cancelled(context, error));
        TRY(feed_batches_get(batches, i, &batch, error));
        TRY(sort_rows(patcher, batch.rows, NULL, batch.numbers, patcher->event_places, error));
    }
    return ICEPIN_OK;
}

/* A value that an event has withheld is known to exist, so no default may stand in for it. */
static icepin_status check_not_withheld(const Patcher *patcher, const Part *part,
                                        icepin_error *error) {
    for (const Layer *layer = patcher->newest; layer <= patcher->last; layer++)
        if (layer->event != STORED_ROW &&
            feed_shape_of(patcher->feed, layer->event).data[part - patcher->parts] ==
                SHAPE_WITHHELD)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the event marks column '%s' as unavailable, and the table has no row "
                        "with its key to take the value from; set REPLICA IDENTITY FULL on the "
                        "source's table",
                        part->name);
    return ICEPIN_OK;
}

static icepin_status append_default(Patcher *patcher, Part *part, Vector *out,
                                    icepin_error *error) {
    icepin_status status = check_not_withheld(patcher, part, error);
    if (status == ICEPIN_OK && !part->fill)
        status =
            conformer_plan_default(&patcher->defaults, out->field, part->name, &part->fill, error);
    if (status == ICEPIN_INVALID_ARGUMENT)
        feed_blame(patcher->feed, patcher->newest->event, error);
    TRY(status);
    return conform_append_default(part->fill, out, 1, error);
}

/* Ends a struct that is not null, and gives defaults to the fields that it still lacks. */
static icepin_status close_struct(Patcher *patcher, Part *part, Vector *out, icepin_error *error) {
    for (size_t i = 0; i < out->field->child_count; i++, part += part->size) {
        if (part->progress == PART_OPEN)
            TRY(close_struct(patcher, part + 1, &out->children[i], error));
        if (part->progress == PART_EMPTY)
            TRY(append_default(patcher, part, &out->children[i], error));
        part->progress = PART_EMPTY;
    }
    return vector_commit_one(out, error);
}

/* Takes from a row what no newer layer has given. Without a shape, the row gives all. */
static icepin_status merge_struct(Patcher *patcher, Part *part, const uint8_t *shape,
                                  const Vector *rows, size_t row, Vector *out,
                                  icepin_error *error) {
    for (size_t i = 0; i < out->field->child_count; i++, part += part->size) {
        const Vector *from = &rows->children[i];
        Vector *to = &out->children[i];
        if (part->progress == PART_DONE || (shape && shape[part - patcher->parts] != SHAPE_GIVEN))
            continue;
        bool opens = shape_has_parts(to->field) && !vector_is_null(from, row);
        if (opens)
            TRY(merge_struct(patcher, part + 1, shape, from, row, to, error));
        else if (part->progress == PART_OPEN)
            TRY(close_struct(patcher, part + 1, to, error));
        else
            TRY(vector_append_range(to, from, row, 1, error));
        part->progress = opens ? PART_OPEN : PART_DONE;
    }
    return ICEPIN_OK;
}

static icepin_status hand_over(Patcher *patcher, icepin_error *error) {
    if (patcher->merged.length > 0)
        TRY(patcher->take(patcher->state, &patcher->merged,
                          BUFFER_ITEMS(&patcher->merged_keys, uint32_t), error));
    vector_clear(&patcher->merged);
    buffer_clear(&patcher->merged_keys);
    return ICEPIN_OK;
}

static icepin_status finish_key(Patcher *patcher, icepin_error *error) {
    if (!patcher->newest)
        return ICEPIN_OK;
    TRY(close_struct(patcher, patcher->parts, &patcher->merged, error));
    TRY(buffer_append(&patcher->merged_keys, &patcher->newest->key, sizeof(uint32_t), error));
    patcher->newest = NULL;
    return vector_bytes(&patcher->merged) >= MERGED_BYTES ? hand_over(patcher, error) : ICEPIN_OK;
}

static icepin_status refuse_several_rows(const Patcher *patcher, icepin_error *error) {
    error_set(error, ICEPIN_INVALID_ARGUMENT,
              "the table has several rows with this key, so the columns that are left out have no "
              "one value; give all the columns");
    feed_blame(patcher->feed, patcher->newest->event, error);
    return ICEPIN_INVALID_ARGUMENT;
}

static icepin_status merge_rows(void *state, const Vector *batch, icepin_error *error) {
    Patcher *patcher = state;
    const Vector *places = &batch->children[patcher->schema->child_count];
    for (size_t row = 0; row < batch->length; row++) {
        const Layer *layer =
            BUFFER_ITEMS(&patcher->layers, Layer) + vector_get(places, row).integer;
        if (patcher->newest && layer == patcher->last)
            return refuse_several_rows(patcher, error);
        if (!patcher->newest || layer->key != patcher->newest->key) {
            TRY(finish_key(patcher, error));
            patcher->newest = layer;
        }
        patcher->last = layer;
        const uint8_t *shape =
            layer->event == STORED_ROW ? NULL : feed_shape_of(patcher->feed, layer->event).data;
        TRY(merge_struct(patcher, patcher->parts, shape, batch, row, &patcher->merged, error));
    }
    return ICEPIN_OK;
}

static icepin_status run(Patcher *patcher, const Edit *edit, const bool *is_old,
                         icepin_error *error) {
    const Attempt *attempt = &edit->attempt;
    const Field *schema = patcher->schema;
    TRY(conformer_init(&patcher->defaults, schema,
                       (ConformRules){schema, table_schema_json(&attempt->base)},
                       patcher->arena.allocator, error));
    TRY(vector_bind(&patcher->merged, schema, patcher->arena.allocator, error));
    TRY(ARENA_NEW(&patcher->arena, patcher->parts, shape_size(schema), error));
    TRY(plan_parts(patcher, schema, "", patcher->parts, error));
    TRY(choose_fetched(patcher, error));
    TRY(place_layers(patcher, is_old, error));
    TRY(start_sorter(patcher, edit, error));
    TRY(sort_events(patcher, edit->context, error));
    TRY(matched_rows_visit(&attempt->candidates, attempt->matches, patcher->fetched, sort_stored,
                           patcher, error));
    TRY(row_sorter_drain(&patcher->sorter, (RowSink){merge_rows, patcher}, error));
    TRY(finish_key(patcher, error));
    return hand_over(patcher, error);
}

icepin_status patches_apply(Feed *feed, const Edit *edit, const bool *is_old, PatchedRows take,
                            void *state, icepin_error *error) {
    Buffer empty = {.allocator = edit->arena.allocator};
    Patcher patcher = {feed,           edit->first->schema, take, state, {empty.allocator}, empty,
                       .picks = empty, .merged_keys = empty};
    icepin_status status = run(&patcher, edit, is_old, error);
    buffer_free(&patcher.merged_keys);
    vector_free(&patcher.merged);
    conformer_free(&patcher.defaults);
    buffer_free(&patcher.picks);
    vector_free(&patcher.unsorted);
    row_sorter_free(&patcher.sorter);
    buffer_free(&patcher.layers);
    arena_free(&patcher.arena);
    return status;
}
