/* Running out of memory must never make a file look free to delete. */
#include "support/testbed.h"

#include "column/arrow_stream.h"
#include "drop/purge.h"
#include "iceberg/copy.h"
#include "iceberg/metadata_json.h"
#include "icepin.h"
#include "support/sample_batch.h"

static icepin_status keep_location(void *testbed, const icepin_entry *entry, icepin_error *error) {
    (void)error;
    testbed_write(testbed, "location", slice_of(entry->location));
    return ICEPIN_OK;
}

/* Gives the first metadata file of a table that has a second one, as another catalog would leave.
 */
static const char *make_table(Testbed *testbed) {
    static const char change[] = "{\"requirements\": [], \"updates\": [{\"action\": "
                                 "\"set-properties\", \"updates\": {\"a\": \"b\"}}]}";
    icepin_context *context = testbed->io.context;
    icepin_catalog *catalog;
    icepin_error error;
    Vector batch = {0};
    struct ArrowArrayStream rows;
    icepin_table_create_options options = {sizeof options, .rows = &rows,
                                           .location = testbed_path(testbed, "table")};
    assert_ok(vector_bind(&batch, &sample_schema, &context->allocator, &error));
    assert_ok(sample_append(&batch, 0, 3, &error));
    assert_ok(arrow_stream_of_vector(context, &batch, &rows, &error));
    assert_ok(icepin_catalog_open(context, "memory:", NULL, &catalog, &error));
    assert_ok(icepin_namespace_create(catalog, "shop", NULL, 0, &error));
    assert_ok(icepin_table_create(catalog, "shop.t", &options, NULL, &error));
    assert_ok(icepin_catalog_load_table(catalog, "shop.t", keep_location, testbed, &error));
    assert_ok(icepin_catalog_commit_table(catalog, "shop.t", change, NULL, NULL, &error));
    icepin_catalog_close(catalog);
    rows.release(&rows);
    vector_free(&batch);
    Slice location = testbed_read(testbed, testbed_path(testbed, "location"));
    return arena_copy(&testbed->arena, location.data, location.size);
}

typedef struct Subject {
    const char *file;
    const char *stray;
    json_t *json;
} Subject;

static icepin_status inspect(const Allocator *allocator, void *state, icepin_error *error) {
    const Subject *subject = state;
    Testbed testbed;
    Ownership ownership = {0};
    TableMetadata metadata;
    Copy copy;
    icepin_status status;
    TRY_OR_DONE(testbed_open(&testbed, allocator, error));
    TRY_OR_DONE(metadata_from_json(subject->json, &testbed.arena, &metadata, error));
    TRY_OR_DONE(
        copy_find(testbed.io, NULL, subject->stray, &metadata, &testbed.arena, &copy, error));
    assert_string_equal(copy.file, subject->stray);
    TRY_OR_DONE(
        ownership_open(&ownership, testbed.io.context, subject->file, subject->json, error));
    assert_int_equal(BUFFER_COUNT(&ownership.files, TableFile), 4);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(BUFFER_ITEMS(&ownership.files, TableFile)[i].hold, HOLD_SHARED);
done:
    ownership_close(&ownership);
    testbed_close(&testbed);
    return status;
}

static void any_allocation_of_an_inspection_may_fail(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    Subject subject = {make_table(testbed), testbed_path(testbed, "stray.metadata.json")};
    assert_ok(metadata_json_read(testbed->io, subject.file, &subject.json, &error));
    sweep_allocations(inspect, &subject);
    json_decref(subject.json);
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(any_allocation_of_an_inspection_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
