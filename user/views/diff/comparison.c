// SPDX-License-Identifier: GPL-2.0
#include "views/diff/comparison.h"

#include "rows/ratio.h"
#include "util/text.h"
#include "util/units.h"
#include "views/table.h"

/* A stretch is given with its bound if less than this share of its change is certain. */
#define CERTAIN 0.9

static const char *flag_words(unsigned int flags)
{
	if (flags & ROW_LOST)
		return flags & ROW_THROTTLED ? "lost+throttled" : "lost";
	return flags & ROW_THROTTLED ? "throttled" : NULL;
}

static void add_columns(struct table *table, const char * const *headings)
{
	for (; *headings; headings++)
		table_add_column(table, *headings, ALIGN_RIGHT, strlen("+100.0%"));
}

/* B less A, as a count and as a percentage. */
static void put_change(struct table *table, u64 a, u64 b)
{
	table_putf(table, "%s%s", b > a ? "+" : b < a ? "-" : "",
		   format_count(MAX(a, b) - MIN(a, b)).text);
	if (a)
		table_putf(table, "%+.1f%%", percent_of((double)b - a, a));
	else
		table_put(table, NULL);
}

static void add_total(struct table *table, const char *event, bool ns, u64 a, u64 b)
{
	table_add_line(table);
	table_putf(table, "%s%s", event, ns ? " (ns)" : "");
	table_put(table, format_count(a).text);
	table_put(table, format_count(b).text);
	put_change(table, a, b);
}

static struct table *totals_new(void)
{
	struct table *table = table_new(0);

	table_add_column(table, NULL, ALIGN_LEFT, 0);
	add_columns(table, (const char *[]){ "A", "B", "B - A", "", NULL });
	return table;
}

static GString *names_text(const char *a, const char *b)
{
	g_autofree char *first = text_terminal(a), *second = text_terminal(b);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "A: %s\nB: %s\n\n", first, second);
	return text;
}

static void print_totals(const struct run *a, const struct run *b, GString *out)
{
	OWNED(table) *table = totals_new();

	add_total(table, "time", true, a->end_ns - a->start_ns, b->end_ns - b->start_ns);
	/* Unless one of the columns below says the same. */
	if (a->cycles.sign || b->cycles.sign)
		add_total(table, a->modes == PMUSAMP_RING_BOTH ? "cycles" : "cycles:u", false,
			  a->total_cycles, b->total_cycles);
	for (unsigned int i = 0; i < a->info->nr_columns; i++) {
		const struct column_info *column = &a->info->columns[i];
		int other = info_find_column(b->info, column->name);

		if (other >= 0 && a->sum.counted & BIT(i) && b->sum.counted & BIT(other))
			add_total(table, column->event, counts_ns(column->base), a->sum.values[i],
				  b->sum.values[other]);
	}
	table_print(table, out);
}

static void add_cycles(struct table *table, const char *from, const char *to, const u64 cycles[2])
{
	table_add_line(table);
	table_put(table, from);
	table_put(table, to);
	table_put(table, format_rounded(cycles[0]).text);
	table_put(table, format_rounded(cycles[1]).text);
	put_change(table, cycles[0], cycles[1]);
}

static void add_stretch(struct table *table, const struct stretch *stretch)
{
	g_autofree char *symbols = g_strjoinv(", ", (char **)stretch->symbols);
	g_autoptr(GString) text = g_string_new(symbols);

	if (flag_words(stretch->flags))
		g_string_append_printf(text, " (%s)", flag_words(stretch->flags));
	if ((double)stretch->least / stretch->change < CERTAIN)
		g_string_append_printf(text, " (at least %s; the rest may have moved)",
				       format_rounded(ABS(stretch->least)).text);
	add_cycles(table, format_rounded(stretch->from).text, format_rounded(stretch->to).text,
		   stretch->cycles);
	table_put(table, g_strchug(text->str));
}

static void print_stretches(const GArray *stretches, const struct run *a, const struct run *b,
			    GString *out)
{
	u64 rest[2] = { a->total_cycles, b->total_cycles };
	OWNED(table) *table = table_new(1);

	g_string_append_printf(out, "%s, by stretches of user instructions:\n",
			       a->modes == PMUSAMP_RING_BOTH ? "Cycles" : "User cycles");
	add_columns(table, (const char *[]){ "from", "to", "A", "B", "B - A", "", NULL });
	table_add_column(table, "symbols", ALIGN_LEFT, 0);
	for (unsigned int i = 0; i < stretches->len; i++) {
		const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);

		add_stretch(table, stretch);
		rest[0] -= stretch->cycles[0];
		rest[1] -= stretch->cycles[1];
	}
	if (rest[0] || rest[1])
		add_cycles(table, NULL, "elsewhere", rest);
	table_print(table, out);
}

GString *comparison_text(const struct alignment *alignment, const struct run *a,
			 const struct run *b)
{
	GString *text = names_text(a->name, b->name);

	print_totals(a, b, text);
	g_string_append_c(text, '\n');
	if (alignment->stretches->len)
		print_stretches(alignment->stretches, a, b, text);
	else if (!alignment->nr_unaligned)
		g_string_append(text, "No stretch stands out.\n");
	if (runs_differ(a, b))
		g_string_append(text, "The runs cannot be lined up, so only their totals are compared.\n");
	else if (alignment->nr_unaligned)
		g_string_append_printf(text, "%sThe runs cannot be lined up closely enough to compare %u stretch%s, where code may only have moved.\n",
				       alignment->stretches->len ? "\n" : "", alignment->nr_unaligned,
				       alignment->nr_unaligned > 1 ? "es" : "");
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
		g_string_append_printf(csv, ",%" PRId64 ",%" PRId64 ",%s,%s,%s%s%s\n",
				       (s64)(s->cycles[1] - s->cycles[0]), s->behind, first, second,
				       flag_words(s->flags) ?: "", flag_words(s->flags) && s->unaligned ? "+" : "",
				       s->unaligned ? "unaligned" : "");
	}
	return csv;
}

static void add_change(struct table *table, const u64 counts[2])
{
	table_add_line(table);
	table_put(table, format_count(counts[0]).text);
	table_put(table, format_count(counts[1]).text);
	put_change(table, counts[0], counts[1]);
}

static void print_changes(const struct changes *changes, u64 most, GString *out)
{
	const struct shared_event *event = changes->ranking;
	g_autofree char *label = text_terminal(event->label);
	bool noise = changes_have_noise(changes);
	OWNED(table) *table = table_new(1);
	u64 rest[2] = {}, shown = 0;

	g_string_append_printf(out, "\n%s%s, the greatest change first:\n", label,
			       counts_ns(event->label) ? " (ns)" : "");
	add_columns(table, (const char *[]){ "A", "B", "B - A", "", noise ? "noise" : NULL, NULL });
	for (unsigned int i = 0; i < changes->sort.count; i++)
		table_add_column(table, key_label(changes->sort.keys[i]), ALIGN_NAMES, 0);
	for_each_pointer(const struct change, line, changes->lines) {
		u64 counts[2] = { shared_count(event, 0, line->counts[0]), shared_count(event, 1, line->counts[1]) };

		if (shown == most || !(counts[0] | counts[1])) {
			rest[0] += counts[0];
			rest[1] += counts[1];
			continue;
		}
		shown++;
		add_change(table, counts);
		if (noise)
			table_put(table, format_rounded(change_noise(changes, line)).text);
		for (unsigned int i = 0; i < changes->sort.count; i++) {
			g_autofree char *name = place_text(&line->place, changes->sort.keys[i]);

			table_put(table, name);
		}
	}
	if (rest[0] || rest[1]) {
		add_change(table, rest);
		if (noise)
			table_put(table, NULL);
		table_put(table, "(all others)");
	}
	table_print(table, out);
}

GString *comparison_changes_text(const struct changes *changes, char *const names[2], u64 most)
{
	GString *text = names_text(names[0], names[1]);
	OWNED(table) *totals = totals_new();

	for_each_element(const struct shared_event, event, changes->events)
		add_total(totals, event->label, counts_ns(event->label),
			  shared_count(event, 0, changes->profiles[0]->total),
			  shared_count(event, 1, changes->profiles[1]->total));
	table_print(totals, text);
	print_changes(changes, most, text);
	return text;
}

static void csv_name(GString *csv, const char *bytes, const char *suffix)
{
	g_autofree char *name = g_strconcat(bytes, suffix, NULL);
	g_autofree char *cell = text_csv(name);

	g_string_append_printf(csv, "%s,", cell);
}

static void csv_change(GString *csv, const struct changes *changes, const struct change *line)
{
	for (unsigned int i = 0; i < changes->sort.count; i++) {
		g_autofree char *name = place_text(&line->place, changes->sort.keys[i]);

		csv_name(csv, name, "");
	}
	for_each_element(const struct shared_event, event, changes->events) {
		u64 a = shared_count(event, 0, line->counts[0]), b = shared_count(event, 1, line->counts[1]);

		g_string_append_printf(csv, "%" PRIu64 ",%" PRIu64 ",%" PRId64 ",", a, b, (s64)(b - a));
	}
	g_string_append_printf(csv, "%" PRIu64 ",%" PRIu64 ",", line->counts[0]->samples, line->counts[1]->samples);
	if (changes_have_noise(changes))
		g_string_append_printf(csv, "%" PRIu64, change_noise(changes, line));
	g_string_append_c(csv, '\n');
}

GString *comparison_changes_csv(const struct changes *changes)
{
	GString *csv = g_string_new(NULL);

	for (unsigned int i = 0; i < changes->sort.count; i++)
		csv_name(csv, key_label(changes->sort.keys[i]), "");
	for_each_element(const struct shared_event, event, changes->events) {
		csv_name(csv, event->column, "_a");
		csv_name(csv, event->column, "_b");
		csv_name(csv, event->column, "_change");
	}
	g_string_append(csv, "samples_a,samples_b,noise\n");
	for_each_pointer(const struct change, line, changes->lines)
		csv_change(csv, changes, line);
	return csv;
}
