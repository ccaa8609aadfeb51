/* Temporary files that have no name, and so vanish with the process, however that ends. */
#ifndef ICEPIN_BASE_TEMPORARY_H
#define ICEPIN_BASE_TEMPORARY_H

/* $TMPDIR, or else /var/tmp, which unlike /tmp is hardly ever kept in memory. */
const char *temporary_folder(void);

/* A descriptor for reading and writing, or -1 with errno set. */
int temporary_open(const char *folder);

#endif
