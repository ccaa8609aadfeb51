/* Commits under every interleaving and failure. Our process has a storage that counts the calls on
 * the index's files as steps. At a chosen step a rival does a whole operation, or the storage dies.
 */
#include "support/testbed.h"

#include <sqlite3.h>
#include <unistd.h>

#include "icepin.h"

#define TABLE "data/iceberg/iceberg-cxx/wh_test"
#define TABLE_METADATA "metadata/00007-2ed28880-9928-4670-934a-bda11c8130c9.metadata.json"
static const int64_t appended = 5231658854638766100, with_delete = 7558608030923099867;
static const char *const key = "a";

/* Hundreds of indexes are built here, and none has to last through a power cut. */
int fsync(int fd) {
    (void)fd;
    return 0;
}

int fdatasync(int fildes) {
    return fsync(fildes);
}

typedef struct Stage Stage;

/* A context with its own cache and catalog connection. */
typedef struct Process {
    const Stage *stage;
    icepin_context *context;
    icepin_catalog *catalog;
    icepin_table *table;
    atomic_size_t warnings;
} Process;

typedef icepin_status (*Operation)(Process *process, icepin_error *error);

struct Stage {
    Testbed *testbed;
    const char *source;
    icepin_path_mapping mapping;
    const char *catalog_uri; /* NULL for an index that the storage owns. */
    const char *grace;
    const char *root;
    size_t round;
    icepin_storage storage;
    struct Script {
        size_t rival_step; /* From 1. */
        Operation rival;
        size_t fatal_step;
        icepin_status swap_status; /* What the creation of a version reports. */
        bool swap_takes_effect;
        bool removals_fail;
        bool has_no_times;
    } script;
    struct Record {
        atomic_size_t steps;
        atomic_size_t removals;
        atomic_size_t names_listed;
        icepin_error rival_error;
        size_t warnings;
    } record;
};

static void count_warning(void *state, const char *message) {
    (void)message;
    ((Process *)state)->warnings++;
}

static icepin_status run_in(Process *process, icepin_context_options options,
                            const int64_t *snapshot, Operation operation, icepin_error *error) {
    const Stage *stage = process->stage;
    icepin_status status;
    options.threads = 1;
    options.warn = count_warning;
    options.callback_state = process;
    TRY_OR_DONE(icepin_context_open(&options, &process->context, error));
    if (stage->catalog_uri)
        TRY_OR_DONE(icepin_catalog_open(process->context, stage->catalog_uri, NULL,
                                        &process->catalog, error));
    icepin_table_options table = {
        sizeof table,        process->catalog,         snapshot, .path_map = &stage->mapping,
        .path_map_count = 1, .index_root = stage->root};
    TRY_OR_DONE(icepin_table_open(process->context, stage->source, &table, &process->table, error));
    status = operation(process, error);
done:
    icepin_table_close(process->table);
    icepin_catalog_close(process->catalog);
    icepin_context_close(process->context);
    return status;
}

static icepin_status run_plain(const Stage *stage, const int64_t *snapshot, Operation operation,
                               icepin_error *error) {
    return run_in(&(Process){stage}, (icepin_context_options)ICEPIN_CONTEXT_OPTIONS_INIT, snapshot,
                  operation, error);
}

static icepin_status run_scripted(Stage *stage, struct Script script, Operation operation,
                                  icepin_error *error) {
    Process process = {stage};
    icepin_context_options options = ICEPIN_CONTEXT_OPTIONS_INIT;
    options.storage = &stage->storage;
    stage->script = script;
    stage->record = (struct Record){0};
    icepin_status status = run_in(&process, options, NULL, operation, error);
    stage->record.warnings = process.warnings;
    return status;
}

/* The storage. */

static icepin_status step(Stage *stage, const char *path, icepin_error *error) {
    if (!text_starts_with(path, stage->root))
        return ICEPIN_OK;
    size_t number = ++stage->record.steps;
    icepin_error *rival_error = &stage->record.rival_error;
    if (number == stage->script.rival_step)
        rival_error->status = run_plain(stage, NULL, stage->script.rival, rival_error);
    if (stage->script.fatal_step && number >= stage->script.fatal_step)
        return FAIL(error, ICEPIN_IO_ERROR, "the storage is gone");
    return ICEPIN_OK;
}

static icepin_status staged_stat(void *state, const char *path, icepin_file_info *info,
                                 icepin_error *error) {
    Stage *stage = state;
    TRY(step(stage, path, error));
    TRY(icepin_local_storage()->stat(NULL, path, info, error));
    info->modified_ms = stage->script.has_no_times ? 0 : info->modified_ms;
    return ICEPIN_OK;
}

typedef struct Relay {
    Stage *stage;
    icepin_list_callback callback;
    void *state;
} Relay;

static icepin_status relay_name(void *state, const char *name, bool is_folder,
                                icepin_error *error) {
    Relay *relay = state;
    relay->stage->record.names_listed++;
    return relay->callback(relay->state, name, is_folder, error);
}

static icepin_status staged_list(void *state, const char *path, icepin_list_callback callback,
                                 void *callback_state, icepin_error *error) {
    TRY(step(state, path, error));
    return icepin_local_storage()->list(NULL, path, relay_name,
                                        &(Relay){state, callback, callback_state}, error);
}

static icepin_status staged_open(void *state, const char *path, void **file, icepin_file_info *info,
                                 icepin_error *error) {
    TRY(step(state, path, error));
    return icepin_local_storage()->open(NULL, path, file, info, error);
}

static icepin_status staged_create(void *state, const char *path, void **file,
                                   icepin_error *error) {
    TRY(step(state, path, error));
    return icepin_local_storage()->create(NULL, path, file, error);
}

static icepin_status staged_finish(void *state, void *file, bool exclusive, icepin_error *error) {
    Stage *stage = state;
    icepin_status status = step(stage, stage->root, error);
    icepin_status feigned = exclusive ? stage->script.swap_status : ICEPIN_OK;
    if (status == ICEPIN_OK && (feigned == ICEPIN_OK || stage->script.swap_takes_effect))
        status = icepin_local_storage()->finish(NULL, file, exclusive, error);
    else
        icepin_local_storage()->abandon(NULL, file);
    return feigned == ICEPIN_OK ? status : FAIL(error, feigned, "the answer was lost");
}

static icepin_status staged_remove(void *state, const char *path, icepin_error *error) {
    Stage *stage = state;
    TRY(step(stage, path, error));
    if (stage->script.removals_fail)
        return FAIL(error, ICEPIN_IO_ERROR, "deleting is forbidden");
    stage->record.removals++;
    return icepin_local_storage()->remove(NULL, path, error);
}

/* The operations. */

static icepin_status create(Process *process, icepin_error *error) {
    const icepin_property properties[] = {{"icepin.leaf-entries", "6000"},
                                          {"icepin.grace-seconds", process->stage->grace}};
    icepin_index_create_options options = {sizeof options, &key, 1, .properties = properties,
                                           .property_count = COUNT_OF(properties)};
    return icepin_index_create(process->table, "it", &options, error);
}

static icepin_status refresh_in(Process *process, icepin_refresh_mode mode, icepin_error *error) {
    return icepin_index_refresh(process->table, "it",
                                &(icepin_refresh_options){sizeof(icepin_refresh_options), mode},
                                NULL, error);
}

static icepin_status refresh(Process *process, icepin_error *error) {
    return refresh_in(process, ICEPIN_REFRESH_AUTOMATIC, error);
}

static icepin_status fold(Process *process, icepin_error *error) {
    return refresh_in(process, ICEPIN_REFRESH_FOLD, error);
}

static icepin_status rebuild(Process *process, icepin_error *error) {
    return refresh_in(process, ICEPIN_REFRESH_FULL, error);
}

static icepin_status expire(Process *process, icepin_error *error) {
    static const uint64_t one = 1, none = 0;
    icepin_expire_options options = {sizeof options, .keep_snapshots = &one,
                                     .grace_seconds = &none};
    return icepin_index_expire(process->table, "it", &options, NULL, error);
}

static icepin_status drop(Process *process, icepin_error *error) {
    return icepin_index_drop(process->table, "it", error);
}

/* A rival may come when the drop is ours already. */
static icepin_status recreate(Process *process, icepin_error *error) {
    icepin_status status = drop(process, error);
    return status == ICEPIN_OK || status == ICEPIN_NO_SUCH_INDEX ? create(process, error) : status;
}

static icepin_status look_up(Process *process, icepin_error *error) {
    icepin_lookup_options options = {sizeof options, &key, 1};
    icepin_lookup *lookup;
    icepin_value value = icepin_integer(77);
    const struct ArrowArray *rows;
    TRY(icepin_lookup_prepare(process->table, &options, &lookup, error));
    icepin_status status = icepin_lookup_run(lookup, &value, 1, &rows, error);
    if (status == ICEPIN_OK && rows->length != 1)
        status = FAIL(error, ICEPIN_CORRUPT, "the row was not found");
    icepin_lookup_close(lookup);
    return status;
}

static icepin_status check_whole(Process *process, icepin_error *error) {
    return icepin_index_verify(process->table, "it", NULL, error);
}

static icepin_status check_current(Process *process, icepin_error *error) {
    icepin_index *index;
    TRY(icepin_index_open(process->table, "it", &index, error));
    const icepin_index_info *info = icepin_index_describe(index);
    bool is_current = !info->unusable && info->covered_files == info->table_files;
    icepin_index_close(index);
    if (!is_current)
        return FAIL(error, ICEPIN_CORRUPT, "a refresh was lost");
    return check_whole(process, error);
}

/* The stage. */

static void set_stage(Stage *stage, Testbed *testbed, bool in_catalog, const char *grace) {
    *stage = (Stage){testbed,
                     shared_path(&testbed->arena, TABLE "/" TABLE_METADATA),
                     {"s3://warehouse/gperov/test", shared_path(&testbed->arena, TABLE)},
                     .grace = grace,
                     .storage = *icepin_local_storage()};
    stage->storage.state = stage;
    stage->storage.stat = staged_stat;
    stage->storage.list = staged_list;
    stage->storage.open = staged_open;
    stage->storage.create = staged_create;
    stage->storage.finish = staged_finish;
    stage->storage.remove = staged_remove;
    if (in_catalog) {
        stage->source = "shop.things";
        stage->catalog_uri =
            (const char *)testbed_json(testbed, "sqlite:///%s/catalog.db", testbed->folder).data;
    }
}

static void reset_catalog(Testbed *testbed) {
    sqlite3 *connection;
    char *sql = sqlite3_mprintf("CREATE TABLE iceberg_tables (catalog_name, table_namespace, "
                                "table_name, metadata_location);"
                                "INSERT INTO iceberg_tables VALUES ('lake', 'shop', 'things', %Q)",
                                shared_path(&testbed->arena, TABLE "/" TABLE_METADATA));
    assert_int_equal(sqlite3_open(testbed_write(testbed, "catalog.db", slice_of("")), &connection),
                     SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_free(sql);
    sqlite3_close(connection);
}

/* A new index that lags, and has two index snapshots that share some leaves. */
static void start_round(Stage *stage) {
    icepin_error error;
    stage->root =
        (const char *)testbed_json(stage->testbed, "%s/%zu", stage->testbed->folder, ++stage->round)
            .data;
    if (stage->catalog_uri)
        reset_catalog(stage->testbed);
    assert_ok(run_plain(stage, &appended, create, &error));
    assert_ok(run_plain(stage, &with_delete, fold, &error));
}

/* The path of `name` in the index's folder, relative to the testbed. */
static const char *in_index(Stage *stage, const char *name) {
    icepin_error error;
    Listing tables;
    assert_ok(
        storage_list(stage->testbed->io, stage->root, &stage->testbed->arena, &tables, &error));
    return (const char *)testbed_json(stage->testbed, "%zu/%s/it/%s", stage->round,
                                      tables.entries[0].name, name)
        .data;
}

/* Lets the rival in before each of our steps in turn. Ours may also end with `excuse`. */
static void race(Stage *stage, Operation ours, Operation rival, icepin_status excuse,
                 Operation check) {
    for (size_t at = 1;; at += fault_step()) {
        icepin_error error;
        start_round(stage);
        icepin_status status = run_scripted(stage, (struct Script){at, rival}, ours, &error);
        if (status != excuse)
            assert_ok(status);
        if (stage->record.steps < at) {
            assert_true(at > 3);
            return;
        }
        assert_ok(error_copy(&error, &stage->record.rival_error));
        assert_ok(run_plain(stage, NULL, check, &error));
        if (ours == look_up)
            assert_int_equal(stage->record.warnings, 0);
    }
}

static void race_under_both_owners(Testbed *testbed, const char *grace, Operation ours,
                                   Operation rival, icepin_status excuse, Operation check) {
    Stage stage = {0};
    for (int in_catalog = 0; in_catalog < 2; in_catalog++) {
        size_t round = stage.round;
        set_stage(&stage, testbed, in_catalog, grace);
        stage.round = round;
        race(&stage, ours, rival, excuse, check);
    }
}

static void racing_refreshes_lose_nothing(void **state) {
    race_under_both_owners(*state, "3600", fold, refresh, ICEPIN_OK, check_current);
}

static void a_refresh_outlives_a_rebuild_that_deletes_what_it_builds_on(void **state) {
    race_under_both_owners(*state, "0", fold, rebuild, ICEPIN_OK, check_current);
}

static void a_refresh_outlives_an_expiry_that_takes_its_files(void **state) {
    race_under_both_owners(*state, "3600", refresh, expire, ICEPIN_OK, check_current);
}

static void an_expiry_spares_the_files_of_a_refresh_that_commits(void **state) {
    race_under_both_owners(*state, "3600", expire, fold, ICEPIN_OK, check_current);
}

static void a_refresh_adds_nothing_of_a_dropped_index_to_its_successor(void **state) {
    race_under_both_owners(*state, "3600", fold, recreate, ICEPIN_NO_SUCH_INDEX, check_current);
}

static void a_drop_that_loses_to_a_refresh_tries_again(void **state) {
    Stage stage;
    icepin_error error;
    set_stage(&stage, *state, false, "3600");
    for (size_t at = 1; at <= 5; at++) {
        start_round(&stage);
        assert_ok(run_scripted(&stage, (struct Script){at, fold}, drop, &error));
        assert_ok(error_copy(&error, &stage.record.rival_error));
        assert_fails(run_plain(&stage, NULL, check_whole, &error), ICEPIN_NO_SUCH_INDEX, "'it'");
    }
}

/* Until the drop has read the metadata, the name means whichever index has it. */
static void a_drop_spares_an_index_that_was_created_since(void **state) {
    Stage stage = {0};
    for (int in_catalog = 0; in_catalog < 2; in_catalog++) {
        set_stage(&stage, *state, in_catalog, "3600");
        stage.round = (size_t)in_catalog * 1000;
        for (size_t at = in_catalog ? 2 : 4;; at++) {
            icepin_error error;
            start_round(&stage);
            icepin_status status =
                run_scripted(&stage, (struct Script){at, recreate}, drop, &error);
            if (status != ICEPIN_OK)
                assert_fails(status, ICEPIN_NO_SUCH_INDEX, "created a new one");
            if (stage.record.steps < at)
                break;
            assert_ok(error_copy(&error, &stage.record.rival_error));
            assert_ok(run_plain(&stage, NULL, check_current, &error));
        }
    }
}

static void a_reader_that_loses_a_race_looks_again(void **state) {
    Stage stage;
    set_stage(&stage, *state, false, "3600");
    race(&stage, look_up, rebuild, ICEPIN_OK, check_current);
}

static void a_writer_may_die_at_any_step(void **state) {
    const Operation operations[] = {rebuild, expire};
    Stage stage;
    set_stage(&stage, *state, false, "0");
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        for (size_t at = 1; at == 1 || stage.record.steps >= at - 1; at++) {
            icepin_error error;
            start_round(&stage);
            icepin_status status =
                run_scripted(&stage, (struct Script){.fatal_step = at}, operations[i], &error);
            if (status != ICEPIN_OK)
                assert_fails(status, ICEPIN_IO_ERROR, "the storage is gone");
            bool has_rebuilt = status == ICEPIN_OK && operations[i] == rebuild;
            assert_ok(run_plain(&stage, NULL, has_rebuilt ? check_current : check_whole, &error));
        }
    }
}

static void nothing_is_deleted_when_the_outcome_is_unknown(void **state) {
    const Operation operations[] = {rebuild, expire, drop};
    Stage stage;
    set_stage(&stage, *state, false, "0");
    for (size_t i = 0; i < 2 * COUNT_OF(operations); i++) {
        icepin_error error;
        struct Script script = {.swap_status = ICEPIN_OUTCOME_UNKNOWN, .swap_takes_effect = i % 2};
        start_round(&stage);
        assert_fails(run_scripted(&stage, script, operations[i / 2], &error),
                     ICEPIN_OUTCOME_UNKNOWN, "the answer was lost");
        assert_int_equal(stage.record.removals, 0);
        if (operations[i / 2] != drop || !script.swap_takes_effect)
            assert_ok(run_plain(&stage, NULL, check_whole, &error));
    }
}

static void one_who_always_loses_gives_up_and_deletes_nothing(void **state) {
    Stage stage;
    icepin_error error;
    struct Script script = {.swap_status = ICEPIN_ALREADY_EXISTS};
    set_stage(&stage, *state, false, "0");
    start_round(&stage);
    assert_fails(run_scripted(&stage, script, expire, &error), ICEPIN_CONFLICT, "another writer");
    assert_int_equal(stage.record.removals, 0);
    assert_fails(run_scripted(&stage, script, drop, &error), ICEPIN_CONFLICT, "another writer");
    assert_int_equal(stage.record.removals, 0);
}

static void a_failed_deletion_warns_and_is_made_up_for(void **state) {
    Stage stage;
    icepin_error error;
    set_stage(&stage, *state, false, "3600");
    start_round(&stage);
    assert_ok(run_scripted(&stage, (struct Script){.removals_fail = true}, expire, &error));
    size_t left = stage.record.warnings;
    assert_true(left >= 2);
    assert_ok(run_scripted(&stage, (struct Script){.has_no_times = true}, expire, &error));
    assert_int_equal(stage.record.removals, 0);
    assert_ok(run_scripted(&stage, (struct Script){0}, expire, &error));
    assert_int_equal(stage.record.removals, left);
}

static void the_highest_of_many_versions_is_found_without_listing_them(void **state) {
    Testbed *testbed = *state;
    Stage stage;
    icepin_error error;
    set_stage(&stage, testbed, false, "3600");
    start_round(&stage);
    const char *folder = in_index(&stage, "metadata");
    Slice text =
        testbed_read(testbed, testbed_path(testbed, in_index(&stage, "metadata/v2.metadata.json")));
    for (size_t version = 2; version <= 3000; version++) {
        const char *name =
            (const char *)testbed_json(testbed, "%s/v%zu.metadata.json", folder, version).data;
        if (version % 333 == 0 || (version > 995 && version < 1005)) {
            testbed_write(testbed, name, text);
            assert_ok(run_scripted(&stage, (struct Script){0}, look_up, &error));
            assert_int_equal(stage.record.warnings, 0);
            assert_true(stage.record.names_listed < 1100 && stage.record.steps < 50);
        }
        testbed_write(testbed, name, version < 3000 ? slice_of("") : text);
    }
    assert_ok(run_plain(&stage, NULL, drop, &error));
    assert_true(
        testbed_read(testbed,
                     testbed_path(testbed, in_index(&stage, "metadata/v3001.metadata.json")))
            .size > 0);

    Stage named;
    set_stage(&named, testbed, true, "3600");
    named.root = stage.root;
    reset_catalog(testbed);
    assert_ok(run_plain(&named, NULL, create, &error));
    assert_ok(run_plain(&stage, NULL, check_current, &error));
}

static icepin_status expire_with(const Allocator *allocator, void *state, icepin_error *error) {
    icepin_context_options options = ICEPIN_CONTEXT_OPTIONS_INIT;
    options.allocator = allocator;
    return run_in(&(Process){state}, options, NULL, expire, error);
}

static void an_expiry_may_run_out_of_memory_anywhere(void **state) {
    Stage stage;
    icepin_error error;
    set_stage(&stage, *state, false, "3600");
    start_round(&stage);
    sweep_allocations(expire_with, &stage);
    assert_ok(run_plain(&stage, NULL, check_whole, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(racing_refreshes_lose_nothing),
        TESTBED_TEST(a_refresh_outlives_a_rebuild_that_deletes_what_it_builds_on),
        TESTBED_TEST(a_refresh_outlives_an_expiry_that_takes_its_files),
        TESTBED_TEST(an_expiry_spares_the_files_of_a_refresh_that_commits),
        TESTBED_TEST(a_refresh_adds_nothing_of_a_dropped_index_to_its_successor),
        TESTBED_TEST(a_drop_that_loses_to_a_refresh_tries_again),
        TESTBED_TEST(a_drop_spares_an_index_that_was_created_since),
        TESTBED_TEST(a_reader_that_loses_a_race_looks_again),
        TESTBED_TEST(a_writer_may_die_at_any_step),
        TESTBED_TEST(nothing_is_deleted_when_the_outcome_is_unknown),
        TESTBED_TEST(one_who_always_loses_gives_up_and_deletes_nothing),
        TESTBED_TEST(a_failed_deletion_warns_and_is_made_up_for),
        TESTBED_TEST(the_highest_of_many_versions_is_found_without_listing_them),
        TESTBED_TEST(an_expiry_may_run_out_of_memory_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
