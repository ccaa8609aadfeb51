#include "server/http/body.h"

#include <errno.h>
#include <malloc.h>
#include <unistd.h>

#include "base/temporary.h"

enum { MOST_NESTING = 256, UNCOUNTED_BYTES = 64 << 10, KEPT_BYTES = 4 << 10 };

/* The budgets grow with the limits on one request, so that what those allow fits. */
enum { LEAST_UNIT = 8 << 20, ARRIVING_UNITS = 2, SPOOLED_UNITS = 128, WORKING_UNITS = 18 };
enum { BYTES_PER_KEY = 1024, MOST_FREED = 16 << 20 };

/* A text is copied by the parsers, into keys or metadata, and into the reply. A write's values are
 * also copied into the new metadata, which is then parsed for a check. */
enum { TEXT_COPIES = 7, TEXT_COPIES_IN_REPLY = 3, TREES_OF_A_WRITE = 3 };

/* So many writes that are not heavy fit into the budget together, whatever they add to. */
enum { LIGHT_WRITES = 4 };

BodyBudgets body_budgets_make(const ServerOptions *options) {
    uint64_t unit = MIN(MAX(options->max_body, LEAST_UNIT), 1ULL << 48),
             for_keys = MIN(options->max_keys, options->max_body / 8 + 1) * BYTES_PER_KEY;
    return (BodyBudgets){budget_make(ARRIVING_UNITS * unit), budget_make(SPOOLED_UNITS * unit),
                         budget_make(WORKING_UNITS * unit + for_keys)};
}

icepin_status body_check_size(HttpRequest *request, unsigned long long size) {
    size_t most = request->options->max_body;
    if (size <= most)
        return ICEPIN_OK;
    return REFUSE(request, TOO_LARGE,
                  "the body is over the limit of %zu bytes, which --max-body sets", most);
}

static icepin_status refuse_for_now(HttpRequest *request) {
    return REFUSE(request, TOO_BUSY, "the server has no room for another large body; try again");
}

static icepin_status fail_to_spool(HttpRequest *request) {
    return REFUSE(request, TOO_BUSY,
                  "the server has no memory for another large body, and cannot keep it in TMPDIR: "
                  "%s; try again",
                  strerror(errno));
}

static FILE *open_spool(void) {
    int descriptor = temporary_open(temporary_folder());
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w+") : NULL;
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

static icepin_status spool(HttpRequest *request, const char *data, size_t size) {
    BodyBudgets *all = request->budgets;
    Body *body = &request->body;
    if (!budget_grow(&all->spooled, &body->spooled, body->size, 0))
        return refuse_for_now(request);
    if (!body->spool && !(body->spool = open_spool()))
        return fail_to_spool(request);
    if ((body->text.size > 0 && fwrite(body->text.data, body->text.size, 1, body->spool) != 1) ||
        fwrite(data, size, 1, body->spool) != 1)
        return fail_to_spool(request);
    buffer_free(&body->text);
    budget_shrink(&all->arriving, &body->arriving, 0);
    return ICEPIN_OK;
}

icepin_status body_take(HttpRequest *request, const char *data, size_t size) {
    Body *body = &request->body;
    TRY(body_check_size(request, body->size + size));
    body->size += size;
    body->estimate.counted_list = request->table->counted_list;
    json_size_add(&body->estimate, data, size);
    if (body->spool || (body->size > UNCOUNTED_BYTES / TEXT_COPIES &&
                        !budget_grow(&request->budgets->arriving, &body->arriving, body->size, 0)))
        return spool(request, data, size);
    buffer_put(&body->text, data, size);
    return buffer_status(&body->text, &request->error);
}

static bool writes(const HttpRequest *request) {
    return request->route->access == ACCESS_WRITE;
}

static uint64_t working_bytes(const HttpRequest *request, const JsonSize *estimate, uint64_t size) {
    return (writes(request) ? TREES_OF_A_WRITE : 1) * estimate->tree_bytes + TEXT_COPIES * size;
}

icepin_status body_check_growth(HttpRequest *request, const char *stored) {
    const Body *body = &request->body;
    JsonSize estimate = {.tree_bytes = body->estimate.tree_bytes};
    size_t size = strlen(stored);
    json_size_add(&estimate, stored, size);
    if (working_bytes(request, &estimate, body->size + size) <= body->at_work.bytes)
        return ICEPIN_OK;
    return REFUSE(request, TOO_LARGE,
                  "the body and the metadata that it changes have too many values to fit in the "
                  "memory for requests; send fewer at once, or raise --max-body");
}

static icepin_status reserve(HttpRequest *request) {
    Budget *budget = &request->budgets->at_work;
    Body *body = &request->body;
    uint64_t bytes = working_bytes(request, &body->estimate, body->size),
             most = budget_largest_reservation(budget);
    if (bytes > most)
        return REFUSE(request, TOO_LARGE,
                      "the body has too many values to fit in the memory for requests; send fewer "
                      "at once, or raise --max-body");
    body->is_heavy = writes(request) && bytes > most / LIGHT_WRITES;
    if (body->is_heavy)
        bytes = most;
    if (bytes > UNCOUNTED_BYTES &&
        !budget_grow(budget, &body->at_work, bytes,
                     request->started + request->options->timeout_seconds))
        return refuse_for_now(request);
    budget_shrink(&request->budgets->arriving, &body->arriving, 0);
    return ICEPIN_OK;
}

static icepin_status read_spool(HttpRequest *request) {
    Body *body = &request->body;
    TRY(buffer_resize(&body->text, body->size, &request->error));
    if (fseek(body->spool, 0, SEEK_SET) != 0 ||
        fread(body->text.data, body->size, 1, body->spool) != 1)
        return fail_to_spool(request);
    return ICEPIN_OK;
}

icepin_status body_gather(HttpRequest *request) {
    Body *body = &request->body;
    if (body->is_gathered)
        return ICEPIN_OK;
    body->is_gathered = true;
    TRY(reserve(request));
    return body->spool ? read_spool(request) : ICEPIN_OK;
}

icepin_status body_parse(HttpRequest *request) {
    Body *body = &request->body;
    if (request->json)
        return ICEPIN_OK;
    if (body->estimate.deepest > MOST_NESTING && !request->route->parses_body)
        return BAD_REQUEST(request, "the body nests deeper than the limit of %d", MOST_NESTING);
    if (request->table->check_count)
        TRY(request->table->check_count(request, body->estimate.counted_items));
    TRY(body_gather(request));
    if (body->size == 0)
        buffer_put_text(&body->text, "{}");
    TRY(buffer_status(&body->text, &request->error));
    if (request->route->parses_body)
        return ICEPIN_OK;
    icepin_status status = json_parse_with(buffer_slice(&body->text), JSON_REJECT_DUPLICATES,
                                           &request->json, &request->error);
    if (status == ICEPIN_CORRUPT)
        return BAD_REQUEST(request, "the body is not JSON: %s", request->error.message);
    TRY(status);
    return json_is_object(request->json) ? ICEPIN_OK
                                         : BAD_REQUEST(request, "the body is not a JSON object");
}

const char *body_hand_over(HttpRequest *request) {
    json_decref(request->json);
    request->json = NULL;
    return buffer_text(&request->body.text);
}

/* The allocator keeps what a thread has freed for that thread, so the next large body would take
 * new memory beside it. */
static void give_back(BodyBudgets *all, Reservation *reservation, uint64_t kept) {
    if (reservation->bytes <= kept)
        return;
    all->freed += reservation->bytes - kept;
    if (all->freed > MOST_FREED) {
        all->freed = 0;
#ifdef __GLIBC__
        malloc_trim(0);
#endif
    }
    budget_shrink(&all->at_work, reservation, kept);
}

void body_drop(HttpRequest *request) {
    BodyBudgets *all = request->budgets;
    Body *body = &request->body;
    json_decref(request->json);
    request->json = NULL;
    if (body->text.capacity > KEPT_BYTES)
        buffer_free(&body->text);
    buffer_clear(&body->text);
    if (body->spool)
        (void)fclose(body->spool);
    body->spool = NULL;
    budget_shrink(&all->arriving, &body->arriving, 0);
    budget_shrink(&all->spooled, &body->spooled, 0);
    give_back(all, &body->at_work, TEXT_COPIES_IN_REPLY * (uint64_t)body->size);
}

void body_end(HttpRequest *request) {
    Body *body = &request->body;
    body_drop(request);
    give_back(request->budgets, &body->at_work, 0);
    *body = (Body){.text = body->text};
}
