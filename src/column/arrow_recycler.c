#include "column/arrow_recycler.h"

#include "base/context.h"

enum {
    SMALLEST_KEPT = 4096, /* Below a page, the allocator does as well, and without our lock. */
    SIZE_CLASS_COUNT = 65,
    CLASSES_SEARCHED = 3,
    SPARES_SEARCHED = 8 /* In each free list. */
};

/* It lies at the start of the memory that it describes. */
typedef struct Spare {
    struct Spare *next;
    size_t capacity;
} Spare;

struct Recycler {
    atomic_size_t references;
    icepin_context *context;
    pthread_mutex_t mutex;
    size_t limit;
    size_t bytes;
    Spare *free_lists[SIZE_CLASS_COUNT]; /* By the bit width of the capacity, the newest first. */
};

icepin_status recycler_open(icepin_context *context, size_t limit, Recycler **out,
                            icepin_error *error) {
    TRY(MEMORY_NEW(&context->allocator, *out, 1, error));
    **out = (Recycler){.references = 1,
                       .context = context_retain(context),
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .limit = limit};
    return ICEPIN_OK;
}

const Allocator *recycler_allocator(const Recycler *recycler) {
    return &recycler->context->allocator;
}

static void free_spares(Recycler *recycler) {
    for (size_t i = 0; i < SIZE_CLASS_COUNT; i++) {
        while (recycler->free_lists[i]) {
            Spare *spare = recycler->free_lists[i];
            recycler->free_lists[i] = spare->next;
            memory_release(recycler_allocator(recycler), spare);
        }
    }
    recycler->bytes = 0;
}

void recycler_close(Recycler *recycler) {
    if (!recycler)
        return;
    pthread_mutex_lock(&recycler->mutex);
    recycler->limit = 0;
    free_spares(recycler);
    pthread_mutex_unlock(&recycler->mutex);
    recycler_release(recycler);
}

Recycler *recycler_retain(Recycler *recycler) {
    recycler->references++;
    return recycler;
}

void recycler_release(Recycler *recycler) {
    if (--recycler->references > 0)
        return;
    icepin_context *context = recycler->context;
    pthread_mutex_destroy(&recycler->mutex);
    memory_release(&context->allocator, recycler);
    icepin_context_close(context);
}

static Spare *unlink_fitting(Recycler *recycler, size_t size) {
    size_t first = bit_width(size);
    for (size_t i = first; i < MIN(first + CLASSES_SEARCHED, SIZE_CLASS_COUNT); i++) {
        Spare **link = &recycler->free_lists[i];
        for (size_t tried = 0; *link && tried < SPARES_SEARCHED; tried++, link = &(*link)->next) {
            Spare *spare = *link;
            if (spare->capacity >= size) {
                *link = spare->next;
                recycler->bytes -= spare->capacity;
                return spare;
            }
        }
    }
    return NULL;
}

icepin_status recycler_take(Recycler *recycler, size_t size, Buffer *out, icepin_error *error) {
    Spare *spare = NULL;
    if (size >= SMALLEST_KEPT) {
        pthread_mutex_lock(&recycler->mutex);
        spare = unlink_fitting(recycler, size);
        pthread_mutex_unlock(&recycler->mutex);
    }
    *out = (Buffer){.allocator = recycler_allocator(recycler)};
    if (!spare) /* With a margin, since batches of strings differ a little in size. */
        return buffer_reserve(out, size + size / 8, error);
    out->capacity = spare->capacity;
    out->data = (uint8_t *)spare;
    return ICEPIN_OK;
}

static void keep_spare(Recycler *recycler, Buffer *buffer) {
    /* Spares pile up when their sizes are no longer asked for, so the old ones make way. */
    if (buffer->capacity > recycler->limit - recycler->bytes)
        free_spares(recycler);
    Spare **size_class = &recycler->free_lists[bit_width(buffer->capacity)];
    Spare *spare = BUFFER_ITEMS(buffer, Spare);
    *spare = (Spare){*size_class, buffer->capacity};
    *size_class = spare;
    recycler->bytes += buffer->capacity;
    buffer->data = NULL;
}

void recycler_give(Recycler *recycler, Buffer *buffer) {
    if (buffer->capacity >= SMALLEST_KEPT) {
        pthread_mutex_lock(&recycler->mutex);
        if (buffer->capacity <= recycler->limit)
            keep_spare(recycler, buffer);
        pthread_mutex_unlock(&recycler->mutex);
    }
    buffer_free(buffer);
}
