/* The merge against qsort, through runs of each kind, and what it allocates. */
#include "support/testbed.h"

#include <stdio.h>
#include <stdlib.h>

#include "column/key.h"
#include "column/packed_row.h"
#include "index/build/entries.h"
#include "index/build/leaf_cutter.h"
#include "index/build/spill_run.h"
#include "index/types/registry.h"

enum { FILES = 5, MOST_RUNS = 8 };

/* An index on `key`, and files that exist only by name. */
typedef struct Bench {
    Testbed *testbed;
    icepin_context *context;
    Field fields[2];
    Field schema;
    IndexShape shape;
    EntryLayout layout;
    ContentFile content[FILES];
    Task tasks[FILES];
    FilePlan plan;
    uint32_t numbers[FILES];
    int32_t task_numbers[FILES];
    RowRanges dead[FILES];
    PartFiles files;
    Coverage coverage;
    IndexFolder folder;
    CacheEntry *pins[MOST_RUNS + 1];
    size_t pin_count;
    Buffer all; /* The record of every entry that was drawn. */
    uint64_t seed;
    size_t used_files;
    size_t grown_entries;
} Bench;

typedef struct Kind {
    TypeKind key;
    bool includes;
    const char *transform;
    uint64_t distinct;
    const char *prefix; /* Of a string. */
    bool has_nulls;
} Kind;

static void bench_open(Bench *bench, Testbed *testbed, Kind kind, const Allocator *allocator) {
    static const char *const paths[FILES] = {"a", "b", "c", "d", "e"};
    icepin_error error;
    icepin_context_options options = {sizeof options, allocator, .threads = allocator ? 1 : 3};
    Arena *arena = &testbed->arena;
    Columns columns;
    *bench = (Bench){.testbed = testbed,
                     .fields = {{"key", 1, false, {kind.key}}, {"note", 2, false, {TYPE_STRING}}},
                     .all.allocator = arena->allocator,
                     .seed = 7,
                     .used_files = FILES};
    bench->schema = field_struct(bench->fields, 2);
    assert_ok(icepin_context_open(&options, &bench->context, &error));
    assert_ok(columns_named(&bench->schema, NULL, 0, arena, &columns, &error));

    assert_ok(index_shape_make(NULL, kind.transform, (Columns){columns.items, 1},
                               (Columns){columns.items + 1, kind.includes}, arena, &bench->shape,
                               &error));
    assert_ok(entry_layout_make(bench->context, &bench->shape, arena, &bench->layout, &error));
    for (uint32_t i = 0; i < FILES; i++) {
        bench->content[i].path = paths[i];
        bench->tasks[i].file = &bench->content[i];
        bench->task_numbers[i] = (int32_t)(bench->numbers[i] = i);
    }
    bench->plan = (FilePlan){bench->tasks, FILES};
    bench->files = (PartFiles){.plan = &bench->plan,
                               .numbers = bench->numbers,
                               .numbered = bench->numbers,
                               .count = FILES};
    assert_ok(coverage_assume(&bench->plan, arena, &bench->coverage, &error));
    bench->coverage.location = "coverage";
    assert_ok(index_folder_open(bench->context, testbed->folder, testbed->folder, &bench->folder,
                                &error));
}

static void bench_close(Bench *bench) {
    for (size_t i = 0; i < bench->pin_count; i++)
        cache_unpin(&bench->pins[i]);
    buffer_free(&bench->all);
    icepin_context_close(bench->context);
}

static int compare_records(const void *left, const void *right) {
    const SortRecord *a = ((const SortItem *)left)->record, *b = ((const SortItem *)right)->record;
    int order = slice_compare(record_key(a), record_key(b));
    return order ? order : COMPARE(a->row, b->row);
}

static Value draw_key(Bench *bench, Kind kind, char text[64]) {
    uint64_t number = random_next(&bench->seed) % kind.distinct;
    if (kind.has_nulls && number % 7 == 0)
        return NULL_VALUE;
    if (kind.key == TYPE_DOUBLE)
        return (Value){.real = number % 11 == 1 ? __builtin_nan("") : (double)number - 20};
    if (kind.key != TYPE_STRING)
        return (Value){.integer =
                           number % 5 == 1 ? INT64_MAX : (int64_t)(number * 0x9E3779B97F4A7C15)};
    (void)snprintf(text, 64, "%s%016llx", kind.prefix, number * 0x9E3779B97F4A7C15ULL);
    return (Value){.bytes = slice_of(text)};
}

/* The note spells the row, so that it shows if a value strays to another entry. */
static SortItem draw_entry(Bench *bench, Kind kind, Vector *note, Buffer *bytes) {
    icepin_error error;
    char text[64];
    Value key = draw_key(bench, kind, text);
    uint64_t row = row_make(random_next(&bench->seed) % bench->used_files,
                            BUFFER_COUNT(&bench->all, SortItem));
    buffer_clear(bytes);
    if (bench->shape.type->transform_value)
        key_put(bytes, (Type){TYPE_INT32}, bench->shape.type->transform_value(&bench->shape, key));
    key_put(bytes, (Type){kind.key}, key);
    size_t key_size = bytes->size;
    (void)snprintf(text, sizeof text, "%020llu", (unsigned long long)row);
    vector_clear(note);
    assert_ok(vector_append_value(note, (Value){.bytes = slice_of(text)}, 1, &error));
    packed_row_put(bytes, note, kind.includes, 0);
    SortRecord *record = arena_allocate(&bench->testbed->arena, 1, sizeof *record + bytes->size);
    *record = (SortRecord){row, (uint32_t)key_size};
    memcpy(record->key, bytes->data, bytes->size);
    SortItem entry = {.record = record};
    buffer_put(&bench->all, &entry, sizeof entry);
    return entry;
}

static Run draw_run(Bench *bench, Kind kind, size_t count) {
    icepin_error error;
    Buffer bytes = {.allocator = bench->all.allocator};
    Vector note = {0};
    Entries *entries = arena_allocate_zeroed(&bench->testbed->arena, 1, sizeof *entries);
    *entries = (Entries){arena_allocate(&bench->testbed->arena, count, sizeof(SortItem)), count};
    assert_ok(vector_bind(&note, &bench->fields[1], bytes.allocator, &error));
    for (size_t i = 0; i < count; i++)
        entries->items[i] = draw_entry(bench, kind, &note, &bytes);
    qsort(entries->items, count, sizeof(SortItem), compare_records);
    for (size_t i = 0; !entries_have_records(&bench->shape) && i < count; i++) {
        const SortRecord *record = entries->items[i].record;
        entries->null_count += record->key[0] == KEY_NULL;
        entries->items[i] = (SortItem){key_word_at(record_key(record), 1), {record->row}};
    }
    vector_free(&note);
    buffer_free(&bytes);
    return entries_run(entries);
}

static CutLeaves cut(Bench *bench, MergeInput input, size_t leaf_entries, Arena *arena) {
    icepin_error error;
    CutLeaves leaves;
    LeafCutting cutting = {input,
                           {&bench->layout, &bench->files, &bench->folder, .page_entries = 512},
                           .leaf_entries = leaf_entries,
                           .grown_entries = bench->grown_entries,
                           .memory = 1 << 30};
    for (size_t i = 0; i < input.run_count; i++)
        cutting.entry_count += input.runs[i].count;
    assert_ok(index_shape_leaf_schema(&bench->shape, arena, &cutting.format.schema, &error));
    assert_ok(leaves_cut(&cutting, arena, &leaves, &error));
    return leaves;
}

static Run store(Bench *bench, MergeInput input, size_t leaf_entries) {
    icepin_error error;
    Arena *arena = &bench->testbed->arena;
    CutLeaves leaves = cut(bench, input, leaf_entries, arena);
    IndexFiles *files = arena_allocate_zeroed(arena, 1, sizeof *files);
    LeafRun *source = arena_allocate_zeroed(arena, 1, sizeof *source);
    WrittenFile tracking;
    Run run;
    *files = (IndexFiles){{bench->context}, &bench->shape, .coverage = &bench->coverage};
    *source = (LeafRun){files, bench->task_numbers, bench->dead};
    for (size_t i = 0; i < leaves.count; i++)
        assert_in_range(leaves.items[i].entry_count, 1, MAX(leaf_entries, bench->grown_entries));
    assert_ok(tracking_write(&bench->folder, &bench->shape, leaves.items, leaves.count, arena,
                             &tracking, &error));
    assert_ok(tracking_pin(files->io, tracking.location, &bench->shape,
                           &bench->pins[bench->pin_count++], &files->tracking, &error));
    assert_ok(leaf_run_make(source, arena, &run, &error));
    return run;
}

static void check_holds_all(Bench *bench, const Run *run) {
    icepin_error error;
    SortItem *all = BUFFER_ITEMS(&bench->all, SortItem);
    size_t count = BUFFER_COUNT(&bench->all, SortItem), order = bench->shape.order.count;
    Buffer key = {.allocator = bench->all.allocator};
    RunCursor cursor = {0};
    qsort(all, count, sizeof *all, compare_records);
    assert_int_equal(run->count, count);
    assert_ok(run_cursor_open(&cursor, &bench->layout, run, &error));
    while (cursor.next < cursor.end) {
        assert_ok(run->read(&cursor, &error));
        for (size_t i = cursor.at; i < cursor.limit; i++, all++) {
            uint64_t row = entry_rows(&bench->layout, cursor.columns)[i];
            buffer_clear(&key);
            key_put_row(&key, cursor.columns, order, i);
            packed_row_put(&key, cursor.columns + order, bench->shape.included.count, i);
            assert_int_equal(row, all->record->row);
            assert_memory_equal(key.data, all->record->key, key.size);
        }
    }
    run_cursor_free(&cursor);
    buffer_free(&key);
}

static void merges_runs_of_every_kind_as_qsort_does(void **state) {
    static const Kind kinds[] = {
        {TYPE_INT64, false, "identity", UINT64_MAX},
        {TYPE_INT64, false, "identity", 9, .has_nulls = true},
        {TYPE_INT64, true, "bucket[7]", 3000, .has_nulls = true},
        {TYPE_DOUBLE, false, "identity", 500, .has_nulls = true},
        {TYPE_STRING, true, "identity", 4000, "", true},
        {TYPE_STRING, false, "identity", UINT64_MAX, "a long prefix that all keys share"}};
    static const size_t sizes[] = {9000, 1, 5000, 40, 700};
    for (const Kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        icepin_error error;
        Bench bench;
        Run runs[COUNT_OF(sizes)], spilled;
        bench_open(&bench, *state, *kind, NULL);
        for (size_t i = 0; i < COUNT_OF(runs); i++)
            runs[i] = draw_run(&bench, *kind, sizes[i]);
        runs[0] = store(&bench, (MergeInput){&bench.layout, &runs[0], 1}, 2000);
        runs[1] = store(&bench, (MergeInput){&bench.layout, &runs[1], 1}, 2000);
        assert_ok(spill_run_write(&(MergeInput){&bench.layout, &runs[2], 2}, 3, &spilled, &error));
        runs[2] = spilled;
        runs[3] = runs[4];
        Run merged = store(&bench, (MergeInput){&bench.layout, runs, 4, true}, 2000);
        check_holds_all(&bench, &merged);
        spill_run_free(&spilled);
        bench_close(&bench);
    }
}

/* Of a merge of two stored runs, a spilled one and one in memory, into two leaves. */
static size_t count_allocations(Testbed *testbed, Kind kind, size_t entries_per_run) {
    icepin_error error;
    CountingAllocator counter;
    Bench bench;
    Run runs[4];
    counting_allocator_init(&counter);
    bench_open(&bench, testbed, kind, &counter.allocator);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = draw_run(&bench, kind, entries_per_run);
    for (size_t i = 0; i < 2; i++)
        runs[i] = store(&bench, (MergeInput){&bench.layout, &runs[i], 1}, entries_per_run);
    Run sorted = runs[2];
    assert_ok(spill_run_write(&(MergeInput){&bench.layout, &sorted, 1}, 1, &runs[2], &error));
    Arena arena = {.allocator = &bench.context->allocator};
    size_t before = counter.calls;
    CutLeaves leaves =
        cut(&bench, (MergeInput){&bench.layout, runs, COUNT_OF(runs)}, 2 * entries_per_run, &arena);
    size_t calls = counter.calls - before;
    assert_int_equal(leaves.count, 2);
    arena_free(&arena);
    spill_run_free(&runs[2]);
    bench_close(&bench);
    return calls;
}

static void nothing_is_allocated_per_entry_or_page(void **state) {
    /* Buffers grow by doubling, so some do that a few times more. Anything that was allocated for
     * each page would add hundreds. */
    enum { FEW = 9000, REGROWN_BUFFERS = 8 };
    static const Kind kinds[] = {{TYPE_DOUBLE, false, "identity", UINT32_MAX},
                                 {TYPE_STRING, false, "identity", UINT64_MAX, ""},
                                 {TYPE_STRING, true, "identity", UINT64_MAX, ""}};
    for (const Kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        size_t few = count_allocations(*state, *kind, FEW),
               many = count_allocations(*state, *kind, 10 * FEW);
        print_message("%zu allocations, and %zu for ten times the entries\n", few, many);
        assert_in_range(many, 1, few + REGROWN_BUFFERS);
    }
}

static size_t count_leaves(const Run *run) {
    return run->leaves->files->tracking->leaf_count;
}

static void leaves_grow_with_the_files_that_they_name(void **state) {
    enum { USUAL = 100, GROWN = FILES * LEAF_ENTRIES_PER_FILE, COUNT = 10 * GROWN };
    const Kind unique = {TYPE_STRING, false, "identity", UINT64_MAX, ""};
    for (size_t files = 1; files <= FILES; files += FILES - 1) {
        Bench bench;
        bench_open(&bench, *state, unique, NULL);
        bench.used_files = files;
        Run drawn = draw_run(&bench, unique, COUNT);
        Run runs[] = {store(&bench, (MergeInput){&bench.layout, &drawn, 1}, USUAL), {0}};
        assert_int_equal(count_leaves(runs), COUNT / USUAL);

        bench.grown_entries = GROWN;
        Run built = store(&bench, (MergeInput){&bench.layout, &drawn, 1}, USUAL);
        check_holds_all(&bench, &built);
        runs[1] = draw_run(&bench, unique, COUNT / 10);
        Run folded = store(&bench, (MergeInput){&bench.layout, runs, 2, true}, USUAL);
        check_holds_all(&bench, &folded);
        if (files == FILES) {
            assert_int_equal(count_leaves(&built), COUNT / GROWN);
            assert_in_range(count_leaves(&folded), COUNT / GROWN, 2 * folded.count / GROWN);
        } else {
            assert_true(MIN(count_leaves(&built), count_leaves(&folded)) >= COUNT / USUAL);
        }
        bench_close(&bench);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TESTBED_TEST(merges_runs_of_every_kind_as_qsort_does),
                                       TESTBED_TEST(leaves_grow_with_the_files_that_they_name),
                                       TESTBED_TEST(nothing_is_allocated_per_entry_or_page)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
