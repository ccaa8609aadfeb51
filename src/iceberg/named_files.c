/* The files that metadata names, read without a table to give them meaning. */
#include "avro/container.h"
#include "iceberg/metadata_json.h"
#include "icepin/files.h"

enum { ID_DATA_FILE = 2, ID_FILE_PATH = 100, ID_MANIFEST_PATH = 500 };

icepin_status icepin_metadata_read(icepin_context *context, const char *path,
                                   icepin_name_callback callback, void *state,
                                   icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = &context->allocator};
    json_auto_t *json = NULL;
    TRY(metadata_json_read((Io){context}, path, &json, error));
    TRY(json_write(json, JSON_COMPACT, &text, error));
    TRY(buffer_append(&text, "", 1, error));
    return callback(state, (const char *)text.data, error);
}

typedef struct PathReader {
    AvroContainer container;
    Buffer path;
    icepin_name_callback callback;
    void *state;
} PathReader;

static void find_path(AvroDecoder *decoder, const AvroNode *record, Slice *out) {
    for (size_t i = 0; i < record->child_count; i++) {
        const AvroNode *node = &record->children[i];
        if (node->id == ID_FILE_PATH || node->id == ID_MANIFEST_PATH)
            *out = avro_bytes_or_null(decoder, node);
        else if (node->id != ID_DATA_FILE)
            avro_skip(decoder, node);
        else if (avro_enter(decoder, node, AVRO_RECORD))
            find_path(decoder, node, out);
    }
}

static icepin_status read_record(void *state, AvroDecoder *decoder, icepin_error *error) {
    PathReader *reader = state;
    Slice path = {0};
    find_path(decoder, &reader->container.schema, &path);
    TRY(avro_status(decoder, error));
    if (path.size == 0 || memchr(path.data, '\0', path.size))
        return FAIL(error, ICEPIN_CORRUPT, "an entry has no valid path");
    buffer_clear(&reader->path);
    buffer_put(&reader->path, path.data, path.size);
    TRY(buffer_append(&reader->path, "", 1, error));
    return reader->callback(reader->state, (const char *)reader->path.data, error);
}

icepin_status icepin_manifest_paths(icepin_context *context, const char *path,
                                    icepin_name_callback callback, void *state,
                                    icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    PathReader reader = {avro_container_make(allocator), {.allocator = allocator}, callback, state};
    TRY(error_in(context_check_cancelled(context, error), path, error));
    icepin_status status = avro_container_read_file(
        &reader.container, (Io){context, .in_passing = true}, path, read_record, &reader, error);
    avro_container_free(&reader.container);
    buffer_free(&reader.path);
    return error_in(status, path, error);
}
