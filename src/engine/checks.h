/* Whether a client should be asked to use our plans of a table. */
#ifndef ICEPIN_ENGINE_CHECKS_H
#define ICEPIN_ENGINE_CHECKS_H

#include "iceberg/metadata.h"
#include "icepin/plan.h"

/* ICEPIN_UNSUPPORTED, with the reason, if the protocol cannot carry what the client needs. */
MUST_CHECK icepin_status client_check(const TableMetadata *metadata, icepin_plan_client client,
                                      bool is_read_only, Arena *scratch, icepin_error *error);

#endif
