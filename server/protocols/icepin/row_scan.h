/* Answers with the rows of a scan. A short answer is whole before it is sent, so that a failure
 * still has its status. A long one is streamed, and a failure then cuts it short of valid JSON. */
#ifndef ICEPIN_SERVER_PROTOCOLS_ICEPIN_ROW_SCAN_H
#define ICEPIN_SERVER_PROTOCOLS_ICEPIN_ROW_SCAN_H

#include "server/http/request.h"
#include "server/shared/tables/open_table.h"

MUST_CHECK icepin_status row_scan_reply(HttpRequest *request, const OpenTable *table,
                                        icepin_scan_options options);

#endif
