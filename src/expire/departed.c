#include "expire/departed.h"

#include "drop/purge.h"
#include "iceberg/metadata_json.h"
#include "iceberg/snapshot_ids.h"

#define NOTE_PREFIX "icepin-expiring-"

Departed departed_make(icepin_context *context) {
    return (Departed){{context, .in_passing = true}, .keys = interner_make(&context->allocator)};
}

void departed_free(Departed *departed) {
    json_decref(departed->json);
    interner_free(&departed->keys);
}

/* The file that is deleted last of an entry's, or NULL where version 1 has no manifest list. */
static const char *file_of(const json_t *entry) {
    const char *list = json_text(entry, "manifest-list");
    return list ? list : json_text(entry, "statistics-path");
}

static icepin_status add_key(Interner *keys, const json_t *entry, bool *is_new,
                             icepin_error *error) {
    size_t known = keys->count;
    TRY(file_of(entry) ? interner_add(keys, slice_of(file_of(entry)), &(size_t){0}, error)
                       : snapshot_ids_add(keys, snapshot_id_in(entry), error));
    *is_new = keys->count > known;
    return ICEPIN_OK;
}

/* Appends to `out`, unless it is NULL, the snapshots and statistics that `keys` does not yet have.
 */
static icepin_status sift(const json_t *metadata, Interner *keys, json_t *out,
                          icepin_error *error) {
    for (size_t i = 0; i <= STATISTICS_LIST_COUNT; i++) {
        const json_t *list = json_member(metadata, i ? statistics_lists[i - 1] : "snapshots");
        for (size_t j = 0; j < json_array_size(list); j++) {
            bool is_new;
            TRY(add_key(keys, json_array_get(list, j), &is_new, error));
            if (is_new && out)
                TRY(json_append(out, json_incref(json_array_get(list, j)), error));
        }
    }
    return ICEPIN_OK;
}

static const char *list_for(const json_t *entry) {
    return json_member(entry, "statistics-path") ? "statistics" : "snapshots";
}

static icepin_status keep(Departed *departed, json_t *entry, icepin_error *error) {
    bool is_new;
    if (!departed->json && !(departed->json = json_pack("{s[] s[]}", "snapshots", "statistics")))
        return OUT_OF_MEMORY(error);
    TRY(add_key(&departed->keys, entry, &is_new, error));
    departed->outgrew_note |= is_new;
    return is_new ? json_append(json_member(departed->json, list_for(entry)), json_incref(entry),
                                error)
                  : ICEPIN_OK;
}

/* Tables may share a folder. */
static icepin_status note_path(const LoadedTable *table, Arena *arena, const char **out,
                               icepin_error *error) {
    const char *uuid = table->metadata.uuid;
    TRY(metadata_write_folder(table->json, "metadata", arena, out, error));
    return arena_format(arena, out, error, "%s/" NOTE_PREFIX "%s.json", *out,
                        uuid && uuid_is_plain(uuid) ? uuid : "table");
}

bool departed_is_note(const char *name) {
    return text_starts_with(name, NOTE_PREFIX);
}

typedef struct Recall {
    Io io;
    const TableMetadata *metadata;
    Interner seen;      /* The keys of the entries of all versions that were read. */
    Interner sequences; /* The sequence numbers of their snapshots. */
    json_t *found;      /* Those entries that the table no longer has. */
    bool *is_gone;      /* For each of them: its file is too. */
} Recall;

static icepin_status learn(Recall *recall, const json_t *metadata, json_t *found,
                           icepin_error *error) {
    const json_t *snapshots = json_member(metadata, "snapshots");
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        const json_t *number = json_member(json_array_get(snapshots, i), "sequence-number");
        TRY(snapshot_ids_add(&recall->sequences, json_integer_value(number), error));
    }
    return sift(metadata, &recall->seen, found, error);
}

/* A file that is gone or damaged only tells nothing. `*last` is its last sequence number, or -1. */
static icepin_status read_version(Recall *recall, Io io, const char *file, int64_t *last,
                                  bool *exists, icepin_error *error) {
    json_auto_t *json = NULL;
    icepin_error failure;
    icepin_status status = metadata_json_read(io, file, &json, &failure);
    const json_t *number = json_member(json, "last-sequence-number");
    *last = number ? json_integer_value(number) : -1;
    *exists = status == ICEPIN_OK || status == ICEPIN_CORRUPT;
    if (status != ICEPIN_OK)
        return purge_is_out_of_reach(status) ? ICEPIN_OK : error_copy(error, &failure);
    return learn(recall, json, recall->found, error);
}

/* A place in the log, and the last sequence number of the version there. */
typedef struct Mark {
    size_t place;
    int64_t last;
} Mark;

/* Each snapshot takes the next sequence number. So the versions between two others need reading
 * only if a number was taken there whose snapshot has not been seen. */
static bool hides_snapshots(const Recall *recall, Mark low, Mark high) {
    if (low.last < 0 || high.last < 0)
        return true;
    for (int64_t number = high.last; number > low.last; number--)
        if (!snapshot_ids_have(&recall->sequences, number))
            return true;
    return false;
}

static icepin_status read_logged(Recall *recall, Mark *mark, icepin_error *error) {
    return read_version(recall, recall->io, recall->metadata->earlier_files[mark->place],
                        &mark->last, &(bool){0}, error);
}

static icepin_status search_between(Recall *recall, Mark low, Mark high, icepin_error *error) {
    if (high.place - low.place < 2 || !hides_snapshots(recall, low, high))
        return ICEPIN_OK;
    Mark middle = {low.place + (high.place - low.place) / 2};
    TRY(read_logged(recall, &middle, error));
    TRY(search_between(recall, low, middle, error));
    return search_between(recall, middle, high, error);
}

static icepin_status search_log(Recall *recall, const json_t *json, icepin_error *error) {
    Mark oldest = {0}, now = {recall->metadata->earlier_file_count};
    if (now.place == 0)
        return ICEPIN_OK;
    TRY(json_optional_integer(json, "last-sequence-number", -1, &now.last, error));
    TRY(read_logged(recall, &oldest, error));
    return search_between(recall, oldest, now, error);
}

static icepin_status look_for_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Recall *recall = state;
    const json_t *entry = json_array_get(recall->found, item);
    const char *file = file_of(entry);
    icepin_error failure;
    if (!file)
        return ICEPIN_OK;
    icepin_status status = storage_stat(recall->io, file, &(icepin_file_info){0}, &failure);
    recall->is_gone[item] = status != ICEPIN_OK;
    return status == ICEPIN_OK || purge_is_out_of_reach(status) ? ICEPIN_OK
                                                                : error_copy(error, &failure);
}

static icepin_status recall_all(Recall *recall, Departed *departed, const LoadedTable *table,
                                Arena *arena, icepin_error *error) {
    icepin_context *context = departed->io.context;
    const char *note;
    TRY(learn(recall, table->json, NULL, error));
    TRY(note_path(table, arena, &note, error));
    TRY(read_version(recall, (Io){context, .in_passing = true, .files_change = true}, note,
                     &(int64_t){0}, &departed->has_note, error));
    TRY(search_log(recall, table->json, error));
    size_t count = json_array_size(recall->found);
    TRY(ARENA_NEW(arena, recall->is_gone, count, error));
    TRY(pool_for_each(storage_pool(context, note), count, look_for_file, recall, error));
    for (size_t i = 0; i < count; i++)
        if (!recall->is_gone[i])
            TRY(keep(departed, json_array_get(recall->found, i), error));
    return ICEPIN_OK;
}

icepin_status departed_recall(Departed *departed, const LoadedTable *table, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &departed->io.context->allocator};
    json_auto_t *found = json_array();
    Recall recall = {departed->io, &table->metadata, interner_make(arena.allocator),
                     interner_make(arena.allocator), found};
    icepin_status status =
        found ? recall_all(&recall, departed, table, &arena, error) : OUT_OF_MEMORY(error);
    interner_free(&recall.seen);
    interner_free(&recall.sequences);
    return status;
}

icepin_status departed_add(Departed *departed, const LoadedTable *table, Removal removal,
                           icepin_error *error) {
    SCOPED(interner_free) Interner ids = interner_make(&departed->io.context->allocator);
    const json_t *snapshots = json_member(table->json, "snapshots");
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        if (removal.snapshots[i] || removal.statistics[i])
            TRY(snapshot_ids_add(&ids, table->metadata.snapshots[i].id, error));
        if (removal.snapshots[i])
            TRY(keep(departed, json_array_get(snapshots, i), error));
    }
    for (size_t i = 0; i < STATISTICS_LIST_COUNT; i++) {
        const json_t *list = json_member(table->json, statistics_lists[i]);
        for (size_t j = 0; j < json_array_size(list); j++)
            if (snapshot_ids_have(&ids, snapshot_id_in(json_array_get(list, j))))
                TRY(keep(departed, json_array_get(list, j), error));
    }
    return ICEPIN_OK;
}

icepin_status departed_narrow(const Departed *departed, const LoadedTable *table, json_t **out,
                              icepin_error *error) {
    SCOPED(interner_free) Interner listed = interner_make(&departed->io.context->allocator);
    json_auto_t *gone = json_array();
    TRY(reach_narrow(table->json, json_array(), out, error));
    TRY(gone ? json_set(*out, "statistics", json_array(), error) : OUT_OF_MEMORY(error));
    TRY(sift(table->json, &listed, NULL, error));
    TRY(sift(departed->json, &listed, gone, error));
    for (size_t i = 0; i < json_array_size(gone); i++) {
        json_t *entry = json_array_get(gone, i);
        TRY(json_append(json_member(*out, list_for(entry)), json_incref(entry), error));
    }
    return ICEPIN_OK;
}

icepin_status departed_write_note(Departed *departed, const LoadedTable *table,
                                  icepin_error *error) {
    icepin_context *context = departed->io.context;
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    const char *note, *text;
    if (!departed->outgrew_note)
        return ICEPIN_OK;
    TRY(note_path(table, &arena, &note, error));
    TRY(json_to_text(departed->json, JSON_COMPACT, &arena, &text, error));
    departed->has_note = true;
    departed->outgrew_note = false;
    return error_before_commit(
        storage_write_file(context, note, slice_of(text), WRITE_REPLACE, error), error);
}

icepin_status departed_delete_note(Departed *departed, const LoadedTable *table,
                                   icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &departed->io.context->allocator};
    const char *note;
    if (!departed->has_note)
        return ICEPIN_OK;
    TRY(note_path(table, &arena, &note, error));
    departed->has_note = false;
    return storage_remove(departed->io.context, note, error);
}
