// SPDX-License-Identifier: GPL-2.0
#include "synth.h"

#include "trace/record.h"
#include "trace/trace.h"
#include "util/output.h"

struct stored {
	struct block block;
	GByteArray *bytes;
};

static void stored_clear(void *stored)
{
	g_byte_array_unref(((struct stored *)stored)->bytes);
}

static bool synth_next(struct feed *feed, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct synth *synth = container_of(feed, struct synth, feed);
	const struct stored *stored;

	if (synth->played == synth->blocks->len && synth->refill) {
		g_array_set_size(synth->blocks, 0);
		synth->played = 0;
		synth->refill(synth);
	}
	if (synth->played == synth->blocks->len) {
		feed->outcome = &synth->outcome;
		*block = (struct block){ .type = BLOCK_END };
		return true;
	}
	stored = &g_array_index(synth->blocks, struct stored, synth->played++);
	*block = stored->block;
	block->data = stored->bytes->data;
	block->size = stored->bytes->len;
	return true;
}

struct synth *synth_new_bare(void)
{
	struct synth *synth = g_new0(struct synth, 1);

	synth->info = g_new(struct capture_info, 1);
	*synth->info = (struct capture_info){
		.release = g_strdup("0"),
		.host = g_strdup("synthetic"),
		.kernel = g_strdup("none"),
		.arch = g_strdup("x86_64"),
		.source = g_strdup("module"),
		.calibrated = true,
		.epoch_ns = SYNTH_EPOCH,
		.nr_cpus = 1,
		.nr_core_types = 1,
		.core_types[0].name = g_strdup("cpu"),
	};
	synth->outcome.end_ns = SYNTH_EPOCH;
	synth->feed = (struct feed){ .info = synth->info, .next = synth_next };
	synth->blocks = g_array_new(FALSE, FALSE, sizeof(struct stored));
	g_array_set_clear_func(synth->blocks, stored_clear);
	synth->layouts = g_hash_table_new(NULL, NULL);
	return synth;
}

struct synth *synth_new(void)
{
	struct synth *synth = synth_new_bare();

	synth_counter(synth, "cycles", 10000);
	synth_counter(synth, "cycles:u", 0);
	synth_counter(synth, "instructions:u", 0);
	synth_counter(synth, "instructions:k", 0);
	synth_column(synth, "cycles:u", SYNTH_CYCLES_U, 0, 0);
	synth_column(synth, "cycles:k", SYNTH_CYCLES, -1, SYNTH_CYCLES_U);
	synth_column(synth, "instructions:u", SYNTH_INSTRUCTIONS_U, 0, 0);
	synth_column(synth, "instructions:k", SYNTH_INSTRUCTIONS_K, 0, 0);
	return synth;
}

void synth_free(struct synth *synth)
{
	capture_info_free(synth->info);
	g_array_unref(synth->blocks);
	g_hash_table_unref(synth->layouts);
	g_free(synth->data);
	g_free(synth);
}

static enum quantity quantity_of(const char *event)
{
	return g_str_has_prefix(event, "cycles") ? QUANTITY_CYCLES :
	       g_str_has_prefix(event, "instructions") ? QUANTITY_INSTRUCTIONS : QUANTITY_OTHER;
}

static unsigned int modes_of(const char *event)
{
	return g_str_has_suffix(event, ":u") ? PMUSAMP_RING_USER :
	       g_str_has_suffix(event, ":k") ? PMUSAMP_RING_KERNEL : PMUSAMP_RING_BOTH;
}

void synth_counter(struct synth *synth, const char *event, u64 period)
{
	synth->info->counters[synth->info->nr_counters++] = (struct counter_info){
		g_strdup(event), quantity_of(event), modes_of(event), period,
	};
}

void synth_column(struct synth *synth, const char *event, int a, int sign, int b)
{
	synth->info->columns[synth->info->nr_columns++] = (struct column_info){
		.event = g_strdup(event),
		.name = g_strdelimit(g_strdup(event), ":-", '_'),
		.base = g_strndup(event, strcspn(event, ":")),
		.quantity = quantity_of(event),
		.modes = modes_of(event),
		.a = a,
		.b = b,
		.sign = sign,
	};
}

static void store(struct synth *synth, struct block block, const struct pmusamp_header *record)
{
	GArray *blocks = synth->blocks;
	struct stored *last = blocks->len ? &g_array_index(blocks, struct stored, blocks->len - 1) : NULL;

	if (!last || !record || last->block.type != block.type || last->block.cpu != block.cpu ||
	    last->bytes->len > MAX_BLOCK_SIZE / 2) {
		g_array_append_val(blocks, ((struct stored){ block, g_byte_array_new() }));
		last = &g_array_index(blocks, struct stored, blocks->len - 1);
	}
	if (record)
		g_byte_array_append(last->bytes, (const u8 *)record, record->size);
}

void synth_record(struct synth *synth, u32 cpu, const void *record)
{
	if (!g_hash_table_contains(synth->layouts, GUINT_TO_POINTER(cpu)))
		synth_clock(synth, cpu, 0, 0, 0, BIT(32));
	store(synth, (struct block){ BLOCK_RECORDS, cpu }, record);
}

void synth_sideband(struct synth *synth, const void *record)
{
	store(synth, (struct block){ BLOCK_SIDEBAND }, record);
}

void synth_watermark(struct synth *synth, u64 ns)
{
	store(synth, (struct block){ BLOCK_WATERMARK, .ns = ns }, NULL);
	synth->outcome.end_ns = MAX(synth->outcome.end_ns, ns);
}

void synth_clock(struct synth *synth, u32 cpu, u32 layout, u64 ticks, u64 ns, u64 mult)
{
	struct pmusamp_clock clock = { { PMUSAMP_RECORD_CLOCK, 0, sizeof(clock) }, layout, ticks, ns, mult };

	g_hash_table_insert(synth->layouts, GUINT_TO_POINTER(cpu), GUINT_TO_POINTER(layout));
	synth_record(synth, cpu, &clock);
}

void synth_context(struct synth *synth, u32 cpu, u64 ticks, u32 pid, u32 tid, const char *comm,
		   u64 interval)
{
	struct pmusamp_context context = {
		{ PMUSAMP_RECORD_CONTEXT, 0, sizeof(context) }, interval != 0, ticks, interval, pid, tid,
	};

	memcpy(context.comm, comm, strnlen(comm, sizeof(context.comm)));
	synth_record(synth, cpu, &context);
}

static bool is_sampled(u8 info)
{
	return (info & PMUSAMP_INFO_REASON) <= PMUSAMP_REASON_TIMER;
}

static struct totals *add_to_totals(struct synth *synth, u32 cpu, u8 info, const u64 *counts)
{
	size_t layout = GPOINTER_TO_SIZE(g_hash_table_lookup(synth->layouts, GUINT_TO_POINTER(cpu)));
	struct totals *totals = &synth->outcome.totals[layout % MAX_CORE_TYPES];

	synth->outcome.samples += is_sampled(info);
	synth->outcome.throttled += !!(info & PMUSAMP_INFO_THROTTLED);
	for (unsigned int i = 0; i < synth->info->nr_counters; i++)
		totals->counts[i] += counts[i];
	return totals;
}

void synth_sample(struct synth *synth, u32 cpu, u8 info, u32 ticks, u64 ip, const u64 *counts)
{
	size_t size = record_sample_size(synth->info->nr_counters);
	struct pmusamp_sample *sample = memset(g_alloca(size), 0, size);

	*sample = (struct pmusamp_sample){ { PMUSAMP_RECORD_SAMPLE, info, size }, ticks, ip };
	for (unsigned int i = 0; i < synth->info->nr_counters; i++)
		sample->counts[i] = counts[i];
	synth_record(synth, cpu, sample);
	add_to_totals(synth, cpu, info, counts)->work[!is_sampled(info) ? PMUSAMP_WORK_SWITCH :
			info & PMUSAMP_INFO_USER ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL]++;
}

void synth_row(struct synth *synth, u32 cpu, const struct pmusamp_row *row, const u64 *counts)
{
	size_t size = record_row_size(synth->info->nr_counters);
	struct pmusamp_row *whole = g_alloca(size);
	struct totals *totals;

	*whole = *row;
	whole->header.type = PMUSAMP_RECORD_ROW;
	whole->header.size = size;
	memcpy(whole->counts, counts, size - sizeof(*row));
	synth_record(synth, cpu, whole);
	totals = add_to_totals(synth, cpu, row->header.info, counts);
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		totals->work[w] += row->work[w];
	synth->outcome.dropped += row->dropped;
}

void synth_callers(struct synth *synth, u32 cpu, const u64 *ips, unsigned int count)
{
	size_t size = sizeof(struct pmusamp_callchain) + count * sizeof(*ips);
	g_autofree struct pmusamp_callchain *chain = g_malloc0(size);

	chain->header = (struct pmusamp_header){ PMUSAMP_RECORD_CALLCHAIN, 0, size };
	memcpy(chain->ips, ips, count * sizeof(*ips));
	synth_record(synth, cpu, chain);
}

void synth_map(struct synth *synth, u32 pid, u64 start, u64 length, const char *path)
{
	size_t size = sizeof(struct pmusamp_map) + (strlen(path) + 8) / 8 * 8;
	g_autofree struct pmusamp_map *map = g_malloc0(size);

	*map = (struct pmusamp_map){ { PMUSAMP_RECORD_MAP, 0, size }, pid, 0, start, length };
	memcpy(map->path, path, strlen(path) + 1);
	synth_sideband(synth, map);
}

struct feed *synth_feed(struct synth *synth)
{
	synth->played = 0;
	synth->feed.outcome = NULL;
	return &synth->feed;
}

bool synth_write(struct synth *synth, const char *path, bool compressed, GError **error)
{
	OWNED(output) *output = output_open(path, error);

	return output && trace_write(synth_feed(synth), output->fd, output->name, compressed, error) &&
	       output_finish(output, false, error);
}
