// SPDX-License-Identifier: GPL-2.0
#include "analysis/alignment.h"

#include <math.h>

/*
 * A stretch must change by more than both: this share of the range that B's cycles
 * less A's cover over the whole run, and this share of A's cycles.
 */
#define LEAST_OF_RANGE	0.02
#define LEAST_OF_RUN	0.001

/* A symbol is named if it makes this much of a stretch's change. */
#define LEAST_OF_CHANGE	0.1

/* A stretch is listed if so much of its change is left at the worst shift of the runs. */
#define LEAST_CERTAIN	0.5

#define SAME_WORK	0.01

bool runs_differ(const struct run *a, const struct run *b)
{
	u64 most = MAX(a->total_instructions, b->total_instructions);

	return most - MIN(a->total_instructions, b->total_instructions) > most * SAME_WORK;
}

static const char *top_symbol(const struct run_bucket *bucket)
{
	const struct symbol_cycles *top = bucket->symbols;

	for (const struct symbol_cycles *t = top; t < bucket->symbols + RUN_SYMBOLS; t++) {
		if (t->cycles > top->cycles)
			top = t;
	}
	return top->symbol;
}

static void fill_side(struct alignment *alignment, const struct run *run, int side)
{
	double running = 0;
	u64 given = 0;

	for (unsigned int i = 0; i < alignment->nr_steps; i++) {
		const struct run_bucket *bucket = buckets_at(&run->buckets, i);
		struct step *step = &alignment->steps[i];
		u64 total = run->total_cycles;

		step->from = buckets_edge(&run->buckets, i);
		step->to = buckets_edge(&run->buckets, i + 1);
		step->reached[side] = CLAMP(run->total_instructions, step->from, step->to) - step->from;
		step->symbols[side] = top_symbol(bucket);
		step->flags |= bucket->flags;
		/* Rounding the running total keeps the sum exact. */
		running += bucket->cycles;
		if (step->to < run->total_instructions)
			total = MIN(total, (u64)round(running));
		step->cycles[side] = total - given;
		step->behind += side ? (s64)total : -(s64)total;
		given = total;
	}
}

/* B's cycles less A's, up to the start of step @edge. */
static s64 behind_at(const struct alignment *alignment, unsigned int edge)
{
	return edge ? alignment->steps[edge - 1].behind : 0;
}

/* The edge between @first and @end that lies farthest off a straight line, or 0 if none matters. */
static unsigned int find_corner(const struct alignment *alignment, unsigned int first,
				unsigned int end, double tolerance)
{
	const struct step *steps = alignment->steps;
	double base = behind_at(alignment, first), rise = behind_at(alignment, end) - base;
	double length = steps[end - 1].to - steps[first].from;
	unsigned int corner = 0;

	for (unsigned int i = first + 1; i < end; i++) {
		double line = base + rise * (steps[i].from - steps[first].from) / length;
		double off = fabs(behind_at(alignment, i) - line);

		if (off > tolerance) {
			tolerance = off;
			corner = i;
		}
	}
	return corner;
}

/*
 * Cuts the running difference into straight pieces (Douglas and Peucker), and
 * appends the end of each. Noise cancels within a piece, and a slow stretch
 * stands out even from a run that is slower throughout.
 */
static void cut(const struct alignment *alignment, unsigned int first, unsigned int end,
		double tolerance, GArray *edges)
{
	unsigned int corner = find_corner(alignment, first, end, tolerance), *known;

	if (corner) {
		cut(alignment, first, corner, tolerance, edges);
		cut(alignment, corner, end, tolerance, edges);
		return;
	}
	/* An early cut may have fallen inside a straight piece. */
	known = &g_array_index(edges, unsigned int, edges->len - 1);
	if (edges->len > 1 && !find_corner(alignment, known[-1], end, tolerance))
		*known = end;
	else
		g_array_append_val(edges, end);
}

/* The slip in steps. Rows end at other places in each run, so it is never 0. */
static unsigned int slip_steps(const struct alignment *alignment)
{
	return alignment->slip / MAX(alignment->steps[0].to, 1) + 1;
}

static void add_symbols(GHashTable *changes, const struct run_bucket *bucket, double factor)
{
	for (const struct symbol_cycles *t = bucket->symbols; t < bucket->symbols + RUN_SYMBOLS; t++) {
		double *change;

		if (!t->symbol)
			continue;
		change = g_hash_table_lookup(changes, t->symbol);
		if (!change) {
			change = g_new0(double, 1);
			g_hash_table_insert(changes, (void *)t->symbol, change);
		}
		*change += factor * t->cycles;
	}
}

/* The symbols whose cycles changed, rather than those that are hot in both runs or have only moved. */
static void name_symbols(const struct alignment *alignment, struct stretch *stretch,
			 const struct run *slower, const struct run *faster)
{
	g_autoptr(GHashTable) changes = g_hash_table_new_full(g_str_hash, NULL, NULL, g_free);
	unsigned int slip = slip_steps(alignment), end = MIN(stretch->end + slip, alignment->nr_steps);
	double factor = 1 / fabs((double)stretch->change);

	for (unsigned int i = stretch->first; i < stretch->end; i++)
		add_symbols(changes, buckets_at(&slower->buckets, i), factor);
	for (unsigned int i = stretch->first - MIN(stretch->first, slip); i < end; i++)
		add_symbols(changes, buckets_at(&faster->buckets, i), -factor);
	for (unsigned int i = 0; i < STRETCH_SYMBOLS; i++) {
		double most = LEAST_OF_CHANGE;
		void *symbol, *change;
		GHashTableIter iter;

		g_hash_table_iter_init(&iter, changes);
		while (g_hash_table_iter_next(&iter, &symbol, &change)) {
			if (*(double *)change > most) {
				most = *(double *)change;
				stretch->symbols[i] = symbol;
			}
		}
		if (!stretch->symbols[i])
			break;
		g_hash_table_remove(changes, stretch->symbols[i]);
	}
}

/*
 * Work that only lies elsewhere in one run, such as a system call after a few more
 * instructions, shows as a loss and a gain. This is the change that no shift explains.
 */
static s64 least_change(const struct alignment *alignment, const struct stretch *stretch)
{
	int slip = slip_steps(alignment), faster = stretch->change < 0;
	u64 slow = stretch->cycles[!faster], most = 0;

	for (int shift = -slip; shift <= slip; shift++) {
		int end = MIN((int)stretch->end + shift, (int)alignment->nr_steps);
		u64 sum = 0;

		for (int i = MAX((int)stretch->first + shift, 0); i < end; i++)
			sum += alignment->steps[i].cycles[faster];
		most = MAX(most, sum);
	}
	return (s64)(slow - MIN(slow, most)) * (faster ? -1 : 1);
}

static void mark_unaligned(struct alignment *alignment, unsigned int first, unsigned int end)
{
	for (unsigned int i = first; i < end; i++)
		alignment->steps[i].unaligned = true;
	alignment->nr_unaligned++;
}

static struct stretch stretch_of(const struct alignment *alignment, unsigned int first,
				 unsigned int end)
{
	struct stretch stretch = {
		.first = first,
		.end = end,
		.from = alignment->steps[first].from,
		.to = alignment->steps[end - 1].to,
		.change = behind_at(alignment, end) - behind_at(alignment, first),
	};

	for (const struct step *s = alignment->steps + first; s < alignment->steps + end; s++) {
		stretch.cycles[0] += s->cycles[0];
		stretch.cycles[1] += s->cycles[1];
		stretch.flags |= s->flags;
	}
	return stretch;
}

static int by_change(const void *a, const void *b)
{
	double first = fabs((double)((const struct stretch *)a)->change);
	double second = fabs((double)((const struct stretch *)b)->change);

	return (first < second) - (first > second);
}

static double tolerance_of(const struct alignment *alignment, const struct run *a)
{
	double least = 0, most = 0;

	for (unsigned int i = 0; i < alignment->nr_steps; i++) {
		least = MIN(least, alignment->steps[i].behind);
		most = MAX(most, alignment->steps[i].behind);
	}
	return MAX((most - least) * LEAST_OF_RANGE, a->total_cycles * LEAST_OF_RUN);
}

static void find_stretches(struct alignment *alignment, const struct run *a, const struct run *b)
{
	g_autoptr(GArray) edges = g_array_new(false, true, sizeof(unsigned int));
	double tolerance = tolerance_of(alignment, a);

	g_array_set_size(edges, 1);
	cut(alignment, 0, alignment->nr_steps, tolerance, edges);
	for (unsigned int i = 1; i < edges->len; i++) {
		const unsigned int *edge = &g_array_index(edges, unsigned int, i);
		struct stretch stretch = stretch_of(alignment, edge[-1], edge[0]);

		if (fabs((double)stretch.change) <= tolerance)
			continue;
		stretch.least = least_change(alignment, &stretch);
		if ((double)stretch.least / stretch.change < LEAST_CERTAIN) {
			mark_unaligned(alignment, stretch.first, stretch.end);
			continue;
		}
		name_symbols(alignment, &stretch, stretch.change > 0 ? b : a, stretch.change > 0 ? a : b);
		g_array_append_val(alignment->stretches, stretch);
	}
	g_array_sort(alignment->stretches, by_change);
}

struct alignment *alignment_new(struct run *a, struct run *b, unsigned int max_stretches)
{
	struct alignment *alignment = g_new0(struct alignment, 1);

	buckets_extend(&a->buckets, b->buckets.end);
	buckets_extend(&b->buckets, a->buckets.end);
	alignment->nr_steps = buckets_used(&a->buckets);
	alignment->steps = g_new0(struct step, alignment->nr_steps);
	alignment->stretches = g_array_new(false, false, sizeof(struct stretch));
	fill_side(alignment, a, 0);
	fill_side(alignment, b, 1);
	alignment->slip = MAX(a->total_instructions, b->total_instructions) -
			  MIN(a->total_instructions, b->total_instructions);
	if (runs_differ(a, b))
		mark_unaligned(alignment, 0, alignment->nr_steps);
	else
		find_stretches(alignment, a, b);
	g_array_set_size(alignment->stretches, MIN(alignment->stretches->len, max_stretches));
	return alignment;
}

void alignment_free(struct alignment *alignment)
{
	g_array_unref(alignment->stretches);
	g_free(alignment->steps);
	g_free(alignment);
}
