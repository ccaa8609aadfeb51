/* A table borrows the data files that an import, `add_files` or a migration gave it. Whatever wrote
 * them may write them again, and the table's metadata would not show it. So a plan asks storage
 * about each borrowed file. If the file was written after its commit:
 *
 *   its statistics in the manifest   are passed over
 *   its entries in an index          are used only if its fingerprint.h still matches
 *   position deletes from before     fail the plan, since they may now point at other rows
 *
 * Our own delete files have a stamp in their names: a fingerprint of the columns by which the rows
 * were chosen. They hold for as long as that matches. Of other delete files only the time tells. */
#ifndef ICEPIN_SCAN_BORROWED_H
#define ICEPIN_SCAN_BORROWED_H

#include "iceberg/manifest_list.h"
#include "scan/task.h"

/* `data_folder` is the table's write.data.path, or NULL. */
bool borrowed_is_file(const TableMetadata *metadata, const char *data_folder, const char *path);

/* Sets the `version` and `is_rewritten` of borrowed files, side by side. Each remote file costs a
 * request, so of many none is asked about, unless the scope's Io `is_thorough`. Those are checked
 * when they are opened. */
MUST_CHECK icepin_status borrowed_look_at(const ManifestScope *scope, const Snapshot *snapshot,
                                          ContentFile *const *files, size_t count,
                                          icepin_error *error);

/* Fails if a task's file was written again after a position delete for it. */
MUST_CHECK icepin_status borrowed_check_deletes(const ManifestScope *scope,
                                                const Snapshot *snapshot, const Task *tasks,
                                                size_t count, icepin_error *error);

typedef struct DeleteStamp {
    char text[48];
} DeleteStamp;

/* Gives the stamp for a delete file that replaces those of `task`, and adds rows that the spec's
 * filter chose. It is empty if the file is not borrowed, or if no columns can vouch for the rows.
 */
MUST_CHECK icepin_status borrowed_make_stamp(const ScanSpec *spec, const Task *task,
                                             DeleteStamp *out, icepin_error *error);

#endif
