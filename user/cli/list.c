// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdlib.h>

#include "capture/perf/probe.h"
#include "cli/cli.h"
#include "events/request.h"
#include "views/table.h"

#define NAME_WIDTH 37
#define METRIC_WIDTH 24

static const struct family {
	const char *keywords;	/* each between spaces */
	const char *title;
} families[NR_FAMILIES] = {
	[FAMILY_GENERIC] = { " hardware hw ", "Hardware events, by the kernel's generic names" },
	[FAMILY_CACHE] = { " cache hwcache ", "Cache events, by the kernel's generic names" },
	[FAMILY_ALIAS] = { " pmu ", "Events that the kernel's driver names" },
	[FAMILY_VENDOR] = { " vendor ", "The vendor's events, from libpfm4 and perf" },
	[FAMILY_SOFTWARE] = { " software sw ", "Software events" },
	[FAMILY_TRACEPOINT] = { " tracepoint tracepoints ", "Tracepoints" },
};

struct listing {
	GPtrArray *patterns;
	bool names_only;
	bool metrics;
	enum event_family family;
	struct table *table;	/* of that family */
	unsigned int total;
	GHashTable *seen;	/* libpfm4's tables overlap, and perf's with them */
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct listing *listing = state->input;

	if (key == 'n')
		listing->names_only = true;
	else if (key == 'M')
		listing->metrics = true;
	else if (key == ARGP_KEY_ARG)
		g_ptr_array_add(listing->patterns, g_strstrip(g_ascii_strdown(arg, -1)));
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	(const struct argp_option[]){
		{ "names", 'n', NULL, 0, "Print the names alone, one a line" },
		{ "metrics", 'M', NULL, 0, "Show the metrics and their formulas, not the events" },
		{},
	},
	parse_option,
	"[PATTERN...]",
	"Show the events that this machine can count.\v"
	"A PATTERN is a part of a name or of its description, a name with wildcards, or one of the "
	"kinds hardware, cache, pmu, vendor, software and tracepoint. Any event takes :u or :k, "
	"and a code from the vendor's manual can be given as r2d4 or cpu/event=0xd4,umask=0x2/.\n\n"
	"Examples:\n"
	"  pmusamp list branch\n"
	"  pmusamp list software\n"
	"  pmusamp list --metrics\n"
	"  sudo pmusamp list 'sched:*'",
};

static bool names_family(const char *pattern, enum event_family family)
{
	g_autofree char *word = g_strconcat(" ", pattern, " ", NULL);

	return strstr(families[family].keywords, word);
}

static bool matches(const struct listing *listing, const char *name, const char *description)
{
	for_each_pointer(const char, pattern, listing->patterns) {
		bool keyword = false;

		for (enum event_family family = 0; family < NR_FAMILIES; family++)
			keyword |= names_family(pattern, family);
		/* Who asks for "cache" wants cache-misses too. */
		if (keyword ? names_family(pattern, listing->family) ||
				      (names_family(pattern, FAMILY_CACHE) && strstr(name, "cache")) :
			      strcasestr(name, pattern) || strcasestr(description, pattern) ||
				      !fnmatch(pattern, name, FNM_CASEFOLD))
			return true;
	}
	return !listing->patterns->len;
}

/* "", or which core types of a hybrid have the event; NULL if none has. */
static char *where(const char *name)
{
	g_autoptr(GArray) events = events_new();
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned int found = 0;

	if (!events_parse(events, name, NULL))
		return NULL;
	probe_events(events);
	for (unsigned int i = 0; i < nr_core_types(); i++)
		if (g_array_index(events, struct event, 0).encodings[i].present)
			g_string_append_printf(text, "%s%s", found++ ? ", " : "", core_type(i)->name);
	if (!found)
		return NULL;
	return found == nr_core_types() ? g_strdup("") : g_strdup_printf(" [%s only]", text->str);
}

/* A core type may lack a generic event, and on a hybrid CPU one of the vendor's. */
static bool may_be_absent(enum event_family family)
{
	return family <= FAMILY_CACHE || (family == FAMILY_VENDOR && nr_core_types() > 1);
}

static void add_event(const char *name, const char *description, void *data)
{
	struct listing *listing = data;
	g_autofree char *note = NULL;

	if (!matches(listing, name, description) || !g_hash_table_add(listing->seen, g_strdup(name)))
		return;
	note = may_be_absent(listing->family) ? where(name) : g_strdup("");
	if (!note)
		return;
	listing->total++;
	table_add_line(listing->table);
	table_put(listing->table, name);
	if (!listing->names_only)
		table_putf(listing->table, "%s%s", description, note);
}

static void list_family(struct listing *listing, GString *out)
{
	OWNED(table) *table = table_new(listing->names_only ? 0 : 2);
	unsigned int before = listing->total;

	table_add_column(table, NULL, ALIGN_NAMES, NAME_WIDTH);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	listing->table = table;
	events_each(listing->family, add_event, listing);
	listing->table = NULL;
	if (!listing->names_only && listing->total > before)
		g_string_append_printf(out, "%s%s:\n", before ? "\n" : "", families[listing->family].title);
	table_print(table, out);
}

static bool can_give(const struct metric *metric)
{
	OWNED(request) *request = request_new();

	return metric_find_for(metric->name, core_family()) == metric &&
	       request_add_metrics(request, metric->name, probe_events, NULL);
}

static bool metric_matches(const struct listing *listing, const struct metric *metric)
{
	for_each_pointer(const char, pattern, listing->patterns)
		if (strcasestr(metric->name, pattern) || strcasestr(metric->formula, pattern) ||
		    !fnmatch(pattern, metric->name, 0) || !g_strcmp0(metric->set, pattern))
			return true;
	return !listing->patterns->len;
}

/* Those of one @set, or for NULL those of none. */
static void list_metric_set(struct listing *listing, const char *set, GString *out)
{
	OWNED(table) *table = table_new(listing->names_only ? 0 : 2);
	const char *source = NULL;

	table_add_column(table, NULL, ALIGN_LEFT, METRIC_WIDTH);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	for_each_metric(metric) {
		if (g_strcmp0(metric->set, set) || !metric_matches(listing, metric) || !can_give(metric))
			continue;
		source = metric->source;
		table_add_line(table);
		table_put(table, metric->name);
		if (!listing->names_only)
			table_put(table, metric->formula);
	}
	if (!source)
		return;
	if (!listing->names_only)
		g_string_append_printf(out, "%s%s%s (%s):\n", listing->total ? "\n" : "", set ? "The set " : "Metrics",
				       set ?: "", source);
	else if (set)
		g_string_append_printf(out, "%s\n", set);
	table_print(table, out);
	listing->total++;
}

static int list_metrics(struct listing *listing)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	list_metric_set(listing, NULL, text);
	for_each_metric(metric)
		if (metric->set && g_hash_table_add(listing->seen, g_strdup(metric->set)))
			list_metric_set(listing, metric->set, text);
	if (!cli_print(text, &error))
		return cli_fail(error);
	if (!listing->total)
		notice("no metric of this CPU matches; 'pmusamp list --metrics' shows them all");
	if (!listing->names_only && !pmu_present())
		notice("most metrics need a PMU, and this machine has none, as is usual in a virtual machine");
	return listing->total ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void explain_vendor_names(void)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *origin = vendor_names_origin(&error);

	if (!origin)
		notice("the vendor's own names are missing: %s", error->message);
}

int cmd_list(int argc, char **argv)
{
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct listing listing = { .patterns = patterns, .seen = seen };
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	bool explain;

	argp_parse(&argp, argc, argv, 0, NULL, &listing);
	if (listing.metrics)
		return list_metrics(&listing);
	for (listing.family = pmu_present() ? 0 : FAMILY_SOFTWARE; listing.family < NR_FAMILIES;
	     listing.family++)
		list_family(&listing, text);
	if (!cli_print(text, &error))
		return cli_fail(error);

	if (!listing.total)
		notice("no event matches '%s'; 'pmusamp list' shows them all", (char *)patterns->pdata[0]);
	explain = !listing.names_only && (!patterns->len || !listing.total);
	if (explain && !pmu_present())
		notice("there are no hardware events: this machine has no PMU, as is usual in a virtual machine");
	else if (explain)
		explain_vendor_names();
	if (explain && !tracepoints_visible())
		notice("to see tracepoints too, %s", tracepoints_advice());
	return listing.total ? EXIT_SUCCESS : EXIT_FAILURE;
}
