#include "server/shared/confinement/hidden_tables.h"

#include "server/shared/catalog/walk.h"
#include "server/shared/service.h"

/* What is known of a table only grows, until it has grown by so much. Then all is read anew. */
enum { SPARE_MANIFESTS = 1000 };

typedef struct Round {
    Census *census;
    json_t *hidden; /* The listed location of each, or null. */
    json_t *homes;  /* The set of the folders of the tables that are shown. */
    json_t *tables; /* What is known of the hidden ones. */
    /* Of the one at hand. */
    const char *name;
    const char *listed; /* Its location, if the listing tells. */
    const char *shared; /* Its folder, if that is also a shown table's. */
    json_t *known;
} Round;

/* Turns the true name of a file in a folder "metadata" into that of the folder above. */
static bool cut_to_home(char *name) {
    static const char folder[] = "/metadata/";
    size_t end = (size_t)(strrchr(name, '/') + 1 - name), start = end - strlen(folder);
    if (end <= strlen(folder) || strncmp(name + start, folder, strlen(folder)) != 0)
        return false;
    name[start] = '\0';
    return true;
}

static bool find_home(const Round *round, const char *file, char out[ICEPIN_TRUE_NAME_SIZE]) {
    return file && icepin_true_name(round->census->server->options.context, file, out) &&
           cut_to_home(out);
}

/* A table that is renamed keeps its folder, where a new one of the old name then goes too. If one
 * of them is shown, the other's files are guarded one by one. */
static icepin_status add_place(void *state, PlaceKind kind, const char *place,
                               icepin_error *error) {
    Round *round = state;
    Places *places = json_object_get(round->known, "places");
    const icepin_context *context = round->census->server->options.context;
    char name[ICEPIN_TRUE_NAME_SIZE];
    size_t before = json_object_size(places);
    bool is_folder = kind == PLACE_FOLDER && icepin_true_name(context, place, name);
    if (is_folder && round->shared && strcmp(name, round->shared) == 0)
        return ICEPIN_OK;
    bool is_new_folder = is_folder && !places_cover(places, name);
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
    round->known = json_pack("{s{}s{}sb}", "places", "followed", "shares", round->shared != NULL);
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
    char name[ICEPIN_TRUE_NAME_SIZE];
    Trail trail = trail_of(round);
    if (!file || !icepin_true_name(trail.options->context, file, name) ||
        places_cover(json_object_get(round->known, "places"), name))
        return ICEPIN_OK;
    bool is_folder = !round->shared && cut_to_home(name);
    return trail_visit(&trail, is_folder ? PLACE_FOLDER : PLACE_FILE, name, error);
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

static icepin_status survey_table(Round *round, icepin_error *error) {
    const char *name = round->name;
    round->known = json_object_get(round->census->tables, name);
    bool is_kept = round->known &&
                   json_is_true(json_object_get(round->known, "shares")) == (round->shared != NULL);
    TRY(is_kept ? set_member(round->tables, name, json_incref(round->known), error)
                : start_anew(round, error));
    if (is_known_at(round, round->listed))
        return ICEPIN_OK;
    icepin_status status = icepin_catalog_inspect_table(round->census->server->catalog, name,
                                                        note_entry, round, error);
    if (status == ICEPIN_ACCESS_DENIED && round->listed) {
        Trail trail = trail_of(round);
        status =
            trail_read(&trail, icepin_metadata_read, round->listed, note_metadata, round, error);
    }
    if (is_unreadable(status) || status == ICEPIN_NO_SUCH_TABLE) {
        round->shared = NULL; /* Its files cannot be told from the other's. */
        return add_home(round, round->listed, error);
    }
    return status == ICEPIN_OK ? status : FAIL(error, status, "%s: %s", name, error->message);
}

static icepin_status survey_hidden(Round *round, icepin_error *error) {
    char home[ICEPIN_TRUE_NAME_SIZE];
    json_t *listed;
    json_object_foreach(round->hidden, round->name, listed) {
        round->listed = json_string_value(listed);
        bool shares = find_home(round, round->listed, home) && json_object_get(round->homes, home);
        round->shared = shares ? home : NULL;
        icepin_status status = survey_table(round, error);
        round->shared = NULL;
        TRY(status);
    }
    return ICEPIN_OK;
}

static icepin_status visit(void *state, Name name, const icepin_entry *listed,
                           icepin_error *error) {
    Round *round = state;
    char home[ICEPIN_TRUE_NAME_SIZE];
    if (!name_is_shown(&round->census->server->options, name, NAME_TABLE))
        return set_member(round->hidden, name.text,
                          listed->location ? json_string_nocheck(listed->location) : json_null(),
                          error);
    bool has_home = strcmp(listed->format, ICEPIN_FORMAT_ICEBERG) == 0 &&
                    find_home(round, listed->location, home);
    return has_home ? set_add(round->homes, home, error) : ICEPIN_OK;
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
    Round round = {census, json_object(), json_object(), json_object()};
    icepin_status status =
        round.hidden && round.homes && round.tables
            ? walk_catalog(census->server, (Visitor){visit, judge, &round, .enters_hidden = true},
                           error)
            : OUT_OF_MEMORY(error);
    if (status == ICEPIN_OK)
        status = survey_hidden(&round, error);
    json_decref(round.hidden);
    json_decref(round.homes);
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
