#include "scan/reconcile.h"

#include "base/hash.h"
#include "column/cast.h"
#include "column/field_finder.h"
#include "column/meaning.h"
#include "scan/folder_columns.h"

enum { MOST_IGNORED_SHOWN = 10 };

typedef struct Reconciler {
    icepin_schema_resolution rule;
    const char *union_option; /* What the user calls ICEPIN_SCHEMA_UNION_BY_NAME. */
    const Field *added;
    Arena *arena;
    Arena scratch;
    Buffer ignored; /* The warning's list of columns. */
    size_t ignored_count;
} Reconciler;

/* One field of one schema, among those that stand for the same column. */
typedef struct Instance {
    const Field *field;
    const char *path;
    struct Instance *next;
} Instance;

typedef struct Instances {
    Instance *first;
    Instance *last;
    size_t count;
} Instances;

static bool are_all_int96(const Instance *instance) {
    while (instance && (instance->field->is_int96 || instance->field->type.kind == TYPE_UNKNOWN))
        instance = instance->next;
    return !instance;
}

static bool holds(Type wide, Type narrow) {
    if (type_is_nested(narrow))
        return wide.kind == narrow.kind;
    return cast_between(narrow, wide) != CAST_IMPOSSIBLE;
}

/* The instance of another type than `type` holds, or NULL. */
static const Instance *find_misfit(const Instance *instance, Type type) {
    while (instance && holds(type, instance->field->type))
        instance = instance->next;
    return instance;
}

/* The narrowest type that holds all, if there is one. */
static bool find_widest(const Instance *instances, Type *out) {
    static const TypeKind numbers[] = {TYPE_INT8,    TYPE_UINT8,  TYPE_INT16, TYPE_UINT16,
                                       TYPE_INT32,   TYPE_UINT32, TYPE_INT64, TYPE_UINT64,
                                       TYPE_FLOAT16, TYPE_FLOAT,  TYPE_DOUBLE};
    int whole_digits = 0, scale = 0;
    *out = instances->field->type;
    for (const Instance *instance = instances; instance; instance = instance->next) {
        Type type = instance->field->type;
        *out = holds(*out, type) ? *out : type;
        whole_digits = MAX(whole_digits, type.precision - type.scale);
        scale = MAX(scale, type.scale);
    }
    if (out->kind == TYPE_DECIMAL && whole_digits + scale <= DECIMAL_MOST_DIGITS)
        *out = (Type){.kind = TYPE_DECIMAL,
                      .precision = (uint8_t)(whole_digits + scale),
                      .scale = (uint8_t)scale};
    for (size_t i = 0; find_misfit(instances, *out); i++) {
        if (i == COUNT_OF(numbers))
            return false;
        *out = (Type){numbers[i]};
    }
    return true;
}

/* Where all types have no common one, some two have none. */
static icepin_status refuse_union(const Instance *instances, const char *name,
                                  icepin_error *error) {
    for (const Instance *a = instances; a; a = a->next) {
        for (const Instance *b = a->next; b; b = b->next) {
            Instance second = {b->field}, first = {a->field, NULL, &second};
            if (!find_widest(&first, &(Type){0}))
                return FAIL(
                    error, ICEPIN_UNSUPPORTED,
                    "column '%s' is %s in %s but %s in %s, and no type holds both without loss",
                    name, type_name(a->field->type).text, a->path, type_name(b->field->type).text,
                    b->path);
        }
    }
    return FAIL(error, ICEPIN_UNSUPPORTED, "no type holds all those of column '%s' without loss",
                name);
}

static icepin_status choose_type(const Reconciler *reconciler, const Instance *instances,
                                 const char *name, Type *out, icepin_error *error) {
    if (reconciler->rule == ICEPIN_SCHEMA_UNION_BY_NAME)
        return find_widest(instances, out) ? ICEPIN_OK : refuse_union(instances, name, error);
    *out = instances->field->type;
    const Instance *misfit = find_misfit(instances, *out);
    if (!misfit)
        return ICEPIN_OK;
    error_set(error, ICEPIN_UNSUPPORTED,
              "column '%s' is %s in %s, which cannot be read without loss as the %s of the first "
              "file, %s",
              name, type_name(misfit->field->type).text, misfit->path, type_name(*out).text,
              instances->path);
    if (error && find_widest(instances, &(Type){0}))
        error_set(error, ICEPIN_UNSUPPORTED, "%s; %s would widen it", error->message,
                  reconciler->union_option);
    return ICEPIN_UNSUPPORTED;
}

/* It is that of the first instance which has one, and no other may contradict it. */
static icepin_status choose_meaning(const Instance *instance, const char *name, const char **out,
                                    icepin_error *error) {
    const Instance *chosen = NULL;
    for (; instance; instance = instance->next) {
        if (instance->field->type.kind == TYPE_UNKNOWN)
            continue;
        if (!chosen || (!meaning_is_known(chosen->field) && meaning_is_known(instance->field)))
            chosen = instance;
        if (meanings_clash(chosen->field, instance->field))
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "column '%s' is a %s in %s but a %s in %s, and their values cannot be "
                        "mixed; convert one to the other, or read them apart",
                        name, meaning_name(chosen->field).text, chosen->path,
                        meaning_name(instance->field).text, instance->path);
    }
    *out = chosen ? chosen->field->meaning : NULL;
    return ICEPIN_OK;
}

static icepin_status add_instance(Reconciler *reconciler, Instances *instances, const Field *field,
                                  const char *path, icepin_error *error) {
    Instance *instance;
    TRY(ARENA_NEW(&reconciler->scratch, instance, 1, error));
    *instance = (Instance){field, path};
    *(instances->last ? &instances->last->next : &instances->first) = instance;
    instances->last = instance;
    instances->count++;
    return ICEPIN_OK;
}

/* Lists, in lower case, the names that some one parent has in several letter cases. */
static icepin_status find_twins(Reconciler *reconciler, const Instance *parents, Interner *twins,
                                icepin_error *error) {
    for (const Instance *parent = parents; parent; parent = parent->next) {
        FieldFinder finder = {parent->field, &reconciler->scratch};
        for (size_t i = 0; i < parent->field->child_count; i++) {
            const char *name = parent->field->children[i].name;
            if (field_finder_any_case(&finder, name))
                continue;
            TRY(arena_lowered(&reconciler->scratch, name, &name, error));
            TRY(interner_add(twins, slice_of(name), &(size_t){0}, error));
        }
    }
    return ICEPIN_OK;
}

/* Letter case tells columns apart only where some file needs it to. */
static icepin_status number_name(Reconciler *reconciler, const char *name, const Interner *twins,
                                 Interner *names, size_t *number, icepin_error *error) {
    const char *lowered;
    TRY(arena_lowered(&reconciler->scratch, name, &lowered, error));
    bool is_twin = interner_find(twins, slice_of(lowered), number);
    return interner_add(names, slice_of(is_twin ? name : lowered), number, error);
}

/* Gathers the children of all instances: by name, or by place in a list or a map. */
static icepin_status group_children(Reconciler *reconciler, const Instance *parents, bool by_place,
                                    Buffer *groups, icepin_error *error) {
    SCOPED(interner_free) Interner names = interner_make(groups->allocator);
    SCOPED(interner_free) Interner twins = interner_make(groups->allocator);
    TRY(find_twins(reconciler, by_place ? NULL : parents, &twins, error));
    for (const Instance *parent = parents; parent; parent = parent->next) {
        for (size_t i = 0; i < parent->field->child_count; i++) {
            const Field *child = &parent->field->children[i];
            size_t number = i;
            if (!by_place)
                TRY(number_name(reconciler, child->name, &twins, &names, &number, error));
            if (number >= BUFFER_COUNT(groups, Instances))
                TRY(buffer_append(groups, &(Instances){0}, sizeof(Instances), error));
            Instances *group = &BUFFER_ITEMS(groups, Instances)[number];
            if (group->last && group->last->path == parent->path)
                return FAIL(error, ICEPIN_UNSUPPORTED,
                            "%s has two columns named '%s', so they cannot be matched by name",
                            parent->path, child->name);
            TRY(add_instance(reconciler, group, child, parent->path, error));
        }
    }
    return ICEPIN_OK;
}

static void ignore(Reconciler *reconciler, const Instance *instance, const char *name) {
    if (reconciler->ignored_count++ < MOST_IGNORED_SHOWN)
        buffer_put_format(&reconciler->ignored, "%s'%s' of %s",
                          reconciler->ignored.size ? ", " : "", name, instance->path);
}

static icepin_status merge(Reconciler *reconciler, Instances instances, const char *name,
                           bool by_place, Field *out, icepin_error *error);

static icepin_status merge_children(Reconciler *reconciler, Instances parents,
                                    const char *parent_name, const Buffer *groups, Field *out,
                                    icepin_error *error) {
    size_t holders = 0;
    for (const Instance *parent = parents.first; parent; parent = parent->next)
        holders += parent->field->type.kind != TYPE_UNKNOWN;
    TRY(ARENA_NEW(reconciler->arena, out->children,
                  BUFFER_COUNT(groups, Instances) +
                      (parent_name ? 0 : reconciler->added->child_count),
                  error));
    for (size_t i = 0; i < BUFFER_COUNT(groups, Instances); i++) {
        Instances group = BUFFER_ITEMS(groups, Instances)[i];
        const char *name = group.first->field->name;
        bool is_added = !parent_name && folder_column_in(reconciler->added, name);
        if (parent_name)
            TRY(arena_format(&reconciler->scratch, &name, error, "%s.%s", parent_name, name));
        if (reconciler->rule != ICEPIN_SCHEMA_UNION_BY_NAME &&
            group.first->path != parents.first->path && !is_added) {
            ignore(reconciler, group.first, name);
            continue;
        }
        Field *child = &out->children[out->child_count++];
        TRY(merge(reconciler, group, name, out->type.kind == TYPE_MAP, child, error));
        child->required = child->required && group.count == holders;
    }
    return ICEPIN_OK;
}

/* `name` is NULL for the schemas themselves. Field IDs are dropped, since files need not agree on
 * them. */
static icepin_status merge(Reconciler *reconciler, Instances instances, const char *name,
                           bool by_place, Field *out, icepin_error *error) {
    *out = (Field){.name = instances.first->field->name, .id = FIELD_ID_NONE, .required = true};
    TRY(choose_type(reconciler, instances.first, name, &out->type, error));
    out->is_int96 = are_all_int96(instances.first);
    TRY(choose_meaning(instances.first, name, &out->meaning, error));
    for (const Instance *instance = instances.first; instance; instance = instance->next)
        out->required = out->required && instance->field->required &&
                        instance->field->type.kind != TYPE_UNKNOWN;
    if (!type_is_nested(out->type))
        return ICEPIN_OK;
    SCOPED(buffer_free) Buffer groups = {.allocator = reconciler->arena->allocator};
    TRY(group_children(reconciler, instances.first, by_place || type_is_repeated(out->type),
                       &groups, error));
    return merge_children(reconciler, instances, name, &groups, out, error);
}

static icepin_status refuse_missing(const Field *column, const char *prefix, FileSchema having,
                                    FileSchema lacking, icepin_error *error) {
    return FAIL(error, ICEPIN_UNSUPPORTED, "column '%s%s' is %s in %s but missing in %s", prefix,
                column->name, type_name(column->type).text, having.path, lacking.path);
}

/* Says where two fields first differ in names, order or types. What is inside a list or a map goes
 * by many names, and whether a field may be null is no difference. */
static icepin_status compare(FileSchema first, FileSchema other, const char *prefix, bool by_place,
                             Arena *arena, icepin_error *error) {
    const Field *a = first.schema, *b = other.schema;
    for (size_t i = 0; i < MAX(a->child_count, b->child_count); i++) {
        if (i == b->child_count)
            return refuse_missing(&a->children[i], prefix, first, other, error);
        if (i == a->child_count)
            return refuse_missing(&b->children[i], prefix, other, first, error);
        const Field *x = &a->children[i], *y = &b->children[i];
        if (!by_place && !type_is_repeated(a->type) && strcmp(x->name, y->name) != 0)
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "%s has column '%s%s' (%s) in the place where %s has '%s%s' (%s)",
                        other.path, prefix, y->name, type_name(y->type).text, first.path, prefix,
                        x->name, type_name(x->type).text);
        if (!type_equal(x->type, y->type))
            return FAIL(error, ICEPIN_UNSUPPORTED, "column '%s%s' is %s in %s but %s in %s", prefix,
                        x->name, type_name(y->type).text, other.path, type_name(x->type).text,
                        first.path);
        const char *inner = prefix;
        if (x->child_count > 0)
            TRY(arena_format(arena, &inner, error, "%s%s.", prefix, x->name));
        TRY(compare((FileSchema){x, first.path}, (FileSchema){y, other.path}, inner,
                    a->type.kind == TYPE_MAP, arena, error));
    }
    return ICEPIN_OK;
}

static icepin_status check_strictly(Reconciler *reconciler, const FileSchema *schemas, size_t count,
                                    icepin_error *error) {
    for (size_t i = 1; reconciler->rule == ICEPIN_SCHEMA_STRICT && i < count; i++) {
        icepin_status status =
            compare(schemas[0], schemas[i], "", false, &reconciler->scratch, error);
        if (status == ICEPIN_UNSUPPORTED && error)
            error_set(error, status, "the schemas differ: %s; to merge them, use %s",
                      error->message, reconciler->union_option);
        TRY(status);
    }
    return ICEPIN_OK;
}

static icepin_status reconcile(Reconciler *reconciler, const FileSchema *schemas, size_t count,
                               Field *out, icepin_error *error) {
    const Field *added = reconciler->added;
    Instances instances = {0};
    TRY(check_strictly(reconciler, schemas, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(add_instance(reconciler, &instances, schemas[i].schema, schemas[i].path, error));
    if (count > 1) {
        TRY(merge(reconciler, instances, NULL, false, out, error));
    } else {
        *out = *schemas->schema;
        TRY(ARENA_NEW(reconciler->arena, out->children, out->child_count + added->child_count,
                      error));
        memcpy(out->children, schemas->schema->children, out->child_count * sizeof *out->children);
    }
    for (size_t i = 0; i < added->child_count; i++)
        if (!folder_column_in(out, added->children[i].name))
            out->children[out->child_count++] = added->children[i];
    return buffer_status(&reconciler->ignored, error);
}

icepin_status schemas_reconcile(icepin_context *context, const FileSchema *schemas, size_t count,
                                const Field *added, icepin_schema_resolution rule, Arena *arena,
                                Field *out, icepin_error *error) {
    Reconciler reconciler = {rule,
                             advice(context->front_end, ADVICE_UNION_BY_NAME),
                             added,
                             arena,
                             {.allocator = arena->allocator},
                             {.allocator = arena->allocator}};
    icepin_status status = reconcile(&reconciler, schemas, count, out, error);
    if (status == ICEPIN_OK && reconciler.ignored_count > 0)
        context_warn(context,
                     "columns that the first file lacks are ignored, unless you use %s: %s%s",
                     reconciler.union_option, buffer_text(&reconciler.ignored),
                     reconciler.ignored_count > MOST_IGNORED_SHOWN ? ", and more" : "");
    arena_free(&reconciler.scratch);
    buffer_free(&reconciler.ignored);
    return status;
}

/* The way down to a field. */
typedef struct NamePath {
    const char *name;
    const struct NamePath *outer;
} NamePath;

static void put_name_path(const NamePath *name_path, Buffer *out) {
    if (name_path->outer)
        put_name_path(name_path->outer, out);
    buffer_put_format(out, "%s%s", name_path->outer ? "." : "", name_path->name);
}

static void put_difference(const char *verb, const char *name, const NamePath *outer, Buffer *out) {
    buffer_put_format(out, "%s%s ", out->size ? "; " : "", verb);
    put_name_path(&(NamePath){name, outer}, out);
}

static void put_differences(const Field *file, const Field *merged, const Field *added,
                            const NamePath *outer, bool by_place, Arena *scratch, Buffer *out) {
    FieldFinder in_file = {file, scratch}, in_merged = {merged, scratch};
    const Field *before = NULL;
    bool is_reordered = false;
    by_place = by_place || type_is_repeated(merged->type);
    for (size_t i = 0; i < merged->child_count; i++) {
        const Field *wanted = &merged->children[i],
                    *have = by_place ? &file->children[i]
                                     : field_finder_match(&in_file, &in_merged, wanted->name);
        if (!have && (outer || !folder_column_in(added, wanted->name)))
            put_difference("lacks", wanted->name, outer, out);
        if (!have)
            continue;
        is_reordered = is_reordered || (before && have < before);
        before = have;
        if (!type_equal(have->type, wanted->type)) {
            put_difference("has", wanted->name, outer, out);
            buffer_put_format(out, " as %s", type_name(have->type).text);
        }
        if (have->type.kind == wanted->type.kind)
            put_differences(have, wanted, added, &(NamePath){wanted->name, outer},
                            merged->type.kind == TYPE_MAP, scratch, out);
    }
    for (size_t i = 0; !by_place && i < file->child_count; i++)
        if (!field_finder_match(&in_merged, &in_file, file->children[i].name))
            put_difference("has the ignored column", file->children[i].name, outer, out);
    if (is_reordered)
        put_difference("has another order in", outer ? outer->name : "its columns",
                       outer ? outer->outer : NULL, out);
}

void schema_put_differences(const Field *file, const Field *reconciled, const Field *added,
                            Buffer *out) {
    Arena scratch = {.allocator = out->allocator};
    put_differences(file, reconciled, added, NULL, false, &scratch, out);
    arena_free(&scratch);
}
