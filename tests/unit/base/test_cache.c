#include "support/support.h"

#include <unistd.h>

enum { ENTRY_BYTES = 100000, THREADS = 6 };

typedef struct Source {
    Cache cache;
    atomic_size_t loads;
    size_t failing_load;
    unsigned delay; /* Microseconds that a load takes. */
} Source;

typedef struct Request {
    Source *source;
    uint64_t part;
} Request;

/* The value is the key's part. */
static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    Request *request = state;
    size_t number = ++request->source->loads;
    if (request->source->delay)
        usleep(request->source->delay);
    uint64_t *numbers;
    TRY(ARENA_NEW(arena, numbers, ENTRY_BYTES / sizeof *numbers, error));
    if (number == request->source->failing_load)
        return FAIL(error, ICEPIN_IO_ERROR, "the load failed");
    *numbers = request->part;
    *value = numbers;
    return ICEPIN_OK;
}

static icepin_status load_another_kind(void *state, Arena *arena, void **value,
                                       icepin_error *error) {
    TRY(load(state, arena, value, error));
    **(uint64_t **)value += 1000;
    return ICEPIN_OK;
}

static icepin_status pin(Source *source, uint64_t part, CacheEntry **entry, icepin_error *error) {
    return cache_pin(&source->cache, (CacheKey){load, "file", 1, part}, &(Request){source, part},
                     entry, error);
}

static icepin_status touch(Source *source, uint64_t part, icepin_error *error) {
    CacheEntry *entry;
    TRY(pin(source, part, &entry, error));
    uint64_t value = *(uint64_t *)cache_value(entry);
    cache_unpin(&entry);
    return value == part ? ICEPIN_OK : FAIL(error, ICEPIN_CORRUPT, "the value is another key's");
}

static bool was_cached(Source *source, uint64_t part) {
    icepin_error error;
    size_t loads = source->loads;
    assert_ok(touch(source, part, &error));
    return source->loads == loads;
}

static void start(Source *source, const Allocator *allocator, size_t entries) {
    *source = (Source){0};
    cache_init(&source->cache, allocator, entries * (ENTRY_BYTES + 1000));
}

static void every_member_of_a_key_counts(void **state) {
    (void)state;
    icepin_error error;
    Source source;
    start(&source, &system_allocator, 10);
    const CacheKey keys[] = {{load, "a", 1, 1},
                             {load_another_kind, "a", 1, 1},
                             {load, "b", 1, 1},
                             {load, "a", 2, 1},
                             {load, "a", 1, 2}};
    const uint64_t values[] = {0, 1001, 2, 3, 4};
    for (size_t i = 0; i < 2 * COUNT_OF(keys); i++) {
        CacheEntry *entry;
        assert_ok(cache_pin(&source.cache, keys[i % COUNT_OF(keys)], &(Request){&source, i}, &entry,
                            &error));
        assert_int_equal(*(uint64_t *)cache_value(entry), values[i % COUNT_OF(keys)]);
        cache_unpin(&entry);
        assert_null(entry);
    }
    cache_free(&source.cache);
}

static void the_least_recently_used_goes_first(void **state) {
    (void)state;
    Source source;
    start(&source, &system_allocator, 3);
    for (uint64_t part = 1; part <= 3; part++)
        assert_false(was_cached(&source, part));
    assert_true(was_cached(&source, 1));
    assert_false(was_cached(&source, 4));
    assert_true(was_cached(&source, 3) && was_cached(&source, 1) && was_cached(&source, 4));
    assert_false(was_cached(&source, 2));
    cache_free(&source.cache);
}

static void a_pin_holds_an_entry_over_the_limit(void **state) {
    (void)state;
    icepin_error error;
    Source source;
    CacheEntry *entry;
    start(&source, &system_allocator, 0);
    assert_ok(pin(&source, 1, &entry, &error));
    assert_true(cache_is_over_limit(&source.cache));
    assert_false(was_cached(&source, 2));
    assert_true(was_cached(&source, 1));
    cache_unpin(&entry);
    assert_int_equal(source.cache.bytes, 0);
    cache_free(&source.cache);
}

static void each_holder_learns_once_that_room_ran_out(void **state) {
    (void)state;
    Source source;
    uint64_t seen[2] = {0};
    start(&source, &system_allocator, 2);
    assert_false(was_cached(&source, 1) || was_cached(&source, 2));
    assert_false(cache_ran_short(&source.cache, &seen[0]));
    assert_false(was_cached(&source, 3));
    assert_false(cache_is_over_limit(&source.cache));
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        assert_true(cache_ran_short(&source.cache, &seen[i]));
        assert_false(cache_ran_short(&source.cache, &seen[i]));
    }
    cache_free(&source.cache);
}

static icepin_status touch_many(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    Source source;
    start(&source, allocator, 70);
    icepin_status status = ICEPIN_OK;
    for (uint64_t i = 0; i < 140 && status == ICEPIN_OK; i++)
        status = touch(&source, i % 70, error);
    assert_true(status != ICEPIN_OK || source.loads == 70);
    cache_free(&source.cache);
    return status;
}

static void the_table_grows_and_each_allocation_may_fail(void **state) {
    sweep_allocations(touch_many, *state);
}

/* A thread's result is its argument if it failed. */
static void *ask_for_one(void *source) {
    return touch(source, 7, NULL) == ICEPIN_OK ? NULL : source;
}

static void *ask_for_many(void *source) {
    uint64_t seed = (uintptr_t)&source;
    for (size_t i = 0; i < 300; i++)
        if (touch(source, random_next(&seed) % 8, NULL) != ICEPIN_OK)
            return source;
    return NULL;
}

static size_t count_failures(void *(*ask)(void *source), Source *source) {
    pthread_t threads[THREADS];
    size_t failures = 0;
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask, source), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *result;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        failures += result != NULL;
    }
    return failures;
}

static void threads_share_one_load_but_not_its_failure(void **state) {
    (void)state;
    for (size_t failures = 0; failures <= 1; failures++) {
        Source source;
        start(&source, &system_allocator, 3);
        source.delay = 20000;
        source.failing_load = failures;
        assert_int_equal(count_failures(ask_for_one, &source), failures);
        assert_int_equal(source.loads, 1 + failures);
        cache_free(&source.cache);
    }
}

static void threads_get_their_own_values_under_eviction(void **state) {
    (void)state;
    CountingAllocator counter;
    Source source;
    counting_allocator_init(&counter);
    start(&source, &counter.allocator, 3);
    assert_int_equal(count_failures(ask_for_many, &source), 0);
    assert_false(cache_is_over_limit(&source.cache));
    cache_free(&source.cache);
    assert_int_equal(counter.live_blocks, 0);
}

static icepin_status load_packed(void *state, Arena *arena, void **value, icepin_error *error) {
    Request *request = state;
    request->source->loads++;
    *value = cache_allocate_packed(arena, ENTRY_BYTES);
    if (!*value)
        return OUT_OF_MEMORY(error);
    memset(*value, (uint8_t)request->part, ENTRY_BYTES);
    return ICEPIN_OK;
}

static icepin_status touch_packed(Source *source, uint64_t part, icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *entry = NULL;
    TRY(cache_pin(&source->cache, (CacheKey){load_packed, "file", 1, part},
                  &(Request){source, part}, &entry, error));
    const uint8_t *bytes = cache_value(entry);
    return bytes[0] == (uint8_t)part && bytes[ENTRY_BYTES - 1] == (uint8_t)part
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_CORRUPT, "the value is another key's");
}

enum { PACKED_ROOM = 200 }; /* In entries: enough for one slab. */

static void a_busy_entry_does_not_keep_its_slab_for_ever(void **state) {
    (void)state;
    enum { BUSY = 50 };
    icepin_error error;
    Source source;
    start(&source, &system_allocator, PACKED_ROOM);
    for (uint64_t part = 0; part <= BUSY; part++)
        assert_ok(touch_packed(&source, part, &error));
    assert_non_null(source.cache.slab);
    for (uint64_t part = BUSY + 1; part < 3 * PACKED_ROOM; part++) {
        assert_ok(touch_packed(&source, part, &error));
        assert_ok(touch_packed(&source, BUSY, &error));
        assert_false(cache_is_over_limit(&source.cache));
    }
    assert_int_equal(source.loads, 3 * PACKED_ROOM + 1);
    assert_int_equal(source.cache.bytes, source.cache.kept.bytes);
    assert_true(source.cache.entry_count >= PACKED_ROOM);
    cache_free(&source.cache);
}

static void *ask_for_packed(void *source) {
    icepin_error error;
    uint64_t seed = (uintptr_t)&error;
    for (size_t i = 0; i < PACKED_ROOM; i++)
        if (touch_packed(source, random_next(&seed) % (2 * PACKED_ROOM), &error) != ICEPIN_OK)
            return source;
    return NULL;
}

static void threads_fill_and_leave_slabs_together(void **state) {
    (void)state;
    CountingAllocator counter;
    Source source;
    counting_allocator_init(&counter);
    start(&source, &counter.allocator, PACKED_ROOM);
    assert_int_equal(count_failures(ask_for_packed, &source), 0);
    cache_free(&source.cache);
    assert_int_equal(source.cache.bytes, 0);
    assert_int_equal(counter.live_blocks, 0);
}

static icepin_status fill_a_slab(const Allocator *allocator, void *state, icepin_error *error) {
    (void)state;
    Source source;
    icepin_status status = ICEPIN_OK;
    start(&source, allocator, PACKED_ROOM);
    for (uint64_t part = 0; status == ICEPIN_OK && !source.cache.slab; part++)
        status = touch_packed(&source, part, error);
    cache_free(&source.cache);
    return status;
}

static void packing_survives_a_lack_of_memory(void **state) {
    sweep_allocations(fill_a_slab, state);
}

static void borrowers_share_entries_until_one_is_set_apart(void **state) {
    (void)state;
    Source lender = {0}, first = {0}, second = {0};
    icepin_error error;
    cache_init(&lender.cache, &system_allocator, SIZE_MAX);
    cache_init_borrowed(&first.cache, &lender.cache);
    cache_init_borrowed(&second.cache, &lender.cache);
    assert_ok(touch(&lender, 1, &error));
    assert_ok(touch(&first, 1, &error));
    assert_ok(touch(&second, 1, &error));
    assert_int_equal(first.loads, 1);
    assert_int_equal(second.loads, 0);

    cache_set_apart(&first.cache);
    assert_ok(touch(&first, 2, &error));
    cache_set_apart(&first.cache);
    assert_ok(touch(&first, 2, &error));
    assert_ok(touch(&second, 2, &error));
    cache_set_apart(&second.cache);
    assert_ok(touch(&second, 2, &error));
    assert_int_equal(first.loads, 2);
    assert_int_equal(second.loads, 2);
    assert_int_equal(lender.cache.entry_count, 5);
    cache_free(&first.cache);
    cache_free(&second.cache);
    cache_free(&lender.cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_member_of_a_key_counts),
        cmocka_unit_test(the_least_recently_used_goes_first),
        cmocka_unit_test(a_pin_holds_an_entry_over_the_limit),
        cmocka_unit_test(each_holder_learns_once_that_room_ran_out),
        cmocka_unit_test(the_table_grows_and_each_allocation_may_fail),
        cmocka_unit_test(threads_share_one_load_but_not_its_failure),
        cmocka_unit_test(threads_get_their_own_values_under_eviction),
        cmocka_unit_test(a_busy_entry_does_not_keep_its_slab_for_ever),
        cmocka_unit_test(threads_fill_and_leave_slabs_together),
        cmocka_unit_test(packing_survives_a_lack_of_memory),
        cmocka_unit_test(borrowers_share_entries_until_one_is_set_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
