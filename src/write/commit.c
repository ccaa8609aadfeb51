#include "write/commit.h"

#include <strings.h>

#include "base/text.h"
#include "column/field_finder.h"
#include "iceberg/snapshot_summary.h"
#include "iceberg/snapshot_writer.h"
#include "iceberg/update.h"
#include "iceberg/write_rules.h"

typedef struct Committer {
    icepin_context *context;
    const char *name;
    const TableCommit *commit;
    SnapshotWriter *writer; /* NULL if there is to be no snapshot. */
    unsigned revision;      /* Of the commit, as the writer has it. */
    int64_t snapshot_id;
} Committer;

static const char *branch_of(const TableCommit *commit) {
    return commit->branch ? commit->branch : "main";
}

static const SnapshotRef *find_ref(const TableMetadata *metadata, const char *name) {
    for (size_t i = 0; i < metadata->ref_count; i++)
        if (strcmp(metadata->refs[i].name, name) == 0)
            return &metadata->refs[i];
    return NULL;
}

static icepin_status check_table(const char *name, const TableMetadata *metadata,
                                 const char *branch, icepin_error *error) {
    const SnapshotRef *ref = find_ref(metadata, branch);
    if (metadata->format_version < 2)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s has Iceberg format version 1, which is not written; upgrade it by setting "
                    "its property format-version to 2",
                    name);
    if (metadata->is_encrypted)
        return FAIL(error, ICEPIN_UNSUPPORTED, "%s is encrypted, which is not supported", name);
    if (!metadata->uuid)
        return FAIL(error, ICEPIN_CORRUPT, "%s has no UUID", name);
    if (ref && !ref->is_branch)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%s' is a tag of %s, and only a branch can be written to", branch, name);
    return ICEPIN_OK;
}

static icepin_status check_property(const icepin_property *property, icepin_error *error) {
    const char *key = property->key, *value = property->value;
    if (!key || !value || !text_is_utf8(slice_of(key)) || !text_is_utf8(slice_of(value)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a snapshot property needs a key and a value, both in UTF-8");
    if (summary_key_is_reserved(key))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the snapshot property '%s' is Iceberg's own; choose another name", key);
    return ICEPIN_OK;
}

icepin_status table_commit_check(const char *name, const TableCommit *commit, icepin_error *error) {
    for (size_t i = 0; i < commit->snapshot_property_count; i++) {
        TRY(check_property(&commit->snapshot_properties[i], error));
        TRY(write_rules_check_summary(&commit->base->metadata, branch_of(commit),
                                      commit->snapshot_properties[i].key, error));
    }
    return check_table(name, &commit->base->metadata, branch_of(commit), error);
}

static icepin_status check_file(const Committer *committer, const TableMetadata *metadata,
                                const NewFile *file, icepin_status refusal, icepin_error *error) {
    if (!text_is_utf8(slice_of(file->path)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the path %s is not UTF-8, which Iceberg requires; rename the file",
                    file->path);
    if (!metadata_spec(metadata, file->spec_id))
        return FAIL(error, refusal, "%s has no partition spec %d, for which %s was written",
                    committer->name, file->spec_id, file->path);
    if (file->content == CONTENT_POSITION_DELETES &&
        (file->format == CONTENT_PUFFIN) != (metadata->format_version >= 3))
        return FAIL(error, refusal, "%s has format version %d, which takes no %s", committer->name,
                    metadata->format_version,
                    file->format == CONTENT_PUFFIN ? "deletion vector" : "position delete file");
    return ICEPIN_OK;
}

static icepin_status check_files(const Committer *committer, const TableMetadata *metadata,
                                 icepin_status refusal, icepin_error *error) {
    for (size_t i = 0; i < committer->commit->added_count; i++)
        TRY(check_file(committer, metadata, &committer->commit->added[i], refusal, error));
    return ICEPIN_OK;
}

/* A field under `now` that rows which were written for `then` may lack, and must not, or NULL. */
static const Field *newly_required(const Field *then, const Field *now, Arena *arena) {
    FieldFinder finder = {then, arena};
    for (size_t i = 0; i < now->child_count; i++) {
        const Field *field = &now->children[i], *old = field_finder_id(&finder, field->id), *found;
        if (field->required && (old ? !old->required : !field->initial_default))
            return field;
        if (old && (found = newly_required(old, field, arena)))
            return found;
    }
    return NULL;
}

/* Refuses a table that has changed so that the commit no longer fits it. */
static icepin_status check_still_valid(const Committer *committer, const LoadedTable *table,
                                       icepin_error *error) {
    const TableCommit *commit = committer->commit;
    const TableMetadata *then = &commit->base->metadata, *now = &table->metadata;
    if (!now->uuid || strcasecmp(now->uuid, then->uuid) != 0)
        return FAIL(error, ICEPIN_CONFLICT, "%s was dropped, and is now another table",
                    committer->name);
    TRY(check_table(committer->name, now, branch_of(commit), error));
    TRY(check_files(committer, now, ICEPIN_CONFLICT, error));
    SCOPED(arena_free) Arena scratch = {.allocator = &committer->context->allocator};
    const Field *required =
        newly_required(&then->current_schema->root, &now->current_schema->root, &scratch);
    if (required && commit->added_count > 0)
        return FAIL(error, ICEPIN_CONFLICT,
                    "another writer has made '%s' a required field of %s; try again",
                    required->name, committer->name);
    if (json_any_has_text(commit->updates, "action", "add-schema") &&
        (now->current_schema->id != then->current_schema->id ||
         !json_equal(json_member(table->json, "last-column-id"),
                     json_member(commit->base->json, "last-column-id"))))
        return FAIL(error, ICEPIN_CONFLICT,
                    "another writer has changed the schema of %s; try again", committer->name);
    return ICEPIN_OK;
}

/* The head of the branch, or NULL if there is no such branch yet. */
static icepin_status find_head(const TableMetadata *metadata, const char *branch,
                               const Snapshot **out, icepin_error *error) {
    const SnapshotRef *ref = find_ref(metadata, branch);
    *out = ref ? metadata_snapshot(metadata, ref->snapshot_id) : NULL;
    if (!ref && strcmp(branch, "main") == 0)
        *out = metadata->current_snapshot;
    if (ref && !*out)
        return FAIL(error, ICEPIN_CORRUPT, "the table lacks the snapshot of its branch '%s'",
                    branch);
    return ICEPIN_OK;
}

/* It holds only for the table that this attempt has checked, or one that differs in no way that
 * matters. */
static icepin_status start_request(const Committer *committer, const LoadedTable *table,
                                   const Snapshot *head, json_t **out, icepin_error *error) {
    static const char *const counters[][3] = {
        {"assert-current-schema-id", "current-schema-id", "current-schema-id"},
        {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"},
        {"assert-default-spec-id", "default-spec-id", "default-spec-id"}};
    if (!table->location)
        return commit_request_of_staged(table->json, out, error);
    *out = json_pack("{s[{ss ss} {ss ss so}] s[]}", "requirements", "type", "assert-table-uuid",
                     "uuid", table->metadata.uuid, "type", "assert-ref-snapshot-id", "ref",
                     branch_of(committer->commit), "snapshot-id",
                     head ? json_integer(head->id) : json_null(), "updates");
    if (!*out)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        json_t *value = json_member(table->json, counters[i][2]);
        if (value)
            TRY(json_append(json_object_get(*out, "requirements"),
                            json_pack("{ss sO}", "type", counters[i][0], counters[i][1], value),
                            error));
    }
    return ICEPIN_OK;
}

/* The schema that is current once the updates of `request` are applied. */
static icepin_status set_schema_id(const Committer *committer, const LoadedTable *table,
                                   const json_t *request, json_t *snapshot, icepin_error *error) {
    json_auto_t *updated = NULL;
    if (json_array_size(committer->commit->updates) > 0)
        TRY(metadata_update(table->location ? table->json : NULL, table->location, request,
                            &committer->context->allocator, &updated, error));
    json_int_t id = updated ? json_integer_value(json_member(updated, "current-schema-id"))
                            : table->metadata.current_schema->id;
    return json_set(snapshot, "schema-id", json_integer(id), error);
}

static icepin_status describe(const TableCommit *commit, json_t *summary, icepin_error *error) {
    static const char *const operations[] = {[OPERATION_APPEND] = "append",
                                             [OPERATION_OVERWRITE] = "overwrite",
                                             [OPERATION_DELETE] = "delete",
                                             [OPERATION_REPLACE] = "replace"};
    TRY(json_set(summary, "operation", json_string(operations[commit->operation]), error));
    TRY(json_set(summary, "engine-name", json_string("icepin"), error));
    TRY(json_set(summary, "engine-version", json_string(icepin_version()), error));
    if (commit->emptied_count > 0)
        TRY(summary_set_count(summary, EMPTIED_FILES_PROPERTY, commit->emptied_count, error));
    for (size_t i = 0; i < commit->snapshot_property_count; i++) {
        const icepin_property *property = &commit->snapshot_properties[i];
        TRY(json_set(summary, property->key, json_string(property->value), error));
    }
    return ICEPIN_OK;
}

static icepin_status inherit_properties(const Committer *committer, const LoadedTable *table,
                                        const Snapshot *parent, json_t *summary,
                                        icepin_error *error) {
    SCOPED(buffer_free) Buffer found = {.allocator = &committer->context->allocator};
    TRY(summary_find_given(&table->metadata, parent, &found, error));
    for (size_t i = 0; i < BUFFER_COUNT(&found, GivenProperty); i++) {
        const GivenProperty *given = &BUFFER_ITEMS(&found, GivenProperty)[i];
        if (given->is_lasting)
            TRY(json_set_if_absent(summary, given->property.key, json_string(given->property.value),
                                   error));
    }
    return ICEPIN_OK;
}

/* The branch keeps its rules of retention. */
static icepin_status move_branch(const Committer *committer, const LoadedTable *table,
                                 json_t *updates, icepin_error *error) {
    const char *branch = branch_of(committer->commit);
    json_t *ref = json_member(json_member(table->json, "refs"), branch),
           *update = json_pack("{ss ss ss sI}", "action", "set-snapshot-ref", "ref-name", branch,
                               "type", "branch", "snapshot-id", (json_int_t)committer->snapshot_id);
    TRY(json_append(updates, update, error));
    return ref && json_object_update_missing(update, ref) != 0 ? OUT_OF_MEMORY(error) : ICEPIN_OK;
}

static icepin_status add_snapshot(Committer *committer, const LoadedTable *table,
                                  const Snapshot *parent, json_t *request, icepin_error *error) {
    json_t *updates = json_object_get(request, "updates");
    json_auto_t *snapshot = NULL;
    TRY(snapshot_writer_attempt(committer->writer, table->json, &table->metadata, parent, &snapshot,
                                error));
    committer->snapshot_id = json_integer_value(json_member(snapshot, "snapshot-id"));
    TRY(set_schema_id(committer, table, request, snapshot, error));
    TRY(describe(committer->commit, json_object_get(snapshot, "summary"), error));
    if (committer->commit->inherits_properties)
        TRY(inherit_properties(committer, table, parent, json_object_get(snapshot, "summary"),
                               error));
    TRY(json_append(updates, json_pack("{ss sO}", "action", "add-snapshot", "snapshot", snapshot),
                    error));
    return move_branch(committer, table, updates, error);
}

/* Writes the manifests of the new files, in place of those of an earlier revision. */
static icepin_status start_snapshot(Committer *committer, icepin_error *error) {
    const TableCommit *commit = committer->commit;
    snapshot_writer_close(committer->writer, ICEPIN_CONFLICT);
    committer->writer = NULL;
    if (commit->added_count + commit->removed_count == 0 && !commit->is_needed)
        return ICEPIN_OK;
    TRY(snapshot_writer_open((Io){committer->context}, commit->removed, commit->removed_count,
                             commit->drops_tombstones, &committer->writer, error));
    return snapshot_writer_add(committer->writer, commit->base->json, &commit->base->metadata,
                               commit->added, commit->added_count, error);
}

static icepin_status make_request(Committer *committer, const LoadedTable *table, json_t **request,
                                  icepin_error *error) {
    const TableCommit *commit = committer->commit;
    const Snapshot *head;
    /* An attempt that was reported lost has arrived after all. */
    if (committer->snapshot_id && metadata_snapshot(&table->metadata, committer->snapshot_id))
        return ICEPIN_OK;
    TRY(check_still_valid(committer, table, error));
    TRY(find_head(&table->metadata, branch_of(commit), &head, error));
    const Snapshot *parent = head ? head : table->metadata.current_snapshot;
    committer->snapshot_id = 0;
    if (commit->check)
        TRY(commit->check(commit->check_state, table, parent, error));
    if (committer->revision != commit->revision)
        TRY(start_snapshot(committer, error));
    committer->revision = commit->revision;
    TRY(start_request(committer, table, head, request, error));
    for (size_t i = 0; i < json_array_size(commit->updates); i++)
        TRY(json_append(json_object_get(*request, "updates"),
                        json_deep_copy(json_array_get(commit->updates, i)), error));
    return committer->writer ? add_snapshot(committer, table, parent, *request, error) : ICEPIN_OK;
}

static icepin_status change_table(void *state, const LoadedTable *table, json_t **out,
                                  icepin_error *error) {
    json_auto_t *request = NULL;
    TRY(make_request(state, table, &request, error));
    bool has_updates = json_array_size(json_member(request, "updates")) > 0;
    *out = has_updates ? json_incref(request) : NULL;
    return ICEPIN_OK;
}

icepin_status table_commit(icepin_catalog *catalog, const char *name, const TableCommit *commit,
                           int64_t *snapshot_id, icepin_error *error) {
    const LoadedTable *base = commit->base;
    Committer committer = {catalog->context, name, commit, .revision = commit->revision};
    icepin_status status;
    *snapshot_id = 0;
    TRY(table_commit_check(name, commit, error));
    TRY(check_files(&committer, &base->metadata, ICEPIN_INVALID_ARGUMENT, error));
    TRY_OR_DONE(start_snapshot(&committer, error));
    TRY_OR_DONE(catalog_change_table(catalog, name, base->location ? NULL : base, change_table,
                                     &committer, error));
    *snapshot_id = committer.snapshot_id;
done:
    snapshot_writer_close(committer.writer, status);
    return status;
}
