#include "support/testbed.h"

#include "iceberg/name_mapping.h"
#include "iceberg/schema.h"

static const char every_shape[] =
    "{'id': 1, 'name': 'price', 'required': true, 'type': 'decimal(9,2)',"
    " 'initial-default': '14.20'},"
    "{'id': 2, 'name': 'place', 'required': false, 'initial-default': {}, 'type':"
    " {'type': 'struct', 'fields': ["
    "  {'id': 6, 'name': 'x', 'required': true, 'type': 'float', 'initial-default': 0.5},"
    "  {'id': 7, 'name': 'tag', 'required': true, 'type': 'binary', 'initial-default': '00ff'}]}},"
    "{'id': 3, 'name': 'sizes', 'required': false, 'type':"
    " {'type': 'list', 'element-id': 8, 'element-required': true, 'element': 'long'}},"
    "{'id': 4, 'name': 'notes', 'required': false, 'type': {'type': 'map', 'key-id': 9,"
    " 'key': 'string', 'value-id': 10, 'value-required': false, 'value': 'variant'}},"
    "{'id': 5, 'name': 'paid', 'required': true, 'type': 'boolean', 'initial-default': false}";

static Slice schema_text(Testbed *testbed, const char *fields) {
    return testbed_json(testbed, "{'type': 'struct', 'fields': [%s]}", fields);
}

static icepin_status parse(Testbed *testbed, const char *fields, Field *out, icepin_error *error) {
    json_t *json;
    assert_int_equal(json_parse(schema_text(testbed, fields), &json, error), ICEPIN_OK);
    icepin_status status = schema_from_json(json, &testbed->arena, out, error);
    json_decref(json);
    return status;
}

static void fields_have_the_shapes_of_arrow(void **state) {
    icepin_error error;
    Field schema;
    assert_ok(parse(*state, every_shape, &schema, &error));
    const Field *fields = schema.children, *entries = fields[3].children;
    assert_true(fields[0].initial_default->wide == 1420);
    assert_false(fields[1].initial_default->is_null);
    assert_memory_equal(fields[1].children[1].initial_default->bytes.data, "\0\xFF", 2);
    assert_null(fields[2].initial_default);
    assert_true(entries->required && entries->children[0].required);
    assert_int_equal(entries->id, FIELD_ID_NONE);
    assert_int_equal(entries->children[1].id, 10);
    assert_string_equal(entries->children[1].children[0].name, "metadata");
}

static icepin_status round_trip(const Allocator *allocator, void *state, icepin_error *error) {
    Arena arena = {.allocator = allocator};
    json_t *read = NULL, *written = NULL;
    Field schema;
    icepin_status status;
    TRY_OR_DONE(json_parse(schema_text(state, every_shape), &read, error));
    TRY_OR_DONE(schema_from_json(read, &arena, &schema, error));
    TRY_OR_DONE(schema_to_json(&schema, allocator, &written, error));
    assert_true(json_equal(read, written));
done:
    json_decref(read);
    json_decref(written);
    arena_free(&arena);
    return status;
}

static void a_schema_is_written_as_it_was_read(void **state) {
    sweep_allocations(round_trip, *state);
}

static void bad_fields_are_refused_by_name(void **state) {
    static const struct {
        const char *members;
        icepin_status status;
        const char *words;
    } cases[] = {
        {"'type': 'interval'", ICEPIN_UNSUPPORTED, "'a' is of the unsupported type 'interval'"},
        {"'type': 7", ICEPIN_CORRUPT, "'a' has no type"},
        {"'type': 'list'", ICEPIN_CORRUPT, "element-id"},
        {"'type': 'int', 'initial-default': 2147483648", ICEPIN_CORRUPT, "default of field 'a'"},
        {"'type': 'date', 'initial-default': []", ICEPIN_CORRUPT, "not of type date"},
        {"'type': {'type': 'list', 'element-id': 2, 'element': 'int'}, 'initial-default': [1]",
         ICEPIN_UNSUPPORTED, "field 'a': a list"},
    };
    icepin_error error;
    Field schema;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Slice field = testbed_json(*state, "{'id': 1, 'name': 'a', %s}", cases[i].members);
        assert_fails(parse(*state, (const char *)field.data, &schema, &error), cases[i].status,
                     cases[i].words);
    }
    Slice type = slice_of("'int'");
    for (int i = 0; i < FIELD_MOST_DEPTH; i++)
        type = testbed_json(*state, "{'type': 'list', 'element-id': 2, 'element': %s}", type.data);
    Slice deep = testbed_json(*state, "{'id': 1, 'name': 'a', 'type': %s}", type.data);
    assert_fails(parse(*state, (const char *)deep.data, &schema, &error), ICEPIN_UNSUPPORTED,
                 "icepin.max-nesting cannot be raised above 100");
}

static void names_are_mapped_at_any_depth(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    const NameMapping *mapping;
    Field file, mapped;
    assert_ok(parse(testbed, every_shape, &file, &error));
    file.children[2].children->name = "array";
    file.children[3].children->children[1].name = "val";
    Slice text = testbed_json(
        testbed,
        "[{'field-id': 21, 'names': ['cost', 'price']}, {'field-id': 25, 'names': ['PAID']},"
        " {'names': ['place'], 'fields': [{'field-id': 26, 'names': ['x']}]},"
        " {'field-id': 23, 'names': ['sizes'], 'fields': [{'field-id': 28, 'names': "
        "['element']}]}, {'field-id': 24, 'names': ['notes'], 'fields': "
        "[{'field-id': 30, 'names': ['value']}, {'field-id': 29, 'names': ['key']}]}]");
    assert_ok(name_mapping_parse(text, &testbed->arena, &mapping, &error));
    assert_ok(name_mapping_apply(mapping, &file, &testbed->arena, &mapped, &error));
    const Field *top = mapped.children, *entries = top[3].children;
    int32_t ids[] = {top[0].id,
                     top[1].id,
                     top[1].children[0].id,
                     top[1].children[1].id,
                     top[2].id,
                     top[2].children->id,
                     top[3].id,
                     entries->id,
                     entries->children[0].id,
                     entries->children[1].id,
                     top[4].id};
    assert_memory_equal(ids, ((int32_t[]){21, -1, 26, -1, 23, 28, 24, -1, 29, 30, -1}), sizeof ids);
    assert_int_equal(file.children[1].children[0].id, 6);
    assert_true(schema_has_ids(&mapped));

    assert_ok(name_mapping_apply(&(NameMapping){0}, &file, &testbed->arena, &file, &error));
    assert_false(schema_has_ids(&file));
    assert_ok(name_mapping_apply(NULL, &file, &testbed->arena, &mapped, &error));
    assert_int_equal(mapped.children[4].id, 5);
    assert_false(schema_has_ids(&mapped.children[1]));
    assert_fails(name_mapping_parse(slice_of("{}"), &testbed->arena, &mapping, &error),
                 ICEPIN_CORRUPT, "the name mapping");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(fields_have_the_shapes_of_arrow),
        TESTBED_TEST(a_schema_is_written_as_it_was_read),
        TESTBED_TEST(bad_fields_are_refused_by_name),
        TESTBED_TEST(names_are_mapped_at_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
