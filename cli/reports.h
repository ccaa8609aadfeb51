/* The members that the reports of upkeep have in JSON, from their own commands and from `maintain`.
 */
#ifndef ICEPIN_CLI_REPORTS_H
#define ICEPIN_CLI_REPORTS_H

#include "json.h"

void report_put_compaction(json_t *json, const icepin_compact_report *report);
void report_put_table_expiry(json_t *json, const icepin_table_expire_report *report);
void report_put_refresh(json_t *json, const icepin_refresh_report *report);
void report_put_index_expiry(json_t *json, const icepin_expire_report *report);

#endif
