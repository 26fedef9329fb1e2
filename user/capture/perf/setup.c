// SPDX-License-Identifier: GPL-2.0
/* Decides how perf serves a request. Documentation/reference/sources.md says what each way gives. */
#include "capture/perf/setup.h"

#include "capture/perf/group.h"
#include "trace/emit.h"
#include "util/proc.h"

#define PARAMETERS		"/sys/module/pmusamp/parameters/"
#define DEFAULT_PERIOD_CYCLES	10000
#define PARANOID_WHOLE_CPUS	0

bool setup_counts(const struct setup *setup, u32 layout, unsigned int index)
{
	return !(setup->info->core_types[layout].absent & BIT(index));
}

bool setup_samples_switches(const struct setup *setup)
{
	return setup->can.kernel && !setup->request->no_switch_rows && !setup->pebs;
}

GArray *setup_threads(const struct setup *setup)
{
	g_autoptr(GArray) tids = g_array_copy(setup->target->tids);
	GArray *owners = g_array_new(FALSE, FALSE, sizeof(struct owner));

	proc_add_threads(setup->target->pids, tids);
	for_each_id(tid, tids) {
		struct owner owner = { .tid = tid };
		struct thread_status status;

		if (!proc_thread(owner.tid, &status) || status.exited)
			continue;
		owner.pid = status.pid;
		memcpy(owner.comm, status.comm, sizeof(owner.comm));
		/* perf starts to count some way before the exec renames. */
		if (setup->target->on_exec) {
			g_autofree char *name = g_path_get_basename(setup->request->command[0]);

			strncpy(owner.comm, name, sizeof(owner.comm) - 1);
		}
		g_array_append_val(owners, owner);
	}
	return owners;
}

bool setup_fail_all_gone(const struct setup *setup, GError **error)
{
	if (!setup_on_threads(setup))
		return fail(error, ERROR_FAILED, "all of those CPUs are offline: name another with -C");
	return fail(error, ERROR_FAILED, "the targets exited before the capture could start");
}

struct plan_rules setup_usual_rules(const struct setup *setup)
{
	return (struct plan_rules){
		.period_cycles = setup->request->period_cycles ?:
				 read_setting_number(PARAMETERS "period_cycles") ?: DEFAULT_PERIOD_CYCLES,
		.interval_ns = read_setting_number(PARAMETERS "interval_ns") ?:
			       pmu_present() ? 0 : NO_PMU_INTERVAL_NS,
		.hardware = pmu_present(),
		.kernel = setup->can.kernel,
		.multiplex = setup->multiplex,
		.probe = probe_events,
	};
}

static bool make_plan(struct setup *setup, GError **error)
{
	struct plan_rules rules = setup_usual_rules(setup);

	setup->limit = perf_rate_limit();
	/* The limit is on interrupts, not on what PEBS writes. */
	if (setup->request->source == SOURCE_PEBS) {
		rules.interval_ns = 0;
	} else {
		rules.period_cycles = rate_safe_period(rules.period_cycles, setup->limit.min_period_cycles);
		rules.safe_period_cycles = rules.period_cycles;
	}
	if (rules.interval_ns)
		rules.interval_ns = rate_safe_period(rules.interval_ns, setup->limit.min_interval_ns);
	setup->plan = plan_new(setup->request, &rules, setup->info, error);
	return setup->plan;
}

/* Totals need no samples, except to tell apart threads that share their events. */
bool setup_takes_samples(const struct setup *setup)
{
	const struct request *request = setup->request;

	if (!request->count_only || request->regions || info_nr_triggers(setup->info))
		return true;
	return request->by_thread && setup->can.whole_cpus && !setup->multiplex;
}

static enum method choose_method(const struct setup *setup)
{
	if (setup->info->whole_cpus)
		return METHOD_CPUS;
	if (!setup_takes_samples(setup) || setup->pebs)
		return METHOD_THREADS;
	if (setup->request->count_only && setup->can.whole_cpus)
		return METHOD_FILTERED;
	if (!setup->target->inherit)
		return METHOD_THREADS;
	/* Samples that hold a thread's counts make the kernel stop and start them at each switch. */
	if (setup->request->no_switch_rows && setup->can.whole_cpus)
		return METHOD_FILTERED;
	if (setup->request->no_switch_rows && !setup->request->count_only &&
	    !setup->plan->interval_ns && info_nr_triggers(setup->info) == 1)
		return METHOD_PERIODS;
	if (setup->can.inherit_reads)
		return METHOD_THREADS;
	return setup->can.whole_cpus ? METHOD_FILTERED : METHOD_FIRST_THREADS;
}

static bool find_unplaced(const struct setup *setup, const struct plan *plan, struct demand demand,
			  u64 *unplaced, GError **error)
{
	const GArray *cpus = setup->target->cpus;
	u32 tried = 0;

	*unplaced = 0;
	for_each_id(cpu, cpus) {
		int layout = layout_of_cpu(cpu);

		if (layout < 0 || tried & BIT(layout))
			continue;
		tried |= BIT(layout);
		if (!probe_room(plan, layout, demand, unplaced, error))
			return false;
	}
	return true;
}

static const char *where_counters_went(const struct setup *setup)
{
	g_autofree char *watchdog = read_setting("/proc/sys/kernel/nmi_watchdog");

	if (setup->method == METHOD_FIRST_THREADS)
		return "; on this kernel each event takes a second counter for the children, unless you have CAP_PERFMON or give --no-inherit";
	return g_strcmp0(watchdog, "1") ? "" : "; the NMI watchdog holds a counter, which the module would free";
}

/* Default events that do not fit leave their columns empty. For totals and metrics, smaller sets are tried. */
static bool leave_out_defaults(struct setup *setup, u64 unplaced)
{
	g_autoptr(GString) names = g_string_new(NULL);

	if (setup->request->count_only || setup->request->metrics.count || setup->request->passes)
		return false;
	for (unsigned int i = 0; i < setup->plan->counters->len; i++) {
		const struct event *event = &g_array_index(setup->plan->counters, struct event, i);

		if (!(unplaced & BIT(i)))
			continue;
		if (event->named || event->period)
			return false;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", event->spelling);
	}
	for (unsigned int i = 0; i < setup->info->nr_core_types; i++)
		setup->info->core_types[i].absent |= unplaced;
	notices_add(unless_quiet(setup->request), "no counter is left for %s%s", names->str,
		    where_counters_went(setup));
	return true;
}

static bool fail_no_room(const struct setup *setup, u64 unplaced, GError **error)
{
	g_autoptr(GError) cause = NULL;

	plan_fail_no_room(setup->plan, unplaced, &cause);
	return fail(error, ERROR_NO_ROOM, "%s%s", cause->message, where_counters_went(setup));
}

/* A group that can never be on the counters whole is refused, or split up if it is weak. */
static bool fit_group(struct setup *setup, u64 group, GError **error)
{
	g_autoptr(GArray) members = events_new();
	u64 unplaced;

	for_each_event(counter, setup->plan->counters)
		if (counter->groups == group)
			events_append(members, counter);
	if (!find_unplaced(setup, &(struct plan){ members }, (struct demand){ 1, 1 }, &unplaced, error))
		return false;
	for_each_event(counter, setup->plan->counters) {
		if (!unplaced || counter->groups != group)
			continue;
		if (!counter->weak)
			return fail(error, ERROR_NO_ROOM,
				    "the group of '%s' does not fit the counters; make it smaller, or write {...}:W to let its events take turns%s",
				    counter->spelling, where_counters_went(setup));
		counter->groups = 0;
	}
	return true;
}

static bool plan_multiplexing(struct setup *setup, GError **error)
{
	u64 last = 0;

	setup->multiplex = true;
	setup->method = choose_method(setup);
	plan_free(setup->plan);
	if (!make_plan(setup, error))
		return false;
	for_each_event(counter, setup->plan->counters) {
		if (counter->groups && counter->groups != last && !fit_group(setup, counter->groups, error))
			return false;
		last = counter->groups;
	}
	return true;
}

/*
 * perf stops a trigger's counter while it throttles it, so only a second counter has the true
 * total. That counter adds to each sample and context switch, so it is taken only where it may help.
 * In a virtual machine samples are so slow that the kernel may lower its limit past any period.
 */
static bool wants_extra_counters(const struct setup *setup)
{
	g_autofree char *cpuinfo = read_setting("/proc/cpuinfo");
	bool in_vm = cpuinfo && strstr(cpuinfo, " hypervisor");

	for_each_event(event, setup->plan->counters)
		if (event->period &&
		    (in_vm || event->period != rate_safe_period(event->period, setup->limit.min_period_cycles)))
			return !rate_throttles_groups();
	return false;
}

static bool find_room(struct setup *setup, GError **error)
{
	unsigned int each = setup->method == METHOD_FIRST_THREADS ? 2 : 1;
	u64 unplaced;

	if (!setup->pebs && !setup->request->addresses && wants_extra_counters(setup)) {
		if (!find_unplaced(setup, setup->plan, (struct demand){ each + 1, each }, &unplaced, error))
			return false;
		setup->extra_counters = !unplaced;
		if (setup->extra_counters)
			return true;
	}
	if (!find_unplaced(setup, setup->plan, (struct demand){ each, each }, &unplaced, error))
		return false;
	if (!unplaced || leave_out_defaults(setup, unplaced))
		return true;
	if (!setup->request->multiplex || request_can_shrink(setup->request))
		return fail_no_room(setup, unplaced, error);
	return plan_multiplexing(setup, error);
}

/* A PEBS record does not say which cgroup it is from, and the kernel would interrupt to find out. */
static bool decide_cgroups(struct setup *setup, GError **error)
{
	const struct target *target = setup->target;
	bool possible = target->root_cgroup && !setup->pebs && probe_cgroups(target->root_cgroup);

	setup->info->cgroups = target->by_cgroup && possible;
	if (!target->cgroup || possible)
		return true;
	if (setup->pebs)
		return fail(error, ERROR_USAGE, "the pebs source cannot measure a cgroup; drop -G or --source pebs");
	return fail(error, ERROR_UNAVAILABLE,
		    "perf cannot measure cgroups here: that takes Linux 5.7, a perf_event controller that is not mounted as v1, and any controller in the root's cgroup.subtree_control; enable one, or use the module");
}

static bool decide(struct setup *setup, GError **error)
{
	if (!probe_abilities(&setup->can, error))
		return false;
	if (setup->info->whole_cpus && !setup->can.whole_cpus)
		return fail_paranoid(error, setup->target->cgroup ? "count a cgroup" : "count whole CPUs",
				     PARANOID_WHOLE_CPUS);
	if (!make_plan(setup, error))
		return false;
	/* Totals alone are counted as by the perf source. */
	setup->pebs = setup->request->source == SOURCE_PEBS &&
		      (!setup->request->count_only || info_nr_triggers(setup->info));
	setup->method = choose_method(setup);
	return decide_cgroups(setup, error) && find_room(setup, error) &&
	       (setup->request->judges_counts || probe_counting(setup->plan, setup->info, error));
}

bool setup_init(struct setup *setup, const struct request *request, const struct target *target,
		struct capture_info *info, GError **error)
{
	*setup = (struct setup){ .request = request, .target = target, .info = info };
	if (!decide(setup, error)) {
		g_clear_pointer(&setup->plan, plan_free);
		return false;
	}
	info->source = g_strdup(setup->pebs ? "pebs" : "perf");
	info->user_samples = !setup->can.kernel;
	info->period_rows = setup_samples_periods(setup);
	info->mixed_rows = setup->method == METHOD_PERIODS ||
			   ((request->no_switch_rows || setup->pebs) && !setup_on_threads(setup));
	return true;
}

bool setup_check_totals(const struct setup *setup, const struct outcome *outcome, GError **error)
{
	const struct capture_info *info = setup->info;
	u64 cpu_ns = (monotonic_ns() - info->epoch_ns) * MAX(info->nr_cpus, 1);

	for (unsigned int i = 0; i < info->nr_counters && !setup->request->judges_counts; i++)
		for (unsigned int type = 0; type < info->nr_core_types; type++)
			if (!check_count(&g_array_index(setup->plan->counters, struct event, i),
					 outcome->totals[type].counts[i], cpu_ns, error))
				return false;
	return true;
}
