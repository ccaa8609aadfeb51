#include "support/testbed.h"

#include "catalog/commit.h"
#include "icepin/index.h"

static const char creation[] =
    "{\"name\": \"orders\", \"schema\": {\"type\": \"struct\", \"fields\": "
    "[{\"id\": 1, \"name\": \"id\", \"type\": \"long\", \"required\": true}]}}";
static const char setting[] =
    "{\"updates\": [{\"action\": \"set-properties\", \"updates\": {\"a\": \"b\"}}]}";

static void names_are_spelled_as_they_are_parsed(void **state) {
    static const char spelled[] = "shop.\"a.b\".\"say \"\"hi\"\"\".\"x/y\".a b";
    Testbed *testbed = *state;
    icepin_error error;
    icepin_name name;
    char little[6];
    assert_ok(name_parse(spelled, &testbed->arena, &name, &error));
    assert_int_equal(name.count, 5);
    assert_string_equal(name.levels[2], "say \"hi\"");
    assert_string_equal(NAME_TEXT(name), spelled);
    assert_int_equal(icepin_name_join(name.levels, 5, NULL, 0), strlen(spelled));
    assert_int_equal(icepin_name_join(name.levels, 5, little, sizeof little), strlen(spelled));
    assert_string_equal(little, "shop.");
}

static icepin_status open_shop(icepin_context *context, const char *uri, const char *warehouse,
                               icepin_catalog **out, icepin_error *error) {
    const icepin_property properties[] = {{"warehouse", "overridden"}, {"warehouse", warehouse}};
    icepin_catalog_options options = {sizeof options, NULL, properties, COUNT_OF(properties)};
    TRY(icepin_catalog_open(context, uri, &options, out, error));
    assert_string_equal(icepin_catalog_property(*out, "warehouse"), warehouse);
    return icepin_namespace_create(*out, "shop", properties, 1, error);
}

/* A server, made of a second catalog. Its answer to a commit is `answer`. */
static struct {
    icepin_catalog *behind;
    icepin_backend backend;
    icepin_status answer;
    bool applies;
    int commits;
} server;

static icepin_status serve_create(void *state, icepin_name name, const char *request,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error) {
    (void)state;
    return icepin_catalog_create_table(server.behind, NAME_TEXT(name), request, callback,
                                       callback_state, error);
}

static icepin_status serve_commit(void *state, icepin_name name, const char *request,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error) {
    (void)state;
    icepin_status answer = server.answer;
    server.commits++;
    server.answer = ICEPIN_OK;
    if (server.applies || answer == ICEPIN_OK)
        TRY(icepin_catalog_commit_table(server.behind, NAME_TEXT(name), request, callback,
                                        callback_state, error));
    return answer == ICEPIN_OK ? ICEPIN_OK : FAIL(error, answer, "the server failed");
}

/* Only a snapshot with a parent is refused for a sequence number that is taken. */
static icepin_status add_snapshot(void *sequence_step, const LoadedTable *table, json_t **request,
                                  icepin_error *error) {
    int count = (int)table->metadata.snapshot_count, step = *(int *)sequence_step;
    *request = json_pack("{s[{ss s{si si si si ss}}]}", "updates", "action", "add-snapshot",
                         "snapshot", "snapshot-id", 10 * count + step, "parent-snapshot-id", 1,
                         "sequence-number", count + step, "timestamp-ms", 1, "manifest-list", "/l");
    return *request ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

static void a_change_is_settled_or_tried_again(void **state) {
    static const struct {
        icepin_status answer;
        bool applies;
        int sequence_step;
        icepin_status status;
        int commits;
        size_t snapshots;
    } steps[] = {
        {ICEPIN_OUTCOME_UNKNOWN, true, 1, ICEPIN_OK, 1, 2},
        {ICEPIN_OUTCOME_UNKNOWN, false, 1, ICEPIN_OUTCOME_UNKNOWN, 1, 2},
        {ICEPIN_CONFLICT, false, 1, ICEPIN_OK, 2, 3},
        {ICEPIN_OK, true, 0, ICEPIN_CONFLICT, 1, 3},
        {ICEPIN_CONFLICT, true, 1, ICEPIN_OK, 1, 4},
    };
    Testbed *testbed = *state;
    icepin_error error;
    icepin_catalog *catalog;
    LoadedTable table;
    assert_ok(open_shop(testbed->io.context, "memory:", testbed->folder, &server.behind, &error));
    server.backend = server.behind->backend;
    server.backend.swap_table = NULL;
    server.backend.close = NULL;
    server.backend.create_table = serve_create;
    server.backend.commit_table = serve_commit;
    assert_ok(
        icepin_catalog_open_backend(testbed->io.context, &server.backend, NULL, &catalog, &error));
    json_t *request = json_loads(creation, 0, NULL);
    json_object_set(request, "stage-create", json_true());
    assert_ok(catalog_create_table(catalog, "shop.t", request, &testbed->arena, &table, &error));
    assert_null(table.location);
    assert_ok(catalog_change_table(catalog, "shop.t", &table, add_snapshot, &(int){1}, &error));
    assert_fails(catalog_change_table(catalog, "shop.t", &table, add_snapshot, &(int){2}, &error),
                 ICEPIN_ALREADY_EXISTS, "'shop.t' already exists");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int step = steps[i].sequence_step;
        server.answer = steps[i].answer;
        server.applies = steps[i].applies;
        server.commits = 0;
        assert_int_equal(catalog_change_table(catalog, "shop.t", NULL, add_snapshot, &step, &error),
                         steps[i].status);
        assert_int_equal(server.commits, steps[i].commits);
        loaded_table_free(&table);
        assert_ok(catalog_load_table(catalog, "shop.t", &testbed->arena, &table, &error));
        assert_int_equal(table.metadata.snapshot_count, steps[i].snapshots);
    }
    loaded_table_free(&table);
    json_decref(request);
    icepin_catalog_close(catalog);
    icepin_catalog_close(server.behind);
}

static icepin_status use_index(icepin_context *context, icepin_catalog *catalog,
                               icepin_error *error) {
    icepin_table_options options = {sizeof options, catalog};
    icepin_index_create_options definition = {sizeof definition, (const char *[]){"id"}, 1};
    icepin_table *table;
    TRY(icepin_table_open(context, "shop.orders", &options, &table, error));
    icepin_status status = icepin_index_create(table, "it", &definition, error);
    if (status == ICEPIN_OK)
        status = icepin_index_commit(table, "it", setting, error);
    icepin_table_close(table);
    return status;
}

static icepin_status use_everything(icepin_catalog *catalog, icepin_error *error) {
    icepin_table_register_options dataset = {sizeof dataset, "lance"};
    icepin_table_drop_options purge = {sizeof purge, true};
    TRY(icepin_namespace_update(catalog, "shop", &(icepin_property){"a", "b"}, 1, error));
    TRY(icepin_namespace_list(catalog, NULL, NULL, NULL, error));
    TRY(icepin_catalog_create_table(catalog, "shop", creation, NULL, NULL, error));
    TRY(icepin_catalog_commit_table(catalog, "shop.orders", setting, NULL, NULL, error));
    TRY(use_index(catalog->context, catalog, error));
    TRY(icepin_catalog_register_table(catalog, "shop.vectors", &dataset, NULL, NULL, error));
    TRY(icepin_catalog_rename_table(catalog, "shop.orders", "shop.old", error));
    TRY(icepin_catalog_list_tables(catalog, "shop", NULL, NULL, error));
    TRY(icepin_catalog_load_table(catalog, "shop.old", NULL, NULL, error));
    TRY(icepin_catalog_drop_table(catalog, "shop.vectors", &purge, error));
    TRY(icepin_catalog_drop_table(catalog, "shop.old", &purge, error));
    return icepin_namespace_drop(catalog, "shop", error);
}

/* The catalog outlives the caller's reference to its context. */
static icepin_status use_catalog(const Allocator *allocator, void *folder, icepin_error *error) {
    icepin_catalog *catalog = NULL;
    Testbed testbed;
    icepin_status status = testbed_open(&testbed, allocator, error);
    if (status == ICEPIN_OK) {
        testbed.io.context->options.warn = NULL;
        status = open_shop(testbed.io.context, "memory:", folder, &catalog, error);
    }
    testbed_close(&testbed);
    if (status == ICEPIN_OK)
        status = use_everything(catalog, error);
    icepin_catalog_close(catalog);
    return status;
}

static void any_allocation_may_fail(void **state) {
    sweep_allocations(use_catalog, (void *)((Testbed *)*state)->folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(names_are_spelled_as_they_are_parsed),
        TESTBED_TEST(a_change_is_settled_or_tried_again),
        TESTBED_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
