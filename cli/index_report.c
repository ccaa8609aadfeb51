/* `index list` and `index show`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "commands.h"
#include "index_catalog.h"
#include "json.h"
#include "phrase.h"

typedef struct ListedIndex {
    icepin_index *index;    /* NULL if it could not be opened. */
    icepin_index_info info; /* Then only the name and the reason are set. */
    char *name;
    char *reason;
    char *key;
} ListedIndex;

typedef struct ListedIndexes {
    ListedIndex *items;
    size_t count;
} ListedIndexes;

static json_t *json_of_parts(const icepin_index_part *const *parts, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *json = json_object();
        json_put(json, "id", json_integer(parts[i]->id));
        json_put(json, "source-snapshot-id", json_integer(parts[i]->source_snapshot_id));
        json_put(json, "timestamp-ms", json_integer(parts[i]->timestamp_ms));
        json_put(json, "in-use", json_boolean(parts[i]->in_use));
        json_put_count(json, "entries", parts[i]->entries);
        json_put_count(json, "leaves", parts[i]->leaves);
        json_put_count(json, "bytes", parts[i]->bytes);
        json_add(array, json);
    }
    return array;
}

static json_t *json_of_info(const icepin_index_info *info) {
    json_t *json = json_object();
    json_put(json, "name", json_of_text(info->name));
    json_put(json, "uuid", json_of_text(info->uuid));
    json_put(json, "type", json_of_text(info->type));
    json_put(json, "transform", json_of_text(info->transform));
    json_put(json, "key-columns", json_of_texts(info->key_columns, info->key_column_count));
    json_put(json, "included-columns",
             json_of_texts(info->included_columns, info->included_column_count));
    json_put(json, "metadata-location", json_of_text(info->metadata_location));
    json_put(json, "owner", json_of_text(info->owner));
    json_put(json, "inside-table", json_boolean(info->inside_table));
    json_put(json, "unusable", json_of_text(info->unusable));
    json_put_count(json, "entries", info->entries);
    json_put_count(json, "leaves", info->leaves);
    json_put_count(json, "bytes", info->bytes);
    json_put_count(json, "dead-entries", info->dead_entries);
    json_put_count(json, "covered-files", info->covered_files);
    json_put_count(json, "table-files", info->table_files);
    json_put_count(json, "covered-rows", info->covered_rows);
    json_put_count(json, "table-rows", info->table_rows);
    json_put(json, "snapshots", json_of_parts(info->snapshots, info->snapshot_count));
    json_put(json, "layers", json_of_parts(info->layers, info->layer_count));
    return json;
}

static void show_coverage(const char *label, uint64_t covered, uint64_t all) {
    console_line("%-13s  %" PRIu64 " of %" PRIu64 " (%s)", label, covered, all,
                 phrase_of_coverage(covered, all).text);
}

static void show_parts(const char *kind, const icepin_index_part *const *parts, size_t count) {
    if (count == 0)
        return;
    console_text("\n");
    console_line("%-19s  %-19s  %-20s  %12s  %6s  %10s  %s", kind, "table snapshot", "written",
                 "entries", "leaves", "size", "in use");
    for (size_t i = 0; i < count; i++) {
        const icepin_index_part *part = parts[i];
        console_line("%-19" PRId64 "  %-19" PRId64 "  %-20s  %12" PRIu64 "  %6" PRIu64 "  %10s  %s",
                     part->id, part->source_snapshot_id, phrase_of_time(part->timestamp_ms).text,
                     part->entries, part->leaves, phrase_of_size(part->bytes).text,
                     part->in_use ? "yes" : "no");
    }
}

static void show_text(const icepin_index_info *info) {
    char *key = phrase_of_list(info->key_columns, info->key_column_count, ",");
    char *included = phrase_of_list(info->included_columns, info->included_column_count, ",");
    console_line("name           %s", info->name);
    console_line("uuid           %s", phrase_or_dash(info->uuid));
    console_line("type           %s", phrase_or_dash(info->type));
    console_line("transform      %s", phrase_or_dash(info->transform));
    console_line("key            %s", phrase_or_dash(key));
    console_line("included       %s", phrase_or_dash(included));
    console_line("entries        %" PRIu64, info->entries);
    console_line("dead entries   %" PRIu64 " (%s)", info->dead_entries,
                 phrase_of_percent(info->dead_entries, info->entries).text);
    console_line("leaves         %" PRIu64, info->leaves);
    console_line("size           %s", phrase_of_size(info->bytes).text);
    console_line("snapshots      %zu", info->snapshot_count);
    console_line("layers         %zu", info->layer_count);
    show_coverage("files covered", info->covered_files, info->table_files);
    show_coverage("rows covered", info->covered_rows, info->table_rows);
    console_line("owner          %s", info->owner);
    console_line("metadata       %s", info->metadata_location);
    if (info->unusable)
        console_line("unusable       %s", info->unusable);
    show_parts("index snapshot", info->snapshots, info->snapshot_count);
    show_parts("layer", info->layers, info->layer_count);
    free(key);
    free(included);
}

static Outcome show_json(const icepin_index_info *info) {
    icepin_error error;
    json_t *metadata;
    if (json_parse(slice_of(info->metadata_json), &metadata, &error) != ICEPIN_OK)
        return CLI_FAIL(OUTCOME_FAILED, "cannot parse %s: %s", info->metadata_location,
                        error.message);
    json_t *json = json_of_info(info);
    json_put(json, "metadata", metadata);
    json_print_result(json);
    return OUTCOME_OK;
}

Outcome command_index_show(CliSession *session) {
    const char *name = session->arguments->operands.items[1];
    bool as_json;
    icepin_index *index;
    icepin_error error;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open(session));
    CLI_TRY(console_check(icepin_index_open(session->table, name, &index, &error), &error));
    Outcome outcome = OUTCOME_OK;
    if (as_json)
        outcome = show_json(icepin_index_describe(index));
    else
        show_text(icepin_index_describe(index));
    icepin_index_close(index);
    return outcome;
}

static icepin_status add_name(void *state, const icepin_index_entry *index, icepin_error *error) {
    (void)error;
    ListedIndexes *listing = state;
    listing->items =
        allocated(reallocarray(listing->items, listing->count + 1, sizeof(ListedIndex)));
    listing->items[listing->count++] = (ListedIndex){.name = allocated(strdup(index->name))};
    return ICEPIN_OK;
}

/* What is wrong with one index is part of the list, and no reason to hide the others. */
static Outcome describe(const CliSession *session, ListedIndex *listed) {
    icepin_index *index;
    icepin_error error;
    icepin_status status = icepin_index_open(session->table, listed->name, &index, &error);
    if (status == ICEPIN_CANCELLED || status == ICEPIN_OUT_OF_MEMORY)
        return console_check(status, &error);
    if (status == ICEPIN_OK) {
        listed->index = index;
        listed->info = *icepin_index_describe(index);
    } else {
        listed->reason = allocated(strdup(error.message));
        listed->info = (icepin_index_info){.name = listed->name, .unusable = listed->reason};
    }
    listed->key = phrase_of_list(listed->info.key_columns, listed->info.key_column_count, ",");
    return OUTCOME_OK;
}

static void list_text(const ListedIndexes *listing) {
    int name = phrase_widen(0, "name"), key = phrase_widen(0, "key");
    for (size_t i = 0; i < listing->count; i++) {
        name = phrase_widen(name, listing->items[i].name);
        key = phrase_widen(key, listing->items[i].key);
    }
    console_line("%-*s  %-*s  %-11s  %12s  %5s  %6s  %10s  %9s  %6s  %13s  %12s", name, "name", key,
                 "key", "transform", "entries", "dead", "leaves", "size", "snapshots", "layers",
                 "files covered", "rows covered");
    for (const ListedIndex *item = listing->items; item < listing->items + listing->count; item++) {
        const icepin_index_info *info = &item->info;
        if (info->unusable)
            console_line("%-*s  %-*s  unusable: %s", name, item->name, key,
                         phrase_or_dash(item->key), info->unusable);
        else
            console_line("%-*s  %-*s  %-11s  %12" PRIu64 "  %5s  %6" PRIu64
                         "  %10s  %9zu  %6zu  %13s  %12s",
                         name, item->name, key, item->key, info->transform, info->entries,
                         phrase_of_percent(info->dead_entries, info->entries).text, info->leaves,
                         phrase_of_size(info->bytes).text, info->snapshot_count, info->layer_count,
                         phrase_of_coverage(info->covered_files, info->table_files).text,
                         phrase_of_coverage(info->covered_rows, info->table_rows).text);
    }
}

static void list_json(const ListedIndexes *listing) {
    json_t *array = json_array();
    for (size_t i = 0; i < listing->count; i++)
        json_add(array, json_of_info(&listing->items[i].info));
    json_print_result(array);
}

static Outcome list_indexes(CliSession *session, ListedIndexes *listing) {
    bool as_json;
    icepin_error error;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open(session));
    CLI_TRY(console_check(icepin_index_list(session->table, add_name, listing, &error), &error));
    for (size_t i = 0; i < listing->count; i++)
        CLI_TRY(describe(session, &listing->items[i]));
    if (as_json)
        list_json(listing);
    else if (listing->count > 0)
        list_text(listing);
    else
        console_note("%s has no indexes.", session->source);
    return OUTCOME_OK;
}

Outcome command_index_list(CliSession *session) {
    ListedIndexes listing = {0};
    if (session->arguments->operands.count == 0)
        return index_catalog_list(session);
    Outcome outcome = list_indexes(session, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        icepin_index_close(listing.items[i].index);
        free(listing.items[i].name);
        free(listing.items[i].reason);
        free(listing.items[i].key);
    }
    free(listing.items);
    return outcome;
}
