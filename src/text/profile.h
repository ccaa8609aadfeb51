/* The evidence of all columns of a text, as a tree: the members of an object lie under it, and so
 * does one node for the items of an array. Nodes are known by their numbers, and the root is 0. */
#ifndef ICEPIN_TEXT_PROFILE_H
#define ICEPIN_TEXT_PROFILE_H

#include "base/hash.h"
#include "text/evidence.h"

/* An inner object with more names than the first is taken for a map, and stays text. So does a
 * column with more nodes under it than the second, as a map of maps has. */
enum { PROFILE_MOST_MEMBERS = 1000, PROFILE_MOST_BELOW = 10000 };

typedef struct ProfileNode {
    Slice name; /* A zero byte follows it. */
    TypeEvidence evidence;
    uint32_t parent;
    uint32_t column; /* The member of the root that it is, or lies under. */
    uint32_t below;  /* For such a member, how many nodes lie under it. */
    /* Here 0 stands for none. */
    uint32_t item;
    uint32_t first_member;
    uint32_t last_member;
    uint32_t next;
    uint32_t member_count;
    size_t first_line; /* With the place in that line, where it first appears. */
    size_t first_place;
} ProfileNode;

/* It serves one thread. A zeroed one may be freed. */
typedef struct Profile {
    const Limits *limits;
    Arena names;
    Buffer nodes;
    Interner keys; /* Of each node: its parent's number, and its name. */
    Buffer key;
    Buffer scratch;
    const JsonToken *row; /* The one at hand, and its line. */
    size_t line;
} Profile;

MUST_CHECK icepin_status profile_init(Profile *profile, const Limits *limits,
                                      const Allocator *allocator, icepin_error *error);
void profile_free(Profile *profile);

/* On loan until a node is added. */
static inline ProfileNode *profile_nodes(const Profile *profile) {
    return BUFFER_ITEMS(&profile->nodes, ProfileNode);
}

/* Finds a member of `parent`, or adds it after the others. */
MUST_CHECK icepin_status profile_member(Profile *profile, uint32_t parent, Slice name,
                                        uint32_t *out, icepin_error *error);

MUST_CHECK icepin_status profile_add_row(Profile *profile, const JsonToken *object, size_t line,
                                         icepin_error *error);

/* Adds to a node the evidence of `nodes[from]`, and of all under it. */
MUST_CHECK icepin_status profile_unite(Profile *profile, uint32_t into, const ProfileNode *nodes,
                                       uint32_t from, icepin_error *error);

/* Copies the nodes, with the members of each in the order of their first appearance. */
MUST_CHECK icepin_status profile_keep(const Profile *profile, Arena *arena, ProfileNode **out,
                                      icepin_error *error);

#endif
