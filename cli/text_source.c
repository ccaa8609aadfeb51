#include "text_source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"

/* Gives the place of `given` among the words, from 1, or 0 if it is NULL. `words` is as "a|b|c". */
static Outcome choose(const char *option, const char *given, const char *words, int *out) {
    *out = 0;
    for (const char *word = words; given && *word; word += *word == '|') {
        size_t size = strcspn(word, "|");
        ++*out;
        if (size == strlen(given) && strncasecmp(word, given, size) == 0)
            return OUTCOME_OK;
        word += size;
    }
    return given ? CLI_FAIL(OUTCOME_USAGE, "%s takes %s, not '%s'", option, words, given)
                 : OUTCOME_OK;
}

static Outcome choose_separator(const char *given, char *out) {
    if (given && (strcmp(given, "\\t") == 0 || strcasecmp(given, "tab") == 0))
        given = "\t";
    if (given && strlen(given) != 1)
        return CLI_FAIL(OUTCOME_USAGE, "--separator takes one character or 'tab', not '%s'", given);
    *out = *(given ? given : "");
    return OUTCOME_OK;
}

static Outcome read_schema(const char *path, char **out) {
    FILE *file = fopen(path, "re");
    if (!file)
        return CLI_FAIL(OUTCOME_FAILED, "cannot open %s: %s", path, strerror(errno));
    size_t capacity = 0;
    ssize_t size = getdelim(out, &capacity, '\0', file);
    int cause = ferror(file) ? errno : 0;
    (void)fclose(file);
    if (cause)
        return CLI_FAIL(OUTCOME_FAILED, "cannot read %s: %s", path, strerror(cause));
    if (size <= 0 || (*out)[size - 1] == '\0')
        return CLI_FAIL(OUTCOME_FAILED,
                        "%s holds no JSON; --from takes the schema of a Parquet file", path);
    return OUTCOME_OK;
}

/* A list of types has a gap in it, and is for the columns of a source. */
static Outcome choose_schema(const Arguments *arguments, TextArguments *out) {
    const char *given = arguments->schema;
    bool has_source = arguments->command->bit != COMMAND_TABLE_CREATE || arguments->from;
    out->options.schema = given;
    if (!given || (has_source && strpbrk(given, " :=") && access(given, F_OK) != 0))
        return OUTCOME_OK;
    CLI_TRY(read_schema(given, &out->schema_json));
    out->options.schema = out->schema_json;
    return OUTCOME_OK;
}

Outcome text_arguments_parse(const Arguments *arguments, TextArguments *out) {
    int format, mark, order, apostrophes, envelope;
    CLI_TRY(choose("--input-format", arguments->input_format, "parquet|csv|tsv|jsonl", &format));
    CLI_TRY(choose("--decimal-mark", arguments->decimal_mark, ".|,", &mark));
    CLI_TRY(choose("--date-order", arguments->date_order, "dmy|mdy", &order));
    CLI_TRY(choose("--apostrophes", arguments->apostrophes, "keep|drop", &apostrophes));
    CLI_TRY(choose("--envelope", arguments->envelope, "debezium", &envelope));
    text_arguments_free(out);
    out->options = (icepin_text_options){sizeof out->options,
                                         (icepin_input_format)format,
                                         .encoding = arguments->encoding,
                                         .decimal_mark = "\0.,"[mark],
                                         .date_order = (icepin_date_order)order,
                                         .header_line = arguments->header_line.value,
                                         .no_header = arguments->no_header,
                                         .pad_rows = arguments->pad_rows,
                                         .null_text = arguments->null_text,
                                         .apostrophes = (icepin_apostrophes)apostrophes,
                                         .envelope = (icepin_envelope)envelope};
    CLI_TRY(choose_separator(arguments->separator, &out->options.separator));
    return choose_schema(arguments, out);
}

static bool is_pipe(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

icepin_status text_arguments_open_pipe(const Arguments *arguments, TextArguments *text,
                                       const char **source, icepin_error *error) {
    bool is_input = strcmp(*source, "-") == 0 || strcmp(*source, "/dev/stdin") == 0;
    if (text->options.descriptor || (!is_input && !is_pipe(*source)))
        return ICEPIN_OK;
    if (is_input && texts_equal(arguments->keys_from, "-"))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "standard input cannot give both the rows and the keys");
    text->descriptor = is_input ? STDIN_FILENO : open(*source, O_RDONLY | O_CLOEXEC);
    if (text->descriptor < 0)
        return FAIL(error, ICEPIN_IO_ERROR, "cannot open %s: %s", *source, strerror(errno));
    text->options.descriptor = &text->descriptor;
    *source = is_input ? "standard input" : *source;
    return ICEPIN_OK;
}

void text_arguments_say_inferred(const TextArguments *text, icepin_table *table) {
    const char *types = icepin_table_inferred_types(table);
    if (types && !text->options.target)
        console_note("Inferred these types, which --schema overrides: %s.", types);
}

void text_arguments_free(TextArguments *text) {
    if (text->options.descriptor && text->descriptor != STDIN_FILENO)
        close(text->descriptor);
    free(text->schema_json);
    *text = (TextArguments){0};
}
