/* A relay is for a server that stands in front of a REST catalog. It sends the requests of that
 * server's callers on, and opens the catalog as one of them sees it.
 *
 * It never signs in by itself. Of the settings that it is opened with, it uses the address, whom to
 * trust, the time limits, and those for storage. Threads may share it. */
#ifndef ICEPIN_RELAY_H
#define ICEPIN_RELAY_H

#include "icepin/catalog.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_relay icepin_relay;

/* Takes what icepin_catalog_open does, and sends nothing. `*out` is NULL, without a failure, if
 * that is no REST catalog. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_relay_open(icepin_context *context,
                                                             const char *uri,
                                                             const icepin_catalog_options *options,
                                                             icepin_relay **out,
                                                             icepin_error *error);

/* The catalog's address, without any secret. Like the next, it is on loan until the close. */
ICEPIN_API const char *icepin_relay_label(const icepin_relay *relay);

/* A setting that it was opened with, or NULL. */
ICEPIN_API const char *icepin_relay_property(const icepin_relay *relay, const char *key);

/* Whether icepin_catalog_open would make itself known with those settings: by a token, a password,
 * a signature, a certificate or any header. */
ICEPIN_API bool icepin_relay_has_credentials(const icepin_relay *relay);

/* The catalogs that it has opened may outlast it. */
ICEPIN_API void icepin_relay_close(icepin_relay *relay);

typedef struct icepin_relay_request {
    size_t struct_size;
    const char *method;
    const char *target; /* The path after the catalog's address, and the query, both encoded. */
    const icepin_property *headers;
    size_t header_count;
    const void *body; /* Of a POST or a PUT. */
    size_t body_size;
    bool changes; /* If it does and gets no answer, that may be ICEPIN_OUTCOME_UNKNOWN. */
    size_t max_answer_bytes; /* By default 1 GiB. The body of a refusal is cut at 256 KiB. */
} icepin_relay_request;

#define ICEPIN_RELAY_REQUEST_INIT ICEPIN_INIT(icepin_relay_request)

typedef struct icepin_relay_answer {
    int code;
    const icepin_property *headers;
    size_t header_count;
    const void *body; /* Any Content-Encoding is undone. */
    size_t body_size;
} icepin_relay_answer;

typedef icepin_status (*icepin_relay_callback)(void *state, const icepin_relay_answer *answer,
                                               icepin_error *error);

/* Makes one attempt, follows no redirect, and gives the answer whatever its code. A target that
 * could lead out from under the catalog's address, as with "..", is ICEPIN_INVALID_ARGUMENT. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_relay_send(icepin_relay *relay,
                                                             const icepin_relay_request *request,
                                                             icepin_relay_callback callback,
                                                             void *state, icepin_error *error);

typedef struct icepin_relay_caller {
    size_t struct_size;
    const icepin_property *headers; /* They go with each request. */
    size_t header_count;
    const char *config_json; /* The catalog's answer to this caller for /v1/config, or NULL. */
    const char *prefix;      /* As it stands in a path. By default that of the answer. */
    /* Is told, on the thread that has asked, of each answer that is no success and of the status
     * that it stands for. It may be NULL. */
    void (*on_refusal)(void *state, const icepin_relay_answer *answer, icepin_status status);
    void *state;
} icepin_relay_caller;

#define ICEPIN_RELAY_CALLER_INIT ICEPIN_INIT(icepin_relay_caller)

/* Sends nothing. The catalog comes with a context in which to open its tables, and both are to be
 * closed. That context shares the threads and the cache of the relay's, but has no disk cache.
 * Credentials that the catalog hands out stay in it, and so does what is read with them. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_relay_open_catalog(icepin_relay *relay, const icepin_relay_caller *caller,
                          icepin_context **context, icepin_catalog **out, icepin_error *error);

/* Whether icepin_catalog_load_table would refuse the table of a LoadTableResult as restricted. Only
 * its members "config" and "read-restrictions" are needed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_relay_is_restricted(const icepin_catalog *catalog,
                                                                      const char *answer_json,
                                                                      bool *out,
                                                                      icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
