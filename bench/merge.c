/* Merges sorted runs of integer entries on one thread, with no file involved, and prints the
 * seconds. The public API has no way to the merge alone, so this program is linked to the library's
 * inside. */
#include <stdio.h>
#include <stdlib.h>

#include "column/key.h"
#include "common.h"
#include "index/build/entries.h"
#include "index/build/merge.h"
#include "index/types/registry.h"

/* The order_id of `orders`. */
static int64_t key_of(uint64_t row) {
    return (int64_t)(row * 0x9E3779B97F4A7C15 & ((UINT64_C(1) << 62) - 1));
}

static Run sorted_run(uint64_t first, size_t count, Arena *arena) {
    icepin_error error;
    Entries *entries;
    MUST(ARENA_NEW(arena, entries, 1, &error));
    MUST(ARENA_NEW(arena, entries->items, 2 * count, &error));
    for (; entries->count < count; entries->count++, first++)
        entries->items[entries->count] = (SortItem){(uint64_t)key_of(first) ^ SIGN_BIT, {first}};
    sort_words(entries->items, entries->items + count, (uint32_t)count);
    return entries_run(entries);
}

/* The check of each batch is timed too. */
static uint64_t merge_all(const MergeInput *input) {
    icepin_error error;
    Merger merger = {0};
    Vector batch = {0};
    uint64_t count = 0;
    int64_t last = -1;
    MUST(vector_bind(&batch, &input->layout->schema, &input->layout->context->allocator, &error));
    MUST(merger_start(&merger, input, (KeyRange){0}, &error));
    for (; !merger_is_done(&merger); vector_clear(&batch)) {
        MUST(merger_read(&merger, &batch, SIZE_MAX, &error));
        const int64_t *keys = BUFFER_ITEMS(&batch.children->values, int64_t);
        const uint64_t *rows = entry_rows(input->layout, batch.children);
        for (size_t i = 0; i < batch.length; last = keys[i++])
            if (keys[i] <= last || keys[i] != key_of(rows[i]))
                die("the merge gave a wrong entry");
        count += batch.length;
    }
    merger_free(&merger);
    vector_free(&batch);
    return count;
}

int main(int count, char **arguments) {
    if (count != 3)
        die("usage: merge RUNS ENTRIES");
    size_t run_count = strtoul(arguments[1], NULL, 10), total = strtoul(arguments[2], NULL, 10);
    icepin_error error;
    icepin_context *context;
    MUST(icepin_context_open(NULL, &context, &error));
    Arena arena = {.allocator = &context->allocator};
    Field id = {"order_id", 1, true, {TYPE_INT64}};
    Field schema = {.name = "", .type = {TYPE_STRUCT}, .children = &id, .child_count = 1};
    Columns keys;
    MUST(columns_named(&schema, &id.name, 1, &arena, &keys, &error));
    IndexShape shape;
    EntryLayout layout;
    Run *runs;
    MUST(index_shape_make(NULL, NULL, keys, (Columns){0}, &arena, &shape, &error));
    MUST(entry_layout_make(context, &shape, &arena, &layout, &error));
    MUST(ARENA_NEW(&arena, runs, run_count, &error));
    for (size_t i = 0, first = 0; i < run_count; first += runs[i++].count)
        runs[i] = sorted_run(first, total * (i + 1) / run_count - first, &arena);
    int64_t start = now();
    if (merge_all(&(MergeInput){&layout, runs, run_count}) != total)
        die("the merge lost entries");
    printf("%.9f\n", (double)(now() - start) * 1e-9);
    arena_free(&arena);
    icepin_context_close(context);
    return 0;
}
