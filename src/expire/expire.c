/* Expiry by the table's retention, and of orphans. */
#include "base/clock.h"
#include "drop/purge.h"
#include "expire/expiry.h"

static icepin_status check_options(const icepin_table_expire_options *options,
                                   icepin_error *error) {
    if (options->keep_snapshots && *options->keep_snapshots == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a branch must keep at least one snapshot");
    if (options->orphans_older_than_ms && !options->orphans)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "an age is given for orphans, but their removal is not asked for");
    if (options->orphans_older_than_ms && *options->orphans_older_than_ms < DAY_MS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "orphans must be at least a day old, since the files of a running writer look "
                    "the same");
    return ICEPIN_OK;
}

static uint64_t orphan_age_ms(const icepin_table_expire_options *options) {
    if (options->orphans_older_than_ms)
        return *options->orphans_older_than_ms;
    return MAX((uint64_t)USUAL_ORPHAN_AGE_MS, options->older_than_ms ? *options->older_than_ms : 0);
}

static icepin_status check_listing(const Expiry *expiry, icepin_error *error) {
    const char *location = expiry->table.metadata.location;
    if (storage_can_list_now(expiry->catalog->context, location))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "orphans cannot be found, since the store does not list %s; expire without them",
                location);
}

static void choose_orphans(Expiry *expiry, int64_t now_ms) {
    const Sweep *sweep = &expiry->sweep;
    int64_t latest = now_ms - (int64_t)MIN(orphan_age_ms(&expiry->options), INT64_MAX);
    size_t count;
    ownership_files(&sweep->ownership, &count);
    for (size_t i = sweep->first_stray; i < count; i++)
        sweep->presences[i].is_due = sweep_is_free(sweep, i) && sweep_is_older(sweep, i, latest);
    if (expiry->strays.unlisted)
        context_warn(expiry->catalog->context, "%s was not searched for orphans, since %s",
                     expiry->strays.unlisted,
                     expiry->strays.is_unlistable ? "it cannot be listed"
                                                  : "it lies outside the table's location");
}

static icepin_status expire(Expiry *expiry, icepin_error *error) {
    const icepin_table_expire_options *options = &expiry->options;
    Retention retention = {clock_now_ms(), options->older_than_ms, options->keep_snapshots};
    if (options->orphans)
        TRY(check_listing(expiry, error));
    TRY(expiry_commit(expiry, retention_choose, &retention, error));
    TRY(expiry_plan(expiry, options->orphans ? STRAYS_ORPHANS : STRAYS_NONE, error));
    if (options->orphans)
        choose_orphans(expiry, retention.now_ms);
    /* A caller that comes every second hears only once of the files that stay. */
    if (expiry->report.snapshots_removed > 0 || options->orphans)
        purge_tell_what_stays(&expiry->sweep.ownership);
    return expiry_finish(expiry, error);
}

icepin_status icepin_table_expire(icepin_table *table, const icepin_table_expire_options *options,
                                  icepin_table_expire_report *report, icepin_error *error) {
    icepin_table_expire_options chosen;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(report_check(report, error));
    TRY(check_options(&chosen, error));
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    SCOPED(expiry_close) Expiry expiry = {0};
    icepin_status status = expiry_open(&expiry, state, chosen, error);
    if (status == ICEPIN_OK)
        status = expire(&expiry, error);
    report_copy(report, &expiry.report, sizeof expiry.report);
    return status;
}
