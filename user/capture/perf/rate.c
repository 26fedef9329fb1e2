// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/rate.h"

#include <glob.h>
#include <sys/utsname.h>
#include <time.h>

#define MAX_RATE_PATH		"/proc/sys/kernel/perf_event_max_sample_rate"
#define MAX_KHZ_PATHS		"/sys/devices/system/cpu/cpufreq/policy*/cpuinfo_max_freq"
#define DEFAULT_MAX_RATE	100000
#define LONGEST_TICK_NS		(10 * NSEC_PER_MSEC)
/* For a machine that does not say, such as an Arm guest. Too fast is the safe side. */
#define ASSUMED_CLOCK_HZ	(5 * NSEC_PER_SEC)

/*
 * The kernel lowers its limit until samples at that rate would take a fifth of a CPU,
 * and it does so in the first moments of a capture. A guest also knows only its base
 * clock, which can be half of the true one.
 */
#define SAFETY_FACTOR		4

static u64 cpufreq_clock_hz(void)
{
	glob_t paths = {};
	u64 khz = 0;

	glob(MAX_KHZ_PATHS, GLOB_NOSORT, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		u64 policy_khz = read_setting_number(paths.gl_pathv[i]);

		khz = MAX(khz, policy_khz);
	}
	globfree(&paths);
	return khz * 1000;
}

static u64 cpuinfo_clock_hz(void)
{
	g_autofree char *text = read_setting("/proc/cpuinfo");
	double fastest = 0;

	for (const char *at = text; at && (at = strstr(at, "\ncpu MHz")) && (at = strchr(at, ':'));) {
		double mhz = g_ascii_strtod(at + 1, NULL);

		fastest = MAX(fastest, mhz);
	}
	return fastest * 1e6;
}

/* The coarse clocks move on once a tick. */
static u64 tick_length_ns(void)
{
	struct timespec tick = {};

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (u64)tick.tv_nsec ?: LONGEST_TICK_NS;
}

static u64 divide_up(u64 dividend, u64 divisor)
{
	return (dividend + divisor - 1) / divisor;
}

struct rate_limit rate_limit_from(u64 max_rate, u64 clock_hz, u64 tick_ns)
{
	/* The sample that reaches a tick's share of the limit is the one that throttles. */
	u64 per_tick = MAX(divide_up(max_rate * tick_ns, NSEC_PER_SEC), 2) - 1;

	return (struct rate_limit){
		.max_rate = max_rate,
		.clock_hz = clock_hz,
		.tick_ns = tick_ns,
		.min_period_cycles = divide_up(clock_hz * tick_ns, NSEC_PER_SEC * per_tick),
		.min_interval_ns = divide_up(tick_ns, per_tick),
	};
}

struct rate_limit perf_rate_limit(void)
{
	return rate_limit_from(read_setting_number(MAX_RATE_PATH) ?: DEFAULT_MAX_RATE,
			       cpufreq_clock_hz() ?: cpuinfo_clock_hz() ?: ASSUMED_CLOCK_HZ,
			       tick_length_ns());
}

u64 rate_safe_period(u64 wanted, u64 shortest)
{
	u64 least = SAFETY_FACTOR * shortest, unit = 1;

	if (wanted >= least)
		return wanted;
	while (10 * unit < least)
		unit *= 10;
	return unit * (least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
}

/* No call asks the kernel this, and to try it would take a flood of interrupts. */
bool rate_throttles_groups(void)
{
	struct utsname system;

	return uname(&system) || strverscmp(system.release, "6.16") >= 0;
}
