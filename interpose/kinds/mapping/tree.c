#include "kinds/mapping/tree.h"

#include "core/pool.h"

/* A treap: ordered by address, and heap-ordered by a hash of where each node lies in our memory. */
static struct lt_mapping *root;

static uint64_t priority(const struct lt_mapping *mapping)
{
    return lt_mix(lt_mix(0, (uintptr_t)mapping), 0);
}

static struct lt_mapping **child_toward(struct lt_mapping *node, const struct lt_mapping *mapping)
{
    return mapping->range.start < node->range.start ? &node->left : &node->right;
}

void lt_mapping_insert(struct lt_mapping *mapping)
{
    struct lt_mapping **link = &root, **below = &mapping->left, **above = &mapping->right;

    while (*link && priority(*link) > priority(mapping))
        link = child_toward(*link, mapping);
    for (struct lt_mapping *node = *link; node;) {
        struct lt_mapping ***side = node->range.start < mapping->range.start ? &below : &above;

        **side = node;
        *side = child_toward(node, mapping);
        node = **side;
    }
    *below = *above = NULL;
    *link = mapping;
}

void lt_mapping_erase(struct lt_mapping *mapping)
{
    struct lt_mapping **link = &root, *left = mapping->left, *right = mapping->right;

    while (*link != mapping)
        link = child_toward(*link, mapping);
    while (left && right) {
        if (priority(left) > priority(right)) {
            *link = left;
            link = &left->right;
            left = *link;
        } else {
            *link = right;
            link = &right->left;
            right = *link;
        }
    }
    *link = left ? left : right;
    lt_free(mapping, sizeof *mapping);
}

struct lt_mapping *lt_mapping_from(uintptr_t address)
{
    struct lt_mapping *found = NULL;

    for (struct lt_mapping *node = root; node;) {
        if (node->range.end > address) {
            found = node;
            node = node->left;
        } else {
            node = node->right;
        }
    }
    return found;
}
