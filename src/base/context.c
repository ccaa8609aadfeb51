#include "base/context.h"

#include <stdio.h>

#include "base/machine.h"

enum { MOST_THREADS = 1024, WAITING_THREADS = 32 };

const char *icepin_version(void) {
    return ICEPIN_VERSION;
}

static size_t default_cache_bytes(void) {
    size_t share = machine_memory_share();
    return MIN(share, (size_t)4 << 30);
}

static icepin_status copy_interfaces(const icepin_context_options *options, Allocator *allocator,
                                     icepin_storage *storage, icepin_error *error) {
    const Allocator *chosen = options->allocator ? options->allocator : &system_allocator;
    TRY(options_copy(allocator, sizeof *allocator, chosen, error));
    if (!allocator->allocate || !allocator->reallocate || !allocator->release)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the allocator lacks one of its functions");
    TRY(options_copy(storage, sizeof *storage, options->storage, error));
    bool whole = storage->stat && storage->list && storage->open && storage->read &&
                 storage->close && storage->create && storage->write && storage->finish &&
                 storage->abandon && storage->remove &&
                 (!storage->is_remote || (storage->read_tail && storage->read_range));
    if (options->storage && !whole)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the storage lacks one of its functions");
    return ICEPIN_OK;
}

static icepin_status keep_texts(icepin_context *context, icepin_error *error) {
    icepin_context_options *options = &context->options;
    const char **folders;
    TRY(properties_copy(options->properties, options->property_count, &context->arena,
                        &context->properties, error));
    TRY(ARENA_NEW(&context->arena, folders, options->allowed_folder_count, error));
    for (size_t i = 0; i < options->allowed_folder_count; i++) {
        const char *folder = options->allowed_folders ? options->allowed_folders[i] : NULL;
        if (!folder || !*folder)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "an allowed folder has an empty name");
        TRY(arena_text(&context->arena, folder, &folders[i], error));
    }
    options->allowed_folders = folders;
    return arena_text(&context->arena, options->disk_cache_folder, &options->disk_cache_folder,
                      error);
}

static icepin_status set_up(icepin_context *context, icepin_error *error) {
    size_t threads = context->options.threads, width = threads ? threads : machine_cores();
    TRY(pool_init(&context->pool, width, &context->arena, error));
    TRY(pool_init(&context->waiters, threads == 1 ? 1 : MAX(width, WAITING_THREADS),
                  &context->arena, error));
    TRY(keep_texts(context, error));
    TRY(front_end_parse(context->properties, &context->front_end, error));
    return limits_parse(context->properties, context->front_end, &context->limits, error);
}

icepin_status icepin_context_open(const icepin_context_options *options, icepin_context **out,
                                  icepin_error *error) {
    *out = NULL;
    icepin_context_options chosen;
    Allocator allocator;
    icepin_storage storage;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(copy_interfaces(&chosen, &allocator, &storage, error));
    if (chosen.threads > MOST_THREADS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%zu threads are more than the limit of %d",
                    chosen.threads, MOST_THREADS);
    if (chosen.disk_cache_folder && !*chosen.disk_cache_folder)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the disk cache's folder has an empty name");
    for (size_t i = 0; i < chosen.property_count; i++)
        TRY(property_check(chosen.properties ? &chosen.properties[i] : NULL, false, error));

    icepin_context *context;
    TRY(MEMORY_NEW(&allocator, context, 1, error));
    *context = (icepin_context){.references = 1,
                                .allocator = allocator,
                                .storage = storage,
                                .options = chosen,
                                .arena.allocator = &context->allocator,
                                .storage_mutex = PTHREAD_MUTEX_INITIALIZER};
    cache_init(&context->cache, &context->allocator,
               chosen.cache_bytes ? chosen.cache_bytes : default_cache_bytes());
    icepin_status status = set_up(context, error);
    if (status == ICEPIN_OK)
        *out = context;
    else
        icepin_context_close(context);
    return status;
}

icepin_status context_open_child(icepin_context *parent, icepin_context **out,
                                 icepin_error *error) {
    TRY(MEMORY_NEW(&parent->allocator, *out, 1, error));
    icepin_context *child = *out;
    *child = (icepin_context){.references = 1,
                              .parent = context_retain(parent),
                              .allocator = parent->allocator,
                              .storage = parent->storage,
                              .options = parent->options,
                              .arena.allocator = &child->allocator,
                              .properties = parent->properties,
                              .front_end = parent->front_end,
                              .limits = parent->limits,
                              .storage_mutex = PTHREAD_MUTEX_INITIALIZER};
    child->options.disk_cache_folder = NULL;
    pool_init_borrowed(&child->pool, &parent->pool);
    pool_init_borrowed(&child->waiters, &parent->waiters);
    cache_init_borrowed(&child->cache, &parent->cache);
    return ICEPIN_OK;
}

icepin_context *context_retain(icepin_context *context) {
    context->references++;
    return context;
}

static void context_free(icepin_context *context) {
    pool_free(&context->pool);
    pool_free(&context->waiters);
    cache_free(&context->cache);
    if (context->storage_free)
        context->storage_free(context->storage_state);
    arena_free(&context->arena);
    Allocator allocator = context->allocator;
    memory_release(&allocator, context);
}

void icepin_context_close(icepin_context *context) {
    for (icepin_context *parent; context && --context->references == 0; context = parent) {
        parent = context->parent;
        context_free(context);
    }
}

void context_warn(icepin_context *context, const char *format, ...) {
    if (!context->options.warn)
        return;
    char message[sizeof(icepin_error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    context->options.warn(context->options.callback_state, message);
}

void context_progress(icepin_context *context, const char *activity, uint64_t done,
                      uint64_t total) {
    if (context->options.progress)
        context->options.progress(context->options.callback_state, activity, done, total);
}

icepin_status context_check_cancelled(icepin_context *context, icepin_error *error) {
    const icepin_context_options *options = &context->options;
    if (options->is_cancelled && options->is_cancelled(options->callback_state))
        return FAIL(error, ICEPIN_CANCELLED, "cancelled");
    return ICEPIN_OK;
}
