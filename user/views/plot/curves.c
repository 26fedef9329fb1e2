// SPDX-License-Identifier: GPL-2.0
#include "views/plot/curves.h"

#include <math.h>

#include "views/plot/lanes.h"

/* What stands for a sampling interval in a capture that has none. */
#define PLAIN_INTERVAL_NS 20000

/* Corrected cycles are an estimate, and a ratio to a handful of them is noise. */
#define LEAST_CYCLES (PMUSAMP_MIN_CYCLES / 2.0)

/* Of a formula's operands. */
struct sums {
	double counts[MAX_OPERANDS];
};

struct band {
	bool set;
	double low;
	double high;
};

struct bucket {
	u8 marks;
	struct sums sums[MAX_PANELS];
	struct band bands[MAX_PANELS];
};

/*
 * A switch can cut a row down to a few cycles, whose ratios are wild. So rows
 * are pooled until they make half an interval, and a band takes whole pools only.
 */
struct pool {
	struct sums sums;
	double intervals;
	unsigned int cycles;	/* a bit for each operand that is cycles, and a divisor */
};

/* One of the capture's triggers. */
struct trigger {
	struct term term;
	double period;
};

struct curves {
	struct sink sink;
	const struct capture_info *info;
	struct term axis;
	struct buckets buckets;
	bool started;
	u64 origin_ns;
	unsigned int nr_triggers;
	struct trigger triggers[MAX_EVENTS];
	unsigned int nr_ratios;
	struct ratio ratios[MAX_PANELS];
	struct pool pools[MAX_PANELS];
	struct lanes *lanes;	/* or NULL */
};

static void band_include(struct band *band, double low, double high)
{
	band->low = band->set ? MIN(band->low, low) : low;
	band->high = band->set ? MAX(band->high, high) : high;
	band->set = true;
}

static void sums_add(struct sums *to, const struct sums *from, unsigned int count, double share)
{
	for (unsigned int i = 0; i < count; i++)
		to->counts[i] += share * from->counts[i];
}

static void merge(void *to, const void *other)
{
	const struct bucket *from = other;
	struct bucket *into = to;

	into->marks |= from->marks;
	for (unsigned int i = 0; i < MAX_PANELS; i++) {
		sums_add(&into->sums[i], &from->sums[i], MAX_OPERANDS, 1);
		if (from->bands[i].set)
			band_include(&into->bands[i], from->bands[i].low, from->bands[i].high);
	}
}

static bool counter_term(const struct capture_info *info, int index, struct term *term)
{
	const struct counter_info *counter = &info->counters[index];

	for (int i = 0; i < (int)info->nr_columns; i++) {
		*term = (struct term){ i, i, 0 };
		if (info->columns[i].a == index && !info->columns[i].sign)
			return true;
	}
	return counter->quantity != QUANTITY_OTHER &&
	       term_find(info, counter->quantity == QUANTITY_CYCLES ? "cycles" : "instructions",
			 counter->modes, term);
}

static void find_triggers(struct curves *curves)
{
	const struct capture_info *info = curves->info;
	struct trigger *trigger = curves->triggers;

	for (unsigned int i = 0; i < info->nr_counters; i++) {
		trigger->period = info->counters[i].period;
		if (info->counters[i].period && counter_term(info, i, &trigger->term))
			trigger++;
	}
	if (trigger == curves->triggers)
		*trigger++ = (struct trigger){ { .a = TERM_TIME }, info->interval_ns ?: PLAIN_INTERVAL_NS };
	curves->nr_triggers = trigger - curves->triggers;
}

struct curves *curves_new(const struct capture_info *info, const struct term *axis,
			  const GArray *ratios, unsigned int max_steps)
{
	struct curves *curves = g_new0(struct curves, 1);

	curves->info = info;
	curves->axis = *axis;
	curves->nr_ratios = MIN(ratios->len, MAX_PANELS);
	for (unsigned int i = 0; i < curves->nr_ratios; i++) {
		const struct ratio *ratio = &g_array_index(ratios, struct ratio, i);

		curves->ratios[i] = *ratio;
		for (unsigned int j = 0; j < ratio->formula->nr_operands; j++)
			if (ratio->formula->operands[j].divisor && ratio->terms[j].a != TERM_TIME &&
			    info->columns[ratio->terms[j].a].quantity == QUANTITY_CYCLES)
				curves->pools[i].cycles |= BIT(j);
	}
	find_triggers(curves);
	buckets_init(&curves->buckets, max_steps, sizeof(struct bucket), merge);
	return curves;
}

void curves_add_lanes(struct curves *curves, const struct sort *by)
{
	curves->lanes = lanes_new(curves->info, by, curves->buckets.capacity);
}

void curves_free(struct curves *curves)
{
	g_clear_pointer(&curves->lanes, lanes_free);
	buckets_uninit(&curves->buckets);
	g_free(curves);
}

/* The row's size, in sampling intervals. */
static double intervals_of(const struct curves *curves, const struct row *row)
{
	double most = 0;
	u64 count;

	for (const struct trigger *t = curves->triggers; t < curves->triggers + curves->nr_triggers; t++) {
		if (term_read(&t->term, row, &count))
			most = MAX(most, count / t->period);
	}
	return most;
}

/* Gives the pool's ratio if this row completes it, and NAN otherwise. */
static double pool_add(struct pool *pool, const struct ratio *ratio, const struct sums *sums,
		       double intervals)
{
	double value, cycles = 0;

	sums_add(&pool->sums, sums, ratio->formula->nr_operands, 1);
	pool->intervals += intervals;
	for (unsigned int left = pool->cycles; left; left &= left - 1)
		cycles += pool->sums.counts[__builtin_ctz(left)];
	if (pool->intervals < 0.5 || (pool->cycles && cycles < LEAST_CYCLES))
		return NAN;
	value = formula_value(ratio->formula, pool->sums.counts);
	if (!isnan(value))
		*pool = (struct pool){ .cycles = pool->cycles };
	return value;
}

static struct span span_of(struct curves *curves, const struct row *row)
{
	u64 start = row_start_ns(row), count;
	struct buckets *buckets = &curves->buckets;

	if (!curves->started)
		curves->origin_ns = start;
	curves->started = true;
	if (curves->axis.a == TERM_TIME)
		return buckets_span(buckets, start - MIN(start, curves->origin_ns),
				    row->time_ns - MIN(row->time_ns, curves->origin_ns));
	if (!term_read(&curves->axis, row, &count))
		count = 0;
	return buckets_span(buckets, buckets->end, buckets->end + count);
}

void curves_add(struct curves *curves, const struct row *row)
{
	double intervals = intervals_of(curves, row), values[MAX_PANELS];
	unsigned int nr_ratios = curves->nr_ratios;
	struct span span = span_of(curves, row);
	struct sums sums[MAX_PANELS];
	bool counted[MAX_PANELS];
	struct bucket *bucket;

	for (unsigned int i = 0; i < nr_ratios; i++) {
		const struct ratio *ratio = &curves->ratios[i];

		counted[i] = ratio_read(ratio, row, sums[i].counts);
		values[i] = counted[i] ? pool_add(&curves->pools[i], ratio, &sums[i], intervals) : NAN;
	}
	if (curves->lanes && row->counted)
		lanes_add(curves->lanes, row, span.from, span.to);
	while ((bucket = span_next(&span))) {
		bucket->marks |= marks_of_flags(row_sum_flags(row));
		for (unsigned int i = 0; i < nr_ratios; i++) {
			if (counted[i])
				sums_add(&bucket->sums[i], &sums[i], curves->ratios[i].formula->nr_operands, span.share);
			if (!isnan(values[i]))
				band_include(&bucket->bands[i], values[i], values[i]);
		}
	}
}

static bool take_row(struct sink *sink, const struct row *row, GError **error G_GNUC_UNUSED)
{
	curves_add(container_of(sink, struct curves, sink), row);
	return true;
}

/* A row with no counts leaves a mark, and nothing else. */
static void take_loss(struct sink *sink, const struct row *span)
{
	curves_add(container_of(sink, struct curves, sink), span);
}

struct sink *curves_sink(struct curves *curves)
{
	curves->sink = (struct sink){ .row = take_row, .loss = take_loss };
	return &curves->sink;
}

/*
 * A bucket that holds only short rows has no band. Its value is held within
 * the band that its pool went to, which is the next, or at the end within the last.
 */
static void fill(const struct curves *curves, unsigned int index, struct point *points)
{
	const struct buckets *buckets = &curves->buckets;
	struct band limits = { .low = -INFINITY, .high = INFINITY };
	unsigned int used = buckets_used(buckets);

	for (unsigned int i = used; i-- && !limits.set;) {
		const struct bucket *bucket = buckets_at(buckets, i);

		if (bucket->bands[index].set)
			limits = bucket->bands[index];
	}
	for (unsigned int i = used; i--;) {
		const struct bucket *bucket = buckets_at(buckets, i);
		const struct band *band = &bucket->bands[index];
		double value = formula_value(curves->ratios[index].formula, bucket->sums[index].counts);

		if (band->set)
			limits = *band;
		if (isnan(value))
			continue;
		value = CLAMP(value, limits.low, limits.high);
		points[i] = (struct point){ value, band->set ? band->low : value,
					    band->set ? band->high : value };
	}
}

struct chart *curves_chart(const struct curves *curves, GError **error)
{
	const struct buckets *buckets = &curves->buckets;
	struct chart *chart;
	u64 offset = 0;

	if (!curves->started) {
		fail(error, ERROR_FAILED, "there are no rows to plot; check the trace and the filters");
		return NULL;
	}
	if (!buckets->end) {
		fail(error, ERROR_FAILED, "the rows make no progress along x; pick another --over");
		return NULL;
	}
	chart = chart_new(buckets_used(buckets));
	if (curves->axis.a == TERM_TIME)
		offset = curves->origin_ns - MIN(curves->origin_ns, curves->info->epoch_ns);
	else
		chart->x_label = term_label(curves->info, &curves->axis);
	for (unsigned int i = 0; i <= chart->nr_steps; i++)
		chart->edges[i] = offset + buckets_edge(buckets, i);
	for (unsigned int i = 0; i < chart->nr_steps; i++)
		chart->marks[i] = ((const struct bucket *)buckets_at(buckets, i))->marks;
	for (unsigned int i = 0; i < curves->nr_ratios; i++) {
		const struct ratio *ratio = &curves->ratios[i];
		struct panel *panel = chart_add_panel(chart, ratio->label,
						      ratio->metric == metric_find("kernel") ?
						      PANEL_SPLIT : PANEL_BAND);

		fill(curves, i, chart_add_curve(chart, panel, NULL));
	}
	if (curves->lanes)
		lanes_to_chart(curves->lanes, chart, buckets->end);
	return chart;
}

/* Colours run out, so the kinds that cover most of the chart get the first. */
static void colour_kinds(GArray *shades, unsigned int nr_kinds)
{
	g_autofree double *widths = g_new0(double, nr_kinds);

	for_each_element(struct shade, shade, shades)
		widths[shade->colour] += shade->to - shade->from;
	for_each_element(struct shade, shade, shades) {
		unsigned int kind = shade->colour;

		shade->colour = 0;
		for (unsigned int i = 0; i < nr_kinds; i++)
			shade->colour += widths[i] > widths[kind] || (widths[i] == widths[kind] && i < kind);
	}
}

void curves_shade(const struct curves *curves, const struct phases *phases, bool numbered, struct chart *chart)
{
	double x = chart->edges[0];

	if (phases->list->len < 2)
		return;
	for_each_phase(phase, phases) {
		struct shade shade = { x, x, phase->kind, .name = g_strdup(phase_name(phase)) };
		u64 count;

		if (curves->axis.a == TERM_TIME)
			x = chart->edges[0] + excess(phase->end_ns, curves->origin_ns);
		else if (term_read(&curves->axis, &phase->sum, &count))
			x += count;
		x = MIN(x, chart->edges[chart->nr_steps]);
		shade.to = x;
		if (numbered)
			g_snprintf(shade.tag, sizeof(shade.tag), "%u", phase->number);
		else
			g_strlcpy(shade.tag, kind_name(phase->kind).text, sizeof(shade.tag));
		g_array_append_val(chart->shades, shade);
	}
	colour_kinds(chart->shades, phases->list->len);
}
