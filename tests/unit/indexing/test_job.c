/* A whole job in one process, with each of its allocations failing in turn. */
#include "support/testbed.h"

#include <unistd.h>

#include "column/arrow_stream.h"
#include "icepin.h"
#include "indexing/job/message.h"

enum { FILES = 3, FILE_ROWS = 40 };

/* Hundreds of indexes are built here, and none has to last through a power cut. */
int fsync(int fd) {
    (void)fd;
    return 0;
}

int fdatasync(int fildes) {
    return fsync(fildes);
}

static void write_table(Testbed *testbed) {
    static Field column = {"id", FIELD_ID_NONE, false, {TYPE_INT64}},
                 schema = {"", FIELD_ID_NONE, true, {TYPE_STRUCT}, &column, 1};
    icepin_context *context = testbed->io.context;
    icepin_catalog *catalog;
    icepin_error error;
    uint64_t seed = 1;
    assert_ok(icepin_catalog_open(context, "memory:", NULL, &catalog, &error));
    assert_ok(icepin_namespace_create(catalog, "shop", NULL, 0, &error));
    for (size_t file = 0; file < FILES; file++) {
        Vector rows = {0};
        struct ArrowArrayStream stream;
        icepin_table *table = NULL;
        assert_ok(vector_bind(&rows, &schema, &context->allocator, &error));
        for (size_t i = 0; i < FILE_ROWS; i++)
            assert_ok(vector_append_value(
                rows.children, (Value){.integer = (int64_t)random_next(&seed)}, 1, &error));
        assert_ok(vector_commit(&rows, NULL, FILE_ROWS, &error));
        assert_ok(arrow_stream_of_vector(context, &rows, &stream, &error));
        if (file == 0) {
            icepin_table_create_options options = {sizeof options, .rows = &stream,
                                                   .location = testbed_path(testbed, "table")};
            assert_ok(icepin_table_create(catalog, "shop.things", &options, NULL, &error));
        } else {
            icepin_table_options options = {sizeof options, catalog};
            assert_ok(icepin_table_open(context, "shop.things", &options, &table, &error));
            assert_ok(icepin_table_append(table, &stream, NULL, NULL, &error));
        }
        icepin_table_close(table);
        stream.release(&stream);
        vector_free(&rows);
    }
    icepin_catalog_close(catalog);
}

/* The messages of one share after another. */
typedef struct Shuffle {
    icepin_context *context;
    const icepin_job_info *info;
    size_t next_share;
    struct ArrowArrayStream share;
} Shuffle;

static void end_share(void *state) {
    Shuffle *shuffle = state;
    if (shuffle->share.release)
        shuffle->share.release(&shuffle->share);
}

static icepin_status next_messages(void *state, struct ArrowArray *out, icepin_error *error) {
    Shuffle *shuffle = state;
    struct ArrowArrayStream *share = &shuffle->share;
    while (share->release || shuffle->next_share < shuffle->info->shares) {
        if (!share->release)
            TRY(icepin_job_sort(shuffle->context, shuffle->info->plan, shuffle->info->plan_size,
                                shuffle->next_share++, share, error));
        TRY(icepin_stream_error(share, share->get_next(share, out), error));
        if (out->release)
            break;
        end_share(shuffle);
    }
    return ICEPIN_OK;
}

static icepin_status run_job(icepin_context *context, icepin_job *job, icepin_error *error) {
    const icepin_job_info *info = icepin_job_describe(job);
    Shuffle shuffle = {context, info};
    struct ArrowArrayStream messages = {0}, receipts = {0};
    icepin_status status;
    assert_int_equal(info->shares, 2);
    assert_int_equal(info->ranges, 2);
    TRY_OR_DONE(arrow_stream_open(
        context, (BatchSource){&message_schema, &shuffle, next_messages, end_share}, &messages,
        error));
    TRY_OR_DONE(
        icepin_job_merge(context, info->plan, info->plan_size, &messages, &receipts, error));
    status = icepin_job_commit(job, &receipts, NULL, error);
done:
    if (messages.release)
        messages.release(&messages);
    if (receipts.release)
        receipts.release(&receipts);
    return status;
}

/* The index is whole, or else there is none. */
static void check_and_drop(Testbed *testbed, icepin_status outcome) {
    icepin_table *table;
    icepin_error error;
    icepin_verify_report report = ICEPIN_VERIFY_REPORT_INIT;
    assert_ok(icepin_table_open(testbed->io.context, testbed_path(testbed, "table"), NULL, &table,
                                &error));
    if (outcome == ICEPIN_OK) {
        assert_ok(icepin_index_verify(table, "it", &report, &error));
        assert_int_equal(report.entries, FILES * FILE_ROWS);
        assert_ok(icepin_index_drop(table, "it", &error));
    }
    assert_fails(icepin_index_verify(table, "it", NULL, &error), ICEPIN_NO_SUCH_INDEX, "'it'");
    icepin_table_close(table);
}

static icepin_status create_by_job(const Allocator *allocator, void *state, icepin_error *error) {
    icepin_context_options options = {sizeof options, allocator, .threads = 1};
    icepin_index_create_options index = {
        sizeof index, &(const char *){"id"}, 1,
        .properties = &(icepin_property){"icepin.leaf-entries", "64"}, .property_count = 1};
    icepin_context *context = NULL;
    icepin_table *table = NULL;
    icepin_job *job = NULL;
    icepin_status status;
    TRY_OR_DONE(icepin_context_open(&options, &context, error));
    TRY_OR_DONE(icepin_table_open(context, testbed_path(state, "table"), NULL, &table, error));
    TRY_OR_DONE(icepin_job_plan_create(
        table, "it", &index, &(icepin_job_options){sizeof(icepin_job_options), 2}, &job, error));
    status = run_job(context, job, error);
done:
    icepin_job_close(job);
    icepin_table_close(table);
    icepin_context_close(context);
    check_and_drop(state, status);
    return status;
}

static void a_job_survives_each_failed_allocation(void **state) {
    write_table(*state);
    sweep_allocations(create_by_job, *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(a_job_survives_each_failed_allocation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
