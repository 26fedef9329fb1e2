// SPDX-License-Identifier: GPL-2.0
#include "views/phases/print.h"

#include <math.h>

#include "rows/ratio.h"
#include "util/text.h"
#include "views/table.h"

/* In percent: a function after the first is named from this share on. */
#define LEAST_SHARE 5

static const char *flags_text(const struct phase *phase)
{
	if (phase->sum.flags & ROW_LOST)
		return phase->sum.flags & ROW_THROTTLED ? "lost+throttled" : "lost";
	return phase->sum.flags & ROW_THROTTLED ? "throttled" : "";
}

static void put_functions(struct table *table, const struct phase *phase)
{
	g_autoptr(GString) text = g_string_new(phase->nr_functions ? NULL : phase_name(phase));

	for (unsigned int i = 0; i < phase->nr_functions; i++) {
		const struct hot_function *function = &phase->functions[i];
		bool bound = phase->slack >= 0.5;

		if (!i || function->share >= LEAST_SHARE)
			g_string_append_printf(text, "%s%s %s%.0f%%", i ? ", " : "", hot_function_name(function),
					       bound ? ">=" : "", bound ? floor(function->share) : function->share);
	}
	if (*flags_text(phase))
		g_string_append_printf(text, " (%s)", flags_text(phase));
	table_put(table, text->str);
}

void phases_print(const struct phases *phases, const GArray *ratios, GString *out)
{
	OWNED(table) *table = table_new(0);

	table_add_column(table, "phase", ALIGN_RIGHT, 0);
	table_add_column(table, "kind", ALIGN_LEFT, 0);
	table_add_column(table, "start", ALIGN_RIGHT, 0);
	table_add_column(table, "length", ALIGN_RIGHT, 0);
	table_add_column(table, phases->event, ALIGN_RIGHT, 0);
	for_each_ratio(ratio, ratios)
		table_add_column(table, ratio->name, ALIGN_RIGHT, 0);
	table_add_column(table, "hottest functions", ALIGN_LEFT, 0);
	for_each_phase(phase, phases) {
		table_add_line(table);
		table_putf(table, "%u", phase->number);
		table_put(table, kind_name(phase->kind).text);
		table_put(table, format_duration(excess(phase->start_ns, phases->info->epoch_ns)).text);
		table_put(table, format_duration(phase->end_ns - phase->start_ns).text);
		table_put_real(table, phase->share, 1, "%");
		for_each_ratio(ratio, ratios)
			table_put(table, ratio_round(ratio_value(ratio, &phase->sum), ratio->metric->percent).text);
		put_functions(table, phase);
	}
	table_print(table, out);
}

static void csv_text(GString *out, const char *bytes)
{
	g_autofree char *cell = text_csv(bytes);

	g_string_append_printf(out, ",%s", cell);
}

static void csv_real(GString *out, double value)
{
	char cell[RATIO_TEXT_SIZE] = "";

	if (!isnan(value))
		*ratio_format(cell, value) = '\0';
	g_string_append_printf(out, ",%s", cell);
}

void phases_csv(const struct phases *phases, const GArray *ratios, GString *out)
{
	const struct capture_info *info = phases->info;

	g_string_append(out, "phase,kind,start_ns,end_ns,symbol,dso,share,samples");
	for (unsigned int i = 0; i < info->nr_columns; i++)
		csv_text(out, info->columns[i].name);
	for_each_ratio(ratio, ratios)
		csv_text(out, ratio->name);
	g_string_append(out, ",flags\n");
	for_each_phase(phase, phases) {
		g_string_append_printf(out, "%u,%s,%" PRIu64 ",%" PRIu64, phase->number,
				       kind_name(phase->kind).text, phase->start_ns, phase->end_ns);
		csv_text(out, phase->nr_functions ? phase->functions->symbol.name : phase_name(phase));
		csv_text(out, phase->functions->symbol.dso);
		csv_real(out, phase->share);
		g_string_append_printf(out, ",%" PRIu64, phase->samples);
		for (unsigned int i = 0; i < info->nr_columns; i++) {
			g_string_append_c(out, ',');
			if (phase->sum.counted >> i & 1)
				g_string_append_printf(out, "%" PRIu64, phase->sum.values[i]);
		}
		for_each_ratio(ratio, ratios)
			csv_real(out, ratio_value(ratio, &phase->sum));
		g_string_append_printf(out, ",%s\n", flags_text(phase));
	}
}
