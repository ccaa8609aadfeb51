#include "session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "signals.h"

/* The option, or else the variable. One that is empty counts as unset. */
static const char *setting(const char *option, const char *variable) {
    const char *value = option ? option : getenv(variable);
    return value && *value ? value : NULL;
}

static Properties config_copy(const Arguments *arguments) {
    Properties copy = {0};
    for (size_t i = 0; i < arguments->config.count; i++)
        pairs_add(&copy, arguments->config.items[i].key, arguments->config.items[i].value);
    return copy;
}

static Outcome open_context(CliSession *session) {
    icepin_context_options options = {sizeof options, .progress = console_progress,
                                      .is_cancelled = signals_caught};
    if (session->context_options)
        options = *session->context_options;
    options.threads = session->arguments->threads.value;
    Properties properties = config_copy(session->arguments);
    pairs_add(&properties, "icepin.front-end", session->context_options ? "server" : "command");
    options.properties = properties.items;
    options.property_count = properties.count;
    options.disk_cache_folder = setting(session->arguments->disk_cache, "ICEPIN_DISK_CACHE");
    options.disk_cache_bytes = session->arguments->disk_cache_size.value;
    options.warn = console_warn;
    icepin_error error;
    icepin_status status = icepin_context_open(&options, &session->context, &error);
    free(properties.items);
    return console_check(status, &error);
}

static const char *catalog_uri(const Arguments *arguments) {
    return setting(arguments->catalog, "ICEPIN_CATALOG");
}

/* The caller frees its `properties`. */
static icepin_catalog_options catalog_options(const Arguments *arguments) {
    Properties settings = config_copy(arguments);
    if (arguments->warehouse)
        pairs_add(&settings, "warehouse", arguments->warehouse);
    return (icepin_catalog_options){sizeof(icepin_catalog_options), arguments->catalog_name,
                                    settings.items, settings.count};
}

icepin_status session_connect(CliSession *session, icepin_error *error) {
    icepin_catalog_options options = catalog_options(session->arguments);
    icepin_status status = icepin_catalog_open(session->context, catalog_uri(session->arguments),
                                               &options, &session->catalog, error);
    free((void *)options.properties);
    return status;
}

Outcome session_open_relay(const CliSession *session, icepin_relay **out) {
    icepin_catalog_options options = catalog_options(session->arguments);
    icepin_error error;
    icepin_status status =
        icepin_relay_open(session->context, catalog_uri(session->arguments), &options, out, &error);
    free((void *)options.properties);
    return console_check(status, &error);
}

static Outcome choose_resolution(const char *name, icepin_schema_resolution *out) {
    static const char *const names[] = {[ICEPIN_SCHEMA_FIRST_FILE_WINS] = "first_file_wins",
                                        [ICEPIN_SCHEMA_STRICT] = "strict",
                                        [ICEPIN_SCHEMA_UNION_BY_NAME] = "union_by_name"};
    for (*out = ICEPIN_SCHEMA_FIRST_FILE_WINS; *out < COUNT_OF(names); ++*out)
        if (!name || strcmp(name, names[*out]) == 0)
            return OUTCOME_OK;
    return CLI_FAIL(OUTCOME_USAGE,
                    "--schema-resolution takes first_file_wins, strict or union_by_name, not '%s'",
                    name);
}

const char *session_index_root(const CliSession *session) {
    return setting(session->arguments->index_root, "ICEPIN_INDEX_ROOT");
}

icepin_table_options session_table_options(const CliSession *session) {
    const Arguments *arguments = session->arguments;
    const Properties *pairs = &arguments->path_map;
    icepin_path_mapping *path_map = allocated(calloc(pairs->count + 1, sizeof *path_map));
    for (size_t i = 0; i < pairs->count; i++)
        path_map[i] = (icepin_path_mapping){pairs->items[i].key, pairs->items[i].value};

    icepin_table_options options = ICEPIN_TABLE_OPTIONS_INIT;
    options.catalog = session->catalog;
    options.snapshot_id = arguments->snapshot.given ? &arguments->snapshot.signed_value : NULL;
    options.ref = arguments->ref;
    options.as_of = arguments->as_of;
    options.schema_resolution = session->resolution;
    options.path_map = path_map;
    options.path_map_count = pairs->count;
    options.index_root = session_index_root(session);
    return options;
}

icepin_status session_open_source(CliSession *session, const char *source, icepin_error *error) {
    const Arguments *arguments = session->arguments;
    icepin_table_options options = session_table_options(session);
    const char *name = source;
    options.text = &session->text.options;
    session->source = source;
    icepin_status status = text_arguments_open_pipe(arguments, &session->text, &name, error);
    if (status == ICEPIN_OK)
        status = icepin_table_open(session->context, name, &options, &session->table, error);
    free((void *)options.path_map);
    if (status == ICEPIN_OK)
        text_arguments_say_inferred(&session->text, session->table);
    if (status == ICEPIN_NO_SUCH_TABLE && session->catalog && !catalog_uri(arguments) &&
        !strchr(source, '/')) {
        size_t length = strlen(error->message);
        (void)snprintf(error->message + length, sizeof error->message - length,
                       "; if it is not in the default catalog, give its catalog with --catalog");
    }
    return status;
}

icepin_status session_open_named(const CliSession *session, const char *name, icepin_table **out,
                                 icepin_error *error) {
    icepin_table_options options = session_table_options(session);
    options.is_name = true;
    icepin_status status = icepin_table_open(session->context, name, &options, out, error);
    free((void *)options.path_map);
    return status;
}

Outcome session_open_context(CliSession *session) {
    CLI_TRY(choose_resolution(session->arguments->schema_resolution, &session->resolution));
    CLI_TRY(text_arguments_parse(session->arguments, &session->text));
    return open_context(session);
}

Outcome session_open_catalog(CliSession *session) {
    icepin_error error;
    CLI_TRY(session_open_context(session));
    return console_check(session_connect(session, &error), &error);
}

/* What can only be a path has no use for the default catalog. */
Outcome session_prepare(CliSession *session) {
    const Arguments *arguments = session->arguments;
    const char *source = arguments->operands.items[0];
    if (catalog_uri(arguments) || arguments->config.count > 0 || !strchr(source, '/') ||
        strchr(source, '"'))
        return session_open_catalog(session);
    return session_open_context(session);
}

Outcome session_open(CliSession *session) {
    icepin_error error;
    CLI_TRY(session_prepare(session));
    return console_check(
        session_open_source(session, session->arguments->operands.items[0], &error), &error);
}

void session_close(CliSession *session) {
    icepin_table_close(session->table);
    icepin_catalog_close(session->catalog);
    icepin_context_close(session->context);
    text_arguments_free(&session->text);
    session->table = NULL;
    session->catalog = NULL;
    session->context = NULL;
}

void session_say_where_written(const CliSession *session) {
    console_note("Written to the catalog %s.", icepin_catalog_label(session->catalog));
}

void session_say_where_committed(const CliSession *session, const icepin_index_info *info) {
    if (strcmp(info->owner, "catalog") == 0)
        session_say_where_written(session);
    else
        console_note("No catalog was written to: the index is found by its files on storage.");
}

Outcome session_wants_json(const CliSession *session, bool *out) {
    const char *format = session->arguments->format;
    *out = format && strcmp(format, "json") == 0;
    if (format && !*out && strcmp(format, "table") != 0)
        return CLI_FAIL(OUTCOME_USAGE, "--format takes table or json here, not '%s'", format);
    return OUTCOME_OK;
}

Outcome session_open_rows(CliSession *session, const char *source, icepin_table *target,
                          struct ArrowArrayStream *out) {
    icepin_scan *scan;
    icepin_error error;
    session->text.options.target = target;
    if (session->resolution == ICEPIN_SCHEMA_FIRST_FILE_WINS)
        session->resolution = ICEPIN_SCHEMA_UNION_BY_NAME;
    CLI_TRY(console_check(session_open_source(session, source, &error), &error));
    CLI_TRY(console_check(icepin_scan_open(session->table, NULL, &scan, &error), &error));
    icepin_status status = icepin_scan_stream(scan, out, &error);
    icepin_scan_close(scan);
    return console_check(status, &error);
}

Outcome session_open_target(CliSession *session, icepin_table **out) {
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    icepin_table_options options = session_table_options(session);
    const char *name = session->arguments->operands.items[0];
    /* Only a table of the catalog can be written to, so it wins over a path of the same name. */
    if (!strchr(name, '/') && access(name, F_OK) == 0 &&
        icepin_catalog_table_exists(session->catalog, name, &options.is_name, NULL) != ICEPIN_OK)
        options.is_name = false;
    options.path_map_count = 0; /* The map is for the source. */
    icepin_status status = icepin_table_open(session->context, name, &options, out, &error);
    free((void *)options.path_map);
    return console_check(status, &error);
}
