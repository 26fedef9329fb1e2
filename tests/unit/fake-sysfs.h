/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up /sys and tracefs, so that events can be parsed for a machine that is not there. */
#ifndef PMUSAMP_TESTS_FAKE_SYSFS_H
#define PMUSAMP_TESTS_FAKE_SYSFS_H

#define FAKE_ATOM_PMU		10
#define FAKE_TRACEPOINT		"sched:sched_switch"
#define FAKE_TRACEPOINT_ID	316

enum fake_machine {
	FAKE_NO_PMU,
	FAKE_PLAIN,		/* "cpu", on CPUs 0-3 */
	FAKE_HYBRID,		/* "cpu_core" on 0-1; "cpu_atom" on 2-4, of which 4 is offline */
	FAKE_ARM,
	FAKE_AMD,		/* as FAKE_PLAIN, with AMD's code for cycles */
};

/* The trees are removed at exit. */
void fake_sysfs(enum fake_machine machine);

#endif
