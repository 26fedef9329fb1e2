// SPDX-License-Identifier: GPL-2.0
#include "capture/module/rings.h"

#include <sys/mman.h>
#include <unistd.h>

#include "trace/record.h"
#include "trace/warnings.h"
#include "util/units.h"

/* A capture that only counts writes a row at each context switch, and little else. */
#define COUNTING_KB		512
#define COUNTING_LEAST_KB	64
#define COUNTING_ALL_KB		16384

struct ring {
	struct pmusamp_ring *shared;
	const u8 *shared_data;
	u32 cpu;
	u64 head;		/* as this round found it */
	u64 tail;		/* the end of what has been given out */
};

struct rings {
	size_t size;
	size_t length;		/* of a mapping */
	unsigned int count;
	unsigned int turn;	/* the ring that this round has come to */
	bool in_round;
	bool fell_behind;	/* so far that the module may have lengthened the period */
	u64 watermark;
	struct ring ring[];
};

u32 rings_size_kb(const struct request *request, unsigned int nr_cpus, u32 default_kb)
{
	/* A full ring leaves totals exact, but blurs whose they are. */
	u32 scale = request->by_thread ? 4 : 1, kb = COUNTING_KB;

	if (request->ring_kb || !request->count_only || request->regions)
		return MAX(request->ring_kb ?: default_kb, request->callchains ? PMUSAMP_MIN_CALLERS_RING_KB : 0);
	while (kb > COUNTING_LEAST_KB && kb * nr_cpus > COUNTING_ALL_KB)
		kb /= 2;
	return MIN(kb * scale, default_kb);
}

struct rings *rings_map(int device, const GArray *cpus, u32 ring_kb, GError **error)
{
	struct rings *rings = g_malloc0(sizeof(*rings) + cpus->len * sizeof(struct ring));
	size_t page = sysconf(_SC_PAGESIZE);

	rings->size = (size_t)ring_kb << 10;
	rings->length = page + rings->size;
	for (; rings->count < cpus->len; rings->count++) {
		u32 cpu = g_array_index(cpus, u32, rings->count);
		void *memory = mmap(NULL, rings->length, PROT_READ | PROT_WRITE, MAP_SHARED, device,
				    (off_t)(cpu * rings->length));

		if (memory == MAP_FAILED) {
			fail_errno(error, "cannot map the ring of CPU %u", cpu);
			rings_free(rings);
			return NULL;
		}
		rings->ring[rings->count] = (struct ring){ memory, (u8 *)memory + page, cpu };
	}
	return rings;
}

void rings_free(struct rings *rings)
{
	for (unsigned int i = 0; i < rings->count; i++)
		munmap(rings->ring[i].shared, rings->length);
	g_free(rings);
}

void rings_rewind(struct rings *rings)
{
	for (unsigned int i = 0; i < rings->count; i++)
		rings->ring[i].tail = __atomic_load_n(&rings->ring[i].shared->tail, __ATOMIC_RELAXED);
	rings->in_round = false;
	rings->fell_behind = false;
}

static void begin_round(struct rings *rings)
{
	/* A CPU that is stopped now can start no earlier than this. */
	rings->watermark = monotonic_ns();
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (struct ring *ring = rings->ring; ring < rings->ring + rings->count; ring++) {
		/* In this order: the head then covers all that the watermark speaks for. */
		u64 watermark = __atomic_load_n(&ring->shared->watermark, __ATOMIC_ACQUIRE);

		ring->head = __atomic_load_n(&ring->shared->head, __ATOMIC_ACQUIRE);
		rings->watermark = MIN(rings->watermark, watermark);
	}
	rings->turn = 0;
	rings->in_round = true;
}

/* Moves on to a ring that has records left for this round. */
static bool find_records(struct rings *rings)
{
	while (rings->turn < rings->count && rings->ring[rings->turn].head == rings->ring[rings->turn].tail)
		rings->turn++;
	return rings->turn < rings->count;
}

void rings_next(struct rings *rings, struct block *block)
{
	if (!rings->in_round)
		begin_round(rings);
	if (find_records(rings)) {
		struct ring *ring = &rings->ring[rings->turn];
		size_t offset = ring->tail & (rings->size - 1);
		size_t size = MIN(ring->head - ring->tail, rings->size - offset);

		if (size > MAX_BLOCK_SIZE)
			size = records_whole(ring->shared_data + offset, MAX_BLOCK_SIZE) ?: MAX_BLOCK_SIZE;
		ring->tail += size;
		*block = (struct block){
			.type = BLOCK_RECORDS, .cpu = ring->cpu,
			.data = ring->shared_data + offset, .size = size, .more = find_records(rings),
		};
		return;
	}
	for (struct ring *ring = rings->ring; ring < rings->ring + rings->count; ring++) {
		rings->fell_behind |= __atomic_load_n(&ring->shared->head, __ATOMIC_RELAXED) -
				      ring->shared->tail >= rings->size / 2;
		/* The round's blocks have been dealt with, so the module may write over them. */
		__atomic_store_n(&ring->shared->tail, ring->tail, __ATOMIC_RELEASE);
	}
	*block = (struct block){ .type = BLOCK_WATERMARK, .ns = rings->watermark };
	rings->in_round = false;
}

void rings_sum(const struct rings *rings, const struct monitor *monitor, struct outcome *outcome)
{
	for (const struct ring *ring = rings->ring; ring < rings->ring + rings->count; ring++) {
		const struct pmusamp_totals *part = &ring->shared->totals;
		struct totals *sum = &outcome->totals[ring->shared->layout % MAX_CORE_TYPES];
		u64 work[PMUSAMP_NR_WORK];

		outcome->samples += part->samples;
		outcome->throttled += part->throttled;
		outcome->dropped += part->dropped;
		outcome->missed += ring->shared->missed;
		outcome->late += ring->shared->late;
		outcome->callers_ns += ring->shared->callers_ns;
		outcome->counted_ns += ring->shared->counted_ns;
		for (unsigned int i = 0; i < PMUSAMP_NR_WORK; i++)
			sum->work[i] += work[i] = part->work[i] - (i == PMUSAMP_WORK_SWITCH ? ring->shared->markers : 0);
		sum->markers[MARKER_PRIVATE] += ring->shared->markers - ring->shared->shared_markers;
		sum->markers[MARKER_SHARED] += ring->shared->shared_markers;
		outcome->delayed_markers += ring->shared->delayed_markers;
		outcome->lost_markers += ring->shared->lost_markers;
		monitor_add_cpu(monitor, ring->cpu, work, ring->shared->counted_ns, outcome);
		for (unsigned int i = 0; i < PMUSAMP_MAX_COUNTERS; i++)
			sum->counts[i] += part->counts[i];
		if (ring->shared->software_gap_ns)
			warnings_add(outcome, g_strdup_printf(
				"CPU %u came online during the capture, and its faults, migrations and tracepoints were missed for up to %s",
				ring->cpu, format_duration(ring->shared->software_gap_ns).text));
	}
	if (rings->fell_behind && outcome->throttled)
		warnings_add(outcome, g_strdup("the output did not keep up with the samples, which lengthens the period; write to something faster, or raise the period"));
}
