#include "server/shared/catalog/namespace.h"

#include "server/shared/service.h"

icepin_status namespace_load_properties(Request *request, Name name, json_t **out) {
    if (!(*out = json_object()))
        return OUT_OF_MEMORY(&request->error);
    icepin_status status = icepin_namespace_load(request->server->catalog, name.text,
                                                 object_add_property, *out, &request->error);
    if (status != ICEPIN_OK)
        json_decref(*out);
    return name_discreetly(request, name, NAME_NAMESPACE, status);
}
