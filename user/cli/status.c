// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "capture/module/causes.h"
#include "capture/module/watchdog.h"
#include "cli/cli.h"
#include "util/units.h"
#include "views/table.h"

static const struct argp argp = {
	.doc = "Show the module's settings, and who holds the PMU.\v"
	       "Examples:\n"
	       "  sudo pmusamp status",
};

static void add_module(struct table *table, const struct module_status *status)
{
	table_add_labelled(table, "module:", "%s, loaded", status->release);
	table_add_labelled(table, "defaults:", "a sample every %s%s, rings of %s, overhead up to %u%%",
			   status->interval_ns ? format_duration(status->interval_ns).text :
						 format_count(status->period_cycles).text,
			   status->interval_ns ? "" : " cycles", format_size((u64)status->ring_kb << 10).text,
			   status->max_overhead);
	if (status->pmu_version)
		table_add_labelled(table, "PMU:", "version %u, %u general and %u fixed counters",
				   status->pmu_version, status->nr_general, status->nr_fixed);
	else
		table_add_labelled(table, "PMU:", "none that the module supports");
}

static void add_capture(struct table *table, const struct pmusamp_holder *holder)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (holder->nr_threads)
		g_string_append_printf(text, ", following %u threads", holder->nr_threads);
	if (holder->interval_ns)
		g_string_append_printf(text, ", every %s", format_duration(holder->interval_ns).text);
	else if (holder->period)
		g_string_append_printf(text, ", at a period of %s events", format_count(holder->period).text);
	table_add_labelled(table, "capture:", "by %s (pid %u), with %u counters on %u CPUs%s", holder->comm,
			   holder->pid, holder->nr_counters, holder->nr_cpus, text->str);
	if (holder->epoch)
		table_add_labelled(table, "capture:", "running for %s: %s samples, %s rows dropped",
				   format_duration(monotonic_ns() - holder->epoch).text,
				   format_count(holder->samples).text, format_count(holder->dropped).text);
	else
		table_add_labelled(table, "capture:", "not started yet");
}

int cmd_status(int argc, char **argv)
{
	g_autoptr(GError) absence = NULL, error = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	OWNED(table) *table = table_new_labelled(0, 0);
	g_autofree char *users = NULL;
	OWNED(control) *control = NULL;
	struct module_status status = {};

	argp_parse(&argp, argc, argv, 0, NULL, NULL);
	watchdog_repair(&printed_notices);
	control = control_open(false, &absence);
	if (control && control_status(control, &status, &absence))
		add_module(table, &status);
	else
		table_add_labelled(table, "module:", "%s", absence->message);

	if (status.held)
		add_capture(table, &status.holder);
	else if (!absence)
		table_add_labelled(table, "capture:", "none");
	table_add_labelled(table, "watchdog:", "%s", watchdog_is_on() ? "on, and holds a counter" : "off");
	users = perf_users();
	table_add_labelled(table, "perf:", "%s%s",
			   users ? "events are open in " : "no process in sight has events open", users ?: "");
	if (status.held)
		table_add_labelled(table, "perf:", "%s", status.by_placeholders ?
				   "on the capture's CPUs, hardware events open but do not count (<not counted>)" :
				   "hardware events cannot be opened until the capture ends (EBUSY)");
	table_print(table, text);
	return cli_print(text, &error) ? EXIT_SUCCESS : cli_fail(error);
}
