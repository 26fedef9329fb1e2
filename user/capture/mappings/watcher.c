// SPDX-License-Identifier: GPL-2.0
#include "capture/mappings/watcher.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "capture/perf/hotplug.h"
#include "capture/perf/ring.h"
#include "util/proc.h"

#define RING_SIZE		(256 << 10)
#define UNPRIVILEGED_RING_SIZE	(64 << 10)	/* the samples need locked memory too */

struct lost_event {
	struct perf_event_header header;
	u64 id, count;
};

struct watch {
	int fd;
	struct perf_ring *ring;		/* NULL while the CPU is not watched */
};

struct watcher {
	struct perf_event_attr attr;	/* @inherit is set if the events are on threads */
	int epoll;
	struct watch *watches;		/* by CPU */
	unsigned int nr_cpus;
	GArray *fds;			/* of the events that write to another's ring */
	struct hotplug *hotplug;	/* NULL if the events are on threads */
	GPtrArray *events;		/* copies of records that are yet to be given */
	u64 lost;
};

static int open_event(struct watcher *watcher, pid_t tid, unsigned int cpu)
{
	int fd = perf_open(&watcher->attr, tid, cpu, -1);

	/* Linux has the count of lost records since 6.0, and build ids since 5.12. */
	if (fd < 0 && errno == EINVAL && watcher->attr.read_format) {
		watcher->attr.read_format = 0;
		fd = perf_open(&watcher->attr, tid, cpu, -1);
	}
	if (fd < 0 && errno == EINVAL && watcher->attr.PERF_ATTR_BUILD_ID) {
		watcher->attr.PERF_ATTR_BUILD_ID = false;
		fd = perf_open(&watcher->attr, tid, cpu, -1);
	}
	return fd;
}

/* Takes @fd. The first event of a CPU gets the ring, and the others write there. */
static bool add_event(struct watcher *watcher, int fd, unsigned int cpu, GError **error)
{
	/* By edges, as an event whose task has exited stays ready for ever. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
	struct watch *watch = &watcher->watches[cpu];

	if (watch->ring) {
		g_array_append_val(watcher->fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, watch->fd))
			return fail_errno(error, "cannot share the ring for mappings");
	} else {
		watch->fd = fd;
		watch->ring = perf_ring_new(fd, watcher->attr.inherit ? UNPRIVILEGED_RING_SIZE :
									 RING_SIZE, error);
		if (!watch->ring) {
			close(fd);
			return false;
		}
	}
	return !epoll_ctl(watcher->epoll, EPOLL_CTL_ADD, fd, &wanted) ||
	       fail_errno(error, "cannot wait for mappings");
}

static bool watch_thread(struct watcher *watcher, u32 tid, GError **error)
{
	for (unsigned int cpu = 0; cpu < watcher->nr_cpus; cpu++) {
		int fd = open_event(watcher, tid, cpu);

		if (fd < 0 && errno != ESRCH && errno != ENODEV)
			return fail_errno(error, "cannot watch the mappings of thread %u", tid);
		if (fd >= 0 && !add_event(watcher, fd, cpu, error))
			return false;
	}
	return true;
}

/* Any thread may map a file, even if the capture is of another. */
static bool watch_process(struct watcher *watcher, u32 pid, GError **error)
{
	g_autoptr(GArray) tids = g_array_new(false, false, sizeof(u32));

	proc_threads(pid, tids);
	for (unsigned int i = 0; i < tids->len; i++) {
		if (!watch_thread(watcher, g_array_index(tids, u32, i), error))
			return false;
	}
	return true;
}

static bool watch_all(struct watcher *watcher, const GArray *pids, GError **error)
{
	for (unsigned int cpu = 0; cpu < watcher->nr_cpus && !watcher->attr.inherit; cpu++) {
		int fd = open_event(watcher, -1, cpu);

		if (fd >= 0) {
			if (!add_event(watcher, fd, cpu, error))
				return false;
			hotplug_set_open(watcher->hotplug, cpu);
		} else if ((errno == EACCES || errno == EPERM) && pids->len) {
			g_clear_pointer(&watcher->hotplug, hotplug_free);
			watcher->attr.inherit = true;
		} else if (errno != ENODEV) {
			return fail_errno(error, "cannot watch the mappings on CPU %u", cpu);
		}
	}
	for (unsigned int i = 0; i < pids->len && watcher->attr.inherit; i++) {
		if (!watch_process(watcher, g_array_index(pids, u32, i), error))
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

static void read_ring(struct watcher *watcher, struct perf_ring *ring)
{
	const struct perf_event_header *event;

	while (ring && (event = perf_ring_next(ring))) {
		if (event->type == PERF_RECORD_LOST)
			watcher->lost += ((const struct lost_event *)event)->count;
		else
			g_ptr_array_add(watcher->events, g_memdup(event, event->size));
	}
}

static bool open_cpu(u32 cpu, void *data, GError **error)
{
	int fd = open_event(data, -1, cpu);

	return fd >= 0 && add_event(data, fd, cpu, error);
}

static void close_cpu(u32 cpu, void *data)
{
	struct watcher *watcher = data;

	read_ring(watcher, watcher->watches[cpu].ring);
	unwatch(&watcher->watches[cpu]);
}

static const struct hotplug_ops hotplug_ops = { open_cpu, close_cpu };

static int compare_events(const void *left, const void *right)
{
	u64 a = watched_time(*(void *const *)left), b = watched_time(*(void *const *)right);

	return (a > b) - (a < b);
}

u64 watcher_drain(struct watcher *watcher, watcher_fn *fn, void *data)
{
	GPtrArray *events = watcher->events;
	u64 lost = watcher->lost, now;
	struct epoll_event ready[64];
	unsigned int done;
	bool joined;

	while (epoll_wait(watcher->epoll, ready, G_N_ELEMENTS(ready), 0) == G_N_ELEMENTS(ready))
		;
	joined = watcher->hotplug && hotplug_check(watcher->hotplug);
	now = monotonic_ns();
	for (unsigned int cpu = 0; cpu < watcher->nr_cpus; cpu++)
		read_ring(watcher, watcher->watches[cpu].ring);

	/* A later record waits: the fork before it may be in a ring that was read too soon. */
	g_ptr_array_sort(events, compare_events);
	for (done = 0; done < events->len && watched_time(events->pdata[done]) <= now; done++)
		fn(events->pdata[done], data);
	g_ptr_array_remove_range(events, 0, done);

	return joined || watcher->lost != lost ? now : 0;
}

int watcher_fd(const struct watcher *watcher)
{
	return watcher->epoll;
}

struct watcher *watcher_new(const GArray *pids, GError **error)
{
	g_autoptr(GArray) cpus = proc_cpus("present", error);
	struct watcher *watcher;

	if (!cpus)
		return NULL;
	watcher = g_new0(struct watcher, 1);
	watcher->attr = (struct perf_event_attr){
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
		.PERF_ATTR_BUILD_ID = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
	};
	watcher->nr_cpus = g_array_index(cpus, u32, cpus->len - 1) + 1;
	watcher->watches = g_new0(struct watch, watcher->nr_cpus);
	watcher->fds = g_array_new(false, false, sizeof(int));
	watcher->events = g_ptr_array_new_with_free_func(g_free);
	watcher->epoll = epoll_create1(EPOLL_CLOEXEC);
	watcher->hotplug = hotplug_new(cpus, watcher->epoll, &hotplug_ops, watcher);
	if (watch_all(watcher, pids, error))
		return watcher;
	watcher_finish(watcher);
	return NULL;
}

u64 watcher_finish(struct watcher *watcher)
{
	u64 lost = 0;

	for (unsigned int i = 0; i < watcher->fds->len; i++)
		lost += close_event(g_array_index(watcher->fds, int, i));
	for (unsigned int cpu = 0; cpu < watcher->nr_cpus; cpu++)
		lost += unwatch(&watcher->watches[cpu]);
	lost = MAX(lost, watcher->lost);

	g_clear_pointer(&watcher->hotplug, hotplug_free);
	close(watcher->epoll);
	g_ptr_array_unref(watcher->events);
	g_array_unref(watcher->fds);
	g_free(watcher->watches);
	g_free(watcher);
	return lost;
}
