/* src/maintain sets a table's properties, and does the upkeep that they ask for.
 *
 * This file takes the steps of that upkeep. Each step decides for itself whether it is due, and is
 * safe beside rivals and kills. So nothing is kept between calls, and no step needs another. */
#include "icepin/maintain.h"

#include <strings.h>

#include "catalog/entry.h"
#include "index/types/registry.h"
#include "table/index_view.h"

typedef struct Maintenance {
    icepin_table *handle;
    const TableState *table;
    icepin_maintain_options options;
    icepin_error first_failure;
} Maintenance;

/* Completes a step that has a reason only if it was skipped, and hands it on. */
static icepin_status end_step(Maintenance *maintenance, icepin_maintain_step step, bool has_acted,
                              const icepin_error *result, icepin_error *error) {
    const icepin_maintain_options *options = &maintenance->options;
    if (result->status == ICEPIN_CANCELLED)
        return error_copy(error, result);
    step.outcome = step.reason ? ICEPIN_MAINTAIN_SKIPPED
                   : has_acted ? ICEPIN_MAINTAIN_DONE
                               : ICEPIN_MAINTAIN_IDLE;
    if (result->status != ICEPIN_OK) {
        step.outcome = ICEPIN_MAINTAIN_FAILED;
        step.reason = result->message;
        if (maintenance->first_failure.status == ICEPIN_OK)
            maintenance->first_failure = *result;
    }
    return options->on_step ? options->on_step(options->callback_state, &step, error) : ICEPIN_OK;
}

static const char *why_not_committed(const TableState *table) {
    return table->catalog ? NULL : "it was opened by its path, and only a catalog can commit";
}

static const char *why_not_compacted(const TableState *table) {
    return table->metadata->format_version < 2 ? "tables of format version 1 are not written"
                                               : why_not_committed(table);
}

static const char *why_not_expired(const TableState *table) {
    const char *collects = metadata_property(table->metadata, "gc.enabled");
    return collects && strcasecmp(collects, "true") != 0 ? "its property gc.enabled is false"
                                                         : why_not_committed(table);
}

static icepin_status compact(Maintenance *maintenance, icepin_error *error) {
    icepin_compact_options options = {sizeof options, .memory = maintenance->options.memory,
                                      .only_when_due = true};
    icepin_compact_report report = ICEPIN_COMPACT_REPORT_INIT;
    icepin_maintain_step step = {ICEPIN_MAINTAIN_COMPACT,
                                 .reason = why_not_compacted(maintenance->table),
                                 .compacted = &report};
    icepin_error result;
    result.status = step.reason
                        ? ICEPIN_OK
                        : icepin_table_compact(maintenance->handle, &options, &report, &result);
    return end_step(maintenance, step, report.commits > 0, &result, error);
}

static icepin_status expire(Maintenance *maintenance, icepin_error *error) {
    icepin_table_expire_report report = ICEPIN_TABLE_EXPIRE_REPORT_INIT;
    icepin_maintain_step step = {ICEPIN_MAINTAIN_EXPIRE,
                                 .reason = why_not_expired(maintenance->table), .expired = &report};
    icepin_error result;
    result.status =
        step.reason ? ICEPIN_OK : icepin_table_expire(maintenance->handle, NULL, &report, &result);
    return end_step(maintenance, step,
                    report.snapshots_removed + report.refs_removed + report.files_deleted > 0,
                    &result, error);
}

static bool is_of_reserved_type(const TableState *table, const IndexRef *ref) {
    SCOPED(arena_free) Arena arena = {.allocator = &table->context->allocator};
    IndexView view;
    return index_view_read(&view, table, table->indexes.io, ref, &arena, &(icepin_error){0}) ==
               ICEPIN_OK &&
           !index_type_is_supported(view.metadata.type, view.metadata.transform);
}

/* An index that was dropped meanwhile, or that is another tool's to look after, is no failure. */
static const char *excuse(const Maintenance *maintenance, const IndexRef *ref,
                          icepin_error *result) {
    bool is_excused =
        result->status == ICEPIN_NO_SUCH_INDEX ||
        (result->status == ICEPIN_UNSUPPORTED && is_of_reserved_type(maintenance->table, ref));
    if (is_excused)
        result->status = ICEPIN_OK;
    return is_excused ? result->message : NULL;
}

static icepin_status refresh_index(Maintenance *maintenance, const IndexRef *ref,
                                   icepin_error *error) {
    icepin_refresh_options options = {sizeof options, .memory = maintenance->options.memory};
    icepin_refresh_report report = ICEPIN_REFRESH_REPORT_INIT;
    icepin_maintain_step step = {ICEPIN_MAINTAIN_REFRESH_INDEX, ref->name,
                                 .index_refreshed = &report};
    icepin_error result;
    result.status =
        icepin_index_refresh(maintenance->handle, ref->name, &options, &report, &result);
    step.reason = excuse(maintenance, ref, &result);
    return end_step(maintenance, step,
                    report.outcome != ICEPIN_REFRESH_UNCHANGED ||
                        report.outdated_parts + report.files_deleted > 0,
                    &result, error);
}

static icepin_status expire_index(Maintenance *maintenance, const IndexRef *ref,
                                  icepin_error *error) {
    icepin_expire_report report = ICEPIN_EXPIRE_REPORT_INIT;
    icepin_maintain_step step = {ICEPIN_MAINTAIN_EXPIRE_INDEX, ref->name, .index_expired = &report};
    icepin_error result;
    result.status = icepin_index_expire(maintenance->handle, ref->name, NULL, &report, &result);
    step.reason = excuse(maintenance, ref, &result);
    return end_step(maintenance, step,
                    report.snapshots_removed + report.outdated_parts + report.files_deleted > 0,
                    &result, error);
}

static icepin_status maintain_indexes(Maintenance *maintenance, icepin_error *error) {
    const TableState *table = maintenance->table;
    SCOPED(arena_free) Arena arena = {.allocator = &table->context->allocator};
    icepin_error result;
    IndexRefs refs;
    result.status = index_store_list(&table->indexes, &arena, &refs, &result);
    if (result.status != ICEPIN_OK) {
        icepin_refresh_report nothing = ICEPIN_REFRESH_REPORT_INIT;
        icepin_maintain_step step = {ICEPIN_MAINTAIN_REFRESH_INDEX, .index_refreshed = &nothing};
        return end_step(maintenance, step, false, &result, error);
    }
    for (size_t i = 0; i < refs.count; i++) {
        TRY(refresh_index(maintenance, &refs.items[i], error));
        TRY(expire_index(maintenance, &refs.items[i], error));
    }
    return ICEPIN_OK;
}

static icepin_status check_table(const TableState *table, icepin_error *error) {
    if (!table->metadata)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s is not an Iceberg table, and plain files need no maintenance", table->name);
    if (!table->is_current)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s was opened at a snapshot, a branch, a tag or a time; to maintain it, open "
                    "its current state",
                    table->name);
    return ICEPIN_OK;
}

/* The indexes come last, so that they also learn of the files that the expiry has dropped. */
icepin_status icepin_table_maintain(icepin_table *table, const icepin_maintain_options *options,
                                    icepin_error *error) {
    SCOPED(table_state_release) TableState *opened = table_state_of(table);
    SCOPED(table_state_release) TableState *latest = NULL;
    Maintenance maintenance = {table};
    TRY(options_copy(&maintenance.options, sizeof maintenance.options, options, error));
    TRY(check_table(opened, error));
    TRY(table_state_open(table, &latest, error));
    TRY(check_table(latest, error));
    maintenance.table = latest;
    TRY(compact(&maintenance, error));
    TRY(expire(&maintenance, error));
    TRY(maintain_indexes(&maintenance, error));
    return maintenance.first_failure.status == ICEPIN_OK
               ? ICEPIN_OK
               : error_copy(error, &maintenance.first_failure);
}

typedef struct TableFinder {
    icepin_catalog *catalog;
    icepin_name_callback callback;
    void *state;
} TableFinder;

static icepin_status give_if_marked(void *state, icepin_name name, const icepin_entry *listed,
                                    icepin_error *error) {
    const TableFinder *finder = state;
    SCOPED(arena_free) Arena arena = catalog_scratch(finder->catalog);
    json_auto_t *json = NULL;
    icepin_entry entry;
    icepin_error failure;
    const char *text;
    if (!entry_is_table(listed))
        return ICEPIN_OK;
    TRY(name_spell(name, &arena, &text, error));
    icepin_status status = entry_inspect(finder->catalog, name, &arena, &entry, &json, &failure);
    if (status != ICEPIN_OK && !index_failure_is_own(status))
        return error_copy(error, &failure);
    if (status != ICEPIN_OK && status != ICEPIN_NO_SUCH_TABLE)
        context_warn(finder->catalog->context, "%s cannot be read: %s", text, failure.message);
    const char *mark = json_text(json_member(json, "properties"), ICEPIN_MAINTAIN_PROPERTY);
    return mark && strcasecmp(mark, "true") == 0 ? finder->callback(finder->state, text, error)
                                                 : ICEPIN_OK;
}

icepin_status icepin_catalog_list_maintained(icepin_catalog *catalog, icepin_name_callback callback,
                                             void *state, icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    return entry_visit_all(catalog, (icepin_name){0}, SIZE_MAX, &arena, give_if_marked,
                           &(TableFinder){catalog, callback, state}, error);
}
