#include "support/testbed.h"

#include "iceberg/bounds.h"
#include "iceberg/snapshot.h"

/* Snapshot 30 was rolled back. Of two members with one name, `changes` wins. */
static Slice evolved_table(Testbed *testbed, const char *changes) {
    return testbed_json(
        testbed,
        "{'format-version': 3, 'table-uuid': 'u', 'location': 's3://b/t', 'current-schema-id': 2,"
        " 'schemas': ["
        "  {'schema-id': 1, 'fields': [{'id': 1, 'name': 'a', 'type': 'long'},"
        "                              {'id': 2, 'name': 'b', 'type': 'long'}]},"
        "  {'schema-id': 2, 'fields': [{'id': 1, 'name': 'a', 'type': 'long'}]},"
        "  {'schema-id': 0, 'fields': [{'id': 1, 'name': 'a', 'type': 'int'},"
        "                              {'id': 2, 'name': 'b', 'type': 'int'}]}],"
        " 'partition-specs': [{'spec-id': 4, 'fields': ["
        "  {'name': 'p', 'transform': 'identity', 'source-id': 1, 'field-id': 1007},"
        "  {'name': 'q', 'transform': 'truncate[2]', 'source-id': 2, 'field-id': 1008},"
        "  {'name': 'r', 'transform': 'bucket[2]', 'source-ids': [1, 2], 'field-id': 1009}]}],"
        " 'current-snapshot-id': 9007199254740993, 'snapshots': ["
        "  {'snapshot-id': 9007199254740993, 'timestamp-ms': 100, 'schema-id': 0,"
        "   'sequence-number': 1, 'manifest-list': 'x'},"
        "  {'snapshot-id': 30, 'timestamp-ms': 200, 'schema-id': 1, 'manifest-list': 'y'}],"
        " 'snapshot-log': [{'timestamp-ms': 100, 'snapshot-id': 9007199254740993},"
        "  {'timestamp-ms': 200, 'snapshot-id': 30},"
        "  {'timestamp-ms': 300, 'snapshot-id': 9007199254740993}],"
        " 'refs': {'audit': {'snapshot-id': 30, 'type': 'branch'},"
        "          'march': {'snapshot-id': 30, 'type': 'tag'}},"
        " 'properties': {'owner': 'me', 'schema.name-mapping.default': '[]'}%s}",
        changes);
}

static TableMetadata parse(Testbed *testbed, Slice text) {
    icepin_error error;
    TableMetadata metadata;
    assert_ok(metadata_parse(text, &default_limits, &testbed->arena, &metadata, &error));
    return metadata;
}

static void assert_choice(SnapshotChoice choice, int64_t snapshot_id, int32_t schema_id) {
    assert_int_equal(choice.snapshot->id, snapshot_id);
    assert_int_equal(choice.schema->id, schema_id);
}

static void snapshots_are_chosen_with_their_schemas(void **state) {
    const int64_t first = 9007199254740993;
    TableMetadata table = parse(*state, evolved_table(*state, ""));
    icepin_error error;
    SnapshotChoice choice;
    assert_choice(snapshot_choose_current(&table), first, 2);
    assert_ok(snapshot_choose_id(&table, first, &choice, &error));
    assert_choice(choice, first, 0);
    assert_ok(snapshot_choose_ref(&table, "main", &choice, &error));
    assert_choice(choice, first, 2);
    assert_ok(snapshot_choose_ref(&table, "audit", &choice, &error));
    assert_choice(choice, 30, 2);
    assert_ok(snapshot_choose_ref(&table, "march", &choice, &error));
    assert_choice(choice, 30, 1);
    assert_ok(snapshot_choose_time(&table, 299, &choice, &error));
    assert_choice(choice, 30, 1);
    assert_ok(snapshot_choose_time(&table, 300, &choice, &error));
    assert_choice(choice, first, 0);
    assert_fails(snapshot_choose_time(&table, 99, &choice, &error), ICEPIN_NOT_FOUND, "at 100");
    assert_fails(snapshot_choose_id(&table, 5, &choice, &error), ICEPIN_NOT_FOUND, "snapshot 5");
    assert_fails(snapshot_choose_ref(&table, "audti", &choice, &error), ICEPIN_NOT_FOUND,
                 "did you mean 'audit'");
}

static void dropped_fields_are_found_in_the_newest_schema(void **state) {
    TableMetadata table = parse(*state, evolved_table(*state, ""));
    const Field *schema, *oldest = &metadata_schema(&table, 0)->root,
                         *current = &table.current_schema->root;
    const PartitionField *fields = metadata_spec(&table, 4)->fields;
    FieldPath path;
    assert_int_equal(metadata_find_field(&table, 2, &schema, &path)->type.kind, TYPE_INT64);
    assert_ptr_equal(schema, &metadata_schema(&table, 1)->root);
    assert_int_equal(path.steps[0], 1);
    assert_null(metadata_find_field(&table, 3, NULL, NULL));
    assert_int_equal(metadata_partition_type(&table, oldest, &fields[0]).kind, TYPE_INT32);
    assert_int_equal(metadata_partition_type(&table, current, &fields[0]).kind, TYPE_INT64);
    assert_int_equal(metadata_partition_type(&table, current, &fields[1]).kind, TYPE_INT64);
    assert_int_equal(metadata_partition_type(&table, current, &fields[2]).kind, TYPE_UNKNOWN);
    assert_string_equal(metadata_property(&table, "owner"), "me");
    assert_non_null(table.name_mapping);
}

static void the_oldest_form_is_read(void **state) {
    TableMetadata table =
        parse(*state,
              testbed_json(*state,
                           "{'format-version': 1, 'location': '/t', 'current-snapshot-id': -1,"
                           " 'schema': {'fields': [{'id': 1, 'name': 'a', 'type': 'date'}]},"
                           " 'partition-spec': [{'name': 'p', 'transform': 'void', 'source-id': 1},"
                           "  {'name': 'q', 'transform': 'void', 'source-id': 1}], 'snapshots':"
                           " [{'snapshot-id': 1, 'timestamp-ms': 1, 'manifests': ['a', 'b']}]}"));
    icepin_error error;
    SnapshotChoice choice;
    assert_null(table.uuid);
    assert_null(table.current_snapshot);
    assert_int_equal(metadata_spec(&table, 0)->fields[1].id, 1001);
    assert_true(partition_spec_is_unpartitioned(table.specs));
    assert_ok(snapshot_choose_id(&table, 1, &choice, &error));
    assert_choice(choice, 1, 0);
    assert_string_equal(choice.snapshot->manifests[1], "b");
    assert_fails(snapshot_choose_time(&table, 9, &choice, &error), ICEPIN_NOT_FOUND, "log");
}

static void unsigned_snapshot_ids_keep_their_bits(void **state) {
    Slice text =
        evolved_table(*state, ", 'current-snapshot-id' : 18446744073709551614, 'snapshots':"
                              " [{'snapshot-id':18446744073709551614, 'timestamp-ms': 1,"
                              " 'manifest-list': 'snap-18446744073709551614'}]");
    TableMetadata table = parse(*state, text);
    assert_int_equal(table.current_snapshot->id, -2);
    assert_string_equal(table.current_snapshot->manifest_list, "snap-18446744073709551614");
}

static void encryption_is_noticed(void **state) {
    assert_false(parse(*state, evolved_table(*state, ", 'encryption-keys': []")).is_encrypted);
    assert_true(parse(*state, evolved_table(*state, ", 'encryption-keys': [{}]")).is_encrypted);
    assert_true(parse(*state, evolved_table(*state, ", 'properties': {'encryption.key-id': 'k'}"))
                    .is_encrypted);
}

static void bad_metadata_is_refused(void **state) {
    static const struct {
        const char *changes;
        icepin_status status;
        const char *words;
    } cases[] = {
        {", 'format-version': 4", ICEPIN_UNSUPPORTED, "format version 4"},
        {", 'view-uuid': 'v'", ICEPIN_UNSUPPORTED, "a view"},
        {", 'current-schema-id': 7", ICEPIN_CORRUPT, "current schema, 7,"},
        {", 'current-snapshot-id': 7", ICEPIN_CORRUPT, "current snapshot, 7,"},
        {", 'refs': {'main': {'snapshot-id': 30}}", ICEPIN_CORRUPT, "main is at 30"},
        {", 'snapshots': [{'snapshot-id': 1, 'timestamp-ms': 1}]", ICEPIN_CORRUPT, "manifest-list"},
        {", 'partition-specs': 1", ICEPIN_CORRUPT, "partition-specs"},
    };
    Testbed *testbed = *state;
    icepin_error error;
    TableMetadata table;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(metadata_parse(evolved_table(testbed, cases[i].changes), &default_limits,
                                    &testbed->arena, &table, &error),
                     cases[i].status, cases[i].words);
}

static icepin_status parse_with(const Allocator *allocator, void *state, icepin_error *error) {
    Arena arena = {.allocator = allocator};
    TableMetadata table;
    icepin_status status = metadata_parse(*(Slice *)state, &default_limits, &arena, &table, error);
    arena_free(&arena);
    return status;
}

static void every_cut_and_every_failed_allocation_is_an_error(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    const char *gzipped =
        shared_path(&testbed->arena,
                    "data/iceberg/duckdb-iceberg/lineitem_iceberg_gz/metadata/v2.gz.metadata.json");
    Slice files[] = {evolved_table(testbed, ""), testbed_read(testbed, gzipped)};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        sweep_allocations(parse_with, &files[i]);
        while (files[i].size-- > 0)
            assert_fails(parse_with(&system_allocator, &files[i], &error), ICEPIN_CORRUPT, "");
    }
}

static ColumnStats bounds_of(const char *type_name, const void *lower, const void *upper,
                             size_t size) {
    ColumnStats stats = UNKNOWN_STATS;
    Type type;
    assert_true(type_parse(type_name, &type));
    bounds_decode(type, (Slice){lower, size}, (Slice){upper, size}, &stats);
    return stats;
}

static void bounds_are_decoded_by_their_length(void **state) {
    (void)state;
    const int32_t days[] = {-1, 1000000};
    assert_int_equal(bounds_of("long", days, days + 1, 4).lower.integer, -1);
    assert_int_equal(bounds_of("timestamp", days, days + 1, 4).lower.integer, -86400000000);
    assert_true(bounds_of("timestamp_ns", days, days + 1, 4).upper.is_null);
    assert_true(bounds_of("timestamptz", days, days + 1, 4).lower.is_null);
    assert_true(bounds_of("decimal(9,2)", "\xFF\x38", NULL, 2).lower.wide == -200);
    assert_false(bounds_of("string", "", NULL, 0).lower.is_null);
    assert_true(bounds_of("binary", "\x80", "\x10", 1).lower.is_null);
    assert_true(bounds_of("geometry", "a", "b", 1).lower.is_null);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(snapshots_are_chosen_with_their_schemas),
        TESTBED_TEST(dropped_fields_are_found_in_the_newest_schema),
        TESTBED_TEST(the_oldest_form_is_read),
        TESTBED_TEST(unsigned_snapshot_ids_keep_their_bits),
        TESTBED_TEST(encryption_is_noticed),
        TESTBED_TEST(bad_metadata_is_refused),
        TESTBED_TEST(every_cut_and_every_failed_allocation_is_an_error),
        cmocka_unit_test(bounds_are_decoded_by_their_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
