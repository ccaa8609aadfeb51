/* The quantiles of the key columns, from evenly spread rows. */
#include <stdlib.h>

#include "column/format.h"
#include "index/types/hilbert.h"
#include "index/types/hilbert_format.h"
#include "scan/split_reader.h"

enum {
    ENTRIES_PER_CELL = 64,
    FEWEST_BITS = 4,
    SAMPLES_PER_QUANTILE = 32,
    LONGEST_QUANTILE = 48 /* Bytes of a string or a binary. */
};

typedef struct Worker {
    SplitReader reader;
    Vector batch;
    Buffer rows;
    Arena kept;
} Worker;

typedef struct Survey {
    ScanSpec spec;
    Field schema;
    Splits splits;
    uint64_t *starts; /* Of the splits, among all their rows. */
    size_t sample_count;
    Value *samples; /* Column after column. */
    Worker *workers;
} Survey;

static uint64_t sampled_row(const Survey *survey, size_t sample) {
    return row_sampled(survey->starts[survey->splits.count], survey->sample_count, sample);
}

static icepin_status keep_samples(Survey *survey, Worker *worker, size_t first,
                                  icepin_error *error) {
    for (size_t column = 0; column < survey->schema.child_count; column++) {
        Type type = survey->schema.children[column].type;
        for (size_t row = 0; row < worker->batch.length; row++) {
            Value *sample = &survey->samples[column * survey->sample_count + first + row];
            *sample = vector_get(&worker->batch.children[column], row);
            if (!sample->is_null && type_class(type) == CLASS_BYTES)
                sample->bytes.size = MIN(sample->bytes.size, LONGEST_QUANTILE);
            TRY(value_keep(type, sample, &worker->kept, error));
        }
    }
    return ICEPIN_OK;
}

/* Deleted rows are sampled too, which spares reading the deletes. */
static icepin_status sample_split(void *state, size_t item, size_t worker_number,
                                  icepin_error *error) {
    Survey *survey = state;
    Worker *worker = &survey->workers[worker_number];
    const Split *whole = &survey->splits.items[item];
    uint64_t start = survey->starts[item], end = survey->starts[item + 1];
    size_t first =
        (size_t)((Uint128)start * survey->sample_count / survey->starts[survey->splits.count]);
    while (first < survey->sample_count && sampled_row(survey, first) < start)
        first++;
    buffer_clear(&worker->rows);
    for (size_t i = first; i < survey->sample_count && sampled_row(survey, i) < end; i++) {
        uint64_t row = whole->content.rows.ranges->start + sampled_row(survey, i) - start;
        row_ranges_put(&worker->rows, row, row + 1);
    }
    TRY(buffer_status(&worker->rows, error));
    if (worker->rows.size == 0)
        return ICEPIN_OK;
    Task task = {.file = whole->task->file};
    Split split = {.task = &task, .content.rows = row_ranges_in(&worker->rows)};
    TRY(vector_bind(&worker->batch, &survey->schema, worker->kept.allocator, error));
    TRY(split_reader_start(&worker->reader, &survey->spec, &split, error));
    for (; !split_reader_is_done(&worker->reader); first += worker->batch.length) {
        TRY(split_reader_read(&worker->reader, &worker->batch, error));
        TRY(keep_samples(survey, worker, first, error));
    }
    return ICEPIN_OK;
}

static int compare_values(const void *a, const void *b, void *type) {
    return value_compare(*(const Type *)type, *(const Value *)a, *(const Value *)b);
}

static icepin_status write_quantiles(const Survey *survey, size_t column, size_t cells,
                                     Arena *arena, icepin_property *out, icepin_error *error) {
    Field *field = &survey->schema.children[column];
    Value *samples = survey->samples + column * survey->sample_count;
    Buffer text = {.allocator = arena->allocator};
    qsort_r(samples, survey->sample_count, sizeof *samples, compare_values, &field->type);
    for (size_t i = 1; i < cells; i++) {
        Value value = samples[i * survey->sample_count / cells];
        buffer_put_text(&text, i > 1 ? "," : "");
        if (value.is_null)
            buffer_put_text(&text, NULL_QUANTILE);
        else
            value_format(quantile_type(field->type), value, &text);
    }
    const char *whole = buffer_text(&text);
    icepin_status status;
    TRY_OR_DONE(buffer_status(&text, error));
    TRY_OR_DONE(arena_format(arena, &out->key, error, QUANTILES_PROPERTY, field->id));
    status = arena_text(arena, whole, &out->value, error);
done:
    buffer_free(&text);
    return status;
}

static icepin_status take_survey(Survey *survey, size_t workers, Arena *scratch, Arena *arena,
                                 IndexPart *part, icepin_error *error) {
    unsigned axes = (unsigned)survey->spec.columns.count;
    TRY(ARENA_NEW(scratch, survey->starts, survey->splits.count + 1, error));
    for (size_t i = 0; i < survey->splits.count; i++)
        survey->starts[i + 1] =
            survey->starts[i] + row_ranges_size(survey->splits.items[i].content.rows);
    uint64_t total = survey->starts[survey->splits.count];
    unsigned bits = (bit_width(total / ENTRIES_PER_CELL) + axes - 1) / axes;
    size_t cells = (size_t)1 << MIN(MAX(bits, FEWEST_BITS), MOST_CURVE_BITS);
    survey->sample_count = MIN(cells * SAMPLES_PER_QUANTILE, total);
    TRY(columns_schema(survey->spec.columns, scratch, &survey->schema, error));
    TRY(ARENA_NEW(scratch, survey->samples, axes * survey->sample_count, error));
    TRY(ARENA_NEW(scratch, survey->workers, workers, error));
    for (size_t i = 0; i < workers; i++)
        survey->workers[i].rows.allocator = survey->workers[i].kept.allocator = arena->allocator;
    TRY(pool_for_each_among(&survey->spec.io.context->pool, workers, survey->splits.count,
                            sample_split, survey, error));
    TRY(ARENA_NEW(arena, part->properties, axes, error));
    for (part->property_count = 0; part->property_count < axes; part->property_count++)
        TRY(write_quantiles(survey, part->property_count, cells, arena,
                            &part->properties[part->property_count], error));
    return ICEPIN_OK;
}

icepin_status hilbert_survey(const ScanSpec *spec, Columns keys, Splits splits, size_t workers,
                             Arena *arena, IndexPart *part, icepin_error *error) {
    Arena scratch = {.allocator = arena->allocator};
    Survey survey = {.spec = *spec, .splits = splits};
    survey.spec.columns = keys;
    icepin_status status = take_survey(&survey, workers, &scratch, arena, part, error);
    for (size_t i = 0; survey.workers && i < workers; i++) {
        split_reader_free(&survey.workers[i].reader);
        vector_free(&survey.workers[i].batch);
        buffer_free(&survey.workers[i].rows);
        arena_free(&survey.workers[i].kept);
    }
    arena_free(&scratch);
    return status;
}
