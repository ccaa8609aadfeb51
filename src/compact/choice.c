#include "compact/choice.h"

#include <stdlib.h>

#include "iceberg/write_rules.h"
#include "scan/source.h"
#include "write/data_files.h"

enum { MOST_FILES_IN_GROUP = 10000, MOST_DELETE_FILES = 100 };

typedef struct Chooser {
    ChoiceRules rules;
    size_t full_size;
    size_t group_bytes;
    size_t fewest_files;
    size_t deleted_percent;
    double table_rows;
    const Task **chosen;
    size_t count;
} Chooser;

static icepin_status read_settings(Chooser *chooser, icepin_error *error) {
    const TableMetadata *metadata = chooser->rules.metadata;
    size_t target_size;
    chooser->group_bytes = (size_t)4 << 30;
    chooser->fewest_files = 5;
    chooser->deleted_percent = 10;
    TRY(data_files_target_size(metadata, &target_size, error));
    chooser->full_size = data_files_full_size(target_size);
    TRY(write_rules_read_size(metadata, "icepin.compact.group-size-bytes", &chooser->group_bytes,
                              error));
    TRY(write_rules_read_size(metadata, "icepin.compact.min-input-files", &chooser->fewest_files,
                              error));
    return write_rules_read_size(metadata, "icepin.compact.deleted-percent",
                                 &chooser->deleted_percent, error);
}

#define FILE_AT(item) ((*(const Task *const *)(item))->file)

/* Files of one spec come together, the newest spec last. */
static int compare_partitions(const ContentFile *a, const ContentFile *b) {
    return a->spec->id != b->spec->id ? COMPARE(a->spec->id, b->spec->id)
                                      : slice_compare(a->partition_key, b->partition_key);
}

static int compare_sizes(const void *left, const void *right) {
    const ContentFile *a = FILE_AT(left), *b = FILE_AT(right);
    int order = compare_partitions(a, b);
    return order ? order : a->size != b->size ? COMPARE(a->size, b->size) : COMPARE(a, b);
}

/* Rows that arrived together are often asked for together. */
static int compare_ages(const void *left, const void *right) {
    const ContentFile *a = FILE_AT(left), *b = FILE_AT(right);
    return a->sequence_number != b->sequence_number
               ? COMPARE(a->sequence_number, b->sequence_number)
               : strcmp(a->path, b->path);
}

/* Deletes that serve many files are taken to be spread evenly over their rows. */
static bool are_deletes_due(const Chooser *chooser, const Task *task, double partition_rows) {
    double share = 0;
    if (task->deletes.count >= MOST_DELETE_FILES)
        return true;
    for (DeleteReach reach = 0; reach < DELETE_REACH_COUNT; reach++) {
        double rows = reach == DELETES_GLOBAL_EQUALITY       ? chooser->table_rows
                      : reach >= DELETES_PARTITION_POSITIONS ? partition_rows
                                                             : (double)task->file->record_count;
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++)
            share += (double)task->deletes.lists[reach].files[i]->record_count / MAX(rows, 1);
    }
    return 100 * share >= (double)chooser->deleted_percent;
}

/* How many of the smallest files are due. The largest of them must be no larger than the others
 * together, so a row's file at least doubles each time that it is packed. A file that was imported
 * where it lies is not copied for its size alone. */
static size_t count_due(const Chooser *chooser, const Task *const *tasks, size_t count) {
    size_t due = 0, own = 0;
    Int128 smaller = 0;
    for (size_t i = 0; i < count && tasks[i]->file->size < (int64_t)chooser->full_size; i++) {
        if (tasks[i]->file->is_borrowed)
            continue;
        if (++own >= MAX(chooser->fewest_files, 2) && tasks[i]->file->size <= smaller)
            due = i + 1;
        smaller += tasks[i]->file->size;
    }
    return due;
}

/* `tasks` are those of a partition, from the smallest up. */
static void choose_in_partition(Chooser *chooser, const Task *const *tasks, size_t count) {
    Eagerness eagerness = chooser->rules.eagerness;
    size_t first = chooser->count, due = count_due(chooser, tasks, count);
    double rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += (double)tasks[i]->file->record_count;
    for (size_t i = 0; i < count; i++) {
        const Task *task = tasks[i];
        bool is_untidy = task->deletes.count > 0 || task->file->size < (int64_t)chooser->full_size;
        if (eagerness == CHOOSE_DUE
                ? (i < due && !task->file->is_borrowed) || are_deletes_due(chooser, task, rows)
                : eagerness == CHOOSE_ALL || is_untidy)
            chooser->chosen[chooser->count++] = task;
    }
    if (eagerness != CHOOSE_ALL && chooser->count == first + 1 &&
        chooser->chosen[first]->deletes.count == 0)
        chooser->count = first;
    qsort((void *)(chooser->chosen + first), chooser->count - first, sizeof *tasks, compare_ages);
}

static bool is_readable(const Task *task) {
    icepin_error ignored;
    for (DeleteReach reach = 0; reach < DELETE_REACH_COUNT; reach++)
        if (task->deletes.lists[reach].count > 0 &&
            source_check_readable(*task->deletes.lists[reach].files, &ignored) != ICEPIN_OK)
            return false;
    return source_check_readable(task->file, &ignored) == ICEPIN_OK;
}

/* A group ends within a partition only if at least two of that partition's files are left. */
static bool may_end_before(const Chooser *chooser, size_t next) {
    const Task **tasks = chooser->chosen;
    return compare_partitions(tasks[next - 1]->file, tasks[next]->file) != 0 ||
           (!chooser->rules.keeps_partitions_whole && next + 1 < chooser->count &&
            compare_partitions(tasks[next]->file, tasks[next + 1]->file) == 0);
}

static icepin_status make_groups(const Chooser *chooser, Arena *arena, FileGroups *out,
                                 icepin_error *error) {
    TRY(ARENA_NEW(arena, out->items, chooser->count, error));
    for (size_t next = 0; next < chooser->count;) {
        FileGroup *group = &out->items[out->count++];
        Int128 bytes = 0;
        group->tasks = chooser->chosen + next;
        do {
            bytes += chooser->chosen[next++]->file->size;
            group->count++;
        } while (next < chooser->count &&
                 ((bytes < (Int128)chooser->group_bytes && group->count < MOST_FILES_IN_GROUP) ||
                  !may_end_before(chooser, next)));
    }
    return ICEPIN_OK;
}

icepin_status compaction_choose(const FilePlan *plan, ChoiceRules rules, Arena *arena,
                                FileGroups *out, icepin_error *error) {
    Chooser chooser = {rules};
    const Task **tasks;
    size_t count = 0;
    TRY(read_settings(&chooser, error));
    TRY(ARENA_NEW(arena, tasks, plan->count, error));
    TRY(ARENA_NEW(arena, chooser.chosen, plan->count, error));
    for (size_t i = 0; i < plan->count; i++) {
        chooser.table_rows += (double)plan->tasks[i].file->record_count;
        if (is_readable(&plan->tasks[i]))
            tasks[count++] = &plan->tasks[i];
    }
    qsort((void *)tasks, count, sizeof *tasks, compare_sizes);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_partitions(tasks[first]->file, tasks[end]->file) == 0)
            end++;
        choose_in_partition(&chooser, tasks + first, end - first);
    }
    *out = (FileGroups){.unreadable_count = plan->count - count};
    return make_groups(&chooser, arena, out, error);
}
