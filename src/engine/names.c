#include "engine/names.h"

#include <strings.h>

/* What follows the field's name at the start of `name`: nothing, or a dot and more. Otherwise NULL.
 */
static const char *after_field(const NameScope *scope, const char *name, const Field *field) {
    size_t size = strlen(field->name);
    bool starts = (scope->is_case_sensitive ? strncmp : strncasecmp)(name, field->name, size) == 0;
    return starts && (name[size] == '\0' || name[size] == '.') ? name + size : NULL;
}

bool name_lies_in(const NameScope *scope, const char *name, const Field *column) {
    return after_field(scope, name, column) != NULL;
}

static const Field *find_below(const NameScope *scope, const Field *parent, const char *name) {
    const Field *found = NULL;
    for (size_t i = 0; !found && parent->type.kind == TYPE_STRUCT && i < parent->child_count; i++) {
        const Field *child = &parent->children[i];
        const char *rest = child->id == FIELD_ID_NONE ? NULL : after_field(scope, name, child);
        if (rest)
            found = *rest ? find_below(scope, child, rest + 1) : child;
    }
    return found;
}

const Field *names_find_in(const NameScope *scope, const Field *schema, const char *name) {
    const Field *exact = find_below(&(NameScope){.is_case_sensitive = true}, schema, name);
    return exact ? exact : find_below(scope, schema, name);
}

bool is_partition_source(const TableMetadata *metadata, int32_t id) {
    for (size_t i = 0; i < metadata->spec_count; i++)
        for (size_t j = 0; j < metadata->specs[i].field_count; j++)
            if (metadata->specs[i].fields[j].source_id == id)
                return true;
    return false;
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Clients fold the case of all letters, and we only that of ASCII. */
static icepin_status refuse_name(const NameScope *scope, const char *name, icepin_error *error) {
    if (!scope->is_case_sensitive && !is_ascii(name))
        return ICEPIN_OK;
    return INVALID(error, "the table has no column '%.200s'%s", name,
                   scope->is_case_sensitive ? " in that letter case" : "");
}

icepin_status names_check(const NameScope *scope, const char *name, icepin_error *error) {
    const TableMetadata *metadata = scope->metadata;
    for (size_t i = metadata->schema_count; i-- > 0;)
        for (size_t j = 0; j < metadata->schemas[i].root.child_count; j++)
            if (name_lies_in(scope, name, &metadata->schemas[i].root.children[j]))
                return ICEPIN_OK;
    return refuse_name(scope, name, error);
}

bool name_has_other_meaning(const NameScope *scope, const char *name, int32_t id) {
    for (size_t i = 0; i < scope->metadata->schema_count; i++) {
        const Field *field = names_find_in(scope, &scope->metadata->schemas[i].root, name);
        if (field && field->id != id)
            return true;
    }
    return false;
}

icepin_status names_find(const NameScope *scope, const char *name, const Field **out,
                         icepin_error *error) {
    const Field *field = names_find_in(scope, scope->schema, name);
    for (size_t i = scope->metadata->schema_count; !field && i-- > 0;)
        field = names_find_in(scope, &scope->metadata->schemas[i].root, name);
    *out = NULL;
    if (!field)
        return refuse_name(scope, name, error);
    if (!scope->is_wary || !name_has_other_meaning(scope, name, field->id))
        *out = field_find_id(scope->schema, field->id, NULL);
    return ICEPIN_OK;
}
