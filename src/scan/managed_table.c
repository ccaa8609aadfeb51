#include "scan/managed_table.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "storage/path.h"

/* A folder above the source may be huge, so only its first page is listed. */
enum { MOST_LISTED = 1000 };

static const char iceberg[] = "an Iceberg table", hive[] = "a transactional (ACID) Hive table";

/* An entry that only the folder of such a table has, with another beside it if one is named. */
static const struct {
    const char *format;
    const char *entry;
    const char *beside;
} signs[] = {
    {"a Delta Lake table", "_delta_log"},
    {"an Apache Hudi table", ".hoodie"},
    {"an Apache Hudi table", ".hoodie_partition_metadata"},
    {"an Apache Hudi table", ".hoodie_partition_metadata.parquet"},
    {"the output of Spark Structured Streaming", "_spark_metadata"},
    {hive, "_orc_acid_version"},
    {"a Lance dataset", "_versions", "_transactions"},
};

/* Names that only such a table gives to its files or folders. */
static const struct {
    const char *format;
    const char *start;
    bool is_folder;
} names[] = {
    {hive, "base_0######$", true},
    {hive, "base_#######_v#", true},
    {hive, "delta_#######_#######", true},
    {hive, "delete_delta_#######_#######", true},
    {"a DuckLake table", "ducklake-........-....-....-....-", false},
};

typedef struct LogSearch {
    Io io;
    Arena *arena;
    Arena scratch;
    const char *last_top;
    bool takes_whole; /* Some folder stands for all files under it. */
    ManagedTable *table;
} LogSearch;

icepin_status managed_table_refuse(ManagedTable table, icepin_error *error) {
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "%s belongs to %s, whose log says which of its files count, so they may hold dead "
                "rows; %s",
                table.folder, table.format,
                table.format == iceberg
                    ? "open that table by itself"
                    : "export the rows with its own engine, or read the files as they lie by a "
                      "glob such as '**/*.parquet'");
}

/* A # stands for a digit, a dot for any byte, and a $ for the end. */
static bool starts_like(const char *name, const char *start) {
    for (; *start && *name; name++, start++)
        if (*start == '#' ? !is_digit((uint8_t)*name) : *start != '.' && *name != *start)
            return false;
    return !*start || *start == '$';
}

static bool is_iceberg_metadata(const char *name) {
    return strstr(name, ".metadata.json") &&
           (starts_like(name, "v#") || starts_like(name, "#####-") || path_is_unique(name));
}

static bool is_paimon_schema(const char *name) {
    return starts_like(name, "schema-#");
}

static bool is_carbon_status(const char *name) {
    return starts_like(name, "tablestatus");
}

/* A table that was migrated to Iceberg has its old partitions beside its metadata. */
static bool has_partition(Listing listing) {
    for (size_t i = 0; i < listing.count; i++)
        if (listing.entries[i].is_folder && strchr(listing.entries[i].name, '='))
            return true;
    return false;
}

static bool has_entry(Listing listing, const char *name) {
    return listing.count > 0 && bsearch(&(FolderEntry){name}, listing.entries, listing.count,
                                        sizeof *listing.entries, folder_entry_compare);
}

/* What lies outside the source may be closed to us, and then tells nothing. */
static icepin_status unless_closed(icepin_status status) {
    return status == ICEPIN_NOT_FOUND || status == ICEPIN_ACCESS_DENIED ? ICEPIN_OK : status;
}

typedef struct SignSearch {
    bool (*is_sign)(const char *name);
    bool is_found;
} SignSearch;

static icepin_status test_entry(void *state, const char *name, bool is_folder,
                                icepin_error *error) {
    SignSearch *sign = state;
    sign->is_found = !is_folder && sign->is_sign(name);
    return sign->is_found ? FAIL(error, ICEPIN_CANCELLED, "found") : ICEPIN_OK;
}

/* Sets `*out` to `format` if the folder `name` holds a file that `is_sign`. */
static icepin_status confirm(LogSearch *search, const char *folder, const char *name,
                             bool (*is_sign)(const char *), const char *format, const char **out,
                             icepin_error *error) {
    SignSearch sign = {is_sign};
    TRY(path_join(&search->scratch, folder, name, &folder, error));
    icepin_status status = storage_visit(search->io, folder, test_entry, &sign, error);
    if (sign.is_found)
        *out = format;
    return sign.is_found ? ICEPIN_OK : unless_closed(status);
}

/* A commit lists the names of the files that it adds, and then of those that it removes. */
static icepin_status find_removed(LogSearch *search, const char *commit, Listing taken, bool *out,
                                  icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = search->scratch.allocator};
    json_auto_t *json = NULL;
    icepin_status status;
    TRY_OR_DONE(storage_read_file(search->io, commit, &text, error));
    TRY_OR_DONE(json_parse(buffer_slice(&text), &json, error));
    const json_t *removed = json_member(json, "removed");
    for (size_t i = 0; i < json_array_size(removed); i++) {
        const char *name = json_string_value(json_array_get(removed, i));
        *out = *out || (name && has_entry(taken, name));
    }
done:
    return status == ICEPIN_CORRUPT ? ICEPIN_OK : unless_closed(status);
}

/* Databricks marks each write to a plain folder by _started_ID and _committed_ID, and puts
 * -tid-ID- into the names of its files. Mostly all files count, so only a dead one is a sign. */
static icepin_status find_dead_file(LogSearch *search, const char *folder, Listing all,
                                    Listing taken, bool *out, icepin_error *error) {
    const char *first = NULL, *started, *committed;
    bool has_several = false;
    for (size_t i = 0; i < taken.count; i++) {
        const char *id = strstr(taken.entries[i].name, "-tid-");
        if (!id)
            continue;
        id += strlen("-tid-");
        int size = (int)strcspn(id, "-");
        first = first ? first : id;
        has_several = has_several || strncmp(first, id, (size_t)size + 1) != 0;
        TRY(arena_format(&search->scratch, &started, error, "_started_%.*s", size, id));
        TRY(arena_format(&search->scratch, &committed, error, "_committed_%.*s", size, id));
        *out = *out || (has_entry(all, started) && !has_entry(all, committed));
    }
    size_t commits = 0;
    for (size_t i = 0; first && i < all.count; i++)
        commits += starts_like(all.entries[i].name, "_committed_#");
    for (size_t i = 0; (has_several || commits > 1) && !*out && i < all.count; i++) {
        if (!starts_like(all.entries[i].name, "_committed_#"))
            continue;
        TRY(path_join(&search->scratch, folder, all.entries[i].name, &committed, error));
        TRY(find_removed(search, committed, taken, out, error));
    }
    return ICEPIN_OK;
}

/* Sets `*out` if the folder's entries show a log that keeps those that are taken. */
static icepin_status recognize(LogSearch *search, const char *folder, Listing all, Listing taken,
                               const char **out, icepin_error *error) {
    bool has_dead_file = false;
    for (size_t i = 0; !*out && i < COUNT_OF(signs); i++)
        if (has_entry(all, signs[i].entry) && (!signs[i].beside || has_entry(all, signs[i].beside)))
            *out = signs[i].format;
    for (size_t i = 0; i < taken.count; i++)
        for (size_t j = 0; !*out && j < COUNT_OF(names); j++)
            if (starts_like(taken.entries[i].name, names[j].start) &&
                taken.entries[i].is_folder == names[j].is_folder)
                *out = names[j].format;
    if (!*out && has_entry(all, "metadata") &&
        (has_entry(taken, "data") || has_entry(taken, "metadata") || has_partition(taken)))
        TRY(confirm(search, folder, "metadata", is_iceberg_metadata, iceberg, out, error));
    if (!*out && has_entry(all, "snapshot") && has_entry(all, "schema"))
        TRY(confirm(search, folder, "schema", is_paimon_schema, "an Apache Paimon table", out,
                    error));
    if (!*out && has_entry(all, "Metadata") && has_entry(taken, "Fact"))
        TRY(confirm(search, folder, "Metadata", is_carbon_status, "an Apache CarbonData table", out,
                    error));
    if (!*out)
        TRY(find_dead_file(search, folder, all, taken, &has_dead_file, error));
    if (has_dead_file)
        *out = "a Databricks folder with _committed_ files";
    return ICEPIN_OK;
}

static icepin_status check_folder(LogSearch *search, const GlobFolder *folder,
                                  icepin_error *error) {
    ManagedTable found = {0};
    const char *path = *folder->path ? folder->path : ".";
    TRY(recognize(search, path, folder->all, folder->taken, &found.format, error));
    if (!found.format)
        return ICEPIN_OK;
    TRY(path_absolute(search->arena, path, &found.folder, error));
    *search->table = found;
    return ICEPIN_OK;
}

typedef struct ShortListing {
    Arena *arena;
    Listing listing;
} ShortListing;

static icepin_status gather_entry(void *state, const char *name, bool is_folder,
                                  icepin_error *error) {
    ShortListing *found = state;
    FolderEntry *entry = &found->listing.entries[found->listing.count];
    entry->is_folder = is_folder;
    TRY(arena_text(found->arena, name, &entry->name, error));
    return ++found->listing.count == MOST_LISTED ? FAIL(error, ICEPIN_CANCELLED, "enough")
                                                 : ICEPIN_OK;
}

static icepin_status gather_if_there(LogSearch *search, const char *folder, const char *name,
                                     ShortListing *found, icepin_error *error) {
    const char *path;
    icepin_file_info info;
    TRY(path_join(&search->scratch, folder, name, &path, error));
    icepin_status status = storage_stat(search->io, path, &info, error);
    return status == ICEPIN_OK ? gather_entry(found, name, info.is_folder, error)
                               : unless_closed(status);
}

/* Finds the entries that may be signs: remote ones in one request, and local ones by name. */
static icepin_status gather(LogSearch *search, const char *folder, Listing *out,
                            icepin_error *error) {
    static const char *const roots[] = {"_delta_log", ".hoodie",   "_spark_metadata",
                                        "metadata",   "snapshot",  "schema",
                                        "Metadata",   "_versions", "_transactions"};
    ShortListing found = {&search->scratch};
    TRY(ARENA_NEW(&search->scratch, found.listing.entries, MOST_LISTED, error));
    if (storage_is_remote(search->io.context, folder)) {
        icepin_status status = storage_visit(search->io, folder, gather_entry, &found, error);
        TRY(found.listing.count == MOST_LISTED ? ICEPIN_OK : unless_closed(status));
    } else {
        for (size_t i = 0; i < COUNT_OF(roots); i++)
            TRY(gather_if_there(search, folder, roots[i], &found, error));
    }
    *out = found.listing;
    qsort(out->entries, out->count, sizeof *out->entries, folder_entry_compare);
    return ICEPIN_OK;
}

/* A partition's folder is never a table's own, and what a table hides is none of its data. */
static icepin_status climb(LogSearch *search, const char *path, icepin_error *error) {
    TRY(storage_resolve(search->io.context, *path ? path : ".", &search->scratch, &path, error));
    const char *scheme = strstr(path, "://"), *start = scheme ? scheme + strlen("://") : path + 1;
    for (const char *slash; !search->table->format && (slash = strrchr(start, '/'));) {
        FolderEntry below = {slash + 1, true};
        GlobFolder above = {.taken = {&below, 1}};
        size_t offset = (size_t)(start - path);
        if (glob_is_hidden(below.name))
            break;
        TRY(ARENA_COPY(&search->scratch, above.path, path, (size_t)(slash - path), error));
        path = above.path;
        start = path + offset;
        if (!storage_is_remote(search->io.context, path) || !strchr(path_name(path), '='))
            TRY(gather(search, path, &above.all, error));
        TRY(check_folder(search, &above, error));
    }
    return ICEPIN_OK;
}

static icepin_status visit(void *state, const GlobFolder *folder, icepin_error *error) {
    LogSearch *search = state;
    search->takes_whole = search->takes_whole || folder->is_whole;
    /* An outer folder has the last word, so that a table is named and not its partition. */
    TRY(check_folder(search, folder, error));
    if (!folder->is_top || (search->last_top && strcmp(search->last_top, folder->path) == 0))
        return ICEPIN_OK;
    search->last_top = folder->path;
    return climb(search, folder->path, error);
}

icepin_status managed_table_find_files(Io io, const char *source, bool is_glob, Arena *arena,
                                       Paths *out, ManagedTable *table, icepin_error *error) {
    LogSearch search = {io, arena, {.allocator = arena->allocator}, .table = table};
    *table = (ManagedTable){0};
    icepin_status status = (is_glob ? glob_pattern : glob_folder)(
        io, source, (GlobWatcher){visit, &search}, arena, out, error);
    arena_free(&search.scratch);
    TRY(status);
    if (table->format && search.takes_whole)
        return managed_table_refuse(*table, error);
    if (table->format)
        context_warn(io.context, "%s belongs to %s; its files are read as they lie, dead rows too",
                     table->folder, table->format);
    return ICEPIN_OK;
}
