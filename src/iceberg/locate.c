/* Metadata files are named in two ways. Hadoop tables have v1, v2 and so on: creating the next one
 * is the commit, so the highest is current, and the version hint may lag. Catalogs write
 * 00001-<uuid> and then swap a pointer that we cannot see, so the highest may be a failed commit.
 */
#include "iceberg/locate.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "iceberg/copy.h"
#include "iceberg/metadata_json.h"
#include "storage/path.h"

typedef enum Naming { NAMING_HADOOP, NAMING_CATALOG, NAMING_OTHER } Naming;

typedef struct Version {
    const char *name;
    Slice stem;
    Naming naming;
    int64_t number; /* 0 under NAMING_OTHER. */
} Version;

typedef struct VersionSearch {
    Io io;
    Arena scratch;
    const char *folder; /* That of the metadata files. */
    Version *versions;  /* By naming, then by number. */
    size_t count;
    bool has_hint;
} VersionSearch;

static const char hint_name[] = "version-hint.text";

/* How many digits `text` starts with, and their value. Too many count as none. */
static size_t read_number(Slice text, int64_t *number) {
    size_t length = 0;
    for (*number = 0; length < text.size && is_digit(text.data[length]); length++) {
        if (length == 18)
            return 0;
        *number = *number * 10 + (text.data[length] - '0');
    }
    return length;
}

/* False if it is not the name of a metadata file. */
static bool parse_name(const char *name, Version *out) {
    static const char *const endings[] = {".gz.metadata.json", ".metadata.json",
                                          ".metadata.json.gz"};
    Slice stem = {0};
    for (size_t i = 0; !stem.data && i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            stem = (Slice){(const uint8_t *)name, strlen(name) - strlen(endings[i])};
    if (stem.size == 0 || name[0] == '.')
        return false;
    int64_t number;
    size_t start = name[0] == 'v', end = start + read_number(slice_after(stem, start), &number);
    *out = (Version){name, stem, NAMING_OTHER, 0};
    if (end > start && (start ? end == stem.size : name[end] == '-'))
        *out = (Version){name, stem, start ? NAMING_HADOOP : NAMING_CATALOG, number};
    return true;
}

bool locate_is_metadata(const char *name) {
    return parse_name(name, &(Version){0});
}

static int compare_versions(const void *left, const void *right) {
    const Version *a = left, *b = right;
    if (a->naming != b->naming)
        return COMPARE(a->naming, b->naming);
    return a->number != b->number ? COMPARE(a->number, b->number) : strcmp(a->name, b->name);
}

static icepin_status list_versions(VersionSearch *search, const char *folder, icepin_error *error) {
    Listing listing;
    TRY(storage_list(search->io, folder, &search->scratch, &listing, error));
    TRY(ARENA_NEW(&search->scratch, search->versions, listing.count, error));
    search->folder = folder;
    for (size_t i = 0; i < listing.count; i++) {
        const FolderEntry *entry = &listing.entries[i];
        search->has_hint |= strcmp(entry->name, hint_name) == 0;
        if (!entry->is_folder && parse_name(entry->name, &search->versions[search->count]))
            search->count++;
    }
    qsort(search->versions, search->count, sizeof *search->versions, compare_versions);
    return ICEPIN_OK;
}

/* Whether the next file has the same naming, and a number that is greater by `step`. */
static bool steps_by(const VersionSearch *search, const Version *version, int64_t step) {
    return version + 1 < search->versions + search->count && version[1].naming == version->naming &&
           version[1].number - version->number == step;
}

/* Whether no file of its naming has a higher number. */
static bool is_highest(const VersionSearch *search, const Version *version) {
    while (steps_by(search, version, 0))
        version++;
    return version + 1 == search->versions + search->count || version[1].naming != version->naming;
}

/* The file that a hint names by its number, its stem or its name. NULL unless there is just one. */
static const Version *match_hint(const VersionSearch *search, Slice hint) {
    int64_t number;
    bool is_number = hint.size > 0 && read_number(hint, &number) == hint.size;
    for (const Version *version = search->versions; version < search->versions + search->count;
         version++) {
        if (slice_equal(hint, version->stem) || slice_equal(hint, slice_of(version->name)))
            return version;
        if (is_number && version->naming != NAMING_OTHER && version->number == number)
            return steps_by(search, version, 0) ? NULL : version;
    }
    return NULL;
}

static icepin_status follow_hint(VersionSearch *search, const Version **out, icepin_error *error) {
    SCOPED(buffer_free) Buffer hint = {.allocator = search->scratch.allocator};
    const char *path;
    TRY(path_join(&search->scratch, search->folder, hint_name, &path, error));
    icepin_status status = storage_read_file(search->io, path, &hint, error);
    *out = status == ICEPIN_OK ? match_hint(search, text_trim(buffer_slice(&hint))) : NULL;
    while (*out && (*out)->naming == NAMING_HADOOP && steps_by(search, *out, 1))
        ++*out;
    /* A writer replaces the hint by deleting it first. */
    return status == ICEPIN_NOT_FOUND ? ICEPIN_OK : status;
}

/* A file that is gone or unreadable has an empty stamp: it matters only if it is chosen. */
static icepin_status read_stamp(VersionSearch *search, const Version *version, MetadataStamp *out,
                                icepin_error *error) {
    const char *path;
    *out = (MetadataStamp){0};
    TRY(path_join(&search->scratch, search->folder, version->name, &path, error));
    icepin_status status = metadata_read_stamp(search->io, path, &search->scratch, out, error);
    return status == ICEPIN_NOT_FOUND || status == ICEPIN_CORRUPT ? ICEPIN_OK : status;
}

/* Numbers cannot be compared across namings, so among the highest of each, up to `last`, the times
 * decide. */
static icepin_status choose_newest(VersionSearch *search, const Version *last, const Version **out,
                                   bool *has_rivals, icepin_error *error) {
    int64_t newest = INT64_MIN;
    *out = last;
    *has_rivals = false;
    for (const Version *version = search->versions; version <= last; version++) {
        MetadataStamp stamp;
        if (!is_highest(search, version) || (version == last && !*has_rivals))
            continue;
        *has_rivals = true;
        TRY(read_stamp(search, version, &stamp, error));
        if (stamp.last_updated_ms >= newest) {
            newest = stamp.last_updated_ms;
            *out = version;
        }
    }
    return ICEPIN_OK;
}

static icepin_status choose(VersionSearch *search, const Version **out, bool *is_guess,
                            icepin_error *error) {
    const Version *hinted = NULL, *last = &search->versions[search->count - 1];
    bool has_rivals;
    if (search->has_hint)
        TRY(follow_hint(search, &hinted, error));
    /* Beside a hint, a file with no number is no writer's commit. */
    while (hinted && last->naming == NAMING_OTHER && hinted->naming != NAMING_OTHER)
        last--;
    TRY(choose_newest(search, last, out, &has_rivals, error));
    if (!hinted) {
        *is_guess = has_rivals || ((*out)->naming != NAMING_HADOOP && search->count > 1);
        return ICEPIN_OK;
    }
    bool same_naming = hinted->naming == (*out)->naming;
    *is_guess = !same_naming || !is_highest(search, hinted);
    /* A Hadoop table does not see what lies beyond a gap in its numbers. */
    if (!*is_guess || (same_naming && hinted->naming == NAMING_HADOOP))
        *out = hinted;
    return ICEPIN_OK;
}

/* Each table numbers its files in an unbroken run, so only the ends of runs need reading. */
static icepin_status check_one_table(VersionSearch *search, const Version *chosen, const char *uuid,
                                     icepin_error *error) {
    for (size_t i = 0; uuid && i < search->count; i++) {
        const Version *version = &search->versions[i];
        MetadataStamp stamp;
        if (version == chosen ||
            (i > 0 && steps_by(search, version - 1, 1) && steps_by(search, version, 1)))
            continue;
        TRY(read_stamp(search, version, &stamp, error));
        if (stamp.uuid && strcmp(stamp.uuid, uuid) != 0)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "%s holds several tables: %s is of %s, and %s of %s; name a metadata file, "
                        "or use the catalog",
                        search->folder, chosen->name, uuid, version->name, stamp.uuid);
    }
    return ICEPIN_OK;
}

/* Metadata lies in the table's folder "metadata", unless a property puts it elsewhere. */
icepin_status locate_folder(const char *file, const TableMetadata *metadata, Arena *arena,
                            const char **out, icepin_error *error) {
    const char *chosen = metadata_property(metadata, "write.metadata.path"), *ending;
    *out = metadata->location;
    if (chosen && path_within(file, chosen))
        return ICEPIN_OK;
    const char *below = chosen ? path_within(chosen, metadata->location) : NULL;
    TRY(path_join(arena, below ? below : "/metadata", path_name(file), &ending, error));
    if (!text_ends_with(file, ending))
        TRY(path_join(arena, "/metadata", path_name(file), &ending, error));
    if (!text_ends_with(file, ending))
        return path_parent(arena, file, out, error);
    return ARENA_COPY(arena, *out, file, strlen(file) - strlen(ending), error);
}

/* Some writers fill a metadata file under its final name, so one that has just changed and is not
 * yet JSON gets time to become whole. The version before it will not do: if this one is damaged,
 * that has wrong rows. */
static icepin_status read_when_whole(Io io, const char *path, json_t **out, icepin_error *error) {
    enum { PAUSE_MS = 20, QUIET_MS = 1000, MOST_PAUSES = 250 };
    for (int pauses = 0;; pauses++) {
        icepin_file_info info;
        icepin_status status = metadata_json_read(io, path, out, error);
        if (status != ICEPIN_CORRUPT || pauses == MOST_PAUSES ||
            storage_stat(io, path, &info, NULL) != ICEPIN_OK ||
            llabs(clock_now_ms() - info.modified_ms) > QUIET_MS)
            return status;
        TRY(context_check_cancelled(io.context, error));
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL);
    }
}

static icepin_status read_table(Io io, const char *path, bool may_wait, Arena *arena,
                                LocatedTable *out, icepin_error *error) {
    json_auto_t *json = NULL;
    out->metadata_path = path;
    TRY((may_wait ? read_when_whole : metadata_json_read)(io, path, &json, error));
    TRY(error_in(metadata_from_json(json, arena, &out->metadata, error), path, error));
    return locate_folder(path, &out->metadata, arena, &out->folder, error);
}

/* A copy that was registered and committed to has left its metadata among the original's. */
static icepin_status check_not_of_copy(VersionSearch *search, const LocatedTable *table,
                                       icepin_error *error) {
    Copy copy = {0};
    if (path_is_same(table->folder, table->metadata.location))
        TRY(copy_find(search->io, NULL, table->metadata_path, &table->metadata, &search->scratch,
                      &copy, error));
    if (copy.file && !copy.is_doubtful)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the newest metadata file, %s, was committed by a copy of the table that was "
                    "registered from %s; name a metadata file, or use the catalog",
                    table->metadata_path, copy.file);
    return ICEPIN_OK;
}

static icepin_status search_folder(VersionSearch *search, const char *folder, Arena *arena,
                                   LocatedTable *out, icepin_error *error) {
    const Version *chosen;
    const char *path;
    bool is_guess;
    TRY(path_join(&search->scratch, folder, "metadata", &path, error));
    TRY(list_versions(search, path, error));
    if (search->count == 0 && strcmp(path_name(folder), "metadata") == 0)
        TRY(list_versions(search, folder, error));
    if (search->count == 0)
        return FAIL(error, ICEPIN_NO_SUCH_TABLE,
                    "%s is not an Iceberg table: it has no metadata/*.metadata.json", folder);
    TRY(choose(search, &chosen, &is_guess, error));
    TRY(path_join(arena, search->folder, chosen->name, &path, error));
    TRY(read_table(search->io, path, true, arena, out, error));
    TRY(check_one_table(search, chosen, out->metadata.uuid, error));
    TRY(check_not_of_copy(search, out, error));
    bool has_twin = steps_by(search, chosen, 0) ||
                    (chosen > search->versions && steps_by(search, chosen - 1, 0));
    if (is_guess && has_twin && chosen->naming == NAMING_CATALOG)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "%s is one of several commits of that number, and only the catalog knows which "
                    "won; name a metadata file, or use the catalog",
                    path);
    if (is_guess)
        context_warn(search->io.context,
                     "guessing that %s is the table's current metadata; to be sure, name a "
                     "metadata file or use the catalog",
                     path);
    return ICEPIN_OK;
}

icepin_status locate_table(Io io, const char *path, Arena *arena, LocatedTable *out,
                           icepin_error *error) {
    TRY(path_absolute(arena, path, &path, error));
    if (locate_is_metadata(path_name(path)))
        return read_table(io, path, false, arena, out, error);
    VersionSearch search = {.io = io, .scratch.allocator = arena->allocator};
    icepin_status status = search_folder(&search, path, arena, out, error);
    arena_free(&search.scratch);
    return status;
}

static icepin_status stop_at_metadata(void *found, const char *name, bool is_folder,
                                      icepin_error *error) {
    (void)error;
    *(bool *)found |= !is_folder && locate_is_metadata(name);
    return *(bool *)found ? ICEPIN_CANCELLED : ICEPIN_OK;
}

icepin_status locate_any_metadata(Io io, const char *folder, bool *out, icepin_error *error) {
    *out = false;
    icepin_status status = storage_visit(io, folder, stop_at_metadata, out, error);
    return *out ? ICEPIN_OK : status;
}
