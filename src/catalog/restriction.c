#include "catalog/restriction.h"

#include <strings.h>

#include "icepin/plan.h"

#define PLANNING_MODE "scan-planning-mode"
#define WAY_FORWARD                                                                                \
    "use an engine that does, or credentials for which the catalog asks no such thing"

/* No projections, or a filter that every row passes. */
static bool is_void(const json_t *value) {
    const char *type = json_text(value, "type");
    return json_is_null(value) || json_is_true(value) || (type && strcmp(type, "true") == 0) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

bool restriction_is_imposed(json_t *restrictions) {
    const char *key;
    json_t *value;
    json_object_foreach(restrictions, key, value) {
        if (!is_void(value))
            return true;
    }
    return restrictions && !json_is_object(restrictions);
}

/* As in Iceberg's Java client, the table's own setting wins over those of the catalog. */
static const char *planning_mode(const icepin_catalog *catalog, Properties of_table) {
    const char *mode = properties_find(of_table, PLANNING_MODE);
    return mode ? mode : catalog_property(catalog, PLANNING_MODE);
}

icepin_status restriction_check(const icepin_catalog *catalog, icepin_name name,
                                const icepin_entry *entry, icepin_error *error) {
    Properties of_table = {(icepin_property *)entry->properties, entry->property_count};
    if (!catalog_is_server(catalog))
        return ICEPIN_OK;
    if (properties_find(of_table, READ_RESTRICTIONS))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the catalog gives '%s' " READ_RESTRICTIONS ", and icepin does not mask "
                    "columns or filter rows; " WAY_FORWARD,
                    NAME_TEXT(name));
    const char *mode = planning_mode(catalog, of_table);
    if (mode && strcasecmp(mode, "client") != 0 &&
        !properties_find(of_table, ICEPIN_PLANNING_OPTIONAL_PROPERTY))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "'%s' has " PLANNING_MODE "=%.40s, and icepin does not let a catalog plan its "
                    "scans; " WAY_FORWARD,
                    NAME_TEXT(name), mode);
    return ICEPIN_OK;
}
