/* Finds the files that a folder holds, or that a pattern names.
 *
 * In a pattern, * is any text within a name, ? one character, [a-z] and [!a-z] a character of a
 * set, {a,b} either text, and ** as a whole part any number of folders. A backslash takes the
 * meaning from the next character. A folder that is matched stands for all the files under it.
 *
 * Names that start with . or _ are hidden, unless they hold a = as partition folders do. Only a
 * part that itself starts with that character matches them. */
#ifndef ICEPIN_STORAGE_GLOB_H
#define ICEPIN_STORAGE_GLOB_H

#include "storage/storage.h"

typedef struct Paths {
    const char **items; /* Sorted, and each once. */
    size_t count;
} Paths;

static inline bool glob_is_pattern(const char *text) {
    return strpbrk(text, "*?[{") != NULL;
}

/* Hadoop and EMR put an empty NAME_$folder$ beside each folder in an object store. */
static inline bool glob_is_folder_marker(const char *name) {
    const char *ending = "_$folder$";
    size_t size = strlen(name);
    return size >= strlen(ending) && strcmp(name + size - strlen(ending), ending) == 0;
}

static inline bool glob_is_hidden(const char *name) {
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '=')) || glob_is_folder_marker(name);
}

/* A folder in or under which files were found. Its path is empty, or ends with a slash. */
typedef struct GlobFolder {
    const char *path;
    Listing all;
    Listing taken; /* The entries that are, or that hold, those files. */
    bool is_whole; /* It stands for all files under it, and no pattern has chosen among them. */
    bool is_top;   /* The folders above it were not listed. */
} GlobFolder;

/* It is told of each such folder, inner ones first. `visit` may be NULL. */
typedef struct GlobWatcher {
    icepin_status (*visit)(void *state, const GlobFolder *folder, icepin_error *error);
    void *state;
} GlobWatcher;

MUST_CHECK icepin_status glob_folder(Io io, const char *folder, GlobWatcher watcher, Arena *arena,
                                     Paths *out, icepin_error *error);
MUST_CHECK icepin_status glob_pattern(Io io, const char *pattern, GlobWatcher watcher, Arena *arena,
                                      Paths *out, icepin_error *error);

#endif
