#include "server/http/connections.h"

#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/buffer.h"

static const double WATCH_SECONDS = 0.25, EXCESS_SECONDS = 1, CUT = -1;
enum { DRAIN_STEP_MICROS = 10000 };

void connection_interrupt(const Connection *connection, unsigned code, const char *json) {
    Buffer answer = {&system_allocator};
    buffer_put_format(&answer,
                      "HTTP/1.1 %u \r\nConnection: close\r\n"
                      "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                      code, strlen(json), json);
    (void)send(connection->socket, answer.data, answer.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(connection->socket, SHUT_WR);
    buffer_free(&answer);
}

static void cut_overdue(void *state) {
    Connections *all = state;
    double now = clock_seconds();
    pthread_mutex_lock(&all->mutex);
    for (Connection *it = all->first; it; it = it->next) {
        double deadline = it->deadline;
        if (deadline < 0 || deadline > now ||
            !atomic_compare_exchange_strong(&it->deadline, &deadline, CUT))
            continue;
        if (it->phase == PHASE_RECEIVING && !all->options->tls_key)
            connection_interrupt(it, 408, all->timeout_json);
        shutdown(it->socket, SHUT_RDWR);
    }
    pthread_mutex_unlock(&all->mutex);
}

icepin_status connections_start(Connections *all, const ServerOptions *options,
                                const char *timeout_json, icepin_error *error) {
    *all = (Connections){options, timeout_json, PTHREAD_MUTEX_INITIALIZER,
                         .watchdog = {cut_overdue, all, WATCH_SECONDS}};
    return timer_start(&all->watchdog, error);
}

bool connection_enter(const Connections *all, Connection *connection, ConnectionPhase phase,
                      double now) {
    double allowed = connection->is_excess ? EXCESS_SECONDS : all->options->timeout_seconds,
           deadline = connection->deadline;
    if (deadline < 0 ||
        !atomic_compare_exchange_strong(&connection->deadline, &deadline,
                                        phase == PHASE_WORKING ? HUGE_VAL : now + allowed))
        return false;
    connection->phase = phase;
    return true;
}

void connections_add(Connections *all, Connection *connection, int socket) {
    pthread_mutex_lock(&all->mutex);
    *connection = (Connection){socket, all->count >= all->options->max_connections,
                               .next = all->first, .link = &all->first};
    connection_enter(all, connection, PHASE_IDLE, clock_seconds());
    if (all->first)
        all->first->link = &connection->next;
    all->first = connection;
    all->count += !connection->is_excess;
    pthread_mutex_unlock(&all->mutex);
}

void connections_remove(Connections *all, Connection *connection) {
    pthread_mutex_lock(&all->mutex);
    *connection->link = connection->next;
    if (connection->next)
        connection->next->link = connection->link;
    all->count -= !connection->is_excess;
    pthread_mutex_unlock(&all->mutex);
}

static bool are_idle(Connections *all) {
    bool idle = true;
    pthread_mutex_lock(&all->mutex);
    for (const Connection *it = all->first; it; it = it->next)
        idle = idle && it->phase == PHASE_IDLE;
    pthread_mutex_unlock(&all->mutex);
    return idle;
}

void connections_drain(Connections *all) {
    double end = clock_seconds() + all->options->timeout_seconds;
    while (!are_idle(all) && clock_seconds() < end)
        usleep(DRAIN_STEP_MICROS);
}

void connections_stop(Connections *all) {
    timer_stop(&all->watchdog);
}
