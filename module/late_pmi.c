// SPDX-License-Identifier: GPL-2.0
/*
 * An NMI that nobody claims is reported, and can panic the machine. One that is
 * claimed wrongly hides a hardware error. So there are two degrees.
 *
 * Code that reloads a trigger at its overflow knows that a PMI is on its way,
 * and the PMI's handler claims that one. It must not be left to the handlers of
 * unknown NMIs, which all run: a BMC's watchdog driver would panic on it.
 * If the reload only came close to the overflow, the claim stands very briefly.
 *
 * A handler cannot know whether a foreign NMI has just done the PMI's work. So
 * each sample, and each stop, excuses one NMI that proves to be no error either.
 * So does a reload from far enough off that only a stall could make it overflow.
 */
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/percpu.h>
#include <asm/tsc.h>

#include "late_pmi.h"

/* How long after its overflow a PMI may still arrive. perf allows AMD the same. */
#define LATE_MS 100
#define BRIEF_US 100

/* In TSC ticks; 0 for never. */
struct moments {
	u64 expected;
	u64 suspected;
	u64 stopped;
	u64 excused;		/* the sample that has been used as an excuse */
};

static DEFINE_PER_CPU(struct moments, moments);
static unsigned long last_stop;

/* A moment in the future, from before a suspend reset the TSC, is not. */
static bool is_within(u64 moment, u64 ticks)
{
	return moment && rdtsc() - moment <= ticks;
}

static bool is_recent(u64 moment)
{
	return is_within(moment, (u64)tsc_khz * LATE_MS);
}

void pmusamp_late_pmi_expect(void)
{
	this_cpu_write(moments.expected, rdtsc());
}

void pmusamp_late_pmi_suspect(void)
{
	this_cpu_write(moments.suspected, rdtsc());
}

void pmusamp_late_pmi_cancel(void)
{
	this_cpu_write(moments.expected, 0);
	this_cpu_write(moments.suspected, 0);
}

bool pmusamp_late_pmi_claim(void)
{
	return is_recent(this_cpu_xchg(moments.expected, 0)) ||
	       is_within(this_cpu_xchg(moments.suspected, 0), tsc_khz / USEC_PER_MSEC * BRIEF_US);
}

void pmusamp_late_pmi_note_stop(void)
{
	this_cpu_write(moments.stopped, rdtsc());
	WRITE_ONCE(last_stop, jiffies | 1);
}

bool pmusamp_late_pmi_excuse_by_sample(u64 ticks)
{
	return is_recent(ticks) && this_cpu_xchg(moments.excused, ticks) != ticks;
}

bool pmusamp_late_pmi_excuse_by_stop(void)
{
	return is_recent(this_cpu_xchg(moments.stopped, 0));
}

void pmusamp_late_pmi_wait(void)
{
	if (last_stop && time_before_eq(jiffies, last_stop + msecs_to_jiffies(LATE_MS)))
		msleep(LATE_MS);
}
