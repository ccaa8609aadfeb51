/* Each row's content follows from its number, so any copy can be checked without the original. */
#include "support/support.h"

#include "column/vector.h"

enum { ROWS = 700 };

static Field element = {.name = "element", .type.kind = TYPE_INT16};
static Field columns[] = {
    {.name = "flag", .type.kind = TYPE_BOOLEAN},
    {.name = "int", .type.kind = TYPE_INT32},
    {.name = "long", .type.kind = TYPE_INT64},
    {.name = "decimal", .type = {TYPE_DECIMAL, .precision = 38}},
    {.name = "fixed", .type = {TYPE_FIXED, .length = 3}},
    {.name = "text", .type.kind = TYPE_STRING},
    {.name = "nothing", .type.kind = TYPE_UNKNOWN},
    {.name = "list", .type.kind = TYPE_LIST, .children = &element, .child_count = 1}};
enum { LIST = COUNT_OF(columns) - 1 };
static const Field schema = {
    .name = "", .type.kind = TYPE_STRUCT, .children = columns, .child_count = COUNT_OF(columns)};

/* The first rows have no nulls, so that the bitmaps start late. */
static bool is_null_row(size_t number) {
    return number > 20 && number % 11 == 0;
}

static Value value_of(size_t number, size_t column) {
    static const uint8_t text[] =
        "The bytes of strings come from here, and some of them are longer "
        "than the slack that a buffer has after its end.";
    Type type = columns[column].type;
    if (is_null_row(number) || type.kind == TYPE_UNKNOWN || (number > 20 && number % 7 == column))
        return NULL_VALUE;
    if (type_class(type) == CLASS_BYTES)
        return (Value){.bytes = {text + number % 13, type.length ? 3 : number % 90}};
    if (type.kind == TYPE_DECIMAL)
        return (Value){.wide = -((Int128)number << 70)};
    return (Value){.integer = type.kind == TYPE_BOOLEAN ? (int64_t)number % 2 : -(int64_t)number};
}

static icepin_status append_row(Vector *batch, size_t number, icepin_error *error) {
    if (is_null_row(number))
        return vector_append_nulls(batch, 1, error);
    for (size_t i = 0; i < LIST; i++)
        TRY(vector_append_value(&batch->children[i], value_of(number, i), 1, error));
    Vector *list = &batch->children[LIST];
    TRY(vector_append_value(list->children, value_of(number, 1), number % 6, error));
    TRY(vector_commit_list(list, error));
    return vector_commit(batch, NULL, 1, error);
}

static void check_row(const Vector *batch, size_t row, size_t number) {
    assert_int_equal(vector_is_null(batch, row), is_null_row(number));
    for (size_t i = 0; i < LIST; i++) {
        Value value = vector_get(&batch->children[i], row);
        assert_int_equal(value_compare(columns[i].type, value, value_of(number, i)), 0);
    }
    const Vector *list = &batch->children[LIST];
    const int32_t *offsets = vector_offsets(list) + row;
    assert_int_equal(vector_is_null(list, row), is_null_row(number));
    assert_int_equal(offsets[1] - offsets[0], is_null_row(number) ? 0 : number % 6);
    for (int32_t i = offsets[0]; i < offsets[1]; i++) {
        Value value = vector_get(list->children, (size_t)i);
        assert_int_equal(value_compare(element.type, value, value_of(number, 1)), 0);
    }
}

static void check_null_counts(const Vector *vector) {
    size_t nulls = 0;
    for (size_t row = 0; row < vector->length; row++)
        nulls += vector_is_null(vector, row);
    assert_int_equal(vector->null_count, nulls);
    for (size_t i = 0; i < vector->field->child_count; i++)
        check_null_counts(&vector->children[i]);
}

/* Takes a range without nulls, a long one with them, and then rows at random with some runs. */
static icepin_status copy_rows(Vector *copy, const Vector *source, icepin_error *error) {
    enum { SHORT = 5, LONG = 600 };
    uint32_t numbers[SHORT + LONG + ROWS];
    uint64_t seed = 1;
    for (uint32_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = i < SHORT + LONG ? 3 + i
                     : i % 3          ? (numbers[i - 1] + 1) % ROWS
                                      : (uint32_t)(random_next(&seed) % ROWS);
    TRY(vector_append_range(copy, source, 3, SHORT, error));
    TRY(vector_append_range(copy, source, 3 + SHORT, LONG, error));
    TRY(vector_append_rows(copy, source, numbers, 0, error));
    TRY(vector_append_rows(copy, source, numbers + SHORT + LONG, ROWS, error));
    assert_int_equal(copy->length, COUNT_OF(numbers));
    for (size_t row = 0; row < copy->length; row++)
        check_row(copy, row, numbers[row]);
    check_null_counts(copy);
    return ICEPIN_OK;
}

static icepin_status fill(Vector *batch, const Allocator *allocator, icepin_error *error) {
    TRY(vector_bind(batch, &schema, allocator, error));
    for (size_t number = 0; number < ROWS; number++)
        TRY(append_row(batch, number, error));
    return ICEPIN_OK;
}

static icepin_status fill_and_copy(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    icepin_status status;
    Vector source = {0}, copy = {0};
    TRY_OR_DONE(fill(&source, allocator, error));
    TRY_OR_DONE(vector_bind(&copy, &schema, allocator, error));
    status = copy_rows(&copy, &source, error);
done:
    vector_free(&source);
    vector_free(&copy);
    return status;
}

static void ranges_and_rows_are_copied_and_each_allocation_may_fail(void **state) {
    sweep_allocations(fill_and_copy, *state);
}

static void a_vector_keeps_its_memory_through_other_shapes(void **state) {
    (void)state;
    icepin_error error;
    CountingAllocator counter;
    counting_allocator_init(&counter);
    Vector vector = {0};
    assert_ok(vector_bind(&vector, &columns[LIST], &counter.allocator, &error));
    assert_ok(fill(&vector, &counter.allocator, &error));
    size_t calls = counter.calls;
    assert_ok(vector_bind(&vector, &columns[LIST], &counter.allocator, &error));
    assert_int_equal(vector_bytes(&vector), sizeof(int32_t));
    assert_ok(fill(&vector, &counter.allocator, &error));
    check_row(&vector, ROWS - 1, ROWS - 1);
    assert_int_equal(counter.calls, calls);
    vector_free(&vector);
    assert_int_equal(counter.live_blocks, 0);
}

static void offsets_never_overflow(void **state) {
    (void)state;
    icepin_error error;
    Vector vector = {0};
    assert_ok(vector_bind(&vector, &columns[LIST - 2], &system_allocator, &error));
    assert_fails(vector_append_value(&vector, (Value){.bytes = slice_of("abcd")}, 1U << 29, &error),
                 ICEPIN_UNSUPPORTED, "column 'text' has over 2 GiB");
    vector_free(&vector);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_and_rows_are_copied_and_each_allocation_may_fail),
        cmocka_unit_test(a_vector_keeps_its_memory_through_other_shapes),
        cmocka_unit_test(offsets_never_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
