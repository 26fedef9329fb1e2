/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frame of a perf.data file: its header, its events, and the sections that describe
 * the machine. An output that cannot be rewound gets the variant that perf reads from pipes.
 */
#ifndef PMUSAMP_VIEWS_PERF_FILE_H
#define PMUSAMP_VIEWS_PERF_FILE_H

#include "events/perf-abi.h"
#include "symbols/build-id.h"
#include "trace/info.h"
#include "util/output.h"

/* When and where a record was made. All records end in this, and samples hold it. */
struct origin {
	u32 pid;
	u32 tid;
	u64 ns;
	u32 cpu;
};

struct perf_sample {
	struct origin origin;
	bool kernel;		/* @ip is the kernel's */
	u64 ip;
	const GArray *chain;	/* of u64, as perf has them; used if the capture has call chains */
	struct pmusamp_access access;	/* likewise, if it has data addresses */
};

struct perf_file;

/* Each of @info's columns that was counted becomes an event. */
struct perf_file *perf_file_new(const struct capture_info *info, struct output *output);
void perf_file_free(struct perf_file *file);

/* Records come in the order in which perf is to apply them, and their times never fall. */
void perf_file_sample(struct perf_file *file, const struct perf_sample *sample, unsigned int column, u64 count);

/* A record of the kernel's, whose fields are @size bytes at @fields and then any @text. */
void perf_file_record(struct perf_file *file, struct perf_event_header header, const struct origin *origin,
		      const void *fields, size_t size, const char *text);

void perf_file_lost(struct perf_file *file, const struct origin *origin, u64 count);

/* For the table that 'perf buildid-list' shows. It has one id for each @path. */
void perf_file_build_id(struct perf_file *file, const char *path, bool kernel, const struct build_id *id);

/* Writes out the records so far, if there are many or @now is set. */
bool perf_file_flush(struct perf_file *file, bool now, GError **error);
bool perf_file_finish(struct perf_file *file, GError **error);

#endif
