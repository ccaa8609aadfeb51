/* `lookup`, `scan` and `search`. A lookup is a scan whose filter comes from its operands. */
#include <inttypes.h>

#include "commands.h"
#include "destination.h"
#include "json.h"
#include "keys.h"
#include "sought.h"

static const uint64_t *number_or_null(const OptionNumber *number) {
    return number->given ? &number->value : NULL;
}

static Outcome open_scan(const CliSession *session, KeyArguments *keys, const Sought *sought,
                         icepin_scan **out) {
    const Arguments *arguments = session->arguments;
    icepin_scan_options options = ICEPIN_SCAN_OPTIONS_INIT;
    options.columns = words_of(&arguments->columns);
    options.column_count = arguments->columns.count;
    if (arguments->count && options.column_count == 0) {
        /* Any index holds this column, so it can answer alone. */
        static const char *const position = "_pos";
        options.columns = &position;
        options.column_count = 1;
    }
    options.where = arguments->where;
    options.filter = keys->count > 0 ? &keys->filter : NULL;
    options.keys = arguments->keys_from ? &keys->stream : NULL;
    options.limit = number_or_null(&arguments->limit);
    options.ignore_case = arguments->ignore_case;
    options.order_by = words_of(&arguments->order_by);
    options.order_by_count = arguments->order_by.count;
    options.memory = arguments->memory.value;
    options.search = arguments->on ? &sought->search : NULL;
    options.index = arguments->index;
    options.no_index = arguments->no_index;
    options.no_pruning = arguments->no_pruning;
    options.max_scan_bytes = number_or_null(&arguments->max_scan_bytes);
    options.unordered = arguments->unordered;
    options.partitions = arguments->partitions.value;
    icepin_error error;
    return console_check(icepin_scan_open(session->table, &options, out, &error), &error);
}

static Outcome print_plan(icepin_scan *scan) {
    const char *plan;
    icepin_error error;
    CLI_TRY(console_check(icepin_scan_explain(scan, &plan, &error), &error));
    console_text(plan);
    return OUTCOME_OK;
}

static Outcome print_count(icepin_scan *scan) {
    uint64_t count;
    icepin_error error;
    CLI_TRY(console_check(icepin_scan_count(scan, &count, &error), &error));
    console_line("%" PRIu64, count);
    return OUTCOME_OK;
}

static Outcome write_rows(const CliSession *session, icepin_scan *scan,
                          icepin_status (*open)(icepin_scan *, struct ArrowArrayStream *,
                                                icepin_error *),
                          const Destination *destination) {
    struct ArrowArrayStream rows;
    icepin_error error;
    CLI_TRY(console_check(open(scan, &rows, &error), &error));
    icepin_status status =
        icepin_output_write(session->context, &rows, &destination->options, &error);
    rows.release(&rows);
    return console_check(status, &error);
}

static void print_stats(const icepin_scan *scan) {
    icepin_stats stats = ICEPIN_STATS_INIT;
    icepin_scan_stats(scan, &stats);
    json_t *json = json_object();
    json_put(json, "index", json_of_text(stats.index));
    json_put_count(json, "rows", stats.rows);
    json_put_count(json, "data_files_read", stats.data_files_read);
    json_put_count(json, "row_groups_read", stats.row_groups_read);
    json_put_count(json, "leaves_read", stats.leaves_read);
    json_put_count(json, "uncovered_files", stats.uncovered_files);
    json_put_count(json, "bytes_read", stats.bytes_read);
    json_put_count(json, "requests", stats.requests);
    uint64_t microseconds = (uint64_t)(console_elapsed_seconds() * 1e6);
    json_put(json, "elapsed_ms", json_real((double)microseconds / 1e3));
    json_print_note(json);
}

static Outcome run_query(CliSession *session, KeyArguments *keys, Sought *sought) {
    const Arguments *arguments = session->arguments;
    Destination destination, unmatched;
    icepin_scan *scan;
    if (arguments->command->bit == COMMAND_SEARCH)
        CLI_TRY(sought_parse(arguments, sought));
    CLI_TRY(keys_parse(arguments, keys));
    CLI_TRY(destination_choose(arguments, &destination));
    if (arguments->unmatched)
        CLI_TRY(destination_choose_for_keys(arguments->unmatched, &unmatched));
    CLI_TRY(session_open(session));
    if (keys->count > 0)
        CLI_TRY(keys_build_filter(session, keys));
    CLI_TRY(arguments->keys_from ? keys_read_file(session, keys)
                                 : destination_check_overwrites(session));
    CLI_TRY(sought_open_file(session, sought));
    CLI_TRY(open_scan(session, keys, sought, &scan));
    Outcome outcome = arguments->explain ? print_plan(scan)
                      : arguments->count
                          ? print_count(scan)
                          : write_rows(session, scan, icepin_scan_stream, &destination);
    if (outcome == OUTCOME_OK && arguments->unmatched)
        outcome = write_rows(session, scan, icepin_scan_unmatched, &unmatched);
    if (outcome == OUTCOME_OK && arguments->stats)
        print_stats(scan);
    icepin_scan_close(scan);
    return outcome;
}

Outcome command_query(CliSession *session) {
    KeyArguments keys = {0};
    Sought sought = {0};
    Outcome outcome = run_query(session, &keys, &sought);
    sought_free(&sought);
    keys_free(&keys);
    return outcome;
}
