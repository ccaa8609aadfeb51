#include "support/testbed.h"

#include "iceberg/delete_index.h"

static PartitionField void_field = {.transform.kind = TRANSFORM_VOID},
                      day_field = {.transform.kind = TRANSFORM_DAY};
static const PartitionSpec specs[] = {{0, NULL, 0}, {1, &void_field, 1}, {2, &day_field, 1}};
static const char *const keys[] = {"0", "1", "2a", "2b"};
static const char *const paths[] = {"a", "b", "b1", "c", "d", "e", "f", "g"};

#define PICK(seed, array) ((array)[random_next(seed) % COUNT_OF(array)])

/* A path mostly keeps to one partition. */
static ContentFile random_data_file(uint64_t *seed) {
    size_t place = random_next(seed) % COUNT_OF(paths);
    const char *key = random_next(seed) % 8 ? keys[place % COUNT_OF(keys)] : PICK(seed, keys);
    return (ContentFile){.path = paths[place],
                         .spec = &specs[key[0] - '0'],
                         .partition_key = slice_of(key),
                         .sequence_number = (int64_t)(random_next(seed) % 6)};
}

static ContentFile random_delete_file(uint64_t *seed) {
    ContentFile file = random_data_file(seed);
    uint64_t kind = random_next(seed) % 12;
    file.content = kind < 2 ? CONTENT_EQUALITY_DELETES : CONTENT_POSITION_DELETES;
    file.format = kind == 2 ? CONTENT_PUFFIN : CONTENT_PARQUET;
    if (kind >= 2 && kind <= 4)
        file.referenced_data_file = file.path;
    if (kind > 5) {
        size_t first = random_next(seed) % COUNT_OF(paths),
               second = random_next(seed) % COUNT_OF(paths);
        file.lowest_path = slice_of(paths[MIN(first, second)]);
        file.highest_path = slice_of(paths[MAX(first, second)]);
    }
    return file;
}

/* The rules of the specification, but for the precedence of vectors. */
static bool applies(const ContentFile *file, const ContentFile *data) {
    bool same_partition = slice_equal(file->partition_key, data->partition_key);
    Slice path = slice_of(data->path);
    if (file->content == CONTENT_EQUALITY_DELETES)
        return data->sequence_number < file->sequence_number &&
               (same_partition || file->spec->id != 2);
    if (file->referenced_data_file && strcmp(file->referenced_data_file, data->path) != 0)
        return false;
    /* The upper bound may have been cut, so "b" admits "b1". */
    Slice start = {path.data, MIN(path.size, file->highest_path.size)};
    if (slice_compare(path, file->lowest_path) < 0 || slice_compare(start, file->highest_path) > 0)
        return false;
    return same_partition && data->sequence_number <= file->sequence_number;
}

static bool contradicts(const ContentFile *file, const ContentFile *data, bool has_vector) {
    if (!file->referenced_data_file || strcmp(file->referenced_data_file, data->path) != 0 ||
        applies(file, data))
        return false;
    return file->format == CONTENT_PUFFIN ||
           (!has_vector && file->sequence_number >= data->sequence_number);
}

enum { MOST_FILES = 90 };

static icepin_status check_one(const DeleteIndex *index, const ContentFile *files, size_t count,
                               const ContentFile *data, Arena *arena, icepin_error *error) {
    size_t vectors = 0, total = 0, times_found[MOST_FILES] = {0};
    Deletes deletes;
    for (size_t i = 0; i < count; i++)
        vectors += files[i].format == CONTENT_PUFFIN && applies(&files[i], data);
    bool is_damaged = vectors > 1;
    for (size_t i = 0; i < count; i++)
        is_damaged = is_damaged || contradicts(&files[i], data, vectors > 0);
    icepin_status status = delete_index_find(index, data, arena, &deletes, error);
    if (is_damaged) {
        assert_int_equal(status, ICEPIN_CORRUPT);
        return ICEPIN_OK;
    }
    TRY(status);
    for (size_t reach = 0; reach < DELETE_REACH_COUNT; reach++)
        for (size_t i = 0; i < deletes.lists[reach].count; i++, total++)
            times_found[deletes.lists[reach].files[i] - files]++;
    for (size_t i = 0; i < count; i++) {
        bool is_replaced = vectors > 0 && files[i].content == CONTENT_POSITION_DELETES &&
                           files[i].format != CONTENT_PUFFIN;
        assert_int_equal(times_found[i], applies(&files[i], data) && !is_replaced);
    }
    assert_int_equal(deletes.lists[DELETES_VECTOR].count, vectors);
    assert_int_equal(deletes.count, total);
    return ICEPIN_OK;
}

static icepin_status check_random(const Allocator *allocator, void *state, icepin_error *error) {
    uint64_t seed = *(uint64_t *)state;
    size_t count = seed % MOST_FILES;
    Arena arena = {.allocator = allocator};
    ContentFile files[MOST_FILES];
    const DeleteIndex *index;
    for (size_t i = 0; i < count; i++) {
        files[i] = random_delete_file(&seed);
        files[i].path = files[i].location = "deletes";
    }
    icepin_status status = delete_index_build(files, count, &arena, &index, error);
    for (int i = 0; status == ICEPIN_OK && i < 100; i++) {
        ContentFile data = random_data_file(&seed);
        status = check_one(index, files, count, &data, &arena, error);
    }
    arena_free(&arena);
    return status;
}

static void the_index_agrees_with_the_rules(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++)
        sweep_allocations(check_random, &seed);
}

static void lists_are_shared_where_nothing_is_ruled_out(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    ContentFile data = {
        .path = "b", .location = "b", .spec = &specs[2], .partition_key = slice_of("2a")};
    ContentFile files[] = {data, data, data};
    const DeleteIndex *index;
    Arena unused = {.allocator = &system_allocator};
    Deletes deletes;
    files[0].content = files[1].content = CONTENT_POSITION_DELETES;
    files[1].lowest_path = slice_of("a");
    files[1].highest_path = slice_of("c");
    files[2].content = CONTENT_EQUALITY_DELETES;
    files[2].sequence_number = 1;
    assert_ok(delete_index_build(files, COUNT_OF(files), &testbed->arena, &index, &error));
    assert_ok(delete_index_find(index, &data, &unused, &deletes, &error));
    assert_int_equal(deletes.lists[DELETES_PARTITION_POSITIONS].count, 2);
    assert_int_equal(deletes.lists[DELETES_PARTITION_EQUALITY].count, 1);
    assert_int_equal(unused.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_agrees_with_the_rules),
        TESTBED_TEST(lists_are_shared_where_nothing_is_ruled_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
