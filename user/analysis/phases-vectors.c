// SPDX-License-Identifier: GPL-2.0
#include "analysis/phases-vectors.h"

#include <math.h>

#define LEAST_SAMPLES	4	/* in a window */

/* An event that is rarer than either of these says little. */
#define LEAST_EVENTS	20	/* in a window */
#define LEAST_RATE	1e-4	/* per cycle or nanosecond */

/* A rate that varies by more than this from window to window is scaled down until it does not. */
#define MOST_NOISE	0.05

#define KERNEL_DIMENSION CODE_DIMENSIONS
#define FIRST_RATE	(CODE_DIMENSIONS + 1)

/*
 * A random projection of the sites' shares of the samples, as in SimPoint. With their
 * square roots (Hellinger's distance), many lukewarm functions count as much as one hot one.
 */
static void project_code(const struct slices *slices, const struct slice *slice, double *vector)
{
	double total = 0;

	for (unsigned int i = 0; i < slice->nr_hits; i++)
		total += slice->hits[i].samples;
	for (const struct hit *hit = slice->hits; total && hit < slice->hits + slice->nr_hits; hit++) {
		u64 signs = g_array_index(slices->sites, struct site, hit->site).hash;
		double length = sqrt(hit->samples / total / CODE_DIMENSIONS);
		const double steps[] = { -length, length };

		for (unsigned int i = 0; i < CODE_DIMENSIONS; i++)
			vector[i] += steps[signs >> i & 1];
	}
}

static double base_of(const struct windows *windows, const struct slice *slice)
{
	return windows->cycles ? counts_total(slice->counts, windows->cycles) : slice->busy_ns;
}

void windows_vector(const struct windows *windows, const struct slice *slice, double *vector)
{
	const struct profile_events *events = &windows->slices->events;
	double base = base_of(windows, slice);
	u64 count;

	memset(vector, 0, windows->dimensions * sizeof(*vector));
	project_code(windows->slices, slice, vector);
	if (windows->cycles && base && counts_read(slice->counts, windows->cycles, PMUSAMP_RING_KERNEL, &count))
		vector[KERNEL_DIMENSION] = count / base;
	for (unsigned int i = 0; i < events->count; i++) {
		const struct profile_event *event = &events->list[i];
		double rate = windows->means[i];

		if (base && counts_read(slice->counts, event, event->modes, &count))
			rate = count / base;
		/* Near the mean this is a logarithm, and far from it no outlier is worth much. */
		vector[FIRST_RATE + i] = 4 * M_SQRT2 * rate / (rate + windows->means[i] + windows->floors[i]);
	}
	for (unsigned int i = CODE_DIMENSIONS; i < windows->dimensions; i++)
		vector[i] *= windows->scales[i];
}

static void find_edges(struct windows *windows, unsigned int most)
{
	const struct slices *slices = windows->slices;
	u64 least_samples = MAX(LEAST_SAMPLES, sqrt(slices->samples / (double)most));
	u64 ns = 0, samples = 0;
	unsigned int count = 0;

	windows->edges = g_new0(unsigned int, slices->list->len + 1);
	for (unsigned int end = 1; end <= slices->list->len; end++) {
		bool last = end == slices->list->len || slices_idle_before(slices, end), full;

		ns += slices_at(slices, end - 1)->active_ns;
		samples += slices_at(slices, end - 1)->counts->samples;
		full = ns >= slices->active_ns / most && samples >= least_samples;
		if (!full && !last)
			continue;
		/* What is left over joins the window before it, but not across an idle phase. */
		if (full || !count || slices_idle_before(slices, windows->edges[count]))
			count++;
		windows->edges[count] = end;
		ns = 0;
		samples = 0;
	}
	windows->count = count;
}

static void find_means(struct windows *windows)
{
	const struct profile_events *events = &windows->slices->events;
	struct slice all = slices_sum(windows->slices, 0, windows->slices->list->len);
	double base;

	for (const struct profile_event *e = events->list; e < events->list + events->count; e++) {
		if (!windows->cycles && profile_event_quantity(events->info, e) == QUANTITY_CYCLES &&
		    counts_total(all.counts, e))
			windows->cycles = e;
	}
	base = MAX(base_of(windows, &all), 1);
	windows->scales[KERNEL_DIMENSION] = 1;
	for (unsigned int i = 0; i < events->count; i++) {
		windows->means[i] = counts_total(all.counts, &events->list[i]) / base;
		windows->floors[i] = MAX(LEAST_RATE, LEAST_EVENTS * windows->count / base);
		/* A clock tells of the machine, not of the program. */
		windows->scales[FIRST_RATE + i] = !counts_ns(events->list[i].label);
	}
	slice_uninit(&all);
}

/* Turns each window's vector, which is at its far edge, into the sum up to there. */
static void accumulate(struct windows *windows)
{
	for (unsigned int i = 0; i < windows->dimensions; i++) {
		double noise = 0, scale = 1;

		for (unsigned int edge = 2; edge <= windows->count; edge++) {
			double step = windows_sum(windows, edge)[i] - windows_sum(windows, edge - 1)[i];

			noise += step * step / 2 / (windows->count - 1);
		}
		if (i >= CODE_DIMENSIONS && noise > MOST_NOISE)
			scale = sqrt(MOST_NOISE / noise);
		windows->scales[i] *= scale;
		windows->noise[i] = noise * scale * scale;
		for (unsigned int edge = 1; edge <= windows->count; edge++)
			windows_sum(windows, edge)[i] = windows_sum(windows, edge - 1)[i] +
							scale * windows_sum(windows, edge)[i];
	}
}

struct windows *windows_new(struct slices *slices, unsigned int most)
{
	struct windows *windows = g_new0(struct windows, 1);

	windows->slices = slices;
	windows->dimensions = FIRST_RATE + slices->events.count;
	find_edges(windows, most);
	find_means(windows);
	windows->sums = g_new0(double, (size_t)(windows->count + 1) * windows->dimensions);
	for (unsigned int i = 0; i < windows->count; i++) {
		struct slice sum = slices_sum(slices, windows->edges[i], windows->edges[i + 1]);

		windows_vector(windows, &sum, windows_sum(windows, i + 1));
		slice_uninit(&sum);
	}
	accumulate(windows);
	return windows;
}

void windows_free(struct windows *windows)
{
	g_free(windows->edges);
	g_free(windows->sums);
	g_free(windows);
}
