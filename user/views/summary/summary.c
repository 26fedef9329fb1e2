// SPDX-License-Identifier: GPL-2.0
#include "views/summary/summary.h"

#include "rows/correct.h"
#include "util/units.h"

/* The two measures of overhead are not told apart where they differ by less than this. */
#define SAME_OVERHEAD 1.05

struct summary {
	GString *text;
	const struct capture_info *info;
	const struct outcome *outcome;
	const struct row *sum;
	struct row corrected;	/* even if @sum is raw */
};

static G_GNUC_PRINTF(3, 4) void line(const struct summary *s, const char *label, const char *format, ...)
{
	va_list args;

	g_string_append_printf(s->text, "  %-10s ", label);
	va_start(args, format);
	g_string_append_vprintf(s->text, format, args);
	va_end(args);
	g_string_append_c(s->text, '\n');
}

static u64 nr_work(const struct summary *s, enum pmusamp_work work)
{
	u64 count = 0;

	for (unsigned int t = 0; t < s->info->nr_core_types; t++)
		count += s->outcome->totals[t].work[work];
	return count;
}

/* What the sampler's work of one kind left in a counter's records. */
static double counted(const struct summary *s, unsigned int counter, enum pmusamp_work work)
{
	double sum = 0;

	for (unsigned int t = 0; s->info->calibrated && t < s->info->nr_core_types; t++)
		sum += (double)s->outcome->totals[t].work[work] *
		       s->info->core_types[t].costs[work][counter].counted;
	return sum;
}

static u64 mean(double sum, double count)
{
	return MIN(sum / count + 0.5, (double)BIT(63));
}

static double program_count(const struct summary *s, unsigned int counter)
{
	const struct counter_info *info = &s->info->counters[counter];
	double count = 0;

	for (unsigned int t = 0; t < s->info->nr_core_types; t++)
		count += s->outcome->totals[t].counts[counter];
	if (info->quantity == QUANTITY_INSTRUCTIONS && info->modes == PMUSAMP_RING_USER)
		return count;
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		count -= counted(s, counter, w);
	return MAX(count, 0);
}

static void say_period(const struct summary *s)
{
	const struct capture_info *info = s->info;
	u64 samples = s->outcome->samples;
	unsigned int nr_triggers = info_nr_triggers(info);

	if (info->interval_ns)
		line(s, "period", "%s, by timer", format_duration(info->interval_ns).text);
	for (unsigned int i = 0; i < nr_triggers; i++) {
		const struct counter_info *trigger = &info->counters[i];

		/* The outcome does not say which of several triggers took how many samples. */
		if (nr_triggers > 1 || !samples)
			line(s, i ? "" : "period", "%s %s", format_count(trigger->period).text,
			     trigger->event);
		else
			line(s, "period", "%s %s on average (%s asked for)",
			     format_count(mean(program_count(s, i), samples)).text, trigger->event,
			     format_count(trigger->period).text);
	}
}

/* The program's cycles in the modes that the sampler's cell covers. */
static double program_cycles(const struct summary *s)
{
	u64 by_modes[PMUSAMP_RING_BOTH + 1] = {};

	for (unsigned int i = 0; i < s->info->nr_columns; i++)
		if (s->info->columns[i].quantity == QUANTITY_CYCLES)
			by_modes[s->info->columns[i].modes] = s->corrected.values[i];
	return by_modes[PMUSAMP_RING_BOTH] ?:
	       by_modes[PMUSAMP_RING_USER] + by_modes[PMUSAMP_RING_KERNEL];
}

static bool counts_kernel(const struct summary *s, enum quantity quantity)
{
	for (unsigned int i = 0; i < s->info->nr_columns; i++)
		if (s->info->columns[i].quantity == quantity && s->corrected.counted & BIT(i) &&
		    s->info->columns[i].modes & PMUSAMP_RING_KERNEL)
			return true;
	return false;
}

/* What is taken off for the work of the kinds in @kinds, where there is plenty to take it from. */
static void cost_of(const struct summary *s, unsigned int kinds, struct row *cost, double *ns)
{
	struct outcome plenty = *s->outcome;

	*ns = 0;
	for (unsigned int t = 0; t < s->info->nr_core_types; t++) {
		for (int w = 0; w < PMUSAMP_NR_WORK; w++) {
			plenty.totals[t].work[w] *= kinds >> w & 1;
			*ns += (double)plenty.totals[t].work[w] * s->info->core_types[t].cost_ns[w];
		}
	}
	rows_total(s->info, &plenty, false, cost);
}

static void say_cost(const struct summary *s, const char *label, const char *what,
		     unsigned int kinds)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct row cost;
	double count = 0, ns;

	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		count += kinds & BIT(w) ? nr_work(s, w) : 0;
	if (!count)
		return;
	cost_of(s, kinds, &cost, &ns);
	if (counts_kernel(s, QUANTITY_CYCLES))
		g_string_append_printf(text, ", %s cycles",
				       format_count(mean(cost.sampler_cycles, count)).text);
	if (counts_kernel(s, QUANTITY_INSTRUCTIONS))
		g_string_append_printf(text, ", %s instructions",
				       format_count(mean(cost.sampler_instructions, count)).text);
	line(s, label, "%s costs %s%s", what, format_duration(mean(ns, count)).text, text->str);
}

/* The sampler's share of the time, or 0 if that is not known. */
static double time_share(const struct summary *s)
{
	struct row cost;
	double ns;

	cost_of(s, BIT(PMUSAMP_NR_WORK) - 1, &cost, &ns);
	return s->outcome->counted_ns ? MIN(ns / s->outcome->counted_ns, 1) : 0;
}

/* Returns whether there was a share to give. A guest's counters do not see its exits. */
static bool say_share(const struct summary *s)
{
	double sampler = s->corrected.sampler_cycles, all = sampler + program_cycles(s);
	const char *raw = s->sum->flags & ROW_RAW ? ", left in the counts" : "";
	bool by_cycles = counts_kernel(s, QUANTITY_CYCLES) && all;
	double by_time = time_share(s);

	if (by_cycles && by_time > SAME_OVERHEAD * sampler / all)
		line(s, "overhead", "%.2f%% of the time; the counters saw %.2f%% of all cycles%s",
		     100 * by_time, 100 * sampler / all, raw);
	else if (by_cycles)
		line(s, "overhead", "%.2f%% of all cycles%s", 100 * sampler / all, raw);
	else if (by_time)
		line(s, "overhead", "%.2f%% of the time", 100 * by_time);
	return by_cycles || by_time;
}

static void say_overhead(const struct summary *s)
{
	bool share;

	if (!s->info->calibrated) {
		line(s, "overhead", "not measured by the %s source; it stays in the counts", s->info->source);
		return;
	}
	share = say_share(s);
	say_cost(s, share ? "" : "overhead", "a sample", BIT(PMUSAMP_WORK_USER) | BIT(PMUSAMP_WORK_KERNEL));
	say_cost(s, share || s->outcome->samples ? "" : "overhead", "a switch", BIT(PMUSAMP_WORK_SWITCH));
}

static void say_losses(const struct summary *s)
{
	const struct outcome *outcome = s->outcome;

	if (outcome->dropped)
		line(s, "lost", "%s rows found a ring full, and are summed in the 'lost' rows; raise --ring-kb or the period",
		     format_count(outcome->dropped).text);
	if (outcome->missed)
		line(s, outcome->dropped ? "" : "lost",
		     "%s of the %s samples due, as interrupts came too late; their counts are in the next rows%s",
		     format_count(outcome->missed).text,
		     format_count(outcome->missed + outcome->samples).text,
		     outcome->missed > outcome->samples / 10 ?
		     "; raise the period, or see what 'pmusamp doctor' says" : "");
	if (!outcome->dropped && !outcome->missed)
		line(s, "lost", "nothing");
	if (outcome->throttled)
		line(s, "throttled", "%s samples were taken late, to keep the overhead down; raise the period%s",
		     format_count(outcome->throttled).text,
		     s->info->calibrated ? " or --max-overhead" : "");
}

/* What a sample adds to a column, on average. */
static double added(const struct summary *s, const struct column_info *column)
{
	double samples = nr_work(s, PMUSAMP_WORK_USER) + nr_work(s, PMUSAMP_WORK_KERNEL), sum = 0;

	for (int w = PMUSAMP_WORK_USER; w <= PMUSAMP_WORK_KERNEL; w++) {
		sum += counted(s, column->a, w);
		if (column->sign)
			sum += column->sign * counted(s, column->b, w);
	}
	return samples ? sum / samples : 0;
}

static void say_remark(const struct summary *s, unsigned int index)
{
	const struct column_info *column = &s->info->columns[index];
	u64 doubt = column_uncertainty(s->info, s->outcome, index);
	double extra = added(s, column);

	if (!s->info->calibrated || s->sum->flags & ROW_RAW)
		return;
	if (doubt)
		g_string_append_printf(s->text, "  +/- %s", format_count(doubt).text);
	if (column->modes == PMUSAMP_RING_KERNEL && s->sum->values[index] < doubt)
		g_string_append(s->text, "; the kernel's share is below the uncertainty");
	if (column->quantity == QUANTITY_OTHER ||
	    (column->quantity == QUANTITY_INSTRUCTIONS && column->modes == PMUSAMP_RING_USER && extra))
		g_string_append_printf(s->text, "  not corrected: a sample adds %.*f",
				       extra > 0 && extra < 10, MAX(extra, 0));
}

static void say_total(const struct summary *s, const char *name, int width, const char *value)
{
	g_string_append_printf(s->text, "  %-*s %18s", width, name, value);
}

static void say_totals(const struct summary *s)
{
	const struct capture_info *info = s->info;
	const struct row *sum = s->sum;
	int width = strlen("sampler_instructions");

	for (unsigned int i = 0; i < info->nr_columns; i++)
		width = MAX(width, (int)strlen(info->columns[i].name));
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		bool has = sum->counted & BIT(i);

		g_string_append_c(s->text, '\n');
		say_total(s, info->columns[i].name, width,
			  has ? format_count(sum->values[i]).text : "not counted");
		if (has)
			say_remark(s, i);
	}
	if (sum->has_sampler_cycles) {
		g_string_append_c(s->text, '\n');
		say_total(s, "sampler_cycles", width, format_count(sum->sampler_cycles).text);
	}
	if (sum->has_sampler_instructions) {
		g_string_append_c(s->text, '\n');
		say_total(s, "sampler_instructions", width, format_count(sum->sampler_instructions).text);
	}
	g_string_append_c(s->text, '\n');
}

void summary_print(FILE *out, const struct capture_info *info, const struct outcome *outcome,
		   const struct row *sum, bool raw)
{
	g_autoptr(GString) text = g_string_new("pmusamp: summary\n");
	struct summary s = { text, info, outcome };
	struct row total;

	rows_total(info, outcome, false, &s.corrected);
	/* Where no row was written, what is counted is 0 rather than empty. */
	rows_total(info, sum ? &(struct outcome){} : outcome, raw, &total);
	s.sum = sum && sum->counted ? sum : &total;

	line(&s, "samples", "%s in %s, or %s a second", format_count(outcome->samples).text,
	     format_duration(s.corrected.dur_ns).text,
	     format_rounded(1e9 * outcome->samples / MAX(s.corrected.dur_ns, 1)).text);
	say_period(&s);
	say_overhead(&s);
	say_losses(&s);
	say_totals(&s);
	fputs(text->str, out);
}
