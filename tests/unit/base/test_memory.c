#include "support/support.h"

#include "base/buffer.h"

enum { PIECES = 300 };

/* Mostly small, with some that are larger than any shared block. */
static size_t piece_size(uint64_t *seed) {
    uint64_t random = random_next(seed);
    return (random >> 8) % (random % 50 == 0 ? 3000000 : random % 5 == 0 ? 9000 : 100);
}

static icepin_status fill_arena(Arena *arena, uint64_t seed, icepin_error *error) {
    uint8_t *pieces[PIECES];
    size_t sizes[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        sizes[i] = piece_size(&seed);
        TRY(ARENA_NEW(arena, pieces[i], sizes[i], error));
        assert_int_equal((uintptr_t)pieces[i] % 16, 0);
        assert_true(sizes[i] == 0 || (pieces[i][0] == 0 && pieces[i][sizes[i] - 1] == 0));
        memset(pieces[i], (int)i, sizes[i]);
    }
    for (size_t i = 0; i < PIECES; i++)
        assert_true(sizes[i] == 0 ||
                    (pieces[i][0] == (uint8_t)i && pieces[i][sizes[i] - 1] == (uint8_t)i));
    return ICEPIN_OK;
}

static icepin_status use_arena(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    Arena arena = {.allocator = allocator};
    icepin_status status = fill_arena(&arena, 1, error);
    arena_free(&arena);
    return status;
}

static void arena_pieces_are_aligned_zeroed_and_apart(void **state) {
    sweep_allocations(use_arena, *state);
}

static void the_same_work_after_a_reset_allocates_nothing(void **state) {
    (void)state;
    icepin_error error;
    for (uint64_t seed = 0; seed < 5; seed++) {
        CountingAllocator counter;
        counting_allocator_init(&counter);
        Arena arena = {.allocator = &counter.allocator};
        assert_ok(fill_arena(&arena, seed, &error));
        size_t calls = counter.calls;
        for (int again = 0; again < 2; again++) {
            arena_reset(&arena);
            assert_ok(fill_arena(&arena, seed, &error));
        }
        arena_free(&arena);
        assert_int_equal(counter.calls, calls);
        assert_int_equal(counter.live_blocks, 0);
    }
}

static void adopted_text_outlives_its_first_arena(void **state) {
    (void)state;
    icepin_error error;
    Arena arena = {.allocator = &system_allocator}, other = arena;
    const char *text, *nothing = "";
    assert_ok(arena_format(&other, &text, &error, "%s-%d", "leaf", 7));
    assert_ok(arena_text(&other, NULL, &nothing, &error));
    size_t bytes = other.bytes;
    arena_adopt(&arena, &other);
    arena_free(&other);
    assert_string_equal(text, "leaf-7");
    assert_null(nothing);
    assert_int_equal(arena.bytes, bytes);
    arena_free(&arena);
}

static void sizes_that_overflow_never_reach_the_allocator(void **state) {
    (void)state;
    CountingAllocator counter;
    counting_allocator_init(&counter);
    Arena arena = {.allocator = &counter.allocator};
    Buffer buffer = {.allocator = &counter.allocator};
    assert_null(memory_allocate(&counter.allocator, SIZE_MAX / 2 + 2, 2));
    assert_null(arena_allocate(&arena, SIZE_MAX / 8 + 2, 8));
    assert_null(arena_allocate(&arena, 1, SIZE_MAX - 3));
    assert_false(buffer_has_room(&buffer, SIZE_MAX - 3));
    assert_int_equal(counter.calls, 0);
}

static icepin_status build_text(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    Buffer buffer = {.allocator = allocator};
    assert_string_equal(buffer_text(&buffer), "");
    buffer_put_text(&buffer, "id");
    buffer_put_byte(&buffer, '=');
    buffer_put_format(&buffer, "%020d", 42);
    buffer_put_format(&buffer, "%s", "");
    buffer_put_varint(&buffer, 300);
    icepin_status status = buffer_status(&buffer, error);
    if (status == ICEPIN_OK)
        assert_string_equal(buffer_text(&buffer), "id=00000000000000000042\xAC\x02");
    buffer_clear(&buffer);
    assert_int_equal(buffer_status(&buffer, NULL), ICEPIN_OK);
    buffer_free(&buffer);
    return status;
}

static void a_buffer_remembers_a_failure_until_it_is_cleared(void **state) {
    sweep_allocations(build_text, *state);
}

static void a_buffer_keeps_its_content_and_its_slack_as_it_grows(void **state) {
    (void)state;
    icepin_error error;
    CountingAllocator counter;
    counting_allocator_init(&counter);
    Buffer buffer = {.allocator = &counter.allocator};
    for (uint32_t i = 0; i < 4096; i++) {
        assert_ok(buffer_append(&buffer, &i, sizeof i, &error));
        memset(buffer.data + buffer.capacity, 0xFF, BUFFER_SLACK);
    }
    assert_in_range(counter.calls, 1, 13);
    assert_ok(buffer_resize(&buffer, 100 * sizeof(uint32_t), &error));
    assert_int_equal(BUFFER_COUNT(&buffer, uint32_t), 100);
    assert_int_equal(BUFFER_ITEMS(&buffer, uint32_t)[99], 99);
    buffer_free(&buffer);
}

static void varints_read_back_and_short_ones_are_refused(void **state) {
    (void)state;
    const int64_t numbers[] = {0, -1, 63, 64, INT32_MIN, INT64_MAX, INT64_MIN};
    const size_t sizes[] = {1, 1, 1, 2, 5, 10, 10};
    Buffer buffer = {.allocator = &system_allocator};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        buffer_clear(&buffer);
        buffer_put_varint(&buffer, zigzag_encode(numbers[i]));
        assert_int_equal(buffer.size, sizes[i]);
        const uint8_t *at = buffer.data;
        uint64_t read = 0;
        assert_false(varint_read(&at, buffer_end(&buffer) - 1, &read));
        at = buffer.data;
        assert_true(varint_read(&at, buffer_end(&buffer), &read));
        assert_int_equal(zigzag_decode(read), numbers[i]);
    }
    buffer_free(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_pieces_are_aligned_zeroed_and_apart),
        cmocka_unit_test(the_same_work_after_a_reset_allocates_nothing),
        cmocka_unit_test(adopted_text_outlives_its_first_arena),
        cmocka_unit_test(sizes_that_overflow_never_reach_the_allocator),
        cmocka_unit_test(a_buffer_remembers_a_failure_until_it_is_cleared),
        cmocka_unit_test(a_buffer_keeps_its_content_and_its_slack_as_it_grows),
        cmocka_unit_test(varints_read_back_and_short_ones_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
