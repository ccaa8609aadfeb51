/* The public handle of a plan. */
#include "base/sized.h"
#include "engine/page.h"

struct icepin_plan {
    TableState *table;
    Arena arena;
    ScanRequest request; /* Its filter is gone once the plan is made. */
    FileChoice choice;
    Pages pages;
    icepin_plan_info info;
};

/* A view of the state in another snapshot and schema, which holds no reference. */
static TableState state_for(const TableState *table, const ScanRequest *request) {
    return (TableState){.context = table->context,
                        .name = table->name,
                        .schema = request->names.schema,
                        .metadata = table->metadata,
                        .metadata_location = table->metadata_location,
                        .snapshot = request->snapshot,
                        .folder = table->folder,
                        .path_map = table->path_map,
                        .callers_map = table->callers_map,
                        .is_confined = table->is_confined,
                        .indexes = table->indexes,
                        .catalog = table->catalog};
}

static void summarize(icepin_plan *plan) {
    const FileChoice *choice = &plan->choice;
    const FileTally *tally = &choice->listing.plan.tally;
    plan->info =
        (icepin_plan_info){.page_count = plan->pages.count,
                           .files = choice->count,
                           .skipped_files = tally->files + tally->files_unread - choice->count,
                           .index = choice->index,
                           .unindexed_columns = choice->unindexed_columns,
                           .unindexed_column_count = choice->unindexed_count,
                           .memory = plan->arena.bytes + plan->table->arena.bytes,
                           .shared_memory = choice->listing.pinned_bytes,
                           .shared = choice->listing.pin};
    for (size_t i = 0; i < choice->count; i++)
        plan->info.bytes += (uint64_t)MAX(choice->files[i].task->file->size, 0);
}

static icepin_status make_plan(icepin_plan *plan, const icepin_plan_options *options,
                               icepin_error *error) {
    const TableState *table = plan->table;
    json_auto_t *json = NULL;
    if (!table->metadata)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s is not an Iceberg table", table->name);
    if (options->client > ICEPIN_PLAN_CLIENT_PYICEBERG)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the option `client` is not an icepin_plan_client");
    const char *text = options->request_json ? options->request_json : "{}";
    TRY(error_in_request(json_parse(slice_of(text), &json, error), error));
    TRY(scan_request_bind(json, table->metadata, table->snapshot, options, &plan->arena,
                          &plan->request, error));
    TableState state = state_for(table, &plan->request);
    TRY(choice_make(&state, &plan->request, &plan->arena, &plan->choice, error));
    TRY(pages_make(&plan->request, &plan->choice, &plan->arena, &plan->pages, error));
    plan->request.filter.root = (Expression){0};
    summarize(plan);
    return ICEPIN_OK;
}

icepin_status icepin_plan_open(icepin_table *table, const icepin_plan_options *options,
                               icepin_plan **out, icepin_error *error) {
    const Allocator *allocator = &table_context(table)->allocator;
    icepin_plan_options chosen;
    icepin_plan *plan;
    *out = NULL;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(MEMORY_NEW(allocator, plan, 1, error));
    *plan = (icepin_plan){table_state_of(table), {.allocator = allocator}};
    icepin_status status = make_plan(plan, &chosen, error);
    if (status == ICEPIN_OK)
        *out = plan;
    else
        icepin_plan_close(plan);
    return status;
}

const icepin_plan_info *icepin_plan_describe(const icepin_plan *plan) {
    return &plan->info;
}

icepin_status icepin_plan_page(const icepin_plan *plan, size_t page,
                               icepin_plan_page_callback callback, void *state,
                               icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = plan->arena.allocator};
    if (page >= plan->pages.count)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the plan has no page %zu", page);
    TRY(pages_write(&plan->pages, page, &text, error));
    return callback(state, buffer_text(&text), error);
}

void icepin_plan_close(icepin_plan *plan) {
    if (!plan)
        return;
    TableState *table = plan->table;
    choice_free(&plan->choice);
    arena_free(&plan->arena);
    memory_release(&table->context->allocator, plan);
    table_state_release(&table);
}
