// SPDX-License-Identifier: GPL-2.0
/* The perf source with no samples: it reads the counters at each tick, and at the end. */
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "capture/perf/emit.h"
#include "capture/perf/group.h"
#include "capture/perf/hotplug.h"
#include "capture/perf/setup.h"
#include "trace/warnings.h"
#include "util/proc.h"

/* All the groups of one site. */
struct tally {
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
	GPtrArray *recipes;
	GPtrArray *tallies;
	GArray *threads;		/* of struct owner: the target's, at the start */
	struct emitter *emitter;
	struct hotplug *hotplug;
	int timer;
	u64 last_ns;
	u64 interval;			/* the grid point ahead */
	bool started;
	bool stopped;
	struct outcome times;		/* enabled and running, of the sites that are done */
	GError *failure;
};

static struct counter *to_counter(struct source *source)
{
	return container_of(source, struct counter, source);
}

static bool is_hardware(const struct setup *setup, unsigned int index)
{
	return g_array_index(setup->plan->counters, struct event, index).kind == EVENT_HARDWARE;
}

/*
 * Software events have a group to themselves, as they count on every core type and
 * never wait their turn. Its time is thus the time for which the others were wanted.
 */
static void write_recipes(struct counter *counter)
{
	const struct setup *setup = &counter->setup;
	struct recipe_options options = {
		.inherit = setup->method == METHOD_THREADS && setup->target->inherit,
		.on_exec = setup->target->on_exec,
	};
	struct recipe *recipe = recipe_new(0, &options);

	for (unsigned int i = 0; i < setup->info->nr_counters; i++)
		if (!is_hardware(setup, i))
			recipe_add_counter(recipe, setup->plan, i);
	g_ptr_array_add(counter->recipes, recipe);

	options.takes_turns = setup->multiplex;
	for (u32 layout = 0; layout < setup->info->nr_core_types; layout++) {
		recipe = NULL;
		for (unsigned int i = 0; i < setup->info->nr_counters; i++) {
			if (!is_hardware(setup, i) || !setup_counts(setup, layout, i))
				continue;
			if (!recipe || setup->multiplex) {
				recipe = recipe_new(layout, &options);
				g_ptr_array_add(counter->recipes, recipe);
			}
			recipe_add_counter(recipe, setup->plan, i);
		}
	}
}

static void tally_free(void *data)
{
	struct tally *tally = data;

	g_ptr_array_unref(tally->groups);
	g_free(tally->last);
	g_free(tally);
}

static bool open_tally(struct counter *counter, const struct owner *owner, struct site site,
		       GError **error)
{
	struct tally *tally = g_new0(struct tally, 1);
	int layout = site.cpu < 0 ? -1 : hotplug_core_type(site.cpu);

	tally->owner = *owner;
	tally->opened_ns = monotonic_ns();
	tally->layout = MAX(layout, 0);
	tally->cpu = site.cpu < 0 ? NO_CPU : (u32)site.cpu;
	tally->groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
	tally->last = g_new0(struct reading, counter->recipes->len);
	for (unsigned int i = 0; i < counter->recipes->len; i++) {
		const struct recipe *recipe = counter->recipes->pdata[i];
		GError *cause = NULL;
		struct group *group;

		if (i && site.cpu >= 0 && layout != (int)recipe->layout)
			continue;
		group = group_open(recipe, site, &cause);
		if (!group) {
			tally_free(tally);
			if (cause)
				g_propagate_error(error, cause);
			return !cause;
		}
		g_ptr_array_add(tally->groups, group);
	}
	g_ptr_array_add(counter->tallies, tally);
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
		return open_tally(counter, &no_owner, (struct site){ -1, cpu }, error);
	for (unsigned int i = 0; i < counter->threads->len; i++) {
		const struct owner *owner = &g_array_index(counter->threads, struct owner, i);

		if (!open_tally(counter, owner, (struct site){ owner->tid, cpu }, error))
			return false;
	}
	return true;
}

static void enable_from(struct counter *counter, unsigned int first, bool on)
{
	for (unsigned int i = first; i < counter->tallies->len; i++) {
		const struct tally *tally = counter->tallies->pdata[i];

		for (unsigned int j = 0; j < tally->groups->len; j++)
			group_enable(tally->groups->pdata[j], on);
	}
}

static void add_news(struct counter *counter, struct tally *tally, unsigned int index, u64 *counts)
{
	struct reading *last = &tally->last[index], now = *last;

	if (!group_read(tally->groups->pdata[index], &now, counter->failure ? NULL : &counter->failure))
		counter->source.ended = true;
	for (unsigned int i = 0; i < counter->setup.info->nr_counters; i++) {
		now.counts[i] = MAX(now.counts[i], last->counts[i]);
		counts[i] += now.counts[i] - last->counts[i];
	}
	*last = now;
}

/* A row for each core type that the site has; the first has the software events too. */
static void read_tally(struct counter *counter, struct tally *tally, struct emission row)
{
	row.cpu = tally->cpu;
	row.owner = &tally->owner;
	row.layout = tally->layout;
	row.start_ns = MAX(counter->last_ns, tally->opened_ns);
	row.interval = counter->interval;
	for (unsigned int i = 0; i < tally->groups->len; i++) {
		const struct group *group = tally->groups->pdata[i];

		if (i && group->recipe->layout != row.layout) {
			emitter_add(counter->emitter, &row);
			memset(row.counts, 0, sizeof(row.counts));
			row.layout = group->recipe->layout;
		}
		add_news(counter, tally, i, row.counts);
	}
	emitter_add(counter->emitter, &row);
}

static void read_all(struct counter *counter, enum pmusamp_reason reason, u64 now)
{
	struct emission row = { .end_ns = now, .reason = reason };

	for (unsigned int i = 0; i < counter->tallies->len; i++)
		read_tally(counter, counter->tallies->pdata[i], row);
	counter->last_ns = now;
}

static void add_times(const struct tally *tally, struct outcome *outcome)
{
	u64 wanted = 0;

	for (unsigned int i = 0; i < tally->groups->len; i++) {
		const struct recipe *recipe = ((const struct group *)tally->groups->pdata[i])->recipe;

		for (unsigned int j = 1; j < recipe->nr_members; j++) {
			outcome->running_ns[recipe->members[j].counter] += tally->last[i].running_ns;
			wanted |= BIT(recipe->members[j].counter);
		}
	}
	for (; wanted; wanted &= wanted - 1)
		outcome->enabled_ns[__builtin_ctzll(wanted)] += tally->last[0].running_ns;
}

static bool open_cpu(u32 cpu, void *data, GError **error)
{
	struct counter *counter = data;
	unsigned int first = counter->tallies->len;
	bool opened;

	if (hotplug_core_type(cpu) < 0)
		return hotplug_fail_core_type(error);
	if (!opens_by_cpu(&counter->setup))
		return true;
	opened = open_on_cpu(counter, cpu, error);
	if (counter->started)
		enable_from(counter, first, true);
	return opened && counter->tallies->len > first;
}

static void close_cpu(u32 cpu, void *data)
{
	struct emission row = { .end_ns = monotonic_ns(), .reason = PMUSAMP_REASON_OFFLINE };
	struct counter *counter = data;

	for (unsigned int i = counter->tallies->len; i--;) {
		struct tally *tally = counter->tallies->pdata[i];

		if (tally->cpu != cpu)
			continue;
		if (counter->started)
			read_tally(counter, tally, row);
		add_times(tally, &counter->times);
		g_ptr_array_remove_index(counter->tallies, i);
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
	counter->interval = 1;
	grid.it_interval = to_timespec(info->interval_ns);
	grid.it_value = to_timespec(info->epoch_ns + info->interval_ns);
	return !timerfd_settime(counter->timer, TFD_TIMER_ABSTIME, &grid, NULL) ||
	       fail_errno(error, "cannot start the timer");
}

static bool counter_next(struct source *source, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct counter *counter = to_counter(source);
	u64 ticks;

	if (emitter_next(counter->emitter, block))
		return true;
	if (!counter->stopped && read(counter->timer, &ticks, sizeof(ticks)) == sizeof(ticks)) {
		/* A row that is late holds all the intervals that have passed. */
		counter->interval += ticks - 1;
		read_all(counter, PMUSAMP_REASON_TIMER, monotonic_ns());
		counter->interval++;
	}
	if (!counter->stopped)
		hotplug_check(counter->hotplug);
	emitter_seal(counter->emitter, counter->stopped ? counter->last_ns : monotonic_ns());
	return emitter_next(counter->emitter, block);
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

static void counter_finish(struct source *source, struct outcome *outcome)
{
	struct counter *counter = to_counter(source);

	warn_of_hotplug(counter, outcome);
	emitter_finish(counter->emitter, outcome);
	if (counter->failure)
		outcome->failure = g_strdup(counter->failure->message);
	if (!counter->setup.multiplex)
		return;
	for (unsigned int i = 0; i < counter->tallies->len; i++)
		add_times(counter->tallies->pdata[i], &counter->times);
	for (unsigned int i = 0; i < MAX_EVENTS; i++) {
		outcome->running_ns[i] = counter->times.running_ns[i];
		/* Groups are started and stopped one after another. */
		outcome->enabled_ns[i] = MAX(counter->times.enabled_ns[i], outcome->running_ns[i]);
	}
}

static void counter_free(struct source *source)
{
	struct counter *counter = to_counter(source);

	g_clear_pointer(&counter->hotplug, hotplug_free);
	g_array_unref(counter->threads);
	g_ptr_array_unref(counter->tallies);
	g_ptr_array_unref(counter->recipes);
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
	write_recipes(counter);
	counter->hotplug = hotplug_new(cpus, epoll,
				       setup->method == METHOD_CPUS ? &whole_cpu_ops : &thread_ops, counter);
	if (!opens_by_cpu(setup) && !open_on_cpu(counter, -1, error))
		return false;
	for (unsigned int i = 0; i < cpus->len; i++) {
		u32 cpu = g_array_index(cpus, u32, i);
		GError *cause = NULL;

		if (hotplug_core_type(cpu) >= 0 && open_cpu(cpu, counter, &cause))
			hotplug_set_open(counter->hotplug, cpu);
		if (cause) {
			g_propagate_error(error, cause);
			return false;
		}
	}
	return counter->tallies->len || setup_fail_all_gone(setup, error);
}

struct source *perf_counter_new(const struct setup *setup, GError **error)
{
	struct counter *counter = g_new0(struct counter, 1);

	counter->source = (struct source){
		.fd = epoll_create1(EPOLL_CLOEXEC),
		.caveats = counter->setup.caveats,
		.start = counter_start,
		.next = counter_next,
		.stop = counter_stop,
		.finish = counter_finish,
		.free = counter_free,
	};
	counter->setup = *setup;
	counter->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	counter->threads = setup_threads(setup);
	counter->recipes = g_ptr_array_new_with_free_func(g_free);
	counter->tallies = g_ptr_array_new_with_free_func(tally_free);
	counter->emitter = emitter_new(setup->info);
	if (open_all(counter, error))
		return &counter->source;
	counter_free(&counter->source);
	return NULL;
}
