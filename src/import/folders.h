/* The lines of IMPORT_FOLDERS_PROPERTY and IMPORT_PLACES_PROPERTY. `lines` may be NULL. */
#ifndef ICEPIN_IMPORT_FOLDERS_H
#define ICEPIN_IMPORT_FOLDERS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a line names the path, or a folder above it. */
bool import_noted_above(const char *lines, const char *path);

/* Whether a line lies in the folder that the first `folder_size` bytes of `path` name. */
bool import_noted_beside(const char *lines, const char *path, size_t folder_size);

/* How much of a file's path names the folder above its partitions. */
size_t import_root_size(const char *path);

#endif
