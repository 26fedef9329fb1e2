// SPDX-License-Identifier: GPL-2.0
#include "events/builtin.h"

#include "events/perf-abi.h"
#include "events/pmu.h"

struct builtin {
	const char *name;
	const char *alias;
	u64 config;
	const char *description;
};

static const struct builtin generic_events[] = {
	{ "cycles", "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES, "core cycles while not halted" },
	{ "instructions", NULL, PERF_COUNT_HW_INSTRUCTIONS, "instructions retired" },
	{ "branches", "branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches retired" },
	{ "branch-misses", NULL, PERF_COUNT_HW_BRANCH_MISSES, "mispredicted branches" },
	{ "cache-references", NULL, PERF_COUNT_HW_CACHE_REFERENCES, "accesses to an outer cache" },
	{ "cache-misses", NULL, PERF_COUNT_HW_CACHE_MISSES, "misses in that cache" },
	{ "bus-cycles", NULL, PERF_COUNT_HW_BUS_CYCLES, "cycles of the bus clock" },
	{ "ref-cycles", NULL, PERF_COUNT_HW_REF_CPU_CYCLES, "cycles at a constant frequency" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
	  "cycles with nothing to issue" },
	{ "stalled-cycles-backend", "idle-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
	  "cycles spent waiting to execute" },
	{},
};

static const struct builtin software_events[] = {
	{ "task-clock", NULL, PERF_COUNT_SW_TASK_CLOCK, "nanoseconds that a thread ran" },
	{ "cpu-clock", NULL, PERF_COUNT_SW_CPU_CLOCK, "nanoseconds on a CPU's clock" },
	{ "context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES, "times that a thread left a CPU" },
	{ "cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS, "moves to another CPU" },
	{ "page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS, "page faults of any kind" },
	{ "minor-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MIN, "page faults served from memory" },
	{ "major-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "page faults that waited for I/O" },
	{ "alignment-faults", NULL, PERF_COUNT_SW_ALIGNMENT_FAULTS, "unaligned accesses fixed up" },
	{ "emulation-faults", NULL, PERF_COUNT_SW_EMULATION_FAULTS, "instructions emulated" },
	{ "cgroup-switches", NULL, PERF_COUNT_SW_CGROUP_SWITCHES, "switches to another cgroup" },
	{},
};

/* A cache name is CACHE[-OPERATION][-RESULT]. Each row is in the order of the kernel's ids. */
#define MAX_SYNONYMS 5

static const char *const caches[][MAX_SYNONYMS] = {
	{ "L1-dcache", "l1-d", "l1d", "l1-data" },
	{ "L1-icache", "l1-i", "l1i", "l1-instruction" },
	{ "LLC" },
	{ "dTLB", "d-tlb", "data-tlb" },
	{ "iTLB", "i-tlb", "instruction-tlb" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};

static const char *const operations[][MAX_SYNONYMS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};

static const char *const results[][MAX_SYNONYMS] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

static const struct builtin *find_builtin(const struct builtin *table, const char *name)
{
	for (; table->name; table++)
		if (!strcmp(table->name, name) || !g_strcmp0(table->alias, name))
			return table;
	return NULL;
}

/* Steps over one of @words and its dash, and gives its row; or else stays, and gives 0. */
static u64 take_word(const char **text, const char *const (*words)[MAX_SYNONYMS], size_t rows)
{
	for (size_t row = 0; row < rows; row++) {
		for (const char *const *word = words[row]; *word; word++) {
			size_t length = strlen(*word);
			const char *end;

			if (g_ascii_strncasecmp(*text, *word, length))
				continue;
			end = *text + length;
			if (!*end || (*end == '-' && end[1])) {
				*text = end + !!*end;
				return row;
			}
		}
	}
	return 0;
}

static char *cache_name(u64 cache, u64 operation, bool misses)
{
	return g_strconcat(caches[cache][0], "-", operations[operation][!misses],
			   misses ? "-misses" : "", NULL);
}

static bool encode_cache(struct event *event, const char *name)
{
	const char *rest = name;
	u64 cache = take_word(&rest, caches, G_N_ELEMENTS(caches)), operation, result;

	/* "branch" and "branch-miss" are likelier slips for generic names than the BPU's loads. */
	if (rest == name || !strcmp(name, "branch") || !strcmp(name, "branch-miss"))
		return false;
	operation = take_word(&rest, operations, G_N_ELEMENTS(operations));
	result = take_word(&rest, results, G_N_ELEMENTS(results));
	if (*rest)
		return false;
	pmu_encode_generic(event, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16);
	event->base = cache_name(cache, operation, result);
	return true;
}

bool builtin_encode_hardware(struct event *event, const char *name)
{
	const struct builtin *generic = find_builtin(generic_events, name);
	u64 code;

	if (generic) {
		pmu_encode_generic(event, PERF_TYPE_HARDWARE, generic->config);
		event->base = g_strdup(generic->name);
		if (generic->config == PERF_COUNT_HW_CPU_CYCLES)
			event->quantity = QUANTITY_CYCLES;
		if (generic->config == PERF_COUNT_HW_INSTRUCTIONS)
			event->quantity = QUANTITY_INSTRUCTIONS;
		return true;
	}
	if (*name == 'r' && g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1),
						       16, 0, UINT64_MAX, &code, NULL)) {
		pmu_encode_raw(event, code);
		event->base = g_strdup(name);
		return true;
	}
	return encode_cache(event, name);
}

bool builtin_exists(const char *name)
{
	struct event scratch = {};
	bool hardware = builtin_encode_hardware(&scratch, name);

	g_free(scratch.base);
	return hardware || find_builtin(software_events, name);
}

bool builtin_encode_software(struct event *event, const char *name)
{
	const struct builtin *software = find_builtin(software_events, name);

	if (!software)
		return false;
	event_encode_everywhere(event, EVENT_SOFTWARE, PERF_TYPE_SOFTWARE, software->config);
	event->base = g_strdup(software->name);
	return true;
}

static void each_builtin(const struct builtin *table, event_name_fn *fn, void *data)
{
	for (; table->name; table++) {
		g_autofree char *description =
			table->alias ? g_strdup_printf("%s (also %s)", table->description, table->alias) :
				       g_strdup(table->description);

		fn(table->name, description, data);
	}
}

static void each_cache(event_name_fn *fn, void *data)
{
	for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
		for (size_t i = 0; i < 2 * G_N_ELEMENTS(operations); i++) {
			g_autofree char *name = cache_name(cache, i / 2, i % 2);

			fn(name, "", data);
		}
	}
}

void builtin_each(enum event_family family, event_name_fn *fn, void *data)
{
	if (family == FAMILY_CACHE)
		each_cache(fn, data);
	else
		each_builtin(family == FAMILY_SOFTWARE ? software_events : generic_events, fn, data);
}
