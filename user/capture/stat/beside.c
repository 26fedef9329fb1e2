// SPDX-License-Identifier: GPL-2.0
#include "capture/stat/beside.h"

#include <errno.h>
#include <unistd.h>

#include "capture/perf/ring.h"
#include "capture/target.h"
#include "util/proc.h"

struct counter {
	int fd;
	unsigned int event;
	u32 cpu;
	bool twin;		/* of the one before, for another core type */
};

/* A reading is an array with a value for each counter. */
struct beside {
	GArray *counters;
	bool from_exec;		/* nothing is counted too early */
	struct count *before;
	struct count *after;

	GThread *ticker;
	GAsyncQueue *readings;	/* from the ticker */
	GAsyncQueue *quit;	/* to it */
	u64 epoch_ns;
	u64 interval_ns;
};

int counter_open(const struct event *event, unsigned int core_type, pid_t tid, int cpu,
		 bool inherit, bool on_exec)
{
	struct perf_event_attr attr = {
		.type = event->encodings[core_type].type,
		.config = event->encodings[core_type].config,
		.config1 = event->encodings[core_type].config1,
		.config2 = event->encodings[core_type].config2,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_user = !(event->modes & PMUSAMP_RING_USER),
		.exclude_kernel = !(event->modes & PMUSAMP_RING_KERNEL),
		.inherit = inherit,
		.disabled = on_exec,
		.enable_on_exec = on_exec,
	};

	return perf_open(&attr, tid, cpu, -1);
}

struct count counter_read(int fd)
{
	struct count count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : (struct count){};
}

/* They reach a command only by inheritance, which sums its threads. */
bool beside_can_serve(const struct request *request)
{
	if (request->whole_cpus)
		return !request->by_thread;
	return !request->by_thread && !request->by_cpu && !request->cpus->len &&
	       !(request_measures_command(request) && request->no_inherit);
}

static bool open_event(struct beside *beside, const struct event *event, struct counter counter,
		       pid_t tid, bool inherit, GError **error)
{
	int cpu = counter.cpu, nr_types = event->kind == EVENT_HARDWARE ? MAX_CORE_TYPES : 1;

	for (int type = 0; type < nr_types; type++) {
		if (!event->encodings[type].present ||
		    (nr_types > 1 && cpu >= 0 && layout_of_cpu(cpu) != type))
			continue;
		/* Our own counters never start, as we never exec. The command's copies do. */
		counter.fd = counter_open(event, type, tid, cpu, inherit, !tid);
		if (counter.fd >= 0)
			g_array_append_val(beside->counters, counter);
		else if (errno != ESRCH && errno != ENODEV)
			return fail(error, ERROR_UNAVAILABLE, "cannot count '%s': %s; try it with perf stat",
				    event->spelling, g_strerror(errno));
		counter.twin = true;
	}
	return true;
}

static bool open_all(struct beside *beside, const GArray *events, pid_t tid, int cpu, bool inherit,
		     GError **error)
{
	for (unsigned int i = 0; i < events->len; i++)
		if (!open_event(beside, &g_array_index(events, struct event, i),
				(struct counter){ .event = i, .cpu = cpu }, tid, inherit, error))
			return false;
	return true;
}

static bool open_on_cpus(struct beside *beside, const GArray *events, GArray *wanted, GError **error)
{
	g_autoptr(GArray) cpus = wanted->len ? g_array_ref(wanted) : proc_cpus("online", error);

	for (unsigned int i = 0; cpus && i < cpus->len; i++)
		if (!open_all(beside, events, -1, g_array_index(cpus, u32, i), false, error))
			return false;
	return cpus;
}

static bool open_on_threads(struct beside *beside, const GArray *events,
			    const struct request *request, GError **error)
{
	g_autoptr(GArray) tids = g_array_copy(request->tids);

	proc_add_threads(request->pids, tids);
	for (unsigned int i = 0; i < tids->len; i++)
		if (!open_all(beside, events, g_array_index(tids, u32, i), -1, !request->no_inherit, error))
			return false;
	return true;
}

struct beside *beside_new(const GArray *events, const struct request *request, GError **error)
{
	struct beside *beside = g_new0(struct beside, 1);
	bool opened;

	beside->counters = g_array_new(false, false, sizeof(struct counter));
	beside->readings = g_async_queue_new_full(g_free);
	beside->quit = g_async_queue_new();
	beside->from_exec = request_measures_command(request) && !request->delay_ns;
	if (request_measures_command(request))
		opened = open_all(beside, events, 0, -1, true, error);
	else if (request->whole_cpus)
		opened = open_on_cpus(beside, events, request->cpus, error);
	else
		opened = open_on_threads(beside, events, request, error);
	if (!opened)
		g_clear_pointer(&beside, beside_free);
	return beside;
}

void beside_free(struct beside *beside)
{
	if (beside->ticker) {
		g_async_queue_push(beside->quit, beside);
		g_thread_join(beside->ticker);
	}
	for (unsigned int i = 0; i < beside->counters->len; i++)
		close(g_array_index(beside->counters, struct counter, i).fd);
	g_array_unref(beside->counters);
	g_async_queue_unref(beside->readings);
	g_async_queue_unref(beside->quit);
	g_free(beside->before);
	g_free(beside->after);
	g_free(beside);
}

static struct count *take_reading(const struct beside *beside, bool zeros)
{
	struct count *values = g_new0(struct count, beside->counters->len + 1);

	for (unsigned int i = 0; !zeros && i < beside->counters->len; i++)
		values[i] = counter_read(g_array_index(beside->counters, struct counter, i).fd);
	return values;
}

/* Rows reach the main thread in batches, too late to read anything on the grid. */
static void *read_at_ticks(void *data)
{
	struct beside *beside = data;

	for (u64 tick = beside->epoch_ns + beside->interval_ns;; tick += beside->interval_ns) {
		u64 now = monotonic_ns();

		if (g_async_queue_timeout_pop(beside->quit, (tick - MIN(tick, now)) / 1000))
			return NULL;
		g_async_queue_push(beside->readings, take_reading(beside, false));
	}
}

void beside_start(struct beside *beside, u64 epoch_ns, u64 interval_ns)
{
	beside->after = take_reading(beside, beside->from_exec);
	beside->epoch_ns = epoch_ns;
	beside->interval_ns = interval_ns;
	if (interval_ns)
		beside->ticker = g_thread_new("ticker", read_at_ticks, beside);
}

void beside_advance(struct beside *beside, bool last)
{
	g_free(beside->before);
	beside->before = beside->after;
	beside->after = last ? take_reading(beside, false) : g_async_queue_pop(beside->readings);
}

struct count beside_count(const struct beside *beside, unsigned int event, u32 cpu)
{
	struct count sum = {};

	for (unsigned int i = 0; i < beside->counters->len; i++) {
		const struct counter *counter = &g_array_index(beside->counters, struct counter, i);
		const struct count *before = &beside->before[i], *after = &beside->after[i];

		if (counter->event != event || (cpu != PMUSAMP_NO_ID && cpu != counter->cpu))
			continue;
		sum.value += after->value - MIN(before->value, after->value);
		sum.running_ns += after->running_ns - MIN(before->running_ns, after->running_ns);
		if (!counter->twin)
			sum.enabled_ns += after->enabled_ns - MIN(before->enabled_ns, after->enabled_ns);
	}
	return sum;
}
