// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/sweep.h"

#include <math.h>
#include <unistd.h>

#include "capture/capture.h"
#include "rows/rows.h"

/* The runs at one period, or the unsampled ones. */
struct series {
	bool throttled;
	struct run_sums sums[MAX_EVENTS];	/* by the sweep's totals */
};

struct sweeper {
	struct request *request;
	const struct sweep_spec *spec;
	struct sweep *sweep;
	const char *events[MAX_EVENTS];		/* each total's, without its modes; interned */
	unsigned int modes[MAX_EVENTS];
	struct series unsampled;
	struct series sampled[MAX_PERIODS];
};

void sweep_add_defaults(struct request *request)
{
	static const struct fewer_defaults fewer[] = {
		{ DEFAULT_EVENTS ",cache-misses", "branch-misses are left out" },
		{ "cycles,instructions,cache-misses", "branch-misses are left out, and nothing is split" },
		{ "cycles", "only cycles are added to the named events" },
		{},
	};

	request_add_defaults(request, DEFAULT_EVENTS ",cache-misses,branch-misses", NULL);
	request->fewer_defaults = fewer;
}

bool sweep_is_possible(GError **error)
{
	return pmu_present() ||
	       fail(error, ERROR_FAILED,
		    "this machine has no PMU, so it cannot sample by cycles; 'pmusamp doctor' alone says more");
}

unsigned int sweep_length(const struct sweep_spec *spec)
{
	return 1 + spec->runs * (1 + spec->nr_periods);
}

void run_sums_add(struct run_sums *sums, double value)
{
	double step = value - sums->mean;

	sums->mean += step / ++sums->count;
	sums->squares += step * (value - sums->mean);
}

/* Student's t for a two-sided 95%. The formula is within 1% from 4 degrees of freedom on. */
static double student(double freedom)
{
	static const double few[] = { 12.71, 12.71, 4.30, 3.18 };

	return freedom < G_N_ELEMENTS(few) ? few[(int)freedom] : 1.96 + 2.37 / freedom + 3.5 / (freedom * freedom);
}

/* Welch's interval, as sampling may add noise of its own. */
struct shift shift_between(const struct run_sums *unsampled, const struct run_sums *sampled, double whole)
{
	double runs = sampled->count, a = unsampled->squares, b = sampled->squares;
	double freedom = a + b > 0 ? (runs - 1) * (a + b) * (a + b) / (a * a + b * b) : 1;
	struct shift shift = {
		.mean = sampled->mean,
		.change = (sampled->mean - unsampled->mean) / MAX(whole, 1),
		.margin = student(freedom) * sqrt((a + b) / (runs - 1) / runs) / MAX(whole, 1),
	};

	if (fabs(shift.change) - shift.margin > SWEEP_TOLERANCE)
		shift.verdict = SHIFT_BEYOND;
	else if (fabs(shift.change) + shift.margin > SWEEP_TOLERANCE)
		shift.verdict = SHIFT_UNCLEAR;
	return shift;
}

static bool sum_rows(struct feed *feed, struct row *sum, GError **error)
{
	OWNED(rows) *rows = rows_new(feed, false);
	const struct row *row;
	enum rows_step step;

	while ((step = rows_next(rows, &row, error)) > ROWS_END)
		if (step == ROWS_ROW)
			row_add(sum, row);
	return step == ROWS_END;
}

static int counted_column(const struct capture_info *info, const struct row *sum, const struct event *event)
{
	int found = -1;

	for (unsigned int i = 0; i < info->nr_columns; i++) {
		const struct column_info *column = &info->columns[i];

		if (sum->counted & BIT(i) && !strcmp(column->base, event->base) &&
		    (column->modes == event->modes || (event->any_mode && found < 0)))
			found = i;
	}
	return found;
}

/* The runs to come are to count what this one did, and as it did, which has been said. */
static void settle(struct sweeper *sweeper, const struct capture_info *info, const struct row *sum)
{
	GArray *events = sweeper->request->events;
	struct sweep *sweep = sweeper->sweep;

	sweep->source = g_strdup(info->source);
	sweep->corrected = true;
	for (unsigned int at = 0; at < events->len;) {
		int i = counted_column(info, sum, &g_array_index(events, struct event, at));

		if (i < 0) {
			g_array_remove_index(events, at);
			continue;
		}
		at++;
		sweeper->events[sweep->nr_totals] = g_intern_string(info->columns[i].base);
		sweeper->modes[sweep->nr_totals] = info->columns[i].modes;
		sweep->totals[sweep->nr_totals++].name = g_strdup(info->columns[i].name);
	}
	sweeper->request->source = strcmp(info->source, "module") ? SOURCE_PERF : SOURCE_MODULE;
	sweeper->request->fewer_defaults = NULL;
	sweeper->request->quiet = true;
}

static bool add_run(struct sweep *sweep, struct series *series, const struct feed *feed,
		    const struct row *sum, GError **error)
{
	for (unsigned int i = 0; i < sweep->nr_totals; i++) {
		int column = info_find_column(feed->info, sweep->totals[i].name);

		if (column < 0 || !(sum->counted & BIT(column)))
			return fail(error, ERROR_FAILED, "%s was not counted in every run; leave it out with -e",
				    sweep->totals[i].name);
		run_sums_add(&series->sums[i], sum->values[column]);
	}
	series->throttled |= feed->outcome->throttled > 0;
	sweep->corrected &= feed->info->calibrated;
	return true;
}

/* A @period of 0 takes no samples. With no @series, this is the run that warms the caches up. */
static bool run_once(struct sweeper *sweeper, u64 period, struct series *series, GError **error)
{
	struct request *request = sweeper->request;
	OWNED(feed) *feed = NULL;
	struct row sum = {};

	request->period_cycles = period;
	request->count_only = !period;
	lseek(STDIN_FILENO, sweeper->spec->input_offset, SEEK_SET);
	feed = capture_start(request, error);
	if (!feed || !sum_rows(feed, &sum, error))
		return false;
	if (capture_interrupted(feed))
		return fail(error, ERROR_FAILED, "interrupted before the runs were done");
	if (feed->outcome->failure)
		return fail(error, ERROR_FAILED, "%s", feed->outcome->failure);
	if (feed->outcome->exit_status)
		return fail(error, ERROR_FAILED,
			    "the command exited with status %d, and only runs that succeed can be compared",
			    feed->outcome->exit_status);
	if (series)
		return add_run(sweeper->sweep, series, feed, &sum, error);
	settle(sweeper, feed->info, &sum);
	return true;
}

/* In turns, so that a machine that drifts moves all series alike. */
static bool run_all(struct sweeper *sweeper, GError **error)
{
	const struct sweep_spec *spec = sweeper->spec;

	/* With a trigger, which may take a counter, and so decides which events fit. */
	if (!run_once(sweeper, spec->periods[spec->nr_periods - 1], NULL, error))
		return false;
	for (u64 run = 0; run < spec->runs; run++) {
		if (!run_once(sweeper, 0, &sweeper->unsampled, error))
			return false;
		for (unsigned int i = 0; i < spec->nr_periods; i++)
			if (!run_once(sweeper, spec->periods[i], &sweeper->sampled[i], error))
				return false;
	}
	return true;
}

/* A few kernel cycles of a user loop may double, and still mean nothing beside all its cycles. */
static double whole_event(const struct sweeper *sweeper, unsigned int index)
{
	double parts = 0, most = 0;
	bool has_whole = false;

	for (unsigned int i = 0; i < sweeper->sweep->nr_totals; i++) {
		if (sweeper->events[i] != sweeper->events[index])
			continue;
		has_whole |= sweeper->modes[i] == PMUSAMP_RING_BOTH;
		parts += sweeper->unsampled.sums[i].mean;
		most = MAX(most, sweeper->unsampled.sums[i].mean);
	}
	return has_whole ? most : parts;
}

static void judge(const struct sweeper *sweeper, struct sweep *sweep)
{
	bool longer_moved = false;

	for (unsigned int i = 0; i < sweep->nr_totals; i++)
		sweep->totals[i].unsampled = sweeper->unsampled.sums[i].mean;
	for (unsigned int at = sweep->nr_periods; at--;) {
		struct sweep_period *period = &sweep->periods[at];

		period->cycles = sweeper->spec->periods[at];
		period->throttled = sweeper->sampled[at].throttled;
		for (unsigned int i = 0; i < sweep->nr_totals; i++) {
			period->shifts[i] = shift_between(&sweeper->unsampled.sums[i],
							  &sweeper->sampled[at].sums[i], whole_event(sweeper, i));
			period->verdict = MAX(period->verdict, period->shifts[i].verdict);
		}
		/* Where a longer period does harm, a shorter one that seems not to is chance. */
		longer_moved |= period->verdict == SHIFT_BEYOND;
		if (period->verdict == SHIFT_WITHIN && !period->throttled && !longer_moved)
			sweep->shortest = period;
	}
}

struct sweep *sweep_run(struct request *request, const struct sweep_spec *spec, GError **error)
{
	OWNED(sweep) *sweep = g_new0(struct sweep, 1);
	struct sweeper sweeper = { request, spec, sweep };

	sweep->runs = spec->runs;
	sweep->nr_periods = spec->nr_periods;
	for_each_event(event, request->events)
		event->period = 0;
	if (!run_all(&sweeper, error))
		return NULL;
	judge(&sweeper, sweep);
	return g_steal_pointer(&sweep);
}

void sweep_free(struct sweep *sweep)
{
	for (unsigned int i = 0; i < sweep->nr_totals; i++)
		g_free(sweep->totals[i].name);
	g_free(sweep->source);
	g_free(sweep);
}
