// SPDX-License-Identifier: GPL-2.0
#include "views/report/dump.h"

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
static void csv_event_heading(GString *text, const struct profile *profile, unsigned int index)
{
	static const char * const suffixes[] = { "", "_u", "_k" };
	const struct tallied_event *event = &profile->events.list[index];
	g_autofree char *stem = g_strdup(profile->info->columns[event->total.a].name);

	if (event->total.sign && g_str_has_suffix(stem, "_u"))
		stem[strlen(stem) - 2] = '\0';
	for (unsigned int ring = 0; ring <= (event->split ? PMUSAMP_RING_KERNEL : 0); ring++) {
		g_autofree char *name = g_strconcat(stem, suffixes[ring], NULL);

		csv_name(text, name);
	}
}

static void csv_event(GString *text, const struct profile *profile, const struct tally *tally,
		      unsigned int index)
{
	const struct tallied_event *event = &profile->events.list[index];
	u64 count;

	for (unsigned int ring = 0; ring <= (event->split ? PMUSAMP_RING_KERNEL : 0); ring++) {
		if (tally_read(&profile->events, tally, index, ring ?: event->modes, &count))
			g_string_append_printf(text, "%" PRIu64, count);
		g_string_append_c(text, ',');
	}
}

GPtrArray *dump_csv(const struct profile *profile, const struct query *query,
		    const GPtrArray *lines)
{
	GPtrArray *out = g_ptr_array_new_with_free_func(g_free);
	bool children = lines_have_children(profile, query) && !query->by_self;
	unsigned int modes = profile_ipc_modes(profile);
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < query->sort.count; i++)
		csv_name(text, key_label(query->sort.keys[i]));
	g_string_append(text, children ? "share,children,samples," : "share,samples,");
	for (unsigned int i = 0; i < profile->events.count; i++)
		csv_event_heading(text, profile, i);
	g_string_append(text, modes == PMUSAMP_RING_USER ? "ipc_u" : "ipc");
	g_ptr_array_add(out, g_string_free(text, false));

	for (unsigned int n = 0; n < lines->len; n++) {
		const struct line *line = lines->pdata[n];

		text = g_string_new(NULL);
		for (unsigned int i = 0; i < query->sort.count; i++) {
			g_autofree char *name = place_text(&line->place, query->sort.keys[i]);

			csv_name(text, name);
		}
		csv_real(text, tally_share(line->self, profile->total, query->event));
		if (children)
			csv_real(text, tally_share(line->children, profile->total, query->event));
		g_string_append_printf(text, "%" PRIu64 ",", line->self->samples);
		for (unsigned int i = 0; i < profile->events.count; i++)
			csv_event(text, profile, line->self, i);
		csv_real(text, modes ? tally_ipc(&profile->events, line->self, modes) : NAN);
		g_ptr_array_add(out, g_string_free(g_string_truncate(text, text->len - 1), false));
	}
	return out;
}

static char *frame_text(const struct query *query, const struct line *line)
{
	const struct place *place = &line->place;

	if (!place->symbol)
		return line_root_text(query, line);
	/* A graph of nothing but "[unknown]" would say less than the libraries do. */
	if (!strcmp(place->symbol, SYMBOL_UNKNOWN))
		return g_strdup_printf(*place->dso == '[' ? "%s" : "[%s]", place->dso);
	return g_strdup(place->symbol);
}

GPtrArray *dump_folded(const struct query *query, const GPtrArray *lines)
{
	GPtrArray *out = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line *line = lines->pdata[i];
		u64 count = tally_count(line->self, query->event);
		GString *text;

		if (!count)
			continue;
		text = g_string_new(NULL);
		for (; line; line = line->parent) {
			g_autofree char *bytes = frame_text(query, line);
			g_autofree char *name = text_terminal(bytes);

			/* The format has no way to quote its separator. */
			g_string_prepend(text, g_strdelimit(name, ";", ':'));
			if (line->parent)
				g_string_prepend_c(text, ';');
		}
		g_string_append_printf(text, " %" PRIu64, count);
		g_ptr_array_add(out, g_string_free(text, false));
	}
	return out;
}
