#include "iceberg/snapshot_writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "iceberg/manifest_writer.h"
#include "iceberg/snapshot_removal.h"
#include "iceberg/snapshot_summary.h"

enum { USUAL_TARGET_SIZE = 8 << 20, USUAL_COUNT_TO_MERGE = 100 };

typedef struct WrittenManifest {
    const char *path;
    bool is_used; /* By the last attempt. */
} WrittenManifest;

struct SnapshotWriter {
    SnapshotDraft draft;
    Arena arena;
    char uuid[UUID_TEXT_SIZE];
    unsigned names_used;
    ManifestWriter manifest;
    Removal removal;
    bool drops_tombstones;
    /* WrittenManifest: the manifests of `new_rows`, then the files of an attempt. */
    Buffer written;
    Buffer new_rows; /* ManifestRow. */
    SnapshotTally added;
    Interner partitions; /* That gain or lose a file. */
    Buffer partition_key;

    /* For one attempt. */
    Arena attempt_arena;
    Buffer rows;
    Buffer next_rows; /* What a step makes of `rows`. */
    SnapshotTally removed;
    uint64_t manifests_replaced;
    bool finds_removal;
};

icepin_status snapshot_writer_open(Io io, const ContentFile *removed, size_t removed_count,
                                   bool drops_tombstones, SnapshotWriter **out,
                                   icepin_error *error) {
    const Allocator *allocator = &io.context->allocator;
    Buffer empty = {.allocator = allocator};
    TRY(MEMORY_NEW(allocator, *out, 1, error));
    SnapshotWriter *writer = *out;
    *writer = (SnapshotWriter){.draft.io = io,
                               .arena.allocator = allocator,
                               .manifest = manifest_writer_make(allocator),
                               .drops_tombstones = drops_tombstones,
                               .written = empty,
                               .new_rows = empty,
                               .partitions = interner_make(allocator),
                               .partition_key = empty,
                               .attempt_arena.allocator = allocator,
                               .rows = empty,
                               .next_rows = empty};
    TRY(removal_make(removed, removed_count, allocator, &writer->removal, error));
    TRY(random_bytes(&writer->draft.id, sizeof writer->draft.id, error));
    writer->draft.id = MAX(writer->draft.id & INT64_MAX, 1);
    return uuid_generate(writer->uuid, error);
}

static void discard_from(SnapshotWriter *writer, size_t first, bool spares_used) {
    const WrittenManifest *files = BUFFER_ITEMS(&writer->written, WrittenManifest);
    for (size_t i = first; i < BUFFER_COUNT(&writer->written, WrittenManifest); i++)
        if (!spares_used || !files[i].is_used)
            storage_discard(writer->draft.io.context, files[i].path);
    writer->written.size = first * sizeof *files;
}

void snapshot_writer_close(SnapshotWriter *writer, icepin_status outcome) {
    if (!writer)
        return;
    if (outcome != ICEPIN_OUTCOME_UNKNOWN)
        discard_from(writer, 0, outcome == ICEPIN_OK);
    manifest_writer_free(&writer->manifest);
    removal_free(&writer->removal);
    interner_free(&writer->partitions);
    buffer_free(&writer->written);
    buffer_free(&writer->new_rows);
    buffer_free(&writer->partition_key);
    buffer_free(&writer->rows);
    buffer_free(&writer->next_rows);
    arena_free(&writer->attempt_arena);
    arena_free(&writer->arena);
    memory_release(&writer->draft.io.context->allocator, writer);
}

static int64_t number_property(const TableMetadata *metadata, const char *key, int64_t usual) {
    const char *text = metadata_property(metadata, key);
    int64_t number = text ? strtoll(text, NULL, 10) : 0;
    return number > 0 ? number : usual;
}

static int64_t target_size(const TableMetadata *metadata) {
    return number_property(metadata, "commit.manifest.target-size-bytes", USUAL_TARGET_SIZE);
}

/* Notes the file before it is written, since a write that fails may still leave it. */
static icepin_status name_file(SnapshotWriter *writer, bool is_list, const char **out,
                               icepin_error *error) {
    const char *folder, *name;
    unsigned number = writer->names_used++;
    TRY(metadata_write_folder(writer->draft.table_json, "metadata", &writer->arena, &folder,
                              error));
    TRY(is_list ? arena_format(&writer->arena, &name, error, "snap-%" PRId64 "-%u-%s.avro",
                               writer->draft.id, number, writer->uuid)
                : arena_format(&writer->arena, &name, error, "%s-m%u.avro", writer->uuid, number));
    TRY(path_join(&writer->arena, folder, name, out, error));
    return buffer_append(&writer->written, &(WrittenManifest){*out, is_list},
                         sizeof(WrittenManifest), error);
}

static icepin_status finish_manifest(SnapshotWriter *writer, Buffer *rows, icepin_error *error) {
    const char *path;
    ManifestRow row;
    TRY(name_file(writer, false, &path, error));
    TRY(manifest_writer_finish(&writer->manifest, path, &writer->arena, &row, error));
    if (rows != &writer->new_rows)
        manifest_row_number(&row, writer->draft.sequence_number);
    return buffer_append(rows, &row, sizeof row, error);
}

static icepin_status write_change(SnapshotWriter *writer, ManifestEntry *entry,
                                  SnapshotTally *tally, icepin_error *error) {
    const ManifestWriter *manifest = &writer->manifest;
    Buffer *key = &writer->partition_key;
    size_t number;
    TRY(manifest_writer_add(&writer->manifest, entry, error));
    tally_entry(tally, entry);
    buffer_clear(key);
    avro_put_long(key, manifest->spec->id);
    TRY(buffer_append(key, manifest->partition.data, manifest->partition.size, error));
    return interner_add(&writer->partitions, buffer_slice(key), &number, error);
}

static icepin_status add_group(SnapshotWriter *writer, const PartitionSpec *spec,
                               bool holds_deletes, const NewFile *files, size_t count,
                               icepin_error *error) {
    int64_t target = target_size(writer->draft.metadata);
    bool is_open = false;
    for (size_t i = 0; i < count; i++) {
        ManifestEntry entry;
        if (files[i].spec_id != spec->id || (files[i].content != CONTENT_DATA) != holds_deletes)
            continue;
        if (!is_open)
            TRY(manifest_writer_start(&writer->manifest, &writer->draft, spec, holds_deletes,
                                      error));
        arena_reset(&writer->attempt_arena);
        TRY(manifest_entry_of_file(&files[i], writer->draft.id, &writer->attempt_arena, &entry,
                                   error));
        TRY(write_change(writer, &entry, &writer->added, error));
        is_open = (int64_t)writer->manifest.avro.file.size < target;
        if (!is_open)
            TRY(finish_manifest(writer, &writer->new_rows, error));
    }
    return is_open ? finish_manifest(writer, &writer->new_rows, error) : ICEPIN_OK;
}

icepin_status snapshot_writer_add(SnapshotWriter *writer, const json_t *table_json,
                                  const TableMetadata *metadata, const NewFile *files, size_t count,
                                  icepin_error *error) {
    writer->draft.table_json = table_json;
    writer->draft.metadata = metadata;
    for (size_t i = 0; i < metadata->spec_count; i++) {
        TRY(add_group(writer, &metadata->specs[i], false, files, count, error));
        TRY(add_group(writer, &metadata->specs[i], true, files, count, error));
    }
    return ICEPIN_OK;
}

static icepin_status find_entry(void *state, ManifestEntry *entry, icepin_error *error) {
    SnapshotWriter *writer = state;
    bool is_taken;
    TRY(removal_takes(&writer->removal, entry, &is_taken, error));
    writer->finds_removal |= is_taken;
    return ICEPIN_OK;
}

static icepin_status copy_entry(void *state, ManifestEntry *entry, icepin_error *error) {
    return manifest_writer_add(&((SnapshotWriter *)state)->manifest, entry, error);
}

static icepin_status filter_entry(void *state, ManifestEntry *entry, icepin_error *error) {
    SnapshotWriter *writer = state;
    bool is_taken;
    TRY(removal_takes(&writer->removal, entry, &is_taken, error));
    if (!is_taken)
        return copy_entry(writer, entry, error);
    entry->cells[ENTRY_STATUS] = cell_of_number(ENTRY_DELETED);
    entry->cells[ENTRY_SNAPSHOT_ID] = cell_of_number(writer->draft.id);
    return write_change(writer, entry, &writer->removed, error);
}

static bool is_ours(const SnapshotWriter *writer, const ManifestRow *row) {
    return row->cells[ROW_SNAPSHOT_ID].number == writer->draft.id;
}

/* Makes one manifest, for `next_rows`, of several that have the same spec and content. */
static icepin_status rewrite(SnapshotWriter *writer, ManifestRow *rows, size_t count,
                             EntryVisit visit, icepin_error *error) {
    const PartitionSpec *spec;
    TRY(manifest_row_find_spec(&writer->draft, rows, &spec, error));
    TRY(manifest_writer_start(&writer->manifest, &writer->draft, spec,
                              rows->cells[ROW_HOLDS_DELETES].number, error));
    for (size_t i = 0; i < count; i++) {
        TRY(context_check_cancelled(writer->draft.io.context, error));
        TRY(manifest_entries_read(&writer->draft, &rows[i], visit, writer, error));
        writer->manifests_replaced += !is_ours(writer, &rows[i]);
    }
    return finish_manifest(writer, &writer->next_rows, error);
}

static icepin_status carry_over(SnapshotWriter *writer, ManifestRow *row, bool may_lose_files,
                                icepin_error *error) {
    if (!manifest_row_is_whole(row))
        return rewrite(writer, row, 1, filter_entry, error);
    if (row->cells[ROW_ADDED_FILES].number == 0 && row->cells[ROW_EXISTING_FILES].number == 0 &&
        row->cells[ROW_DELETED_FILES].number > 0)
        return ICEPIN_OK;
    if (writer->drops_tombstones && row->cells[ROW_DELETED_FILES].number > 0)
        return rewrite(writer, row, 1, filter_entry, error);
    writer->finds_removal = false;
    if (may_lose_files)
        TRY(manifest_entries_read(&writer->draft, row, find_entry, writer, error));
    return writer->finds_removal ? rewrite(writer, row, 1, filter_entry, error)
                                 : buffer_append(&writer->next_rows, row, sizeof *row, error);
}

static void end_step(SnapshotWriter *writer) {
    buffer_swap(&writer->rows, &writer->next_rows);
    buffer_clear(&writer->next_rows);
}

/* Leaves in `rows` the new manifests, and then what becomes of the parent's. */
static icepin_status gather_rows(SnapshotWriter *writer, icepin_error *error) {
    const SnapshotDraft *draft = &writer->draft;
    ManifestScope scope = {draft->io, draft->metadata, &draft->metadata->current_schema->root};
    ManifestList list = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&writer->new_rows, ManifestRow); i++) {
        ManifestRow row = BUFFER_ITEMS(&writer->new_rows, ManifestRow)[i];
        manifest_row_number(&row, draft->sequence_number);
        TRY(buffer_append(&writer->next_rows, &row, sizeof row, error));
    }
    TRY(manifest_rows_read(draft, &writer->attempt_arena, &writer->rows, error));
    if (writer->removal.count > 0)
        TRY(manifest_list_read(&scope, draft->parent, &writer->attempt_arena, &list, error));
    for (size_t i = 0; i < BUFFER_COUNT(&writer->rows, ManifestRow); i++) {
        bool may_lose_files = i < list.count && removal_may_touch(&writer->removal, draft->metadata,
                                                                  &list.manifests[i]);
        TRY(carry_over(writer, &BUFFER_ITEMS(&writer->rows, ManifestRow)[i], may_lose_files,
                       error));
    }
    end_step(writer);
    return removal_check_found(&writer->removal, error);
}

static bool is_same_group(const ManifestRow *a, const ManifestRow *b) {
    return a->cells[ROW_HOLDS_DELETES].number == b->cells[ROW_HOLDS_DELETES].number &&
           a->cells[ROW_SPEC_ID].number == b->cells[ROW_SPEC_ID].number;
}

/* Data before deletes, and within each group the order that the rows had. */
static icepin_status group_rows(SnapshotWriter *writer, icepin_error *error) {
    ManifestRow *rows = BUFFER_ITEMS(&writer->rows, ManifestRow);
    size_t count = BUFFER_COUNT(&writer->rows, ManifestRow);
    bool *is_placed;
    TRY(ARENA_NEW(&writer->attempt_arena, is_placed, count, error));
    for (int holds_deletes = false; holds_deletes <= true; holds_deletes++) {
        for (size_t first = 0; first < count; first++) {
            if (is_placed[first] || rows[first].cells[ROW_HOLDS_DELETES].number != holds_deletes)
                continue;
            for (size_t i = first; i < count; i++) {
                if (!is_same_group(&rows[first], &rows[i]))
                    continue;
                is_placed[i] = true;
                TRY(buffer_append(&writer->next_rows, &rows[i], sizeof *rows, error));
            }
        }
    }
    end_step(writer);
    return ICEPIN_OK;
}

static bool is_mergeable(const TableMetadata *metadata, const ManifestRow *row) {
    const PartitionSpec *spec = metadata_spec(metadata, (int32_t)row->cells[ROW_SPEC_ID].number);
    return spec && !manifest_unwritable_field(metadata, spec) &&
           row->cells[ROW_KEY_METADATA].bytes.size == 0;
}

/* Marks the first row of each bin. They are filled from the oldest on, so the newest has room. */
static void pack_bins(const TableMetadata *metadata, const ManifestRow *rows, size_t count,
                      bool *starts_bin) {
    Int128 size = 0, target = target_size(metadata);
    for (size_t i = count; i-- > 0;) {
        size += rows[i].cells[ROW_SIZE].number;
        starts_bin[i] = i == 0 || !is_same_group(&rows[i - 1], &rows[i]) ||
                        size + rows[i - 1].cells[ROW_SIZE].number > target ||
                        !is_mergeable(metadata, &rows[i - 1]) || !is_mergeable(metadata, &rows[i]);
        if (starts_bin[i])
            size = 0;
    }
}

/* The newest bin of a group waits until it has enough manifests, and the others are full. */
static icepin_status merge_rows(SnapshotWriter *writer, icepin_error *error) {
    const TableMetadata *metadata = writer->draft.metadata;
    const char *enabled = metadata_property(metadata, "commit.manifest-merge.enabled");
    if (enabled && strcasecmp(enabled, "true") != 0)
        return ICEPIN_OK;
    TRY(group_rows(writer, error));
    ManifestRow *rows = BUFFER_ITEMS(&writer->rows, ManifestRow);
    size_t count = BUFFER_COUNT(&writer->rows, ManifestRow),
           enough = (size_t)number_property(metadata, "commit.manifest.min-count-to-merge",
                                            USUAL_COUNT_TO_MERGE);
    bool *starts_bin;
    TRY(ARENA_NEW(&writer->attempt_arena, starts_bin, count, error));
    pack_bins(metadata, rows, count, starts_bin);
    for (size_t first = 0, size; first < count; first += size) {
        for (size = 1; first + size < count && !starts_bin[first + size];)
            size++;
        bool is_newest = first == 0 || !is_same_group(&rows[first - 1], &rows[first]);
        if (size > 1 && (!is_newest || size >= enough))
            TRY(rewrite(writer, &rows[first], size, copy_entry, error));
        else
            TRY(buffer_append(&writer->next_rows, &rows[first], size * sizeof *rows, error));
    }
    end_step(writer);
    return ICEPIN_OK;
}

/* Returns how many of the listed manifests are new. */
static uint64_t mark_used(SnapshotWriter *writer) {
    WrittenManifest *files = BUFFER_ITEMS(&writer->written, WrittenManifest);
    const ManifestRow *rows = BUFFER_ITEMS(&writer->rows, ManifestRow);
    uint64_t used = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&writer->written, WrittenManifest); i++) {
        files[i].is_used = false;
        for (size_t j = 0; j < BUFFER_COUNT(&writer->rows, ManifestRow); j++)
            files[i].is_used |= manifest_row_path(&rows[j]) == files[i].path;
        used += files[i].is_used;
    }
    return used;
}

static const json_t *parent_json(const SnapshotDraft *draft) {
    const json_t *snapshots = json_member(draft->table_json, "snapshots");
    for (size_t i = json_array_size(snapshots); draft->parent && i-- > 0;) {
        const json_t *snapshot = json_array_get(snapshots, i);
        if (json_integer_value(json_member(snapshot, "snapshot-id")) == draft->parent->id)
            return snapshot;
    }
    return NULL;
}

static icepin_status fill_summary(SnapshotWriter *writer, uint64_t created, json_t *summary,
                                  icepin_error *error) {
    TRY(summary_set_tallies(summary, parent_json(&writer->draft), &writer->added, &writer->removed,
                            error));
    TRY(summary_set_count(summary, "changed-partition-count", writer->partitions.count, error));
    TRY(summary_set_count(summary, "manifests-created", created, error));
    TRY(summary_set_count(summary, "manifests-kept",
                          BUFFER_COUNT(&writer->rows, ManifestRow) - created, error));
    return summary_set_count(summary, "manifests-replaced", writer->manifests_replaced, error);
}

static icepin_status write_list(SnapshotWriter *writer, json_t *snapshot, icepin_error *error) {
    const SnapshotDraft *draft = &writer->draft;
    const char *path;
    int64_t first_row_id = json_integer_value(json_member(draft->table_json, "next-row-id")),
            next_row_id = first_row_id;
    TRY(name_file(writer, true, &path, error));
    TRY(manifest_list_write(draft, BUFFER_ITEMS(&writer->rows, ManifestRow),
                            BUFFER_COUNT(&writer->rows, ManifestRow), path, &next_row_id, error));
    TRY(json_set(snapshot, "manifest-list", json_string(path), error));
    if (draft->metadata->format_version < 3)
        return ICEPIN_OK;
    TRY(json_set(snapshot, "first-row-id", json_integer(first_row_id), error));
    return json_set(snapshot, "added-rows", json_integer(next_row_id - first_row_id), error);
}

static icepin_status write_snapshot(SnapshotWriter *writer, json_t *snapshot, icepin_error *error) {
    const SnapshotDraft *draft = &writer->draft;
    TRY(gather_rows(writer, error));
    TRY(merge_rows(writer, error));
    TRY(fill_summary(writer, mark_used(writer), json_object_get(snapshot, "summary"), error));
    TRY(write_list(writer, snapshot, error));
    if (draft->parent)
        TRY(json_set(snapshot, "parent-snapshot-id", json_integer(draft->parent->id), error));
    /* History stays in order though the clocks of writers differ. */
    int64_t now = clock_now_ms(),
            before = json_integer_value(json_member(draft->table_json, "last-updated-ms"));
    return json_set(snapshot, "timestamp-ms", json_integer(MAX(now, before)), error);
}

icepin_status snapshot_writer_attempt(SnapshotWriter *writer, const json_t *table_json,
                                      const TableMetadata *metadata, const Snapshot *parent,
                                      json_t **out, icepin_error *error) {
    SnapshotDraft *draft = &writer->draft;
    int64_t last = json_integer_value(json_member(table_json, "last-sequence-number"));
    if (last == INT64_MAX)
        return FAIL(error, ICEPIN_CORRUPT, "the table's sequence numbers are used up");
    *draft = (SnapshotDraft){draft->io, table_json, metadata, parent, draft->id, last + 1};
    discard_from(writer, BUFFER_COUNT(&writer->new_rows, ManifestRow), false);
    arena_reset(&writer->attempt_arena);
    buffer_clear(&writer->rows);
    buffer_clear(&writer->next_rows);
    removal_restart(&writer->removal);
    writer->removed = (SnapshotTally){0};
    writer->manifests_replaced = 0;
    json_auto_t *snapshot =
        json_pack("{sI sI s{}}", "snapshot-id", (json_int_t)draft->id, "sequence-number",
                  (json_int_t)draft->sequence_number, "summary");
    TRY(snapshot ? write_snapshot(writer, snapshot, error) : OUT_OF_MEMORY(error));
    *out = json_incref(snapshot);
    return ICEPIN_OK;
}
