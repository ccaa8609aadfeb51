/* The memory limit of control groups, from files laid out as the kernel shows them. */
#include "support/testbed.h"

#include "base/machine.h"

static uint64_t limit_with(Testbed *testbed, const char *membership) {
    return machine_group_memory(testbed_write(testbed, "cgroup", slice_of(membership)),
                                testbed_path(testbed, "fs"));
}

static void the_least_limit_on_the_way_up_counts(void **state) {
    testbed_write(*state, "fs/pod/job/memory.max", slice_of("max\n"));
    testbed_write(*state, "fs/pod/memory.max", slice_of("1000\n"));
    testbed_write(*state, "fs/memory/docker/memory.limit_in_bytes", slice_of("700\n"));
    assert_int_equal(limit_with(*state, "0::/pod/job\n"), 1000);
    assert_int_equal(limit_with(*state, "5:cpu:/pod\n4:memory:/docker/1\n0::/\n"), 700);
    assert_int_equal(limit_with(*state, "0::/other\n"), UINT64_MAX);
    testbed_write(*state, "fs/memory.max", slice_of("300\n"));
    assert_int_equal(limit_with(*state, "0::/\n"), 300);
    assert_int_equal(limit_with(*state, "0::/pod/job\n"), 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(the_least_limit_on_the_way_up_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
