// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/sets.h"

#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/channel.h"
#include "capture/perf/addresses.h"
#include "capture/perf/hotplug.h"
#include "capture/perf/pebs.h"
#include "util/proc.h"

/* A fifth of a second at perf's default limit on the rate. */
#define RING_SIZE		(2 << 20)
#define LAST_SAMPLE_NS		50000
#define LAST_SAMPLE_WAIT_US	200
#define UNKNOWN_LAYOUT		((u32)-1)

static bool is_inherited(const struct setup *setup)
{
	return setup->target->inherit && (setup->method == METHOD_THREADS || setup->method == METHOD_PERIODS);
}

static void make_sampler(const struct setup *setup, struct member *member, enum role role, u64 period)
{
	member->role = role;
	member->attr.sample_period = period;
	member->attr.sample_type = SAMPLE_FIELDS | (setup->info->cgroups ? PERF_SAMPLE_CGROUP : 0);
	if (setup->method != METHOD_PERIODS && !(role == ROLE_TRIGGER && setup_samples_periods(setup)))
		member->attr.sample_type |= PERF_SAMPLE_READ;
	member->attr.read_format = PERF_FORMAT_GROUP |
				   (setup_samples_running_time(setup) ? PERF_FORMAT_TOTAL_TIME_RUNNING : 0);
	member->attr.sample_id_all = true;
}

static struct member *add_sampler(const struct setup *setup, struct group_spec *spec, u64 config,
				  enum role role, u64 period)
{
	struct member *member = group_spec_add_software(spec, config, role == ROLE_SWITCH ?
						    "context-switches" : "cpu-clock");

	member->attr.exclude_kernel = !setup->can.kernel;
	make_sampler(setup, member, role, period);
	return member;
}

/* It fires at an exec too, just where perf starts to count a command. */
static void add_renames(const struct setup *setup, struct group_spec *spec)
{
	struct member *member;
	u64 id;

	if (!tracepoint_id("task:task_rename", &id))
		return;
	member = add_sampler(setup, spec, id, ROLE_RENAME, 1);
	member->attr.type = PERF_TYPE_TRACEPOINT;
	member->name = "task:task_rename";
}

/* A marker reads a word that this watches, and its name is then at the top of its stack. */
static void add_markers(const struct setup *setup, struct group_spec *spec)
{
	struct member *member = add_sampler(setup, spec, 0, ROLE_MARKER, 1);

	member->name = "the markers' watchpoint";
	member->attr.type = PERF_TYPE_BREAKPOINT;
	member->attr.bp_type = HW_BREAKPOINT_RW;
	member->attr.bp_addr = PMUSAMP_CHANNEL_WATCHED;
	member->attr.bp_len = HW_BREAKPOINT_LEN_1;
	member->attr.exclude_kernel = true;
	member->attr.sample_type |= PERF_SAMPLE_STACK_USER;
	member->attr.sample_stack_user = sizeof(struct channel_message);
}

static void add_callers(const struct setup *setup, struct member *member)
{
	if (!setup->request->callchains)
		return;
	member->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Asking for the kernel's frames takes privilege, even if no sample can have any. */
	member->attr.exclude_callchain_kernel = !setup->can.kernel;
}

/*
 * Gives a bit for each trigger that is its own counter. The first leads the group,
 * since a leader is what every kernel restarts at the tick after it was throttled.
 */
static u64 add_triggers(const struct setup *setup, struct group_spec *spec)
{
	u64 counted = 0;

	if (setup->plan->interval_ns) {
		add_callers(setup, add_sampler(setup, spec, PERF_COUNT_SW_CPU_CLOCK, ROLE_TIMER,
					       setup->plan->interval_ns));
		group_spec_lead_with_last(spec);
	}
	for (unsigned int i = 0; i < info_nr_triggers(setup->info); i++) {
		const struct event *event = &g_array_index(setup->plan->counters, struct event, i);
		struct member *member;
		bool helped;

		if (!setup_counts(setup, spec->layout, i))
			continue;
		helped = setup->request->addresses && addresses_add_helper(spec, event);
		member = group_spec_add_counter(spec, setup->plan, i);
		make_sampler(setup, member, ROLE_TRIGGER, event->period);
		add_callers(setup, member);
		member->trigger = i;
		member->attr.precise_ip = setup->pebs ? PEBS_PRECISION : 0;
		if (setup->request->addresses)
			addresses_ask(&member->attr);
		if (setup->extra_counters || event->kind != EVENT_HARDWARE)
			member->counter = -1;
		else
			counted |= BIT(i);
		if (spec->members[0].role == ROLE_NONE && !helped)
			group_spec_lead_with_last(spec);
	}
	return counted;
}

static void add_counters(const struct setup *setup, struct group_spec *spec, u64 except)
{
	for (unsigned int i = 0; i < setup->info->nr_counters; i++)
		if (setup_counts(setup, spec->layout, i) && !(except & BIT(i)))
			group_spec_add_counter(spec, setup->plan, i);
}

/* The last member sees a software event first, so the counters go behind the samplers. */
static struct group_spec *sampling_group_spec(const struct setup *setup, u32 layout)
{
	struct group_spec *spec = group_spec_new(layout, &(struct group_options){
		.inherit = is_inherited(setup),
		.on_exec = setup_on_threads(setup) && setup->target->on_exec,
		.counts_losses = setup->can.counts_losses,
	});
	u64 counted = add_triggers(setup, spec);

	if (setup_samples_switches(setup))
		add_sampler(setup, spec, PERF_COUNT_SW_CONTEXT_SWITCHES, ROLE_SWITCH, 1);
	if (setup->pebs)
		pebs_add_timer(setup, spec);
	else if (setup->can.kernel && setup->method != METHOD_PERIODS)
		add_renames(setup, spec);
	if (setup->request->regions)
		add_markers(setup, spec);
	/* It is off until the end, as every sample would otherwise read its clock. */
	if (!setup_on_threads(setup) && !setup->pebs)
		add_sampler(setup, spec, PERF_COUNT_SW_CPU_CLOCK, ROLE_STOP,
			    LAST_SAMPLE_NS)->attr.disabled = true;
	add_counters(setup, spec, counted);
	if (spec->members[0].role != ROLE_NONE)
		group_spec_add_reader(spec, setup->can.counts_losses);
	if (setup->pebs)
		pebs_use_perf_clock(spec);
	return spec;
}

static void write_specs(struct event_sets *sets, const struct setup *setup)
{
	/* A thread's events each add to its context switches, and a lone command has no past to track. */
	if (!setup_on_threads(setup) || setup->target->inherit || !setup->target->on_exec || setup->pebs) {
		sets->tracker = group_spec_new(0, &(struct group_options){
			.inherit = is_inherited(setup),
			.counts_losses = setup->can.counts_losses,
		});
		attr_track_tasks(&sets->tracker->members[0].attr);
	}
	if (setup->pebs) {
		sets->tracker->members[0].attr.context_switch = setup_on_threads(setup);
		pebs_use_perf_clock(sets->tracker);
	}

	for (u32 layout = 0; layout < setup->info->nr_core_types; layout++) {
		sets->groups[layout] = sampling_group_spec(setup, layout);
		if (!sets->tracker)
			attr_track_tasks(&sets->groups[layout]->members[0].attr);
		if (setup->method != METHOD_FIRST_THREADS)
			continue;
		sets->totals[layout] = group_spec_new(layout, &(struct group_options){
			.inherit = true,
			.on_exec = setup->target->on_exec,
		});
		add_counters(setup, sets->totals[layout], 0);
	}
}

/* Without privilege, the rings share the locked memory evenly and leave half to the mappings. */
static size_t choose_ring_size(const struct setup *setup)
{
	unsigned int shares = (setup->pebs ? 4 : 2) * setup->target->cpus->len;
	size_t size = RING_SIZE;
	struct rlimit limit;

	if (setup->request->ring_kb)
		return BIT(g_bit_storage(setup->request->ring_kb - 1)) * 1024;
	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit))
		return size;
	while (size > limit.rlim_cur / shares && size > perf_ring_allowance(shares))
		size /= 2;
	return size;
}

static bool connect_group(struct event_sets *sets, struct event_set *set, const struct group *group,
			  GError **error)
{
	for (unsigned int i = 0; i < group->nr_fds; i++) {
		const struct member *member = &group->spec->members[i];
		bool late = member->attr.precise_ip && sets->decoder->setup->pebs;
		struct perf_ring *buffer = late ? &set->ring->precise : &set->ring->buffer;
		int fd = group->fds[i];
		u64 id;

		if (!member->attr.sample_type)
			continue;
		if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
			return fail_errno(error, "cannot get the id of '%s'", member->name);
		if (!perf_rings_attach(&sets->buffers, buffer, fd, sets->ring_size, error))
			return false;
		buffer->owner = set->ring;
		decoder_register(sets->decoder, id, set, member);
	}
	return true;
}

static bool connect_set(struct event_sets *sets, struct event_set *set, GError **error)
{
	if ((set->tracker && !connect_group(sets, set, set->tracker, error)) ||
	    !connect_group(sets, set, set->group, error))
		return false;
	if (set->tracker)
		group_enable(set->tracker, true);
	return true;
}

static void set_free(void *data)
{
	struct event_set *set = data;

	g_clear_pointer(&set->totals, group_free);
	g_clear_pointer(&set->group, group_free);
	g_clear_pointer(&set->tracker, group_free);
	g_free(set->sum);
	g_free(set);
}

static bool open_groups(const struct event_sets *sets, struct event_set *set, GError **error)
{
	struct site site = { set->task ? (pid_t)set->task->owner.tid : -1, set->ring->cpu };
	const struct group_spec *totals = sets->totals[set->ring->layout];

	if (sets->tracker)
		set->tracker = group_open(sets->tracker, site, error);
	/* The tracker sees the whole CPU, as any thread may yet join the cgroup. */
	site.cgroup = sets->decoder->setup->target->cgroup;
	if (set->tracker || !sets->tracker)
		set->group = group_open(sets->groups[set->ring->layout], site, error);
	if (set->group && totals)
		set->totals = group_open(totals, site, error);
	return totals ? set->totals : set->group;
}

/* It is no failure if the thread or the CPU has gone. */
static bool open_on_cpu(struct event_sets *sets, struct task *task, struct cpu_ring *ring,
			GError **error)
{
	struct event_set *set = g_new0(struct event_set, 1);
	GError *cause = NULL;

	set->ring = ring;
	set->task = task;
	set->sum = baseline_new(sets->decoder);
	if (!open_groups(sets, set, &cause)) {
		set_free(set);
		if (cause)
			g_propagate_error(error, cause);
		return !cause;
	}
	g_ptr_array_add(sets->all, set);
	if (task)
		g_ptr_array_add(task->sets, set);
	return connect_set(sets, set, error);
}

/* A thread's events can wait on an offline CPU, unless its core type is not known. */
static bool open_on_cpus(struct event_sets *sets, struct task *task, GError **error)
{
	for (unsigned int i = 0; i < sets->nr_rings; i++) {
		struct cpu_ring *ring = &sets->rings[i];

		if (ring->layout != UNKNOWN_LAYOUT && !open_on_cpu(sets, task, ring, error))
			return false;
	}
	return true;
}

static void task_free(void *data)
{
	struct task *task = data;

	g_ptr_array_unref(task->sets);
	g_free(task);
}

static struct task *add_task(struct event_sets *sets, const struct owner *owner)
{
	struct task *task = g_new(struct task, 1);

	*task = (struct task){ .owner = *owner, .sets = g_ptr_array_new() };
	g_ptr_array_add(sets->tasks, task);
	return task;
}

static bool follow_threads(struct event_sets *sets, const struct setup *setup, GError **error)
{
	g_autoptr(GArray) owners = setup_threads(setup);

	for_each_element(const struct owner, owner, owners) {
		struct thread *thread = threads_add(sets->decoder->threads, owner);

		thread->awaits_exec = setup->target->on_exec;
		thread->followed = !setup->target->on_exec;
		if (setup_on_threads(setup) && !open_on_cpus(sets, add_task(sets, owner), error))
			return false;
	}
	return true;
}

/* By the time that its sample is read, a thread may have another name, or be gone. */
static void learn_names(struct threads *threads)
{
	g_autoptr(GArray) pids = proc_processes();

	for_each_id(pid, pids) {
		g_autoptr(GArray) tids = ids_new();

		proc_threads(pid, tids);
		for_each_id(tid, tids)
			threads_look_up(threads, pid, tid);
	}
}

bool event_sets_init(struct event_sets *sets, struct decoder *decoder, GError **error)
{
	const struct setup *setup = decoder->setup;
	const GArray *cpus = setup->target->cpus;

	*sets = (struct event_sets){
		.decoder = decoder,
		.ring_size = choose_ring_size(setup),
		.rings = g_new0(struct cpu_ring, cpus->len),
		.tasks = g_ptr_array_new_with_free_func(task_free),
		.all = g_ptr_array_new_with_free_func(set_free),
	};
	if (!perf_rings_init(&sets->buffers, error))
		return false;
	for_each_id(cpu, cpus) {
		sets->rings[sets->nr_rings++] = (struct cpu_ring){
			.cpu = cpu, .layout = hotplug_core_type(cpu), .running = PMUSAMP_NO_ID,
		};
	}
	write_specs(sets, setup);
	return true;
}

bool event_sets_open(struct event_sets *sets, GError **error)
{
	const struct setup *setup = sets->decoder->setup;

	/* The CPUs report forks before threads are listed, so that none slips between. */
	if ((!setup_on_threads(setup) && !open_on_cpus(sets, NULL, error)) ||
	    !follow_threads(sets, setup, error))
		return false;
	if (setup->method == METHOD_CPUS)
		learn_names(sets->decoder->threads);
	return sets->all->len || setup_fail_all_gone(setup, error);
}

void event_sets_close(struct event_sets *sets)
{
	perf_rings_uninit(&sets->buffers);
	for (unsigned int i = 0; i < sets->nr_rings; i++)
		g_free(sets->rings[i].renaming);
	g_ptr_array_unref(sets->all);
	g_ptr_array_unref(sets->tasks);
	for (unsigned int i = 0; i < MAX_CORE_TYPES; i++) {
		g_free(sets->groups[i]);
		g_free(sets->totals[i]);
	}
	g_free(sets->tracker);
	g_free(sets->rings);
}

/* The children's totals are what one group has more than the other, so it is on for longer. */
static void enable_groups(const struct event_set *set, bool on)
{
	if (set->totals && on)
		group_enable(set->totals, true);
	group_enable(set->group, on);
	if (set->totals && !on)
		group_enable(set->totals, false);
}

void event_sets_enable(struct event_sets *sets, bool on)
{
	for (unsigned int i = 0; i < sets->all->len; i++)
		enable_groups(sets->all->pdata[i], on);
	sets->enabled = on;
}

static struct cpu_ring *ring_of_cpu(const struct event_sets *sets, u32 cpu)
{
	struct cpu_ring *ring = sets->rings;

	while (ring->cpu != cpu)
		ring++;
	return ring;
}

/* The threads and children that were born since the start have no events to inherit there. */
static bool open_on_living_threads(struct event_sets *sets, struct cpu_ring *ring, GError **error)
{
	const struct setup *setup = sets->decoder->setup;
	g_autoptr(GArray) owners = threads_followed(sets->decoder->threads);
	g_autoptr(GHashTable) tasks = g_hash_table_new(NULL, NULL);

	for_each_pointer(struct task, task, sets->tasks) {
		if (!task->exit_ring)
			g_hash_table_insert(tasks, GUINT_TO_POINTER(task->owner.tid), task);
		/* In this way, a child's own children go unreported. */
		sets->missed_children |= setup->method == METHOD_FIRST_THREADS && task->forked;
	}
	for_each_element(const struct owner, owner, owners) {
		struct task *task = g_hash_table_lookup(tasks, GUINT_TO_POINTER(owner->tid));

		if (!task && setup->method == METHOD_FIRST_THREADS)
			continue;
		if (!task) {
			task = add_task(sets, owner);
			/* Its forks on other CPUs are reported by its ancestor's events. */
			task->forked = true;
		}
		if (!open_on_cpu(sets, task, ring, error))
			return false;
	}
	return true;
}

static void free_cpu(struct event_sets *sets, struct cpu_ring *ring, unsigned int index)
{
	decoder_unregister(sets->decoder, sets->all->pdata[index]);
	perf_rings_unmap(&sets->buffers, &ring->buffer);
	perf_rings_unmap(&sets->buffers, &ring->precise);
	g_ptr_array_remove_index(sets->all, index);
	g_free(ring->renaming);
	*ring = (struct cpu_ring){
		.cpu = ring->cpu, .layout = ring->layout, .running = PMUSAMP_NO_ID,
		.grid = ring->grid,
	};
}

static bool open_whole_cpu(struct event_sets *sets, struct cpu_ring *ring, GError **error)
{
	unsigned int index = sets->all->len;
	bool opened = open_on_cpu(sets, NULL, ring, error);

	if (index == sets->all->len)
		return false;
	if (opened && sets->enabled) {
		const struct event_set *set = sets->all->pdata[index];

		ring->enabled_ns = monotonic_ns();
		ring->last_ns = ring->enabled_ns;
		enable_groups(set, true);
		opened = group_read(set->group, &(struct reading){}, error);
	}
	if (!opened)
		free_cpu(sets, ring, index);
	return opened;
}

bool event_sets_open_cpu(struct event_sets *sets, u32 cpu, GError **error)
{
	struct cpu_ring *ring = ring_of_cpu(sets, cpu);
	unsigned int first = sets->all->len;

	ring->layout = hotplug_core_type(cpu);
	if (ring->layout == UNKNOWN_LAYOUT)
		return hotplug_fail_core_type(error);
	if (!setup_on_threads(sets->decoder->setup))
		return open_whole_cpu(sets, ring, error);
	if (!open_on_living_threads(sets, ring, error))
		return false;
	for (unsigned int i = first; sets->enabled && i < sets->all->len; i++)
		enable_groups(sets->all->pdata[i], true);
	return true;
}

void event_sets_close_cpu(struct event_sets *sets, u32 cpu)
{
	struct cpu_ring *ring = ring_of_cpu(sets, cpu);

	for (unsigned int i = 0; i < sets->all->len; i++) {
		struct event_set *set = sets->all->pdata[i];

		if (set->ring != ring)
			continue;
		if (sets->enabled)
			decoder_flush_cpu(sets->decoder, set, PMUSAMP_REASON_OFFLINE, monotonic_ns());
		free_cpu(sets, ring, i);
		return;
	}
}

void event_sets_sample_last(const struct event_sets *sets)
{
	if (setup_on_threads(sets->decoder->setup) || sets->decoder->setup->pebs)
		return;
	for_each_pointer(const struct event_set, set, sets->all)
		for (unsigned int i = 0; i < set->group->nr_fds; i++)
			if (set->group->spec->members[i].role == ROLE_STOP)
				ioctl(set->group->fds[i], PERF_EVENT_IOC_ENABLE, 0);
	g_usleep(LAST_SAMPLE_WAIT_US);
}
