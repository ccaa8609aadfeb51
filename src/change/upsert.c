/* An upsert removes the rows that have the feed's keys, and adds the feed's winners, or the rows
 * that patches.h makes of partial events.
 *
 * Of its memory, a quarter holds the feed's rows and a quarter sorts patches. Half is for reading
 * the source, and then for a rewrite. The keys come on top. */
#include "base/machine.h"
#include "change/feed.h"
#include "change/lineage.h"
#include "change/old_events.h"
#include "change/patches.h"
#include "change/remove.h"

enum { LEAST_MEMORY = 1 << 20 };

typedef struct Upsert {
    Edit *edit;
    Feed feed;
    const bool *is_old; /* By the number of each event. */
    int64_t *row_ids;   /* By the first number of each key. NULL before version 3. */
    Buffer picks;
    Buffer picked_keys;
    Vector rows;
} Upsert;

/* A row keeps the ID of the one that it replaces. Its last change is this commit, which a null
 * says.
 */
static icepin_status add_lineage(const Upsert *upsert, const uint32_t *keys, size_t count,
                                 Vector *columns, icepin_error *error) {
    for (size_t i = 0; i < count; i++) {
        int64_t id = upsert->row_ids[keys[i]];
        TRY(vector_append_value(&columns[LINEAGE_ROW_ID],
                                (Value){.integer = id, .is_null = id == NO_ROW_ID}, 1, error));
    }
    return vector_append_nulls(&columns[LINEAGE_LAST_UPDATED], count, error);
}

/* The table's columns are in `rows` already. */
static icepin_status write_rows(Upsert *upsert, const uint32_t *keys, size_t count,
                                icepin_error *error) {
    Vector *rows = &upsert->rows;
    if (upsert->row_ids)
        TRY(add_lineage(upsert, keys, count,
                        rows->children + upsert->edit->first->schema->child_count, error));
    TRY(vector_commit(rows, NULL, count, error));
    TRY(data_writer_write(&upsert->edit->attempt.writer, rows, error));
    vector_clear(rows);
    return ICEPIN_OK;
}

static icepin_status add_patched(void *state, Vector *rows, const uint32_t *keys,
                                 icepin_error *error) {
    Upsert *upsert = state;
    Edit *edit = upsert->edit;
    edit->attempt.report.rows_added += rows->length;
    context_progress(edit->context, "writing rows", edit->attempt.report.rows_added, 0);
    if (edit->rules.dry_run)
        return ICEPIN_OK;
    for (size_t i = 0; i < rows->field->child_count; i++)
        vector_swap(&upsert->rows.children[i], &rows->children[i]);
    return write_rows(upsert, keys, rows->length, error);
}

static icepin_status pick_winners(Upsert *upsert, FeedBatch batch, icepin_error *error) {
    buffer_clear(&upsert->picks);
    buffer_clear(&upsert->picked_keys);
    for (uint32_t row = 0; row < batch.rows->length; row++) {
        uint32_t first = upsert->feed.firsts[batch.numbers[row]];
        if (first == FEED_LOSER || upsert->is_old[batch.numbers[row]])
            continue;
        buffer_put(&upsert->picks, &row, sizeof row);
        buffer_put(&upsert->picked_keys, &first, sizeof first);
    }
    TRY(buffer_status(&upsert->picks, error));
    return buffer_status(&upsert->picked_keys, error);
}

static icepin_status add_winners(Upsert *upsert, size_t place, icepin_error *error) {
    FeedBatch batch;
    TRY(feed_batches_get(&upsert->feed.batches, place, &batch, error));
    TRY(pick_winners(upsert, batch, error));
    size_t count = BUFFER_COUNT(&upsert->picks, uint32_t);
    upsert->edit->attempt.report.rows_added += count;
    if (count == 0 || upsert->edit->rules.dry_run)
        return ICEPIN_OK;
    for (size_t i = 0; i < batch.rows->field->child_count; i++)
        TRY(vector_append_rows(&upsert->rows.children[i], &batch.rows->children[i],
                               BUFFER_ITEMS(&upsert->picks, uint32_t), count, error));
    return write_rows(upsert, BUFFER_ITEMS(&upsert->picked_keys, uint32_t), count, error);
}

static icepin_status start_rows(Edit *edit, Upsert *upsert, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    const Field *schema;
    TRY(edit_start_rows(edit, &schema, error));
    data_writer_keep_within(&attempt->writer, upsert->feed.memory);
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
    size_t count = feed_batches_count(&upsert->feed.batches);
    TRY(old_events_set_aside(&upsert->feed, &edit->attempt, &upsert->is_old, error));
    TRY(remove_matches(edit, error));
    if (count > 0 && !edit->rules.dry_run)
        TRY(start_rows(edit, upsert, error));
    if (upsert->feed.has_patches)
        return patches_apply(&upsert->feed, edit, upsert->is_old, add_patched, upsert, error);
    for (size_t i = 0; i < count; i++) {
        TRY(add_winners(upsert, i, error));
        context_progress(edit->context, "writing rows", i + 1, count);
    }
    return ICEPIN_OK;
}

icepin_status icepin_table_upsert(icepin_table *table, struct ArrowArrayStream *rows,
                                  const icepin_upsert_options *options,
                                  icepin_change_report *report, icepin_error *error) {
    icepin_upsert_options chosen;
    Edit edit;
    Upsert upsert = {&edit};
    icepin_status status;
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    TRY(report_check(report, error));
    upsert.feed.memory = MAX(chosen.memory ? chosen.memory : machine_memory_share(), LEAST_MEMORY);
    bool deletes = chosen.marker_column || stream_has_envelope(rows);
    TRY_OR_DONE(edit_open(
        &edit, table,
        (EditRules){chosen.dry_run, chosen.snapshot_properties, chosen.snapshot_property_count,
                    ROW_MERGE | ROW_UPDATE | (deletes ? ROW_DELETE : 0u), .adds_rows = true,
                    .rewrites = chosen.rewrite, .rewrite.memory = upsert.feed.memory / 2},
        error));
    TRY_OR_DONE(feed_read(&upsert.feed, &edit, rows, &chosen, error));
    upsert.picks.allocator = upsert.picked_keys.allocator = edit.arena.allocator;
    edit.search = (RowSearch){SOUGHT_LIVE, upsert.feed.keys.filter, &upsert.feed.keys, true};
    status = edit_run(&edit, replace_rows, &upsert, error);
done:
    vector_free(&upsert.rows);
    buffer_free(&upsert.picks);
    buffer_free(&upsert.picked_keys);
    feed_free(&upsert.feed);
    return edit_close(&edit, status, report, error);
}
