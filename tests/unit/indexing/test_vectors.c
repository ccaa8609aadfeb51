/* A vector index of many lists, on several threads and with allocations failing in turn. */
#include "support/support.h"

#include <stdio.h>

#include "column/arrow_stream.h"
#include "icepin.h"

enum { FIRST_ROWS = 4200, LATER_ROWS = 100, DIMENSIONS = 3, QUERIES = 4, LIMIT = 3 };

static Field element = {"element", FIELD_ID_NONE, false, {TYPE_FLOAT}};
static Field fields[] = {{"id", FIELD_ID_NONE, false, {TYPE_INT64}},
                         {"place", FIELD_ID_NONE, false, {TYPE_LIST}, &element, 1}};

/* The points of a grid. */
static float coordinate(size_t id, size_t axis) {
    return (float)(axis == 2 ? id >> 8 : id >> 4 * axis & 15);
}

static struct ArrowArrayStream rows_from(icepin_context *context, size_t first, size_t count) {
    icepin_error error;
    Field schema = field_struct(fields, COUNT_OF(fields));
    SCOPED(vector_free) Vector rows = {0};
    struct ArrowArrayStream stream;
    assert_ok(vector_bind(&rows, &schema, &system_allocator, &error));
    for (size_t id = first; id < first + count; id++) {
        assert_ok(
            vector_append_value(&rows.children[0], (Value){.integer = (int64_t)id}, 1, &error));
        for (size_t axis = 0; axis < DIMENSIONS; axis++)
            assert_ok(vector_append_value(rows.children[1].children,
                                          (Value){.real = coordinate(id, axis)}, 1, &error));
        assert_ok(vector_commit_list(&rows.children[1], &error));
    }
    assert_ok(vector_commit(&rows, NULL, count, &error));
    assert_ok(arrow_stream_of_vector(context, &rows, &stream, &error));
    return stream;
}

static icepin_status create_index(icepin_table *table, const char *name, icepin_error *error) {
    icepin_index_create_options options = {sizeof options, (const char *[]){"place"}, 1,
                                           .type = "vector", .metric = "l2"};
    return icepin_index_create(table, name, &options, error);
}

typedef struct Stage {
    icepin_context *context; /* Never fails. */
    char location[4096];
    icepin_status (*work)(const struct Stage *stage, icepin_table *table, icepin_error *error);
} Stage;

/* The index lacks a file, and has a row that is deleted. */
static void stage_open(Stage *stage, const char *folder) {
    icepin_error error;
    icepin_catalog *catalog;
    icepin_table *named, *by_path;
    assert_ok(icepin_context_open(NULL, &stage->context, &error));
    struct ArrowArrayStream rows = rows_from(stage->context, 0, FIRST_ROWS),
                            later = rows_from(stage->context, FIRST_ROWS, LATER_ROWS);
    icepin_table_create_options creation = {sizeof creation, .rows = &rows, .location = folder};
    assert_ok(icepin_catalog_open(stage->context, "memory:", NULL, &catalog, &error));
    assert_ok(icepin_namespace_create(catalog, "shop", NULL, 0, &error));
    assert_ok(icepin_table_create(catalog, "shop.places", &creation, NULL, &error));
    assert_ok(icepin_table_open(stage->context, "shop.places",
                                &(icepin_table_options){sizeof(icepin_table_options), catalog},
                                &named, &error));
    assert_ok(icepin_table_open(stage->context, icepin_table_metadata_location(named), NULL,
                                &by_path, &error));
    assert_ok(create_index(by_path, "it", &error));
    assert_ok(icepin_table_append(named, &later, NULL, NULL, &error));
    assert_ok(icepin_table_delete(
        named, &(icepin_delete_options){sizeof(icepin_delete_options), "id = 1000"}, NULL, &error));
    assert_ok(icepin_table_refresh(named, &error));
    (void)snprintf(stage->location, sizeof stage->location, "%s",
                   icepin_table_metadata_location(named));
    rows.release(&rows);
    later.release(&later);
    icepin_table_close(by_path);
    icepin_table_close(named);
    icepin_catalog_close(catalog);
}

/* The queries are rows, which find themselves unless they are deleted or fail the filter. */
static icepin_status search(const Stage *stage, icepin_table *table, icepin_error *error) {
    struct ArrowArrayStream queries = rows_from(stage->context, 999, QUERIES), stream;
    icepin_search near = {sizeof near, "place", .near_from = &queries};
    icepin_scan_options options = {sizeof options, .where = "id <> 1001",
                                   .limit = &(uint64_t){LIMIT}, .index = "it", .search = &near};
    icepin_scan *scan;
    struct ArrowArray rows;
    icepin_status status = icepin_scan_open(table, &options, &scan, error);
    queries.release(&queries);
    TRY(status);
    status = icepin_scan_stream(scan, &stream, error);
    icepin_scan_close(scan);
    TRY(status);
    int code = stream.get_next(&stream, &rows);
    status = code == 0 ? ICEPIN_OK : icepin_stream_error(&stream, code, error);
    stream.release(&stream);
    TRY(status);
    const int64_t *ids = rows.children[0]->buffers[1];
    assert_int_equal(rows.length, QUERIES * LIMIT);
    for (int64_t query = 0; query < QUERIES; query++)
        assert_int_equal(ids[query * LIMIT] == 999 + query, query == 0 || query == 3);
    rows.release(&rows);
    return ICEPIN_OK;
}

static icepin_status build(const Stage *stage, icepin_table *table, icepin_error *error) {
    icepin_table *sound;
    icepin_status status = create_index(table, "new", error);
    assert_int_equal(icepin_table_open(stage->context, stage->location, NULL, &sound, NULL),
                     ICEPIN_OK);
    assert_int_equal(icepin_index_drop(sound, "new", NULL),
                     status == ICEPIN_OK ? ICEPIN_OK : ICEPIN_NO_SUCH_INDEX);
    icepin_table_close(sound);
    return status;
}

static icepin_status fold_and_verify(const Stage *stage, icepin_table *table, icepin_error *error) {
    (void)stage;
    icepin_refresh_options options = {sizeof options, ICEPIN_REFRESH_FOLD};
    TRY(icepin_index_refresh(table, "it", &options, NULL, error));
    return icepin_index_verify(table, "it", NULL, error);
}

static icepin_status attempt(const Allocator *allocator, void *state, icepin_error *error) {
    const Stage *stage = state;
    icepin_context_options options = {sizeof options, .allocator = allocator, .threads = 1};
    icepin_context *context;
    icepin_table *table;
    TRY(icepin_context_open(&options, &context, error));
    icepin_status status = icepin_table_open(context, stage->location, NULL, &table, error);
    if (status == ICEPIN_OK) {
        status = stage->work(stage, table, error);
        icepin_table_close(table);
    }
    icepin_context_close(context);
    return status;
}

static void works(void **state) {
    icepin_status (*const all[])(const Stage *, icepin_table *, icepin_error *) = {search, build,
                                                                                   fold_and_verify};
    icepin_error error;
    icepin_table *table;
    Stage stage;
    stage_open(&stage, *state);
    assert_ok(icepin_table_open(stage.context, stage.location, NULL, &table, &error));
    assert_ok(search(&stage, table, &error));
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        stage.work = all[i];
        sweep_allocations(attempt, &stage);
        assert_ok(stage.work(&stage, table, &error));
    }
    icepin_table_close(table);
    icepin_context_close(stage.context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(works, scratch_setup, scratch_teardown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
