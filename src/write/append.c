#include "write/conform.h"
#include "write/data_writer.h"
#include "write/schema.h"
#include "write/write.h"

icepin_status table_load_to_write(const TableState *state, Arena *arena, LoadedTable *out,
                                  icepin_error *error) {
    if (!state->catalog)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s was opened by its path, and only a catalog can commit; %s, and open it by "
                    "name",
                    state->name, state->metadata ? "register it in one" : "import it into one");
    if (!state->is_current && !state->ref)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s was opened at a snapshot or a time, which cannot be written to; open its "
                    "current state, or a branch",
                    state->name);
    if (state->callers_map.count > 0)
        return FAIL(
            error, ICEPIN_UNSUPPORTED,
            "%s was opened with a path map, which is only for reading; open it without the map",
            state->name);
    TRY(catalog_load_table(state->catalog, state->name, arena, out, error));
    const char *before = state->metadata->uuid, *now = out->metadata.uuid;
    if (before && now && strcmp(before, now) != 0)
        return FAIL(error, ICEPIN_CONFLICT,
                    "%s was replaced by another table since it was opened; open it again",
                    state->name);
    return ICEPIN_OK;
}

icepin_status table_add_files(icepin_catalog *catalog, const char *name, TableCommit commit,
                              const Buffer *files, icepin_write_report *report,
                              icepin_error *error) {
    commit.added = BUFFER_ITEMS(files, NewFile);
    commit.added_count = BUFFER_COUNT(files, NewFile);
    TRY(table_commit(catalog, name, &commit, &report->snapshot_id, error));
    report->committed = commit.added_count > 0;
    report->files_added = commit.added_count;
    for (size_t i = 0; i < commit.added_count; i++) {
        report->rows_added += (uint64_t)commit.added[i].record_count;
        report->bytes_added += (uint64_t)commit.added[i].size;
    }
    return ICEPIN_OK;
}

static icepin_status write_all(RowStream *rows, Conformer *conformer, DataWriter *writer,
                               icepin_error *error) {
    for (;;) {
        TRY(row_stream_next(rows, error));
        if (rows->batch.length == 0)
            return data_writer_flush(writer, error);
        TRY(conformer_apply(conformer, &rows->batch, error));
        TRY(data_writer_write(writer, &conformer->rows, error));
        context_progress(writer->files.context, "writing rows", conformer->counted, 0);
    }
}

icepin_status table_add_rows(icepin_catalog *catalog, const char *name, TableCommit commit,
                             RowStream *rows, bool drops_extras, icepin_write_report *report,
                             icepin_error *error) {
    icepin_context *context = catalog->context;
    Conformer conformer = {0};
    DataWriter writer = {0};
    icepin_status status;
    TRY(table_commit_check(name, &commit, error));
    ConformRules rules = {&commit.base->metadata.current_schema->root,
                          table_schema_json(commit.base), .gaps = &rows->gaps,
                          .drops_extras = drops_extras};
    TRY_OR_DONE(data_writer_init(&writer, context, commit.base, rules.schema, error));
    TRY_OR_DONE(conformer_init(&conformer, &rows->schema, rules, &context->allocator, error));
    TRY_OR_DONE(error_before_commit(write_all(rows, &conformer, &writer, error), error));
    status = table_add_files(catalog, name, commit, &writer.files.finished, report, error);
done:
    data_writer_close(&writer, status);
    conformer_free(&conformer);
    return error_in(status, name, error);
}

icepin_status icepin_table_append(icepin_table *table, struct ArrowArrayStream *stream,
                                  const icepin_append_options *options, icepin_write_report *report,
                                  icepin_error *error) {
    icepin_append_options ours;
    icepin_write_report outcome = ICEPIN_WRITE_REPORT_INIT;
    TRY(options_copy(&ours, sizeof ours, options, error));
    TRY(report_check(report, error));
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    SCOPED(arena_free) Arena arena = {.allocator = &state->context->allocator};
    SCOPED(loaded_table_free) LoadedTable base = {0};
    SCOPED(row_stream_close) RowStream rows = {0};
    TableCommit commit = {.base = &base,
                          .branch = state->ref,
                          .snapshot_properties = ours.snapshot_properties,
                          .snapshot_property_count = ours.snapshot_property_count};
    icepin_status status;
    TRY_OR_DONE(table_load_to_write(state, &arena, &base, error));
    TRY_OR_DONE(row_stream_open(
        &rows, stream,
        &(TextTarget){&base.metadata.current_schema->root, ours.ignore_extra_columns},
        arena.allocator, error));
    status = table_add_rows(state->catalog, state->name, commit, &rows, ours.ignore_extra_columns,
                            &outcome, error);
done:
    report_copy(report, &outcome, sizeof outcome);
    return status;
}
