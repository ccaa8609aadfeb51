/* A table of one 64-bit column, "id", and a way to index it by a job. */
#ifndef ICEPIN_TESTS_SUPPORT_ID_TABLE_H
#define ICEPIN_TESTS_SUPPORT_ID_TABLE_H

#include "support/testbed.h"

#include "column/value.h"
#include "icepin.h"

#define ID_TABLE "shop.things"

/* It lies in the testbed's folder "table". The caller closes the catalog. */
icepin_catalog *id_table_create(Testbed *testbed);

/* Adds one data file. */
void id_table_append(Testbed *testbed, icepin_catalog *catalog, const Value *ids, size_t count);

/* Runs all the tasks of a job on this thread, and commits it. */
MUST_CHECK icepin_status job_run_here(icepin_context *context, icepin_job *job,
                                      icepin_refresh_report *report, icepin_error *error);

#endif
