#include "index/vectors/records.h"

#include <inttypes.h>

enum { STRETCH_ROWS = 1 << 16, MOST_STRETCH_BYTES = 32 << 20 };

typedef struct RecordBundler {
    Metric metric;
    const Model *model;
    size_t most_bytes;
    Arena arena;

    /* Rows wait here until they fill a tile. */
    size_t waiting;
    uint16_t places[TILE_ROWS];
    float factors[TILE_ROWS];
    bool are_long[TILE_ROWS];
    float *points;
    int16_t *shorts;
    float *scores;

    uint64_t start;
    size_t count;     /* Of the stretch, with those that wait. */
    Buffer records;   /* In the order of their rows. */
    Buffer next;      /* uint32_t for each: the following record of its list, counted from 1. */
    uint32_t *firsts; /* For each list, likewise. */
    uint32_t *lasts;
    Buffer others; /* The content for LIST_OF_OTHER_LENGTHS. */
    Buffer content;
} RecordBundler;

icepin_status record_bundler_open(Metric metric, const Model *model, size_t memory,
                                  const Allocator *allocator, void **out, icepin_error *error) {
    RecordBundler *bundler;
    Buffer empty = {.allocator = allocator};
    TRY(MEMORY_NEW(allocator, bundler, 1, error));
    *bundler = (RecordBundler){metric,
                               model,
                               MIN(memory, MOST_STRETCH_BYTES),
                               {allocator},
                               .records = empty,
                               .next = empty,
                               .others = empty,
                               .content = empty};
    *out = bundler;
    Arena *arena = &bundler->arena;
    if (!model)
        return ARENA_NEW(arena, bundler->points, MOST_DIMENSIONS, error);
    TRY(ARENA_NEW(arena, bundler->points, TILE_ROWS * model->width, error));
    TRY(ARENA_NEW(arena, bundler->shorts, TILE_ROWS * model->width, error));
    TRY(ARENA_NEW(arena, bundler->scores, TILE_ROWS * model->by_distance.count, error));
    TRY(ARENA_NEW(arena, bundler->firsts, model->list_count, error));
    return ARENA_NEW(arena, bundler->lasts, model->list_count, error);
}

static icepin_status encode_tile(RecordBundler *bundler, icepin_error *error) {
    const Model *model = bundler->model;
    size_t size = RECORD_CODE + model->width, done = bundler->count - bundler->waiting;
    uint32_t lists[TILE_ROWS];
    panels_find_nearest(&model->by_distance, bundler->shorts, bundler->factors, bundler->waiting,
                        bundler->scores, lists);
    TRY(buffer_resize(&bundler->records, bundler->count * size, error));
    TRY(buffer_resize(&bundler->next, bundler->count * sizeof(uint32_t), error));
    uint32_t *next = BUFFER_ITEMS(&bundler->next, uint32_t);
    for (size_t i = 0; i < bundler->waiting; i++) {
        uint32_t list = bundler->are_long[i] ? LIST_OF_LONG_ROWS : lists[i],
                 number = (uint32_t)(done + i);
        uint8_t *record = bundler->records.data + number * size;
        float step =
            kernels()->encode(bundler->points + i * model->width, model_centroid(model, list),
                              model->width, record + RECORD_CODE);
        memcpy(record, &bundler->places[i], sizeof *bundler->places);
        memcpy(record + RECORD_STEP, &step, sizeof step);
        next[number] = 0;
        *(bundler->firsts[list] ? &next[bundler->lasts[list]] : &bundler->firsts[list]) =
            number + 1;
        bundler->lasts[list] = number;
    }
    bundler->waiting = 0;
    return ICEPIN_OK;
}

static icepin_status note_other_length(RecordBundler *bundler, uint64_t position, size_t length,
                                       icepin_error *error) {
    Buffer *others = &bundler->others;
    buffer_put(others, &(uint16_t){0}, others->size == 0 ? RECORDS_HEAD : 0);
    buffer_put(others, &(uint16_t){(uint16_t)(position - bundler->start)}, sizeof(uint16_t));
    return buffer_append(others, &(uint32_t){(uint32_t)length}, sizeof(uint32_t), error);
}

static icepin_status refuse(RecordBundler *bundler, const Vector *lists, size_t row,
                            uint64_t position, Flaw flaw, icepin_error *error) {
    char why[80];
    if (flaw == FLAW_LENGTH)
        TRY(note_other_length(bundler, position, embedding_length(lists, row), error));
    if (flaw != FLAW_LENGTH)
        (void)snprintf(why, sizeof why, "%s", flaw_text(flaw));
    else if (bundler->model)
        (void)snprintf(why, sizeof why, "has %zu numbers, and the other vectors have %zu",
                       embedding_length(lists, row), bundler->model->dimensions);
    else
        (void)snprintf(why, sizeof why, "has %zu numbers, and a vector has from 1 to %d",
                       embedding_length(lists, row), MOST_DIMENSIONS);
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "position %" PRIu64 ": the vector in column '%s' %s", position, lists->field->name,
                why);
}

static Flaw read_row(const RecordBundler *bundler, const Vector *lists, size_t row, float *out) {
    if (bundler->model)
        return embedding_read(bundler->metric, lists, row, bundler->model->dimensions, out);
    Flaw flaw = embedding_read(bundler->metric, lists, row,
                               MIN(embedding_length(lists, row), MOST_DIMENSIONS), out);
    return flaw == FLAW_NONE ? FLAW_LENGTH : flaw;
}

icepin_status record_bundler_add(void *state, const Vector *lists, const uint64_t *positions,
                                 size_t *row, icepin_error *error) {
    RecordBundler *bundler = state;
    size_t width = bundler->model ? bundler->model->width : 0;
    for (; *row < lists->length; ++*row) {
        if (bundler->count == 0 && bundler->others.size == 0)
            bundler->start = positions[*row];
        if (positions[*row] - bundler->start >= STRETCH_ROWS ||
            bundler->records.size > bundler->most_bytes)
            break;
        size_t slot = bundler->waiting;
        float *point = bundler->points + slot * width;
        Flaw flaw = read_row(bundler, lists, *row, point);
        if (flaw_is_fault(flaw)) {
            size_t refused = (*row)++;
            return refuse(bundler, lists, refused, positions[refused], flaw, error);
        }
        if (flaw != FLAW_NONE)
            continue;
        bundler->are_long[slot] = model_finds_long(bundler->model, point);
        model_make_point(bundler->model, point);
        bundler->factors[slot] = panels_shorten(point, width, bundler->shorts + slot * width);
        bundler->places[slot] = (uint16_t)(positions[*row] - bundler->start);
        bundler->count++;
        if (++bundler->waiting == TILE_ROWS)
            TRY(encode_tile(bundler, error));
    }
    return ICEPIN_OK;
}

static icepin_status give_list(RecordBundler *bundler, size_t list, BundleSink sink,
                               icepin_error *error) {
    const uint32_t *next = BUFFER_ITEMS(&bundler->next, uint32_t);
    uint16_t width = (uint16_t)bundler->model->width;
    size_t size = RECORD_CODE + (size_t)width;
    uint8_t key[LIST_KEY_BYTES];
    buffer_clear(&bundler->content);
    buffer_put(&bundler->content, &width, RECORDS_HEAD);
    for (uint32_t at = bundler->firsts[list]; at > 0; at = next[at - 1])
        buffer_put(&bundler->content, bundler->records.data + (at - 1) * size, size);
    bundler->firsts[list] = 0;
    TRY(buffer_status(&bundler->content, error));
    return sink.take(sink.state, list_key(list, key), bundler->start,
                     buffer_slice(&bundler->content), error);
}

icepin_status record_bundler_flush(void *state, BundleSink sink, icepin_error *error) {
    RecordBundler *bundler = state;
    uint8_t key[LIST_KEY_BYTES];
    if (bundler->others.size > 0)
        TRY(sink.take(sink.state, list_key(LIST_OF_OTHER_LENGTHS, key), bundler->start,
                      buffer_slice(&bundler->others), error));
    buffer_clear(&bundler->others);
    if (bundler->count == 0)
        return ICEPIN_OK;
    TRY(encode_tile(bundler, error));
    for (size_t list = 0; list < bundler->model->list_count; list++)
        if (bundler->firsts[list] > 0)
            TRY(give_list(bundler, list, sink, error));
    bundler->count = 0;
    buffer_clear(&bundler->records);
    return ICEPIN_OK;
}

void record_bundler_close(void *state) {
    RecordBundler *bundler = state;
    const Allocator *allocator = bundler->arena.allocator;
    buffer_free(&bundler->records);
    buffer_free(&bundler->next);
    buffer_free(&bundler->others);
    buffer_free(&bundler->content);
    arena_free(&bundler->arena);
    memory_release(allocator, bundler);
}
