#include "server/shared/planning/offer.h"

#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "server/runtime/cancel.h"
#include "server/runtime/log.h"
#include "server/shared/catalog/caller.h"
#include "server/shared/catalog/walk.h"

#define PLANNING_MODE "scan-planning-mode"

enum { MOST_KNOWN = 4096, MOST_SAMPLED = 32 };
enum { TRUSTED_SECONDS = 60, MISS_REMEMBERED_SECONDS = 3600, CHECK_SECONDS = 5 };

static bool header_starts_with(const HttpRequest *request, const char *name, const char *start) {
    const char *value = request_header(request, name);
    return value && strncasecmp(value, start, strlen(start)) == 0;
}

icepin_plan_client planning_client(const HttpRequest *request) {
    if (header_starts_with(request, "User-Agent", "PyIceberg") ||
        header_starts_with(request, "X-Client-Version", "PyIceberg"))
        return ICEPIN_PLAN_CLIENT_PYICEBERG;
    return header_starts_with(request, "X-Client-Version", "Apache Iceberg")
               ? ICEPIN_PLAN_CLIENT_JAVA
               : ICEPIN_PLAN_CLIENT_OTHER;
}

static bool plans_for_itself(const HttpRequest *request) {
    return header_starts_with(request, "User-Agent", "icepin/") ||
           header_starts_with(request, PLANNING_HEADER, "client");
}

/* DuckDB fails some statements under "server", and under "client" its user cannot choose plans. */
static bool is_told_nothing(const HttpRequest *request) {
    return !request->options->plans_scans || header_starts_with(request, "User-Agent", "duckdb/");
}

void reachability_free(Reachability *known) {
    json_decref(known->reached);
    json_decref(known->missed);
}

static bool is_within(const json_t *time, double seconds) {
    return time && clock_seconds() - json_real_value(time) < seconds;
}

static bool recall(Reachability *known, const char *name, bool *is_reached) {
    LOCK_SCOPE(&known->mutex);
    *is_reached = is_within(json_object_get(known->reached, name), TRUSTED_SECONDS);
    return *is_reached || is_within(json_object_get(known->missed, name), TRUSTED_SECONDS);
}

/* If memory runs out, the result is forgotten, and a later request checks again. */
static void remember(Reachability *known, const char *name, bool is_reached) {
    LOCK_SCOPE(&known->mutex);
    json_t **times = is_reached ? &known->reached : &known->missed;
    json_object_del(is_reached ? known->missed : known->reached, name);
    *times = *times ? *times : json_object();
    if (json_object_size(*times) >= MOST_KNOWN)
        json_object_clear(*times);
    json_object_set_new_nocheck(*times, name, json_real(clock_seconds()));
}

/* Names are known under the upstream's prefix. The catalog's key is the start of its tables'. */
static const char *key_of(HttpRequest *request, const char *name) {
    const char *key;
    return arena_format(&request->arena, &key, NULL, "%s\n%s",
                        request->prefix ? request->prefix : "", name) == ICEPIN_OK
               ? key
               : name;
}

static bool has_missed_a_table(Reachability *known, HttpRequest *request) {
    const char *catalog = key_of(request, ""), *key;
    json_t *time;
    LOCK_SCOPE(&known->mutex);
    json_object_foreach(known->missed, key, time) {
        if (text_starts_with(key, catalog) && strcmp(key, catalog) != 0 &&
            is_within(time, MISS_REMEMBERED_SECONDS))
            return true;
    }
    return false;
}

/* Whether the server can read the table's storage. If `table` is NULL it loads the table as the
 * caller, which brings the credentials that the catalog vends to the caller. */
static bool reaches(Reachability *known, HttpRequest *request, Name name, icepin_table *table) {
    const char *key = key_of(request, name.text);
    icepin_table *loaded = NULL;
    bool is_reached;
    if (recall(known, key, &is_reached))
        return is_reached;
    if (!table && caller_open_table(request, name, &loaded) != ICEPIN_OK)
        return false;
    cancel_at(clock_seconds() + CHECK_SECONDS);
    is_reached = icepin_plan_check_storage(table ? table : loaded, &request->error) == ICEPIN_OK;
    cancel_at(0);
    icepin_table_close(loaded);
    if (!is_reached)
        log_failure(request->options, "offer to plan the scans of", name.text, &request->error);
    remember(known, key, is_reached);
    return is_reached;
}

icepin_status planning_offer_table(Reachability *known, HttpRequest *request, Name name,
                                   const char *location, const char *metadata_json,
                                   json_t *config) {
    const ServerOptions *options = request->options;
    icepin_table_options given = options->tables;
    icepin_table *table = NULL;
    if (is_told_nothing(request))
        return ICEPIN_OK;
    given.catalog = NULL;
    given.metadata_location = location;
    given.metadata_json = metadata_json;
    bool is_offered =
        location && !plans_for_itself(request) &&
        icepin_table_open(caller_context(request), name.text, &given, &table, NULL) == ICEPIN_OK &&
        icepin_plan_check_client(table, planning_client(request), !options->is_writable, NULL) ==
            ICEPIN_OK &&
        reaches(known, request, name, request->is_forwarded ? NULL : table);
    icepin_table_close(table);
    if (is_offered)
        TRY(json_set(config, ICEPIN_PLANNING_OPTIONAL_PROPERTY, json_string("true"),
                     &request->error));
    return json_set(config, PLANNING_MODE, json_string(is_offered ? "server" : "client"),
                    &request->error);
}

typedef struct Sample {
    Reachability *known;
    HttpRequest *request;
    double deadline;
    size_t tried;
    size_t reached;
    bool has_misfit; /* PyIceberg cannot use some table's plans, or the upstream plans it. */
} Sample;

/* A table that cannot be loaded is of no use to a client either. */
static icepin_status sample_table(void *state, Name name, const icepin_entry *entry,
                                  icepin_error *error) {
    Sample *sample = state;
    HttpRequest *request = sample->request;
    icepin_table *table;
    if (strcmp(entry->format, ICEPIN_FORMAT_ICEBERG) != 0 ||
        !name_is_shown(request->options, name, NAME_TABLE))
        return ICEPIN_OK;
    if (caller_open_table(request, name, &table) == ICEPIN_OK) {
        sample->reached += reaches(sample->known, request, name, table);
        sample->has_misfit =
            icepin_plan_check_client(table, ICEPIN_PLAN_CLIENT_PYICEBERG, false, NULL) != ICEPIN_OK;
        icepin_table_close(table);
    }
    sample->has_misfit = sample->has_misfit || request->is_for_upstream;
    bool is_enough = sample->has_misfit || ++sample->tried == MOST_SAMPLED ||
                     clock_seconds() > sample->deadline ||
                     has_missed_a_table(sample->known, request);
    return is_enough ? FAIL(error, ICEPIN_CANCELLED, "enough") : ICEPIN_OK;
}

static icepin_status pass_over(void *state, const char *name, icepin_status status,
                               const icepin_error *error) {
    (void)name, (void)status, (void)error;
    return clock_seconds() > ((const Sample *)state)->deadline ? ICEPIN_CANCELLED : ICEPIN_OK;
}

/* Without a table to try, the server trusts only storage that it was given for its own use. */
static bool reaches_catalog(Reachability *known, HttpRequest *request) {
    Sample sample = {known, request, clock_seconds() + CHECK_SECONDS};
    icepin_error error;
    bool is_reached;
    if (!recall(known, key_of(request, ""), &is_reached)) {
        bool has_ended = walk_catalog(request->options,
                                      (CatalogVisitor){sample_table, pass_over, &sample,
                                                       .catalog = catalog_of(request)},
                                      &error) == ICEPIN_OK;
        is_reached = sample.reached > 0 || (has_ended && !request->is_forwarded &&
                                            (icepin_catalog_holds_indexes(catalog_of(request)) ||
                                             request->options->folder_count > 0));
        is_reached = is_reached && !sample.has_misfit;
        if (sample.reached > 0 || sample.has_misfit)
            remember(known, key_of(request, ""), is_reached);
    }
    return is_reached && !has_missed_a_table(known, request);
}

icepin_status planning_offer_catalog(Reachability *known, HttpRequest *request, json_t *defaults) {
    if (is_told_nothing(request) || plans_for_itself(request) ||
        planning_client(request) == ICEPIN_PLAN_CLIENT_JAVA || !reaches_catalog(known, request))
        return ICEPIN_OK;
    return json_set(defaults, PLANNING_MODE, json_string("server"), &request->error);
}
