#include "import/history.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "parquet/file.h"
#include "scan/borrowed.h"
#include "storage/spelling.h"

#define COPY_PREFIX "imported-"

enum { DIGEST_SIZE = 32 };

typedef struct PathDigest {
    char text[DIGEST_SIZE + 1];
} PathDigest;

/* FNV-1a of 128 bits. */
static Uint128 hash_more(Uint128 hash, const char *at, const char *end) {
    for (; at < end; at++)
        hash = (hash ^ (uint8_t)*at) * ((Uint128)1 << 88 | 0x13B);
    return hash;
}

/* Of the path in one spelling for all, which for S3 and local files has no scheme. Tables hold
 * these, so it must never change. */
static Uint128 hash_path(const icepin_context *context, const char *path, const char *end) {
    Uint128 hash = (Uint128)0x6C62272E07BB0142 << 64 | 0x62B821756295C58D;
    char bucket[BUCKET_PATH_SIZE];
    ObjectPath object;
    if (!spelling_object(context, path, &object) || !object_path_spell_bucket(&object, bucket))
        return hash_more(hash, path_local(path) ? path_local(path) : path, end);
    const char *start = object.kind == STORE_S3 ? strchr(bucket, ':') : bucket;
    return hash_more(hash_more(hash, start, strchr(start, '\0')), object.rest, end);
}

uint64_t import_folder_digest(const icepin_context *context, const char *path) {
    Uint128 hash = hash_path(context, path, path_name(path));
    return (uint64_t)(hash >> 64) ^ (uint64_t)hash;
}

static PathDigest digest_of(const icepin_context *context, const char *path) {
    Uint128 hash = hash_path(context, path, path + strlen(path));
    PathDigest digest;
    (void)snprintf(digest.text, sizeof digest.text, "%016" PRIx64 "%016" PRIx64,
                   (uint64_t)(hash >> 64), (uint64_t)hash);
    return digest;
}

icepin_status import_stamp_of(icepin_context *context, const char *path, ImportStamp *out,
                              icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    TRY(input_open((Io){context, NULL, true, .files_change = true}, path, &input, error));
    *out = (ImportStamp){(int64_t)input.size, true, input.modified_ms};
    return input_crc32(&input, (ByteRange){0, input.size}, &out->checksum, error);
}

icepin_status import_copy_prefix(const icepin_context *context, const char *path, ImportStamp stamp,
                                 Arena *arena, const char **out, icepin_error *error) {
    return arena_format(arena, out, error,
                        COPY_PREFIX "%s-%" PRId64 "-m%" PRId64 "-c%08" PRIx32 "-d%016" PRIx64 "-",
                        digest_of(context, path).text, stamp.size, stamp.modified_ms,
                        stamp.checksum, import_folder_digest(context, path));
}

icepin_status import_original_of(icepin_context *context, const ContentFile *file, Arena *arena,
                                 const char **out, icepin_error *error) {
    SCOPED(parquet_file_close) ParquetFile parquet = {0};
    *out = NULL;
    if (!text_starts_with(path_name(file->path), COPY_PREFIX))
        return ICEPIN_OK;
    icepin_status status =
        parquet_file_open((Io){context, NULL, true}, file->location, &parquet, error);
    if (status != ICEPIN_OK)
        return status == ICEPIN_NOT_FOUND ? ICEPIN_OK : status;
    Slice path = parquet_property(parquet.footer, IMPORT_ORIGINAL_PROPERTY);
    return path.size > 0 ? ARENA_COPY(arena, *out, path.data, path.size, error) : ICEPIN_OK;
}

/* The table's own files may lie in a noted folder too, but mostly are newer than any original. */
icepin_status import_may_be_original(const TableMetadata *metadata, const char *location,
                                     const char *place, int64_t modified_ms, Arena *arena,
                                     bool *out, icepin_error *error) {
    static const char *const notes[] = {IMPORT_FOLDERS_PROPERTY, IMPORT_PLACES_PROPERTY};
    const char *tally = metadata_property(metadata, IMPORT_TALLY_PROPERTY),
               *latest = tally ? strchr(tally, ',') : NULL, *source;
    *out = tally && !path_is_unique(place) && text_ends_with(place, ".parquet");
    if (!latest || modified_ms > strtoll(latest + 1, NULL, 10))
        return ICEPIN_OK;
    TRY(path_join(arena, location, "metadata", &source, error));
    if (path_within(place, source))
        return ICEPIN_OK;
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        const char *lines = metadata_property(metadata, notes[i]);
        for (size_t size; !*out && lines && *lines; lines += size + (lines[size] == '\n')) {
            size = strcspn(lines, "\n");
            TRY(ARENA_COPY(arena, source, lines, size, error));
            *out = path_within(place, source) && path_within(source, location);
        }
    }
    return ICEPIN_OK;
}

/* The name of a copy may go on with its UUID after the size, or after the checksum. */
static void parse_stamp(const char *text, KnownFile *out) {
    char *end;
    ImportStamp *stamp = &out->stamp;
    *stamp = (ImportStamp){strtoll(text, &end, 10)};
    if (!text_starts_with(end, "-m"))
        return;
    stamp->modified_ms = strtoll(end + strlen("-m"), &end, 10);
    stamp->has_checksum = text_starts_with(end, "-c");
    if (stamp->has_checksum)
        stamp->checksum = (uint32_t)strtoul(end + strlen("-c"), &end, 16);
    if (text_starts_with(end, "-d") && strcspn(end + strlen("-d"), "-") == 2 * sizeof out->folder)
        out->folder = strtoull(end + strlen("-d"), NULL, 16);
}

/* `entry` may be NULL. */
static icepin_status add_digest(ImportHistory *history, const char *digest, KnownFile known,
                                const ContentFile *entry, icepin_error *error) {
    size_t number;
    TRY(interner_add(&history->digests, (Slice){(const uint8_t *)digest, DIGEST_SIZE}, &number,
                     error));
    if (number < BUFFER_COUNT(&history->files, KnownFile))
        return ICEPIN_OK;
    if (entry) {
        TRY(ARENA_NEW(&history->arena, known.entry, 1, error));
        *known.entry =
            (ContentFile){.size = entry->size, .sequence_number = entry->sequence_number};
        TRY(arena_text(&history->arena, entry->path, &known.entry->path, error));
        known.entry->location = known.entry->path;
    }
    return buffer_append(&history->files, &known, sizeof known, error);
}

icepin_status import_history_add(ImportHistory *history, const char *path, int64_t size,
                                 icepin_error *error) {
    return add_digest(history, digest_of(history->context, path).text, (KnownFile){{size}}, NULL,
                      error);
}

KnownFile *import_history_find(const ImportHistory *history, const char *path) {
    size_t number;
    return interner_find(&history->digests, slice_of(digest_of(history->context, path).text),
                         &number)
               ? &BUFFER_ITEMS(&history->files, KnownFile)[number]
               : NULL;
}

typedef struct HistoryWalk {
    ManifestScope scope;
    ManifestReader *reader;
    Arena arena;
    Interner manifests; /* Those that were read. */
    ManifestVisit visit;
    void *state;
    bool is_past;        /* The current snapshot has been read. */
    bool has_moved_rows; /* A later snapshot than the one at hand has replaced files. */
    bool is_cut;
} HistoryWalk;

typedef struct HistoryBuilder {
    const HistoryWalk *walk;
    ImportHistory *history;
    const char *data_folder;
} HistoryBuilder;

static icepin_status note_file(void *state, const ContentFile *file, icepin_error *error) {
    const HistoryBuilder *builder = state;
    const HistoryWalk *walk = builder->walk;
    ImportHistory *history = builder->history;
    const char *name = path_name(file->path);
    size_t before = history->digests.count;
    KnownFile known = {.stamp.size = file->size,
                       .is_live = !walk->is_past,
                       .has_rows = !walk->is_past || walk->has_moved_rows};
    if (text_starts_with(name, COPY_PREFIX)) {
        const char *digest = name + strlen(COPY_PREFIX);
        if (strspn(digest, "0123456789abcdef") == DIGEST_SIZE && digest[DIGEST_SIZE] == '-') {
            KnownFile original = known;
            original.is_copied = true;
            parse_stamp(digest + DIGEST_SIZE + 1, &original);
            TRY(add_digest(history, digest, original, file, error));
        }
    }
    bool is_new_copy = history->digests.count > before,
         is_borrowed = borrowed_is_file(walk->scope.metadata, builder->data_folder, file->path);
    known.folder = is_borrowed ? import_folder_digest(history->context, file->path) : 0;
    TRY(add_digest(history, digest_of(history->context, file->path).text, known,
                   is_borrowed ? file : NULL, error));
    history->imported += is_new_copy || (history->digests.count > before &&
                                         !path_within(file->path, history->location));
    return ICEPIN_OK;
}

static icepin_status read_snapshot(HistoryWalk *walk, const Snapshot *snapshot,
                                   icepin_error *error) {
    ManifestList list;
    arena_reset(&walk->arena);
    TRY(manifest_list_read(&walk->scope, snapshot, &walk->arena, &list, error));
    for (size_t i = 0; i < list.count; i++) {
        const ManifestFile *manifest = &list.manifests[i];
        size_t before = walk->manifests.count, number;
        TRY(interner_add(&walk->manifests, slice_of(manifest->location), &number, error));
        if (number == before && !manifest->holds_deletes)
            TRY(manifest_read(walk->reader, manifest, walk->visit, walk->state, error));
    }
    return ICEPIN_OK;
}

/* A parent mostly stands just before its child, so the search starts at `*place` and goes back. */
static const json_t *find_parent(const json_t *snapshots, const json_t *id, size_t *place) {
    size_t count = json_array_size(snapshots);
    for (size_t tried = 0; tried < count; tried++) {
        *place = (*place + count - 1) % count;
        if (json_equal(json_member(json_array_get(snapshots, *place), "snapshot-id"), id))
            return json_array_get(snapshots, *place);
    }
    return NULL;
}

/* Some engines drop the ID of a parent that they expire. */
static bool is_later_than_first(const json_t *snapshot) {
    return json_integer_value(json_member(snapshot, "sequence-number")) > 1;
}

static bool counts_any(const json_t *summary, const char *key) {
    const char *count = json_text(summary, key);
    return count && strcmp(count, "0") != 0;
}

/* An append has all the files of its parent, so of a run of appends only the newest is read. */
static icepin_status read_ancestors(HistoryWalk *walk, const LoadedTable *table,
                                    icepin_error *error) {
    const json_t *snapshots = json_member(table->json, "snapshots"),
                 *id = json_member(table->json, "current-snapshot-id");
    bool is_covered = true;
    TRY(read_snapshot(walk, table->metadata.current_snapshot, error));
    walk->is_past = true;
    for (size_t left = json_array_size(snapshots), place = 0; id && left > 0; left--) {
        const json_t *snapshot = find_parent(snapshots, id, &place),
                     *summary = json_member(snapshot, "summary");
        const char *operation = json_text(summary, "operation");
        walk->is_cut = !snapshot || (!json_member(snapshot, "parent-snapshot-id") &&
                                     is_later_than_first(snapshot));
        if (!is_covered && json_member(summary, IMPORT_SNAPSHOT_PROPERTY)) {
            TRY(read_snapshot(walk, &table->metadata.snapshots[place], error));
            is_covered = true;
        }
        is_covered = is_covered && operation && strcmp(operation, "append") == 0;
        walk->has_moved_rows = walk->has_moved_rows || (counts_any(summary, "added-data-files") &&
                                                        counts_any(summary, "deleted-data-files"));
        id = json_member(snapshot, "parent-snapshot-id");
    }
    walk->is_cut = walk->is_cut || id;
    return ICEPIN_OK;
}

static icepin_status walk_history(HistoryWalk *walk, icepin_context *context,
                                  const LoadedTable *table, const Field *const *fields,
                                  size_t field_count, icepin_error *error) {
    walk->scope =
        (ManifestScope){{context}, &table->metadata, &table->metadata.current_schema->root};
    walk->arena.allocator = &context->allocator;
    walk->manifests = interner_make(&context->allocator);
    icepin_status status =
        manifest_reader_open(&walk->scope, fields, field_count, &walk->reader, error);
    if (status == ICEPIN_OK)
        status = read_ancestors(walk, table, error);
    manifest_reader_close(walk->reader);
    interner_free(&walk->manifests);
    arena_free(&walk->arena);
    return status;
}

icepin_status import_history_read(icepin_context *context, const LoadedTable *table,
                                  ImportHistory *out, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    *out = (ImportHistory){.context = context,
                           .digests = interner_make(allocator),
                           .location = table->metadata.location,
                           .files.allocator = allocator,
                           .arena.allocator = allocator};
    HistoryWalk walk = {.visit = note_file};
    HistoryBuilder builder = {&walk, out, metadata_property(&table->metadata, "write.data.path")};
    walk.state = &builder;
    TRY(walk_history(&walk, context, table, NULL, 0, error));
    out->is_cut = walk.is_cut;
    return ICEPIN_OK;
}

icepin_status import_history_visit(icepin_context *context, const LoadedTable *table,
                                   const Field *const *fields, size_t field_count,
                                   ManifestVisit visit, void *state, icepin_error *error) {
    return walk_history(&(HistoryWalk){.visit = visit, .state = state}, context, table, fields,
                        field_count, error);
}

void import_history_free(ImportHistory *history) {
    interner_free(&history->digests);
    buffer_free(&history->files);
    arena_free(&history->arena);
}
