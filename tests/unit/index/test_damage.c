/* Damages each byte of each file of small indexes, and cuts, removes and swaps the files. Whatever
 * is then asked gives the right rows or an error, and so it does after a refresh.
 *
 * The files lie in memory, as a log of writes that is wound back after each damage. */
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "column/arrow_stream.h"
#include "icepin.h"
#include "storage/path.h"

/* The sanitizers get one damage in so many. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { SAMPLE = 40 };
#elif defined(__has_feature)
enum { SAMPLE = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) ? 40 : 1 };
#else
enum { SAMPLE = 1 };
#endif

#define TABLE "/damage/table"
enum { FILE_ROWS = 12, ALL_ROWS = 4 * FILE_ROWS, MOST_WRITES = 256 };

typedef struct Write {
    char *path;
    Buffer content;
    uint64_t version;
    bool removes;
} Write;

typedef struct Disk {
    Write log[MOST_WRITES];
    size_t count;
    uint64_t clock;
} Disk;

static Write *disk_find(Disk *disk, const char *path) {
    for (size_t i = disk->count; i-- > 0;)
        if (strcmp(disk->log[i].path, path) == 0)
            return disk->log[i].removes ? NULL : &disk->log[i];
    return NULL;
}

static Write *disk_put(Disk *disk, const char *path, Slice content) {
    assert_true(disk->count < MOST_WRITES);
    Write *write = &disk->log[disk->count++];
    *write = (Write){strdup(path), {.allocator = &system_allocator}, ++disk->clock};
    buffer_put(&write->content, content.data, content.size);
    return write;
}

static void write_free(Write *write) {
    free(write->path);
    buffer_free(&write->content);
}

static void disk_rewind(Disk *disk, size_t count) {
    while (disk->count > count)
        write_free(&disk->log[--disk->count]);
}

/* The rest of a file's path under `folder`, or NULL if it is elsewhere or no longer there. */
static const char *name_under(Disk *disk, const Write *write, const char *folder) {
    const char *rest = path_within(write->path, folder);
    return rest && *rest && disk_find(disk, write->path) == write ? rest + 1 : NULL;
}

static icepin_status not_found(const char *path, icepin_error *error) {
    return FAIL(error, ICEPIN_NOT_FOUND, "%s does not exist", path);
}

static icepin_status disk_open(void *state, const char *path, void **file, icepin_file_info *info,
                               icepin_error *error) {
    const Write *write = *file = disk_find(state, path);
    if (!write)
        return not_found(path, error);
    *info = (icepin_file_info){write->content.size, write->version};
    return ICEPIN_OK;
}

static icepin_status disk_stat(void *state, const char *path, icepin_file_info *info,
                               icepin_error *error) {
    Disk *disk = state;
    void *file;
    *info = (icepin_file_info){.is_folder = true};
    for (size_t i = 0; i < disk->count; i++)
        if (name_under(disk, &disk->log[i], path))
            return ICEPIN_OK;
    return disk_open(disk, path, &file, info, error);
}

static icepin_status disk_list(void *state, const char *folder, icepin_list_callback callback,
                               void *callback_state, icepin_error *error) {
    Disk *disk = state;
    Interner seen = interner_make(&system_allocator);
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0, number; i < disk->count; i++) {
        const char *rest = name_under(disk, &disk->log[i], folder);
        char name[128];
        size_t known = seen.count;
        if (!rest)
            continue;
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, "/"), rest);
        TRY_OR_DONE(interner_add(&seen, slice_of(name), &number, error));
        if (number == known)
            TRY_OR_DONE(callback(callback_state, name, strchr(rest, '/') != NULL, error));
    }
done:
    interner_free(&seen);
    return status;
}

static icepin_status disk_read(void *state, void *file, uint64_t offset, size_t size, void *out,
                               icepin_error *error) {
    (void)state, (void)error;
    const Buffer *content = &((const Write *)file)->content;
    assert_true(offset + size <= content->size);
    memcpy(out, content->data + offset, size);
    return ICEPIN_OK;
}

static void disk_close(void *state, void *file) {
    (void)state, (void)file;
}

static icepin_status disk_create(void *state, const char *path, void **file, icepin_error *error) {
    (void)state, (void)error;
    Write *write = *file = test_malloc(sizeof *write);
    *write = (Write){strdup(path), {.allocator = &system_allocator}};
    return ICEPIN_OK;
}

static icepin_status disk_write(void *state, void *file, const void *data, size_t size,
                                icepin_error *error) {
    (void)state;
    return buffer_append(&((Write *)file)->content, data, size, error);
}

static void disk_abandon(void *state, void *file) {
    (void)state;
    write_free(file);
    test_free(file);
}

static icepin_status disk_finish(void *state, void *file, bool exclusive, icepin_error *error) {
    const Write *write = file;
    bool is_taken = exclusive && disk_find(state, write->path);
    if (!is_taken)
        disk_put(state, write->path, buffer_slice(&write->content));
    disk_abandon(state, file);
    return is_taken ? FAIL(error, ICEPIN_ALREADY_EXISTS, "the file exists") : ICEPIN_OK;
}

static icepin_status disk_remove(void *state, const char *path, icepin_error *error) {
    if (!disk_find(state, path))
        return not_found(path, error);
    disk_put(state, path, (Slice){0})->removes = true;
    return ICEPIN_OK;
}

typedef struct Shape {
    const char *keys[2];
    const char *included;
    const char *transform;
    const char *range; /* A filter on the keys. */
    bool has_layer;    /* And rows that were deleted before the build, and after. */
    size_t sample;     /* One damage in so many is tried. */
    /* Unless it is NULL, the index serves no keys, and the range or a search takes their place. */
    const char *type;
    const char *search;
} Shape;

/* Of a set of rows. */
typedef struct Answer {
    uint64_t count;
    uint64_t sum;
} Answer;

typedef enum Query {
    QUERY_LOOKUP,
    QUERY_COVERED_LOOKUP,
    QUERY_KEYS,
    QUERY_RANGE,
    QUERY_COVERED_RANGE,
    QUERY_COUNT,
    QUERY_KINDS
} Query;

typedef struct Sweep {
    const Shape *shape;
    Disk disk;
    icepin_context *context;
    icepin_table *table; /* Opened by path, so that the index is all on the disk. */
    size_t warnings;
    uint64_t seed;
    char names[ALL_ROWS][8];
    Answer truths[QUERY_KINDS];
    size_t sound_writes;
    size_t damages;
    char damage[256]; /* The one at hand, in words. */
} Sweep;

static Field element = {"element", FIELD_ID_NONE, false, {TYPE_FLOAT}};
static Field fields[] = {{"id", FIELD_ID_NONE, false, {TYPE_INT64}},
                         {"name", FIELD_ID_NONE, false, {TYPE_STRING}},
                         {"score", FIELD_ID_NONE, false, {TYPE_INT64}},
                         {"place", FIELD_ID_NONE, false, {TYPE_LIST}, &element, 1}};

static bool is_of_vectors(const Shape *shape) {
    return texts_equal(shape->type, "vector");
}

static size_t count_fields(const Shape *shape) {
    return COUNT_OF(fields) - !is_of_vectors(shape);
}

static bool is_by_name(const Shape *shape) {
    return strcmp(shape->keys[0], "name") == 0;
}

/* Each data file has IDs from all over, so that its bounds rule nothing out. */
static int64_t id_of(size_t row) {
    return (int64_t)(row * 29 % ALL_ROWS);
}

/* Some rows in some of the columns. */
static struct ArrowArrayStream stream_of(Sweep *sweep, Field *columns, size_t column_count,
                                         size_t first, size_t count) {
    icepin_error error;
    Field schema = field_struct(columns, column_count);
    Vector rows = {0};
    struct ArrowArrayStream stream;
    assert_ok(vector_bind(&rows, &schema, &system_allocator, &error));
    for (size_t row = first; row < first + count; row++) {
        Value values[] = {{.integer = id_of(row)},
                          {.bytes = slice_of(sweep->names[row]), .is_null = row % 11 == 5},
                          {.integer = (int64_t)(row % 7)}};
        for (size_t i = 0; i < MIN(column_count, COUNT_OF(values)); i++)
            assert_ok(
                vector_append_value(&rows.children[i], values[columns + i - fields], 1, &error));
        if (column_count < COUNT_OF(fields))
            continue;
        Vector *places = &rows.children[COUNT_OF(values)];
        assert_ok(vector_append_value(places->children, (Value){.real = (double)id_of(row) + 1}, 1,
                                      &error));
        assert_ok(vector_append_value(places->children, (Value){.real = 40}, 1, &error));
        assert_ok(vector_commit_list(places, &error));
    }
    assert_ok(vector_commit(&rows, NULL, count, &error));
    assert_ok(arrow_stream_of_vector(sweep->context, &rows, &stream, &error));
    vector_free(&rows);
    return stream;
}

static void add_rows(Answer *answer, const struct ArrowArray *rows, int64_t column_count) {
    for (int64_t row = 0; row < rows->length; row++) {
        uint64_t hash = 0;
        for (int64_t i = 0; i < column_count; i++) {
            const struct ArrowArray *column = rows->children[i];
            const uint8_t *present = column->buffers[0], *words = column->buffers[1];
            const int32_t *offsets = column->buffers[1];
            if (present && !(present[row / 8] >> row % 8 & 1))
                hash++;
            else if (column->n_buffers == 3)
                hash = hash_bytes((Slice){(const uint8_t *)column->buffers[2] + offsets[row],
                                          (size_t)(offsets[row + 1] - offsets[row])},
                                  hash);
            else
                hash = hash_bytes((Slice){words + 8 * row, 8}, hash);
        }
        answer->count++;
        answer->sum += hash;
    }
}

/* `covered` is room for the names of two columns. */
static icepin_scan_options options_for(const Sweep *sweep, Query query, const char **covered,
                                       icepin_scan_options choice) {
    const Shape *shape = sweep->shape;
    covered[0] = shape->keys[0];
    covered[1] = shape->included ? shape->included : "_pos";
    choice.struct_size = sizeof choice;
    if (query == QUERY_COVERED_LOOKUP || query == QUERY_COVERED_RANGE) {
        choice.columns = covered;
        choice.column_count = 2;
    }
    return choice;
}

/* One key alone, and then all the others. */
static icepin_status look_up(Sweep *sweep, const icepin_scan_options *given, Answer *out,
                             icepin_error *error) {
    icepin_lookup_options options = {sizeof options, sweep->shape->keys,  1,
                                     given->columns, given->column_count, given->index,
                                     given->no_index};
    icepin_value keys[ALL_ROWS];
    for (size_t row = 0; row < ALL_ROWS; row++)
        keys[row] =
            is_by_name(sweep->shape) ? icepin_text(sweep->names[row]) : icepin_integer(id_of(row));
    icepin_lookup *lookup;
    const struct ArrowArray *rows;
    icepin_status status;
    TRY(icepin_lookup_prepare(sweep->table, &options, &lookup, error));
    TRY_OR_DONE(icepin_lookup_run(lookup, keys, 1, &rows, error));
    add_rows(out, rows, rows->n_children);
    TRY_OR_DONE(icepin_lookup_run(lookup, keys + 1, ALL_ROWS - 1, &rows, error));
    add_rows(out, rows, rows->n_children);
done:
    icepin_lookup_close(lookup);
    return status;
}

/* Deletes make the scores of an index drift, so those are left out. */
static icepin_status read_rows(icepin_scan *scan, bool has_score, Answer *out,
                               icepin_error *error) {
    struct ArrowArrayStream stream;
    struct ArrowArray rows;
    int code;
    TRY(icepin_scan_stream(scan, &stream, error));
    while ((code = stream.get_next(&stream, &rows)) == 0 && rows.release) {
        add_rows(out, &rows, rows.n_children - has_score);
        rows.release(&rows);
    }
    icepin_status status =
        code ? FAIL(error, ICEPIN_CORRUPT, "%s", stream.get_last_error(&stream)) : ICEPIN_OK;
    stream.release(&stream);
    return status;
}

/* `choice` says which index to use. */
static icepin_status ask(Sweep *sweep, Query query, icepin_scan_options choice, Answer *out,
                         icepin_error *error) {
    const char *covered[2];
    icepin_scan_options options = options_for(sweep, query, covered, choice);
    struct ArrowArrayStream keys = {0};
    icepin_scan *scan;
    *out = (Answer){0};
    icepin_search search = {sizeof search, "name", sweep->shape->search};
    uint64_t limit = ALL_ROWS;
    bool has_keys = !sweep->shape->type;
    if (has_keys && (query == QUERY_LOOKUP || query == QUERY_COVERED_LOOKUP))
        return look_up(sweep, &options, out, error);
    if (is_of_vectors(sweep->shape)) {
        static const float near[] = {-1, 40};
        search = (icepin_search){sizeof search, "place", .near = near, .dimensions = COUNT_OF(near),
                                 .metric = "cosine"};
        covered[0] = "id";
        limit = FILE_ROWS;
        options = (icepin_scan_options){sizeof options,
                                        covered,
                                        2,
                                        .where = query >= QUERY_RANGE ? sweep->shape->range : NULL,
                                        .limit = &limit,
                                        .index = choice.index,
                                        .no_index = choice.no_index,
                                        .search = &search};
    } else if (search.text && query <= QUERY_KEYS) {
        options.search = &search;
        options.limit = &limit;
    } else if (has_keys && query == QUERY_KEYS) {
        keys = stream_of(sweep, &fields[is_by_name(sweep->shape)], 1, 3, ALL_ROWS - 6);
        options.keys = &keys;
    } else {
        options.where = sweep->shape->range;
    }
    icepin_status status = icepin_scan_open(sweep->table, &options, &scan, error);
    if (keys.release)
        keys.release(&keys);
    TRY(status);
    status = query == QUERY_COUNT ? icepin_scan_count(scan, &out->count, error)
                                  : read_rows(scan, options.search != NULL, out, error);
    icepin_scan_close(scan);
    return status;
}

/* Returns whether the query was answered, which it must be rightly. */
static bool check_query(Sweep *sweep, Query query, const char *index) {
    icepin_error error;
    Answer answer, truth = sweep->truths[query];
    if (ask(sweep, query, (icepin_scan_options){.index = index}, &answer, &error) != ICEPIN_OK)
        return false;
    if (answer.count != truth.count || answer.sum != truth.sum)
        fail_msg("%s: query %d gives wrong rows", sweep->damage, query);
    return true;
}

/* Returns how many the index answered. One that it did not must be answered by a scan. */
static size_t check_queries(Sweep *sweep) {
    Query by_scan = (Query)(random_next(&sweep->seed) % QUERY_KINDS);
    size_t answered = 0, warnings = sweep->warnings;
    for (Query query = 0; query < QUERY_KINDS; query++) {
        if (check_query(sweep, query, "it"))
            answered++;
        else if (query == by_scan &&
                 (!check_query(sweep, query, NULL) || sweep->warnings == warnings))
            fail_msg("%s: query %d does not warn and scan", sweep->damage, query);
    }
    return answered;
}

static icepin_status refresh(Sweep *sweep, icepin_refresh_mode mode, icepin_refresh_report *report,
                             icepin_error *error) {
    icepin_refresh_options options = {sizeof options, mode};
    return icepin_index_refresh(sweep->table, "it", &options, report, error);
}

static void count_warning(void *state, const char *message) {
    (void)message;
    ((Sweep *)state)->warnings++;
}

static void append_file(Sweep *sweep, icepin_table *named, size_t number) {
    icepin_error error;
    struct ArrowArrayStream rows =
        stream_of(sweep, fields, count_fields(sweep->shape), number * FILE_ROWS, FILE_ROWS);
    assert_ok(icepin_table_append(named, &rows, NULL, NULL, &error));
    rows.release(&rows);
}

static void delete_rows(icepin_table *named, const char *where) {
    icepin_error error;
    icepin_delete_options options = {sizeof options, where};
    assert_ok(icepin_table_delete(named, &options, NULL, &error));
}

static void catch_up(Sweep *sweep, icepin_table *named) {
    icepin_error error;
    icepin_table_close(sweep->table);
    assert_ok(icepin_table_refresh(named, &error));
    assert_ok(icepin_table_open(sweep->context, icepin_table_metadata_location(named), NULL,
                                &sweep->table, &error));
}

static void create_index(Sweep *sweep) {
    icepin_error error;
    const Shape *shape = sweep->shape;
    const icepin_property properties[] = {{"icepin.leaf-entries", "12"},
                                          {"icepin.page-entries", "6"},
                                          {"icepin.fold-percent", "100"}};
    icepin_index_create_options options = {
        sizeof options,   shape->keys, shape->keys[1] ? 2 : 1, &shape->included, !!shape->included,
        shape->transform, properties,  COUNT_OF(properties)};
    options.type = shape->type;
    assert_ok(icepin_index_create(sweep->table, "it", &options, &error));
}

/* The index lags by a file at least, so that a refresh has entries to merge. */
static void write_history(Sweep *sweep, icepin_table *named) {
    icepin_error error;
    append_file(sweep, named, 0);
    append_file(sweep, named, 1);
    if (sweep->shape->has_layer)
        delete_rows(named, "id in (10, 29)");
    catch_up(sweep, named);
    create_index(sweep);
    append_file(sweep, named, 2);
    if (sweep->shape->has_layer) {
        catch_up(sweep, named);
        assert_ok(refresh(sweep, ICEPIN_REFRESH_AUTOMATIC, NULL, &error));
        append_file(sweep, named, 3);
        delete_rows(named, "id in (20, 24)");
    }
    catch_up(sweep, named);
}

static void sweep_open(Sweep *sweep) {
    icepin_error error;
    icepin_storage storage = {sizeof storage, &sweep->disk, disk_stat,    disk_list,
                              disk_open,      disk_read,    disk_close,   disk_create,
                              disk_write,     disk_finish,  disk_abandon, disk_remove};
    icepin_context_options options = {sizeof options, .storage = &storage, .threads = 1,
                                      .callback_state = sweep, .warn = count_warning};
    for (size_t row = 0; row < ALL_ROWS; row++)
        (void)snprintf(sweep->names[row], sizeof *sweep->names, "k%02u",
                       (unsigned)id_of(row) % 100 / 2);
    assert_ok(icepin_context_open(&options, &sweep->context, &error));
    icepin_catalog *catalog;
    icepin_table *named;
    struct ArrowArrayStream rows = stream_of(sweep, fields, count_fields(sweep->shape), 0, 0);
    icepin_table_create_options creation = {sizeof creation, .rows = &rows, .location = TABLE};
    assert_ok(icepin_catalog_open(sweep->context, "memory:", NULL, &catalog, &error));
    assert_ok(icepin_namespace_create(catalog, "shop", NULL, 0, &error));
    assert_ok(icepin_table_create(catalog, "shop.things", &creation, NULL, &error));
    rows.release(&rows);
    assert_ok(icepin_table_open(sweep->context, "shop.things",
                                &(icepin_table_options){sizeof(icepin_table_options), catalog},
                                &named, &error));
    write_history(sweep, named);
    icepin_table_close(named);
    icepin_catalog_close(catalog);
    sweep->sound_writes = sweep->disk.count;
    for (Query query = 0; query < QUERY_KINDS; query++) {
        assert_ok(ask(sweep, query, (icepin_scan_options){.no_index = true}, &sweep->truths[query],
                      &error));
        assert_in_range(sweep->truths[query].count, FILE_ROWS, 2 * ALL_ROWS);
    }
}

/* Without damage the index answers all, and both kinds of refresh merge old entries. */
static void check_sound(Sweep *sweep) {
    icepin_error error;
    icepin_refresh_report report = ICEPIN_REFRESH_REPORT_INIT;
    assert_int_equal(check_queries(sweep), QUERY_KINDS);
    assert_ok(icepin_index_verify(sweep->table, "it", NULL, &error));
    assert_ok(refresh(sweep, ICEPIN_REFRESH_FOLD, &report, &error));
    assert_int_equal(report.outcome, ICEPIN_REFRESH_FOLDED);
    assert_true(report.leaves_written > 0);
    disk_rewind(&sweep->disk, sweep->sound_writes);
    assert_ok(refresh(sweep, ICEPIN_REFRESH_AUTOMATIC, &report, &error));
    assert_int_equal(report.layers_merged, sweep->shape->has_layer);
    disk_rewind(&sweep->disk, sweep->sound_writes);
}

static bool is_metadata(const char *path) {
    return text_ends_with(path, ".metadata.json");
}

/* The last write on the disk has damaged `path`. Each damage meets a query and a verification, and
 * some meet all else. */
static void check_damage(Sweep *sweep, const char *path) {
    enum { THOROUGH_SHARE = 16, REPAIRED_SHARE = 128 };
    icepin_error error;
    uint64_t draw = random_next(&sweep->seed);
    cache_forget(&sweep->context->cache);
    check_query(sweep, (Query)(random_next(&sweep->seed) % QUERY_KINDS), "it");
    if (icepin_index_verify(sweep->table, "it", NULL, &error) == ICEPIN_OK ||
        !strstr(error.message, path))
        fail_msg("%s: verify does not name the file", sweep->damage);
    if (draw % THOROUGH_SHARE != 0)
        return;
    check_queries(sweep);
    bool folds = !sweep->shape->has_layer || random_next(&sweep->seed) % 2;
    if (refresh(sweep, folds ? ICEPIN_REFRESH_FOLD : ICEPIN_REFRESH_AUTOMATIC, NULL, &error) ==
        ICEPIN_OK)
        check_queries(sweep);
    if (draw % REPAIRED_SHARE == 0) {
        assert_ok(refresh(sweep, ICEPIN_REFRESH_FULL, NULL, &error));
        assert_ok(icepin_index_verify(sweep->table, "it", NULL, &error));
        assert_int_equal(check_queries(sweep), QUERY_KINDS);
    }
}

/* Much of the metadata decides no row, so damage to it may go unnoticed. */
static void check_metadata_damage(Sweep *sweep) {
    icepin_error error;
    cache_forget(&sweep->context->cache);
    check_query(sweep, QUERY_COVERED_LOOKUP, "it");
    if (random_next(&sweep->seed) % 4 == 0 &&
        refresh(sweep, ICEPIN_REFRESH_FOLD, NULL, &error) == ICEPIN_OK)
        check_query(sweep, QUERY_RANGE, "it");
}

static void try_damage(Sweep *sweep, const char *path, const char *kind, size_t place) {
    (void)snprintf(sweep->damage, sizeof sweep->damage, "%s, %s %zu", path_name(path), kind, place);
    if (random_next(&sweep->seed) % (SAMPLE * sweep->shape->sample) == 0) {
        sweep->damages++;
        if (is_metadata(path))
            check_metadata_damage(sweep);
        else
            check_damage(sweep, path);
    }
    disk_rewind(&sweep->disk, sweep->sound_writes);
}

static bool is_of_index(Sweep *sweep, const Write *write) {
    return name_under(&sweep->disk, write, TABLE "/_index") && write->content.size > 0;
}

/* Most are of one bit, and many of a low one, which leaves a number plausible. */
static uint8_t draw_flip(Sweep *sweep, const char *path) {
    static const uint8_t flips[] = {1, 2, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 3, 6, 0x55, 0xFF};
    return flips[random_next(&sweep->seed) % (is_metadata(path) ? 4 : COUNT_OF(flips))];
}

static void damage_file(Sweep *sweep, const Write *file) {
    enum { CUT_STEP = 61, TAIL_SIZE = 12 };
    Disk *disk = &sweep->disk;
    Slice content = buffer_slice(&file->content);
    for (size_t i = 0; i < content.size; i++) {
        disk_put(disk, file->path, content)->content.data[i] ^= draw_flip(sweep, file->path);
        try_damage(sweep, file->path, "flipped at", i);
    }
    for (size_t size = 0; size < content.size; size++) {
        if (size % CUT_STEP != 0 && size + TAIL_SIZE < content.size)
            continue;
        disk_put(disk, file->path, (Slice){content.data, size});
        try_damage(sweep, file->path, "cut to", size);
    }
    disk_put(disk, file->path, (Slice){0})->removes = true;
    try_damage(sweep, file->path, "removed", 0);
    for (size_t i = 0; i < sweep->sound_writes; i++) {
        if (&disk->log[i] == file || !is_of_index(sweep, &disk->log[i]))
            continue;
        disk_put(disk, file->path, buffer_slice(&disk->log[i].content));
        try_damage(sweep, file->path, "swapped for write", i);
    }
}

/* A coverage file does not depend on the keys, so one shape stands for all. */
static bool is_swept(Sweep *sweep, const Write *write) {
    return is_of_index(sweep, write) &&
           (sweep->shape->has_layer || !text_starts_with(path_name(write->path), "coverage-"));
}

static void sweep_shape(const Shape *shape) {
    static Sweep sweep;
    sweep = (Sweep){shape, .seed = 14};
    sweep_open(&sweep);
    check_sound(&sweep);
    for (size_t i = 0; i < sweep.sound_writes; i++)
        if (is_swept(&sweep, &sweep.disk.log[i]))
            damage_file(&sweep, &sweep.disk.log[i]);
    print_message("%zu damages\n", sweep.damages);
    assert_true(sweep.damages > 4000 / SAMPLE / shape->sample);
    icepin_table_close(sweep.table);
    icepin_context_close(sweep.context);
    disk_rewind(&sweep.disk, 0);
}

static void an_integer_key_with_a_layer_and_deletes(void **state) {
    (void)state;
    sweep_shape(&(Shape){{"id"}, .range = "id >= 5 and id < 44", .has_layer = true, .sample = 1});
}

static void a_string_key_with_an_included_column(void **state) {
    (void)state;
    sweep_shape(&(Shape){{"name"}, "score", .range = "name > 'k02' and name < 'k22'", .sample = 1});
}

static void buckets(void **state) {
    (void)state;
    sweep_shape(
        &(Shape){{"id"},
                 .transform = "bucket[5]",
                 .range = "id in (0, 1, 2, 4, 5, 6, 9, 10, 11, 15, 19, 20, 24, 29, 30, 34, 39, 44)",
                 .sample = 1});
}

static void a_hilbert_curve(void **state) {
    (void)state;
    sweep_shape(&(Shape){{"id", "score"}, NULL, "hilbert", "id >= 5 and score < 6", .sample = 4});
}

static void words_with_a_layer_and_deletes(void **state) {
    (void)state;
    sweep_shape(&(Shape){{"name"},
                         .range = "match(name, 'k0* OR k1* -k11')",
                         .has_layer = true,
                         .sample = 2,
                         .type = "term",
                         .search = "k01 k03 k05 k08 k10 k12 k15 k17 k20 k23"});
}

static void ngrams(void **state) {
    (void)state;
    sweep_shape(&(Shape){
        {"name"},
        .transform = "ngrams",
        .range =
            "name like '%k01%' or name like '%k04' or name like 'k09%' or name ilike '%K10%' or "
            "name like '%k12%' or name like '%k14%' or name like '%k16%' or name like '%k19%' or "
            "name like '%k21%' or name like '%k23%' or name like '%k00%'",
        .sample = 2,
        .type = "term"});
}

static void vectors_with_a_layer_and_deletes(void **state) {
    (void)state;
    sweep_shape(&(Shape){
        {"place"}, .range = "score < 4", .has_layer = true, .sample = 2, .type = "vector"});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_integer_key_with_a_layer_and_deletes),
                                       cmocka_unit_test(a_string_key_with_an_included_column),
                                       cmocka_unit_test(buckets),
                                       cmocka_unit_test(a_hilbert_curve),
                                       cmocka_unit_test(words_with_a_layer_and_deletes),
                                       cmocka_unit_test(ngrams),
                                       cmocka_unit_test(vectors_with_a_layer_and_deletes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
