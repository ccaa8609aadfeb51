/* Cutting, joining and sharing out splits, which must keep every row once and in its place. */
#include "support/testbed.h"

#include "scan/pack.h"

enum { MOST_SPLITS = 200, MEGABYTE = 1 << 20 };

typedef struct Work {
    Task tasks[MOST_SPLITS];
    RowRange ranges[MOST_SPLITS][2];
    Split items[MOST_SPLITS];
    Splits splits;
} Work;

/* Row groups of up to `most_bytes`, with a gap in each, in files of any number of them. */
static void make_work(Work *work, uint64_t *seed, uint64_t most_bytes, bool all_divisible) {
    work->splits = (Splits){work->items, 1 + random_next(seed) % MOST_SPLITS};
    const Task *task = NULL;
    bool is_divisible = true;
    for (size_t i = 0, row = 0; i < work->splits.count; i++) {
        bool starts_file = i == 0 || !is_divisible || random_next(seed) % 4 == 0;
        if (starts_file) {
            task = &work->tasks[i];
            row = 0;
            is_divisible = all_divisible || random_next(seed) % 4 != 0;
        }
        uint64_t half = 500 + random_next(seed) % 500, bytes = random_next(seed) % most_bytes;
        work->ranges[i][0] = (RowRange){row, row + half};
        work->ranges[i][1] = (RowRange){row + half + 7, row + 2 * half};
        row += 2 * half;
        work->items[i] =
            (Split){task, {{work->ranges[i], 2}, bytes, 3 * bytes, is_divisible}, 1, starts_file};
    }
}

typedef struct Summary {
    Buffer rows; /* As ranges, with the number of the file in the upper half. */
    uint64_t bytes;
    uint64_t row_groups;
    uint64_t files;
} Summary;

static void summarize(const Work *work, Splits splits, Summary *summary) {
    summary->rows.allocator = &system_allocator;
    for (size_t i = 0; i < splits.count; i++) {
        const Split *split = &splits.items[i];
        uint64_t file = (uint64_t)(split->task - work->tasks) << 32;
        assert_true(split->content.rows.count > 0);
        for (size_t j = 0; j < split->content.rows.count; j++) {
            RowRange range = split->content.rows.ranges[j];
            RowRanges before = row_ranges_in(&summary->rows);
            assert_true(before.count == 0 ||
                        before.ranges[before.count - 1].end <= file + range.start);
            row_ranges_put(&summary->rows, file + range.start, file + range.end);
        }
        summary->row_groups += split->row_groups;
        summary->files += split->starts_file;
    }
    summary->bytes += splits_stored_bytes(splits);
}

static void check_same_work(const Work *work, const Splits *parts, size_t count) {
    Summary before = {0}, after = {0};
    summarize(work, work->splits, &before);
    for (size_t i = 0; i < count; i++)
        summarize(work, parts[i], &after);
    assert_true(slice_equal(buffer_slice(&after.rows), buffer_slice(&before.rows)));
    assert_int_equal(after.bytes, before.bytes);
    assert_int_equal(after.row_groups, before.row_groups);
    assert_int_equal(after.files, before.files);
    buffer_free(&before.rows);
    buffer_free(&after.rows);
}

static void any_work_is_kept_whole_and_in_order(void **state) {
    Arena *arena = &((Testbed *)*state)->arena;
    icepin_error error;
    Work work;
    Splits parts[300];
    for (uint64_t round = 0, seed = 1; round < 300; round++, arena_reset(arena)) {
        make_work(&work, &seed, UINT64_C(1) << round % 30, false);
        size_t count = 1 + random_next(&seed) % COUNT_OF(parts);
        assert_ok(splits_pack(work.splits, count, arena, parts, &error));
        check_same_work(&work, parts, count);
        assert_ok(splits_resize(work.splits, 1 + round % 7, 64 << 20, arena, parts, &error));
        check_same_work(&work, parts, 1);
    }
}

static void partitions_get_about_equal_bytes(void **state) {
    Arena *arena = &((Testbed *)*state)->arena;
    icepin_error error;
    Work work;
    Splits parts[7];
    for (uint64_t round = 0, seed = 2; round < 100; round++, arena_reset(arena)) {
        make_work(&work, &seed, 1 << 30, true);
        work.splits.count = round % 2 ? work.splits.count : 1;
        assert_ok(splits_pack(work.splits, COUNT_OF(parts), arena, parts, &error));
        uint64_t share = splits_stored_bytes(work.splits) / COUNT_OF(parts);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            assert_in_range(splits_stored_bytes(parts[i]), share - share / 8, share + share / 8);
    }
}

static void pieces_stay_near_their_limit(void **state) {
    Arena *arena = &((Testbed *)*state)->arena;
    icepin_error error;
    Work work;
    Splits pieces;
    for (uint64_t round = 0, seed = 3; round < 50; round++, arena_reset(arena)) {
        make_work(&work, &seed, 100 << 20, true);
        assert_ok(splits_resize(work.splits, 4, 16 << 20, arena, &pieces, &error));
        for (size_t i = 0; i < pieces.count; i++)
            assert_in_range(pieces.items[i].content.decoded_bytes / MEGABYTE, 0, 16);
    }
}

static void a_size_that_a_file_claims_makes_no_more_than_some_pieces(void **state) {
    icepin_error error;
    RowRange rows = {0, UINT64_C(1) << 60};
    Split split = {.content = {{&rows, 1}, 100, UINT64_C(1) << 60, true}};
    Splits pieces;
    assert_ok(splits_resize((Splits){&split, 1}, 2, MEGABYTE, &((Testbed *)*state)->arena, &pieces,
                            &error));
    assert_in_range(pieces.count, 2, 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(any_work_is_kept_whole_and_in_order),
        TESTBED_TEST(partitions_get_about_equal_bytes),
        TESTBED_TEST(pieces_stay_near_their_limit),
        TESTBED_TEST(a_size_that_a_file_claims_makes_no_more_than_some_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
