#include "sandbox.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { MOST_FILES = 256, LARGEST_BLOCK = 128 << 20 };

typedef struct Kept {
    struct Kept *next;
    char bytes[];
} Kept;

typedef struct Draft {
    const char *path;
    FILE *stream;
    char *data;
    size_t size;
} Draft;

static SandboxFile files[MOST_FILES];
static size_t file_count;
static _Atomic size_t open_count, block_count;
static Kept *kept;

/* The linker puts these two in place of the real ones. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
uint32_t __wrap_libdeflate_crc32(uint32_t crc, const void *data, size_t size);
char *__wrap_realpath(const char *path, char *resolved);

uint32_t __wrap_libdeflate_crc32(uint32_t crc, const void *data, size_t size) {
    (void)crc;
    for (const volatile char *at = data; size > 0; size--)
        (void)*at++;
    return 0;
}

char *__wrap_realpath(const char *path, char *resolved) {
    (void)path, (void)resolved;
    errno = ENOENT;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void sandbox_must(icepin_status status, const icepin_error *error) {
    if (status == ICEPIN_OK)
        return;
    (void)fprintf(stderr, "%s\n", error->message);
    abort();
}

char *sandbox_text(const void *data, size_t size) {
    Kept *copy = malloc(sizeof *copy + size + 1);
    assert(copy);
    memcpy(copy->bytes, data, size);
    copy->bytes[size] = '\0';
    copy->next = kept;
    kept = copy;
    return copy->bytes;
}

static void *reallocate(void *state, void *block, size_t size) {
    (void)state;
    assert(size > 0 && size <= LARGEST_BLOCK);
    block_count += !block;
    return realloc(block, size);
}

static void *allocate(void *state, size_t size) {
    return reallocate(state, NULL, size);
}

static void release(void *state, void *block) {
    (void)state;
    block_count--;
    free(block);
}

static icepin_status fail(icepin_status status, const char *path, icepin_error *error) {
    if (error) {
        error->status = status;
        (void)snprintf(error->message, sizeof error->message, "%s: status %d", path, status);
    }
    return status;
}

static SandboxFile *find(const char *path) {
    for (size_t i = 0; i < file_count; i++)
        if (strcmp(files[i].path, path) == 0)
            return &files[i];
    return NULL;
}

/* The rest of `path` if it lies in the folder, or NULL. */
static const char *below(const char *folder, const char *path) {
    size_t length = strlen(folder);
    length -= length > 0 && folder[length - 1] == '/';
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

void sandbox_put(const char *path, const void *data, size_t size) {
    SandboxFile *file = find(path);
    assert(file || file_count < MOST_FILES);
    *(file ? file : &files[file_count++]) = (SandboxFile){path, data, size};
}

const SandboxFile *sandbox_file(size_t number) {
    return number < file_count ? &files[number] : NULL;
}

static icepin_status stat_path(void *state, const char *path, icepin_file_info *info,
                               icepin_error *error) {
    (void)state;
    const SandboxFile *file = find(path);
    *info = (icepin_file_info){file ? file->size : 0, file ? (uintptr_t)file->data : 0};
    for (size_t i = 0; !file && !info->is_folder && i < file_count; i++)
        info->is_folder = below(path, files[i].path) != NULL;
    return file || info->is_folder ? ICEPIN_OK : fail(ICEPIN_NOT_FOUND, path, error);
}

static icepin_status list_folder(void *state, const char *folder, icepin_list_callback callback,
                                 void *callback_state, icepin_error *error) {
    (void)state;
    char *names[MOST_FILES];
    bool are_folders[MOST_FILES];
    size_t count = 0;
    for (size_t i = 0; i < file_count; i++) {
        const char *rest = below(folder, files[i].path);
        if (!rest)
            continue;
        size_t length = strcspn(rest, "/"), same = 0;
        names[count] = strndup(rest, length);
        assert(names[count]);
        are_folders[count] = rest[length] == '/';
        while (strcmp(names[same], names[count]) != 0)
            same++;
        if (same == count)
            count++;
        else
            free(names[count]);
    }
    icepin_status status = count > 0 ? ICEPIN_OK : fail(ICEPIN_NOT_FOUND, folder, error);
    for (size_t i = 0; i < count && status == ICEPIN_OK; i++)
        status = callback(callback_state, names[i], are_folders[i], error);
    while (count > 0)
        free(names[--count]);
    return status;
}

static icepin_status open_file(void *state, const char *path, void **out, icepin_file_info *info,
                               icepin_error *error) {
    const SandboxFile *file = find(path);
    if (!file)
        return fail(ICEPIN_NOT_FOUND, path, error);
    *out = malloc(sizeof *file);
    assert(*out);
    memcpy(*out, file, sizeof *file);
    open_count++;
    return stat_path(state, path, info, error);
}

static icepin_status read_file(void *state, void *opened, uint64_t offset, size_t size, void *out,
                               icepin_error *error) {
    (void)state, (void)error;
    const SandboxFile *file = opened;
    assert(offset <= file->size && size <= file->size - offset);
    memcpy(out, (const char *)file->data + offset, size);
    return ICEPIN_OK;
}

static void close_file(void *state, void *opened) {
    (void)state;
    open_count--;
    free(opened);
}

static icepin_status create_file(void *state, const char *path, void **out, icepin_error *error) {
    (void)state, (void)error;
    Draft *draft = *out = malloc(sizeof *draft);
    assert(draft);
    draft->path = sandbox_text(path, strlen(path));
    draft->stream = open_memstream(&draft->data, &draft->size);
    assert(draft->stream);
    open_count++;
    return ICEPIN_OK;
}

static icepin_status write_file(void *state, void *file, const void *data, size_t size,
                                icepin_error *error) {
    (void)state;
    Draft *draft = file;
    if (size > 0 && fwrite(data, size, 1, draft->stream) != 1)
        return fail(ICEPIN_IO_ERROR, draft->path, error);
    return ICEPIN_OK;
}

static void abandon_file(void *state, void *file) {
    Draft *draft = file;
    (void)fclose(draft->stream);
    free(draft->data);
    close_file(state, draft);
}

static icepin_status finish_file(void *state, void *file, bool exclusive, icepin_error *error) {
    Draft *draft = file;
    icepin_status status = ICEPIN_OK;
    if (exclusive && find(draft->path))
        status = fail(ICEPIN_ALREADY_EXISTS, draft->path, error);
    else if (file_count == MOST_FILES || fflush(draft->stream) != 0)
        status = fail(ICEPIN_IO_ERROR, draft->path, error);
    else
        sandbox_put(draft->path, sandbox_text(draft->data, draft->size), draft->size);
    abandon_file(state, draft);
    return status;
}

static icepin_status remove_file(void *state, const char *path, icepin_error *error) {
    (void)state;
    SandboxFile *file = find(path);
    if (!file)
        return fail(ICEPIN_NOT_FOUND, path, error);
    memmove(file, file + 1, (size_t)(&files[--file_count] - file) * sizeof *file);
    return ICEPIN_OK;
}

static void ignore_warning(void *state, const char *message) {
    (void)state, (void)message;
}

icepin_context *sandbox_open(void) {
    static const icepin_allocator allocator = {sizeof allocator, NULL, allocate, reallocate,
                                               release};
    static const icepin_storage storage = {sizeof storage, NULL,        stat_path,    list_folder,
                                           open_file,      read_file,   close_file,   create_file,
                                           write_file,     finish_file, abandon_file, remove_file};
    /* Far below LARGEST_BLOCK, so that only an allocation which no limit bounds can reach that. */
    static const icepin_property limits[] = {
        {"icepin.max-footer-bytes", "1000000"},     {"icepin.max-page-bytes", "1000000"},
        {"icepin.max-avro-block-bytes", "1000000"}, {"icepin.max-metadata-bytes", "1000000"},
        {"icepin.max-delete-bytes", "1000000"},     {"icepin.max-row-bytes", "1000000"}};
    icepin_context_options options = {sizeof options,
                                      &allocator,
                                      &storage,
                                      .threads = 1,
                                      .cache_bytes = 16 << 20,
                                      .warn = ignore_warning,
                                      .properties = limits,
                                      .property_count = COUNT_OF(limits)};
    icepin_context *context;
    icepin_error error;
    MUST(icepin_context_open(&options, &context, &error));
    return context;
}

void sandbox_close(icepin_context *context) {
    icepin_context_close(context);
    assert(block_count == 0 && open_count == 0);
    file_count = 0;
    for (Kept *copy; (copy = kept); free(copy))
        kept = copy->next;
}

void *read_real_file(const char *path, size_t *size) {
    struct stat status;
    FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &status) != 0) {
        perror(path);
        abort();
    }
    void *data = malloc(status.st_size > 0 ? (size_t)status.st_size : 1);
    assert(data);
    *size = fread(data, 1, (size_t)status.st_size, file);
    (void)fclose(file);
    return data;
}
