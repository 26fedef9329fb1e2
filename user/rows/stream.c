// SPDX-License-Identifier: GPL-2.0
#include "rows/stream.h"

#include "rows/entry.h"
#include "rows/level.h"

struct stream *stream_new(const struct capture_info *info, u32 cpu, size_t *held)
{
	struct stream *stream = g_new0(struct stream, 1);

	stream->info = info;
	stream->cpu = cpu;
	stream->sample_size = record_sample_size(info->nr_counters);
	stream->held = held;
	stream->callers = g_array_new(FALSE, FALSE, sizeof(u64));
	stream->regions = g_array_new(FALSE, FALSE, sizeof(struct region_record));
	return stream;
}

void stream_free(struct stream *stream)
{
	g_queue_clear_full(&stream->chunks, (GDestroyNotify)g_bytes_unref);
	g_array_unref(stream->callers);
	g_array_unref(stream->regions);
	g_free(stream->estimate);
	g_free(stream);
}

bool fail_damaged(GError **error, const char *how)
{
	return fail(error, ERROR_FAILED, "the trace is damaged: %s; copy or record it again", how);
}

static void open_chunk(struct stream *stream)
{
	GBytes *chunk = g_queue_peek_head(&stream->chunks);
	size_t size;

	stream->next = chunk ? g_bytes_get_data(chunk, &size) : NULL;
	stream->end = chunk ? stream->next + size : NULL;
}

void stream_append(struct stream *stream, const void *records, size_t size, u64 least_ns)
{
	g_queue_push_tail(&stream->chunks, g_bytes_new(records, size));
	*stream->held += size;
	if (!stream->next)
		open_chunk(stream);
	/* A row that is waiting is no earlier than that, or it would have been given. */
	if (!stream->head)
		stream->time_ns = MAX(stream->time_ns, least_ns);
}

static bool has_records(struct stream *stream)
{
	if (stream->next && stream->next == stream->end) {
		g_autoptr(GBytes) chunk = g_queue_pop_head(&stream->chunks);

		*stream->held -= g_bytes_get_size(chunk);
		open_chunk(stream);
	}
	return stream->next;
}

static size_t least_size(unsigned int type, unsigned int nr_counters)
{
	switch (type) {
	case PMUSAMP_RECORD_SAMPLE:
		return record_sample_size(nr_counters);
	case PMUSAMP_RECORD_ROW:
		return record_row_size(nr_counters);
	case PMUSAMP_RECORD_CLOCK:
		return sizeof(struct pmusamp_clock);
	case PMUSAMP_RECORD_CONTEXT:
		return sizeof(struct pmusamp_context);
	case PMUSAMP_RECORD_CGROUP:
		return sizeof(struct pmusamp_cgroup);
	case PMUSAMP_RECORD_MARKER:
		return sizeof(struct pmusamp_marker);
	case PMUSAMP_RECORD_ACCESS:
		return sizeof(struct pmusamp_access);
	case PMUSAMP_RECORD_TIMES:
		return record_times_size(nr_counters);
	default:
		return 0;
	}
}

static bool set_clock(struct stream *stream, const struct pmusamp_clock *clock, GError **error)
{
	if (clock->layout >= stream->info->nr_core_types)
		return fail_damaged(error, "a CPU is of a core type that is not described");
	stream->clock = *clock;
	return true;
}

static void set_cgroup(struct stream *stream, u64 id)
{
	stream->cgroup = id;
	stream->cgroup_path = NULL;
}

static bool set_context(struct stream *stream, const struct pmusamp_context *context,
			GError **error)
{
	if (!stream->clock.header.size)
		return fail_damaged(error, "a CPU's records do not start with a clock");
	/* Rows that follow on in ticks do so in time too, even across a new clock. */
	if (!stream->context.header.size || context->ticks != stream->context.ticks)
		stream->start_ns = clock_ns(&stream->clock, context->ticks);
	stream->context = *context;
	stream->carry = NULL;
	set_cgroup(stream, 0);
	return true;
}

static void set_callers(struct stream *stream, const struct pmusamp_callchain *chain)
{
	g_array_set_size(stream->callers, 0);
	g_array_append_vals(stream->callers, chain->ips,
			    (chain->header.size - sizeof(*chain)) / sizeof(u64));
}

static void set_marker(struct stream *stream, const struct pmusamp_marker *marker)
{
	size_t size = MIN(marker->header.size - sizeof(*marker), PMUSAMP_REGION_NAME_SIZE);

	memcpy(stream->marker, marker + 1, size);
	stream->marker[size] = '\0';
	stream->marker_kind = marker->header.info & PMUSAMP_MARKER_SHARED ? MARKER_SHARED : MARKER_PRIVATE;
}

static void add_region(struct stream *stream, const struct pmusamp_header *header)
{
	struct region_record record = {};

	memcpy(&record, header, MIN(header->size, sizeof(record) - 1));
	if (stream->info->regions)
		g_array_append_val(stream->regions, record);
}

static bool set_head(struct stream *stream, const struct pmusamp_header *header, u64 ticks,
		     GError **error)
{
	if (!stream->context.header.size)
		return fail_damaged(error, "a row belongs to no thread");
	stream_set_head(stream, header, ticks);
	stream->no_callers = !stream->callers->len;
	return true;
}

bool stream_walk(struct stream *stream, GError **error)
{
	if (stream->head && stream->callers->len)
		g_array_set_size(stream->callers, 0);
	stream->head = NULL;
	stream->no_callers = false;
	stream->bare = false;

	while (has_records(stream)) {
		const void *record = stream->next;
		const struct pmusamp_header *header = record;
		const struct pmusamp_sample *sample = record;
		const struct pmusamp_row *wide = record;
		size_t size = record_size(record, stream->end - stream->next);

		if (!size || size < least_size(header->type, stream->info->nr_counters))
			return fail_damaged(error, "a record has an impossible size");
		stream->next += size;

		switch (header->type) {
		case PMUSAMP_RECORD_SAMPLE:
			return set_head(stream, header, stream->context.ticks + sample->ticks, error);
		case PMUSAMP_RECORD_ROW:
			return set_head(stream, header, wide->ticks, error);
		case PMUSAMP_RECORD_CLOCK:
			if (!set_clock(stream, record, error))
				return false;
			break;
		case PMUSAMP_RECORD_CONTEXT:
			if (!set_context(stream, record, error))
				return false;
			break;
		case PMUSAMP_RECORD_CGROUP:
			set_cgroup(stream, ((const struct pmusamp_cgroup *)record)->id);
			break;
		case PMUSAMP_RECORD_MARKER:
			set_marker(stream, record);
			break;
		case PMUSAMP_RECORD_CALLCHAIN:
			set_callers(stream, record);
			break;
		case PMUSAMP_RECORD_ENTRY:
			stream->entry = entry_name(record);
			stream->last_entry = *(const struct pmusamp_entry *)record;
			break;
		case RECORD_REGION:
			add_region(stream, record);
			break;
		case PMUSAMP_RECORD_ACCESS:
			stream->access = *(const struct pmusamp_access *)record;
			break;
		case PMUSAMP_RECORD_TIMES:
			memcpy(stream->times, ((const struct pmusamp_times *)record)->times,
			       stream->info->nr_counters * sizeof(*stream->times));
			stream->has_times = true;
			break;
		}
	}
	return true;
}

/* Two at a time, as a sample is padded to an even number. */
static inline void take_counts(struct stream *stream, const u32 *counts, struct totals *raw)
{
	typedef u32 narrow_pair __attribute__((vector_size(8), aligned(4), may_alias));
	typedef u64 wide_pair __attribute__((vector_size(16), aligned(8), may_alias));

	for (size_t i = 0, nr_counters = stream->info->nr_counters; i < nr_counters; i += 2) {
		wide_pair pair = __builtin_convertvector(*(const narrow_pair *)&counts[i], wide_pair);

		*(wide_pair *)&raw->counts[i] = pair;
		*(wide_pair *)&stream->sums[i] += pair;
	}
}

static inline void take_sample(struct stream *stream, struct row *row, struct totals *raw, bool sampled)
{
	const struct pmusamp_sample *sample = (const void *)stream->head;

	row->ip = sample->ip;
	row->triggers = row->reason == PMUSAMP_REASON_PERIOD;
	row->interval = stream->context.interval;
	row->dropped = 0;
	if (sampled)
		stream->context.interval += stream->context.stride;

	raw->work[PMUSAMP_WORK_USER] = sampled && row->user;
	raw->work[PMUSAMP_WORK_KERNEL] = sampled && !row->user;
	raw->work[PMUSAMP_WORK_SWITCH] = !sampled;
	take_counts(stream, sample->counts, raw);
}

static void take_wide(struct stream *stream, struct row *row, struct totals *raw)
{
	const struct pmusamp_row *wide = (const void *)stream->head;

	row->ip = wide->ip;
	row->triggers = wide->triggers & (BIT(MIN(stream->info->nr_counters, 32)) - 1);
	row->interval = wide->interval;
	row->dropped = wide->dropped;
	memcpy(raw->work, wide->work, sizeof(raw->work));
	for (unsigned int i = 0; i < stream->info->nr_counters; i++) {
		raw->counts[i] = wide->counts[i];
		stream->sums[i] += wide->counts[i];
	}
	if (row->ip || raw->work[PMUSAMP_WORK_USER] || raw->work[PMUSAMP_WORK_KERNEL])
		return;
	/* The module ends a late row by itself. With perf, whatever came next ends it. */
	if (g_strcmp0(stream->info->source, "module") ? !raw->work[PMUSAMP_WORK_SWITCH] :
							row->reason == PMUSAMP_REASON_PERIOD)
		row->flags |= ROW_LATE;
}

static void take_access(struct stream *stream, struct row *row)
{
	row->addr = stream->access.addr;
	row->latency = stream->access.latency;
	row->level = stream->access.source ? level_name(stream->access.source) : NULL;
	stream->taken_access = stream->access;
	stream->access = (struct pmusamp_access){};
}

static __attribute__((noinline)) void take_any(struct stream *stream, struct row *row, struct totals *raw)
{
	unsigned int info = stream->head->info;

	row->flags = (info & PMUSAMP_INFO_THROTTLED ? ROW_THROTTLED : 0) |
		     (info & PMUSAMP_INFO_GUEST ? ROW_GUEST : 0);
	row->callers = (const u64 *)stream->callers->data;
	row->nr_callers = stream->callers->len;
	row->times = stream->has_times ? stream->times : NULL;
	stream->has_times = false;
	row->entry = g_steal_pointer(&stream->entry);
	if (stream->info->addresses)
		take_access(stream, row);

	if (stream->head->type == PMUSAMP_RECORD_SAMPLE)
		take_sample(stream, row, raw, row_is_sample(row));
	else
		take_wide(stream, row, raw);
	if (reason_is_marker(row->reason) && raw->work[PMUSAMP_WORK_SWITCH]) {
		raw->work[PMUSAMP_WORK_SWITCH]--;
		raw->markers[stream->marker_kind] = 1;
	}
}

void stream_take(struct stream *stream, struct row *row, struct totals *raw)
{
	unsigned int info = stream->head->info;

	row->time_ns = stream->time_ns;
	row->dur_ns = excess(stream->time_ns, stream->start_ns);
	stream->start_ns = stream->time_ns;
	row->cpu = stream->cpu;
	row->pid = stream->context.pid;
	row->tid = stream->context.tid;
	memcpy(row->comm, stream->context.comm, sizeof(stream->context.comm));
	row->user = info & PMUSAMP_INFO_USER;
	row->reason = info & PMUSAMP_INFO_REASON;
	memset(raw->markers, 0, sizeof(raw->markers));
	/* A flag makes it look like no sample. */
	if (!stream->bare || !reason_is_sample(info & ~PMUSAMP_INFO_USER) || stream->info->addresses) {
		take_any(stream, row, raw);
		return;
	}
	row->flags = 0;
	row->callers = NULL;
	row->nr_callers = 0;
	row->times = NULL;
	row->entry = NULL;
	take_sample(stream, row, raw, true);
}
