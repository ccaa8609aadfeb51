#include "faults/image.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_own_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

typedef void (*Visit)(void *state, const char *path, const struct dirent *entry);

static void visit_folder(const char *folder, Visit visit, void *state) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_own_entry, alphasort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        visit(state, path, entries[i]);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

/* A new one is empty, whatever the file holds. */
static Node *node_at(Image *image, const char *path) {
    icepin_error error;
    struct stat status;
    Node *node;
    assert_int_equal(stat(path, &status), 0);
    for (node = image->nodes; node; node = node->next)
        if (node->inode == status.st_ino)
            return node;
    assert_ok(ARENA_NEW(&image->arena, node, 1, &error));
    *node =
        (Node){status.st_ino, open(path, O_RDONLY), S_ISDIR(status.st_mode), .next = image->nodes};
    return image->nodes = node;
}

typedef struct Lister {
    Image *image;
    Node *folder;
} Lister;

static void add_link(void *state, const char *path, const struct dirent *entry) {
    Image *image = ((Lister *)state)->image;
    Node *folder = ((Lister *)state)->folder;
    icepin_error error;
    Link *links;
    assert_ok(ARENA_NEW(&image->arena, links, folder->link_count + 1, &error));
    for (size_t i = 0; i < folder->link_count; i++)
        links[i] = folder->links[i];
    assert_ok(arena_text(&image->arena, entry->d_name, &links[folder->link_count].name, &error));
    links[folder->link_count++].node = node_at(image, path);
    folder->links = links;
}

static Node *read_node(Image *image, int descriptor) {
    icepin_error error;
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    Node *node = node_at(image, path);
    if (node->is_folder) {
        node->link_count = 0;
        visit_folder(path, add_link, &(Lister){image, node});
        return node;
    }
    size_t size = (size_t)lseek(node->descriptor, 0, SEEK_END);
    uint8_t *bytes;
    assert_ok(ARENA_NEW(&image->arena, bytes, size, &error));
    assert_int_equal(pread(node->descriptor, bytes, size, 0), size);
    node->content = (Slice){bytes, size};
    return node;
}

void image_sync(Image *image, int descriptor) {
    read_node(image, descriptor);
}

static void read_tree(Image *image, Node *node) {
    read_node(image, node->descriptor);
    for (size_t i = 0; i < node->link_count; i++)
        read_tree(image, node->links[i].node);
}

void image_take(Image *image, const char *folder) {
    *image = (Image){{&system_allocator}};
    read_tree(image, image->root = node_at(image, folder));
}

static void drift(Image *image, Node *folder, uint64_t *choice) {
    *choice = *choice << 63 | *choice >> 1;
    if (*choice & 1)
        read_node(image, folder->descriptor);
    for (size_t i = 0; i < folder->link_count; i++)
        if (folder->links[i].node->is_folder)
            drift(image, folder->links[i].node, choice);
}

void image_drift(Image *image, uint64_t choice) {
    drift(image, image->root, &choice);
}

void image_freeze(Image *image) {
    for (; image->nodes; image->nodes = image->nodes->next)
        close(image->nodes->descriptor);
}

static void delete_entry(void *state, const char *path, const struct dirent *entry) {
    if (entry->d_type == DT_DIR)
        visit_folder(path, delete_entry, state);
    assert_int_equal(remove(path), 0);
}

static void write_tree(const Node *folder, const char *path) {
    for (const Link *link = folder->links; link != folder->links + folder->link_count; link++) {
        char inner[PATH_MAX];
        (void)snprintf(inner, sizeof inner, "%s/%s", path, link->name);
        if (link->node->is_folder) {
            assert_int_equal(mkdir(inner, 0777), 0);
            write_tree(link->node, inner);
            continue;
        }
        Slice content = link->node->content;
        int descriptor = open(inner, O_WRONLY | O_CREAT | O_EXCL, 0666);
        assert_int_equal(write(descriptor, content.data, content.size), content.size);
        close(descriptor);
    }
}

void image_restore(const Image *image, const char *folder) {
    visit_folder(folder, delete_entry, NULL);
    write_tree(image->root, folder);
}

void image_free(Image *image) {
    image_freeze(image);
    arena_free(&image->arena);
}

typedef struct Counter {
    const char *pattern;
    size_t count;
} Counter;

static void count_entry(void *state, const char *path, const struct dirent *entry) {
    Counter *counter = state;
    if (entry->d_type == DT_DIR)
        visit_folder(path, count_entry, counter);
    else
        counter->count += fnmatch(counter->pattern, path, 0) == 0;
}

size_t count_files(const char *folder, const char *pattern) {
    Counter counter = {pattern};
    visit_folder(folder, count_entry, &counter);
    return counter.count;
}

static bool file_holds(const char *path, Slice content) {
    uint8_t *bytes = malloc(content.size + 1);
    int descriptor = open(path, O_RDONLY);
    bool holds = bytes && read(descriptor, bytes, content.size + 1) == (ssize_t)content.size &&
                 slice_equal((Slice){bytes, content.size}, content);
    close(descriptor);
    free(bytes);
    return holds;
}

static bool is_at(const Node *node, const char *path, size_t *files) {
    *files += !node->is_folder;
    for (size_t i = 0; i < node->link_count; i++) {
        char inner[PATH_MAX];
        (void)snprintf(inner, sizeof inner, "%s/%s", path, node->links[i].name);
        if (!is_at(node->links[i].node, inner, files))
            return false;
    }
    return node->is_folder || file_holds(path, node->content);
}

static size_t count_present(const Node *node, const char *path, const char *pattern) {
    size_t count = !node->is_folder && fnmatch(pattern, path, 0) == 0 && access(path, F_OK) == 0;
    for (size_t i = 0; i < node->link_count; i++) {
        char inner[PATH_MAX];
        if (snprintf(inner, sizeof inner, "%s/%s", path, node->links[i].name) >= PATH_MAX)
            abort();
        count += count_present(node->links[i].node, inner, pattern);
    }
    return count;
}

size_t image_count_present(const Image *image, const char *folder, const char *pattern) {
    return count_present(image->root, folder, pattern);
}

bool image_has_same_files(const Image *image, const char *folder) {
    size_t files = 0;
    return is_at(image->root, folder, &files) && files == count_files(folder, "*");
}
