// SPDX-License-Identifier: GPL-2.0
#include "util/proc.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/units.h"

bool proc_thread(u32 tid, struct thread_status *status)
{
	g_autofree char *status_path = g_strdup_printf("/proc/%u/status", tid);
	g_autofree char *comm_path = g_strdup_printf("/proc/%u/comm", tid);
	g_autofree char *text = read_setting(status_path);
	const char *pid = text ? strstr(text, "\nTgid:") : NULL;
	const char *parent = text ? strstr(text, "\nPPid:") : NULL;
	g_autofree char *comm = NULL;
	gsize length;

	/* The status has the name too, but escaped. */
	if (!pid || !g_file_get_contents(comm_path, &comm, &length, NULL))
		return false;
	*status = (struct thread_status){
		.pid = g_ascii_strtoull(pid + strlen("\nTgid:"), NULL, 10),
		.parent = parent ? g_ascii_strtoull(parent + strlen("\nPPid:"), NULL, 10) : 0,
		.exited = strstr(text, "\nState:\tZ") || strstr(text, "\nState:\tX"),
	};
	g_strlcpy(status->comm, comm, MIN(length, sizeof(status->comm)));
	return true;
}

static void append_numbered_entries(const char *path, GArray *ids)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		u32 id = g_ascii_strtoull(name, NULL, 10);

		if (id)
			g_array_append_val(ids, id);
	}
}

int proc_pidfd(pid_t pid)
{
	return syscall(__NR_pidfd_open, pid, 0);
}

pid_t proc_fork(int *socket)
{
	int ends[2];
	pid_t pid;

	*socket = -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	pid = fork();
	*socket = ends[!pid];
	close(ends[!!pid]);
	return pid;
}

const char *privilege_advice(void)
{
	return geteuid() ? "run as root" : "grant CAP_PERFMON";
}

void proc_threads(u32 pid, GArray *tids)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);

	append_numbered_entries(path, tids);
}

void proc_add_threads(const GArray *pids, GArray *tids)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	unsigned int kept = 0;

	for_each_id(pid, pids)
		proc_threads(pid, tids);
	for_each_id(tid, tids) {
		if (g_hash_table_add(seen, GUINT_TO_POINTER(tid)))
			g_array_index(tids, u32, kept++) = tid;
	}
	g_array_set_size(tids, kept);
}

GArray *proc_processes(void)
{
	GArray *pids = ids_new();

	append_numbered_entries("/proc", pids);
	return pids;
}

GArray *proc_cpus(const char *state, GError **error)
{
	g_autofree char *path = g_strconcat("/sys/devices/system/cpu/", state, NULL);
	g_autoptr(GArray) cpus = ids_new();
	g_autofree char *list = read_setting(path);

	if (list && parse_cpus(list, cpus, NULL))
		return g_steal_pointer(&cpus);
	fail(error, ERROR_FAILED, "cannot read %s: is /sys mounted?", path);
	return NULL;
}

bool proc_inherited_fd(const char *text, int access, int *fd, GError **error)
{
	g_autofree char *digits = g_strstrip(g_strdup(text));
	guint64 number;
	int flags;

	if (!g_ascii_string_to_unsigned(digits, 10, 0, INT_MAX, &number, NULL))
		return fail(error, ERROR_USAGE, "'%s' is not the number of a descriptor", text);
	*fd = (int)number;
	/* One that closes at an exec did not come through ours. */
	flags = fcntl(*fd, F_GETFD) ? -1 : fcntl(*fd, F_GETFL);
	if (flags >= 0 && ((flags & O_ACCMODE) == O_RDWR || (flags & O_ACCMODE) == access))
		return true;
	return fail(error, ERROR_USAGE, "descriptor %d is not open for %s; open it as in %d%sFILE, and mind that sudo closes it",
		    *fd, access == O_RDONLY ? "reading" : "writing", *fd, access == O_RDONLY ? "<" : ">");
}

u64 proc_memory_bytes(void)
{
	return (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

GPtrArray *proc_nodes(void)
{
	GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autofree char *list = read_setting("/sys/devices/system/node/has_cpu");
	g_autoptr(GArray) numbers = ids_new();

	if (!list || !parse_cpus(list, numbers, NULL))
		return nodes;
	for_each_id(node, numbers) {
		g_autofree char *path = g_strdup_printf("/sys/devices/system/node/node%u/cpulist", node);
		g_autofree char *text = read_setting(path);
		GArray *cpus = ids_new();

		parse_cpus(text ?: "", cpus, NULL);
		g_ptr_array_add(nodes, cpus);
	}
	return nodes;
}

bool proc_move_to(const GArray *cpus, struct cpu_mask *before)
{
	struct cpu_mask mask = {};

	for_each_id(cpu, cpus)
		CPU_SET_S(cpu, sizeof(mask), mask.set);
	return !sched_getaffinity(0, sizeof(*before), before->set) &&
	       !sched_setaffinity(0, sizeof(mask), mask.set);
}

void proc_move_back(const struct cpu_mask *before)
{
	sched_setaffinity(0, sizeof(*before), before->set);
}

bool ids_contain(const GArray *ids, u32 id)
{
	for_each_id(each, ids)
		if (each == id)
			return true;
	return false;
}
