#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

icepin_table *open_table(const char *catalog_uri, const char *name, size_t threads) {
    icepin_error error;
    icepin_context_options context_options = ICEPIN_CONTEXT_OPTIONS_INIT;
    icepin_table_options table_options = ICEPIN_TABLE_OPTIONS_INIT;
    icepin_context *context;
    icepin_table *table;
    context_options.threads = threads;
    MUST(icepin_context_open(&context_options, &context, &error));
    MUST(icepin_catalog_open(context, catalog_uri, NULL, &table_options.catalog, &error));
    MUST(icepin_table_open(context, name, &table_options, &table, &error));
    icepin_catalog_close(table_options.catalog);
    icepin_context_close(context);
    return table;
}
