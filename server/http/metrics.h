/* Counts requests for Prometheus, and logs them. */
#ifndef ICEPIN_SERVER_HTTP_METRICS_H
#define ICEPIN_SERVER_HTTP_METRICS_H

#include <stdatomic.h>

#include "server/http/request.h"

enum { MOST_ROUTES = 128, CODE_LIMIT = 600, TIME_BUCKETS = 12 };

typedef atomic_uint_fast64_t Counter;

typedef struct RouteMetrics {
    Counter by_code[CODE_LIMIT]; /* 0 for one that was not answered in full. */
    Counter by_time[TIME_BUCKETS];
    Counter nanoseconds;
} RouteMetrics;

/* It starts zeroed. */
typedef struct Metrics {
    RouteMetrics routes[MOST_ROUTES]; /* By their numbers. */
    Counter views_replaced;
    Counter follow_failures;
    Counter refreshes;
    Counter refresh_failures;
} Metrics;

void metrics_note(const Request *request, bool was_sent, double now);

/* In Prometheus's text format. */
void metrics_put(Server *server, Text *out);

#endif
