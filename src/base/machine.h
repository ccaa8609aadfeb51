/* What the process may use of the machine. */
#ifndef ICEPIN_BASE_MACHINE_H
#define ICEPIN_BASE_MACHINE_H

#include <stddef.h>
#include <stdint.h>

size_t machine_cores(void);

/* The physical memory, or the limit of the process's control group if that is less. */
size_t machine_memory(void);

/* What one job, or the cache, may take unless it is told. */
static inline size_t machine_memory_share(void) {
    return machine_memory() / 4;
}

/* The least limit of the groups that a file like /proc/self/cgroup names, and of those above them,
 * in the hierarchies under `root`. UINT64_MAX if there is none. */
uint64_t machine_group_memory(const char *membership, const char *root);

#endif
