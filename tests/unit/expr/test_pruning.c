/* That verdicts and projections rule out as much as they should. test_twins.c shows that they rule
 * out no more. */
#include "unit/expr/fixture.h"

#include "column/parse.h"
#include "expr/project.h"
#include "expr/verdict.h"

static Value bound_of(Fixture *fixture, Type type, const char *text) {
    icepin_error error;
    Value value = NULL_VALUE;
    if (text)
        assert_ok(value_parse(type, slice_of(text), &fixture->arena, &value, &error));
    return value;
}

static void statistics_give_verdicts(void **state) {
    static const struct {
        const char *where, *lower, *upper;
        int64_t values, nulls, nans;
        Verdict verdict;
    } cases[] = {
        {"i < 10", "10", "20", -1, -1, -1, VERDICT_NONE},
        {"i <= 10", "10", "20", 5, 0, -1, VERDICT_SOME},
        {"i <= 20", "10", "20", -1, 0, -1, VERDICT_ALL},
        {"i <= 20", "10", "20", 5, -1, -1, VERDICT_SOME},
        {"i > 20", NULL, "20", -1, -1, -1, VERDICT_NONE},
        {"i < 0", NULL, "20", -1, -1, -1, VERDICT_SOME},
        {"i = 15", "20", "10", 5, 0, 0, VERDICT_SOME},
        {"i IN (1,2,3,4,5,6,7,8,9,21,22)", "10", "20", -1, -1, -1, VERDICT_NONE},
        {"i IN (1,2,3,4,5,6,7,8,9,20,22)", "10", "20", -1, -1, -1, VERDICT_SOME},
        {"i NOT IN (9, 21)", "10", "20", 5, 0, -1, VERDICT_ALL},
        {"i != 10", "10", "10", -1, -1, -1, VERDICT_NONE},
        {"i != 10", NULL, NULL, 5, 5, -1, VERDICT_NONE},
        {"i IS NULL", NULL, NULL, 5, 5, -1, VERDICT_ALL},
        {"i IS NULL", NULL, NULL, -1, 0, -1, VERDICT_NONE},
        {"i IS NULL", NULL, NULL, -1, -1, -1, VERDICT_SOME},
        {"i IS NOT NULL", NULL, NULL, 0, -1, -1, VERDICT_NONE},
        {"i < 5 OR i > 25", "10", "20", 5, 0, 0, VERDICT_NONE},
        {"i > 5 AND (i = 12 OR i < 25)", "10", "20", 5, 0, 0, VERDICT_ALL},
        {"d != 1", "1", "1", 5, 0, -1, VERDICT_SOME},
        {"d != 1", "1", "1", 5, 0, 0, VERDICT_NONE},
        {"d = 1", "1", "1", 5, 0, 1, VERDICT_SOME},
        {"d = 2", "1", "1", 5, 0, 1, VERDICT_NONE},
        {"d < 0", "1", "NaN", 5, 0, -1, VERDICT_SOME},
        {"d = 0", "0.0", "-0.0", 5, 0, 0, VERDICT_ALL},
        {"d < 0", "-0.0", "1", 5, 0, 0, VERDICT_NONE},
        {"d > 0", NULL, NULL, 5, 2, 3, VERDICT_NONE},
        {"d IS NAN", NULL, NULL, 5, -1, 5, VERDICT_ALL},
        {"d IS NAN", NULL, NULL, -1, -1, 0, VERDICT_NONE},
        {"s = 'abcdef'", "abc", "abd", 5, 0, 0, VERDICT_SOME},
        {"s LIKE 'abcd%'", "abc", "abd", 5, 0, 0, VERDICT_SOME},
        {"s LIKE 'ab%'", "abc", "abd", 5, 0, 0, VERDICT_ALL},
        {"s LIKE 'ab%z'", "abc", "abd", 5, 0, 0, VERDICT_SOME},
        {"s LIKE 'aa_z'", "abc", "abd", 5, 0, 0, VERDICT_NONE},
        {"s LIKE 'abda%'", "abc", "abd", 5, 0, 0, VERDICT_NONE},
        {"s NOT LIKE 'a%'", "abc", "abd", -1, -1, -1, VERDICT_NONE},
        {"s LIKE '%z'", "abc", "abc", -1, -1, -1, VERDICT_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Filter filter = fixture_bind(*state, cases[i].where);
        Type type = filter.columns[0].field.type;
        ColumnStats stats = {bound_of(*state, type, cases[i].lower),
                             bound_of(*state, type, cases[i].upper), cases[i].values,
                             cases[i].nulls, cases[i].nans};
        if (filter_match_stats(&filter, &stats) != cases[i].verdict)
            fail_msg("case %zu, %s", i, cases[i].where);
    }
}

/* Rules out the first column, and fails on any other. */
static icepin_status match_first_column(void *state, const Predicate *predicate, Verdict *out,
                                        icepin_error *error) {
    (void)state;
    *out = VERDICT_NONE;
    return predicate->column ? FAIL(error, ICEPIN_IO_ERROR, "no dictionary") : ICEPIN_OK;
}

static void a_walk_stops_when_settled_or_failed(void **state) {
    icepin_error error;
    Verdict verdict;
    Filter both = fixture_bind(*state, "i = 1 AND l = 2");
    Filter either = fixture_bind(*state, "i = 1 OR l = 2");
    assert_ok(filter_match_with(&both, match_first_column, NULL, &verdict, &error));
    assert_int_equal(verdict, VERDICT_NONE);
    assert_fails(filter_match_with(&either, match_first_column, NULL, &verdict, &error),
                 ICEPIN_IO_ERROR, "no dictionary");
}

static void filters_project_onto_partitions(void **state) {
    /* The column, its transform, a filter and its projection. Iceberg's specification gives the
     * hash of 34 as 2017239379. */
    static const char *const cases[][4] = {
        {"d", "identity", "NOT d < 1 AND i = 2", "p >= 1.0 OR p IS NAN"},
        {"i", "identity", "i = 1 OR l = 2", "TRUE"},
        {"i", "identity", "FALSE", "FALSE"},
        {"i", "void", "i = 1", "TRUE"},
        {"i", "zorder", "i IS NULL", "TRUE"},
        {"l", "bucket[100]", "l = 34 OR l IS NULL", "p = 79 OR p IS NULL"},
        {"l", "bucket[100]", "l != 34 AND l > 5", "p IS NOT NULL AND p IS NOT NULL"},
        {"i", "truncate[8]", "i > 7 AND i < 24", "p >= 8 AND p <= 16"},
        {"i", "truncate[10]", "i IN (-1, -10, 9)", "p IN (-10, 0)"},
        {"i", "truncate[10]", "i < 0", "p <= -10 OR p = 2147483646"},
        {"i", "truncate[10]", "i >= -2147483648", "p IS NOT NULL"},
        {"l", "truncate[10]", "l = -2147483648", "p IN (-2147483650, 2147483646)"},
        {"price", "truncate[50]", "price > 10.49 AND price < 11", "p >= 10.50 AND p <= 10.50"},
        {"s", "truncate[2]", "s < 'ééé' OR s LIKE 'xyz%'", "p <= 'éé' OR p LIKE 'xy%'"},
        {"s", "bucket[4]", "s >= 'a'", "p IS NOT NULL"},
        {"s", "truncate[1]", "s >= X'6180'", "p IS NOT NULL"},
        {"s", "truncate[2]", "s != 'abc'", "p IS NOT NULL"},
        {"ts", "day", "ts >= '2026-01-31 12:00' AND ts < '2026-02-02'",
         "p >= '2026-01-31' AND p <= '2026-02-01'"},
        {"ts", "day", "ts = '1969-12-31 10:00'", "p IN ('1969-12-31', '1970-01-01')"},
        {"date", "day", "date = '1969-12-31'", "p = '1969-12-31'"},
        {"date", "month", "date BETWEEN '1969-10-05' AND '1969-11-05'", "p >= -3 AND p <= -1"},
        {"date", "year", "date < '1971-01-01'", "p <= 0"},
        {"tz", "hour", "tz > '1970-01-02'", "p >= 24"},
        {"ts", "hour", "ts > '1970-01-02'", "p >= 24 OR p <= -1732919508"},
    };
    Fixture *fixture = *state;
    icepin_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Field *column = fixture_column(fixture, cases[i][0]);
        PartitionSource sources[] = {{.source_id = FIELD_ID_NONE},
                                     {column->id, transform_parse(cases[i][1])}};
        Field fields[] = {
            {.name = "other"},
            {.name = "p", .type = transform_result_type(sources[1].transform, column->type)}};
        Field partition = field_struct(fields, 2);
        Filter filter = fixture_bind(fixture, cases[i][2]), projected;
        assert_ok(
            filter_project(&filter, &partition, sources, &fixture->arena, &projected, &error));
        assert_string_equal(fixture_format(fixture, &projected), cases[i][3]);
        assert_true(projected.column_count == 0 || projected.columns[0].path.steps[0] == 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(statistics_give_verdicts),
        FIXTURE_TEST(a_walk_stops_when_settled_or_failed),
        FIXTURE_TEST(filters_project_onto_partitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
