// SPDX-License-Identifier: GPL-2.0
#include "rows/bins.h"

#include "rows/correct.h"
#include "rows/term.h"
#include "util/units.h"

#define LEAST_BIN_NS	1000
/* One damaged time could otherwise fill a disk with empty bins. */
#define MOST_EMPTY	100000000
/*
 * A timer's row comes a little after its grid point, when other rows have begun
 * the next bin. So a bin stays open for this many more, or this long if less.
 */
#define GRACE_BINS	64
#define GRACE_NS	(250 * NSEC_PER_MSEC)
/* Past this many bins that wait for a sleeping thread's, order gives way to flat memory. */
#define MOST_WAITING	16384

struct bin {
	struct row row;
	struct place place;	/* its group's, which it may outlive */
	GList link;		/* in a group's open bins, or in the queue of event bins */
	bool waiting;
	bool closed;		/* by an event's count; or by time, with its thread's exit */
};

/* The rows that have the same values of the keys. */
struct group {
	struct place place;
	struct row blank;	/* a bin of it with no rows */
	GQueue open;		/* time bins that have rows, earliest first */
	u64 first;		/* the number of its first time bin */
	struct bin *current;	/* its event bin */
	u64 count;		/* of the event, so far */
	u64 start_ns;		/* of @current */
};

/* The span of a lost row. */
struct loss {
	u64 from_ns;
	u64 to_ns;
	u32 cpu;
	u32 tid;
};

struct bins {
	struct sink sink;
	struct sink *next;
	const struct capture_info *info;
	struct bin_spec spec;
	u64 columns;		/* that sum to the event; 0 for time */
	struct row blank;
	GTree *groups;
	struct group *recent;	/* saves most look-ups */
	u64 from;		/* where the first time bin starts, since the epoch */
	u64 written;		/* time bins */
	u64 latest;		/* the last of them that has a row */
	GQueue queue;		/* event bins, by the time of their last rows */
	GArray *losses;		/* those that may yet flag a bin */
};

static bool parse_bin_time(const char *text, u64 *ns, GError **error)
{
	u64 count;

	if (parse_duration(text, ns, error))
		return true;
	if (!parse_count(text, &count, NULL))
		return false;
	g_clear_error(error);
	return fail(error, ERROR_USAGE,
		    "'%s' is not a time; give one like 1ms or 2min, or name the event, like instructions:u=100M",
		    text);
}

bool bin_parse_size(struct bin_spec *spec, const char *text, GError **error)
{
	const char *equals = strrchr(text, '=');
	g_autofree char *event = g_strstrip(g_strndup(text, equals ? equals - text : 0));

	if (g_strlcpy(spec->event, event, sizeof(spec->event)) >= sizeof(spec->event))
		return fail(error, ERROR_USAGE, "'%s' is too long a name; use its column's", event);
	if (equals && !*event)
		return fail(error, ERROR_USAGE, "'%s' names no event; write it like instructions:u=100M",
			    text);
	if (!(equals ? parse_count(equals + 1, &spec->size, error) :
		       parse_bin_time(text, &spec->size, error)))
		return false;
	if (spec->size < (equals ? 1 : LEAST_BIN_NS) || spec->size > INT64_MAX)
		return fail(error, ERROR_USAGE, "'%s' is no size for a bin; give %s or more", text,
			    equals ? "a count of 1" : "1us");
	return true;
}

bool bin_columns(const struct capture_info *info, const struct bin_spec *spec, u64 *columns,
		 GError **error)
{
	g_autofree char *names = counted_events(info);

	*columns = *spec->event ? info_event_columns(info, spec->event) : 0;
	if (*spec->event && !*columns)
		return fail(error, ERROR_USAGE, "cannot bin by '%s', which has no column; choose from %s",
			    spec->event, names);
	return true;
}

static u64 grace(const struct capture_info *info, const struct bin_spec *spec)
{
	if (!info->interval_ns || *spec->event)
		return 0;
	return MIN(spec->size, GRACE_NS / GRACE_BINS) * GRACE_BINS;
}

u64 bin_time(const struct capture_info *info, const struct bin_spec *spec, const struct row *row)
{
	u64 point = info->epoch_ns + row->interval * info->interval_ns;

	if (row->reason != PMUSAMP_REASON_TIMER || !row->interval ||
	    MAX(point, row->time_ns) - MIN(point, row->time_ns) > grace(info, spec))
		return row->time_ns;
	return point;
}

static void group_free(void *data)
{
	struct group *group = data;
	GList *link;

	while ((link = g_queue_pop_head_link(&group->open)))
		g_free(link->data);
	if (group->current && !group->current->waiting)
		g_free(group->current);
	g_free(group);
}

static int compare_places(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	return place_compare(a, b);
}

static struct group *find_group(struct bins *bins, const struct row *row)
{
	struct place place = place_of(row, bins->spec.by);
	struct group *group = bins->recent;

	if (!group || !place_equal(&place, &group->place))
		group = g_tree_lookup(bins->groups, &place);
	if (!group) {
		group = g_new0(struct group, 1);
		group->place = place;
		group->blank = bins->blank;
		group->first = UINT64_MAX;
		group->start_ns = row_start_ns(row);
		place_to_row(&place, &group->blank, bins->spec.by);
		if (bins->spec.by & KEY_BIT(KEY_CPU))
			group->blank.counted = row->counted;
		g_tree_insert(bins->groups, &group->place, group);
	}
	bins->recent = group;
	return group;
}

static void remove_group(struct bins *bins, struct group *group)
{
	bins->recent = NULL;
	g_tree_remove(bins->groups, &group->place);
}

static struct bin *bin_new(const struct bins *bins, const struct group *group, u64 number)
{
	struct bin *bin = g_new0(struct bin, 1);

	bin->place = group->place;
	bin->row = group->blank;
	bin->row.charged = bins->spec.by & SAMPLE_KEYS ? &bin->place : NULL;
	bin->row.interval = number;
	bin->row.counted = 0;
	bin->link.data = bin;
	return bin;
}

static void name_after(struct row *bin, const struct row *row)
{
	bin->pid = row->pid;
	bin->tid = row->tid;
	memcpy(bin->comm, row->comm, sizeof(bin->comm));
}

static void bin_add(const struct bins *bins, struct bin *bin, const struct row *row)
{
	row_add(&bin->row, row);
	if (bins->spec.by & KEY_BIT(KEY_TID) && row->tid != PMUSAMP_NO_ID)
		name_after(&bin->row, row);
}

static bool ends_group(const struct bins *bins, const struct row *row)
{
	return bins->spec.by == KEY_BIT(KEY_TID) && row->reason == PMUSAMP_REASON_EXIT &&
	       row->tid != PMUSAMP_NO_ID;
}

/*
 * CPUs are few, and threads exit. Nothing says when another value is last seen, so its
 * empty bins would make the output grow with the square of the capture's length.
 */
static bool has_empty_bins(const struct bins *bins)
{
	return !bins->spec.by || bins->spec.by == KEY_BIT(KEY_CPU) || bins->spec.by == KEY_BIT(KEY_TID);
}

/* Bins include their end. */
static u64 number_of(const struct bins *bins, u64 amount)
{
	return amount ? (amount - 1) / bins->spec.size + 1 : 1;
}

static u64 since_epoch(const struct bins *bins, u64 ns)
{
	return ns - MIN(ns, bins->info->epoch_ns);
}

static bool loss_concerns(const struct loss *loss, const struct row *bin)
{
	return (bin->cpu == NO_CPU || bin->cpu == loss->cpu) &&
	       (bin->tid == PMUSAMP_NO_ID || loss->tid == PMUSAMP_NO_ID || bin->tid == loss->tid);
}

/* Whether counts of @bin's group were lost between @from_ns and the bin's end. */
static bool lost_since(const struct bins *bins, const struct row *bin, u64 from_ns)
{
	for_each_element(struct loss, loss, bins->losses)
		if (loss->from_ns < bin->time_ns && loss->to_ns > from_ns && loss_concerns(loss, bin))
			return true;
	return false;
}

static gboolean flag_event_bin(void *key G_GNUC_UNUSED, void *group, void *loss)
{
	struct bin *bin = ((struct group *)group)->current;

	if (bin && loss_concerns(loss, &bin->row))
		bin->row.flags |= ROW_LOST;
	return FALSE;
}

/* Forgets the losses that ended before @ns. The event bins that are open were so meanwhile. */
static void expire_losses(struct bins *bins, u64 ns)
{
	for (unsigned int i = bins->losses->len; i--;) {
		struct loss *loss = &g_array_index(bins->losses, struct loss, i);

		if (loss->to_ns >= ns)
			continue;
		if (bins->columns)
			g_tree_foreach(bins->groups, flag_event_bin, loss);
		g_array_remove_index_fast(bins->losses, i);
	}
}

static bool write_timed(struct bins *bins, struct row *row, bool empty, u64 end, GError **error)
{
	u64 start = MAX((bins->written - 1) * bins->spec.size, bins->from);
	struct row lost;

	row->interval = bins->written;
	row->time_ns = bins->info->epoch_ns + end;
	row->dur_ns = end - MIN(start, end);
	if (!lost_since(bins, row, row_start_ns(row)))
		return bins->next->row(bins->next, row, error);

	lost = *row;
	lost.flags |= ROW_LOST;
	if (empty) {
		lost.counted = 0;
		lost.has_sampler_cycles = false;
		lost.has_sampler_instructions = false;
	}
	return bins->next->row(bins->next, &lost, error);
}

/* Writes the next time bin, up to @end, of every group that has begun and has not exited. */
static bool write_time_bin(struct bins *bins, u64 end, GError **error)
{
	g_autoptr(GPtrArray) keys = tree_keys(bins->groups);
	bool any = false;

	expire_losses(bins, bins->info->epoch_ns + bins->written * bins->spec.size);
	bins->written++;
	for (unsigned int i = 0; i < keys->len; i++) {
		struct group *group = g_tree_lookup(bins->groups, keys->pdata[i]);
		struct bin *first = g_queue_peek_head(&group->open);
		g_autofree struct bin *bin = NULL;

		if (group->first > bins->written)
			continue;
		if (first && first->row.interval == bins->written) {
			bin = g_queue_pop_head_link(&group->open)->data;
			name_after(&group->blank, &bin->row);
		}
		if (!bin && !has_empty_bins(bins))
			continue;
		if (!write_timed(bins, bin ? &bin->row : &group->blank, !bin, end, error))
			return false;
		if (bin && (bin->closed || !has_empty_bins(bins)) && !group->open.length)
			remove_group(bins, group);
		any = true;
	}
	return any || write_timed(bins, &bins->blank, true, end, error);
}

static bool check_gap(const struct bins *bins, u64 until, GError **error)
{
	u64 gap = until - MIN(until, bins->written * bins->spec.size);

	return gap / bins->spec.size <= MOST_EMPTY ||
	       fail(error, ERROR_FAILED, "%s with no rows would make over %s empty bins; take larger ones",
		    format_duration(gap).text, format_count(MOST_EMPTY).text);
}

/* Writes the time bins that no row which ends at @ns or later can be in. */
static bool close_time_bins(struct bins *bins, u64 ns, GError **error)
{
	u64 safe = since_epoch(bins, ns - MIN(ns, grace(bins->info, &bins->spec))), end;

	while ((end = (bins->written + 1) * bins->spec.size) < safe)
		if (!check_gap(bins, safe, error) || !write_time_bin(bins, end, error))
			return false;
	return true;
}

static bool add_by_time(struct bins *bins, const struct row *row, GError **error)
{
	u64 number = number_of(bins, since_epoch(bins, bin_time(bins->info, &bins->spec, row)));
	struct group *group;
	struct bin *bin;
	GList *before;

	if (!close_time_bins(bins, row->time_ns, error))
		return false;
	number = MAX(number, bins->written + 1);
	bins->latest = MAX(bins->latest, number);
	group = find_group(bins, row);
	group->first = MIN(group->first, number);

	before = group->open.tail;
	while (before && ((struct bin *)before->data)->row.interval > number)
		before = before->prev;
	bin = before ? before->data : NULL;
	if (!bin || bin->row.interval != number) {
		bin = bin_new(bins, group, number);
		g_queue_insert_after_link(&group->open, before, &bin->link);
	}
	bin_add(bins, bin, row);
	bin->closed = ends_group(bins, row);
	return true;
}

static bool finish_time_bins(struct bins *bins, u64 ns, GError **error)
{
	u64 length = since_epoch(bins, ns), size = bins->spec.size;

	if (!check_gap(bins, length, error))
		return false;
	while (bins->written < bins->latest || MAX(bins->written * size, bins->from) < length)
		if (!write_time_bin(bins, CLAMP(length, bins->written * size + 1, (bins->written + 1) * size),
				    error))
			return false;
	return true;
}

/* Writes closed event bins in order, and lets them pass open ones while more than @most wait. */
static bool write_event_bins(struct bins *bins, unsigned int most, GError **error)
{
	struct bin *bin;

	while ((bin = g_queue_peek_head(&bins->queue)) && (bin->closed || bins->queue.length > most)) {
		g_autofree struct bin *closed = bin->closed ? bin : NULL;

		g_queue_unlink(&bins->queue, &bin->link);
		bin->waiting = false;
		if (closed && !bins->next->row(bins->next, &closed->row, error))
			return false;
	}
	return true;
}

static void close_event_bin(struct bins *bins, struct group *group)
{
	struct bin *bin = g_steal_pointer(&group->current);

	bin->closed = true;
	bin->row.dur_ns = bin->row.time_ns - group->start_ns;
	group->start_ns = bin->row.time_ns;
	if (!bin->waiting)
		g_queue_push_head_link(&bins->queue, &bin->link);
}

static bool add_by_event(struct bins *bins, const struct row *row, GError **error)
{
	struct group *group = find_group(bins, row);
	struct bin *bin;

	expire_losses(bins, row->time_ns);
	/* A lost row holds the rest of the bin that it ends. */
	if (row->reason == PMUSAMP_REASON_LOST && group->current && group->count % bins->spec.size)
		group->current->row.flags |= ROW_LOST;
	for (u64 left = bins->columns & row->counted; left; left &= left - 1)
		group->count += row->values[__builtin_ctzll(left)];
	if (group->current && group->current->row.interval != number_of(bins, group->count))
		close_event_bin(bins, group);
	if (!group->current)
		group->current = bin_new(bins, group, number_of(bins, group->count));

	bin = group->current;
	bin_add(bins, bin, row);
	bin->row.time_ns = row->time_ns;
	if (lost_since(bins, &bin->row, group->start_ns))
		bin->row.flags |= ROW_LOST;
	if (bin->waiting)
		g_queue_unlink(&bins->queue, &bin->link);
	g_queue_push_tail_link(&bins->queue, &bin->link);
	bin->waiting = true;

	if (ends_group(bins, row)) {
		close_event_bin(bins, group);
		remove_group(bins, group);
	}
	return write_event_bins(bins, MOST_WAITING, error);
}

static bool finish_event_bins(struct bins *bins, GError **error)
{
	g_autoptr(GPtrArray) keys = tree_keys(bins->groups);

	expire_losses(bins, UINT64_MAX);
	for (unsigned int i = 0; i < keys->len; i++)
		close_event_bin(bins, g_tree_lookup(bins->groups, keys->pdata[i]));
	return write_event_bins(bins, 0, error);
}

static bool bins_row(struct sink *sink, const struct row *row, GError **error)
{
	struct bins *bins = container_of(sink, struct bins, sink);

	return bins->columns ? add_by_event(bins, row, error) : add_by_time(bins, row, error);
}

static void bins_loss(struct sink *sink, const struct row *span)
{
	struct loss loss = { row_start_ns(span), span->time_ns, span->cpu, span->tid };

	g_array_append_val(container_of(sink, struct bins, sink)->losses, loss);
}

static bool bins_pause(struct sink *sink, u64 ns, GError **error)
{
	struct bins *bins = container_of(sink, struct bins, sink);

	if (bins->columns ? bins->spec.live && !write_event_bins(bins, 0, error) :
			    !close_time_bins(bins, ns, error))
		return false;
	/* Bins that are still open may end before @ns. */
	ns = bins->columns ? 0 : bins->info->epoch_ns + bins->written * bins->spec.size;
	return sink_pause(bins->next, ns, error);
}

static bool bins_finish(struct sink *sink, u64 ns, GError **error)
{
	struct bins *bins = container_of(sink, struct bins, sink);

	return (bins->columns ? finish_event_bins(bins, error) : finish_time_bins(bins, ns, error)) &&
	       sink_finish(bins->next, ns, error);
}

static void bins_free(struct sink *sink)
{
	struct bins *bins = container_of(sink, struct bins, sink);
	GList *link;

	g_array_unref(bins->losses);
	g_tree_unref(bins->groups);
	while ((link = g_queue_pop_head_link(&bins->queue)))
		g_free(link->data);
	g_free(bins);
}

struct sink *bins_new(const struct capture_info *info, const struct bin_spec *spec,
		      struct sink *next, GError **error)
{
	struct bins *bins;
	struct row blank;
	u64 columns;

	if (info->period_rows) {
		fail(error, ERROR_USAGE,
		     "cannot make bins, as this capture has only totals for most events; record without --no-switch-rows");
		return NULL;
	}
	if (!bin_columns(info, spec, &columns, error))
		return NULL;
	rows_total(info, &(struct outcome){}, spec->raw, &blank);
	if (columns & ~blank.counted) {
		fail(error, ERROR_USAGE, "cannot bin by '%s', as it was not counted; bin by time",
		     spec->event);
		return NULL;
	}
	bins = g_new(struct bins, 1);
	*bins = (struct bins){
		.sink = { bins_row, bins_pause, bins_finish, bins_free, bins_loss },
		.next = next,
		.info = info,
		.spec = *spec,
		.columns = columns,
		.blank = blank,
		.groups = g_tree_new_full(compare_places, NULL, NULL, group_free),
		.losses = g_array_new(FALSE, FALSE, sizeof(struct loss)),
	};
	bins->from = since_epoch(bins, MAX(spec->from_ns, info->start_ns));
	bins->written = bins->from / spec->size;
	return &bins->sink;
}
