/* Deleting rows, and converting equality deletes. */
#include "change/delete.h"

#include "change/remnants.h"
#include "change/remove.h"
#include "expr/any_case.h"
#include "expr/derive.h"
#include "input/key_file.h"
#include "query/key_stream.h"

/* What is told after the commit is made ready before it, since nothing may fail then. */
typedef struct RowDeletion {
    icepin_delete_options options;
    KeySet keys;
    Buffer remnants;
    struct ArrowArrayStream unmatched;
    DeleteSequel sequel; /* May be NULL. */
    void *sequel_state;
} RowDeletion;

static icepin_status bind_search(Edit *edit, RowDeletion *deletion, icepin_error *error) {
    const icepin_delete_options *options = &deletion->options;
    const Field *schema = edit->first->schema;
    RowSearch *search = &edit->search;
    if ((!options->where && !options->filter && !options->keys) ||
        (options->where && !options->where[strspn(options->where, " \t\r\n")]))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a delete needs a filter or keys");
    if ((options->unmatched || options->on_unmatched) && !options->keys)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "unmatched keys can be reported only for a delete by keys");
    search->sought = options->rewrite ? SOUGHT_STORED : SOUGHT_LIVE;
    TRY(filter_bind(schema, options->where, options->filter, &edit->context->limits, &edit->arena,
                    &search->filter, error));
    if (options->ignore_case)
        TRY(filter_ignore_case(&search->filter, &edit->arena, error));
    if (!options->keys)
        return ICEPIN_OK;
    Filter given = search->filter;
    TRY(key_file_refuse_guess(options->keys, error));
    TRY(key_stream_read(
        &(KeyStream){edit->context, schema, options->keys, true, options->ignore_case},
        &edit->arena, &deletion->keys, error));
    search->keys = &deletion->keys;
    return filter_both(&deletion->keys.filter, &given, &edit->arena, &search->filter, error);
}

static void release_unmatched(RowDeletion *deletion) {
    if (deletion->unmatched.release)
        deletion->unmatched.release(&deletion->unmatched);
}

static icepin_status list_unmatched(Edit *edit, RowDeletion *deletion, icepin_error *error) {
    const icepin_delete_options *options = &deletion->options;
    release_unmatched(deletion);
    if (options->on_unmatched) {
        TRY(key_stream_of_unmatched(edit->context, &deletion->keys, &deletion->unmatched, error));
        TRY(options->on_unmatched(options->callback_state, &deletion->unmatched, error));
        release_unmatched(deletion);
    }
    return options->unmatched ? key_stream_of_unmatched(edit->context, &deletion->keys,
                                                        &deletion->unmatched, error)
                              : ICEPIN_OK;
}

static icepin_status delete_rows(Edit *edit, void *state, icepin_error *error) {
    RowDeletion *deletion = state;
    if (deletion->sequel && edit->attempt.matches.count == 0)
        return ICEPIN_OK;
    TRY(list_unmatched(edit, deletion, error));
    if (deletion->options.rewrite) {
        buffer_clear(&deletion->remnants);
        TRY(remove_to_erase(edit, error));
        return deletion->options.on_remnant ? remnants_list(edit, &deletion->remnants, error)
                                            : ICEPIN_OK;
    }
    return remove_matches(edit, error);
}

static icepin_status run_deletion(icepin_table *table, RowDeletion deletion,
                                  icepin_change_report *report, icepin_error *error) {
    const icepin_delete_options *chosen = &deletion.options;
    Edit edit;
    icepin_status status;
    TRY_OR_DONE(edit_open(&edit, table,
                          (EditRules){chosen->dry_run, chosen->snapshot_properties,
                                      chosen->snapshot_property_count, ROW_DELETE,
                                      .rewrites = chosen->rewrite},
                          error));
    deletion.remnants.allocator = edit.arena.allocator;
    TRY_OR_DONE(bind_search(&edit, &deletion, error));
    TRY_OR_DONE(edit_run(&edit, delete_rows, &deletion, error));
    for (size_t i = 0; i < BUFFER_COUNT(&deletion.remnants, icepin_remnant); i++)
        chosen->on_remnant(chosen->callback_state,
                           &BUFFER_ITEMS(&deletion.remnants, icepin_remnant)[i]);
    if (chosen->unmatched)
        *chosen->unmatched = deletion.unmatched;
    deletion.unmatched.release = NULL;
    if (deletion.sequel)
        status = deletion.sequel(deletion.sequel_state, &edit, error);
done:
    release_unmatched(&deletion);
    buffer_free(&deletion.remnants);
    return edit_close(&edit, status, report, error);
}

icepin_status icepin_table_delete(icepin_table *table, const icepin_delete_options *options,
                                  icepin_change_report *report, icepin_error *error) {
    RowDeletion deletion = {0};
    TRY(options_copy(&deletion.options, sizeof deletion.options, options, error));
    TRY(report_check(report, error));
    return run_deletion(table, deletion, report, error);
}

icepin_status delete_and_then(icepin_table *table, const icepin_delete_options *options,
                              DeleteSequel sequel, void *state, icepin_error *error) {
    return run_deletion(table, (RowDeletion){*options, .sequel = sequel, .sequel_state = state},
                        NULL, error);
}

/* A commit of marks is a delete and not a replace, though no row changes. A compaction that began
 * before the equality deletes counts on them to reach its new files, and Iceberg's own fails over
 * our position deletes only in that kind of snapshot. */
static icepin_status convert(Edit *edit, void *state, icepin_error *error) {
    (void)state;
    const FilePlan *plan = &edit->attempt.candidates.plan;
    for (size_t i = 0; i < plan->tally.delete_files; i++)
        if (plan->deletes[i].content == CONTENT_EQUALITY_DELETES)
            TRY(buffer_append(&edit->attempt.swept, &plan->deletes[i], sizeof *plan->deletes,
                              error));
    return remove_matches(edit, error);
}

icepin_status icepin_table_convert_deletes(icepin_table *table,
                                           const icepin_convert_options *options,
                                           icepin_change_report *report, icepin_error *error) {
    icepin_convert_options chosen;
    Edit edit;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(report_check(report, error));
    icepin_status status = edit_open(&edit, table,
                                     (EditRules){chosen.dry_run, chosen.snapshot_properties,
                                                 chosen.snapshot_property_count, ROW_DELETE,
                                                 .rewrite.changes_no_row = true},
                                     error);
    edit.search.sought = SOUGHT_DEAD;
    if (status == ICEPIN_OK)
        status = edit_run(&edit, convert, NULL, error);
    return edit_close(&edit, status, report, error);
}
