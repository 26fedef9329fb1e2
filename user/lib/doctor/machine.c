// SPDX-License-Identifier: GPL-2.0
#include "doctor/machine.h"

#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "module/watchdog.h"
#include "perf/probe.h"
#include "units.h"

#define CPUID_HYPERVISOR_BIT	BIT(31)
#define CPUID_HYPERVISOR_LEAF	0x40000000

static void G_GNUC_PRINTF(4, 5) add(GArray *findings, const char *topic, const char *advice,
				    const char *format, ...)
{
	struct finding finding = { topic, NULL, g_strdup(advice) };
	va_list args;

	va_start(args, format);
	finding.state = g_strdup_vprintf(format, args);
	va_end(args);
	g_array_append_val(findings, finding);
}

static void clear_finding(void *data)
{
	struct finding *finding = data;

	g_free(finding->state);
	g_free(finding->advice);
}

static void survey_system(GArray *findings)
{
	OWNED(capture_info) *info = capture_info_new(NULL);

	add(findings, "pmusamp", NULL, "%s", info->release);
	add(findings, "kernel", NULL, "%s on %s", info->kernel, info->arch);
	add(findings, "CPU", NULL, "%s, %ld online", info->cpu_model ?: info->arch,
	    sysconf(_SC_NPROCESSORS_ONLN));
}

/* Returns whether there is one. */
static bool survey_pmu(GArray *findings)
{
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned int count;
	const struct core_type *types = core_types(&count);

	for (unsigned int i = 0; i < count; i++) {
		g_autofree char *path = g_strdup_printf("/sys/bus/event_source/devices/%s/caps/pmu_name",
							types[i].name);
		g_autofree char *model = read_setting(path), *cpus = format_cpus(types[i].cpus);

		g_string_append_printf(text, "%s%s", i ? "; " : "", types[i].name);
		if (model)
			g_string_append_printf(text, " (%s)", model);
		g_string_append_printf(text, " on CPU %s", cpus);
	}
	if (count)
		add(findings, "PMU", NULL, "%s", text->str);
	else
		add(findings, "PMU",
		    "only software events can be counted; have the hypervisor pass a PMU through (QEMU: -cpu host), or use bare metal",
		    "none");
	return count;
}

static void survey_hypervisor(GArray *findings, bool has_pmu)
{
	const char *advice = has_pmu ? "a sample costs far more in a guest; use a longer period" : NULL;
#ifdef __x86_64__
	u32 eax, ebx, ecx, edx, name[4] = {};

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & CPUID_HYPERVISOR_BIT)) {
		add(findings, "hypervisor", NULL, "none");
		return;
	}
	__cpuid(CPUID_HYPERVISOR_LEAF, eax, name[0], name[1], name[2]);
	add(findings, "hypervisor", advice, "%s", name[0] ? (char *)name : "unnamed");
#else
	g_autofree char *name = read_setting("/sys/hypervisor/type");

	add(findings, "hypervisor", name ? advice : NULL, "%s", name ?: "not known");
#endif
}

static void survey_watchdog(GArray *findings)
{
	if (!watchdog_is_on())
		add(findings, "watchdog", NULL, "off");
	else if (!geteuid())
		add(findings, "watchdog", NULL, "on, and paused while the module captures");
	else
		add(findings, "watchdog",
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
	add(findings, "lockdown", advice, "%s", mode);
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
	add(findings, "permissions", error ? error->message : NULL,
	    "%s, perf_event_paranoid %s: perf may count %s", geteuid() ? "not root" : "root",
	    paranoid ?: "not known", reach);
}

static void survey_module(GArray *findings, bool has_pmu)
{
	g_autofree char *release = read_setting("/sys/module/" PMUSAMP_NAME "/version");
	g_autoptr(GError) error = NULL;
	OWNED(control) *control = control_open(has_pmu, &error);
	struct module_status status;

	if (!control || !control_status(control, &status, &error))
		add(findings, "module", has_pmu ? error->message : NULL, "%s%s", release ?: "",
		    release ? ", loaded" : "not loaded");
	else if (!status.pmu_version)
		add(findings, "module", NULL, "%s, loaded; it finds no PMU that it supports", status.release);
	else
		add(findings, "module", NULL, "%s, loaded; PMU version %u, %u general and %u fixed counters",
		    status.release, status.pmu_version, status.nr_general, status.nr_fixed);
}

GArray *machine_survey(void)
{
	GArray *findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
	bool has_pmu;

	g_array_set_clear_func(findings, clear_finding);
	watchdog_repair();
	survey_system(findings);
	has_pmu = survey_pmu(findings);
	survey_hypervisor(findings, has_pmu);
	survey_watchdog(findings);
	survey_lockdown(findings);
	survey_permissions(findings);
	if (MODULE_RUNS_HERE)
		survey_module(findings, has_pmu);
	else
		add(findings, "module", NULL, MODULE_IS_X86);
	return findings;
}
