// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a compressed trace of rings that are always a quarter full, as fast as
 * it can. Prints the samples, the CPU seconds and the seconds elapsed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../unit/synth.h"
#include "trace/trace.h"
#include "util/output.h"

#define NR_RINGS	32
#define RING_SAMPLES	32768

struct rings {
	struct feed feed;
	GByteArray *records[NR_RINGS];
	unsigned int turn;
	u64 rounds_left;
};

static bool next(struct feed *feed, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct rings *rings = container_of(feed, struct rings, feed);
	u32 cpu = rings->turn++ % (NR_RINGS + 1);

	if (!rings->rounds_left) {
		*block = (struct block){ .type = BLOCK_END };
	} else if (cpu == NR_RINGS) {
		*block = (struct block){ .type = BLOCK_WATERMARK };
		rings->rounds_left--;
	} else {
		*block = (struct block){
			.type = BLOCK_RECORDS, .cpu = cpu, .more = cpu < NR_RINGS - 1,
			.data = rings->records[cpu]->data, .size = rings->records[cpu]->len,
		};
	}
	return true;
}

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	OWNED(synth) *synth = synth_busy((u64)NR_RINGS * RING_SAMPLES, NR_RINGS, 1);
	u64 rounds = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	struct rings rings = { { .info = synth->info, .next = next }, .rounds_left = rounds };
	OWNED(output) *output = rounds ? output_open(argv[2], NULL) : NULL;
	struct feed *made = synth_feed(synth);
	struct block block;
	double cpu, wall;

	if (!output) {
		fputs("usage: compress ROUNDS FILE\n", stderr);
		return 2;
	}
	for (unsigned int i = 0; i < NR_RINGS; i++)
		rings.records[i] = g_byte_array_new();
	while (made->next(made, &block, NULL) && block.type != BLOCK_END)
		if (block.type == BLOCK_RECORDS)
			g_byte_array_append(rings.records[block.cpu], block.data, block.size);

	cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
	wall = seconds(CLOCK_MONOTONIC);
	if (!trace_write(&rings.feed, output->fd, output->name, true, NULL) || !output_finish(output, false, NULL))
		return EXIT_FAILURE;
	printf("%" PRIu64 " %f %f\n", rounds * NR_RINGS * RING_SAMPLES, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu,
	       seconds(CLOCK_MONOTONIC) - wall);
	return EXIT_SUCCESS;
}
