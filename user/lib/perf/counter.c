// SPDX-License-Identifier: GPL-2.0
/* The perf source with no samples: it reads the counters at each tick, and at the end. */
#include <sys/timerfd.h>
#include <unistd.h>

#include "perf/emit.h"
#include "perf/group.h"
#include "perf/setup.h"
#include "proc.h"

/* All the groups of one site. */
struct tally {
	struct owner owner;
	u32 cpu;
	GPtrArray *groups;		/* the software events' comes first */
	struct reading *last;		/* by group */
};

struct counter {
	struct source source;
	struct setup setup;
	GPtrArray *recipes;
	GPtrArray *tallies;
	struct emitter *emitter;
	u64 last_ns;
	u64 interval;			/* the grid point ahead */
	bool stopped;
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

	tally->owner = *owner;
	tally->cpu = site.cpu < 0 ? NO_CPU : (u32)site.cpu;
	tally->groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
	tally->last = g_new0(struct reading, counter->recipes->len);
	for (unsigned int i = 0; i < counter->recipes->len; i++) {
		const struct recipe *recipe = counter->recipes->pdata[i];
		GError *cause = NULL;
		struct group *group;

		if (i && site.cpu >= 0 && layout_of_cpu(site.cpu) != (int)recipe->layout)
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

static bool open_on_cpus(struct counter *counter, const struct owner *owner, pid_t tid,
			 GError **error)
{
	const GArray *cpus = counter->setup.target->cpus;

	for (unsigned int i = 0; i < cpus->len; i++) {
		struct site site = { tid, g_array_index(cpus, u32, i) };

		if (layout_of_cpu(site.cpu) >= 0 && !open_tally(counter, owner, site, error))
			return false;
	}
	return true;
}

/* Events for any CPU are fewer, and so add less to each fork and exit. */
static bool open_on_threads(struct counter *counter, GError **error)
{
	const struct request *request = counter->setup.request;
	g_autoptr(GArray) owners = setup_threads(&counter->setup);

	for (unsigned int i = 0; i < owners->len; i++) {
		const struct owner *owner = &g_array_index(owners, struct owner, i);

		if (request->by_cpu || request->cpus->len ?
		    !open_on_cpus(counter, owner, owner->tid, error) :
		    !open_tally(counter, owner, (struct site){ owner->tid, -1 }, error))
			return false;
	}
	return true;
}

static void enable_all(struct counter *counter, bool on)
{
	for (unsigned int i = 0; i < counter->tallies->len; i++) {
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
	row.layout = tally->cpu == NO_CPU ? 0 : layout_of_cpu(tally->cpu);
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
	struct emission row = {
		.start_ns = counter->last_ns,
		.end_ns = now,
		.reason = reason,
		.interval = counter->interval,
	};

	for (unsigned int i = 0; i < counter->tallies->len; i++)
		read_tally(counter, counter->tallies->pdata[i], row);
	counter->last_ns = now;
}

static struct timespec to_timespec(u64 ns)
{
	return (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
}

static bool counter_start(struct source *source, GError **error)
{
	struct counter *counter = to_counter(source);
	struct capture_info *info = counter->setup.info;
	struct itimerspec grid;

	info->epoch_ns = monotonic_ns();
	counter->last_ns = info->epoch_ns;
	if (!counter->setup.target->on_exec)
		enable_all(counter, true);
	if (!info->interval_ns)
		return true;
	counter->interval = 1;
	grid.it_interval = to_timespec(info->interval_ns);
	grid.it_value = to_timespec(info->epoch_ns + info->interval_ns);
	return !timerfd_settime(source->fd, TFD_TIMER_ABSTIME, &grid, NULL) ||
	       fail_errno(error, "cannot start the timer");
}

static bool counter_next(struct source *source, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct counter *counter = to_counter(source);
	u64 ticks;

	if (emitter_next(counter->emitter, block))
		return true;
	if (!counter->stopped && read(source->fd, &ticks, sizeof(ticks)) == sizeof(ticks)) {
		/* A row that is late holds all the intervals that have passed. */
		counter->interval += ticks - 1;
		read_all(counter, PMUSAMP_REASON_TIMER, monotonic_ns());
		counter->interval++;
	}
	emitter_seal(counter->emitter, counter->stopped ? counter->last_ns : monotonic_ns());
	return emitter_next(counter->emitter, block);
}

static bool counter_stop(struct source *source, GError **error G_GNUC_UNUSED)
{
	struct counter *counter = to_counter(source);

	enable_all(counter, false);
	read_all(counter, PMUSAMP_REASON_STOP, monotonic_ns());
	counter->stopped = true;
	return true;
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

static void counter_finish(struct source *source, struct outcome *outcome)
{
	struct counter *counter = to_counter(source);
	g_autoptr(GPtrArray) groups = g_ptr_array_new();

	for (unsigned int i = 0; i < counter->tallies->len; i++)
		g_ptr_array_extend(groups, ((struct tally *)counter->tallies->pdata[i])->groups, NULL, NULL);
	setup_warn_of_missed_cpus(&counter->setup, groups);
	emitter_finish(counter->emitter, outcome);
	if (counter->failure)
		outcome->failure = g_strdup(counter->failure->message);
	if (!counter->setup.multiplex)
		return;
	for (unsigned int i = 0; i < counter->tallies->len; i++)
		add_times(counter->tallies->pdata[i], outcome);
	/* Groups are started and stopped one after another. */
	for (unsigned int i = 0; i < MAX_EVENTS; i++)
		outcome->enabled_ns[i] = MAX(outcome->enabled_ns[i], outcome->running_ns[i]);
}

static void counter_free(struct source *source)
{
	struct counter *counter = to_counter(source);

	g_ptr_array_unref(counter->tallies);
	g_ptr_array_unref(counter->recipes);
	emitter_free(counter->emitter);
	plan_free(counter->setup.plan);
	g_clear_error(&counter->failure);
	close(source->fd);
	g_free(counter);
}

static bool open_all(struct counter *counter, GError **error)
{
	if (counter->source.fd < 0)
		return fail_errno(error, "cannot make a timer");
	write_recipes(counter);
	if (counter->setup.method == METHOD_CPUS ? !open_on_cpus(counter, &no_owner, -1, error) :
						   !open_on_threads(counter, error))
		return false;
	return counter->tallies->len || setup_fail_all_gone(&counter->setup, error);
}

struct source *perf_counter_new(const struct setup *setup, GError **error)
{
	struct counter *counter = g_new0(struct counter, 1);

	counter->source = (struct source){
		.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
		.caveats = counter->setup.caveats,
		.start = counter_start,
		.next = counter_next,
		.stop = counter_stop,
		.finish = counter_finish,
		.free = counter_free,
	};
	counter->setup = *setup;
	counter->recipes = g_ptr_array_new_with_free_func(g_free);
	counter->tallies = g_ptr_array_new_with_free_func(tally_free);
	counter->emitter = emitter_new(setup->info);
	if (open_all(counter, error))
		return &counter->source;
	counter_free(&counter->source);
	return NULL;
}
