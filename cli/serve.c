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

typedef struct Serving {
    Session *session;
    ServerOptions options;
    Words folders; /* These three own their words. */
    Words own_files;
    Words secrets;
    icepin_context_options context_options;
} Serving;

static Outcome read_secret(Serving *serving, const char *path, const char **out) {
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
    names_add(&serving->own_files, path);
    words_add(&serving->secrets, text);
    *out = text;
    if (failure)
        return FAIL(OUTCOME_FAILED, "cannot read %s: %s", path, strerror(failure));
    if (!is_text)
        return FAIL(OUTCOME_FAILED, "%s is not text in ASCII, or is too long", path);
    return size > 0 ? OUTCOME_OK : FAIL(OUTCOME_FAILED, "%s is empty", path);
}

/* A variable that is set but empty is a secret that has gone missing, and not a wish for none. */
static Outcome read_token(Serving *serving, const char *path, const char *variable,
                          const char **out) {
    *out = getenv(variable);
    TRY(read_secret(serving, path, out));
    bool is_sound = !*out || **out;
    for (const char *at = *out; at && *at; at++)
        is_sound = is_sound && isgraph((unsigned char)*at);
    if (!is_sound)
        return FAIL(OUTCOME_FAILED, "the token in %s must be one word of printable ASCII",
                    path ? path : variable);
    return OUTCOME_OK;
}

static Outcome read_secrets(Serving *serving) {
    const Arguments *arguments = serving->session->arguments;
    ServerOptions *options = &serving->options;
    if (!arguments->tls_certificate != !arguments->tls_key)
        return FAIL(OUTCOME_USAGE, "--tls-certificate and --tls-key go together");
    TRY(read_secret(serving, arguments->tls_certificate, &options->tls_certificate));
    TRY(read_secret(serving, arguments->tls_key, &options->tls_key));
    TRY(read_token(serving, arguments->read_token_file, "ICEPIN_READ_TOKEN", &options->read_token));
    TRY(read_token(serving, arguments->write_token_file, "ICEPIN_WRITE_TOKEN",
                   &options->write_token));
    if (options->read_token && options->write_token &&
        strcmp(options->read_token, options->write_token) == 0)
        return FAIL(OUTCOME_USAGE, "the tokens for reading and for writing must differ");
    return OUTCOME_OK;
}

static void warn(const char *message) {
    console_warn(NULL, message);
}

static void log_request(const char *line) {
    console_note("%s", line);
}

static uint64_t count_or(Number number, uint64_t otherwise) {
    return number.given ? number.value : otherwise;
}

static double seconds_or(Number number, double otherwise) {
    return number.given ? number.seconds : otherwise;
}

static Outcome read_options(Serving *serving) {
    const Arguments *arguments = serving->session->arguments;
    if (arguments->refresh.given && !arguments->writable)
        return FAIL(OUTCOME_USAGE, "--refresh writes indexes, so it needs --writable");
    if (arguments->max_connections.value > MOST_CONNECTIONS)
        return FAIL(OUTCOME_USAGE, "--max-connections takes at most %d", MOST_CONNECTIONS);
    serving->options =
        (ServerOptions){.listen = arguments->listen ? arguments->listen : "127.0.0.1:8181",
                        .patterns = words_of(&arguments->tables),
                        .pattern_count = arguments->tables.count,
                        .is_writable = arguments->writable,
                        .may_lack_tls = arguments->plain_http,
                        .follow_seconds = seconds_or(arguments->follow, 5),
                        .stale_seconds = seconds_or(arguments->max_stale, 60),
                        .refresh_seconds = seconds_or(arguments->refresh, 0),
                        .refresh_memory = arguments->memory.value,
                        .max_scan_bytes = count_or(arguments->max_scan_bytes, 64 << 20),
                        .max_body = count_or(arguments->max_body, 8 << 20),
                        .max_keys = count_or(arguments->max_keys, 10000),
                        .max_connections = count_or(arguments->max_connections, 256),
                        .timeout_seconds = seconds_or(arguments->timeout, 30),
                        .warn = warn,
                        .log_request = arguments->log_requests ? log_request : NULL};
    return read_secrets(serving);
}

/* To a REST catalog, a warehouse may be just a name. */
static void list_folders(Serving *serving) {
    const Session *session = serving->session;
    const Words *allowed = &session->arguments->allow;
    const char *warehouse = icepin_catalog_property(session->catalog, "warehouse"),
               *root = session_index_root(session);
    bool is_rest = strncmp(icepin_catalog_label(session->catalog), "http", strlen("http")) == 0;
    if (warehouse && *warehouse && (!is_rest || *warehouse == '/' || strstr(warehouse, "://")))
        names_add(&serving->folders, warehouse);
    for (size_t i = 0; i < allowed->count; i++)
        names_add(&serving->folders, allowed->items[i]);
    root = root ? root : icepin_catalog_property(session->catalog, ICEPIN_INDEX_ROOT_PROPERTY);
    if (serving->folders.count > 0 && root && *root)
        names_add(&serving->folders, root);
}

/* The secrets are among them already. SQLite's label ends with its URI. */
static void list_own_files(Serving *serving) {
    static const char *const endings[] = {"-journal", "-wal", "-shm"};
    static const char scheme[] = "sqlite:///";
    const Session *session = serving->session;
    const char *uri = strstr(icepin_catalog_label(session->catalog), scheme),
               *cache = session->arguments->disk_cache;
    char database[ICEPIN_TRUE_NAME_SIZE], path[ICEPIN_TRUE_NAME_SIZE + sizeof "-journal"];
    if (uri && icepin_true_name(session->context, uri + strlen(scheme), database)) {
        names_add(&serving->own_files, uri + strlen(scheme));
        for (size_t i = 0; i < COUNT_OF(endings); i++) {
            (void)snprintf(path, sizeof path, "%s%s", database, endings[i]);
            names_add(&serving->own_files, path);
        }
    }
    cache = cache ? cache : getenv("ICEPIN_DISK_CACHE");
    if (cache && *cache)
        names_add(&serving->own_files, cache);
}

/* The catalog's settings tell which folders its context is to allow, so it is opened twice. */
static Outcome open_confined(Serving *serving) {
    Session *session = serving->session;
    TRY(session_open_catalog(session));
    list_folders(serving);
    list_own_files(serving);
    session_close(session);
    if (serving->folders.count == 0 && serving->options.is_writable)
        return FAIL(OUTCOME_USAGE,
                    "--writable needs a --warehouse, within which clients' files must stay");
    serving->context_options = (icepin_context_options){
        sizeof serving->context_options,
        .cache_bytes = session->arguments->cache_size.value,
        .is_cancelled = server_is_cancelled,
        .allowed_folders = words_of(&serving->folders),
        .allowed_folder_count = serving->folders.count,
        .may_touch = serving->options.is_writable ? server_may_touch : NULL};
    session->context_options = &serving->context_options;
    TRY(session_open_catalog(session));
    serving->options.folders = words_of(&serving->folders);
    serving->options.folder_count = serving->folders.count;
    serving->options.own_files = words_of(&serving->own_files);
    serving->options.own_file_count = serving->own_files.count;
    serving->options.context = session->context;
    serving->options.tables = session_table_options(session);
    return OUTCOME_OK;
}

static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static Outcome serve(Serving *serving) {
    Server *server;
    icepin_error error;
    TRY(read_options(serving));
    TRY(open_confined(serving));
    allow_all_descriptors();
    icepin_status status = server_start(&serving->options, &server, &error);
    if (status != ICEPIN_OK)
        return FAIL(status == ICEPIN_INVALID_ARGUMENT ? OUTCOME_USAGE : OUTCOME_FAILED, "%s",
                    error.message);
    console_note("Serving the catalog %s%s on %s", icepin_catalog_label(serving->session->catalog),
                 serving->options.is_writable ? "" : ", read-only,", server_address(server));
    while (!signals_caught(NULL))
        signals_wait(SECONDS_PER_WAIT);
    signals_forget();
    server_stop(server);
    return OUTCOME_OK;
}

Outcome command_serve(Session *session) {
    Serving serving = {session};
    Outcome outcome = serve(&serving);
    session->context_options = NULL;
    free((void *)serving.options.tables.path_map);
    names_free(&serving.folders);
    names_free(&serving.own_files);
    names_free(&serving.secrets);
    return outcome;
}
