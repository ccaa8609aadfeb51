#include "iceberg/copy.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "iceberg/locate.h"
#include "storage/path.h"

typedef struct CopyCheck {
    Io io;
    const TableMetadata *metadata;
    Arena *arena;
    const char *usual;  /* <location>/metadata */
    const char *chosen; /* write.metadata.path, or else the same. */
} CopyCheck;

static icepin_status begin(CopyCheck *check, icepin_error *error) {
    const char *chosen = metadata_property(check->metadata, "write.metadata.path");
    TRY(path_join(check->arena, check->metadata->location, "metadata", &check->usual, error));
    check->chosen = chosen && *chosen ? chosen : check->usual;
    return ICEPIN_OK;
}

/* Whether a metadata file lies where this table would have written it. */
static icepin_status is_at_home(const CopyCheck *check, const char *file, bool *out,
                                icepin_error *error) {
    const char *folder;
    TRY(path_parent(check->arena, file, &folder, error));
    *out = path_is_same(folder, check->chosen) || path_is_same(folder, check->usual) ||
           path_is_same(folder, check->metadata->location);
    return ICEPIN_OK;
}

/* What cannot be seen counts as absent, since a copy is often out of its original's reach. */
static bool is_absent(icepin_status status) {
    return status == ICEPIN_NOT_FOUND || status == ICEPIN_ACCESS_DENIED ||
           status == ICEPIN_UNSUPPORTED;
}

static icepin_status exists(const CopyCheck *check, const char *folder, const char *name, bool *out,
                            icepin_error *error) {
    icepin_file_info info;
    const char *path;
    TRY(path_join(check->arena, folder, name, &path, error));
    icepin_status status = storage_stat(check->io, path, &info, error);
    *out = status == ICEPIN_OK;
    return is_absent(status) ? ICEPIN_OK : status;
}

/* The file at which reading the table's rows starts, or NULL. */
static const char *first_file(const TableMetadata *metadata) {
    const Snapshot *snapshot = metadata->current_snapshot;
    if (!snapshot && metadata->snapshot_count > 0)
        snapshot = &metadata->snapshots[metadata->snapshot_count - 1];
    if (!snapshot)
        return NULL;
    return snapshot->manifest_count > 0 ? snapshot->manifests[0] : snapshot->manifest_list;
}

/* A copy of the folder "metadata" alone has no rows but the original's. */
static icepin_status find_folder(const CopyCheck *check, const char *file, const char **out,
                                 icepin_error *error) {
    const char *location = check->metadata->location, *first = first_file(check->metadata),
               *rest = first ? path_within(first, location) : NULL, *folder;
    bool has_manifests = false, has_data, lacks_data = false;
    *out = NULL;
    TRY(locate_folder(file, check->metadata, check->arena, &folder, error));
    if (rest && *rest && !path_is_same(folder, location))
        TRY(exists(check, folder, rest + 1, &has_manifests, error));
    if (!has_manifests)
        return ICEPIN_OK;
    TRY(exists(check, folder, "data", &has_data, error));
    if (!has_data)
        TRY(exists(check, location, "data", &lacks_data, error));
    *out = lacks_data ? NULL : folder;
    return ICEPIN_OK;
}

icepin_status copy_find_folder(Io io, const char *file, const TableMetadata *metadata, Arena *arena,
                               const char **out, icepin_error *error) {
    CopyCheck check = {io, metadata, arena};
    bool at_home;
    *out = NULL;
    TRY(begin(&check, error));
    TRY(is_at_home(&check, file, &at_home, error));
    return at_home ? ICEPIN_OK : find_folder(&check, file, out, error);
}

/* Some catalogs keep metadata files apart from their table, or where it lay before its location was
 * set. Such a file has no manifests of that location beside it, and that location has no metadata.
 */
static icepin_status check_stray(const CopyCheck *check, const char *file, Copy *out,
                                 icepin_error *error) {
    const char *folder;
    TRY(find_folder(check, file, &folder, error));
    bool is_copy = folder != NULL;
    if (!is_copy)
        TRY(locate_any_metadata(check->io, check->chosen, &is_copy, error));
    out->file = is_copy ? file : NULL;
    return ICEPIN_OK;
}

/* `*is_read` is false if the file is gone or out of reach. */
static icepin_status read_version(const CopyCheck *check, const char *file, TableMetadata *out,
                                  bool *is_read, icepin_error *error) {
    icepin_status status = metadata_read(check->io, file, check->arena, out, error);
    *is_read = status == ICEPIN_OK;
    return status == ICEPIN_OUT_OF_MEMORY || status == ICEPIN_CANCELLED ? status : ICEPIN_OK;
}

/* An earlier file that lies elsewhere is sound if the table lay there then. It was a copy if it
 * says that the table was here already, and either lies here too or has a table's files around it.
 */
static icepin_status check_earlier(const CopyCheck *check, const char *file, Copy *out,
                                   icepin_error *error) {
    TableMetadata then;
    CopyCheck earlier = {check->io, &then, check->arena};
    const char *namesake, *folder = NULL;
    bool is_here, is_there, was_at_home;
    TRY(path_join(check->arena, check->chosen, path_name(file), &namesake, error));
    TRY(read_version(check, namesake, &then, &is_here, error));
    TRY(read_version(check, file, is_here ? &(TableMetadata){0} : &then, &is_there, error));
    if ((!is_here && !is_there) || !path_is_same(then.location, check->metadata->location))
        return ICEPIN_OK;
    TRY(begin(&earlier, error));
    TRY(is_at_home(&earlier, file, &was_at_home, error));
    if (was_at_home)
        return ICEPIN_OK;
    if (!is_here)
        TRY(find_folder(&earlier, file, &folder, error));
    if (is_here || folder)
        *out = (Copy){file, .is_doubtful = !is_there};
    return ICEPIN_OK;
}

/* Whether `rest` exists below the folder `start`. `out` is its path. */
static bool lies_in(Slice start, const char *rest, char out[PATH_MAX]) {
    return snprintf(out, PATH_MAX, "%.*s%s", SLICE_ARGS(start), rest) < PATH_MAX &&
           access(out, F_OK) == 0;
}

/* Finds a metadata file below `original` whose twin lies at the same place below `copy`. It is an
 * earlier one if another program has committed through the copy. */
static icepin_status find_twin(const CopyCheck *check, const char *file, Slice original, Slice copy,
                               Copy *out, icepin_error *error) {
    const TableMetadata *metadata = check->metadata;
    char twin[PATH_MAX];
    for (size_t i = 0; !out->file && i <= metadata->earlier_file_count; i++) {
        const char *path = path_local(i == 0 ? file : metadata->earlier_files[i - 1]), *theirs,
                   *ours;
        if (!path || !slice_starts_with(slice_of(path), original) ||
            !lies_in(copy, path + original.size, twin))
            continue;
        TRY(path_parent(check->arena, path, &theirs, error));
        TRY(path_parent(check->arena, twin, &ours, error));
        if (!path_is_same(theirs, ours))
            TRY(arena_text(check->arena, twin, &out->file, error));
    }
    return ICEPIN_OK;
}

/* A catalog that was copied in one folder with its warehouse still points to the original's tables.
 * Then a folder above the table holds a namesake of the database, and the matching folder above the
 * database holds a twin of the table. Either alone may be a backup. */
static icepin_status check_database(const CopyCheck *check, const char *database, const char *file,
                                    Copy *out, icepin_error *error) {
    const char *table = path_local(file);
    char ours[PATH_MAX], theirs[PATH_MAX];
    if (!database || !table || !realpath(database, ours))
        return ICEPIN_OK;
    for (const char *rest = ours; (rest = strchr(rest, '/')); rest++) {
        for (const char *end = table; (end = strchr(end, '/')); end++) {
            Slice original = {(const uint8_t *)table, (size_t)(end - table)},
                  copy = {(const uint8_t *)ours, (size_t)(rest - ours)};
            if (lies_in(original, rest, theirs) && !path_is_same(theirs, ours))
                TRY(find_twin(check, file, original, copy, out, error));
        }
    }
    return ICEPIN_OK;
}

icepin_status copy_find(Io io, const char *database, const char *file,
                        const TableMetadata *metadata, Arena *arena, Copy *out,
                        icepin_error *error) {
    CopyCheck check = {io, metadata, arena};
    bool at_home;
    *out = (Copy){0};
    TRY(check_database(&check, database, file, out, error));
    if (out->file)
        return ICEPIN_OK;
    TRY(begin(&check, error));
    TRY(is_at_home(&check, file, &at_home, error));
    if (!at_home)
        return check_stray(&check, file, out, error);
    for (size_t i = metadata->earlier_file_count; i-- > 0;) {
        TRY(is_at_home(&check, metadata->earlier_files[i], &at_home, error));
        if (!at_home)
            return check_earlier(&check, metadata->earlier_files[i], out, error);
    }
    return ICEPIN_OK;
}

icepin_status copy_refuse(Io io, const char *database, const char *name, const char *file,
                          const TableMetadata *metadata, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &io.context->allocator};
    Copy copy;
    TRY(copy_find(io, database, file, metadata, &arena, &copy, error));
    if (copy.file && !copy.is_doubtful)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "'%s' is a copy of the table at %s, and a change would be written into that "
                    "folder; make a table of its own with %s that it should keep (the copied "
                    "metadata is %s)",
                    name, metadata->location,
                    advice_about(io.context->front_end, ADVICE_COPY_TABLE, name).text, copy.file);
    return ICEPIN_OK;
}
