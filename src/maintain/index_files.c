#include "maintain/index_files.h"

#include <limits.h>
#include <stdio.h>

typedef struct Sweep {
    icepin_context *context;
    const char *folder;
} Sweep;

/* Nothing here allocates, since it must work also after memory has run out. */

static bool join(char out[PATH_MAX], const char *folder, const char *name) {
    return snprintf(out, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static icepin_status delete_entry(void *state, const char *name, bool is_folder,
                                  icepin_error *error) {
    (void)error;
    const Sweep *sweep = state;
    char path[PATH_MAX];
    if (!is_folder && join(path, sweep->folder, name))
        storage_discard(sweep->context, path);
    return ICEPIN_OK;
}

/* Removing a folder fails if it is not empty, which is the point. */
static bool remove_if_empty(icepin_context *context, const char *folder) {
    return storage_remove(context, folder, NULL) == ICEPIN_OK;
}

void index_files_delete(const TableState *table, const char *folder, const char *uuid) {
    icepin_context *context = table->context;
    char path[PATH_MAX];
    icepin_error error;
    if (!join(path, folder, uuid))
        return;
    if (storage_visit((Io){context}, path, delete_entry, &(Sweep){context, path}, &error) !=
        ICEPIN_OK)
        context_warn(context, "files that are of no more use were left behind: %s", error.message);
    remove_if_empty(context, path);
    if (!join(path, folder, "metadata") || !remove_if_empty(context, path))
        return;
    /* Upward: the index's folder, the table's folder of indexes, and a root inside the table. */
    for (int level = 0; level < 3; level++) {
        *strrchr(path, '/') = '\0';
        const char *inside = path_within(path, table->folder);
        if ((level == 2 && (!inside || strcmp(inside, "/_index") != 0)) || !strchr(path, '/') ||
            !remove_if_empty(context, path))
            return;
    }
}
