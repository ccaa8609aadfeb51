/* `table show`. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "json.h"
#include "phrase.h"

enum { MOST_FILES_SHOWN = 20, WIDEST_CELL = 40 };

static json_t *json_of_column(const icepin_column_info *column) {
    json_t *json = json_object();
    json_put(json, "name", json_of_text(column->name));
    json_put(json, "type", json_of_text(column->type));
    json_put(json, "required", json_boolean(column->required));
    json_put(json, "lower-bound", json_of_text(column->lower_bound));
    json_put(json, "upper-bound", json_of_text(column->upper_bound));
    json_put(json, "null-count",
             column->null_count < 0 ? json_null() : json_integer(column->null_count));
    return json;
}

static json_t *json_of_pairs(const icepin_property *pairs, size_t count) {
    json_t *json = json_object();
    for (size_t i = 0; i < count; i++)
        json_put_property(json, &pairs[i]);
    return json;
}

static void show_pairs(const char *label, const icepin_property *pairs, size_t count) {
    for (size_t i = 0; i < count; i++)
        console_line("%-16s%s=%s", label, pairs[i].key, pairs[i].value);
}

static void show_json(const icepin_table_info *info) {
    json_t *json = json_object(), *columns = json_array(), *files = json_array();
    json_put(json, "metadata-location", json_of_text(info->metadata_location));
    json_put(json, "location", json_of_text(info->location));
    json_put(json, "uuid", json_of_text(info->uuid));
    json_put(json, "format-version",
             info->format_version ? json_integer(info->format_version) : json_null());
    json_put(json, "snapshot-id",
             info->snapshot_id ? json_integer(*info->snapshot_id) : json_null());
    json_put_count(json, "rows", info->rows);
    json_put_count(json, "bytes", info->bytes);
    json_put_count(json, "data-files", info->data_files);
    json_put_count(json, "delete-files", info->delete_files);
    for (size_t i = 0; i < info->column_count; i++)
        json_add(columns, json_of_column(info->columns[i]));
    for (size_t i = 0; i < info->differing_file_count; i++) {
        json_t *file = json_object();
        json_put(file, "path", json_of_text(info->differing_files[i]->path));
        json_put(file, "difference", json_of_text(info->differing_files[i]->difference));
        json_add(files, file);
    }
    json_put(json, "columns", columns);
    json_put(json, "differing-files", files);
    json_put(json, "properties", json_of_pairs(info->properties, info->property_count));
    json_put(json, "summary", json_of_pairs(info->summary, info->summary_count));
    json_put(json, "snapshot-properties",
             json_of_pairs(info->snapshot_properties, info->snapshot_property_count));
    json_print_result(json);
}

static int widen(int width, const char *text) {
    return phrase_widen(width, strlen(text) <= WIDEST_CELL ? text : "");
}

static void show_columns(const icepin_table_info *info) {
    int name = widen(0, "column"), type = widen(0, "type"), lower = widen(0, "lower bound");
    for (size_t i = 0; i < info->column_count; i++) {
        name = widen(name, info->columns[i]->name);
        type = widen(type, info->columns[i]->type);
        lower = widen(lower, phrase_or_dash(info->columns[i]->lower_bound));
    }
    console_line("%-*s  %-*s  %12s  %-*s  %s", name, "column", type, "type", "nulls", lower,
                 "lower bound", "upper bound");
    for (size_t i = 0; i < info->column_count; i++) {
        const icepin_column_info *column = info->columns[i];
        Phrase nulls = {"-"};
        if (column->null_count >= 0)
            (void)snprintf(nulls.text, sizeof nulls.text, "%" PRId64, column->null_count);
        console_line("%-*s  %-*s  %12s  %-*s  %s", name, column->name, type, column->type,
                     nulls.text, lower, phrase_or_dash(column->lower_bound),
                     phrase_or_dash(column->upper_bound));
    }
}

static void show_differences(const icepin_table_info *info) {
    size_t count = info->differing_file_count;
    console_line("%zu of %" PRIu64 " files differ from that schema:", count, info->data_files);
    for (size_t i = 0; i < count && i < MOST_FILES_SHOWN; i++)
        console_line("  %s: %s", info->differing_files[i]->path,
                     info->differing_files[i]->difference);
    if (count > MOST_FILES_SHOWN)
        console_line("  and %zu more, which --format json lists", count - MOST_FILES_SHOWN);
}

static void show_text(const icepin_table_info *info) {
    if (info->metadata_location) {
        console_line("metadata        %s", info->metadata_location);
        console_line("format version  %d", info->format_version);
    }
    if (info->snapshot_id)
        console_line("snapshot        %" PRId64, *info->snapshot_id);
    console_line("data files      %" PRIu64 ", %s", info->data_files,
                 phrase_of_size(info->bytes).text);
    if (info->delete_files > 0)
        console_line("delete files    %" PRIu64, info->delete_files);
    console_line("rows            %" PRIu64 "%s", info->rows,
                 info->delete_files ? ", before deletes" : "");
    show_pairs("property", info->properties, info->property_count);
    show_pairs("summary", info->summary, info->summary_count);
    show_pairs("last committed", info->snapshot_properties, info->snapshot_property_count);
    console_line("%s", "");
    show_columns(info);
    if (info->differing_file_count > 0) {
        console_line("%s", "");
        show_differences(info);
    }
}

static icepin_status show_dataset(void *as_json, const icepin_entry *entry, icepin_error *error) {
    (void)error;
    if (strcmp(entry->format, ICEPIN_FORMAT_ICEBERG) == 0)
        return ICEPIN_UNSUPPORTED;
    if (!*(const bool *)as_json) {
        console_line("format          %s", entry->format);
        console_line("location        %s", entry->location);
        show_pairs("property", entry->properties, entry->property_count);
        return ICEPIN_OK;
    }
    json_t *json = json_object();
    json_put(json, "format", json_of_text(entry->format));
    json_put(json, "location", json_of_text(entry->location));
    json_put(json, "properties", json_of_pairs(entry->properties, entry->property_count));
    json_print_result(json);
    return ICEPIN_OK;
}

Outcome command_table_show(CliSession *session) {
    bool as_json;
    icepin_summary *summary;
    icepin_error error;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_prepare(session));
    const char *source = session->arguments->operands.items[0];
    icepin_status status = session_open_source(session, source, &error);
    if (status == ICEPIN_UNSUPPORTED && session->catalog &&
        icepin_catalog_load_table(session->catalog, source, show_dataset, &as_json, NULL) ==
            ICEPIN_OK)
        return OUTCOME_OK;
    CLI_TRY(console_check(status, &error));
    CLI_TRY(console_check(icepin_summary_open(session->table, &summary, &error), &error));
    (as_json ? show_json : show_text)(icepin_summary_describe(summary));
    icepin_summary_close(summary);
    return OUTCOME_OK;
}
