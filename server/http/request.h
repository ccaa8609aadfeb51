/* One request and its reply, as a route's handler sees them. A connection uses the same one again
 * and again. All that it gives lasts until the request has ended. */
#ifndef ICEPIN_SERVER_HTTP_REQUEST_H
#define ICEPIN_SERVER_HTTP_REQUEST_H

#include <stdio.h>

#include "server/http/budget.h"
#include "server/http/json_size.h"
#include "server/runtime/json.h"
#include "server/runtime/options.h"

typedef struct HttpRequest HttpRequest;

/* ACCESS_METRICS is ACCESS_READ, but for a server that leaves its callers to the upstream. */
typedef enum RouteAccess { ACCESS_ANYONE, ACCESS_METRICS, ACCESS_READ, ACCESS_WRITE } RouteAccess;

typedef struct HttpRoute {
    const char *name; /* In metrics. */
    /* NULL for one whose handler only refuses. That runs at once, whatever the method and body. */
    const char *method;
    /* A segment in braces stands for any. A last * stands for any rest that no other route has. */
    const char *path;
    RouteAccess access;
    /* It puts the reply's text, and may set its code. A POST has its `json`. */
    icepin_status (*handle)(HttpRequest *request);
    bool parses_body; /* It has no `json`, but hands the text to the library. */
} HttpRoute;

/* Puts the reply's text for a failure, whose code is set. It takes over `message`. */
typedef void (*FailureWriter)(HttpRequest *request, json_t *message);

typedef struct RouteTable {
    const HttpRoute *routes;
    size_t count;
    FailureWriter write_failure; /* NULL for the router's. */
    /* Unless these are NULL, the items of this list in a body are counted before it is parsed. */
    const char *counted_list;
    icepin_status (*check_count)(HttpRequest *request, size_t count);
    bool (*is_for)(const HttpRequest *request); /* NULL if it is for all. */
    bool forwards; /* Its handlers get the body as text, and prepare themselves what they need. */
} RouteTable;

/* Failures for which the library has no status. */
typedef enum Refusal {
    REFUSAL_NONE,
    REFUSAL_NOT_AUTHORIZED,
    REFUSAL_NO_SUCH_ROUTE,
    REFUSAL_NO_SUCH_PLAN,
    REFUSAL_NO_SUCH_PLAN_TASK,
    REFUSAL_WRONG_METHOD,
    REFUSAL_TOO_LARGE,
    REFUSAL_UNPROCESSABLE,
    REFUSAL_TOO_BUSY,
    REFUSAL_TOO_SLOW,
    REFUSAL_BAD_GATEWAY,
    REFUSAL_GATEWAY_TOO_SLOW
} Refusal;

#define BAD_REQUEST(request, ...) FAIL(&(request)->error, ICEPIN_INVALID_ARGUMENT, __VA_ARGS__)
#define REFUSE(request, kind, ...)                                                                 \
    ((request)->refusal = REFUSAL_##kind, BAD_REQUEST(request, __VA_ARGS__))

/* See body.h. */
typedef struct Body {
    size_t size;
    Buffer text; /* All of it, once it is parsed. */
    FILE *spool; /* Holds it until then, unless this is NULL. */
    JsonSize estimate;
    bool is_gathered;
    bool is_heavy; /* See body_check_growth. */
    Reservation arriving;
    Reservation spooled;
    Reservation at_work;
} Body;

/* The rest of a reply that is streamed. */
typedef struct ReplyStream {
    /* Appends to the reply's text, or nothing at the end. A failure cuts the connection. */
    icepin_status (*next)(HttpRequest *request, void *state);
    void (*close)(void *state);
    void *state;
} ReplyStream;

typedef struct Reply {
    unsigned code;            /* 200 at first, and 0 until the request has been received. */
    const char *content_type; /* NULL if the reply is relayed, and has only that one's headers. */
    Buffer text;
    size_t sent; /* Of the text, if it is streamed. */
    ReplyStream stream;
    icepin_property *headers;
    size_t header_count;
} Reply;

/* An answer of another server. */
typedef struct RelayedAnswer {
    unsigned code;
    icepin_property *headers;
    size_t header_count;
    Slice body;
} RelayedAnswer;

enum { MOST_PARTS = 3, MOST_PARAMETERS = 64 };

struct HttpRequest {
    const ServerOptions *options;
    const struct Router *router;
    struct BodyBudgets *budgets;
    struct Service *service; /* For the handlers. The core does not look inside. */

    Arena arena;
    double started;
    Buffer target; /* As it was sent. */
    const char *method;
    const RouteTable *table; /* NULL if none has the path. */
    const HttpRoute *route;  /* NULL if there is none. */
    size_t route_number;
    const char *parts[MOST_PARTS]; /* What stands for the route's braces, decoded. */
    Slice encoded_parts[MOST_PARTS];
    const char *prefix; /* The upstream's, as it stands in the path, or NULL. */
    icepin_property parameters[MOST_PARAMETERS];
    size_t parameter_count;
    icepin_property *headers; /* In the order in which they were sent. */
    size_t header_count;
    Body body;
    json_t *json; /* Like the body, it lasts only until the handler returns. */

    bool is_forwarded; /* The upstream judges its caller. See shared/catalog/caller.h for these. */
    bool is_for_upstream;
    struct Caller *caller;
    icepin_catalog *catalog;
    RelayedAnswer relayed; /* Is the reply if the request fails with `relayed_status`. */
    icepin_status relayed_status;

    icepin_status status;
    Refusal refusal;
    icepin_error error;
    Reply reply;
};

/* Points `pointer` at `count` zeroed items, and has a status as its value. */
#define REQUEST_NEW(request, pointer, count)                                                       \
    ARENA_NEW(&(request)->arena, pointer, count, &(request)->error)

MUST_CHECK icepin_status request_copy(HttpRequest *request, const char *text, char **out);

/* Undoes the escapes of a URL, in place. */
MUST_CHECK icepin_status request_decode(HttpRequest *request, char *text);

/* Of the query, or NULL. */
const char *request_parameter(const HttpRequest *request, const char *name);

/* The first header of this name in any letter case, or NULL. */
const char *request_header(const HttpRequest *request, const char *name);

/* "true" or "false" in any letter case, and false if it is absent. */
MUST_CHECK icepin_status request_flag(HttpRequest *request, const char *name, bool *out);

/* Gives a member of the JSON, or NULL if it is absent or null. Another type is refused. JSON_TRUE
 * stands for both booleans. */
MUST_CHECK icepin_status request_member(HttpRequest *request, const json_t *object,
                                        const char *name, json_type type, json_t **out);

/* The same for one that must be there. */
MUST_CHECK icepin_status request_need(HttpRequest *request, const json_t *object, const char *name,
                                      json_type type, json_t **out);

/* From a member that is a list of at least one string. If it is not there, both stay as they are.
 */
MUST_CHECK icepin_status request_names(HttpRequest *request, const char *name,
                                       const char *const **out, size_t *count);

/* From a member that is an object of strings, if it is there. The array has room for `spare` more.
 */
MUST_CHECK icepin_status request_properties(HttpRequest *request, const char *name, size_t spare,
                                            icepin_property **out, size_t *count);

/* Refuses a member of the body that is none of `names`, which ends with NULL. */
MUST_CHECK icepin_status request_check_members(HttpRequest *request, json_t *object,
                                               const char *const *names);

/* Takes over `json`, which is NULL if building it ran out of memory. */
MUST_CHECK icepin_status reply_json(HttpRequest *request, json_t *json);

/* Ends any stream, and starts the reply anew. */
void reply_reset(HttpRequest *request, unsigned code);

/* The texts must last as long as the request. */
MUST_CHECK icepin_status reply_add_header(HttpRequest *request, const char *name,
                                          const char *value);

/* Copies the body. The headers must last as long as the request. */
void reply_relay(HttpRequest *request, const RelayedAnswer *answer);

static inline icepin_status reply_nothing(HttpRequest *request) {
    request->reply.code = 204;
    return ICEPIN_OK;
}

#endif
