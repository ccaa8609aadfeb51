/* Updates of snapshots, of the branches and tags that name them, and of their statistics. */
#include <inttypes.h>

#include "iceberg/reachable.h"
#include "iceberg/snapshot_ids.h"
#include "iceberg/update_state.h"

static const json_t *find_snapshot(const json_t *table, const json_t *id) {
    const json_t *snapshots = json_member(table, "snapshots");
    return json_array_get(snapshots, json_find(snapshots, "snapshot-id", id));
}

/* A snapshot that another has overtaken must be made again, with later numbers. One without a
 * parent replaces the whole table, so nothing that it holds is ordered against what came before. */
static icepin_status take_numbers(Updater *updater, const json_t *snapshot, icepin_error *error) {
    int64_t version = updater_integer(updater, "format-version"), sequence, first_row, rows,
            last = updater_integer(updater, "last-sequence-number"),
            next_row = updater_integer(updater, "next-row-id");
    if (version < 2)
        return ICEPIN_OK;
    TRY(json_need_integer(snapshot, "sequence-number", &sequence, error));
    if (sequence <= last && json_member(snapshot, "parent-snapshot-id"))
        return FAIL(error, ICEPIN_CONFLICT,
                    "Cannot add snapshot with sequence number %" PRId64
                    " older than last sequence number %" PRId64,
                    sequence, last);
    TRY(json_set(updater->table, "last-sequence-number", json_integer(MAX(sequence, last)), error));
    if (version < 3)
        return ICEPIN_OK;
    TRY(json_need_integer(snapshot, "first-row-id", &first_row, error));
    TRY(json_need_integer(snapshot, "added-rows", &rows, error));
    if (first_row < next_row)
        return FAIL(error, ICEPIN_CONFLICT,
                    "Cannot add a snapshot, first-row-id is behind table next-row-id: %" PRId64
                    " < %" PRId64,
                    first_row, next_row);
    if (rows < 0 || __builtin_add_overflow(first_row, rows, &next_row))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "\"added-rows\" is out of range");
    return json_set(updater->table, "next-row-id", json_integer(next_row), error);
}

icepin_status update_add_snapshot(Updater *updater, const json_t *update, int variant,
                                  icepin_error *error) {
    (void)variant;
    const json_t *snapshot = json_member(update, "snapshot");
    int64_t id, time;
    TRY(json_need_integer(snapshot, "snapshot-id", &id, error));
    TRY(json_need_integer(snapshot, "timestamp-ms", &time, error));
    if (find_snapshot(updater->table, json_member(snapshot, "snapshot-id")))
        return FAIL(error, ICEPIN_CONFLICT, "the table has a snapshot %" PRId64 " already", id);
    TRY(take_numbers(updater, snapshot, error));
    updater->now_ms = MAX(updater->now_ms, time);
    return json_append(json_object_get(updater->table, "snapshots"), json_deep_copy(snapshot),
                       error);
}

/* A snapshot that came and was passed within one commit was never current. */
static icepin_status log_head(Updater *updater, const json_t *snapshot, icepin_error *error) {
    json_t *log = json_object_get(updater->table, "snapshot-log"),
           *id = json_member(snapshot, "snapshot-id");
    size_t last = json_array_size(log) - 1;
    const json_t *previous = json_member(json_array_get(log, last), "snapshot-id");
    if (json_equal(previous, id))
        return ICEPIN_OK;
    if (previous && !find_snapshot(updater->base, previous) &&
        find_snapshot(updater->table, previous))
        json_array_remove(log, last);
    int64_t time = find_snapshot(updater->base, id)
                       ? updater->now_ms
                       : json_integer_value(json_member(snapshot, "timestamp-ms"));
    return json_append(
        log, json_pack("{sI sO}", "timestamp-ms", (json_int_t)time, "snapshot-id", id), error);
}

icepin_status update_set_ref(Updater *updater, const json_t *update, int variant,
                             icepin_error *error) {
    (void)variant;
    static const char *const limits[] = {"max-ref-age-ms", "max-snapshot-age-ms",
                                         "min-snapshots-to-keep"};
    const char *name, *type;
    int64_t id, limit;
    TRY(json_need_text(update, "ref-name", &updater->arena, &name, error));
    TRY(json_need_text(update, "type", &updater->arena, &type, error));
    TRY(json_need_integer(update, "snapshot-id", &id, error));
    const json_t *snapshot = find_snapshot(updater->table, json_member(update, "snapshot-id"));
    bool is_main = strcmp(name, "main") == 0;
    if (!snapshot)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "Cannot set %s to unknown snapshot: %" PRId64,
                    name, id);
    if (strcmp(type, "branch") != 0 && (is_main || strcmp(type, "tag") != 0))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s cannot be of the type '%s'", name, type);
    json_t *refs = json_object_get(updater->table, "refs");
    TRY(json_set(refs, name, json_pack("{sI ss}", "snapshot-id", (json_int_t)id, "type", type),
                 error));
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        TRY(json_optional_integer(update, limits[i], 0, &limit, error));
        if (limit > 0)
            TRY(json_set(json_object_get(refs, name), limits[i], json_integer(limit), error));
    }
    return is_main ? log_head(updater, snapshot, error) : ICEPIN_OK;
}

icepin_status update_remove_ref(Updater *updater, const json_t *update, int variant,
                                icepin_error *error) {
    (void)variant;
    const char *name;
    TRY(json_need_text(update, "ref-name", &updater->arena, &name, error));
    json_object_del(json_object_get(updater->table, "refs"), name);
    return ICEPIN_OK;
}

static void remove_by_snapshot(const Updater *updater, const char *list_name, const json_t *id) {
    json_t *list = json_object_get(updater->table, list_name);
    json_array_remove(list, json_find(list, "snapshot-id", id));
}

static icepin_status remove_all_of(const Updater *updater, const char *list_name,
                                   const Interner *ids, icepin_error *error) {
    const json_t *list = json_member(updater->table, list_name);
    json_auto_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!snapshot_ids_have(ids, snapshot_id_in(json_array_get(list, i))))
            TRY(json_append(kept, json_incref(json_array_get(list, i)), error));
    return list ? json_set(updater->table, list_name, json_incref(kept), error) : ICEPIN_OK;
}

/* With a gap in the log, a snapshot would seem to have been current for longer than it was. */
static void cut_log(const Updater *updater, const Interner *ids) {
    json_t *log = json_object_get(updater->table, "snapshot-log");
    size_t end = json_array_size(log);
    while (end > 0 && !snapshot_ids_have(ids, snapshot_id_in(json_array_get(log, end - 1))))
        end--;
    while (end > 0)
        json_array_remove(log, --end);
}

icepin_status update_remove_snapshots(Updater *updater, const json_t *update, int variant,
                                      icepin_error *error) {
    (void)variant;
    SCOPED(interner_free) Interner ids = interner_make(updater->arena.allocator);
    json_t *listed, *ref, *refs = json_object_get(updater->table, "refs");
    const char *name;
    void *next;
    TRY(json_need_array(update, "snapshot-ids", &listed, error));
    for (size_t i = 0; i < json_array_size(listed); i++)
        if (json_is_integer(json_array_get(listed, i)))
            TRY(snapshot_ids_add(&ids, json_integer_value(json_array_get(listed, i)), error));
    TRY(remove_all_of(updater, "snapshots", &ids, error));
    for (size_t i = 0; i < STATISTICS_LIST_COUNT; i++)
        TRY(remove_all_of(updater, statistics_lists[i], &ids, error));
    cut_log(updater, &ids);
    json_object_foreach_safe(refs, next, name, ref) {
        if (!find_snapshot(updater->table, json_member(ref, "snapshot-id")))
            json_object_del(refs, name);
    }
    return ICEPIN_OK;
}

icepin_status update_set_statistics(Updater *updater, const json_t *update, int variant,
                                    icepin_error *error) {
    const char *name = statistics_lists[variant], *path;
    const json_t *file = json_member(update, name);
    int64_t id;
    TRY(json_need_integer(file, "snapshot-id", &id, error));
    TRY(json_need_text(file, "statistics-path", &updater->arena, &path, error));
    TRY(json_set_if_absent(updater->table, name, json_array(), error));
    remove_by_snapshot(updater, name, json_member(file, "snapshot-id"));
    return json_append(json_object_get(updater->table, name), json_deep_copy(file), error);
}

icepin_status update_remove_statistics(Updater *updater, const json_t *update, int variant,
                                       icepin_error *error) {
    int64_t id;
    TRY(json_need_integer(update, "snapshot-id", &id, error));
    remove_by_snapshot(updater, statistics_lists[variant], json_member(update, "snapshot-id"));
    return ICEPIN_OK;
}
