#include "faults/work.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/json.h"
#include "catalog/catalog.h"
#include "column/arrow_stream.h"
#include "icepin.h"
#include "support/sample_batch.h"

#define TABLE "shop.t"
#define INDEX "by_id"

/* The default is read from the files of the control group, which takes a tenth of a run. */
enum { CACHE_BYTES = 1 << 30 };

static const char *const id_column[] = {"id"};

struct Run {
    Stage *stage;
    icepin_context *context;
    icepin_catalog *catalog;
    icepin_table *table;
    struct ArrowArrayStream rows; /* With the IDs from 75 to 84, of which the table has five. */
};

/* The rows from `first` on, under the IDs from `first_id` on. They belong to no failing context. */
static struct ArrowArrayStream sample_rows(size_t first, size_t count, int64_t first_id) {
    icepin_error error;
    icepin_context *context;
    struct ArrowArrayStream stream;
    Vector batch = {0};
    icepin_context_options options = {sizeof options, .cache_bytes = CACHE_BYTES};
    assert_ok(icepin_context_open(&options, &context, &error));
    assert_ok(vector_bind(&batch, &sample_schema, &context->allocator, &error));
    assert_ok(sample_append(&batch, first, count, &error));
    for (size_t i = 0; i < count; i++)
        BUFFER_ITEMS(&batch.children[SAMPLE_ID].values, int64_t)[i] = first_id + (int64_t)i;
    assert_ok(arrow_stream_of_vector(context, &batch, &stream, &error));
    vector_free(&batch);
    icepin_context_close(context);
    return stream;
}

static void count_warning(void *stage, const char *message) {
    (void)message;
    ((Stage *)stage)->warnings++;
}

static icepin_status open_catalog(Run *run, icepin_error *error) {
    Stage *stage = run->stage;
    char uri[PATH_MAX];
    icepin_context_options options = {sizeof options,
                                      &heap_allocator,
                                      .threads = stage->threads,
                                      .cache_bytes = CACHE_BYTES,
                                      .callback_state = stage,
                                      .warn = count_warning};
    icepin_property warehouse = {"warehouse", stage->folder};
    icepin_catalog_options settings = {sizeof settings, NULL, &warehouse, 1};
    (void)snprintf(uri, sizeof uri, "sqlite:///%s/catalog.db", stage->folder);
    stage->warnings = 0;
    TRY(icepin_context_open(&options, &run->context, error));
    return icepin_catalog_open(run->context, uri, &settings, &run->catalog, error);
}

static icepin_status open_table(Run *run, bool is_by_path, icepin_error *error) {
    icepin_table_options options = {sizeof options, run->catalog};
    icepin_table_close(run->table);
    run->table = NULL;
    TRY(icepin_table_open(run->context, TABLE, &options, &run->table, error));
    if (!is_by_path)
        return ICEPIN_OK;
    icepin_table *named = run->table;
    run->table = NULL;
    icepin_status status = icepin_table_open(run->context, icepin_table_metadata_location(named),
                                             NULL, &run->table, error);
    icepin_table_close(named);
    return status;
}

static icepin_status run_open(Run *run, icepin_error *error) {
    TRY(open_catalog(run, error));
    return open_table(run, run->stage->work->is_by_path, error);
}

static void run_close(Run *run) {
    if (run->rows.release)
        run->rows.release(&run->rows);
    icepin_table_close(run->table);
    icepin_catalog_close(run->catalog);
    icepin_context_close(run->context);
}

static icepin_status digest_lines(void *state, const void *data, size_t size, icepin_error *error) {
    (void)error;
    Digest *digest = state;
    for (const uint8_t *line = data, *end = line + size; line < end; digest->rows++) {
        size_t length = (size_t)((const uint8_t *)memchr(line, '\n', (size_t)(end - line)) - line);
        digest->hash += hash_bytes((Slice){line, length}, 0);
        line += length + 1;
    }
    return ICEPIN_OK;
}

static icepin_status digest_rows(Run *run, struct ArrowArrayStream *rows, icepin_error *error) {
    icepin_output_options options = {sizeof options, .write = digest_lines,
                                     .write_state = &run->stage->found};
    run->stage->found = (Digest){0};
    icepin_status status = icepin_output_write(run->context, rows, &options, error);
    rows->release(rows);
    return status;
}

static icepin_status scan_with(Run *run, icepin_scan_options options, icepin_error *error) {
    icepin_scan *scan;
    struct ArrowArrayStream rows;
    options.struct_size = sizeof options;
    TRY(icepin_scan_open(run->table, &options, &scan, error));
    icepin_status status = icepin_scan_stream(scan, &rows, error);
    icepin_scan_close(scan);
    TRY(status);
    return digest_rows(run, &rows, error);
}

static icepin_status scan(Run *run, icepin_error *error) {
    return scan_with(run, (icepin_scan_options){.where = "name LIKE 'row%' OR point.x IS NULL"},
                     error);
}

static icepin_status scan_as_views(Run *run, icepin_error *error) {
    return scan_with(run, (icepin_scan_options){.string_views = true}, error);
}

static icepin_status scan_by_index(Run *run, icepin_error *error) {
    return scan_with(
        run, (icepin_scan_options){.where = "id BETWEEN 6 AND 8 OR id IN (62, 75)", .index = INDEX},
        error);
}

static icepin_status count_tasks(void *count, const char *page, icepin_error *error) {
    json_auto_t *json = NULL;
    TRY(json_parse(slice_of(page), &json, error));
    *(size_t *)count += json_array_size(json_object_get(json, "file-scan-tasks"));
    return ICEPIN_OK;
}

/* From the manifests, into the cache, and out of it. A failed index may only add files. */
static icepin_status plan(Run *run, icepin_error *error) {
    enum { FILES_WITH_KEYS = 2 };
    icepin_plan_options options = {
        sizeof options, "{\"filter\":{\"type\":\"in\",\"term\":\"id\",\"values\":[3,7,62]}}",
        ICEPIN_PLAN_CLIENT_JAVA};
    run->stage->found = (Digest){0};
    for (int i = 0; i < 3; i++) {
        icepin_plan *made;
        size_t count = 0;
        TRY(icepin_plan_open(run->table, &options, &made, error));
        icepin_status status = icepin_plan_page(made, 0, count_tasks, &count, error);
        icepin_plan_close(made);
        TRY(status);
        run->stage->found.rows += MIN(count, FILES_WITH_KEYS);
    }
    return ICEPIN_OK;
}

static icepin_status look_up(Run *run, icepin_error *error) {
    const icepin_value keys[] = {icepin_integer(3),  icepin_integer(7),  icepin_text("45"),
                                 icepin_integer(62), icepin_integer(75), icepin_integer(99)};
    icepin_lookup_options options = {sizeof options, id_column, 1};
    icepin_lookup *lookup;
    const struct ArrowArray *batch;
    struct ArrowArrayStream rows;
    icepin_status status;
    TRY(icepin_lookup_prepare(run->table, &options, &lookup, error));
    /* A lookup that has failed must be right the next time. */
    if (icepin_lookup_run(lookup, keys, COUNT_OF(keys), &batch, error) != ICEPIN_OK)
        run->stage->warnings++;
    TRY_OR_DONE(icepin_lookup_run(lookup, keys, COUNT_OF(keys), &batch, error));
    TRY_OR_DONE(icepin_lookup_export(lookup, &rows, error));
    status = digest_rows(run, &rows, error);
done:
    icepin_lookup_close(lookup);
    return status;
}

static icepin_status stream_keys(Run *run, icepin_error *error) {
    const icepin_value keys[] = {icepin_integer(3), icepin_integer(75), icepin_integer(3)};
    icepin_lookup_options options = {sizeof options, id_column, 1};
    icepin_lookup *lookup;
    struct ArrowArrayStream rows;
    TRY(icepin_lookup_prepare(run->table, &options, &lookup, error));
    icepin_status status = icepin_lookup_stream(lookup, keys, COUNT_OF(keys), &rows, error);
    icepin_lookup_close(lookup);
    TRY(status);
    return digest_rows(run, &rows, error);
}

static icepin_status create_index(Run *run, const char *name, const char *included,
                                  icepin_error *error) {
    static const icepin_property properties[] = {{"icepin.leaf-entries", "32"},
                                                 {"icepin.page-entries", "16"},
                                                 {"icepin.fold-percent", "100"},
                                                 {"icepin.keep-snapshots", "1"},
                                                 {"icepin.grace-seconds", "0"}};
    icepin_index_create_options options = {sizeof options, id_column,           1,
                                           &included,      included != NULL,    NULL,
                                           properties,     COUNT_OF(properties)};
    return icepin_index_create(run->table, name, &options, error);
}

static icepin_status build(Run *run, icepin_error *error) {
    return create_index(run, "covering", "name", error);
}

static icepin_status build_on_list(Run *run, icepin_error *error) {
    icepin_index_create_options options = {sizeof options,
                                           (const char *[]){"id", "lower(name)", "tags"}, 3};
    return icepin_index_create(run->table, "covering", &options, error);
}

static void index_on_list(Run *run) {
    icepin_error error;
    assert_ok(build_on_list(run, &error));
}

static icepin_status scan_in_any_case(Run *run, icepin_error *error) {
    return scan_with(
        run,
        (icepin_scan_options){.where = "id < 20 AND name LIKE 'ROW 1%' AND array_contains(tags, 0)",
                              .index = "covering",
                              .ignore_case = true},
        error);
}

static icepin_status create_term_index(Run *run, const char *name, const char *tokenizer,
                                       const char *language, icepin_error *error) {
    icepin_index_create_options options = {
        sizeof options, (const char *[]){"name"}, 1,
        .type = "term", .tokenizer = tokenizer,   .language = language};
    return icepin_index_create(run->table, name, &options, error);
}

static icepin_status build_words(Run *run, icepin_error *error) {
    return create_term_index(run, "words", "words", "english", error);
}

static icepin_status build_ngrams(Run *run, icepin_error *error) {
    return create_term_index(run, "ngrams", "ngrams", NULL, error);
}

/* Afterwards both lack a file, and have a row that is deleted. */
static void index_terms(Run *run) {
    icepin_error error;
    icepin_delete_options deletion = {sizeof deletion, "id = 12"};
    assert_ok(build_words(run, &error));
    assert_ok(build_ngrams(run, &error));
    assert_ok(icepin_table_delete(run->table, &deletion, NULL, &error));
    run->rows = sample_rows(90, 5, 90);
    assert_ok(icepin_table_append(run->table, &run->rows, NULL, NULL, &error));
}

static icepin_status scan_by_terms(Run *run, icepin_error *error) {
    return scan_with(
        run,
        (icepin_scan_options){
            .where = "match(name, 'rows 1* -13 OR 91', 'english') OR name ILIKE '%W 44%'"},
        error);
}

/* Too few of the best rows pass, so the filter is run on all. */
static icepin_status search(Run *run, icepin_error *error) {
    icepin_search words = {sizeof words, "name", "rows 12 13 91", "english"};
    return scan_with(run,
                     (icepin_scan_options){.where = "id IN (12, 13, 55, 56, 57, 58)",
                                           .limit = &(uint64_t){2},
                                           .index = "words",
                                           .search = &words},
                     error);
}

static icepin_status fold_words(Run *run, icepin_error *error) {
    icepin_refresh_options options = {sizeof options, ICEPIN_REFRESH_FOLD};
    return icepin_index_refresh(run->table, "words", &options, NULL, error);
}

/* A walk of the index, then a search of the file that it lacks. */
static icepin_status rank(Run *run, icepin_error *error) {
    return scan_with(run,
                     (icepin_scan_options){.limit = &(uint64_t){25},
                                           .order_by = (const char *[]){"id desc"},
                                           .order_by_count = 1},
                     error);
}

static icepin_status sort(Run *run, icepin_error *error) {
    return scan_with(
        run,
        (icepin_scan_options){.order_by = (const char *[]){"lower(name)"}, .order_by_count = 1},
        error);
}

static icepin_status refresh(Run *run, icepin_error *error) {
    return icepin_index_refresh(run->table, INDEX, NULL, NULL, error);
}

static icepin_status fold(Run *run, icepin_error *error) {
    icepin_refresh_options options = {sizeof options, ICEPIN_REFRESH_FOLD};
    return icepin_index_refresh(run->table, INDEX, &options, NULL, error);
}

/* Afterwards the index lacks a row whose mark has been replaced, so a refresh has a proof to add.
 */
static void replace_a_mark(Run *run) {
    icepin_error error;
    icepin_delete_options deletion = {sizeof deletion, "id = 8"};
    assert_ok(fold(run, &error));
    assert_ok(icepin_table_delete(run->table, &deletion, NULL, &error));
    run->rows = sample_rows(90, 5, 90);
    assert_ok(icepin_table_append(run->table, &run->rows, NULL, NULL, &error));
}

static icepin_status append(Run *run, icepin_error *error) {
    return icepin_table_append(run->table, &run->rows, NULL, NULL, error);
}

/* By that order, some of the rows are older than the table's. */
static icepin_status upsert(Run *run, icepin_error *error) {
    icepin_upsert_options options = {sizeof options, id_column, 1, (const char *[]){"flag"}, 1};
    return icepin_table_upsert(run->table, &run->rows, &options, NULL, error);
}

/* Each row is given two of its own columns again. */
static icepin_status upsert_partial(Run *run, icepin_error *error) {
    icepin_upsert_options options = {sizeof options, id_column, 1, .partial = true, .memory = 1};
    icepin_scan_options some = {sizeof some, .columns = (const char *[]){"id", "flag"},
                                .column_count = 2};
    icepin_scan *scan;
    struct ArrowArrayStream rows;
    TRY(icepin_scan_open(run->table, &some, &scan, error));
    icepin_status status = icepin_scan_stream(scan, &rows, error);
    icepin_scan_close(scan);
    TRY(status);
    status = icepin_table_upsert(run->table, &rows, &options, NULL, error);
    rows.release(&rows);
    return status;
}

static icepin_status rewrite(Run *run, icepin_error *error) {
    icepin_delete_options options = {sizeof options, "id IN (7, 8)", .rewrite = true};
    return icepin_table_delete(run->table, &options, NULL, error);
}

/* Afterwards the first data file is in no snapshot, but still in the indexes. */
static void drop_a_file(Run *run) {
    icepin_error error;
    icepin_table_expire_options options = {sizeof options, &(uint64_t){0}};
    assert_ok(rewrite(run, &error));
    assert_ok(icepin_table_expire(run->table, &options, NULL, &error));
}

static void drop_a_file_of_a_model(Run *run) {
    icepin_error error;
    icepin_index_create_options options = {sizeof options, (const char *[]){"id", "name"}, 2,
                                           .transform = "hilbert"};
    assert_ok(icepin_index_drop(run->table, INDEX, &error));
    assert_ok(icepin_index_create(run->table, INDEX, &options, &error));
    drop_a_file(run);
}

static icepin_status forget(Run *run, icepin_error *error) {
    icepin_expire_options options = {sizeof options, .grace_seconds = &(uint64_t){0}};
    return icepin_index_expire(run->table, INDEX, &options, NULL, error);
}

/* As another engine does, which knows nothing of the pointers to indexes. */
static void drop_an_indexed_table(Run *run) {
    icepin_error error;
    Run other = {.rows = sample_rows(0, 5, 0)};
    icepin_table_create_options creation = {sizeof creation, .rows = &other.rows};
    icepin_table_options options = {sizeof options, run->catalog};
    const icepin_backend *backend = &run->catalog->backend;
    assert_ok(icepin_table_create(run->catalog, "shop.gone", &creation, NULL, &error));
    assert_ok(icepin_table_open(run->context, "shop.gone", &options, &other.table, &error));
    assert_ok(build(&other, &error));
    assert_ok(icepin_index_refresh(
        other.table, "covering",
        &(icepin_refresh_options){sizeof(icepin_refresh_options), ICEPIN_REFRESH_FULL}, NULL,
        &error));
    run_close(&other);
    assert_ok(backend->drop_entry(backend->state,
                                  (icepin_name){(const char *[]){"shop", "gone"}, 2}, NULL,
                                  &(bool){false}, &error));
}

static icepin_status remove_gone(Run *run, icepin_error *error) {
    return icepin_catalog_remove_gone_indexes(run->catalog, NULL, NULL, NULL, error);
}

/* Afterwards only the older snapshots know of the first data file. */
static void replace_a_file(Run *run) {
    icepin_error error;
    icepin_refresh_options options = {sizeof options, ICEPIN_REFRESH_FULL};
    assert_ok(rewrite(run, &error));
    assert_ok(rewrite(run, &error));
    assert_ok(icepin_index_refresh(run->table, INDEX, &options, NULL, &error));
}

static icepin_status expire(Run *run, icepin_error *error) {
    icepin_table_expire_options options = {sizeof options, &(uint64_t){0}, &(uint64_t){2},
                                           .orphans = run->stage->work->format_version == 3};
    return icepin_table_expire(run->table, &options, NULL, error);
}

static void count_remnant(void *stage, const icepin_remnant *remnant) {
    count_warning(stage, remnant->place);
}

static icepin_status erase(Run *run, icepin_error *error) {
    icepin_erase_options options = {sizeof options, "id IN (45, 70)", .on_remnant = count_remnant,
                                    .callback_state = run->stage};
    return icepin_table_erase(run->table, &options, NULL, error);
}

static void give_up_history(Run *run) {
    icepin_error error;
    icepin_property retention = {"history.expire.max-snapshot-age-ms", "0"};
    assert_ok(rewrite(run, &error));
    assert_ok(icepin_table_set_properties(run->table, &retention, 1, &error));
}

/* It would leave the outdated parts for half a day, and the checks expire with no grace. */
static icepin_status maintain(Run *run, icepin_error *error) {
    TRY(icepin_table_maintain(run->table, NULL, error));
    return forget(run, error);
}

static icepin_status compact(Run *run, icepin_error *error) {
    return icepin_table_compact(run->table, NULL, NULL, error);
}

/* With --sort-by, a second run would rewrite the files again, and not just finish the first. */
static void set_sort_order(Run *run) {
    icepin_error error;
    assert_ok(icepin_catalog_commit_table(
        run->catalog, TABLE,
        "{\"requirements\": [], \"updates\": [{\"action\": \"add-sort-order\", \"sort-order\": "
        "{\"order-id\": 1, \"fields\": [{\"source-id\": 2, \"transform\": \"identity\", "
        "\"direction\": \"desc\", \"null-order\": \"nulls-last\"}]}}, "
        "{\"action\": \"set-default-sort-order\", \"sort-order-id\": -1}]}",
        NULL, NULL, &error));
}

static const Work works[] = {
    {"scan", scan, 78, .is_query = true, .meets_faults_on_opening = true},
    {"scan_as_views", scan_as_views, 78, .is_query = true},
    {"scan_by_index", scan_by_index, 4, .is_query = true, .format_version = 3},
    {"scan_in_any_case", scan_in_any_case, 5, .is_query = true, .thinning = 3,
     .prepare = index_on_list},
    {"rank", rank, 25, .is_query = true, .thinning = 3},
    {"sort", sort, 78, .is_query = true, .thinning = 7},
    {"scan_by_terms", scan_by_terms, 9, .is_query = true, .thinning = 5, .prepare = index_terms},
    {"search", search, 2, .is_query = true, .thinning = 5, .prepare = index_terms},
    {"lookup", look_up, 4, .is_query = true},
    {"lookup_stream", stream_keys, 2, .is_query = true},
    {"plan", plan, 6, .is_query = true},
    {"build", build, 78},
    {"build_by_path", build, 78, .is_by_path = true, .meets_faults_on_opening = true},
    {"build_on_list", build_on_list, 78, .thinning = 5},
    {"build_words", build_words, 78, .thinning = 7},
    {"build_ngrams", build_ngrams, 78, .thinning = 7},
    {"fold_words", fold_words, 82, .thinning = 7, .prepare = index_terms},
    {"refresh", refresh, 78},
    {"refresh_proofs", refresh, 82, .prepare = replace_a_mark},
    {"fold_by_path", fold, 78, .is_by_path = true},
    {"append", append, 88},
    {"upsert", upsert, 83},
    {"upsert_version_3", upsert, 83, .format_version = 3},
    {"upsert_partial", upsert_partial, 78},
    {"rewrite", rewrite, 77, .format_version = 3},
    {"compact", compact, 78, .thinning = 7, .has_steps = true},
    {"compact_and_sort", compact, 78, .thinning = 11, .format_version = 3,
     .prepare = set_sort_order, .has_steps = true},
    {"expire", expire, 77, .prepare = replace_a_file, .is_resumed = true},
    {"expire_with_orphans", expire, 77, .thinning = 5, .format_version = 3,
     .prepare = replace_a_file, .is_resumed = true},
    {"erase", erase, 76, .thinning = 13, .prepare = replace_a_file, .is_resumed = true},
    {"forget", forget, 77, .prepare = drop_a_file, .has_steps = true},
    {"forget_model", forget, 77, .prepare = drop_a_file_of_a_model, .has_steps = true},
    {"maintain", maintain, 77, .thinning = 7, .prepare = give_up_history, .has_steps = true},
    {"remove_gone", remove_gone, 78, .prepare = drop_an_indexed_table, .has_steps = true},
};

static void append_rows(Run *run, size_t first, size_t count) {
    icepin_error error;
    run->rows = sample_rows(first, count, (int64_t)first);
    assert_ok(open_table(run, false, &error));
    assert_ok(append(run, &error));
    run->rows.release(&run->rows);
    assert_ok(open_table(run, run->stage->work->is_by_path, &error));
}

static void make_table(Stage *stage) {
    icepin_error error;
    Run run = {stage, .rows = sample_rows(0, 40, 0)};
    icepin_table_create_options creation = {sizeof creation, .rows = &run.rows,
                                            .partition_by = "truncate(80, id)",
                                            .format_version = stage->work->format_version};
    icepin_delete_options deletion = {sizeof deletion, "id IN (7, 70)"};
    assert_ok(open_catalog(&run, &error));
    assert_ok(icepin_namespace_create(run.catalog, "shop", NULL, 0, &error));
    assert_ok(icepin_table_create(run.catalog, TABLE, &creation, NULL, &error));
    run.rows.release(&run.rows);
    append_rows(&run, 40, 20);
    assert_ok(create_index(&run, INDEX, NULL, &error));
    append_rows(&run, 60, 10);
    assert_ok(refresh(&run, &error));
    append_rows(&run, 70, 10);
    assert_ok(open_table(&run, false, &error));
    assert_ok(icepin_table_delete(run.table, &deletion, NULL, &error));
    if (stage->work->prepare) {
        assert_ok(open_table(&run, false, &error));
        stage->work->prepare(&run);
    }
    run_close(&run);
}

icepin_status stage_run(Stage *stage, void (*fault)(void *state), void *state,
                        icepin_error *error) {
    Run run = {stage, .rows = sample_rows(200, 10, 75)};
    icepin_status status;
    if (fault && stage->work->meets_faults_on_opening)
        fault(state);
    TRY_OR_DONE(run_open(&run, error));
    if (fault && !stage->work->meets_faults_on_opening)
        fault(state);
    status = stage->work->run(&run, error);
done:
    run_close(&run);
    return status;
}

typedef struct Observer {
    Run run;
    State state;
} Observer;

static icepin_status observe_index(void *state, const icepin_index_entry *entry,
                                   icepin_error *error) {
    Observer *observer = state;
    Run *run = &observer->run;
    icepin_index *index;
    bool is_of_terms = texts_equal(entry->name, "words") || texts_equal(entry->name, "ngrams");
    TRY(icepin_index_verify(run->table, entry->name, NULL, error));
    TRY(scan_with(run,
                  (icepin_scan_options){.where = "id BETWEEN 0 AND 99",
                                        .index = is_of_terms ? NULL : entry->name},
                  error));
    assert_memory_equal(&run->stage->found, &observer->state.table, sizeof(Digest));
    TRY(icepin_index_open(run->table, entry->name, &index, error));
    const icepin_index_info *info = icepin_index_describe(index);
    observer->state.indexes++;
    observer->state.entries += info->entries;
    observer->state.layers += info->layer_count;
    observer->state.covered_files += info->covered_files;
    icepin_index_close(index);
    return ICEPIN_OK;
}

static icepin_status count_gone(void *state, const icepin_catalog_index *index,
                                icepin_error *error) {
    (void)error;
    assert_int_not_equal(index->table_presence, ICEPIN_TABLE_UNKNOWN);
    ((State *)state)->gone_indexes += index->table_presence == ICEPIN_TABLE_GONE;
    return ICEPIN_OK;
}

static icepin_status count_snapshots(void *count, const char *text, icepin_error *error) {
    json_auto_t *json = NULL;
    TRY(json_parse(slice_of(text), &json, error));
    *(uint64_t *)count = json_array_size(json_member(json, "snapshots"));
    return ICEPIN_OK;
}

State stage_observe(Stage *stage) {
    icepin_error error;
    Observer observer = {{stage}};
    assert_ok(run_open(&observer.run, &error));
    assert_ok(scan_with(&observer.run, (icepin_scan_options){.no_index = true}, &error));
    observer.state.table = stage->found;
    assert_ok(icepin_metadata_read(observer.run.context,
                                   icepin_table_metadata_location(observer.run.table),
                                   count_snapshots, &observer.state.snapshots, &error));
    assert_ok(icepin_index_list(observer.run.table, observe_index, &observer, &error));
    if (stage->work->run == remove_gone)
        assert_ok(icepin_catalog_list_indexes(observer.run.catalog, NULL, count_gone,
                                              &observer.state, &error));
    run_close(&observer.run);
    assert_int_equal(stage->warnings, 0);
    return observer.state;
}

static size_t count_survivors(const Stage *stage) {
    return image_count_present(&stage->start, stage->folder, "*/shop/t/data/*") +
           image_count_present(&stage->start, stage->folder, "*.avro");
}

void stage_resume(Stage *stage) {
    icepin_error error;
    Digest rows = stage_observe(stage).table;
    assert_true(memcmp(&rows, &stage->before.table, sizeof rows) == 0 ||
                memcmp(&rows, &stage->after.table, sizeof rows) == 0);
    assert_ok(stage_run(stage, NULL, NULL, &error));
    assert_int_equal(stage->warnings, 0);
    assert_true(state_equal(stage_observe(stage), stage->after));
    assert_int_equal(count_survivors(stage), stage->end_files);
    assert_int_equal(count_files(stage->folder, "*/icepin-expiring-*"), 0);
}

static icepin_status expire_index(void *run, const icepin_index_entry *entry, icepin_error *error) {
    icepin_expire_options options = {sizeof options, .grace_seconds = &(uint64_t){0}};
    return icepin_index_expire(((Run *)run)->table, entry->name, &options, NULL, error);
}

void stage_expire(Stage *stage) {
    icepin_error error;
    Run run = {stage};
    assert_ok(run_open(&run, &error));
    assert_ok(icepin_index_list(run.table, expire_index, &run, &error));
    run_close(&run);
}

int stage_setup(void **state) {
    icepin_error error;
    Stage *stage = calloc(1, sizeof *stage);
    void *folder;
    if (!stage ||
        scratch_setup_in(access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp", &folder) != 0) {
        free(stage);
        return -1;
    }
    const Work *work = *state;
    *stage = (Stage){work, folder, .threads = 1};
    *state = stage;
    make_table(stage);
    image_take(&stage->start, folder);
    image_freeze(&stage->start);
    stage->start_files = count_files(folder, "*/shop/*");
    stage->before = stage_observe(stage);
    assert_ok(stage_run(stage, NULL, NULL, &error));
    assert_int_equal(stage->warnings, 0);
    stage->answer = stage->found;
    stage->end_files = count_survivors(stage);
    stage->after = stage_observe(stage);
    assert_int_equal((work->is_query ? stage->answer : stage->after.table).rows, work->rows);
    assert_true(state_equal(stage->before, stage->after) == work->is_query);
    image_restore(&stage->start, folder);
    return 0;
}

int stage_teardown(void **state) {
    Stage *stage = *state;
    void *folder = stage->folder;
    image_free(&stage->start);
    free(stage);
    return scratch_teardown(&folder);
}

int stage_test_all(CMUnitTestFunction test, bool with_queries, char **argv) {
    struct CMUnitTest tests[COUNT_OF(works)];
    size_t count = 0;
    heap_install();
    for (const Work *work = works; work < works + COUNT_OF(works); work++)
        if ((with_queries || !work->is_query) && (!argv[1] || fnmatch(argv[1], work->name, 0) == 0))
            tests[count++] =
                (struct CMUnitTest){work->name, test, stage_setup, stage_teardown, (void *)work};
    return _cmocka_run_group_tests(argv[0], tests, count, NULL, NULL);
}
