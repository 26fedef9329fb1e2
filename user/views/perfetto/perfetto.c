// SPDX-License-Identifier: GPL-2.0
/* Rows as a trace of Perfetto's track events: counter tracks, slices of threads and regions, and samples. */
#include <math.h>

#include "rows/ratio.h"
#include "views/export/writer.h"
#include "views/perfetto/packets.h"
#include "views/perfetto/regions.h"
#include "views/perfetto/stacks.h"

/* A value for every row would be more than the viewer can load. Bins are kept as they are. */
#define WINDOW_NS	100000

/* Rows this close together follow each other. */
#define ADJOINING_NS	1000

#define FLUSH_SIZE	(256 << 10)

/* Rows that are summed into one slice, or into one value of each counter. */
struct batch {
	bool open;
	u64 from_ns;
	struct row sum;		/* has the first row's thread, and the last one's end */
};

struct counter {
	u64 track;
	double value;
};

/* A CPU, or else a thread or everything, for rows that have no CPU. */
struct lane {
	u64 key;
	u64 track;
	u64 threads_track;
	u64 warning_track;
	struct batch slice;
	struct batch warning;
	struct batch window;
	u64 unsampled_ns;	/* of its rows, towards the next sample */
	u64 nr_samples;
	struct counter counters[];	/* the ratios, then the columns */
};

struct task {
	u64 key;
	u64 track;
	char comm[17];
	struct lane *lane;	/* where it has an open slice, or NULL */
	u64 end_ns;		/* of its last slice */
	struct region_track *regions;	/* NULL until it is in one */
};

struct perfetto {
	struct sink sink;
	struct writer_setup setup;
	GString *out;
	GArray *ratios;		/* of struct ratio */
	GHashTable *lanes;
	GHashTable *tasks;
	struct stacks *stacks;
	const GArray *open_regions;
	u64 last_track;
};

static bool has_thread(const struct row *row)
{
	return row->pid && row->pid != PMUSAMP_NO_ID && row->tid != PMUSAMP_NO_ID;
}

/* A process is the task whose tid is 0. */
static struct task *find_task(struct perfetto *p, u32 pid, u32 tid)
{
	u64 key = (u64)pid << 32 | tid;
	struct task *task = g_hash_table_lookup(p->tasks, &key);

	if (!task) {
		task = g_new0(struct task, 1);
		task->key = key;
		g_hash_table_add(p->tasks, task);
	}
	return task;
}

/* Gives true if the task must be declared: it is new, or has been renamed. */
static bool name_task(struct perfetto *p, struct task *task, const char *comm)
{
	if (task->track && !strcmp(task->comm, comm))
		return false;
	task->track = task->track ?: ++p->last_track;
	g_strlcpy(task->comm, comm, sizeof(task->comm));
	return true;
}

static struct task *declare_thread(struct perfetto *p, const struct row *row)
{
	struct task *process = find_task(p, row->pid, 0), *thread = find_task(p, row->pid, row->tid);

	if ((!process->track || row->pid == row->tid) && name_task(p, process, row->comm))
		packet_process_track(p->out, process->track, row->pid, row->comm);
	if (name_task(p, thread, row->comm))
		packet_thread_track(p->out, thread->track, row->pid, row->tid, row->comm);
	return thread;
}

static unsigned int nr_counters(const struct perfetto *p)
{
	return p->ratios->len + p->setup.info->nr_columns;
}

static char *lane_name(const struct row *row)
{
	if (row->cpu != NO_CPU)
		return g_strdup_printf("CPU %u", row->cpu);
	if (row->tid != PMUSAMP_NO_ID)
		return g_strdup_printf("%s %u", row->comm, row->tid);
	return g_strdup("All");
}

static struct lane *find_lane(struct perfetto *p, const struct row *row)
{
	u64 key = (u64)(row->cpu == NO_CPU ? row->tid : 0) << 32 | row->cpu;
	struct lane *lane = g_hash_table_lookup(p->lanes, &key);
	g_autofree char *name = NULL;

	if (lane)
		return lane;
	lane = g_malloc0(sizeof(*lane) + nr_counters(p) * sizeof(struct counter));
	lane->key = key;
	lane->track = ++p->last_track;
	g_hash_table_add(p->lanes, lane);
	name = lane_name(row);
	packet_track(p->out, lane->track, 0, name);
	return lane;
}

/* A lane's tracks are declared at their first use, so that none is empty. */
static u64 lane_track(struct perfetto *p, const struct lane *lane, u64 *track, const char *name)
{
	if (!*track) {
		*track = ++p->last_track;
		packet_track(p->out, *track, lane->track, name);
	}
	return *track;
}

static void batch_add(struct batch *batch, const struct row *row)
{
	if (batch->open) {
		row_add(&batch->sum, row);
		batch->sum.time_ns = row->time_ns;
		return;
	}
	/* Slices of one track must not overlap. */
	batch->from_ns = MIN(MAX(row_start_ns(row), batch->sum.time_ns), row->time_ns);
	batch->open = true;
	batch->sum = *row;
}

static bool batch_adjoins(const struct batch *batch, const struct row *row, u64 gap_ns)
{
	return row_start_ns(row) <= batch->sum.time_ns + gap_ns;
}

static void close_slice(struct perfetto *p, struct lane *lane)
{
	const struct row *sum = &lane->slice.sum;
	g_autofree char *where = NULL;
	struct task *thread;

	if (!lane->slice.open)
		return;
	lane->slice.open = false;
	packet_slice(p->out, lane_track(p, lane, &lane->threads_track, "Threads"),
		     lane->slice.from_ns, sum->time_ns, *sum->comm ? sum->comm : "[unknown]",
		     p->setup.info, sum);
	if (!has_thread(sum))
		return;
	thread = find_task(p, sum->pid, sum->tid);
	where = sum->cpu == NO_CPU ? g_strdup("Running") : lane_name(sum);
	packet_slice(p->out, thread->track,
		     MIN(MAX(lane->slice.from_ns, thread->end_ns), sum->time_ns), sum->time_ns,
		     where, NULL, NULL);
	thread->end_ns = sum->time_ns;
	thread->lane = NULL;
}

static void add_to_slice(struct perfetto *p, struct lane *lane, const struct row *row)
{
	const struct row *sum = &lane->slice.sum;

	if (sum->pid != row->pid || sum->tid != row->tid || strcmp(sum->comm, row->comm) ||
	    !batch_adjoins(&lane->slice, row, ADJOINING_NS))
		close_slice(p, lane);
	if (!row->pid)
		return;
	if (!lane->slice.open && has_thread(row)) {
		struct task *thread = declare_thread(p, row);

		if (thread->lane)
			close_slice(p, thread->lane);
		thread->lane = lane;
	}
	batch_add(&lane->slice, row);
	if (row->reason == PMUSAMP_REASON_SWITCH || row->reason == PMUSAMP_REASON_EXIT)
		close_slice(p, lane);
}

static void add_to_regions(struct perfetto *p, const struct row *row)
{
	struct task *thread = find_task(p, row->pid, row->tid);

	if (!thread->regions && p->open_regions->len) {
		packet_track(p->out, ++p->last_track, thread->track, "Regions");
		thread->regions = region_track_new(p->out, p->last_track, p->setup.info);
	}
	if (thread->regions)
		region_track_add(thread->regions, row, p->open_regions);
}

/* Like the counters, samples are thinned to one for each window of time. */
static void add_sample(struct perfetto *p, struct lane *lane, const struct row *row)
{
	u64 stack;

	if (!row_is_sample(row) || row->flags & ROW_LATE || row->tid == PMUSAMP_NO_ID || row->cpu == NO_CPU)
		return;
	lane->unsampled_ns += row->dur_ns;
	if (lane->unsampled_ns < WINDOW_NS)
		return;
	lane->unsampled_ns %= WINDOW_NS;
	stack = stacks_find(p->stacks, row);
	packet_sample(p->out, row, stack, ++lane->nr_samples);
}

static const char *warning_of(const struct row *row)
{
	if (row_sum_flags(row) & ROW_LOST)
		return "lost";
	return row->flags & ROW_THROTTLED ? "throttled" : NULL;
}

static void close_warning(struct perfetto *p, struct lane *lane)
{
	struct batch *batch = &lane->warning;

	if (batch->open)
		packet_slice(p->out, lane_track(p, lane, &lane->warning_track, "Sampling"),
			     batch->from_ns, batch->sum.time_ns, warning_of(&batch->sum), NULL, NULL);
	batch->open = false;
}

static void add_to_warning(struct perfetto *p, struct lane *lane, const struct row *row)
{
	if (g_strcmp0(warning_of(row), warning_of(&lane->warning.sum)) ||
	    !batch_adjoins(&lane->warning, row, ADJOINING_NS))
		close_warning(p, lane);
	if (warning_of(row))
		batch_add(&lane->warning, row);
}

static void set_counter(struct perfetto *p, struct lane *lane, unsigned int index, u64 ns,
			double value)
{
	struct counter *counter = &lane->counters[index];
	g_autofree char *name = NULL;

	if (counter->track && counter->value == value)
		return;
	if (!counter->track) {
		if (index < p->ratios->len)
			name = g_strdup(g_array_index(p->ratios, struct ratio, index).label);
		else
			name = g_strconcat(p->setup.info->columns[index - p->ratios->len].event,
					   " per second", NULL);
		counter->track = ++p->last_track;
		packet_counter_track(p->out, counter->track, lane->track, name);
	}
	counter->value = value;
	packet_value(p->out, counter->track, ns, value);
}

static void close_window(struct perfetto *p, struct lane *lane)
{
	const struct row *sum = &lane->window.sum;
	u64 from = lane->window.from_ns;

	if (!lane->window.open)
		return;
	lane->window.open = false;
	for (unsigned int i = 0; i < p->ratios->len; i++) {
		const struct ratio *ratio = &g_array_index(p->ratios, struct ratio, i);
		double value = ratio_of_columns(ratio, sum->values, sum->counted, sum->time_ns - from);

		/* A counter has no way to show a gap. */
		if (!isnan(value) || lane->counters[i].track)
			set_counter(p, lane, i, from, isnan(value) ? 0 : value);
	}
	for (unsigned int i = 0; i < p->setup.info->nr_columns; i++) {
		if (sum->counted >> i & 1)
			set_counter(p, lane, p->ratios->len + i, from,
				    (double)NSEC_PER_SEC * sum->values[i] / MAX(sum->time_ns - from, 1));
	}
}

/* Nothing ran for a while. The viewer would carry the last values across. */
static void zero_counters(struct perfetto *p, struct lane *lane)
{
	close_window(p, lane);
	for (unsigned int i = 0; i < nr_counters(p); i++) {
		if (lane->counters[i].track)
			set_counter(p, lane, i, lane->window.sum.time_ns, 0);
	}
}

static void add_to_window(struct perfetto *p, struct lane *lane, const struct row *row)
{
	struct batch *window = &lane->window;

	if (!batch_adjoins(window, row, ADJOINING_NS)) {
		if (!window->open || row_start_ns(row) >= window->from_ns + WINDOW_NS)
			zero_counters(p, lane);
	} else if (row->dur_ns >= WINDOW_NS) {
		/* A long row, such as an idle one, would drown those before it. */
		close_window(p, lane);
	}
	batch_add(window, row);
	if (p->setup.bin->size || row->time_ns >= window->from_ns + WINDOW_NS)
		close_window(p, lane);
}

static bool flush(struct perfetto *p, GError **error)
{
	bool written = output_write(p->setup.output, p->out->str, p->out->len, error);

	g_string_truncate(p->out, 0);
	return written;
}

static bool perfetto_row(struct sink *sink, const struct row *row, GError **error)
{
	struct perfetto *p = container_of(sink, struct perfetto, sink);
	struct lane *lane = find_lane(p, row);

	if (!p->setup.bin->size) {
		add_to_slice(p, lane, row);
		add_sample(p, lane, row);
		if (p->setup.info->regions && has_thread(row))
			add_to_regions(p, row);
	}
	add_to_warning(p, lane, row);
	add_to_window(p, lane, row);
	return p->out->len < FLUSH_SIZE || flush(p, error);
}

static void perfetto_loss(struct sink *sink, const struct row *span)
{
	struct perfetto *p = container_of(sink, struct perfetto, sink);

	add_to_warning(p, find_lane(p, span), span);
}

/* Each is a slice as long as the capture, so that it is in view at any zoom. */
static void put_warnings(struct perfetto *p, u64 end_ns)
{
	g_autoptr(GArray) warnings = rows_warnings(p->setup.rows);

	for_each_warning(warning, warnings) {
		packet_track(p->out, ++p->last_track, 0, "Warning");
		packet_slice(p->out, p->last_track, MIN(info_start_ns(p->setup.info), end_ns), end_ns,
			     warning->text, NULL, NULL);
	}
}

static void put_phases(struct perfetto *p)
{
	if (p->setup.phases->list->len)
		packet_track(p->out, ++p->last_track, 0, "Phases");
	for_each_phase(phase, p->setup.phases) {
		g_autofree char *number = p->setup.numbered ? g_strdup_printf("%u ", phase->number) : NULL;
		g_autofree char *name = g_strconcat(number ?: "", kind_name(phase->kind).text, ": ",
						    phase_name(phase), NULL);

		packet_slice(p->out, p->last_track, phase->start_ns, phase->end_ns, name, p->setup.info, &phase->sum);
	}
}

static bool perfetto_finish(struct sink *sink, u64 ns, GError **error)
{
	struct perfetto *p = container_of(sink, struct perfetto, sink);
	GHashTableIter iter;
	void *lane, *task;

	g_hash_table_iter_init(&iter, p->lanes);
	while (g_hash_table_iter_next(&iter, &lane, NULL)) {
		close_slice(p, lane);
		close_warning(p, lane);
		zero_counters(p, lane);
	}
	g_hash_table_iter_init(&iter, p->tasks);
	while (g_hash_table_iter_next(&iter, &task, NULL))
		if (((struct task *)task)->regions)
			region_track_finish(((struct task *)task)->regions);
	put_phases(p);
	put_warnings(p, ns);
	return flush(p, error);
}

static void perfetto_free(struct sink *sink)
{
	struct perfetto *p = container_of(sink, struct perfetto, sink);

	g_string_free(p->out, true);
	g_array_unref(p->ratios);
	g_hash_table_unref(p->lanes);
	g_hash_table_unref(p->tasks);
	stacks_free(p->stacks);
	g_free(p);
}

static void task_free(void *task)
{
	g_clear_pointer(&((struct task *)task)->regions, region_track_free);
	g_free(task);
}

/* g_int64_hash() looks at the low half alone. */
static guint hash_key(const void *key)
{
	u64 value = *(const u64 *)key;

	return (value >> 32) * 31 + value;
}

struct sink *perfetto_writer_new(const struct writer_setup *setup, GError **error G_GNUC_UNUSED)
{
	struct perfetto *p = g_new(struct perfetto, 1);

	*p = (struct perfetto){
		.sink = { .row = perfetto_row, .finish = perfetto_finish, .free = perfetto_free,
			  .loss = perfetto_loss },
		.setup = *setup,
		.out = g_string_new(NULL),
		.ratios = g_array_new(false, false, sizeof(struct ratio)),
		.lanes = g_hash_table_new_full(hash_key, g_int64_equal, g_free, NULL),
		.tasks = g_hash_table_new_full(hash_key, g_int64_equal, task_free, NULL),
		.open_regions = rows_open_regions(setup->rows),
	};
	p->stacks = stacks_new(p->out, setup->symbols);
	ratios_add_usual(setup->info, p->ratios);
	for_each_ratio(ratio, setup->metrics)
		if (!ratios_find(p->ratios, ratio->name))
			g_array_append_val(p->ratios, *ratio);
	packet_preamble(p->out);
	packet_clocks(p->out, setup->info);
	return &p->sink;
}
