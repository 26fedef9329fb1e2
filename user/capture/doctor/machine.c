// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/machine.h"

#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "capture/module/watchdog.h"
#include "capture/perf/probe.h"
#include "capture/perf/rate.h"
#include "util/units.h"

#define CPUID_HYPERVISOR_BIT	BIT(31)
#define CPUID_HYPERVISOR_LEAF	0x40000000

static void survey_system(GArray *findings)
{
	OWNED(capture_info) *info = capture_info_new(NULL);

	finding_add(findings, "pmusamp", NULL, "%s", info->release);
	finding_add(findings, "kernel", NULL, "%s on %s", info->kernel, info->arch);
	finding_add(findings, "CPU", NULL, "%s, %ld online", info->cpu_model ?: info->arch,
		    sysconf(_SC_NPROCESSORS_ONLN));
}

/* Returns whether there is one. */
static bool survey_pmu(GArray *findings)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = 0; i < nr_core_types(); i++) {
		g_autofree char *path = g_strdup_printf("/sys/bus/event_source/devices/%s/caps/pmu_name",
							core_type(i)->name);
		g_autofree char *model = read_setting(path), *cpus = format_cpus(core_type(i)->cpus);

		g_string_append_printf(text, "%s%s", i ? "; " : "", core_type(i)->name);
		if (model)
			g_string_append_printf(text, " (%s)", model);
		g_string_append_printf(text, " on CPU %s", cpus);
	}
	if (pmu_present())
		finding_add(findings, "PMU", NULL, "%s", text->str);
	else
		finding_add(findings, "PMU",
			    "only software events can be counted; have the hypervisor pass a PMU through (QEMU: -cpu host), or use bare metal",
			    "none");
	return pmu_present();
}

static void survey_event_names(GArray *findings)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *origin = vendor_names_origin(&error);

	if (origin)
		finding_add(findings, "events", NULL, "the vendor's names are from %s", origin);
	else
		finding_add(findings, "events", error->message, "only generic and raw ones");
}

static void survey_hypervisor(GArray *findings, bool has_pmu)
{
	const char *advice = has_pmu ? "a sample costs far more in a guest; use a longer period" : NULL;
#ifdef __x86_64__
	u32 eax, ebx, ecx, edx, name[4] = {};

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & CPUID_HYPERVISOR_BIT)) {
		finding_add(findings, "hypervisor", NULL, "none");
		return;
	}
	__cpuid(CPUID_HYPERVISOR_LEAF, eax, name[0], name[1], name[2]);
	finding_add(findings, "hypervisor", advice, "%s", name[0] ? (char *)name : "unnamed");
#else
	g_autofree char *name = read_setting("/sys/hypervisor/type");

	finding_add(findings, "hypervisor", name ? advice : NULL, "%s", name ?: "not known");
#endif
}

static void survey_watchdog(GArray *findings)
{
	if (!watchdog_is_on())
		finding_add(findings, "watchdog", NULL, "off");
	else if (!geteuid())
		finding_add(findings, "watchdog", NULL, "on, and paused while the module captures");
	else
		finding_add(findings, "watchdog",
			    "it keeps the module from the PMU, and only root may pause it; run as root, or 'sudo sysctl kernel.nmi_watchdog=0'",
			    "on");
}

static void survey_lockdown(GArray *findings)
{
	g_autofree char *modes = read_setting("/sys/kernel/security/lockdown");
	g_auto(GStrv) parts = g_strsplit_set(modes ?: "", "[]", 3);
	const char *mode = g_strv_length(parts) == 3 ? parts[1] : "not known";
	const char *advice = NULL;

	if (!strcmp(mode, "confidentiality"))
		advice = "kernel addresses are hidden, and perf may not sample the kernel; boot with lockdown=integrity, and sign the module";
	else if (!strcmp(mode, "integrity") && access("/sys/module/" PMUSAMP_NAME, F_OK))
		advice = "only a signed module loads; sign it, and enrol the key with 'mokutil --import'";
	finding_add(findings, "lockdown", advice, "%s", mode);
}

static void survey_permissions(GArray *findings)
{
	g_autofree char *paranoid = read_setting("/proc/sys/kernel/perf_event_paranoid");
	g_autoptr(GError) error = NULL;
	const char *reach = "nothing";
	struct abilities can;

	if (probe_abilities(&can, &error)) {
		reach = !can.kernel ? "user mode only" : can.whole_cpus ? "everything" : "your own programs";
		if (!can.kernel)
			fail_paranoid(&error, "count in the kernel", 1);
		else if (!can.whole_cpus)
			fail_paranoid(&error, "count whole CPUs", 0);
	}
	finding_add(findings, "permissions", error ? error->message : NULL,
		    "%s, perf_event_paranoid %s: perf may count %s", geteuid() ? "not root" : "root",
		    paranoid ?: "not known", reach);
}

static void survey_rate_limit(GArray *findings)
{
	struct rate_limit limit = perf_rate_limit();

	finding_add(findings, "throttling",
		    rate_throttles_groups() ? "on this kernel a throttled capture of the perf source stops counting too; name no shorter period, or use the module" : NULL,
		    "perf takes %s samples a second at most, so it throttles periods under %s cycles",
		    format_count(limit.max_rate).text, format_count(limit.min_period_cycles).text);
}

/* The number of different cores that CPUID shows, which is 0 unless the CPU is a hybrid. */
static unsigned int count_core_types(struct control *control)
{
	g_autoptr(GArray) types = control_core_types(control, NULL);
	g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);

	for (unsigned int cpu = 0; types && cpu < types->len; cpu++)
		if (g_array_index(types, u32, cpu))
			g_hash_table_add(distinct, GUINT_TO_POINTER(g_array_index(types, u32, cpu)));
	return g_hash_table_size(distinct);
}

static void survey_hybrid(GArray *findings, struct control *control)
{
	unsigned int in_silicon = count_core_types(control), in_kernel = nr_core_types();

	if (in_kernel && in_silicon > in_kernel)
		finding_add(findings, "hybrid",
			    "cycles, instructions and branches are right, but a raw or vendor's event may mean something else on each type; keep to one type with -C, or use a newer kernel",
			    "the CPU has %u core types, and this kernel tells %u apart", in_silicon, in_kernel);
}

static void survey_module(GArray *findings, bool has_pmu)
{
	g_autofree char *release = read_setting("/sys/module/" PMUSAMP_NAME "/version");
	g_autoptr(GError) error = NULL;
	OWNED(control) *control = control_open(has_pmu, &error);
	struct module_status status;

	if (!control || !control_status(control, &status, &error))
		finding_add(findings, "module", has_pmu ? error->message : NULL, "%s%s", release ?: "",
			    release ? ", loaded" : "not loaded");
	else if (!status.pmu_version)
		finding_add(findings, "module", NULL, "%s, loaded; it finds no PMU that it supports", status.release);
	else
		finding_add(findings, "module", NULL, "%s, loaded; PMU version %u, %u general and %u fixed counters",
			    status.release, status.pmu_version, status.nr_general, status.nr_fixed);
	if (!error)
		survey_hybrid(findings, control);
}

GArray *machine_survey(struct notices *notices)
{
	GArray *findings = findings_new();
	bool has_pmu;

	watchdog_repair(notices);
	survey_system(findings);
	has_pmu = survey_pmu(findings);
	if (has_pmu)
		survey_event_names(findings);
	survey_hypervisor(findings, has_pmu);
	survey_watchdog(findings);
	survey_lockdown(findings);
	survey_permissions(findings);
	if (has_pmu)
		survey_rate_limit(findings);
	if (MODULE_RUNS_HERE)
		survey_module(findings, has_pmu);
	else
		finding_add(findings, "module", NULL, MODULE_IS_X86);
	return findings;
}
