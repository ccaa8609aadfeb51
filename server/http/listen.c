#include "server/http/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HIGHEST_PORT = 65535, PORT_DIGITS = 5 };

static icepin_status resolve(const char *listen, struct addrinfo **out, icepin_error *error) {
    const char *colon = strrchr(listen, ':'), *port = colon ? colon + 1 : "";
    size_t digits = strspn(port, "0123456789");
    if (colon == listen || digits == 0 || digits > PORT_DIGITS || port[digits] ||
        strtol(port, NULL, 10) > HIGHEST_PORT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "--listen takes HOST:PORT, such as 127.0.0.1:8181 or [::1]:8181, and not '%s'",
                    listen);
    char host[NI_MAXHOST];
    bool has_brackets = *listen == '[' && colon[-1] == ']';
    (void)snprintf(host, sizeof host, "%.*s", (int)(colon - listen) - 2 * has_brackets,
                   listen + has_brackets);
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, out);
    if (failure)
        return FAIL(error, ICEPIN_IO_ERROR, "cannot listen on %s: %s", listen,
                    gai_strerror(failure));
    return ICEPIN_OK;
}

static bool is_loopback(const struct addrinfo *address) {
    const void *raw = address->ai_addr;
    if (address->ai_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)raw)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return address->ai_family == AF_INET6 &&
           IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)raw)->sin6_addr);
}

static bool format_url(const ServerOptions *options, int socket, char url[ADDRESS_SIZE]) {
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[INET6_ADDRSTRLEN], port[PORT_DIGITS + 1];
    if (getsockname(socket, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    (void)snprintf(url, ADDRESS_SIZE, bound.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
                   options->tls_key ? "https" : "http", host, port);
    return true;
}

static icepin_status check_fit_for_network(const ServerOptions *options, icepin_error *error) {
    const char *lack = NULL;
    if (!options->read_token && !options->write_token && !options->is_exposed)
        lack = "a token: give --read-token-file or --write-token-file";
    else if (!options->tls_key && !options->may_lack_tls)
        lack = "TLS, or tokens and rows would travel in the clear: give --tls-certificate and "
               "--tls-key, or --plain-http behind a proxy that has TLS";
    else if (options->folder_count == 0)
        lack = "to know which files it may serve: give --warehouse or --allow";
    return lack ? FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s is not on loopback, so it needs %s",
                       options->listen, lack)
                : ICEPIN_OK;
}

static icepin_status bind_to(const ServerOptions *options, const struct addrinfo *address, int *out,
                             char url[ADDRESS_SIZE], icepin_error *error) {
    if (!is_loopback(address))
        TRY(check_fit_for_network(options, error));
    *out = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*out >= 0 && setsockopt(*out, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(*out, address->ai_addr, address->ai_addrlen) == 0 && listen(*out, SOMAXCONN) == 0 &&
        format_url(options, *out, url))
        return ICEPIN_OK;
    error_set(error, ICEPIN_IO_ERROR, "cannot listen on %s: %s", options->listen, strerror(errno));
    if (*out >= 0)
        close(*out);
    return ICEPIN_IO_ERROR;
}

icepin_status listen_is_on_loopback(const ServerOptions *options, bool *out, icepin_error *error) {
    struct addrinfo *found;
    TRY(resolve(options->listen, &found, error));
    *out = is_loopback(found);
    freeaddrinfo(found);
    return ICEPIN_OK;
}

icepin_status listen_open(const ServerOptions *options, int *out, char url[ADDRESS_SIZE],
                          icepin_error *error) {
    struct addrinfo *found;
    TRY(resolve(options->listen, &found, error));
    icepin_status status = bind_to(options, found, out, url, error);
    freeaddrinfo(found);
    return status;
}
