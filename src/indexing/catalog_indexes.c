/* Lists the indexes of a whole catalog, and removes those whose tables are gone. */
#include <strings.h>

#include "indexing/abandoned.h"
#include "indexing/files.h"
#include "indexing/inventory.h"

typedef struct Survey {
    icepin_catalog_indexes_options options;
    icepin_catalog_index_callback callback;
    void *state;
    Inventory inventory;
    Arena arena; /* For one index. */
} Survey;

static void survey_close(Survey *survey) {
    inventory_close(&survey->inventory);
    arena_free(&survey->arena);
}

static icepin_status survey_open(Survey *survey, icepin_catalog *catalog,
                                 const icepin_catalog_indexes_options *options,
                                 icepin_error *error) {
    survey->arena = catalog_scratch(catalog);
    TRY(options_copy(&survey->options, sizeof survey->options, options, error));
    return inventory_open(&survey->inventory, catalog, survey->options.index_root, error);
}

typedef struct Weighing {
    Io io;
    const char **paths;
    atomic_uint_fast64_t files;
    atomic_uint_fast64_t bytes;
} Weighing;

static icepin_status weigh_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    Weighing *weighing = state;
    icepin_file_info info = {0};
    icepin_status status = weighing->paths[item]
                               ? storage_stat(weighing->io, weighing->paths[item], &info, error)
                               : ICEPIN_NOT_FOUND;
    weighing->files += status == ICEPIN_OK;
    weighing->bytes += status == ICEPIN_OK ? info.size : 0;
    return status == ICEPIN_NOT_FOUND ? ICEPIN_OK : status;
}

static icepin_status weigh_folder(Survey *survey, const char *name, icepin_catalog_index *index,
                                  icepin_error *error) {
    icepin_context *context = survey->inventory.catalog->context;
    Weighing weighing = {{context, .files_change = true}};
    const char *folder;
    Listing listing;
    TRY(path_join(&survey->arena, index->location, name, &folder, error));
    TRY(storage_list(weighing.io, folder, &survey->arena, &listing, error));
    TRY(ARENA_NEW(&survey->arena, weighing.paths, listing.count, error));
    for (size_t i = 0; i < listing.count; i++)
        if (!listing.entries[i].is_folder)
            TRY(path_join(&survey->arena, folder, listing.entries[i].name, &weighing.paths[i],
                          error));
    TRY(pool_for_each(storage_pool(context, folder), listing.count, weigh_file, &weighing, error));
    index->stored_files += weighing.files;
    index->stored_bytes += weighing.bytes;
    return ICEPIN_OK;
}

/* Without the index's UUID, which may be NULL, every folder may be its own. */
static icepin_status weigh(Survey *survey, const char *uuid, icepin_catalog_index *index,
                           icepin_error *error) {
    Listing listing;
    TRY(storage_list((Io){survey->inventory.catalog->context}, index->location, &survey->arena,
                     &listing, error));
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        if (listing.entries[i].is_folder &&
            (!uuid || strcmp(name, uuid) == 0 || strcmp(name, "metadata") == 0))
            TRY(weigh_folder(survey, name, index, error));
    }
    return ICEPIN_OK;
}

/* Fills in what every index has. What is wrong with one index is no reason to hide the others. */
static icepin_status describe(Survey *survey, const IndexRef *ref, const char *uuid,
                              icepin_catalog_index *index, icepin_error *error) {
    icepin_error failure;
    index->name = ref->name;
    index->owner = ref->is_in_catalog ? INDEX_OWNER_CATALOG : INDEX_OWNER_STORAGE;
    TRY(index_store_folder(NULL, ref, &survey->arena, &index->location, error));
    icepin_status status = weigh(survey, uuid, index, &failure);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    if (!index_failure_is_own(status))
        return error_copy(error, &failure);
    return index->problem ? ICEPIN_OK
                          : arena_text(&survey->arena, failure.message, &index->problem, error);
}

static icepin_status give(Survey *survey, const icepin_catalog_index *index, icepin_error *error) {
    return survey->callback ? survey->callback(survey->state, index, error) : ICEPIN_OK;
}

static void close_index(icepin_index **index) {
    icepin_index_close(*index);
}

static void close_table(icepin_table **table) {
    icepin_table_close(*table);
}

/* `table` is NULL if it could not be opened, and then `failure` says why. */
static icepin_status list_owned(Survey *survey, const KnownTable *known, icepin_table *table,
                                const IndexRef *ref, icepin_error failure, icepin_error *error) {
    SCOPED(close_index) icepin_index *opened = NULL;
    icepin_catalog_index index = {known->name, known->uuid, ICEPIN_TABLE_PRESENT};
    arena_reset(&survey->arena);
    if (table)
        failure.status = icepin_index_open(table, ref->name, &opened, &failure);
    if (failure.status == ICEPIN_NO_SUCH_INDEX)
        return ICEPIN_OK;
    if (!opened && !index_failure_is_own(failure.status))
        return error_copy(error, &failure);
    index.info = opened ? icepin_index_describe(opened) : NULL;
    index.problem = opened ? index.info->unusable : failure.message;
    TRY(describe(survey, ref, opened ? index.info->uuid : NULL, &index, error));
    return give(survey, &index, error);
}

/* Of a table that cannot be opened, only the catalog's pointers are known. */
static icepin_status list_unopened(Survey *survey, const KnownTable *known,
                                   const icepin_error *failure, icepin_error *error) {
    const Inventory *inventory = &survey->inventory;
    const FoundIndex *found = BUFFER_ITEMS(&inventory->found, FoundIndex);
    if (!index_failure_is_own(failure->status))
        return error_copy(error, failure);
    context_warn(inventory->catalog->context, "%s cannot be read: %s", known->name,
                 failure->message);
    for (size_t i = 0; i < BUFFER_COUNT(&inventory->found, FoundIndex); i++)
        if (strcasecmp(found[i].store.table_uuid, known->uuid) == 0)
            TRY(list_owned(survey, known, NULL, &found[i].ref, *failure, error));
    return ICEPIN_OK;
}

static icepin_status list_table(Survey *survey, const KnownTable *known, icepin_error *error) {
    icepin_catalog *catalog = survey->inventory.catalog;
    icepin_table_options options = {sizeof options, catalog,
                                    .index_root = survey->options.index_root, .is_name = true};
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    SCOPED(close_table) icepin_table *table = NULL;
    icepin_error failure;
    IndexRefs refs;
    failure.status = icepin_table_open(catalog->context, known->name, &options, &table, &failure);
    if (failure.status != ICEPIN_OK)
        return list_unopened(survey, known, &failure, error);
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    failure.status = index_store_list(&state->indexes, &arena, &refs, &failure);
    if (failure.status != ICEPIN_OK)
        return list_unopened(survey, known, &failure, error);
    for (size_t i = 0; i < refs.count; i++)
        TRY(list_owned(survey, known, table, &refs.items[i], failure, error));
    return ICEPIN_OK;
}

static icepin_status check_emptied(Survey *survey, const char *folder, const char *name,
                                   icepin_error *error) {
    Listing listing;
    TRY(path_join(&survey->arena, folder, name, &folder, error));
    TRY(storage_list((Io){survey->inventory.catalog->context}, folder, &survey->arena, &listing,
                     error));
    if (listing.count > 0)
        return FAIL(error, ICEPIN_IO_ERROR, "files are left in %s", folder);
    return storage_sync_removal(survey->inventory.catalog->context, folder, error);
}

/* Unlike a drop, this deletes first and commits last, so that an index stays listed for as long as
 * it has files. No query is there to miss them. */
static icepin_status remove_index(Survey *survey, const LooseIndex *index, const char *folder,
                                  icepin_error *error) {
    const IndexView *view = &index->view;
    const TableState *table = &index->table;
    const char *uuid = view->is_read ? view->metadata.uuid : NULL;
    TRY(context_check_cancelled(table->context, error));
    TRY(abandoned_tidy(table, folder, (AbandonedRules){uuid ? uuid : "", true, true},
                       &survey->arena, error));
    if (uuid) {
        index_files_delete(table, folder, uuid);
        TRY(check_emptied(survey, folder, uuid, error));
    }
    if (uuid && view->ref.is_in_catalog) {
        TRY(index_files_delete_metadata(view, &survey->arena, error));
        index_files_delete(table, folder, uuid);
        TRY(storage_sync_removal(table->context, view->ref.location, error));
    }
    return index_store_swap(&table->indexes, &view->ref, (Slice){0}, &survey->arena, error);
}

/* With `first_failure`, it removes the index if its table is gone, and gives no other. */
static icepin_status visit_loose(Survey *survey, const FoundIndex *found,
                                 icepin_error *first_failure, icepin_error *error) {
    icepin_catalog_index index = {.table_uuid = found->store.table_uuid};
    icepin_error failure;
    LooseIndex loose;
    arena_reset(&survey->arena);
    TRY(inventory_judge(&survey->inventory, found, &survey->arena, &loose, error));
    index.table_presence = loose.presence;
    index.problem = loose.presence == ICEPIN_TABLE_GONE ? NULL : loose.reason.message;
    if (first_failure && loose.presence != ICEPIN_TABLE_GONE) {
        context_warn(loose.table.context, "the index '%s' in %s was left: %s", found->ref.name,
                     found->store.folder, index.problem);
        return ICEPIN_OK;
    }
    TRY(describe(survey, &found->ref, loose.view.is_read ? loose.view.metadata.uuid : NULL, &index,
                 error));
    icepin_status status = first_failure && !survey->options.dry_run
                               ? remove_index(survey, &loose, index.location, &failure)
                               : ICEPIN_OK;
    if (status == ICEPIN_OK)
        return give(survey, &index, error);
    if (first_failure->status == ICEPIN_OK)
        error_set(first_failure, status, "the index in %s was not removed: %s", index.location,
                  failure.message);
    return index_failure_is_own(status) ? ICEPIN_OK : error_copy(error, &failure);
}

/* Which indexes are loose is settled first, since judging one may learn of more tables. */
static icepin_status visit_all_loose(Survey *survey, icepin_error *first_failure,
                                     icepin_error *error) {
    Inventory *inventory = &survey->inventory;
    const FoundIndex *found = BUFFER_ITEMS(&inventory->found, FoundIndex);
    size_t count = BUFFER_COUNT(&inventory->found, FoundIndex);
    bool *is_loose;
    TRY(ARENA_NEW(&inventory->arena, is_loose, count, error));
    for (size_t i = 0; i < count; i++)
        is_loose[i] = !inventory_has_table(inventory, found[i].store.table_uuid);
    for (size_t i = 0; i < count; i++)
        if (is_loose[i])
            TRY(visit_loose(survey, &found[i], first_failure, error));
    return ICEPIN_OK;
}

icepin_status icepin_catalog_list_indexes(icepin_catalog *catalog,
                                          const icepin_catalog_indexes_options *options,
                                          icepin_catalog_index_callback callback, void *state,
                                          icepin_error *error) {
    SCOPED(survey_close) Survey survey = {.callback = callback, .state = state};
    const Buffer *tables = &survey.inventory.tables;
    TRY(survey_open(&survey, catalog, options, error));
    for (size_t i = 0; i < BUFFER_COUNT(tables, KnownTable); i++)
        TRY(list_table(&survey, &BUFFER_ITEMS(tables, KnownTable)[i], error));
    return visit_all_loose(&survey, NULL, error);
}

icepin_status icepin_catalog_remove_gone_indexes(icepin_catalog *catalog,
                                                 const icepin_catalog_indexes_options *options,
                                                 icepin_catalog_index_callback callback,
                                                 void *state, icepin_error *error) {
    SCOPED(survey_close) Survey survey = {.callback = callback, .state = state};
    icepin_error first_failure = {0};
    TRY(survey_open(&survey, catalog, options, error));
    TRY(visit_all_loose(&survey, &first_failure, error));
    return first_failure.status == ICEPIN_OK ? ICEPIN_OK : error_copy(error, &first_failure);
}
