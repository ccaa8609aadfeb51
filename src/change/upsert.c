/* An upsert removes the rows that have the feed's keys, and adds the feed's winners. */
#include "change/feed.h"
#include "change/lineage.h"
#include "change/old_events.h"
#include "change/remove.h"

typedef struct Upsert {
    Feed feed;
    const bool *is_spared; /* By the first number of each key. */
    int64_t *row_ids;      /* Likewise. NULL before version 3. */
    Buffer picks;
    Vector rows;
} Upsert;

static icepin_status pick_winners(Upsert *upsert, const FeedBatch *batch, icepin_error *error) {
    buffer_clear(&upsert->picks);
    for (uint32_t row = 0; row < batch->rows.length; row++) {
        uint32_t first = upsert->feed.firsts[batch->numbers[row]];
        if (first != FEED_LOSER && !upsert->is_spared[first])
            buffer_put(&upsert->picks, &row, sizeof row);
    }
    return buffer_status(&upsert->picks, error);
}

/* A row keeps the ID of the one that it replaces. Its last change is this commit, which a null
 * says.
 */
static icepin_status add_lineage(const Upsert *upsert, const FeedBatch *batch, Vector *columns,
                                 icepin_error *error) {
    size_t count = BUFFER_COUNT(&upsert->picks, uint32_t);
    for (size_t i = 0; i < count; i++) {
        uint32_t number = batch->numbers[BUFFER_ITEMS(&upsert->picks, uint32_t)[i]];
        int64_t id = upsert->row_ids[upsert->feed.firsts[number]];
        TRY(vector_append_value(&columns[LINEAGE_ROW_ID],
                                (Value){.integer = id, .is_null = id == NO_ROW_ID}, 1, error));
    }
    return vector_append_nulls(&columns[LINEAGE_LAST_UPDATED], count, error);
}

static icepin_status write_winners(Upsert *upsert, const FeedBatch *batch, DataWriter *writer,
                                   icepin_error *error) {
    size_t count = BUFFER_COUNT(&upsert->picks, uint32_t), width = batch->rows.field->child_count;
    Vector *rows = &upsert->rows;
    vector_clear(rows);
    for (size_t i = 0; i < width; i++)
        TRY(vector_append_rows(&rows->children[i], &batch->rows.children[i],
                               BUFFER_ITEMS(&upsert->picks, uint32_t), count, error));
    if (upsert->row_ids)
        TRY(add_lineage(upsert, batch, rows->children + width, error));
    TRY(vector_commit(rows, NULL, count, error));
    return data_writer_write(writer, rows, error);
}

static icepin_status start_rows(Edit *edit, Upsert *upsert, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    const Field *schema;
    TRY(edit_start_rows(edit, &schema, error));
    TRY(vector_bind(&upsert->rows, schema, attempt->arena.allocator, error));
    if (!edit_is_version_3(edit))
        return ICEPIN_OK;
    TRY(ARENA_NEW(&attempt->arena, upsert->row_ids, upsert->feed.keys.count, error));
    for (size_t i = 0; i < upsert->feed.keys.count; i++)
        upsert->row_ids[i] = NO_ROW_ID;
    return lineage_of_keys(&attempt->candidates, attempt->matches, upsert->row_ids, error);
}

static icepin_status replace_rows(Edit *edit, void *state, icepin_error *error) {
    Upsert *upsert = state;
    Attempt *attempt = &edit->attempt;
    const Buffer *batches = &upsert->feed.batches;
    TRY(old_events_set_aside(&upsert->feed, attempt, &upsert->is_spared, error));
    TRY(remove_matches(edit, error));
    if (batches->size > 0 && !edit->rules.dry_run)
        TRY(start_rows(edit, upsert, error));
    for (size_t i = 0; i < BUFFER_COUNT(batches, FeedBatch); i++) {
        const FeedBatch *batch = &BUFFER_ITEMS(batches, FeedBatch)[i];
        TRY(pick_winners(upsert, batch, error));
        attempt->report.rows_added += BUFFER_COUNT(&upsert->picks, uint32_t);
        if (upsert->picks.size > 0 && !edit->rules.dry_run)
            TRY(write_winners(upsert, batch, &attempt->writer, error));
        context_progress(edit->context, "writing rows", i + 1, BUFFER_COUNT(batches, FeedBatch));
    }
    return ICEPIN_OK;
}

icepin_status icepin_table_upsert(icepin_table *table, struct ArrowArrayStream *rows,
                                  const icepin_upsert_options *options,
                                  icepin_change_report *report, icepin_error *error) {
    icepin_upsert_options chosen;
    Upsert upsert = {0};
    Edit edit;
    icepin_status status;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(report_check(report, error));
    TRY_OR_DONE(edit_open(
        &edit, table,
        (EditRules){chosen.dry_run, chosen.snapshot_properties, chosen.snapshot_property_count,
                    ROW_MERGE | ROW_UPDATE | (chosen.marker_column ? ROW_DELETE : 0u),
                    .adds_rows = true, .rewrites = chosen.rewrite},
        error));
    TRY_OR_DONE(feed_read(&upsert.feed, &edit, rows, &chosen, error));
    upsert.picks.allocator = edit.arena.allocator;
    edit.search = (RowSearch){SOUGHT_LIVE, upsert.feed.keys.filter, &upsert.feed.keys, true};
    status = edit_run(&edit, replace_rows, &upsert, error);
done:
    vector_free(&upsert.rows);
    buffer_free(&upsert.picks);
    feed_free(&upsert.feed);
    return edit_close(&edit, status, report, error);
}
