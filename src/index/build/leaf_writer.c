#include "index/build/leaf_writer.h"

#include "column/key.h"
#include "index/read/leaf_bloom.h"
#include "index/search.h"
#include "index/type.h"

enum {
    MOST_PAGE_ENTRIES = 512,
    /* What the included values of one block should take, since a probe reads them all. */
    BLOCK_BYTES = 8 << 10,
    /* A page costs some 55 bytes for its header and its place in the offset index. */
    LEAST_PAGE_BYTES = 512,
    MOST_PAGE_BYTES = 1 << 20,
    SAMPLED_KEYS = 64,
    LEAST_COMPRESSED_SUFFIX = 8,
    KEY_ZSTD_LEVEL = 1 /* Sorted keys have few repeats left for a higher one to find. */
};

/* Where a column of the layout stands in a leaf. */
static size_t place_of(const IndexShape *shape, size_t column) {
    return column < index_shape_lead(shape) ? shape->keys.count + index_shape_values(shape).count
                                            : column - index_shape_lead(shape);
}

static void put_numbers(Buffer *text, uint32_t first, uint32_t last) {
    buffer_put_format(text, "%s%u", text->size ? "," : "", first);
    if (last > first)
        buffer_put_format(text, "-%u", last);
}

/* The dictionary holds just the leaf's own files, in the order of their numbers. */
static icepin_status list_files(LeafWriter *writer, uint32_t *ids, icepin_error *error) {
    const PartFiles *files = writer->format->files;
    uint32_t first = 0, last = 0;
    buffer_clear(&writer->numbers);
    vector_clear(&writer->paths);
    for (const uint32_t *task = files->numbered; task < files->numbered + files->count; task++) {
        if (!ids[*task])
            continue;
        bool is_first = writer->paths.length == 0, follows = files->numbers[*task] == last + 1;
        if (!is_first && !follows)
            put_numbers(&writer->numbers, first, last);
        last = files->numbers[*task];
        first = is_first || !follows ? last : first;
        ids[*task] = (uint32_t)writer->paths.length;
        TRY(vector_append_value(&writer->paths,
                                (Value){.bytes = slice_of(files->plan->tasks[*task].file->path)}, 1,
                                error));
    }
    put_numbers(&writer->numbers, first, last);
    return buffer_status(&writer->numbers, error);
}

/* Splits rows into dictionary IDs and positions. */
static icepin_status split_rows(LeafWriter *writer, uint64_t *rows, size_t count,
                                icepin_error *error) {
    size_t task_count = writer->format->files->plan->count;
    TRY(buffer_resize(&writer->ids, task_count * sizeof(uint32_t), error));
    vector_clear(&writer->file_ids);
    TRY(buffer_reserve(&writer->file_ids.values, (count + count / 8) * sizeof(uint32_t), error));
    writer->file_ids.values.size = count * sizeof(uint32_t);
    uint32_t *ids = memset(writer->ids.data, 0, writer->ids.size),
             *file_ids = BUFFER_ITEMS(&writer->file_ids.values, uint32_t);
    for (size_t i = 0; i < count; i++) {
        uint32_t file = (uint32_t)row_file(rows[i]);
        rows[i] = row_position(rows[i]);
        file_ids[i] = file;
        ids[file] = 1;
    }
    TRY(list_files(writer, ids, error));
    for (size_t i = 0; i < count; i++)
        file_ids[i] = ids[file_ids[i]];
    return vector_commit(&writer->file_ids, NULL, count, error);
}

/* A column has one codec, so to compress its dictionary makes a probe unpack its pages too. */
static bool are_paths_light(const Vector *paths, size_t entry_count) {
    enum { FEW_BYTES = 1 << 10, ENTRIES_PER_BYTE = 4 };
    return paths->values.size <= MAX(entry_count / ENTRIES_PER_BYTE, FEW_BYTES);
}

/* A sorted column has its bounds at the ends of what lies between its nulls and its NaNs. */
static ColumnStats measure(const Vector *vector, bool is_sorted) {
    Type type = vector->field->type;
    ColumnStats stats = {NULL_VALUE, NULL_VALUE, (int64_t)vector->length,
                         (int64_t)vector->null_count, 0};
    for (size_t row = vector->length; row-- > 0;) {
        Value value = vector_get(vector, row);
        stats.nan_count += value_is_nan(type, value);
        if (value.is_null || value_is_nan(type, value))
            continue;
        if (stats.upper.is_null || value_compare(type, value, stats.upper) > 0)
            stats.upper = value;
        if (is_sorted) {
            stats.lower = vector_get(vector, vector->null_count);
            break;
        }
        if (stats.lower.is_null || value_compare(type, value, stats.lower) < 0)
            stats.lower = value;
    }
    return stats;
}

static icepin_status summarize(LeafWriter *writer, const Vector *entries, TrackedLeaf *out,
                               icepin_error *error) {
    size_t count = writer->format->layout->shape->order.count;
    Arena *arena = &writer->arena;
    out->entry_count = entries->length;
    TRY(key_keep_row(entries->children, count, 0, &writer->text, arena, &out->first, error));
    TRY(key_keep_row(entries->children, count, entries->length - 1, &writer->text, arena,
                     &out->last, error));
    TRY(ARENA_NEW(arena, out->stats, count, error));
    for (size_t i = 0; i < count; i++) {
        Type type = entries->children[i].field->type;
        out->stats[i] = measure(&entries->children[i], i == 0);
        TRY(value_keep(type, &out->stats[i].lower, arena, error));
        TRY(value_keep(type, &out->stats[i].upper, arena, error));
    }
    return ICEPIN_OK;
}

/* Deltas take out what a key shares with the one before. Where much text is left, as of random
 * hexadecimal digits, zstd about halves it. For the rest it would only slow a probe. */
static bool is_worth_compressing(const Vector *keys) {
    if (keys->field->type.kind != TYPE_STRING)
        return false;
    size_t samples = 0, left = 0;
    for (size_t row = 1; row < keys->length; row += keys->length / SAMPLED_KEYS + 1, samples++) {
        Slice key = vector_slice(keys, row);
        left += key.size - slice_shared(vector_slice(keys, row - 1), key);
    }
    return left > samples * LEAST_COMPRESSED_SUFFIX;
}

/* The pages of all columns end at the same entries, so that a block is one page of each. */
static size_t choose_page_entries(const LeafWriter *writer, size_t count) {
    const IndexShape *shape = writer->format->layout->shape;
    const Vector *included = writer->columns + shape->keys.count;
    size_t bytes = 1, pages = 0;
    if (writer->format->page_entries > 0)
        return writer->format->page_entries;
    for (size_t i = 0; i < index_shape_values(shape).count; i++) {
        bytes += vector_bytes(&included[i]);
        pages += field_count_primitives(included[i].field);
    }
    size_t fitting = MAX(BLOCK_BYTES, pages * LEAST_PAGE_BYTES) * count / bytes;
    /* A page of long keys would end early, at its limit of bytes. */
    for (size_t i = 0; i < shape->keys.count; i++)
        fitting =
            MIN(fitting, MOST_PAGE_BYTES / 2 * count / (vector_bytes(&writer->columns[i]) + 1));
    return MIN(MAX(fitting, 1), MOST_PAGE_ENTRIES);
}

static icepin_status prepare(LeafWriter *writer, const LeafFormat *format, icepin_error *error) {
    const Allocator *allocator = &format->layout->context->allocator;
    size_t count = format->schema.child_count, keys = format->layout->shape->keys.count,
           included = index_shape_values(format->layout->shape).count, path_place = count - 2;
    writer->format = format;
    writer->arena.allocator = writer->ids.allocator = writer->numbers.allocator = allocator;
    writer->bloom.allocator = writer->text.allocator = allocator;
    TRY(ARENA_NEW(&writer->arena, writer->options, count, error));
    TRY(ARENA_NEW(&writer->arena, writer->columns, count, error));
    for (size_t i = 0; i < count; i++) {
        bool is_included = i >= keys && i < keys + included;
        writer->options[i] = (WriterColumn){.encoding = WRITER_ENCODING_DELTA,
                                            .uncompressed = !is_included,
                                            .zstd.level = i < keys ? KEY_ZSTD_LEVEL : 0,
                                            .no_page_bounds = is_included || i >= path_place};
    }
    writer->options[path_place].dictionary = &writer->paths;
    /* Bundles start at few distinct positions, and codes hardly compress. */
    const BundleHooks *bundles = format->layout->shape->type->bundles;
    if (bundles) {
        writer->options[path_place + 1].encoding = WRITER_ENCODING_DICTIONARY;
        writer->options[keys].uncompressed = bundles->has_embeddings;
    }
    TRY(vector_bind(&writer->file_ids, &leaf_file_id.field, allocator, error));
    return vector_bind(&writer->paths, &leaf_file_path.field, allocator, error);
}

static icepin_status write_file(LeafWriter *writer, size_t count, WrittenFile *out,
                                icepin_error *error) {
    const LeafFormat *format = writer->format;
    buffer_clear(&writer->bloom);
    buffer_clear(&writer->text);
    if (format->has_bloom_filter)
        TRY(leaf_bloom_build(writer->columns, &writer->bloom, &writer->text, error));
    writer->options->bloom_filter = buffer_slice(&writer->bloom);
    for (size_t i = 0; i < format->layout->shape->keys.count; i++)
        writer->options[i].uncompressed = !is_worth_compressing(&writer->columns[i]);
    icepin_property properties[] = {{FILE_NUMBERS_PROPERTY, buffer_text(&writer->numbers)},
                                    {LEAF_BLOOM_PROPERTY, buffer_text(&writer->text)}};
    WriterOptions options = {.page_rows = choose_page_entries(writer, count),
                             .page_bytes = MOST_PAGE_BYTES,
                             .row_group_rows = count,
                             .row_group_bytes = INT32_MAX,
                             .expected_rows = count,
                             .columns = writer->options};
    Vector rows = {.field = &format->schema, .length = count, .children = writer->columns};
    TRY(index_file_start(&writer->file, format->folder, "leaf", &format->schema, &options,
                         &writer->arena, error));
    TRY(parquet_writer_write(writer->file.writer, &rows, error));
    return index_file_end(&writer->file, properties, 1 + (writer->bloom.size > 0), out, error);
}

icepin_status leaf_write(LeafWriter *writer, const LeafFormat *format, Vector *entries,
                         TrackedLeaf *out, icepin_error *error) {
    size_t value_count = format->layout->values.count;
    Vector *rows = &entries->children[value_count];
    WrittenFile written;
    if (!writer->format)
        TRY(prepare(writer, format, error));
    TRY(split_rows(writer, BUFFER_ITEMS(&rows->values, uint64_t), entries->length, error));
    writer->options[value_count].uncompressed = are_paths_light(&writer->paths, entries->length);
    for (size_t i = 0; i < value_count; i++)
        writer->columns[place_of(format->layout->shape, i)] = entries->children[i];
    writer->columns[value_count] = writer->file_ids;
    writer->columns[value_count + 1] = *rows;
    TRY(write_file(writer, entries->length, &written, error));
    *out = (TrackedLeaf){.path = written.location, .size = written.size};
    return summarize(writer, entries, out, error);
}

void leaf_writer_free(LeafWriter *writer, Arena *arena) {
    index_file_free(&writer->file);
    vector_free(&writer->file_ids);
    vector_free(&writer->paths);
    buffer_free(&writer->ids);
    buffer_free(&writer->numbers);
    buffer_free(&writer->bloom);
    buffer_free(&writer->text);
    arena_adopt(arena, &writer->arena);
}
