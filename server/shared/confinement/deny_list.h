/* Keeps clients that may write from what is not theirs, though it lies in an allowed folder: the
 * files of the tables that are not shown, and the server's own.
 *
 * The library asks the fence before it touches any file, so it holds whatever a request or a file
 * names. admission.h also refuses a request beforehand, so that no other program is misled by what
 * it would have committed. A thread surveys the hidden tables at intervals, and before each write.
 */
#ifndef ICEPIN_SERVER_SHARED_CONFINEMENT_DENY_LIST_H
#define ICEPIN_SERVER_SHARED_CONFINEMENT_DENY_LIST_H

#include "server/runtime/thread.h"
#include "server/shared/confinement/hidden_tables.h"

/* A zeroed one is stopped, and keeps nothing out. */
typedef struct Fence {
    Server *server;
    Ticker surveyor; /* It runs only if tables may be hidden. */
    Census census;   /* The surveyor's own. */

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t surveyed;
    Places *places;
    double last_survey; /* When it started. */
    bool has_failed;
    json_t *admitted; /* See fence_borrow_admitted. */
} Fence;

MUST_CHECK icepin_status fence_start(Fence *fence, Server *server, icepin_error *error);
void fence_stop(Fence *fence);

/* Waits until it stands around the tables that are hidden now, and gives whether it does. */
bool fence_await(Fence *fence, double deadline);

/* Whether a place is behind it, or with `or_above` holds one that is. */
bool fence_keeps(Fence *fence, PlaceKind kind, const char *place, bool or_above);

/* The set of the manifests in which commits were found to name nothing behind it, which spares the
 * next commit most of its reading. It is the caller's to give back, or to end. NULL if memory runs
 * out. */
json_t *fence_borrow_admitted(Fence *fence);
void fence_return_admitted(Fence *fence, json_t *admitted);

/* Lets this thread read behind it, as a drop must to tell whose a file is. What is read must not
 * reach a client. */
void fence_let_read(bool may_read);

#endif
