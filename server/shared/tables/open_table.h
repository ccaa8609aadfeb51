/* A view is one state of a table and its indexes, with the lookups that are prepared for it. It
 * never moves on: a successor takes its place, and it ends with its last request. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_OPEN_TABLE_H
#define ICEPIN_SERVER_SHARED_TABLES_OPEN_TABLE_H

#include <pthread.h>
#include <stdatomic.h>

#include "server/runtime/base.h"
#include "server/server.h"

typedef struct View {
    atomic_size_t references;
    const Server *server;
    icepin_table *table;
    char snapshot[24]; /* Its ID in JSON. */
    Text pointers; /* The metadata files of the table and its indexes, and its imports' stamp. */

    pthread_mutex_t mutex; /* Guards the forms and their lookups. */
    pthread_cond_t returned;
    struct Form *forms;
    size_t form_count;
} View;

MUST_CHECK icepin_status view_open(const Server *server, const char *name, View **out,
                                   icepin_error *error);

static inline View *view_retain(View *view) {
    view->references++;
    return view;
}

/* `view` may be NULL. */
void view_release(View *view);

/* The rows of one key. */
typedef struct Question {
    icepin_lookup_options options;
    const icepin_value *key; /* Text. */
} Question;

/* Appends the answer. ICEPIN_SCAN_LIMIT also stands for one that calls for a scan, since it is too
 * long to hold, or since the view has no room for another form of question. */
MUST_CHECK icepin_status view_answer(View *view, const Question *question, double now, Text *out,
                                     icepin_error *error);

/* Prepares and tries the lookups that `old` has, so that no request has to. No other thread may
 * see `view` yet. */
void view_inherit(View *view, View *old);

/* Closes the lookups that were last used before `time`. */
void view_trim(View *view, double time);

#endif
