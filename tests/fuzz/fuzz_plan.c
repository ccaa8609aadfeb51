/* The input is a request for a plan. One that is taken must give each client the same JSON twice.
 */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "tables.h"

static icepin_status keep_page(void *out, const char *json, icepin_error *error) {
    (void)error;
    *(json_t **)out = json_loads(json, JSON_ALLOW_NUL, NULL);
    assert(*(json_t **)out);
    return ICEPIN_OK;
}

/* NULL if the request is refused. */
static json_t *first_page(icepin_table *table, const icepin_plan_options *options) {
    icepin_plan *plan;
    icepin_error error;
    json_t *page = NULL;
    if (icepin_plan_open(table, options, &plan, &error) != ICEPIN_OK) {
        assert(error.status == ICEPIN_INVALID_ARGUMENT || error.status == ICEPIN_UNSUPPORTED);
        return NULL;
    }
    MUST(icepin_plan_page(plan, 0, keep_page, &page, &error));
    icepin_plan_close(plan);
    return page;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    icepin_context *context;
    icepin_table *table = tables_keep_open(ORDERS, &context);
    char *request = strndup((const char *)data, size);
    for (icepin_plan_client client = 0; client <= ICEPIN_PLAN_CLIENT_PYICEBERG; client++) {
        icepin_plan_options options = {sizeof options, request, client};
        json_auto_t *once = first_page(table, &options), *again = first_page(table, &options);
        assert(once ? json_equal(once, again) : !again);
    }
    free(request);
    return 0;
}
