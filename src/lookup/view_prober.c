#include "lookup/view_prober.h"

#include "index/read/leaf_bloom.h"
#include "index/read/probe_ahead.h"

enum { STEP = 16 };

typedef struct HeldBloom {
    LeafBloom *bloom;
    CacheEntry *pin;
} HeldBloom;

typedef struct PartProber {
    const PartView *view;
    Prober prober;
    /* The rest is a layer's. */
    size_t leaf_count;
    HeldBloom *blooms;           /* For each leaf. */
    const uint8_t *blocks[STEP]; /* For each probe of the step at hand. */
    Probe passed[2 * STEP];      /* They wait until there are enough to interleave. */
    size_t passed_count;
} PartProber;

/* These stand in where bounds rule a key out, and where a leaf has no filter. */
static const uint64_t no_keys[BLOOM_BLOCK / 8] = {0},
                                            all_keys[BLOOM_BLOCK / 8] = {UINT64_MAX, UINT64_MAX,
                                                                         UINT64_MAX, UINT64_MAX};

icepin_status view_prober_open(ViewProber *prober, const IndexView *view, Columns carried,
                               Arena *arena, icepin_error *error) {
    *prober = (ViewProber){.is_remote = storage_is_remote(view->table->context, view->ref.location),
                           .scratch.allocator = arena->allocator};
    TRY(columns_schema(carried, arena, &prober->carried_schema, error));
    TRY(vector_bind(&prober->carried, &prober->carried_schema, arena->allocator, error));
    TRY(ARENA_NEW(arena, prober->parts, view->part_count, error));
    for (size_t i = 0; i < view->part_count; i++) {
        if (view->parts[i].task_count == 0)
            continue;
        PartProber *part = &prober->parts[prober->part_count++];
        part->view = &view->parts[i];
        TRY(prober_open(&part->prober, &part->view->files, carried, &prober->carried, arena,
                        error));
        if (!part->view->files.asks_blooms)
            continue;
        prober->layer_count++;
        TRY(ARENA_NEW(arena, part->blooms, part->prober.tracking->leaf_count, error));
        part->leaf_count = part->prober.tracking->leaf_count;
    }
    return ICEPIN_OK;
}

static icepin_status probe_part(PartProber *part, const Probe *probes, size_t count, Buffer *hits,
                                icepin_error *error) {
    size_t known = BUFFER_COUNT(hits, Hit);
    TRY(prober_find(&part->prober, probes, count, hits, error));
    part_view_resolve(part->view, hits, known);
    return ICEPIN_OK;
}

static void unpin_all(PartProber *part) {
    for (size_t i = 0; i < part->leaf_count; i++) {
        part->blooms[i].bloom = NULL;
        cache_unpin(&part->blooms[i].pin);
    }
}

/* If a layer has a key at all, the first leaf that does not end below the key has it. */
static inline icepin_status find_block(PartProber *layer, const Probe *probe, Buffer *scratch,
                                       const uint8_t **out, icepin_error *error) {
    const IndexFiles *files = &layer->view->files;
    const Tracking *tracking = layer->prober.tracking;
    size_t leaf = tracking_find(tracking, probe->key);
    *out = (const uint8_t *)no_keys;
    if (leaf == tracking->leaf_count)
        return ICEPIN_OK;
    HeldBloom *held = &layer->blooms[leaf];
    if (!held->bloom) {
        Slice first = tracking->leaves[leaf].first;
        if (slice_compare(probe->key, first) < 0 && !slice_starts_with(first, probe->key))
            return ICEPIN_OK;
        TRY(leaf_bloom_pin(files, &tracking->leaves[leaf], &held->pin, error));
        held->bloom = cache_value(held->pin);
    }
    *out = (const uint8_t *)all_keys;
    return held->bloom->size > 0
               ? leaf_bloom_block(&files->io, held->bloom, probe->hash, scratch, out, error)
               : ICEPIN_OK;
}

static icepin_status aim_at_blooms(PartProber *layer, const Probe *probes, size_t count,
                                   Buffer *scratch, icepin_error *error) {
    for (size_t i = 0; i < count; i++) {
        TRY(find_block(layer, &probes[i], scratch, &layer->blocks[i], error));
        __builtin_prefetch(layer->blocks[i]);
    }
    return ICEPIN_OK;
}

static icepin_status probe_step(ViewProber *prober, const Probe *probes, size_t count, bool is_last,
                                Buffer *hits, icepin_error *error) {
    PartProber *end = prober->parts + prober->part_count, *layers = end - prober->layer_count;
    BloomMask masks[STEP];
    for (PartProber *layer = layers; layer < end; layer++)
        TRY(aim_at_blooms(layer, probes, count, &prober->scratch, error));
    if (layers > prober->parts)
        TRY(probe_part(prober->parts, probes, count, hits, error));
    for (size_t i = 0; i < count; i++)
        masks[i] = bloom_mask(probes[i].hash);
    for (PartProber *layer = layers; layer < end; layer++) {
        for (size_t i = 0; i < count; i++)
            if (bloom_block_has(layer->blocks[i], &masks[i]))
                layer->passed[layer->passed_count++] = probes[i];
        if (layer->passed_count < (is_last ? 1 : STEP))
            continue;
        TRY(probe_part(layer, layer->passed, layer->passed_count, hits, error));
        layer->passed_count = 0;
    }
    if (cache_is_over_limit(&layers->view->files.io.context->cache))
        for (PartProber *layer = layers; layer < end; layer++)
            unpin_all(layer);
    return ICEPIN_OK;
}

static icepin_status probe_remote(ViewProber *prober, const Probe *probes, size_t count,
                                  Buffer *hits, icepin_error *error) {
    PartProber *end = prober->parts + prober->part_count;
    icepin_context *context = prober->parts->view->files.io.context;
    size_t most = probe_ahead_room(context) / prober->part_count + 1;
    for (size_t done = 0; done < count; done += most) {
        size_t step = MIN(count - done, most);
        for (PartProber *part = prober->parts; part < end; part++)
            probe_ahead_add(&prober->scratch, &part->prober, probes + done, step);
        TRY(probe_ahead_load(context, &prober->scratch, error));
        for (PartProber *part = prober->parts; part < end; part++)
            TRY(probe_part(part, probes + done, step, hits, error));
    }
    return ICEPIN_OK;
}

icepin_status view_prober_find(ViewProber *prober, const Probe *probes, size_t count,
                               uint64_t most_hits, Buffer *hits, icepin_error *error) {
    if (prober->part_count == 0)
        return ICEPIN_OK;
    for (size_t i = 0; i < prober->part_count; i++)
        prober->parts[i].prober.most_hits = most_hits;
    if (prober->is_remote)
        return probe_remote(prober, probes, count, hits, error);
    if (prober->layer_count == 0)
        return probe_part(prober->parts, probes, count, hits, error);
    icepin_status status = ICEPIN_OK;
    for (size_t done = 0; status == ICEPIN_OK && done < count; done += STEP)
        status = probe_step(prober, probes + done, MIN(count - done, STEP), count - done <= STEP,
                            hits, error);
    for (size_t i = 0; status != ICEPIN_OK && i < prober->part_count; i++)
        prober->parts[i].passed_count = 0;
    return status;
}

void view_prober_close(ViewProber *prober) {
    for (size_t i = 0; i < prober->part_count; i++) {
        unpin_all(&prober->parts[i]);
        prober_close(&prober->parts[i].prober);
    }
    buffer_free(&prober->scratch);
    vector_free(&prober->carried);
    *prober = (ViewProber){0};
}
