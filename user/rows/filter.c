// SPDX-License-Identifier: GPL-2.0
#include "rows/filter.h"

#include <stdlib.h>

#include "util/units.h"

bool moment_parse(struct moment *moment, const char *text, GError **error)
{
	text += strspn(text, " ");
	*moment = (struct moment){ .absolute = *text == '@', .set = true };
	if (!(moment->absolute ? parse_count(text + 1, &moment->ns, error) :
				 parse_duration(text, &moment->ns, error)))
		return false;
	moment->ns = MIN(moment->ns, INT64_MAX);
	return true;
}

u64 moment_ns(const struct capture_info *info, const struct moment *moment, u64 otherwise)
{
	return moment->set ? moment->ns + (moment->absolute ? 0 : info->epoch_ns) : otherwise;
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

static bool has_id(const GArray *ids, u32 id)
{
	return !ids || !ids->len || bsearch(&id, ids->data, ids->len, sizeof(id), compare_ids);
}

static bool has_comm(const GPtrArray *comms, const char *comm)
{
	/* The kernel keeps only the first 15 bytes of a name. */
	for (unsigned int i = 0; comms && i < comms->len; i++)
		if (!strncmp(comms->pdata[i], comm, MAX(strlen(comm), 15)))
			return true;
	return !comms || !comms->len;
}

static bool passes(const struct filter *filter, const struct capture_info *info,
		   const struct bin_spec *bin, const struct row *row)
{
	u64 ns = bin ? bin_time(info, bin, row) : row->time_ns;

	return (!filter->from.set || ns > moment_ns(info, &filter->from, 0)) &&
	       ns <= moment_ns(info, &filter->to, UINT64_MAX) && has_id(filter->cpus, row->cpu) &&
	       has_id(filter->pids, row->pid) && has_id(filter->tids, row->tid) &&
	       has_comm(filter->comms, row->comm);
}

static bool has_conditions(const struct filter *filter)
{
	return filter->from.set || filter->to.set || (filter->cpus && filter->cpus->len) ||
	       (filter->pids && filter->pids->len) || (filter->tids && filter->tids->len) ||
	       (filter->comms && filter->comms->len);
}

bool filter_check(const struct capture_info *info, const struct filter *filter, GError **error)
{
	return moment_ns(info, &filter->from, 0) < moment_ns(info, &filter->to, UINT64_MAX) ||
	       fail(error, ERROR_USAGE, "--to is not later than --from; swap them");
}

bool filter_rows(struct rows *rows, const struct filter *filter, const struct bin_spec *bin,
		 struct sink *sink, struct row *sum, GError **error)
{
	const struct feed *feed = rows_feed(rows);
	u64 to_ns = moment_ns(feed->info, &filter->to, UINT64_MAX), end_ns = feed->info->epoch_ns;
	bool conditional = has_conditions(filter), any = false;
	const struct row *row;
	enum rows_step step;
	u64 refused = 0;

	while ((step = rows_next(rows, &row, error)) > ROWS_END) {
		if (step == ROWS_PAUSE) {
			if (!sink_pause(sink, MIN(rows_watermark(rows), to_ns), error))
				return false;
			continue;
		}
		end_ns = MAX(end_ns, row->time_ns);
		if (filter->own_pid && row->pid == filter->own_pid)
			continue;
		if (conditional && !passes(filter, feed->info, bin, row)) {
			refused++;
			continue;
		}
		any = true;
		if (sum)
			row_add(sum, row);
		if (!sink->row(sink, row, error))
			return false;
	}
	if (step == ROWS_ERROR) {
		sink_finish(sink, MIN(end_ns, to_ns), NULL);
		return false;
	}
	if (feed->outcome)
		end_ns = MAX(end_ns, feed->outcome->end_ns);
	if (refused && !any)
		notices_add(feed->notices, "none of the trace's %s rows passes the filters",
			    format_count(refused).text);
	return sink_finish(sink, MIN(end_ns, to_ns), error);
}
