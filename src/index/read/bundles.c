#include "index/read/bundles.h"

#include <stdlib.h>

#include "column/key.h"
#include "index/read/probe_ahead.h"

static icepin_status make_probes(const IndexFiles *files, const BundleQuery *queries, size_t count,
                                 Arena *arena, Probe **out, icepin_error *error) {
    enum { END_MARK_BYTES = 2 };
    SCOPED(buffer_free) Buffer key = {.allocator = arena->allocator};
    TRY(ARENA_NEW(arena, *out, count, error));
    for (uint32_t i = 0; i < count; i++) {
        Probe *probe = &(*out)[i];
        buffer_clear(&key);
        key_put(&key, files->shape->keys.items->field.type, (Value){.bytes = queries[i].key});
        TRY(buffer_status(&key, error));
        *probe = (Probe){{.size = key.size - (queries[i].is_prefix ? END_MARK_BYTES : 0)}, i};
        TRY(ARENA_COPY(arena, probe->key.data, key.data, probe->key.size, error));
    }
    return ICEPIN_OK;
}

static icepin_status load_ahead(const Prober *prober, const Probe *probes, size_t count,
                                icepin_error *error) {
    const IndexFiles *files = prober->loader.index;
    SCOPED(buffer_free) Buffer visits = {.allocator = &files->io.context->allocator};
    if (!storage_is_remote(files->io.context, files->coverage->location))
        return ICEPIN_OK;
    probe_ahead_add(&visits, prober, probes, count);
    return probe_ahead_load(files->io.context, &visits, error);
}

static icepin_status prepare(Prober *prober, const IndexFiles *files, const BundleQuery *queries,
                             size_t count, Arena *arena, Probe **out, icepin_error *error) {
    if (!files->coverage->location)
        return FAIL(error, ICEPIN_UNSUPPORTED, "it has no coverage file");
    TRY(make_probes(files, queries, count, arena, out, error));
    TRY(prober_open(prober, files, index_shape_values(files->shape), NULL, arena, error));
    return load_ahead(prober, *out, count, error);
}

icepin_status bundles_load_ahead(const IndexFiles *files, const BundleQuery *queries, size_t count,
                                 Arena *arena, icepin_error *error) {
    SCOPED(prober_close) Prober prober = {0};
    Probe *probes;
    return prepare(&prober, files, queries, count, arena, &probes, error);
}

icepin_status bundles_find(Prober *prober, const IndexFiles *files, const int32_t *tasks,
                           BundleQuery *queries, size_t count, Arena *arena, icepin_error *error) {
    SCOPED(buffer_free) Buffer hits = {.allocator = arena->allocator};
    SCOPED(buffer_free) Buffer contents = {.allocator = arena->allocator};
    Probe *probes;
    TRY(prepare(prober, files, queries, count, arena, &probes, error));
    prober->lent = &contents;
    TRY(prober_find(prober, probes, count, &hits, error));
    for (size_t i = 0; i < BUFFER_COUNT(&hits, Hit); i++) {
        Hit hit = BUFFER_ITEMS(&hits, Hit)[i];
        int32_t task = tasks ? tasks[row_file(hit.row)] : (int32_t)row_file(hit.row);
        Bundle bundle = {row_make((uint32_t)task, row_position(hit.row)),
                         BUFFER_ITEMS(&contents, Slice)[hit.values]};
        if (task != NOT_COVERED)
            TRY(buffer_append(&queries[hit.key].found, &bundle, sizeof bundle, error));
    }
    return ICEPIN_OK;
}

static int compare_bundles(const void *a, const void *b) {
    return COMPARE(((const Bundle *)a)->row, ((const Bundle *)b)->row);
}

Bundles bundles_settle(BundleQuery *query) {
    Bundles bundles = {BUFFER_ITEMS(&query->found, Bundle), BUFFER_COUNT(&query->found, Bundle)};
    size_t sorted = 1;
    while (sorted < bundles.count && bundles.items[sorted - 1].row <= bundles.items[sorted].row)
        sorted++;
    if (sorted < bundles.count)
        qsort(query->found.data, bundles.count, sizeof(Bundle), compare_bundles);
    return bundles;
}
