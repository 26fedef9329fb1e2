// SPDX-License-Identifier: GPL-2.0
#include "capture/mappings/watcher.h"

#include <errno.h>
#include <unistd.h>

#include "capture/perf/hotplug.h"
#include "capture/perf/probe.h"
#include "capture/perf/ring.h"
#include "util/proc.h"

#define RING_SIZE		(256 << 10)
#define UNPRIVILEGED_RING_SIZE	(64 << 10)	/* the samples need locked memory too */

struct watcher {
	struct perf_event_attr attr;	/* @inherit is set if the events are on threads */
	struct perf_rings rings;
	struct perf_ring *ring_of;	/* by CPU */
	unsigned int nr_cpus;
	GArray *fds;			/* of every event that is open */
	struct hotplug *hotplug;	/* NULL if the events are on threads */
	watcher_fn *fn;
	void *data;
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

/* Above 2, the kernels of Debian and Ubuntu take no account of CAP_PERFMON, which is enough for the module. */
static bool refused(GError **error)
{
	return fail_paranoid(error, "watch mappings", 2);
}

/* Takes @fd. */
static bool add_event(struct watcher *watcher, int fd, unsigned int cpu, GError **error)
{
	g_array_append_val(watcher->fds, fd);
	return perf_rings_attach(&watcher->rings, &watcher->ring_of[cpu], fd,
				 watcher->attr.inherit ? UNPRIVILEGED_RING_SIZE : RING_SIZE, error);
}

/* Any thread may map a file, even if the capture is of another. */
static bool watch_threads(struct watcher *watcher, const GArray *pids, GError **error)
{
	g_autoptr(GArray) tids = ids_new();

	g_clear_pointer(&watcher->hotplug, hotplug_free);
	watcher->attr.inherit = true;
	proc_add_threads(pids, tids);
	for_each_id(tid, tids) {
		for (unsigned int cpu = 0; cpu < watcher->nr_cpus; cpu++) {
			int fd = open_event(watcher, tid, cpu);

			if (fd < 0 && errno == EACCES)
				return refused(error);
			if (fd < 0 && errno != ESRCH && errno != ENODEV)
				return fail_errno(error, "cannot watch the mappings of thread %u", tid);
			if (fd >= 0 && !add_event(watcher, fd, cpu, error))
				return false;
		}
	}
	return true;
}

static bool watch_all(struct watcher *watcher, const GArray *pids, GError **error)
{
	for (unsigned int cpu = 0; cpu < watcher->nr_cpus; cpu++) {
		int fd = open_event(watcher, -1, cpu);

		if (fd >= 0) {
			if (!add_event(watcher, fd, cpu, error))
				return false;
			hotplug_set_open(watcher->hotplug, cpu);
		} else if ((errno == EACCES || errno == EPERM) && pids->len) {
			return watch_threads(watcher, pids, error);
		} else if (errno == EACCES) {
			return refused(error);
		} else if (errno != ENODEV) {
			return fail_errno(error, "cannot watch the mappings on CPU %u", cpu);
		}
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

static void on_record(struct perf_ring *ring G_GNUC_UNUSED, const struct perf_event_header *record,
		      void *data)
{
	struct watcher *watcher = data;

	if (record->type == PERF_RECORD_LOST)
		watcher->lost += ((const struct lost_record *)record)->count;
	else
		watcher->fn(record, watcher->data);
}

static bool open_cpu(u32 cpu, void *data, GError **error)
{
	int fd = open_event(data, -1, cpu);

	return fd >= 0 && add_event(data, fd, cpu, error);
}

static void close_cpu(u32 cpu, void *data)
{
	struct watcher *watcher = data;
	int fd = watcher->ring_of[cpu].fd;

	perf_rings_read(&watcher->rings, monotonic_ns(), on_record, watcher);
	for (unsigned int i = watcher->fds->len; i--;)
		if (g_array_index(watcher->fds, int, i) == fd)
			g_array_remove_index_fast(watcher->fds, i);
	perf_rings_unmap(&watcher->rings, &watcher->ring_of[cpu]);
	close(fd);
}

static const struct hotplug_ops hotplug_ops = { open_cpu, close_cpu };

u64 watcher_drain(struct watcher *watcher)
{
	u64 lost = watcher->lost;
	bool joined = watcher->hotplug && hotplug_check(watcher->hotplug);
	u64 now = monotonic_ns();

	perf_rings_read(&watcher->rings, now, on_record, watcher);
	return joined || watcher->lost != lost ? now : 0;
}

int watcher_fd(const struct watcher *watcher)
{
	return watcher->rings.epoll;
}

struct watcher *watcher_new(const GArray *pids, struct watcher_options with, watcher_fn *fn, void *data,
			    GError **error)
{
	g_autoptr(GArray) cpus = proc_cpus("present", error);
	struct watcher *watcher;

	if (!cpus)
		return NULL;
	watcher = g_new(struct watcher, 1);
	*watcher = (struct watcher){
		.attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_DUMMY,
			.read_format = PERF_FORMAT_LOST,
			.exclude_kernel = true,
			.exclude_hv = true,
			.mmap = true,
			.mmap2 = true,
			.mmap_data = with.data,
			.cgroup = with.cgroups,
			.PERF_ATTR_BUILD_ID = true,
		},
		.nr_cpus = g_array_index(cpus, u32, cpus->len - 1) + 1,
		.fds = g_array_new(false, false, sizeof(int)),
		.fn = fn,
		.data = data,
	};
	attr_track_tasks(&watcher->attr);
	watcher->ring_of = g_new0(struct perf_ring, watcher->nr_cpus);
	if (perf_rings_init(&watcher->rings, error)) {
		watcher->hotplug = hotplug_new(cpus, watcher->rings.epoll, &hotplug_ops, watcher);
		if (watch_all(watcher, pids, error))
			return watcher;
	}
	watcher_finish(watcher);
	return NULL;
}

u64 watcher_finish(struct watcher *watcher)
{
	u64 lost = 0;

	g_clear_pointer(&watcher->hotplug, hotplug_free);
	perf_rings_uninit(&watcher->rings);
	for (unsigned int i = 0; i < watcher->fds->len; i++)
		lost += close_event(g_array_index(watcher->fds, int, i));
	lost = MAX(lost, watcher->lost);
	g_array_unref(watcher->fds);
	g_free(watcher->ring_of);
	g_free(watcher);
	return lost;
}
