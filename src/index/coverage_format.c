#include "index/coverage_format.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "iceberg/delete_history.h"

/* Nothing writes to these, though a Field's children are not const. */
static Field delete_file = {"element", 14, true, {TYPE_STRING}};
static Field equality_delete = {"element", 15, true, {TYPE_STRING}};
static Field columns[COVERAGE_COLUMN_COUNT] = {
    [COVERAGE_NUMBER] = {"file_number", 1, true, {TYPE_INT32}},
    [COVERAGE_PATH] = {"file_path", 2, true, {TYPE_STRING}},
    [COVERAGE_SIZE] = {"file_size_in_bytes", 3, true, {TYPE_INT64}},
    [COVERAGE_RECORD_COUNT] = {"record_count", 4, true, {TYPE_INT64}},
    [COVERAGE_SEQUENCE_NUMBER] = {"sequence_number", 5, true, {TYPE_INT64}},
    [COVERAGE_DELETED_COUNT] = {"deleted_count", 6, true, {TYPE_INT64}},
    [COVERAGE_IS_MAPPED] = {"is_mapped", 7, true, {TYPE_BOOLEAN}},
    [COVERAGE_HAS_PAGE_MAPS] = {"has_page_maps", 8, true, {TYPE_BOOLEAN}},
    [COVERAGE_FOUND_SIZE] = {"found_size_in_bytes", 9, true, {TYPE_INT64}},
    [COVERAGE_DELETE_FILES] = {"delete_files", 10, true, {TYPE_LIST}, &delete_file, 1},
    [COVERAGE_DELETED_ROWS] = {"deleted_rows", 11, true, {TYPE_BINARY}},
    [COVERAGE_PAGE_MAPS] = {"page_maps", 12, true, {TYPE_BINARY}},
    [COVERAGE_EQUALITY_DELETES] = {"equality_deletes", 13, true, {TYPE_LIST}, &equality_delete, 1},
    [COVERAGE_FINGERPRINT] = {"fingerprint", 16, true, {TYPE_BINARY}},
};

const Field coverage_schema = {"",      FIELD_ID_NONE,        true, {TYPE_STRUCT},
                               columns, COVERAGE_COLUMN_COUNT};

void coverage_put_delete_name(const ContentFile *file, Buffer *out) {
    buffer_put_text(out, file->path);
    if (file->format == CONTENT_PUFFIN)
        buffer_put_format(out, "#%" PRId64, file->content_offset);
    if (file->content == CONTENT_EQUALITY_DELETES)
        buffer_put_format(out, "@%" PRId64, file->sequence_number);
}

typedef struct ListName {
    char text[64];
} ListName;

static ListName name_list(const Deletes *deletes, DeleteReach reach, size_t count) {
    ListName name;
    (void)snprintf(name.text, sizeof name.text, "%zu %s %016" PRIx64, count,
                   reach == DELETES_GLOBAL_EQUALITY ? "global" : "partition",
                   delete_list_digest(deletes->lists[reach], count));
    return name;
}

void coverage_put_list_name(const Deletes *deletes, DeleteReach reach, size_t count, Buffer *out) {
    buffer_put_text(out, name_list(deletes, reach, count).text);
}

bool coverage_names_start_of(Slice name, const Deletes *deletes) {
    size_t count = 0;
    for (size_t i = 0; i < name.size && is_digit(name.data[i]); i++)
        count = 10 * count + (size_t)(name.data[i] - '0');
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach < DELETE_REACH_COUNT; reach++)
        if (count > 0 && count <= deletes->lists[reach].count &&
            slice_equal(name, slice_of(name_list(deletes, reach, count).text)))
            return true;
    return false;
}

static const NameMapping *entry_for(const NameMapping *parent, int32_t id) {
    for (size_t i = 0; parent && i < parent->child_count; i++)
        if (parent->children[i].id == id)
            return &parent->children[i];
    return NULL;
}

static void put_names(const NameMapping *entry, int32_t id, Buffer *out) {
    buffer_put_format(out, "%d=", id);
    for (size_t i = 0; entry && i < entry->name_count; i++)
        buffer_put_format(out, "%zu:%s", strlen(entry->names[i]), entry->names[i]);
    buffer_put_byte(out, ';');
}

static void put_inner_names(const NameMapping *entry, Buffer *out) {
    for (size_t i = 0; entry && i < entry->child_count; i++) {
        put_names(&entry->children[i], entry->children[i].id, out);
        put_inner_names(&entry->children[i], out);
    }
}

void coverage_put_key_names(const NameMapping *mapping, Columns keys, Buffer *out) {
    for (size_t i = 0; mapping && i < keys.count; i++) {
        const NameMapping *entry = mapping;
        const Field *field = keys.items[i].schema;
        for (size_t depth = 0; depth < keys.items[i].path.depth; depth++) {
            field = &field->children[keys.items[i].path.steps[depth]];
            entry = entry_for(entry, field->id);
            put_names(entry, field->id, out);
        }
        put_inner_names(entry, out);
    }
}

Slice coverage_equality_delete_path(Slice name) {
    const uint8_t *mark = name.size > 0 ? memrchr(name.data, '@', name.size) : NULL;
    return mark ? (Slice){name.data, (size_t)(mark - name.data)} : name;
}

void coverage_put_rows(RowRanges rows, Buffer *out) {
    for (size_t i = 0; i < rows.count; i++) {
        buffer_put_varint(out, rows.ranges[i].start - (i ? rows.ranges[i - 1].end : 0));
        buffer_put_varint(out, rows.ranges[i].end - rows.ranges[i].start);
    }
}

icepin_status coverage_decode_rows(Slice bytes, Buffer *out, icepin_error *error) {
    buffer_clear(out);
    const uint8_t *at = bytes.data;
    for (uint64_t end = 0, gap, length; bytes.size > 0 && at < bytes.data + bytes.size;
         end += gap + length) {
        if (!varint_read(&at, bytes.data + bytes.size, &gap) ||
            !varint_read(&at, bytes.data + bytes.size, &length) || gap > INT64_MAX - end ||
            length > INT64_MAX - end - gap)
            return FAIL(error, ICEPIN_CORRUPT, "the deleted rows in the coverage file are damaged");
        row_ranges_put(out, end + gap, end + gap + length);
    }
    return buffer_status(out, error);
}
