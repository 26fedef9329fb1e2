// SPDX-License-Identifier: GPL-2.0
#include "perf/emit.h"

#include "record.h"

#define BLOCK_SIZE	(1 << 20)
#define MAX_CALLERS	((UINT16_MAX - sizeof(struct pmusamp_callchain)) / sizeof(u64))

const struct owner no_owner = { PMUSAMP_NO_ID, PMUSAMP_NO_ID };

struct chunk {
	u32 cpu;
	GByteArray *records;
};

/* One CPU's stream, in the state that its reader will be in. */
struct outlet {
	struct chunk *chunk;	/* being filled, or NULL */
	bool begun;
	u32 layout;
	struct pmusamp_context context;
};

struct emitter {
	const struct capture_info *info;
	struct outlet *outlets[MAX_CPUS + 1];	/* the last is NO_CPU's */
	GQueue chunks;
	struct chunk *given;
	bool sealed;
	u64 watermark;
	struct outcome sums;
};

struct emitter *emitter_new(const struct capture_info *info)
{
	struct emitter *emitter = g_new0(struct emitter, 1);

	emitter->info = info;
	return emitter;
}

static void chunk_free(void *data)
{
	struct chunk *chunk = data;

	g_byte_array_unref(chunk->records);
	g_free(chunk);
}

void emitter_free(struct emitter *emitter)
{
	for (unsigned int i = 0; i < G_N_ELEMENTS(emitter->outlets); i++)
		g_free(emitter->outlets[i]);
	g_queue_clear_full(&emitter->chunks, chunk_free);
	g_clear_pointer(&emitter->given, chunk_free);
	g_free(emitter);
}

static struct outlet *open_outlet(struct emitter *emitter, u32 cpu)
{
	struct outlet **slot = &emitter->outlets[MIN(cpu, MAX_CPUS)], *outlet;

	if (!*slot)
		*slot = g_new0(struct outlet, 1);
	outlet = *slot;
	if (!outlet->chunk || outlet->chunk->records->len >= BLOCK_SIZE) {
		outlet->chunk = g_new(struct chunk, 1);
		*outlet->chunk = (struct chunk){ cpu, g_byte_array_new() };
		g_queue_push_tail(&emitter->chunks, outlet->chunk);
	}
	return outlet;
}

/* A zeroed record, valid until the next. */
static void *append(struct outlet *outlet, u8 type, size_t size)
{
	GByteArray *records = outlet->chunk->records;
	struct pmusamp_header *header;

	g_byte_array_set_size(records, records->len + size);
	header = memset(records->data + records->len - size, 0, size);
	header->type = type;
	header->size = size;
	return header;
}

/* A tick is a nanosecond of CLOCK_MONOTONIC. */
static void put_clock(struct outlet *outlet, const struct emission *row)
{
	struct pmusamp_clock *clock;

	if (outlet->begun && outlet->layout == row->layout)
		return;
	clock = append(outlet, PMUSAMP_RECORD_CLOCK, sizeof(*clock));
	clock->layout = row->layout;
	clock->ticks = row->end_ns;
	clock->ns = row->end_ns;
	clock->mult = BIT(32);
	outlet->layout = row->layout;
	outlet->begun = true;
}

static void put_context(struct outlet *outlet, const struct emission *row, u64 start_ns)
{
	struct pmusamp_context context = {
		.header = { .type = PMUSAMP_RECORD_CONTEXT, .size = sizeof(context) },
		.stride = row->interval != 0,
		.ticks = start_ns,
		.interval = row->interval,
		.pid = row->owner->pid,
		.tid = row->owner->tid,
	};

	memcpy(context.comm, row->owner->comm, sizeof(context.comm));
	if (!memcmp(&context, &outlet->context, sizeof(context)))
		return;
	outlet->context = context;
	memcpy(append(outlet, PMUSAMP_RECORD_CONTEXT, sizeof(context)), &context, sizeof(context));
}

static void put_callers(struct outlet *outlet, const struct emission *row)
{
	size_t size = MIN(row->nr_callers, MAX_CALLERS) * sizeof(u64);
	struct pmusamp_callchain *chain;

	if (!size)
		return;
	chain = append(outlet, PMUSAMP_RECORD_CALLCHAIN, sizeof(*chain) + size);
	memcpy(chain->ips, row->callers, size);
}

static enum pmusamp_work work_of(const struct emission *row)
{
	if (!reason_is_sample(row->reason))
		return PMUSAMP_WORK_SWITCH;
	return row->flags & PMUSAMP_INFO_USER ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL;
}

static bool is_usual(const struct emission *row, unsigned int nr_counters, u64 length)
{
	u64 bits = length;

	for (unsigned int i = 0; i < nr_counters; i++)
		bits |= row->counts[i];
	return bits <= UINT32_MAX && !row->dropped &&
	       row->triggers == (row->reason == PMUSAMP_REASON_PERIOD);
}

static void put_row(struct outlet *outlet, const struct emission *row, unsigned int nr_counters,
		    u64 end_ns)
{
	u64 length = end_ns - outlet->context.ticks;
	struct pmusamp_sample *sample;
	struct pmusamp_row *wide;

	outlet->context.ticks = end_ns;
	if (is_usual(row, nr_counters, length)) {
		sample = append(outlet, PMUSAMP_RECORD_SAMPLE, record_sample_size(nr_counters));
		sample->header.info = row->reason | row->flags;
		sample->ticks = length;
		sample->ip = row->ip;
		for (unsigned int i = 0; i < nr_counters; i++)
			sample->counts[i] = row->counts[i];
		if (reason_is_sample(row->reason))
			outlet->context.interval += outlet->context.stride;
		return;
	}
	wide = append(outlet, PMUSAMP_RECORD_ROW, record_row_size(nr_counters));
	wide->header.info = row->reason | row->flags;
	wide->triggers = row->triggers;
	wide->ticks = end_ns;
	wide->ip = row->ip;
	wide->interval = row->interval;
	wide->dropped = row->dropped;
	wide->work[work_of(row)] = 1;
	memcpy(wide->counts, row->counts, nr_counters * sizeof(u64));
}

static void add_up(struct outcome *sums, const struct emission *row, unsigned int nr_counters)
{
	struct totals *totals = &sums->totals[row->layout];

	totals->work[work_of(row)]++;
	for (unsigned int i = 0; i < nr_counters; i++)
		totals->counts[i] += row->counts[i];
	sums->samples += reason_is_sample(row->reason) + row->dropped;
	sums->throttled += (row->flags & PMUSAMP_INFO_THROTTLED) && reason_is_sample(row->reason);
	sums->dropped += row->dropped;
}

void emitter_add(struct emitter *emitter, const struct emission *row)
{
	const struct capture_info *info = emitter->info;
	struct outlet *outlet = open_outlet(emitter, row->cpu);
	u64 earliest = MAX(MAX(emitter->watermark, outlet->context.ticks), info->epoch_ns);
	u64 end_ns = MAX(row->end_ns, earliest);

	put_clock(outlet, row);
	put_context(outlet, row, CLAMP(row->start_ns, info->epoch_ns, end_ns));
	put_callers(outlet, row);
	put_row(outlet, row, info->nr_counters, end_ns);
	add_up(&emitter->sums, row, info->nr_counters);
}

void emitter_seal(struct emitter *emitter, u64 watermark)
{
	emitter->watermark = MAX(emitter->watermark, watermark);
	emitter->sealed = true;
}

bool emitter_next(struct emitter *emitter, struct block *block)
{
	struct chunk *chunk;

	if (!emitter->sealed)
		return false;
	g_clear_pointer(&emitter->given, chunk_free);
	chunk = g_queue_pop_head(&emitter->chunks);
	if (!chunk) {
		*block = (struct block){ .type = BLOCK_WATERMARK, .ns = emitter->watermark };
		emitter->sealed = false;
		return true;
	}
	emitter->outlets[MIN(chunk->cpu, MAX_CPUS)]->chunk = NULL;
	emitter->given = chunk;
	*block = (struct block){
		.type = BLOCK_RECORDS,
		.cpu = chunk->cpu,
		.data = chunk->records->data,
		.size = chunk->records->len,
	};
	return true;
}

void emitter_finish(const struct emitter *emitter, struct outcome *outcome)
{
	outcome->samples = emitter->sums.samples;
	outcome->throttled = emitter->sums.throttled;
	outcome->dropped = emitter->sums.dropped;
	memcpy(outcome->totals, emitter->sums.totals, sizeof(outcome->totals));
}
