#include "write/data_writer.h"

#include <stdlib.h>

enum {
    MOST_WAITING_BYTES = 128 << 20,
    USUAL_ROW_GROUP = 128 << 20,
    GATHERED_BYTES = 4 << 20,
    MOST_WRITING_AT_ONCE = 16 /* Each holds a row group. */
};

/* The waiting rows of one partition. */
typedef struct PartitionRows {
    uint32_t partition;
    uint32_t start; /* In the round's `rows`. */
    uint32_t count;
    DataFile *open; /* NULL if its file begins and ends in this round. */
} PartitionRows;

typedef struct FlushRound {
    DataWriter *writer;
    bool is_last;
    Arena arena;
    uint32_t *rows;        /* The waiting ones, partition by partition. */
    PartitionRows *shares; /* From the largest down. */
    size_t share_count;
    size_t chosen_count;
} FlushRound;

icepin_status data_writer_init(DataWriter *writer, icepin_context *context,
                               const LoadedTable *table, const Field *schema, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    *writer = (DataWriter){.arena.allocator = allocator,
                           .most_waiting_bytes = MOST_WAITING_BYTES,
                           .numbers.allocator = allocator};
    TRY(data_files_init(&writer->files, context, table, schema, error));
    TRY(partitioner_init(&writer->partitioner, writer->files.spec, schema, &writer->arena, error));
    TRY(ARENA_NEW(&writer->arena, writer->gathered, MOST_WRITING_AT_ONCE, error));
    writer->open->partition.folder = "";
    return vector_bind(&writer->waiting, schema, allocator, error);
}

void data_writer_keep_within(DataWriter *writer, size_t memory) {
    size_t *row_group_bytes = &writer->files.options.row_group_bytes;
    writer->most_waiting_bytes = MIN(writer->most_waiting_bytes, memory / 16);
    *row_group_bytes = MIN(*row_group_bytes ? *row_group_bytes : USUAL_ROW_GROUP, memory / 8);
}

void data_writer_close(DataWriter *writer, icepin_status outcome) {
    for (size_t i = 0; i < DATA_WRITER_OPEN_FILES; i++)
        data_file_close(&writer->open[i]);
    if (outcome != ICEPIN_OK && outcome != ICEPIN_OUTCOME_UNKNOWN)
        data_files_discard(&writer->files);
    for (size_t i = 0; writer->gathered && i < MOST_WRITING_AT_ONCE; i++)
        vector_free(&writer->gathered[i]);
    vector_free(&writer->waiting);
    buffer_free(&writer->numbers);
    partitioner_free(&writer->partitioner);
    data_files_free(&writer->files);
    arena_free(&writer->arena);
}

static int compare_shares(const void *left, const void *right) {
    const PartitionRows *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->partition, b->partition);
}

static icepin_status group_rows(FlushRound *round, icepin_error *error) {
    const DataWriter *writer = round->writer;
    const uint32_t *numbers = BUFFER_ITEMS(&writer->numbers, uint32_t);
    size_t partitions = writer->partitioner.keys.count, rows = writer->waiting.length;
    TRY(ARENA_NEW(&round->arena, round->shares, partitions, error));
    TRY(ARENA_NEW(&round->arena, round->rows, rows, error));
    PartitionRows *shares = round->shares;
    for (size_t row = 0; row < rows; row++)
        shares[numbers[row]].count++;
    for (uint32_t i = 0, end = 0; i < partitions; i++) {
        shares[i].partition = i;
        shares[i].start = end += shares[i].count;
    }
    for (size_t row = rows; row-- > 0;)
        round->rows[--shares[numbers[row]].start] = (uint32_t)row;
    for (size_t i = 0; i < partitions; i++)
        if (shares[i].count > 0)
            shares[round->share_count++] = shares[i];
    qsort(shares, round->share_count, sizeof *shares, compare_shares);
    for (size_t chosen = 0; chosen < (round->is_last ? rows : (rows + 1) / 2);)
        chosen += shares[round->chosen_count++].count;
    return ICEPIN_OK;
}

/* Gives each chosen partition the file that it has open. The largest of the others take the places
 * that are free, and then those of partitions that have no turn. */
static icepin_status assign_files(FlushRound *round, icepin_error *error) {
    DataWriter *writer = round->writer;
    bool is_taken[DATA_WRITER_OPEN_FILES] = {0};
    for (size_t place = 0; place < DATA_WRITER_OPEN_FILES; place++) {
        for (size_t i = 0; writer->open[place].path && i < round->chosen_count; i++) {
            if (round->shares[i].partition == writer->open_partitions[place]) {
                round->shares[i].open = &writer->open[place];
                is_taken[place] = true;
            }
        }
    }
    PartitionRows *next = round->shares, *end = next + (round->is_last ? 0 : round->chosen_count);
    for (size_t turn = 0; turn < 2 * (size_t)DATA_WRITER_OPEN_FILES; turn++) {
        size_t place = turn % DATA_WRITER_OPEN_FILES;
        while (next < end && next->open)
            next++;
        if (next == end || is_taken[place] || (turn == place && writer->open[place].path))
            continue;
        TRY(data_file_finish(&writer->files, &writer->open[place], error));
        next->open = &writer->open[place];
        writer->open_partitions[place] = next->partition;
        is_taken[place] = true;
    }
    return ICEPIN_OK;
}

static icepin_status write_gathered(const FlushRound *round, const PartitionRows *share,
                                    Vector *gathered, DataFile *file, icepin_error *error) {
    DataWriter *writer = round->writer;
    const Vector *waiting = &writer->waiting;
    size_t step = GATHERED_BYTES / (vector_bytes(waiting) / waiting->length + 1) + 1;
    for (size_t done = 0; done < share->count; done += step) {
        TRY(context_check_cancelled(writer->files.context, error));
        TRY(vector_bind(gathered, waiting->field, writer->arena.allocator, error));
        TRY(vector_append_rows(gathered, waiting, round->rows + share->start + done,
                               MIN(step, share->count - done), error));
        TRY(data_file_write(&writer->files, file, gathered, error));
    }
    return ICEPIN_OK;
}

static icepin_status write_share(void *state, size_t item, size_t worker, icepin_error *error) {
    const FlushRound *round = state;
    DataWriter *writer = round->writer;
    const PartitionRows *share = &round->shares[item];
    SCOPED(data_file_close) DataFile passing = {0};
    DataFile *file = share->open ? share->open : &passing;
    file->partition = BUFFER_ITEMS(&writer->partitioner.partitions, Partition)[share->partition];
    TRY(write_gathered(round, share, &writer->gathered[worker], file, error));
    return share->open && !round->is_last && file->path
               ? parquet_writer_rest(file->writer, error)
               : data_file_finish(&writer->files, file, error);
}

static icepin_status keep_unchosen(const FlushRound *round, icepin_error *error) {
    DataWriter *writer = round->writer;
    SCOPED(vector_free) Vector kept = {0};
    buffer_clear(&writer->numbers);
    TRY(vector_bind(&kept, writer->waiting.field, writer->arena.allocator, error));
    for (size_t i = round->chosen_count; i < round->share_count; i++) {
        const PartitionRows *share = &round->shares[i];
        TRY(vector_append_rows(&kept, &writer->waiting, round->rows + share->start, share->count,
                               error));
        for (size_t row = 0; row < share->count; row++)
            buffer_put(&writer->numbers, &share->partition, sizeof share->partition);
    }
    vector_swap(&kept, &writer->waiting);
    return buffer_status(&writer->numbers, error);
}

static icepin_status write_largest(DataWriter *writer, bool is_last, icepin_error *error) {
    FlushRound round = {writer, is_last, {.allocator = writer->arena.allocator}};
    icepin_status status;
    TRY_OR_DONE(group_rows(&round, error));
    TRY_OR_DONE(assign_files(&round, error));
    TRY_OR_DONE(pool_for_each_among(&writer->files.context->pool, MOST_WRITING_AT_ONCE,
                                    round.chosen_count, write_share, &round, error));
    status = keep_unchosen(&round, error);
done:
    arena_free(&round.arena);
    return status;
}

icepin_status data_writer_write(DataWriter *writer, const Vector *batch, icepin_error *error) {
    TRY(context_check_cancelled(writer->files.context, error));
    if (writer->files.spec->field_count == 0)
        return data_file_write(&writer->files, writer->open, batch, error);
    TRY(partitioner_assign(&writer->partitioner, batch, &writer->numbers, error));
    TRY(vector_append_range(&writer->waiting, batch, 0, batch->length, error));
    while (writer->waiting.length > 0 &&
           vector_bytes(&writer->waiting) + 2 * writer->numbers.size >= writer->most_waiting_bytes)
        TRY(write_largest(writer, false, error));
    return ICEPIN_OK;
}

icepin_status data_writer_flush(DataWriter *writer, icepin_error *error) {
    if (writer->waiting.length > 0)
        TRY(write_largest(writer, true, error));
    for (size_t i = 0; i < DATA_WRITER_OPEN_FILES; i++)
        TRY(data_file_finish(&writer->files, &writer->open[i], error));
    return ICEPIN_OK;
}
