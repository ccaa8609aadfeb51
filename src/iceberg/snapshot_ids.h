/* Sets of snapshot IDs, for work on a long history that must not search it again and again. */
#ifndef ICEPIN_ICEBERG_SNAPSHOT_IDS_H
#define ICEPIN_ICEBERG_SNAPSHOT_IDS_H

#include "base/hash.h"
#include "iceberg/metadata.h"

/* Of a snapshot's JSON, or of a ref's, a log entry's or a statistics file's. */
static inline int64_t snapshot_id_in(const json_t *object) {
    return json_integer_value(json_member(object, "snapshot-id"));
}

static inline MUST_CHECK icepin_status snapshot_ids_add(Interner *ids, int64_t id,
                                                        icepin_error *error) {
    return interner_add(ids, (Slice){(const uint8_t *)&id, sizeof id}, &(size_t){0}, error);
}

static inline MUST_CHECK icepin_status snapshot_ids_add_all(Interner *ids, const json_t *snapshots,
                                                            icepin_error *error) {
    for (size_t i = 0; i < json_array_size(snapshots); i++)
        TRY(snapshot_ids_add(ids, snapshot_id_in(json_array_get(snapshots, i)), error));
    return ICEPIN_OK;
}

/* Fills an empty set so that each snapshot's number is its place in the metadata. */
static inline MUST_CHECK icepin_status snapshot_ids_number(Interner *ids,
                                                           const TableMetadata *metadata,
                                                           icepin_error *error) {
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        TRY(snapshot_ids_add(ids, metadata->snapshots[i].id, error));
    return ids->count == metadata->snapshot_count
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_CORRUPT, "the table's metadata lists a snapshot twice");
}

/* `*number` counts the IDs that were added before this one. */
static inline bool snapshot_ids_find(const Interner *ids, int64_t id, size_t *number) {
    return interner_find(ids, (Slice){(const uint8_t *)&id, sizeof id}, number);
}

static inline bool snapshot_ids_have(const Interner *ids, int64_t id) {
    return snapshot_ids_find(ids, id, &(size_t){0});
}

#endif
