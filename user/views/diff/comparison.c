// SPDX-License-Identifier: GPL-2.0
#include "views/diff/comparison.h"

#include "util/text.h"
#include "util/units.h"

static const char * const mark_words[] = {
	[1 << MARK_LOST] = "lost",
	[1 << MARK_THROTTLED] = "throttled",
	[1 << MARK_LOST | 1 << MARK_THROTTLED] = "lost+throttled",
};

static struct formatted format_change(u64 a, u64 b)
{
	struct formatted change;

	g_snprintf(change.text, sizeof(change.text), "%s%s", b > a ? "+" : b < a ? "-" : "",
		   format_count(MAX(a, b) - MIN(a, b)).text);
	return change;
}

static struct formatted format_percent(u64 a, u64 b)
{
	struct formatted percent = {};

	if (a)
		g_snprintf(percent.text, sizeof(percent.text), "%+.1f%%", 100 * ((double)b - a) / a);
	return percent;
}

static void put_total(GString *text, const char *label, u64 a, u64 b)
{
	g_autofree char *shown = text_terminal(label);

	g_string_append_printf(text, "%-18s %17s %17s %17s %8s\n", shown, format_count(a).text,
			       format_count(b).text, format_change(a, b).text,
			       format_percent(a, b).text);
}

static u64 elapsed(const struct run *run)
{
	return run->end_ns - run->start_ns;
}

static void put_totals(GString *text, const struct run *a, const struct run *b)
{
	g_string_append_printf(text, "\n%-18s %17s %17s %17s\n", "", "A", "B", "B - A");
	put_total(text, "time (ns)", elapsed(a), elapsed(b));
	/* Unless one of the columns below says the same. */
	if (a->cycles.sign || b->cycles.sign)
		put_total(text, a->modes == PMUSAMP_RING_BOTH ? "cycles" : "cycles:u",
			  a->total_cycles, b->total_cycles);
	for (unsigned int i = 0; i < a->info->nr_columns; i++) {
		const struct column_info *column = &a->info->columns[i];
		int other = info_find_column(b->info, column->name);

		if (other >= 0 && a->counted & BIT(i) && b->counted & BIT(other))
			put_total(text, column->event, a->totals[i], b->totals[other]);
	}
}

static void put_stretch(GString *text, const struct stretch *stretch, const struct run *a,
			const struct run *b)
{
	const u64 *cycles = stretch->cycles;
	const char *note = mark_words[stretch->marks];

	g_string_append_printf(text, "%8s %8s %8s %8s %15s %8s ", format_rounded(stretch->from).text,
			       format_rounded(stretch->to).text, format_rounded(cycles[0]).text,
			       format_rounded(cycles[1]).text,
			       format_change(cycles[0], cycles[1]).text,
			       format_percent(cycles[0], cycles[1]).text);
	for (unsigned int i = 0; stretch->symbols[i]; i++) {
		g_autofree char *shown = text_terminal(stretch->symbols[i]);

		g_string_append_printf(text, "%s %s", i ? "," : "", shown);
	}
	if (note)
		g_string_append_printf(text, " (%s)", note);
	if (stretch->from / 2 + stretch->to / 2 > MIN(a->total_instructions, b->total_instructions))
		g_string_append_printf(text, " (%c had ended)",
				       a->total_instructions < b->total_instructions ? 'A' : 'B');
	g_string_append_c(text, '\n');
}

GString *comparison_text(const struct alignment *alignment, const struct run *a,
			 const struct run *b, char * const names[2])
{
	u64 rest[2] = { a->total_cycles, b->total_cycles };
	GString *text = g_string_new(NULL);

	for (int side = 0; side < 2; side++) {
		g_autofree char *shown = text_terminal(names[side]);

		g_string_append_printf(text, "%c: %s\n", 'A' + side, shown);
	}
	put_totals(text, a, b);
	if (!alignment->stretches->len)
		return g_string_append(text, "\nNo stretch stands out.\n");

	g_string_append_printf(text, "\n%17s %17s\n%8s %8s %8s %8s %15s %8s  %s\n",
			       "user instructions",
			       a->modes == PMUSAMP_RING_BOTH ? "cycles" : "user cycles",
			       "from", "to", "A", "B", "B - A", "", "symbols");
	for (unsigned int i = 0; i < alignment->stretches->len; i++) {
		const struct stretch *stretch = &g_array_index(alignment->stretches, struct stretch, i);

		put_stretch(text, stretch, a, b);
		rest[0] -= stretch->cycles[0];
		rest[1] -= stretch->cycles[1];
	}
	if (rest[0] || rest[1])
		g_string_append_printf(text, "%17s %8s %8s %15s %8s\n", "elsewhere",
				       format_rounded(rest[0]).text, format_rounded(rest[1]).text,
				       format_change(rest[0], rest[1]).text,
				       format_percent(rest[0], rest[1]).text);
	return text;
}

GString *comparison_csv(const struct alignment *alignment)
{
	GString *csv = g_string_new("from_instructions_u,to_instructions_u,cycles_a,cycles_b,"
				    "change,total_change,symbol_a,symbol_b,flags\n");

	for (const struct step *s = alignment->steps; s < alignment->steps + alignment->nr_steps; s++) {
		g_autofree char *first = text_csv(s->symbols[0]), *second = text_csv(s->symbols[1]);

		g_string_append_printf(csv, "%" PRIu64 ",%" PRIu64, s->from, s->to);
		for (int side = 0; side < 2; side++) {
			g_string_append_c(csv, ',');
			if (s->reached[side])
				g_string_append_printf(csv, "%" PRIu64, s->cycles[side]);
		}
		g_string_append_printf(csv, ",%" PRId64 ",%" PRId64 ",%s,%s,%s\n",
				       (s64)(s->cycles[1] - s->cycles[0]), s->behind, first, second,
				       mark_words[s->marks] ?: "");
	}
	return csv;
}
