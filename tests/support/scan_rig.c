#include "support/scan_rig.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "parquet/writer.h"

static icepin_status put_bytes(void *state, const void *data, size_t size, icepin_error *error) {
    return buffer_append(state, data, size, error);
}

static void write_rows(const Field *schema, const Vector *texts, const Vector *batch, Buffer *out) {
    icepin_error error;
    ParquetWriter *writer;
    WriterColumn columns[] = {{0}, {.dictionary = texts}};
    WriterOptions options = {
        .page_rows = batch->length / 64, .row_group_rows = batch->length / 8, .columns = columns};
    assert_ok(parquet_writer_open(&system_allocator, &writer, &error));
    assert_ok(parquet_writer_start(writer, schema, &options, (Sink){put_bytes, out}, &error));
    assert_ok(parquet_writer_write(writer, batch, &error));
    assert_ok(parquet_writer_finish(writer, NULL, 0, &(uint64_t){0}, &error));
    parquet_writer_close(writer);
}

const char *numbered_file(Testbed *testbed, size_t row_count, size_t text_size) {
    Field fields[] = {{.name = "id", .id = 1, .required = true, .type.kind = TYPE_INT64},
                      {.name = "text", .id = 2, .required = true, .type.kind = TYPE_STRING}};
    Field given[] = {fields[0], {.name = "text", .required = true, .type.kind = TYPE_INT32}};
    Field schema = field_struct(fields, 2), given_schema = field_struct(given, 2);
    icepin_error error;
    Vector texts = {0}, batch = {0};
    Buffer file = {.allocator = &system_allocator};
    uint8_t *text;
    assert_ok(ARENA_NEW(&testbed->arena, text, text_size, &error));
    assert_ok(vector_bind(&texts, &fields[1], &system_allocator, &error));
    assert_ok(vector_append_value(
        &texts, (Value){.bytes = {memset(text, 'x', text_size), text_size}}, 1, &error));
    assert_ok(vector_bind(&batch, &given_schema, &system_allocator, &error));
    for (int64_t id = 0; id < (int64_t)row_count; id++)
        assert_ok(vector_append_value(&batch.children[0], (Value){.integer = id}, 1, &error));
    assert_ok(vector_append_value(&batch.children[1], (Value){0}, row_count, &error));
    assert_ok(vector_commit(&batch, NULL, row_count, &error));
    write_rows(&schema, &texts, &batch, &file);
    const char *path = testbed_write(testbed, "numbered.parquet", buffer_slice(&file));
    vector_free(&texts);
    vector_free(&batch);
    buffer_free(&file);
    return path;
}

static void *measured_reallocate(void *state, void *block, size_t size) {
    Rig *rig = state;
    rig->live_bytes -= malloc_usable_size(block);
    block = realloc(block, size);
    rig->live_bytes += malloc_usable_size(block);
    size_t live = atomic_load(&rig->live_bytes), peak = atomic_load(&rig->peak_bytes);
    while (live > peak && !atomic_compare_exchange_weak(&rig->peak_bytes, &peak, live))
        continue;
    return block;
}

static void *measured_allocate(void *state, size_t size) {
    return measured_reallocate(state, NULL, size);
}

static void measured_release(void *state, void *block) {
    ((Rig *)state)->live_bytes -= malloc_usable_size(block);
    free(block);
}

static icepin_status count_call(Rig *rig, icepin_error *error) {
    if (++rig->storage_calls == rig->failing_storage_call ||
        (rig->workers_fail && !pthread_equal(pthread_self(), rig->owner)))
        return FAIL(error, ICEPIN_IO_ERROR, RIG_FAILURE);
    return ICEPIN_OK;
}

static icepin_status open_file(void *state, const char *path, void **file, icepin_file_info *info,
                               icepin_error *error) {
    const icepin_storage *local = icepin_local_storage();
    TRY(count_call(state, error));
    TRY(local->open(local->state, path, file, info, error));
    ((Rig *)state)->open_files++;
    return ICEPIN_OK;
}

static icepin_status read_file(void *state, void *file, uint64_t offset, size_t size, void *out,
                               icepin_error *error) {
    const icepin_storage *local = icepin_local_storage();
    TRY(count_call(state, error));
    return local->read(local->state, file, offset, size, out, error);
}

static void close_file(void *state, void *file) {
    const icepin_storage *local = icepin_local_storage();
    ((Rig *)state)->open_files--;
    local->close(local->state, file);
}

static bool is_cancelled(void *state) {
    Rig *rig = state;
    return ++rig->polls >= rig->cancelling_poll && rig->cancelling_poll > 0;
}

icepin_status rig_open(Rig *rig, const char *source, icepin_error *error) {
    Allocator measuring = {sizeof measuring, rig, measured_allocate, measured_reallocate,
                           measured_release};
    icepin_storage storage = *icepin_local_storage();
    storage.state = rig;
    storage.open = open_file;
    storage.read = read_file;
    storage.close = close_file;
    icepin_context_options options = {.struct_size = sizeof options,
                                      .allocator = rig->allocator ? rig->allocator : &measuring,
                                      .storage = &storage,
                                      .threads = rig->threads,
                                      .cache_bytes = rig->cache_bytes,
                                      .callback_state = rig,
                                      .is_cancelled = is_cancelled};
    rig->owner = pthread_self();
    TRY(icepin_context_open(&options, &rig->context, error));
    icepin_table_options opening = {sizeof opening, .schema_resolution = rig->resolution};
    return icepin_table_open(rig->context, source, &opening, &rig->table, error);
}

void rig_close(Rig *rig) {
    icepin_table_close(rig->table);
    icepin_context_close(rig->context);
    assert_int_equal(rig->live_bytes, 0);
    assert_int_equal(rig->open_files, 0);
}

void rig_wait_for_workers(Rig *rig) {
    Pool *pool = &rig->context->pool;
    for (bool is_quiet = false; !is_quiet; usleep(100)) {
        pthread_mutex_lock(&pool->mutex);
        is_quiet = !pool->queue && pool->idle == pool->started;
        pthread_mutex_unlock(&pool->mutex);
    }
}

static uint64_t hash_of(uint64_t id) {
    return random_next(&id);
}

icepin_status tally_batch(Tally *tally, icepin_error *error) {
    struct ArrowArray batch;
    TRY(icepin_stream_error(&tally->stream, tally->stream.get_next(&tally->stream, &batch), error));
    tally->ended = !batch.release;
    if (tally->ended)
        return ICEPIN_OK;
    const int64_t *ids = batch.children[0]->buffers[1];
    for (int64_t i = 0; i < batch.length; i++, tally->rows++) {
        tally->first = tally->rows ? tally->first : ids[i];
        tally->breaks += tally->rows && ids[i] != tally->last + 1;
        tally->last = ids[i];
        tally->sum += hash_of((uint64_t)ids[i]);
    }
    batch.release(&batch);
    return ICEPIN_OK;
}

icepin_status tally_rest(Tally *tally, icepin_error *error) {
    icepin_status status = ICEPIN_OK;
    while (status == ICEPIN_OK && !tally->ended)
        status = tally_batch(tally, error);
    tally->stream.release(&tally->stream);
    return status;
}

void tally_check(const Tally *tally, uint64_t first, uint64_t end, bool ordered) {
    uint64_t sum = 0;
    for (uint64_t id = first; id < end; id++)
        sum += hash_of(id);
    assert_int_equal(tally->rows, end - first);
    assert_int_equal(tally->sum, sum);
    assert_true(!ordered || tally->breaks == 0);
}
