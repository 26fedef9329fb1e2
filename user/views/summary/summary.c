// SPDX-License-Identifier: GPL-2.0
#include "views/summary/summary.h"

#include <math.h>

#include "rows/correct.h"
#include "rows/overhead.h"
#include "rows/ratio.h"
#include "rows/uncertainty.h"
#include "util/units.h"
#include "views/table.h"

/* The two measures of overhead are not told apart where they differ by less than this. */
#define SAME_OVERHEAD 1.05

struct summary {
	const struct capture_info *info;
	const struct outcome *outcome;
	const struct row *sum;
	struct table *table;
};

static void add_period(const struct summary *s)
{
	const struct capture_info *info = s->info;
	unsigned int nr_triggers = info_nr_triggers(info);

	if (info->interval_ns)
		table_add_labelled(s->table, "period", "%s, by timer", format_duration(info->interval_ns).text);
	for (unsigned int i = 0; i < nr_triggers; i++) {
		const struct counter_info *trigger = &info->counters[i];
		struct formatted (*format)(u64) = counts_ns(trigger->event) ? format_duration : format_count;

		/* The outcome does not say which of several triggers took how many samples. */
		if (nr_triggers > 1 || !s->outcome->samples || s->outcome->join.unjoined)
			table_add_labelled(s->table, "period", "%s %s", format(trigger->period).text, trigger->event);
		else
			table_add_labelled(s->table, "period", "%s %s on average (%s asked for)",
					   format(mean_period(info, s->outcome, i)).text, trigger->event,
					   format(trigger->period).text);
	}
}

static void add_cost(const struct summary *s, const char *what, const struct mean_cost *cost)
{
	g_autoptr(GString) text = g_string_new(format_duration(cost->ns).text);

	if (cost->has_cycles)
		g_string_append_printf(text, ", %s cycles", format_count(cost->cycles).text);
	if (cost->has_instructions)
		g_string_append_printf(text, ", %s instructions", format_count(cost->instructions).text);
	if (cost->count)
		table_add_labelled(s->table, "overhead", "%s costs %s", what, text->str);
}

static void add_overhead(const struct summary *s)
{
	const char *raw = s->sum->flags & ROW_RAW ? ", left in the counts" : "";
	struct overhead overhead;

	if (s->info->corrected) {
		table_add_labelled(s->table, "overhead", "%.2f%% of the time in the first pass; it is subtracted in each",
				   percent_of(s->outcome->join.sampler_ns, MAX(s->outcome->counted_ns, 1)));
		return;
	}
	if (!s->info->calibrated) {
		table_add_labelled(s->table, "overhead", "not measured by the %s source; it stays in the counts",
				   s->info->source);
		return;
	}
	overhead = overhead_of(s->info, s->outcome);
	if (overhead.of_time > SAME_OVERHEAD * overhead.of_cycles)
		table_add_labelled(s->table, "overhead", "%.2f%% of the time; the counters saw %.2f%% of all cycles%s",
				   overhead.of_time, overhead.of_cycles, raw);
	else if (!isnan(overhead.of_cycles))
		table_add_labelled(s->table, "overhead", "%.2f%% of all cycles%s", overhead.of_cycles, raw);
	else if (!isnan(overhead.of_time))
		table_add_labelled(s->table, "overhead", "%.2f%% of the time", overhead.of_time);
	add_cost(s, "a sample", &overhead.sample);
	if (s->outcome->callers_ns && s->outcome->samples)
		table_add_labelled(s->table, "overhead", "finding its callers takes %s more%s, which is in no count",
				   format_duration(s->outcome->callers_ns / s->outcome->samples).text,
				   s->info->start_ns ? " (the whole run's mean)" : "");
	add_cost(s, "a switch", &overhead.task_switch);
	add_cost(s, "a marker", &overhead.marker);
}

static void add_losses(const struct summary *s)
{
	const struct outcome *outcome = s->outcome;
	u64 due = outcome->missed + outcome->samples;
	/* Any machine holds an interrupt back now and then. */
	bool many_missed = outcome->missed > due / 100;

	if (outcome->dropped)
		table_add_labelled(s->table, "lost",
				   "%s rows found a ring full, and are summed in the 'lost' rows; raise --ring-kb or the period",
				   format_count(outcome->dropped).text);
	if (many_missed)
		table_add_labelled(s->table, "lost",
				   "%s of the %s samples due, as interrupts came too late; their counts are in the next rows; raise the period, or see what 'pmusamp doctor' says",
				   format_count(outcome->missed).text, format_count(due).text);
	if (!outcome->dropped && !many_missed)
		table_add_labelled(s->table, "lost", outcome->warnings && *outcome->warnings ?
				   "no rows, but some counts: see the warning" : "nothing");
	if (outcome->missed && !many_missed)
		table_add_labelled(s->table, "skipped",
				   "%s of the %s samples due, after a late interrupt; their counts are in the next rows",
				   format_count(outcome->missed).text, format_count(due).text);
	if (outcome->late)
		table_add_labelled(s->table, "late",
				   "%s rows ended before their interrupt came, so their counts go to no function",
				   format_count(outcome->late).text);
	if (outcome->throttled)
		table_add_labelled(s->table, "throttled",
				   "%s samples were taken late, to keep the overhead down or let the output keep up; raise the period%s",
				   format_count(outcome->throttled).text,
				   info_is_corrected(s->info) ? " or --max-overhead" : "");
}

static void add_passes(const struct summary *s)
{
	const struct join_outcome *join = &s->outcome->join;
	u64 difference = excess(join->most_instructions, join->least_instructions);

	if (s->info->passes < 2)
		return;
	table_add_labelled(s->table, "passes", "%u, whose user instructions differ by %s (%.4f%%)", s->info->passes,
			   format_count(difference).text, percent_of(difference, MAX(join->most_instructions, 1)));
	if (s->outcome->samples)
		table_add_labelled(s->table, "drift",
				   "at most %s in a thread's user instructions; the samples of one row lie within %s",
				   format_count(join->drift).text, format_count(join->offset).text);
}

static u64 count_markers(const struct summary *s)
{
	u64 markers = 0;

	for (unsigned int t = 0; t < s->info->nr_core_types; t++)
		markers += totals_markers(&s->outcome->totals[t]);
	return markers;
}

static void print_sampling(struct summary *s, const struct row *total, GString *out)
{
	OWNED(table) *table = table_new_labelled(2, strlen("throttled"));
	u64 samples = s->outcome->samples, elapsed_ns = total->dur_ns;

	s->table = table;
	if (s->info->start_ns)
		table_add_labelled(s->table, "kept", "the last %s of %s; the figures below are of that part%s",
				   format_duration(elapsed_ns).text,
				   format_duration(excess(s->outcome->end_ns, s->info->epoch_ns)).text,
				   s->outcome->earlier_counts ? ", but for the totals: see the warning" : "");
	table_add_labelled(s->table, "samples", "%s in %s, or %s a second", format_count(samples).text,
			   format_duration(elapsed_ns).text,
			   format_rounded(1e9 * samples / MAX(elapsed_ns, 1)).text);
	if (s->outcome->disabled_ns)
		table_add_labelled(s->table, "disabled", "for another %s", format_duration(s->outcome->disabled_ns).text);
	add_period(s);
	add_passes(s);
	if (s->info->regions)
		table_add_labelled(s->table, "regions", "%s markers%s", format_count(count_markers(s)).text,
				   s->info->only_regions && s->sum == total ?
				   "; the totals below include what was outside the regions" : "");
	add_overhead(s);
	add_losses(s);
	table_print(table, out);
}

static u64 uncertainty_of(const struct summary *s, unsigned int column)
{
	OWNED(corrector) *corrector = corrector_new(s->info, false);
	u64 bound = s->outcome->has_costs ? s->outcome->uncertainty[column] :
		    uncertainty_of_calibration(corrector, column, s->sum->work, s->outcome->counted_ns);
	struct row raw;

	if (s->info->passes)
		return s->outcome->uncertainty[column];
	bound += uncertainty_of_markers(corrector, column, s->sum->markers, s->sum->lone_markers);
	/* The truth lies between 0 and the raw count. */
	rows_total(s->info, s->outcome, true, &raw);
	return MIN(bound, raw.values[column]);
}

/* How far a corrected total can be trusted. */
static void put_remark(const struct summary *s, struct table *table, unsigned int index)
{
	const struct column_info *column = &s->info->columns[index];
	u64 uncertainty = uncertainty_of(s, index);
	double added = overhead_in_column(s->info, s->outcome, column);

	if (uncertainty)
		table_putf(table, "+/- %s%s", format_count(uncertainty).text,
			   column->modes == PMUSAMP_RING_KERNEL && s->sum->values[index] < uncertainty ?
			   "; the kernel's share is below the uncertainty" : "");
	else if (added > 0)
		table_putf(table, "not corrected: a sample adds %.*f", added < 10, added);
}

static void add_total(struct table *table, const char *name, bool counted, u64 count)
{
	table_add_line(table);
	table_put(table, name);
	table_put(table, counted ? format_count(count).text : "not counted");
}

static void print_totals(const struct summary *s, GString *out)
{
	OWNED(table) *table = table_new(2);
	const struct row *sum = s->sum;

	table_add_column(table, NULL, ALIGN_LEFT, strlen("sampler_instructions"));
	table_add_column(table, NULL, ALIGN_RIGHT, strlen("1,000,000,000,000"));
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	for (unsigned int i = 0; i < s->info->nr_columns; i++) {
		add_total(table, s->info->columns[i].name, sum->counted & BIT(i), sum->values[i]);
		if (!(sum->counted & BIT(i)))
			continue;
		if (counts_ns(s->info->columns[i].base))
			table_put(table, "ns");
		else if (info_is_corrected(s->info) && !(sum->flags & ROW_RAW))
			put_remark(s, table, i);
	}
	if (sum->has_sampler_cycles)
		add_total(table, "sampler_cycles", true, sum->sampler_cycles);
	if (sum->has_sampler_instructions)
		add_total(table, "sampler_instructions", true, sum->sampler_instructions);
	table_print(table, out);
}

/* A copy of @info that shares its strings, with the costs that the capture itself showed. */
static struct capture_info *with_real_costs(const struct capture_info *info, const struct outcome *outcome)
{
	struct capture_info *copy = g_new(struct capture_info, 1);

	*copy = *info;
	for (unsigned int t = 0; outcome->has_costs && t < info->nr_core_types; t++) {
		memcpy(copy->core_types[t].costs, outcome->costs[t].costs, sizeof(outcome->costs[t].costs));
		memcpy(copy->core_types[t].cost_ns, outcome->costs[t].cost_ns, sizeof(outcome->costs[t].cost_ns));
	}
	return copy;
}

void summary_print(FILE *out, const struct capture_info *described, const struct outcome *outcome,
		   const struct row *sum, bool raw)
{
	g_autoptr(GString) text = g_string_new("pmusamp: summary\n");
	g_autofree struct capture_info *info = with_real_costs(described, outcome);
	struct summary s = { info, outcome };
	struct row total;

	/* Where no row was written, what is counted is 0 rather than empty. */
	rows_total(info, sum ? &(struct outcome){ outcome->end_ns, outcome->disabled_ns } : outcome, raw, &total);
	s.sum = sum && sum->counted ? sum : &total;

	print_sampling(&s, &total, text);
	g_string_append_c(text, '\n');
	print_totals(&s, text);
	fputs(text->str, out);
}
