// SPDX-License-Identifier: GPL-2.0
#include "rows/join.h"

#include <unistd.h>

#include "rows/overhead.h"
#include "rows/rows.h"
#include "trace/describe.h"
#include "trace/emit.h"
#include "util/spool.h"

#define MOST_PIDS	(1 << 22)
#define ROUND_ROWS	4096

/* What a thread counted in a later pass, from one place where its rows may be joined to the next. */
struct stretch {
	u64 end;		/* in the thread's user instructions */
	u64 dropped;
	u64 counted;		/* by joined column */
	u32 reason;
	u32 flags;
	u64 values[MAX_EVENTS];	/* only those that the pass supplies are stored */
};

struct thread {
	s64 birth;
	unsigned int rank;	/* in the order of births */
	u64 instructions;
	struct queue stretches;
	bool unjoined;		/* in the first pass: it gets one row, of its totals */
};

/* A thread whose rows are being read. */
struct running {
	struct thread *thread;
	u64 position;
	struct row sum;		/* since its last joined row; by joined column */
	bool pending;
};

struct pass {
	GPtrArray *threads;	/* in the order of their births, except in the first pass */
	struct thread nobody;	/* rows with no thread's id */
	u64 instructions;
	unsigned int joined_on;	/* its own column of that event */
	unsigned int nr_columns;
	struct {
		u8 own;
		u8 joined;
	} columns[MAX_EVENTS];	/* those that it supplies */
};

struct join {
	struct feed feed;
	struct capture_info *info;
	struct outcome outcome;
	struct spool spool;
	u32 pid_max;
	u64 period;
	GPtrArray *passes;
	GHashTable *running;	/* by tid */

	struct feed *first;
	struct rows *rows;
	unsigned int nr_seen;	/* of the first pass's threads */
	bool alike;		/* all passes have as many threads */
	u64 now_ns;
	struct emitter *emitter;
	bool ended;
};

struct births {
	u32 pid_max;
	u32 last_tid;
	s64 last;
};

/* Thread ids rise in the order of creation until they wrap around. These numbers go on rising. */
static s64 births_number(struct births *births, u32 tid)
{
	s64 range = births->pid_max ?: MOST_PIDS;
	s64 step = births->last_tid ? (((s64)tid - births->last_tid) % range + range) % range : 0;

	/* A thread may run before one that is a little older. */
	if (step > range - range / 4)
		step -= range;
	births->last_tid = tid;
	return births->last += step;
}

static void thread_free(void *thread)
{
	queue_clear(&((struct thread *)thread)->stretches);
	g_free(thread);
}

static void pass_free(struct pass *pass)
{
	queue_clear(&pass->nobody.stretches);
	g_ptr_array_unref(pass->threads);
	g_free(pass);
}

DEFINE_OWNED(pass)

static struct pass *pass_at(const struct join *join, unsigned int index)
{
	return join->passes->pdata[index];
}

struct join *join_new(const struct capture_info *wanted, int scratch_fd, u32 pid_max)
{
	struct join *join = g_new0(struct join, 1);

	join->info = g_new0(struct capture_info, 1);
	for (unsigned int i = 0; i < wanted->nr_columns; i++)
		info_add_column(join->info, &wanted->columns[i])->a = -1;
	join->spool.fd = scratch_fd;
	join->pid_max = pid_max;
	join->passes = g_ptr_array_new_with_free_func((GDestroyNotify)pass_free);
	join->running = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return join;
}

void join_free(struct join *join)
{
	g_clear_pointer(&join->emitter, emitter_free);
	g_clear_pointer(&join->rows, rows_free);
	g_clear_pointer(&join->first, feed_free);
	g_hash_table_unref(join->running);
	g_ptr_array_unref(join->passes);
	g_clear_error(&join->spool.fault);
	close(join->spool.fd);
	outcome_uninit(&join->outcome);
	capture_info_free(join->info);
	g_free(join);
}

struct outcome *join_outcome(struct join *join)
{
	return &join->outcome;
}

/* Unlike a context switch, these come at the same place in every run. */
static bool is_fixed_place(enum pmusamp_reason reason)
{
	return reason == PMUSAMP_REASON_PERIOD || reason == PMUSAMP_REASON_EXEC || reason == PMUSAMP_REASON_RENAME;
}

static bool ends_thread(const struct row *row)
{
	return row->reason == PMUSAMP_REASON_EXIT && row->tid != PMUSAMP_NO_ID;
}

static size_t stretch_size(const struct pass *pass)
{
	return offsetof(struct stretch, values) + pass->nr_columns * sizeof(u64);
}

static struct running *start_running(struct join *join, u32 tid, struct thread *thread)
{
	struct running *running = g_new0(struct running, 1);

	running->thread = thread;
	running->sum.pid = running->sum.tid = tid;
	running->sum.cpu = NO_CPU;
	g_hash_table_insert(join->running, GUINT_TO_POINTER(tid), running);
	return running;
}

static void add_row(struct running *running, const struct pass *pass, const struct row *row)
{
	struct row *sum = &running->sum;

	for (unsigned int i = 0; i < pass->nr_columns; i++) {
		if (row->counted & BIT(pass->columns[i].own)) {
			sum->values[pass->columns[i].joined] += row->values[pass->columns[i].own];
			sum->counted |= BIT(pass->columns[i].joined);
		}
	}
	sum->flags |= row_sum_flags(row);
	sum->dropped += row->dropped;
	sum->dur_ns += row->dur_ns;
	running->position += row->values[pass->joined_on];
	running->pending = true;
}

static void start_afresh(struct running *running, unsigned int nr_columns)
{
	struct row *sum = &running->sum;

	memset(sum->values, 0, nr_columns * sizeof(*sum->values));
	sum->counted = sum->dropped = sum->dur_ns = sum->flags = 0;
	running->pending = false;
}

static void put_stretch(struct join *join, const struct pass *pass, struct running *running,
			enum pmusamp_reason reason)
{
	const struct row *sum = &running->sum;
	struct stretch stretch;

	stretch.end = running->position;
	stretch.dropped = sum->dropped;
	stretch.counted = sum->counted;
	stretch.reason = reason;
	stretch.flags = sum->flags;
	for (unsigned int i = 0; i < pass->nr_columns; i++)
		stretch.values[i] = sum->values[pass->columns[i].joined];
	/* The first pass is read again instead. */
	if (join->passes->len)
		queue_put(&join->spool, &running->thread->stretches, &stretch, stretch_size(pass));
	start_afresh(running, join->info->nr_columns);
}

static void stop_storing(struct join *join, struct pass *pass, struct running *running)
{
	if (running->pending)
		put_stretch(join, pass, running, PMUSAMP_REASON_EXIT);
	queue_flush(&join->spool, &running->thread->stretches);
	running->thread->instructions = running->position;
	pass->instructions += running->position;
}

static void store_row(struct join *join, struct pass *pass, struct births *births, const struct row *row)
{
	struct running *running = g_hash_table_lookup(join->running, GUINT_TO_POINTER(row->tid));

	if (!running && row->tid == PMUSAMP_NO_ID) {
		running = start_running(join, row->tid, &pass->nobody);
	} else if (!running) {
		running = start_running(join, row->tid, g_new0(struct thread, 1));
		running->thread->birth = births_number(births, row->tid);
		g_ptr_array_add(pass->threads, running->thread);
	}
	add_row(running, pass, row);
	if (is_fixed_place(row->reason)) {
		put_stretch(join, pass, running, row->reason);
	} else if (ends_thread(row)) {
		stop_storing(join, pass, running);
		g_hash_table_remove(join->running, GUINT_TO_POINTER(row->tid));
	}
}

static bool store_rows(struct join *join, struct pass *pass, struct rows *rows, GError **error)
{
	struct births births = { join->pid_max };
	const struct row *row;
	enum rows_step step;
	GHashTableIter iter;
	void *running;

	while ((step = rows_next(rows, &row, error)) > ROWS_END)
		if (step == ROWS_ROW)
			store_row(join, pass, &births, row);
	g_hash_table_iter_init(&iter, join->running);
	while (g_hash_table_iter_next(&iter, NULL, &running)) {
		stop_storing(join, pass, running);
		g_hash_table_iter_remove(&iter);
	}
	if (step == ROWS_END && join->spool.fault)
		g_propagate_error(error, g_error_copy(join->spool.fault));
	return step == ROWS_END && !join->spool.fault;
}

static bool find_columns(const struct join *join, struct pass *pass, const struct capture_info *info,
			 GError **error)
{
	const struct capture_info *all = join->info;

	pass->joined_on = MAX_EVENTS;
	for (unsigned int own = 0; own < info->nr_columns; own++) {
		const struct column_info *column = &info->columns[own];

		if (!column->a && !column->sign && pass->joined_on == MAX_EVENTS)
			pass->joined_on = own;
		for (unsigned int i = 0; i < all->nr_columns && column->a >= 0; i++) {
			if (all->columns[i].pass == join->passes->len + 1 && !strcmp(all->columns[i].name, column->name)) {
				pass->columns[pass->nr_columns].own = own;
				pass->columns[pass->nr_columns++].joined = i;
			}
		}
	}
	if (pass->joined_on == MAX_EVENTS || !info->counters[0].period ||
	    (join->period && info->counters[0].period != join->period))
		return fail(error, ERROR_FAILED, "it was not sampled as the passes have to be");
	return info->calibrated || !all->corrected ||
	       fail(error, ERROR_FAILED, "the cost of a sample could not be measured, as it was in the first pass");
}

/* The first pass says how and where the joined rows were made. */
static void describe_first(struct join *join, const struct feed *feed)
{
	g_autoptr(json_object) json = info_to_json(feed->info);
	struct capture_info *info = info_from_json(json, NULL);
	const struct outcome *outcome = feed->outcome;

	info_clear_events(info);
	for (unsigned int i = 0; i < join->info->nr_columns; i++)
		info_add_column(info, &join->info->columns[i]);
	capture_info_free(join->info);
	join->info = info;
	info->corrected = info->calibrated;
	info->calibrated = false;
	info->nr_core_types = 1;
	info->core_types[0].name = g_strdup(feed->info->nr_core_types > 1 ? "any" : feed->info->core_types[0].name);
	info->nr_counters = 1;
	join->period = feed->info->counters[0].period;

	join->outcome.end_ns = outcome->end_ns;
	join->outcome.counted_ns = outcome->counted_ns;
	join->outcome.lost_mappings = outcome->lost_mappings;
	join->outcome.exit_status = outcome->exit_status;
	join->outcome.failure = g_strdup(outcome->failure);
	if (info->corrected)
		join->outcome.join.sampler_ns = overhead_ns(feed->info, outcome);
}

/* Each column has a counter of its own, and the trigger's comes first. */
static void describe_pass(struct join *join, const struct pass *pass, struct rows *rows)
{
	const struct feed *feed = rows_feed(rows);
	g_autoptr(GArray) warnings = feed_warnings(feed, NULL);
	struct capture_info *info = join->info;
	u64 uncertainty[MAX_EVENTS];

	info->passes++;
	rows_uncertainty(rows, uncertainty);
	for (unsigned int i = 0; i < pass->nr_columns; i++) {
		const struct column_info *own = &feed->info->columns[pass->columns[i].own];
		struct column_info *column = &info->columns[pass->columns[i].joined];
		bool trigger = pass->columns[i].own == pass->joined_on;

		column->a = trigger ? 0 : info->nr_counters++;
		column->b = column->sign = 0;
		info->counters[column->a] = (struct counter_info){
			g_strdup(own->event), own->quantity, own->modes, trigger ? join->period : 0,
			feed->info->counters[own->a].software,
		};
		join->outcome.uncertainty[pass->columns[i].joined] = uncertainty[pass->columns[i].own];
	}
	join->outcome.missed = MAX(join->outcome.missed, feed->outcome->missed);
	for_each_warning(warning, warnings)
		if (warning->kind & (WARNING_START | WARNING_OTHER))
			warnings_add(&join->outcome, g_strdup_printf("in pass %u, %s", info->passes, warning->text));
}

static int by_birth(const void *a, const void *b)
{
	s64 x = (*(struct thread *const *)a)->birth, y = (*(struct thread *const *)b)->birth;

	return (x > y) - (x < y);
}

bool join_add(struct join *join, struct feed *feed, GError **error)
{
	bool first = !join->passes->len;
	OWNED(rows) *rows = rows_new(feed, !first && !join->info->corrected);
	OWNED(pass) *pass = g_new0(struct pass, 1);
	g_autoptr(GPtrArray) born = NULL;

	pass->threads = g_ptr_array_new_with_free_func(thread_free);
	if (!find_columns(join, pass, feed->info, error) || !store_rows(join, pass, rows, error))
		return false;
	if (!feed->outcome)
		return fail(error, ERROR_FAILED, "its trace was cut short");
	if (first)
		describe_first(join, feed);
	describe_pass(join, pass, rows);

	/* The first pass's threads stay in the order in which its second reading will meet them. */
	born = first ? g_ptr_array_new() : g_ptr_array_ref(pass->threads);
	if (first)
		g_ptr_array_extend(born, pass->threads, NULL, NULL);
	g_ptr_array_sort(born, by_birth);
	for (unsigned int i = 0; i < born->len; i++)
		((struct thread *)born->pdata[i])->rank = i;
	g_ptr_array_add(join->passes, g_steal_pointer(&pass));
	return true;
}

static struct thread *twin(const struct pass *pass, const struct thread *thread)
{
	return pass->threads->pdata[thread->rank];
}

static void judge_thread(struct join *join, struct thread *thread)
{
	struct join_outcome *result = &join->outcome.join;
	u64 least = thread->instructions, most = least;

	for (unsigned int i = 1; i < join->passes->len; i++) {
		least = MIN(least, twin(pass_at(join, i), thread)->instructions);
		most = MAX(most, twin(pass_at(join, i), thread)->instructions);
	}
	thread->unjoined = most - least > MAX(join->period / 2, most / 100 * PASSES_ALIKE_PERCENT);
	if (!thread->unjoined) {
		result->drift = MAX(result->drift, most - least);
		return;
	}
	result->unjoined++;
	if (most - least > result->unjoined_most - result->unjoined_least) {
		result->unjoined_least = least;
		result->unjoined_most = most;
	}
}

static void judge_passes(struct join *join)
{
	struct join_outcome *result = &join->outcome.join;

	result->least_instructions = result->least_threads = UINT64_MAX;
	for_each_pointer(struct pass, pass, join->passes) {
		result->least_instructions = MIN(result->least_instructions, pass->instructions);
		result->most_instructions = MAX(result->most_instructions, pass->instructions);
		result->least_threads = MIN(result->least_threads, pass->threads->len);
		result->most_threads = MAX(result->most_threads, pass->threads->len);
	}
	join->alike = result->least_threads == result->most_threads;
	for_each_pointer(struct thread, thread, pass_at(join, 0)->threads)
		if (join->alike)
			judge_thread(join, thread);
}

static void take_stretch(struct running *running, const struct pass *pass, struct queue *queue,
			 const struct stretch *stretch)
{
	struct row *sum = &running->sum;

	for (unsigned int i = 0; i < pass->nr_columns; i++)
		sum->values[pass->columns[i].joined] += stretch->values[i];
	sum->counted |= stretch->counted;
	sum->flags |= stretch->flags;
	sum->dropped += stretch->dropped;
	running->pending = true;
	queue_pop(queue, stretch_size(pass));
}

static void take_rest(struct join *join, struct running *running, const struct pass *pass, struct thread *thread)
{
	const struct stretch *stretch;

	while ((stretch = queue_peek(&join->spool, &thread->stretches)))
		take_stretch(running, pass, &thread->stretches, stretch);
}

/* Takes the stretches that end before the running thread's place, and gives one that ends there, or NULL. */
static const struct stretch *catch_up(struct join *join, struct running *running, const struct pass *pass,
				      enum pmusamp_reason reason)
{
	struct queue *queue = &twin(pass, running->thread)->stretches;
	u64 here = running->position;
	const struct stretch *next;

	while ((next = queue_peek(&join->spool, queue))) {
		if (next->reason == reason && MAX(next->end, here) - MIN(next->end, here) <= (join->period - 1) / 2)
			return next;
		if (next->end > here)
			break;
		take_stretch(running, pass, queue, next);
	}
	return NULL;
}

/* If every pass has a row that ends here, takes them all. */
static bool meet(struct join *join, struct running *running, enum pmusamp_reason reason)
{
	u64 least = running->position, most = least;
	const struct stretch *ends[MAX_EVENTS];

	for (unsigned int i = 1; i < join->passes->len; i++) {
		ends[i] = catch_up(join, running, pass_at(join, i), reason);
		if (!ends[i])
			return false;
		least = MIN(least, ends[i]->end);
		most = MAX(most, ends[i]->end);
	}
	for (unsigned int i = 1; i < join->passes->len; i++)
		take_stretch(running, pass_at(join, i), &twin(pass_at(join, i), running->thread)->stretches, ends[i]);
	if (reason == PMUSAMP_REASON_PERIOD)
		join->outcome.join.offset = MAX(join->outcome.join.offset, most - least);
	return true;
}

/* Writes what has been summed, as a row that ends as @last does. */
static void emit(struct join *join, struct running *running, const struct row *last)
{
	const struct capture_info *info = join->info;
	const struct row *sum = &running->sum;
	struct owner owner = { sum->pid, sum->tid };
	bool lost = sum->flags & ROW_LOST;
	struct pmusamp_time times[MAX_EVENTS];
	struct source_row row = {
		.cpu = sum->cpu,
		.owner = &owner,
		.start_ns = excess(last->time_ns, sum->dur_ns),
		.end_ns = last->time_ns,
		.reason = lost ? PMUSAMP_REASON_LOST : last->reason,
		.flags = (last->user ? PMUSAMP_INFO_USER : 0) | (last->flags & ROW_GUEST ? PMUSAMP_INFO_GUEST : 0) |
			 (sum->flags & ROW_THROTTLED ? PMUSAMP_INFO_THROTTLED : 0),
		.late = !lost && last->flags & ROW_LATE,
		.triggers = lost ? 0 : last->triggers,
		.interval = sum->interval,
		.ip = lost ? 0 : last->ip,
		.dropped = sum->dropped,
		.callers = last->callers,
		.nr_callers = lost ? 0 : last->nr_callers,
	};

	memcpy(owner.comm, sum->comm, sizeof(owner.comm));
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		int counter = info->columns[i].a;
		bool counted = sum->counted & BIT(i);

		if (counter < 0)
			continue;
		row.counts[counter] = sum->values[i];
		/* As when its pass ran on a core type that lacks the event. */
		times[counter] = (struct pmusamp_time){ MAX(sum->dur_ns, 1), counted ? MAX(sum->dur_ns, 1) : 0 };
		if (!counted)
			row.times = times;
	}
	emitter_add(join->emitter, &row);
	join->outcome.late += row.late;
	start_afresh(running, info->nr_columns);
}

static void end_thread(struct join *join, struct running *running, const struct row *last)
{
	bool nobody = running->thread == &pass_at(join, 0)->nobody;

	for (unsigned int i = 1; i < join->passes->len; i++) {
		struct pass *pass = pass_at(join, i);

		take_rest(join, running, pass, nobody ? &pass->nobody : twin(pass, running->thread));
		for (unsigned int k = 0; !join->alike && k < pass->threads->len; k++)
			take_rest(join, running, pass, pass->threads->pdata[k]);
	}
	if (running->pending)
		emit(join, running, last);
}

static void join_row(struct join *join, const struct row *row)
{
	const struct pass *first = pass_at(join, 0);
	u32 tid = join->alike ? row->tid : PMUSAMP_NO_ID;
	struct running *running = g_hash_table_lookup(join->running, GUINT_TO_POINTER(tid));

	if (!running)
		running = start_running(join, tid, first->threads->pdata[join->nr_seen++]);
	add_row(running, first, row);
	join->now_ns = row->time_ns;
	if (tid == PMUSAMP_NO_ID)
		return;
	running->sum.cpu = row->cpu;
	running->sum.pid = row->pid;
	running->sum.interval = row->interval;
	memcpy(running->sum.comm, row->comm, sizeof(row->comm));
	if (ends_thread(row)) {
		end_thread(join, running, row);
		g_hash_table_remove(join->running, GUINT_TO_POINTER(tid));
	} else if (is_fixed_place(row->reason) && !running->thread->unjoined) {
		if (meet(join, running, row->reason))
			emit(join, running, row);
		else
			join->outcome.join.merged += row_is_sample(row);
	}
}

static void end_all(struct join *join)
{
	const struct row last = { .time_ns = MAX(join->now_ns, join->info->epoch_ns), .reason = PMUSAMP_REASON_STOP };
	GHashTableIter iter;
	void *running;

	g_hash_table_iter_init(&iter, join->running);
	while (g_hash_table_iter_next(&iter, NULL, &running))
		end_thread(join, running, &last);
	emitter_finish(join->emitter, &join->outcome);
	/* That has added up the dropped rows of every pass. */
	join->outcome.samples = MIN(join->outcome.samples, join->first->outcome->samples);
	join->ended = true;
}

static bool join_round(struct join *join, GError **error)
{
	for (unsigned int i = 0; i < ROUND_ROWS && !join->ended; i++) {
		const struct row *row;
		enum rows_step step = rows_next(join->rows, &row, error);

		if (step == ROWS_ERROR)
			return false;
		if (step == ROWS_ROW)
			join_row(join, row);
		else if (step == ROWS_END)
			end_all(join);
	}
	emitter_seal(join->emitter, join->now_ns);
	return !join->spool.fault || fail(error, ERROR_FAILED, "%s", join->spool.fault->message);
}

static bool join_next(struct feed *feed, struct block *block, GError **error)
{
	struct join *join = container_of(feed, struct join, feed);

	while (!emitter_next(join->emitter, block)) {
		if (join->ended) {
			feed->outcome = &join->outcome;
			*block = (struct block){ .type = BLOCK_END };
			break;
		}
		if (!join_round(join, error))
			return false;
	}
	return true;
}

static void keep_sideband(const struct pmusamp_header *record, void *emitter)
{
	emitter_add_sideband(emitter, record);
}

static void free_feed(struct feed *feed)
{
	join_free(container_of(feed, struct join, feed));
}

struct feed *join_feed(struct join *join, struct feed *first)
{
	join->feed = (struct feed){ join->info, .notices = first->notices, .next = join_next, .free = free_feed };
	join->first = first;
	join->rows = rows_new(first, false);
	join->emitter = emitter_new(join->info);
	rows_on_sideband(join->rows, keep_sideband, join->emitter);
	/* A later pass may have failed to write. What the others wrote can still be read. */
	g_clear_error(&join->spool.fault);
	judge_passes(join);
	start_running(join, PMUSAMP_NO_ID, &pass_at(join, 0)->nobody);
	return &join->feed;
}
