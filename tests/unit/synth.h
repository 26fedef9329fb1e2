/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Builds a capture record by record, and plays it as a feed. A CPU's first
 * record brings a clock with it on which a tick is a nanosecond, unless it is a
 * clock itself. The outcome's totals follow from the rows that are added.
 */
#ifndef PMUSAMP_SYNTH_H
#define PMUSAMP_SYNTH_H

#include "trace/feed.h"

#define SYNTH_EPOCH	NSEC_PER_SEC
#define COUNTS(...)	((const u64[MAX_EVENTS]){ __VA_ARGS__ })

/* The counters of synth_new(). Its columns are cycles_u, cycles_k, instructions_u and instructions_k. */
enum { SYNTH_CYCLES, SYNTH_CYCLES_U, SYNTH_INSTRUCTIONS_U, SYNTH_INSTRUCTIONS_K };

struct synth {
	struct feed feed;
	struct capture_info *info;
	struct outcome outcome;
	/* If set, it is called for more whenever all has been played. */
	void (*refill)(struct synth *synth);
	void *data;		/* for it; freed with the rest */

	GArray *blocks;
	unsigned int played;
	GHashTable *layouts;	/* by CPU */
};

/* The default events every 10,000 cycles, calibrated at no cost. */
struct synth *synth_new(void);
/* With no counters and no columns. */
struct synth *synth_new_bare(void);
void synth_free(struct synth *synth);
DEFINE_OWNED(synth)

/* @event is like "cycles" or "branches:u", which says its quantity and its rings. */
void synth_counter(struct synth *synth, const char *event, u64 period);
void synth_column(struct synth *synth, const char *event, int a, int sign, int b);

/* Any record, for a CPU's stream or for the sideband. */
void synth_record(struct synth *synth, u32 cpu, const void *record);
void synth_sideband(struct synth *synth, const void *record);

void synth_clock(struct synth *synth, u32 cpu, u32 layout, u64 ticks, u64 ns, u64 mult);
void synth_context(struct synth *synth, u32 cpu, u64 ticks, u32 pid, u32 tid, const char *comm,
		   u64 interval);
/* @info is a reason and PMUSAMP_INFO_*, and @ticks the row's length. */
void synth_sample(struct synth *synth, u32 cpu, u8 info, u32 ticks, u64 ip, const u64 *counts);
/* Fills in the type and the size of @row. */
void synth_row(struct synth *synth, u32 cpu, const struct pmusamp_row *row, const u64 *counts);
void synth_callers(struct synth *synth, u32 cpu, const u64 *ips, unsigned int count);
void synth_map(struct synth *synth, u32 pid, u64 start, u64 length, const char *path);
void synth_watermark(struct synth *synth, u64 ns);

/* The feed, from its start. It belongs to @synth. */
struct feed *synth_feed(struct synth *synth);

/* Writes it as a trace file; "-" is standard output. */
bool synth_write(struct synth *synth, const char *path, bool compressed, GError **error);

/* Busy CPUs with noisy counts, times and addresses, made as they are played. It plays once. */
struct synth *synth_busy(u64 nr_rows, unsigned int nr_cpus, u32 seed);

#endif
