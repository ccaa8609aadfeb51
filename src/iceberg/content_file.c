#include "iceberg/content_file.h"

const char *content_format_name(ContentFormat format) {
    static const char *const names[] = {[CONTENT_PARQUET] = "parquet",
                                        [CONTENT_AVRO] = "avro",
                                        [CONTENT_ORC] = "orc",
                                        [CONTENT_PUFFIN] = "puffin",
                                        [CONTENT_TEXT] = "text"};
    return names[format];
}

static icepin_status keep_slice(Slice *slice, Arena *arena, icepin_error *error) {
    return slice->size ? ARENA_COPY(arena, slice->data, slice->data, slice->size, error)
                       : ICEPIN_OK;
}

static icepin_status keep_partition(ContentFile *file, Arena *arena, icepin_error *error) {
    size_t count = file->spec->field_count;
    Value *values;
    TRY(ARENA_COPY(arena, file->partition_types, file->partition_types, count, error));
    TRY(ARENA_COPY(arena, values, file->partition, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(value_keep(file->partition_types[i], &values[i], arena, error));
    file->partition = values;
    return keep_slice(&file->partition_key, arena, error);
}

static icepin_status keep_stats(ContentFile *file, Arena *arena, icepin_error *error) {
    ColumnStats *stats;
    TRY(ARENA_COPY(arena, stats, file->stats, file->stats_count, error));
    for (size_t i = 0; i < file->stats_count; i++) {
        TRY(value_keep(file->stats_fields[i]->type, &stats[i].lower, arena, error));
        TRY(value_keep(file->stats_fields[i]->type, &stats[i].upper, arena, error));
    }
    file->stats = stats;
    return ICEPIN_OK;
}

static icepin_status keep_details(ContentFile *file, Arena *arena, icepin_error *error) {
    FileDetails copy = *file->details;
    TRY(ARENA_COPY(arena, copy.split_offsets, copy.split_offsets, copy.split_count, error));
    TRY(ARENA_COPY(arena, copy.column_sizes, copy.column_sizes, file->stats_count, error));
    TRY(keep_slice(&copy.key_metadata, arena, error));
    return ARENA_COPY(arena, file->details, &copy, 1, error);
}

icepin_status content_file_keep(const ContentFile *file, Arena *arena, ContentFile *out,
                                icepin_error *error) {
    ContentFile copy = *file;
    TRY(arena_text(arena, file->path, &copy.path, error));
    copy.location = copy.path;
    if (file->location != file->path)
        TRY(arena_text(arena, file->location, &copy.location, error));
    TRY(keep_partition(&copy, arena, error));
    TRY(keep_stats(&copy, arena, error));
    if (file->details)
        TRY(keep_details(&copy, arena, error));
    if (file->equality_ids)
        TRY(ARENA_COPY(arena, copy.equality_ids, file->equality_ids, file->equality_id_count,
                       error));
    TRY(arena_text(arena, file->referenced_data_file, &copy.referenced_data_file, error));
    TRY(keep_slice(&copy.lowest_path, arena, error));
    TRY(keep_slice(&copy.highest_path, arena, error));
    *out = copy;
    return ICEPIN_OK;
}
