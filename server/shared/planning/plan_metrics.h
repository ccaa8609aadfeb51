/* Counts what plans have held, by table, to show which index is missing. It keeps the names of
 * tables and columns, and never a value of a filter. */
#ifndef ICEPIN_SERVER_SHARED_PLANNING_PLAN_METRICS_H
#define ICEPIN_SERVER_SHARED_PLANNING_PLAN_METRICS_H

#include "base/hash.h"
#include "icepin/plan.h"

/* Counters by their labels. Beyond a limit, new labels share one counter. */
typedef struct LabelledCounters {
    Interner labels;
    Buffer values; /* uint64_t for each. */
} LabelledCounters;

typedef enum PlanCounter {
    PLANS_MADE,
    FILES_PLANNED,
    FILES_SKIPPED,
    UNINDEXED_BYTES,
    PLAN_COUNTER_COUNT
} PlanCounter;

typedef struct PlanMetrics {
    pthread_mutex_t mutex;
    LabelledCounters counters[PLAN_COUNTER_COUNT];
} PlanMetrics;

void plan_metrics_init(PlanMetrics *metrics);
void plan_metrics_free(PlanMetrics *metrics);

/* What memory is lacking for is not counted. */
void plan_metrics_record(PlanMetrics *metrics, const char *table, const icepin_plan_info *plan);

void plan_metrics_put(PlanMetrics *metrics, Buffer *out);

#endif
