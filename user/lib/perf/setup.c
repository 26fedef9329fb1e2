// SPDX-License-Identifier: GPL-2.0
/* Decides how perf serves a request. Documentation/sources.md says what each way gives. */
#include "perf/setup.h"

#include "perf/emit.h"
#include "perf/group.h"
#include "proc.h"
#include "units.h"

#define PARAMETERS		"/sys/module/pmusamp/parameters/"
#define DEFAULT_PERIOD_CYCLES	10000
#define PARANOID_WHOLE_CPUS	0

bool setup_counts(const struct setup *setup, u32 layout, unsigned int index)
{
	return !(setup->info->core_types[layout].absent & BIT(index));
}

GArray *setup_threads(const struct setup *setup)
{
	g_autoptr(GArray) tids = g_array_copy(setup->target->tids);
	GArray *owners = g_array_new(FALSE, FALSE, sizeof(struct owner));

	proc_add_threads(setup->target->pids, tids);
	for (unsigned int i = 0; i < tids->len; i++) {
		struct owner owner = { .tid = g_array_index(tids, u32, i) };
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
	if (setup->method == METHOD_CPUS || setup->method == METHOD_FILTERED)
		return fail(error, ERROR_FAILED, "all of those CPUs are offline: name another with -C");
	return fail(error, ERROR_FAILED, "the targets exited before the capture could start");
}

void setup_warn_of_missed_cpus(const struct setup *setup, const GPtrArray *groups)
{
	g_autoptr(GArray) missed = g_array_new(FALSE, FALSE, sizeof(u32));
	g_autoptr(GArray) online = proc_cpus("online", NULL);
	bool opened[MAX_CPUS] = {}, broken[MAX_CPUS] = {};
	g_autofree char *list = NULL;

	for (unsigned int i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];

		if (group->site.cpu < 0)
			return;
		opened[group->site.cpu] = true;
		broken[group->site.cpu] |= group_is_broken(group);
	}
	for (unsigned int i = 0; online && i < online->len; i++) {
		u32 cpu = g_array_index(online, u32, i);

		if ((!opened[cpu] || broken[cpu]) && ids_contain(setup->target->cpus, cpu))
			g_array_append_val(missed, cpu);
	}
	list = format_cpus(missed);
	if (missed->len)
		notice("CPU %s came online during the capture, and what ran there since is not counted; the module would count it",
		       list);
}

static u64 parameter(const char *path)
{
	g_autofree char *text = read_setting(path);

	return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static bool make_plan(struct setup *setup, GError **error)
{
	struct plan_rules rules = {
		.period_cycles = parameter(PARAMETERS "period_cycles") ?: DEFAULT_PERIOD_CYCLES,
		.interval_ns = parameter(PARAMETERS "interval_ns"),
		.hardware = pmu_present(),
		.kernel = setup->can.kernel,
	};

	setup->plan = plan_new(setup->request, &rules, setup->info, error);
	return setup->plan;
}

/* Totals need no samples, except to tell apart threads that share their events. */
static bool takes_samples(const struct setup *setup)
{
	const struct request *request = setup->request;

	if (!request->count_only || info_nr_triggers(setup->info))
		return true;
	return request->by_thread && setup->can.whole_cpus && !setup->multiplex;
}

static enum method choose_method(const struct setup *setup)
{
	if (setup->info->whole_cpus)
		return METHOD_CPUS;
	if (!takes_samples(setup))
		return METHOD_THREADS;
	if (setup->request->count_only && setup->can.whole_cpus)
		return METHOD_FILTERED;
	if (!setup->target->inherit || setup->can.inherit_reads)
		return METHOD_THREADS;
	return setup->can.whole_cpus ? METHOD_FILTERED : METHOD_FIRST_THREADS;
}

static bool find_unplaced(const struct setup *setup, struct demand demand, u64 *unplaced,
			  GError **error)
{
	const GArray *cpus = setup->target->cpus;
	u32 tried = 0;

	*unplaced = 0;
	for (unsigned int i = 0; i < cpus->len; i++) {
		int layout = layout_of_cpu(g_array_index(cpus, u32, i));

		if (layout < 0 || tried & BIT(layout))
			continue;
		tried |= BIT(layout);
		if (!probe_room(setup->plan, layout, demand, unplaced, error))
			return false;
	}
	return true;
}

static const char *where_counters_went(const struct setup *setup)
{
	g_autofree char *watchdog = read_setting("/proc/sys/kernel/nmi_watchdog");

	if (setup->method == METHOD_FIRST_THREADS)
		return "; on this kernel each event takes a second counter for the children, unless you run as root or with --no-inherit";
	return g_strcmp0(watchdog, "1") ? "" : "; the NMI watchdog holds a counter, which the module would free";
}

/* Default events that do not fit leave their columns empty. stat has its own way with them. */
static bool leave_out_defaults(struct setup *setup, u64 unplaced)
{
	g_autoptr(GString) names = g_string_new(NULL);

	if (setup->request->count_only)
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
	if (!setup->request->quiet)
		notice("no counter is left for %s%s", names->str, where_counters_went(setup));
	return true;
}

static bool fail_no_room(const struct setup *setup, u64 unplaced, GError **error)
{
	g_autoptr(GError) cause = NULL;

	plan_fail_no_room(setup->plan, unplaced, &cause);
	return fail(error, ERROR_NO_ROOM, "%s%s", cause->message, where_counters_went(setup));
}

/* perf stops a trigger's counter while it throttles it, so only a twin has the true total. */
static bool find_room(struct setup *setup, GError **error)
{
	unsigned int each = setup->method == METHOD_FIRST_THREADS ? 2 : 1;
	u64 unplaced;

	if (info_nr_triggers(setup->info)) {
		if (!find_unplaced(setup, (struct demand){ each + 1, each }, &unplaced, error))
			return false;
		setup->twins = !unplaced;
		if (setup->twins)
			return true;
	}
	if (!find_unplaced(setup, (struct demand){ each, each }, &unplaced, error))
		return false;
	if (!unplaced || leave_out_defaults(setup, unplaced))
		return true;
	if (!setup->request->multiplex || !setup->request->count_only || info_nr_triggers(setup->info))
		return fail_no_room(setup, unplaced, error);
	setup->multiplex = true;
	setup->method = choose_method(setup);
	return true;
}

static bool wants_hardware(const struct request *request)
{
	for_each_event(event, request->events)
		if (event->kind == EVENT_HARDWARE)
			return true;
	return false;
}

static void list_caveats(struct setup *setup)
{
	const char **next = setup->caveats;

	if (!pmu_present() && wants_hardware(setup->request))
		*next++ = "this machine has no PMU, as is usual in a virtual machine, so only software events are counted";
	if (!setup->can.kernel)
		*next++ = "counting user mode only; for the kernel too, run as root or set kernel.perf_event_paranoid to 1";
	if (setup->method == METHOD_FIRST_THREADS)
		*next = "new threads and children get no samples, only their totals in the last rows; to sample them, run as root or on Linux 6.12";
	else if (setup->request->by_thread && setup->multiplex && setup->method == METHOD_CPUS)
		*next = "threads are not told apart while counters take turns; count fewer events";
	else if (setup->request->by_thread && !takes_samples(setup) && setup->target->inherit)
		*next = "new threads and children are counted with their parent; to tell them apart, run as root, with events that fit the counters";
}

static bool decide(struct setup *setup, GError **error)
{
	if (!probe_abilities(&setup->can, error))
		return false;
	if (setup->info->whole_cpus && !setup->can.whole_cpus)
		return fail_paranoid(error, "count whole CPUs", PARANOID_WHOLE_CPUS);
	if (!make_plan(setup, error))
		return false;
	setup->method = choose_method(setup);
	return find_room(setup, error);
}

struct source *perf_source_new(const struct request *request, const struct target *target,
			       struct capture_info *info, GError **error)
{
	struct setup setup = { .request = request, .target = target, .info = info };

	if (!decide(&setup, error)) {
		g_clear_pointer(&setup.plan, plan_free);
		return NULL;
	}
	info->source = g_strdup("perf");
	list_caveats(&setup);
	return takes_samples(&setup) ? perf_sampler_new(&setup, error) : perf_counter_new(&setup, error);
}
