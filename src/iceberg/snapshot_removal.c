#include "iceberg/snapshot_removal.h"

enum { WHOLE_FILE = -1 };

/* Deletion vectors share a file, and differ in their offsets. */
static icepin_status make_key(Buffer *key, int64_t offset, Slice path, icepin_error *error) {
    buffer_clear(key);
    buffer_put(key, &offset, sizeof offset);
    return buffer_append(key, path.data, path.size, error);
}

icepin_status removal_make(const ContentFile *files, size_t count, const Allocator *allocator,
                           Removal *out, icepin_error *error) {
    *out = (Removal){files, count, interner_make(allocator), .found.allocator = allocator,
                     .key.allocator = allocator};
    for (const ContentFile *file = files; count > 0; file++, count--) {
        size_t number;
        TRY(make_key(&out->key, file->format == CONTENT_PUFFIN ? file->content_offset : WHOLE_FILE,
                     slice_of(file->path), error));
        TRY(interner_add(&out->keys, buffer_slice(&out->key), &number, error));
    }
    return buffer_resize(&out->found, out->keys.count, error);
}

void removal_free(Removal *removal) {
    interner_free(&removal->keys);
    buffer_free(&removal->found);
    buffer_free(&removal->key);
}

void removal_restart(Removal *removal) {
    memset(removal->found.data, false, removal->found.size);
}

static bool may_hold_partition(const ManifestFile *manifest, const TableMetadata *metadata,
                               const ContentFile *file) {
    for (size_t i = 0; i < manifest->spec->field_count; i++) {
        const ColumnStats *summary = &manifest->partitions[i];
        Value value = file->partition[i];
        Type type = metadata_partition_type(metadata, &metadata->current_schema->root,
                                            &manifest->spec->fields[i]);
        if (value.is_null || type_class(type) == CLASS_REAL ||
            !type_equal(type, file->partition_types[i]))
            continue;
        if ((!summary->lower.is_null && value_compare(type, value, summary->lower) < 0) ||
            (!summary->upper.is_null && value_compare(type, value, summary->upper) > 0))
            return false;
    }
    return true;
}

static bool may_touch(const ManifestFile *manifest, const TableMetadata *metadata,
                      const ContentFile *file) {
    bool is_data = file->content == CONTENT_DATA;
    if (manifest->spec->id != file->spec->id || manifest->sequence_number < file->sequence_number)
        return false;
    if (manifest->holds_deletes ? is_data && metadata->format_version < 3 : !is_data)
        return false;
    return may_hold_partition(manifest, metadata, file);
}

bool removal_may_touch(const Removal *removal, const TableMetadata *metadata,
                       const ManifestFile *manifest) {
    for (size_t i = 0; i < removal->count; i++)
        if (!manifest->spec || may_touch(manifest, metadata, &removal->files[i]))
            return true;
    return false;
}

icepin_status removal_takes(Removal *removal, const ManifestEntry *entry, bool *out,
                            icepin_error *error) {
    const RecordCell *file = entry->file;
    bool is_vector = manifest_entry_is_vector(entry);
    size_t number;
    TRY(make_key(&removal->key, is_vector ? file[FILE_CONTENT_OFFSET].number : WHOLE_FILE,
                 file[FILE_PATH].bytes, error));
    *out = interner_find(&removal->keys, buffer_slice(&removal->key), &number);
    if (*out) {
        removal->found.data[number] = true;
    } else if (is_vector) {
        TRY(make_key(&removal->key, WHOLE_FILE, file[FILE_REFERENCED_DATA_FILE].bytes, error));
        *out = interner_find(&removal->keys, buffer_slice(&removal->key), &number);
    }
    return ICEPIN_OK;
}

icepin_status removal_check_found(const Removal *removal, icepin_error *error) {
    for (size_t i = 0; i < removal->keys.count; i++) {
        Slice path = slice_after(interner_get(&removal->keys, i), sizeof(int64_t));
        if (!removal->found.data[i])
            return FAIL(error, ICEPIN_CONFLICT, "another writer has removed %.*s from the table",
                        SLICE_ARGS(path));
    }
    return ICEPIN_OK;
}
