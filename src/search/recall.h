/* Measures the recall of a vector index, with rows of its table as the queries. */
#ifndef ICEPIN_SEARCH_RECALL_H
#define ICEPIN_SEARCH_RECALL_H

#include "icepin/index.h"
#include "search/search.h"

/* Sets the recall of the report, and warns if that is low. `plan` is the view's. */
MUST_CHECK icepin_status recall_measure(const IndexView *view, const ScanSpec *spec,
                                        const FilePlan *plan, icepin_verify_report *report,
                                        icepin_error *error);

#endif
