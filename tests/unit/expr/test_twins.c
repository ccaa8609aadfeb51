/* Seeded random filters, held to a plain interpreter of the caller's tree that takes a row at a
 * time. */
#include "unit/expr/fixture.h"

#include <math.h>

#include "base/bitmap.h"
#include "base/text.h"
#include "column/format.h"
#include "expr/evaluate.h"
#include "expr/project.h"
#include "expr/range.h"
#include "expr/verdict.h"

enum { POOL_SIZE = 12, CHOSEN = 2 };

/* Rows and literals come from a small pool for each of a few columns, so that they often meet. */
typedef struct Trial {
    Fixture *fixture;
    uint64_t random;
    const Field *fields[CHOSEN];
    Value pools[CHOSEN][POOL_SIZE];
    icepin_filter tree;
    Filter filter;
} Trial;

/* A condition's `values` point at the start of one of these. */
typedef struct Leaf {
    icepin_value literals[2 * POOL_SIZE];
    size_t chosen;
    Value values[2 * POOL_SIZE];
} Leaf;

typedef Value Row[CHOSEN];

static size_t below(Trial *trial, size_t limit) {
    return random_next(&trial->random) % limit;
}

static void *allocate(Trial *trial, size_t count, size_t size) {
    return arena_allocate_zeroed(&trial->fixture->arena, count, size);
}

static Value random_bytes_of(Trial *trial, Type type) {
    static const char *const pieces[] = {"a", "a", "b", "é", "𝄞", "%", "%", "_", "'", "\\", "\n"};
    size_t width = type_width(type), size = 0;
    uint8_t *bytes = allocate(trial, 32, 1);
    for (size_t count = width ? width : below(trial, 5); count > 0; count--) {
        Slice piece = slice_of(pieces[below(trial, COUNT_OF(pieces))]);
        if (type.kind != TYPE_STRING)
            piece = (Slice){(const uint8_t *)"\0\x7F\xFF" + below(trial, 3), 1};
        memcpy(bytes + size, piece.data, piece.size);
        size += piece.size;
    }
    return (Value){.bytes = {bytes, size}};
}

static Value random_value(Trial *trial, Type type) {
    static const double reals[] = {0.0, -0.0, 1, -1, 0.1, NAN, INFINITY, -INFINITY, 6e-8, 5e-324};
    if (type_class(type) == CLASS_BYTES)
        return random_bytes_of(trial, type);
    uint8_t bytes[8];
    if (type_class(type) == CLASS_REAL) {
        store_u64(bytes, random_next(&trial->random));
        if (below(trial, 4))
            value_store(type, (Value){.real = reals[below(trial, COUNT_OF(reals))]}, bytes);
        return value_load(type, bytes);
    }
    Int128 least, greatest;
    type_range(type, &least, &greatest);
    Int128 any = (int64_t)random_next(&trial->random) >> below(trial, 64);
    Int128 anchors[] = {least, greatest, 0, 0, INT32_MIN, INT64_C(-86400000000), any};
    Int128 number = anchors[below(trial, COUNT_OF(anchors))] + (int)below(trial, 7) - 3;
    return (Value){.wide = MIN(MAX(number, least), greatest)};
}

static Value pick(Trial *trial, size_t chosen, size_t one_null_in) {
    return below(trial, one_null_in) ? trial->pools[chosen][below(trial, POOL_SIZE)] : NULL_VALUE;
}

static icepin_value literal_of(Trial *trial, Type type, Value value) {
    if (value.is_null)
        return (icepin_value){.kind = ICEPIN_VALUE_NULL};
    Buffer *text = &trial->fixture->text;
    buffer_clear(text);
    value_format(type, value, text);
    return icepin_text(arena_copy(&trial->fixture->arena, text->data, text->size));
}

static icepin_filter random_condition(Trial *trial) {
    Leaf *leaf = allocate(trial, 1, sizeof *leaf);
    leaf->chosen = below(trial, CHOSEN);
    const Field *field = trial->fields[leaf->chosen];
    icepin_filter_op op = (icepin_filter_op)(ICEPIN_FILTER_EQUAL + below(trial, 10));
    if (op == ICEPIN_FILTER_IS_NAN && type_class(field->type) != CLASS_REAL)
        op = ICEPIN_FILTER_LIKE;
    if (op == ICEPIN_FILTER_LIKE && field->type.kind != TYPE_STRING)
        op = ICEPIN_FILTER_IN;
    size_t count =
        op == ICEPIN_FILTER_IN ? below(trial, COUNT_OF(leaf->values)) : op < ICEPIN_FILTER_IN;
    for (size_t i = 0; i < count; i++) {
        leaf->values[i] = i % 2 ? random_value(trial, field->type) : pick(trial, leaf->chosen, 50);
        leaf->literals[i] = literal_of(trial, field->type, leaf->values[i]);
    }
    if (op == ICEPIN_FILTER_LIKE)
        leaf->literals[count++] = icepin_text(""); /* It has no escape. */
    return (icepin_filter){op, field->name, leaf->literals, count, NULL, 0};
}

static icepin_filter random_tree(Trial *trial, size_t depth) {
    if (depth == 0 || below(trial, 3) == 0)
        return random_condition(trial);
    icepin_filter_op op = (icepin_filter_op)below(trial, 3);
    size_t count = op == ICEPIN_FILTER_NOT ? 1 : below(trial, 4);
    icepin_filter *operands = allocate(trial, count, sizeof *operands);
    for (size_t i = 0; i < count; i++)
        operands[i] = random_tree(trial, depth - 1);
    return (icepin_filter){op, .operands = operands, .operand_count = count};
}

static Trial trial_make(Fixture *fixture, uint64_t seed) {
    arena_reset(&fixture->arena);
    Trial trial = {.fixture = fixture, .random = seed};
    size_t column = below(&trial, PRIMITIVE_COLUMNS);
    for (size_t chosen = 0; chosen < CHOSEN; chosen++) {
        trial.fields[chosen] = &fixture->columns[column];
        for (size_t i = 0; i < POOL_SIZE; i++)
            trial.pools[chosen][i] = random_value(&trial, fixture->columns[column].type);
        column = (column + 1 + below(&trial, PRIMITIVE_COLUMNS - 1)) % PRIMITIVE_COLUMNS;
    }
    trial.tree = random_tree(&trial, 3);
    icepin_error error;
    assert_ok(filter_bind(&fixture->schema, NULL, &trial.tree, &default_limits, &fixture->arena,
                          &trial.filter, &error));
    return trial;
}

static bool twin_like(Slice pattern, Slice text) {
    if (pattern.size == 0)
        return text.size == 0;
    Slice rest = slice_after(pattern, 1);
    if (pattern.data[0] == '%' && twin_like(rest, text))
        return true;
    if (text.size == 0)
        return false;
    if (pattern.data[0] == '%' || pattern.data[0] == '_')
        return twin_like(pattern.data[0] == '%' ? pattern : rest,
                         slice_after(text, text_character_size(text)));
    return pattern.data[0] == text.data[0] && twin_like(rest, slice_after(text, 1));
}

typedef enum Truth { NO, UNKNOWN, YES } Truth;

static bool is_nan(Type type, Value value) {
    return !value.is_null && type_class(type) == CLASS_REAL && isnan(value.real);
}

static Truth twin_compare(icepin_filter_op op, Type type, Value a, Value b) {
    if (a.is_null || b.is_null)
        return UNKNOWN;
    bool real = type_class(type) == CLASS_REAL;
    double x = real ? a.real : value_compare(type, a, b), y = real ? b.real : 0;
    bool holds[] = {[ICEPIN_FILTER_EQUAL] = x == y,
                    [ICEPIN_FILTER_NOT_EQUAL] = x != y,
                    [ICEPIN_FILTER_LESS] = (x < y),
                    [ICEPIN_FILTER_LESS_OR_EQUAL] = x <= y,
                    [ICEPIN_FILTER_GREATER] = (x > y),
                    [ICEPIN_FILTER_GREATER_OR_EQUAL] = x >= y,
                    [ICEPIN_FILTER_LIKE] = op == ICEPIN_FILTER_LIKE && twin_like(b.bytes, a.bytes),
                    [ICEPIN_FILTER_IN] = x == y};
    return holds[op] ? YES : NO;
}

static Truth twin(const Trial *trial, const icepin_filter *tree, const Row row) {
    if (tree->op == ICEPIN_FILTER_NOT)
        return (Truth)(YES - twin(trial, tree->operands, row));
    Truth truth = tree->op == ICEPIN_FILTER_AND ? YES : NO;
    for (size_t i = 0; i < tree->operand_count; i++) {
        Truth operand = twin(trial, &tree->operands[i], row);
        truth = tree->op == ICEPIN_FILTER_AND ? MIN(truth, operand) : MAX(truth, operand);
    }
    if (!tree->column)
        return truth;
    const Leaf *leaf = (const Leaf *)(const void *)tree->values;
    Type type = trial->fields[leaf->chosen]->type;
    Value value = row[leaf->chosen];
    if (tree->op == ICEPIN_FILTER_IS_NULL)
        return value.is_null ? YES : NO;
    if (tree->op == ICEPIN_FILTER_IS_NAN)
        return value.is_null ? UNKNOWN : is_nan(type, value) ? YES : NO;
    size_t count = tree->op == ICEPIN_FILTER_LIKE ? 1 : tree->value_count;
    for (size_t i = 0; i < count; i++) {
        Truth one = twin_compare(tree->op, type, value, leaf->values[i]);
        truth = MAX(truth, one);
    }
    return truth;
}

static Row *random_rows(Trial *trial, size_t count) {
    Row *rows = allocate(trial, count, sizeof *rows);
    for (size_t chosen = 0; chosen < CHOSEN; chosen++) {
        size_t one_null_in = below(trial, 2) ? 4 : SIZE_MAX;
        for (size_t i = 0; i < count; i++)
            rows[i][chosen] = pick(trial, chosen, one_null_in);
    }
    return rows;
}

static size_t chosen_of(const Trial *trial, const FilterColumn *column) {
    return column->field.id != trial->fields[0]->id;
}

static void check_evaluation(Trial *trial, const Filter *filter, size_t row_count) {
    icepin_error error;
    Row *rows = random_rows(trial, row_count);
    Vector vectors[CHOSEN] = {0};
    const Vector *columns[CHOSEN] = {&vectors[0], &vectors[1]};
    for (size_t i = 0; i < filter->column_count; i++) {
        size_t chosen = chosen_of(trial, &filter->columns[i]);
        assert_ok(vector_bind(&vectors[i], trial->fields[chosen], &system_allocator, &error));
        for (size_t row = 0; row < row_count; row++)
            assert_ok(vector_append_value(&vectors[i], rows[row][chosen], 1, &error));
    }
    Buffer passed = {.allocator = &system_allocator};
    assert_ok(filter_evaluate(filter, columns, row_count, &passed, &error));
    for (size_t row = 0; row < row_count; row++)
        if (bit_get(passed.data, row) != (twin(trial, &trial->tree, rows[row]) == YES))
            fail_msg("row %zu of %s", row, fixture_format(trial->fixture, filter));
    assert_int_equal(bitmap_count(passed.data, 8 * passed.size),
                     bitmap_count(passed.data, row_count));
    buffer_free(&passed);
    for (size_t i = 0; i < CHOSEN; i++)
        vector_free(&vectors[i]);
}

static void evaluation_matches_the_twin(void **state) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        Trial trial = trial_make(*state, seed);
        check_evaluation(&trial, &trial.filter, below(&trial, seed % 30 ? 200 : 5000));
    }
}

static void text_binds_to_the_same_filter(void **state) {
    Fixture *fixture = *state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        Trial trial = trial_make(fixture, ~seed);
        const char *text = fixture_format(fixture, &trial.filter);
        text = arena_copy(&fixture->arena, text, strlen(text));
        Filter again = fixture_bind(fixture, text);
        assert_string_equal(fixture_format(fixture, &again), text);
        check_evaluation(&trial, &again, 30);
    }
}

/* True statistics, some of them then loosened or forgotten. */
static ColumnStats random_stats(Trial *trial, Row *rows, size_t count, size_t chosen) {
    Type type = trial->fields[chosen]->type;
    ColumnStats stats = {NULL_VALUE, NULL_VALUE, (int64_t)count, 0, 0};
    size_t loosened = count + (below(trial, 4) == 0);
    for (size_t i = 0; i < loosened; i++) {
        Value value = i < count ? rows[i][chosen] : random_value(trial, type);
        stats.null_count += value.is_null;
        stats.nan_count += i < count && is_nan(type, value);
        if (value.is_null || is_nan(type, value))
            continue;
        if (type_class(type) == CLASS_REAL && value.real == 0 && below(trial, 2))
            value.real = -value.real;
        if (stats.lower.is_null || value_compare(type, value, stats.lower) < 0)
            stats.lower = value;
        if (value_compare(type, value, stats.upper) > 0)
            stats.upper = value;
    }
    if (type_is_variable(type) && below(trial, 3) == 0)
        stats.lower.bytes.size /= 2;
    stats.lower.is_null |= below(trial, 8) == 0;
    stats.upper.is_null |= below(trial, 8) == 0;
    int64_t *counts[] = {&stats.value_count, &stats.null_count, &stats.nan_count};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = below(trial, 4) ? *counts[i] : COUNT_UNKNOWN;
    return stats;
}

static void verdicts_never_contradict_the_rows(void **state) {
    for (uint64_t seed = 0; seed < 20000; seed++) {
        Trial trial = trial_make(*state, seed);
        size_t count = 1 + below(&trial, 3);
        Row *rows = random_rows(&trial, count);
        ColumnStats stats[CHOSEN], first_row[CHOSEN];
        for (size_t i = 0; i < trial.filter.column_count; i++) {
            size_t chosen = chosen_of(&trial, &trial.filter.columns[i]);
            stats[i] = random_stats(&trial, rows, count, chosen);
            first_row[i] = stats_of_constant(trial.fields[chosen]->type, rows[0][chosen]);
        }
        Verdict verdict = filter_match_stats(&trial.filter, stats);
        for (size_t row = 0; row < count; row++) {
            Verdict exact =
                twin(&trial, &trial.tree, rows[row]) == YES ? VERDICT_ALL : VERDICT_NONE;
            if ((verdict != VERDICT_SOME && verdict != exact) ||
                (row == 0 && filter_match_stats(&trial.filter, first_row) != exact))
                fail_msg("row %zu of %s", row, fixture_format(*state, &trial.filter));
        }
    }
}

static Transform random_transform(Trial *trial, Type type) {
    static const int32_t parameters[] = {1, 2, 3, 10, 16, 1000};
    Transform transform = {0};
    while (!transform_applies(transform, type))
        transform = (Transform){(TransformKind)(1 + below(trial, TRANSFORM_VOID)),
                                parameters[below(trial, COUNT_OF(parameters))]};
    return transform;
}

/* Where one writer or another would put the value. */
static Value written_partition(Trial *trial, Transform transform, Type type, Value value) {
    bool oddly = !value.is_null && below(trial, 2);
    if (oddly && type.kind == TYPE_INT64 && value.integer == (int32_t)value.integer)
        type.kind = TYPE_INT32;
    Value partition = transform_apply(transform, type, value);
    bool is_period = transform.kind >= TRANSFORM_YEAR && transform.kind <= TRANSFORM_HOUR &&
                     (transform.kind != TRANSFORM_DAY || type.kind != TYPE_DATE);
    if (oddly && is_period && value.integer < 0 && partition.integer < 0)
        partition.integer++;
    return partition;
}

static void projections_never_drop_a_row(void **state) {
    enum { FIELDS = 2 * CHOSEN, ROWS = 16 };
    Fixture *fixture = *state;
    icepin_error error;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        Trial trial = trial_make(fixture, seed);
        Field fields[FIELDS], partition = field_struct(fields, FIELDS);
        PartitionSource sources[FIELDS];
        for (size_t i = 0; i < FIELDS; i++) {
            const Field *source = trial.fields[i % CHOSEN];
            sources[i] = (PartitionSource){source->id, random_transform(&trial, source->type)};
            fields[i] =
                (Field){"p", .type = transform_result_type(sources[i].transform, source->type)};
        }
        Filter projected;
        assert_ok(filter_project(&trial.filter, &partition, sources, &fixture->arena, &projected,
                                 &error));
        Row *rows = random_rows(&trial, ROWS);
        for (size_t row = 0; row < ROWS; row++) {
            ColumnStats stats[FIELDS];
            for (size_t column = 0; column < projected.column_count; column++) {
                size_t i = projected.columns[column].path.steps[0];
                Value value =
                    written_partition(&trial, sources[i].transform, trial.fields[i % CHOSEN]->type,
                                      rows[row][i % CHOSEN]);
                stats[column] = stats_of_constant(fields[i].type, value);
            }
            if (filter_match_stats(&projected, stats) == VERDICT_NONE &&
                twin(&trial, &trial.tree, rows[row]) == YES)
                fail_msg("row %zu of %s", row, fixture_format(fixture, &trial.filter));
        }
    }
}

static void kernels_match_their_portable_twins(void **state) {
    enum { MOST = 300 };
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Trial trial = trial_make(*state, seed);
        Type type = trial.fields[0]->type;
        ValueRange range = {trial.pools[0][0], trial.pools[0][1]};
        if (type_class(type) == CLASS_BYTES ||
            twin_compare(ICEPIN_FILTER_LESS_OR_EQUAL, type, range.low, range.high) != YES)
            continue;
        size_t count = below(&trial, MOST), width = type_width(type);
        uint8_t *values = allocate(&trial, count, width);
        for (size_t i = 0; i < count; i++)
            value_store(type, pick(&trial, 0, SIZE_MAX), values + i * width);
        uint64_t chosen[MOST / 64 + 1] = {1}, portable[MOST / 64 + 1] = {1};
        CPU_DISPATCH(range_find)(type, values, count, &range, chosen);
        range_find_portable(type, values, count, &range, portable);
        assert_memory_equal(chosen, portable, sizeof chosen);
    }
}

static void like_matches_its_twin_and_is_never_exponential(void **state) {
    Trial trial = trial_make(*state, 0);
    Arena *arena = &trial.fixture->arena;
    icepin_error error;
    Like like;
    for (int round = 0; round < 50000; round++) {
        uint8_t pattern[8], text[8];
        for (size_t i = 0; i < sizeof text; i++) {
            pattern[i] = (uint8_t) "aab%%_"[below(&trial, 6)];
            text[i] = (uint8_t) "aab"[below(&trial, 3)];
        }
        Slice wanted = {pattern, below(&trial, 9)}, given = {text, below(&trial, 9)};
        assert_ok(like_compile(wanted, (Slice){0}, arena, &like, &error));
        assert_int_equal(like_matches(&like, given), twin_like(wanted, given));
    }
    uint8_t pattern[301], text[5000];
    memset(text, 'a', sizeof text);
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = i + 1 < sizeof pattern ? (uint8_t) "%a_"[i % 3] : 'b';
    assert_ok(like_compile((Slice){pattern, sizeof pattern}, (Slice){0}, arena, &like, &error));
    assert_false(like_matches(&like, (Slice){text, sizeof text}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(evaluation_matches_the_twin),
        FIXTURE_TEST(text_binds_to_the_same_filter),
        FIXTURE_TEST(verdicts_never_contradict_the_rows),
        FIXTURE_TEST(projections_never_drop_a_row),
        FIXTURE_TEST(kernels_match_their_portable_twins),
        FIXTURE_TEST(like_matches_its_twin_and_is_never_exponential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
