/* Row groups and the footer. A batch goes to a pager for each primitive column, which hands whole
 * pages to its chunk writer. When a row group is full its chunks go to the sink, and what the
 * footer and the page indexes say about them is kept, already in Thrift, until the finish.
 *
 * In a file for lookups, the pages of each row group are planned from its first rows. Batches that
 * are too small to plan from wait in `sample`. */
#include "parquet/writer.h"

#include <assert.h>

#include "parquet/writer_plan.h"

enum {
    DEFAULT_PAGE_ROWS = 20000,
    DEFAULT_PAGE_BYTES = 1 << 20,
    DEFAULT_ROW_GROUP_ROWS = 1 << 20,
    DEFAULT_ROW_GROUP_BYTES = 128 << 20,
    LARGEST_SAMPLE = 32 << 20,
    ROWS_BETWEEN_SIZE_CHECKS = 4096,
    FEWEST_POOLED_ROWS = 100,
    FEWEST_SHARED_VALUES = 32 << 10, /* Less is not worth waking a worker for. */
    LARGE_WRITE = 256 << 10          /* Smaller pieces are joined before they go to the sink. */
};

/* A part of a buffer that may move. */
typedef struct BufferSpan {
    size_t start;
    size_t size;
} BufferSpan;

typedef struct WrittenChunk {
    BufferSpan metadata;
    BufferSpan column_index;
    BufferSpan offset_index;
} WrittenChunk;

typedef struct WrittenGroup {
    uint64_t offset;
    uint64_t size;
    uint64_t uncompressed_size;
    uint64_t row_count;
} WrittenGroup;

struct ParquetWriter {
    const Allocator *allocator;
    WriterScratch scratch;
    WriterScratch *helpers; /* For the workers of a pool, from the second on. */
    size_t helper_count;
    Pager *pagers;
    size_t pager_capacity;

    /* Of the file. */
    bool writing; /* It is started, and nothing has failed. */
    Arena arena;
    const Field *schema;
    WriterOptions options;
    Sink sink;
    uint64_t offset;
    size_t group_rows;
    size_t group_bytes;
    Buffer unsent;
    Buffer leaves;   /* WriterLeaf */
    PagePlan *plans; /* For each of them. */
    Vector sample;
    Buffer groups; /* WrittenGroup */
    Buffer chunks; /* WrittenChunk */
    Buffer metadata;
    BufferSpan *bloom_filters; /* For each primitive column, where its filter lies in the file. */
    Buffer column_indexes;
    Buffer offset_indexes;
};

static void for_each_buffer(ParquetWriter *writer, void (*visit)(Buffer *buffer)) {
    Buffer *buffers[] = {&writer->scratch.body,   &writer->scratch.compressed,
                         &writer->scratch.stored, &writer->scratch.numbers,
                         &writer->unsent,         &writer->leaves,
                         &writer->groups,         &writer->chunks,
                         &writer->metadata,       &writer->column_indexes,
                         &writer->offset_indexes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i]->allocator = writer->allocator;
        visit(buffers[i]);
    }
}

icepin_status parquet_writer_open(const Allocator *allocator, ParquetWriter **out,
                                  icepin_error *error) {
    TRY(MEMORY_NEW(allocator, *out, 1, error));
    (*out)->allocator = (*out)->arena.allocator = allocator;
    return ICEPIN_OK;
}

static void scratch_free(WriterScratch *scratch) {
    const Allocator *allocator = scratch->body.allocator;
    Buffer *buffers[] = {&scratch->body, &scratch->compressed, &scratch->stored, &scratch->numbers};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffer_free(buffers[i]);
        *buffers[i] = (Buffer){.allocator = allocator};
    }
    codecs_free(&scratch->codecs);
    scratch->codecs = (Codecs){0};
}

static void free_encoders(ParquetWriter *writer) {
    for (size_t i = 0; i < writer->pager_capacity; i++)
        pager_free(&writer->pagers[i]);
    for (size_t i = 0; i < writer->helper_count; i++)
        scratch_free(&writer->helpers[i]);
    scratch_free(&writer->scratch);
    vector_free(&writer->sample);
    memory_release(writer->allocator, writer->pagers);
    memory_release(writer->allocator, writer->helpers);
    writer->pagers = NULL;
    writer->helpers = NULL;
    writer->pager_capacity = writer->helper_count = 0;
}

void parquet_writer_close(ParquetWriter *writer) {
    if (!writer)
        return;
    free_encoders(writer);
    for_each_buffer(writer, buffer_free);
    arena_free(&writer->arena);
    memory_release(writer->allocator, writer);
}

static size_t leaf_count(const ParquetWriter *writer) {
    return BUFFER_COUNT(&writer->leaves, WriterLeaf);
}

static icepin_status flush(ParquetWriter *writer, icepin_error *error) {
    Slice unsent = buffer_slice(&writer->unsent);
    buffer_clear(&writer->unsent);
    return unsent.size ? writer->sink.write(writer->sink.state, unsent.data, unsent.size, error)
                       : ICEPIN_OK;
}

static icepin_status emit(ParquetWriter *writer, Slice bytes, icepin_error *error) {
    writer->offset += bytes.size;
    if (bytes.size < LARGE_WRITE) {
        TRY(buffer_append(&writer->unsent, bytes.data, bytes.size, error));
        return writer->unsent.size < LARGE_WRITE ? ICEPIN_OK : flush(writer, error);
    }
    TRY(flush(writer, error));
    return writer->sink.write(writer->sink.state, bytes.data, bytes.size, error);
}

static icepin_status take_options(ParquetWriter *writer, const WriterOptions *options,
                                  icepin_error *error) {
    WriterOptions given = options ? *options : (WriterOptions){0};
    writer->options = (WriterOptions){
        .page_rows = given.page_rows ? given.page_rows : DEFAULT_PAGE_ROWS,
        .page_bytes = given.page_bytes ? given.page_bytes : DEFAULT_PAGE_BYTES,
        .for_lookups = given.for_lookups,
        .row_group_rows = given.row_group_rows ? given.row_group_rows : DEFAULT_ROW_GROUP_ROWS,
        .row_group_bytes = given.row_group_bytes ? given.row_group_bytes : DEFAULT_ROW_GROUP_BYTES,
        .expected_rows = given.expected_rows,
        .pool = given.pool,
        .seal_key = given.seal_key};
    size_t count = writer->schema->child_count;
    if (!given.columns)
        return ARENA_NEW(&writer->arena, writer->options.columns, count, error);
    return ARENA_COPY(&writer->arena, writer->options.columns, given.columns, count, error);
}

static icepin_status reserve_pagers(ParquetWriter *writer, icepin_error *error) {
    if (leaf_count(writer) <= writer->pager_capacity)
        return ICEPIN_OK;
    Pager *pagers;
    TRY(MEMORY_NEW(writer->allocator, pagers, leaf_count(writer), error));
    if (writer->pagers)
        memcpy(pagers, writer->pagers, writer->pager_capacity * sizeof *pagers);
    memory_release(writer->allocator, writer->pagers);
    writer->pagers = pagers;
    writer->pager_capacity = leaf_count(writer);
    return ICEPIN_OK;
}

static icepin_status reserve_helpers(ParquetWriter *writer, icepin_error *error) {
    Pool *pool = writer->options.pool;
    if (!pool || pool->width < 2 || writer->helpers)
        return ICEPIN_OK;
    TRY(MEMORY_NEW(writer->allocator, writer->helpers, pool->width - 1, error));
    writer->helper_count = pool->width - 1;
    Buffer empty = {.allocator = writer->allocator};
    for (size_t i = 0; i < writer->helper_count; i++)
        writer->helpers[i] =
            (WriterScratch){.body = empty, .compressed = empty, .stored = empty, .numbers = empty};
    return ICEPIN_OK;
}

static icepin_status start_group(ParquetWriter *writer, icepin_error *error) {
    const WriterLeaf *leaves = BUFFER_ITEMS(&writer->leaves, const WriterLeaf);
    TRY(reserve_pagers(writer, error));
    TRY(reserve_helpers(writer, error));
    for (size_t i = 0; i < leaf_count(writer); i++)
        TRY(pager_start(&writer->pagers[i], &leaves[i], writer->plans[i], writer->options.seal_key,
                        &writer->scratch, error));
    return ICEPIN_OK;
}

static icepin_status start_plans(ParquetWriter *writer, icepin_error *error) {
    const WriterLeaf *leaves = BUFFER_ITEMS(&writer->leaves, const WriterLeaf);
    TRY(ARENA_NEW(&writer->arena, writer->plans, leaf_count(writer), error));
    for (size_t i = 0; i < leaf_count(writer); i++)
        writer->plans[i] = page_plan_as_told(&writer->options, &leaves[i]);
    return ICEPIN_OK;
}

icepin_status parquet_writer_start(ParquetWriter *writer, const Field *schema,
                                   const WriterOptions *options, Sink sink, icepin_error *error) {
    writer->writing = false;
    writer->schema = schema;
    writer->sink = sink;
    writer->offset = writer->group_rows = writer->group_bytes = 0;
    vector_free(&writer->sample);
    arena_reset(&writer->arena);
    for_each_buffer(writer, buffer_clear);
    TRY(take_options(writer, options, error));
    TRY(writer_schema_list_leaves(schema, &writer->arena, &writer->leaves, error));
    TRY(start_plans(writer, error));
    if (writer->options.expected_rows >= ROWS_BETWEEN_SIZE_CHECKS)
        TRY(buffer_reserve(&writer->unsent, 2 * (size_t)LARGE_WRITE, error));
    TRY(emit(writer, slice_of(PARQUET_MAGIC), error));
    writer->writing = true;
    return ICEPIN_OK;
}

static icepin_status write_chunk(ParquetWriter *writer, ChunkWriter *chunk, icepin_error *error) {
    WrittenChunk written = {.metadata.start = writer->metadata.size,
                            .column_index.start = writer->column_indexes.size,
                            .offset_index.start = writer->offset_indexes.size};
    TRY(chunk_writer_put_metadata(chunk, writer->offset, &writer->metadata, error));
    chunk_stats_put_index(&chunk->stats, &writer->column_indexes);
    if (chunk->stats.has_index)
        seal_put_blank(writer->options.seal_key, &writer->column_indexes);
    chunk_writer_put_offset_index(chunk, writer->offset, &writer->offset_indexes);
    seal_put_blank(writer->options.seal_key, &writer->offset_indexes);
    TRY(buffer_status(&writer->column_indexes, error));
    TRY(buffer_status(&writer->offset_indexes, error));
    written.metadata.size = writer->metadata.size - written.metadata.start;
    written.column_index.size = writer->column_indexes.size - written.column_index.start;
    written.offset_index.size = writer->offset_indexes.size - written.offset_index.start;
    TRY(buffer_append(&writer->chunks, &written, sizeof written, error));
    chunk_writer_seal(chunk, writer->offset);
    TRY(emit(writer, buffer_slice(&chunk->dictionary_page), error));
    return emit(writer, buffer_slice(&chunk->pages), error);
}

/* Rows for every pager, or with no batch the end of their chunks. */
typedef struct BatchSlice {
    ParquetWriter *writer;
    const Vector *batch;
    size_t start;
    size_t count;
} BatchSlice;

static icepin_status feed_pager(void *state, size_t leaf, size_t worker, icepin_error *error) {
    const BatchSlice *feed = state;
    ParquetWriter *writer = feed->writer;
    Pager *pager = &writer->pagers[leaf];
    pager->chunk.scratch = worker ? &writer->helpers[worker - 1] : &writer->scratch;
    return feed->batch ? pager_write(pager, feed->batch, feed->start, feed->count, error)
                       : pager_finish(pager, error);
}

/* The leaves come by twice. Strings take longest and go in the first round, so that the threads
 * finish together. */
static icepin_status feed_in_rounds(void *state, size_t item, size_t worker, icepin_error *error) {
    const BatchSlice *feed = state;
    size_t count = leaf_count(feed->writer), leaf = item % count;
    bool is_long = type_is_variable(feed->writer->pagers[leaf].held.type);
    return is_long == (item < count) ? feed_pager(state, leaf, worker, error) : ICEPIN_OK;
}

static icepin_status feed_pagers(BatchSlice feed, icepin_error *error) {
    ParquetWriter *writer = feed.writer;
    if (writer->options.pool && feed.count * leaf_count(writer) >= FEWEST_SHARED_VALUES)
        return pool_for_each_among(writer->options.pool, writer->helper_count + 1,
                                   2 * leaf_count(writer), feed_in_rounds, &feed, error);
    for (size_t i = 0; i < leaf_count(writer); i++)
        TRY(feed_pager(&feed, i, 0, error));
    return ICEPIN_OK;
}

static icepin_status end_group(ParquetWriter *writer, icepin_error *error) {
    WrittenGroup group = {.offset = writer->offset, .row_count = writer->group_rows};
    TRY(feed_pagers((BatchSlice){writer, NULL, 0, writer->group_rows}, error));
    for (size_t i = 0; i < leaf_count(writer); i++) {
        Pager *pager = &writer->pagers[i];
        TRY(write_chunk(writer, &pager->chunk, error));
        group.uncompressed_size += pager->chunk.uncompressed_size;
    }
    group.size = writer->offset - group.offset;
    writer->group_rows = writer->group_bytes = 0;
    return buffer_append(&writer->groups, &group, sizeof group, error);
}

/* Adds rows that the row group has room for, and ends it if that fills it. */
static icepin_status write_rows(ParquetWriter *writer, const Vector *batch, size_t start,
                                size_t count, icepin_error *error) {
    if (writer->group_rows == 0)
        TRY(start_group(writer, error));
    TRY(feed_pagers((BatchSlice){writer, batch, start, count}, error));
    size_t bytes = 0;
    for (size_t i = 0; i < leaf_count(writer); i++) {
        const Pager *pager = &writer->pagers[i];
        bytes += pager->bytes + pager->chunk.pages.size + pager->chunk.dictionary.bytes.size;
    }
    size_t before = writer->group_rows;
    writer->group_rows += count;
    writer->group_bytes = bytes;
    for (size_t i = 0; before < ROWS_BETWEEN_SIZE_CHECKS &&
                       writer->group_rows >= ROWS_BETWEEN_SIZE_CHECKS && i < leaf_count(writer);
         i++)
        chunk_writer_presize(&writer->pagers[i].chunk, writer->options.expected_rows);
    bool full = writer->group_rows == writer->options.row_group_rows ||
                bytes >= writer->options.row_group_bytes;
    return full ? end_group(writer, error) : ICEPIN_OK;
}

/* Workers wait for each other after each step, so theirs are as long as the row group surely has
 * room for. */
static size_t rows_in_step(const ParquetWriter *writer, const Vector *batch) {
    if (!writer->options.pool)
        return ROWS_BETWEEN_SIZE_CHECKS;
    size_t row_bytes = vector_bytes(batch) / batch->length + 1;
    return MAX((writer->options.row_group_bytes - writer->group_bytes) / row_bytes,
               FEWEST_POOLED_ROWS);
}

/* Writes the first of the rows, and takes them off. */
static icepin_status write_step(ParquetWriter *writer, const Vector *batch, RowRange *rows,
                                icepin_error *error) {
    size_t room = writer->options.row_group_rows - writer->group_rows;
    size_t count = MIN(MIN(rows->end - rows->start, room), rows_in_step(writer, batch));
    rows->start += count;
    return write_rows(writer, batch, rows->start - count, count, error);
}

/* How many rows like these a plan wants: those of a large page, if the row group has so many. */
static size_t sample_rows(const ParquetWriter *writer, const Vector *batch) {
    const WriterOptions *options = &writer->options;
    size_t bytes = MIN(MIN(leaf_count(writer) * options->page_bytes, options->row_group_bytes),
                       LARGEST_SAMPLE);
    return MIN(MIN(options->page_rows, options->row_group_rows),
               bytes / (vector_bytes(batch) / batch->length + 1) + 1);
}

/* Plans the pages from the first of some rows, and then writes the rows that have waited. */
static icepin_status plan_pages(ParquetWriter *writer, const Vector *batch, RowRange rows,
                                icepin_error *error) {
    rows.end = MIN(rows.end, rows.start + sample_rows(writer, batch));
    TRY(reserve_pagers(writer, error));
    TRY(writer_plan_pages(BUFFER_ITEMS(&writer->leaves, const WriterLeaf), writer->pagers,
                          leaf_count(writer), &writer->options, batch, rows, &writer->scratch,
                          writer->plans, error));
    for (RowRange waiting = {0, writer->sample.length}; waiting.start < waiting.end;)
        TRY(write_step(writer, &writer->sample, &waiting, error));
    vector_free(&writer->sample);
    return ICEPIN_OK;
}

static icepin_status plan_from_sample(ParquetWriter *writer, icepin_error *error) {
    RowRange all = {0, writer->sample.length};
    return all.end > 0 ? plan_pages(writer, &writer->sample, all, error) : ICEPIN_OK;
}

/* Like write_step, at the start of a row group that is not planned yet. */
static icepin_status sample_step(ParquetWriter *writer, const Vector *batch, RowRange *rows,
                                 icepin_error *error) {
    Vector *sample = &writer->sample;
    size_t count = rows->end - rows->start;
    /* A few rows may hold nearly all the bytes of their batch, and a vector holds only 2 GiB. */
    if (count >= sample_rows(writer, batch) || vector_bytes(batch) > INT32_MAX / 2) {
        TRY(plan_pages(writer, batch, *rows, error));
        return write_step(writer, batch, rows, error);
    }
    if (sample->length == 0)
        TRY(vector_bind(sample, writer->schema, writer->allocator, error));
    TRY(vector_append_range(sample, batch, rows->start, count, error));
    rows->start = rows->end;
    return sample->length >= sample_rows(writer, sample) ? plan_from_sample(writer, error)
                                                         : ICEPIN_OK;
}

icepin_status parquet_writer_write(ParquetWriter *writer, const Vector *batch,
                                   icepin_error *error) {
    return parquet_writer_write_range(writer, batch, 0, batch->length, error);
}

icepin_status parquet_writer_write_range(ParquetWriter *writer, const Vector *batch, size_t start,
                                         size_t length, icepin_error *error) {
    assert(writer->writing);
    writer->writing = false;
    for (RowRange rows = {start, start + length}; rows.start < rows.end;) {
        bool needs_plan = writer->options.for_lookups && writer->group_rows == 0;
        TRY((needs_plan ? sample_step : write_step)(writer, batch, &rows, error));
    }
    writer->writing = true;
    return ICEPIN_OK;
}

uint64_t parquet_writer_size(const ParquetWriter *writer) {
    size_t waiting = writer->sample.length > 0 ? vector_bytes(&writer->sample) : 0;
    return writer->offset + writer->group_bytes + waiting;
}

static icepin_status end_last_group(ParquetWriter *writer, icepin_error *error) {
    TRY(plan_from_sample(writer, error));
    return writer->group_rows > 0 ? end_group(writer, error) : ICEPIN_OK;
}

icepin_status parquet_writer_rest(ParquetWriter *writer, icepin_error *error) {
    assert(writer->writing);
    writer->writing = false;
    TRY(end_last_group(writer, error));
    free_encoders(writer);
    writer->writing = true;
    return ICEPIN_OK;
}

/* Of a struct that fills `bytes`, and is the next thing to be written. */
static icepin_status seal_next(const ParquetWriter *writer, Buffer *bytes, icepin_error *error) {
    seal_put_blank(writer->options.seal_key, bytes);
    TRY(buffer_status(bytes, error));
    seal_fill(writer->options.seal_key, writer->offset, bytes->data, bytes->size);
    return ICEPIN_OK;
}

/* One filter serves all row groups, since it may hold more than a chunk does. */
static icepin_status write_bloom_filters(ParquetWriter *writer, icepin_error *error) {
    const WriterLeaf *leaves = BUFFER_ITEMS(&writer->leaves, const WriterLeaf);
    Buffer *bytes = &writer->scratch.body;
    TRY(ARENA_NEW(&writer->arena, writer->bloom_filters, leaf_count(writer), error));
    for (size_t i = 0; i < leaf_count(writer); i++) {
        Slice blocks = writer->options.columns[leaves[i].steps->child].bloom_filter;
        if (blocks.size == 0)
            continue;
        buffer_clear(bytes);
        ThriftWriter header = {.out = bytes};
        thrift_put_i32(&header, 1, (int32_t)blocks.size);
        for (int id = 2; id <= 4; id++) {
            ThriftWriter choice = thrift_put_struct(&header, id);
            thrift_put_empty_struct(&choice, 1); /* Split blocks, xxHash, and no compression. */
            thrift_put_stop(&choice);
        }
        thrift_put_stop(&header);
        TRY(seal_next(writer, bytes, error));
        writer->bloom_filters[i] = (BufferSpan){writer->offset, bytes->size + blocks.size};
        TRY(emit(writer, buffer_slice(bytes), error));
        TRY(emit(writer, blocks, error));
    }
    return ICEPIN_OK;
}

static void seal_page_index(const ParquetWriter *writer, Buffer *indexes, uint64_t offset,
                            BufferSpan span) {
    if (span.size > 0)
        seal_fill(writer->options.seal_key, offset + span.start, indexes->data + span.start,
                  span.size);
}

static icepin_status write_page_indexes(ParquetWriter *writer, icepin_error *error) {
    const WrittenChunk *chunks = BUFFER_ITEMS(&writer->chunks, const WrittenChunk);
    for (size_t i = 0; i < BUFFER_COUNT(&writer->chunks, WrittenChunk); i++) {
        seal_page_index(writer, &writer->column_indexes, writer->offset, chunks[i].column_index);
        seal_page_index(writer, &writer->offset_indexes,
                        writer->offset + writer->column_indexes.size, chunks[i].offset_index);
    }
    TRY(emit(writer, buffer_slice(&writer->column_indexes), error));
    return emit(writer, buffer_slice(&writer->offset_indexes), error);
}

/* The page indexes lie just before the footer, which starts at the writer's offset. */
static void put_chunk(const ParquetWriter *writer, const WrittenChunk *written,
                      BufferSpan bloom_filter, Buffer *out) {
    uint64_t offset_indexes = writer->offset - writer->offset_indexes.size;
    uint64_t column_indexes = offset_indexes - writer->column_indexes.size;
    ThriftWriter chunk = {.out = out};
    thrift_put_i64(&chunk, 2, 0); /* Required, but no longer used. */
    thrift_put_field(&chunk, 3, THRIFT_STRUCT);
    buffer_put(out, writer->metadata.data + written->metadata.start, written->metadata.size);
    ThriftWriter metadata = {out, CHUNK_METADATA_LAST_ID};
    if (bloom_filter.size > 0) {
        thrift_put_i64(&metadata, 14, bloom_filter.start);
        thrift_put_i32(&metadata, 15, (int32_t)bloom_filter.size);
    }
    thrift_put_stop(&metadata);
    thrift_put_i64(&chunk, 4, offset_indexes + written->offset_index.start);
    thrift_put_i32(&chunk, 5, (int32_t)written->offset_index.size);
    if (written->column_index.size > 0) {
        thrift_put_i64(&chunk, 6, column_indexes + written->column_index.start);
        thrift_put_i32(&chunk, 7, (int32_t)written->column_index.size);
    }
    thrift_put_stop(&chunk);
}

static void put_groups(const ParquetWriter *writer, ThriftWriter *footer) {
    const WrittenGroup *groups = BUFFER_ITEMS(&writer->groups, const WrittenGroup);
    const WrittenChunk *chunk = BUFFER_ITEMS(&writer->chunks, const WrittenChunk);
    size_t count = BUFFER_COUNT(&writer->groups, WrittenGroup);
    uint64_t row_count = 0;
    for (size_t i = 0; i < count; i++)
        row_count += groups[i].row_count;
    thrift_put_i64(footer, 3, row_count);
    thrift_put_list(footer, 4, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        ThriftWriter group = {.out = footer->out};
        thrift_put_list(&group, 1, THRIFT_STRUCT, leaf_count(writer));
        for (size_t j = 0; j < leaf_count(writer); j++)
            put_chunk(writer, chunk++, writer->bloom_filters[j], footer->out);
        thrift_put_i64(&group, 2, groups[i].uncompressed_size);
        thrift_put_i64(&group, 3, groups[i].row_count);
        thrift_put_i64(&group, 5, groups[i].offset);
        thrift_put_i64(&group, 6, groups[i].size);
        thrift_put_stop(&group);
    }
}

static void put_properties(const icepin_property *properties, size_t count, ThriftWriter *footer) {
    if (count > 0)
        thrift_put_list(footer, 5, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        ThriftWriter pair = {.out = footer->out};
        thrift_put_binary(&pair, 1, slice_of(properties[i].key));
        if (properties[i].value)
            thrift_put_binary(&pair, 2, slice_of(properties[i].value));
        thrift_put_stop(&pair);
    }
}

static void put_footer(const ParquetWriter *writer, const icepin_property *properties,
                       size_t property_count, Buffer *out) {
    ThriftWriter footer = {.out = out};
    thrift_put_i32(&footer, 1, 1); /* The version. */
    writer_schema_put(writer->schema, &footer, 2);
    put_groups(writer, &footer);
    put_properties(properties, property_count, &footer);
    thrift_put_binary(&footer, 6, slice_of("icepin version " ICEPIN_VERSION));
    thrift_put_list(&footer, 7, THRIFT_STRUCT, leaf_count(writer));
    for (size_t i = 0; i < leaf_count(writer); i++) {
        ThriftWriter order = {.out = out};
        thrift_put_empty_struct(&order, 1); /* Each column has the order of its type. */
        thrift_put_stop(&order);
    }
    thrift_put_stop(&footer);
}

icepin_status parquet_writer_finish(ParquetWriter *writer, const icepin_property *properties,
                                    size_t property_count, uint64_t *file_size,
                                    icepin_error *error) {
    assert(writer->writing);
    writer->writing = false;
    TRY(end_last_group(writer, error));
    TRY(write_bloom_filters(writer, error));
    TRY(write_page_indexes(writer, error));

    Buffer *footer = &writer->scratch.body;
    buffer_clear(footer);
    put_footer(writer, properties, property_count, footer);
    TRY(seal_next(writer, footer, error));
    if (footer->size > INT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED, "the Parquet file's footer would be over 2 GiB");
    buffer_put(footer, &(uint32_t){(uint32_t)footer->size}, sizeof(uint32_t));
    buffer_put_text(footer, PARQUET_MAGIC);
    TRY(buffer_status(footer, error));
    TRY(emit(writer, buffer_slice(footer), error));
    if (file_size)
        *file_size = writer->offset;
    return flush(writer, error);
}
