#include "server/shared/catalog/namespace.h"

icepin_status namespace_load_properties(HttpRequest *request, Name name, json_t **out) {
    if (!(*out = json_object()))
        return OUT_OF_MEMORY(&request->error);
    icepin_status status = icepin_namespace_load(catalog_of(request), name.text, json_set_property,
                                                 *out, &request->error);
    if (status != ICEPIN_OK)
        json_decref(*out);
    return name_redact(request, name, NAME_NAMESPACE, status);
}

icepin_status namespace_create(HttpRequest *request, Name name, const icepin_property *properties,
                               size_t count) {
    icepin_status status =
        icepin_namespace_create(catalog_of(request), name.text, properties, count, &request->error);
    if (status == ICEPIN_ALREADY_EXISTS)
        return FAIL(&request->error, status, "Namespace already exists: %s", name.text);
    return name_redact(request, name, NAME_NAMESPACE, status);
}

icepin_status namespace_drop(HttpRequest *request, Name name) {
    icepin_status status = icepin_namespace_drop(catalog_of(request), name.text, &request->error);
    if (status == ICEPIN_NOT_EMPTY)
        return FAIL(&request->error, status, "Namespace %s is not empty", name.text);
    return name_redact(request, name, NAME_NAMESPACE, status);
}
