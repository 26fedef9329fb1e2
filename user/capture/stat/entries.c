// SPDX-License-Identifier: GPL-2.0
#include "capture/stat/entries.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/stat/beside.h"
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

/* The first event of a kind is in every kernel, and the others only in some. */
static const struct kind {
	const char *name;
	void (*provoke)(void);
	const char *events[8];
} kinds[] = {
	{ "system-calls", make_calls, { "raw_syscalls:sys_enter" } },
	{ "faults", make_faults, { "page-faults:u" } },
	{ "interrupts", NULL,
	  { "irq:irq_handler_entry", "irq_vectors:local_timer_entry", "irq_vectors:reschedule_entry",
	    "irq_vectors:call_function_entry", "irq_vectors:call_function_single_entry",
	    "irq_vectors:irq_work_entry" } },
};

static const char *const quantities[] = { "instructions", "cycles", "L1-dcache-loads" };

#define NR_KINDS	G_N_ELEMENTS(kinds)
#define NR_QUANTITIES	G_N_ELEMENTS(quantities)
#define ALL_ENTRIES	"kernel-entries"

struct entries {
	double costs[NR_KINDS][NR_QUANTITIES];	/* of counting one entry */
};

static int open_own(const char *name, unsigned int core_type)
{
	g_autoptr(GArray) events = events_new();

	if (!events_parse(events, name, NULL))
		return -1;
	return counter_open(&g_array_index(events, struct event, 0), core_type, 0, -1, false, false);
}

/* The least of a few trials, as an interrupt can only add. One counter at a time always fits. */
static void measure(const struct kind *kind, unsigned int core_type, double sign, double *costs)
{
	for (size_t i = 0; i < NR_QUANTITIES; i++) {
		g_autofree char *name = g_strconcat(quantities[i], ":k", NULL);
		int fd = open_own(name, core_type);
		u64 least = UINT64_MAX;

		if (fd < 0)
			continue;
		for (int trial = 0; trial < TRIALS; trial++) {
			u64 before = counter_read(fd).value, spent;

			kind->provoke();
			spent = counter_read(fd).value - before;
			least = MIN(least, spent);
		}
		costs[i] += sign * least / REPEATS;
		close(fd);
	}
}

/* On the first core type alone, where there are several. */
static void measure_costs(struct entries *entries)
{
	unsigned int count;
	const struct core_type *core = core_types(&count);
	struct cpu_mask before;
	bool moved;

	if (!count)
		return;
	moved = proc_move_to(core->cpus, &before);
	for (size_t i = 0; i < NR_KINDS && kinds[i].provoke; i++) {
		int fd;

		measure(&kinds[i], 0, -1, entries->costs[i]);
		fd = open_own(kinds[i].events[0], 0);
		measure(&kinds[i], 0, 1, entries->costs[i]);
		if (fd >= 0)
			close(fd);
	}
	if (moved)
		proc_move_back(&before);
}

struct entries *entries_new(struct request *request, GError **error)
{
	struct entries *entries;
	bool complete = true;

	for (size_t i = 0; i < NR_KINDS; i++) {
		for (const char *const *name = kinds[i].events; *name; name++) {
			g_autoptr(GArray) known = events_new();

			if (!events_parse(known, *name, NULL)) {
				complete &= name != kinds[i].events;
				break;
			}
			if (!request_add_defaults(request, *name, error))
				return NULL;
		}
	}
	if (!complete && !request->quiet)
		notice("system calls and interrupts are counted by tracepoints; run as root to get them");
	entries = g_new0(struct entries, 1);
	measure_costs(entries);
	return entries;
}

void entries_free(struct entries *entries)
{
	g_free(entries);
}

/* Takes a kind's events out of @sheet, and gives their sum. */
static struct figure take_kind(const struct kind *kind, struct sheet *sheet)
{
	struct figure sum = figure_of(kind->name, UNIT_COUNT, 0);

	sum.counted = false;
	for (unsigned int i = sheet->figures->len; i--;) {
		const struct figure *figure = &g_array_index(sheet->figures, struct figure, i);

		if (g_strv_contains(kind->events, figure->event)) {
			sum.counted |= figure->counted;
			sum.value += figure->value;
			sum.running_ns = figure->running_ns;
			g_array_remove_index(sheet->figures, i);
		}
	}
	return sum;
}

static void add_kernel_figure(struct sheet *sheet, const struct figure *like, const char *suffix,
			      enum figure_unit unit, long double value)
{
	g_autofree char *name = g_strconcat(like->base, suffix, NULL);
	struct figure figure = figure_of(name, unit, value);

	figure.modes = PMUSAMP_RING_KERNEL;
	figure.overhead = unit == UNIT_COUNT;
	figure.running_ns = like->running_ns;
	g_array_append_val(sheet->figures, figure);
}

void entries_fold(const struct entries *entries, struct sheet *sheet)
{
	struct figure all = figure_of(ALL_ENTRIES, UNIT_COUNT, 0);
	long double costs[NR_QUANTITIES] = {};

	for (size_t i = 0; i < NR_KINDS; i++) {
		struct figure sum = take_kind(&kinds[i], sheet);

		for (size_t j = 0; j < NR_QUANTITIES; j++)
			costs[j] += sum.value * MAX(entries->costs[i][j], 0);
		all.counted &= sum.counted;
		all.value += sum.value;
		all.running_ns = MAX(all.running_ns, sum.running_ns);
		g_array_append_val(sheet->figures, sum);
	}
	g_array_append_val(sheet->figures, all);

	for (size_t i = 0; i < NR_QUANTITIES; i++) {
		struct figure *kernel = sheet_find(sheet, quantities[i], PMUSAMP_RING_KERNEL);
		struct figure *total = sheet_find(sheet, quantities[i], PMUSAMP_RING_BOTH);
		long double cost;

		if (!kernel || !kernel->supported)
			continue;
		cost = MIN(costs[i], kernel->value);
		kernel->value -= cost;
		if (total)
			total->value -= MIN(cost, total->value);
		add_kernel_figure(sheet, kernel, "-tracing", UNIT_COUNT, cost);
	}
}

void entries_add_means(struct sheet *sheet)
{
	const struct figure all = *sheet_find(sheet, ALL_ENTRIES, PMUSAMP_RING_BOTH);

	for (size_t i = 0; i < NR_QUANTITIES && all.counted && all.value > 0; i++) {
		const struct figure *kernel = sheet_find(sheet, quantities[i], PMUSAMP_RING_KERNEL);

		if (kernel && kernel->counted)
			add_kernel_figure(sheet, kernel, "-per-entry", UNIT_MEAN, kernel->value / all.value);
	}
}
