// SPDX-License-Identifier: GPL-2.0
/* The module as a source. */
#include "capture/source.h"

#include <poll.h>
#include <unistd.h>

#include "capture/channel.h"
#include "capture/module/calibrate.h"
#include "capture/module/causes.h"
#include "capture/module/layouts.h"
#include "capture/module/watchdog.h"
#include "capture/perf/probe.h"

struct module_source {
	struct source source;
	struct capture_info *info;
	struct control *control;
	struct plan *plan;
	struct watchdog watchdog;
	struct rings *rings;
	struct monitor *monitor;
	bool takes_costs;	/* the module can be told that a sample's cost has moved */
	struct module_setup setup;
};

static struct module_source *to_module(struct source *source)
{
	return container_of(source, struct module_source, source);
}

/* Replaces the module's terse refusal in @error with its cause, if it has noted one. */
static bool explain(struct module_source *module, GError **error)
{
	g_autoptr(GError) cause = NULL;
	struct module_status status;

	if (control_status(module->control, &status, NULL) && !cause_check(&status, module->plan, &cause)) {
		g_clear_error(error);
		g_propagate_error(error, g_steal_pointer(&cause));
	}
	return false;
}

static bool module_start(struct source *source, GError **error)
{
	struct module_source *module = to_module(source);

	return control_start(module->control, &module->info->epoch_ns, error) || explain(module, error);
}

static bool module_next(struct source *source, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct module_source *module = to_module(source);
	struct pollfd device = { .fd = source->fd };
	const struct core_type_info *costs;

	rings_next(module->rings, block);
	if (block->type == BLOCK_WATERMARK) {
		source->ended = poll(&device, 1, 0) > 0;
		return true;
	}
	costs = monitor_look(module->monitor, block);
	/* This fails if the capture has ended, and then the costs no longer matter. */
	if (costs && module->takes_costs)
		control_set_cost(module->control, block->cpu, costs, info_nr_triggers(module->info), NULL);
	return true;
}

static bool module_stop(struct source *source, GError **error)
{
	struct module_source *module = to_module(source);

	if (!control_stop(module->control, error))
		return false;
	watchdog_resume(&module->watchdog);
	return true;
}

static bool module_enable(struct source *source, bool on, GError **error)
{
	g_autoptr(GError) cause = NULL;

	/* If the capture has ended by itself, its outcome will say why. */
	return control_pause(to_module(source)->control, !on, &cause) ||
	       poll(&(struct pollfd){ .fd = source->fd }, 1, 0) > 0 ||
	       fail(error, ERROR_FAILED, "%s", cause->message);
}

static void module_finish(struct source *source, struct outcome *outcome)
{
	struct module_source *module = to_module(source);
	g_autoptr(GError) cause = NULL;

	rings_sum(module->rings, module->monitor, outcome);
	monitor_finish(module->monitor, outcome);
	explain(module, &cause);
	outcome->failure = cause ? g_strdup(cause->message) : NULL;
}

static void module_free(struct source *source)
{
	struct module_source *module = to_module(source);

	if (module->control)
		control_stop(module->control, NULL);
	watchdog_resume(&module->watchdog);
	g_clear_pointer(&module->monitor, monitor_free);
	g_clear_pointer(&module->rings, rings_free);
	g_clear_pointer(&module->control, control_free);
	g_clear_pointer(&module->plan, plan_free);
	g_free(module);
}

static bool can_serve(const struct target *target, GError **error)
{
	if (!pmu_present())
		return fail(error, ERROR_UNAVAILABLE,
			    "this machine has no PMU, as is usual in a virtual machine; have the hypervisor pass one through");
	if (MAX(target->pids->len, target->tids->len) > PMUSAMP_MAX_TARGETS)
		return fail(error, ERROR_USAGE, "-p and -t take %d ids each at most; use -a",
			    PMUSAMP_MAX_TARGETS);
	return check_kvm(error);
}

static bool can_count(const struct plan *plan, GError **error)
{
	unsigned int hardware = 0;

	for_each_event(counter, plan->counters) {
		hardware += counter->kind == EVENT_HARDWARE;
		if (counter->kind != EVENT_HARDWARE && counter->period)
			return fail(error, ERROR_NEEDS_PERF, "only the perf source can take samples on '%s'",
				    counter->spelling);
		for (unsigned int type = 0; type < MAX_CORE_TYPES; type++)
			if (counter->encodings[type].config1 || counter->encodings[type].config2)
				return fail(error, ERROR_NEEDS_PERF, "only the perf source can count '%s'",
					    counter->spelling);
	}
	if (!hardware)
		return fail(error, ERROR_NEEDS_PERF, "the module needs at least one hardware event to count");
	/* If the hardware events alone are too many, the module will say which of them fit. */
	if (hardware <= PMUSAMP_MAX_COUNTERS && plan->counters->len > PMUSAMP_MAX_COUNTERS)
		return fail(error, ERROR_NEEDS_PERF, "only the perf source can count more than %d events",
			    PMUSAMP_MAX_COUNTERS);
	return true;
}

static bool has_software(const struct request *request)
{
	for_each_event(event, request->events)
		if (event->kind != EVENT_HARDWARE)
			return true;
	return false;
}

static bool make_setup(struct module_source *module, const struct request *request,
		       const struct target *target, bool split_modes, GError **error)
{
	struct plan_rules rules = {
		.hardware = true, .kernel = true, .split_modes = split_modes, .probe = probe_events,
	};
	g_autoptr(GArray) silicon = control_core_types(module->control, error);
	struct module_status status;

	if (!silicon || !control_status(module->control, &status, error))
		return false;
	if (request->callchains && !(status.features & PMUSAMP_FEATURE_CALLERS))
		return fail(error, ERROR_NEEDS_PERF, "the loaded module is too old to record callers");
	if (request->ctlfd && !(status.features & PMUSAMP_FEATURE_PAUSE))
		return fail(error, ERROR_NEEDS_PERF, "the loaded module is too old for --control");
	if (target->cgroup && !(status.features & PMUSAMP_FEATURE_CGROUPS))
		return fail(error, ERROR_NEEDS_PERF, "the loaded module is too old to measure a cgroup");
	rules.period_cycles = status.period_cycles;
	rules.interval_ns = status.interval_ns;
	rules.hardware_only = !(status.features & PMUSAMP_FEATURE_SOFTWARE);
	module->plan = plan_new(request, &rules, module->info, error);
	if (!module->plan || !can_count(module->plan, error))
		return false;
	status.cause.code = status.held ? PMUSAMP_CAUSE_CAPTURE : PMUSAMP_CAUSE_NONE;
	if (!cause_check(&status, module->plan, error))
		return false;

	if (request->regions && !(status.features & PMUSAMP_FEATURE_REGIONS))
		return fail(error, ERROR_UNAVAILABLE,
			    "the loaded module is too old for regions; load the one that came with this tool");
	if (request->regions && access(PMUSAMP_CHANNEL_DEVICE, R_OK))
		return fail_errno(error, "markers cannot reach the module through " PMUSAMP_CHANNEL_DEVICE);

	module->setup = (struct module_setup){
		.flags = (target->inherit ? PMUSAMP_F_INHERIT : 0) | (request->regions ? PMUSAMP_F_REGIONS : 0) |
			 (target->on_exec ? PMUSAMP_F_ON_EXEC : 0) | (request->force ? PMUSAMP_F_FORCE : 0),
		.cpus = target->cpus,
		.pids = target->pids,
		.tids = target->tids,
		.cgroup = target->cgroup,
		.ring_kb = rings_size_kb(request, target->cpus->len, status.ring_kb),
		.max_overhead = request->max_overhead,
		.callers = request->callchains,
		.max_callers = PMUSAMP_MAX_CALLERS,
		.interval_ns = module->plan->interval_ns,
		.counters = module->plan->counters,
	};
	module->info->entries = status.features & PMUSAMP_FEATURE_ENTRIES;
	module->setup.flags |= module->info->entries ? PMUSAMP_F_ENTRIES : 0;
	module->info->cgroups = target->by_cgroup && status.features & PMUSAMP_FEATURE_CGROUPS;
	module->setup.flags |= module->info->cgroups ? PMUSAMP_F_CGROUPS : 0;
	module->info->max_overhead = request->max_overhead ?: status.max_overhead;
	return layouts_choose(module->setup.layouts, target->cpus, silicon, module->info, error);
}

static bool configure(struct module_source *module, GError **error)
{
	return control_configure(module->control, &module->setup, error) || explain(module, error);
}

/* Makes the rings, and finds any fault while it is still the user's own. */
static bool dry_run(struct module_source *module, const struct request *request, const struct target *target,
		    GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (!make_setup(module, request, target, !request->count_only || request->regions, error) ||
	    !watchdog_pause(&module->watchdog, module->control, error))
		return false;
	if (configure(module, &cause))
		return control_stop(module->control, error);
	if (cause->code != ERROR_NO_ROOM || !module->plan->split_modes) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	/* There are no counters to spare. */
	g_clear_pointer(&module->plan, plan_free);
	return make_setup(module, request, target, false, error) && configure(module, error) &&
	       control_stop(module->control, error);
}

static bool prepare(struct module_source *module, const struct request *request,
		    const struct target *target, GError **error)
{
	g_autoptr(GError) trouble = NULL;
	struct capture_info *info = module->info;
	struct module_status status;

	if (!can_serve(target, error))
		return false;
	module->control = control_open(true, error);
	if (!module->control || !dry_run(module, request, target, error))
		return false;
	module->rings = rings_map(module->control->device, target->cpus, module->setup.ring_kb, error);
	if (!module->rings)
		return false;

	info->calibrated = calibrate(module->control, module->rings, &module->setup, info, &trouble);
	if (info->calibrated) {
		module->setup.costs = info;
	} else {
		if (!control_status(module->control, &status, error) ||
		    (status.cause.code == PMUSAMP_CAUSE_DEAD_PMU && !cause_check(&status, module->plan, error)))
			return false;
		notices_add(request->notices,
			    "rows will be raw, as the cost of a sample could not be measured: %s",
			    trouble->message);
	}
	if (!configure(module, error) || !control_status(module->control, &status, error))
		return false;
	info->firmware_counters = status.firmware_counters;
	rings_rewind(module->rings);
	module->monitor = monitor_new(info);
	module->takes_costs = status.features & PMUSAMP_FEATURE_SET_COST;
	if (module->watchdog.guardian)
		notices_add(unless_quiet(request), "the NMI watchdog is paused until the capture ends");
	if (!(status.features & PMUSAMP_FEATURE_SOFTWARE) && has_software(request))
		notices_add(unless_quiet(request),
			    "the loaded module is too old to count software events; load the one that came with this tool");
	info->source = g_strdup("module");
	module->source.fd = module->control->device;
	return true;
}

/* Whatever stops the module, the perf source may serve, unless the fault is in what was asked. */
static bool is_the_modules_fault(const GError *error, const struct request *request)
{
	return error->domain != PMUSAMP_ERROR || error->code == ERROR_FAILED ||
	       (error->code == ERROR_TOO_LARGE && !request->ring_kb);
}

struct source *module_source_new(const struct request *request, const struct target *target,
				 struct capture_info *info, GError **error)
{
	struct module_source *module = g_new0(struct module_source, 1);
	g_autoptr(GError) cause = NULL;

	module->source = (struct source){
		.start = module_start, .next = module_next, .stop = module_stop, .enable = module_enable,
		.finish = module_finish, .free = module_free,
	};
	module->info = info;
	module->watchdog = WATCHDOG_UNTOUCHED(request->notices);
	if (prepare(module, request, target, &cause))
		return &module->source;
	fail(error, is_the_modules_fault(cause, request) ? ERROR_UNAVAILABLE : cause->code, "%s",
	     cause->message);
	module_free(&module->source);
	return NULL;
}

struct source *module_open_to_ask(const struct target *target, struct notices *notices, GError **error)
{
	struct module_source *module = g_new0(struct module_source, 1);

	module->source.free = module_free;
	module->watchdog = WATCHDOG_UNTOUCHED(notices);
	module->control = can_serve(target, error) ? control_open(true, error) : NULL;
	if (module->control && watchdog_pause(&module->watchdog, module->control, error))
		return &module->source;
	module_free(&module->source);
	return NULL;
}

bool module_can_serve(struct source *source, const struct request *request, const struct target *target,
		      struct capture_info *info, GError **error)
{
	struct module_source *module = to_module(source);

	g_clear_pointer(&module->plan, plan_free);
	module->info = info;
	return make_setup(module, request, target, false, error) && configure(module, error) &&
	       control_stop(module->control, error);
}
