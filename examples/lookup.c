/* Finds where the rows of some keys lie: in which data file, and at which position there.
 *
 *     cc lookup.c $(pkg-config --cflags --libs icepin) -o lookup
 *     ./lookup sqlite:///catalog.db shop.orders order_id 42 97
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <icepin.h>

/* A lookup keeps alive what it was made from, so the other handles can be closed at once. */
static icepin_status prepare(const char *catalog_uri, const char *table_name,
                             const char *key_column, icepin_lookup **out, icepin_error *error) {
    icepin_context *context = NULL;
    icepin_table *table = NULL;
    icepin_table_options table_options = ICEPIN_TABLE_OPTIONS_INIT;

    /* With only these columns, an index answers without reading a data file. */
    const char *columns[] = {"_file", "_pos"};
    icepin_lookup_options options = ICEPIN_LOOKUP_OPTIONS_INIT;
    options.key_columns = &key_column;
    options.key_column_count = 1;
    options.columns = columns;
    options.column_count = 2;

    icepin_status status = icepin_context_open(NULL, &context, error);
    if (status == ICEPIN_OK)
        status = icepin_catalog_open(context, catalog_uri, NULL, &table_options.catalog, error);
    if (status == ICEPIN_OK)
        status = icepin_table_open(context, table_name, &table_options, &table, error);
    if (status == ICEPIN_OK)
        status = icepin_lookup_prepare(table, &options, out, error);

    icepin_table_close(table);
    icepin_catalog_close(table_options.catalog);
    icepin_context_close(context);
    return status;
}

/* The rows are an Arrow struct array, on loan until the next run: there is nothing to release. */
static icepin_status print_rows(icepin_lookup *lookup, const icepin_value *keys, size_t key_count,
                                icepin_error *error) {
    const struct ArrowArray *rows;
    icepin_status status = icepin_lookup_run(lookup, keys, key_count, &rows, error);
    if (status != ICEPIN_OK)
        return status;

    const struct ArrowArray *files = rows->children[0], *positions = rows->children[1];
    const int32_t *file_offsets = (const int32_t *)files->buffers[1] + files->offset;
    const char *file_text = files->buffers[2];
    const int64_t *position = (const int64_t *)positions->buffers[1] + positions->offset;
    const uint32_t *key_numbers = icepin_lookup_key_numbers(lookup);
    for (int64_t row = 0; row < rows->length; row++) {
        const icepin_value *key = &keys[key_numbers[row]];
        printf("%.*s\t%.*s\t%" PRId64 "\n", (int)key->as.bytes.size, key->as.bytes.data,
               file_offsets[row + 1] - file_offsets[row], file_text + file_offsets[row],
               position[row]);
    }
    return ICEPIN_OK;
}

int main(int argc, char **argv) {
    if (argc < 5) {
        (void)fputs("usage: lookup CATALOG_URI TABLE KEY_COLUMN KEY...\n", stderr);
        return 2;
    }
    /* Text is parsed as the column's type. icepin_integer spares that for a number. */
    size_t key_count = (size_t)argc - 4;
    icepin_value *keys = calloc(key_count, sizeof *keys);
    if (!keys)
        return 1;
    for (size_t i = 0; i < key_count; i++)
        keys[i] = icepin_text(argv[4 + i]);

    icepin_error error;
    icepin_lookup *lookup = NULL;
    icepin_status status = prepare(argv[1], argv[2], argv[3], &lookup, &error);
    if (status == ICEPIN_OK) {
        puts("The first key:");
        status = print_rows(lookup, keys, 1, &error);
    }
    if (status == ICEPIN_OK) {
        puts("All keys in one batch:");
        status = print_rows(lookup, keys, key_count, &error);
    }
    if (status != ICEPIN_OK)
        (void)fprintf(stderr, "lookup: %s\n", error.message);

    icepin_lookup_close(lookup);
    free(keys);
    return status == ICEPIN_OK ? 0 : 1;
}
