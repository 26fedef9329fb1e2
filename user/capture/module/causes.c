// SPDX-License-Identifier: GPL-2.0
#include "capture/module/causes.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/module/watchdog.h"
#include "util/proc.h"
#include "util/text.h"
#include "util/units.h"

#define MOST_NAMED 4

char *perf_users(void)
{
	GString *names = g_string_new(NULL);
	u32 last = 0, count = 0;
	glob_t links;

	glob("/proc/[0-9]*/fd/*", 0, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc && count < MOST_NAMED; i++) {
		g_autofree char *target = g_file_read_link(links.gl_pathv[i], NULL);
		u32 pid = strtoul(links.gl_pathv[i] + strlen("/proc/"), NULL, 10);
		g_autofree char *comm = NULL;
		struct thread_status status;

		if (pid == last || pid == (u32)getpid() ||
		    g_strcmp0(target, "anon_inode:[perf_event]") || !proc_thread(pid, &status))
			continue;
		comm = text_terminal(status.comm);
		g_string_append_printf(names, "%s%s (pid %u)", count++ ? ", " : "", comm, pid);
		last = pid;
	}
	globfree(&links);
	return g_string_free(names, !count);
}

bool check_kvm(GError **error)
{
	static const char *const modules[] = { "kvm_intel", "kvm_amd" };

	for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
		g_autofree char *path = g_strdup_printf("/sys/module/%s/parameters/enable_mediated_pmu",
							modules[i]);
		g_autofree char *setting = read_setting(path);

		if (!g_strcmp0(setting, "Y"))
			return fail(error, ERROR_UNAVAILABLE,
				    "KVM may hand the PMU to its guests; load %s with enable_mediated_pmu=N",
				    modules[i]);
	}
	return true;
}

static bool blame_perf(const struct pmusamp_cause *cause, GError **error)
{
	g_autofree char *users = perf_users();

	if (watchdog_is_on())
		return fail(error, ERROR_UNAVAILABLE,
			    "the NMI watchdog holds the PMU, and only root may pause it; run as root, or set kernel.nmi_watchdog to 0");
	if (users)
		return fail(error, ERROR_UNAVAILABLE, "the PMU is in use through perf, by %s; end that first",
			    users);
	if (cause->msr)
		return fail(error, ERROR_UNAVAILABLE,
			    "a counter that interrupts is in use (MSR %#x of CPU %u), by a KVM guest, a process that is hidden from here, or firmware; end that first, or take firmware's with --force",
			    cause->msr, cause->cpu);
	return fail(error, ERROR_UNAVAILABLE,
		    "the PMU is in use through perf, by a KVM guest, the kernel or a process that is hidden from here; end that first");
}

static bool blame_capture(const struct module_status *status, GError **error)
{
	g_autofree char *comm = text_terminal(status->holder.comm);

	if (!status->held)
		return fail(error, ERROR_FAILED, "another capture had the PMU; try again");
	return fail(error, ERROR_UNAVAILABLE,
		    "another capture has the PMU, by %s (pid %u); end it or wait for it ('pmusamp status' shows it)",
		    comm, status->holder.pid);
}

static const char *first_event(const struct plan *plan, u64 mask)
{
	unsigned int index = MIN((unsigned int)g_bit_nth_lsf(mask, -1), plan->counters->len - 1);

	return g_array_index(plan->counters, struct event, index).spelling;
}

/* Default events beyond cycles and instructions, which are left out where they do not fit. */
static bool can_drop_events(const struct plan *plan)
{
	for_each_event(counter, plan->counters)
		if (!counter->named && counter->kind == EVENT_HARDWARE && counter->quantity == QUANTITY_OTHER)
			return true;
	return false;
}

bool cause_check(const struct module_status *status, const struct plan *plan, GError **error)
{
	const struct pmusamp_cause *cause = &status->cause;
	u64 value = cause->value;

	switch (cause->code) {
	case PMUSAMP_CAUSE_NONE:
		return true;
	case PMUSAMP_CAUSE_NO_PMU:
		return fail(error, ERROR_NEEDS_PERF,
			    "the module does not support this PMU");
	case PMUSAMP_CAUSE_DEAD_PMU:
		return fail(error, ERROR_UNAVAILABLE,
			    "the PMU does not work: MSR %#x of CPU %u does not keep a value; in a virtual machine, have the hypervisor pass the PMU through",
			    cause->msr, cause->cpu);
	case PMUSAMP_CAUSE_CAPTURE:
		return blame_capture(status, error);
	case PMUSAMP_CAUSE_PERF:
		return blame_perf(cause, error);
	case PMUSAMP_CAUSE_NO_RESERVATION:
		return fail(error, ERROR_NEEDS_PERF,
			    "perf could not be kept off the PMU of CPU %u (perfmon %u), and the module will not share it; end any real-time task that never leaves that CPU",
			    cause->cpu, status->pmu_version);
	case PMUSAMP_CAUSE_FIRMWARE:
		return fail(error, can_drop_events(plan) ? ERROR_NO_ROOM : ERROR_UNAVAILABLE,
			    "firmware or another tool holds a counter that the capture cannot do without: MSR %#x of CPU %u is %#" PRIx64 "; end the tool or turn off the firmware's power monitoring, or take the counter with --force",
			    cause->msr, cause->cpu, value);
	case PMUSAMP_CAUSE_RDPMC:
		return fail(error, ERROR_UNAVAILABLE,
			    "perf's rdpmc setting is 2, with which it clears counters behind our back; write 1 to /sys/bus/event_source/devices/cpu*/rdpmc");
	case PMUSAMP_CAUSE_NO_EVENT:
		return fail(error, ERROR_UNAVAILABLE,
			    "CPU %u cannot count '%s'; 'pmusamp list' shows what it can", cause->cpu,
			    first_event(plan, value));
	case PMUSAMP_CAUSE_NEEDS_PERF:
		return fail(error, ERROR_NEEDS_PERF,
			    "only perf's driver can count '%s' in that way",
			    first_event(plan, value));
	case PMUSAMP_CAUSE_NO_COUNTER:
		return plan_fail_no_room(plan, value | UINT64_MAX << PMUSAMP_MAX_COUNTERS, error);
	case PMUSAMP_CAUSE_NO_TARGET:
		return fail(error, ERROR_FAILED, "there is no running process or thread %" PRIu64, value);
	case PMUSAMP_CAUSE_THREADS:
		return fail(error, ERROR_FAILED,
			    "the target had more than %s threads at once; measure it with -a",
			    format_count(value).text);
	case PMUSAMP_CAUSE_CLOBBERED:
		return fail(error, ERROR_FAILED,
			    "something overwrote the PMU's registers (MSR %#x of CPU %u), so the last 100 ms of rows may be wrong; end other tools that write MSRs",
			    cause->msr, cause->cpu);
	case PMUSAMP_CAUSE_CORE_TYPE:
		return fail(error, ERROR_FAILED,
			    "CPU %u is of a core type that was not online when the capture was set up; bring it online first",
			    cause->cpu);
	case PMUSAMP_CAUSE_EVICTED:
		return fail(error, ERROR_FAILED,
			    "a pinned perf event that is older than the capture took the PMU of CPU %u, so the last 100 ms of rows may be wrong; end its owner, which 'pmusamp status' may show",
			    cause->cpu);
	case PMUSAMP_CAUSE_REBOOT:
		return fail(error, ERROR_FAILED, "the machine is shutting down");
	default:
		return fail(error, ERROR_FAILED,
			    "the module (%s) gave cause %u, which this tool is too old to know; upgrade it",
			    status->release, cause->code);
	}
}
