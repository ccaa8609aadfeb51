#include "maintain/import_history.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "iceberg/manifest.h"

#define COPY_PREFIX "imported-"

enum { DIGEST_SIZE = 32 };

typedef struct Digest {
    char text[DIGEST_SIZE + 1];
} Digest;

/* FNV-1a of 128 bits, of the path without the part of its scheme that has several spellings. Tables
 * hold these, so it must never change. */
static Digest digest_of(const char *path) {
    const char *at = path_local(path) ? path_local(path) : path;
    if (text_starts_with(at, "s3://") || text_starts_with(at, "s3a://") ||
        text_starts_with(at, "s3n://"))
        at = strchr(at, ':');
    Uint128 hash = (Uint128)0x6C62272E07BB0142 << 64 | 0x62B821756295C58D;
    for (; *at; at++)
        hash = (hash ^ (uint8_t)*at) * ((Uint128)1 << 88 | 0x13B);
    Digest digest;
    (void)snprintf(digest.text, sizeof digest.text, "%016" PRIx64 "%016" PRIx64,
                   (uint64_t)(hash >> 64), (uint64_t)hash);
    return digest;
}

icepin_status import_stamp_of(icepin_context *context, const char *path, ImportStamp *out,
                              icepin_error *error) {
    enum { STEP = 8 << 20 };
    Buffer bytes = {.allocator = &context->allocator};
    Input input;
    icepin_status status = ICEPIN_OK;
    TRY(input_open((Io){context, NULL, true, .files_change = true}, path, &input, error));
    *out = (ImportStamp){(int64_t)input.size, true, input.modified_ms};
    for (uint64_t offset = 0; offset < input.size; offset += STEP) {
        TRY_OR_DONE(context_check_cancelled(context, error));
        TRY_OR_DONE(input_read(&input, offset, MIN(input.size - offset, STEP), &bytes, error));
        out->checksum = hash_crc32(out->checksum, buffer_slice(&bytes));
    }
done:
    input_close(&input);
    buffer_free(&bytes);
    return status;
}

icepin_status import_copy_prefix(const char *path, ImportStamp stamp, Arena *arena,
                                 const char **out, icepin_error *error) {
    return arena_format(arena, out, error,
                        COPY_PREFIX "%s-%" PRId64 "-m%" PRId64 "-c%08" PRIx32 "-",
                        digest_of(path).text, stamp.size, stamp.modified_ms, stamp.checksum);
}

/* The name of a copy may end its stamp after the size. */
static ImportStamp parse_stamp(const char *text) {
    char *end;
    ImportStamp stamp = {strtoll(text, &end, 10)};
    if (!text_starts_with(end, "-m"))
        return stamp;
    stamp.modified_ms = strtoll(end + strlen("-m"), &end, 10);
    stamp.has_checksum = text_starts_with(end, "-c");
    if (stamp.has_checksum)
        stamp.checksum = (uint32_t)strtoul(end + strlen("-c"), NULL, 16);
    return stamp;
}

static icepin_status add_digest(ImportHistory *history, const char *digest, ImportStamp stamp,
                                icepin_error *error) {
    size_t number;
    TRY(interner_add(&history->digests, (Slice){(const uint8_t *)digest, DIGEST_SIZE}, &number,
                     error));
    return number < BUFFER_COUNT(&history->stamps, ImportStamp)
               ? ICEPIN_OK
               : buffer_append(&history->stamps, &stamp, sizeof stamp, error);
}

icepin_status import_history_add(ImportHistory *history, const char *path, int64_t size,
                                 icepin_error *error) {
    return add_digest(history, digest_of(path).text, (ImportStamp){size}, error);
}

bool import_history_find(const ImportHistory *history, const char *path, ImportStamp *stamp) {
    size_t number;
    if (!interner_find(&history->digests, slice_of(digest_of(path).text), &number))
        return false;
    if (stamp)
        *stamp = BUFFER_ITEMS(&history->stamps, ImportStamp)[number];
    return true;
}

static icepin_status note_file(void *state, const ContentFile *file, icepin_error *error) {
    ImportHistory *history = state;
    const char *name = path_name(file->path);
    size_t before = history->digests.count;
    if (text_starts_with(name, COPY_PREFIX)) {
        const char *digest = name + strlen(COPY_PREFIX);
        if (strspn(digest, "0123456789abcdef") == DIGEST_SIZE && digest[DIGEST_SIZE] == '-')
            TRY(add_digest(history, digest, parse_stamp(digest + DIGEST_SIZE + 1), error));
    }
    bool is_new_copy = history->digests.count > before;
    TRY(import_history_add(history, file->path, file->size, error));
    history->imported += is_new_copy || (history->digests.count > before &&
                                         !path_within(file->path, history->location));
    return ICEPIN_OK;
}

typedef struct Walk {
    ManifestScope scope;
    ManifestReader *reader;
    Arena arena;
    Interner manifests; /* Those that were read. */
    ImportHistory *history;
} Walk;

static icepin_status read_snapshot(Walk *walk, const Snapshot *snapshot, icepin_error *error) {
    ManifestList list;
    arena_reset(&walk->arena);
    TRY(manifest_list_read(&walk->scope, snapshot, &walk->arena, &list, error));
    for (size_t i = 0; i < list.count; i++) {
        const ManifestFile *manifest = &list.manifests[i];
        size_t before = walk->manifests.count, number;
        TRY(interner_add(&walk->manifests, slice_of(manifest->location), &number, error));
        if (number == before && !manifest->holds_deletes)
            TRY(manifest_read(walk->reader, manifest, note_file, walk->history, error));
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

/* An append has all the files of its parent, so of a run of appends only the newest is read. */
static icepin_status read_ancestors(Walk *walk, const LoadedTable *table, icepin_error *error) {
    const json_t *snapshots = json_member(table->json, "snapshots"),
                 *id = json_member(table->json, "current-snapshot-id");
    bool is_covered = true;
    TRY(read_snapshot(walk, table->metadata.current_snapshot, error));
    for (size_t left = json_array_size(snapshots), place = 0; id && left > 0; left--) {
        const json_t *snapshot = find_parent(snapshots, id, &place),
                     *summary = json_member(snapshot, "summary");
        const char *operation = json_text(summary, "operation");
        walk->history->is_cut = !snapshot || (!json_member(snapshot, "parent-snapshot-id") &&
                                              is_later_than_first(snapshot));
        if (!is_covered && json_member(summary, IMPORT_SNAPSHOT_PROPERTY)) {
            TRY(read_snapshot(walk, &table->metadata.snapshots[place], error));
            is_covered = true;
        }
        is_covered = is_covered && operation && strcmp(operation, "append") == 0;
        id = json_member(snapshot, "parent-snapshot-id");
    }
    walk->history->is_cut = walk->history->is_cut || id;
    return ICEPIN_OK;
}

icepin_status import_history_read(icepin_context *context, const LoadedTable *table,
                                  ImportHistory *out, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    *out = (ImportHistory){.digests = interner_make(allocator),
                           .location = table->metadata.location,
                           .stamps.allocator = allocator};
    Walk walk = {.scope = {{context}, &table->metadata, &table->metadata.current_schema->root},
                 .arena.allocator = allocator,
                 .manifests = interner_make(allocator),
                 .history = out};
    icepin_status status = manifest_reader_open(&walk.scope, NULL, 0, &walk.reader, error);
    if (status == ICEPIN_OK)
        status = read_ancestors(&walk, table, error);
    manifest_reader_close(walk.reader);
    interner_free(&walk.manifests);
    arena_free(&walk.arena);
    return status;
}

void import_history_free(ImportHistory *history) {
    interner_free(&history->digests);
    buffer_free(&history->stamps);
}
