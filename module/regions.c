// SPDX-License-Identifier: GPL-2.0
/*
 * Anyone may call this. So it keeps nothing for a caller, takes no lock and allocates nothing.
 * It reaches a capture only through this CPU's sampler, and only while that counts the caller.
 * Matching a begin with its end is left to the reader.
 *
 * The usual marker runs the same instructions whatever its name, so that they can be taken off.
 */
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "regions.h"
#include "switch.h"

#define NAME_WORDS	(PMUSAMP_REGION_NAME_SIZE / sizeof(u64))
/* How long a marker waits for a reader that leaves its ring nearly full. */
#define MOST_WAIT	HZ

struct marker {
	struct pmusamp_marker record;
	u64 name[NAME_WORDS];
};

enum attempt { FIRST, AGAIN, LAST };

static_assert(sizeof(struct marker) <= sizeof(struct pmusamp_row) + sizeof(struct pmusamp_context));

/* The lowest bit that is set is that of the first zero byte. */
static __always_inline u64 zero_bytes(u64 word)
{
	return ((word - REPEAT_BYTE(0x01)) & ~word & REPEAT_BYTE(0x80)) * 0x0002040810204081 >> 56;
}

/* For a name at the very end of a mapping. One that cannot be read is empty. */
static noinline void copy_name_slowly(u64 *words, const char __user *name)
{
	memset(words, 0, PMUSAMP_REGION_NAME_SIZE);
	if (strncpy_from_user((char *)words, name, PMUSAMP_REGION_NAME_SIZE) < 0)
		words[0] = 0;
}

/* What follows the name in the caller's memory must not reach the ring. */
static void make_marker(struct marker *marker, const char __user *name)
{
	unsigned int size = sizeof(*marker), length, i;
	u8 info = atomic_read(&current->files->count) > 1 ? PMUSAMP_MARKER_SHARED : 0;
	/* Twice as long, so that clearing the rest takes the same stores wherever it starts. */
	u64 words[2 * NAME_WORDS], zeroes = 0;

	if (unlikely(copy_from_user(words, name, sizeof(marker->name))))
		copy_name_slowly(words, name);
#pragma GCC unroll 8
	for (i = 0; i < NAME_WORDS; i++)
		zeroes |= zero_bytes(words[i]) << i * sizeof(u64);
	if (likely(zeroes)) {
		length = __ffs64(zeroes);
		i = length / sizeof(u64);
		words[i] &= BIT_ULL(length % sizeof(u64) * BITS_PER_BYTE) - 1;
		memset(&words[i + 1], 0, sizeof(marker->name));
		size = sizeof(marker->record) + (i + 1) * sizeof(u64);
	}
	memcpy(marker->name, words, sizeof(marker->name));
	marker->record = (struct pmusamp_marker){ .header = { PMUSAMP_RECORD_MARKER, info, size } };
}

/*
 * A marker waits before the ring is full, so that the switches of its wait find room. Were
 * they lost, a later row of the thread could be summed with them, into another region.
 */
static bool put_marker(struct pmusamp_sampler *s, const struct marker *marker)
{
	struct pmusamp_stream *stream = &s->stream;

	if (unlikely(stream->head >= stream->room || pmusamp_stream_in_scratch(stream) ||
		     pmusamp_stream_nearly_full(stream))) {
		pmusamp_sampler_enter(s);
		return pmusamp_stream_put(stream, &marker->record.header);
	}
	*(struct marker *)pmusamp_stream_next(stream) = *marker;
	pmusamp_stream_commit(stream, marker->record.header.size);
	return true;
}

/*
 * This is a switch from the thread to itself, but for what it costs. What it costs more is
 * added to the period first. If it costs less, taking that off first could reach the grid
 * point too soon on the full path, so a switch's cost is lowered for the time being.
 */
static void end_row(struct pmusamp_sampler *s, enum pmusamp_reason reason)
{
	u32 switch_costs[PMUSAMP_MAX_TRIGGERS];
	unsigned int i;

	for (i = 0; i < s->nr_triggers; i++) {
		u32 *cost = &s->costs.counts[i][PMUSAMP_WORK_SWITCH];

		switch_costs[i] = *cost;
		*cost = min(*cost, s->events[i].marker_cost);
		s->positions[i].left += s->events[i].marker_cost - *cost;
	}
	/* Its name is in the ring, so the row must not be lost. */
	pmusamp_stream_set_urgency(&s->stream, PMUSAMP_PAUSING);
	pmusamp_switch_out(s, reason, false);
	pmusamp_stream_set_urgency(&s->stream, PMUSAMP_ROUTINE);
	while (i--)
		s->costs.counts[i][PMUSAMP_WORK_SWITCH] = switch_costs[i];
	if (s->follows_threads)
		pmusamp_switch_in(s, s->thread_positions, false);
}

static noinline int find_no_room(struct pmusamp_sampler *s, enum attempt attempt)
{
	struct pmusamp_markers *markers = &s->markers;

	if (attempt != LAST && !markers->stalled) {
		markers->delayed += attempt == FIRST;
		/* In a small ring, the next wake-up may lie beyond where markers stop. */
		irq_work_queue(&s->stream.buffer->wake);
		return -EAGAIN;
	}
	markers->stalled |= !fatal_signal_pending(current);
	markers->lost++;
	return -ENOBUFS;
}

/* With interrupts off, the sampler cannot stop, and the thread that it counts is current. */
static int mark(const struct marker *marker, enum pmusamp_reason reason, enum attempt attempt)
{
	struct pmusamp_sampler *s;
	int err = 0;

	local_irq_disable();
	s = __this_cpu_read(pmusamp_sampler);
	if (s && s->counting && (s->config->flags & PMUSAMP_F_REGIONS)) {
		pmusamp_sampler_enter_quickly(s);
		if (likely(put_marker(s, marker))) {
			end_row(s, reason);
			s->markers.taken++;
			s->markers.shared += marker->record.header.info & PMUSAMP_MARKER_SHARED;
			s->markers.stalled = false;
		} else {
			err = find_no_room(s, attempt);
		}
		pmusamp_sampler_leave(s);
	}
	local_irq_enable();
	return err;
}

/* One lost marker would put all of its thread's later rows into the wrong region. */
static noinline int wait_and_mark(const struct marker *marker, enum pmusamp_reason reason)
{
	unsigned long began = jiffies, waited = 0;
	bool last;
	int err;

	do {
		/* Each try adds a switch to the ring, so they get rarer. */
		schedule_timeout_killable(min(waited / 2, MOST_WAIT - waited) + 1);
		waited = jiffies - began;
		last = waited > MOST_WAIT || fatal_signal_pending(current);
		err = mark(marker, reason, last ? LAST : AGAIN);
	} while (err == -EAGAIN);
	return err;
}

/* So that a begin and an end take the same path. */
static_assert(PMUSAMP_IOC_END - PMUSAMP_IOC_BEGIN == 1);
static_assert(PMUSAMP_REASON_END - PMUSAMP_REASON_BEGIN == 1);

static long regions_ioctl(struct file *file, unsigned int request, unsigned long name)
{
	unsigned int which = request - PMUSAMP_IOC_BEGIN;
	enum pmusamp_reason reason = PMUSAMP_REASON_BEGIN + which;
	struct marker marker;
	int err;

	if (which > 1)
		return -ENOTTY;
	make_marker(&marker, (const char __user *)name);
	err = mark(&marker, reason, FIRST);
	return unlikely(err == -EAGAIN) ? wait_and_mark(&marker, reason) : err;
}

static const struct file_operations regions_ops = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = regions_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = PMUSAMP_NAME "-regions",
	.fops = &regions_ops,
	.mode = 0666,
};

int pmusamp_regions_init(void)
{
	return misc_register(&device);
}

void pmusamp_regions_uninit(void)
{
	misc_deregister(&device);
}
