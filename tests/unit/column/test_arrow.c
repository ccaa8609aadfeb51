/* Ownership, reuse and failure in the Arrow interfaces. PyArrow judges the layouts of all types in
 * tests/python/column/test_arrow.py. */
#include "support/support.h"

#include <errno.h>

#include "column/arrow_export.h"
#include "column/arrow_import.h"
#include "column/arrow_stream.h"
#include "support/sample_batch.h"

enum { LARGE = 5000, LIMIT = 1 << 20 };

typedef struct Fixture {
    CountingAllocator counter;
    icepin_context *context;
    Recycler *recycler;
    Vector batch;
} Fixture;

static icepin_status fixture_open(Fixture *fixture, const Allocator *allocator,
                                  icepin_error *error) {
    icepin_context_options options = ICEPIN_CONTEXT_OPTIONS_INIT;
    options.allocator = allocator;
    TRY(icepin_context_open(&options, &fixture->context, error));
    TRY(recycler_open(fixture->context, LIMIT, &fixture->recycler, error));
    return vector_bind(&fixture->batch, &sample_schema, &fixture->context->allocator, error);
}

static void fixture_close(Fixture *fixture) {
    vector_free(&fixture->batch);
    recycler_close(fixture->recycler);
    icepin_context_close(fixture->context);
    fixture->recycler = NULL;
    fixture->context = NULL;
}

static int setup(void **state) {
    static Fixture fixture;
    counting_allocator_init(&fixture.counter);
    *state = &fixture;
    return fixture_open(&fixture, &fixture.counter.allocator, NULL) != ICEPIN_OK;
}

static int teardown(void **state) {
    Fixture *fixture = *state;
    fixture_close(fixture);
    return fixture->counter.live_blocks != 0;
}

static struct ArrowArray export_rows(Fixture *fixture, size_t first, size_t count) {
    icepin_error error;
    struct ArrowArray array;
    assert_ok(sample_append(&fixture->batch, first, count, &error));
    assert_ok(arrow_export_vector(fixture->recycler, &fixture->batch, &array, &error));
    return array;
}

static void check_first_ten(const struct ArrowArray *array) {
    struct ArrowArray **column = array->children;
    assert_int_equal(array->length, 10);
    assert_int_equal(array->n_children, 5);
    assert_null(column[SAMPLE_ID]->buffers[0]);
    assert_int_equal(((const int64_t *)column[SAMPLE_ID]->buffers[1])[9], 9);
    assert_int_equal(column[SAMPLE_NAME]->null_count, 3);
    assert_int_equal(load_u16(column[SAMPLE_NAME]->buffers[0]) & 0x3FF, 0x1DD);
    assert_memory_equal(column[SAMPLE_NAME]->buffers[1], ((int32_t[]){0, 5, 5, 10}), 16);
    assert_memory_equal(column[SAMPLE_NAME]->buffers[2], "row 0row 2", 10);
    assert_int_equal(load_u16(column[SAMPLE_FLAG]->buffers[1]) & 0x3FF, 0x249);
    assert_int_equal(column[SAMPLE_POINT]->null_count, 3);
    assert_int_equal(column[SAMPLE_POINT]->children[0]->null_count, 0);
    assert_memory_equal(column[SAMPLE_TAGS]->buffers[1], ((int32_t[]){0, 0, 1, 3}), 16);
    assert_int_equal(column[SAMPLE_TAGS]->children[0]->length, 9);
}

static void export_moves_buffers_and_leaves_room(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    struct ArrowArray array;
    assert_ok(sample_append(&fixture->batch, 0, 10, &error));
    const void *ids = fixture->batch.children[SAMPLE_ID].values.data;
    assert_ok(arrow_export_vector(fixture->recycler, &fixture->batch, &array, &error));
    assert_ptr_equal(array.children[SAMPLE_ID]->buffers[1], ids);
    assert_int_equal(fixture->batch.length, 0);

    size_t calls = fixture->counter.calls;
    assert_ok(sample_append(&fixture->batch, 0, 10, &error));
    assert_int_equal(fixture->counter.calls, calls);
    check_first_ten(&array);
    array.release(&array);
    assert_null(array.release);
}

static void a_stray_null_in_a_required_field_is_not_hidden(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    Vector point = {0};
    struct ArrowArray array;
    assert_ok(vector_bind(&point, &sample_schema.children[SAMPLE_POINT],
                          &fixture->context->allocator, &error));
    assert_ok(vector_append_nulls(&point, 1, &error));
    assert_ok(vector_append_nulls(point.children, 1, &error));
    assert_ok(vector_commit(&point, NULL, 1, &error));
    assert_ok(arrow_export_vector(fixture->recycler, &point, &array, &error));
    assert_int_equal(array.children[0]->null_count, 2);
    array.release(&array);
    vector_free(&point);
}

static void *release_array(void *array) {
    ((struct ArrowArray *)array)->release(array);
    return NULL;
}

static void children_outlive_everything_else(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    struct ArrowSchema schema;
    assert_ok(arrow_export_schema(fixture->context, &sample_schema, &schema, &error));
    struct ArrowArray array = export_rows(fixture, 0, LARGE), moved[5];
    struct ArrowSchema tags = *schema.children[SAMPLE_TAGS];
    schema.children[SAMPLE_TAGS]->release = NULL;
    for (size_t i = 0; i < COUNT_OF(moved); i++) {
        moved[i] = *array.children[i];
        array.children[i]->release = NULL;
    }
    array.release(&array);
    schema.release(&schema);
    fixture_close(fixture);

    assert_string_equal(tags.children[0]->name, "element");
    assert_memory_equal(tags.metadata, "\1\0\0\0\20\0\0\0PARQUET:field_id\1\0\0\0005", 29);
    assert_int_equal(((const int64_t *)moved[SAMPLE_ID].buffers[1])[LARGE - 1], LARGE - 1);
    tags.release(&tags);
    pthread_t threads[COUNT_OF(moved)];
    for (size_t i = 0; i < COUNT_OF(moved); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, release_array, &moved[i]), 0);
    for (size_t i = 0; i < COUNT_OF(moved); i++)
        pthread_join(threads[i], NULL);
}

static void released_buffers_are_used_again(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    Buffer first, second;
    assert_ok(recycler_take(fixture->recycler, 100000, &first, &error));
    const void *data = first.data;
    recycler_give(fixture->recycler, &first);
    assert_ok(recycler_take(fixture->recycler, 5000, &first, &error));
    assert_ok(recycler_take(fixture->recycler, 120000, &second, &error));
    assert_true(first.data != data && second.data != data);
    buffer_free(&first);
    buffer_free(&second);
    assert_ok(recycler_take(fixture->recycler, 60000, &first, &error));
    assert_ptr_equal(first.data, data);
    buffer_free(&first);

    /* The allocator is left with a node for each of the 8 fields, and 3 small bitmaps. */
    size_t calls = 0;
    for (int round = 0; round < 4; round++) {
        calls = fixture->counter.calls;
        struct ArrowArray array = export_rows(fixture, 0, LARGE);
        array.release(&array);
    }
    assert_int_equal(fixture->counter.calls - calls, 8 + 3);
}

static void the_recycler_keeps_to_its_limit(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    Buffer buffers[20];
    size_t live = fixture->counter.live_blocks;
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        assert_ok(recycler_take(fixture->recycler, i ? LIMIT / 4 : LIMIT * 2, &buffers[i], &error));
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        recycler_give(fixture->recycler, &buffers[i]);
        size_t kept = fixture->counter.live_blocks - live - (COUNT_OF(buffers) - 1 - i);
        assert_in_range(kept, i ? 1 : 0, i ? 3 : 0);
    }
}

static void a_view_follows_its_vector_without_allocating(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    ArrowView view;
    const struct ArrowArray *array;
    assert_ok(arrow_view_open(&fixture->batch, &fixture->context->allocator, &view, &error));
    assert_ok(arrow_view_refresh(&view, &array, &error));
    assert_int_equal(array->length, 0);
    assert_non_null(array->release);
    assert_non_null(array->children[SAMPLE_NAME]->buffers[2]);
    assert_ok(sample_append(&fixture->batch, 1, 100, &error));
    assert_ok(arrow_view_refresh(&view, &array, &error));

    size_t calls = fixture->counter.calls;
    vector_clear(&fixture->batch);
    assert_ok(sample_append(&fixture->batch, 0, 10, &error));
    assert_ok(arrow_view_refresh(&view, &array, &error));
    assert_int_equal(fixture->counter.calls, calls);
    check_first_ten(array);
    arrow_view_close(&view);
}

typedef struct Script {
    icepin_status status;
    int calls;
    int closes;
} Script;

static icepin_status script_next(void *state, struct ArrowArray *out, icepin_error *error) {
    (void)out;
    Script *script = state;
    script->calls++;
    return script->status == ICEPIN_OK ? ICEPIN_OK : FAIL(error, script->status, "too much");
}

static void script_close(void *state) {
    ((Script *)state)->closes++;
}

static void a_stream_repeats_its_end_or_its_error(void **state) {
    Fixture *fixture = *state;
    icepin_error error;
    icepin_status endings[] = {ICEPIN_OK, ICEPIN_SCAN_LIMIT, ICEPIN_OUT_OF_MEMORY};
    int codes[] = {0, EIO, ENOMEM};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        Script script = {.status = endings[i]};
        BatchSource source = {&sample_schema, &script, script_next, script_close};
        struct ArrowArrayStream stream;
        struct ArrowArray array;
        assert_ok(arrow_stream_open(fixture->context, source, &stream, &error));
        for (int call = 0; call < 2; call++) {
            assert_int_equal(stream.get_next(&stream, &array), codes[i]);
            assert_null(array.release);
            assert_fails(icepin_stream_error(&stream, codes[i], &error), endings[i], "too much");
        }
        stream.release(&stream);
        assert_true(script.calls == 1 && script.closes == 1 && !stream.release);
    }
}

static const char *foreign_error(struct ArrowArrayStream *stream) {
    return stream->private_data;
}

static void foreign_release(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static void a_foreign_stream_fails_by_its_code(void **state) {
    (void)state;
    icepin_error error;
    struct ArrowArrayStream stream = {.get_last_error = foreign_error, .release = foreign_release};
    assert_fails(icepin_stream_error(&stream, EPIPE, &error), ICEPIN_IO_ERROR, "Broken pipe");
    stream.private_data = "no such thing";
    assert_fails(icepin_stream_error(&stream, EINVAL, &error), ICEPIN_INVALID_ARGUMENT, "no such");
}

typedef struct Import {
    Fixture *fixture;
    Arena arena;
    struct ArrowSchema schema;
    struct ArrowArray array;
    Field field;
    ArrowLayout layout;
    Vector vector;
} Import;

/* Exports ten rows, and prepares to take them in again. */
static icepin_status import_open(Import *import, Fixture *fixture, icepin_error *error) {
    import->fixture = fixture;
    import->arena.allocator = &fixture->context->allocator;
    TRY(sample_append(&fixture->batch, 0, 10, error));
    TRY(arrow_export_vector(fixture->recycler, &fixture->batch, &import->array, error));
    TRY(arrow_export_schema(fixture->context, &sample_schema, &import->schema, error));
    TRY(arrow_import_schema(&import->schema, &import->arena, &import->field, &import->layout,
                            error));
    return vector_bind(&import->vector, &import->field, import->arena.allocator, error);
}

static icepin_status import_rows(Import *import, size_t start, size_t count, icepin_error *error) {
    vector_clear(&import->vector);
    return arrow_import_rows(&import->layout, &import->array, start, count, &import->vector, error);
}

static void import_close(Import *import) {
    if (import->array.release)
        import->array.release(&import->array);
    if (import->schema.release)
        import->schema.release(&import->schema);
    vector_free(&import->vector);
    arena_free(&import->arena);
}

static int import_setup(void **state) {
    static Import import;
    import = (Import){0};
    int failed = setup(state) || import_open(&import, *state, NULL) != ICEPIN_OK;
    *state = &import;
    return failed;
}

static int import_teardown(void **state) {
    Import *import = *state;
    import_close(import);
    return teardown(&(void *){import->fixture});
}

static void import_passes_nulls_down_and_honours_offsets(void **state) {
    icepin_error error;
    Import *import = *state;
    assert_int_equal(import->field.children[SAMPLE_POINT].children[0].id, 6);
    import->array.offset = 3;
    import->array.length = 7;
    assert_ok(import_rows(import, 1, 3, &error));
    const Vector *column = import->vector.children, *x = column[SAMPLE_POINT].children;
    assert_memory_equal(column[SAMPLE_ID].values.data, ((int64_t[]){4, 5, 6}), 24);
    assert_memory_equal(column[SAMPLE_FLAG].values.data, "\0\0\1", 3);
    assert_memory_equal(vector_offsets(&column[SAMPLE_NAME]), ((int32_t[]){0, 5, 5, 10}), 16);
    assert_memory_equal(vector_offsets(&column[SAMPLE_TAGS]), ((int32_t[]){0, 1, 3, 3}), 16);
    assert_memory_equal(x->values.data, ((int32_t[]){-4, 0, -6}), 12);
    assert_true(x->null_count == 1 && vector_is_null(x, 1));
}

static void import_refuses_arrays_that_break_their_shape(void **state) {
    icepin_error error;
    Import *import = *state;
    struct ArrowArray **column = import->array.children;
    assert_fails(import_rows(import, 8, 3, &error), ICEPIN_INVALID_ARGUMENT, "past its end");
    column[SAMPLE_TAGS]->children[0]->length = 8;
    assert_fails(import_rows(import, 0, 10, &error), ICEPIN_INVALID_ARGUMENT, "'element'");
    column[SAMPLE_TAGS]->buffers[1] = (int32_t[]){2, 1};
    assert_fails(import_rows(import, 0, 1, &error), ICEPIN_INVALID_ARGUMENT, "negative length");
    column[SAMPLE_NAME]->buffers[1] = (int32_t[]){2, 1};
    assert_fails(import_rows(import, 0, 1, &error), ICEPIN_INVALID_ARGUMENT, "do not ascend");
    column[SAMPLE_ID]->buffers[1] = NULL;
    assert_fails(import_rows(import, 0, 1, &error), ICEPIN_INVALID_ARGUMENT, "buffer is missing");
}

static void import_refuses_a_schema_without_end(void **state) {
    icepin_error error;
    Import *import = *state;
    struct ArrowSchema *tags = import->schema.children[SAMPLE_TAGS];
    tags->children[0] = tags;
    assert_fails(arrow_import_schema(&import->schema, &import->arena, &import->field,
                                     &import->layout, &error),
                 ICEPIN_UNSUPPORTED, "at least 101 levels");
}

static icepin_status use_everything(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    Fixture fixture = {0};
    Import import = {0};
    ArrowView view = {0};
    Script script = {0};
    struct ArrowArrayStream stream;
    const struct ArrowArray *array;
    icepin_status status;
    TRY_OR_DONE(fixture_open(&fixture, allocator, error));
    TRY_OR_DONE(import_open(&import, &fixture, error));
    TRY_OR_DONE(import_rows(&import, 0, 10, error));
    TRY_OR_DONE(arrow_view_open(&import.vector, allocator, &view, error));
    TRY_OR_DONE(arrow_view_refresh(&view, &array, error));
    check_first_ten(array);
    BatchSource source = {&sample_schema, &script, script_next, script_close};
    status = arrow_stream_open(fixture.context, source, &stream, error);
    if (stream.release)
        stream.release(&stream);
    assert_int_equal(script.closes, 1);
done:
    arrow_view_close(&view);
    import_close(&import);
    fixture_close(&fixture);
    return status;
}

static void any_allocation_may_fail(void **state) {
    sweep_allocations(use_everything, *state);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
#define WITH_IMPORT(test) cmocka_unit_test_setup_teardown(test, import_setup, import_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(export_moves_buffers_and_leaves_room),
        WITH_FIXTURE(a_stray_null_in_a_required_field_is_not_hidden),
        WITH_FIXTURE(children_outlive_everything_else),
        WITH_FIXTURE(released_buffers_are_used_again),
        WITH_FIXTURE(the_recycler_keeps_to_its_limit),
        WITH_FIXTURE(a_view_follows_its_vector_without_allocating),
        WITH_FIXTURE(a_stream_repeats_its_end_or_its_error),
        cmocka_unit_test(a_foreign_stream_fails_by_its_code),
        WITH_IMPORT(import_passes_nulls_down_and_honours_offsets),
        WITH_IMPORT(import_refuses_arrays_that_break_their_shape),
        WITH_IMPORT(import_refuses_a_schema_without_end),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
