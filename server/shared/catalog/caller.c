#include "server/shared/catalog/caller.h"

icepin_status caller_open_table(HttpRequest *request, Name name, icepin_table **out) {
    return name_redact(request, name, NAME_TABLE,
                       name_open_table(request->options, name.text, out, &request->error));
}
