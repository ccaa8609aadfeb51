#include "server/shared/tables/open_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/shared/service.h"
#include "server/shared/tables/row_json.h"

enum { MOST_FORMS = 64, MOST_LOOKUPS = 32 };
static const uint64_t MOST_ROWS = 1000;

typedef struct Prepared {
    icepin_lookup *lookup;
    RowText text;
    double last_used;
    struct Prepared *next;
} Prepared;

/* Questions that differ only in their key. */
typedef struct Form {
    Question question; /* The first, in memory that follows the form. */
    Prepared *idle;    /* The last to be used comes first. */
    size_t count;      /* With those at work. Without any the form may go. */
    struct Form *next;
} Form;

static icepin_status note_pointer(void *pointers, const icepin_index_entry *index,
                                  icepin_error *error) {
    text_put_word(pointers, index->name);
    text_put_word(pointers, index->metadata_location);
    return text_status(pointers, error);
}

/* A prepared lookup would not find a key that is new in a file that was written again. Files that
 * cannot be read are left for the requests that need them to fail on. */
static icepin_status note_imports(View *view, icepin_error *error) {
    uint64_t stamp;
    icepin_status status = icepin_table_import_stamp(view->table, &stamp, error);
    text_put(&view->pointers, &stamp, sizeof stamp);
    return is_unreadable(status) ? ICEPIN_OK : status;
}

static icepin_status read_state(View *view, const char *name, icepin_error *error) {
    int64_t id;
    TRY(server_open_table(view->server, name, &view->table, error));
    if (icepin_table_snapshot_id(view->table, &id))
        (void)snprintf(view->snapshot, sizeof view->snapshot, "\"%" PRId64 "\"", id);
    text_put_word(&view->pointers, icepin_table_metadata_location(view->table));
    TRY(icepin_index_list(view->table, note_pointer, &view->pointers, error));
    TRY(note_imports(view, error));
    return text_status(&view->pointers, error);
}

icepin_status view_open(const Server *server, const char *name, View **out, icepin_error *error) {
    View *view = malloc(sizeof *view);
    *out = NULL;
    if (!view)
        return OUT_OF_MEMORY(error);
    *view = (View){1, server, .snapshot = "null", .mutex = PTHREAD_MUTEX_INITIALIZER,
                   .returned = PTHREAD_COND_INITIALIZER};
    icepin_status status = read_state(view, name, error);
    if (status == ICEPIN_OK)
        *out = view;
    else
        view_release(view);
    return status;
}

void view_release(View *view) {
    if (!view || --view->references > 0)
        return;
    view_trim(view, HUGE_VAL);
    icepin_table_close(view->table);
    text_free(&view->pointers);
    free(view);
}

static void close_prepared(Prepared *prepared) {
    for (Prepared *next; prepared; prepared = next) {
        next = prepared->next;
        row_text_close(&prepared->text);
        icepin_lookup_close(prepared->lookup);
        free(prepared);
    }
}

/* `*out` is the caller's even after a failure. */
static icepin_status prepare(const View *view, icepin_lookup_options options, Prepared **out,
                             icepin_error *error) {
    const ServerOptions *settings = &view->server->options;
    if (!(*out = calloc(1, sizeof **out)))
        return OUT_OF_MEMORY(error);
    options.max_scan_bytes = &settings->max_scan_bytes;
    options.max_rows = &MOST_ROWS;
    TRY(icepin_lookup_prepare(view->table, &options, &(*out)->lookup, error));
    return row_text_open(&(*out)->text, settings->context, icepin_lookup_schema((*out)->lookup),
                         error);
}

static bool same_words(const char *const *a, const char *const *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] && b[i] ? strcmp(a[i], b[i]) != 0 : a[i] != b[i])
            return false;
    return true;
}

static Form *find_form(const View *view, const icepin_lookup_options *asked) {
    for (Form *form = view->forms; form; form = form->next) {
        const icepin_lookup_options *own = &form->question.options;
        if (own->key_column_count == asked->key_column_count &&
            own->column_count == asked->column_count &&
            same_words(own->key_columns, asked->key_columns, own->key_column_count) &&
            same_words(own->columns, asked->columns, own->column_count) &&
            same_words(&own->index, &asked->index, 1))
            return form;
    }
    return NULL;
}

static size_t size_of_words(const char *const *words, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += words[i] ? strlen(words[i]) + 1 : 0;
    return size;
}

static void copy_words(const char *const *words, size_t count, const char **out, char **room) {
    for (size_t i = 0; i < count; i++) {
        out[i] = words[i] ? *room : NULL;
        *room = words[i] ? stpcpy(*room, words[i]) + 1 : *room;
    }
}

/* NULL if memory runs out. */
static Form *add_form(View *view, const Question *question) {
    icepin_lookup_options options = question->options;
    size_t keys = options.key_column_count, columns = options.column_count,
           size = size_of_words(options.key_columns, keys) +
                  size_of_words(options.columns, columns) + size_of_words(&options.index, 1);
    for (size_t i = 0; i < keys; i++)
        size += size_of_words(&question->key[i].as.bytes.data, 1);
    Form *form = malloc(sizeof *form + keys * sizeof(icepin_value) +
                        (keys + columns) * sizeof(char *) + size);
    if (!form)
        return NULL;
    icepin_value *key = (icepin_value *)(form + 1);
    const char **names = (const char **)(key + keys);
    char *room = (char *)(names + keys + columns);
    copy_words(options.key_columns, keys, names, &room);
    copy_words(options.columns, columns, names + keys, &room);
    copy_words(&question->options.index, 1, &options.index, &room);
    for (size_t i = 0; i < keys; i++) {
        key[i] = question->key[i];
        copy_words(&question->key[i].as.bytes.data, 1, &key[i].as.bytes.data, &room);
    }
    options.key_columns = names;
    options.columns = columns > 0 ? names + keys : NULL;
    *form = (Form){{options, key}, .next = view->forms};
    view->form_count++;
    return view->forms = form;
}

/* Takes an idle lookup of the question's form, or else the right to prepare one. */
static icepin_status take(View *view, const Question *question, Form **form, Prepared **out,
                          icepin_error *error) {
    pthread_mutex_lock(&view->mutex);
    while ((*form = find_form(view, &question->options)) && !(*form)->idle &&
           (*form)->count == MOST_LOOKUPS)
        pthread_cond_wait(&view->returned, &view->mutex);
    if (!*form && view->form_count < MOST_FORMS)
        *form = add_form(view, question);
    *out = *form ? (*form)->idle : NULL;
    if (*out) {
        (*form)->idle = (*out)->next;
        (*out)->next = NULL;
    } else if (*form) {
        (*form)->count++;
    }
    pthread_mutex_unlock(&view->mutex);
    return *form ? ICEPIN_OK : FAIL(error, ICEPIN_SCAN_LIMIT, "no lookup can be prepared");
}

/* With the mutex held. */
static void drop_empty_forms(View *view) {
    for (Form **link = &view->forms, *form; (form = *link);) {
        if (form->count > 0) {
            link = &form->next;
            continue;
        }
        *link = form->next;
        view->form_count--;
        free(form);
    }
}

/* With NULL it gives back just the right. */
static void give_back(View *view, Form *form, Prepared *prepared, double now) {
    pthread_mutex_lock(&view->mutex);
    if (prepared) {
        prepared->last_used = now;
        prepared->next = form->idle;
        form->idle = prepared;
    } else {
        form->count--;
        drop_empty_forms(view);
    }
    pthread_cond_broadcast(&view->returned);
    pthread_mutex_unlock(&view->mutex);
}

static icepin_status spell(const View *view, Prepared *prepared, const struct ArrowArray *rows,
                           Text *out, icepin_error *error) {
    row_text_start(&prepared->text, view->snapshot, out);
    TRY(row_text_add(&prepared->text, rows, error));
    row_text_end(&prepared->text);
    return ICEPIN_OK;
}

/* One that has given up its index, perhaps for a passing failure, is better prepared anew. */
static bool is_worth_keeping(const Prepared *prepared, icepin_status status) {
    icepin_stats stats = {sizeof stats};
    if (status != ICEPIN_SCAN_LIMIT)
        return status == ICEPIN_OK || status == ICEPIN_INVALID_ARGUMENT;
    icepin_lookup_stats(prepared->lookup, &stats);
    return stats.index != NULL;
}

icepin_status view_answer(View *view, const Question *question, double now, Text *out,
                          icepin_error *error) {
    const struct ArrowArray *rows;
    Prepared *prepared;
    Form *form;
    TRY(take(view, question, &form, &prepared, error));
    icepin_status status =
        prepared ? ICEPIN_OK : prepare(view, question->options, &prepared, error);
    bool is_sound = status == ICEPIN_OK;
    if (is_sound)
        status = icepin_lookup_run(prepared->lookup, question->key, 1, &rows, error);
    if (status == ICEPIN_OK)
        is_sound = (status = spell(view, prepared, rows, out, error)) == ICEPIN_OK;
    is_sound = is_sound && is_worth_keeping(prepared, status);
    give_back(view, form, is_sound ? prepared : NULL, now);
    if (!is_sound)
        close_prepared(prepared);
    return status;
}

/* A form that the new schema or indexes do not allow is left for a request to fail on. */
static void fill_form(View *view, Form *form, size_t count, double last_used) {
    const struct ArrowArray *rows;
    icepin_error error;
    for (; form->count < count; form->count++) {
        Prepared *prepared;
        if (prepare(view, form->question.options, &prepared, &error) != ICEPIN_OK ||
            icepin_lookup_run(prepared->lookup, form->question.key, 1, &rows, &error) ==
                ICEPIN_CANCELLED) {
            close_prepared(prepared);
            return;
        }
        give_back(view, form, prepared, last_used);
    }
}

void view_inherit(View *view, View *old) {
    struct {
        Form *form;
        size_t count;
        double last_used;
    } wanted[MOST_FORMS];
    size_t count = 0;
    pthread_mutex_lock(&old->mutex);
    for (const Form *it = old->forms; it; it = it->next, count++) {
        wanted[count].form = add_form(view, &it->question);
        wanted[count].count = it->count;
        wanted[count].last_used = clock_now();
        for (const Prepared *idle = it->idle; idle; idle = idle->next)
            wanted[count].last_used = idle->last_used;
    }
    pthread_mutex_unlock(&old->mutex);
    for (size_t i = 0; i < count; i++)
        if (wanted[i].form)
            fill_form(view, wanted[i].form, wanted[i].count, wanted[i].last_used);
    drop_empty_forms(view);
}

void view_trim(View *view, double time) {
    Prepared *stale = NULL;
    pthread_mutex_lock(&view->mutex);
    for (Form *form = view->forms; form; form = form->next) {
        for (Prepared **link = &form->idle, *prepared; (prepared = *link);) {
            if (prepared->last_used >= time) {
                link = &prepared->next;
                continue;
            }
            *link = prepared->next;
            prepared->next = stale;
            stale = prepared;
            form->count--;
        }
    }
    drop_empty_forms(view);
    pthread_mutex_unlock(&view->mutex);
    close_prepared(stale);
}
