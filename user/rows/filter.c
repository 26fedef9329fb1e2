// SPDX-License-Identifier: GPL-2.0
#include "rows/filter.h"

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

static unsigned int filter_keys(const struct filter *filter)
{
	unsigned int set = 0;

	for (enum key key = 0; key < NR_KEYS; key++)
		if (filter->values[key] && filter->values[key]->len)
			set |= KEY_BIT(key);
	return set;
}

bool filter_has_conditions(const struct filter *filter)
{
	return filter->from.set || filter->to.set || filter_keys(filter);
}

bool filter_check(const struct capture_info *info, const struct filter *filter, GError **error)
{
	if (!keys_check(info, filter_keys(filter), error))
		return false;
	return moment_ns(info, &filter->from, 0) < moment_ns(info, &filter->to, UINT64_MAX) ||
	       fail(error, ERROR_USAGE, "--to is not later than --from; swap them");
}

struct filtering {
	struct rows *rows;
	const struct filter *filter;
	const struct capture_info *info;
	const struct bin_spec *bin;
	struct sink *sink;
	struct row *sum;
	unsigned int keys;	/* that the filter has values for */
	u64 from_ns;
	u64 to_ns;
	u64 reached_ns;		/* at the last pause */
	u64 last_loss_ns;	/* the latest end of a loss so far */
	struct row left_out;	/* rows that failed, though a part of them might have passed */
	struct row taken_in;	/* and the reverse */
	bool flagged_late;
	bool passed;		/* any row has */
	u64 refused;
	u64 end_ns;		/* of the rows so far */
};

/* Whether @row passes, as far as the keys in @set go. */
static bool has_values(const struct filtering *f, const struct row *row, unsigned int set)
{
	for (set &= f->keys; set; set &= set - 1)
		if (!key_matches(__builtin_ctz(set), f->filter->values[__builtin_ctz(set)], row))
			return false;
	return true;
}

static bool passes(const struct filtering *f, const struct row *row)
{
	u64 ns = f->bin ? bin_time(f->info, f->bin, row) : row->time_ns;

	return (!f->filter->from.set || ns > f->from_ns) && ns <= f->to_ns && has_values(f, row, ROW_KEYS);
}

/* Whether some of the work in @row could pass. A lost row has only the first of its thread's names. */
static bool may_pass(const struct filtering *f, const struct row *row)
{
	unsigned int ids = row->tid == PMUSAMP_NO_ID ? 0 : KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID);

	return row->time_ns > f->from_ns && row_start_ns(row) < f->to_ns &&
	       has_values(f, row, KEY_BIT(KEY_CPU) | ids);
}

static void pass_loss(const struct row *lost, void *data)
{
	struct filtering *f = data;
	u64 start_ns = MAX(row_start_ns(lost), f->from_ns), end_ns = MIN(lost->time_ns, f->to_ns);
	struct row span = { .time_ns = end_ns, .dur_ns = end_ns - start_ns, .cpu = lost->cpu,
			    .pid = lost->pid, .tid = lost->tid, .reason = PMUSAMP_REASON_LOST };

	if (f->sink->loss && may_pass(f, lost))
		f->sink->loss(f->sink, &span);
}

/* perf tells of a loss late if the threads sleep once it is over. Bins may be written by then. */
static void foresee_loss(const struct row *span, void *data)
{
	struct filtering *f = data;
	u64 start_ns = MAX(row_start_ns(span), f->last_loss_ns);

	if (may_pass(f, span) && start_ns + (*f->bin->event ? 0 : f->bin->size) <= f->reached_ns)
		f->flagged_late = true;
	f->last_loss_ns = MAX(f->last_loss_ns, span->time_ns);
	pass_loss(span, f);
}

static void refuse(struct filtering *f, const struct row *row)
{
	bool lost = row->reason == PMUSAMP_REASON_LOST;
	/* The perf source may know no more of a program's children than their sum. */
	bool shared = row->reason == PMUSAMP_REASON_STOP && row->tid == PMUSAMP_NO_ID &&
		      !f->info->whole_cpus;

	if ((lost || shared) && may_pass(f, row))
		row_add(&f->left_out, row);
	if (lost && !f->bin)
		pass_loss(row, f);
}

static void warn_of_counts(struct rows *rows, const char *what, const struct row *sum)
{
	const struct capture_info *info = rows_feed(rows)->info;
	g_autoptr(GString) text = g_string_new(what);
	const char *separator = ": ";

	for (unsigned int i = 0; i < info->nr_columns; i++) {
		if (!sum->values[i])
			continue;
		g_string_append_printf(text, "%s%s %s", separator, format_count(sum->values[i]).text,
				       info->columns[i].name);
		separator = ", ";
	}
	if (text->len > strlen(what))
		rows_warn(rows, text->str);
}

static void warn(struct rows *rows, const struct filtering *f)
{
	warn_of_counts(rows, "the filters left out counts that have no exact time or thread, and may belong here",
		       &f->left_out);
	warn_of_counts(rows, "the filters took in lost counts that are partly from before --from",
		       &f->taken_in);
	if (f->flagged_late)
		rows_warn(rows, "a loss was told late, so the bins just before a 'lost' one may lack counts too");
}

struct filtering *filtering_new(struct rows *rows, const struct filter *filter, struct sink *sink)
{
	const struct capture_info *info = rows_feed(rows)->info;
	struct filtering *f = g_new(struct filtering, 1);

	*f = (struct filtering){
		.rows = rows,
		.filter = filter,
		.info = info,
		.sink = sink,
		.keys = filter_keys(filter),
		.from_ns = moment_ns(info, &filter->from, 0),
		.to_ns = moment_ns(info, &filter->to, UINT64_MAX),
		.end_ns = info->epoch_ns,
	};
	return f;
}

/* After the last @step, which the sink has refused unless the rows ended with it. */
static bool finish(struct filtering *f, enum rows_step step, GError **error)
{
	const struct feed *feed = rows_feed(f->rows);

	rows_on_loss(f->rows, NULL, NULL);
	warn(f->rows, f);
	if (step == ROWS_ERROR)
		sink_finish(f->sink, MIN(f->end_ns, f->to_ns), NULL);
	if (step != ROWS_END)
		return false;
	if (feed->outcome)
		f->end_ns = MAX(f->end_ns, feed->outcome->end_ns);
	if (f->refused && !f->passed)
		notices_add(feed->notices, "none of the trace's %s rows passes the filters",
			    format_count(f->refused).text);
	return sink_finish(f->sink, MIN(f->end_ns, f->to_ns), error);
}

enum rows_step filtering_run(struct filtering *f, u64 count, GError **error)
{
	bool conditional = filter_has_conditions(f->filter);
	enum rows_step step = ROWS_PAUSE;
	const struct row *row;

	for (; count && (step = rows_next(f->rows, &row, error)) > ROWS_END; count--) {
		if (step == ROWS_PAUSE) {
			f->reached_ns = rows_watermark(f->rows);
			if (!sink_pause(f->sink, MIN(f->reached_ns, f->to_ns), error))
				break;
			continue;
		}
		f->end_ns = MAX(f->end_ns, row->time_ns);
		if (f->filter->own_pid && row->pid == f->filter->own_pid)
			continue;
		if (conditional && !passes(f, row)) {
			refuse(f, row);
			f->refused++;
			continue;
		}
		if (conditional && row->reason == PMUSAMP_REASON_LOST && row_start_ns(row) < f->from_ns)
			row_add(&f->taken_in, row);
		f->passed = true;
		if (f->sum)
			row_add(f->sum, row);
		if (!f->sink->row(f->sink, row, error))
			break;
	}
	if (!count)
		return ROWS_PAUSE;
	return finish(f, step, error) ? ROWS_END : ROWS_ERROR;
}

bool filter_rows(struct rows *rows, const struct filter *filter, const struct bin_spec *bin,
		 struct sink *sink, struct row *sum, GError **error)
{
	g_autofree struct filtering *f = filtering_new(rows, filter, sink);

	f->bin = bin;
	f->sum = sum;
	rows_on_loss(rows, bin ? foresee_loss : NULL, f);
	return filtering_run(f, UINT64_MAX, error) == ROWS_END;
}
