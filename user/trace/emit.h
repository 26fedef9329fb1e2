/* SPDX-License-Identifier: GPL-2.0 */
/* Writes rows as the records that the module would, and hands them out in rounds. */
#ifndef PMUSAMP_TRACE_EMIT_H
#define PMUSAMP_TRACE_EMIT_H

#include "trace/feed.h"
#include "trace/record.h"

struct owner {
	u32 pid;
	u32 tid;
	char comm[16];
};

/* Of a row that holds several threads' work. */
extern const struct owner no_owner;

struct source_row {
	u32 cpu;		/* or NO_CPU */
	u32 layout;
	const struct owner *owner;
	u64 cgroup;		/* its id, or 0 if it is not known */
	u64 start_ns;
	u64 end_ns;
	enum pmusamp_reason reason;
	u8 flags;		/* PMUSAMP_INFO_* */
	bool late;		/* its period ended with no interrupt, so its record has no work */
	u32 triggers;
	u64 interval;
	u64 ip;
	u64 dropped;
	const u64 *callers;
	unsigned int nr_callers;
	const char *marker;	/* with the reason BEGIN or END: as in its record */
	const struct pmusamp_access *access;	/* or NULL */
	const struct pmusamp_time *times;	/* by counter, or NULL */
	/* In a copy of a row, its own work and markers. With NULL, they follow from @reason. */
	const struct totals *work;
	const GByteArray *extra;	/* further records to go before it, or NULL */
	u64 counts[MAX_EVENTS];
};

struct emitter;

struct emitter *emitter_new(const struct capture_info *info);
void emitter_free(struct emitter *emitter);

/* A row that would end before the last watermark or its CPU's last row is moved up to it. */
void emitter_add(struct emitter *emitter, const struct source_row *row);

/* A record that belongs to no CPU's stream. */
void emitter_add_sideband(struct emitter *emitter, const struct pmusamp_header *record);

/*
 * The short way to add rows of the first trigger that have the owner of their CPU's last row, and
 * whose lengths and counts fit 32 bits. The caller writes them itself, with the two functions below.
 */
struct emitter_run {
	u32 cpu;
	void *next;		/* where the next record goes */
	u64 nr_samples, nr_user;
};

/* Of the first row of a run. */
struct emitter_start {
	u32 cpu;
	u64 start_ns, end_ns, interval;
};

/* Makes room for @size bytes, or returns false if the row does not continue the last. */
bool emitter_begin_run(struct emitter *emitter, const struct emitter_start *first, size_t size,
		       struct emitter_run *run);
/* @sum has the run's end and its counts. A run that is not ended adds nothing. */
void emitter_end_run(struct emitter *emitter, const struct emitter_run *run, const struct source_row *sum);

/* Completes a record that has its @count callers in place, and returns where their sample goes. */
static inline struct pmusamp_sample *emit_callers(struct pmusamp_callchain *chain, unsigned int count)
{
	size_t size = count ? sizeof(*chain) + count * sizeof(u64) : 0;

	chain->header = (struct pmusamp_header){ .type = PMUSAMP_RECORD_CALLCHAIN, .size = size };
	chain->reserved = 0;
	return (void *)((u8 *)chain + size);
}

/* Completes a record that has its counts in place. */
static inline void emit_sample(struct emitter_run *run, struct pmusamp_sample *sample, size_t nr_counters,
			       bool user, u32 length, u64 ip)
{
	size_t size = record_sample_size(nr_counters);

	sample->header = (struct pmusamp_header){
		PMUSAMP_RECORD_SAMPLE, PMUSAMP_REASON_PERIOD | (user ? PMUSAMP_INFO_USER : 0), size
	};
	sample->ticks = length;
	sample->ip = ip;
	/* The padding, or else the room beyond. */
	sample->counts[nr_counters] = 0;
	run->next = (u8 *)sample + size;
	run->nr_samples++;
	run->nr_user += user;
}

/* Ends a round. emitter_next() then gives its blocks, the watermark last, and then false. */
void emitter_seal(struct emitter *emitter, u64 watermark);
bool emitter_next(struct emitter *emitter, struct block *block);

/* Sets the totals, and the numbers of samples. */
void emitter_finish(const struct emitter *emitter, struct outcome *outcome);

#endif
