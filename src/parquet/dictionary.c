#include "parquet/dictionary.h"

enum { HEADER_GUESS = 4 << 10 };

typedef struct DictionaryLoader {
    ChunkDictionary *dictionary;
    const ParquetFile *file;
    const ParquetColumn *column;
    const ColumnChunk *chunk;
    PageWorkspace *workspace;
} DictionaryLoader;

void page_workspace_free(PageWorkspace *workspace) {
    codecs_free(&workspace->codecs.codecs);
    page_free(&workspace->dictionary_page);
    decoder_free(&workspace->dictionary_decoder);
}

static size_t longest_string(const Vector *values) {
    const int32_t *offsets = vector_offsets(values);
    int32_t longest = 0;
    for (size_t i = 0, count = type_is_variable(values->field->type) ? values->length : 0;
         i < count; i++)
        longest = MAX(longest, offsets[i + 1] - offsets[i]);
    return (size_t)longest;
}

static icepin_status decode(const DictionaryLoader *loader, icepin_error *error) {
    ChunkDictionary *dictionary = loader->dictionary;
    Page *page = &loader->workspace->dictionary_page;
    PageDecoder *decoder = &loader->workspace->dictionary_decoder;
    page_bind(page, loader->file, loader->chunk, &loader->workspace->codecs);
    TRY(page_seek(page, loader->chunk->pages.offset, HEADER_GUESS, error));
    if (page->header.type != PAGE_DICTIONARY)
        return FAIL(error, ICEPIN_CORRUPT,
                    "a page uses a dictionary, but its column chunk has none");
    TRY(page_open(page, 0, error));
    TRY(page_need(page, page->body.size, error));
    TRY(decoder_start(decoder, loader->column, page, 0, error));
    if (decoder->encoding != ENCODING_PLAIN)
        return page_damaged(page, error);

    Vector *values = &dictionary->values;
    dictionary->field = (Field){.name = loader->column->name, .type = loader->column->type};
    TRY(vector_bind(values, &dictionary->field, page->window.allocator, error));
    TRY(decoder_read(decoder, page->header.value_count, values, error));
    TRY(vector_commit(values, NULL, page->header.value_count, error));
    dictionary->own = (Dictionary){values->values.data, vector_offsets(values), values->length,
                                   longest_string(values)};
    return ICEPIN_OK;
}

static icepin_status load_into_cache(void *state, Arena *arena, void **value, icepin_error *error) {
    const DictionaryLoader *loader = state;
    TRY(decode(loader, error));
    const Vector *values = &loader->dictionary->values;
    Dictionary *kept;
    TRY(ARENA_COPY(arena, kept, &loader->dictionary->own, 1, error));
    *value = kept;
    TRY(ARENA_COPY(arena, kept->offsets, values->offsets.data,
                   BUFFER_COUNT(&values->offsets, int32_t), error));
    return ARENA_COPY(arena, kept->values, values->values.data,
                      values->values.data ? values->values.size + BUFFER_SLACK : 0, error);
}

icepin_status chunk_dictionary_load(ChunkDictionary *dictionary, const ParquetFile *file,
                                    size_t row_group, size_t column, bool cached,
                                    PageWorkspace *workspace, icepin_error *error) {
    const ColumnChunk *chunk = &file->footer->row_groups[row_group].chunks[column];
    DictionaryLoader loader = {dictionary, file, &file->footer->schema.columns[column], chunk,
                               workspace};
    chunk_dictionary_forget(dictionary);
    if (!cached) {
        TRY(decode(&loader, error));
        dictionary->loaded = &dictionary->own;
        return ICEPIN_OK;
    }
    size_t part = row_group * file->footer->schema.column_count + column;
    TRY(input_cache(&file->input, load_into_cache, part, &loader, &dictionary->pin, error));
    dictionary->loaded = cache_value(dictionary->pin);
    return ICEPIN_OK;
}

bool chunk_dictionary_is_cached(const ParquetFile *file, size_t row_group, size_t column) {
    return input_has_cached(&file->input, load_into_cache,
                            row_group * file->footer->schema.column_count + column);
}

void chunk_dictionary_forget(ChunkDictionary *dictionary) {
    cache_unpin(&dictionary->pin);
    dictionary->loaded = NULL;
}

void chunk_dictionary_free(ChunkDictionary *dictionary) {
    chunk_dictionary_forget(dictionary);
    vector_free(&dictionary->values);
}
