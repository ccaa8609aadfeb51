/* The samples of a VECTOR index: those that its model is learned from, and those of later rows. */
#include <math.h>

#include "index/types/sample.h"
#include "index/types/vector.h"
#include "index/vectors/calibrate.h"

enum {
    VOTING_ROWS = 64,
    FEWEST_TO_DIVIDE = 4096, /* Fewer rows are one list, which a search reads in microseconds. */
    POINTS_PER_LIST = 40,
    MOST_QUERIES = 2048,
    SAMPLE_BYTES_PER_NUMBER = 8, /* A float, a 16-bit integer, and a share of the centroids. */
    DRIFT_ROWS = 256,
    LEAST_CROWD = 1024,
    MOST_SPOTS = 16384,
    MOST_SINGLE_ROWS = 1 << 18,
    PAGE_ROWS = 1024
};

/* Single rows make the best sample, as long as that reads no more pages than MOST_SPOTS do. */
static Spots spots_for(const Training *training, uint64_t rows) {
    bool is_cheap = rows <= MOST_SINGLE_ROWS &&
                    training_count_rows(training) <= (uint64_t)MOST_SPOTS * PAGE_ROWS;
    uint64_t run = is_cheap ? 1 : rows / MOST_SPOTS + 1;
    return (Spots){(rows + run - 1) / run, run};
}

/* The lengths of some rows, of which the commonest is the model's. */
typedef struct Vote {
    Metric metric;
    float *scratch;
    size_t lengths[VOTING_ROWS];
    size_t count; /* Only the first have their lengths kept. */
} Vote;

static icepin_status take_votes(void *state, SplitBatch *batch, icepin_error *error) {
    (void)error;
    Vote *vote = state;
    const Vector *lists = batch->rows->children;
    for (size_t row = 0; row < lists->length; row++) {
        size_t length = MIN(embedding_length(lists, row), MOST_DIMENSIONS);
        if (embedding_read(vote->metric, lists, row, length, vote->scratch) == FLAW_NONE &&
            vote->count++ < VOTING_ROWS)
            vote->lengths[vote->count - 1] = length;
    }
    return ICEPIN_OK;
}

/* Gives 0 if no row has an embedding. `*share` is about that of the rows that have one. */
static icepin_status find_dimensions(const IndexShape *shape, const Training *training,
                                     Arena *arena, size_t *out, double *share,
                                     icepin_error *error) {
    Vote vote = {shape->metric};
    uint64_t total = training_count_rows(training), count = 0;
    TRY(ARENA_NEW(arena, vote.scratch, MOST_DIMENSIONS, error));
    while (vote.count < VOTING_ROWS / 4 && count < total) {
        count = MIN(MAX(count * 16, VOTING_ROWS), total);
        vote.count = 0;
        TRY(training_sample(shape, training, spots_for(training, count), take_votes, &vote, error));
    }
    *share = (double)vote.count / (double)MAX(count, 1);
    vote.count = MIN(vote.count, VOTING_ROWS);
    *out = 0;
    for (size_t i = 0, most = 0; i < vote.count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < vote.count; j++)
            votes += vote.lengths[j] == vote.lengths[i];
        *out = votes > most ? vote.lengths[i] : *out;
        most = MAX(most, votes);
    }
    return ICEPIN_OK;
}

/* The embeddings that fit a model, a width apart. If more come than there is room for, each has the
 * same chance to stay. */
typedef struct Sample {
    const Model *model;
    size_t room;
    size_t count;
    size_t seen;
    size_t other_lengths;
    float *numbers; /* With room for one more. */
} Sample;

static float *sample_at(const Sample *sample, size_t number) {
    return sample->numbers + number * sample->model->width;
}

static icepin_status take_embeddings(void *state, SplitBatch *batch, icepin_error *error) {
    (void)error;
    Sample *sample = state;
    const Model *model = sample->model;
    for (size_t row = 0; row < batch->rows->length; row++) {
        float *next = sample_at(sample, sample->count);
        Flaw flaw =
            embedding_read(model->metric, batch->rows->children, row, model->dimensions, next);
        sample->other_lengths += flaw == FLAW_LENGTH;
        if (flaw != FLAW_NONE)
            continue;
        sample->seen++;
        size_t place = hash_bytes((Slice){0}, sample->seen) % sample->seen;
        if (sample->count < sample->room)
            sample->count++;
        else if (place < sample->room)
            memcpy(sample_at(sample, place), next, model->dimensions * sizeof *next);
    }
    return ICEPIN_OK;
}

static icepin_status sample_take(Sample *sample, const IndexShape *shape, const Training *training,
                                 uint64_t rows, Arena *arena, icepin_error *error) {
    TRY(ARENA_NEW(arena, sample->numbers, (sample->room + 1) * sample->model->width, error));
    return training_sample(shape, training, spots_for(training, rows), take_embeddings, sample,
                           error);
}

/* Brings up to `most` evenly spread embeddings to the front, and gives their count. They all
 * differ, since one that many rows share is an easy query, and would crowd out the hard ones. */
static size_t hold_out(const Sample *sample, size_t most) {
    size_t size = sample->model->width * sizeof(float), count = 0;
    float *spare = sample_at(sample, sample->count);
    for (size_t i = 0; i < most; i++) {
        float *chosen = sample_at(sample, row_sampled(sample->count, most, i));
        if (embeddings_include(sample->numbers, count, sample->model->width, chosen,
                               sample->model->dimensions))
            continue;
        memcpy(spare, chosen, size);
        memmove(chosen, sample_at(sample, count), size);
        memcpy(sample_at(sample, count++), spare, size);
    }
    return count;
}

static icepin_status learn_space(Model *model, const Sample *sample, Arena *arena,
                                 icepin_error *error) {
    size_t window = model_window(model);
    double *sums;
    TRY(ARENA_NEW(arena, sums, model->dimensions, error));
    TRY(ARENA_NEW(arena, model->mean, model->dimensions, error));
    TRY(ARENA_NEW(arena, model->signs, ROTATION_ROUNDS * window, error));
    for (size_t i = 0; i < sample->count; i++) {
        const float *numbers = sample_at(sample, i);
        float norm = (float)sqrt(kernels()->square(numbers, model->dimensions));
        model->facts.radius = MAX(model->facts.radius, norm);
        for (size_t j = 0; j < model->dimensions; j++)
            sums[j] += numbers[j];
    }
    for (size_t j = 0; j < model->dimensions; j++)
        model->mean[j] = (float)(sums[j] / (double)sample->count);
    for (size_t i = 0; i < ROTATION_ROUNDS * window; i++)
        model->signs[i] = (hash_bytes((Slice){0}, i) >> 63 ? 1.0F : -1.0F) / sqrtf((float)window);
    return ICEPIN_OK;
}

/* With twice the root of the rows, scoring the centroids costs a query less than reading the lists.
 */
static size_t choose_list_count(double rows) {
    return rows < FEWEST_TO_DIVIDE ? 1 : MIN((size_t)(2 * sqrt(rows)), MOST_LISTS);
}

static icepin_status learn(Model *model, Sample *sample, size_t lists, Workshop workshop,
                           icepin_error *error) {
    size_t held_out = hold_out(sample, MIN(sample->count / 8, MOST_QUERIES));
    float *queries;
    Points points;
    model->list_count = sample->count < FEWEST_TO_DIVIDE / 2
                            ? 1
                            : MIN(lists, sample->count / (POINTS_PER_LIST / 2));
    TRY(learn_space(model, sample, workshop.arena, error));
    TRY(ARENA_COPY(workshop.arena, queries, sample->numbers, held_out * model->width, error));
    TRY(points_make(model, sample->numbers, sample->count, workshop.arena, &points, error));
    TRY(kmeans_learn(model, &points, held_out, workshop, error));
    model->facts.distortion = points_distortion(&points, held_out, model);
    return model->list_count > 1 ? calibrate(model, &points, queries, held_out, workshop, error)
                                 : ICEPIN_OK;
}

/* Entries that may be merged must have the same centroids, so new ones take those of an old part.
 */
icepin_status vector_train(const IndexShape *shape, const Training *training, Arena *arena,
                           IndexPart *part, icepin_error *error) {
    for (size_t i = 0; !part->model_file && i < training->old_part_count; i++)
        part->model_file = training->old_parts[i]->model_file;
    if (part->model_file)
        return ICEPIN_OK;

    SCOPED(arena_free) Arena passing = {.allocator = arena->allocator};
    uint64_t total = training_count_rows(training);
    Model model = {shape->metric};
    double share;
    TRY(find_dimensions(shape, training, &passing, &model.dimensions, &share, error));
    if (model.dimensions == 0)
        return ICEPIN_OK;
    model.width = round_up(model.dimensions, WIDTH_STEP);
    model.facts.rows = (float)((double)total * share);

    size_t lists = choose_list_count(model.facts.rows),
           affordable =
               MAX(training->memory / 8 * 5 / SAMPLE_BYTES_PER_NUMBER / model.width, VOTING_ROWS);
    Sample sample = {&model, MIN(MIN(lists * POINTS_PER_LIST + MOST_QUERIES, affordable), total)};
    TRY(sample_take(&sample, shape, training,
                    (uint64_t)MIN((double)sample.room / share, (double)total), &passing, error));
    if (sample.count == 0)
        TRY(training_sample(shape, training, (Spots){1, total}, take_embeddings, &sample, error));

    WrittenFile file;
    TRY(learn(&model, &sample, lists,
              (Workshop){training->spec->io.context, training->workers, &passing}, error));
    TRY(model_write(&model, training->folder, arena, &file, error));
    part->model_file = file.location;

    return ICEPIN_OK;
}

/* The chance that two points are in the same list, though other centroids could part them. */
static double measure_crowding(const Points *points, const Model *model) {
    float least_distance = model->facts.distortion / 1000;
    size_t pairs = 0;
    for (size_t i = 0; i < points->count; i++)
        for (size_t j = 0; j < i; j++)
            pairs += points->lists[i] == points->lists[j] &&
                     kernels()->distance(points_at(points, i), points_at(points, j),
                                         points->width) > least_distance;
    return 2 * (double)pairs / (double)MAX(points->count * (points->count - 1), 1);
}

/* Whether over `most` rows have an embedding. So many would give VOTING_ROWS in the sample. */
static icepin_status has_more_than(const IndexShape *shape, const Training *whole,
                                   const Model *model, double most, Arena *arena, bool *out,
                                   icepin_error *error) {
    double total = (double)training_count_rows(whole);
    Sample sample = {model};
    if (total > most)
        TRY(sample_take(&sample, shape, whole, (uint64_t)(VOTING_ROWS * total / most), arena,
                        error));
    *out = sample.seen >= VOTING_ROWS;
    return ICEPIN_OK;
}

/* New rows of another kind show in two ways. They lie far from all centroids, so that their
 * neighbours are strewn over the lists. Or they crowd into a few lists, which then tell nothing
 * apart. A table of quite another size also needs other lists. */
icepin_status vector_has_drifted(const IndexShape *shape, const Drift *drift, bool *out,
                                 icepin_error *error) {
    static const double most_growth = 4, least_share = 0.02, most_distortion = 0.1,
                        most_crowding = 8;
    const Training *training = drift->since;
    icepin_context *context = training->spec->io.context;
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    const Model *model;
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    TRY(model_pin(drift->model, shape->metric, &pin, &model, error));
    double rows = (double)drift->table_rows, added = (double)training_count_rows(training),
           then = model->facts.rows;
    *out = model->list_count > 1 && rows * most_growth < then;
    if (!*out && added > 0 && drift->whole)
        TRY(has_more_than(shape, drift->whole, model, MAX(then * most_growth, FEWEST_TO_DIVIDE),
                          &arena, out, error));
    if (*out || added == 0 || added < then * least_share)
        return ICEPIN_OK;

    Sample sample = {model, (size_t)MIN(added, DRIFT_ROWS)};
    Points points;
    bool are_long[DRIFT_ROWS];
    TRY(sample_take(&sample, shape, training, sample.room, &arena, error));
    for (size_t i = 0; i < sample.count; i++)
        are_long[i] = model_finds_long(model, sample_at(&sample, i));
    TRY(points_make(model, sample.numbers, sample.count, &arena, &points, error));
    TRY(points_assign(&points, &model->by_distance, (Workshop){context, 1, &arena}, error));
    bool has_other_length =
        added * (double)sample.other_lengths / (double)sample.room > MIN(then, rows) / 2;
    added *= (double)sample.count / (double)sample.room;
    rows = MIN(then + added, rows);
    bool has_grown = rows >= FEWEST_TO_DIVIDE && rows > then * most_growth;
    double excess =
        points_distortion(&points, points.count, model) - 1.25 * model->facts.distortion;
    for (size_t i = 0; i < sample.count; i++)
        points.lists[i] = are_long[i] ? LIST_OF_LONG_ROWS : points.lists[i];
    bool is_far = model->list_count > 1 &&
                  excess * added > most_distortion * model->facts.distortion * rows,
         is_crowded = measure_crowding(&points, model) * added >
                      MAX(most_crowding * rows / (double)model->list_count, LEAST_CROWD);
    *out = has_grown || is_far || is_crowded || has_other_length;
    return ICEPIN_OK;
}
