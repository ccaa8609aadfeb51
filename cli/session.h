/* The handles that every command works with, opened as the options and the environment say. */
#ifndef ICEPIN_CLI_SESSION_H
#define ICEPIN_CLI_SESSION_H

#include "arguments.h"
#include "text_source.h"

/* Starts as {.arguments = ...}. */
typedef struct CliSession {
    const Arguments *arguments;
    const char *source;
    icepin_schema_resolution resolution;
    TextArguments text;
    /* The command's own options for the context, to which those of all commands are added. */
    const icepin_context_options *context_options;
    icepin_context *context;
    icepin_catalog *catalog;
    icepin_table *table;
} CliSession;

/* Opens the table that the first operand names. */
Outcome session_open(CliSession *session);
void session_close(CliSession *session);

/* Opens no table. */
Outcome session_open_catalog(CliSession *session);

/* Its two steps. A failure of the second is not reported. */
Outcome session_open_context(CliSession *session);
icepin_status session_connect(CliSession *session, icepin_error *error);

/* After the first. The caller closes `*out`, which is NULL unless the catalog is a REST catalog. */
Outcome session_open_relay(const CliSession *session, icepin_relay **out);

/* Opens `source`, after session_open_catalog. A failure is not reported. */
icepin_status session_open_source(CliSession *session, const char *source, icepin_error *error);

/* Opens what can only be a name in the catalog, after session_open_catalog. The caller closes it.
 */
icepin_status session_open_named(const CliSession *session, const char *name, icepin_table **out,
                                 icepin_error *error);

/* Opens `source` likewise, as a stream of all its rows and of all its files' columns. `target`
 * is the table that they are for, or NULL. */
Outcome session_open_rows(CliSession *session, const char *source, icepin_table *target,
                          struct ArrowArrayStream *out);

/* Opens the catalog, and the table to write to, which the caller closes. */
Outcome session_open_target(CliSession *session, icepin_table **out);

/* session_open, up to that call. */
Outcome session_prepare(CliSession *session);

/* For opening tables. The caller frees its `path_map`. */
icepin_table_options session_table_options(const CliSession *session);

const char *session_index_root(const CliSession *session);

void session_say_where_written(const CliSession *session);

/* Says which catalog, if any, a commit to this index went to. */
void session_say_where_committed(const CliSession *session, const icepin_index_info *info);

/* For a report: whether --format asks for JSON. */
Outcome session_wants_json(const CliSession *session, bool *out);

#endif
