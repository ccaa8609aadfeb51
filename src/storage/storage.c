#include "storage/storage.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/hash.h"
#include "storage/confine.h"
#include "storage/local.h"
#include "storage/object/object.h"
#include "storage/path.h"
#include "storage/remote.h"
#include "storage/settings.h"

static const icepin_storage *storage_of(const icepin_context *context) {
    return context->storage.open ? &context->storage : icepin_local_storage();
}

static bool is_in_store(const icepin_context *context, const char *path) {
    return !context->storage.open && path_object(path, &(ObjectPath){0});
}

bool storage_is_remote(const icepin_context *context, const char *path) {
    const icepin_storage *own = &context->storage;
    return own->is_remote ? own->is_remote(own->state, path) : is_in_store(context, path);
}

Pool *storage_pool(icepin_context *context, const char *path) {
    return storage_is_remote(context, path) ? &context->waiters : &context->pool;
}

/* A store's files are opened by remote_open, and created by object_create. */
static icepin_storage storage_for(icepin_context *context, const char *path) {
    if (!is_in_store(context, path))
        return *storage_of(context);
    return (icepin_storage){.state = context,
                            .stat = object_stat,
                            .list = object_list,
                            .write = object_write,
                            .finish = object_finish,
                            .abandon = object_abandon,
                            .remove = object_remove};
}

/* Fails unless the context may touch the path, and has a storage for it. */
static icepin_status admit(const icepin_context *context, const char *path, bool changes,
                           icepin_error *error) {
    TRY(changes ? confine_check_change(context, path, error) : confine_check(context, path, error));
    bool is_served = context->storage.open || is_in_store(context, path);
    return is_served ? ICEPIN_OK : local_check_path(path, context->front_end, error);
}

icepin_status input_open(Io io, const char *path, Input *out, icepin_error *error) {
    const icepin_storage *storage = storage_of(io.context);
    icepin_file_info info = {0};
    Input input = {io, .path = path};
    *out = (Input){0};
    TRY(admit(io.context, path, false, error));
    if (storage_is_remote(io.context, path)) {
        TRY(remote_open(io, path, &input.remote, &info, error));
    } else {
        TRY(storage->open(storage->state, path, &input.file, &info, error));
        input.storage = storage;
    }
    input.size = info.size;
    input.version = file_version(info);
    input.modified_ms = info.modified_ms;
    *out = input;
    return ICEPIN_OK;
}

icepin_status input_read(const Input *input, uint64_t offset, uint64_t size, Buffer *out,
                         icepin_error *error) {
    if (offset > input->size || size > input->size - offset)
        return FAIL(error, ICEPIN_CORRUPT,
                    "%s is truncated or damaged: it has %" PRIu64 " bytes, but %" PRIu64
                    " are expected at offset %" PRIu64,
                    input->path, input->size, size, offset);
    buffer_clear(out);
    TRY(buffer_reserve(out, size, error));
    if (size == 0)
        return ICEPIN_OK;
    if (input->content)
        return buffer_append(out, input->content + offset, size, error);
    if (input->remote) {
        TRY(remote_read(input, offset, size, out->data, error));
    } else {
        io_count_request(input->io, size);
        TRY(input->storage->read(input->storage->state, input->file, offset, size, out->data,
                                 error));
    }
    out->size = size;
    return ICEPIN_OK;
}

icepin_status input_crc32(const Input *input, ByteRange range, uint32_t *crc, icepin_error *error) {
    SCOPED(buffer_free) Buffer bytes = {.allocator = &input->io.context->allocator};
    uint64_t step = input->remote ? 8 << 20 : 1 << 20; /* A remote read is a round trip. */
    for (uint64_t done = 0; done < range.size; done += bytes.size) {
        TRY(context_check_cancelled(input->io.context, error));
        TRY(input_read(input, range.offset + done, MIN(range.size - done, step), &bytes, error));
        *crc = hash_crc32(*crc, buffer_slice(&bytes));
    }
    return ICEPIN_OK;
}

icepin_status input_cache(const Input *input, CacheLoad load, uint64_t part, void *load_state,
                          CacheEntry **out, icepin_error *error) {
    CacheKey key = {load, input->path, input->version, part, input->io.in_passing};
    return cache_pin(&input->io.context->cache, key, load_state, out, error);
}

bool input_has_cached(const Input *input, CacheLoad load, uint64_t part) {
    return cache_has(&input->io.context->cache,
                     (CacheKey){load, input->path, input->version, part});
}

bool input_has_mark(const Input *input, const char *name) {
    return input->storage && input->storage->open == icepin_local_storage()->open &&
           local_has_mark(input->file, name);
}

void input_close(Input *input) {
    if (input->remote)
        remote_close(input);
    else if (input->storage)
        input->storage->close(input->storage->state, input->file);
    *input = (Input){0};
}

typedef struct OpenAhead {
    Io io;
    const char *const *paths;
} OpenAhead;

static icepin_status open_ahead(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const OpenAhead *ahead = state;
    Input input;
    TRY(context_check_cancelled(ahead->io.context, error));
    if (input_open(ahead->io, ahead->paths[item], &input, error) == ICEPIN_OK)
        input_close(&input);
    return ICEPIN_OK;
}

icepin_status storage_open_ahead(Io io, const char *const *paths, size_t count,
                                 icepin_error *error) {
    Pool *pool = &io.context->waiters;
    return pool_for_each(pool, pool->width > 1 ? count : 0, open_ahead, &(OpenAhead){io, paths},
                         error);
}

icepin_status storage_read_file(Io io, const char *path, Buffer *out, icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    io.files_change = io.files_change || !path_is_unique(path);
    io.in_passing = true;
    TRY(input_open(io, path, &input, error));
    TRY(error_in(
        limit_check(&io.context->limits, LIMIT_METADATA_BYTES, "the file has", input.size, error),
        path, error));
    return input_read(&input, 0, input.size, out, error);
}

static bool writes_locally(const icepin_storage *storage) {
    return storage->create == icepin_local_storage()->create;
}

icepin_status output_create(icepin_context *context, const char *path, WriteMode mode, Output *out,
                            icepin_error *error) {
    icepin_storage storage = storage_for(context, path);
    *out = (Output){0};
    TRY(admit(context, path, true, error));
    if (!storage.create)
        TRY(object_create(context, path, mode, &out->file, error));
    else if (writes_locally(&storage))
        TRY(local_create_with(&context->allocator, path, &out->file, error));
    else
        TRY(storage.create(storage.state, path, &out->file, error));
    out->storage = storage;
    out->mode = mode;
    return ICEPIN_OK;
}

static icepin_status output_write(void *state, const void *data, size_t size, icepin_error *error) {
    Output *output = state;
    return output->storage.write(output->storage.state, output->file, data, size, error);
}

Sink output_sink(Output *output) {
    return (Sink){output_write, output};
}

bool output_send(Output *output) {
    bool is_local = writes_locally(&output->storage);
    if (is_local)
        local_send(output->file);
    return is_local;
}

void output_mark(Output *output, const char *name) {
    if (writes_locally(&output->storage))
        local_mark(output->file, name);
}

icepin_status output_finish(Output *output, icepin_error *error) {
    Output open = *output;
    *output = (Output){0};
    return open.storage.finish(open.storage.state, open.file, open.mode == WRITE_IF_ABSENT, error);
}

void output_close(Output *output) {
    if (output->storage.abandon)
        output->storage.abandon(output->storage.state, output->file);
    *output = (Output){0};
}

icepin_status storage_write_file(icepin_context *context, const char *path, Slice content,
                                 WriteMode mode, icepin_error *error) {
    SCOPED(output_close) Output output = {0};
    TRY(output_create(context, path, mode, &output, error));
    TRY(output_write(&output, content.data, content.size, error));
    return output_finish(&output, error);
}

icepin_status storage_stat_changed(Io io, const char *path, icepin_file_info *out,
                                   int64_t *changed_ms, icepin_error *error) {
    icepin_storage storage = storage_for(io.context, path);
    TRY(admit(io.context, path, false, error));
    io_count_request(io, 0);
    *out = (icepin_file_info){0};
    if (storage.stat == icepin_local_storage()->stat)
        return local_stat_changed(path, out, changed_ms, error);
    TRY(storage.stat(storage.state, path, out, error));
    *changed_ms = out->modified_ms;
    return ICEPIN_OK;
}

icepin_status storage_stat(Io io, const char *path, icepin_file_info *out, icepin_error *error) {
    return storage_stat_changed(io, path, out, &(int64_t){0}, error);
}

typedef struct ListingBuilder {
    Arena *arena;
    Buffer entries;
} ListingBuilder;

static icepin_status collect(void *state, const char *name, bool is_folder, icepin_error *error) {
    ListingBuilder *builder = state;
    FolderEntry entry = {.is_folder = is_folder};
    TRY(arena_text(builder->arena, name, &entry.name, error));
    return buffer_append(&builder->entries, &entry, sizeof entry, error);
}

int folder_entry_compare(const void *a, const void *b) {
    return strcmp(((const FolderEntry *)a)->name, ((const FolderEntry *)b)->name);
}

bool storage_can_list(const icepin_context *context, const char *path) {
    const Slice ending = slice_of("--table-s3");
    ObjectPath object;
    return context->storage.open || !path_object(path, &object) || object.kind != STORE_S3 ||
           object.bucket.size < ending.size ||
           !slice_equal(slice_after(object.bucket, object.bucket.size - ending.size), ending);
}

bool storage_can_list_now(icepin_context *context, const char *folder) {
    return storage_can_list(context, folder) &&
           !(is_in_store(context, folder) && confine_check(context, folder, NULL) == ICEPIN_OK &&
             object_signer_refuses_listing(context, folder));
}

icepin_status storage_visit(Io io, const char *folder, icepin_list_callback callback, void *state,
                            icepin_error *error) {
    icepin_storage storage = storage_for(io.context, folder);
    TRY(admit(io.context, folder, false, error));
    io_count_request(io, 0);
    icepin_status status = storage.list(storage.state, folder, callback, state, error);
    return status == ICEPIN_NOT_FOUND ? ICEPIN_OK : status;
}

/* A store may name a folder on two pages, and may have a file of the same name. */
static int compare_fully(const void *a, const void *b) {
    int order = folder_entry_compare(a, b);
    return order ? order
                 : ((const FolderEntry *)a)->is_folder - ((const FolderEntry *)b)->is_folder;
}

icepin_status storage_list(Io io, const char *folder, Arena *arena, Listing *out,
                           icepin_error *error) {
    ListingBuilder builder = {arena, {.allocator = arena->allocator}};
    icepin_status status = storage_visit(io, folder, collect, &builder, error);
    out->count = BUFFER_COUNT(&builder.entries, FolderEntry);
    if (status == ICEPIN_OK)
        status = ARENA_COPY(arena, out->entries, builder.entries.data, out->count, error);
    if (status == ICEPIN_OK)
        out->count = sort_unique(out->entries, out->count, sizeof *out->entries, compare_fully);
    buffer_free(&builder.entries);
    return status;
}

const char *storage_keeps_files(icepin_context *context, const char *path) {
    ObjectPath object;
    bool is_on_s3 = !context->storage.open && path_object(path, &object) && object.kind == STORE_S3;
    return is_on_s3 ? storage_settings_against_deletes(context, path) : NULL;
}

static icepin_status check_removable(icepin_context *context, const char *path,
                                     icepin_error *error) {
    const char *setting = storage_keeps_files(context, path);
    if (setting)
        return FAIL(error, ICEPIN_ACCESS_DENIED, "%s is not deleted, because of the setting %s",
                    path, setting);
    return admit(context, path, true, error);
}

void storage_discard(icepin_context *context, const char *path) {
    icepin_error error;
    if (storage_remove(context, path, &error) != ICEPIN_OK)
        context_warn(context, "a file that is of no more use was left behind: %s", error.message);
}

icepin_status storage_remove(icepin_context *context, const char *path, icepin_error *error) {
    icepin_storage storage = storage_for(context, path);
    TRY(check_removable(context, path, error));
    icepin_status status = storage.remove(storage.state, path, error);
    return status == ICEPIN_NOT_FOUND ? ICEPIN_OK : status;
}

icepin_status storage_sync_removal(icepin_context *context, const char *path, icepin_error *error) {
    bool is_ours = !context->storage.open && path_local(path);
    return is_ours ? local_sync_removal(path_local(path), error) : ICEPIN_OK;
}

icepin_status storage_resolve(icepin_context *context, const char *path, Arena *arena,
                              const char **out, icepin_error *error) {
    char resolved[PATH_MAX];
    TRY(confine_check(context, path, error));
    if (context->storage.open || !path_local(path))
        return path_absolute(arena, path, out, error);
    if (!realpath(path_local(path), resolved))
        return FAIL(error, ICEPIN_IO_ERROR, "cannot resolve %s: %s", path, strerror(errno));
    return arena_text(arena, resolved, out, error);
}

icepin_status storage_remove_all(icepin_context *context, const char *const *paths, size_t count,
                                 icepin_error *error) {
    size_t allowed = 0; /* So many, from the first on, may be deleted. */
    for (size_t done = 0, step; done < count; done += step) {
        allowed = MAX(allowed, done);
        while (allowed < count && is_in_store(context, paths[allowed]))
            TRY(check_removable(context, paths[allowed++], error));
        step = 1;
        TRY(allowed > done ? object_remove_some(context, paths + done, allowed - done, &step, error)
                           : storage_remove(context, paths[done], error));
    }
    return ICEPIN_OK;
}
