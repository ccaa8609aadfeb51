/* The data files of an index snapshot or a layer that is being built, and where the entries of each
 * come from: from an old part that is merged into it, or else from the file itself. */
#ifndef ICEPIN_INDEX_BUILD_PART_FILES_H
#define ICEPIN_INDEX_BUILD_PART_FILES_H

#include "index/build/leaf_run.h"

typedef struct OldPart {
    const IndexPart *part;
    LeafRun leaves; /* The caller sets its files and its tasks. */
    bool is_merged; /* Otherwise the new part leaves its files alone. */
} OldPart;

/* Of tasks in a plan, ascending. */
typedef struct Places {
    size_t *items;
    size_t count;
} Places;

/* What only a data file itself tells, or an old part's coverage. */
typedef struct FileFacts {
    Fingerprint fingerprint;
    bool is_mapped;
    Slice page_maps;
} FileFacts;

typedef struct PartFiles {
    ScanSpec spec;        /* Its columns are the keys, the included ones and _pos. */
    const FilePlan *plan; /* All the table's files, in the order of their paths. */
    const Cover *covers;  /* For each task, or NULL if there are no old parts. */
    OldPart *old;
    size_t old_count;
    Places fresh; /* The tasks that no old part covers. */
    /* True while the table's own files are read. After a failure, it tells whose that was. */
    bool reads_table;

    /* For each task. */
    const FileFacts *facts;  /* NULL unless others have inspected the fresh files. */
    RowRanges *left_out;     /* Its rows that are deleted. */
    RowRanges *dead;         /* The same, if an old part has entries for some of them. */
    atomic_uint *false_keys; /* As audit.h finds them, if it is fresh. */
    uint32_t *numbers;
    /* The new part's tasks, in the order of their numbers. */
    uint32_t *numbered;
    size_t count;
} PartFiles;

/* NULL for a file that no old part covers. */
static inline const OldPart *part_files_origin(const PartFiles *files, size_t task) {
    bool is_covered = files->covers && files->covers[task].part != NOT_COVERED;
    return is_covered ? &files->old[files->covers[task].part] : NULL;
}

static inline bool part_files_include(const PartFiles *files, size_t task) {
    const OldPart *origin = part_files_origin(files, task);
    return !origin || origin->is_merged;
}

/* A plan of copies of some tasks. */
static inline icepin_status part_files_choose(const PartFiles *files, Places places, Arena *arena,
                                              FilePlan *out, icepin_error *error) {
    *out = *files->plan;
    TRY(ARENA_NEW(arena, out->tasks, places.count, error));
    for (out->count = 0; out->count < places.count; out->count++)
        out->tasks[out->count] = files->plan->tasks[places.items[out->count]];
    return ICEPIN_OK;
}

/* Reads a file's footer and page headers. Its page maps replace the content of `page_maps`, and
 * `out` has them on loan. */
MUST_CHECK icepin_status part_files_inspect(const PartFiles *files, size_t task, Buffer *page_maps,
                                            FileFacts *out, icepin_error *error);

/* Fills `left_out` and `dead`. Of an old part's files it reads only the delete files that are new
 * to them, and a data file only for an equality delete on a column that the leaves lack. `layout`
 * is NULL where no index is built. */
MUST_CHECK icepin_status part_files_find_dead(PartFiles *files, const EntryLayout *layout,
                                              size_t workers, Arena *arena, icepin_error *error);

/* Writes the coverage file. Page maps are taken over from old parts, or else read. */
MUST_CHECK icepin_status coverage_write(const PartFiles *files, const IndexFolder *folder,
                                        size_t workers, Arena *arena, WrittenFile *out,
                                        icepin_error *error);

#endif
