/* src/write creates tables and adds rows to them.
 *
 * Rows come from row_stream.h, are fitted to the table's schema by conform.h, and go into data
 * files through data_writer.h. commit.h then commits those files as a snapshot. This header has the
 * steps that creating, appending and importing share. */
#ifndef ICEPIN_WRITE_WRITE_H
#define ICEPIN_WRITE_WRITE_H

#include "icepin/write.h"
#include "table/table.h"
#include "write/commit.h"
#include "write/row_stream.h"

/* Loads the table of a handle as it is now, and refuses a handle that cannot be written through.
 * Writes go to the branch `state->ref`. */
MUST_CHECK icepin_status table_load_to_write(const TableState *state, Arena *arena,
                                             LoadedTable *out, icepin_error *error);

/* Makes the table that the options describe, or only stages it if the catalog can. `schema` stands
 * for their schema and their rows, unless they have `schema_json`. `files` are those that it is
 * made from, or NULL. */
MUST_CHECK icepin_status table_define(icepin_catalog *catalog, const char *name,
                                      const icepin_table_create_options *options,
                                      const Field *schema, const PlainFiles *files, bool only_stage,
                                      Arena *arena, LoadedTable *out, icepin_error *error);

/* Passes on the status of filling a table that could not be staged, and tells in a failure that the
 * table exists. It is not dropped: REST has no conditional drop, and others may be using it. */
icepin_status table_tell_unstaged(icepin_context *context, const char *name, icepin_status status,
                                  icepin_error *error);

/* Writes the rows, and commits them with all else that `commit` holds. */
MUST_CHECK icepin_status table_add_rows(icepin_catalog *catalog, const char *name,
                                        TableCommit commit, RowStream *rows, bool drops_extras,
                                        icepin_write_report *report, icepin_error *error);

/* Commits the files in a buffer of NewFile, and counts them in the report. */
MUST_CHECK icepin_status table_add_files(icepin_catalog *catalog, const char *name,
                                         TableCommit commit, const Buffer *files,
                                         icepin_write_report *report, icepin_error *error);

#endif
