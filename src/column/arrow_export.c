#include "column/arrow_export.h"

#include "base/bitmap.h"
#include "column/string_view.h"

enum { MOST_BUFFERS = 3 };

/* Stands for an empty buffer, since not every consumer takes NULL for one. */
static const _Alignas(64) uint8_t no_bytes[64];

/* The buffers of a vector in Arrow's order. Returns how many there are. */
static int64_t list_buffers(const Vector *vector, const Buffer *buffers[MOST_BUFFERS]) {
    Type type = vector->field->type;
    bool has_offsets = type_is_variable(type) || type_is_repeated(type);
    buffers[0] = &vector->validity;
    buffers[1] = has_offsets ? &vector->offsets : &vector->values;
    buffers[2] = &vector->values;
    if (type_is_variable(type))
        return 3;
    return type.kind == TYPE_UNKNOWN ? 0 : type.kind == TYPE_STRUCT ? 1 : 2;
}

/* A vector repeats the nulls of the struct above it. A required field leaves those out, since Arrow
 * libraries refuse to write one that has any. `parent` is NULL at the top. */
static size_t shown_nulls(const Vector *vector, const Vector *parent) {
    if (vector->field->type.kind == TYPE_UNKNOWN)
        return vector->length;
    bool inherited = vector->null_count > 0 && vector->field->required && parent &&
                     parent->field->type.kind == TYPE_STRUCT &&
                     parent->null_count == vector->null_count;
    return inherited ? 0 : vector->null_count;
}

static void pack_booleans(const Vector *vector, Buffer *bits) {
    bits->size = bitmap_bytes(vector->length);
    bitmap_from_bytes(bits->data, 0, vector->values.data, vector->length);
}

/* Points `array` at `buffers`. */
static void show(const Vector *vector, const Vector *parent, const Buffer *const *buffers,
                 struct ArrowArray *array) {
    array->length = (int64_t)vector->length;
    array->null_count = (int64_t)shown_nulls(vector, parent);
    array->buffers[0] = array->null_count > 0 ? buffers[0]->data : NULL;
    for (int64_t i = 1; i < array->n_buffers; i++)
        array->buffers[i] = buffers[i]->size > 0 ? buffers[i]->data : no_bytes;
}

/* All that one exported array points to. The links to the children follow the children. */
typedef struct ArrayNode {
    Recycler *recycler;
    Buffer owned[MOST_BUFFERS];
    const void *buffers[MOST_BUFFERS + 1];
    bool has_views;
    int64_t viewed_bytes; /* Views have one more buffer, which holds the size of their values. */
    struct ArrowArray children[];
} ArrayNode;

static void release_array(struct ArrowArray *array) {
    ArrayNode *node = array->private_data;
    Recycler *recycler = node->recycler;
    for (int64_t i = 0; i < array->n_children; i++)
        if (node->children[i].release)
            node->children[i].release(&node->children[i]);
    for (size_t i = 0; i < MOST_BUFFERS; i++)
        recycler_give(recycler, &node->owned[i]);
    memory_release(recycler_allocator(recycler), node);
    recycler_release(recycler);
    array->release = NULL;
}

/* Takes `buffer` for the node if the array points to it, and leaves another in its place. */
static icepin_status take_if_shown(ArrayNode *node, Buffer *buffer, icepin_error *error) {
    for (size_t i = 0; buffer->data && i < MOST_BUFFERS; i++) {
        if (node->buffers[i] == buffer->data) {
            node->owned[i] = *buffer;
            return recycler_take(node->recycler, buffer->size, buffer, error);
        }
    }
    return ICEPIN_OK;
}

static icepin_status move_buffers(Vector *vector, const Vector *parent, struct ArrowArray *array,
                                  icepin_error *error) {
    ArrayNode *node = array->private_data;
    const Buffer *buffers[MOST_BUFFERS];
    array->n_buffers = list_buffers(vector, buffers);
    if (vector->field->as_views)
        TRY(vector_make_views(vector, error));
    if (vector->field->type.kind == TYPE_BOOLEAN) {
        TRY(recycler_take(node->recycler, bitmap_bytes(vector->length), &node->owned[1], error));
        pack_booleans(vector, &node->owned[1]);
        buffers[1] = &node->owned[1];
    }
    show(vector, parent, buffers, array);
    if (vector->has_views) {
        node->has_views = true;
        node->viewed_bytes = (int64_t)vector->values.size;
        node->buffers[array->n_buffers++] = &node->viewed_bytes;
    }
    TRY(take_if_shown(node, &vector->validity, error));
    TRY(take_if_shown(node, &vector->offsets, error));
    return take_if_shown(node, &vector->values, error);
}

static icepin_status export_node(Recycler *recycler, Vector *vector, const Vector *parent,
                                 struct ArrowArray *out, icepin_error *error) {
    *out = (struct ArrowArray){0};
    size_t count = vector->field->child_count;
    size_t size = sizeof(ArrayNode) + count * (sizeof *out + sizeof out);
    ArrayNode *node = memory_allocate_zeroed(recycler_allocator(recycler), 1, size);
    if (!node)
        return OUT_OF_MEMORY(error);
    node->recycler = recycler_retain(recycler);
    *out = (struct ArrowArray){.n_children = (int64_t)count,
                               .buffers = node->buffers,
                               .children = (struct ArrowArray **)(node->children + count),
                               .release = release_array,
                               .private_data = node};
    icepin_status status = move_buffers(vector, parent, out, error);
    for (size_t i = 0; i < count && status == ICEPIN_OK; i++) {
        out->children[i] = &node->children[i];
        status = export_node(recycler, &vector->children[i], vector, out->children[i], error);
    }
    if (status != ICEPIN_OK)
        release_array(out);
    return status;
}

icepin_status arrow_export_vector(Recycler *recycler, Vector *vector, struct ArrowArray *out,
                                  icepin_error *error) {
    TRY(export_node(recycler, vector, NULL, out, error));
    vector_clear(vector);
    return ICEPIN_OK;
}

void arrow_export_shorten(struct ArrowArray *array, int64_t length) {
    ArrayNode *node = array->private_data;
    array->null_count = array->null_count == array->length ? length
                        : array->null_count == 0           ? 0
                                                           : -1;
    array->length = length;
    if (node->has_views)
        node->viewed_bytes = (int64_t)string_views_extent(array->buffers[1], (size_t)length);
    bool is_repeated = array->n_children > 0 && array->n_buffers > 1;
    for (int64_t i = 0; i < array->n_children; i++)
        arrow_export_shorten(array->children[i],
                             is_repeated ? ((const int32_t *)array->buffers[1])[length] : length);
}

typedef struct ArrowViewNode {
    struct ArrowArray array;
    const void *buffers[MOST_BUFFERS];
    const Buffer *sources[MOST_BUFFERS];
    const Vector *vector;
    const Vector *parent;
    Buffer bits; /* Of booleans. */
} ArrowViewNode;

/* An array without this callback would count as released. */
static void release_nothing(struct ArrowArray *array) {
    array->release = NULL;
}

static void add_view_node(ArrowView *view, const Vector *vector, const Vector *parent) {
    ArrowViewNode *node = &view->nodes[view->node_count];
    view->links[view->node_count++] = &node->array;
    node->vector = vector;
    node->parent = parent;
    node->bits.allocator = view->allocator;
    node->array = (struct ArrowArray){.n_buffers = list_buffers(vector, node->sources),
                                      .n_children = (int64_t)vector->field->child_count,
                                      .buffers = node->buffers};
    if (vector->field->type.kind == TYPE_BOOLEAN)
        node->sources[1] = &node->bits;
}

icepin_status arrow_view_open(const Vector *vector, const Allocator *allocator, ArrowView *out,
                              icepin_error *error) {
    size_t count = 1 + field_count_below(vector->field);
    icepin_status status;
    *out = (ArrowView){.allocator = allocator};
    TRY_OR_DONE(MEMORY_NEW(allocator, out->nodes, count, error));
    TRY_OR_DONE(MEMORY_NEW(allocator, out->links, count, error));
    /* Breadth first, so that the links to each node's children lie together. */
    add_view_node(out, vector, NULL);
    for (size_t i = 0; i < out->node_count; i++) {
        const Vector *parent = out->nodes[i].vector;
        out->nodes[i].array.children = out->links + out->node_count;
        for (size_t child = 0; child < parent->field->child_count; child++)
            add_view_node(out, &parent->children[child], parent);
    }
done:
    if (status != ICEPIN_OK)
        arrow_view_close(out);
    return status;
}

icepin_status arrow_view_refresh(ArrowView *view, const struct ArrowArray **out,
                                 icepin_error *error) {
    for (size_t i = 0; i < view->node_count; i++) {
        ArrowViewNode *node = &view->nodes[i];
        if (node->sources[1] == &node->bits) {
            buffer_clear(&node->bits);
            TRY(buffer_reserve(&node->bits, bitmap_bytes(node->vector->length), error));
            pack_booleans(node->vector, &node->bits);
        }
        show(node->vector, node->parent, node->sources, &node->array);
        node->array.release = release_nothing;
    }
    *out = &view->nodes->array;
    return ICEPIN_OK;
}

void arrow_view_close(ArrowView *view) {
    for (size_t i = 0; i < view->node_count; i++)
        buffer_free(&view->nodes[i].bits);
    memory_release(view->allocator, view->nodes);
    memory_release(view->allocator, view->links);
    *view = (ArrowView){0};
}
