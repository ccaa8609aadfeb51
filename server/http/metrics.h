/* Counts requests for Prometheus, and logs them. */
#ifndef ICEPIN_SERVER_HTTP_METRICS_H
#define ICEPIN_SERVER_HTTP_METRICS_H

#include <stdatomic.h>

#include "server/http/router.h"

enum { MOST_ROUTES = 160, CODE_LIMIT = 600, TIME_BUCKETS = 12 };

typedef struct RouteMetrics {
    _Atomic uint64_t by_code[CODE_LIMIT]; /* 0 for one that was not answered in full. */
    _Atomic uint64_t by_time[TIME_BUCKETS];
    _Atomic uint64_t nanoseconds;
} RouteMetrics;

/* It starts zeroed. */
typedef struct RequestMetrics {
    RouteMetrics routes[MOST_ROUTES]; /* By their numbers. */
} RequestMetrics;

void metrics_record(RequestMetrics *metrics, HttpRequest *request, bool was_sent, double now);

/* These write Prometheus's text format. A value is a counter if its name has "_total". */
void metrics_put_requests(const RequestMetrics *metrics, const Router *router, Buffer *out);
void metrics_put_head(Buffer *out, const char *name, const char *type, const char *help);
void metrics_put_value(Buffer *out, const char *name, const char *help, uint64_t value);

#endif
