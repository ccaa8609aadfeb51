#include "server/shared/planning/plan_metrics.h"

#include <inttypes.h>

#include "server/http/metrics.h"

enum { MOST_SERIES = 1000, MOST_LABEL_BYTES = 1024 };

static const struct {
    const char *name;
    const char *help;
    const char *other; /* The labels of all that have no counter of their own. */
} families[PLAN_COUNTER_COUNT] = {
    {"icepin_plans_total", "Scans planned for other engines.", "table=\"\""},
    {"icepin_plan_files_planned_total", "Data files in those plans.", "table=\"\""},
    {"icepin_plan_files_skipped_total", "Data files that manifests or indexes ruled out.",
     "table=\"\""},
    {"icepin_plan_unindexed_bytes_total",
     "Bytes planned under a filter on a column without an index.", "table=\"\",column=\"\""},
};

void plan_metrics_init(PlanMetrics *metrics) {
    metrics->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = 0; i < PLAN_COUNTER_COUNT; i++)
        metrics->counters[i] =
            (LabelledCounters){interner_make(&system_allocator), {&system_allocator}};
}

void plan_metrics_free(PlanMetrics *metrics) {
    for (size_t i = 0; i < PLAN_COUNTER_COUNT; i++) {
        interner_free(&metrics->counters[i].labels);
        buffer_free(&metrics->counters[i].values);
    }
}

static void add(PlanMetrics *metrics, PlanCounter which, const Buffer *given, uint64_t amount) {
    LabelledCounters *counters = &metrics->counters[which];
    Slice labels = buffer_slice(given);
    size_t known = counters->labels.count, number;
    if (given->failed || labels.size > MOST_LABEL_BYTES ||
        (known >= MOST_SERIES && !interner_find(&counters->labels, labels, &number)))
        labels = slice_of(families[which].other);
    if (!buffer_has_room(&counters->values, sizeof amount) ||
        interner_add(&counters->labels, labels, &number, NULL) != ICEPIN_OK)
        return;
    if (number == known)
        buffer_put(&counters->values, &(uint64_t){0}, sizeof amount);
    BUFFER_ITEMS(&counters->values, uint64_t)[number] += amount;
}

static void put_label(const char *name, const char *value, Buffer *out) {
    buffer_put_format(out, "%s=\"", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            buffer_put_byte(out, '\\');
        buffer_put_byte(out, *value == '\n' ? 'n' : (uint8_t)*value);
    }
    buffer_put_byte(out, '"');
}

void plan_metrics_record(PlanMetrics *metrics, const char *table, const icepin_plan_info *plan) {
    SCOPED(buffer_free) Buffer labels = {&system_allocator};
    put_label("table", table, &labels);
    size_t table_size = labels.size;
    LOCK_SCOPE(&metrics->mutex);
    add(metrics, PLANS_MADE, &labels, 1);
    add(metrics, FILES_PLANNED, &labels, plan->files);
    add(metrics, FILES_SKIPPED, &labels, plan->skipped_files);
    for (size_t i = 0; i < plan->unindexed_column_count; i++) {
        labels.size = table_size;
        put_label(",column", plan->unindexed_columns[i], &labels);
        add(metrics, UNINDEXED_BYTES, &labels, plan->bytes);
    }
}

void plan_metrics_put(PlanMetrics *metrics, Buffer *out) {
    LOCK_SCOPE(&metrics->mutex);
    for (size_t i = 0; i < PLAN_COUNTER_COUNT; i++) {
        const LabelledCounters *counters = &metrics->counters[i];
        metrics_put_head(out, families[i].name, "counter", families[i].help);
        for (size_t j = 0; j < counters->labels.count; j++) {
            Slice labels = interner_get(&counters->labels, j);
            buffer_put_format(out, "%s{%.*s} %" PRIu64 "\n", families[i].name, (int)labels.size,
                              (const char *)labels.data,
                              BUFFER_ITEMS(&counters->values, uint64_t)[j]);
        }
    }
}
