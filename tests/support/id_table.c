#include "support/id_table.h"

#include "column/arrow_stream.h"
#include "indexing/job/message.h"

static struct ArrowArrayStream stream_of(icepin_context *context, const Value *ids, size_t count) {
    static Field column = {"id", FIELD_ID_NONE, false, {TYPE_INT64}},
                 schema = {"", FIELD_ID_NONE, true, {TYPE_STRUCT}, &column, 1};
    Vector rows = {0};
    struct ArrowArrayStream stream;
    icepin_error error;
    assert_ok(vector_bind(&rows, &schema, &context->allocator, &error));
    for (size_t i = 0; i < count; i++)
        assert_ok(vector_append_value(rows.children, ids[i], 1, &error));
    assert_ok(vector_commit(&rows, NULL, count, &error));
    assert_ok(arrow_stream_of_vector(context, &rows, &stream, &error));
    vector_free(&rows);
    return stream;
}

icepin_catalog *id_table_create(Testbed *testbed) {
    struct ArrowArrayStream none = stream_of(testbed->io.context, NULL, 0);
    icepin_table_create_options options = {sizeof options, .rows = &none,
                                           .location = testbed_path(testbed, "table")};
    icepin_catalog *catalog;
    icepin_error error;
    assert_ok(icepin_catalog_open(testbed->io.context, "memory:", NULL, &catalog, &error));
    assert_ok(icepin_namespace_create(catalog, "shop", NULL, 0, &error));
    assert_ok(icepin_table_create(catalog, ID_TABLE, &options, NULL, &error));
    none.release(&none);
    return catalog;
}

void id_table_append(Testbed *testbed, icepin_catalog *catalog, const Value *ids, size_t count) {
    struct ArrowArrayStream rows = stream_of(testbed->io.context, ids, count);
    icepin_table_options options = {sizeof options, catalog};
    icepin_table *table;
    icepin_error error;
    assert_ok(icepin_table_open(testbed->io.context, ID_TABLE, &options, &table, &error));
    assert_ok(icepin_table_append(table, &rows, NULL, NULL, &error));
    icepin_table_close(table);
    rows.release(&rows);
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

icepin_status job_run_here(icepin_context *context, icepin_job *job, icepin_refresh_report *report,
                           icepin_error *error) {
    const icepin_job_info *info = icepin_job_describe(job);
    Shuffle shuffle = {context, info};
    struct ArrowArrayStream messages = {0}, receipts = {0};
    icepin_status status;
    TRY_OR_DONE(arrow_stream_open(
        context, (BatchSource){&message_schema, &shuffle, next_messages, end_share}, &messages,
        error));
    TRY_OR_DONE(
        icepin_job_merge(context, info->plan, info->plan_size, &messages, &receipts, error));
    status = icepin_job_commit(job, &receipts, report, error);
done:
    if (messages.release)
        messages.release(&messages);
    if (receipts.release)
        receipts.release(&receipts);
    return status;
}
