#include "change/dangling.h"

icepin_status dangling_list(const FilePlan *plan, const Interner *leaving, int64_t sequence_number,
                            Buffer *out, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {out->allocator};
    DeleteList last[DELETE_REACH_COUNT] = {0}; /* Neighbours mostly share their long lists. */
    bool *is_spared;
    TRY(ARENA_NEW(&arena, is_spared, plan->tally.delete_files, error));
    for (size_t i = 0, number; i < plan->count; i++) {
        const Task *task = &plan->tasks[i];
        bool leaves = interner_find(leaving, slice_of(task->file->path), &number);
        for (DeleteReach reach = 0;
             reach < (leaves ? DELETES_PARTITION_POSITIONS : DELETE_REACH_COUNT); reach++) {
            DeleteList list = task->deletes.lists[reach];
            if (!list.files || (list.files == last[reach].files && list.count == last[reach].count))
                continue;
            last[reach] = list;
            for (size_t j = 0; j < list.count; j++) {
                /* The rest of a history was spared together with this file. */
                if (list.history && is_spared[list.files[j] - plan->deletes])
                    break;
                is_spared[list.files[j] - plan->deletes] = true;
            }
        }
    }
    for (size_t i = 0; i < plan->tally.delete_files; i++)
        if (!is_spared[i] && plan->deletes[i].sequence_number <= sequence_number)
            buffer_put(out, &plan->deletes[i], sizeof *plan->deletes);
    return buffer_status(out, error);
}
