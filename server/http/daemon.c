#include "server/http/daemon.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/http/auth.h"
#include "server/http/exchange.h"
#include "server/runtime/log.h"

#define LIBRARY "libmicrohttpd.so.12"
#define FUNCTIONS(each)                                                                            \
    each(start_daemon) each(quiesce_daemon) each(stop_daemon) each(get_connection_info)            \
        each(get_connection_values) each(create_response_from_buffer)                              \
            each(create_response_from_callback) each(add_response_header) each(queue_response)     \
                each(destroy_response)
#define MEMBER(name) __typeof__(MHD_##name) *(name);
#define NAME(name) "MHD_" #name,

enum { MOST_EXCESS = 64, CHUNK_BYTES = 64 << 10 };

static struct { FUNCTIONS(MEMBER) } mhd;

/* The socket that has stopped listening. The library may use it until it has stopped too. */
static int quiet_socket = -1;

typedef struct Peer {
    Daemon *daemon;
    Connection connection;
    HttpRequest request;
    bool has_headers;
    bool was_interrupted; /* It has had its answer. */
} Peer;

static icepin_status load_library(icepin_error *error) {
    static const char *const names[] = {FUNCTIONS(NAME)};
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL), *functions[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!library || !(functions[i] = dlsym(library, names[i])))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "the server needs the library " LIBRARY "; install it: %s", dlerror());
    memcpy(&mhd, functions, sizeof mhd);
    return ICEPIN_OK;
}

static void on_connection(void *state, struct MHD_Connection *link, void **context,
                          enum MHD_ConnectionNotificationCode event) {
    Daemon *daemon = state;
    Peer *peer = *context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED && (peer = *context = calloc(1, sizeof *peer))) {
        peer->daemon = daemon;
        peer->request =
            (HttpRequest){daemon->options, daemon->router, &daemon->budgets, daemon->service};
        exchange_init(&peer->request);
        connections_add(
            &daemon->connections, &peer->connection,
            mhd.get_connection_info(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else if (peer) {
        connections_remove(&daemon->connections, &peer->connection);
        exchange_free(&peer->request);
        free(peer);
    }
}

/* Only here is the target seen before it is decoded, while %2F still differs from a slash. */
static void *on_target(void *state, const char *target, struct MHD_Connection *link) {
    Daemon *daemon = state;
    Peer *peer = mhd.get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!peer)
        return NULL;
    exchange_start(&peer->request, target ? target : "");
    peer->has_headers = false;
    connection_enter(&daemon->connections, &peer->connection, PHASE_RECEIVING,
                     peer->request.started);
    return peer;
}

static size_t leave_encoded(void *state, struct MHD_Connection *link, char *text) {
    (void)state, (void)link;
    return strlen(text);
}

static enum MHD_Result note_header(void *state, enum MHD_ValueKind kind, const char *name,
                                   const char *value) {
    (void)kind;
    HttpRequest *request = state;
    request->headers[request->header_count++] = (icepin_property){name, value ? value : ""};
    return MHD_YES;
}

/* The texts are the library's, which keeps them until the request has ended. */
static icepin_status take_headers(HttpRequest *request, struct MHD_Connection *link) {
    int count = mhd.get_connection_values(link, MHD_HEADER_KIND, NULL, NULL);
    TRY(REQUEST_NEW(request, request->headers, (size_t)MAX(count, 0)));
    mhd.get_connection_values(link, MHD_HEADER_KIND, note_header, request);
    return ICEPIN_OK;
}

static ssize_t read_stream(void *state, uint64_t position, char *out, size_t size) {
    (void)position;
    HttpRequest *request = state;
    size_t count;
    if (exchange_read_reply(request, out, size, &count) != ICEPIN_OK) {
        log_failure(request->options, "finish an answer to", request->route->name, &request->error);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    return count > 0 ? (ssize_t)count : MHD_CONTENT_READER_END_OF_STREAM;
}

static void add_headers(struct MHD_Response *response, const Reply *reply) {
    for (size_t i = 0; i < reply->header_count; i++)
        mhd.add_response_header(response, reply->headers[i].key, reply->headers[i].value);
    if (!reply->content_type)
        return;
    if (reply->code != MHD_HTTP_NO_CONTENT)
        mhd.add_response_header(response, "Content-Type", reply->content_type);
    if (reply->code == MHD_HTTP_UNAUTHORIZED)
        mhd.add_response_header(response, "WWW-Authenticate", "Bearer");
    if (reply->code == MHD_HTTP_TOO_MANY_REQUESTS)
        mhd.add_response_header(response, "Retry-After", "1");
}

/* The reply stays as it is until the request has ended. */
static enum MHD_Result send_reply(Peer *peer, struct MHD_Connection *link) {
    HttpRequest *request = &peer->request;
    Reply *reply = &request->reply;
    if (request->status != ICEPIN_OK)
        router_write_failure(request);
    struct MHD_Response *response =
        reply->stream.next ? mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_BYTES,
                                                               read_stream, request, NULL)
                           : mhd.create_response_from_buffer(reply->text.size, reply->text.data,
                                                             MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    add_headers(response, reply);
    if (peer->daemon->is_draining)
        mhd.add_response_header(response, "Connection", "close");
    connection_enter(&peer->daemon->connections, &peer->connection, PHASE_SENDING, clock_seconds());
    enum MHD_Result result = mhd.queue_response(link, reply->code, response);
    mhd.destroy_response(response);
    return result;
}

/* Most refusals wait until the body has passed, since an early answer ends the connection. */
static enum MHD_Result on_headers(Peer *peer, struct MHD_Connection *link, const char *method) {
    HttpRequest *request = &peer->request;
    peer->has_headers = true;
    if (take_headers(request, link) != ICEPIN_OK)
        return MHD_NO;
    request->is_forwarded = auth_is_forwarded(request);
    icepin_status routed = router_find(request, method);
    request->status = auth_check_load(request, peer->connection.is_excess);
    if (request->status != ICEPIN_OK)
        return send_reply(peer, link);
    icepin_status admitted = auth_check_access(request);
    request->status = admitted != ICEPIN_OK ? admitted : routed;
    return MHD_YES;
}

/* A body in chunks tells its size only as it comes, and may never end. */
static void on_body(Peer *peer, const char *data, size_t size) {
    HttpRequest *request = &peer->request;
    if (request->status != ICEPIN_OK)
        return;
    request->status = body_take(request, data, size);
    if (request->status == ICEPIN_OK)
        return;
    body_end(request);
    if (request->options->tls_key)
        return;
    router_write_failure(request);
    peer->was_interrupted = !request->reply.text.failed;
    if (peer->was_interrupted)
        connection_interrupt(&peer->connection, request->reply.code,
                             buffer_text(&request->reply.text));
}

static enum MHD_Result on_request(void *state, struct MHD_Connection *link, const char *url,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **context) {
    (void)url, (void)version;
    Daemon *daemon = state;
    Peer *peer = *context;
    if (!peer)
        return MHD_NO;
    HttpRequest *request = &peer->request;
    if (!peer->has_headers)
        return on_headers(peer, link, method);
    if (*size > 0) {
        on_body(peer, data, *size);
        *size = 0;
        return MHD_YES;
    }
    if (peer->was_interrupted ||
        !connection_enter(&daemon->connections, &peer->connection, PHASE_WORKING, 0))
        return MHD_NO;
    if (request->status == ICEPIN_OK)
        request->status = router_run(request);
    body_drop(request);
    return send_reply(peer, link);
}

static void on_end(void *state, struct MHD_Connection *link, void **context,
                   enum MHD_RequestTerminationCode reason) {
    (void)link;
    Daemon *daemon = state;
    Peer *peer = *context;
    if (!peer)
        return;
    double now = clock_seconds();
    metrics_record(&daemon->metrics, &peer->request,
                   reason == MHD_REQUEST_TERMINATED_COMPLETED_OK || peer->was_interrupted, now);
    exchange_end(&peer->request);
    connection_enter(&daemon->connections, &peer->connection, PHASE_IDLE, now);
}

icepin_status daemon_start(Daemon *daemon, icepin_error *error) {
    const ServerOptions *options = daemon->options;
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
                                   {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->tls_certificate},
                                   {MHD_OPTION_END}};
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (options->tls_key ? MHD_USE_TLS : 0);
    int socket;
    daemon->budgets = body_budgets_make(options);
    TRY(connections_start(&daemon->connections, options, daemon->router->timeout_json, error));
    TRY(load_library(error));
    TRY(listen_open(options, &socket, daemon->address, error));
    /* clang-format off */
    daemon->handle = mhd.start_daemon(flags, 0, NULL, NULL, on_request, daemon,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)options->max_connections + MOST_EXCESS,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, daemon,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, daemon,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_encoded, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, daemon,
        MHD_OPTION_ARRAY, options->tls_key ? tls : &tls[COUNT_OF(tls) - 1],
        MHD_OPTION_END);
    /* clang-format on */
    if (daemon->handle)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_IO_ERROR, "cannot start the server%s",
                options->tls_key ? "; check that the certificate and its key belong together, are "
                                   "in PEM, and need no password"
                                 : "");
}

void daemon_drain(Daemon *daemon) {
    daemon->is_draining = true;
    if (!daemon->handle)
        return;
    quiet_socket = mhd.quiesce_daemon(daemon->handle);
    shutdown(quiet_socket, SHUT_RDWR);
    connections_drain(&daemon->connections);
}

void daemon_stop(Daemon *daemon) {
    if (daemon->handle) {
        mhd.stop_daemon(daemon->handle);
        close(quiet_socket);
    }
    connections_stop(&daemon->connections);
}
