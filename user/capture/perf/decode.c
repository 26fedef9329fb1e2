// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/decode.h"

#include <sys/stat.h>

#include "capture/channel.h"
#include "capture/perf/addresses.h"
#include "trace/record.h"

#define FIRST_PID_NAMESPACE	0xeffffffcU	/* its inode: PROC_PID_INIT_INO */
/* A thread's clock and the samples' are read this far apart at most. */
#define CLOCK_SKEW_NS		5000
#define NO_POSITION		UINT8_MAX
#define LONGEST_RUN		(64 << 10)	/* in bytes; no record is longer */

struct origin {
	struct event_set *set;
	const struct member *member;
	unsigned int index;	/* of @member in its group */
	u32 triggers;		/* as its rows have them */
	bool timed;		/* its samples' words start with the time that the group has run */
	bool plain;		/* the first trigger, with every count in its samples */
	u8 positions[MAX_EVENTS];	/* by counter: its index in a sample's words, or NO_POSITION */
};

void decoder_init(struct decoder *decoder, const struct setup *setup)
{
	struct stat namespace;

	*decoder = (struct decoder){
		.setup = setup,
		.emitter = emitter_new(setup->info),
		.threads = threads_new(),
		.origins = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.sees_all = stat("/proc/self/ns/pid", &namespace) ||
			    namespace.st_ino == FIRST_PID_NAMESPACE,
	};
}

void decoder_uninit(struct decoder *decoder)
{
	emitter_free(decoder->emitter);
	threads_free(decoder->threads);
	g_hash_table_unref(decoder->origins);
	g_clear_error(&decoder->failure);
}

struct baseline *baseline_new(const struct decoder *decoder)
{
	return g_malloc0(sizeof(struct baseline) + decoder->setup->info->nr_counters * sizeof(u64));
}

void decoder_register(struct decoder *decoder, u64 id, struct event_set *set,
		      const struct member *member)
{
	const struct group_spec *spec = set->group->spec;
	struct origin origin = { set, member };

	origin.triggers = member->role == ROLE_TRIGGER ? BIT(member->trigger) : 0;
	origin.timed = setup_samples_running_time(decoder->setup);
	origin.plain = origin.triggers == 1 && !decoder->setup->info->addresses && !decoder->setup->info->interval_ns &&
		       !decoder->setup->info->core_types[spec->layout].absent;
	if (member->role != ROLE_NONE)
		origin.index = member - spec->members;
	memset(origin.positions, NO_POSITION, sizeof(origin.positions));
	for (unsigned int i = 0; i < spec->nr_members; i++)
		if (spec->members[i].counter >= 0)
			origin.positions[spec->members[i].counter] = origin.timed + i;
	g_hash_table_insert(decoder->origins, GSIZE_TO_POINTER(id), g_memdup(&origin, sizeof(origin)));
}

static gboolean belongs_to(void *id G_GNUC_UNUSED, void *origin, void *set)
{
	return ((const struct origin *)origin)->set == set;
}

void decoder_unregister(struct decoder *decoder, struct event_set *set)
{
	g_hash_table_foreach_remove(decoder->origins, belongs_to, set);
	set->ring->last_origin = NULL;
}

static const struct origin *origin_of(const struct decoder *decoder, struct cpu_ring *ring,
				      const struct perf_event_header *record)
{
	u64 id = record->type == PERF_RECORD_SAMPLE ? ((const struct sample_record *)record)->id :
						      trailer_of(record)->id;

	if (!ring->last_origin || id != ring->last_id) {
		ring->last_origin = g_hash_table_lookup(decoder->origins, GSIZE_TO_POINTER(id));
		ring->last_id = id;
	}
	return ring->last_origin;
}

/* NULL for idle, and for a thread outside our namespace. */
static struct thread *find_thread(struct decoder *decoder, const struct cpu_ring *ring, u32 pid,
				  u32 tid)
{
	struct thread *thread;

	/* A thread that has been reaped has no ids any more. */
	if (tid == PMUSAMP_NO_ID)
		return threads_find(decoder->threads, ring->exiting);
	if (!tid)
		return NULL;
	thread = threads_find(decoder->threads, tid);
	if (thread)
		return thread;
	if (decoder->setup->method != METHOD_FILTERED)
		return threads_look_up(decoder->threads, pid, tid);
	/* A process that ran before may have children from then, which are not ours. */
	if (decoder->setup->target->on_exec && decoder->setup->target->inherit)
		return threads_adopt(decoder->threads, pid, tid);
	return threads_add(decoder->threads, &(struct owner){ pid, tid });
}

/* Each child that inherits a thread's events has counts of its own. */
static struct baseline *find_baseline(const struct decoder *decoder, struct event_set *set,
				      struct thread *thread)
{
	struct baseline *baseline;

	if (!set->group->spec->inherit || decoder->setup->method == METHOD_PERIODS)
		return set->sum;
	if (!thread || thread->exited)
		return NULL;
	if (thread->last_key == set)
		return thread->last_baseline;
	if (!thread->baselines)
		thread->baselines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	baseline = g_hash_table_lookup(thread->baselines, set);
	if (!baseline) {
		baseline = baseline_new(decoder);
		baseline->lost_told = set->ring->lost_given;
		g_hash_table_insert(thread->baselines, set, baseline);
	}
	thread->last_key = set;
	thread->last_baseline = baseline;
	return baseline;
}

static void add_to_baseline(struct baseline *baseline, const struct source_row *row, size_t nr_counters, u64 ran)
{
	for (size_t i = 0; i < nr_counters; i++)
		baseline->counts[i] += row->counts[i];
	baseline->running_ns += ran;
}

/*
 * Fills in what was counted between @baseline and now, and moves @baseline there. Counter i now
 * stands at @values[@positions[i]], unless it has no position. An NMI may come between a sample's
 * place in the ring and its counts, which are then ahead.
 */
static u64 advance(const struct decoder *decoder, struct event_set *set, struct baseline *baseline,
		   const u64 *values, const u8 *positions, u64 running_ns, struct source_row *row)
{
	u64 ran = running_ns - MIN(running_ns, baseline->running_ns);
	size_t nr_counters = decoder->setup->info->nr_counters;

	for (size_t i = 0; i < nr_counters; i++) {
		u64 now = positions[i] == NO_POSITION ? 0 : values[positions[i]];
		u64 before = baseline->counts[i];

		if (now > before) {
			row->counts[i] = now - before;
			baseline->counts[i] = now;
		}
	}
	baseline->running_ns += ran;
	if (baseline != set->sum)
		add_to_baseline(set->sum, row, nr_counters, ran);

	/* The sample that brings throttling on is itself on time. */
	row->flags |= baseline->held ? PMUSAMP_INFO_THROTTLED : 0;
	baseline->held = baseline->throttling;
	set->sum->held = baseline->held;
	return ran;
}

/* Makes @row stand for the samples that were lost since @baseline, if any were. */
static bool absorb_losses(struct cpu_ring *ring, struct baseline *baseline, struct source_row *row)
{
	u64 lost = MAX(ring->lost_told, ring->lost_read);

	if (lost <= ring->lost_given && baseline->lost_told == ring->lost_told)
		return false;
	row->reason = PMUSAMP_REASON_LOST;
	row->dropped = lost - ring->lost_given;
	row->triggers = 0;
	row->ip = 0;
	row->nr_callers = 0;
	row->access = NULL;
	ring->lost_given = lost;
	baseline->lost_told = ring->lost_told;
	return true;
}

static void number_interval(const struct decoder *decoder, struct grid *grid, struct source_row *row)
{
	const struct capture_info *info = decoder->setup->info;
	u64 period = info->counters[0].period;

	if (info->interval_ns) {
		/* A CPU's timer fires just after a grid point. A thread's or a cgroup's runs only while that does. */
		row->interval = (MAX(row->end_ns, info->epoch_ns) - info->epoch_ns) / info->interval_ns;
		row->interval += setup_is_intermittent(decoder->setup) || row->reason != PMUSAMP_REASON_TIMER ||
				 !row->interval;
	} else if (period && grid) {
		/* PEBS starts each period anew, wherever the last one ended. */
		if (decoder->setup->pebs && row->triggers & 1)
			grid->count = grid->points * period;
		grid->count += row->counts[0];
		row->interval = grid->points + 1;
		if (row->triggers & 1)
			grid->points = row->interval = MAX(row->interval, grid->count / period);
	}
}

static void set_length(const struct decoder *decoder, struct cpu_ring *ring, u32 tid, u64 ran,
		       struct source_row *row)
{
	row->cpu = ring->cpu;
	row->layout = ring->layout;
	row->start_ns = ring->last_ns;
	if (setup_is_intermittent(decoder->setup)) {
		u64 start = row->end_ns - MIN(ran, row->end_ns);
		bool unbroken = ring->running == tid && start + CLOCK_SKEW_NS >= ring->last_ns &&
				start <= ring->last_ns + CLOCK_SKEW_NS;

		/* There is no telling when the threads ran while the ring was full. */
		row->start_ns = unbroken || row->dropped ? ring->last_ns : start;
	}
	ring->last_ns = MAX(ring->last_ns, row->end_ns);
}

/*
 * perf takes no sample when a thread is moved, so a row that may span a move has no cgroup. Nor has
 * the next row of a CPU whose thread was moved out of the target, as it holds the rest of that thread's.
 */
static void set_cgroup(const struct decoder *decoder, const struct cpu_ring *ring, struct thread *thread,
		       const struct sample_record *sample, struct source_row *row)
{
	u64 cgroup = sample_cgroup(sample);
	bool moved = thread && thread->cgroup && thread->cgroup != cgroup;
	bool other_left = decoder->setup->target->cgroup && !decoder->setup->info->mixed_rows &&
			  ring->running != sample->tid && ring->running != PMUSAMP_NO_ID &&
			  sample->tid != PMUSAMP_NO_ID;

	if (thread)
		thread->cgroup = cgroup;
	row->cgroup = moved || other_left || row->reason == PMUSAMP_REASON_LOST ? 0 : cgroup;
}

/* The first trigger's period, if an interrupt should follow each of its overflows in @row; or 0. */
static u64 interrupt_period(const struct event_set *set, const struct source_row *row)
{
	const struct member *leader = set->group->spec->members;

	if (leader->role != ROLE_TRIGGER || leader->trigger ||
	    leader->attr.type == PERF_TYPE_SOFTWARE || leader->attr.type == PERF_TYPE_TRACEPOINT ||
	    row->flags & PMUSAMP_INFO_THROTTLED || row->reason == PMUSAMP_REASON_LOST)
		return 0;
	return leader->attr.sample_period;
}

/* Whether @row ends with no sample, though count_missed() has given up waiting for one. */
static bool is_late(const struct event_set *set, const struct baseline *baseline,
		    const struct source_row *row, u64 others)
{
	u64 period = interrupt_period(set, row);

	return period && !reason_is_sample(row->reason) && !reason_is_marker(row->reason) &&
	       (baseline->unsampled + row->counts[0]) / period > 1 + others;
}

/*
 * Counts the first trigger's overflows in @row that brought no sample. One is always allowed
 * for, as its interrupt may be on its way, and one for each of @others that share the counts.
 */
static void count_missed(struct decoder *decoder, const struct event_set *set,
			 struct baseline *baseline, const struct source_row *row, u64 others)
{
	u64 period = interrupt_period(set, row), before, after;

	if (!period) {
		baseline->unsampled = 0;
		return;
	}
	before = MAX(baseline->unsampled / period, 1 + others);
	baseline->unsampled += row->counts[0];
	after = MAX(baseline->unsampled / period, 1 + others);
	decoder->missed += after - before;
	if (row->triggers & 1)
		baseline->unsampled = 0;
}

static struct grid *grid_of(const struct decoder *decoder, struct cpu_ring *ring, struct thread *thread)
{
	return decoder->setup->method == METHOD_CPUS ? &ring->grid : thread ? &thread->grid : NULL;
}

/* Gives @row to @thread, or to idle or to no one, and emits it if it is wanted. */
static bool deliver(struct decoder *decoder, struct event_set *set, struct thread *thread, u32 tid,
		    struct source_row *row)
{
	enum method method = decoder->setup->method;
	struct owner idle;

	if (method == METHOD_FILTERED && row->reason != PMUSAMP_REASON_LOST &&
	    !(thread && thread->followed && !thread->gone))
		return false;
	row->owner = thread ? &thread->owner : &no_owner;
	if (!tid && decoder->sees_all) {
		idle = (struct owner){};
		g_snprintf(idle.comm, sizeof(idle.comm), "swapper/%u", set->ring->cpu);
		row->owner = &idle;
	}
	number_interval(decoder, grid_of(decoder, set->ring, thread), row);
	emitter_add(decoder->emitter, row);
	row->owner = NULL;
	return true;
}

/* The chain starts with the sample's own address, and has markers between its modes. */
static unsigned int take_callers(const struct sample_record *sample, const struct origin *origin,
				 u64 *callers)
{
	const u64 *chain = origin->member->attr.sample_type & PERF_SAMPLE_READ ?
			   &sample->words[origin->timed + sample->nr] : &sample->nr;
	unsigned int count = 0;
	const u64 *ip = chain + 1, *end = ip + chain[0];

	while (ip < end && *ip >= (u64)PERF_CONTEXT_MAX)
		ip++;
	for (ip += ip < end && *ip == sample->ip; ip < end; ip++)
		if (*ip < (u64)PERF_CONTEXT_MAX)
			callers[count++] = *ip;
	return count;
}

static void locate(const struct decoder *decoder, const struct sample_record *sample,
		   const struct origin *origin, u64 *callers, struct source_row *row)
{
	const struct member *member = origin->member;
	unsigned int mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	row->triggers = origin->triggers;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
		row->flags = PMUSAMP_INFO_GUEST;
		return;
	}
	row->flags = mode == PERF_RECORD_MISC_USER ? PMUSAMP_INFO_USER : 0;
	row->ip = sample->ip;
	row->callers = callers;
	if (member->attr.sample_type & PERF_SAMPLE_ADDR)
		row->access = &decoder->access;
	if (member->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		row->nr_callers = take_callers(sample, origin, callers);
}

/* A sample that is most of a period late can be a trigger's last: restart.h says why. */
static void note_lateness(const struct origin *origin, const struct sample_record *sample)
{
	u64 period = origin->member->attr.sample_period, count = sample->words[origin->timed + origin->index];
	struct event_set *set = origin->set;

	if (!(set->sum->throttling & BIT(origin->index)))
		set->stopped_ns[origin->index] =
			count - set->sampled_at[origin->index] > period + period / 2 ? sample->ns : 0;
	set->sampled_at[origin->index] = count;
}

/* With PEBS: for how long the thread on @ring has run by @ns, since it came or had a row. */
static u64 time_on_cpu(const struct decoder *decoder, const struct cpu_ring *ring, u64 ns)
{
	u64 since = MAX(MAX(ring->switched_ns, ring->last_ns), decoder->setup->info->epoch_ns);

	return ns - MIN(ns, since);
}

static u64 running_time(const struct decoder *decoder, const struct event_set *set,
			struct baseline *baseline, const struct sample_record *sample, u64 ns)
{
	u64 before = baseline->running_ns + baseline->earlier_ns;

	if (!setup_is_intermittent(decoder->setup))
		return 0;
	if (!decoder->setup->pebs)
		return sample->words[0];
	baseline->earlier_ns = 0;
	return before + time_on_cpu(decoder, set->ring, ns);
}

/* The stack's top, which follows a sample's counts and its size. NULL if it is not a marker's. */
static const struct channel_message *message_of(const struct origin *origin, const struct sample_record *sample)
{
	const u64 *size = &sample->words[origin->timed + sample->nr];
	const struct channel_message *message = (const void *)(size + 1);

	/* After it comes how much of it the kernel could read. */
	if (*size != sizeof(*message) || *(const u64 *)(message + 1) != sizeof(*message))
		return NULL;
	return message->request == PMUSAMP_CHANNEL_BEGIN || message->request == PMUSAMP_CHANNEL_END ? message : NULL;
}

/* Each context switch and each timer's sample comes here, so its helpers are inlined. */
__attribute__((flatten))
static void make_row(struct decoder *decoder, const struct origin *origin,
		     const struct sample_record *sample, enum pmusamp_reason reason)
{
	struct event_set *set = origin->set;
	struct cpu_ring *ring = set->ring;
	struct thread *thread = find_thread(decoder, ring, sample->pid, sample->tid);
	struct baseline *baseline = find_baseline(decoder, set, thread);
	struct source_row row = { .end_ns = sample->ns + decoder->clock_offset, .reason = reason };
	u64 callers[UINT16_MAX / sizeof(u64)];
	u32 tid = sample->tid;
	bool lost, wanted;
	u64 ran;

	/* A CPU that is going offline may still take a sample after its group is broken up. */
	if (!baseline || sample->nr != set->group->spec->nr_members)
		return;
	if (reason == PMUSAMP_REASON_PERIOD && !set->task && !decoder->setup->pebs)
		note_lateness(origin, sample);
	if (reason_is_sample(reason)) {
		locate(decoder, sample, origin, callers, &row);
	} else if (reason_is_marker(reason)) {
		row.marker = message_of(origin, sample)->name;
	} else if (reason == PMUSAMP_REASON_SWITCH) {
		decoder->nr_switches++;
		if (thread && thread->exited && !thread->gone)
			row.reason = PMUSAMP_REASON_EXIT;
	}
	ran = advance(decoder, set, baseline, sample->words, origin->positions,
		      running_time(decoder, set, baseline, sample, row.end_ns), &row);
	lost = absorb_losses(ring, baseline, &row);
	set_length(decoder, ring, tid, ran, &row);
	if (decoder->setup->info->cgroups)
		set_cgroup(decoder, ring, thread, sample, &row);
	ring->running = reason == PMUSAMP_REASON_SWITCH ? PMUSAMP_NO_ID : tid;
	ring->closed = reason == PMUSAMP_REASON_STOP;

	/* A CPU's counters went on through whatever switches were lost. */
	if (lost && !set->task) {
		thread = NULL;
		tid = PMUSAMP_NO_ID;
	}
	row.late = is_late(set, baseline, &row, 0);
	wanted = deliver(decoder, set, thread, tid, &row);
	if (wanted)
		count_missed(decoder, set, baseline, &row, 0);
	else if (row.triggers & 1)
		baseline->unsampled = 0;
	if (wanted && thread && origin->plain && !baseline->held) {
		ring->steady_baseline = baseline;
		ring->steady_grid = grid_of(decoder, ring, thread);
		ring->steady_cgroup = row.cgroup;
		ring->steady_at = decoder->nr_changes;
	}
	if (thread && row.reason == PMUSAMP_REASON_EXIT)
		thread->gone = true;
}

/* Samples in a row, each of which is like the first, and where their rows have got to. */
struct run {
	const struct origin *origin;
	const struct sample_record *first, *last;
	const u8 *end;		/* of what can be read in one piece */
	u64 until;
	u64 cgroup;
	u64 last_ns;		/* as the records have it */
	u64 spare;		/* of the trigger's count, before a row would reach a second grid point */
	const u64 *last_words;
	struct emitter_run rows;
};

/* The flags are constants, so that each kind of capture gets a loop with only its own work. */
static inline void convert_run(struct run *run, size_t nr_counters, bool timed, bool with_callers,
			       bool with_cgroups)
{
	const struct sample_record *first = run->first, *sample = first;
	u64 period = run->origin->member->attr.sample_period;
	const u8 *positions = run->origin->positions;
	struct run at = *run;

	for (const u8 *next; (const u8 *)sample < at.end; sample = (const void *)next) {
		unsigned int mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
		struct pmusamp_sample *row = at.rows.next;
		u64 length, bits;

		next = (const u8 *)sample + sample->header.size;
		if (next > at.end || sample->header.type != PERF_RECORD_SAMPLE || sample->id != first->id ||
		    sample->tid != first->tid || sample->nr != first->nr || sample->ns > at.until ||
		    mode > PERF_RECORD_MISC_USER || (with_cgroups && sample_cgroup(sample) != at.cgroup))
			break;
		length = sample->ns - at.last_ns;
		if (timed && length - (sample->words[0] - at.last_words[0]) + CLOCK_SKEW_NS > 2 * CLOCK_SKEW_NS)
			break;
		if (with_callers) {
			struct pmusamp_callchain *chain = (void *)row;

			row = emit_callers(chain, take_callers(sample, at.origin, (u64 *)chain->ips));
		}
		bits = length;
		for (size_t i = 0; i < nr_counters; i++) {
			u64 count = sample->words[positions[i]] - at.last_words[positions[i]];

			row->counts[i] = count;
			bits |= count;
		}
		if (bits > UINT32_MAX || row->counts[0] >= at.spare || row->counts[0] > period + period / 2)
			break;
		at.spare += period - row->counts[0];
		at.last = sample;
		at.last_ns = sample->ns;
		at.last_words = sample->words;
		emit_sample(&at.rows, row, nr_counters, mode == PERF_RECORD_MISC_USER, length, sample->ip);
	}
	*run = at;
}

/* Does once for all of @run what make_row() does for each sample. */
static void end_run(struct decoder *decoder, struct cpu_ring *ring, const struct run *run, bool timed)
{
	struct event_set *set = run->origin->set;
	struct baseline *baseline = ring->steady_baseline;
	struct source_row sum = { .end_ns = run->last_ns + decoder->clock_offset };
	u64 running_ns = timed ? run->last_words[0] :
			 set->task ? baseline->running_ns + sum.end_ns - ring->last_ns : 0;

	advance(decoder, set, baseline, run->last_words, run->origin->positions, running_ns, &sum);
	emitter_end_run(decoder->emitter, &run->rows, &sum);
	ring->steady_grid->points += run->rows.nr_samples;
	ring->steady_grid->count += sum.counts[0];
	ring->last_ns = sum.end_ns;
	/* None of them was late. */
	set->sampled_at[run->origin->index] = run->last_words[timed + run->origin->index];
	set->stopped_ns[run->origin->index] = 0;
}

/*
 * Does as make_row() would for the usual sample: one on time, of the trigger and the thread of the
 * ring's last row, with nothing in between. It takes all that follow @sample in @buffer and are as
 * usual. If @sample itself is not, it does nothing and returns false.
 */
static bool make_next_rows(struct decoder *decoder, struct cpu_ring *ring, struct perf_ring *buffer,
			   const struct sample_record *sample)
{
	const struct origin *origin = ring->last_origin;
	const struct baseline *baseline = ring->steady_baseline;
	const struct grid *grid = ring->steady_grid;
	size_t nr_counters = decoder->setup->info->nr_counters;
	u64 second_point = (grid->points + 2) * origin->member->attr.sample_period;
	bool timed = origin->timed, with_callers = origin->member->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	size_t size = MIN(perf_ring_contiguous(buffer, &sample->header), LONGEST_RUN);
	u64 before[1 + MAX_MEMBERS];
	struct run run = {
		.origin = origin,
		.first = sample,
		.end = (const u8 *)sample + size,
		.until = buffer->until,
		.cgroup = ring->steady_cgroup,
		.last_ns = ring->last_ns - decoder->clock_offset,
		.spare = second_point - MIN(second_point, grid->count),
		.last_words = before,
	};

	/* Our records are smaller than perf's. */
	if (ring->steady_at != decoder->nr_changes || sample->tid != ring->running ||
	    sample->nr != origin->set->group->spec->nr_members ||
	    !emitter_begin_run(decoder->emitter, &(struct emitter_start){
		ring->cpu, ring->last_ns, sample->ns + decoder->clock_offset, grid->points + 1
	    }, size, &run.rows))
		return false;
	before[0] = baseline->running_ns;
	for (size_t i = 0; i < nr_counters; i++)
		before[origin->positions[i]] = baseline->counts[i];

	if (decoder->setup->info->cgroups)
		convert_run(&run, nr_counters, timed, with_callers, true);
	else if (with_callers)
		convert_run(&run, nr_counters, timed, true, false);
	else if (timed)
		convert_run(&run, nr_counters, true, false, false);
	else
		convert_run(&run, nr_counters, false, false, false);
	if (!run.last)
		return false;
	end_run(decoder, ring, &run, timed);
	perf_ring_skip(buffer, (const u8 *)run.last + run.last->header.size - (const u8 *)sample -
			       sample->header.size);
	return true;
}

/* A sample with no counts stands for one period. All else is left for the rows that have counts. */
static void make_period_row(struct decoder *decoder, const struct origin *origin,
			    const struct sample_record *sample)
{
	struct event_set *set = origin->set;
	struct source_row row = { .end_ns = sample->ns, .reason = PMUSAMP_REASON_PERIOD };
	struct thread *thread = find_thread(decoder, set->ring, sample->pid, sample->tid);
	struct baseline *baseline = find_baseline(decoder, set, thread);
	u64 now[1 + MAX_MEMBERS] = {}, callers[UINT16_MAX / sizeof(u64)];
	u64 period = origin->member->attr.sample_period;
	unsigned int trigger = origin->member->trigger;

	if (!baseline)
		return;
	/* Such a row may have had a part of this period already. */
	now[origin->positions[trigger]] = (baseline->counts[trigger] / period + 1) * period;
	baseline->unsampled = 0;
	locate(decoder, sample, origin, callers, &row);
	advance(decoder, set, baseline, now, origin->positions, 0, &row);
	absorb_losses(set->ring, baseline, &row);
	set_length(decoder, set->ring, sample->tid, 0, &row);
	if (decoder->setup->info->cgroups)
		set_cgroup(decoder, set->ring, thread, sample, &row);
	deliver(decoder, set, thread, sample->tid, &row);
}

static void make_marker_row(struct decoder *decoder, const struct origin *origin,
			    const struct sample_record *sample)
{
	const struct channel_message *message = message_of(origin, sample);

	if (message)
		make_row(decoder, origin, sample,
			 message->request == PMUSAMP_CHANNEL_BEGIN ? PMUSAMP_REASON_BEGIN : PMUSAMP_REASON_END);
}

/* Not inlined, so that the short path saves no more registers than it needs. */
__attribute__((noinline))
static void on_sample(struct decoder *decoder, struct cpu_ring *ring,
		      const struct origin *origin, const struct perf_event_header *record)
{
	static const enum pmusamp_reason reasons[] = {
		[ROLE_TRIGGER] = PMUSAMP_REASON_PERIOD,
		[ROLE_TIMER] = PMUSAMP_REASON_TIMER,
		[ROLE_SWITCH] = PMUSAMP_REASON_SWITCH,
		[ROLE_RENAME] = PMUSAMP_REASON_RENAME,
		[ROLE_MARKER] = PMUSAMP_REASON_BEGIN,
		[ROLE_STOP] = PMUSAMP_REASON_STOP,
	};
	g_autofree struct sample_record *usual = NULL;

	if (origin->member->attr.sample_type & PERF_SAMPLE_ADDR) {
		usual = addresses_extract(record, &origin->member->attr, &decoder->access);
		record = &usual->header;
	}
	ring->steady_baseline = NULL;
	if (origin->member->role == ROLE_DRAIN) {
		decoder->nr_drains++;
		return;
	}
	/* An interrupt may come between a rename's sample and the record of its name. */
	if (ring->renaming && !reason_is_sample(reasons[origin->member->role]))
		g_clear_pointer(&ring->renaming, g_free);
	if (origin->member->role == ROLE_RENAME)
		ring->renaming = g_memdup(record, record->size);
	else if (origin->member->role == ROLE_MARKER)
		make_marker_row(decoder, origin, (const void *)record);
	else if (!(origin->member->attr.sample_type & PERF_SAMPLE_READ))
		make_period_row(decoder, origin, (const void *)record);
	else
		make_row(decoder, origin, (const void *)record, reasons[origin->member->role]);
}

static void on_comm(struct decoder *decoder, struct cpu_ring *ring, const struct event_set *set,
		    const struct comm_record *record)
{
	g_autofree struct perf_event_header *renaming = g_steal_pointer(&ring->renaming);
	bool exec = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	struct thread *thread = exec ? threads_exec(decoder->threads, record->pid) : NULL;

	thread = thread ?: find_thread(decoder, ring, record->pid, record->tid);
	if (!thread)
		return;
	/* A command's own events have counted next to nothing by its first exec. */
	if (renaming && trailer_of(&record->header)->tid == record->tid &&
	    !(thread->awaits_exec && set->task))
		make_row(decoder, origin_of(decoder, ring, renaming), (const void *)renaming,
			 exec ? PMUSAMP_REASON_EXEC : PMUSAMP_REASON_RENAME);
	strncpy(thread->owner.comm, record->comm, sizeof(thread->owner.comm) - 1);
	if (exec && thread->awaits_exec) {
		ring->switched_ns = record_time(&record->header) + decoder->clock_offset;
		thread->awaits_exec = false;
		thread->followed = true;
	}
}

static void on_fork(struct decoder *decoder, struct cpu_ring *ring, const struct event_set *set,
		    const struct task_record *record)
{
	const struct thread *parent = find_thread(decoder, ring, record->parent_pid,
						  record->parent_tid);
	bool followed = parent && parent->followed && decoder->setup->target->inherit;
	struct owner owner = parent ? parent->owner : no_owner;
	u64 cgroup = parent ? parent->cgroup : 0;

	decoder->nr_forks++;
	owner.pid = record->pid;
	owner.tid = record->tid;
	if (owner.tid) {
		struct thread *child = threads_add(decoder->threads, &owner);

		child->followed = followed;
		child->cgroup = cgroup;
	}
	if (set->task && decoder->setup->target->inherit)
		set->task->forked = true;
}

/* Whether all that its events have counted is its own. A lost record may have been a fork's. */
static bool is_alone(const struct decoder *decoder, struct task *task)
{
	for (unsigned int i = 0; decoder->setup->target->inherit && i < task->sets->len; i++) {
		const struct event_set *set = task->sets->pdata[i];
		struct reading reading = {};

		if (task->forked)
			break;
		group_read(set->tracker, &reading, NULL);
		task->forked = reading.lost;
	}
	return !task->forked;
}

static void on_task_exit(struct decoder *decoder, struct cpu_ring *ring, const struct event_set *set,
			 const struct task_record *record)
{
	struct thread *thread = find_thread(decoder, ring, record->pid, record->tid);
	struct task *task = set->task;

	ring->exiting = record->tid;
	if (task && task->owner.tid == record->tid && !task->exit_ring) {
		task->exit_ring = ring;
		task->exit_ns = record_time(&record->header) + decoder->clock_offset;
		if (is_alone(decoder, task))
			decoder_flush_task(decoder, task, task->exit_ns);
	}
	if (thread)
		threads_exit(decoder->threads, thread);
}

static void on_switch(struct decoder *decoder, struct event_set *set, const struct perf_event_header *record)
{
	const struct trailer *by = trailer_of(record);
	struct thread *thread = threads_find(decoder->threads, by->tid);
	struct baseline *baseline = find_baseline(decoder, set, thread);
	u64 ns = by->ns + decoder->clock_offset;

	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT && baseline && !(thread && thread->awaits_exec))
		baseline->earlier_ns += time_on_cpu(decoder, set->ring, ns);
	set->ring->switched_ns = ns;
}

static void on_throttle(struct decoder *decoder, const struct origin *origin,
			const struct perf_event_header *record)
{
	const struct trailer *by = trailer_of(record);
	struct event_set *set = origin->set;
	struct baseline *baseline = find_baseline(decoder, set, threads_find(decoder->threads, by->tid));
	unsigned int index = origin->index;
	bool throttled = record->type == PERF_RECORD_THROTTLE;

	if (origin->member->role != ROLE_TRIGGER && origin->member->role != ROLE_TIMER)
		return;
	if (baseline)
		baseline->throttling = (baseline->throttling & ~BIT(index)) | throttled << index;
	set->stopped_ns[index] = throttled ? by->ns + decoder->clock_offset : 0;
	decoder->throttled = true;
}

/* Not inlined, as the registers that it needs would be saved for every sample. */
__attribute__((noinline))
static void decode_any(struct decoder *decoder, struct cpu_ring *ring,
		       const struct perf_event_header *record)
{
	const struct origin *origin = origin_of(decoder, ring, record);

	decoder->nr_changes += record->type != PERF_RECORD_SAMPLE;
	if (record->type == PERF_RECORD_LOST) {
		ring->lost_told += ((const struct lost_record *)record)->count;
		g_clear_pointer(&ring->renaming, g_free);
	}
	if (!origin || (ring->closed && record->type == PERF_RECORD_SAMPLE))
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		on_sample(decoder, ring, origin, record);
		break;
	case PERF_RECORD_COMM:
		on_comm(decoder, ring, origin->set, (const void *)record);
		break;
	case PERF_RECORD_FORK:
		on_fork(decoder, ring, origin->set, (const void *)record);
		break;
	case PERF_RECORD_EXIT:
		on_task_exit(decoder, ring, origin->set, (const void *)record);
		break;
	case PERF_RECORD_SWITCH:
		on_switch(decoder, origin->set, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		on_throttle(decoder, origin, record);
		break;
	}
}

__attribute__((flatten))
void decode(struct perf_ring *buffer, const struct perf_event_header *record, void *decoder)
{
	struct cpu_ring *ring = buffer->owner;
	const struct sample_record *sample = (const void *)record;

	if (record->type != PERF_RECORD_SAMPLE || !ring->last_origin || sample->id != ring->last_id ||
	    ring->closed)
		decode_any(decoder, ring, record);
	else if (!ring->steady_baseline || !make_next_rows(decoder, ring, buffer, sample))
		on_sample(decoder, ring, ring->last_origin, record);
}

/* The rest of @group's counts go to the thread @tid. */
static void flush_group(struct decoder *decoder, struct event_set *set, const struct group *group,
			u32 tid, enum pmusamp_reason reason, u64 ns)
{
	u64 others = group->spec->inherit ? decoder->nr_forks : 0;
	struct source_row row = { .end_ns = ns, .reason = reason };
	struct cpu_ring *ring = set->ring;
	const struct task *task = set->task;
	struct reading now = {};
	struct thread *thread;
	u8 positions[MAX_EVENTS];
	u64 ran, any = 0;

	/* The thread had left its other CPUs before it exited. */
	if (task && task->exit_ring && tid == task->owner.tid) {
		row.reason = task->exit_ring == ring ? PMUSAMP_REASON_EXIT : PMUSAMP_REASON_SWITCH;
		row.end_ns = task->exit_ns - (task->exit_ring != ring);
	}
	if (!group_read(group, &now, decoder->failure ? NULL : &decoder->failure))
		return;
	/* A ring tells of a loss only with its next record. Events count other drops as well. */
	ring->lost_read += ring->buffer.nearly_full || ring->precise.nearly_full ? now.lost : 0;
	for (unsigned int i = 0; i < MAX_EVENTS; i++)
		positions[i] = i;
	ran = advance(decoder, set, set->sum, now.counts, positions, now.running_ns, &row);
	for (unsigned int i = 0; i < decoder->setup->info->nr_counters; i++)
		any |= row.counts[i];
	if (setup_is_intermittent(decoder->setup) && !any && !ran)
		return;
	if (reason == PMUSAMP_REASON_OFFLINE && !decoder->setup->target->cgroup)
		row.end_ns = MIN(ns, MAX(ring->enabled_ns, decoder->setup->info->epoch_ns) +
				     now.running_ns);
	/* Children keep baselines of their own, which have seen to the losses so far. */
	if (group->spec->inherit)
		set->sum->lost_told = ring->lost_given;
	if (absorb_losses(ring, set->sum, &row) && !task)
		tid = PMUSAMP_NO_ID;
	set_length(decoder, ring, tid, ran, &row);
	thread = threads_find(decoder->threads, tid);
	row.cgroup = thread ? thread->cgroup : 0;
	row.late = group == set->group && is_late(set, set->sum, &row, others);
	if (deliver(decoder, set, thread, tid, &row) && group == set->group)
		count_missed(decoder, set, set->sum, &row, others);
}

void decoder_flush_cpu(struct decoder *decoder, struct event_set *set, enum pmusamp_reason reason,
		       u64 ns)
{
	if (!set->ring->closed)
		flush_group(decoder, set, set->group, set->ring->running, reason, ns);
}

void decoder_flush_task(struct decoder *decoder, struct task *task, u64 ns)
{
	bool alone;

	if (task->flushed)
		return;
	task->flushed = true;
	alone = is_alone(decoder, task);
	for_each_pointer(struct event_set, set, task->sets) {
		/* Of a thread that has exited, the kernel keeps only its part in its ancestor's sum. */
		flush_group(decoder, set, set->group,
			    alone || set->totals ? task->owner.tid : PMUSAMP_NO_ID,
			    PMUSAMP_REASON_STOP, ns);
		if (!alone && set->totals)
			flush_group(decoder, set, set->totals, PMUSAMP_NO_ID, PMUSAMP_REASON_STOP, ns);
	}
}
