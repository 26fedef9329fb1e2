/* SPDX-License-Identifier: GPL-2.0 */
/* The sideband of a long run: its latest records as they came, and of the earlier ones what is still mapped. */
#ifndef PMUSAMP_CAPTURE_HISTORY_PROCESSES_H
#define PMUSAMP_CAPTURE_HISTORY_PROCESSES_H

#include "capture/mappings/roots.h"
#include "trace/feed.h"

struct processes;

/* What outlasts processes_forget() may take @most_bytes. @roots may be NULL, if no names are wanted. */
struct processes *processes_new(struct roots *roots, size_t most_bytes);
void processes_free(struct processes *processes);

void processes_add(struct processes *processes, const struct block *sideband);

/* Of the records up to @ns, keeps only the mappings that processes still had then. */
void processes_forget(struct processes *processes, u64 ns);

/* Appends records that stand for all up to @until_ns. Their files stay within reach until the result is freed. */
GPtrArray *processes_save(const struct processes *processes, u64 until_ns, GByteArray *out);

size_t processes_size(const struct processes *processes);

/* How many records have found no room. */
u64 processes_lost(const struct processes *processes);

#endif
