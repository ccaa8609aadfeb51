/* Each group is an edit that finds no row, and so keeps all the live rows of its files. */
#include "icepin/compact.h"

#include "base/sized.h"
#include "change/dangling.h"
#include "change/remove.h"
#include "compact/choice.h"
#include "icepin/index.h"

typedef struct Compaction {
    icepin_table *handle;
    icepin_compact_options options;
    /* The table as the files were chosen. This edit is never run. */
    Edit survey;
    Candidates all;
    FileGroups groups;
    Interner paths; /* Of the group at hand. In a dry run, of all groups. */
    icepin_compact_report report;
} Compaction;

static icepin_status open_edit(Compaction *compaction, Edit *edit, icepin_error *error) {
    const icepin_compact_options *options = &compaction->options;
    RewriteRules *rules = &edit->rules.rewrite;
    TRY(edit_open(
        edit, compaction->handle,
        (EditRules){options->dry_run, .rewrites = true,
                    .rewrite = {.packs = true, .changes_no_row = true, .memory = options->memory}},
        error));
    edit->search = (RowSearch){SOUGHT_FILES, .paths = &compaction->paths};
    return options->sort_by_count > 0
               ? sort_order_parse(options->sort_by, options->sort_by_count, edit->first->schema,
                                  &edit->arena, &rules->order, error)
               : sort_order_of_table(edit->attempt.base.json, edit->first->schema, &edit->arena,
                                     &rules->order, error);
}

static icepin_status choose_files(Compaction *compaction, icepin_error *error) {
    const icepin_compact_options *options = &compaction->options;
    Edit *survey = &compaction->survey;
    TRY(open_edit(compaction, survey, error));
    const TableState *table = survey->first;
    FilePlan plan;
    Filter filter;
    TRY(filter_bind(table->schema, options->where, options->filter, &survey->context->limits,
                    &survey->arena, &filter, error));
    TRY(candidates_list(table, &survey->search, &survey->arena, &compaction->all, error));
    plan = compaction->all.listed;
    if (filter.root.kind != FILTER_TRUE)
        TRY(table_plan(table, compaction->all.spec.io, &filter, (Columns){0}, &survey->arena, &plan,
                       error));
    ChoiceRules rules = {table->metadata,
                         options->only_when_due       ? CHOOSE_DUE
                         : options->sort_by_count > 0 ? CHOOSE_ALL
                                                      : CHOOSE_UNTIDY,
                         survey->rules.rewrite.order.count > 0};
    TRY(compaction_choose(&plan, rules, &survey->arena, &compaction->groups, error));
    if (compaction->groups.unreadable_count > 0 && !options->only_when_due)
        context_warn(survey->context,
                     "%zu data files of %s are left as they are: they or their deletes are "
                     "encrypted, or in ORC",
                     compaction->groups.unreadable_count, table->name);
    return ICEPIN_OK;
}

/* Delete files that apply to no data file are worth a commit even if no file is rewritten. */
static icepin_status has_dangling_deletes(const Compaction *compaction, bool *out,
                                          icepin_error *error) {
    SCOPED(buffer_free) Buffer files = {.allocator = compaction->survey.arena.allocator};
    TRY(dangling_list(&compaction->all.listed, &compaction->paths, INT64_MAX, &files, error));
    *out = files.size > 0;
    return ICEPIN_OK;
}

static icepin_status add_paths(Compaction *compaction, FileGroup group, icepin_error *error) {
    for (size_t i = 0, number; i < group.count; i++)
        TRY(interner_add(&compaction->paths, slice_of(group.tasks[i]->file->path), &number, error));
    return ICEPIN_OK;
}

static icepin_status rewrite_group(Edit *edit, void *state, icepin_error *error) {
    (void)state;
    return remove_matches(edit, error);
}

static void count_commit(const Edit *edit, icepin_compact_report *report) {
    const icepin_change_report *change = &edit->attempt.report;
    const TableCommit *commit = &edit->commit;
    report->commits += change->snapshot_id != 0;
    report->snapshot_id = change->snapshot_id ? change->snapshot_id : report->snapshot_id;
    report->attempts += edit->rules.dry_run ? 0 : change->attempts;
    report->data_files_removed += change->data_files_removed;
    report->data_files_added += change->data_files_added;
    report->delete_files_removed += change->delete_files_removed;
    report->delete_files_added += change->delete_files_added;
    for (size_t i = 0; i < commit->removed_count; i++) {
        const ContentFile *file = &commit->removed[i];
        report->bytes_removed +=
            (uint64_t)(file->format == CONTENT_PUFFIN ? file->content_size : file->size);
    }
    for (size_t i = 0; i < commit->added_count; i++) {
        const NewFile *file = &commit->added[i];
        report->bytes_added +=
            (uint64_t)(file->format == CONTENT_PUFFIN ? file->content_size : file->size);
        report->rows_written += file->content == CONTENT_DATA ? (uint64_t)file->record_count : 0;
    }
}

static icepin_status commit_paths(Compaction *compaction, icepin_error *error) {
    Edit edit;
    icepin_status status = open_edit(compaction, &edit, error);
    if (status == ICEPIN_OK)
        status = edit_run(&edit, rewrite_group, NULL, error);
    if (status == ICEPIN_OK)
        count_commit(&edit, &compaction->report);
    return edit_close(&edit, status, NULL, error);
}

/* An index that has been dropped meanwhile, or whose column has, needs no refresh. */
static icepin_status refresh_index(void *state, const icepin_index_entry *index,
                                   icepin_error *error) {
    Compaction *compaction = state;
    icepin_refresh_options options = {sizeof options, .memory = compaction->options.memory};
    icepin_error failure;
    icepin_status status =
        icepin_index_refresh(compaction->handle, index->name, &options, NULL, &failure);
    compaction->report.indexes_refreshed += status == ICEPIN_OK;
    if (status == ICEPIN_UNSUPPORTED || status == ICEPIN_INVALID_ARGUMENT)
        context_warn(compaction->survey.context, "the index '%s' was not refreshed: %s",
                     index->name, failure.message);
    else if (status != ICEPIN_OK && status != ICEPIN_NO_SUCH_INDEX)
        return FAIL(error, status,
                    "the files were compacted, but the index '%s' was not "
                    "refreshed: %s",
                    index->name, failure.message);
    return ICEPIN_OK;
}

static icepin_status refresh_indexes(Compaction *compaction, icepin_error *error) {
    compaction->report.indexes_refreshed = 0;
    return icepin_index_list(compaction->handle, refresh_index, compaction, error);
}

static icepin_status compact_group(Compaction *compaction, FileGroup group, icepin_error *error) {
    interner_clear(&compaction->paths);
    TRY(add_paths(compaction, group, error));
    TRY(commit_paths(compaction, error));
    return refresh_indexes(compaction, error);
}

static icepin_status compact_all(Compaction *compaction, icepin_error *error) {
    const icepin_compact_options *options = &compaction->options;
    FileGroups groups = compaction->groups;
    FileGroup no_files = {0};
    bool has_dangling = false;
    if (groups.count == 0)
        TRY(has_dangling_deletes(compaction, &has_dangling, error));
    if (has_dangling)
        groups = (FileGroups){&no_files, 1};
    /* An earlier run may have been stopped between its commit and its refresh. */
    if (groups.count == 0)
        return options->dry_run || options->only_when_due ? ICEPIN_OK
                                                          : refresh_indexes(compaction, error);
    for (size_t i = 0; i < groups.count; i++)
        TRY((options->dry_run ? add_paths : compact_group)(compaction, groups.items[i], error));
    if (!options->dry_run)
        return ICEPIN_OK;
    compaction->report.commits = groups.count;
    return commit_paths(compaction, error);
}

icepin_status icepin_table_compact(icepin_table *table, const icepin_compact_options *options,
                                   icepin_compact_report *report, icepin_error *error) {
    Compaction compaction = {table, .paths = interner_make(&table_context(table)->allocator)};
    TRY(options_copy(&compaction.options, sizeof compaction.options, options, error));
    TRY(report_check(report, error));
    icepin_status status = choose_files(&compaction, error), survey_status = status;
    if (status == ICEPIN_OK)
        status = compact_all(&compaction, error);
    report_copy(report, &compaction.report, sizeof compaction.report);
    interner_free(&compaction.paths);
    candidates_free(&compaction.all);
    (void)edit_close(&compaction.survey, survey_status, NULL, error);
    return status;
}
