/* A relay is for a server that stands in front of a REST catalog. It forwards the requests of the
 * server's callers, and opens the catalog with one caller's credentials.
 *
 * It never signs in by itself. It uses only these of its settings: the address, the certificates to
 * trust, the time limits, and the storage settings. Threads may share it. */
#ifndef ICEPIN_RELAY_H
#define ICEPIN_RELAY_H

#include "icepin/catalog.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_relay icepin_relay;

/* Takes the arguments of icepin_catalog_open, and sends no request. If the catalog is not a REST
 * catalog, the call succeeds and sets `*out` to NULL. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_relay_open(icepin_context *context,
                                                             const char *uri,
                                                             const icepin_catalog_options *options,
                                                             icepin_relay **out,
                                                             icepin_error *error);

/* The catalog's address, without any secret. On loan until the relay is closed. */
ICEPIN_API const char *icepin_relay_label(const icepin_relay *relay);

/* A setting that the relay was opened with, or NULL. On loan until the relay is closed. */
ICEPIN_API const char *icepin_relay_property(const icepin_relay *relay, const char *key);

/* Whether the relay's settings hold credentials that icepin_catalog_open would use: a token, a
 * password, a signature, a certificate or any header. */
ICEPIN_API bool icepin_relay_has_credentials(const icepin_relay *relay);

/* Catalogs that were opened through the relay may outlast it. */
ICEPIN_API void icepin_relay_close(icepin_relay *relay);

typedef struct icepin_relay_request {
    size_t struct_size;
    const char *method;
    const char *target; /* The path after the catalog's address, and the query, both encoded. */
    const icepin_property *headers;
    size_t header_count;
    const void *body; /* Of a POST or a PUT. */
    size_t body_size;
    /* The request may change something. If it then gets no answer, the status may be
     * ICEPIN_OUTCOME_UNKNOWN. */
    bool changes;
    size_t max_answer_bytes; /* By default 1 GiB. An error's body is cut at 256 KiB. */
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

/* Makes one attempt, follows no redirect, and gives the answer whatever its HTTP status. A target
 * that could lead outside the catalog's address, as with "..", gives ICEPIN_INVALID_ARGUMENT. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_relay_send(icepin_relay *relay,
                                                             const icepin_relay_request *request,
                                                             icepin_relay_callback callback,
                                                             void *state, icepin_error *error);

typedef struct icepin_relay_caller {
    size_t struct_size;
    const icepin_property *headers; /* They go with each request. */
    size_t header_count;
    const char *config_json; /* The catalog's answer to this caller for /v1/config, or NULL. */
    /* The catalog's prefix, encoded as in a path. By default the one in `config_json`. */
    const char *prefix;
    /* May be NULL. It is called for each answer that is not a success, with the status that the
     * answer maps to. It runs on the thread that made the request. */
    void (*on_refusal)(void *state, const icepin_relay_answer *answer, icepin_status status);
    void *state;
} icepin_relay_caller;

#define ICEPIN_RELAY_CALLER_INIT ICEPIN_INIT(icepin_relay_caller)

/* Opens the catalog as `caller` sees it, and sends no request. `*context` is a new context in which
 * to open the catalog's tables. Close both. The new context shares the threads and the cache of the
 * relay's context, but has no disk cache. Credentials that the catalog vends stay in the new
 * context, and so does the data that is read with them. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_relay_open_catalog(icepin_relay *relay, const icepin_relay_caller *caller,
                          icepin_context **context, icepin_catalog **out, icepin_error *error);

/* Whether icepin_catalog_load_table would refuse a table as restricted. `answer_json` is the
 * table's LoadTableResult, of which only "config" and "read-restrictions" are needed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_relay_is_restricted(const icepin_catalog *catalog,
                                                                      const char *answer_json,
                                                                      bool *out,
                                                                      icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
