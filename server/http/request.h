/* One request and its reply, as a route's handler sees them. A connection uses the same one again
 * and again. All that it gives lasts until the request has ended. */
#ifndef ICEPIN_SERVER_HTTP_REQUEST_H
#define ICEPIN_SERVER_HTTP_REQUEST_H

#include <stdalign.h>

#include "server/http/body.h"

typedef enum Access { ACCESS_ANYONE, ACCESS_READ, ACCESS_WRITE } Access;

typedef struct Route {
    const char *name; /* In metrics. */
    /* NULL for one whose handler only refuses. That runs at once, whatever the method and body. */
    const char *method;
    const char *path; /* A segment in braces stands for any. */
    Access access;
    /* It puts the reply's text, and may set its code. A POST has its `json`. */
    icepin_status (*handle)(Request *request);
} Route;

typedef struct RouteTable {
    const Route *routes;
    size_t count;
    /* Puts the reply's text for a failure, and may change its code. NULL for Iceberg's form. */
    void (*spell_failure)(Request *request, json_t *message);
} RouteTable;

/* Failures for which the library has no status. */
typedef enum Refusal {
    REFUSAL_NONE,
    REFUSAL_NOT_AUTHORIZED,
    REFUSAL_NO_SUCH_ROUTE,
    REFUSAL_WRONG_METHOD,
    REFUSAL_TOO_LARGE,
    REFUSAL_UNPROCESSABLE,
    REFUSAL_TOO_BUSY,
    REFUSAL_TOO_SLOW
} Refusal;

#define BAD_REQUEST(request, ...) FAIL(&(request)->error, ICEPIN_INVALID_ARGUMENT, __VA_ARGS__)
#define REFUSE(request, kind, ...)                                                                 \
    ((request)->refusal = REFUSAL_##kind, BAD_REQUEST(request, __VA_ARGS__))

/* The rest of a reply that is streamed. */
typedef struct More {
    /* Appends to the reply's text, or nothing at the end. A failure cuts the connection. */
    icepin_status (*next)(Request *request, void *state);
    void (*close)(void *state);
    void *state;
} More;

typedef struct Reply {
    unsigned code; /* 200 at first, and 0 until the request has been received. */
    const char *content_type;
    Text text;
    size_t sent; /* Of the text, if there is more. */
    More more;
} Reply;

enum { MOST_PARTS = 3, MOST_PARAMETERS = 64, OWN_BYTES = 2048 };

struct Request {
    Server *server;
    double started;
    Text target; /* As it was sent. */
    const char *method;
    const RouteTable *table; /* NULL if none has the path. */
    const Route *route;      /* NULL if there is none. */
    size_t route_number;
    const char *parts[MOST_PARTS]; /* What stands for the route's braces, decoded. */
    icepin_property parameters[MOST_PARAMETERS];
    size_t parameter_count;
    Body body;
    json_t *json; /* Like the body, it lasts only until the handler returns. */

    icepin_status status;
    Refusal refusal;
    icepin_error error;
    Reply reply;

    alignas(max_align_t) char own[OWN_BYTES];
    size_t own_used;
    union Block *blocks;
};

void request_start(Request *request, const char *target);
void request_end(Request *request);
void request_free(Request *request);

/* Points `pointer` at `count` zeroed items, and has a status as its value. */
#define REQUEST_NEW(request, pointer, count)                                                       \
    (((pointer) = request_allocate(request, (count) * sizeof *(pointer)))                          \
         ? ICEPIN_OK                                                                               \
         : OUT_OF_MEMORY(&(request)->error))

void *request_allocate(Request *request, size_t size);
MUST_CHECK icepin_status request_copy(Request *request, const char *text, char **out);

/* Of the query, or NULL. */
const char *request_parameter(const Request *request, const char *name);

/* "true" or "false" in any letter case, and false if it is absent. */
MUST_CHECK icepin_status request_flag(Request *request, const char *name, bool *out);

/* Gives a member of the JSON, or NULL if it is absent or null. Another type is refused. JSON_TRUE
 * stands for both booleans. */
MUST_CHECK icepin_status request_member(Request *request, const json_t *object, const char *name,
                                        json_type type, json_t **out);

/* The same for one that must be there. */
MUST_CHECK icepin_status request_need(Request *request, const json_t *object, const char *name,
                                      json_type type, json_t **out);

/* From a member that is an object of strings, if it is there. The array has room for `spare` more.
 */
MUST_CHECK icepin_status request_properties(Request *request, const char *name, size_t spare,
                                            icepin_property **out, size_t *count);

/* Refuses a member of the body that is none of `names`, which ends with NULL. */
MUST_CHECK icepin_status request_check_members(Request *request, const char *const *names);

/* Takes over `json`, which is NULL if building it ran out of memory. */
MUST_CHECK icepin_status reply_json(Request *request, json_t *json);

static inline icepin_status reply_nothing(Request *request) {
    request->reply.code = 204;
    return ICEPIN_OK;
}

/* Takes the next bytes of a streamed reply. There are none at its end. */
MUST_CHECK icepin_status request_read_reply(Request *request, char *out, size_t size,
                                            size_t *count);

#endif
