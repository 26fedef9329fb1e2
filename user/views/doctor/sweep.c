// SPDX-License-Identifier: GPL-2.0
#include "views/doctor/sweep.h"

#include <math.h>

#include "util/units.h"
#include "views/table.h"

static void print_table(GString *out, const struct sweep *sweep)
{
	static const char *const marks[] = { [SHIFT_WITHIN] = " ", [SHIFT_UNCLEAR] = "?", [SHIFT_BEYOND] = "!" };
	static const char *const words[] = { [SHIFT_WITHIN] = "yes", [SHIFT_UNCLEAR] = "unclear", [SHIFT_BEYOND] = "no" };
	OWNED(table) *table = table_new(0);

	table_add_column(table, "period", ALIGN_LEFT, 0);
	table_add_column(table, "unsampled", ALIGN_RIGHT, 0);
	for (unsigned int at = 0; at < sweep->nr_periods; at++)
		table_add_column(table, format_count(sweep->periods[at].cycles).text, ALIGN_RIGHT, 0);
	for (unsigned int i = 0; i < sweep->nr_totals; i++) {
		table_add_line(table);
		table_put(table, sweep->totals[i].name);
		table_put(table, format_count(llround(sweep->totals[i].unsampled)).text);
		for (unsigned int at = 0; at < sweep->nr_periods; at++) {
			const struct shift *shift = &sweep->periods[at].shifts[i];

			table_putf(table, "%s%+.1f +/- %.1f", marks[shift->verdict], 100 * shift->change,
				   100 * shift->margin);
		}
	}
	table_add_line(table);
	table_put(table, "all within 1%");
	table_put(table, NULL);
	for (unsigned int at = 0; at < sweep->nr_periods; at++)
		table_put(table, sweep->periods[at].throttled ? "throttled" : words[sweep->periods[at].verdict]);
	table_print(table, out);
}

static void print_result(GString *out, const struct sweep *sweep)
{
	const struct sweep_period *end = sweep->shortest ?: sweep->periods + sweep->nr_periods;
	const struct sweep_period *unclear = NULL;

	for (const struct sweep_period *period = end; period > sweep->periods && period[-1].verdict != SHIFT_BEYOND; period--)
		if (!period[-1].throttled)
			unclear = period - 1;
	if (sweep->shortest)
		g_string_append_printf(out, "result: %s cycles is the shortest period that keeps every total within 1%%\n",
				       format_count(sweep->shortest->cycles).text);
	else if (unclear)
		g_string_append(out, "result: unknown, as the runs vary too much to show that any period keeps every total within 1%\n");
	else
		g_string_append(out, "result: none of these periods keeps every total within 1%; try longer ones with -c\n");
	if (unclear)
		g_string_append_printf(out, "        -> periods from %s cycles may do; to tell, give more runs with -r, or fewer events with -e\n",
				       format_count(unclear->cycles).text);
}

void sweep_print(GString *out, const struct sweep *sweep)
{
	g_string_append_printf(out, "How each total moves when a sample is taken every so many cycles, on the %s source.\n"
			       "%s\n\n", sweep->source,
			       sweep->corrected ? "The sampler's own work is taken off, as in any capture." :
						  "The sampler's own work stays in the counts, as in any capture from it.");
	print_table(out, sweep);
	g_string_append_printf(out, "\nA change is in percent of the event's unsampled total, user and kernel together. The\n"
			       "+/- is its 95%% confidence interval, from %u runs each. ! is over 1%%, and ? may be.\n\n",
			       sweep->runs);
	print_result(out, sweep);
}
