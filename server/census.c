#include "census.h"

#include "state.h"
#include "walk.h"

/* What is known of a table only grows, until it has grown by so much. Then all is read anew. */
enum { SPARE_MANIFESTS = 1000 };

typedef struct Round {
    Census *census;
    json_t *tables; /* Those that have been met. */
    /* Of the one at hand. */
    const char *name;
    const char *listed; /* Its location, if the listing tells. */
    json_t *known;
} Round;

static icepin_status add_place(void *state, PlaceKind kind, const char *place,
                               icepin_error *error) {
    Round *round = state;
    Places *places = json_object_get(round->known, "places");
    const icepin_context *context = round->census->server->options.context;
    char name[ICEPIN_TRUE_NAME_SIZE];
    size_t before = json_object_size(places);
    bool is_new_folder = kind == PLACE_FOLDER && icepin_true_name(context, place, name) &&
                         !places_cover(places, name);
    icepin_status status = places_add(places, context, kind, place, error);
    round->census->has_news |= json_object_size(places) != before || is_new_folder;
    return status;
}

static Trail trail_of(Round *round) {
    return (Trail){&round->census->server->options, add_place, round,
                   json_object_get(round->known, "followed"), round->census->unconfined};
}

static icepin_status set_member(json_t *object, const char *name, json_t *value,
                                icepin_error *error) {
    return json_object_set_new_nocheck(object, name, value) == 0 ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

static icepin_status start_anew(Round *round, icepin_error *error) {
    round->known = json_pack("{s{}s{}}", "places", "followed");
    round->census->has_news = true;
    return set_member(round->tables, round->name, round->known, error);
}

static bool is_known_at(const Round *round, const char *location) {
    const char *last = json_string_value(json_object_get(round->known, "location"));
    return last && location && strcmp(last, location) == 0;
}

/* A metadata file that is outside the table's folders, or cannot be read, stands for the folder
 * that holds its own. */
static icepin_status add_home(Round *round, const char *file, icepin_error *error) {
    static const char folder[] = "/metadata/";
    char name[ICEPIN_TRUE_NAME_SIZE];
    Trail trail = trail_of(round);
    if (!file || !icepin_true_name(trail.options->context, file, name) ||
        places_cover(json_object_get(round->known, "places"), name))
        return ICEPIN_OK;
    size_t end = (size_t)(strrchr(name, '/') + 1 - name), start = end - strlen(folder);
    if (end <= strlen(folder) || strncmp(name + start, folder, strlen(folder)) != 0)
        return trail_visit(&trail, PLACE_FILE, name, error);
    name[start] = '\0';
    return trail_visit(&trail, PLACE_FOLDER, name, error);
}

static icepin_status follow(Round *round, const icepin_entry *entry, json_t *metadata,
                            icepin_error *error) {
    json_t *uuid = json_object_get(metadata, "table-uuid");
    json_int_t most = json_integer_value(json_object_get(round->known, "most-followed"));
    bool is_new = !json_equal(uuid, json_object_get(round->known, "uuid")) ||
                  (json_int_t)json_object_size(json_object_get(round->known, "followed")) > most;
    if (is_new)
        TRY(start_anew(round, error));
    Trail trail = trail_of(round);
    TRY(trail_follow(&trail, metadata, error));
    TRY(add_home(round, entry->location, error));
    if (is_new) {
        most = 2 * (json_int_t)json_object_size(trail.followed) + SPARE_MANIFESTS;
        TRY(set_member(round->known, "most-followed", json_integer(most), error));
        TRY(set_member(round->known, "uuid", uuid ? json_incref(uuid) : json_null(), error));
    }
    return ICEPIN_OK;
}

static icepin_status note_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    Round *round = state;
    if (is_known_at(round, entry->location))
        return ICEPIN_OK;
    if (entry->metadata_json) {
        json_t *metadata;
        TRY(trail_parse(entry->metadata_json, &metadata, error));
        icepin_status status = follow(round, entry, metadata, error);
        json_decref(metadata);
        TRY(status);
    } else {
        TRY(start_anew(round, error));
        TRY(add_place(round, PLACE_FOLDER, entry->location, error));
    }
    return entry->location
               ? set_member(round->known, "location", json_string_nocheck(entry->location), error)
               : ICEPIN_OK;
}

static icepin_status note_metadata(void *state, const char *metadata, icepin_error *error) {
    Round *round = state;
    return note_entry(round, &(icepin_entry){.location = round->listed, .metadata_json = metadata},
                      error);
}

static icepin_status visit(void *state, Name name, const icepin_entry *listed,
                           icepin_error *error) {
    Round *round = state;
    Server *server = round->census->server;
    if (name_is_shown(&server->options, name, NAME_TABLE))
        return ICEPIN_OK;
    round->name = name.text;
    round->listed = listed->location;
    round->known = json_object_get(round->census->tables, name.text);
    TRY(round->known ? set_member(round->tables, name.text, json_incref(round->known), error)
                     : start_anew(round, error));
    if (is_known_at(round, listed->location))
        return ICEPIN_OK;
    icepin_status status =
        icepin_catalog_inspect_table(server->catalog, name.text, note_entry, round, error);
    if (status == ICEPIN_ACCESS_DENIED && listed->location) {
        Trail trail = trail_of(round);
        status =
            trail_read(&trail, icepin_metadata_read, listed->location, note_metadata, round, error);
    }
    if (is_unreadable(status) || status == ICEPIN_NO_SUCH_TABLE)
        return add_home(round, listed->location, error);
    return status == ICEPIN_OK ? status : FAIL(error, status, "%s: %s", name.text, error->message);
}

/* Some servers refuse to list below the one level that they have. */
static icepin_status judge(void *state, const char *name, icepin_status status,
                           const icepin_error *error) {
    (void)state, (void)name, (void)error;
    bool is_out_of_sight = status == ICEPIN_NO_SUCH_NAMESPACE || status == ICEPIN_ACCESS_DENIED ||
                           status == ICEPIN_UNSUPPORTED || status == ICEPIN_INVALID_ARGUMENT;
    return is_out_of_sight ? ICEPIN_OK : status;
}

icepin_status census_take(Census *census, icepin_error *error) {
    icepin_context_options options = {sizeof options, .threads = 1,
                                      .is_cancelled = server_is_cancelled};
    if (!census->unconfined)
        TRY(icepin_context_open(&options, &census->unconfined, error));
    Round round = {census, json_object()};
    if (!round.tables)
        return OUT_OF_MEMORY(error);
    icepin_status status =
        walk_catalog(census->server, (Visitor){visit, judge, &round, .enters_hidden = true}, error);
    if (status != ICEPIN_OK) {
        json_decref(round.tables);
        return status;
    }
    census->has_news |= json_object_size(round.tables) != json_object_size(census->tables);
    json_decref(census->tables);
    census->tables = round.tables;
    return ICEPIN_OK;
}

icepin_status census_add_places(const Census *census, Places *out, icepin_error *error) {
    const char *name;
    json_t *known;
    json_object_foreach(census->tables, name, known) {
        TRY(places_add_all(out, json_object_get(known, "places"), error));
    }
    return ICEPIN_OK;
}

void census_free(Census *census) {
    icepin_context_close(census->unconfined);
    json_decref(census->tables);
}
