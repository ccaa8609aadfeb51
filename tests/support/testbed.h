/* A context, an arena and a scratch folder, for tests that read files. */
#ifndef ICEPIN_TESTS_SUPPORT_TESTBED_H
#define ICEPIN_TESTS_SUPPORT_TESTBED_H

#include "support/support.h"

#include "storage/storage.h"

/* It must not move while it is open. */
typedef struct Testbed {
    Io io;
    Arena arena;
    const char *folder; /* Only in one from testbed_setup. */
    size_t warnings;
} Testbed;

/* A testbed can be closed even if opening it failed. */
MUST_CHECK icepin_status testbed_open(Testbed *testbed, const Allocator *allocator,
                                      icepin_error *error);
void testbed_close(Testbed *testbed);

/* A cmocka setup and teardown: `*state` is a Testbed. */
int testbed_setup(void **state);
int testbed_teardown(void **state);
#define TESTBED_TEST(test) cmocka_unit_test_setup_teardown(test, testbed_setup, testbed_teardown)

const char *testbed_path(Testbed *testbed, const char *name);

/* Writes a file and its folders, without waiting for the disk, and returns its path. */
const char *testbed_write(Testbed *testbed, const char *name, Slice content);

/* Copies a folder to the name `to`. */
void testbed_copy(Testbed *testbed, const char *from, const char *to);

Slice testbed_read(Testbed *testbed, const char *path);

/* Formats JSON that was written with ' for ". */
PRINTF_LIKE(2, 3) Slice testbed_json(Testbed *testbed, const char *format, ...);

#endif
