/* Reads the names in a request that is to be forwarded. Under --tables, it refuses one that touches
 * a hidden name or a hidden table's files. Views and functions are hidden as tables are. */
#ifndef ICEPIN_SERVER_PROTOCOLS_FRONT_JUDGE_H
#define ICEPIN_SERVER_PROTOCOLS_FRONT_JUDGE_H

#include "server/shared/catalog/name.h"

/* The tables or views that a request names. */
typedef struct Subjects {
    Name *names;
    size_t count;
} Subjects;

typedef icepin_status Judge(HttpRequest *request, Subjects *out);

/* By the path. */
Judge judge_namespace, judge_table, judge_drop;

/* By the body too. */
Judge judge_new_namespace, judge_namespace_update, judge_new_name, judge_new_table, judge_new_view,
    judge_registration, judge_commit, judge_transaction, judge_rename;

/* For a route that may name anything anywhere. */
Judge judge_unknown;

/* Without --writable: refuses to have anything signed but a read. */
MUST_CHECK icepin_status judge_signing(HttpRequest *request);

#endif
