/* A catalog maps names to tables, and holds the pointers to their indexes. */
#ifndef ICEPIN_CATALOG_H
#define ICEPIN_CATALOG_H

#include "icepin/context.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_catalog icepin_catalog;

typedef struct icepin_catalog_options {
    size_t struct_size;
    /* Picks among the catalogs that share a database: by default the only one, else "default". */
    const char *name;
    /* Settings under PyIceberg's names, and "icepin.index-root". */
    const icepin_property *properties;
    size_t property_count;
} icepin_catalog_options;

#define ICEPIN_CATALOG_OPTIONS_INIT                                                                \
    { .struct_size = sizeof(icepin_catalog_options) }

/* `uri` is sqlite:///relative.db or sqlite:////absolute.db, as PyIceberg spells them. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_open(icepin_context *context, const char *uri, const icepin_catalog_options *options,
                    icepin_catalog **out, icepin_error *error);

ICEPIN_API void icepin_catalog_close(icepin_catalog *catalog);

#ifdef __cplusplus
}
#endif

#endif
