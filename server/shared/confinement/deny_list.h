/* server/shared/confinement keeps clients that may write from what is not theirs, though it lies in
 * an allowed folder: the files of the tables that are not shown, and the server's own.
 *
 * The library asks the deny list before it touches any file, so the list holds whatever a request
 * or a file names. admission.h also refuses a request beforehand, so that no other program is
 * misled by what it would have committed. A thread updates the list from the hidden tables at
 * intervals, and before each write. */
#ifndef ICEPIN_SERVER_SHARED_CONFINEMENT_DENY_LIST_H
#define ICEPIN_SERVER_SHARED_CONFINEMENT_DENY_LIST_H

#include "server/runtime/thread.h"
#include "server/shared/confinement/hidden_tables.h"

/* A zeroed one is stopped, and denies nothing. A process has at most one that is started. */
typedef struct DenyList {
    const ServerOptions *options;
    Timer updater;       /* It runs only if tables may be hidden. */
    HiddenTables hidden; /* The updater's own. */

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t updated;
    PathSet *paths;
    double last_update; /* When it started. */
    bool has_failed;
    json_t *checked; /* See deny_list_borrow_checked. */
} DenyList;

MUST_CHECK icepin_status deny_list_start(DenyList *list, const ServerOptions *options,
                                         icepin_error *error);
void deny_list_stop(DenyList *list);

/* Waits until it covers the tables that are hidden now, and gives whether it does. */
bool deny_list_await(DenyList *list, double deadline);

/* Whether `target` is denied, or with `or_above` is a folder above something that is. */
bool deny_list_has(DenyList *list, ReferenceKind kind, const char *target, bool or_above);

/* The library's question, which is put to the list that is started, if there is one. */
bool deny_list_may_touch(const char *canonical_path, bool changes);

/* The set of the manifests in which commits were found to name nothing that is denied, which spares
 * the next commit most of its reading. It is the caller's to give back, or to end. NULL if memory
 * runs out. */
json_t *deny_list_borrow_checked(DenyList *list);
void deny_list_return_checked(DenyList *list, json_t *checked);

/* Lets this thread read what is denied, as a drop must to tell whose a file is. What is read must
 * not reach a client. */
void deny_list_bypass_for_reads(bool may_read);

#endif
