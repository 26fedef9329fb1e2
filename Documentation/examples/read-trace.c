// SPDX-License-Identifier: GPL-2.0
/*
 * Prints each row of a trace made without -z, in the file's order: its CPU,
 * its thread, its end in nanoseconds and the raw count of the first counter.
 *
 *	cc -Iinclude/uapi -o read-trace read-trace.c && ./read-trace < pmusamp.data
 */
#include <linux/pmusamp.h>
#include <stdio.h>
#include <string.h>

#define MAX_CPUS	8192
#define BLOCK_RECORDS	2
#define BLOCK_PACKED	6

static struct stream {
	struct pmusamp_clock clock;
	struct pmusamp_context context;
} streams[MAX_CPUS + 1];

static void print_row(int cpu, const struct stream *s, __u64 count)
{
	__int128 since = (__s64)(s->context.ticks - s->clock.ticks);
	__u64 ns = s->clock.ns + (since * s->clock.mult >> 32);

	printf("%d %d %llu %llu\n", cpu, (int)s->context.tid, ns, count);
}

static void read_record(__u32 cpu, const void *record)
{
	struct stream *s = &streams[cpu < MAX_CPUS ? cpu : MAX_CPUS];
	const struct pmusamp_sample *sample = record;
	const struct pmusamp_row *row = record;

	switch (sample->header.type) {
	case PMUSAMP_RECORD_CLOCK:
		memcpy(&s->clock, record, sizeof(s->clock));
		break;
	case PMUSAMP_RECORD_CONTEXT:
		memcpy(&s->context, record, sizeof(s->context));
		break;
	case PMUSAMP_RECORD_SAMPLE:
		s->context.ticks += sample->ticks;
		print_row(cpu, s, sample->counts[0]);
		break;
	case PMUSAMP_RECORD_ROW:
		s->context.ticks = row->ticks;
		print_row(cpu, s, row->counts[0]);
		break;
	}
}

int main(void)
{
	static __u64 data[(16 << 20) / 8 + 16];		/* with slack after a short last record */
	struct { __u32 type, cpu; __u64 size; } block;

	if (!fread(data, 16, 1, stdin) || memcmp(data, "\x89PMUSAMP", 8) || (__u32)data[1] != 1) {
		fputs("read-trace: this is no uncompressed trace of version 1\n", stderr);
		return 1;
	}
	while (fread(&block, sizeof(block), 1, stdin) && block.size <= 16 << 20) {
		size_t size = fread(data, 1, block.size, stdin), at = 0;
		const struct pmusamp_header *header = (void *)data;

		if (block.type == BLOCK_PACKED) {
			fputs("read-trace: this trace has packed blocks; record without -z\n", stderr);
			return 1;
		}
		while (block.type == BLOCK_RECORDS && header->size >= 8 && at + header->size <= size) {
			read_record(block.cpu, header);
			at += header->size;
			header = (void *)&data[at / 8];
		}
	}
	return 0;
}
