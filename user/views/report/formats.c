// SPDX-License-Identifier: GPL-2.0
#include "views/report/formats.h"

#include <math.h>

#include "util/text.h"

static void csv_name(GString *text, const char *bytes)
{
	g_autofree char *cell = text_csv(bytes);

	g_string_append_printf(text, "%s,", cell);
}

static void csv_real(GString *text, double value)
{
	if (!isnan(value))
		g_string_append_printf(text, "%.4f", value);
	g_string_append_c(text, ',');
}

/* The headings are those of the rows, so "cycles_u" has "cycles" for its whole. */
static void csv_event_heading(GString *text, const struct capture_info *info,
			      const struct profile_event *event)
{
	const struct term *total = &event->terms[event->modes];
	g_autofree char *stem = g_strdup(info->columns[total->a].name);
	g_autofree char *user = NULL, *kernel = NULL;

	if (total->sign && g_str_has_suffix(stem, "_u"))
		stem[strlen(stem) - 2] = '\0';
	csv_name(text, stem);
	if (!event->split)
		return;
	user = g_strconcat(stem, "_u", NULL);
	kernel = g_strconcat(stem, "_k", NULL);
	csv_name(text, user);
	csv_name(text, kernel);
}

static void csv_count(GString *text, const struct counts *counts, const struct profile_event *event,
		      unsigned int modes)
{
	u64 count;

	if (counts_read(counts, event, modes, &count))
		g_string_append_printf(text, "%" PRIu64, count);
	g_string_append_c(text, ',');
}

/* Scripts count on a column for IPC, so without one there is an empty one. */
static bool has_ipc(const struct profile *profile)
{
	return ratios_find(profile->ratios, "ipc") || ratios_find(profile->ratios, "ipc_u");
}

static void csv_ratio(GString *text, const struct counts *counts, const struct ratio *ratio)
{
	double value = counts_ratio(counts, ratio);
	char cell[RATIO_TEXT_SIZE];

	if (isnan(value) || ratio->metric == metric_find("ipc")) {
		csv_real(text, value);
		return;
	}
	ratio_format(cell, value);
	g_string_append_printf(text, "%s,", cell);
}

static void csv_line(GString *out, const struct profile *profile, const struct query *query,
		     const struct line *line, bool children)
{
	for (unsigned int i = 0; i < query->sort.count; i++) {
		g_autofree char *name = place_text(&line->place, query->sort.keys[i]);

		csv_name(out, name);
	}
	csv_real(out, query_share(profile, query, line->self));
	if (children)
		csv_real(out, query_share(profile, query, line->children));
	g_string_append_printf(out, "%" PRIu64 ",", line->self->samples);
	for (unsigned int i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.list[i];

		csv_count(out, line->self, event, event->modes);
		if (event->split) {
			csv_count(out, line->self, event, PMUSAMP_RING_USER);
			csv_count(out, line->self, event, PMUSAMP_RING_KERNEL);
		}
	}
	if (!has_ipc(profile))
		csv_real(out, NAN);
	for_each_ratio(ratio, profile->ratios)
		csv_ratio(out, line->self, ratio);
	out->str[out->len - 1] = '\n';
}

void report_csv(const struct profile *profile, const struct query *query, GString *out)
{
	bool children = lines_have_children(profile, query) && !query->by_self;
	g_autoptr(GPtrArray) lines = lines_new(profile, query);

	for (unsigned int i = 0; i < query->sort.count; i++)
		csv_name(out, key_label(query->sort.keys[i]));
	g_string_append(out, children ? "share,children,samples," : "share,samples,");
	for (unsigned int i = 0; i < profile->events.count; i++)
		csv_event_heading(out, profile->info, &profile->events.list[i]);
	if (!has_ipc(profile))
		csv_name(out, "ipc");
	for_each_ratio(ratio, profile->ratios)
		csv_name(out, ratio->name);
	out->str[out->len - 1] = '\n';
	for (unsigned int i = 0; i < lines->len; i++)
		csv_line(out, profile, query, lines->pdata[i], children);
}

static char *frame_text(const struct query *query, const struct line *line)
{
	const struct place *place = &line->place;

	if (!place->symbol)
		return line_root_text(query, line);
	/* A graph of nothing but "[unknown]" would say less than the libraries do. */
	if (symbol_is_nameless(place->symbol))
		return g_strdup_printf(*place->dso == '[' ? "%s" : "[%s]", place->dso);
	return g_strdup(place->symbol);
}

void report_folded(const struct profile *profile, const struct query *query, GString *out)
{
	g_autoptr(GPtrArray) lines = NULL;
	struct query tree = *query;

	tree.tree = true;
	tree.no_addresses = true;
	lines = lines_new(profile, &tree);
	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line *line = lines->pdata[i];
		u64 count = counts_total(line->self, query_event(profile, query));
		size_t start = out->len;

		if (!count)
			continue;
		for (; line; line = line->parent) {
			g_autofree char *bytes = frame_text(query, line);
			g_autofree char *name = text_terminal(bytes);

			/* The format has no way to quote its separator. */
			g_string_insert(out, start, g_strdelimit(name, ";", ':'));
			if (line->parent)
				g_string_insert_c(out, start, ';');
		}
		g_string_append_printf(out, " %" PRIu64 "\n", count);
	}
}
