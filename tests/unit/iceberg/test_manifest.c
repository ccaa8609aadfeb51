#include "support/testbed.h"

#include "iceberg/locate.h"
#include "iceberg/manifest.h"

#define TABLES "data/iceberg/duckdb-iceberg/"

typedef struct Walk {
    Testbed testbed;
    LocatedTable table;
    icepin_path_mapping mapping;
    ManifestScope scope;
    ManifestList list;
    const Field *first_column;
    ManifestReader *reader;
    size_t files;
} Walk;

static icepin_status walk_open(Walk *walk, const Allocator *allocator, const char *path,
                               icepin_error *error) {
    const TableMetadata *metadata = &walk->table.metadata;
    *walk = (Walk){0};
    TRY(testbed_open(&walk->testbed, allocator, error));
    TRY(locate_table(walk->testbed.io, path, &walk->testbed.arena, &walk->table, error));
    walk->mapping = (icepin_path_mapping){metadata->location, walk->table.folder};
    walk->scope = (ManifestScope){
        walk->testbed.io, metadata, &metadata->current_schema->root, {&walk->mapping, 1}};
    walk->first_column = walk->scope.schema->children;
    TRY(manifest_list_read(&walk->scope, metadata->current_snapshot, &walk->testbed.arena,
                           &walk->list, error));
    return manifest_reader_open(&walk->scope, &walk->first_column, 1, &walk->reader, error);
}

static void walk_close(Walk *walk) {
    manifest_reader_close(walk->reader);
    testbed_close(&walk->testbed);
}

static icepin_status count_file(void *state, const ContentFile *file, icepin_error *error) {
    (void)file, (void)error;
    ((Walk *)state)->files++;
    return ICEPIN_OK;
}

static icepin_status keep_file(void *state, const ContentFile *file, icepin_error *error) {
    ContentFile kept;
    TRY(content_file_keep(file, &((Walk *)state)->testbed.arena, &kept, error));
    assert_string_equal(kept.location, file->location);
    assert_true(slice_equal(kept.partition_key, file->partition_key));
    return ICEPIN_OK;
}

static icepin_status walk_all(Walk *walk, ManifestVisit visit, icepin_error *error) {
    for (size_t i = 0; i < walk->list.count; i++)
        TRY(manifest_read(walk->reader, &walk->list.manifests[i], visit, walk, error));
    return ICEPIN_OK;
}

static const char *table_with_deletes(Testbed *testbed) {
    return shared_path(&testbed->arena, TABLES "equality_deletes_partitioned");
}

static icepin_status keep_all(const Allocator *allocator, void *path, icepin_error *error) {
    Walk walk;
    icepin_status status = walk_open(&walk, allocator, path, error);
    if (status == ICEPIN_OK)
        status = walk_all(&walk, keep_file, error);
    walk_close(&walk);
    return status;
}

static void any_allocation_may_fail(void **state) {
    sweep_allocations(keep_all, (void *)table_with_deletes(*state));
}

static void a_warm_reader_does_not_allocate(void **state) {
    icepin_error error;
    CountingAllocator counter;
    Walk walk;
    counting_allocator_init(&counter);
    assert_ok(walk_open(&walk, &counter.allocator, table_with_deletes(*state), &error));
    assert_ok(walk_all(&walk, count_file, &error));
    size_t calls = counter.calls, files = walk.files;
    assert_ok(walk_all(&walk, count_file, &error));
    assert_int_equal(counter.calls, calls);
    assert_true(files > 1 && walk.files == 2 * files);
    walk_close(&walk);
}

static icepin_status give_up(void *state, const ContentFile *file, icepin_error *error) {
    (void)state, (void)file;
    return FAIL(error, ICEPIN_CANCELLED, "enough");
}

static void the_failure_of_a_visit_is_passed_on(void **state) {
    icepin_error error;
    Walk walk;
    assert_ok(walk_open(&walk, &system_allocator, table_with_deletes(*state), &error));
    assert_int_equal(walk_all(&walk, give_up, &error), ICEPIN_CANCELLED);
    assert_string_equal(error.message, "enough");
    assert_ok(walk_all(&walk, count_file, &error));
    walk_close(&walk);
}

/* Reads `content` in place of the table's first manifest, or of its manifest list. */
static icepin_status read_instead(Testbed *testbed, Walk *walk, bool is_list, Slice content,
                                  icepin_error *error) {
    ManifestFile manifest = walk->list.manifests[0];
    Snapshot snapshot = *walk->table.metadata.current_snapshot;
    ManifestList list;
    manifest.location = snapshot.manifest_list = testbed_write(testbed, "other.avro", content);
    if (is_list)
        return manifest_list_read(&walk->scope, &snapshot, &testbed->arena, &list, error);
    return manifest_read(walk->reader, &manifest, keep_file, walk, error);
}

static void cuts_and_damage_are_survived(void **state) {
    Testbed *testbed = *state;
    icepin_error error;
    Walk walk;
    const char *paths[2],
        *uncompressed = shared_path(&testbed->arena, TABLES "partition_timestamp");
    assert_ok(walk_open(&walk, &system_allocator, uncompressed, &error));
    paths[0] = walk.list.manifests[0].location;
    assert_ok(path_map_apply(walk.scope.path_map,
                             walk.table.metadata.current_snapshot->manifest_list, &testbed->arena,
                             &paths[1], &error));
    for (size_t is_list = 0; is_list < 2; is_list++) {
        Slice whole = testbed_read(testbed, paths[is_list]);
        uint8_t *damaged = arena_copy(&testbed->arena, whole.data, whole.size);
        for (size_t i = 0; i < whole.size; i++) {
            assert_fails(read_instead(testbed, &walk, is_list, (Slice){whole.data, i}, &error),
                         ICEPIN_CORRUPT, "other.avro");
            damaged[i] ^= i % 2 ? 0x01 : 0x82;
            icepin_status status =
                read_instead(testbed, &walk, is_list, (Slice){damaged, whole.size}, &error);
            assert_true(status == ICEPIN_OK || status == ICEPIN_CORRUPT ||
                        status == ICEPIN_UNSUPPORTED);
            damaged[i] = whole.data[i];
        }
        assert_ok(read_instead(testbed, &walk, is_list, whole, &error));
        assert_fails(read_instead(testbed, &walk, !is_list, whole, &error), ICEPIN_CORRUPT,
                     "manifest");
    }
    walk_close(&walk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(any_allocation_may_fail),
        TESTBED_TEST(a_warm_reader_does_not_allocate),
        TESTBED_TEST(the_failure_of_a_visit_is_passed_on),
        TESTBED_TEST(cuts_and_damage_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
