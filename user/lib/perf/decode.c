// SPDX-License-Identifier: GPL-2.0
#include "perf/decode.h"

#include <sys/stat.h>

#include "record.h"

#define FIRST_PID_NAMESPACE	0xeffffffcU	/* its inode: PROC_PID_INIT_INO */
/* A thread's clock and the samples' are read this far apart at most. */
#define CLOCK_SKEW_NS		5000

struct sample_record {
	struct perf_event_header header;
	u64 id, ip;
	u32 pid, tid;
	u64 ns, nr, running_ns;
	u64 values[];		/* by member; then the number of callers, and they */
};

/* The end of every other record. */
struct trailer {
	u32 pid, tid;
	u64 ns, id;
};

struct life_record {
	struct perf_event_header header;
	u32 pid, parent_pid, tid, parent_tid;
};

struct name_record {
	struct perf_event_header header;
	u32 pid, tid;
	char comm[];
};

struct loss_record {
	struct perf_event_header header;
	u64 id, count;
};

struct origin {
	struct post *post;
	const struct member *member;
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

struct mark *mark_new(const struct decoder *decoder)
{
	return g_malloc0(sizeof(struct mark) + decoder->setup->info->nr_counters * sizeof(u64));
}

void decoder_register(struct decoder *decoder, u64 id, struct post *post,
		      const struct member *member)
{
	struct origin origin = { post, member };

	g_hash_table_insert(decoder->origins, GSIZE_TO_POINTER(id), g_memdup(&origin, sizeof(origin)));
}

static const struct trailer *trailer_of(const struct perf_event_header *record)
{
	return (const struct trailer *)((const u8 *)record + record->size) - 1;
}

u64 record_time(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SAMPLE ? ((const struct sample_record *)record)->ns :
						    trailer_of(record)->ns;
}

static const struct origin *origin_of(const struct decoder *decoder,
				      const struct perf_event_header *record)
{
	u64 id = record->type == PERF_RECORD_SAMPLE ? ((const struct sample_record *)record)->id :
						      trailer_of(record)->id;

	return g_hash_table_lookup(decoder->origins, GSIZE_TO_POINTER(id));
}

/* NULL for idle, and for a thread outside our namespace. */
static struct thread *find_thread(struct decoder *decoder, const struct station *station, u32 pid,
				  u32 tid)
{
	struct thread *thread;

	/* A thread that has been reaped has no ids any more. */
	if (tid == PMUSAMP_NO_ID)
		return threads_find(decoder->threads, station->exiting);
	if (!tid)
		return NULL;
	thread = threads_find(decoder->threads, tid);
	if (thread)
		return thread;
	if (decoder->setup->method == METHOD_FILTERED)
		return threads_add(decoder->threads, &(struct owner){ pid, tid });
	return threads_look_up(decoder->threads, pid, tid);
}

/* Each heir of a thread's events has counts of its own. */
static struct mark *find_mark(const struct decoder *decoder, struct post *post,
			      struct thread *thread)
{
	struct mark *mark;

	if (!post->group->recipe->inherit)
		return post->sum;
	if (!thread || thread->exited)
		return NULL;
	if (!thread->marks)
		thread->marks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	mark = g_hash_table_lookup(thread->marks, post);
	if (!mark) {
		mark = mark_new(decoder);
		mark->lost_told = post->station->lost_given;
		g_hash_table_insert(thread->marks, post, mark);
	}
	return mark;
}

/*
 * Fills in what was counted between @mark and @now, and moves @mark there. An NMI
 * may come between a sample's place in the ring and its counts, which are then ahead.
 */
static u64 advance(const struct decoder *decoder, struct post *post, struct mark *mark,
		   const struct reading *now, struct emission *row)
{
	u64 ran = now->running_ns - MIN(now->running_ns, mark->running_ns);

	for (unsigned int i = 0; i < decoder->setup->info->nr_counters; i++) {
		row->counts[i] = now->counts[i] - MIN(now->counts[i], mark->counts[i]);
		mark->counts[i] += row->counts[i];
		post->sum->counts[i] += mark == post->sum ? 0 : row->counts[i];
	}
	mark->running_ns += ran;
	post->sum->running_ns += mark == post->sum ? 0 : ran;

	/* The sample that brings throttling on is itself on time. */
	row->flags |= mark->held ? PMUSAMP_INFO_THROTTLED : 0;
	mark->held = mark->throttling;
	post->sum->held = mark->held;
	return ran;
}

/* Makes @row stand for the samples that were lost since @mark, if any were. */
static bool absorb_losses(struct station *station, struct mark *mark, struct emission *row)
{
	u64 lost = MAX(station->lost_told, station->lost_read);

	if (lost <= station->lost_given && mark->lost_told == station->lost_told)
		return false;
	row->reason = PMUSAMP_REASON_LOST;
	row->dropped = lost - station->lost_given;
	row->triggers = 0;
	row->ip = 0;
	row->nr_callers = 0;
	station->lost_given = lost;
	mark->lost_told = station->lost_told;
	return true;
}

static void number(const struct decoder *decoder, const struct post *post, struct grid *grid,
		   struct emission *row)
{
	const struct capture_info *info = decoder->setup->info;
	u64 period = info->counters[0].period;

	if (info->interval_ns) {
		/* A CPU's timer fires just after a grid point. A thread's runs only while it does. */
		row->interval = (MAX(row->end_ns, info->epoch_ns) - info->epoch_ns) / info->interval_ns;
		row->interval += post->root || row->reason != PMUSAMP_REASON_TIMER || !row->interval;
	} else if (period && grid) {
		grid->count += row->counts[0];
		row->interval = grid->points + 1;
		if (row->triggers & 1)
			grid->points = row->interval = MAX(row->interval, grid->count / period);
	}
}

static void set_length(struct station *station, const struct post *post, u32 tid, u64 ran,
		       struct emission *row)
{
	u64 start = row->end_ns - MIN(ran, row->end_ns);
	bool unbroken = station->running == tid && start + CLOCK_SKEW_NS >= station->last_ns &&
			start <= station->last_ns + CLOCK_SKEW_NS;

	row->cpu = station->cpu;
	row->layout = station->layout;
	row->start_ns = !post->root || unbroken ? station->last_ns : start;
	station->last_ns = MAX(station->last_ns, row->end_ns);
}

/* Gives @row to @thread, or to idle or to no one, and emits it if it is wanted. */
static void deliver(struct decoder *decoder, struct post *post, struct thread *thread, u32 tid,
		    struct emission *row)
{
	enum method method = decoder->setup->method;
	struct owner idle = {};

	if (method == METHOD_FILTERED && row->reason != PMUSAMP_REASON_LOST &&
	    !(thread && thread->followed && !thread->gone))
		return;
	row->owner = thread ? &thread->owner : &no_owner;
	if (!tid && decoder->sees_all) {
		g_snprintf(idle.comm, sizeof(idle.comm), "swapper/%u", post->station->cpu);
		row->owner = &idle;
	}
	number(decoder, post, method == METHOD_CPUS ? &post->station->grid :
			      thread ? &thread->grid : NULL, row);
	emitter_add(decoder->emitter, row);
	row->owner = NULL;
}

/* The chain starts with the sample's own address, and has markers between its modes. */
static unsigned int take_callers(const struct sample_record *sample, u64 *callers)
{
	const u64 *chain = &sample->values[sample->nr];
	unsigned int count = 0;
	bool first = true;

	for (u64 i = 1; i <= chain[0]; i++) {
		if (chain[i] >= (u64)PERF_CONTEXT_MAX)
			continue;
		if (!first || chain[i] != sample->ip)
			callers[count++] = chain[i];
		first = false;
	}
	return count;
}

static void locate(const struct sample_record *sample, const struct member *member, u64 *callers,
		   struct emission *row)
{
	unsigned int mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	row->triggers = member->role == ROLE_TRIGGER ? BIT(member->trigger) : 0;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
		row->flags = PMUSAMP_INFO_GUEST;
		return;
	}
	row->flags = mode == PERF_RECORD_MISC_USER ? PMUSAMP_INFO_USER : 0;
	row->ip = sample->ip;
	row->callers = callers;
	if (member->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		row->nr_callers = take_callers(sample, callers);
}

static void make_row(struct decoder *decoder, const struct origin *origin,
		     const struct sample_record *sample, enum pmusamp_reason reason)
{
	struct post *post = origin->post;
	struct station *station = post->station;
	const struct recipe *recipe = post->group->recipe;
	struct thread *thread = find_thread(decoder, station, sample->pid, sample->tid);
	struct mark *mark = find_mark(decoder, post, thread);
	struct emission row = { .end_ns = sample->ns, .reason = reason };
	struct reading now = { .running_ns = sample->running_ns };
	u64 callers[UINT16_MAX / sizeof(u64)];
	u32 tid = sample->tid;

	if (!mark)
		return;
	for (unsigned int i = 0; i < MIN(sample->nr, recipe->nr_members); i++)
		if (recipe->members[i].counter >= 0)
			now.counts[recipe->members[i].counter] = sample->values[i];
	if (reason_is_sample(reason))
		locate(sample, origin->member, callers, &row);
	if (reason == PMUSAMP_REASON_SWITCH && thread && thread->exited && !thread->gone)
		row.reason = PMUSAMP_REASON_EXIT;
	set_length(station, post, tid, advance(decoder, post, mark, &now, &row), &row);
	station->running = reason == PMUSAMP_REASON_SWITCH ? PMUSAMP_NO_ID : tid;
	station->closed = reason == PMUSAMP_REASON_STOP;

	/* A CPU's counters went on through whatever switches were lost. */
	if (absorb_losses(station, mark, &row) && !post->root)
		deliver(decoder, post, NULL, PMUSAMP_NO_ID, &row);
	else
		deliver(decoder, post, thread, tid, &row);
	if (thread && row.reason == PMUSAMP_REASON_EXIT)
		thread->gone = true;
}

static void on_sample(struct decoder *decoder, struct station *station,
		      const struct origin *origin, const struct perf_event_header *record)
{
	static const enum pmusamp_reason reasons[] = {
		[ROLE_TRIGGER] = PMUSAMP_REASON_PERIOD,
		[ROLE_TIMER] = PMUSAMP_REASON_TIMER,
		[ROLE_SWITCH] = PMUSAMP_REASON_SWITCH,
		[ROLE_STOP] = PMUSAMP_REASON_STOP,
	};

	g_clear_pointer(&station->renaming, g_free);
	if (origin->member->role == ROLE_RENAME)
		station->renaming = g_memdup(record, record->size);
	else
		make_row(decoder, origin, (const void *)record, reasons[origin->member->role]);
}

static void on_name(struct decoder *decoder, struct station *station, const struct post *post,
		    const struct name_record *record)
{
	g_autofree struct perf_event_header *renaming = g_steal_pointer(&station->renaming);
	bool exec = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	struct thread *thread = exec ? threads_exec(decoder->threads, record->pid) : NULL;

	thread = thread ?: find_thread(decoder, station, record->pid, record->tid);
	if (!thread)
		return;
	/* A command's own events have counted next to nothing by its first exec. */
	if (renaming && trailer_of(&record->header)->tid == record->tid &&
	    !(thread->awaits_exec && post->root))
		make_row(decoder, origin_of(decoder, renaming), (const void *)renaming,
			 exec ? PMUSAMP_REASON_EXEC : PMUSAMP_REASON_RENAME);
	strncpy(thread->owner.comm, record->comm, sizeof(thread->owner.comm) - 1);
	if (exec && thread->awaits_exec) {
		thread->awaits_exec = false;
		thread->followed = true;
	}
}

static void on_fork(struct decoder *decoder, struct station *station, const struct post *post,
		    const struct life_record *record)
{
	const struct thread *parent = find_thread(decoder, station, record->parent_pid,
						  record->parent_tid);
	bool followed = parent && parent->followed && decoder->setup->target->inherit;
	struct owner owner = parent ? parent->owner : no_owner;

	owner.pid = record->pid;
	owner.tid = record->tid;
	if (owner.tid)
		threads_add(decoder->threads, &owner)->followed = followed;
	if (post->root && decoder->setup->target->inherit)
		post->root->forked = true;
}

/* Whether all that its events have counted is its own. A lost record may have been a fork's. */
static bool is_alone(const struct decoder *decoder, struct root *root)
{
	for (unsigned int i = 0; decoder->setup->target->inherit && i < root->posts->len; i++) {
		const struct post *post = root->posts->pdata[i];
		struct reading reading = {};

		if (root->forked)
			break;
		group_read(post->tracker, &reading, NULL);
		root->forked = reading.lost;
	}
	return !root->forked;
}

static void on_end(struct decoder *decoder, struct station *station, const struct post *post,
		   const struct life_record *record)
{
	struct thread *thread = find_thread(decoder, station, record->pid, record->tid);
	struct root *root = post->root;

	station->exiting = record->tid;
	if (root && root->owner.tid == record->tid && !root->exit_station) {
		root->exit_station = station;
		root->exit_ns = record_time(&record->header);
		if (is_alone(decoder, root))
			decoder_settle_root(decoder, root, root->exit_ns);
	}
	if (thread)
		threads_exit(decoder->threads, thread);
}

static void on_throttle(struct decoder *decoder, const struct origin *origin,
			const struct perf_event_header *record)
{
	const struct trailer *by = trailer_of(record);
	struct post *post = origin->post;
	struct mark *mark = find_mark(decoder, post, threads_find(decoder->threads, by->tid));

	if (mark)
		mark->throttling = record->type == PERF_RECORD_THROTTLE;
	decoder->throttled = true;
	decoder->stops_groups |= origin->member->role == ROLE_NONE;
}

void decode(struct decoder *decoder, struct station *station,
	    const struct perf_event_header *record)
{
	const struct origin *origin = origin_of(decoder, record);

	if (record->type == PERF_RECORD_LOST) {
		station->lost_told += ((const struct loss_record *)record)->count;
		g_clear_pointer(&station->renaming, g_free);
	}
	if (!origin || station->closed)
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		on_sample(decoder, station, origin, record);
		break;
	case PERF_RECORD_COMM:
		on_name(decoder, station, origin->post, (const void *)record);
		break;
	case PERF_RECORD_FORK:
		on_fork(decoder, station, origin->post, (const void *)record);
		break;
	case PERF_RECORD_EXIT:
		on_end(decoder, station, origin->post, (const void *)record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		on_throttle(decoder, origin, record);
		break;
	}
}

/* The rest of @group's counts go to the thread @tid. */
static void settle_group(struct decoder *decoder, struct post *post, const struct group *group,
			 u32 tid, u64 ns)
{
	struct emission row = { .end_ns = ns, .reason = PMUSAMP_REASON_STOP };
	struct station *station = post->station;
	const struct root *root = post->root;
	struct reading now = {};
	u64 ran, any = 0;

	/* The thread had left its other CPUs before it exited. */
	if (root && root->exit_station && tid == root->owner.tid) {
		row.reason = root->exit_station == station ? PMUSAMP_REASON_EXIT : PMUSAMP_REASON_SWITCH;
		row.end_ns = root->exit_ns - (root->exit_station != station);
	}
	if (!group_read(group, &now, decoder->failure ? NULL : &decoder->failure))
		return;
	/* A ring tells of a loss only with its next record. Events count other drops as well. */
	station->lost_read += station->crowded ? now.lost : 0;
	ran = advance(decoder, post, post->sum, &now, &row);
	for (unsigned int i = 0; i < decoder->setup->info->nr_counters; i++)
		any |= row.counts[i];
	if (root && !any && !ran)
		return;
	/* Heirs keep marks of their own, which have seen to the losses so far. */
	if (group->recipe->inherit)
		post->sum->lost_told = station->lost_given;
	if (absorb_losses(station, post->sum, &row) && !root)
		tid = PMUSAMP_NO_ID;
	set_length(station, post, tid, ran, &row);
	deliver(decoder, post, threads_find(decoder->threads, tid), tid, &row);
}

void decoder_settle_cpu(struct decoder *decoder, struct post *post, u64 ns)
{
	if (!post->station->closed)
		settle_group(decoder, post, post->group, post->station->running, ns);
}

void decoder_settle_root(struct decoder *decoder, struct root *root, u64 ns)
{
	bool alone;

	if (root->settled)
		return;
	root->settled = true;
	alone = is_alone(decoder, root);
	for (unsigned int i = 0; i < root->posts->len; i++) {
		struct post *post = root->posts->pdata[i];

		/* Of a thread that has exited, the kernel keeps only its part in its forebear's sum. */
		settle_group(decoder, post, post->group,
			     alone || post->totals ? root->owner.tid : PMUSAMP_NO_ID, ns);
		if (!alone && post->totals)
			settle_group(decoder, post, post->totals, PMUSAMP_NO_ID, ns);
	}
}
