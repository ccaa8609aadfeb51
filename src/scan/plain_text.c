#include "scan/plain_text.h"

#include "storage/path.h"

enum { MOST_FILES_AT_ONCE = 16 }; /* Each holds some blocks. */

typedef struct SourceSurvey {
    Io io;
    TextSource *source;
    Arena arenas[MOST_FILES_AT_ONCE];
} SourceSurvey;

/* Parquet is known by its content, whatever it is called. */
static icepin_status starts_as_parquet(Io io, const char *path, bool *out, icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    SCOPED(buffer_free) Buffer head = {.allocator = &io.context->allocator};
    io.files_change = true;
    TRY(input_open(io, path, &input, error));
    TRY(input_read(&input, 0, MIN(input.size, strlen("PAR1\x15")), &head, error));
    *out = slice_equal(buffer_slice(&head), slice_of("PAR1\x15"));
    return ICEPIN_OK;
}

icepin_status text_source_is_meant(Io io, Paths paths, const TextRules *rules, bool *out,
                                   icepin_error *error) {
    const icepin_text_options *options = &rules->options;
    bool is_parquet;
    if (options->descriptor && options->format == ICEPIN_INPUT_PARQUET)
        return FAIL(error, ICEPIN_UNSUPPORTED, "Parquet cannot be read from a pipe; save it first");
    *out = options->descriptor || options->format > ICEPIN_INPUT_PARQUET;
    if (*out || options->format == ICEPIN_INPUT_PARQUET)
        return ICEPIN_OK;
    for (size_t i = 0; i < paths.count; i++)
        if (text_format_of_path(paths.items[i]) == ICEPIN_INPUT_DETECT)
            return ICEPIN_OK;
    TRY(starts_as_parquet(io, paths.items[0], &is_parquet, error));
    *out = !is_parquet;
    return ICEPIN_OK;
}

static icepin_status survey_file(void *state, size_t item, size_t worker, icepin_error *error) {
    SourceSurvey *survey = state;
    TextSource *source = survey->source;
    TextFile *file = &source->files[item];
    if (!source->rules.options.descriptor)
        TRY(path_absolute(&survey->arenas[worker], file->path, &file->location, error));
    return text_survey(survey->io, &source->rules, &source->spool, &survey->arenas[worker], file,
                       error);
}

icepin_status text_source_open(Io io, Paths paths, const TextRules *rules, Arena *arena,
                               TextSource **out, icepin_error *error) {
    TRY(ARENA_NEW(arena, *out, 1, error));
    SourceSurvey survey = {{io.context, io.counters, true, .files_change = true}, *out};
    TextSource *source = survey.source;
    *source = (TextSource){.spool.mutex = PTHREAD_MUTEX_INITIALIZER, .count = paths.count};
    TRY(text_rules_copy(rules, arena, &source->rules, error));
    TRY(ARENA_NEW(arena, source->files, paths.count, error));
    for (size_t i = 0; i < paths.count; i++)
        source->files[i] = (TextFile){paths.items[i], paths.items[i]};
    for (size_t i = 0; i < MOST_FILES_AT_ONCE; i++)
        survey.arenas[i].allocator = arena->allocator;
    icepin_status status =
        pool_for_each_among(storage_pool(io.context, paths.items[0]), MOST_FILES_AT_ONCE,
                            paths.count, survey_file, &survey, error);
    for (size_t i = 0; i < MOST_FILES_AT_ONCE; i++)
        arena_adopt(arena, &survey.arenas[i]);
    return status;
}

void text_source_close(TextSource *source) {
    if (source)
        spill_close(&source->spool.file);
}
