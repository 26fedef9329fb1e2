// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/entry-costs.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/perf/ring.h"
#include "util/proc.h"

#define TRIALS	5
#define REPEATS	64

/* Reading the counter is the last one. */
static void make_calls(void)
{
	for (int i = 1; i < REPEATS; i++)
		syscall(SYS_getppid);
}

static void make_faults(void)
{
	size_t page = getpagesize();
	volatile char *map = mmap(NULL, REPEATS * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED)
		return;
	for (int i = 0; i < REPEATS; i++)
		(void)map[i * page];
	munmap((void *)map, REPEATS * page);
}

/* A counter of the calling thread, or -1. */
static int open_counter(const char *name, const char *modifier)
{
	g_autofree char *spelling = g_strconcat(name, modifier, NULL);
	g_autoptr(GArray) events = events_new();
	const struct event *event;

	if (!events_parse(events, spelling, NULL))
		return -1;
	event = &g_array_index(events, struct event, 0);
	return perf_open(&(struct perf_event_attr){
		.type = event->encodings[0].type,
		.config = event->encodings[0].config,
		.exclude_user = !(event->modes & PMUSAMP_RING_USER),
		.exclude_kernel = !(event->modes & PMUSAMP_RING_KERNEL),
	}, 0, -1, -1);
}

static u64 read_counter(int fd)
{
	u64 count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : 0;
}

/* The least of a few trials, as an interrupt can only add. */
static double least_count(int fd, void (*enter)(void))
{
	u64 least = UINT64_MAX;

	for (int trial = 0; trial < TRIALS; trial++) {
		u64 before = read_counter(fd), spent;

		enter();
		spent = read_counter(fd) - before;
		least = MIN(least, spent);
	}
	return (double)least / REPEATS;
}

/* One counter at a time always fits. */
static void add_counts(void (*enter)(void), double sign, double *costs)
{
	for (size_t i = 0; i < NR_ENTRY_MEASURES; i++) {
		int fd = open_counter(entry_measures[i], ":k");

		if (fd < 0)
			continue;
		costs[i] += sign * least_count(fd, enter);
		close(fd);
	}
}

static void measure_kind(unsigned int kind, void (*enter)(void), struct entry_costs *costs)
{
	int fd;

	add_counts(enter, -1, costs->of[kind]);
	fd = open_counter(entry_kinds[kind].events[0], "");
	add_counts(enter, 1, costs->of[kind]);
	if (fd >= 0)
		close(fd);
}

struct entry_costs entry_costs_measure(void)
{
	struct entry_costs costs = {};
	struct cpu_mask before;
	bool moved;

	if (!pmu_present())
		return costs;
	moved = proc_move_to(core_type(0)->cpus, &before);
	measure_kind(ENTRY_SYSTEM_CALL, make_calls, &costs);
	measure_kind(ENTRY_FAULT, make_faults, &costs);
	if (moved)
		proc_move_back(&before);
	return costs;
}
