// SPDX-License-Identifier: GPL-2.0
#include "capture/module/trial.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "capture/channel.h"
#include "rows/stream.h"
#include "spin.h"
#include "util/proc.h"

#define ENOUGH_ROUNDS	100
#define MOST_ROUNDS	2400
/* On a busy CPU, make do with fewer rounds after the first, and give up at the second. */
#define HURRY_NS	(100 * NSEC_PER_MSEC)
#define LONGEST_NS	(3 * NSEC_PER_SEC)
/* Few enough for the smallest ring. */
#define BATCH		8

enum { PING = 1, QUIT };

struct round {
	u64 figures[TRIAL_FIGURES];
	u64 work[PMUSAMP_NR_WORK];
	u64 began_ns;
	bool spoilt;
};

struct trial {
	struct control *control;
	struct rings *rings;
	GArray *cpus;
	GArray *tids;		/* ours, then the partner's */
	GThread *partner;
	int ping;
	int pong;
	char name[16];
	u64 deadline;

	struct capture_info *info;
	struct stream *stream;
	size_t held;
	bool sees_switches;
};

/* Static, as a program's is, so that a marker takes the same instructions to read it. */
static int channel;

static void *answer(void *data)
{
	const struct trial *trial = data;
	eventfd_t word;

	eventfd_write(trial->pong, gettid());
	while (!eventfd_read(trial->ping, &word) && word == PING)
		eventfd_write(trial->pong, PING);
	return NULL;
}

/* Under either policy a wake-up does not preempt, so each round takes the same path. */
static void settle_down(void)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }))
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){});
}

struct trial *trial_new(struct control *control, struct rings *rings, u32 cpu, u64 deadline,
			GError **error)
{
	OWNED(trial) *trial = g_new0(struct trial, 1);
	struct cpu_mask before;
	u32 tid = gettid();
	eventfd_t word = 0;

	trial->control = control;
	trial->rings = rings;
	trial->deadline = deadline;
	trial->info = g_new0(struct capture_info, 1);
	trial->cpus = g_array_append_val(ids_new(), cpu);
	trial->tids = g_array_append_val(ids_new(), tid);
	trial->ping = eventfd(0, EFD_CLOEXEC);
	trial->pong = eventfd(0, EFD_CLOEXEC);
	prctl(PR_GET_NAME, trial->name);
	if (trial->ping < 0 || trial->pong < 0 || !proc_move_to(trial->cpus, &before)) {
		fail_errno(error, "cannot run on CPU %u", cpu);
		return NULL;
	}
	settle_down();
	trial->partner = g_thread_try_new(NULL, answer, trial, error);
	if (!trial->partner)
		return NULL;
	eventfd_read(trial->pong, &word);
	tid = word;
	g_array_append_val(trial->tids, tid);
	return g_steal_pointer(&trial);
}

void trial_free(struct trial *trial)
{
	control_stop(trial->control, NULL);
	if (trial->partner) {
		eventfd_write(trial->ping, QUIT);
		g_thread_join(trial->partner);
	}
	close(trial->ping);
	close(trial->pong);
	g_clear_pointer(&trial->stream, stream_free);
	g_array_unref(trial->cpus);
	g_array_unref(trial->tids);
	g_free(trial->info);
	g_free(trial);
}

bool trial_start(struct trial *trial, const struct module_setup *setup, GError **error)
{
	bool follows = (setup->pids && setup->pids->len) || (setup->tids && setup->tids->len);
	u32 cpu = g_array_index(trial->cpus, u32, 0);
	struct module_setup ours = *setup;
	u64 epoch;

	ours.flags &= PMUSAMP_F_FORCE | PMUSAMP_F_ENTRIES |
		      (ours.flags & PMUSAMP_F_NO_SWITCHES ?: PMUSAMP_F_REGIONS | PMUSAMP_F_CGROUPS);
	ours.cpus = trial->cpus;
	ours.pids = NULL;
	ours.tids = follows && !(ours.flags & PMUSAMP_F_NO_SWITCHES) ? trial->tids : NULL;
	/* Our threads are below the root, and a switch costs the same for any cgroup. */
	ours.cgroup = setup->cgroup && !(ours.flags & PMUSAMP_F_NO_SWITCHES) ? setup->cgroup->root : NULL;
	ours.max_threads = trial->tids->len;
	/* The module itself keeps the search for callers out of the counts, and times it. */
	ours.max_callers = 0;
	ours.max_overhead = PMUSAMP_MAX_OVERHEAD;
	for (unsigned int type = 0; type < MAX_CORE_TYPES; type++)
		if (ours.layouts[type].cpu != (int)cpu)
			ours.layouts[type].cpu = -1;

	g_clear_pointer(&trial->stream, stream_free);
	trial->info->nr_counters = ours.counters->len;
	trial->info->nr_core_types = MAX_CORE_TYPES;
	trial->stream = stream_new(trial->info, cpu, &trial->held);
	trial->sees_switches = !(ours.flags & PMUSAMP_F_NO_SWITCHES);
	if (!control_stop(trial->control, error) || !control_configure(trial->control, &ours, error))
		return false;
	rings_rewind(trial->rings);
	return control_start(trial->control, &epoch, error);
}

/* A rename ends the thread's row, and is a short system call that never varies. */
static void mark(const struct trial *trial)
{
	prctl(PR_SET_NAME, trial->name);
}

/* Not inlined, so that nothing but the second marker's own code comes after the first. */
static __attribute__((noinline)) void mark_empty_region(void)
{
	PMUSAMP_CHANNEL_MARK(channel, PMUSAMP_CHANNEL_BEGIN, "calibration");
	PMUSAMP_CHANNEL_MARK(channel, PMUSAMP_CHANNEL_END, "calibration");
}

static bool run_markers(GError **error)
{
	channel = open(PMUSAMP_CHANNEL_DEVICE, O_RDONLY | O_CLOEXEC);
	if (channel < 0)
		return fail_errno(error, "cannot open " PMUSAMP_CHANNEL_DEVICE);
	for (int i = 0; i < BATCH; i++)
		mark_empty_region();
	close(channel);
	return true;
}

static bool run_batch(struct trial *trial, enum drill drill, u32 iterations, GError **error)
{
	eventfd_t word;

	if (drill == DRILL_MARKERS)
		return run_markers(error);
	if (drill == DRILL_KERNEL)
		return control_spin(trial->control, BATCH, iterations, error);
	for (int i = 0; i < BATCH; i++) {
		mark(trial);
		if (drill == DRILL_USER)
			pmusamp_spin(iterations);
		if (drill == DRILL_SWITCHES) {
			eventfd_write(trial->ping, PING);
			eventfd_read(trial->pong, &word);
		}
		mark(trial);
	}
	return true;
}

static void add_row(struct round *round, const struct row *row, const struct totals *raw,
		    unsigned int nr_counters)
{
	for (unsigned int i = 0; i < nr_counters; i++)
		round->figures[i] += raw->counts[i];
	for (unsigned int i = 0; i < PMUSAMP_NR_WORK; i++)
		round->work[i] += raw->work[i];
	/* Not the rows' sum, which leaves out the middle of each switch. */
	round->figures[TRIAL_NS] = row->time_ns - round->began_ns;
	round->spoilt |= row->reason == PMUSAMP_REASON_LOST;
}

/* Appends the rounds of the batch that has just run. */
static bool read_batch(struct trial *trial, GArray *rounds, GError **error)
{
	struct stream *stream = trial->stream;
	struct round round = {};
	bool inside = false;
	struct block block;

	for (rings_next(trial->rings, &block); block.type == BLOCK_RECORDS;
	     rings_next(trial->rings, &block))
		if (block.cpu == stream->cpu)
			stream_append(stream, block.data, block.size, 0);

	while (stream_advance(stream, error)) {
		struct totals raw;
		struct row row;
		bool spill;

		if (!stream->head)
			return true;
		stream_take(stream, &row, &raw);
		add_row(&round, &row, &raw, trial->info->nr_counters);
		if (row.reason != PMUSAMP_REASON_RENAME && row.reason != PMUSAMP_REASON_MARK &&
		    !reason_is_marker(row.reason))
			continue;
		/* A sample that is booked between two rounds may reach into either, through its mark. */
		spill = !inside && round.work[PMUSAMP_WORK_KERNEL];
		if (inside)
			g_array_append_val(rounds, round);
		else if (rounds->len)
			g_array_index(rounds, struct round, rounds->len - 1).spoilt |= spill;
		inside = !inside;
		round = (struct round){ .began_ns = row.time_ns, .spoilt = spill };
	}
	return false;
}

/*
 * The mean of the middle half. Instructions are one exact number in nearly all
 * rounds, and this is then that number; cycles scatter, and this is then their
 * centre. Ticks and other interrupts fall outside it.
 */
static void estimate(const GArray *rounds, unsigned int nr_counters, struct estimate *result)
{
	g_autofree u64 *values = g_new(u64, rounds->len);
	unsigned int count = rounds->len, quarter = count / 4;

	*result = (struct estimate){ .rounds = count };
	for (unsigned int figure = 0; count && figure < TRIAL_FIGURES; figure++) {
		double sum = 0;

		if (figure >= nr_counters && figure != TRIAL_NS)
			continue;
		for (unsigned int i = 0; i < count; i++)
			values[i] = g_array_index(rounds, struct round, i).figures[figure];
		qsort(values, count, sizeof(*values), compare_u64);
		for (unsigned int i = quarter; i < count - quarter; i++)
			sum += values[i];
		result->value[figure] = sum / (count - 2 * quarter);
		result->spread[figure] = (values[count - 1 - quarter] - values[quarter]) / 2.0;
	}
}

bool trial_run(struct trial *trial, enum drill drill, u32 iterations, struct estimate *without,
	       struct estimate *with, GError **error)
{
	g_autoptr(GArray) plain = g_array_new(FALSE, FALSE, sizeof(struct round));
	g_autoptr(GArray) sampled = g_array_new(FALSE, FALSE, sizeof(struct round));
	g_autoptr(GArray) batch = g_array_new(FALSE, FALSE, sizeof(struct round));
	enum pmusamp_work work = drill == DRILL_USER ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL;
	/* The closing mark counts as one, unless it is a region's. */
	u64 switches = drill == DRILL_SWITCHES && trial->sees_switches ? 3 : drill != DRILL_MARKERS;
	u64 began = monotonic_ns(), elapsed = 0;
	u64 longest = MIN(LONGEST_NS, trial->deadline - MIN(began, trial->deadline));
	unsigned int uncontended = 0, crowded = 0;

	for (unsigned int done = 0; done < MOST_ROUNDS && elapsed < longest; done += BATCH) {
		g_array_set_size(batch, 0);
		if (!run_batch(trial, drill, iterations, error) || !read_batch(trial, batch, error))
			return false;
		for_each_element(const struct round, round, batch) {
			u64 samples = round->work[PMUSAMP_WORK_USER] + round->work[PMUSAMP_WORK_KERNEL];

			crowded += samples > 0;
			if (round->work[PMUSAMP_WORK_SWITCH] != switches)
				continue;
			uncontended++;
			if (round->spoilt)
				continue;
			if (!samples)
				g_array_append_val(plain, *round);
			else if (samples == 1 && round->work[work])
				g_array_append_val(sampled, *round);
		}
		elapsed = monotonic_ns() - began;
		if (MIN(plain->len, with ? sampled->len : plain->len) >=
		    (elapsed < HURRY_NS ? ENOUGH_ROUNDS : 2 * TRIAL_FEWEST_ROUNDS))
			break;
		/* The period is too short for any round to go without. */
		if (crowded >= 4 * BATCH && !plain->len)
			break;
	}
	estimate(plain, trial->info->nr_counters, without);
	without->sparse = plain->len < uncontended / 2;
	without->out_of_time = elapsed >= longest;
	if (with)
		estimate(sampled, trial->info->nr_counters, with);
	return true;
}
