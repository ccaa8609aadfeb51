/* The delete files of each reach are sorted by their target (the data file if they name one, and
 * else the partition) and then by sequence number. Those that apply to a data file are so one run,
 * which two binary searches find.
 *
 * Position deletes for a whole partition also have bounds on the paths that they name. For those, a
 * second array holds each partition's files by their lower bound, as an implicit interval tree. */
#include "iceberg/delete_index.h"

#include <stdlib.h>

#include "iceberg/delete_history.h"

typedef struct DeleteTarget {
    Slice partition;
    const char *path;
} DeleteTarget;

/* The root of a range of the tree is its middle. */
typedef struct Interval {
    const ContentFile *file;
    /* Within the subtree: the file whose upper bound is highest, and the last sequence number. */
    const ContentFile *highest;
    int64_t latest;
} Interval;

struct DeleteIndex {
    const ContentFile **files[DELETE_REACH_COUNT];
    size_t counts[DELETE_REACH_COUNT];
    Interval *intervals;
    const DeleteHistory **histories[DELETE_REACH_COUNT]; /* Of each file of equality deletes. */
};

static DeleteReach reach_of(const ContentFile *file) {
    if (file->content == CONTENT_EQUALITY_DELETES)
        return partition_spec_is_unpartitioned(file->spec) ? DELETES_GLOBAL_EQUALITY
                                                           : DELETES_PARTITION_EQUALITY;
    if (file->format == CONTENT_PUFFIN)
        return DELETES_VECTOR;
    return file->referenced_data_file ? DELETES_FILE_POSITIONS : DELETES_PARTITION_POSITIONS;
}

static bool names_file(DeleteReach reach) {
    return reach == DELETES_VECTOR || reach == DELETES_FILE_POSITIONS;
}

static int compare_target(DeleteReach reach, const ContentFile *file, DeleteTarget target) {
    if (reach == DELETES_GLOBAL_EQUALITY)
        return 0;
    return names_file(reach) ? strcmp(file->referenced_data_file, target.path)
                             : slice_compare(file->partition_key, target.partition);
}

static int compare_files(const void *left, const void *right) {
    const ContentFile *a = *(const ContentFile *const *)left,
                      *b = *(const ContentFile *const *)right;
    int order =
        compare_target(reach_of(a), a, (DeleteTarget){b->partition_key, b->referenced_data_file});
    if (order == 0)
        order = COMPARE(a->sequence_number, b->sequence_number);
    return order ? order : COMPARE(a, b);
}

static int compare_intervals(const void *left, const void *right) {
    const ContentFile *a = ((const Interval *)left)->file, *b = ((const Interval *)right)->file;
    int order = slice_compare(a->lowest_path, b->lowest_path);
    return order ? order : COMPARE(a, b);
}

/* An upper bound may be a path that was cut short, so it admits all that start with it. An empty
 * one thus admits any. */
static bool ends_before(const ContentFile *file, Slice path) {
    return slice_compare(file->highest_path, path) < 0 &&
           !slice_starts_with(path, file->highest_path);
}

static const Interval *build_tree(Interval *intervals, size_t count) {
    if (count == 0)
        return NULL;
    Interval *root = &intervals[count / 2];
    const Interval *children[] = {build_tree(intervals, count / 2),
                                  build_tree(root + 1, count - count / 2 - 1)};
    root->highest = root->file;
    root->latest = root->file->sequence_number;
    for (size_t i = 0; i < COUNT_OF(children) && children[i]; i++) {
        Slice bound = children[i]->highest->highest_path;
        if (slice_starts_with(root->highest->highest_path, bound) ||
            ends_before(root->highest, bound))
            root->highest = children[i]->highest;
        root->latest = MAX(root->latest, children[i]->latest);
    }
    return root;
}

static icepin_status build_trees(DeleteIndex *index, Arena *arena, icepin_error *error) {
    const ContentFile **files = index->files[DELETES_PARTITION_POSITIONS];
    size_t count = index->counts[DELETES_PARTITION_POSITIONS];
    TRY(ARENA_NEW(arena, index->intervals, count, error));
    for (size_t start = 0, end = 0; start < count; start = end) {
        for (; end < count && slice_equal(files[end]->partition_key, files[start]->partition_key);
             end++)
            index->intervals[end].file = files[end];
        qsort(index->intervals + start, end - start, sizeof(Interval), compare_intervals);
        (void)build_tree(index->intervals + start, end - start);
    }
    return ICEPIN_OK;
}

static icepin_status build_histories(DeleteIndex *index, DeleteReach reach, Arena *arena,
                                     icepin_error *error) {
    const ContentFile **files = index->files[reach];
    size_t count = index->counts[reach];
    TRY(ARENA_NEW(arena, index->histories[reach], count, error));
    for (size_t start = 0, end = 0; start < count;) {
        while (end < count && (reach == DELETES_GLOBAL_EQUALITY ||
                               slice_equal(files[end]->partition_key, files[start]->partition_key)))
            end++;
        DeleteList list = {files + start, end - start};
        TRY(delete_history_make(&list, arena, error));
        while (start < end)
            index->histories[reach][start++] = list.history;
    }
    return ICEPIN_OK;
}

icepin_status delete_index_build(const ContentFile *files, size_t count, Arena *arena,
                                 const DeleteIndex **out, icepin_error *error) {
    DeleteIndex *index;
    const ContentFile **sorted;
    TRY(ARENA_NEW(arena, index, 1, error));
    TRY(ARENA_NEW(arena, sorted, count, error));
    for (DeleteReach reach = 0; reach < DELETE_REACH_COUNT; reach++) {
        index->files[reach] = sorted;
        for (size_t i = 0; i < count; i++)
            if (reach_of(&files[i]) == reach)
                sorted[index->counts[reach]++] = &files[i];
        qsort(sorted, index->counts[reach], sizeof *sorted, compare_files);
        sorted += index->counts[reach];
    }
    *out = index;
    for (DeleteReach reach = DELETES_PARTITION_EQUALITY; reach < DELETE_REACH_COUNT; reach++)
        TRY(build_histories(index, reach, arena, error));
    return build_trees(index, arena, error);
}

/* How many files come before those of `target` whose sequence number is at least `least`. */
static size_t count_before(const DeleteIndex *index, DeleteReach reach, DeleteTarget target,
                           Int128 least) {
    const ContentFile *const *files = index->files[reach];
    size_t low = 0;
    int order;
    BISECT(low, index->counts[reach], middle,
           (order = compare_target(reach, files[middle], target)) < 0 ||
               (order == 0 && files[middle]->sequence_number < least));
    return low;
}

static DeleteList find_run(const DeleteIndex *index, DeleteReach reach, const ContentFile *data,
                           Int128 least) {
    DeleteTarget target = {data->partition_key, data->path};
    size_t start = count_before(index, reach, target, least);
    size_t end = count_before(index, reach, target, (Int128)INT64_MAX + 1);
    bool has_history = reach >= DELETES_PARTITION_EQUALITY && start < end;
    return (DeleteList){index->files[reach] + start, end - start,
                        has_history ? index->histories[reach][start] : NULL};
}

typedef struct DeleteQuery {
    Slice path;
    int64_t sequence_number;
    const ContentFile **found; /* NULL while they are only counted. */
    size_t count;
} DeleteQuery;

static void probe_tree(const Interval *intervals, size_t count, DeleteQuery *query) {
    if (count == 0)
        return;
    const Interval *root = &intervals[count / 2];
    if (root->latest < query->sequence_number || ends_before(root->highest, query->path))
        return;
    probe_tree(intervals, count / 2, query);
    if (slice_compare(root->file->lowest_path, query->path) > 0)
        return;
    if (root->file->sequence_number >= query->sequence_number &&
        !ends_before(root->file, query->path)) {
        if (query->found)
            query->found[query->count] = root->file;
        query->count++;
    }
    probe_tree(root + 1, count - count / 2 - 1, query);
}

/* Leaves in `list` only the files whose bounds admit the data file. */
static icepin_status narrow_by_bounds(const DeleteIndex *index, const ContentFile *data,
                                      Arena *arena, DeleteList *list, icepin_error *error) {
    DeleteList all = find_run(index, DELETES_PARTITION_POSITIONS, data, INT64_MIN);
    const Interval *tree =
        index->intervals + (all.files - index->files[DELETES_PARTITION_POSITIONS]);
    DeleteQuery query = {slice_of(data->path), data->sequence_number, NULL, 0};
    probe_tree(tree, all.count, &query);
    if (query.count > 0 && query.count < list->count) {
        TRY(ARENA_NEW(arena, query.found, query.count, error));
        query.count = 0;
        probe_tree(tree, all.count, &query);
        list->files = query.found;
    }
    list->count = query.count;
    return ICEPIN_OK;
}

/* The specification would pass over these, and bring deleted rows back. Like Iceberg's Java
 * library, we take them for damage. */
static icepin_status check_named(DeleteList list, const ContentFile *data, icepin_error *error) {
    for (size_t i = 0; i < list.count; i++) {
        const ContentFile *file = list.files[i];
        if (!slice_equal(file->partition_key, data->partition_key))
            return FAIL(error, ICEPIN_CORRUPT,
                        "%s deletes rows of %s, but is listed under another partition or spec",
                        file->path, data->path);
        if (file->sequence_number < data->sequence_number)
            return FAIL(error, ICEPIN_CORRUPT,
                        "the deletion vector in %s is older than its data file, %s", file->path,
                        data->path);
    }
    return ICEPIN_OK;
}

icepin_status delete_index_find(const DeleteIndex *index, const ContentFile *data, Arena *arena,
                                Deletes *out, icepin_error *error) {
    *out = (Deletes){0};
    DeleteList *vectors = &out->lists[DELETES_VECTOR];
    for (DeleteReach reach = 0; reach < DELETE_REACH_COUNT; reach++) {
        DeleteList *list = &out->lists[reach];
        /* Equality deletes spare the rows of their own commit. */
        bool by_value = reach >= DELETES_PARTITION_EQUALITY;
        if (index->counts[reach] == 0 || (!by_value && vectors->count > 0))
            continue;
        Int128 least = (Int128)data->sequence_number + by_value;
        *list = find_run(index, reach, data, reach == DELETES_VECTOR ? INT64_MIN : least);
        if (names_file(reach))
            TRY(check_named(*list, data, error));
        if (reach == DELETES_PARTITION_POSITIONS && list->count > 0)
            TRY(narrow_by_bounds(index, data, arena, list, error));
        out->count += list->count;
    }
    if (vectors->count > 1)
        return FAIL(error, ICEPIN_CORRUPT, "%s has more than one deletion vector, in %s and %s",
                    data->path, vectors->files[0]->path, vectors->files[1]->path);
    return ICEPIN_OK;
}

bool equality_deletes_reach(const ContentFile *deletes, const ContentFile *data) {
    return deletes->sequence_number > data->sequence_number &&
           (reach_of(deletes) == DELETES_GLOBAL_EQUALITY ||
            slice_equal(deletes->partition_key, data->partition_key));
}
