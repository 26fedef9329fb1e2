// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/decode.h"

#include <sys/stat.h>

#include "trace/record.h"

#define FIRST_PID_NAMESPACE	0xeffffffcU	/* its inode: PROC_PID_INIT_INO */
/* A thread's clock and the samples' are read this far apart at most. */
#define CLOCK_SKEW_NS		5000
#define NO_PLACE		UINT8_MAX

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
	unsigned int index;	/* of @member in its group */
	u32 triggers;		/* as its rows have them */
	u8 places[MAX_EVENTS];	/* by counter: its index in a sample's words, or NO_PLACE */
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
	const struct recipe *recipe = post->group->recipe;
	struct origin origin = { post, member };

	origin.triggers = member->role == ROLE_TRIGGER ? BIT(member->trigger) : 0;
	if (member->role != ROLE_NONE)
		origin.index = member - recipe->members;
	memset(origin.places, NO_PLACE, sizeof(origin.places));
	for (unsigned int i = 0; i < recipe->nr_members; i++)
		if (recipe->members[i].counter >= 0)
			origin.places[recipe->members[i].counter] = !!post->root + i;
	g_hash_table_insert(decoder->origins, GSIZE_TO_POINTER(id), g_memdup(&origin, sizeof(origin)));
}

static gboolean belongs_to(void *id G_GNUC_UNUSED, void *origin, void *post)
{
	return ((const struct origin *)origin)->post == post;
}

void decoder_unregister(struct decoder *decoder, struct post *post)
{
	g_hash_table_foreach_remove(decoder->origins, belongs_to, post);
	post->station->last_origin = NULL;
}

static const struct origin *origin_of(const struct decoder *decoder, struct station *station,
				      const struct perf_event_header *record)
{
	u64 id = record->type == PERF_RECORD_SAMPLE ? ((const struct sample_record *)record)->id :
						      trailer_of(record)->id;

	if (!station->last_origin || id != station->last_id) {
		station->last_origin = g_hash_table_lookup(decoder->origins, GSIZE_TO_POINTER(id));
		station->last_id = id;
	}
	return station->last_origin;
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
	if (thread->last_key == post)
		return thread->last_mark;
	if (!thread->marks)
		thread->marks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	mark = g_hash_table_lookup(thread->marks, post);
	if (!mark) {
		mark = mark_new(decoder);
		mark->lost_told = post->station->lost_given;
		g_hash_table_insert(thread->marks, post, mark);
	}
	thread->last_key = post;
	thread->last_mark = mark;
	return mark;
}

/*
 * Fills in what was counted between @mark and now, and moves @mark there. Counter i now
 * stands at @values[@places[i]], unless it has no place. An NMI may come between a sample's
 * place in the ring and its counts, which are then ahead.
 */
static u64 advance(const struct decoder *decoder, struct post *post, struct mark *mark,
		   const u64 *values, const u8 *places, u64 running_ns, struct emission *row)
{
	u64 ran = running_ns - MIN(running_ns, mark->running_ns);
	size_t nr_counters = decoder->setup->info->nr_counters;

	for (size_t i = 0; i < nr_counters; i++) {
		u64 now = places[i] == NO_PLACE ? 0 : values[places[i]], before = mark->counts[i];

		if (now > before) {
			row->counts[i] = now - before;
			mark->counts[i] = now;
		}
	}
	mark->running_ns += ran;
	if (mark != post->sum) {
		for (size_t i = 0; i < nr_counters; i++)
			post->sum->counts[i] += row->counts[i];
		post->sum->running_ns += ran;
	}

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
	row->cpu = station->cpu;
	row->layout = station->layout;
	row->start_ns = station->last_ns;
	if (post->root) {
		u64 start = row->end_ns - MIN(ran, row->end_ns);
		bool unbroken = station->running == tid && start + CLOCK_SKEW_NS >= station->last_ns &&
				start <= station->last_ns + CLOCK_SKEW_NS;

		row->start_ns = unbroken ? station->last_ns : start;
	}
	station->last_ns = MAX(station->last_ns, row->end_ns);
}

/* Gives @row to @thread, or to idle or to no one, and emits it if it is wanted. */
static void deliver(struct decoder *decoder, struct post *post, struct thread *thread, u32 tid,
		    struct emission *row)
{
	enum method method = decoder->setup->method;
	struct owner idle;

	if (method == METHOD_FILTERED && row->reason != PMUSAMP_REASON_LOST &&
	    !(thread && thread->followed && !thread->gone))
		return;
	row->owner = thread ? &thread->owner : &no_owner;
	if (!tid && decoder->sees_all) {
		idle = (struct owner){};
		g_snprintf(idle.comm, sizeof(idle.comm), "swapper/%u", post->station->cpu);
		row->owner = &idle;
	}
	number(decoder, post, method == METHOD_CPUS ? &post->station->grid :
			      thread ? &thread->grid : NULL, row);
	emitter_add(decoder->emitter, row);
	row->owner = NULL;
}

/* The chain starts with the sample's own address, and has markers between its modes. */
static unsigned int take_callers(const struct sample_record *sample, const struct origin *origin,
				 u64 *callers)
{
	const u64 *chain = &sample->words[!!origin->post->root + sample->nr];
	unsigned int count = 0;
	const u64 *ip = chain + 1, *end = ip + chain[0];

	while (ip < end && *ip >= (u64)PERF_CONTEXT_MAX)
		ip++;
	for (ip += ip < end && *ip == sample->ip; ip < end; ip++)
		if (*ip < (u64)PERF_CONTEXT_MAX)
			callers[count++] = *ip;
	return count;
}

static void locate(const struct sample_record *sample, const struct origin *origin, u64 *callers,
		   struct emission *row)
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
	if (member->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		row->nr_callers = take_callers(sample, origin, callers);
}

/* A sample that is most of a period late can be a trigger's last: restart.h says why. */
static void note_lateness(const struct origin *origin, const struct sample_record *sample)
{
	u64 period = origin->member->attr.sample_period, count = sample->words[origin->index];
	struct post *post = origin->post;

	if (!(post->sum->throttling & BIT(origin->index)))
		post->stopped_ns[origin->index] =
			count - post->sampled_at[origin->index] > period + period / 2 ? sample->ns : 0;
	post->sampled_at[origin->index] = count;
}

/* All but a few records come here, so its helpers are inlined. */
__attribute__((flatten))
static void make_row(struct decoder *decoder, const struct origin *origin,
		     const struct sample_record *sample, enum pmusamp_reason reason)
{
	struct post *post = origin->post;
	struct station *station = post->station;
	struct thread *thread = find_thread(decoder, station, sample->pid, sample->tid);
	struct mark *mark = find_mark(decoder, post, thread);
	struct emission row = { .end_ns = sample->ns, .reason = reason };
	u64 callers[UINT16_MAX / sizeof(u64)];
	u32 tid = sample->tid;
	u64 ran;

	/* A CPU that is going offline may still take a sample after its group is broken up. */
	if (!mark || sample->nr != post->group->recipe->nr_members)
		return;
	if (reason == PMUSAMP_REASON_PERIOD && !post->root)
		note_lateness(origin, sample);
	if (reason_is_sample(reason)) {
		locate(sample, origin, callers, &row);
	} else if (reason == PMUSAMP_REASON_SWITCH) {
		decoder->nr_switches++;
		if (thread && thread->exited && !thread->gone)
			row.reason = PMUSAMP_REASON_EXIT;
	}
	ran = advance(decoder, post, mark, sample->words, origin->places,
		      post->root ? sample->words[0] : 0, &row);
	set_length(station, post, tid, ran, &row);
	station->running = reason == PMUSAMP_REASON_SWITCH ? PMUSAMP_NO_ID : tid;
	station->closed = reason == PMUSAMP_REASON_STOP;

	/* A CPU's counters went on through whatever switches were lost. */
	if (absorb_losses(station, mark, &row) && !post->root) {
		thread = NULL;
		tid = PMUSAMP_NO_ID;
	}
	deliver(decoder, post, thread, tid, &row);
	if (thread && row.reason == PMUSAMP_REASON_EXIT)
		thread->gone = true;
}

static inline void on_sample(struct decoder *decoder, struct station *station,
			     const struct origin *origin, const struct perf_event_header *record)
{
	static const enum pmusamp_reason reasons[] = {
		[ROLE_TRIGGER] = PMUSAMP_REASON_PERIOD,
		[ROLE_TIMER] = PMUSAMP_REASON_TIMER,
		[ROLE_SWITCH] = PMUSAMP_REASON_SWITCH,
		[ROLE_RENAME] = PMUSAMP_REASON_RENAME,
		[ROLE_STOP] = PMUSAMP_REASON_STOP,
	};

	/* An interrupt may come between a rename's sample and the record of its name. */
	if (station->renaming && !reason_is_sample(reasons[origin->member->role]))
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
		make_row(decoder, origin_of(decoder, station, renaming), (const void *)renaming,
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
	unsigned int index = origin->index;
	bool throttled = record->type == PERF_RECORD_THROTTLE;

	if (origin->member->role != ROLE_TRIGGER && origin->member->role != ROLE_TIMER)
		return;
	if (mark)
		mark->throttling = (mark->throttling & ~BIT(index)) | throttled << index;
	post->stopped_ns[index] = throttled ? by->ns : 0;
	decoder->throttled = true;
}

/* Not inlined, as the registers that it needs would be saved for every sample. */
__attribute__((noinline))
static void decode_any(struct decoder *decoder, struct station *station,
		       const struct perf_event_header *record)
{
	const struct origin *origin = origin_of(decoder, station, record);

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

void decode(struct decoder *decoder, struct station *station,
	    const struct perf_event_header *record)
{
	const struct sample_record *sample = (const void *)record;

	if (record->type == PERF_RECORD_SAMPLE && station->last_origin && sample->id == station->last_id &&
	    !station->closed)
		on_sample(decoder, station, station->last_origin, record);
	else
		decode_any(decoder, station, record);
}

/* The rest of @group's counts go to the thread @tid. */
static void settle_group(struct decoder *decoder, struct post *post, const struct group *group,
			 u32 tid, enum pmusamp_reason reason, u64 ns)
{
	struct emission row = { .end_ns = ns, .reason = reason };
	struct station *station = post->station;
	const struct root *root = post->root;
	struct reading now = {};
	u8 places[MAX_EVENTS];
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
	for (unsigned int i = 0; i < MAX_EVENTS; i++)
		places[i] = i;
	ran = advance(decoder, post, post->sum, now.counts, places, now.running_ns, &row);
	for (unsigned int i = 0; i < decoder->setup->info->nr_counters; i++)
		any |= row.counts[i];
	if (root && !any && !ran)
		return;
	if (reason == PMUSAMP_REASON_OFFLINE)
		row.end_ns = MIN(ns, MAX(station->enabled_ns, decoder->setup->info->epoch_ns) + now.running_ns);
	/* Heirs keep marks of their own, which have seen to the losses so far. */
	if (group->recipe->inherit)
		post->sum->lost_told = station->lost_given;
	if (absorb_losses(station, post->sum, &row) && !root)
		tid = PMUSAMP_NO_ID;
	set_length(station, post, tid, ran, &row);
	deliver(decoder, post, threads_find(decoder->threads, tid), tid, &row);
}

void decoder_settle_cpu(struct decoder *decoder, struct post *post, enum pmusamp_reason reason,
			u64 ns)
{
	if (!post->station->closed)
		settle_group(decoder, post, post->group, post->station->running, reason, ns);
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
			     alone || post->totals ? root->owner.tid : PMUSAMP_NO_ID,
			     PMUSAMP_REASON_STOP, ns);
		if (!alone && post->totals)
			settle_group(decoder, post, post->totals, PMUSAMP_NO_ID, PMUSAMP_REASON_STOP, ns);
	}
}
