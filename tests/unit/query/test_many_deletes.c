/* The merging of many equality deletes, with any one call failing. */
#include <stdio.h>

#include "support/scan_rig.h"

enum { ROWS = 640, DELETED = 64, DELETE_FILES = 17 };

/* Two data files have the last 16 and the last 13 of the delete files. The second shares a segment
 * with files that do not apply to it. */
static const char *partition_text(Testbed *testbed, const char *data, const char *deletes) {
    SCOPED(buffer_free) Buffer text = {.allocator = &system_allocator};
    icepin_error error;
    const char *kept;
    buffer_put_text(&text, "{\"icepin-partition-version\": 1, \"columns\": [[0]], \"schema\": "
                           "{\"type\": \"struct\", \"fields\": [{\"id\": 1, \"name\": \"id\", "
                           "\"type\": \"long\", \"required\": true}]}, \"mappings\": [], "
                           "\"table\": {\"schemas\": []}, \"delete-files\": [");
    for (int i = 0; i < DELETE_FILES; i++)
        buffer_put_format(&text,
                          "%s{\"path\": \"%s\", \"location\": \"%s\", \"format\": \"parquet\", "
                          "\"size\": %d, \"record-count\": %d, \"equality-ids\": [1]}",
                          i ? "," : "", deletes, deletes, i % 2, DELETED);
    buffer_put_text(&text, "], \"equality-lists\": [[");
    for (int i = 0; i < DELETE_FILES; i++)
        buffer_put_format(&text, "%s%d", i ? "," : "", i);
    buffer_put_text(&text, "]], \"tasks\": [");
    for (int i = 0; i < 2; i++)
        buffer_put_format(&text,
                          "%s{\"path\": \"%s\", \"location\": \"%s\", \"format\": \"parquet\", "
                          "\"size\": 0, \"record-count\": %d, \"indexed\": false, "
                          "\"constants\": [], \"deletes\": {\"global-equality\": {\"list\": 0, "
                          "\"last\": %d}}, \"splits\": [{\"stored-bytes\": 1, "
                          "\"decoded-bytes\": 1, \"row-groups\": 8, \"rows\": [[0, %d]]}]}",
                          i ? "," : "", data, data, ROWS, i ? 13 : 16, ROWS);
    buffer_put_text(&text, "]}");
    assert_ok(arena_text(&testbed->arena, buffer_text(&text), &kept, &error));
    return kept;
}

typedef struct Case {
    const char *data;
    const char *text;
} Case;

static icepin_status count_rows(Rig *rig, const Case *test, icepin_error *error) {
    icepin_scan *scan = NULL;
    icepin_status status;
    uint64_t count;
    TRY_OR_DONE(rig_open(rig, test->data, error));
    TRY_OR_DONE(icepin_scan_from_json(rig->context, test->text, &scan, error));
    TRY_OR_DONE(icepin_scan_count(scan, &count, error));
    assert_int_equal(count, 2 * (ROWS - DELETED));
done:
    icepin_scan_close(scan);
    rig_close(rig);
    return status;
}

static icepin_status count_with(const Allocator *allocator, void *test, icepin_error *error) {
    return count_rows(&(Rig){.threads = 2, .allocator = allocator}, test, error);
}

static void any_call_may_fail(void **state) {
    Testbed *testbed = *state;
    const char *deletes, *written = numbered_file(testbed, DELETED, 1);
    icepin_error error;
    assert_ok(arena_format(&testbed->arena, &deletes, &error, "%s.deletes", written));
    assert_int_equal(rename(written, deletes), 0);
    Case test = {numbered_file(testbed, ROWS, 1)};
    test.text = partition_text(testbed, test.data, deletes);
    sweep_allocations(count_with, &test);
    for (size_t call = 1;; call++) {
        Rig rig = {.threads = 1, .cache_bytes = 1, .failing_storage_call = call};
        icepin_status status = count_rows(&rig, &test, &error);
        if (status != ICEPIN_OK)
            assert_fails(status, ICEPIN_IO_ERROR, RIG_FAILURE);
        if (rig.storage_calls < call)
            break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(any_call_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
