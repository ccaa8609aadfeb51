#include "support/support.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "icepin/files.h"
#include "storage/spelling.h"

typedef icepin_status (*PathFunction)(Arena *, const char *, const char **, icepin_error *);

static void check(PathFunction function, const char *path, const char *expected) {
    icepin_error error;
    Arena arena = {.allocator = &system_allocator};
    const char *out = NULL;
    assert_ok(function(&arena, path, &out, &error));
    assert_string_equal(out, expected);
    arena_free(&arena);
}

static void local_paths_have_many_spellings(void **state) {
    (void)state;
    const char *spellings[] = {"/a%20b", "file:/a%20b", "file:///a%20b", "file://localhost/a%20b"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_string_equal(path_local(spellings[i]), "/a%20b");
        assert_string_equal(path_within("file:/a%20b/c", spellings[i]), "/c");
    }
    assert_string_equal(path_local("ts=12:30/x"), "ts=12:30/x");
    assert_null(path_local("s3://bucket/key"));
    assert_null(path_local("hdfs:/x"));
}

static void a_folder_holds_only_whole_names(void **state) {
    (void)state;
    assert_string_equal(path_within("/t", "/t/"), "");
    assert_string_equal(path_within("/t/data", "/"), "/t/data");
    assert_string_equal(path_within("./t/data", "t"), "/data");
    assert_string_equal(path_within("s3a://b/t/x", "s3://b/t"), "/x");
    assert_null(path_within("/table2/x", "/table"));
    assert_null(path_within("/t", "/t/data"));
    assert_null(path_within("/t", ""));
    assert_null(path_within("gs://b/t/x", "s3://b/t"));
}

static icepin_status path_respell(Arena *arena, const char *path, const char **out,
                                  icepin_error *error) {
    icepin_context_options options = ICEPIN_CONTEXT_OPTIONS_INIT;
    icepin_context *context;
    options.properties = &(icepin_property){"adls.account-name", "Lake"};
    options.property_count = 1;
    TRY(icepin_context_open(&options, &context, error));
    icepin_status status = spelling_of_object(context, arena, path, out, error);
    icepin_context_close(context);
    return status;
}

static void a_bucket_has_many_spellings(void **state) {
    (void)state;
    const char *azure = "abfss://c@lake.dfs.core.windows.net/t";
    assert_string_equal(path_within("wasbs://c@Lake.blob.core.windows.net/t/x", azure), "/x");
    assert_string_equal(path_within("gcs://b/t", "gs://b/"), "/t");
    assert_string_equal(path_within("s3a://b/t", "s3://"), "//b/t");
    assert_null(path_within("abfss://c@other.dfs.core.windows.net/t/x", azure));
    assert_null(path_within("abfss://c@lake.dfs.core.windows.net.example/t/x", azure));
    assert_null(path_within("abfss://c/t/x", azure));
    assert_null(path_within("gs://b2/t", "gs://b"));
    assert_null(path_within("gs://b/t", "s3://"));
    check(path_respell, "wasb://c@LAKE.blob.core.windows.net/t", azure);
    assert_string_equal(path_within("abfss://c@lake/t../x.", azure), "/x.");
    assert_null(path_within("s3://b/t./x", "s3://b/t"));
    check(path_respell, "abfs://c@lake/t.", azure);
    check(path_respell, "gs://b/t./", "gs://b/t./");
    char name[ICEPIN_CANONICAL_PATH_SIZE];
    assert_true(icepin_canonical_path(NULL, "wasbs://c@lake.blob.core.windows.net//t./", name));
    assert_string_equal(name, azure);
    check(path_respell, "abfs://c/t", azure);
    check(path_respell, "s3n://b", "s3://b");
    check(path_respell, "file:/a", "file:/a");
}

static icepin_status join_x(Arena *arena, const char *path, const char **out, icepin_error *error) {
    return path_join(arena, path, "x", out, error);
}

static void names_are_joined_and_split(void **state) {
    (void)state;
    check(join_x, "s3://b/t//", "s3://b/t/x");
    check(join_x, "/", "/x");
    check(path_parent, "/a/b/", "/a");
    check(path_parent, "/a", "/");
    check(path_parent, "/", "/");
    check(path_parent, "a", ".");
    check(path_parent, "s3://b/t/x", "s3://b/t");
    assert_string_equal(path_name("/a/b.json"), "b.json");
    assert_string_equal(path_name("b.json"), "b.json");
}

static void absolute_paths_are_tidied(void **state) {
    (void)state;
    check(path_absolute, "/absent//a/./b/../c/", "/absent/a/c");
    check(path_absolute, "/../..", "/");
    check(path_absolute, "file:/absent/a/", "file:///absent/a");
    check(path_absolute, "s3://b/t/../u/", "s3://b/t/../u");
}

static void the_parent_of_a_link_is_that_of_its_target(void **state) {
    icepin_error error;
    Arena arena = {.allocator = &system_allocator};
    const char *expected;
    assert_int_equal(chdir(*state), 0);
    assert_int_equal(mkdir("a", 0700) | mkdir("a/b", 0700) | symlink("a/b", "link"), 0);
    char *here = getcwd(NULL, 0);
    assert_ok(path_join(&arena, here, "a/x", &expected, &error));
    check(path_absolute, "link/../x", expected);
    check(path_absolute, ".", here);
    assert_int_equal(chdir("/"), 0);
    free(here);
    arena_free(&arena);
}

static icepin_status map(Arena *arena, const char *path, const char **out, icepin_error *error) {
    static const icepin_path_mapping mappings[] = {
        {"s3://b", "/short"}, {"s3://b/t/", "/long/"}, {"s3a://b/t", "/later"}};
    return path_map_apply((PathMap){mappings, COUNT_OF(mappings)}, path, arena, out, error);
}

static void the_longest_mapping_wins(void **state) {
    (void)state;
    check(map, "s3a://b/t/x", "/long/x");
    check(map, "s3://b/t2/x", "/short/t2/x");
    check(map, "s3://b2/t/x", "s3://b2/t/x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(local_paths_have_many_spellings),
        cmocka_unit_test(a_folder_holds_only_whole_names),
        cmocka_unit_test(a_bucket_has_many_spellings),
        cmocka_unit_test(names_are_joined_and_split),
        cmocka_unit_test(absolute_paths_are_tidied),
        cmocka_unit_test_setup_teardown(the_parent_of_a_link_is_that_of_its_target, scratch_setup,
                                        scratch_teardown),
        cmocka_unit_test(the_longest_mapping_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
