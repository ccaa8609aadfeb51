/* `icepin serve`: reads the options and the secrets, and runs the server until a signal comes. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "commands.h"
#include "names.h"
#include "server/server.h"
#include "signals.h"

enum { MOST_SECRET_BYTES = 1 << 20, MOST_CONNECTIONS = 1 << 16, SECONDS_PER_WAIT = 3600 };

typedef struct ServeCommand {
    CliSession *session;
    ServerOptions options;
    Words folders; /* These three own their words. */
    Words own_files;
    Words secrets;
    icepin_context_options context_options;
} ServeCommand;

static Outcome read_secret(ServeCommand *serve, const char *path, const char **out) {
    if (!path)
        return OUTCOME_OK;
    FILE *file = fopen(path, "re");
    char *text = allocated(calloc(MOST_SECRET_BYTES + 1, 1));
    size_t size = file ? fread(text, 1, MOST_SECRET_BYTES, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        (void)fclose(file);
    bool is_text = strlen(text) == size && size < MOST_SECRET_BYTES;
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        text[--size] = '\0';
    names_add(&serve->own_files, path);
    words_add(&serve->secrets, text);
    *out = text;
    if (failure)
        return CLI_FAIL(OUTCOME_FAILED, "cannot read %s: %s", path, strerror(failure));
    if (!is_text)
        return CLI_FAIL(OUTCOME_FAILED, "%s is not text in ASCII, or is too long", path);
    return size > 0 ? OUTCOME_OK : CLI_FAIL(OUTCOME_FAILED, "%s is empty", path);
}

/* A variable that is set but empty is a secret that has gone missing, and no request for none. */
static Outcome read_token(ServeCommand *serve, const char *path, const char *variable,
                          const char **out) {
    *out = getenv(variable);
    CLI_TRY(read_secret(serve, path, out));
    bool is_valid = !*out || **out;
    for (const char *at = *out; at && *at; at++)
        is_valid = is_valid && isgraph((unsigned char)*at);
    if (!is_valid)
        return CLI_FAIL(OUTCOME_FAILED, "the token in %s must be one word of printable ASCII",
                        path ? path : variable);
    return OUTCOME_OK;
}

static Outcome read_secrets(ServeCommand *serve) {
    const Arguments *arguments = serve->session->arguments;
    ServerOptions *options = &serve->options;
    if (!arguments->tls_certificate != !arguments->tls_key)
        return CLI_FAIL(OUTCOME_USAGE, "--tls-certificate and --tls-key go together");
    CLI_TRY(read_secret(serve, arguments->tls_certificate, &options->tls_certificate));
    CLI_TRY(read_secret(serve, arguments->tls_key, &options->tls_key));
    CLI_TRY(
        read_token(serve, arguments->read_token_file, "ICEPIN_READ_TOKEN", &options->read_token));
    CLI_TRY(read_token(serve, arguments->write_token_file, "ICEPIN_WRITE_TOKEN",
                       &options->write_token));
    CLI_TRY(read_token(serve, arguments->metrics_token_file, "ICEPIN_METRICS_TOKEN",
                       &options->metrics_token));
    if (options->read_token && options->write_token &&
        strcmp(options->read_token, options->write_token) == 0)
        return CLI_FAIL(OUTCOME_USAGE, "the tokens for reading and for writing must differ");
    return OUTCOME_OK;
}

static void warn(const char *message) {
    console_warn(NULL, message);
}

static void log_request(const char *line) {
    console_note("%s", line);
}

static uint64_t count_or(OptionNumber number, uint64_t otherwise) {
    return number.given ? number.value : otherwise;
}

static double seconds_or(OptionNumber number, double otherwise) {
    return number.given ? number.seconds : otherwise;
}

static Outcome read_options(ServeCommand *serve) {
    const Arguments *arguments = serve->session->arguments;
    if (arguments->refresh.given && !arguments->writable)
        return CLI_FAIL(OUTCOME_USAGE, "--refresh writes indexes, so it needs --writable");
    if (arguments->max_connections.value > MOST_CONNECTIONS)
        return CLI_FAIL(OUTCOME_USAGE, "--max-connections takes at most %d", MOST_CONNECTIONS);
    serve->options =
        (ServerOptions){.listen = arguments->listen ? arguments->listen : "127.0.0.1:8181",
                        .patterns = words_of(&arguments->tables),
                        .pattern_count = arguments->tables.count,
                        .is_writable = arguments->writable,
                        .may_lack_tls = arguments->plain_http,
                        .follow_seconds = seconds_or(arguments->follow, 5),
                        .stale_seconds = seconds_or(arguments->max_stale, 60),
                        .refresh_seconds = seconds_or(arguments->refresh, 0),
                        .refresh_memory = arguments->memory.value,
                        .trusts_writers = arguments->trust_writers,
                        .plans_scans = !arguments->no_scan_planning,
                        .plan_memory = count_or(arguments->plan_memory, 256 << 20),
                        .max_scan_bytes = count_or(arguments->max_scan_bytes, 64 << 20),
                        .max_body = count_or(arguments->max_body, 8 << 20),
                        .max_keys = count_or(arguments->max_keys, 10000),
                        .max_connections = count_or(arguments->max_connections, 256),
                        .timeout_seconds = seconds_or(arguments->timeout, 30),
                        .warn = warn,
                        .log_request = arguments->log_requests ? log_request : NULL};
    return read_secrets(serve);
}

/* A server that forwards does without a catalog of its own if the upstream has none for a stranger,
 * or for one who names no warehouse. */
static Outcome open_catalog(ServeCommand *serve) {
    CliSession *session = serve->session;
    ServerOptions *options = &serve->options;
    icepin_error error;
    CLI_TRY(session_open_context(session));
    if (!options->read_token && !options->write_token)
        CLI_TRY(session_open_relay(session, &options->relay));
    if (options->metrics_token && !options->relay)
        return CLI_FAIL(OUTCOME_USAGE,
                        "a token for metrics is only for a server that forwards: one in front of a "
                        "REST catalog, with no read or write token");
    icepin_status status = session_connect(session, &error);
    bool may_lack = (status == ICEPIN_ACCESS_DENIED || status == ICEPIN_INVALID_ARGUMENT) &&
                    options->relay && !icepin_relay_has_credentials(options->relay);
    if (may_lack && options->refresh_seconds > 0)
        return CLI_FAIL(OUTCOME_FAILED,
                        "--refresh needs the server's own access to the catalog: %s",
                        error.message);
    return may_lack ? OUTCOME_OK : console_check(status, &error);
}

static void close_catalog(ServeCommand *serve) {
    icepin_relay_close(serve->options.relay);
    serve->options.relay = NULL;
    session_close(serve->session);
}

static const char *catalog_label(const ServeCommand *serve) {
    const icepin_relay *relay = serve->options.relay;
    return relay ? icepin_relay_label(relay) : icepin_catalog_label(serve->session->catalog);
}

static const char *catalog_setting(const ServeCommand *serve, const char *key) {
    const icepin_catalog *catalog = serve->session->catalog;
    return catalog ? icepin_catalog_property(catalog, key)
                   : icepin_relay_property(serve->options.relay, key);
}

/* To a REST catalog, a warehouse may be just a name. */
static void list_folders(ServeCommand *serve) {
    const CliSession *session = serve->session;
    const Words *allowed = &session->arguments->allow;
    const char *warehouse = catalog_setting(serve, "warehouse"),
               *root = session_index_root(session);
    bool is_rest = text_starts_with(catalog_label(serve), "http");
    if (warehouse && *warehouse && (!is_rest || *warehouse == '/' || strstr(warehouse, "://")))
        names_add(&serve->folders, warehouse);
    for (size_t i = 0; i < allowed->count; i++)
        names_add(&serve->folders, allowed->items[i]);
    root = root ? root : catalog_setting(serve, ICEPIN_INDEX_ROOT_PROPERTY);
    if (serve->folders.count > 0 && root && *root)
        names_add(&serve->folders, root);
}

/* The secrets are among them already. SQLite's label ends with its URI. */
static void list_own_files(ServeCommand *serve) {
    static const char *const endings[] = {"-journal", "-wal", "-shm"};
    static const char scheme[] = "sqlite:///";
    const CliSession *session = serve->session;
    const char *uri = strstr(catalog_label(serve), scheme), *cache = session->arguments->disk_cache;
    char database[ICEPIN_CANONICAL_PATH_SIZE], path[ICEPIN_CANONICAL_PATH_SIZE + sizeof "-journal"];
    if (uri && icepin_canonical_path(session->context, uri + strlen(scheme), database)) {
        names_add(&serve->own_files, uri + strlen(scheme));
        for (size_t i = 0; i < COUNT_OF(endings); i++) {
            (void)snprintf(path, sizeof path, "%s%s", database, endings[i]);
            names_add(&serve->own_files, path);
        }
    }
    cache = cache ? cache : getenv("ICEPIN_DISK_CACHE");
    if (cache && *cache)
        names_add(&serve->own_files, cache);
}

/* The catalog's settings tell which folders its context is to allow, so it is opened twice. */
static Outcome open_confined(ServeCommand *serve) {
    CliSession *session = serve->session;
    CLI_TRY(open_catalog(serve));
    list_folders(serve);
    list_own_files(serve);
    bool writes_files = serve->options.is_writable && session->catalog;
    close_catalog(serve);
    if (serve->folders.count == 0 && writes_files)
        return CLI_FAIL(OUTCOME_USAGE,
                        "--writable needs a --warehouse, within which clients' files must stay");
    serve->context_options =
        (icepin_context_options){sizeof serve->context_options,
                                 .cache_bytes = session->arguments->cache_size.value,
                                 .is_cancelled = server_is_cancelled,
                                 .allowed_folders = words_of(&serve->folders),
                                 .allowed_folder_count = serve->folders.count,
                                 .may_touch = serve->options.is_writable ? server_may_touch : NULL};
    session->context_options = &serve->context_options;
    CLI_TRY(open_catalog(serve));
    serve->options.folders = words_of(&serve->folders);
    serve->options.folder_count = serve->folders.count;
    serve->options.own_files = words_of(&serve->own_files);
    serve->options.own_file_count = serve->own_files.count;
    serve->options.context = session->context;
    serve->options.tables = session_table_options(session);
    return OUTCOME_OK;
}

static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static Outcome run(ServeCommand *serve) {
    Server *server;
    icepin_error error;
    CLI_TRY(read_options(serve));
    CLI_TRY(open_confined(serve));
    allow_all_descriptors();
    icepin_status status = server_start(&serve->options, &server, &error);
    if (status != ICEPIN_OK)
        return CLI_FAIL(status == ICEPIN_INVALID_ARGUMENT ? OUTCOME_USAGE : OUTCOME_FAILED, "%s",
                        error.message);
    console_note("Serving the catalog %s%s on %s", catalog_label(serve),
                 serve->options.is_writable ? "" : ", read-only,", server_address(server));
    while (!signals_caught(NULL))
        signals_wait(SECONDS_PER_WAIT);
    signals_forget();
    server_stop(server);
    return OUTCOME_OK;
}

Outcome command_serve(CliSession *session) {
    ServeCommand serve = {session};
    Outcome outcome = run(&serve);
    icepin_relay_close(serve.options.relay);
    session->context_options = NULL;
    free((void *)serve.options.tables.path_map);
    names_free(&serve.folders);
    names_free(&serve.own_files);
    names_free(&serve.secrets);
    return outcome;
}
