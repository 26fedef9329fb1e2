// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/counter.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "capture/perf/group.h"
#include "capture/perf/hotplug.h"
#include "trace/emit.h"
#include "trace/warnings.h"
#include "util/proc.h"

/* All the groups of one site. */
struct site_counters {
	struct owner owner;
	u32 cpu;
	u32 layout;			/* the CPU's; 0 with none */
	u64 opened_ns;
	GPtrArray *groups;		/* the software events' comes first */
	struct reading *last;		/* by group */
};

struct counter {
	struct source source;
	struct setup setup;
	GPtrArray *specs;
	GPtrArray *sites;
	GArray *threads;		/* of struct owner: the target's, at the start */
	struct emitter *emitter;
	struct hotplug *hotplug;
	int timer;
	u64 last_ns;
	u64 tick;			/* the next to read at, from 1; 0 with no interval */
	bool started;
	bool paused;
	bool stopped;
	GError *failure;
};

static struct counter *to_counter(struct source *source)
{
	return container_of(source, struct counter, source);
}

/*
 * Software events have a group to themselves, as they count on every core type and
 * never wait their turn. Its time is thus the time for which the others were wanted.
 * Those are one group, unless they take turns: then only braces keep them together.
 */
static void write_specs(struct counter *counter)
{
	const struct setup *setup = &counter->setup;
	const struct event *events = (struct event *)setup->plan->counters->data;
	struct group_options options = {
		.inherit = setup->method == METHOD_THREADS && setup->target->inherit,
		.on_exec = setup->target->on_exec,
	};
	struct group_spec *spec = group_spec_new(0, &options);

	for (unsigned int i = 0; i < setup->info->nr_counters; i++)
		if (events[i].kind != EVENT_HARDWARE)
			group_spec_add_counter(spec, setup->plan, i);
	g_ptr_array_add(counter->specs, spec);

	options.takes_turns = setup->multiplex;
	for (u32 layout = 0; layout < setup->info->nr_core_types; layout++) {
		const struct event *last = NULL;

		for (unsigned int i = 0; i < setup->info->nr_counters; i++) {
			if (events[i].kind != EVENT_HARDWARE || !setup_counts(setup, layout, i))
				continue;
			if (!last || (setup->multiplex && !(last->groups & events[i].groups))) {
				spec = group_spec_new(layout, &options);
				g_ptr_array_add(counter->specs, spec);
			}
			group_spec_add_counter(spec, setup->plan, i);
			last = &events[i];
		}
	}
}

static void site_free(void *data)
{
	struct site_counters *site = data;

	g_ptr_array_unref(site->groups);
	g_free(site->last);
	g_free(site);
}

static bool open_site(struct counter *counter, const struct owner *owner, struct site where,
		       GError **error)
{
	struct site_counters *site = g_new0(struct site_counters, 1);
	int layout = where.cpu < 0 ? -1 : hotplug_core_type(where.cpu);

	site->owner = *owner;
	site->opened_ns = monotonic_ns();
	site->layout = MAX(layout, 0);
	site->cpu = where.cpu < 0 ? NO_CPU : (u32)where.cpu;
	site->groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
	site->last = g_new0(struct reading, counter->specs->len);
	for (unsigned int i = 0; i < counter->specs->len; i++) {
		const struct group_spec *spec = counter->specs->pdata[i];
		GError *cause = NULL;
		struct group *group;

		if (i && where.cpu >= 0 && layout != (int)spec->layout)
			continue;
		group = group_open(spec, where, &cause);
		if (!group) {
			site_free(site);
			if (cause)
				g_propagate_error(error, cause);
			return !cause;
		}
		g_ptr_array_add(site->groups, group);
	}
	g_ptr_array_add(counter->sites, site);
	return true;
}

/* Events for any CPU are fewer, and so add less to each fork and exit. */
static bool opens_by_cpu(const struct setup *setup)
{
	return setup->method == METHOD_CPUS || setup->request->by_cpu || setup->request->cpus->len;
}

/* Opens the whole CPU, or each thread on it. A @cpu of -1 is any. */
static bool open_on_cpu(struct counter *counter, int cpu, GError **error)
{
	if (counter->setup.method == METHOD_CPUS)
		return open_site(counter, &no_owner, (struct site){ -1, cpu, counter->setup.target->cgroup }, error);
	for_each_element(const struct owner, owner, counter->threads)
		if (!open_site(counter, owner, (struct site){ owner->tid, cpu }, error))
			return false;
	return true;
}

static void enable_from(struct counter *counter, unsigned int first, bool on)
{
	for (unsigned int i = first; i < counter->sites->len; i++) {
		const struct site_counters *site = counter->sites->pdata[i];

		for (unsigned int j = 0; j < site->groups->len; j++)
			group_enable(site->groups->pdata[j], on);
	}
}

/* Reads a group, and gives what is new since the last time. */
static struct reading read_news(struct counter *counter, struct site_counters *site, unsigned int index)
{
	struct reading *last = &site->last[index], now = *last, news = {};

	if (!group_read(site->groups->pdata[index], &now, counter->failure ? NULL : &counter->failure))
		counter->source.ended = true;
	for (unsigned int i = 0; i < counter->setup.info->nr_counters; i++) {
		news.counts[i] = now.counts[i] - MIN(now.counts[i], last->counts[i]);
		last->counts[i] += news.counts[i];
	}
	news.running_ns = now.running_ns - MIN(now.running_ns, last->running_ns);
	last->running_ns += news.running_ns;
	return news;
}

/* The number of ticks up to the time @ns. */
static u64 ticks_until(const struct counter *counter, u64 ns)
{
	const struct capture_info *info = counter->setup.info;

	return info->interval_ns ? (ns - info->epoch_ns) / info->interval_ns : 0;
}

/* A row for each core type that the site has; the first has the software events too. */
static void read_site(struct counter *counter, struct site_counters *site, enum pmusamp_reason reason, u64 now)
{
	struct pmusamp_time times[MAX_EVENTS] = {};
	struct source_row row = {
		.cpu = site->cpu,
		.layout = site->layout,
		.owner = &site->owner,
		.start_ns = MAX(counter->last_ns, site->opened_ns),
		.end_ns = now,
		.reason = reason,
		/* A row that is late holds all the intervals that have passed. */
		.interval = ticks_until(counter, now) + (counter->tick && reason != PMUSAMP_REASON_TIMER),
		.times = times,
	};
	u64 wanted_ns = 0, seen = 0;

	for (unsigned int i = 0; i < site->groups->len; i++) {
		const struct group_spec *spec = ((struct group *)site->groups->pdata[i])->spec;
		struct reading news = read_news(counter, site, i);

		if (!i) {
			wanted_ns = news.running_ns;
		} else if (spec->layout != row.layout) {
			emitter_add(counter->emitter, &row);
			memset(row.counts, 0, sizeof(row.counts));
			memset(times, 0, sizeof(times));
			row.layout = spec->layout;
		}
		for (unsigned int j = 1; j < spec->nr_members; j++) {
			int index = spec->members[j].counter;

			row.counts[index] = news.counts[index];
			times[index].running_ns = news.running_ns;
			if (!counter->setup.multiplex)
				times[index].enabled_ns = news.running_ns;
			else if (!(seen & BIT(index)))
				times[index].enabled_ns = wanted_ns;
			seen |= BIT(index);
		}
	}
	emitter_add(counter->emitter, &row);
}

static void read_all(struct counter *counter, enum pmusamp_reason reason, u64 now)
{
	for (unsigned int i = 0; i < counter->sites->len; i++)
		read_site(counter, counter->sites->pdata[i], reason, now);
	counter->last_ns = now;
}

static bool open_cpu(u32 cpu, void *data, GError **error)
{
	struct counter *counter = data;
	unsigned int first = counter->sites->len;
	bool opened;

	if (hotplug_core_type(cpu) < 0)
		return hotplug_fail_core_type(error);
	if (!opens_by_cpu(&counter->setup))
		return true;
	opened = open_on_cpu(counter, cpu, error);
	if (counter->started && !counter->paused)
		enable_from(counter, first, true);
	return opened && counter->sites->len > first;
}

static void close_cpu(u32 cpu, void *data)
{
	struct counter *counter = data;

	for (unsigned int i = counter->sites->len; i--;) {
		struct site_counters *site = counter->sites->pdata[i];

		if (site->cpu != cpu)
			continue;
		if (counter->started)
			read_site(counter, site, PMUSAMP_REASON_OFFLINE, monotonic_ns());
		g_ptr_array_remove_index(counter->sites, i);
	}
}

static const struct hotplug_ops whole_cpu_ops = { open_cpu, close_cpu };
static const struct hotplug_ops thread_ops = { open_cpu };

static struct timespec to_timespec(u64 ns)
{
	return (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
}

static bool counter_start(struct source *source, GError **error)
{
	struct counter *counter = to_counter(source);
	struct capture_info *info = counter->setup.info;
	struct itimerspec grid;

	hotplug_start(counter->hotplug);
	counter->started = true;
	info->epoch_ns = monotonic_ns();
	counter->last_ns = info->epoch_ns;
	if (!counter->setup.target->on_exec)
		enable_from(counter, 0, true);
	if (!info->interval_ns)
		return true;
	counter->tick = 1;
	grid.it_interval = to_timespec(info->interval_ns);
	grid.it_value = to_timespec(info->epoch_ns + info->interval_ns);
	return !timerfd_settime(counter->timer, TFD_TIMER_ABSTIME, &grid, NULL) ||
	       fail_errno(error, "cannot start the timer");
}

static bool counter_next(struct source *source, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct counter *counter = to_counter(source);
	u64 now, expiries;

	if (emitter_next(counter->emitter, block))
		return true;
	/* The last rows may span ticks, so no watermark is to pass those before the rows do. */
	if (counter->stopped) {
		emitter_seal(counter->emitter, 0);
		return emitter_next(counter->emitter, block);
	}
	/* The timer only wakes us. It is the clock that says how many ticks have passed. */
	while (read(counter->timer, &expiries, sizeof(expiries)) > 0)
		;
	now = monotonic_ns();
	if (counter->tick && ticks_until(counter, now) >= counter->tick) {
		read_all(counter, PMUSAMP_REASON_TIMER, now);
		counter->tick = ticks_until(counter, now) + 1;
	}
	hotplug_check(counter->hotplug);
	emitter_seal(counter->emitter, now + 1);
	return emitter_next(counter->emitter, block);
}

static bool counter_enable(struct source *source, bool on, GError **error G_GNUC_UNUSED)
{
	to_counter(source)->paused = !on;
	enable_from(to_counter(source), 0, on);
	return true;
}

static bool counter_stop(struct source *source, GError **error G_GNUC_UNUSED)
{
	struct counter *counter = to_counter(source);

	hotplug_stop(counter->hotplug);
	enable_from(counter, 0, false);
	read_all(counter, PMUSAMP_REASON_STOP, monotonic_ns());
	counter->stopped = true;
	return true;
}

/* Events for any CPU count on a new one at once. */
static void warn_of_hotplug(const struct counter *counter, struct outcome *outcome)
{
	const struct setup *setup = &counter->setup;
	char *late = opens_by_cpu(setup) ? hotplug_late_text(counter->hotplug) : NULL;

	warnings_add(outcome, late);
	if (late && setup->method == METHOD_THREADS && setup->target->inherit)
		warnings_add(outcome, g_strdup(HOTPLUG_MISSED_CHILDREN));
	warnings_add(outcome, hotplug_failed_text(counter->hotplug));
}

static void warn_of_threads(const struct setup *setup, struct outcome *outcome)
{
	if (setup->request->by_thread && setup->method == METHOD_CPUS)
		warnings_add(outcome, g_strdup("threads are not told apart while counters take turns; count fewer events"));
	else if (setup->request->by_thread && setup->target->inherit)
		warnings_add(outcome, g_strdup("new threads and children are counted with their parent; to tell them apart, run as root, with events that fit the counters"));
}

static void counter_finish(struct source *source, struct outcome *outcome)
{
	struct counter *counter = to_counter(source);

	warn_of_hotplug(counter, outcome);
	warn_of_threads(&counter->setup, outcome);
	emitter_finish(counter->emitter, outcome);
	if (!counter->failure)
		setup_check_totals(&counter->setup, outcome, &counter->failure);
	if (counter->failure)
		outcome->failure = g_strdup(counter->failure->message);
}

static void counter_free(struct source *source)
{
	struct counter *counter = to_counter(source);

	g_clear_pointer(&counter->hotplug, hotplug_free);
	g_array_unref(counter->threads);
	g_ptr_array_unref(counter->sites);
	g_ptr_array_unref(counter->specs);
	emitter_free(counter->emitter);
	plan_free(counter->setup.plan);
	g_clear_error(&counter->failure);
	close(counter->timer);
	close(source->fd);
	g_free(counter);
}

static bool open_all(struct counter *counter, GError **error)
{
	const struct setup *setup = &counter->setup;
	const GArray *cpus = setup->target->cpus;
	int epoll = counter->source.fd;

	if (epoll < 0 || counter->timer < 0 ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, counter->timer, &(struct epoll_event){ .events = EPOLLIN }))
		return fail_errno(error, "cannot make a timer");
	write_specs(counter);
	counter->hotplug = hotplug_new(cpus, epoll,
				       setup->method == METHOD_CPUS ? &whole_cpu_ops : &thread_ops, counter);
	if (!opens_by_cpu(setup) && !open_on_cpu(counter, -1, error))
		return false;
	for_each_id(cpu, cpus) {
		GError *cause = NULL;

		if (hotplug_core_type(cpu) >= 0 && open_cpu(cpu, counter, &cause))
			hotplug_set_open(counter->hotplug, cpu);
		if (cause) {
			g_propagate_error(error, cause);
			return false;
		}
	}
	return counter->sites->len || setup_fail_all_gone(setup, error);
}

struct source *perf_counter_new(const struct setup *setup, GError **error)
{
	struct counter *counter = g_new0(struct counter, 1);

	counter->source = (struct source){
		.fd = epoll_create1(EPOLL_CLOEXEC),
		.start = counter_start,
		.next = counter_next,
		.stop = counter_stop,
		.enable = counter_enable,
		.finish = counter_finish,
		.free = counter_free,
	};
	counter->setup = *setup;
	counter->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	counter->threads = setup_threads(setup);
	counter->specs = g_ptr_array_new_with_free_func(g_free);
	counter->sites = g_ptr_array_new_with_free_func(site_free);
	counter->emitter = emitter_new(setup->info);
	if (open_all(counter, error))
		return &counter->source;
	counter_free(&counter->source);
	return NULL;
}
