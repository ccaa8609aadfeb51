/* src/engine plans scans for other engines, by Iceberg's REST protocol. docs/planning.md lists what
 * each client needs of a plan, and why.
 *
 *   request.h    reads the request: snapshots, schema, filter (expression.h) and columns (names.h)
 *   checks.h     tells which tables a client cannot be planned for
 *   readings.h   turns the filter into three of ours
 *   listing.h    lists the files that the manifests leave, or takes all from the cache
 *   choice.h     has the planner narrow them, and keeps those that the engine must read
 *   page.h       writes them as JSON, each with the residual.h of the filter
 *
 * This header holds a PlanTableScanRequest, bound to a table. */
#ifndef ICEPIN_ENGINE_REQUEST_H
#define ICEPIN_ENGINE_REQUEST_H

#include "engine/expression.h"

typedef struct ScanRequest {
    icepin_plan_client client;
    const Snapshot *snapshot; /* May be NULL. */
    bool is_incremental;      /* It asks only for the files that the appends added. */
    const Snapshot **appends; /* The oldest first. */
    size_t append_count;
    bool wants_deleted_rows; /* It is incremental, or selects the column _deleted. */
    NameScope names;
    BoundExpression filter;
    Columns stats;            /* The columns whose statistics are sent. */
    bool has_asked_for_stats; /* Otherwise they are only offered. */
    bool is_java_for_all;     /* A Java client selects all columns, or each row's file. */
    /* The same, on a server that writes. The request may then come from code that rewrites files,
     * or asks whether it can drop whole ones, and looks just like a query of all columns. */
    bool may_be_write;
    /* It looks like Spark's with default settings: it names a snapshot, and ignores letter case.
     * Spark filters the rows itself. */
    bool is_spark;
} ScanRequest;

/* `snapshot` is for a request that names none. `json` must last as long as `out`. */
MUST_CHECK icepin_status scan_request_bind(const json_t *json, const TableMetadata *metadata,
                                           const Snapshot *snapshot,
                                           const icepin_plan_options *options, Arena *arena,
                                           ScanRequest *out, icepin_error *error);

#endif
