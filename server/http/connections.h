/* Holds connections to their number and their time. A client that sends or reads a byte now and
 * then would satisfy any timeout on silence, so each phase has a deadline, which a thread enforces.
 */
#ifndef ICEPIN_SERVER_HTTP_CONNECTIONS_H
#define ICEPIN_SERVER_HTTP_CONNECTIONS_H

#include <stdatomic.h>

#include "server/runtime/options.h"
#include "server/runtime/thread.h"

typedef enum ConnectionPhase {
    PHASE_IDLE,
    PHASE_RECEIVING,
    PHASE_WORKING,
    PHASE_SENDING
} ConnectionPhase;

typedef struct Connection {
    int socket;
    bool is_excess; /* It is kept just long enough to be told so. */
    _Atomic ConnectionPhase phase;
    _Atomic double deadline;
    struct Connection *next;
    struct Connection **link; /* What points to it. */
} Connection;

/* A zeroed one is stopped. */
typedef struct Connections {
    const ServerOptions *options;
    const char *timeout_json; /* The body of the 408. */
    pthread_mutex_t mutex;
    Connection *first;
    atomic_size_t count; /* Without the excess. */
    Timer watchdog;
} Connections;

MUST_CHECK icepin_status connections_start(Connections *all, const ServerOptions *options,
                                           const char *timeout_json, icepin_error *error);

/* The socket stays open until the connection is removed. */
void connections_add(Connections *all, Connection *connection, int socket);
void connections_remove(Connections *all, Connection *connection);

/* Returns false if the connection has been cut. */
bool connection_enter(const Connections *all, Connection *connection, ConnectionPhase phase,
                      double now);

/* Sends a last answer while the request still arrives, which libmicrohttpd cannot. Not for TLS. */
void connection_interrupt(const Connection *connection, unsigned code, const char *json);

/* Waits until all are idle, for as long as the timeout. */
void connections_drain(Connections *all);

void connections_stop(Connections *all);

#endif
