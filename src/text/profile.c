#include "text/profile.h"

#include <stdlib.h>

static const Slice item_name = {(const uint8_t *)"", 1}; /* No member's name has a zero byte. */

/* Counts a new node under `parent`, and gives its column. */
static uint32_t count_below(ProfileNode *nodes, uint32_t parent) {
    ProfileNode *column = &nodes[nodes[parent].column];
    if (++column->below > PROFILE_MOST_BELOW)
        column->evidence.seen |= FORM_TEXT;
    return nodes[parent].column;
}

/* Finds or adds the node of that name under `parent`. */
static icepin_status find_node(Profile *profile, uint32_t parent, Slice name, uint32_t *out,
                               bool *is_new, icepin_error *error) {
    size_t count = profile->keys.count, number;
    buffer_clear(&profile->key);
    buffer_put(&profile->key, &parent, sizeof parent);
    TRY(buffer_append(&profile->key, name.data, name.size, error));
    TRY(interner_add(&profile->keys, buffer_slice(&profile->key), &number, error));
    *out = (uint32_t)number;
    *is_new = number == count;
    if (!*is_new)
        return ICEPIN_OK;
    ProfileNode node = {
        .name.size = name.size, .parent = parent, .column = *out, .first_line = SIZE_MAX};
    if (number > 0 && parent > 0)
        node.column = count_below(profile_nodes(profile), parent);
    TRY(limit_check(profile->limits, LIMIT_COLUMNS, "the text has at least", count, error));
    TRY(ARENA_COPY(&profile->names, node.name.data, name.data, name.size, error));
    return buffer_append(&profile->nodes, &node, sizeof node, error);
}

icepin_status profile_init(Profile *profile, const Limits *limits, const Allocator *allocator,
                           icepin_error *error) {
    Buffer empty = {.allocator = allocator};
    *profile =
        (Profile){limits, {.allocator = allocator}, empty, interner_make(allocator), empty, empty};
    return find_node(profile, UINT32_MAX, slice_of(""), &(uint32_t){0}, &(bool){0}, error);
}

void profile_free(Profile *profile) {
    arena_free(&profile->names);
    buffer_free(&profile->nodes);
    interner_free(&profile->keys);
    buffer_free(&profile->key);
    buffer_free(&profile->scratch);
}

static void link_member(ProfileNode *nodes, uint32_t member) {
    ProfileNode *parent = &nodes[nodes[member].parent];
    *(parent->last_member ? &nodes[parent->last_member].next : &parent->first_member) = member;
    parent->last_member = member;
    parent->member_count++;
}

icepin_status profile_member(Profile *profile, uint32_t parent, Slice name, uint32_t *out,
                             icepin_error *error) {
    bool is_new;
    if (memchr(name.data, 0, name.size))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a name holds a zero byte");
    TRY(find_node(profile, parent, name, out, &is_new, error));
    if (is_new)
        link_member(profile_nodes(profile), *out);
    return ICEPIN_OK;
}

static icepin_status find_item(Profile *profile, uint32_t parent, uint32_t *out,
                               icepin_error *error) {
    *out = profile_nodes(profile)[parent].item;
    if (*out == 0)
        TRY(find_node(profile, parent, item_name, out, &(bool){0}, error));
    profile_nodes(profile)[parent].item = *out;
    return ICEPIN_OK;
}

static bool is_crowded(const Profile *profile, uint32_t node) {
    const ProfileNode *nodes = profile_nodes(profile);
    return node > 0 && (nodes[node].member_count > PROFILE_MOST_MEMBERS ||
                        nodes[nodes[node].column].below > PROFILE_MOST_BELOW);
}

static void note_appearance(ProfileNode *node, size_t line, size_t place) {
    if (line < node->first_line) {
        node->first_line = line;
        node->first_place = place;
    }
}

static icepin_status add_value(Profile *profile, uint32_t node, const JsonToken *value,
                               icepin_error *error);

/* Objects mostly have their members in one order, so the next one is tried before any search. */
static icepin_status add_members(Profile *profile, uint32_t node, const JsonToken *object,
                                 icepin_error *error) {
    uint32_t member = profile_nodes(profile)[node].first_member;
    FOR_EACH_MEMBER(token, object) {
        Slice name;
        TRY(token_text(token, &profile->scratch, &name, error));
        if (member == 0 || !slice_equal(name, profile_nodes(profile)[member].name)) {
            if (is_crowded(profile, node))
                break;
            TRY(profile_member(profile, node, name, &member, error));
            note_appearance(&profile_nodes(profile)[member], profile->line,
                            (size_t)(token - profile->row));
        }
        TRY(add_value(profile, member, token + 1, error));
        member = profile_nodes(profile)[member].next;
    }
    return ICEPIN_OK;
}

static icepin_status add_value(Profile *profile, uint32_t node, const JsonToken *value,
                               icepin_error *error) {
    Slice text;
    uint32_t item;
    TRY(token_text(value, &profile->scratch, &text, error));
    evidence_add_json(&profile_nodes(profile)[node].evidence, value->kind, text);
    if (value->span == 1)
        return ICEPIN_OK;
    if (value->kind == KIND_OBJECT)
        return add_members(profile, node, value, error);
    TRY(find_item(profile, node, &item, error));
    FOR_EACH_ITEM(token, value) {
        TRY(add_value(profile, item, token, error));
    }
    return ICEPIN_OK;
}

icepin_status profile_add_row(Profile *profile, const JsonToken *object, size_t line,
                              icepin_error *error) {
    profile->row = object;
    profile->line = line;
    return add_members(profile, 0, object, error);
}

icepin_status profile_unite(Profile *profile, uint32_t into, const ProfileNode *nodes,
                            uint32_t from, icepin_error *error) {
    ProfileNode *ours = &profile_nodes(profile)[into];
    uint32_t child;
    evidence_unite(&ours->evidence, nodes[from].evidence);
    note_appearance(ours, nodes[from].first_line, nodes[from].first_place);
    if (nodes[from].item) {
        TRY(find_item(profile, into, &child, error));
        TRY(profile_unite(profile, child, nodes, nodes[from].item, error));
    }
    for (uint32_t member = nodes[from].first_member; member && !is_crowded(profile, into);
         member = nodes[member].next) {
        TRY(profile_member(profile, into, nodes[member].name, &child, error));
        TRY(profile_unite(profile, child, nodes, member, error));
    }
    return ICEPIN_OK;
}

static int compare_appearances(const void *left, const void *right) {
    const ProfileNode *a = *(const ProfileNode *const *)left,
                      *b = *(const ProfileNode *const *)right;
    if (a->first_line != b->first_line)
        return COMPARE(a->first_line, b->first_line);
    return a->first_place != b->first_place ? COMPARE(a->first_place, b->first_place)
                                            : COMPARE(a, b);
}

icepin_status profile_keep(const Profile *profile, Arena *arena, ProfileNode **out,
                           icepin_error *error) {
    SCOPED(arena_free) Arena scratch = {.allocator = arena->allocator};
    ProfileNode *nodes, **members;
    size_t count, member_count = 0;
    TRY(BUFFER_KEEP(&profile->nodes, arena, nodes, count, error));
    TRY(ARENA_NEW(&scratch, members, count, error));
    for (uint32_t i = 0; i < count; i++) {
        ProfileNode *node = &nodes[i];
        TRY(ARENA_COPY(arena, node->name.data, profile_nodes(profile)[i].name.data, node->name.size,
                       error));
        node->first_member = node->last_member = node->next = node->member_count = 0;
        if (i > 0 && nodes[node->parent].item != i)
            members[member_count++] = node;
    }
    qsort((void *)members, member_count, sizeof *members, compare_appearances);
    for (size_t i = 0; i < member_count; i++)
        link_member(nodes, (uint32_t)(members[i] - nodes));
    *out = nodes;
    return ICEPIN_OK;
}
