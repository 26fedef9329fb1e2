/* SPDX-License-Identifier: GPL-2.0 */
/* What code that writes records or walks over them has to know. */
#ifndef PMUSAMP_TRACE_RECORD_H
#define PMUSAMP_TRACE_RECORD_H

#include "util/base.h"

/*
 * These types are in traces alone. Both say which regions are open. The first gives the state at a
 * trace's start, from which its markers go on; the second stands in for markers that are left out.
 */
#define RECORD_OPEN_CALL	128
#define RECORD_REGION		129

/* In the sideband: a call of a region that began before the trace does. A thread's come outermost first. */
struct open_call_record {
	struct pmusamp_header header;
	u32 tid;
	u64 ignored;		/* begins inside it that were past the limit, and have yet to end */
	char name[PMUSAMP_REGION_NAME_SIZE];
};

/* The next row's thread has left all but its @depth outermost regions. Unless @name is empty, it has entered that. */
struct region_record {
	struct pmusamp_header header;	/* @info is 0, or 1 plus the kind of the marker that ended the thread's last row */
	u32 depth;
	char name[PMUSAMP_REGION_NAME_SIZE];	/* the record may end after its NUL, or before it if it is empty */
};

static inline u64 clock_ns(const struct pmusamp_clock *clock, u64 ticks)
{
	__int128 ns = clock->ns + ((__int128)(s64)(ticks - clock->ticks) * clock->mult >> 32);

	return CLAMP(ns, 0, INT64_MAX);
}

static inline bool reason_is_sample(enum pmusamp_reason reason)
{
	return reason == PMUSAMP_REASON_PERIOD || reason == PMUSAMP_REASON_TIMER;
}

static inline bool reason_is_marker(enum pmusamp_reason reason)
{
	return reason == PMUSAMP_REASON_BEGIN || reason == PMUSAMP_REASON_END;
}

/* Whether a thread's open regions end with such a row, markers or not. */
static inline bool reason_ends_regions(enum pmusamp_reason reason)
{
	return reason == PMUSAMP_REASON_EXIT || reason == PMUSAMP_REASON_EXEC;
}

/* The room for a text of this @length and its NUL, padded to a multiple of 8. */
static inline size_t record_text_size(size_t length)
{
	return length / 8 * 8 + 8;
}

static inline size_t record_sample_size(unsigned int nr_counters)
{
	return sizeof(struct pmusamp_sample) + (nr_counters + 1) / 2 * sizeof(u64);
}

static inline size_t record_row_size(unsigned int nr_counters)
{
	return sizeof(struct pmusamp_row) + nr_counters * sizeof(u64);
}

static inline size_t record_times_size(unsigned int nr_counters)
{
	return sizeof(struct pmusamp_times) + nr_counters * sizeof(struct pmusamp_time);
}

/* The time of a MAP, FORK, EXEC or EXIT record. */
static inline u64 sideband_ns(const struct pmusamp_header *record)
{
	if (record->type == PMUSAMP_RECORD_MAP)
		return ((const struct pmusamp_map *)record)->ns;
	return ((const struct pmusamp_process *)record)->ns;
}

/* Puts such a @record into a @queue of them that is sorted by time, after any of the same time. */
void sideband_enqueue(GQueue *queue, struct pmusamp_header *record);

/* Appends a record of the @size bytes at @header and then up to @longest bytes of @text, and sets its size. */
void record_put_with_text(GByteArray *out, struct pmusamp_header *header, size_t size, const char *text,
			  size_t longest);

void record_put_cgroup_path(GByteArray *out, u64 id, const char *path);

/* The size of the record at @data, or 0 if the @left bytes there do not hold a whole one. */
static inline size_t record_size(const void *data, size_t left)
{
	const struct pmusamp_header *header = data;

	return left >= 8 && header->size % 8 == 0 && header->size <= left ? header->size : 0;
}

/* How many of the first @size bytes at @data are whole records. */
static inline size_t records_whole(const void *data, size_t size)
{
	size_t whole = 0, next;

	while ((next = record_size((const u8 *)data + whole, size - whole)))
		whole += next;
	return whole;
}

#endif
