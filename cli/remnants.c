#include "remnants.h"

void remnants_add(json_t *remnants, const icepin_remnant *remnant, const char *place) {
    json_add(remnants, json_pack("{so so so}", "kind", json_of_text(remnant->kind), "place",
                                 json_of_text(place), "remedy", json_of_text(remnant->remedy)));
}

/* Places that follow each other and have one remedy share its line. */
void remnants_say(const json_t *remnants) {
    if (json_array_size(remnants) > 0)
        console_note("The values may still be in these places, to be cleared in this order:");
    for (size_t i = 0; i < json_array_size(remnants); i++) {
        const json_t *own = json_array_get(remnants, i), *next = json_array_get(remnants, i + 1);
        console_note("  %s: %s", json_text(own, "kind"), json_text(own, "place"));
        if (!next || strcmp(json_text(own, "remedy"), json_text(next, "remedy")) != 0)
            console_note("    To clear: %s.", json_text(own, "remedy"));
    }
}
