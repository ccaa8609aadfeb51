/* src/storage moves bytes. Every file that the library touches goes through these functions, to
 * the embedder's storage or to the built-in one for the path's scheme. */
#ifndef ICEPIN_STORAGE_STORAGE_H
#define ICEPIN_STORAGE_STORAGE_H

#include "base/buffer.h"
#include "base/context.h"

/* What one query has read. Threads share it. */
typedef struct Counters {
    atomic_uint_fast64_t bytes_read;
    atomic_uint_fast64_t requests;
    atomic_uint_fast64_t data_files_read;
    atomic_uint_fast64_t row_groups_read;
    atomic_uint_fast64_t leaves_read;
} Counters;

/* A context, and whose bill the reading goes on. */
typedef struct Io {
    icepin_context *context;
    Counters *counters; /* May be NULL. */
    bool in_passing;    /* What is cached of the files will hardly be needed again. */
    /* For remote files, of which what was seen on opening is otherwise taken to hold for ever. */
    bool files_change;
    bool is_sealed; /* The files are Parquet, and must bear seals: see parquet/seal.h. */
    /* How much of a remote file's end to fetch on opening, or 0 for a guess. */
    uint32_t tail_bytes;
    /* The size that the file is said to have, or 0. Azure gives a file's end only by its place. */
    uint64_t likely_size;
    /* A plan asks about each remote file that may have been replaced, whatever that costs. */
    bool is_thorough;
} Io;

static inline void io_count_request(Io io, uint64_t bytes) {
    if (!io.counters)
        return;
    io.counters->requests++;
    io.counters->bytes_read += bytes;
}

typedef struct RemoteFile RemoteFile;

typedef struct ByteRange {
    uint64_t offset;
    uint64_t size;
} ByteRange;

/* Parts of a remote file that were fetched before they are read. It starts zeroed. */
typedef struct Prefetched {
    Buffer pieces; /* Where each lies in the file and in `bytes`. They ascend, and do not touch. */
    Buffer bytes;
} Prefetched;

void prefetched_free(Prefetched *prefetched);

/* A file open for reading. Threads may read it at once. A zeroed one is closed. */
typedef struct Input {
    Io io;
    const icepin_storage *storage;
    void *file;
    const char *path; /* The caller's, which must last while the file is open. */
    uint64_t size;
    uint64_t version; /* For cache keys: it differs between files that have had this path. */
    int64_t modified_ms;
    const uint8_t *content; /* All of it, if the caller has that in memory, or NULL. */
    RemoteFile *remote;     /* Stands for `storage` and `file` where a read is a round trip. */
    const Prefetched *prefetched; /* A reader sets it in its own copy of the Input. */
} Input;

/* The `version` that an Input of this file has. */
static inline uint64_t file_version(icepin_file_info info) {
    return info.version * 0x9E3779B97F4A7C15 + info.size;
}

MUST_CHECK icepin_status input_open(Io io, const char *path, Input *out, icepin_error *error);

/* Replaces the content of `out`. A range past the end is ICEPIN_CORRUPT, before any allocation. */
MUST_CHECK icepin_status input_read(const Input *input, uint64_t offset, uint64_t size, Buffer *out,
                                    icepin_error *error);

/* Continues `*crc` over a range, which is read a piece at a time. */
MUST_CHECK icepin_status input_crc32(const Input *input, ByteRange range, uint32_t *crc,
                                     icepin_error *error);

/* Fetches ranges of a remote file in one round trip, in place of what `prefetched`, which is the
 * input's, held before. Bytes that are at hand are not fetched again. It reorders `ranges`. */
MUST_CHECK icepin_status input_prefetch(const Input *input, Prefetched *prefetched,
                                        ByteRange *ranges, size_t count, icepin_error *error);

/* The bytes of a remote file from `offset` on that take no request to read. */
Slice input_held(const Input *input, uint64_t offset);

/* Pins what `load` makes of one part of the file. */
MUST_CHECK icepin_status input_cache(const Input *input, CacheLoad load, uint64_t part,
                                     void *load_state, CacheEntry **out, icepin_error *error);

bool input_has_cached(const Input *input, CacheLoad load, uint64_t part);

/* Whether output_mark has marked the file, and it has not been written to since. */
bool input_has_mark(const Input *input, const char *name);

void input_close(Input *input);

/* Whether each request for the path is a round trip. */
bool storage_is_remote(const icepin_context *context, const char *path);

/* The threads for opening and reading many files like this one. */
Pool *storage_pool(icepin_context *context, const char *path);

/* Opens remote files at once, so that opening each later takes no request. Failures show then. */
MUST_CHECK icepin_status storage_open_ahead(Io io, const char *const *paths, size_t count,
                                            icepin_error *error);

/* Replaces the content of `out` with the whole file, which is held to the limit on metadata. */
MUST_CHECK icepin_status storage_read_file(Io io, const char *path, Buffer *out,
                                           icepin_error *error);

/* Somewhere to write bytes. */
typedef struct Sink {
    icepin_status (*write)(void *state, const void *data, size_t size, icepin_error *error);
    void *state;
} Sink;

typedef enum WriteMode { WRITE_REPLACE, WRITE_IF_ABSENT } WriteMode;

/* A file being written, which appears only when it is finished. A zeroed one is closed. */
typedef struct Output {
    icepin_storage storage;
    void *file;
    WriteMode mode;
} Output;

MUST_CHECK icepin_status output_create(icepin_context *context, const char *path, WriteMode mode,
                                       Output *out, icepin_error *error);
Sink output_sink(Output *output);

/* Starts to store what was written, so that the caller can do other work before output_finish.
 * False if the storage cannot do that. */
bool output_send(Output *output);

/* After the last write, gives a local file the extended attribute `name`, if it can have one. */
void output_mark(Output *output, const char *name);

/* Makes the file durable and visible, and closes `output` whatever the result. */
MUST_CHECK icepin_status output_finish(Output *output, icepin_error *error);

/* Discards the file, unless it is finished. */
void output_close(Output *output);

MUST_CHECK icepin_status storage_write_file(icepin_context *context, const char *path,
                                            Slice content, WriteMode mode, icepin_error *error);

MUST_CHECK icepin_status storage_stat(Io io, const char *path, icepin_file_info *out,
                                      icepin_error *error);

/* Also tells when the file last changed in any way, as by a rename. `mv` and `cp -p` keep an older
 * time of modification, but no program can set this one. */
MUST_CHECK icepin_status storage_stat_changed(Io io, const char *path, icepin_file_info *out,
                                              int64_t *changed_ms, icepin_error *error);

/* The one spelling of an existing file's absolute path: for a local one, without symbolic links. */
MUST_CHECK icepin_status storage_resolve(icepin_context *context, const char *path, Arena *arena,
                                         const char **out, icepin_error *error);

typedef struct FolderEntry {
    const char *name;
    bool is_folder;
} FolderEntry;

/* By name, for qsort and bsearch. */
int folder_entry_compare(const void *a, const void *b);

typedef struct Listing {
    FolderEntry *entries; /* In the order of their names. */
    size_t count;
} Listing;

/* False where the store refuses every listing, as S3 Tables does. */
bool storage_can_list(const icepin_context *context, const char *path);

/* Also false where a remote signer, such as Nessie's, signs no listing. That may take a request. */
bool storage_can_list_now(icepin_context *context, const char *folder);

/* A folder that does not exist is empty, as on object storage. */
MUST_CHECK icepin_status storage_list(Io io, const char *folder, Arena *arena, Listing *out,
                                      icepin_error *error);

/* The same in no order, without keeping the names. */
MUST_CHECK icepin_status storage_visit(Io io, const char *folder, icepin_list_callback callback,
                                       void *state, icepin_error *error);

#define STORAGE_DELETE_TAGS "s3.delete.tags."

/* The setting by which nothing at the path may be deleted, or NULL. Every deletion there fails. */
const char *storage_keeps_files(icepin_context *context, const char *path);

/* Deletes a file that nothing refers to. A failure is only a warning. */
void storage_discard(icepin_context *context, const char *path);

/* Deletes a file or an empty folder. It is no error if it is gone already. */
MUST_CHECK icepin_status storage_remove(icepin_context *context, const char *path,
                                        icepin_error *error);

/* The same for files, in as few requests as can be. */
MUST_CHECK icepin_status storage_remove_all(icepin_context *context, const char *const *paths,
                                            size_t count, icepin_error *error);

/* Makes the deletion of `path`, and of any folders above it, last through a power cut. */
MUST_CHECK icepin_status storage_sync_removal(icepin_context *context, const char *path,
                                              icepin_error *error);

#endif
