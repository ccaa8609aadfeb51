#include "scan/mapping.h"

static icepin_status add_field(void *mapping, const char *name, Origin origin,
                               icepin_error *error) {
    json_t *entry =
        origin.field
            ? json_pack("{ss ss ss}", "column", name, "stored", type_name(origin.field->type).text,
                        "cast", cast_name(origin.cast))
            : json_pack("{ss ss}", "column", name, "fill", origin.is_given ? "constant" : "null");
    return json_append(mapping, entry, error);
}

icepin_status mapping_keep(const json_t *mapping, Arena *arena, const char **out,
                           icepin_error *error) {
    return json_to_text(mapping, JSON_COMPACT | JSON_SORT_KEYS, arena, out, error);
}

icepin_status mapping_text(const ScanSpec *spec, const Field *file_schema,
                           const AdapterRules *rules, Arena *arena, const char **out,
                           icepin_error *error) {
    Columns all;
    Adapter adapter;
    TRY(columns_named(spec->schema, NULL, 0, arena, &all, error));
    TRY(adapter_plan(file_schema, all, rules, arena, &adapter, error));
    json_auto_t *mapping = json_array();
    TRY(adapter_visit(&adapter, rules, all, arena, add_field, mapping, error));
    return mapping_keep(mapping, arena, out, error);
}
