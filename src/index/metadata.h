/* src/index holds the stored format of an index, as docs/format.md describes it. Its folders stand
 * on that, and none of them knows a catalog:
 *
 *   read/     probe.h or leaf_scan.h -> tracking.h -> leaf.h
 *   build/    build.h: collect.h -> run.h -> merge.h -> leaf_cutter.h -> leaf_writer.h
 *   verify/   verify.h
 *   types/    what differs between kinds of index, behind the hooks of type.h
 *
 * This header holds an index's metadata file. Only metadata.c knows how that is spelled. */
#ifndef ICEPIN_INDEX_METADATA_H
#define ICEPIN_INDEX_METADATA_H

#include "storage/storage.h"

/* The table snapshot that a part's model was learned from. Parts hand it on with the model. */
typedef struct ModelOrigin {
    int64_t snapshot_id;
    int64_t sequence_number;
    int64_t timestamp_ms; /* Of the learning. */
    int64_t digest; /* The sum of model_origin_digest over the data files, or -1 if not known. */
} ModelOrigin;

int64_t model_origin_digest(const char *path);

/* An index snapshot or a layer: a tracking file, a coverage file and their leaves. */
typedef struct IndexPart {
    bool is_layer;
    int64_t id; /* Among both kinds, no two have the same. */
    int64_t source_snapshot_id;
    int64_t sequence_number; /* Of the source snapshot, or INT64_MAX if that is not known. */
    int64_t timestamp_ms;
    const char *tracking_file;
    const char *coverage_file;   /* Other writers have none. */
    const char *model_file;      /* Or NULL. Parts may share one. */
    icepin_property *properties; /* All but those that are members here. */
    size_t property_count;
    ModelOrigin model_origin;    /* If it has a model. */
    const char *unicode_version; /* That its keys were put in lower case by, or NULL. */
    uint32_t false_keys; /* A bit for each key column whose statistics are false: see audit.h. */
    bool is_encrypted;
    bool is_sealed;  /* It has a checksum, and all its files bear seals. */
    bool is_damaged; /* That checksum does not match. */
} IndexPart;

/* How many rows a posting of an n-gram index stands for. It is learned, but tells of no value. */
#define GRANULE_PROPERTY "icepin.granule-rows"

/* Whether its type has stored what it has learned from the table's values, in its properties or in
 * a model file. */
bool index_part_has_model(const IndexPart *part);

/* For opening the part's own files, and no others. */
static inline Io index_part_io(const IndexPart *part, Io io) {
    io.is_sealed = part->is_sealed;
    return io;
}

typedef struct FieldIds {
    int32_t *items;
    size_t count;
} FieldIds;

/* Files that one commit left without a part to name them. */
typedef struct RetiredFiles {
    int64_t timestamp_ms;
    const char **names; /* Relative to <index UUID>/. */
    size_t count;
} RetiredFiles;

typedef struct IndexMetadata {
    const char *uuid;
    const char *table_uuid;
    const char *location;
    const char *type;
    const char *transform;
    FieldIds keys;
    const char *key_expressions; /* Compact JSON, or NULL: see key_expressions.h. */
    FieldIds included;
    const icepin_property *properties;
    size_t property_count;
    IndexPart *snapshots;
    size_t snapshot_count;
    IndexPart *layers;
    size_t layer_count;
    RetiredFiles *retired;
    size_t retired_count;
    int64_t sweeps; /* Rises when no refresh that has begun may commit its files any more. */
    Slice proofs;   /* See proofs.h. */
} IndexMetadata;

#define INDEX_OWNER_PROPERTY "icepin.owner"
#define INDEX_OWNER_CATALOG "catalog"
#define INDEX_OWNER_STORAGE "storage"

/* Of an index on storage that was created through a catalog: that catalog's label, and the folder
 * of the table's metadata. They let it be told later that the table is gone. */
#define INDEX_CATALOG_PROPERTY "icepin.catalog"
#define INDEX_TABLE_FOLDER_PROPERTY "icepin.table-metadata-folder"

MUST_CHECK icepin_status index_metadata_parse(Slice text, Arena *arena, IndexMetadata *out,
                                              icepin_error *error);

/* Appends the metadata file of a new index. */
MUST_CHECK icepin_status index_metadata_format(const IndexMetadata *metadata, Buffer *out,
                                               icepin_error *error);

typedef struct IndexEdit {
    const IndexPart *added; /* May be NULL. */
    const int64_t *removed;
    size_t removed_count;
    /* One for each that the metadata has, and then new ones. Those without names are left out. */
    const RetiredFiles *retired;
    size_t retired_count;
    int64_t sweeps;
    const char *proofs; /* NULL leaves them as they are. */
} IndexEdit;

bool index_edit_removes(const IndexEdit *edit, int64_t id);

/* Whether a part with the model of `part`, which may be of any version, is listed after the edit.
 */
bool index_edit_keeps_model(const IndexEdit *edit, const IndexMetadata *metadata,
                            const IndexPart *part);

/* Appends the metadata file that follows `text`, with all the fields that icepin does not know.
 * `metadata` was parsed from that text. */
MUST_CHECK icepin_status index_metadata_edit(Slice text, const IndexMetadata *metadata,
                                             const IndexEdit *edit, Buffer *out,
                                             icepin_error *error);

/* The members that hold the layers or the index snapshots, and the ID of each. */
const char *index_metadata_list_name(bool is_layer);
const char *index_metadata_id_name(bool is_layer);

/* The index snapshots, and then the layers. */
static inline size_t index_part_count(const IndexMetadata *metadata) {
    return metadata->snapshot_count + metadata->layer_count;
}

static inline const IndexPart *index_part_at(const IndexMetadata *metadata, size_t place) {
    return place < metadata->snapshot_count ? &metadata->snapshots[place]
                                            : &metadata->layers[place - metadata->snapshot_count];
}

/* NULL if there is none. */
static inline const IndexPart *index_part_with_id(const IndexMetadata *metadata, int64_t id) {
    for (size_t i = 0; i < index_part_count(metadata); i++)
        if (index_part_at(metadata, i)->id == id)
            return index_part_at(metadata, i);
    return NULL;
}

/* NULL if it is not set. */
const char *index_metadata_property(const IndexMetadata *metadata, const char *key);

/* NULL if the part has none with that key. */
const icepin_property *index_part_property(const IndexPart *part, const char *key);

#endif
