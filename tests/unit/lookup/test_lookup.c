/* Indexes and prepared lookups through the public API: memory, threads, lifetimes and faults. */
#include "support/testbed.h"

#include <stdlib.h>
#include <unistd.h>

#include "icepin.h"

/* In this table, `a` counts from 0 and `b` is twice `a`. After the snapshot APPENDED, a position
 * delete has removed one row, and later snapshots have added files. */
#define COUNTING "iceberg-cxx/wh_test"
enum { COUNTED = 10000, DELETED = 2101, BATCH = 40 };
static const int64_t appended = 5231658854638766100, with_delete = 7558608030923099867;

static const char *const key_a = "a";

/* How the handles are opened. What is zero takes its default. */
typedef struct Setting {
    const char *source;
    icepin_context_options context;
    icepin_table_options table;
    icepin_lookup_options lookup;
} Setting;

typedef struct Handles {
    icepin_context *context;
    icepin_table *table;
    icepin_lookup *lookup;
} Handles;

/* Of a copy of a shared table, for lookups by one column in the index "it". */
static Setting setting_of(Testbed *testbed, const char *table, const char *const *key) {
    icepin_error error;
    const char *folder = NULL;
    assert_ok(arena_format(&testbed->arena, &folder, &error, "%s/%s",
                           shared_path(&testbed->arena, "data/iceberg"), table));
    testbed_copy(testbed, folder, "table");
    return (Setting){testbed_path(testbed, "table"),
                     ICEPIN_CONTEXT_OPTIONS_INIT,
                     ICEPIN_TABLE_OPTIONS_INIT,
                     {sizeof(icepin_lookup_options), key, 1, .index = "it"}};
}

static icepin_status open_table(const Setting *setting, Handles *out, icepin_error *error) {
    *out = (Handles){0};
    TRY(icepin_context_open(&setting->context, &out->context, error));
    return icepin_table_open(out->context, setting->source, &setting->table, &out->table, error);
}

static icepin_status open_lookup(const Setting *setting, Handles *out, icepin_error *error) {
    TRY(open_table(setting, out, error));
    return icepin_lookup_prepare(out->table, &setting->lookup, &out->lookup, error);
}

static void close_all(Handles *handles) {
    icepin_lookup_close(handles->lookup);
    icepin_table_close(handles->table);
    icepin_context_close(handles->context);
}

static icepin_status create_index(const Setting *setting, const char *leaf_entries,
                                  icepin_error *error) {
    const icepin_property sizes[] = {{"icepin.leaf-entries", leaf_entries},
                                     {"icepin.page-entries", "50"},
                                     {"icepin.fold-percent", "100"}};
    icepin_index_create_options options = {sizeof options, setting->lookup.key_columns, 1,
                                           .properties = sizes, .property_count = COUNT_OF(sizes)};
    Handles handles;
    icepin_status status = open_table(setting, &handles, error);
    if (status == ICEPIN_OK)
        status = icepin_index_create(handles.table, "it", &options, error);
    close_all(&handles);
    return status;
}

/* The counting table, with an index of the snapshot `built`, or else of the current one. */
static Setting indexed(Testbed *testbed, const int64_t *built) {
    icepin_error error;
    Setting setting = setting_of(testbed, COUNTING, &key_a);
    setting.table.snapshot_id = built;
    assert_ok(create_index(&setting, "2000", &error));
    setting.table.snapshot_id = NULL;
    return setting;
}

/* The same, with the files that came after APPENDED in a layer. */
static Setting layered(Testbed *testbed) {
    icepin_error error;
    icepin_refresh_report report = ICEPIN_REFRESH_REPORT_INIT;
    Setting setting = indexed(testbed, &appended);
    Handles handles;
    assert_ok(open_table(&setting, &handles, &error));
    assert_ok(icepin_index_refresh(handles.table, "it", NULL, &report, &error));
    assert_int_equal(report.outcome, ICEPIN_REFRESH_LAYERED);
    close_all(&handles);
    return setting;
}

static int64_t long_at(const struct ArrowArray *rows, size_t column, int64_t row) {
    return ((const int64_t *)rows->children[column]->buffers[1])[row];
}

/* Looks up keys of the counting table, the deleted one last, and fails if a row is wrong. It
 * asserts nothing, so that any thread may call it. */
static icepin_status run_checked(icepin_lookup *lookup, size_t count, uint64_t seed,
                                 icepin_error *error) {
    icepin_value keys[BATCH];
    size_t unanswered[BATCH], wanted = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t key = i + 1 == BATCH ? DELETED : (int64_t)(random_next(&seed) % (COUNTED + 500));
        keys[i] = icepin_integer(key);
        wanted += unanswered[i] = key < COUNTED && key != DELETED;
    }
    const struct ArrowArray *rows;
    TRY(icepin_lookup_run(lookup, keys, count, &rows, error));
    const uint32_t *numbers = icepin_lookup_key_numbers(lookup);
    bool is_right = (size_t)rows->length == wanted;
    for (int64_t row = 0; is_right && row < rows->length; row++)
        is_right = numbers[row] < count && unanswered[numbers[row]]-- == 1 &&
                   long_at(rows, 0, row) == keys[numbers[row]].as.integer &&
                   long_at(rows, 1, row) == 2 * long_at(rows, 0, row);
    return is_right ? ICEPIN_OK : FAIL(error, ICEPIN_CONFLICT, "the rows are wrong");
}

static icepin_status run_many(icepin_lookup *lookup, uint64_t seed, icepin_error *error) {
    for (size_t i = 0; i < 24; i++)
        TRY(run_checked(lookup, i % 6 ? 1 : BATCH, seed + i, error));
    return ICEPIN_OK;
}

/* Runs the same keys singly and in batches, three times over, and counts the last allocations. */
static void check_warm(Setting setting, size_t threads) {
    icepin_error error;
    icepin_value keys[BATCH];
    CountingAllocator counter;
    Handles handles;
    counting_allocator_init(&counter);
    setting.context.allocator = &counter.allocator;
    setting.context.threads = threads;
    assert_ok(open_lookup(&setting, &handles, &error));
    for (size_t i = 0; i < BATCH; i++)
        keys[i] = i ? icepin_integer((int64_t)(i * 225 + 1)) : icepin_text("6");
    size_t calls = 0;
    for (int pass = 0; pass < 3; pass++) {
        const struct ArrowArray *rows;
        calls = counter.calls;
        for (size_t i = 0; i < BATCH; i += 5)
            assert_ok(icepin_lookup_run(handles.lookup, keys + i, 1, &rows, &error));
        assert_ok(icepin_lookup_run(handles.lookup, keys, BATCH, &rows, &error));
        assert_true(rows->length > BATCH / 8);
    }
    assert_int_equal(counter.calls, calls);
    close_all(&handles);
    assert_int_equal(counter.live_blocks, 0);
}

static void warm_probes_allocate_nothing(void **state) {
    Setting setting = indexed(*state, &appended);
    setting.lookup.columns = (const char *[]){"_file", "a", "_pos"};
    setting.lookup.column_count = 3;
    setting.table.snapshot_id = &appended;
    check_warm(setting, 1);
    setting.table.snapshot_id = &with_delete;
    check_warm(setting, 2);
    setting.table.snapshot_id = NULL; /* Two files are not covered. */
    check_warm(setting, 2);
}

static void warm_probes_of_layers_allocate_nothing(void **state) {
    Setting setting = layered(*state);
    setting.lookup.columns = (const char *[]){"_file", "a", "_pos"};
    setting.lookup.column_count = 3;
    check_warm(setting, 1);
}

static void a_tiny_cache_changes_no_row_of_layers(void **state) {
    icepin_error error;
    Setting setting = layered(*state);
    setting.context.cache_bytes = 1;
    Handles handles;
    assert_ok(open_lookup(&setting, &handles, &error));
    assert_ok(run_many(handles.lookup, 0, &error));
    close_all(&handles);
}

static void warm_lookups_of_whole_rows_allocate_nothing(void **state) {
    icepin_error error;
    Setting setting =
        setting_of(*state, "duckdb-iceberg/lineitem_iceberg", (const char *[]){"l_orderkey"});
    setting.table.path_map = &(icepin_path_mapping){"lineitem_iceberg", setting.source};
    setting.table.path_map_count = 1;
    assert_ok(create_index(&setting, "20000", &error));
    check_warm(setting, 1);
    check_warm(setting, 3);
}

static void a_tiny_cache_changes_no_row(void **state) {
    icepin_error error;
    Setting setting = indexed(*state, &appended);
    setting.context.cache_bytes = 1;
    Handles handles;
    assert_ok(open_lookup(&setting, &handles, &error));
    assert_ok(run_many(handles.lookup, 0, &error));
    icepin_stats stats = ICEPIN_STATS_INIT;
    icepin_lookup_stats(handles.lookup, &stats);
    assert_int_equal(stats.uncovered_files, 2);
    assert_true(stats.leaves_read > 20); /* The five leaves were not kept. */
    close_all(&handles);
}

typedef struct Reader {
    pthread_t thread;
    icepin_table *table;
    const icepin_lookup_options *options;
    uint64_t seed;
    icepin_status status;
    icepin_error error;
} Reader;

static void *read_alongside(void *state) {
    Reader *reader = state;
    icepin_lookup *lookup;
    reader->status = icepin_lookup_prepare(reader->table, reader->options, &lookup, &reader->error);
    if (reader->status == ICEPIN_OK)
        reader->status = run_many(lookup, reader->seed, &reader->error);
    icepin_lookup_close(lookup);
    return NULL;
}

static void threads_with_their_own_lookups_share_a_table(void **state) {
    icepin_error error;
    Setting setting = indexed(*state, &appended);
    const size_t cache_sizes[] = {0, 100 << 10};
    for (size_t i = 0; i < COUNT_OF(cache_sizes); i++) {
        Handles handles;
        Reader readers[4];
        setting.context.threads = 3;
        setting.context.cache_bytes = cache_sizes[i];
        assert_ok(open_table(&setting, &handles, &error));
        for (size_t j = 0; j < COUNT_OF(readers); j++) {
            readers[j] =
                (Reader){.table = handles.table, .options = &setting.lookup, .seed = j / 2 * 100};
            assert_int_equal(pthread_create(&readers[j].thread, NULL, read_alongside, &readers[j]),
                             0);
        }
        assert_ok(icepin_table_refresh(handles.table, &error));
        for (size_t j = 0; j < COUNT_OF(readers); j++)
            assert_int_equal(pthread_join(readers[j].thread, NULL), 0);
        for (size_t j = 0; j < COUNT_OF(readers); j++) {
            error = readers[j].error;
            assert_ok(readers[j].status);
        }
        close_all(&handles);
    }
}

/* Takes the one row of a stream, for the key 21, and lets it outlast the stream. */
static void drain(struct ArrowArrayStream *stream) {
    struct ArrowArray rows, end;
    assert_int_equal(stream->get_next(stream, &rows), 0);
    assert_int_equal(stream->get_next(stream, &end), 0);
    assert_null(end.release);
    stream->release(stream);
    assert_int_equal(rows.length, 1);
    assert_int_equal(long_at(&rows, 1, 0), 42);
    rows.release(&rows);
}

enum { CONTEXT, TABLE, LOOKUP, INDEX, STREAM, HANDLE_COUNT };

/* Each handle is used once more just before it is closed. */
static void close_in_order(const Setting *setting, const int order[HANDLE_COUNT]) {
    icepin_error error;
    Handles handles;
    icepin_index *index;
    const struct ArrowArray *rows;
    struct ArrowArrayStream stream;
    icepin_value key = icepin_integer(21);
    assert_ok(open_lookup(setting, &handles, &error));
    assert_ok(icepin_index_open(handles.table, "it", &index, &error));
    assert_ok(icepin_lookup_run(handles.lookup, &key, 1, &rows, &error));
    assert_ok(icepin_lookup_export(handles.lookup, &stream, &error));
    for (size_t i = 0; i < HANDLE_COUNT; i++) {
        if (order[i] == CONTEXT) {
            icepin_context_close(handles.context);
        } else if (order[i] == TABLE) {
            assert_ok(icepin_table_refresh(handles.table, &error));
            icepin_table_close(handles.table);
        } else if (order[i] == LOOKUP) {
            assert_ok(run_checked(handles.lookup, 2, i, &error));
            icepin_lookup_close(handles.lookup);
        } else if (order[i] == INDEX) {
            assert_string_equal(icepin_index_describe(index)->key_columns[0], "a");
            icepin_index_close(index);
        } else {
            drain(&stream);
        }
    }
}

static void handles_close_in_any_order(void **state) {
    enum { ORDER_COUNT = 5 * 4 * 3 * 2 };
    Setting setting = indexed(*state, NULL);
    CountingAllocator counter;
    counting_allocator_init(&counter);
    setting.context.allocator = &counter.allocator;
    for (int number = 0; number < ORDER_COUNT; number++) {
        int order[HANDLE_COUNT] = {0};
        for (int i = 1, digits = number; i < HANDLE_COUNT; digits /= ++i) {
            order[i] = order[digits % (i + 1)];
            order[digits % (i + 1)] = i;
        }
        close_in_order(&setting, order);
        assert_int_equal(counter.live_blocks, 0);
    }
}

static icepin_status drop_index(const Setting *setting, icepin_error *error) {
    Handles handles;
    icepin_status status = open_table(setting, &handles, error);
    if (status == ICEPIN_OK)
        status = icepin_index_drop(handles.table, "it", error);
    close_all(&handles);
    return status;
}

static void a_lookup_outlasts_the_drop_of_its_index(void **state) {
    icepin_error error;
    Setting setting = indexed(*state, NULL);
    Handles insisting, willing;
    assert_ok(open_lookup(&setting, &insisting, &error));
    setting.lookup.index = NULL;
    assert_ok(open_lookup(&setting, &willing, &error));
    assert_ok(run_checked(willing.lookup, 1, 0, &error));
    assert_ok(drop_index(&setting, &error));
    assert_ok(run_many(willing.lookup, 0, &error));
    assert_fails(run_many(insisting.lookup, 0, &error), ICEPIN_NOT_FOUND, "'it' cannot be used");
    close_all(&willing);
    close_all(&insisting);
}

/* The local storage, and a user's Ctrl-C, of which the call numbered `fail_at` goes wrong. */
typedef struct Faults {
    atomic_size_t calls;
    atomic_int open_files;
    size_t fail_at;
} Faults;

static icepin_status count_call(Faults *faults, icepin_status status, icepin_error *error) {
    return ++faults->calls == faults->fail_at ? FAIL(error, status, "a planned fault") : ICEPIN_OK;
}

static bool faulty_is_cancelled(void *state) {
    return count_call(state, ICEPIN_CANCELLED, NULL) != ICEPIN_OK;
}

static icepin_status faulty_stat(void *state, const char *path, icepin_file_info *info,
                                 icepin_error *error) {
    TRY(count_call(state, ICEPIN_IO_ERROR, error));
    return icepin_local_storage()->stat(NULL, path, info, error);
}

static icepin_status faulty_list(void *state, const char *folder, icepin_list_callback callback,
                                 void *callback_state, icepin_error *error) {
    TRY(count_call(state, ICEPIN_IO_ERROR, error));
    return icepin_local_storage()->list(NULL, folder, callback, callback_state, error);
}

static icepin_status faulty_open(void *state, const char *path, void **file, icepin_file_info *info,
                                 icepin_error *error) {
    TRY(count_call(state, ICEPIN_IO_ERROR, error));
    TRY(icepin_local_storage()->open(NULL, path, file, info, error));
    ((Faults *)state)->open_files++;
    return ICEPIN_OK;
}

static icepin_status faulty_read(void *state, void *file, uint64_t offset, size_t size, void *out,
                                 icepin_error *error) {
    TRY(count_call(state, ICEPIN_IO_ERROR, error));
    return icepin_local_storage()->read(NULL, file, offset, size, out, error);
}

static void faulty_close(void *state, void *file) {
    ((Faults *)state)->open_files--;
    icepin_local_storage()->close(NULL, file);
}

static icepin_status faulty_create(void *state, const char *path, void **file,
                                   icepin_error *error) {
    TRY(count_call(state, ICEPIN_IO_ERROR, error));
    TRY(icepin_local_storage()->create(NULL, path, file, error));
    ((Faults *)state)->open_files++;
    return ICEPIN_OK;
}

static icepin_status faulty_write(void *state, void *file, const void *data, size_t size,
                                  icepin_error *error) {
    TRY(count_call(state, ICEPIN_IO_ERROR, error));
    return icepin_local_storage()->write(NULL, file, data, size, error);
}

static void faulty_abandon(void *state, void *file) {
    ((Faults *)state)->open_files--;
    icepin_local_storage()->abandon(NULL, file);
}

/* It can fail before the file appears, and after. */
static icepin_status faulty_finish(void *state, void *file, bool exclusive, icepin_error *error) {
    if (count_call(state, ICEPIN_IO_ERROR, error) != ICEPIN_OK) {
        faulty_abandon(state, file);
        return ICEPIN_IO_ERROR;
    }
    ((Faults *)state)->open_files--;
    TRY(icepin_local_storage()->finish(NULL, file, exclusive, error));
    return count_call(state, ICEPIN_OUTCOME_UNKNOWN, error);
}

static icepin_status faulty_remove(void *state, const char *path, icepin_error *error) {
    TRY(count_call(state, ICEPIN_IO_ERROR, error));
    return icepin_local_storage()->remove(NULL, path, error);
}

/* Does one thing under `faulty`, and checks under `sound` what that has left. */
typedef struct Scenario {
    icepin_status (*run)(Testbed *testbed, const Setting *faulty, const Setting *sound,
                         icepin_error *error);
    Testbed *testbed;
    Setting sound;
} Scenario;

static icepin_status run_with_allocator(const Allocator *allocator, void *state,
                                        icepin_error *error) {
    const Scenario *scenario = state;
    Setting faulty = scenario->sound;
    faulty.context.allocator = allocator;
    return scenario->run(scenario->testbed, &faulty, &scenario->sound, error);
}

/* Fails each allocation in turn, and then each call of the storage and each poll. */
static void sweep(Scenario scenario) {
    icepin_error error;
    Faults faults = {0};
    const icepin_storage storage = {sizeof storage, &faults,       faulty_stat,    faulty_list,
                                    faulty_open,    faulty_read,   faulty_close,   faulty_create,
                                    faulty_write,   faulty_finish, faulty_abandon, faulty_remove};
    scenario.sound.context.threads = 1;
    sweep_allocations(run_with_allocator, &scenario);

    CountingAllocator counter;
    counting_allocator_init(&counter);
    Setting faulty = scenario.sound;
    faulty.context = (icepin_context_options){
        sizeof faulty.context, &counter.allocator,        &storage,
        .threads = 2,          .callback_state = &faults, .is_cancelled = faulty_is_cancelled};
    do {
        faults = (Faults){.fail_at = faults.fail_at + fault_step()};
        icepin_status status = scenario.run(scenario.testbed, &faulty, &scenario.sound, &error);
        if (faults.calls < faults.fail_at)
            assert_ok(status);
        else if (status != ICEPIN_OK)
            assert_fails(status, status, status == ICEPIN_CANCELLED ? "" : "a planned fault");
        assert_int_equal(counter.live_blocks, 0);
        assert_int_equal(faults.open_files, 0);
    } while (faults.calls >= faults.fail_at);
}

static icepin_status look_up(const Setting *setting, icepin_error *error) {
    Handles handles;
    icepin_status status = open_lookup(setting, &handles, error);
    if (status == ICEPIN_OK)
        status = run_checked(handles.lookup, BATCH, 0, error);
    close_all(&handles);
    return status;
}

static icepin_status try_create(Testbed *testbed, const Setting *faulty, const Setting *sound,
                                icepin_error *error) {
    icepin_status status = create_index(faulty, "5000", error);
    const char *root = testbed_path(testbed, "table/_index");
    if (status == ICEPIN_OK || status == ICEPIN_OUTCOME_UNKNOWN) {
        assert_int_equal(look_up(sound, NULL), ICEPIN_OK);
        assert_int_equal(scratch_teardown(&(void *){strdup(root)}), 0);
    }
    assert_int_equal(access(root, F_OK), -1);
    return status;
}

static void a_create_that_fails_leaves_nothing(void **state) {
    sweep((Scenario){try_create, *state, setting_of(*state, COUNTING, &key_a)});
}

/* A lookup that has failed is run again, and must then be right. */
static icepin_status try_lookup(Testbed *testbed, const Setting *faulty, const Setting *sound,
                                icepin_error *error) {
    (void)testbed, (void)sound;
    Handles handles;
    icepin_status status = open_lookup(faulty, &handles, error);
    if (status == ICEPIN_OK && (status = run_checked(handles.lookup, BATCH, 0, error)) != ICEPIN_OK)
        assert_int_equal(run_checked(handles.lookup, BATCH, 0, NULL), ICEPIN_OK);
    struct ArrowArrayStream stream;
    if (status == ICEPIN_OK &&
        (status = icepin_lookup_export(handles.lookup, &stream, error)) == ICEPIN_OK)
        stream.release(&stream);
    close_all(&handles);
    return status;
}

static void a_lookup_that_meets_a_fault_gives_no_wrong_row(void **state) {
    Setting setting = indexed(*state, &appended);
    setting.lookup.index = NULL;
    sweep((Scenario){try_lookup, *state, setting});
}

static void a_fault_in_a_layer_gives_no_wrong_row(void **state) {
    Setting setting = layered(*state);
    setting.lookup.index = NULL;
    sweep((Scenario){try_lookup, *state, setting});
}

static icepin_status try_drop(Testbed *testbed, const Setting *faulty, const Setting *sound,
                              icepin_error *error) {
    (void)testbed;
    icepin_status status = drop_index(faulty, error);
    bool is_gone = status == ICEPIN_OK || status == ICEPIN_OUTCOME_UNKNOWN;
    assert_int_equal(look_up(sound, NULL), is_gone ? ICEPIN_NO_SUCH_INDEX : ICEPIN_OK);
    if (is_gone)
        assert_int_equal(create_index(sound, "10001", NULL), ICEPIN_OK);
    return status;
}

static void a_drop_that_fails_leaves_the_index_whole(void **state) {
    sweep((Scenario){try_drop, *state, indexed(*state, NULL)});
}

static icepin_status try_verify(Testbed *testbed, const Setting *faulty, const Setting *sound,
                                icepin_error *error) {
    (void)testbed, (void)sound;
    Handles handles;
    icepin_verify_report report = ICEPIN_VERIFY_REPORT_INIT;
    icepin_status status = open_table(faulty, &handles, error);
    if (status == ICEPIN_OK)
        status = icepin_index_verify(handles.table, "it", &report, error);
    close_all(&handles);
    assert_int_not_equal(status, ICEPIN_CORRUPT);
    assert_true(status != ICEPIN_OK || report.entries == COUNTED - 1);
    return status;
}

static void a_verify_that_fails_does_not_blame_the_index(void **state) {
    icepin_error error;
    Setting setting = setting_of(*state, COUNTING, &key_a);
    setting.table.snapshot_id = &with_delete;
    assert_ok(create_index(&setting, "5000", &error));
    sweep((Scenario){try_verify, *state, setting});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(warm_probes_allocate_nothing),
        TESTBED_TEST(warm_probes_of_layers_allocate_nothing),
        TESTBED_TEST(a_tiny_cache_changes_no_row_of_layers),
        TESTBED_TEST(warm_lookups_of_whole_rows_allocate_nothing),
        TESTBED_TEST(a_tiny_cache_changes_no_row),
        TESTBED_TEST(threads_with_their_own_lookups_share_a_table),
        TESTBED_TEST(handles_close_in_any_order),
        TESTBED_TEST(a_lookup_outlasts_the_drop_of_its_index),
        TESTBED_TEST(a_create_that_fails_leaves_nothing),
        TESTBED_TEST(a_lookup_that_meets_a_fault_gives_no_wrong_row),
        TESTBED_TEST(a_fault_in_a_layer_gives_no_wrong_row),
        TESTBED_TEST(a_drop_that_fails_leaves_the_index_whole),
        TESTBED_TEST(a_verify_that_fails_does_not_blame_the_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
