#include "server/http/auth.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <strings.h>

#include "server/http/body.h"

bool auth_is_forwarded(const HttpRequest *request) {
    const ServerOptions *options = request->options;
    return options->relay && (options->is_exposed || request_header(request, "Authorization") ||
                              !icepin_relay_has_credentials(options->relay));
}

icepin_status auth_check_load(HttpRequest *request, bool is_excess) {
    if (is_excess)
        return REFUSE(
            request, TOO_BUSY,
            "the server has reached its limit of %zu connections, which --max-connections sets",
            request->options->max_connections);
    const char *length = request_header(request, "Content-Length");
    return length ? body_check_size(request, strtoull(length, NULL, 10)) : ICEPIN_OK;
}

/* The time that it takes depends only on the length of what is given. */
static bool is_token(const char *given, const char *token) {
    if (!token)
        return false;
    size_t given_size = strlen(given), size = strlen(token);
    volatile size_t difference = given_size ^ size;
    for (size_t i = 0; i < given_size; i++)
        difference |= (unsigned char)(given[i] ^ token[i % size]);
    return difference == 0;
}

static icepin_status read_bearer(HttpRequest *request, const char **out) {
    static const char scheme[] = "Bearer ";
    const char *authorization = request_header(request, "Authorization");
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return REFUSE(request, NOT_AUTHORIZED, "this server needs a bearer token");
    *out = authorization + strlen(scheme) + strspn(authorization + strlen(scheme), " ");
    return ICEPIN_OK;
}

/* The metrics tell of all callers' tables, so no answer of the upstream's can admit one. */
static icepin_status check_metrics(HttpRequest *request) {
    const ServerOptions *options = request->options;
    const char *given;
    if (!options->metrics_token && options->is_exposed)
        return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                    "the server shows its metrics when it is started with --metrics-token-file");
    if (!options->metrics_token)
        return ICEPIN_OK;
    TRY(read_bearer(request, &given));
    return is_token(given, options->metrics_token)
               ? ICEPIN_OK
               : REFUSE(request, NOT_AUTHORIZED,
                        "this is not the token for metrics, which --metrics-token-file holds");
}

static icepin_status check_token(HttpRequest *request, RouteAccess needed) {
    const ServerOptions *options = request->options;
    const char *given;
    TRY(read_bearer(request, &given));
    bool may_read = is_token(given, options->read_token),
         may_write = is_token(given, options->write_token);
    if (!may_read && !may_write)
        return REFUSE(request, NOT_AUTHORIZED, "the server does not know this token");
    if (needed == ACCESS_WRITE && !may_write && options->is_writable)
        return FAIL(&request->error, ICEPIN_ACCESS_DENIED, "this token is only for reading");
    return ICEPIN_OK;
}

/* A web page that has pointed its own name at loopback still sends that name. */
static bool is_local_host(const char *host) {
    char name[INET6_ADDRSTRLEN];
    struct in_addr address;
    size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    if (length >= sizeof name || length > strlen(host) || (host[length] && host[length] != ':'))
        return false;
    memcpy(name, host, length);
    name[length] = '\0';
    return (inet_pton(AF_INET, name, &address) == 1 &&
            ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET) ||
           strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0;
}

/* Browsers leave Origin out of a plain GET, but then say in Sec-Fetch-Site whose it is. */
static bool is_from_foreign_page(const HttpRequest *request) {
    const char *site = request_header(request, "Sec-Fetch-Site"),
               *origin = request_header(request, "Origin"), *host = request_header(request, "Host"),
               *authority = origin ? strstr(origin, "://") : NULL;
    if (site && strcmp(site, "none") != 0 && strcmp(site, "same-origin") != 0)
        return true;
    return origin && (!authority || !host || strcasecmp(authority + 3, host) != 0);
}

static icepin_status check_local(HttpRequest *request) {
    const char *host = request_header(request, "Host");
    if (host && !request->options->is_exposed && !is_local_host(host))
        return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                    "without a token, the server answers only to a Host on loopback");
    if (is_from_foreign_page(request))
        return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                    "without a token, the server answers no web page of another Origin");
    return ICEPIN_OK;
}

icepin_status auth_check_access(HttpRequest *request) {
    const ServerOptions *options = request->options;
    RouteAccess needed = request->route ? request->route->access : ACCESS_READ;
    if (!options->read_token && !options->write_token)
        TRY(check_local(request));
    else if (needed != ACCESS_ANYONE)
        TRY(check_token(request, needed));
    if (needed == ACCESS_METRICS)
        TRY(check_metrics(request));
    if (needed == ACCESS_WRITE && !options->is_writable)
        return FAIL(&request->error, ICEPIN_ACCESS_DENIED,
                    "the server is read-only; it writes when it is started with --writable");
    return ICEPIN_OK;
}
