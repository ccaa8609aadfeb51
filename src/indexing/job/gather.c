#include "indexing/job/gather.h"

#include "indexing/job/message.h"
#include "indexing/job/receipt.h"

typedef struct ReceiptGatherer {
    IndexBuild *build;
    FileFacts *facts;  /* For each task. The page maps have no data until its receipt has come. */
    CutLeaves *ranges; /* Likewise their items. */
    size_t range_count;
} ReceiptGatherer;

static icepin_status refuse_receipt(icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a receipt is for work that the job does not have");
}

static icepin_status receive(void *state, Label label, Slice content, icepin_error *error) {
    ReceiptGatherer *gatherer = state;
    IndexBuild *build = gatherer->build;
    FileReceipt file;
    if (label.kind == MESSAGE_ENTRIES)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the commit was given the messages of a sort, and not the receipts of a merge");
    if (label.kind == MESSAGE_LEAVES && label.range >= gatherer->range_count)
        return refuse_receipt(error);
    if (label.kind == MESSAGE_LEAVES)
        return receipt_take_leaves(content, build->shape, build->arena,
                                   &gatherer->ranges[label.range], error);
    TRY(receipt_take_file(content, build->arena, &file, error));
    if (file.task >= build->files.plan->count ||
        (uint64_t)file.false_keys >> build->shape->keys.count)
        return refuse_receipt(error);
    gatherer->facts[file.task] = file.facts;
    build->files.left_out[file.task] = file.left_out;
    build->files.false_keys[file.task] = file.false_keys;
    return ICEPIN_OK;
}

static icepin_status join_leaves(const ReceiptGatherer *gatherer, CutLeaves *all,
                                 icepin_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < gatherer->range_count; i++) {
        if (!gatherer->ranges[i].items)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the receipt for range %zu is missing", i);
        count += gatherer->ranges[i].count;
    }
    TRY(ARENA_NEW(gatherer->build->arena, all->items, count, error));
    for (const CutLeaves *it = gatherer->ranges; it < gatherer->ranges + gatherer->range_count;
         it++) {
        memcpy(all->items + all->count, it->items, it->count * sizeof *it->items);
        all->count += it->count;
        all->kept_count += it->kept_count;
        all->written_bytes += it->written_bytes;
        all->fresh_entries += it->fresh_entries;
    }
    return ICEPIN_OK;
}

static icepin_status join_files(const ReceiptGatherer *gatherer, icepin_error *error) {
    IndexBuild *build = gatherer->build;
    PartFiles *files = &build->files;
    for (size_t i = 0; i < files->fresh.count; i++) {
        size_t task = files->fresh.items[i];
        if (!gatherer->facts[task].page_maps.data)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the receipt for %s is missing",
                        files->plan->tasks[task].file->path);
    }
    files->facts = gatherer->facts;
    build->fresh_entries = build->leaves.fresh_entries;
    return ICEPIN_OK;
}

/* Workers with disks of their own would each write to another folder of the same name. */
static icepin_status sift_leaves(const IndexBuild *build, icepin_error *error) {
    size_t written = build->leaves.count - build->leaves.kept_count, found = 0, number;
    SCOPED(interner_free) Interner names = interner_make(build->arena->allocator);
    for (size_t i = 0; i < build->leaves.count; i++)
        TRY(interner_add(&names, slice_of(path_name(build->leaves.items[i].path)), &number, error));
    const char *model = build->part.model_file ? path_name(build->part.model_file) : NULL;
    if (model)
        TRY(interner_add(&names, slice_of(model), &number, error));
    TRY(index_folder_sift(&build->folder, &names, &found, error));
    found -= model && strstr(model, build->folder.mark) && found > 0;
    if (found != written)
        return FAIL(error, ICEPIN_NOT_FOUND,
                    "the driver finds %zu of the %zu leaves that the workers wrote to %s; all of "
                    "a job's processes must see the same storage",
                    found, written, build->folder.path);
    return ICEPIN_OK;
}

icepin_status job_gather(IndexBuild *build, size_t range_count, struct ArrowArrayStream *receipts,
                         icepin_error *error) {
    ReceiptGatherer gatherer = {build, .range_count = range_count};
    TRY(ARENA_NEW(build->arena, gatherer.facts, build->files.plan->count, error));
    TRY(ARENA_NEW(build->arena, gatherer.ranges, range_count, error));
    TRY(messages_receive(&build->folder, receipts, receive, &gatherer, error));
    TRY(join_leaves(&gatherer, &build->leaves, error));
    TRY(join_files(&gatherer, error));
    return sift_leaves(build, error);
}
