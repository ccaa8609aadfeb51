#include "column/field_finder.h"

#include <stdlib.h>
#include <strings.h>

enum { SEARCHES_PER_SORT = 64 };

typedef int Order(const Field *a, const Field *b);

static int order_any_case(const Field *a, const Field *b) {
    return strcasecmp(a->name, b->name);
}

static int order_names(const Field *a, const Field *b) {
    int order = order_any_case(a, b);
    return order ? order : strcmp(a->name, b->name);
}

static int order_ids(const Field *a, const Field *b) {
    return COMPARE(a->id, b->id);
}

static int compare_children(const void *first, const void *second, void *order) {
    const Field *a = *(const Field *const *)first, *b = *(const Field *const *)second;
    int result = (*(Order **)order)(a, b);
    return result ? result : COMPARE(a, b);
}

/* Counts a search, and returns whether `*sorted` is there to serve it. */
static bool is_sorted(FieldFinder *finder, const Field ***sorted, Order *order) {
    const Field *parent = finder->parent;
    if (*sorted || ++finder->searches < SEARCHES_PER_SORT)
        return *sorted != NULL;
    if (!(*sorted = arena_allocate(finder->arena, parent->child_count, sizeof(const Field *))))
        return false;
    for (size_t i = 0; i < parent->child_count; i++)
        (*sorted)[i] = &parent->children[i];
    qsort_r(*sorted, parent->child_count, sizeof(const Field *), compare_children, &order);
    return true;
}

/* How many children come before `like`, or are level with it and stand before `start`. */
static size_t count_before(const Field *parent, const Field **sorted, Order *order,
                           const Field *like, size_t start) {
    size_t low = 0;
    int sign;
    BISECT(low, parent->child_count, middle,
           (sign = order(sorted[middle], like)) < 0 ||
               (sign == 0 && sorted[middle] < parent->children + start));
    return low;
}

static const Field *level_at(const Field *parent, const Field **sorted, Order *order,
                             const Field *like, size_t place) {
    return place < parent->child_count && order(sorted[place], like) == 0 ? sorted[place] : NULL;
}

static const Field *find(FieldFinder *finder, const Field ***sorted, Order *order,
                         const Field *like) {
    const Field *parent = finder->parent, *found = NULL;
    size_t count = parent->child_count, start = finder->start;
    if (start < count && order(&parent->children[start], like) == 0)
        return &parent->children[start];
    if (!is_sorted(finder, sorted, order)) {
        for (size_t i = start; i < start + count; i++)
            if (order(found = &parent->children[i < count ? i : i - count], like) == 0)
                return found;
        return NULL;
    }
    found =
        level_at(parent, *sorted, order, like, count_before(parent, *sorted, order, like, start));
    return found ? found
                 : level_at(parent, *sorted, order, like,
                            count_before(parent, *sorted, order, like, 0));
}

const Field *field_finder_name(FieldFinder *finder, const char *name) {
    return find(finder, &finder->by_name, order_names, &(Field){.name = name});
}

const Field *field_finder_id(FieldFinder *finder, int32_t id) {
    return find(finder, &finder->by_id, order_ids, &(Field){.id = id});
}

const Field *field_finder_any_case(FieldFinder *finder, const char *name) {
    const Field *parent = finder->parent, like = {.name = name}, *found = NULL;
    if (is_sorted(finder, &finder->by_name, order_names)) {
        size_t place = count_before(parent, finder->by_name, order_any_case, &like, 0);
        if (level_at(parent, finder->by_name, order_any_case, &like, place + 1))
            return NULL;
        return level_at(parent, finder->by_name, order_any_case, &like, place);
    }
    for (size_t i = 0; i < parent->child_count; i++) {
        if (order_any_case(&parent->children[i], &like) != 0)
            continue;
        if (found)
            return NULL;
        found = &parent->children[i];
    }
    return found;
}

const Field *field_finder_match(FieldFinder *finder, FieldFinder *own, const char *name) {
    const Field *match = field_finder_name(finder, name);
    if (match)
        return match;
    match = field_finder_any_case(finder, name);
    return match && !field_finder_name(own, match->name) ? match : NULL;
}
