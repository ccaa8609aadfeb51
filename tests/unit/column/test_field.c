#include "support/support.h"

#include "column/field.h"

#define LEAF(text, number)                                                                         \
    { .name = (text), .id = (number), .required = true, .type.kind = TYPE_STRING }
#define PARENT(text, number, shape, fields)                                                        \
    {                                                                                              \
        .name = (text), .id = (number), .type.kind = (shape), .children = (fields),                \
        .child_count = COUNT_OF(fields)                                                            \
    }

static const Value unknown_city = {.bytes = {(const uint8_t *)"none", 4}};
static Field address[] = {{.name = "city",
                           .id = 10,
                           .required = true,
                           .type.kind = TYPE_STRING,
                           .initial_default = &unknown_city},
                          LEAF("zip", 11),
                          LEAF("p.\"o\"", 12)};
static Field element[] = {LEAF("element", 20)};
static Field columns[] = {LEAF("id", 1), LEAF("ID", 2), PARENT("address", 3, TYPE_STRUCT, address),
                          LEAF("address.zip", 4), PARENT("tags", 5, TYPE_LIST, element)};
static const Field schema = PARENT("", FIELD_ID_NONE, TYPE_STRUCT, columns);

static int32_t id_of(const char *name) {
    icepin_error error;
    const Field *field;
    assert_ok(field_find_name(&schema, name, &field, NULL, &error));
    return field->id;
}

static void names_match_exactly_before_they_match_in_any_case(void **state) {
    (void)state;
    assert_int_equal(id_of("id"), 1);
    assert_int_equal(id_of("ID"), 2);
    assert_int_equal(id_of("Address.CITY"), 10);
    assert_int_equal(id_of("address.zip"), 4);
    assert_int_equal(id_of("\"address\".zip"), 11);
    assert_int_equal(id_of("address.\"p.\"\"o\"\"\""), 12);
}

static void check_refused(const char *name, const char *words) {
    icepin_error error;
    const Field *field;
    assert_fails(field_find_name(&schema, name, &field, NULL, &error), ICEPIN_INVALID_ARGUMENT,
                 words);
    assert_int_equal(field_find_name(&schema, name, &field, NULL, NULL), ICEPIN_INVALID_ARGUMENT);
}

static void a_refusal_says_what_to_write_instead(void **state) {
    (void)state;
    check_refused("Id", "could be 'id' or 'ID'");
    check_refused("address.ctiy", "did you mean 'address.city'?");
    check_refused("quantity", "the choice is id, ID, address, address.zip, tags");
    check_refused("tags.element", "'tags' is of type list, not a struct");
    check_refused("\"id", "there is no column");
    check_refused("", "there is no column ''");
}

static void ids_are_found_in_structs_only(void **state) {
    (void)state;
    icepin_error error;
    Arena arena = {.allocator = &system_allocator};
    FieldPath path;
    Field flat;
    assert_null(field_find_id(&schema, 20, NULL));
    assert_null(field_find_id(&schema, FIELD_ID_NONE, NULL));
    assert_ptr_equal(field_find_id(&schema, 4, &path), &columns[3]);
    assert_true(path.depth == 1 && path.steps[0] == 3);
    assert_ptr_equal(field_find_id(&schema, 10, &path), &address[0]);
    assert_ok(field_flatten(&schema, &path, &arena, &flat, &error));
    assert_string_equal(flat.name, "address.city");
    assert_true(flat.id == 10 && !flat.required);
    arena_free(&arena);
}

static icepin_status copy_twice(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    icepin_status status;
    Arena first = {.allocator = allocator}, second = first;
    Field copy;
    TRY_OR_DONE(field_copy(&schema, &first, &copy, error));
    TRY_OR_DONE(field_copy(&copy, &second, &copy, error));
    arena_free(&first);
    const Field *city = field_find_id(&copy, 10, NULL);
    assert_string_equal(city->name, "city");
    assert_true(slice_equal(city->initial_default->bytes, slice_of("none")));
done:
    arena_free(&first);
    arena_free(&second);
    return status;
}

static void a_copy_shares_nothing(void **state) {
    sweep_allocations(copy_twice, *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_exactly_before_they_match_in_any_case),
        cmocka_unit_test(a_refusal_says_what_to_write_instead),
        cmocka_unit_test(ids_are_found_in_structs_only),
        cmocka_unit_test(a_copy_shares_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
