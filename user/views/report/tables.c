// SPDX-License-Identifier: GPL-2.0
#include "views/report/tables.h"

#include <math.h>

#include "util/text.h"
#include "util/units.h"
#include "views/table.h"

/* A printed call tree stops at this percentage, unless the query has a limit of its own. */
#define TREE_LIMIT 0.5

static void add_number_column(struct table *table, const char *heading)
{
	table_add_column(table, heading, ALIGN_RIGHT, 0);
}

static char *ratio_heading(const struct ratio *ratio)
{
	bool ipc = ratio->metric == metric_find("ipc");

	return g_strconcat(ipc ? ratio->metric->label : ratio->metric->name, modes_suffix(ratio->modes), NULL);
}

static struct formatted ratio_text(const struct counts *counts, const struct ratio *ratio)
{
	return ratio_round(counts_ratio(counts, ratio), ratio->metric->percent);
}

static void put_ratio(struct table *table, const struct counts *counts, const struct ratio *ratio)
{
	table_put(table, ratio && !isnan(counts_ratio(counts, ratio)) ? ratio_text(counts, ratio).text : NULL);
}

/* A time has no space before its unit, so that it is one word like any other number. */
static struct formatted rounded(const struct profile_event *event, u64 count)
{
	struct formatted number = counts_ns(event->label) ? format_duration(count) : format_rounded(count);
	char *space = strchr(number.text, ' ');

	if (space)
		memmove(space, space + 1, strlen(space));
	return number;
}

static void put_count(struct table *table, const struct counts *counts,
		      const struct profile_event *event, unsigned int modes, bool exact)
{
	u64 count;

	if (counts_read(counts, event, modes, &count))
		table_put(table, exact ? format_count(count).text : rounded(event, count).text);
	else
		table_put(table, NULL);
}

static void put_mode_share(struct table *table, const struct counts *counts,
			   const struct profile_event *event, unsigned int mode)
{
	table_put_real(table, event->split ? counts_share(counts, counts, event, mode) : NAN, 1, "%");
}

static void add_total_ratio(struct table *table, const struct profile *profile, const struct ratio *ratio,
			    bool by_mode)
{
	g_autofree char *heading = ratio_heading(ratio);
	struct ratio part;

	table_add_line(table);
	put_ratio(table, profile->total, ratio);
	for (unsigned int mode = PMUSAMP_RING_USER; by_mode && mode <= PMUSAMP_RING_KERNEL; mode++) {
		put_ratio(table, profile->total,
			  mode & ratio->modes && ratio_find(profile->info, ratio->metric, mode, &part) ? &part : NULL);
		table_put(table, NULL);
	}
	table_put(table, heading);
}

static void print_totals(const struct profile *profile, GString *out)
{
	const struct profile_event *first = profile->events.list, *end = first + profile->events.count;
	OWNED(table) *table = table_new(0);
	bool by_mode = false;

	for (const struct profile_event *event = first; event < end; event++)
		by_mode |= event->split;
	add_number_column(table, "total");
	for (unsigned int mode = PMUSAMP_RING_USER; by_mode && mode <= PMUSAMP_RING_KERNEL; mode++) {
		add_number_column(table, mode == PMUSAMP_RING_USER ? "user" : "kernel");
		add_number_column(table, NULL);
	}
	table_add_column(table, "event", ALIGN_LEFT, 0);

	for (const struct profile_event *event = first; event < end; event++) {
		table_add_line(table);
		put_count(table, profile->total, event, event->modes, true);
		for (unsigned int mode = PMUSAMP_RING_USER; by_mode && mode <= PMUSAMP_RING_KERNEL; mode++) {
			put_count(table, profile->total, event, mode, true);
			put_mode_share(table, profile->total, event, mode);
		}
		table_putf(table, "%s%s", event->label, counts_ns(event->label) ? " (ns)" : "");
	}
	for_each_ratio(ratio, profile->ratios)
		add_total_ratio(table, profile, ratio, by_mode);
	table_print(table, out);
}

/* Names the columns in which a function has counts of the code that ran before it. */
static void print_blurred(const struct profile *profile, GString *out)
{
	const struct profile_event *first = profile->events.list, *end = first + profile->events.count;
	g_autoptr(GString) names = g_string_new(NULL);
	g_autofree char *text = NULL;

	for (const struct profile_event *event = first; event < end; event++) {
		if (!trigger_follows(profile->info, event))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "", event->label);
	}
	if (!names->len)
		return;
	for_each_ratio(ratio, profile->ratios) {
		g_autofree char *heading = ratio_heading(ratio);

		g_string_append_printf(names, ", %s", heading);
	}
	text = text_terminal(names->str);
	g_string_append_printf(out, "#\n# Not the trigger, so blurred for code that runs less than a period at a time: %s\n",
			       text);
}

static void print_header(const struct profile *profile, const struct query *query, GString *out)
{
	const struct capture_info *info = profile->info;
	g_autofree char *bytes = info->command ? g_strjoinv(" ", info->command) : NULL;
	g_autofree char *command = text_terminal(bytes);
	g_autoptr(GString) totals = g_string_new(NULL);

	g_string_append_printf(out, "# %s samples%s%s, from the %s source%s\n#\n",
			       format_count(profile->total->samples).text, bytes ? " during " : "",
			       command, info->source,
			       profile->flags & ROW_RAW ? "; the sampler's own work is counted too" : "");
	print_totals(profile, totals);
	for (char *rest = totals->str; *rest;)
		g_string_append_printf(out, "# %s\n", strsep(&rest, "\n"));
	if (query->sort.set & (CODE_KEYS | KEY_BIT(KEY_ENTRY) | ACCESS_KEYS))
		print_blurred(profile, out);
	g_string_append_c(out, '\n');
}

char *report_headline(const struct profile *profile, const struct query *query)
{
	const struct profile_event *event = query_event(profile, query);
	double kernel = counts_share(profile->total, profile->total, event, PMUSAMP_RING_KERNEL);
	g_autoptr(GString) text = g_string_new(NULL);
	u64 count;

	g_string_printf(text, "%s samples", format_count(profile->total->samples).text);
	if (profile->dropped)
		g_string_append_printf(text, " (%s rows lost)", format_count(profile->dropped).text);
	if (counts_read(profile->total, event, event->modes, &count))
		g_string_append_printf(text, ", %s %s", rounded(event, count).text, event->label);
	if (query_is_blurred(profile, query))
		g_string_append(text, " (blurred)");
	if (event->split && !isnan(kernel))
		g_string_append_printf(text, ", %.1f%% in the kernel", kernel);
	for_each_ratio(ratio, profile->ratios) {
		g_autofree char *heading = ratio_heading(ratio);

		if (!isnan(counts_ratio(profile->total, ratio)))
			g_string_append_printf(text, ", %s %s", heading, ratio_text(profile->total, ratio).text);
	}
	return text_terminal(text->str);
}

/* What the table of a profile has columns for. */
struct columns {
	const struct profile *profile;
	const struct query *query;
	const struct report_style *style;
	bool children;
	unsigned int nr_events;
	const struct profile_event *events[MAX_EVENTS];	/* first, the one that ranks the lines */
};

static void add_columns(struct table *table, const struct columns *columns)
{
	const struct query *query = columns->query;

	if (columns->children)
		add_number_column(table, "children");
	add_number_column(table, columns->children ? "self" : "share");
	if (columns->style->samples)
		add_number_column(table, "samples");
	for (unsigned int i = 0; i < columns->nr_events; i++) {
		add_number_column(table, columns->events[i]->label);
		if (columns->events[i]->split) {
			add_number_column(table, "user");
			add_number_column(table, "kernel");
		}
	}
	for_each_ratio(ratio, columns->profile->ratios) {
		g_autofree char *heading = ratio_heading(ratio);

		add_number_column(table, heading);
	}
	if (query->tree)
		table_add_column(table, query->callers ? "callers" : "calls", ALIGN_LEFT, 0);
	for (unsigned int i = 0; i < query->sort.count && !query->tree; i++)
		table_add_column(table, key_label(query->sort.keys[i]), ALIGN_NAMES, 0);
}

static void put_names(struct table *table, const struct query *query, const struct line *line)
{
	g_autofree char *root = query->tree && !line->place.symbol ? line_root_text(query, line) : NULL;

	if (root)
		table_put(table, root);
	else if (query->tree)
		table_putf(table, "%*s%s  %s", (int)line->depth * 2, "", line->place.symbol,
			   line->place.dso);
	for (unsigned int i = 0; i < query->sort.count && !query->tree; i++) {
		g_autofree char *name = place_text(&line->place, query->sort.keys[i]);

		table_put(table, name);
	}
}

static void add_line(struct table *table, const struct columns *columns, const struct line *line)
{
	const struct counts *counts = columns->children ? line->children : line->self;
	const struct profile *profile = columns->profile;

	table_add_line(table);
	if (columns->children)
		table_put_real(table, query_share(profile, columns->query, counts), 2, "%");
	table_put_real(table, query_share(profile, columns->query, line->self), 2, "%");
	if (columns->style->samples)
		table_put(table, format_count(counts->samples).text);
	for (unsigned int i = 0; i < columns->nr_events; i++) {
		const struct profile_event *event = columns->events[i];

		put_count(table, counts, event, event->modes, columns->style->exact);
		if (event->split) {
			put_mode_share(table, counts, event, PMUSAMP_RING_USER);
			put_mode_share(table, counts, event, PMUSAMP_RING_KERNEL);
		}
	}
	for_each_ratio(ratio, profile->ratios)
		put_ratio(table, counts, ratio);
	put_names(table, columns->query, line);
}

void report_table(const struct profile *profile, const struct query *query, const GPtrArray *lines,
		  const struct report_style *style, GString *out)
{
	OWNED(table) *table = table_new(0);
	struct columns columns = {
		.profile = profile,
		.query = query,
		.style = style,
		.children = query->tree || (lines_have_children(profile, query) && !query->by_self),
		.nr_events = 1,
		.events = { query_event(profile, query) },
	};

	for (unsigned int i = 0; i < profile->events.count && !style->narrow; i++) {
		if (i != query->event)
			columns.events[columns.nr_events++] = &profile->events.list[i];
	}
	add_columns(table, &columns);
	for (unsigned int i = 0; i < lines->len; i++)
		add_line(table, &columns, lines->pdata[i]);
	table_print(table, out);
}

/* For each function in turn, the tree of what calls it. */
static GPtrArray *callers_of_each(const struct profile *profile, const struct query *query)
{
	struct query list = { .by_self = query->by_self, .event = query->event, .limit = query->limit };
	g_autoptr(GPtrArray) functions = NULL;
	GPtrArray *lines = NULL;

	sort_add(&list.sort, KEY_DSO);
	sort_add(&list.sort, KEY_SYMBOL);
	functions = lines_new(profile, &list);
	for_each_pointer(const struct line, function, functions) {
		struct query tree = *query;

		tree.fixed = CODE_KEYS;
		tree.within = function->place;
		if (lines)
			g_ptr_array_extend_and_steal(lines, lines_new(profile, &tree));
		else
			lines = lines_new(profile, &tree);
	}
	return lines ?: g_ptr_array_new();
}

static void print_tree(const struct profile *profile, struct query query, struct report_style style,
		       GString *out)
{
	g_autoptr(GPtrArray) lines = NULL;

	query.tree = true;
	query.callers = style.from_callees;
	query.limit = style.has_tree_limit ? style.tree_limit : query.limit ?: TREE_LIMIT;
	style.narrow = true;
	lines = query.callers ? callers_of_each(profile, &query) : lines_new(profile, &query);
	g_string_append_printf(out, "\n# %s, down to %g%%\n\n",
			       query.callers ? "Each function's callers" : "The call tree", query.limit);
	report_table(profile, &query, lines, &style, out);
}

void report_print(const struct profile *profile, const struct query *query,
		  const struct report_style *style, GString *out)
{
	g_autoptr(GPtrArray) lines = lines_new(profile, query);

	print_header(profile, query, out);
	report_table(profile, query, lines, style, out);
	if (profile->stacks && !style->no_tree)
		print_tree(profile, *query, *style, out);
}
