/* One list of records, under one lock. A change makes a whole new record and then puts it in the
 * place of the old one, so that running out of memory changes nothing. */
#include "catalog/memory.h"

typedef enum RecordKind { RECORD_NAMESPACE, RECORD_ENTRY, RECORD_INDEX } RecordKind;

typedef struct CatalogRecord {
    RecordKind kind;
    icepin_name name; /* Of an index: its table's UUID, and its own name. */
    const char *format;
    const char *location;
    const icepin_property *properties;
    size_t property_count;
    Arena arena; /* Holds all of the above. */
} CatalogRecord;

typedef struct MemoryCatalog {
    const Allocator *allocator;
    pthread_mutex_t mutex;
    Buffer records;
} MemoryCatalog;

#define FOR_EACH_RECORD(record, memory)                                                            \
    for (CatalogRecord * (record) = BUFFER_ITEMS(&(memory)->records, CatalogRecord);               \
         (record) != (CatalogRecord *)(void *)buffer_end(&(memory)->records); (record)++)

static CatalogRecord *find(MemoryCatalog *memory, RecordKind kind, icepin_name name) {
    FOR_EACH_RECORD(record, memory) {
        if (record->kind == kind && name_equal(record->name, name))
            return record;
    }
    return NULL;
}

static icepin_status copy_record(const CatalogRecord *from, CatalogRecord *to,
                                 icepin_error *error) {
    const char **levels;
    Properties properties;
    TRY(ARENA_NEW(&to->arena, levels, from->name.count, error));
    for (size_t i = 0; i < from->name.count; i++)
        TRY(arena_text(&to->arena, from->name.levels[i], &levels[i], error));
    TRY(properties_copy(from->properties, from->property_count, &to->arena, &properties, error));
    to->name = (icepin_name){levels, from->name.count};
    to->properties = properties.items;
    to->property_count = properties.count;
    TRY(arena_text(&to->arena, from->format, &to->format, error));
    return arena_text(&to->arena, from->location, &to->location, error);
}

/* Stores a copy of `record`, in the place of `old` unless that is NULL. */
static icepin_status store(MemoryCatalog *memory, CatalogRecord *old, CatalogRecord record,
                           icepin_error *error) {
    CatalogRecord copy = {record.kind, .arena.allocator = memory->allocator};
    icepin_status status = copy_record(&record, &copy, error);
    if (status == ICEPIN_OK && !old && !buffer_has_room(&memory->records, sizeof copy)) {
        memory->records.failed = false;
        status = OUT_OF_MEMORY(error);
    }
    if (status != ICEPIN_OK) {
        arena_free(&copy.arena);
    } else if (old) {
        arena_free(&old->arena);
        *old = copy;
    } else {
        buffer_put(&memory->records, &copy, sizeof copy);
    }
    return status;
}

/* The last record takes its place. */
static void erase(MemoryCatalog *memory, CatalogRecord *record) {
    arena_free(&record->arena);
    memory->records.size -= sizeof *record;
    memmove(record, buffer_end(&memory->records), sizeof *record);
}

/* Whether the record is a namespace or an entry somewhere below `name`. */
static bool lies_below(const CatalogRecord *record, icepin_name name) {
    return record->kind != RECORD_INDEX && record->name.count > name.count &&
           name_is_within(record->name, name);
}

static bool holds_anything(MemoryCatalog *memory, icepin_name name) {
    FOR_EACH_RECORD(record, memory) {
        if (lies_below(record, name))
            return true;
    }
    return false;
}

static icepin_status need_namespace(MemoryCatalog *memory, icepin_name name, icepin_error *error) {
    if (name.count == 0 || find(memory, RECORD_NAMESPACE, name) || holds_anything(memory, name))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_NO_SUCH_NAMESPACE, "there is no namespace '%s' in the catalog",
                NAME_TEXT(name));
}

static icepin_status need_entry(MemoryCatalog *memory, icepin_name name, CatalogRecord **out,
                                icepin_error *error) {
    *out = find(memory, RECORD_ENTRY, name);
    return *out ? ICEPIN_OK
                : FAIL(error, ICEPIN_NO_SUCH_TABLE, "there is no table '%s' in the catalog",
                       NAME_TEXT(name));
}

static icepin_status need_free_name(MemoryCatalog *memory, icepin_name name, icepin_error *error) {
    if (find(memory, RECORD_ENTRY, name))
        return FAIL(error, ICEPIN_ALREADY_EXISTS, "'%s' already exists", NAME_TEXT(name));
    return need_namespace(memory, name_parent(name), error);
}

static icepin_status create_namespace(void *state, icepin_name name,
                                      const icepin_property *properties, size_t count,
                                      icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord record = {RECORD_NAMESPACE, name, .properties = properties,
                            .property_count = count};
    return need_namespace(memory, name, NULL) == ICEPIN_OK
               ? FAIL(error, ICEPIN_ALREADY_EXISTS, "the namespace '%s' already exists",
                      NAME_TEXT(name))
               : store(memory, NULL, record, error);
}

static icepin_status list_namespaces(void *state, icepin_name parent, icepin_name_callback callback,
                                     void *callback_state, icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    TRY(need_namespace(memory, parent, error));
    FOR_EACH_RECORD(record, memory) {
        bool is_own_entry = record->kind == RECORD_ENTRY && record->name.count == parent.count + 1;
        if (lies_below(record, parent) && !is_own_entry)
            TRY(callback(callback_state, record->name.levels[parent.count], error));
    }
    return ICEPIN_OK;
}

static icepin_status load_namespace(void *state, icepin_name name,
                                    icepin_property_callback callback, void *callback_state,
                                    icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    const CatalogRecord *record = find(memory, RECORD_NAMESPACE, name);
    TRY(need_namespace(memory, name, error));
    for (size_t i = 0; record && i < record->property_count; i++)
        TRY(callback(callback_state, &record->properties[i], error));
    return ICEPIN_OK;
}

static bool has_key(const icepin_property *properties, size_t count, const char *key) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(properties[i].key, key) == 0)
            return true;
    return false;
}

static icepin_status update_namespace(void *state, icepin_name name, const icepin_property *changes,
                                      size_t count, icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord *old = find(memory, RECORD_NAMESPACE, name), record = {RECORD_NAMESPACE, name};
    SCOPED(buffer_free) Buffer merged = {.allocator = memory->allocator};
    TRY(need_namespace(memory, name, error));
    for (size_t i = 0; old && i < old->property_count; i++)
        if (!has_key(changes, count, old->properties[i].key))
            buffer_put(&merged, &old->properties[i], sizeof *changes);
    for (size_t i = 0; i < count; i++)
        if (changes[i].value)
            buffer_put(&merged, &changes[i], sizeof *changes);
    TRY(buffer_status(&merged, error));
    record.properties = BUFFER_ITEMS(&merged, icepin_property);
    record.property_count = BUFFER_COUNT(&merged, icepin_property);
    return store(memory, old, record, error);
}

static icepin_status drop_namespace(void *state, icepin_name name, icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord *record = find(memory, RECORD_NAMESPACE, name);
    if (holds_anything(memory, name))
        return FAIL(error, ICEPIN_NOT_EMPTY,
                    "the namespace '%s' is not empty; drop what it holds first", NAME_TEXT(name));
    TRY(need_namespace(memory, name, error));
    if (record)
        erase(memory, record);
    return ICEPIN_OK;
}

static icepin_status give_entry(const CatalogRecord *record, icepin_entry_callback callback,
                                void *callback_state, icepin_error *error) {
    icepin_entry entry = {
        sizeof entry, name_last(record->name), record->format,        record->location,
        NULL,         record->properties,      record->property_count};
    return callback(callback_state, &entry, error);
}

static icepin_status list_entries(void *state, icepin_name namespace_name,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    TRY(need_namespace(memory, namespace_name, error));
    FOR_EACH_RECORD(record, memory) {
        if (record->kind == RECORD_ENTRY && name_equal(name_parent(record->name), namespace_name))
            TRY(give_entry(record, callback, callback_state, error));
    }
    return ICEPIN_OK;
}

static icepin_status load_entry(void *state, icepin_name name, icepin_entry_callback callback,
                                void *callback_state, icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord *record;
    TRY(need_entry(memory, name, &record, error));
    return give_entry(record, callback, callback_state, error);
}

static icepin_status add_entry(void *state, icepin_name name, const icepin_entry *entry,
                               icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord record = {RECORD_ENTRY,      name,
                            entry->format,     entry->location,
                            entry->properties, entry->property_count};
    TRY(need_free_name(memory, name, error));
    return store(memory, NULL, record, error);
}

static icepin_status rename_entry(void *state, icepin_name name, icepin_name new_name,
                                  icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord *old;
    TRY(need_entry(memory, name, &old, error));
    TRY(need_free_name(memory, new_name, error));
    CatalogRecord record = *old;
    record.name = new_name;
    return store(memory, old, record, error);
}

static bool is_index_of(const CatalogRecord *record, const char *table_uuid) {
    return record->kind == RECORD_INDEX && strcmp(record->name.levels[0], table_uuid) == 0;
}

static icepin_status check_unchanged(const CatalogRecord *entry, const char *expected,
                                     icepin_error *error) {
    if (!expected || strcmp(entry->location, expected) == 0)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CONFLICT, "another writer has changed the table '%s'",
                NAME_TEXT(entry->name));
}

static icepin_status drop_unchanged(void *state, icepin_name name, const char *expected,
                                    const char *table_uuid, icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord *record, *records = BUFFER_ITEMS(&memory->records, CatalogRecord);
    TRY(need_entry(memory, name, &record, error));
    TRY(check_unchanged(record, expected, error));
    erase(memory, record);
    for (size_t i = BUFFER_COUNT(&memory->records, CatalogRecord); table_uuid && i-- > 0;)
        if (is_index_of(&records[i], table_uuid))
            erase(memory, &records[i]);
    return ICEPIN_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is the back end's. */
static icepin_status drop_entry(void *state, icepin_name name, const char *table_uuid, bool *purges,
                                icepin_error *error) {
    (void)purges;
    return drop_unchanged(state, name, NULL, table_uuid, error);
}

static icepin_status swap_table(void *state, icepin_name name, const char *expected,
                                const char *replacement, icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    CatalogRecord *old;
    TRY(need_entry(memory, name, &old, error));
    TRY(check_unchanged(old, expected, error));
    CatalogRecord record = *old;
    record.location = replacement;
    return store(memory, old, record, error);
}

static icepin_status list_indexes(void *state, icepin_index_key key,
                                  icepin_property_callback callback, void *callback_state,
                                  icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    FOR_EACH_RECORD(record, memory) {
        icepin_property pointer = {name_last(record->name), record->location};
        if (is_index_of(record, key.table_uuid))
            TRY(callback(callback_state, &pointer, error));
    }
    return ICEPIN_OK;
}

static icepin_status swap_index(void *state, icepin_index_key key, const char *expected,
                                const char *replacement, icepin_error *error) {
    MemoryCatalog *memory = state;
    LOCK_SCOPE(&memory->mutex);
    const char *levels[] = {key.table_uuid, key.name};
    CatalogRecord record = {RECORD_INDEX, {levels, COUNT_OF(levels)}, .location = replacement};
    CatalogRecord *old = find(memory, RECORD_INDEX, record.name);
    if (old ? !expected || strcmp(old->location, expected) != 0 : expected != NULL)
        return FAIL(error, ICEPIN_CONFLICT, "another writer has changed the index '%s'", key.name);
    if (old && !replacement)
        erase(memory, old);
    return replacement ? store(memory, old, record, error) : ICEPIN_OK;
}

static void close_memory(void *state) {
    MemoryCatalog *memory = state;
    FOR_EACH_RECORD(record, memory) {
        arena_free(&record->arena);
    }
    buffer_free(&memory->records);
    pthread_mutex_destroy(&memory->mutex);
}

icepin_status memory_backend_open(icepin_catalog *catalog, const char *uri, const char *name,
                                  icepin_backend *out, icepin_error *error) {
    (void)name;
    const Allocator *allocator = &catalog->context->allocator;
    MemoryCatalog *memory;
    if (strcmp(uri, "memory:") != 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the URI of a catalog in memory is 'memory:', with nothing after it");
    TRY(ARENA_NEW(&catalog->arena, memory, 1, error));
    *memory = (MemoryCatalog){allocator, PTHREAD_MUTEX_INITIALIZER, {.allocator = allocator}};
    TRY(buffer_reserve(&memory->records, sizeof(CatalogRecord), error));
    *out = (icepin_backend){.struct_size = sizeof *out,
                            .state = memory,
                            .label = "memory:",
                            .create_namespace = create_namespace,
                            .list_namespaces = list_namespaces,
                            .load_namespace = load_namespace,
                            .update_namespace = update_namespace,
                            .drop_namespace = drop_namespace,
                            .list_entries = list_entries,
                            .load_entry = load_entry,
                            .add_entry = add_entry,
                            .rename_entry = rename_entry,
                            .drop_entry = drop_entry,
                            .drop_unchanged = drop_unchanged,
                            .swap_table = swap_table,
                            .list_indexes = list_indexes,
                            .swap_index = swap_index,
                            .close = close_memory};
    return ICEPIN_OK;
}
