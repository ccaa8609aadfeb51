#include "server/http/body.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/http/router.h"
#include "server/shared/service.h"

enum { MOST_NESTING = 256, UNCOUNTED_BYTES = 64 << 10, KEPT_BYTES = 4 << 10 };

/* The budgets grow with the limits on one request, so that what those allow fits. */
enum { LEAST_UNIT = 8 << 20, ARRIVING_UNITS = 2, SPOOLED_UNITS = 128, WORKING_UNITS = 18 };
enum { BYTES_PER_KEY = 1024, MOST_FREED = 16 << 20 };

/* A text is copied by the parsers, into keys or metadata, and into the reply. A write's values are
 * also copied into the new metadata, which is then parsed for a check. */
enum { TEXT_COPIES = 7, TEXT_COPIES_IN_REPLY = 3, TREES_OF_A_WRITE = 3 };

/* So many writes that are not heavy fit into the budget together, whatever they add to. */
enum { LIGHT_WRITES = 4 };

static uint64_t at_most(uint64_t count, uint64_t most) {
    return count < most ? count : most;
}

Bodies bodies_make(const ServerOptions *options) {
    uint64_t unit = options->max_body > LEAST_UNIT ? at_most(options->max_body, 1ULL << 48)
                                                   : LEAST_UNIT,
             for_keys = at_most(options->max_keys, options->max_body / 8 + 1) * BYTES_PER_KEY;
    return (Bodies){budget_make(ARRIVING_UNITS * unit), budget_make(SPOOLED_UNITS * unit),
                    budget_make(WORKING_UNITS * unit + for_keys)};
}

icepin_status body_check_size(Request *request, unsigned long long size) {
    size_t most = request->server->options.max_body;
    if (size <= most)
        return ICEPIN_OK;
    return REFUSE(request, TOO_LARGE,
                  "the body is over the limit of %zu bytes, which --max-body sets", most);
}

static icepin_status refuse_for_now(Request *request) {
    return REFUSE(request, TOO_BUSY, "the server has no room for another large body; try again");
}

static icepin_status fail_to_spool(Request *request) {
    return REFUSE(request, TOO_BUSY,
                  "the server has no memory for another large body, and cannot keep it in TMPDIR: "
                  "%s; try again",
                  strerror(errno));
}

/* /var/tmp, unlike /tmp, is hardly ever kept in memory. */
static FILE *open_spool(void) {
    const char *folder = getenv("TMPDIR");
    char *path;
    if (!folder || !*folder)
        folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    if (asprintf(&path, "%s/icepin-XXXXXX", folder) < 0)
        return NULL;
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *file = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+") : NULL;
    if (!file && descriptor >= 0)
        close(descriptor);
    free(path);
    return file;
}

static icepin_status spool(Request *request, const char *data, size_t size) {
    Bodies *all = &request->server->bodies;
    Body *body = &request->body;
    if (!budget_grow(&all->spooled, &body->spooled, body->size, 0))
        return refuse_for_now(request);
    if (!body->spool && !(body->spool = open_spool()))
        return fail_to_spool(request);
    if ((body->text.size > 0 && fwrite(body->text.data, body->text.size, 1, body->spool) != 1) ||
        fwrite(data, size, 1, body->spool) != 1)
        return fail_to_spool(request);
    text_free(&body->text);
    budget_shrink(&all->arriving, &body->arriving, 0);
    return ICEPIN_OK;
}

icepin_status body_take(Request *request, const char *data, size_t size) {
    Body *body = &request->body;
    TRY(body_check_size(request, body->size + size));
    body->size += size;
    shape_add(&body->shape, data, size);
    if (body->spool ||
        (body->size > UNCOUNTED_BYTES / TEXT_COPIES &&
         !budget_grow(&request->server->bodies.arriving, &body->arriving, body->size, 0)))
        return spool(request, data, size);
    text_put(&body->text, data, size);
    return text_status(&body->text, &request->error);
}

static bool writes(const Request *request) {
    return request->route->access == ACCESS_WRITE;
}

static uint64_t working_bytes(const Request *request, const Shape *shape, uint64_t size) {
    return (writes(request) ? TREES_OF_A_WRITE : 1) * shape->tree_bytes + TEXT_COPIES * size;
}

icepin_status body_check_growth(Request *request, const char *stored) {
    const Body *body = &request->body;
    Shape shape = {.tree_bytes = body->shape.tree_bytes};
    size_t size = strlen(stored);
    shape_add(&shape, stored, size);
    if (working_bytes(request, &shape, body->size + size) <= body->at_work.bytes)
        return ICEPIN_OK;
    return REFUSE(request, TOO_LARGE,
                  "the body and the metadata that it adds to have too many values for the memory "
                  "that bodies may take; send fewer at once, or raise --max-body");
}

static icepin_status reserve(Request *request) {
    Server *server = request->server;
    Budget *budget = &server->bodies.at_work;
    Body *body = &request->body;
    uint64_t bytes = working_bytes(request, &body->shape, body->size),
             most = budget_largest_share(budget);
    if (bytes > most)
        return REFUSE(request, TOO_LARGE,
                      "the body has too many values for the memory that bodies may take; send "
                      "fewer at once, or raise --max-body");
    body->is_heavy = writes(request) && bytes > most / LIGHT_WRITES;
    if (body->is_heavy)
        bytes = most;
    if (bytes > UNCOUNTED_BYTES && !budget_grow(budget, &body->at_work, bytes,
                                                request->started + server->options.timeout_seconds))
        return refuse_for_now(request);
    budget_shrink(&server->bodies.arriving, &body->arriving, 0);
    return ICEPIN_OK;
}

static icepin_status read_spool(Request *request) {
    Body *body = &request->body;
    if (!(body->text.data = calloc(body->size + 1, 1)))
        return OUT_OF_MEMORY(&request->error);
    body->text.size = body->size;
    body->text.capacity = body->size + 1;
    if (fseek(body->spool, 0, SEEK_SET) != 0 ||
        fread(body->text.data, body->size, 1, body->spool) != 1)
        return fail_to_spool(request);
    return ICEPIN_OK;
}

icepin_status body_parse(Request *request) {
    Body *body = &request->body;
    json_error_t failure;
    if (body->shape.deepest > MOST_NESTING)
        return BAD_REQUEST(request, "the body nests deeper than the limit of %d", MOST_NESTING);
    if (request->table == &row_routes)
        TRY(rows_check_key_count(request, body->shape.keys));
    TRY(reserve(request));
    if (body->spool)
        TRY(read_spool(request));
    if (body->size == 0)
        text_put_string(&body->text, "{}");
    TRY(text_status(&body->text, &request->error));
    request->json = json_loadb(body->text.data, body->text.size, JSON_REJECT_DUPLICATES, &failure);
    if (!request->json)
        return BAD_REQUEST(request, "the body is not JSON: %s, at byte %d", failure.text,
                           failure.position);
    return json_is_object(request->json) ? ICEPIN_OK
                                         : BAD_REQUEST(request, "the body is not a JSON object");
}

const char *body_hand_over(Request *request) {
    json_decref(request->json);
    request->json = NULL;
    return request->body.text.data;
}

/* The allocator keeps what a thread has freed for that thread, so the next large body would take
 * new memory beside it. */
static void give_back(Bodies *all, Share *share, uint64_t kept) {
    if (share->bytes <= kept)
        return;
    all->freed += share->bytes - kept;
    if (all->freed > MOST_FREED) {
        all->freed = 0;
#ifdef __GLIBC__
        malloc_trim(0);
#endif
    }
    budget_shrink(&all->at_work, share, kept);
}

void body_drop(Request *request) {
    Bodies *all = &request->server->bodies;
    Body *body = &request->body;
    json_decref(request->json);
    request->json = NULL;
    if (body->text.capacity > KEPT_BYTES)
        text_free(&body->text);
    text_clear(&body->text);
    if (body->spool)
        (void)fclose(body->spool);
    body->spool = NULL;
    budget_shrink(&all->arriving, &body->arriving, 0);
    budget_shrink(&all->spooled, &body->spooled, 0);
    give_back(all, &body->at_work, TEXT_COPIES_IN_REPLY * (uint64_t)body->size);
}

void body_end(Request *request) {
    Body *body = &request->body;
    body_drop(request);
    give_back(&request->server->bodies, &body->at_work, 0);
    *body = (Body){.text = body->text};
}
