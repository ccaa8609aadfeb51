/* A service may be in use when its settings are withdrawn or replaced, so it stays until the
 * context ends, and serves again if they come back. New keys alone go into the service that is
 * there.
 *
 * A renewal holds its identity's mutex and may need the list's, so the list's is never held while
 * that of an identity is taken. */
#include "storage/settings.h"

#include "storage/path.h"
#include "storage/s3/service.h"

typedef struct SettingsScope {
    struct SettingsScope
        *next; /* They are in the order in which they were last given, the latest first. */
    Arena arena;
    const char *prefix;
    bool is_in_force;
    Renewal renewal;
    Properties properties;
    bool is_open;
    S3Service service;
    HttpSettings http;
    bool owns_client;
} SettingsScope;

static void scope_free(SettingsScope *scope) {
    const Allocator *allocator = scope->arena.allocator;
    if (scope->owns_client)
        http_close(scope->service.client);
    aws_identity_close(&scope->service.identity);
    arena_free(&scope->arena);
    memory_release(allocator, scope);
}

static void free_scopes(void *state) {
    for (SettingsScope *scope = state, *next; scope; scope = next) {
        next = scope->next;
        scope_free(scope);
    }
}

icepin_status storage_settings_merge(const icepin_context *context, Properties general,
                                     Properties particular, Arena *arena, Properties *out,
                                     icepin_error *error) {
    const Properties lists[] = {context->properties, general, particular};
    icepin_property *kept;
    TRY(ARENA_NEW(arena, kept, context->properties.count + general.count + particular.count,
                  error));
    *out = (Properties){kept, 0};
    for (const Properties *list = lists; list < lists + COUNT_OF(lists); list++) {
        /* Keys come as a set, so those of an earlier list must not mix with them. */
        bool has_keys = properties_find(*list, "s3.access-key-id") ||
                        properties_find(*list, "client.access-key-id");
        for (size_t i = 0; has_keys && i < out->count; i++)
            kept[i].value = s3_is_credential(kept[i].key) ? "" : kept[i].value;
        for (size_t i = 0; i < list->count; i++) {
            if (!s3_is_setting(list->items[i].key))
                continue;
            icepin_property *property = &kept[out->count++];
            TRY(arena_text(arena, list->items[i].key, &property->key, error));
            TRY(arena_text(arena, list->items[i].value, &property->value, error));
        }
    }
    return ICEPIN_OK;
}

static icepin_status scope_make(icepin_context *context, const char *prefix, Properties general,
                                Properties particular, Renewal renewal, SettingsScope **out,
                                icepin_error *error) {
    SettingsScope *scope;
    TRY(MEMORY_NEW(&context->allocator, scope, 1, error));
    *scope = (SettingsScope){
        .arena.allocator = &context->allocator, .is_in_force = true, .renewal = renewal};
    icepin_status status;
    TRY_OR_DONE(arena_text(&scope->arena, prefix, &scope->prefix, error));
    TRY_OR_DONE(arena_text(&scope->arena, renewal.subject, &scope->renewal.subject, error));
    TRY_OR_DONE(storage_settings_merge(context, general, particular, &scope->arena,
                                       &scope->properties, error));
    *out = scope;
    return ICEPIN_OK;
done:
    scope_free(scope);
    return status;
}

static bool differs_only_in_keys(const SettingsScope *a, const SettingsScope *b) {
    bool same = strcmp(a->prefix, b->prefix) == 0 && a->properties.count == b->properties.count &&
                texts_equal(a->renewal.subject, b->renewal.subject);
    for (size_t i = 0; same && i < a->properties.count; i++) {
        icepin_property left = a->properties.items[i], right = b->properties.items[i];
        same = strcmp(left.key, right.key) == 0 &&
               (s3_is_credential(left.key) || strcmp(left.value, right.value) == 0);
    }
    return same;
}

/* Takes an earlier scope that `fresh` repeats out of the list. */
static SettingsScope *take_twin(SettingsScope **link, const SettingsScope *fresh) {
    while (*link && !(differs_only_in_keys(*link, fresh) &&
                      (!(*link)->is_in_force || (*link)->renewal.owner == fresh->renewal.owner)))
        link = &(*link)->next;
    SettingsScope *twin = *link;
    if (twin)
        *link = twin->next;
    return twin;
}

icepin_status storage_settings_give(icepin_context *context, const char *prefix, Properties general,
                                    Properties particular, Renewal renewal, icepin_error *error) {
    SettingsScope *fresh;
    TRY(scope_make(context, prefix, general, particular, renewal, &fresh, error));
    pthread_mutex_lock(&context->storage_mutex);
    SettingsScope *first = context->storage_state, *twin = take_twin(&first, fresh),
                  *kept = twin && twin->is_open ? twin : fresh;
    kept->next = first;
    kept->is_in_force = true;
    kept->renewal = (Renewal){renewal.fetch, renewal.owner, kept->renewal.subject};
    renewal = kept->renewal;
    context->storage_state = kept;
    context->storage_free = free_scopes;
    pthread_mutex_unlock(&context->storage_mutex);
    icepin_status status = kept == fresh ? ICEPIN_OK
                                         : aws_identity_give(&kept->service.identity,
                                                             fresh->properties, renewal, error);
    if (twin)
        scope_free(kept == fresh ? twin : fresh);
    return status;
}

/* Ends what `owner` has given, up to the first that is open, whose identity it returns. */
static AwsIdentity *withdraw_some(icepin_context *context, const void *owner) {
    AwsIdentity *identity = NULL;
    LOCK_SCOPE(&context->storage_mutex);
    for (SettingsScope *scope = context->storage_state; scope && !identity; scope = scope->next) {
        if (!scope->is_in_force || scope->renewal.owner != owner)
            continue;
        scope->is_in_force = false;
        identity = scope->is_open ? &scope->service.identity : NULL;
    }
    return identity;
}

void storage_settings_withdraw(icepin_context *context, const void *owner) {
    for (AwsIdentity *identity; (identity = withdraw_some(context, owner));)
        aws_identity_disown(identity, owner);
}

/* Services share their connections where they can. */
static icepin_status open_client(icepin_context *context, SettingsScope *scope,
                                 icepin_error *error) {
    HttpSettings wanted = scope->http;
    for (const SettingsScope *other = context->storage_state; other; other = other->next) {
        if (other->is_open && texts_equal(other->http.ca_bundle, wanted.ca_bundle) &&
            other->http.connect_timeout_ms == wanted.connect_timeout_ms &&
            other->http.stall_timeout_ms == wanted.stall_timeout_ms) {
            scope->service.client = other->service.client;
            return ICEPIN_OK;
        }
    }
    TRY(http_open(context, wanted, &scope->service.client, error));
    scope->owns_client = true;
    return ICEPIN_OK;
}

static icepin_status open_scope(icepin_context *context, SettingsScope *scope,
                                icepin_error *error) {
    S3Service *service = &scope->service;
    aws_identity_close(&service->identity);
    *service = (S3Service){context};
    TRY(s3_service_open(service, scope->properties, &scope->arena, &scope->http, error));
    TRY(open_client(context, scope, error));
    service->identity.renewal = scope->renewal;
    scope->is_open = true;
    return ICEPIN_OK;
}

static SettingsScope *find_scope(const icepin_context *context, const char *path) {
    SettingsScope *best = NULL;
    for (SettingsScope *scope = context->storage_state; scope; scope = scope->next)
        if (scope->is_in_force && (!*scope->prefix || path_within(path, scope->prefix)) &&
            (!best || strlen(scope->prefix) > strlen(best->prefix)))
            best = scope;
    return best;
}

const char *storage_settings_against_deletes(icepin_context *context, const char *path) {
    LOCK_SCOPE(&context->storage_mutex);
    const SettingsScope *scope = find_scope(context, path);
    return s3_setting_against_deletes(scope ? scope->properties : context->properties);
}

static icepin_status find_service(icepin_context *context, const char *path, S3Service **out,
                                  icepin_error *error) {
    SettingsScope *best = find_scope(context, path);
    if (!best) {
        TRY(scope_make(context, "", (Properties){0}, (Properties){0}, (Renewal){.owner = context},
                       &best, error));
        best->next = context->storage_state;
        context->storage_state = best;
        context->storage_free = free_scopes;
    }
    *out = &best->service;
    return best->is_open ? ICEPIN_OK : open_scope(context, best, error);
}

icepin_status s3_service_for(icepin_context *context, const char *path, S3Service **out,
                             icepin_error *error) {
    LOCK_SCOPE(&context->storage_mutex);
    return find_service(context, path, out, error);
}
