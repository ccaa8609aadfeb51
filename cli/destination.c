#include "destination.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "icepin/files.h"

static const struct {
    const char *name;
    const char *extension;
    icepin_output_format format;
} formats[] = {
    {"table", ".txt", ICEPIN_OUTPUT_TABLE},   {"csv", ".csv", ICEPIN_OUTPUT_CSV},
    {"jsonl", ".jsonl", ICEPIN_OUTPUT_JSONL}, {"jsonl", ".ndjson", ICEPIN_OUTPUT_JSONL},
    {"jsonl", ".json", ICEPIN_OUTPUT_JSONL},  {"parquet", ".parquet", ICEPIN_OUTPUT_PARQUET},
};

static bool has_extension(const char *path, const char *extension) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, extension) == 0;
}

static Outcome choose_format(const Arguments *arguments, icepin_output_options *options) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (arguments->format ? strcmp(arguments->format, formats[i].name) == 0
                              : has_extension(arguments->output, formats[i].extension)) {
            options->format = formats[i].format;
            return OUTCOME_OK;
        }
    }
    if (arguments->format)
        return CLI_FAIL(OUTCOME_USAGE, "--format takes table, csv, jsonl or parquet here, not '%s'",
                        arguments->format);
    if (options->path)
        return CLI_FAIL(
            OUTCOME_USAGE,
            "the name %s does not tell a format; end it in .csv, .jsonl or .parquet, or "
            "add --format",
            arguments->output);
    options->format = console_results_go_to_terminal() ? ICEPIN_OUTPUT_TABLE : ICEPIN_OUTPUT_JSONL;
    return OUTCOME_OK;
}

/* Whether the path stands for a descriptor, even if that is of a regular file. */
static bool names_descriptor(const char *path) {
    static const char *const prefixes[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return false;
}

bool is_special_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* The library writes a file by renaming a new one over it. That must not befall a device, a pipe or
 * a symbolic link. */
static Outcome choose_path(const char *path, Destination *out) {
    struct stat status;
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return OUTCOME_OK;
    if (names_descriptor(path) || is_special_file(path))
        return console_redirect(path);
    bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    out->options.path = is_link && realpath(path, out->resolved_path) ? out->resolved_path : path;
    return OUTCOME_OK;
}

Outcome destination_choose(const Arguments *arguments, Destination *out) {
    icepin_output_options *options = &out->options;
    *options = (icepin_output_options)ICEPIN_OUTPUT_OPTIONS_INIT;
    CLI_TRY(choose_path(arguments->output, out));
    CLI_TRY(choose_format(arguments, options));
    bool to_terminal = !options->path && console_results_go_to_terminal();
    bool writes_rows = !arguments->count && !arguments->explain;
    if (to_terminal && writes_rows && options->format == ICEPIN_OUTPUT_PARQUET)
        return CLI_FAIL(OUTCOME_FAILED,
                        "Parquet is not written to a terminal; use -o FILE or a pipe");
    options->write = options->path ? NULL : console_write;
    options->escape_controls = to_terminal;
    options->escape_formulas =
        arguments->escape_formulas ||
        (!arguments->no_escape_formulas && has_extension(arguments->output, ".csv"));
    return OUTCOME_OK;
}

Outcome destination_choose_for_keys(const char *path, Destination *out) {
    if (strcmp(path, "-") == 0 || names_descriptor(path) || is_special_file(path))
        return CLI_FAIL(OUTCOME_USAGE, "--unmatched writes a regular file, and %s is not one",
                        path);
    out->options = (icepin_output_options)ICEPIN_OUTPUT_OPTIONS_INIT;
    out->options.format = ICEPIN_OUTPUT_CSV;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_extension(path, formats[i].extension) && formats[i].format != ICEPIN_OUTPUT_TABLE)
            out->options.format = formats[i].format;
    return choose_path(path, out);
}

/* What tells a regular file from all others, however its path is spelled. One that does not exist
 * yet is known by its folder and its name. */
typedef struct FileIdentity {
    bool is_known;
    struct stat status;
    const char *name;
} FileIdentity;

static FileIdentity identify(const char *path) {
    FileIdentity file = {.name = ""};
    char copy[PATH_MAX];
    if (text_starts_with(path, "file:"))
        path += strlen(text_starts_with(path, "file://localhost/") ? "file://localhost" : "file:");
    if (stat(path, &file.status) == 0) {
        file.is_known = S_ISREG(file.status.st_mode);
        return file;
    }
    const char *slash = strrchr(path, '/');
    (void)snprintf(copy, sizeof copy, "%s", path);
    file.name = slash ? slash + 1 : path;
    file.is_known = stat(dirname(copy), &file.status) == 0;
    return file;
}

static bool is_same_file(const icepin_context *context, const char *a, const char *b) {
    char one[ICEPIN_CANONICAL_PATH_SIZE], other[ICEPIN_CANONICAL_PATH_SIZE];
    if (strstr(a, "://") && icepin_canonical_path(context, a, one) &&
        icepin_canonical_path(context, b, other) && strcmp(one, other) == 0)
        return true;
    FileIdentity first = identify(a), second = identify(b);
    return strcmp(a, b) == 0 ||
           (first.is_known && second.is_known && first.status.st_dev == second.status.st_dev &&
            first.status.st_ino == second.status.st_ino && strcmp(first.name, second.name) == 0);
}

bool destination_replaces_keys(const CliSession *session, const char *path) {
    const Arguments *arguments = session->arguments;
    const char *keys = arguments->near_from ? arguments->near_from : arguments->keys_from;
    return keys &&
           is_same_file(session->context, path, strcmp(keys, "-") == 0 ? "/dev/stdin" : keys);
}

static Outcome check_overwrite(const CliSession *session, const char *option, const char *path) {
    if (!path || strcmp(path, "-") == 0 || is_special_file(path))
        return OUTCOME_OK;
    if (destination_replaces_keys(session, path))
        return CLI_FAIL(OUTCOME_USAGE, "%s would replace %s, which holds the %s; name another file",
                        option, path, session->arguments->near_from ? "queries" : "keys");
    icepin_error error;
    return console_check(icepin_output_check_path(session->table, path, &error), &error);
}

Outcome destination_check_overwrites(const CliSession *session) {
    const Arguments *arguments = session->arguments;
    if (arguments->unmatched && arguments->output &&
        is_same_file(session->context, arguments->unmatched, arguments->output))
        return CLI_FAIL(OUTCOME_USAGE, "--unmatched and --output both name %s", arguments->output);
    CLI_TRY(check_overwrite(session, "--output", arguments->output));
    return check_overwrite(session, "--unmatched", arguments->unmatched);
}
