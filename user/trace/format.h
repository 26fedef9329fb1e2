/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of a trace file, which Documentation/internals/formats.md specifies. */
#ifndef PMUSAMP_TRACE_FORMAT_H
#define PMUSAMP_TRACE_FORMAT_H

#include "trace/feed.h"

#define TRACE_MAGIC	"\x89PMUSAMP"
#define TRACE_VERSION	1

struct trace_header {
	char magic[8];
	u32 version;
	u32 reserved;
};

enum frame_type {
	FRAME_NONE,		/* the zeros that a crash can leave at the end of a file */
	FRAME_DESCRIPTION,
	FRAME_RECORDS,
	FRAME_SIDEBAND,
	FRAME_WATERMARK,
	FRAME_OUTCOME,
	FRAME_PACKED,
	FRAME_NAMES,
};

/* What stands before each block. */
struct frame {
	u32 type;
	u32 cpu;
	u64 size;		/* of what follows: a multiple of 8, at most MAX_BLOCK_SIZE */
};

/*
 * A packed block is this, then the records with each SAMPLE of @sample_size cut
 * down to its header, then the rest of those samples in planes: byte 4 of every
 * one, byte 5 of every one, and so on. Like bytes then lie together, which is
 * what lets zstd shrink noisy counts.
 */
struct packing {
	u32 nr_samples;
	u32 sample_size;
};

/* Packs the whole records among *@size bytes into as many at @packed, and sets *@size to that. */
struct packing trace_pack(const u8 *records, size_t *size, u32 sample_size, u8 *packed);

/* The reverse. False if @packed is not what trace_pack() makes. */
bool trace_unpack(struct packing packing, const u8 *packed, size_t size, u8 *records);

#endif
