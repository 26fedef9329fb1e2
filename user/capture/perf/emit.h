/* SPDX-License-Identifier: GPL-2.0 */
/* Writes rows as the records that the module would, and hands them out in rounds. */
#ifndef PMUSAMP_CAPTURE_PERF_EMIT_H
#define PMUSAMP_CAPTURE_PERF_EMIT_H

#include "trace/feed.h"

struct owner {
	u32 pid;
	u32 tid;
	char comm[16];
};

/* Of a row that holds several threads' work. */
extern const struct owner no_owner;

struct perf_row {
	u32 cpu;		/* or NO_CPU */
	u32 layout;
	const struct owner *owner;
	u64 start_ns;
	u64 end_ns;
	enum pmusamp_reason reason;
	u8 flags;		/* PMUSAMP_INFO_* */
	u32 triggers;
	u64 interval;
	u64 ip;
	u64 dropped;
	const u64 *callers;
	unsigned int nr_callers;
	const struct pmusamp_time *times;	/* by counter, or NULL */
	u64 counts[MAX_EVENTS];
};

struct emitter;

struct emitter *emitter_new(const struct capture_info *info);
void emitter_free(struct emitter *emitter);

/* A row that would end before the last watermark or its CPU's last row is moved up to it. */
void emitter_add(struct emitter *emitter, const struct perf_row *row);

/*
 * The short way to add a row of the first trigger that has the owner of its CPU's last row. It reads
 * only the CPU, start, end, flags, interval, address, callers and counts. The length and the counts
 * must fit 32 bits. If the row does not continue the last, it does nothing and returns false.
 */
bool emitter_add_next(struct emitter *emitter, const struct perf_row *row);

/* Ends a round. emitter_next() then gives its blocks, the watermark last, and then false. */
void emitter_seal(struct emitter *emitter, u64 watermark);
bool emitter_next(struct emitter *emitter, struct block *block);

/* Sets the totals, and the numbers of samples. */
void emitter_finish(const struct emitter *emitter, struct outcome *outcome);

#endif
