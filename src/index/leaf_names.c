#include "index/leaf_names.h"

#include "index/tracking.h"
#include "scan/source.h"
#include "storage/path.h"

static const Field location = {
    .name = "location", .id = 100, .type = {TYPE_STRING}, .required = true};
static const Field schema = {
    .type = {TYPE_STRUCT}, .required = true, .children = (Field *)&location, .child_count = 1};

typedef struct NameLoader {
    Io io;
    const char *location;
    Arena *arena;
    Buffer names;
} NameLoader;

static icepin_status visit_leaves(void *state, const Vector *batch, uint64_t first_row,
                                  icepin_error *error) {
    (void)first_row;
    NameLoader *loader = state;
    for (size_t row = 0; row < batch->length; row++) {
        Slice recorded = vector_slice(batch->children, row);
        const char *path;
        TRY(ARENA_COPY(loader->arena, path, recorded.data, recorded.size, error));
        const char *name = path_name(path);
        if (!*name)
            return FAIL(error, ICEPIN_CORRUPT, "one of its leaves has no location");
        TRY(buffer_append(&loader->names, (const void *)&name, sizeof name, error));
    }
    return ICEPIN_OK;
}

static icepin_status load(void *state, Arena *arena, void **value, icepin_error *error) {
    NameLoader *loader = state;
    SCOPED(source_close) Source source = {0};
    Columns columns;
    ContentFormat format;
    LeafNames *names;
    icepin_status status;
    loader->arena = arena;
    loader->names.allocator = arena->allocator;
    TRY_OR_DONE(columns_named(&schema, NULL, 0, arena, &columns, error));
    TRY_OR_DONE(tracking_format(loader->io, loader->location, &format, error));
    TRY_OR_DONE(source_open(&source, loader->io, loader->location, format, error));
    TRY_OR_DONE(source_read_all(&source, columns, visit_leaves, loader, error));
    TRY_OR_DONE(ARENA_NEW(arena, names, 1, error));
    *value = names;
    status = BUFFER_KEEP(&loader->names, arena, names->items, names->count, error);
done:
    buffer_free(&loader->names);
    return error_in(status, loader->location, error);
}

icepin_status leaf_names_pin(Io io, const char *tracking_file, CacheEntry **pin,
                             const LeafNames **out, icepin_error *error) {
    NameLoader loader = {.io = {io.context, io.counters, true, .is_sealed = io.is_sealed},
                         .location = tracking_file};
    TRY(cache_pin(&io.context->cache,
                  (CacheKey){load, tracking_file, io.is_sealed, .in_passing = true}, &loader, pin,
                  error));
    *out = cache_value(*pin);
    return ICEPIN_OK;
}
