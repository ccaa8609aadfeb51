#include "import/folders.h"

#include <string.h>

#include "storage/path.h"

bool import_noted_above(const char *lines, const char *path) {
    for (size_t size; lines && *lines; lines += size + (lines[size] == '\n')) {
        size = strcspn(lines, "\n");
        if (strncmp(lines, path, size) == 0 && (path[size] == '/' || !path[size]))
            return true;
    }
    return false;
}

bool import_noted_beside(const char *lines, const char *path, size_t folder_size) {
    for (size_t size; lines && *lines; lines += size + (lines[size] == '\n')) {
        size = strcspn(lines, "\n");
        if (strncmp(lines, path, folder_size + 1) == 0)
            return true;
    }
    return false;
}

size_t import_root_size(const char *path) {
    const char *end = path_name(path), *equals = memchr(path, '=', (size_t)(end - path));
    for (end = equals ? equals : end; end > path && *end != '/';)
        end--;
    return (size_t)(end - path);
}
