// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/run.h"

#include <math.h>

#include "capture/capture.h"
#include "capture/doctor/workload.h"
#include "rows/rows.h"

/* Three counters fit any PMU beside the watchdog. Slowdown is that of the default events. */
static bool choose_events(struct request *request, const struct loop_params *params, GError **error)
{
	if (params->loop == loop_system_calls)
		return request_add_defaults(request, "cycles:u,cycles:k,instructions:k", error);
	if (!events_parse(request->events, "instructions:u", error))
		return false;
	g_array_index(request->events, struct event, 0).period = params->period_instructions;
	return params->period_instructions ||
	       request_add_defaults(request, params->period_cycles ? DEFAULT_EVENTS : "cycles:u", error);
}

static struct request *make_request(const struct loop_params *params, u32 pid, GError **error)
{
	OWNED(request) *request = request_new();

	g_array_append_val(request->pids, pid);
	g_array_append_val(request->cpus, params->cpu);
	request->notices = params->base->notices;
	request->interrupt = params->base->interrupt;
	request->no_inherit = true;
	request->quiet = true;
	request->live = true;
	request->judges_counts = true;
	request->source = params->source;
	request->period_cycles = params->period_cycles;
	request->count_only = !params->period_cycles && !params->period_instructions;
	return choose_events(request, params, error) ? g_steal_pointer(&request) : NULL;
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

/*
 * Sample k is due at k periods, as the sources lay the grid of user instructions as counted.
 * PEBS starts each period anew.
 */
static bool read_rows(struct feed *feed, const struct workload *workload,
		      const struct loop_params *params, struct row *sum, GArray *skids, GError **error)
{
	OWNED(rows) *rows = rows_new(feed, false);
	bool on_grid = params->period_instructions;
	const struct row *row;
	enum rows_step step;

	while ((step = rows_next(rows, &row, error)) > ROWS_END) {
		if (step == ROWS_PAUSE) {
			if (workload_is_done(workload))
				capture_stop(feed);
			continue;
		}
		row_add(sum, row);
		on_grid &= !(row->flags & ROW_THROTTLED) && !row->dropped;
		if (on_grid && row->reason == PMUSAMP_REASON_PERIOD) {
			u64 due = params->source == SOURCE_PEBS ?
				  sum->values[0] - row->values[0] + params->period_instructions :
				  row->interval * params->period_instructions;
			double skid = sum->values[0] - MIN(due, sum->values[0]);

			g_array_append_val(skids, skid);
		}
	}
	return step == ROWS_END;
}

static bool follow(struct feed *feed, const struct workload *workload, const struct loop_params *params,
		   struct loop_run *run, GError **error)
{
	g_autoptr(GArray) skids = g_array_new(FALSE, FALSE, sizeof(double));
	struct row sum = {};

	if (!read_rows(feed, workload, params, &sum, skids, error))
		return false;
	run->interrupted = capture_interrupted(feed);
	if (run->interrupted)
		return fail(error, ERROR_FAILED, "interrupted before the checks were done");
	if (feed->outcome->failure)
		return fail(error, ERROR_FAILED, "%s", feed->outcome->failure);

	run->instructions_u = total(feed->info, &sum, "instructions:u");
	run->instructions_k = total(feed->info, &sum, "instructions:k");
	run->cycles_u = total(feed->info, &sum, "cycles:u");
	run->cycles_k = total(feed->info, &sum, "cycles:k");
	run->samples = feed->outcome->samples;
	run->missed = feed->outcome->missed;
	run->firmware_counters = feed->info->firmware_counters;
	run->throttled = feed->outcome->throttled;
	g_array_sort(skids, compare_skids);
	run->median_skid = skids->len ? g_array_index(skids, double, skids->len / 2) : NAN;
	run->most_skid = skids->len ? g_array_index(skids, double, skids->len - 1) : NAN;
	return true;
}

bool capture_loop(const struct loop_params *params, struct loop_run *run, GError **error)
{
	OWNED(workload) *workload = workload_new(params->cpu, params->loop, params->iterations, error);
	/* It is made later and freed sooner, as it inherits our end of the workload's socket. */
	OWNED(workload) *other = workload && params->after_another ?
				workload_new(params->cpu, params->loop, params->iterations, error) : NULL;
	bool ready = params->after_another ? other : workload;
	OWNED(request) *request = ready ? make_request(params, workload->pid, error) : NULL;
	OWNED(feed) *feed = request ? capture_start(request, error) : NULL;
	u64 before = interrupts_so_far(), after;
	struct timing timing;

	*run = (struct loop_run){ .iterations = params->iterations * WORKLOAD_ROUNDS };
	if (!feed || (other && !(workload_release(other, error) && workload_timing(other, &timing, error))))
		return false;
	if (!workload_release(workload, error) || !follow(feed, workload, params, run, error) ||
	    !workload_timing(workload, &timing, error))
		return false;
	after = interrupts_so_far();
	run->interrupts = after - MIN(before, after);
	run->faults = timing.faults;
	run->bare_ns = workload->bare.round_ns * WORKLOAD_ROUNDS;
	run->slowdown = (double)timing.round_ns / workload->bare.round_ns - 1;
	return true;
}
