/* A namespace and all that lies below it, for the routes of Lance that go deeper than one level. */
#ifndef ICEPIN_SERVER_PROTOCOLS_LANCE_TREE_H
#define ICEPIN_SERVER_PROTOCOLS_LANCE_TREE_H

#include "server/shared/catalog/name.h"

typedef enum NodeKind {
    NODE_NAMESPACE,
    NODE_DATASET,
    NODE_FOREIGN /* Of another format, or not shown. Nothing below it is listed. */
} NodeKind;

typedef struct Node {
    Name name;
    NodeKind kind;
    struct Node *next;
} Node;

/* Each node comes before the namespace that holds it, so `top` is the last. */
MUST_CHECK icepin_status lance_tree_list(Request *request, Name top, const Node **out);

#endif
