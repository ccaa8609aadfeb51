#include "iceberg/delete_history.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash.h"

uint64_t digest_of_text(const char *text, uint64_t seed) {
    return XXH64(text, strlen(text), seed);
}

static uint64_t digest_of_name(const ContentFile *file) {
    int64_t seed = file->content == CONTENT_EQUALITY_DELETES ? file->sequence_number
                   : file->format == CONTENT_PUFFIN          ? file->content_offset
                                                             : 0;
    return digest_of_text(file->path, (uint64_t)seed);
}

uint64_t delete_file_hash(const ContentFile *file, uint64_t seed) {
    int64_t numbers[] = {file->size, file->record_count, file->content_offset};
    return hash_bytes(slice_of(file->location),
                      hash_bytes((Slice){(const uint8_t *)numbers, sizeof numbers}, seed));
}

static Slice columns_of(const ContentFile *file) {
    return (Slice){(const uint8_t *)file->equality_ids,
                   file->equality_id_count * sizeof *file->equality_ids};
}

static icepin_status make_series(DeleteHistory *history, DeleteList list, Interner *kinds,
                                 Arena *arena, icepin_error *error) {
    size_t number;
    for (size_t i = 0; i < list.count; i++)
        TRY(interner_add(kinds, columns_of(list.files[i]), &number, error));
    history->series_count = kinds->count;
    TRY(ARENA_NEW(arena, history->series, kinds->count, error));
    for (size_t i = 0; i < list.count; i++)
        if (interner_find(kinds, columns_of(list.files[i]), &number))
            history->series[number].count++;
    for (DeleteSeries *series = history->series; series < history->series + kinds->count;
         series++) {
        TRY(ARENA_NEW(arena, series->files, series->count, error));
        TRY(ARENA_NEW(arena, series->places, series->count, error));
        TRY(ARENA_NEW(arena, series->totals, series->count + 1, error));
        series->count = 0;
    }
    return ICEPIN_OK;
}

static void series_add(DeleteSeries *series, const ContentFile *file, size_t place) {
    size_t at = series->count++;
    SeriesTotals before = series->totals[at];
    series->files[at] = file;
    series->places[at] = place;
    series->totals[at + 1] = (SeriesTotals){before.hash + delete_file_hash(file, at),
                                            before.keys + (uint64_t)MAX(file->record_count, 0)};
}

icepin_status delete_history_make(DeleteList *list, Arena *arena, icepin_error *error) {
    SCOPED(interner_free) Interner kinds = interner_make(arena->allocator);
    DeleteHistory *history;
    TRY(ARENA_NEW(arena, history, 1, error));
    TRY(ARENA_NEW(arena, history->digests, list->count + 1, error));
    TRY(make_series(history, *list, &kinds, arena, error));
    for (size_t i = 0, number; i < list->count; i++) {
        history->digests[i + 1] = history->digests[i] + digest_of_name(list->files[i]);
        if (interner_find(&kinds, columns_of(list->files[i]), &number))
            series_add(&history->series[number], list->files[i], i);
    }
    history->count = list->count;
    list->history = history;
    return ICEPIN_OK;
}

size_t delete_series_start(const DeleteSeries *series, DeleteList list) {
    size_t start = 0;
    BISECT(start, series->count, middle, series->places[middle] < list.history->count - list.count);
    return start;
}

const ContentFile *delete_list_sample(DeleteList list, size_t series) {
    const DeleteSeries *own = &list.history->series[series];
    bool is_listed = own->places[own->count - 1] >= list.history->count - list.count;
    return is_listed ? own->files[own->count - 1] : NULL;
}

uint64_t delete_list_digest(DeleteList list, size_t count) {
    uint64_t digest = 0;
    if (list.history) {
        const uint64_t *before = list.history->digests + (list.history->count - list.count);
        return before[count] - before[0];
    }
    for (size_t i = 0; i < count; i++)
        digest += digest_of_name(list.files[i]);
    return digest;
}
