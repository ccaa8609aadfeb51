#include "index/build/merge.h"

#include "column/interleave.h"
#include "column/key.h"

/* So many wins in a row make a search for the end of the streak worth its cost. */
enum { STREAK = 6 };

typedef struct MergeLane {
    const uint64_t *words; /* For the rows of the cursor's columns. */
    RunCursor cursor;
    Buffer word_buffer;
} MergeLane;

typedef struct Entrant {
    uint64_t word; /* UINT64_MAX once the lane has run out. */
    size_t lane;
} Entrant;

static bool has_run_out(const MergeLane *lane) {
    return lane->cursor.at == lane->cursor.limit;
}

/* A word never falls as keys rise, and that of a null is 0. */
static uint64_t word_of(Type type, Value value) {
    if (value.is_null)
        return 0;
    if (key_is_word(type))
        return key_word(type, value);
    if (type_class(type) == CLASS_WIDE)
        return (uint64_t)MIN(MAX(value.wide, INT64_MIN), INT64_MAX) ^ SIGN_BIT;
    return key_word_at(value.bytes, 0);
}

/* Where transform values are few, the start of the key fills their word up. */
static void put_packed_words(const IndexShape *shape, const RunCursor *cursor, uint64_t *words) {
    unsigned bits = bit_width((uint64_t)shape->value_limit);
    const Vector *keys = &cursor->columns[1];
    for (size_t i = cursor->at; i < cursor->limit; i++) {
        Value value = vector_get(cursor->columns, i);
        words[i] = value.is_null ? 0
                                 : (uint64_t)(value.integer + 1) << (64 - bits) |
                                       word_of(keys->field->type, vector_get(keys, i)) >> bits;
    }
}

static icepin_status make_words(MergeLane *lane, icepin_error *error) {
    const RunCursor *cursor = &lane->cursor;
    const Vector *first = cursor->columns;
    Type type = first->field->type;
    TRY(buffer_resize(&lane->word_buffer, MAX(cursor->limit, RUN_BATCH_ENTRIES) * sizeof(uint64_t),
                      error));
    uint64_t *words = BUFFER_ITEMS(&lane->word_buffer, uint64_t);
    lane->words = words;
    if (cursor->layout->shape->value_limit > 0)
        put_packed_words(cursor->layout->shape, cursor, words);
    else if (key_is_word(type) && first->null_count == 0)
        key_words(first, cursor->at, cursor->limit - cursor->at, words + cursor->at, 1);
    else
        for (size_t i = cursor->at; i < cursor->limit; i++)
            words[i] = word_of(type, vector_get(first, i));
    return ICEPIN_OK;
}

/* The order of an entry of one lane and the current one of another, whose words tie. */
__attribute__((noinline)) static bool precedes_in_full(const MergeLane *lane, size_t at,
                                                       const MergeLane *other) {
    if (has_run_out(lane) || has_run_out(other))
        return !has_run_out(lane);
    const EntryLayout *layout = lane->cursor.layout;
    const Vector *a = lane->cursor.columns, *b = other->cursor.columns;
    for (size_t i = 0; i < layout->shape->order.count; i++) {
        int order = value_compare(a[i].field->type, vector_get(&a[i], at),
                                  vector_get(&b[i], other->cursor.at));
        if (order != 0)
            return order < 0;
    }
    return entry_rows(layout, a)[at] < entry_rows(layout, b)[other->cursor.at];
}

static inline bool precedes(const MergeLane *lanes, Entrant a, Entrant b) {
    if (__builtin_expect(a.word == b.word, false))
        return precedes_in_full(&lanes[a.lane], lanes[a.lane].cursor.at, &lanes[b.lane]);
    return a.word < b.word;
}

static inline Entrant entrant_of(const MergeLane *lanes, size_t lane) {
    return (Entrant){
        has_run_out(&lanes[lane]) ? UINT64_MAX : lanes[lane].words[lanes[lane].cursor.at], lane};
}

/* Takes the winning lane's new entry up the tree. Who wins a match cannot be foreseen, so the two
 * are exchanged by a mask and not by a branch. */
static inline Entrant replay(Entrant *tree, const MergeLane *lanes, size_t count, Entrant rising) {
    for (size_t node = (rising.lane + count) / 2; node > 0; node /= 2) {
        Entrant loser = tree[node];
        uint64_t mask = 0 - (uint64_t)precedes(lanes, loser, rising),
                 words = (loser.word ^ rising.word) & mask,
                 numbers = (loser.lane ^ rising.lane) & mask;
        tree[node] = (Entrant){loser.word ^ words, loser.lane ^ numbers};
        rising = (Entrant){rising.word ^ words, rising.lane ^ numbers};
    }
    return rising;
}

/* The lanes are the nodes from their count on. */
static Entrant play(Merger *merger, size_t node) {
    if (node >= merger->input->run_count)
        return entrant_of(merger->lanes, node - merger->input->run_count);
    Entrant left = play(merger, 2 * node), right = play(merger, 2 * node + 1);
    bool left_wins = precedes(merger->lanes, left, right);
    merger->tree[node] = left_wins ? right : left;
    return left_wins ? left : right;
}

/* The best of those that lost to the winner, of two lanes or more. */
static Entrant runner_up(const Merger *merger, size_t winner) {
    size_t node = (winner + merger->input->run_count) / 2;
    Entrant best = merger->tree[node];
    for (node /= 2; node > 0; node /= 2)
        best = precedes(merger->lanes, merger->tree[node], best) ? merger->tree[node] : best;
    return best;
}

/* How many of the winning lane's next `most` entries come before all others. */
static size_t measure_streak(const Merger *merger, size_t winner, size_t most) {
    if (merger->input->run_count == 1)
        return most;
    const MergeLane *lane = &merger->lanes[winner];
    const uint64_t *words = lane->words + lane->cursor.at;
    Entrant rival = runner_up(merger, winner);
    size_t low = 0;
    while (low + 8 < most && words[low + 8] < rival.word)
        low += 8;
    while (low < most && words[low] < rival.word)
        low++;
    BISECT(low, low < most && words[low] == rival.word ? most : low, middle,
           words[middle] == rival.word &&
               precedes_in_full(lane, lane->cursor.at + middle, &merger->lanes[rival.lane]));
    return MAX(low, 1);
}

/* Picks up to `most` entries. It stops early at a fence, and when a lane's batch is used up, since
 * the picks point into that. */
static Interleaving pick(Merger *merger, size_t most) {
    MergeLane *lanes = merger->lanes;
    size_t count = merger->input->run_count, fenced = merger->is_fenced ? 0 : SIZE_MAX, taken = 0,
           streak = count == 1 ? STREAK : 0;
    Pick *picks = merger->picks;
    Entrant *tree = merger->tree, winner = tree[0];
    while (taken < most && winner.lane != fenced) {
        size_t lane = winner.lane;
        RunCursor *cursor = &lanes[lane].cursor;
        size_t step =
            streak < STREAK
                ? 1
                : measure_streak(merger, lane, MIN(most - taken, cursor->limit - cursor->at));
        *picks++ = (Pick){(uint32_t)lane, (uint32_t)cursor->at, (uint32_t)step};
        taken += step;
        cursor->at += step;
        if (cursor->at == cursor->limit)
            break;
        winner = replay(tree, lanes, count, (Entrant){lanes[lane].words[cursor->at], lane});
        streak = (streak + 1) & (0 - (size_t)(winner.lane == lane));
    }
    tree[0] = winner;
    return (Interleaving){merger->sources, count, merger->picks, (size_t)(picks - merger->picks),
                          taken};
}

static bool faces_whole_leaf(const RunCursor *cursor) {
    const LeafRun *leaves = cursor->run->leaves;
    size_t leaf = leaf_run_find(leaves, cursor->next);
    return cursor->next < cursor->end && leaves->starts[leaf] == cursor->next &&
           leaves->starts[leaf + 1] <= cursor->end;
}

/* An entry with the leaf's first key, and a row that no other precedes. */
static icepin_status show_fence(RunCursor *cursor, icepin_error *error) {
    const LeafRun *leaves = cursor->run->leaves;
    Slice key = leaves->files->tracking->leaves[leaf_run_find(leaves, cursor->next)].first;
    Vector *columns = cursor->batch.children;
    vector_clear(&cursor->batch);
    for (size_t i = 0; i < cursor->layout->shape->order.count; i++)
        TRY(key_take(&key, &columns[i], error));
    cursor->columns = columns;
    cursor->at = 0;
    cursor->limit = 1;
    return vector_append_value(&columns[cursor->layout->values.count], (Value){.integer = 0}, 1,
                               error);
}

static icepin_status refill(Merger *merger, size_t number, bool may_fence, icepin_error *error) {
    MergeLane *lane = &merger->lanes[number];
    RunCursor *cursor = &lane->cursor;
    bool is_kept = number == 0 && merger->input->keeps_leaves;
    cursor->at = cursor->limit = 0;
    for (; has_run_out(lane) && cursor->next < cursor->end; may_fence = true) {
        bool fences = is_kept && may_fence && faces_whole_leaf(cursor);
        merger->is_fenced = merger->is_fenced || fences;
        TRY((fences ? show_fence : cursor->run->read)(cursor, error));
    }
    bool shows_entries = !has_run_out(lane) && !(is_kept && merger->is_fenced);
    merger->sources[number] = shows_entries ? cursor->columns : NULL;
    return has_run_out(lane) ? ICEPIN_OK : make_words(lane, error);
}

static icepin_status refill_winner(Merger *merger, bool may_fence, icepin_error *error) {
    size_t lane = merger->tree->lane;
    TRY(refill(merger, lane, may_fence, error));
    merger->tree[0] = replay(merger->tree, merger->lanes, merger->input->run_count,
                             entrant_of(merger->lanes, lane));
    return context_check_cancelled(merger->input->layout->context, error);
}

icepin_status merger_read(Merger *merger, Vector *out, size_t most, icepin_error *error) {
    size_t widest = 1;
    for (size_t i = 0; i < merger->input->run_count; i++)
        widest = MAX(widest, merger->sources[i] ? merger->lanes[i].cursor.entry_bytes : 0);
    most = MIN(MIN(most, RUN_BATCH_ENTRIES), RUN_BATCH_BYTES / widest + 1);
    Interleaving picked = pick(merger, most);
    TRY(vector_interleave(out, &picked, error));
    return has_run_out(&merger->lanes[merger->tree->lane]) ? refill_winner(merger, true, error)
                                                           : ICEPIN_OK;
}

static icepin_status open_lanes(Merger *merger, const MergeInput *input, icepin_error *error) {
    Arena *arena = &merger->arena;
    arena->allocator = merger->key.allocator = &input->layout->context->allocator;
    TRY(ARENA_NEW(arena, merger->lanes, input->run_count, error));
    merger->input = input;
    TRY(ARENA_NEW(arena, merger->tree, input->run_count, error));
    TRY(ARENA_NEW(arena, merger->sources, input->run_count, error));
    TRY(ARENA_NEW(arena, merger->picks, RUN_BATCH_ENTRIES, error));
    for (size_t i = 0; i < input->run_count; i++) {
        merger->lanes[i].word_buffer.allocator = arena->allocator;
        TRY(run_cursor_open(&merger->lanes[i].cursor, input->layout, &input->runs[i], error));
    }
    return ICEPIN_OK;
}

icepin_status merger_start(Merger *merger, const MergeInput *input, KeyRange range,
                           icepin_error *error) {
    if (!merger->input)
        TRY(open_lanes(merger, input, error));
    merger->is_fenced = false;
    for (size_t i = 0; i < input->run_count; i++) {
        RunCursor *cursor = &merger->lanes[i].cursor;
        RowRange entries = {0, cursor->run->count};
        if (range.high.data)
            TRY(run_rank(cursor, range.high, &merger->key, &entries.end, error));
        if (range.low.data)
            TRY(run_rank(cursor, range.low, &merger->key, &entries.start, error));
        cursor->next = MIN(entries.start, entries.end);
        cursor->end = entries.end;
        TRY(refill(merger, i, true, error));
    }
    merger->tree[0] = play(merger, 1);
    return ICEPIN_OK;
}

bool merger_is_done(const Merger *merger) {
    return has_run_out(&merger->lanes[merger->tree->lane]);
}

uint64_t merger_left(const Merger *merger) {
    uint64_t left = 0;
    for (size_t i = 0; i < merger->input->run_count; i++) {
        const RunCursor *cursor = &merger->lanes[i].cursor;
        left += cursor->end - cursor->next + (merger->sources[i] ? cursor->limit - cursor->at : 0);
    }
    return left;
}

uint64_t merger_left_unfenced(const Merger *merger) {
    const RunCursor *kept = &merger->lanes->cursor;
    if (merger->is_fenced)
        return 0;
    if (!merger->input->keeps_leaves || kept->next == kept->end)
        return merger_left(merger);
    uint64_t fence = kept->run->leaves->starts[kept->piece + 1];
    return fence < kept->end ? fence - kept->next + (kept->limit - kept->at) : merger_left(merger);
}

bool merger_is_at_fence(const Merger *merger, size_t *leaf) {
    const RunCursor *kept = &merger->lanes->cursor;
    if (!merger->is_fenced || merger->tree->lane != 0)
        return false;
    *leaf = leaf_run_find(kept->run->leaves, kept->next);
    return true;
}

icepin_status merger_peek(Merger *merger, Slice *key, icepin_error *error) {
    *key = (Slice){0};
    if (merger->input->run_count == 1)
        return ICEPIN_OK;
    const MergeLane *lane = &merger->lanes[runner_up(merger, 0).lane];
    if (has_run_out(lane))
        return ICEPIN_OK;
    buffer_clear(&merger->key);
    key_put_row(&merger->key, lane->cursor.columns, merger->input->layout->shape->order.count,
                lane->cursor.at);
    *key = buffer_slice(&merger->key);
    return buffer_status(&merger->key, error);
}

icepin_status merger_cross(Merger *merger, bool skips_leaf, icepin_error *error) {
    RunCursor *kept = &merger->lanes->cursor;
    const LeafRun *leaves = kept->run->leaves;
    if (skips_leaf)
        kept->next = leaves->starts[leaf_run_find(leaves, kept->next) + 1];
    merger->is_fenced = false;
    return refill_winner(merger, skips_leaf, error);
}

void merger_free(Merger *merger) {
    for (size_t i = 0; merger->input && i < merger->input->run_count; i++) {
        run_cursor_free(&merger->lanes[i].cursor);
        buffer_free(&merger->lanes[i].word_buffer);
    }
    buffer_free(&merger->key);
    arena_free(&merger->arena);
}
