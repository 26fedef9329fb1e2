// SPDX-License-Identifier: GPL-2.0
#include "events/metrics.h"

#include "events/nearest.h"
#include "util/text.h"

#define BY_DEFINITION	"by definition"
#define LINUX(file)	"Linux, tools/perf/pmu-events/arch/x86/" file

#define RATE(name, label, part, whole, unit) \
	{ name, label, "100 * " part " / " whole, BY_DEFINITION, unit, .percent = true }

#define MPKI(name, label, misses, ...) \
	{ name "-mpki", label " MPKI", "1000 * " misses " / instructions", BY_DEFINITION, __VA_ARGS__ }

#define SHARE(name, label, part, slots, source, cores) \
	{ name, label, "100 * " part " / " slots, source, NULL, "topdown", cores, true }

/* Level 1 of top-down analysis: what became of the slots in which the core could start an operation. */
#define TOPDOWN(cores, source, slots, retiring, speculation, frontend, backend)		\
	SHARE("retiring", "Retiring", retiring, slots, source, cores),			\
	SHARE("bad-speculation", "Bad speculation", speculation, slots, source, cores),	\
	SHARE("frontend-bound", "Frontend bound", frontend, slots, source, cores),	\
	SHARE("backend-bound", "Backend bound", backend, slots, source, cores)

#define ZEN_TOPDOWN(cores, source, slots)						\
	TOPDOWN(cores, source, slots, "ex_ret_ops", "max(0, de_src_op_disp.all - ex_ret_ops)",	\
		"de_no_dispatch_per_slot.no_ops_from_frontend", "de_no_dispatch_per_slot.backend_stalls")

const struct metric metrics[] = {
	{ "ipc", "IPC", "instructions / cycles", BY_DEFINITION, "insn per cycle" },
	{ "cpi", "CPI", "cycles / instructions", BY_DEFINITION },
	{ "kernel", "Kernel's share of cycles", "100 * cycles:k / cycles", BY_DEFINITION, .percent = true },
	{ "ghz", "GHz", "cycles / task-clock", BY_DEFINITION, "GHz" },
	{ "cpus-utilized", "CPUs utilized", "task-clock / time", BY_DEFINITION, "CPUs utilized" },

	RATE("branch-miss-rate", "Branch miss rate", "branch-misses", "branches", "of all branches"),
	RATE("cache-miss-rate", "Cache miss rate", "cache-misses", "cache-references", "of all cache refs"),
	RATE("frontend-stall-rate", "Frontend stall rate",
	     "stalled-cycles-frontend", "cycles", "frontend cycles idle"),
	RATE("backend-stall-rate", "Backend stall rate",
	     "stalled-cycles-backend", "cycles", "backend cycles idle"),
	RATE("l1-dcache-load-miss-rate", "L1-dcache load miss rate",
	     "L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache loads"),
	RATE("l1-dcache-prefetch-miss-rate", "L1-dcache prefetch miss rate",
	     "L1-dcache-prefetch-misses", "L1-dcache-prefetches", "of all L1-dcache prefetches"),
	RATE("l1-icache-load-miss-rate", "L1-icache load miss rate",
	     "L1-icache-load-misses", "L1-icache-loads", "of all L1-icache loads"),
	RATE("llc-load-miss-rate", "LLC load miss rate", "LLC-load-misses", "LLC-loads", "of all LLC loads"),
	RATE("llc-store-miss-rate", "LLC store miss rate", "LLC-store-misses", "LLC-stores", "of all LLC stores"),
	RATE("dtlb-load-miss-rate", "dTLB load miss rate", "dTLB-load-misses", "dTLB-loads", "of all dTLB loads"),
	RATE("dtlb-store-miss-rate", "dTLB store miss rate",
	     "dTLB-store-misses", "dTLB-stores", "of all dTLB stores"),
	RATE("itlb-load-miss-rate", "iTLB load miss rate", "iTLB-load-misses", "iTLB-loads", "of all iTLB loads"),

	/* The set has four members, so that it fits the counters of any core since Skylake. */
	MPKI("l1d", "L1d", "L1-dcache-load-misses", .set = "mpki"),
	MPKI("l2", "L2", "mem_load_retired.l2_miss", .set = "mpki", .families = CORES_BIG_INTEL),
	MPKI("l2", "L2", "l2_cache_req_stat.ic_dc_miss_in_l2", .set = "mpki", .families = CORES_ZEN),
	/* On Zen, cache-misses are the L2's, and a core sees an L3 miss as a fill from memory. */
	MPKI("llc", "LLC", "cache-misses", .set = "mpki", .families = CORES_INTEL),
	MPKI("llc", "LLC", "ls_any_fills_from_sys.dram_io_all", .set = "mpki", .families = CORES_SINCE_ZEN4),
	MPKI("llc", "LLC", "LLC-load-misses", .set = "mpki", .families = CORE_UNKNOWN),
	MPKI("dtlb", "dTLB", "dTLB-load-misses", .set = "mpki"),
	MPKI("l1i", "L1i", "L1-icache-load-misses"),
	MPKI("itlb", "iTLB", "iTLB-load-misses"),
	MPKI("branch", "Branch", "branch-misses"),

	TOPDOWN(CORE_SKYLAKE, LINUX("skylake/skl-metrics.json"), "(4 * cycles)",
		"uops_retired.retire_slots",
		"max(0, uops_issued.any - uops_retired.retire_slots + 4 * int_misc.recovery_cycles)",
		"idq_uops_not_delivered.core",
		"max(0, 4 * cycles - idq_uops_not_delivered.core - uops_issued.any - 4 * int_misc.recovery_cycles)"),
	TOPDOWN(CORE_ICE_LAKE, "Intel's architectural top-down events", "all_slots",
		"retiring_slots", "max(0, all_slots - retiring_slots - frontend_slots - backend_slots)",
		"frontend_slots", "backend_slots"),
	/* An E-core has no event for all slots, so a hybrid's sums need a formula without one. */
	TOPDOWN(CORE_GOLDEN_COVE | CORE_ATOM,
		"Intel's top-down events; for E-cores, as in Linux, arch/x86/events/intel/core.c",
		"(retiring_slots + bad_spec_slots + frontend_slots + backend_slots)",
		"retiring_slots", "bad_spec_slots", "frontend_slots", "backend_slots"),
	ZEN_TOPDOWN(CORE_ZEN4, LINUX("amdzen4/pipeline.json"), "(6 * cycles)"),
	ZEN_TOPDOWN(CORE_ZEN5, LINUX("amdzen5/pipeline.json"), "(8 * cycles)"),
	{}
};

static bool holds_for(const struct metric *metric, enum core_family family)
{
	return !metric->families || metric->families & family;
}

const struct metric *metric_find_for(const char *name, enum core_family family)
{
	for_each_metric(metric)
		if (names_match(metric->name, name) && holds_for(metric, family))
			return metric;
	return NULL;
}

char *metric_column(const struct metric *metric, unsigned int modes)
{
	return g_strdelimit(g_strconcat(metric->name, modes_suffix(modes), NULL), "-:", '_');
}

static bool choose(struct metric_list *list, struct chosen_metric new, GError **error)
{
	if (new.modes != PMUSAMP_RING_BOTH && !metric_formula(new.metric)->per_mode)
		return fail(error, ERROR_USAGE, "'%s' is of both modes together; leave out the '%s'",
			    new.metric->name, modes_suffix(new.modes));
	for_each_chosen(old, list) {
		if (!names_match(old->metric->name, new.metric->name))
			continue;
		if (strcmp(old->metric->formula, new.metric->formula))
			return fail(error, ERROR_USAGE, "'%s' has two formulas; give one another name",
				    new.metric->name);
		if (old->modes == new.modes) {
			old->optional &= new.optional;
			return true;
		}
	}
	if (list->count == MAX_METRICS)
		return fail(error, ERROR_USAGE, "there may be %d metrics at most; drop '%s' and the rest",
			    MAX_METRICS, new.metric->name);
	list->items[list->count++] = new;
	return true;
}

/* It lasts as long as the process, as the built-in ones do. */
static const struct metric *metric_new(const char *name, const char *formula)
{
	static GSList *all;
	struct metric *metric = g_new(struct metric, 1);

	*metric = (struct metric){ g_intern_string(name), g_intern_string(name), g_intern_string(formula) };
	all = g_slist_prepend(all, metric);
	return metric;
}

static bool parse_definition(struct metric_list *list, char *item, GError **error)
{
	char *formula = item, *name = g_strstrip(strsep(&formula, "="));
	g_autofree char *shown = text_terminal(name), *base = NULL;
	unsigned int modes = PMUSAMP_RING_BOTH;

	if (strchr(name, ':')) {
		base = cut_modes(name, &modes);
		name[strlen(base)] = '\0';
	}
	if (!g_ascii_isalpha(*name) || strlen(name) > MAX_METRIC_NAME ||
	    name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.")])
		return fail(error, ERROR_USAGE,
			    "'%s' cannot name a metric; start with a letter, and use up to %d letters, digits and '_'",
			    shown, MAX_METRIC_NAME);
	if (!formula_parse(g_strstrip(formula), error)) {
		g_prefix_error(error, "in '%s', ", name);
		return false;
	}
	return choose(list, (struct chosen_metric){ metric_new(name, formula), modes }, error);
}

static bool fail_unknown(const char *name, GError **error)
{
	g_autofree char *shown = text_terminal(name), *nearest = NULL;
	struct nearest search = { name };

	for_each_metric(metric) {
		if (names_match(metric->name, name) || (metric->set && names_match(metric->set, name)))
			return fail(error, ERROR_UNAVAILABLE,
				    "there is no formula for '%s' on this CPU; 'pmusamp list --metrics' shows what it has",
				    shown);
		nearest_consider(&search, metric->name);
		if (metric->set)
			nearest_consider(&search, metric->set);
	}
	nearest = nearest_finish(&search);
	if (strpbrk(name, "+*/("))
		return fail(error, ERROR_USAGE, "the formula '%s' needs a name; write NAME=FORMULA", shown);
	if (nearest)
		return fail(error, ERROR_USAGE, "there is no metric '%s'; did you mean %s?", shown, nearest);
	return fail(error, ERROR_USAGE,
		    "there is no metric '%s'; 'pmusamp list --metrics' shows them, and NAME=FORMULA makes one", shown);
}

static bool parse_name(struct metric_list *list, const char *item, enum core_family family,
		       const struct metric_list *known, GError **error)
{
	const struct metric *found;
	unsigned int modes;
	g_autofree char *name = cut_modes(item, &modes);

	for_each_chosen(other, known) {
		/* A user's name may itself end in "_u". */
		bool whole = names_match(other->metric->name, item);

		if (!other->metric->source && (whole || names_match(other->metric->name, name)))
			return choose(list, (struct chosen_metric){ other->metric, whole ? other->modes : modes }, error);
	}
	found = metric_find_for(name, family);
	if (found)
		return choose(list, (struct chosen_metric){ found, modes }, error);
	for_each_metric(metric) {
		if (!metric->set || !names_match(metric->set, name) || !holds_for(metric, family))
			continue;
		found = metric;
		if (!choose(list, (struct chosen_metric){ metric, modes, true }, error))
			return false;
	}
	return found || fail_unknown(name, error);
}

/* Up to the first comma outside parentheses and quotes. */
static size_t item_length(const char *text)
{
	bool quoted = false;
	size_t length;
	int depth = 0;

	for (length = 0; text[length] && (text[length] != ',' || quoted || depth > 0); length++) {
		quoted ^= text[length] == '"';
		if (!quoted)
			depth += (text[length] == '(') - (text[length] == ')');
	}
	return length;
}

bool metrics_parse(struct metric_list *list, const char *text, enum core_family family,
		   const struct metric_list *known, GError **error)
{
	while (*(text += strspn(text, ",+ \t\n"))) {
		size_t length = item_length(text);
		g_autofree char *item = g_strndup(text, length);

		if (!(strchr(item, '=') ? parse_definition(list, item, error) :
					  parse_name(list, item, family, known ?: list, error)))
			return false;
		text += length;
	}
	return true;
}

char **metrics_spell(const struct metric_list *list)
{
	char **words = list->count ? g_new0(char *, list->count + 1) : NULL;

	for (unsigned int i = 0; i < list->count; i++) {
		const struct metric *metric = list->items[i].metric;

		words[i] = g_strconcat(metric->name, modes_suffix(list->items[i].modes),
				       metric->source ? NULL : "=", metric->formula, NULL);
	}
	return words;
}

const struct chosen_metric *metrics_find_member(const struct metric_list *list, const char *set,
						unsigned int modes)
{
	for_each_chosen(chosen, list)
		if (!g_strcmp0(chosen->metric->set, set) && chosen->modes == modes)
			return chosen;
	return NULL;
}
