#include "server/shared/service.h"

#include "server/runtime/log.h"

/* A drop reads all tables, to leave alone what they share. A failure may come from any of them. */
icepin_status service_drop_table(Service *service, const char *name, bool purges,
                                 icepin_error *error) {
    const ServerOptions *options = service->options;
    icepin_table_drop_options drop = {sizeof drop, purges, options->tables.index_root};
    deny_list_bypass_for_reads(true);
    icepin_status status = icepin_catalog_drop_table(options->tables.catalog, name, &drop, error);
    deny_list_bypass_for_reads(false);
    table_cache_invalidate(&service->tables, name);
    if (status == ICEPIN_OK || status == ICEPIN_NO_SUCH_TABLE || options->pattern_count == 0)
        return status;
    log_failure(options, "drop", name, error);
    return FAIL(error, status, "the drop of %s has failed, and the server's log tells why", name);
}
