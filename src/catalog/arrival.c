#include "catalog/arrival.h"

/* A member of the first update that has it, or NULL. */
static const json_t *first_in_updates(const json_t *request, const char *name) {
    const json_t *updates = json_member(request, "updates"), *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(updates); i++)
        found = json_member(json_array_get(updates, i), name);
    return found;
}

const json_t *arrival_id(const json_t *request) {
    return json_member(first_in_updates(request, "snapshot"), "snapshot-id");
}

static const json_t *find_snapshot(const json_t *snapshots, const char *member, const json_t *id) {
    return id ? json_array_get(snapshots, json_find(snapshots, member, id)) : NULL;
}

static const json_t *head_of(const json_t *metadata, const char *branch) {
    const json_t *ref = branch ? json_member(json_member(metadata, "refs"), branch) : NULL;
    return !ref && texts_equal(branch, "main") ? json_member(metadata, "current-snapshot-id")
                                               : json_member(ref, "snapshot-id");
}

/* Whether `theirs` leaves no room for `ours` among its ancestors, given that `ours` is not its
 * parent. Some engines take the ID of an expired parent out. Version 1 has no sequence numbers. */
static bool rules_out(const json_t *theirs, const json_t *ours) {
    const json_t *base = json_member(ours, "parent-snapshot-id"),
                 *parent = json_member(theirs, "parent-snapshot-id");
    int64_t our_number = json_integer_value(json_member(ours, "sequence-number")),
            their_number = json_integer_value(json_member(theirs, "sequence-number"));
    if (json_equal(base, json_member(theirs, "snapshot-id")) || json_equal(base, parent))
        return true;
    if (our_number <= 0)
        return !base && !parent;
    return their_number <= our_number || (parent && their_number - 1 == our_number);
}

Arrival arrival_of(const json_t *request, const json_t *metadata) {
    const json_t *snapshots = json_member(metadata, "snapshots"), *id = arrival_id(request),
                 *ours = first_in_updates(request, "snapshot"),
                 *head =
                     head_of(metadata, json_string_value(first_in_updates(request, "ref-name"))),
                 *theirs = find_snapshot(snapshots, "snapshot-id", head);
    if (find_snapshot(snapshots, "snapshot-id", id) ||
        find_snapshot(snapshots, "parent-snapshot-id", id))
        return ARRIVAL_PROVEN;
    if (!theirs) /* Then no branch has its files. */
        return ARRIVAL_DISPROVEN;
    for (size_t left = json_array_size(snapshots); theirs && left > 0; left--) {
        if (rules_out(theirs, ours))
            return ARRIVAL_DISPROVEN;
        theirs = find_snapshot(snapshots, "snapshot-id", json_member(theirs, "parent-snapshot-id"));
    }
    return ARRIVAL_UNKNOWN;
}
