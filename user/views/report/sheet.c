// SPDX-License-Identifier: GPL-2.0
#include "views/report/sheet.h"

#include <math.h>

#include "util/text.h"
#include "util/units.h"

#define WIDEST_NAME 48		/* a longer one pushes only its own line out */

/* Cells are put row by row. The first row is the heading, and sets the columns. */
struct grid {
	GPtrArray *cells;
	unsigned int nr_columns;
	unsigned int first_name;	/* columns before it hold numbers */
};

static struct grid grid_new(void)
{
	return (struct grid){ g_ptr_array_new_with_free_func(g_free) };
}

static void put(struct grid *grid, char *cell)
{
	g_ptr_array_add(grid->cells, cell);
}

static void put_name(struct grid *grid, const char *bytes)
{
	put(grid, text_terminal(bytes));
}

static void put_real(struct grid *grid, double value, int decimals, const char *unit)
{
	put(grid, isnan(value) ? g_strdup("") : g_strdup_printf("%.*f%s", decimals, value, unit));
}

static void put_count(struct grid *grid, bool counted, u64 count, bool exact)
{
	put(grid, g_strdup(!counted ? "" : exact ? format_count(count).text :
						   format_rounded(count).text));
}

/* Lines up the cells, and frees them. */
static GPtrArray *grid_finish(struct grid *grid)
{
	g_autofree unsigned int *widths = g_new0(unsigned int, grid->nr_columns);
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) cells = grid->cells;
	g_autoptr(GString) line = g_string_new(NULL);

	for (unsigned int i = 0; i < cells->len; i++) {
		unsigned int width = text_width(cells->pdata[i]), column = i % grid->nr_columns;

		widths[column] = MAX(widths[column], MIN(width, WIDEST_NAME));
	}
	for (unsigned int i = 0; i < cells->len; i++) {
		unsigned int width = text_width(cells->pdata[i]), column = i % grid->nr_columns;
		int room = widths[column] - MIN(width, widths[column]);
		bool number = column < grid->first_name;

		g_string_append_printf(line, "%*s%s%*s  ", number ? room : 0, "",
				       (char *)cells->pdata[i], number ? 0 : room, "");
		if (column + 1 == grid->nr_columns) {
			g_ptr_array_add(lines, g_strchomp(g_strdup(line->str)));
			g_string_truncate(line, 0);
		}
	}
	return lines;
}

static const char *ipc_label(unsigned int modes)
{
	return modes == PMUSAMP_RING_USER ? "IPC:u" : "IPC";
}

GPtrArray *sheet_totals(const struct profile *profile)
{
	const struct tallied_events *events = &profile->events;
	const struct tally *total = profile->total;
	unsigned int modes = profile_ipc_modes(profile), last_ring = 0;
	struct grid grid = grid_new();

	for (unsigned int i = 0; i < events->count; i++)
		last_ring = events->list[i].split ? PMUSAMP_RING_KERNEL : last_ring;
	put_name(&grid, "total");
	for (unsigned int ring = PMUSAMP_RING_USER; ring <= last_ring; ring++) {
		put_name(&grid, ring == PMUSAMP_RING_USER ? "user" : "kernel");
		put_name(&grid, "");
	}
	grid.first_name = grid.cells->len;
	put_name(&grid, "event");
	grid.nr_columns = grid.cells->len;

	for (unsigned int i = 0; i < events->count; i++) {
		put_count(&grid, total->counted >> i & 1, tally_count(total, i), true);
		for (unsigned int ring = PMUSAMP_RING_USER; ring <= last_ring; ring++) {
			u64 count;
			bool counted = tally_read(events, total, i, ring, &count);

			put_count(&grid, counted, count, true);
			put_real(&grid, tally_ring_share(events, total, i, ring), 1, "%");
		}
		put_name(&grid, events->list[i].label);
	}
	if (modes) {
		put_real(&grid, tally_ipc(events, total, modes), 2, "");
		for (unsigned int ring = PMUSAMP_RING_USER; ring <= last_ring; ring++) {
			put_real(&grid, tally_ipc(events, total, ring), 2, "");
			put_name(&grid, "");
		}
		put_name(&grid, ipc_label(modes));
	}
	return grid_finish(&grid);
}

char *sheet_headline(const struct profile *profile, unsigned int event)
{
	const struct tallied_events *events = &profile->events;
	double kernel = tally_ring_share(events, profile->total, event, PMUSAMP_RING_KERNEL);
	g_autofree char *label = text_terminal(events->list[event].label);
	unsigned int modes = profile_ipc_modes(profile);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s samples", format_count(profile->total->samples).text);
	if (profile->dropped)
		g_string_append_printf(text, " (%s rows lost)", format_count(profile->dropped).text);
	if (profile->total->counted >> event & 1)
		g_string_append_printf(text, ", %s %s",
				       format_rounded(tally_count(profile->total, event)).text, label);
	if (!isnan(kernel))
		g_string_append_printf(text, ", %.1f%% in the kernel", kernel);
	if (modes)
		g_string_append_printf(text, ", %s %.2f", ipc_label(modes),
				       tally_ipc(events, profile->total, modes));
	return g_string_free(text, false);
}

struct table {
	struct grid grid;
	const struct profile *profile;
	const struct query *query;
	const struct sheet_style *style;
	bool children;
	unsigned int ipc_modes;
	unsigned int nr_events;
	unsigned int events[MAX_EVENTS];	/* the one that ranks the lines comes first */
};

static void put_heading(struct table *table)
{
	struct grid *grid = &table->grid;

	if (table->children)
		put_name(grid, "children");
	put_name(grid, table->children ? "self" : "share");
	if (table->style->samples)
		put_name(grid, "samples");
	for (unsigned int i = 0; i < table->nr_events; i++) {
		const struct tallied_event *event = &table->profile->events.list[table->events[i]];

		put_name(grid, event->label);
		if (event->split) {
			put_name(grid, "user");
			put_name(grid, "kernel");
		}
	}
	if (table->ipc_modes)
		put_name(grid, ipc_label(table->ipc_modes));

	grid->first_name = grid->cells->len;
	if (table->query->tree)
		put_name(grid, "calls");
	for (unsigned int i = 0; i < table->query->sort.count && !table->query->tree; i++)
		put_name(grid, key_label(table->query->sort.keys[i]));
	grid->nr_columns = grid->cells->len;
}

static char *branch_text(const struct query *query, const struct line *line)
{
	if (!line->place.symbol)
		return line_root_text(query, line);
	return g_strdup_printf("%*s%s  %s", (int)line->depth * 2, "", line->place.symbol,
			       line->place.dso);
}

static void put_line(struct table *table, const struct line *line)
{
	const struct tallied_events *events = &table->profile->events;
	const struct tally *tally = table->children ? line->children : line->self;
	const struct query *query = table->query;
	struct grid *grid = &table->grid;

	if (table->children)
		put_real(grid, tally_share(tally, table->profile->total, query->event), 2, "%");
	put_real(grid, tally_share(line->self, table->profile->total, query->event), 2, "%");
	if (table->style->samples)
		put_count(grid, true, tally->samples, true);
	for (unsigned int i = 0; i < table->nr_events; i++) {
		unsigned int event = table->events[i];

		put_count(grid, tally->counted >> event & 1, tally_count(tally, event),
			  table->style->exact);
		for (unsigned int ring = PMUSAMP_RING_USER;
		     ring <= PMUSAMP_RING_KERNEL && events->list[event].split; ring++)
			put_real(grid, tally_ring_share(events, tally, event, ring), 1, "%");
	}
	if (table->ipc_modes)
		put_real(grid, tally_ipc(events, tally, table->ipc_modes), 2, "");

	for (unsigned int i = 0; i < grid->nr_columns - grid->first_name; i++) {
		g_autofree char *name = query->tree ? branch_text(query, line) :
						      place_text(&line->place, query->sort.keys[i]);

		put_name(grid, name);
	}
}

GPtrArray *sheet_table(const struct profile *profile, const struct query *query,
		       const GPtrArray *lines, const struct sheet_style *style)
{
	struct table table = {
		.grid = grid_new(),
		.profile = profile,
		.query = query,
		.style = style,
		.children = query->tree || (lines_have_children(profile, query) && !query->by_self),
		.ipc_modes = profile_ipc_modes(profile),
		.nr_events = 1,
		.events = { query->event },
	};

	for (unsigned int i = 0; i < profile->events.count && !style->narrow; i++) {
		if (i != query->event)
			table.events[table.nr_events++] = i;
	}
	put_heading(&table);
	for (unsigned int i = 0; i < lines->len; i++)
		put_line(&table, lines->pdata[i]);
	return grid_finish(&table.grid);
}
