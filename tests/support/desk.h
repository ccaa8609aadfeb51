/* A context, an arena and a scratch folder, for tests that read files. */
#ifndef ICEPIN_TESTS_SUPPORT_DESK_H
#define ICEPIN_TESTS_SUPPORT_DESK_H

#include "support/support.h"

#include "storage/storage.h"

/* It must not move while it is open. */
typedef struct Desk {
    Io io;
    Arena arena;
    const char *folder; /* Only in one from desk_setup. */
    size_t warnings;
} Desk;

/* A desk can be closed even if opening it failed. */
MUST_CHECK icepin_status desk_open(Desk *desk, const Allocator *allocator, icepin_error *error);
void desk_close(Desk *desk);

/* A cmocka setup and teardown: `*state` is a Desk. */
int desk_setup(void **state);
int desk_teardown(void **state);
#define DESK_TEST(test) cmocka_unit_test_setup_teardown(test, desk_setup, desk_teardown)

const char *desk_path(Desk *desk, const char *name);

/* Writes a file and its folders, without waiting for the disk, and returns its path. */
const char *desk_write(Desk *desk, const char *name, Slice content);

Slice desk_read(Desk *desk, const char *path);

/* Formats JSON that was written with ' for ". */
PRINTF_LIKE(2, 3) Slice desk_json(Desk *desk, const char *format, ...);

#endif
