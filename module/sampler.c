// SPDX-License-Identifier: GPL-2.0
/* The full path. Every function here can run in NMI context. */
#include <linux/math64.h>
#include <asm/tsc.h>

#include "sampler.h"
#include "trigger.h"

DEFINE_PER_CPU(struct pmusamp_sampler *, pmusamp_sampler);

void pmusamp_position_init(struct pmusamp_position *position, const struct pmusamp_event *event)
{
	*position = (struct pmusamp_position){ .left = event->period, .interval = 1, .stride = 1 };
}

/*
 * The least that an NMI may arm a trigger for. One that counts the kernel must
 * not overflow again before LVTPC is unmasked, or that interrupt would be lost.
 */
static s64 nmi_margin(const struct pmusamp_event *event)
{
	if (!(event->modes & PMUSAMP_RING_KERNEL))
		return 1;
	return clamp_t(u64, event->period / 2, 1, PMUSAMP_MIN_CYCLES);
}

/* Works out the quick path's constants for the governor's stride. */
void pmusamp_sampler_tune(struct pmusamp_sampler *s)
{
	s64 margin = max_t(s64, nmi_margin(s->events), s->pmu.least_period);
	u8 info = s->interval_ns ? PMUSAMP_REASON_TIMER : PMUSAMP_REASON_PERIOD;
	u32 stride = s->governor.stride;
	unsigned int work;

	if (stride > 1)
		info |= PMUSAMP_INFO_THROTTLED;
	s->can_be_quick = s->interval_ns || s->nr_triggers == 1;

	for (work = PMUSAMP_WORK_USER; work <= PMUSAMP_WORK_KERNEL; work++) {
		struct pmusamp_quick *quick = &s->quick[work];
		s64 least;

		quick->header = (struct pmusamp_header){
			.type = PMUSAMP_RECORD_SAMPLE,
			.info = info | (work == PMUSAMP_WORK_USER ? PMUSAMP_INFO_USER : 0),
			.size = s->stream.sample_size,
		};
		if (s->interval_ns) {
			quick->step = s->interval_ns * stride;
			continue;
		}
		quick->step = s->events->period * stride + s->costs.counts[0][work];
		/* However short the period is, the rest of the handler has to fit. */
		least = max_t(s64, margin, s->costs.counts[0][work] / 4);
		quick->latest = quick->step - least;
		if (quick->step < least || quick->step > PMUSAMP_MAX_ARMED)
			s->can_be_quick = false;
	}
	s->timer_step = pmusamp_governor_ticks(s->interval_ns * stride);
}

/* Catches up on the totals, which the quick path leaves out. */
static void book_quick_samples(struct pmusamp_sampler *s)
{
	u64 user = s->quick[PMUSAMP_WORK_USER].taken;
	u64 kernel = s->quick[PMUSAMP_WORK_KERNEL].taken;

	s->quick[PMUSAMP_WORK_USER].taken = 0;
	s->quick[PMUSAMP_WORK_KERNEL].taken = 0;
	s->advanced = 0;
	s->totals.work[PMUSAMP_WORK_USER] += user;
	s->totals.work[PMUSAMP_WORK_KERNEL] += kernel;
	s->totals.samples += user + kernel;
	if (s->governor.stride > 1)
		s->totals.throttled += user + kernel;
	/* Each sample set the trigger back by one step. */
	if (s->nr_triggers)
		s->counters->base -= user * s->quick[PMUSAMP_WORK_USER].step +
				     kernel * s->quick[PMUSAMP_WORK_KERNEL].step;
}

void pmusamp_sampler_sum_counts(struct pmusamp_sampler *s)
{
	unsigned int i;

	for (i = 0; i < s->nr_counters; i++)
		s->totals.counts[i] = s->counters[i].last - s->counters[i].base;
}

/* The rows in the scratch area hold what the totals have gained, so they need no adding up. */
static noinline void lose_scratch(struct pmusamp_sampler *s)
{
	const struct pmusamp_totals *before = &s->before_scratch;
	u64 samples = s->totals.samples - before->samples;
	struct pmusamp_span sum = {
		.info = s->governor.stride > 1 ? PMUSAMP_INFO_THROTTLED : 0,
		.ticks = s->stream.ticks,
		.interval = s->positions->interval,
	};
	unsigned int i;

	pmusamp_sampler_sum_counts(s);
	for (i = 0; i < s->nr_counters; i++)
		sum.counts[i] = s->totals.counts[i] - before->counts[i];
	for (i = 0; i < PMUSAMP_NR_WORK; i++)
		sum.work[i] = s->totals.work[i] - before->work[i];
	sum.dropped = samples + sum.work[PMUSAMP_WORK_SWITCH];
	if (!sum.work[PMUSAMP_WORK_SWITCH])
		sum.interval -= s->governor.stride;
	pmusamp_stream_leave_scratch(&s->stream, &sum);
}

/* It may have been entered quickly already. */
void pmusamp_sampler_enter(struct pmusamp_sampler *s)
{
	pmusamp_sampler_enter_quickly(s);
	book_quick_samples(s);
	s->stream.room = 0;
	if (unlikely(pmusamp_stream_in_scratch(&s->stream)))
		lose_scratch(s);
}

/* Ends a sample that @regs interrupted. */
void pmusamp_sampler_probe_latency(struct pmusamp_sampler *s, const struct pt_regs *regs)
{
	pmusamp_latency_send(&s->latency, regs, pmusamp_sampler_interrupts(s));
}

/* An NMI that took no sample is the sampler's work all the same. */
void pmusamp_sampler_note_stray(struct pmusamp_sampler *s)
{
	WRITE_ONCE(s->strays, s->strays + 1);
	WRITE_ONCE(s->stream.limit, 0);
}

/* For a PMI that has found the sampler entered. */
void pmusamp_sampler_defer(struct pmusamp_sampler *s, const struct pt_regs *regs)
{
	WRITE_ONCE(s->strays, s->strays + 1);
	s->owed_entry = pmusamp_sampler_entry(s, regs);
	WRITE_ONCE(s->owed_ip, regs->ip);
	pmusamp_sampler_owe_sample(s);
	/* With several triggers, there is no telling whose PMI this was. */
	if (s->nr_triggers == 1) {
		WRITE_ONCE(s->pmi_came, true);
		pmusamp_late_pmi_cancel();
	}
}

u64 pmusamp_sampler_last_overflow(const struct pmusamp_sampler *s)
{
	if (pmusamp_quick_taken(s) != s->advanced)
		return max(s->found_at, READ_ONCE(s->stream.ticks));
	return max(s->found_at, READ_ONCE(s->reloaded_at));
}

/* Has the governor review its window, if that is full or if told to. */
void pmusamp_sampler_govern(struct pmusamp_sampler *s, bool now)
{
	u32 stride = s->governor.stride, least;
	bool stuck;
	u64 ticks;

	if (!now && pmusamp_governor_credit(&s->governor))
		return;
	ticks = rdtsc();
	stuck = pmusamp_latency_is_stuck(&s->latency, pmusamp_sampler_interrupts(s));
	least = pmusamp_backlog_review(&s->backlog, &s->stream,
				       s->governor.interrupts * s->stream.sample_size +
				       s->callers_bytes);
	s->callers_bytes = 0;
	pmusamp_governor_review(&s->governor, ticks, (s64)(ticks - s->starved_at) > 0 || stuck,
				least);
	/* To see at once whether the CPU can bear the higher rate. */
	if (s->governor.stride < stride)
		pmusamp_latency_request(&s->latency);
	if (s->governor.stride != stride)
		pmusamp_sampler_tune(s);
}

/* A delta that no CPU could have counted means that someone wrote the counter. */
static noinline void disbelieve(struct pmusamp_sampler *s, u64 *deltas, u64 most)
{
	unsigned int i;

	for (i = 0; i < s->nr_hardware; i++) {
		if (deltas[i] > most) {
			s->overwritten = s->counters[i].msr;
			s->counters[i].base += deltas[i];
			deltas[i] = 0;
		}
	}
}

static u64 gain_to(struct pmusamp_counter *counter, u64 value)
{
	u64 delta = (value - counter->last) & counter->mask;

	counter->last += delta;
	return delta;
}

/* Adds what the counters have gained to the open row. */
static void add_gains(struct pmusamp_sampler *s)
{
	u64 deltas[PMUSAMP_MAX_COUNTERS];
	u64 most, bits = 0;
	unsigned int i;

	/* The grids are about to be looked at, which is all that the note asks. */
	WRITE_ONCE(s->sample_owed, false);
	s->read_at = max(rdtsc(), s->stream.ticks);
	for (i = 0; i < s->nr_hardware; i++) {
		deltas[i] = gain_to(&s->counters[i], pmusamp_rdpmc(s->counters[i].rdpmc));
		bits |= deltas[i];
	}
	for (; i < s->nr_counters; i++)
		deltas[i] = gain_to(&s->counters[i], pmusamp_software_read(&s->software, i));
	if (unlikely(bits > U32_MAX)) {
		most = (rdtsc() - s->stream.ticks + PMUSAMP_QUICK_TICKS) << PMUSAMP_MAX_RATE_BITS;
		disbelieve(s, deltas, most);
	}
	for (i = 0; i < s->nr_counters; i++)
		s->row.counts[i] += deltas[i];
	for (i = 0; i < s->nr_triggers; i++)
		s->positions[i].left -= deltas[i];
	s->row_begun = true;
}

/*
 * Returns how many stray NMIs are in the row's new counts. One that lands between
 * two reads is in only some of them, yet is taken off all, so they are read again.
 */
static unsigned int read_counters(struct pmusamp_sampler *s)
{
	unsigned int strays = READ_ONCE(s->strays);

	add_gains(s);
	if (unlikely(strays != READ_ONCE(s->strays))) {
		strays = READ_ONCE(s->strays);
		add_gains(s);
	}
	return strays - s->strays_charged;
}

/* Moves on from a grid point that has been reached, past any that are too near. */
static void advance(struct pmusamp_sampler *s, unsigned int trigger, s64 margin)
{
	struct pmusamp_position *position = &s->positions[trigger];
	u64 period = s->events[trigger].period;
	u64 points = s->governor.stride;

	/* Or the accesses that are yet to come would set off the next sample, and so on. */
	margin = max_t(s64, margin, (s->nr_hardware + 2) * s->access_counts[trigger]);
	if (!s->row.triggers) {
		s->row.interval = position->interval;
		s->row.info = position->stride > 1 ? PMUSAMP_INFO_THROTTLED : 0;
	}
	s->row.triggers |= BIT(trigger);
	if (position->left + (s64)(points * period) < margin) {
		points = DIV64_U64_ROUND_UP(margin - position->left, period);
		s->missed += div_u64(points - 1, s->governor.stride);
	}
	position->left += points * period;
	position->interval += points;
	position->stride = s->governor.stride;
}

/*
 * Reads the counters and settles the grids, with one piece of @work (or none,
 * PMUSAMP_NR_WORK) kept out of the periods. Returns the first trigger's overshoot.
 */
static u64 settle(struct pmusamp_sampler *s, enum pmusamp_work work)
{
	unsigned int strays, i;
	u64 overshoot;

	strays = read_counters(s);
	overshoot = max_t(s64, -s->positions->left, 0);
	if (unlikely(strays)) {
		s->strays_charged += strays;
		pmusamp_sampler_charge(s, PMUSAMP_WORK_KERNEL, strays);
	}
	if (work != PMUSAMP_NR_WORK)
		pmusamp_sampler_charge(s, work, 1);

	for (i = 0; i < s->nr_triggers; i++) {
		const struct pmusamp_event *event = &s->events[i];
		bool reached;

		/* A stray has used up some of the period, so the overflow may be early. */
		s->positions[i].left += (u64)strays * s->costs.counts[i][PMUSAMP_WORK_KERNEL];
		reached = s->positions[i].left <= 0;
		if (work != PMUSAMP_NR_WORK)
			s->positions[i].left += s->costs.counts[i][work];
		if (reached)
			advance(s, i, work < PMUSAMP_WORK_SWITCH ? nmi_margin(event) : 1);
	}
	return overshoot;
}

/* The last read before a reload. If the trigger has been @served, its PMI has come. */
static u64 last_gain(struct pmusamp_sampler *s, unsigned int trigger, bool served)
{
	const struct pmusamp_counter *counter = &s->counters[trigger];
	unsigned int strays = READ_ONCE(s->strays);
	u64 value = pmusamp_rdpmc(counter->rdpmc);

	/* The reload would wipe out an NMI that came after the read, and it will be charged. */
	if (unlikely(strays != READ_ONCE(s->strays)))
		value = pmusamp_rdpmc(counter->rdpmc);
	if (!served)
		pmusamp_trigger_foresee_pmi(s, trigger, value);
	return (value - counter->last) & counter->mask;
}

/* What the triggers have gained since they were settled may be a whole NMI, so it is kept. */
static void rearm(struct pmusamp_sampler *s, bool from_pmi)
{
	unsigned int i;

	for (i = 0; i < s->nr_triggers; i++) {
		s64 margin = from_pmi ? nmi_margin(&s->events[i]) : 0;
		s64 least = max_t(s64, s->pmu.least_period, margin);
		/* If two triggers have fired, a second PMI may wait behind this one. */
		bool served = from_pmi && (s->nr_triggers == 1 || s->row.triggers == BIT(i));
		u64 gain = last_gain(s, i, served);

		s->positions[i].left -= gain;
		pmusamp_trigger_arm(s, i, least);
		s->counters[i].base -= gain;
		s->row.counts[i] += gain;
	}
}

/*
 * Keeps the triggers quiet while another thread runs. Unlike stopping them,
 * this is one write on every PMU. The periodic check repeats it before they run out.
 */
void pmusamp_sampler_park(struct pmusamp_sampler *s)
{
	unsigned int i;

	for (i = 0; i < s->nr_triggers; i++) {
		last_gain(s, i, false);
		pmusamp_trigger_load(s, i, PMUSAMP_MAX_ARMED, 0);
	}
}

static void end_row(struct pmusamp_sampler *s, u8 info, u64 ip)
{
	struct pmusamp_span *row = &s->row;
	unsigned int i;

	if (!row->triggers) {
		row->interval = s->positions->interval;
		row->info = s->positions->stride > 1 ? PMUSAMP_INFO_THROTTLED : 0;
	}
	row->info |= info;
	row->ticks = s->read_at;
	row->ip = info & PMUSAMP_INFO_USER ? ip : ip & s->kernel_ip_mask;
	pmusamp_stream_write(&s->stream, row);

	row->triggers = 0;
	row->chain = NULL;
	row->entry = (struct pmusamp_entry){};
	memset(row->work, 0, sizeof(row->work));
	for (i = 0; i < s->nr_counters; i++)
		row->counts[i] = 0;
	s->row_begun = false;
}

static enum pmusamp_work work_of(const struct pt_regs *regs)
{
	return regs && user_mode((struct pt_regs *)regs) ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL;
}

/* A reader knows a late row by its lack of work, so any that there is goes to the next. */
static void end_late_row(struct pmusamp_sampler *s, u8 info)
{
	u64 work[PMUSAMP_NR_WORK];

	memcpy(work, s->row.work, sizeof(work));
	memset(s->row.work, 0, sizeof(work));
	end_row(s, info, 0);
	memcpy(s->row.work, work, sizeof(work));
	s->row_begun = work[PMUSAMP_WORK_USER] || work[PMUSAMP_WORK_KERNEL];
	s->late++;
}

/* Without @regs, the sample is one that an NMI could not take, or that never came. */
static void end_sample(struct pmusamp_sampler *s, enum pmusamp_reason reason,
		       const struct pt_regs *regs)
{
	u64 ip = regs ? regs->ip : READ_ONCE(s->owed_ip);
	u8 info = reason;

	if (work_of(regs) == PMUSAMP_WORK_USER)
		info |= PMUSAMP_INFO_USER;
	else if (s->entry_size && ip)
		s->row.entry = regs ? pmusamp_sampler_entry(s, regs) : s->owed_entry;
	if (current->flags & PF_VCPU)
		info |= PMUSAMP_INFO_GUEST;
	if (regs || ip || reason != PMUSAMP_REASON_PERIOD)
		end_row(s, info, ip);
	else
		end_late_row(s, info);
	WRITE_ONCE(s->owed_ip, 0);
	s->totals.samples++;
	s->totals.throttled += !!(s->row.info & PMUSAMP_INFO_THROTTLED);
}

/*
 * Takes a sample if a trigger has reached its grid point, and arms them all
 * again. @regs is a PMI's, or NULL. Returns the first trigger's overshoot.
 */
u64 pmusamp_sampler_poll(struct pmusamp_sampler *s, struct pt_regs *regs)
{
	u64 overshoot;

	if (!s->counting) {
		WRITE_ONCE(s->sample_owed, false);
		pmusamp_sampler_park(s);
		return 0;
	}
	overshoot = settle(s, regs ? work_of(regs) : PMUSAMP_NR_WORK);
	if (s->config->callers && regs && s->row.triggers)
		pmusamp_callers_add_to_row(s, regs);
	rearm(s, regs);
	if (s->row.triggers)
		end_sample(s, PMUSAMP_REASON_PERIOD, regs);
	else if (!READ_ONCE(s->sample_owed))
		WRITE_ONCE(s->owed_ip, 0);
	return overshoot;
}

void pmusamp_sampler_tick(struct pmusamp_sampler *s, struct pt_regs *regs)
{
	settle(s, work_of(regs));
	if (s->config->callers && regs)
		pmusamp_callers_add_to_row(s, regs);
	end_sample(s, PMUSAMP_REASON_TIMER, regs);
}

static void close_turn(struct pmusamp_sampler *s, enum pmusamp_reason reason)
{
	unsigned int i;

	/* The PMI found the sampler entered, or is on its way and will be claimed as late. */
	if (unlikely(s->row.triggers)) {
		u64 switches = s->row.work[PMUSAMP_WORK_SWITCH];

		s->row.work[PMUSAMP_WORK_SWITCH] = 0;
		end_sample(s, PMUSAMP_REASON_PERIOD, NULL);
		s->row.work[PMUSAMP_WORK_SWITCH] = switches;
	}
	end_row(s, reason, 0);
	if (!s->follows_threads)
		return;
	for (i = 0; i < s->nr_triggers; i++)
		s->thread_positions[i] = s->positions[i];
	pmusamp_sampler_stop_counting(s);
}

/* As pmusamp_switch_out(), for any number of triggers and any state of the ring. */
void pmusamp_sampler_cut_fully(struct pmusamp_sampler *s, enum pmusamp_reason reason)
{
	/* A PMI that is a whole period late may be lost, and have left LVTPC masked. */
	if (settle(s, PMUSAMP_WORK_SWITCH) >= s->events->period && s->row.triggers) {
		if (s->pmu.unmask_early)
			pmusamp_pmu_unmask();
		pmusamp_pmu_ack(&s->pmu);
	}
	if (s->follows_threads) {
		pmusamp_sampler_park(s);
	} else {
		rearm(s, false);
		/* The triggers have put this stray into the old thread's row. So must the rest. */
		if (unlikely(READ_ONCE(s->strays) != s->strays_charged)) {
			settle(s, PMUSAMP_NR_WORK);
			rearm(s, false);
		}
	}
	close_turn(s, reason);
}

/* Ends the CPU's last row. Without @read the counters may be another's, and are left alone. */
void pmusamp_sampler_end(struct pmusamp_sampler *s, enum pmusamp_reason reason, bool read)
{
	unsigned int i;

	if (s->counting) {
		if (read)
			settle(s, PMUSAMP_NR_WORK);
		else
			s->read_at = max(rdtsc(), s->stream.ticks);
		close_turn(s, reason);
		if (!s->follows_threads)
			pmusamp_sampler_stop_counting(s);
	}
	if (read)
		pmusamp_sampler_park(s);
	/* A PMI may be on its way all the same. */
	for (i = 0; !read && i < s->nr_triggers; i++)
		last_gain(s, i, false);
}

static noinline void make_way(struct pmusamp_sampler *s)
{
	struct pmusamp_stream *stream = &s->stream;

	/* It was entered only quickly. */
	if (stream->room)
		pmusamp_sampler_enter(s);
	if (s->row_begun) {
		pmusamp_stream_wake(stream);
		return;
	}
	pmusamp_stream_make_way(stream);
	if (unlikely(pmusamp_stream_in_scratch(stream))) {
		pmusamp_sampler_sum_counts(s);
		s->before_scratch = s->totals;
	}
	if (stream->context.interval != s->positions->interval ||
	    stream->context.stride != s->governor.stride) {
		stream->context.stride = s->governor.stride;
		stream->context_due = true;
	}
}

void pmusamp_sampler_leave(struct pmusamp_sampler *s)
{
	struct pmusamp_stream *stream = &s->stream;

	for (;;) {
		u64 began;

		if (unlikely(stream->head >= stream->room))
			make_way(s);
		if (s->counting && stream->context_due && !s->row_begun)
			pmusamp_stream_announce(stream, pmusamp_stream_next(stream),
						s->positions->interval, stream->with_cgroups);
		if (likely(pmusamp_sampler_try_leave(s, s->counting ? pmusamp_quick_limit(s) : 0)))
			return;
		began = rdtsc();
		pmusamp_sampler_enter(s);
		pmusamp_sampler_govern(s, false);
		pmusamp_sampler_poll(s, NULL);
		/* A short period can go round here for as long as the governor lets it. */
		pmusamp_governor_observe(&s->governor, rdtsc() - began, 0);
	}
}
