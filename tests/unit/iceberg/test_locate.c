#include "support/testbed.h"

#include "iceberg/locate.h"
#include "storage/path.h"

static const char *text(Slice slice) {
    return (const char *)slice.data;
}

static const char *write_metadata(Testbed *testbed, const char *name, const char *uuid, size_t time,
                                  const char *properties) {
    return testbed_write(
        testbed, name,
        testbed_json(testbed,
                     "{'format-version': 1, 'table-uuid': '%s', 'location': '/was/t',"
                     " 'last-updated-ms': %zu, 'schema': {'fields': []},"
                     " 'partition-spec': [], 'properties': {%s}}",
                     uuid, time, properties));
}

typedef struct Folder {
    const char *stems[4]; /* In the order in which they were written. */
    const char *hint;
    const char *chosen; /* NULL if only the catalog can tell. */
    bool is_guess;
} Folder;

static const char *make_folder(Testbed *testbed, size_t number, const Folder *folder) {
    for (size_t i = 0; i < COUNT_OF(folder->stems) && folder->stems[i]; i++)
        write_metadata(
            testbed,
            text(testbed_json(testbed, "%zu/metadata/%s.metadata.json", number, folder->stems[i])),
            "u", i, "");
    if (folder->hint)
        testbed_write(testbed,
                      text(testbed_json(testbed, "%zu/metadata/version-hint.text", number)),
                      slice_of(folder->hint));
    return testbed_path(testbed, text(testbed_json(testbed, "%zu", number)));
}

static void the_newest_file_is_chosen(void **state) {
    static const Folder folders[] = {
        {{"v9", "v10"}, NULL, "v10", false},
        {{"v9", "v10"}, "10\n", "v10", false},
        {{"v9", "v10"}, "", "v10", false},
        {{"v9", "v10"}, "3", "v10", false},
        {{"v1", "v2.gz", "v3"}, "1", "v3", false},
        {{"v1", "v2.gz"}, "v1", "v2.gz", false},
        {{"v1", "v2", "v9"}, "1", "v2", true},
        {{"00000-a"}, NULL, "00000-a", false},
        {{"99999-b", "100000-a"}, NULL, "100000-a", true},
        {{"00000-a", "00001-b"}, "00001-b", "00001-b", false},
        {{"00000-a", "00001-b"}, "1", "00001-b", false},
        {{"00000-a", "00001-b"}, "00000-a", "00001-b", true},
        {{"00001-b", "00001-a"}, NULL, NULL},
        {{"00001-b", "00001-a"}, "1", NULL},
        {{"00001-b", "00001-a", "00002-c"}, NULL, "00002-c", true},
        {{"00001-b", "00001-a"}, "00001-b.metadata.json", "00001-b", false},
        {{"v6", "v7", "00000-a"}, "7", "00000-a", true},
        {{"00003-a", "v1"}, NULL, "v1", true},
        {{"v1", "v1.1"}, "1", "v1", false},
        {{"v1", "final", ".v2"}, NULL, "final", true},
    };
    Testbed *testbed = *state;
    icepin_error error;
    LocatedTable table;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *folder = make_folder(testbed, i, &folders[i]);
        testbed->warnings = 0;
        if (!folders[i].chosen) {
            assert_fails(locate_table(testbed->io, folder, &testbed->arena, &table, &error),
                         ICEPIN_INVALID_ARGUMENT, "only the catalog knows");
            continue;
        }
        assert_ok(locate_table(testbed->io, folder, &testbed->arena, &table, &error));
        assert_string_equal(path_name(table.metadata_path),
                            text(testbed_json(testbed, "%s.metadata.json", folders[i].chosen)));
        assert_string_equal(table.folder, folder);
        assert_int_equal(testbed->warnings, folders[i].is_guess);
    }
}

static void assert_folder(Testbed *testbed, const char *path, const char *folder) {
    icepin_error error;
    LocatedTable table;
    assert_ok(locate_table(testbed->io, path, &testbed->arena, &table, &error));
    assert_string_equal(table.folder, folder);
}

static void the_folder_is_where_the_table_now_lies(void **state) {
    Testbed *testbed = *state;
    const char *folder = testbed_path(testbed, "t");
    assert_folder(testbed, write_metadata(testbed, "t/metadata/v1.metadata.json.gz", "u", 0, ""),
                  folder);
    assert_folder(testbed, testbed_path(testbed, "t/metadata/"), folder);
    assert_folder(testbed, write_metadata(testbed, "t/v1.metadata.json", "u", 0, ""), folder);
    assert_folder(testbed,
                  write_metadata(testbed, "t/a/b/v1.metadata.json", "u", 0,
                                 "'write.metadata.path': '/was/t/a/b/'"),
                  folder);
    Slice apart =
        testbed_json(testbed, "'write.metadata.path': 'file://%s/apart'", testbed->folder);
    assert_folder(testbed, write_metadata(testbed, "apart/v1.metadata.json", "u", 0, text(apart)),
                  "/was/t");
}

static icepin_status locate_with(const Allocator *allocator, void *path, icepin_error *error) {
    Testbed testbed;
    LocatedTable table;
    icepin_status status = testbed_open(&testbed, allocator, error);
    if (status == ICEPIN_OK)
        status = locate_table(testbed.io, path, &testbed.arena, &table, error);
    testbed_close(&testbed);
    return status;
}

static void only_one_table_may_be_there(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    void *folder = (void *)testbed_path(testbed, "0");
    assert_fails(locate_with(&system_allocator, folder, &error), ICEPIN_NO_SUCH_TABLE, folder);
    void *file = (void *)testbed_write(testbed, "0/a.parquet", slice_of(""));
    assert_fails(locate_with(&system_allocator, file, &error), ICEPIN_NO_SUCH_TABLE, file);
    make_folder(testbed, 0, &(Folder){.stems = {"00000-a", "00001-a", "00002-a"}, .hint = "2"});
    testbed_write(testbed, "0/metadata/00000-torn.metadata.json", slice_of("{"));
    sweep_allocations(locate_with, folder);
    write_metadata(testbed, "0/metadata/00001-b.metadata.json", "other", 0, "");
    assert_fails(locate_with(&system_allocator, folder, &error), ICEPIN_INVALID_ARGUMENT,
                 "00001-b.metadata.json of other");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(the_newest_file_is_chosen),
        TESTBED_TEST(the_folder_is_where_the_table_now_lies),
        TESTBED_TEST(only_one_table_may_be_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
