// SPDX-License-Identifier: GPL-2.0
#include "analysis/phases-cut.h"

#include <math.h>

#include "analysis/phases-vectors.h"

#define WINDOWS_IN_LEAST	4	/* of the shortest piece */
#define MOST_WINDOWS		4096

/* What a cut must gain, per window of the shortest piece. One of other code gains 2, for two cuts. */
#define GAIN			0.4

/* Pieces are alike within this squared distance, times the root of the shortest one's share. */
#define LIKENESS		0.6

/* In windows: how far a cut may move, and how much on each side of that says where to. */
#define REACH			2
#define CONTEXT			8

struct segment {
	unsigned int first;	/* window */
	unsigned int end;
	bool after_idle;	/* or at the start: it cannot join the one before */
	unsigned int kind;
};

static unsigned int length_of(const struct segment *segment)
{
	return segment->end - segment->first;
}

/*
 * The most that a cut gains from noise alone. That gain is a weighted sum of squared
 * normal variables, whose tail Laurent and Massart bound; any two windows may be the cuts.
 */
static double gain_by_chance(const struct windows *windows)
{
	double sum = 0, squares = 0, most = 0, tail = 2 * log(windows->count + 1);

	for (unsigned int i = 0; i < windows->dimensions; i++) {
		sum += windows->noise[i];
		squares += windows->noise[i] * windows->noise[i];
		most = MAX(most, windows->noise[i]);
	}
	return sum + 2 * sqrt(squares * tail) + 2 * most * tail;
}

/*
 * PELT (Killick, Fearnhead and Eckley, 2012): the cuts that give the least squared
 * distance of the windows from their segments' means, with a @penalty for each. The
 * windows' own squares are the same for any cuts, and are left out of the costs.
 */
static void pelt(const struct windows *windows, unsigned int first, unsigned int end, double penalty,
		 GArray *segments)
{
	g_autofree unsigned int *starts = g_new(unsigned int, end), *previous = g_new0(unsigned int, end + 1);
	g_autofree double *best = g_new0(double, end + 1), *costs = g_new(double, end);
	unsigned int nr_starts = 0, at = segments->len;

	for (unsigned int edge = first + 1; edge <= end; edge++) {
		unsigned int kept = 0;

		starts[nr_starts++] = edge - 1;
		best[edge] = INFINITY;
		for (unsigned int i = 0; i < nr_starts; i++) {
			costs[i] = best[starts[i]] - windows_distance(windows, windows_sum(windows, starts[i]),
								      windows_sum(windows, edge)) / (edge - starts[i]);
			if (costs[i] + penalty < best[edge]) {
				best[edge] = costs[i] + penalty;
				previous[edge] = starts[i];
			}
		}
		for (unsigned int i = 0; i < nr_starts; i++) {
			if (costs[i] <= best[edge])
				starts[kept++] = starts[i];
		}
		nr_starts = kept;
	}
	for (; end > first; end = previous[end])
		g_array_insert_vals(segments, at, &(struct segment){ previous[end], end, previous[end] == first }, 1);
}

/* Gives the number of windows in it. Those at the ends may be partly the neighbours'. */
static unsigned int mean_of(const struct windows *windows, const struct segment *segment, double *mean)
{
	unsigned int trim = length_of(segment) >= WINDOWS_IN_LEAST, count = length_of(segment) - 2 * trim;

	for (unsigned int i = 0; i < windows->dimensions; i++)
		mean[i] = (windows_sum(windows, segment->end - trim)[i] -
			   windows_sum(windows, segment->first + trim)[i]) / count;
	return count;
}

/* The squared distance between two segments, less what noise accounts for. */
static double unlikeness(const struct windows *windows, const struct segment *a, const struct segment *b)
{
	double mean_a[MAX_DIMENSIONS], mean_b[MAX_DIMENSIONS], noise = 0;
	double parts = 1.0 / mean_of(windows, a, mean_a) + 1.0 / mean_of(windows, b, mean_b);

	for (unsigned int i = 0; i < windows->dimensions; i++)
		noise += windows->noise[i];
	return windows_distance(windows, mean_a, mean_b) - noise * parts;
}

static void join_previous(GArray *segments, unsigned int index)
{
	struct segment *segment = &g_array_index(segments, struct segment, index);

	segment[-1].end = segment->end;
	g_array_remove_index(segments, index);
}

/* Each segment of less than @least windows joins the neighbour that is more like it, the shortest first. */
static void absorb_short(const struct windows *windows, GArray *segments, unsigned int least)
{
	for (unsigned int length = 1; length < least; length++) {
		for (unsigned int i = 0; i < segments->len;) {
			const struct segment *s = &g_array_index(segments, struct segment, i);
			bool back = !s->after_idle, on = i + 1 < segments->len && !s[1].after_idle;

			if (length_of(s) > length || (!back && !on))
				i++;
			else if (back && (!on || unlikeness(windows, s, s - 1) < unlikeness(windows, s, s + 1)))
				join_previous(segments, i);
			else
				join_previous(segments, i + 1);
		}
	}
}

static int longest_first(const void *left, const void *right)
{
	const struct segment *a = *(struct segment *const *)left, *b = *(struct segment *const *)right;

	return (int)length_of(b) - (int)length_of(a) ?: (int)a->first - (int)b->first;
}

/* Leader clustering: a segment takes the kind of the nearest leader within @radius, or leads a new one. */
static void find_kinds(const struct windows *windows, GArray *segments, double radius)
{
	g_autoptr(GPtrArray) order = g_ptr_array_new();
	g_autoptr(GPtrArray) leaders = g_ptr_array_new();

	for_each_element(struct segment, segment, segments)
		g_ptr_array_add(order, segment);
	g_ptr_array_sort(order, longest_first);
	for_each_pointer(struct segment, segment, order) {
		double nearest = radius;

		segment->kind = leaders->len;
		for_each_pointer(struct segment, leader, leaders) {
			double distance = unlikeness(windows, segment, leader);

			if (distance < nearest) {
				nearest = distance;
				segment->kind = leader->kind;
			}
		}
		if (segment->kind == leaders->len)
			g_ptr_array_add(leaders, segment);
	}
	for (unsigned int i = segments->len; i--;) {
		const struct segment *s = &g_array_index(segments, struct segment, i);

		if (!s->after_idle && s->kind == s[-1].kind)
			join_previous(segments, i);
	}
}

/* A slice has fewer samples than a window, so their vectors cannot be compared with each other. */
static void mean_of_slices(const struct windows *windows, unsigned int first, unsigned int end, double *mean)
{
	double vector[MAX_DIMENSIONS], total = 0;

	memset(mean, 0, windows->dimensions * sizeof(*mean));
	for (unsigned int n = windows->edges[first]; n < windows->edges[end]; n++) {
		const struct slice *slice = slices_at(windows->slices, n);
		double weight = slice->active_ns + 1;

		windows_vector(windows, slice, vector);
		total += weight;
		for (unsigned int i = 0; i < windows->dimensions; i++)
			mean[i] += (vector[i] - mean[i]) * weight / total;
	}
}

/* The slice at which @b really starts: that which leaves the slices around it nearest their sides' means. */
static unsigned int place_cut(const struct windows *windows, const struct segment *a, const struct segment *b)
{
	unsigned int from = b->first - MIN(REACH, length_of(a) / 2), to = b->first + MIN(REACH, length_of(b) / 2);
	double before[MAX_DIMENSIONS], after[MAX_DIMENSIONS], vector[MAX_DIMENSIONS], cost = 0, least = 0;
	unsigned int cut = windows->edges[from];

	mean_of_slices(windows, from - MIN(CONTEXT, from - a->first), from, before);
	mean_of_slices(windows, to, MIN(to + CONTEXT, b->end), after);
	/* It stops short of @to, where the next cut may fall. */
	for (unsigned int n = cut; n + 1 < windows->edges[to]; n++) {
		const struct slice *slice = slices_at(windows->slices, n);

		windows_vector(windows, slice, vector);
		cost += slice->active_ns * (windows_distance(windows, vector, before) -
					    windows_distance(windows, vector, after));
		if (cost < least) {
			least = cost;
			cut = n + 1;
		}
	}
	return cut;
}

GArray *slices_cut(struct slices *slices, double least)
{
	OWNED(windows) *windows = windows_new(slices, MIN(WINDOWS_IN_LEAST / least, MOST_WINDOWS));
	double penalty = MAX(GAIN * least * windows->count, gain_by_chance(windows));
	g_autoptr(GArray) segments = g_array_new(false, false, sizeof(struct segment));
	GArray *pieces = g_array_new(false, false, sizeof(struct piece));
	struct piece piece = {};

	for (unsigned int first = 0, end = 1; end <= windows->count; end++) {
		if (end == windows->count || slices_idle_before(slices, windows->edges[end])) {
			pelt(windows, first, end, penalty, segments);
			first = end;
		}
	}
	absorb_short(windows, segments, MAX(2, ceil(least * windows->count)));
	find_kinds(windows, segments, LIKENESS * sqrt(least));
	for_each_element(const struct segment, s, segments) {
		bool fixed = s->end == windows->count || s[1].after_idle;

		piece = (struct piece){ piece.end, fixed ? windows->edges[s->end] : place_cut(windows, s, s + 1), s->kind };
		g_array_append_val(pieces, piece);
	}
	return pieces;
}
