/* A namespace and all that lies below it, for the routes of Lance that go deeper than one level. */
#ifndef ICEPIN_SERVER_PROTOCOLS_LANCE_TREE_H
#define ICEPIN_SERVER_PROTOCOLS_LANCE_TREE_H

#include "server/shared/catalog/name.h"

typedef enum LanceNodeKind {
    NODE_NAMESPACE,
    NODE_DATASET,
    NODE_FOREIGN /* Of another format, or not shown. Nothing below it is listed. */
} LanceNodeKind;

typedef struct LanceNode {
    Name name;
    LanceNodeKind kind;
    struct LanceNode *next;
} LanceNode;

/* Each node comes before the namespace that holds it, so `top` is the last. */
MUST_CHECK icepin_status lance_tree_list(HttpRequest *request, Name top, const LanceNode **out);

#endif
