#include "support/desk.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/catalog.h"

static const char first_schema[] =
    "CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location,"
    " previous_metadata_location);"
    "CREATE TABLE iceberg_namespace_properties (catalog_name, namespace, property_key,"
    " property_value);"
    "INSERT INTO iceberg_tables VALUES ('lake', 'eu.shop', 'orders', '/orders.json', NULL)";

static void execute(Desk *desk, const char *sql) {
    sqlite3 *connection;
    assert_int_equal(sqlite3_open(desk_path(desk, "catalog.db"), &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

static const char *uri_of(Desk *desk) {
    return (const char *)desk_json(desk, "sqlite:///%s/catalog.db", desk->folder).data;
}

static icepin_catalog *open_named(Desk *desk, const char *name) {
    icepin_error error;
    icepin_catalog *catalog;
    icepin_catalog_options options = ICEPIN_CATALOG_OPTIONS_INIT;
    options.name = name;
    assert_ok(icepin_catalog_open(desk->io.context, uri_of(desk), &options, &catalog, &error));
    return catalog;
}

static void tables_are_found_in_both_versions_of_the_schema(void **state) {
    Desk *desk = *state;
    icepin_error error;
    const char *location;
    execute(desk, first_schema);
    icepin_catalog *catalog = open_named(desk, NULL);
    assert_ok(catalog_find_table(catalog, "eu.shop.orders", &desk->arena, &location, &error));
    assert_string_equal(location, "/orders.json");
    execute(desk, "ALTER TABLE iceberg_tables ADD COLUMN iceberg_type;"
                  "INSERT INTO iceberg_tables VALUES ('lake', 'a', 'view', '/v', NULL, 'VIEW'),"
                  " ('lake', 'a', 'table', '/t', NULL, 'TABLE')");
    assert_fails(catalog_find_table(catalog, "a.view", &desk->arena, &location, &error),
                 ICEPIN_NO_SUCH_TABLE, "no table 'a.view'");
    assert_ok(catalog_find_table(catalog, "a.table", &desk->arena, &location, &error));
    assert_string_equal(location, "/t");
    assert_fails(catalog_find_table(catalog, "eu.shop.order", &desk->arena, &location, &error),
                 ICEPIN_NO_SUCH_TABLE, "did you mean 'eu.shop.orders'");
    assert_fails(catalog_find_table(catalog, "orders", &desk->arena, &location, &error),
                 ICEPIN_NO_SUCH_TABLE, "did you mean 'eu.shop.orders'");
    icepin_catalog_close(catalog);
}

static void among_several_catalogs_the_default_is_taken(void **state) {
    Desk *desk = *state;
    icepin_error error;
    const char *location;
    IndexPointers found;
    execute(desk, first_schema);
    execute(desk, "INSERT INTO iceberg_namespace_properties VALUES ('sea', 'a', 'exists', 'true')");
    icepin_catalog *unnamed = open_named(desk, NULL), *lake = open_named(desk, "lake");
    assert_fails(catalog_find_table(unnamed, "eu.shop.orders", &desk->arena, &location, &error),
                 ICEPIN_NO_SUCH_TABLE, "catalog named 'lake'");
    assert_ok(catalog_find_table(lake, "eu.shop.orders", &desk->arena, &location, &error));
    assert_ok(catalog_swap_index(lake, (IndexSwap){"u", "a", NULL, "/1"}, &error));
    assert_ok(catalog_list_indexes(unnamed, "u", &desk->arena, &found, &error));
    assert_int_equal(found.count, 0);
    icepin_catalog_close(unnamed);
    icepin_catalog_close(lake);
}

static void pointers_change_only_from_what_was_expected(void **state) {
    static const struct {
        IndexSwap swap;
        icepin_status status;
        const char *words;
    } steps[] = {
        {{"u", "b", "/0", "/1"}, ICEPIN_CONFLICT, "'b' was dropped"},
        {{"u", "b", NULL, "/1"}, ICEPIN_OK, ""},
        {{"u", "b", NULL, "/2"}, ICEPIN_CONFLICT, "'b' was created"},
        {{"u", "b", "/0", NULL}, ICEPIN_CONFLICT, "'b' was changed"},
        {{"u", "b", "/1", "/2"}, ICEPIN_OK, ""},
        {{"u", "c", NULL, "/3"}, ICEPIN_OK, ""},
        {{"u", "c", "/3", NULL}, ICEPIN_OK, ""},
        {{"u", "a", NULL, "/4"}, ICEPIN_OK, ""},
        {{"other", "a", NULL, "/5"}, ICEPIN_OK, ""},
    };
    Desk *desk = *state;
    icepin_error error;
    IndexPointers found;
    execute(desk, first_schema);
    icepin_catalog *catalog = open_named(desk, NULL);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        assert_fails(catalog_swap_index(catalog, steps[i].swap, &error), steps[i].status,
                     steps[i].words);
    assert_ok(catalog_list_indexes(catalog, "u", &desk->arena, &found, &error));
    assert_int_equal(found.count, 2);
    assert_string_equal(found.pointers[0].name, "a");
    assert_string_equal(found.pointers[1].location, "/2");
    execute(desk, "UPDATE icepin_schema SET version = 2");
    assert_fails(catalog_list_indexes(catalog, "u", &desk->arena, &found, &error),
                 ICEPIN_UNSUPPORTED, "schema version 2");
    assert_fails(catalog_swap_index(catalog, steps[5].swap, &error), ICEPIN_UNSUPPORTED,
                 "schema version 2");
    icepin_catalog_close(catalog);
}

static void reading_writes_nothing(void **state) {
    Desk *desk = *state;
    icepin_error error;
    icepin_catalog *catalog;
    IndexPointers found;
    const char *path = desk_path(desk, "catalog.db");
    assert_fails(icepin_catalog_open(desk->io.context, uri_of(desk), NULL, &catalog, &error),
                 ICEPIN_NOT_FOUND, "catalog.db does not exist");
    assert_int_not_equal(access(path, F_OK), 0);
    execute(desk, first_schema);
    Slice before = desk_read(desk, path);
    assert_int_equal(chmod(path, 0400), 0);
    catalog = open_named(desk, NULL);
    assert_ok(catalog_list_indexes(catalog, "u", &desk->arena, &found, &error));
    assert_true(slice_equal(desk_read(desk, path), before));
    if (access(path, W_OK) != 0) /* Root may write it all the same. */
        assert_fails(catalog_swap_index(catalog, (IndexSwap){"u", "a", NULL, "/1"}, &error),
                     ICEPIN_IO_ERROR, "readonly");
    icepin_catalog_close(catalog);
}

static void other_catalogs_are_refused_without_their_secrets(void **state) {
    static const struct {
        const char *uri;
        icepin_status status;
        const char *words;
    } cases[] = {
        {"postgresql://me:secret@db.invalid/db", ICEPIN_UNSUPPORTED, "postgresql catalogs"},
        {"https://rest.invalid/?token=secret", ICEPIN_UNSUPPORTED, "https catalogs"},
        {"host=db.invalid password=secret", ICEPIN_INVALID_ARGUMENT, "not a URI"},
        {"production", ICEPIN_UNSUPPORTED, "'production' is not a URI"},
        {"sqlite://:secret@/a.db", ICEPIN_INVALID_ARGUMENT, "names no file"},
        {"sqlite:///:memory:", ICEPIN_INVALID_ARGUMENT, "names no file"},
        {"sqlite:///a.db?key=secret", ICEPIN_UNSUPPORTED, "options"},
    };
    Desk *desk = *state;
    icepin_error error;
    icepin_catalog *catalog;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(icepin_catalog_open(desk->io.context, cases[i].uri, NULL, &catalog, &error),
                     cases[i].status, cases[i].words);
        assert_null(strstr(error.message, "secret"));
    }
    execute(desk, "CREATE TABLE recipes (name)");
    assert_fails(icepin_catalog_open(desk->io.context, uri_of(desk), NULL, &catalog, &error),
                 ICEPIN_INVALID_ARGUMENT, "not an Iceberg catalog");
    desk_write(desk, "catalog.db", slice_of("some text that is no database"));
    assert_fails(icepin_catalog_open(desk->io.context, uri_of(desk), NULL, &catalog, &error),
                 ICEPIN_CORRUPT, "catalog.db");
}

/* Adds one to a pointer that holds a number. */
static icepin_status count_up(icepin_catalog *catalog, Arena *arena, icepin_error *error) {
    IndexSwap swap = {"u", "count", NULL, NULL};
    IndexPointers found;
    TRY(catalog_list_indexes(catalog, "u", arena, &found, error));
    swap.expected = found.count ? found.pointers->location : NULL;
    TRY(arena_format(arena, &swap.replacement, error, "%ld",
                     swap.expected ? strtol(swap.expected, NULL, 10) + 1 : 1));
    return catalog_swap_index(catalog, swap, error);
}

static void *count_five_times(void *catalog) {
    Arena arena = {.allocator = &system_allocator};
    icepin_status status = ICEPIN_OK;
    for (int wins = 0; wins < 5 && (status == ICEPIN_OK || status == ICEPIN_CONFLICT);) {
        status = count_up(catalog, &arena, NULL);
        wins += status == ICEPIN_OK;
    }
    arena_free(&arena);
    icepin_catalog_close(catalog);
    return NULL;
}

static void racing_writers_lose_no_update(void **state) {
    Desk *desk = *state;
    icepin_error error;
    IndexPointers found;
    pthread_t threads[4];
    execute(desk, first_schema);
    icepin_catalog *catalogs[] = {open_named(desk, NULL), open_named(desk, NULL)};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(
            pthread_create(&threads[i], NULL, count_five_times, catalog_retain(catalogs[i % 2])),
            0);
    icepin_catalog_close(catalogs[1]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_ok(catalog_list_indexes(catalogs[0], "u", &desk->arena, &found, &error));
    assert_string_equal(found.pointers->location, "20");
    icepin_catalog_close(catalogs[0]);
}

/* The catalog outlives the caller's reference to its context. */
static icepin_status use_catalog(const Allocator *allocator, void *uri, icepin_error *error) {
    const icepin_property properties[] = {{"token", "old"}, {"token", "new"}};
    icepin_catalog_options options = {sizeof options, NULL, properties, COUNT_OF(properties)};
    icepin_catalog *catalog = NULL;
    Arena arena = {.allocator = allocator};
    const char *location;
    Desk desk;
    icepin_status status = desk_open(&desk, allocator, error);
    if (status == ICEPIN_OK)
        status = icepin_catalog_open(desk.io.context, uri, &options, &catalog, error);
    desk_close(&desk);
    TRY(status);
    assert_string_equal(catalog_property(catalog, "token"), "new");
    assert_null(catalog_property(catalog, "warehouse"));
    TRY_OR_DONE(catalog_find_table(catalog, "eu.shop.orders", &arena, &location, error));
    status = count_up(catalog, &arena, error);
done:
    icepin_catalog_close(catalog);
    arena_free(&arena);
    return status;
}

static void any_allocation_may_fail(void **state) {
    execute(*state, first_schema);
    sweep_allocations(use_catalog, (void *)uri_of(*state));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DESK_TEST(tables_are_found_in_both_versions_of_the_schema),
        DESK_TEST(among_several_catalogs_the_default_is_taken),
        DESK_TEST(pointers_change_only_from_what_was_expected),
        DESK_TEST(reading_writes_nothing),
        DESK_TEST(other_catalogs_are_refused_without_their_secrets),
        DESK_TEST(racing_writers_lose_no_update),
        DESK_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
