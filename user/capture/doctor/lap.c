// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/lap.h"

#include <math.h>

#include "capture/capture.h"
#include "capture/doctor/subject.h"
#include "rows/rows.h"

/* Three counters fit any PMU beside the watchdog. Slowdown is that of the default events. */
static bool choose_events(struct request *request, const struct lap_order *order, GError **error)
{
	if (order->loop == loop_system_calls)
		return request_add_defaults(request, "cycles:u,cycles:k,instructions:k", error);
	if (!events_parse(request->events, "instructions:u", error))
		return false;
	g_array_index(request->events, struct event, 0).period = order->period_instructions;
	return order->period_instructions ||
	       request_add_defaults(request, order->period_cycles ? DEFAULT_EVENTS : "cycles:u", error);
}

static struct request *make_request(const struct lap_order *order, u32 pid, GError **error)
{
	OWNED(request) *request = request_new();

	g_array_append_val(request->pids, pid);
	g_array_append_val(request->cpus, order->cpu);
	request->no_inherit = true;
	request->quiet = true;
	request->live = true;
	request->source = order->source;
	request->period_cycles = order->period_cycles;
	request->count_only = !order->period_cycles && !order->period_instructions;
	return choose_events(request, order, error) ? g_steal_pointer(&request) : NULL;
}

static u64 interrupts_so_far(void)
{
	g_autofree char *text = read_setting("/proc/stat");
	const char *line = text ? strstr(text, "\nintr ") : NULL;

	return line ? g_ascii_strtoull(line + strlen("\nintr "), NULL, 10) : 0;
}

static double total(const struct capture_info *info, const struct row *sum, const char *event)
{
	int column = info_find_column(info, event);

	return column >= 0 && sum->counted & BIT(column) ? (double)sum->values[column] : NAN;
}

static int compare_skids(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sample k is due at k periods, as both sources lay the grid of user instructions as counted. */
static bool read_rows(struct feed *feed, const struct subject *subject,
		      const struct lap_order *order, struct row *sum, GArray *skids, GError **error)
{
	OWNED(rows) *rows = rows_new(feed, false);
	bool on_grid = order->period_instructions;
	const struct row *row;
	enum rows_step step;

	while ((step = rows_next(rows, &row, error)) > ROWS_END) {
		if (step == ROWS_PAUSE) {
			if (subject_is_done(subject))
				capture_stop(feed);
			continue;
		}
		row_add(sum, row);
		on_grid &= !(row->flags & ROW_THROTTLED) && !row->dropped;
		if (on_grid && row->reason == PMUSAMP_REASON_PERIOD) {
			u64 due = row->interval * order->period_instructions;
			double skid = sum->values[0] - MIN(due, sum->values[0]);

			g_array_append_val(skids, skid);
		}
	}
	return step == ROWS_END;
}

static bool follow(struct feed *feed, const struct subject *subject, const struct lap_order *order,
		   struct lap *lap, GError **error)
{
	g_autoptr(GArray) skids = g_array_new(FALSE, FALSE, sizeof(double));
	struct row sum = {};

	if (!read_rows(feed, subject, order, &sum, skids, error))
		return false;
	lap->interrupted = capture_interrupted(feed);
	if (lap->interrupted)
		return fail(error, ERROR_FAILED, "interrupted before the checks were done");
	if (feed->outcome->failure)
		return fail(error, ERROR_FAILED, "%s", feed->outcome->failure);

	lap->instructions_u = total(feed->info, &sum, "instructions:u");
	lap->instructions_k = total(feed->info, &sum, "instructions:k");
	lap->cycles_u = total(feed->info, &sum, "cycles:u");
	lap->cycles_k = total(feed->info, &sum, "cycles:k");
	lap->samples = feed->outcome->samples;
	lap->missed = feed->outcome->missed;
	lap->firmware_counters = feed->info->firmware_counters;
	lap->throttled = feed->outcome->throttled;
	g_array_sort(skids, compare_skids);
	lap->median_skid = skids->len ? g_array_index(skids, double, skids->len / 2) : NAN;
	lap->most_skid = skids->len ? g_array_index(skids, double, skids->len - 1) : NAN;
	return true;
}

bool lap_run(const struct lap_order *order, struct lap *lap, GError **error)
{
	OWNED(subject) *subject = subject_new(order->cpu, order->loop, order->turns, error);
	/* It is made later and freed sooner, as it inherits our end of the subject's socket. */
	OWNED(subject) *other = subject && order->after_another ?
				subject_new(order->cpu, order->loop, order->turns, error) : NULL;
	bool ready = order->after_another ? other : subject;
	OWNED(request) *request = ready ? make_request(order, subject->pid, error) : NULL;
	OWNED(feed) *feed = request ? capture_start(request, error) : NULL;
	u64 before = interrupts_so_far(), after;
	struct timing timing;

	*lap = (struct lap){ .turns = order->turns * SUBJECT_ROUNDS };
	if (!feed || (other && !(subject_release(other, error) && subject_timing(other, &timing, error))))
		return false;
	if (!subject_release(subject, error) || !follow(feed, subject, order, lap, error) ||
	    !subject_timing(subject, &timing, error))
		return false;
	after = interrupts_so_far();
	lap->interrupts = after - MIN(before, after);
	lap->faults = timing.faults;
	lap->bare_ns = subject->bare.round_ns * SUBJECT_ROUNDS;
	lap->slowdown = (double)timing.round_ns / subject->bare.round_ns - 1;
	return true;
}
