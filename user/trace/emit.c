// SPDX-License-Identifier: GPL-2.0
#include "trace/emit.h"

#define BLOCK_SIZE	(1 << 20)
#define FIRST_ROOM	4096
#define MAX_CALLERS	((UINT16_MAX - sizeof(struct pmusamp_callchain)) / sizeof(u64))

const struct owner no_owner = { PMUSAMP_NO_ID, PMUSAMP_NO_ID };

struct chunk {
	struct cpu_stream *stream;
	u32 cpu;
	size_t size;		/* of the records so far */
	size_t room;
	u8 *records;
};

/* One CPU's stream, in the state that its reader will be in. */
struct cpu_stream {
	struct chunk *chunk;	/* being filled, or NULL */
	bool begun;
	u32 layout;
	struct pmusamp_context context;
	u64 cgroup;
};

struct emitter {
	const struct capture_info *info;
	struct cpu_stream *streams[MAX_CPUS + 1];	/* the last is NO_CPU's */
	struct cpu_stream sideband;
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

	g_free(chunk->records);
	g_free(chunk);
}

void emitter_free(struct emitter *emitter)
{
	for (unsigned int i = 0; i < G_N_ELEMENTS(emitter->streams); i++)
		g_free(emitter->streams[i]);
	g_queue_clear_full(&emitter->chunks, chunk_free);
	g_clear_pointer(&emitter->given, chunk_free);
	g_free(emitter);
}

static void open_chunk(struct emitter *emitter, struct cpu_stream *stream, u32 cpu)
{
	if (stream->chunk && stream->chunk->size < BLOCK_SIZE)
		return;
	stream->chunk = g_new(struct chunk, 1);
	*stream->chunk = (struct chunk){ stream, cpu };
	g_queue_push_tail(&emitter->chunks, stream->chunk);
}

static struct cpu_stream *open_stream(struct emitter *emitter, u32 cpu)
{
	struct cpu_stream **slot = &emitter->streams[MIN(cpu, MAX_CPUS)];

	if (!*slot)
		*slot = g_new0(struct cpu_stream, 1);
	open_chunk(emitter, *slot, cpu);
	return *slot;
}

/* Room for a record, valid until the next. */
static inline void *append(struct cpu_stream *stream, size_t size)
{
	struct chunk *chunk = stream->chunk;

	if (chunk->size + size > chunk->room) {
		/* Pages that are never written cost nothing, unlike a copy at each doubling. */
		chunk->room = chunk->size + size + (chunk->room ? BLOCK_SIZE : FIRST_ROOM);
		chunk->records = g_realloc(chunk->records, chunk->room);
	}
	chunk->size += size;
	return chunk->records + chunk->size - size;
}

static void *append_zeroed(struct cpu_stream *stream, u8 type, size_t size)
{
	struct pmusamp_header *header = memset(append(stream, size), 0, size);

	header->type = type;
	header->size = size;
	return header;
}

/* A tick is a nanosecond of CLOCK_MONOTONIC. */
static void put_clock(struct cpu_stream *stream, const struct source_row *row)
{
	struct pmusamp_clock *clock;

	if (stream->begun && stream->layout == row->layout)
		return;
	clock = append_zeroed(stream, PMUSAMP_RECORD_CLOCK, sizeof(*clock));
	clock->layout = row->layout;
	clock->ticks = row->end_ns;
	clock->ns = row->end_ns;
	clock->mult = BIT(32);
	stream->layout = row->layout;
	stream->begun = true;
}

static void put_context(struct cpu_stream *stream, const struct source_row *row, u64 start_ns)
{
	struct pmusamp_context *context = &stream->context;
	const struct owner *owner = row->owner;

	if (context->header.size && context->ticks == start_ns && context->interval == row->interval &&
	    context->pid == owner->pid && context->tid == owner->tid && stream->cgroup == row->cgroup &&
	    !memcmp(context->comm, owner->comm, sizeof(context->comm)))
		return;
	*context = (struct pmusamp_context){
		.header = { .type = PMUSAMP_RECORD_CONTEXT, .size = sizeof(*context) },
		.stride = row->interval != 0,
		.ticks = start_ns,
		.interval = row->interval,
		.pid = owner->pid,
		.tid = owner->tid,
	};
	memcpy(context->comm, owner->comm, sizeof(context->comm));
	memcpy(append(stream, sizeof(*context)), context, sizeof(*context));
	stream->cgroup = row->cgroup;
	if (row->cgroup) {
		struct pmusamp_cgroup *cgroup = append_zeroed(stream, PMUSAMP_RECORD_CGROUP, sizeof(*cgroup));

		cgroup->id = row->cgroup;
	}
}

static void put_callers(struct cpu_stream *stream, const struct source_row *row)
{
	size_t size = MIN(row->nr_callers, MAX_CALLERS) * sizeof(u64);
	struct pmusamp_callchain *chain = append(stream, sizeof(*chain) + size);

	*chain = (struct pmusamp_callchain){
		.header = { .type = PMUSAMP_RECORD_CALLCHAIN, .size = sizeof(*chain) + size },
	};
	memcpy(chain->ips, row->callers, size);
}

static void put_marker(struct cpu_stream *stream, const struct source_row *row)
{
	size_t length = strnlen(row->marker, PMUSAMP_REGION_NAME_SIZE);
	size_t room = MIN(record_text_size(length), PMUSAMP_REGION_NAME_SIZE);
	struct pmusamp_marker *marker = append_zeroed(stream, PMUSAMP_RECORD_MARKER, sizeof(*marker) + room);

	if (row->work && row->work->markers[MARKER_SHARED])
		marker->header.info = PMUSAMP_MARKER_SHARED;
	memcpy(marker + 1, row->marker, length);
}

static void put_times(struct cpu_stream *stream, const struct source_row *row, size_t nr_counters)
{
	struct pmusamp_times *record = append_zeroed(stream, PMUSAMP_RECORD_TIMES,
						     record_times_size(nr_counters));

	memcpy(record->times, row->times, nr_counters * sizeof(*row->times));
}

static enum pmusamp_work work_of(const struct source_row *row)
{
	if (!reason_is_sample(row->reason))
		return PMUSAMP_WORK_SWITCH;
	return row->flags & PMUSAMP_INFO_USER ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL;
}

/* How much of a kind of work @row's record has. There, a marker passes for a switch. */
static u64 work_in(const struct source_row *row, enum pmusamp_work work)
{
	if (!row->work)
		return work == work_of(row) && !row->late;
	return row->work->work[work] + (work == PMUSAMP_WORK_SWITCH ? totals_markers(row->work) : 0);
}

static bool has_usual_work(const struct source_row *row)
{
	for (enum pmusamp_work work = 0; row->work && work < PMUSAMP_NR_WORK; work++)
		if (work_in(row, work) != (work == work_of(row)))
			return false;
	return !row->late;
}

static void add_work(struct totals *totals, const struct source_row *row)
{
	if (row->work) {
		for (int w = 0; w < PMUSAMP_NR_WORK; w++)
			totals->work[w] += row->work->work[w];
		for (int k = 0; k < NR_MARKER_KINDS; k++)
			totals->markers[k] += row->work->markers[k];
	} else if (reason_is_marker(row->reason)) {
		totals->markers[MARKER_PRIVATE]++;
	} else {
		totals->work[work_of(row)]++;
	}
}

/* Writes the short record, unless the row does not fit one. Either way, it adds to @totals. */
static bool put_sample(struct cpu_stream *stream, const struct source_row *row, size_t nr_counters,
		       u64 length, struct totals *totals)
{
	size_t size = record_sample_size(nr_counters);
	struct pmusamp_sample *sample = append(stream, size);
	u64 bits = length;

	/* The padding, if there is any. */
	((u32 *)sample)[size / sizeof(u32) - 1] = 0;
	for (size_t i = 0; i < nr_counters; i++) {
		u64 count = row->counts[i];

		sample->counts[i] = count;
		totals->counts[i] += count;
		bits |= count;
	}
	if (bits > UINT32_MAX || row->dropped || !has_usual_work(row) ||
	    row->triggers != (row->reason == PMUSAMP_REASON_PERIOD)) {
		stream->chunk->size -= size;
		return false;
	}
	sample->header = (struct pmusamp_header){ PMUSAMP_RECORD_SAMPLE, row->reason | row->flags, size };
	sample->ticks = length;
	sample->ip = row->ip;
	if (reason_is_sample(row->reason))
		stream->context.interval += stream->context.stride;
	return true;
}

static void put_wide_row(struct cpu_stream *stream, const struct source_row *row, size_t nr_counters,
			 u64 end_ns)
{
	struct pmusamp_row *wide = append_zeroed(stream, PMUSAMP_RECORD_ROW, record_row_size(nr_counters));

	wide->header.info = row->reason | row->flags;
	wide->triggers = row->triggers;
	wide->ticks = end_ns;
	wide->ip = row->ip;
	wide->interval = row->interval;
	wide->dropped = row->dropped;
	for (enum pmusamp_work work = 0; work < PMUSAMP_NR_WORK; work++)
		wide->work[work] = work_in(row, work);
	memcpy(wide->counts, row->counts, nr_counters * sizeof(u64));
}

void emitter_add(struct emitter *emitter, const struct source_row *row)
{
	const struct capture_info *info = emitter->info;
	struct outcome *sums = &emitter->sums;
	struct totals *totals = &sums->totals[row->layout];
	struct cpu_stream *stream = open_stream(emitter, row->cpu);
	u64 epoch_ns = row->work ? 0 : info->epoch_ns;
	u64 earliest = MAX(MAX(emitter->watermark, stream->context.ticks), epoch_ns);
	u64 end_ns = MAX(row->end_ns, earliest);

	put_clock(stream, row);
	put_context(stream, row, CLAMP(row->start_ns, epoch_ns, end_ns));
	if (row->nr_callers)
		put_callers(stream, row);
	if (reason_is_marker(row->reason))
		put_marker(stream, row);
	if (row->access)
		memcpy(append(stream, sizeof(*row->access)), row->access, sizeof(*row->access));
	if (row->times)
		put_times(stream, row, info->nr_counters);
	if (row->extra && row->extra->len)
		memcpy(append(stream, row->extra->len), row->extra->data, row->extra->len);
	if (!put_sample(stream, row, info->nr_counters, end_ns - stream->context.ticks, totals)) {
		put_wide_row(stream, row, info->nr_counters, end_ns);
		sums->dropped += row->dropped;
	}
	stream->context.ticks = end_ns;
	add_work(totals, row);
	if (row->flags & PMUSAMP_INFO_THROTTLED)
		sums->throttled += reason_is_sample(row->reason);
}

void emitter_add_sideband(struct emitter *emitter, const struct pmusamp_header *record)
{
	open_chunk(emitter, &emitter->sideband, NO_CPU);
	memcpy(append(&emitter->sideband, record->size), record, record->size);
}

bool emitter_begin_run(struct emitter *emitter, const struct emitter_start *first, size_t size,
		       struct emitter_run *run)
{
	struct cpu_stream *stream = emitter->streams[first->cpu];

	if (!stream->chunk || stream->chunk->size >= BLOCK_SIZE || first->end_ns < emitter->watermark ||
	    first->start_ns != stream->context.ticks || first->interval != stream->context.interval)
		return false;
	*run = (struct emitter_run){ .cpu = first->cpu, .next = append(stream, size) };
	stream->chunk->size -= size;
	return true;
}

void emitter_end_run(struct emitter *emitter, const struct emitter_run *run, const struct source_row *sum)
{
	struct cpu_stream *stream = emitter->streams[run->cpu];
	struct totals *totals = &emitter->sums.totals[stream->layout];

	stream->chunk->size = (u8 *)run->next - stream->chunk->records;
	stream->context.ticks = sum->end_ns;
	stream->context.interval += run->nr_samples;
	for (size_t i = 0; i < emitter->info->nr_counters; i++)
		totals->counts[i] += sum->counts[i];
	totals->work[PMUSAMP_WORK_USER] += run->nr_user;
	totals->work[PMUSAMP_WORK_KERNEL] += run->nr_samples - run->nr_user;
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
	chunk->stream->chunk = NULL;
	emitter->given = chunk;
	*block = (struct block){
		.type = chunk->stream == &emitter->sideband ? BLOCK_SIDEBAND : BLOCK_RECORDS,
		.cpu = chunk->cpu,
		.data = chunk->records,
		.size = chunk->size,
	};
	return true;
}

void emitter_finish(const struct emitter *emitter, struct outcome *outcome)
{
	outcome->samples = emitter->sums.dropped;
	for (unsigned int i = 0; i < MAX_CORE_TYPES; i++)
		outcome->samples += emitter->sums.totals[i].work[PMUSAMP_WORK_USER] +
				    emitter->sums.totals[i].work[PMUSAMP_WORK_KERNEL];
	outcome->throttled = emitter->sums.throttled;
	outcome->dropped = emitter->sums.dropped;
	memcpy(outcome->totals, emitter->sums.totals, sizeof(outcome->totals));
}
