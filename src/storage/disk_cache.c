/* An entry is the file <shard>/<hash of the key>.icepin, which holds the value, the key, the key's
 * size and a CRC-32 of all that. Each shard has an equal share of the limit, so that making room
 * lists few files and needs no ledger. A hit renews the file's time, and the oldest go first. */
#include "storage/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"

#define SUFFIX ".icepin"

enum { SHARD_COUNT = 64, DEFAULT_LIMIT = 1 << 30, BLOCK_BYTES = 4096, NAME_SIZE = 32 };

typedef struct Trailer {
    uint32_t key_size;
    uint32_t crc;
} Trailer;

static void name_entry(uint64_t number, char out[NAME_SIZE]) {
    (void)snprintf(out, NAME_SIZE, "%016" PRIx64 SUFFIX, number);
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
    }
}

/* Gives the descriptor of a shard, or -1. Entries are trusted, so it must be the user's own. */
static int open_numbered_shard(const icepin_context *context, unsigned number, bool makes) {
    char path[PATH_MAX];
    struct stat status;
    if (snprintf(path, sizeof path, "%s/%02x/", context->options.disk_cache_folder, number) >=
        (int)sizeof path)
        return -1;
    if (makes)
        make_folders(path);
    int shard = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (shard < 0 || (fstat(shard, &status) == 0 && status.st_uid == geteuid()))
        return shard;
    close(shard);
    errno = EACCES;
    return -1;
}

static int open_shard(const icepin_context *context, Slice key, bool makes, char name[NAME_SIZE]) {
    uint64_t hash = hash_bytes(key, 0);
    name_entry(hash, name);
    return open_numbered_shard(context, (unsigned)(hash % SHARD_COUNT), makes);
}

static Trailer trailer_of(Slice key, Slice value) {
    return (Trailer){(uint32_t)key.size, hash_crc32(hash_crc32(0, value), key)};
}

static bool read_entry(int file, Slice key, Buffer *out) {
    struct stat status;
    if (fstat(file, &status) != 0 || (size_t)status.st_size < key.size + sizeof(Trailer))
        return false;
    size_t size = (size_t)status.st_size;
    buffer_clear(out);
    if (buffer_reserve(out, size, NULL) != ICEPIN_OK ||
        read(file, out->data, size) != (ssize_t)size)
        return false;
    Slice value = {out->data, size - key.size - sizeof(Trailer)};
    Trailer expected = trailer_of(key, value);
    if (memcmp(out->data + value.size, key.data, key.size) != 0 ||
        memcmp(out->data + size - sizeof expected, &expected, sizeof expected) != 0)
        return false;
    out->size = value.size;
    (void)futimens(file, NULL);
    return true;
}

bool disk_cache_get(icepin_context *context, Slice key, Buffer *out) {
    char name[NAME_SIZE];
    int shard = open_shard(context, key, false, name);
    if (shard < 0)
        return false;
    int file = openat(shard, name, O_RDONLY | O_CLOEXEC);
    close(shard);
    if (file < 0)
        return false;
    bool is_hit = read_entry(file, key, out);
    close(file);
    return is_hit;
}

typedef struct CachedFile {
    int64_t used_ns;
    uint64_t bytes;
    char name[NAME_SIZE];
} CachedFile;

static uint64_t in_blocks(uint64_t bytes) {
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static int compare_latest_first(const void *a, const void *b) {
    return COMPARE(((const CachedFile *)b)->used_ns, ((const CachedFile *)a)->used_ns);
}

static void list_shard(int shard, Buffer *residents) {
    int copy = openat(shard, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = copy < 0 ? NULL : fdopendir(copy);
    if (!folder) {
        close(copy);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        CachedFile cached_file;
        struct stat status;
        name_entry(strtoull(entry->d_name, NULL, 16), cached_file.name);
        if (strcmp(cached_file.name, entry->d_name) != 0 ||
            fstatat(shard, cached_file.name, &status, 0) != 0)
            continue;
        cached_file.used_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
        cached_file.bytes = in_blocks((uint64_t)status.st_size);
        buffer_put(residents, &cached_file, sizeof cached_file);
    }
    closedir(folder);
}

/* False if the shard may still hold more. */
static bool trim_shard(const Allocator *allocator, int shard, uint64_t most) {
    Buffer listed = {.allocator = allocator};
    list_shard(shard, &listed);
    CachedFile *residents = BUFFER_ITEMS(&listed, CachedFile);
    size_t count = BUFFER_COUNT(&listed, CachedFile);
    if (count > 0)
        qsort(residents, count, sizeof *residents, compare_latest_first);
    bool is_trim = !listed.failed;
    for (uint64_t i = 0, total = 0; i < count; i++)
        if ((total += residents[i].bytes) > most)
            is_trim &= unlinkat(shard, residents[i].name, 0) == 0 || errno == ENOENT;
    buffer_free(&listed);
    return is_trim;
}

/* It is written under the name of an entry that nobody asks for, so one that is left behind ages
 * out. */
static void write_entry(int shard, const char *name, Slice key, Slice value) {
    Trailer trailer = trailer_of(key, value);
    struct iovec parts[] = {
        {(void *)value.data, value.size}, {(void *)key.data, key.size}, {&trailer, sizeof trailer}};
    char draft[NAME_SIZE];
    uint64_t number;
    if (random_bytes(&number, sizeof number, NULL) != ICEPIN_OK)
        return;
    name_entry(number, draft);
    int file = openat(shard, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    ssize_t written = writev(file, parts, COUNT_OF(parts));
    close(file);
    if (written != (ssize_t)(value.size + key.size + sizeof trailer) ||
        renameat(shard, draft, shard, name) != 0)
        (void)unlinkat(shard, draft, 0);
}

void disk_cache_put(icepin_context *context, Slice key, Slice value) {
    uint64_t limit = context->options.disk_cache_bytes,
             share = (limit ? limit : DEFAULT_LIMIT) / SHARD_COUNT,
             bytes = in_blocks(value.size + key.size + sizeof(Trailer));
    char name[NAME_SIZE];
    if (bytes > share)
        return;
    int shard = open_shard(context, key, true, name);
    if (shard < 0) {
        if (!atomic_exchange(&context->has_warned_of_disk_cache, true))
            context_warn(context,
                         "the disk cache is not used, since %s is not a folder of your own",
                         context->options.disk_cache_folder);
        return;
    }
    trim_shard(&context->allocator, shard, share - bytes);
    write_entry(shard, name, key, value);
    close(shard);
}

void disk_cache_remove(icepin_context *context, Slice key) {
    char name[NAME_SIZE];
    int shard = open_shard(context, key, false, name);
    if (shard < 0)
        return;
    (void)unlinkat(shard, name, 0);
    close(shard);
}

bool disk_cache_clear(icepin_context *context) {
    bool is_clear = true;
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        int shard = open_numbered_shard(context, number, false);
        is_clear &= shard < 0 ? errno == ENOENT : trim_shard(&context->allocator, shard, 0);
        if (shard >= 0)
            close(shard);
    }
    return is_clear;
}
