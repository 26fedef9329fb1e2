// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "capture/module/causes.h"
#include "capture/module/watchdog.h"
#include "cli/cli.h"
#include "util/text.h"
#include "util/units.h"

static const struct argp argp = {
	.doc = "Show the module's settings, and who holds the PMU.\v"
	       "Examples:\n"
	       "  sudo pmusamp status",
};

static void print_module(const struct module_status *status)
{
	printf("module:    %s, loaded\n", status->release);
	if (status->interval_ns)
		printf("defaults:  a sample every %s", format_duration(status->interval_ns).text);
	else
		printf("defaults:  a sample every %s cycles", format_count(status->period_cycles).text);
	printf(", rings of %s, overhead up to %u%%\n", format_size((u64)status->ring_kb << 10).text,
	       status->max_overhead);
	if (status->pmu_version)
		printf("PMU:       version %u, %u general and %u fixed counters\n", status->pmu_version,
		       status->nr_general, status->nr_fixed);
	else
		puts("PMU:       none that the module supports");
}

static void print_capture(const struct pmusamp_holder *holder)
{
	g_autofree char *comm = text_terminal(holder->comm);

	printf("capture:   by %s (pid %u), with %u counters on %u CPUs", comm, holder->pid,
	       holder->nr_counters, holder->nr_cpus);
	if (holder->nr_threads)
		printf(", following %u threads", holder->nr_threads);
	if (holder->interval_ns)
		printf(", every %s", format_duration(holder->interval_ns).text);
	else if (holder->period)
		printf(", at a period of %s", format_count(holder->period).text);
	if (holder->epoch)
		printf("\n           running for %s: %s samples, %s rows dropped\n",
		       format_duration(monotonic_ns() - holder->epoch).text,
		       format_count(holder->samples).text, format_count(holder->dropped).text);
	else
		puts("\n           not started yet");
}

int cmd_status(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *users = NULL;
	OWNED(control) *control = NULL;
	struct module_status status = {};

	argp_parse(&argp, argc, argv, 0, NULL, NULL);
	watchdog_repair(&printed_notices);
	control = control_open(false, &error);
	if (control && control_status(control, &status, &error))
		print_module(&status);
	else
		printf("module:    %s\n", error->message);

	if (status.held)
		print_capture(&status.holder);
	else if (!error)
		puts("capture:   none");
	printf("watchdog:  %s\n", watchdog_is_on() ? "on, and holds a counter" : "off");
	users = perf_users();
	printf("perf:      %s%s\n", users ? "events are open in " : "no process in sight has events open",
	       users ?: "");
	if (status.held)
		printf("           %s\n", status.by_placeholders ?
		       "on the capture's CPUs, hardware events open but do not count (<not counted>)" :
		       "hardware events cannot be opened until the capture ends (EBUSY)");
	return EXIT_SUCCESS;
}
