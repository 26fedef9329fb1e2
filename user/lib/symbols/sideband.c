// SPDX-License-Identifier: GPL-2.0
/*
 * Events on whole CPUs are best: unlike events on tasks, they add nothing to a
 * context switch. They see every process, so the targets and their descendants
 * are picked out here. Without the privilege for them, each thread gets events.
 */
#include "sideband.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "perf/ring.h"
#include "snapshot.h"
#include "units.h"

#define RING_SIZE		(256 << 10)
#define UNPRIVILEGED_RING_SIZE	(64 << 10)	/* the samples need locked memory too */
#define BLOCK_SIZE		(1 << 20)
#define HOTPLUG_CHECK_NS	(250 * NSEC_PER_MSEC)

/* perf's records, as far as we read them. Each ends with its time. */
struct mmap2_event {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, length, offset;
	u8 build_id_size, reserved[3], build_id[20];
	u32 prot, flags;
	char path[];
};

struct task_event {
	struct perf_event_header header;
	u32 pid, parent, tid, parent_tid;
};

struct lost_event {
	struct perf_event_header header;
	u64 id, count;
};

struct watch {
	int fd;
	struct perf_ring *ring;		/* NULL while the CPU is not watched */
};

struct sideband {
	struct perf_event_attr attr;
	bool everyone;			/* the capture is of whole CPUs */
	bool children;
	int epoll;
	struct watch *watches;		/* by CPU */
	unsigned int nr_cpus;
	GArray *fds;			/* of the events that write to another's ring */
	u64 next_look_ns;
	GHashTable *processes;		/* those followed: sets of thread ids, by pid */
	GPtrArray *events;		/* copies of records that are yet to be handled */
	struct snapshot *snapshot;
	GByteArray *out;
	size_t given;			/* of @out */
	bool draining;
	u64 lost;
};

/* The numbers in a directory of /proc. */
static GArray *list_ids(const char *path)
{
	GArray *ids = g_array_new(false, false, sizeof(u32));
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		u32 id = strtoul(name, NULL, 10);

		if (id)
			g_array_append_val(ids, id);
	}
	return ids;
}

static GArray *list_threads(u32 pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);

	return list_ids(path);
}

/* @field is as "\nTgid:". Gives 0 if the task has gone. */
static u32 status_id(u32 tid, const char *field)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", tid);
	g_autofree char *status = read_setting(path);
	const char *line = status ? strstr(status, field) : NULL;

	return line ? strtoul(line + strlen(field), NULL, 10) : 0;
}

static GHashTable *threads_of(const struct sideband *sideband, u32 pid)
{
	return g_hash_table_lookup(sideband->processes, GUINT_TO_POINTER(pid));
}

/* From here on @pid is followed, and has one thread. */
static GHashTable *follow(struct sideband *sideband, u32 pid)
{
	GHashTable *threads = g_hash_table_new(NULL, NULL);

	g_hash_table_add(threads, GUINT_TO_POINTER(pid));
	g_hash_table_insert(sideband->processes, GUINT_TO_POINTER(pid), threads);
	return threads;
}

static void follow_running(struct sideband *sideband, u32 pid, u64 ns)
{
	g_autoptr(GArray) tids = list_threads(pid);
	GHashTable *threads = follow(sideband, pid);

	for (unsigned int i = 0; i < tids->len; i++)
		g_hash_table_add(threads, GUINT_TO_POINTER(g_array_index(tids, u32, i)));
	if (!snapshot_process(sideband->snapshot, pid, ns) && !sideband->everyone && !ns)
		notice("cannot read /proc/%u/maps, so that process's functions will have no names",
		       pid);
}

/* At the start, and to make up for records that were missed since @ns. */
static void follow_all_running(struct sideband *sideband, u64 ns)
{
	g_autoptr(GArray) pids = list_ids("/proc");

	for (unsigned int i = 0; i < pids->len; i++) {
		u32 pid = g_array_index(pids, u32, i);

		if (sideband->everyone || threads_of(sideband, pid) ||
		    (sideband->children && threads_of(sideband, status_id(pid, "\nPPid:"))))
			follow_running(sideband, pid, ns);
	}
}

static u64 time_of_event(const struct perf_event_header *event)
{
	return ((const u64 *)event)[event->size / sizeof(u64) - 1];
}

static void put_process(struct sideband *sideband, u8 type, const struct task_event *event)
{
	struct pmusamp_process record = {
		.header = { .type = type, .size = sizeof(record) },
		.pid = event->pid,
		.ns = time_of_event(&event->header),
		.parent = type == PMUSAMP_RECORD_FORK ? event->parent : 0,
	};

	g_byte_array_append(sideband->out, (const u8 *)&record, sizeof(record));
}

static void handle_mmap(struct sideband *sideband, const struct mmap2_event *event)
{
	struct mapping mapping = { event->pid, time_of_event(&event->header), event->start,
				   event->length, event->offset, .path = event->path };

	if (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mapping.id = build_id_from(event->build_id, event->build_id_size);
	snapshot_mapping(sideband->snapshot, &mapping);
}

static void handle(struct sideband *sideband, const struct task_event *event)
{
	GHashTable *threads = threads_of(sideband, event->pid);
	bool wanted = threads || sideband->everyone;

	/* A task outside our namespace has no id. */
	if ((int)event->pid <= 0)
		return;

	switch (event->header.type) {
	case PERF_RECORD_MMAP2:
		if (wanted)
			handle_mmap(sideband, (const void *)event);
		break;
	case PERF_RECORD_COMM:
		if (wanted && (event->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
			follow(sideband, event->pid);
			put_process(sideband, PMUSAMP_RECORD_EXEC, event);
		}
		break;
	case PERF_RECORD_FORK:
		if (event->pid == event->parent) {
			if (threads)
				g_hash_table_add(threads, GUINT_TO_POINTER(event->tid));
		} else if (sideband->everyone ||
			   (sideband->children && threads_of(sideband, event->parent))) {
			follow(sideband, event->pid);
			put_process(sideband, PMUSAMP_RECORD_FORK, event);
		}
		break;
	case PERF_RECORD_EXIT:
		/* The first thread need not be the last to go. */
		if (threads && g_hash_table_remove(threads, GUINT_TO_POINTER(event->tid)) &&
		    !g_hash_table_size(threads)) {
			g_hash_table_remove(sideband->processes, GUINT_TO_POINTER(event->pid));
			put_process(sideband, PMUSAMP_RECORD_EXIT, event);
		}
		break;
	}
}

static int open_event(struct sideband *sideband, pid_t tid, unsigned int cpu)
{
	int fd = perf_open(&sideband->attr, tid, cpu, -1);

	/* Linux has the count of lost records since 6.0, and build ids since 5.12. */
	if (fd < 0 && errno == EINVAL && sideband->attr.build_id) {
		sideband->attr.build_id = false;
		sideband->attr.read_format = 0;
		fd = perf_open(&sideband->attr, tid, cpu, -1);
	}
	return fd;
}

/* Takes @fd. The first event of a CPU gets the ring, and the others write there. */
static bool add_event(struct sideband *sideband, int fd, unsigned int cpu, GError **error)
{
	/* By edges, as an event whose task has exited stays ready for ever. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
	struct watch *watch = &sideband->watches[cpu];

	if (watch->ring) {
		g_array_append_val(sideband->fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, watch->fd))
			return fail_errno(error, "cannot share the ring for mappings");
	} else {
		watch->fd = fd;
		watch->ring = perf_ring_new(fd, sideband->attr.inherit ? UNPRIVILEGED_RING_SIZE :
									 RING_SIZE, error);
		if (!watch->ring) {
			close(fd);
			return false;
		}
	}
	return !epoll_ctl(sideband->epoll, EPOLL_CTL_ADD, fd, &wanted) ||
	       fail_errno(error, "cannot wait for mappings");
}

static bool watch_thread(struct sideband *sideband, u32 tid, GError **error)
{
	for (unsigned int cpu = 0; cpu < sideband->nr_cpus; cpu++) {
		int fd = open_event(sideband, tid, cpu);

		if (fd < 0 && errno != ESRCH && errno != ENODEV)
			return fail_errno(error, "cannot watch the mappings of thread %u", tid);
		if (fd >= 0 && !add_event(sideband, fd, cpu, error))
			return false;
	}
	return true;
}

/* Any thread may map a file, even if the capture is of another. */
static bool watch_process(struct sideband *sideband, u32 pid, GError **error)
{
	g_autoptr(GArray) tids = list_threads(pid);

	for (unsigned int i = 0; i < tids->len; i++) {
		if (!watch_thread(sideband, g_array_index(tids, u32, i), error))
			return false;
	}
	return true;
}

static bool watch(struct sideband *sideband, const GArray *pids, GError **error)
{
	for (unsigned int cpu = 0; cpu < sideband->nr_cpus && !sideband->attr.inherit; cpu++) {
		int fd = open_event(sideband, -1, cpu);

		if (fd >= 0) {
			if (!add_event(sideband, fd, cpu, error))
				return false;
		} else if ((errno == EACCES || errno == EPERM) && pids->len) {
			sideband->attr.inherit = true;
		} else if (errno != ENODEV) {
			return fail_errno(error, "cannot watch the mappings on CPU %u", cpu);
		}
	}
	for (unsigned int i = 0; i < pids->len && sideband->attr.inherit; i++) {
		if (!watch_process(sideband, g_array_index(pids, u32, i), error))
			return false;
	}
	return true;
}

/* A ring tells of a loss only with its next record, which may never come. */
static u64 close_event(int fd)
{
	u64 values[2] = {};

	if (read(fd, values, sizeof(values)) < 0)
		values[1] = 0;
	close(fd);
	return values[1];
}

static u64 unwatch(struct watch *watch)
{
	if (!watch->ring)
		return 0;
	g_clear_pointer(&watch->ring, perf_ring_free);
	return close_event(watch->fd);
}

/* A CPU's event dies when it goes offline. True if some CPU has a new one. */
static bool follow_hotplug(struct sideband *sideband, u64 now)
{
	g_autoptr(GArray) cpus = NULL;
	g_autofree char *list = NULL;
	unsigned int next = 0;
	bool joined = false;

	if (sideband->attr.inherit || now < sideband->next_look_ns)
		return false;
	sideband->next_look_ns = now + HOTPLUG_CHECK_NS;
	cpus = g_array_new(false, false, sizeof(u32));
	list = read_setting("/sys/devices/system/cpu/online");
	if (!list || !parse_cpus(list, cpus, NULL))
		return false;

	for (unsigned int cpu = 0; cpu < sideband->nr_cpus; cpu++) {
		bool online = next < cpus->len && g_array_index(cpus, u32, next) == cpu;
		struct watch *watch = &sideband->watches[cpu];
		int fd;

		next += online;
		if (!online)
			unwatch(watch);
		if (!online || watch->ring)
			continue;
		fd = open_event(sideband, -1, cpu);
		joined |= fd >= 0 && add_event(sideband, fd, cpu, NULL);
	}
	return joined;
}

static int compare_events(const void *left, const void *right)
{
	u64 a = time_of_event(*(void *const *)left), b = time_of_event(*(void *const *)right);

	return (a > b) - (a < b);
}

static void drain(struct sideband *sideband)
{
	GPtrArray *events = sideband->events;
	u64 lost = sideband->lost, now;
	const struct perf_event_header *event;
	struct epoll_event ready[64];
	unsigned int done;

	while (epoll_wait(sideband->epoll, ready, G_N_ELEMENTS(ready), 0) == G_N_ELEMENTS(ready))
		;
	now = monotonic_ns();
	for (unsigned int cpu = 0; cpu < sideband->nr_cpus; cpu++) {
		struct perf_ring *ring = sideband->watches[cpu].ring;

		while (ring && (event = perf_ring_next(ring))) {
			if (event->type == PERF_RECORD_LOST)
				sideband->lost += ((const struct lost_event *)event)->count;
			else
				g_ptr_array_add(events, g_memdup2(event, event->size));
		}
	}

	/* A later record waits: the fork before it may be in a ring that was read too soon. */
	g_ptr_array_sort(events, compare_events);
	for (done = 0; done < events->len && time_of_event(events->pdata[done]) <= now; done++)
		handle(sideband, events->pdata[done]);
	g_ptr_array_remove_range(events, 0, done);

	if (follow_hotplug(sideband, now) || sideband->lost != lost)
		follow_all_running(sideband, now);
}

bool sideband_next(struct sideband *sideband, struct block *block)
{
	GByteArray *out = sideband->out;
	size_t end = sideband->given;

	if (!sideband->draining)
		drain(sideband);
	sideband->draining = sideband->given < out->len;
	if (!sideband->draining) {
		sideband->given = 0;
		g_byte_array_set_size(out, 0);
		return false;
	}
	while (end < out->len && end - sideband->given < BLOCK_SIZE)
		end += ((const struct pmusamp_header *)(out->data + end))->size;
	*block = (struct block){ .type = BLOCK_SIDEBAND, .cpu = NO_CPU,
				 .data = out->data + sideband->given, .size = end - sideband->given };
	sideband->given = end;
	return true;
}

int sideband_fd(const struct sideband *sideband)
{
	return sideband->epoll;
}

/* The processes that hold the targets, each once. */
static GArray *target_processes(struct sideband *sideband, const struct target *target)
{
	GArray *pids = g_array_new(false, false, sizeof(u32));
	const GArray *lists[] = { target->pids, target->tids };

	for (unsigned int list = 0; list < G_N_ELEMENTS(lists); list++) {
		for (unsigned int i = 0; i < lists[list]->len; i++) {
			u32 pid = status_id(g_array_index(lists[list], u32, i), "\nTgid:");

			if (pid && !threads_of(sideband, pid)) {
				follow(sideband, pid);
				g_array_append_val(pids, pid);
			}
		}
	}
	return pids;
}

struct sideband *sideband_new(const struct target *target, GError **error)
{
	struct sideband *sideband = g_new0(struct sideband, 1);
	g_autoptr(GArray) pids = NULL;

	sideband->attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.build_id = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
	sideband->everyone = !target->pids->len && !target->tids->len;
	sideband->children = target->inherit;
	sideband->nr_cpus = get_nprocs_conf();
	sideband->watches = g_new0(struct watch, sideband->nr_cpus);
	sideband->fds = g_array_new(false, false, sizeof(int));
	sideband->processes = g_hash_table_new_full(NULL, NULL, NULL,
						    (GDestroyNotify)g_hash_table_destroy);
	sideband->events = g_ptr_array_new_with_free_func(g_free);
	sideband->out = g_byte_array_new();
	sideband->snapshot = snapshot_new(sideband->out);
	sideband->epoll = epoll_create1(EPOLL_CLOEXEC);

	pids = target_processes(sideband, target);
	if (!watch(sideband, pids, error)) {
		sideband_free(sideband);
		return NULL;
	}
	snapshot_kernel(sideband->snapshot);
	if (sideband->everyone)
		follow_all_running(sideband, 0);
	/* What a command has mapped before its exec is ours, and never measured. */
	for (unsigned int i = 0; i < pids->len && !target->on_exec; i++)
		follow_running(sideband, g_array_index(pids, u32, i), 0);
	return sideband;
}

void sideband_free(struct sideband *sideband)
{
	u64 lost = 0;

	for (unsigned int i = 0; i < sideband->fds->len; i++)
		lost += close_event(g_array_index(sideband->fds, int, i));
	for (unsigned int cpu = 0; cpu < sideband->nr_cpus; cpu++)
		lost += unwatch(&sideband->watches[cpu]);
	lost = MAX(lost, sideband->lost);
	if (lost)
		notice("%s records of mappings were lost, so some functions may be unnamed or misnamed; the counts are whole",
		       format_count(lost).text);

	close(sideband->epoll);
	snapshot_free(sideband->snapshot);
	g_byte_array_unref(sideband->out);
	g_ptr_array_unref(sideband->events);
	g_hash_table_destroy(sideband->processes);
	g_array_unref(sideband->fds);
	g_free(sideband->watches);
	g_free(sideband);
}
