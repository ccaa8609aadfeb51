/* Scan planning for other engines. A plan lists the files to read, in the JSON of Iceberg's REST
 * protocol. These are the files that the engine would find in the manifests, except those in which
 * an index finds no live row. An index that is missing, stale or damaged only means more files.
 * Threads may share a plan. */
#ifndef ICEPIN_PLAN_H
#define ICEPIN_PLAN_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_plan icepin_plan;

/* A server puts this into a table's config, beside "scan-planning-mode". It says that the server's
 * plans only save work, and hide no data. icepin as a client then plans for itself, rather than
 * refuse the table. */
#define ICEPIN_PLANNING_OPTIONAL_PROPERTY "icepin-planning-is-optional"

/* Which library asks for the plan. Each of Iceberg's own libraries departs from the protocol, and
 * gives wrong results unless the plan allows for that. */
typedef enum icepin_plan_client {
    ICEPIN_PLAN_CLIENT_OTHER = 0,
    ICEPIN_PLAN_CLIENT_JAVA = 1, /* Which Spark uses. */
    ICEPIN_PLAN_CLIENT_PYICEBERG = 2
} icepin_plan_client;

typedef struct icepin_plan_options {
    size_t struct_size;
    /* A PlanTableScanRequest. If it names no snapshot, the plan is for the handle's snapshot. */
    const char *request_json;
    icepin_plan_client client;
    /* Set this if the client cannot commit to the table. Otherwise the Java library might use the
     * plan to rewrite files. Such a plan is made safe for a rewrite, at some cost in speed. */
    bool is_read_only;
    /* For a request that names no snapshot: the snapshot that the client has loaded, or -1 if the
     * table had none then. */
    bool has_loaded_snapshot;
    int64_t loaded_snapshot_id;
} icepin_plan_options;

#define ICEPIN_PLAN_OPTIONS_INIT ICEPIN_INIT(icepin_plan_options)

/* Only the library makes one. */
typedef struct icepin_plan_info {
    size_t page_count; /* At least 1. */
    uint64_t files;
    uint64_t bytes;         /* Of the planned files. */
    uint64_t skipped_files; /* The other data files of the snapshot. */
    const char *index;      /* The index that was used, or NULL. */
    /* The filter's columns that no index serves. */
    const char *const *unindexed_columns;
    size_t unindexed_column_count;
    size_t memory; /* Roughly the bytes that the plan holds until it is closed. */
    /* The bytes that the plan also pins in the cache. Plans with the same `shared` pointer pin the
     * same bytes, so count those once. */
    size_t shared_memory;
    const void *shared;
} icepin_plan_info;

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_plan_open(icepin_table *table,
                                                            const icepin_plan_options *options,
                                                            icepin_plan **out, icepin_error *error);

/* On loan until the plan is closed. */
ICEPIN_API const icepin_plan_info *icepin_plan_describe(const icepin_plan *plan);

/* The text is on loan for the call. */
typedef icepin_status (*icepin_plan_page_callback)(void *state, const char *json,
                                                   icepin_error *error);

/* Gives one page, of about a megabyte at most, as an object with "file-scan-tasks" and the
 * "delete-files" that they refer to. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_plan_page(const icepin_plan *plan, size_t page,
                                                            icepin_plan_page_callback callback,
                                                            void *state, icepin_error *error);

ICEPIN_API void icepin_plan_close(icepin_plan *plan);

/* With these two, a server checks whether to offer a client its plans for a table. The error says
 * why not. The first reads nothing, and fails if the protocol cannot carry what the client needs.
 * The second fails unless the table's manifests can be read. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_plan_check_client(icepin_table *table,
                                                                    icepin_plan_client client,
                                                                    bool is_read_only,
                                                                    icepin_error *error);
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_plan_check_storage(icepin_table *table,
                                                                     icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
