#include "support/support.h"

#include <sys/stat.h>
#include <unistd.h>

#include "icepin/files.h"
#include "storage/storage.h"

/* Each test runs in a working folder with the folder `kept`, and a link `link` to that. */
static icepin_context *context;
static char here[ICEPIN_CANONICAL_PATH_SIZE];

static bool may_touch(void *state, const char *canonical_path, bool changes) {
    (void)state;
    return !strstr(canonical_path, changes ? "/kept/" : "/kept/secret");
}

static int setup(void **state) {
    icepin_context_options options = {sizeof options, .may_touch = may_touch};
    return scratch_setup(state) || chdir(*state) || !getcwd(here, sizeof here) ||
           mkdir("kept", S_IRWXU) || symlink("kept", "link") ||
           icepin_context_open(&options, &context, NULL);
}

static int teardown(void **state) {
    icepin_context_close(context);
    return chdir("/") || scratch_teardown(state);
}

static void each_spelling_has_one_canonical_path(void **state) {
    (void)state;
    static const char *const local[] = {"kept/a/b", "./link//a/./b/", "file:link/a/c/../b",
                                        "absent/../link/a/b"};
    static const char *const others[][2] = {{"s3a://b//k/./x/", "s3://b/k/x"},
                                            {"s3n://b", "s3://b"},
                                            {"gs://b/x/../k", "gs://b/k"},
                                            {"file:///", "/"},
                                            {"/..", "/"}};
    char name[ICEPIN_CANONICAL_PATH_SIZE], too_long[2 * ICEPIN_CANONICAL_PATH_SIZE] = "s3://";
    for (size_t i = 0; i < COUNT_OF(local); i++) {
        assert_true(icepin_canonical_path(context, local[i], name));
        assert_memory_equal(name, here, strlen(here));
        assert_string_equal(name + strlen(here), "/kept/a/b");
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_true(icepin_canonical_path(context, others[i][0], name));
        assert_string_equal(name, others[i][1]);
    }
    assert_int_equal(symlink("nowhere", "dangling"), 0);
    assert_false(icepin_canonical_path(context, "dangling/a", name));
    memset(too_long + strlen(too_long), 'a', ICEPIN_CANONICAL_PATH_SIZE);
    assert_false(icepin_canonical_path(context, too_long, name));
}

static void the_callback_decides_by_the_canonical_path(void **state) {
    (void)state;
    icepin_file_info info;
    icepin_error error;
    assert_int_equal(storage_stat((Io){context}, "link//secret", &info, NULL),
                     ICEPIN_ACCESS_DENIED);
    assert_int_equal(storage_stat((Io){context}, "link/other", &info, NULL), ICEPIN_NOT_FOUND);
    assert_int_equal(storage_write_file(context, "link/other", slice_of(""), WRITE_REPLACE, NULL),
                     ICEPIN_ACCESS_DENIED);
    assert_int_equal(storage_remove(context, "link/other", NULL), ICEPIN_ACCESS_DENIED);
    assert_ok(storage_remove(context, "link", &error));
    assert_ok(storage_stat((Io){context}, "kept", &info, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_spelling_has_one_canonical_path, setup, teardown),
        cmocka_unit_test_setup_teardown(the_callback_decides_by_the_canonical_path, setup,
                                        teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
