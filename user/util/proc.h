/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc and /sys say about threads and CPUs. Arrays are of u32. */
#ifndef PMUSAMP_UTIL_PROC_H
#define PMUSAMP_UTIL_PROC_H

#include <sched.h>

#include "util/base.h"

/* For sched_setaffinity() and the CPU_*_S() macros, with its own size. */
struct cpu_mask {
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
};

struct thread_status {
	u32 pid;
	u32 parent;
	bool exited;		/* but not yet reaped */
	char comm[16];
};

/* False if there is no such thread. */
bool proc_thread(u32 tid, struct thread_status *status);

/* pidfd_open(), which glibc has only since 2.36. */
int proc_pidfd(pid_t pid);

/* fork(), after which each of the two has its own end of a connection in *@socket, or -1. */
pid_t proc_fork(int *socket);

/* The descriptor whose number is @text, if it is open for @access: O_RDONLY or O_WRONLY. Else an ERROR_USAGE. */
bool proc_inherited_fd(const char *text, int access, int *fd, GError **error);

/* "run as root", unless we are root already, and lack a capability. */
const char *privilege_advice(void);

/* Appends the threads that the process has now. */
void proc_threads(u32 pid, GArray *tids);
/* Likewise for each of several. No thread is then in @tids twice. */
void proc_add_threads(const GArray *pids, GArray *tids);
/* Every process. */
GArray *proc_processes(void);

/* The CPUs that are "present" or "online". */
GArray *proc_cpus(const char *state, GError **error);

/* All of this machine's memory. */
u64 proc_memory_bytes(void);

/* An array of CPUs for each NUMA node that has any. It is empty on a kernel without NUMA. */
GPtrArray *proc_nodes(void);

/* Confines the calling thread to @cpus. If that succeeds, proc_move_back() undoes it. */
bool proc_move_to(const GArray *cpus, struct cpu_mask *before);
void proc_move_back(const struct cpu_mask *before);

/* An empty array of CPUs, processes or threads. */
static inline GArray *ids_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(u32));
}

#define for_each_id(id, ids)									\
	for (u32 id, id##_at = 0; id##_at < (ids)->len && ((id) = g_array_index(ids, u32, id##_at), true); \
	     id##_at++)

bool ids_contain(const GArray *ids, u32 id);

#endif
