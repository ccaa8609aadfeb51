/* Where the current metadata of a table's indexes is found, and how it is swapped.
 *
 * A catalog holds a pointer for each index that it owns. Without a catalog, the swap is the
 * exclusive creation of metadata/v<N>.metadata.json. A version's name is never freed, or a slow
 * writer could take it again: old versions are emptied, and a drop is one more version. Others may
 * still delete any of them, so readers count on none but the newest. */
#ifndef ICEPIN_CATALOG_INDEX_STORE_H
#define ICEPIN_CATALOG_INDEX_STORE_H

#include "catalog/catalog.h"
#include "storage/storage.h"

typedef struct IndexStore {
    Io io;
    icepin_catalog *catalog; /* NULL if there is none, or it holds no indexes. */
    const char *table_uuid;  /* NULL for a table that can have no indexes. */
    const char *folder;      /* <index root>/<table UUID> */
    icepin_name table_name;  /* In the catalog. */
} IndexStore;

/* The state of one name. */
typedef struct IndexRef {
    const char *name;
    const char *location; /* Of the metadata file, or NULL if there is no such index. */
    bool is_in_catalog;   /* Whether a catalog owns it, which need not be the store's. */
    uint64_t version;     /* The highest on storage, which may be that of a drop, or 0. */
} IndexRef;

typedef struct IndexRefs {
    IndexRef *items; /* In the order of their names. */
    size_t count;
} IndexRefs;

MUST_CHECK icepin_status index_name_check(const char *name, icepin_error *error);

/* A folder that cannot be listed holds no indexes: they could not be found, nor their files expire.
 */
static inline bool index_store_can_list(const IndexStore *store) {
    return !store->folder || storage_can_list_now(store->io.context, store->folder);
}

/* Refuses such a folder, and asks for an index root. */
MUST_CHECK icepin_status index_store_check_listing(const IndexStore *store, icepin_error *error);

/* The indexes that exist. */
MUST_CHECK icepin_status index_store_list(const IndexStore *store, Arena *arena, IndexRefs *out,
                                          icepin_error *error);

/* Tells whether some indexes are all that the caller needs. */
typedef icepin_status (*IndexesSuffice)(void *state, IndexRefs refs, bool *out,
                                        icepin_error *error);

/* The same, or only those of the catalog if they suffice, which spares remote storage a listing. */
MUST_CHECK icepin_status index_store_list_enough(const IndexStore *store, IndexesSuffice suffice,
                                                 void *state, Arena *arena, IndexRefs *out,
                                                 icepin_error *error);

/* Succeeds also for a name that is free. */
MUST_CHECK icepin_status index_store_look(const IndexStore *store, const char *name, Arena *arena,
                                          IndexRef *out, icepin_error *error);

/* Fails with ICEPIN_NO_SUCH_INDEX for one that is. */
MUST_CHECK icepin_status index_store_find(const IndexStore *store, const char *name, Arena *arena,
                                          IndexRef *out, icepin_error *error);

/* The folder that holds the index's metadata folder, or would hold that of a new index. */
MUST_CHECK icepin_status index_store_folder(const IndexStore *store, const IndexRef *ref,
                                            Arena *arena, const char **out, icepin_error *error);

/* N for "v<N>.metadata.json", and otherwise 0. */
uint64_t index_store_version(const char *file);

/* Whether `file` is "<number>-<UUID>.metadata.json", as the metadata of a catalog's index is. */
bool index_store_file_number(const char *file, uint64_t *out);

/* Refuses an index that belongs to a catalog if the store has none. */
MUST_CHECK icepin_status index_store_check_owner(const IndexStore *store, const IndexRef *ref,
                                                 icepin_error *error);

/* Refuses storage on which a swap from `base` could overwrite a rival's. A swap asks too, but a
 * writer should before a long build. */
MUST_CHECK icepin_status index_store_check_exclusive(const IndexStore *store, const IndexRef *base,
                                                     Arena *arena, icepin_error *error);

/* Replaces the state `base` with new metadata, or with none if `metadata` has no data. It fails
 * with ICEPIN_CONFLICT if the state has changed. After any failure but ICEPIN_OUTCOME_UNKNOWN,
 * nothing has changed and nothing is left behind. */
MUST_CHECK icepin_status index_store_swap(const IndexStore *store, const IndexRef *base,
                                          Slice metadata, Arena *arena, icepin_error *error);

/* The bare swap of a catalog's pointer, to a metadata file that exists or with NULL to none. */
MUST_CHECK icepin_status index_store_point(const IndexStore *store, const IndexRef *base,
                                           const char *replacement, icepin_error *error);

#endif
