/* What a folder holds, in memory. It also models a disk: a file's bytes last through a power cut as
 * of its last sync, and so do a folder's names. */
#ifndef ICEPIN_TESTS_FAULTS_IMAGE_H
#define ICEPIN_TESTS_FAULTS_IMAGE_H

#include "support/support.h"

#include <sys/types.h>

typedef struct Node Node;

typedef struct Link {
    const char *name;
    Node *node;
} Link;

struct Node {
    ino_t inode;
    int descriptor; /* While it is open, no other file gets the inode. */
    bool is_folder;
    Slice content;
    Link *links;
    size_t link_count;
    Node *next;
};

typedef struct Image {
    Arena arena;
    Node *root;
    Node *nodes;
} Image;

/* All that the folder now holds, as if it were synced. */
void image_take(Image *image, const char *folder);

/* Takes in what syncing the descriptor makes durable. */
void image_sync(Image *image, int descriptor);

/* A disk may write names early. This takes in the present ones of the folders that bits of `choice`
 * pick, but no file's bytes. */
void image_drift(Image *image, uint64_t choice);

/* Of the image's files whose paths match the pattern, those that the folder still has. */
size_t image_count_present(const Image *image, const char *folder, const char *pattern);

/* Lets go of the files. The image can then only be restored or freed. */
void image_freeze(Image *image);

void image_restore(const Image *image, const char *folder);

/* Empty folders do not count. */
bool image_has_same_files(const Image *image, const char *folder);

void image_free(Image *image);

/* Of the files under the folder whose paths match the pattern. */
size_t count_files(const char *folder, const char *pattern);

#endif
