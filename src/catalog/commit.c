#include "catalog/commit.h"

#include <strings.h>

#include "catalog/arrival.h"
#include "catalog/backoff.h"
#include "catalog/entry.h"
#include "catalog/location.h"
#include "catalog/namespace.h"
#include "catalog/storage_access.h"
#include "catalog/turn.h"
#include "catalog/version.h"
#include "iceberg/copy.h"
#include "iceberg/metadata_json.h"
#include "iceberg/update.h"
#include "iceberg/write_rules.h"

/* What a public function and its inner twin have in common. */
typedef struct Commit {
    icepin_catalog *catalog;
    icepin_name name;
    Arena *arena;       /* For one attempt. */
    icepin_entry entry; /* The table after it. */
    bool was_overtaken; /* A conflict came from a rival, and not from the request itself. */
    /* NULL for a request of a client, which may itself be holding the turn. */
    Turn *turn;
} Commit;

static icepin_status adopt_entry(const icepin_entry *entry, Arena *arena, LoadedTable *table,
                                 icepin_error *error) {
    table->location = entry->location;
    return error_in(metadata_from_json(table->json, arena, &table->metadata, error),
                    entry->location ? entry->location : entry->name, error);
}

/* Every change to a table starts here, so this is where a copy is refused. */
static icepin_status load(Commit *commit, LoadedTable *out, icepin_error *error) {
    icepin_entry *entry = &commit->entry;
    *out = (LoadedTable){0};
    TRY(entry_load(commit->catalog, commit->name, (PathMap){0}, commit->arena, entry, &out->json,
                   error));
    TRY(entry_check_table(commit->name, entry, error));
    icepin_status status = adopt_entry(entry, commit->arena, out, error);
    if (status == ICEPIN_OK && out->location)
        status = copy_refuse((Io){commit->catalog->context}, commit->catalog->database_file,
                             NAME_TEXT(commit->name), out->location, &out->metadata, error);
    if (status != ICEPIN_OK)
        loaded_table_free(out);
    return status;
}

icepin_status catalog_load_table(icepin_catalog *catalog, const char *name, Arena *arena,
                                 LoadedTable *out, icepin_error *error) {
    Commit commit = {catalog, .arena = arena};
    *out = (LoadedTable){0};
    TRY(name_parse(name, arena, &commit.name, error));
    return load(&commit, out, error);
}

static icepin_status parse_request(const char *text, json_t **out, icepin_error *error) {
    *out = NULL;
    icepin_status status = json_parse(slice_of(text ? text : ""), out, error);
    if (status == ICEPIN_OK && !json_is_object(*out))
        status = FAIL(error, ICEPIN_INVALID_ARGUMENT, "it is not a JSON object");
    return error_in_request(error_in(status, "the request", error), error);
}

/* Running out of memory over the answer must not pass for a commit that failed. */
static icepin_status keep_answer(void *state, const icepin_entry *entry, icepin_error *error) {
    Commit *commit = state;
    if (entry_keep(&(KeptEntry){commit->arena, &commit->entry}, entry, error) != ICEPIN_OK)
        return FAIL(error, ICEPIN_OUTCOME_UNKNOWN, "out of memory for the catalog's answer");
    commit->entry.name = name_last(commit->name);
    return ICEPIN_OK;
}

static icepin_status ask_server(Commit *commit, bool creates, const json_t *request,
                                icepin_error *error) {
    const icepin_backend *backend = &commit->catalog->backend;
    SCOPED(buffer_free) Buffer text = {.allocator = commit->arena->allocator};
    commit->entry = (icepin_entry){0};
    TRY(entry_check_name(commit->name, error));
    TRY(json_write(request, JSON_COMPACT, &text, error));
    TRY(buffer_append(&text, "", 1, error));
    TRY((creates ? backend->create_table : backend->commit_table)(
        backend->state, creates ? name_parent(commit->name) : commit->name, (const char *)text.data,
        keep_answer, commit, error));
    if (!commit->entry.metadata_json)
        return FAIL(error, ICEPIN_OUTCOME_UNKNOWN, "the answer of the catalog %s has no metadata",
                    backend->label);
    return ICEPIN_OK;
}

/* `base`, unless it is NULL, is the table that the name has just stood for. */
static icepin_status look_for_snapshot(Commit *commit, const LoadedTable *base,
                                       const json_t *request, bool *is_there, icepin_error *error) {
    json_auto_t *now = NULL;
    TRY(entry_inspect(commit->catalog, commit->name, commit->arena, &commit->entry, &now, error));
    const char *uuid = json_text(now, "table-uuid"), *known = base ? base->metadata.uuid : NULL;
    bool is_another = uuid && known && strcasecmp(uuid, known) != 0;
    if (is_another)
        return FAIL(error, ICEPIN_NO_SUCH_TABLE, "another table has taken its name");
    Arrival arrival = arrival_of(request, now);
    *is_there = arrival == ARRIVAL_PROVEN;
    return arrival == ARRIVAL_UNKNOWN
               ? FAIL(error, ICEPIN_OUTCOME_UNKNOWN,
                      "the snapshots that would show the commit have expired")
               : ICEPIN_OK;
}

/* A refusal may be of the second copy of a request that a gateway has sent twice. Whoever is
 * refused deletes the snapshot's files, so it counts only once the table is seen never to have
 * had the snapshot. */
static icepin_status commit_on_server(Commit *commit, const LoadedTable *base,
                                      const json_t *request, icepin_error *error) {
    icepin_error obstacle;
    bool is_there = false;
    icepin_status status = ask_server(commit, false, request, error);
    bool is_doubtful = status == ICEPIN_CONFLICT || status == ICEPIN_ALREADY_EXISTS ||
                       (base && status == ICEPIN_NO_SUCH_TABLE);
    if (!arrival_id(request) || !is_doubtful)
        return status;
    if (look_for_snapshot(commit, base, request, &is_there, &obstacle) != ICEPIN_OK)
        return FAIL(error, ICEPIN_OUTCOME_UNKNOWN,
                    "the commit to '%s' was refused, but may have been made: %s",
                    NAME_TEXT(commit->name), obstacle.message);
    return is_there ? ICEPIN_OK : status;
}

static icepin_status refuse_taken(const Commit *commit, icepin_error *error) {
    return FAIL(error, ICEPIN_ALREADY_EXISTS, "'%s' already exists in the catalog %s",
                NAME_TEXT(commit->name), commit->catalog->backend.label);
}

static icepin_status check_free(Commit *commit, icepin_error *error) {
    icepin_entry rival;
    icepin_status status = entry_find(commit->catalog, commit->name, commit->arena, &rival, error);
    if (status == ICEPIN_OK)
        return refuse_taken(commit, error);
    return status == ICEPIN_NO_SUCH_TABLE ? ICEPIN_OK : status;
}

/* For a catalog that is no server. `*out` is the caller's even after a failure. */
static icepin_status create_here(Commit *commit, const json_t *request, LoadedTable *out,
                                 icepin_error *error) {
    Arena *arena = commit->arena;
    const char *location = NULL;
    if (json_member(request, "location"))
        TRY(error_in_request(json_need_text(request, "location", arena, &location, error), error));
    TRY(location_choose(commit->catalog, commit->name, location, arena, &location, error));
    TRY(check_free(commit, error));
    TRY(metadata_create(request, location, arena->allocator, &out->json, error));
    commit->entry =
        (icepin_entry){sizeof commit->entry, name_last(commit->name), ICEPIN_FORMAT_ICEBERG};
    TRY(adopt_entry(&commit->entry, arena, out, error));
    if (json_is_true(json_member(request, "stage-create")))
        return entry_spell_metadata(&commit->entry, out->json, arena, error);
    TRY(version_store(commit->catalog, commit->name, NULL, out->json, arena, &commit->entry,
                      error));
    out->location = commit->entry.location;
    return ICEPIN_OK;
}

/* The protocol leaves the location to the server, but Glue refuses a table without one. No status
 * tells that refusal from others, and its wording varies. */
static icepin_status ask_to_create(Commit *commit, json_t *request, icepin_error *error) {
    icepin_error refusal = {0};
    const char *location;
    icepin_status status = ask_server(commit, true, request, &refusal);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    if (status != ICEPIN_INVALID_ARGUMENT || json_member(request, "location") ||
        !strcasestr(refusal.message, "location"))
        return FAIL(error, status, "%s", refusal.message);
    TRY(location_choose(commit->catalog, commit->name, NULL, commit->arena, &location, error));
    TRY(json_set(request, "location", json_string(location), error));
    return ask_server(commit, true, request, error);
}

static icepin_status create_on_server(Commit *commit, const json_t *request, LoadedTable *out,
                                      icepin_error *error) {
    json_auto_t *named = json_deep_copy(request);
    TRY(json_set(named, "name", json_string(name_last(commit->name)), error));
    TRY(ask_to_create(commit, named, error));
    if (json_is_true(json_member(request, "stage-create")))
        commit->entry.location = NULL;
    icepin_status status = metadata_json_parse(slice_of(commit->entry.metadata_json),
                                               &commit->catalog->context->limits,
                                               commit->arena->allocator, &out->json, error);
    if (status == ICEPIN_OK)
        status = adopt_entry(&commit->entry, commit->arena, out, error);
    if (status == ICEPIN_OK)
        status = storage_access_add(commit->catalog, commit->name, &commit->entry, error);
    if (status == ICEPIN_OK || !commit->entry.location)
        return status;
    if (error)
        error->status = ICEPIN_OUTCOME_UNKNOWN;
    return error_in(ICEPIN_OUTCOME_UNKNOWN, "the table was created, but cannot be read", error);
}

static icepin_status create(Commit *commit, const json_t *request, LoadedTable *out,
                            icepin_error *error) {
    icepin_status status = (catalog_is_server(commit->catalog) ? create_on_server : create_here)(
        commit, request, out, error);
    if (status != ICEPIN_OK)
        loaded_table_free(out);
    return status;
}

icepin_status catalog_create_table(icepin_catalog *catalog, const char *name, const json_t *request,
                                   Arena *arena, LoadedTable *out, icepin_error *error) {
    Commit commit = {catalog, .arena = arena};
    *out = (LoadedTable){0};
    TRY(name_parse(name, arena, &commit.name, error));
    return create(&commit, request, out, error);
}

icepin_status icepin_catalog_create_table(icepin_catalog *catalog, const char *namespace_name,
                                          const char *request_json, icepin_entry_callback callback,
                                          void *state, icepin_error *error) {
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    Commit commit = {catalog, .arena = &arena};
    SCOPED(loaded_table_free) LoadedTable table = {0};
    json_auto_t *request = NULL;
    const char *level;
    TRY(name_parse(namespace_name, &arena, &commit.name, error));
    TRY(parse_request(request_json, &request, error));
    TRY(error_in_request(json_need_text(request, "name", &arena, &level, error), error));
    TRY(name_check_level(level, error));
    TRY(name_child(commit.name, level, &arena, &commit.name, error));
    TRY(create(&commit, request, &table, error));
    return callback ? callback(state, &commit.entry, error) : ICEPIN_OK;
}

/* One attempt, in a catalog that is no server. `base` is NULL for a request that creates. */
static icepin_status apply_here(Commit *commit, const LoadedTable *base, const json_t *request,
                                icepin_error *error) {
    json_auto_t *metadata = NULL;
    TRY(metadata_update(base ? base->json : NULL, base ? base->location : NULL, request,
                        commit->arena->allocator, &metadata, error));
    if (!metadata)
        return entry_spell_metadata(&commit->entry, base ? base->json : NULL, commit->arena, error);
    icepin_status status = version_store(commit->catalog, commit->name, base, metadata,
                                         commit->arena, &commit->entry, error);
    commit->was_overtaken = status == ICEPIN_CONFLICT;
    return status;
}

/* Commits a request with "assert-create". A rival's table is ICEPIN_ALREADY_EXISTS. */
static icepin_status commit_creation(Commit *commit, const json_t *request, icepin_error *error) {
    Properties unused;
    if (catalog_is_server(commit->catalog)) {
        icepin_status status = commit_on_server(commit, NULL, request, error);
        return status == ICEPIN_CONFLICT ? refuse_taken(commit, error) : status;
    }
    TRY(entry_check_name(commit->name, error));
    TRY(namespace_load(commit->catalog, name_parent(commit->name), commit->arena, &unused, error));
    TRY(check_free(commit, error));
    return apply_here(commit, NULL, request, error);
}

/* A request that fails even on the table that it was made for would fail for ever. */
static icepin_status commit_change(Commit *commit, const LoadedTable *base, const json_t *request,
                                   icepin_error *error) {
    if (!catalog_is_server(commit->catalog))
        return apply_here(commit, base, request, error);
    icepin_status status = commit_on_server(commit, base, request, error);
    if (status == ICEPIN_CONFLICT) {
        json_auto_t *metadata = NULL;
        commit->was_overtaken =
            metadata_update(base->json, base->location, request, commit->arena->allocator,
                            &metadata, &(icepin_error){0}) != ICEPIN_CONFLICT;
    }
    return status;
}

/* Turns a server's silence into success, if the snapshot that the request adds turns up. */
static icepin_status settle(Commit *commit, const json_t *request, icepin_status status) {
    bool has_arrived = status == ICEPIN_OUTCOME_UNKNOWN && catalog_is_server(commit->catalog) &&
                       version_turns_up(commit->catalog, commit->name, "snapshots", "snapshot-id",
                                        arrival_id(request));
    return has_arrived ? ICEPIN_OK : status;
}

static bool has_moved_on(Commit *commit, const LoadedTable *table) {
    icepin_entry now;
    return entry_find(commit->catalog, commit->name, commit->arena, &now, NULL) == ICEPIN_OK &&
           !texts_equal(now.location, table->location);
}

/* A file of the table is missing if a rival has replaced its snapshot and expired it meanwhile. */
static icepin_status attempt(Commit *commit, TableChange change, void *state, int64_t *patience_ms,
                             icepin_error *error) {
    SCOPED(loaded_table_free) LoadedTable table = {0};
    json_auto_t *request = NULL;
    TRY(load(commit, &table, error));
    if (commit->turn && turn_await(commit->turn, commit->catalog->context, table.location)) {
        loaded_table_free(&table);
        TRY(load(commit, &table, error));
    }
    *patience_ms = write_rules_retry_timeout_ms(&table.metadata);
    icepin_status status = change(state, &table, &request, error);
    commit->was_overtaken = status == ICEPIN_NOT_FOUND && has_moved_on(commit, &table);
    TRY(status);
    if (request)
        TRY(settle(commit, request, commit_change(commit, &table, request, error)));
    return ICEPIN_OK;
}

static icepin_status commit_patiently(Commit *commit, TableChange change, void *state,
                                      icepin_error *error) {
    for (Backoff backoff = {0};; arena_reset(commit->arena)) {
        int64_t patience_ms = 0;
        commit->was_overtaken = false;
        icepin_status status = attempt(commit, change, state, &patience_ms, error);
        if (!commit->was_overtaken)
            return status;
        if (backoff.paused_ms >= patience_ms)
            return FAIL(error, ICEPIN_CONFLICT,
                        "other writers came first in each of %u attempts to commit to '%s'; the "
                        "table's property commit.retry.total-timeout-ms sets how long to try",
                        backoff.pauses + 1, NAME_TEXT(commit->name));
        if (commit->turn)
            turn_note_loss(commit->turn, backoff.pauses + 1);
        if (commit->turn && commit->turn->is_held)
            backoff.pauses++;
        else
            TRY(backoff_pause(&backoff, commit->catalog->context, error));
    }
}

/* Puts the updates that make the staged table before those of `*request`, which may be NULL. */
static icepin_status start_from_staged(const LoadedTable *staged, json_t **request,
                                       icepin_error *error) {
    json_t *whole, *updates = json_member(*request, "updates");
    if (commit_request_creates(*request))
        return ICEPIN_OK;
    TRY(commit_request_of_staged(staged->json, &whole, error));
    bool is_whole = !updates || json_array_extend(json_member(whole, "updates"), updates) == 0;
    json_decref(*request);
    *request = whole;
    return is_whole ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

static icepin_status commit_staged(Commit *commit, const LoadedTable *staged, TableChange change,
                                   void *state, icepin_error *error) {
    json_auto_t *request = NULL;
    TRY(change(state, staged, &request, error));
    TRY(start_from_staged(staged, &request, error));
    return settle(commit, request, commit_creation(commit, request, error));
}

icepin_status catalog_change_table(icepin_catalog *catalog, const char *name,
                                   const LoadedTable *staged, TableChange change, void *state,
                                   icepin_error *error) {
    SCOPED(arena_free) Arena lasting = catalog_scratch(catalog);
    SCOPED(arena_free) Arena passing = catalog_scratch(catalog);
    SCOPED(turn_close) Turn turn = {0};
    Commit commit = {catalog, .arena = &passing, .turn = &turn};
    TRY(name_parse(name, &lasting, &commit.name, error));
    return staged ? commit_staged(&commit, staged, change, state, error)
                  : commit_patiently(&commit, change, state, error);
}

static icepin_status same_request(void *state, const LoadedTable *table, json_t **request,
                                  icepin_error *error) {
    (void)table, (void)error;
    *request = json_incref(state);
    return ICEPIN_OK;
}

static icepin_status commit_request(Commit *commit, json_t *request, icepin_error *error) {
    if (commit_request_creates(request)) {
        icepin_status status = commit_creation(commit, request, error);
        return status == ICEPIN_ALREADY_EXISTS
                   ? FAIL(error, ICEPIN_CONFLICT, "Requirement failed: table already exists: %s",
                          NAME_TEXT(commit->name))
                   : status;
    }
    if (!catalog_is_server(commit->catalog))
        return commit_patiently(commit, same_request, request, error);
    LoadedTable table;
    TRY(load(commit, &table, error));
    loaded_table_free(&table);
    return commit_on_server(commit, NULL, request, error);
}

icepin_status icepin_catalog_commit_table(icepin_catalog *catalog, const char *name,
                                          const char *request_json, icepin_entry_callback callback,
                                          void *state, icepin_error *error) {
    SCOPED(arena_free) Arena lasting = catalog_scratch(catalog);
    SCOPED(arena_free) Arena passing = catalog_scratch(catalog);
    Commit commit = {catalog, .arena = &passing};
    json_auto_t *request = NULL;
    TRY(name_parse(name, &lasting, &commit.name, error));
    TRY(parse_request(request_json, &request, error));
    TRY(commit_request(&commit, request, error));
    return callback ? callback(state, &commit.entry, error) : ICEPIN_OK;
}
