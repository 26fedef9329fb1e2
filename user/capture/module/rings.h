/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the module's rings. All of the reader's memory ordering is in rings.c. */
#ifndef PMUSAMP_CAPTURE_MODULE_RINGS_H
#define PMUSAMP_CAPTURE_MODULE_RINGS_H

#include "capture/module/monitor.h"
#include "events/request.h"

struct rings;

/* The size of each ring for @request. @default_kb is the module's parameter. */
u32 rings_size_kb(const struct request *request, unsigned int nr_cpus, u32 default_kb);

struct rings *rings_map(int device, const GArray *cpus, u32 ring_kb, GError **error);
void rings_free(struct rings *rings);

/* Forgets how far the rings were read. Call after each CONFIGURE. */
void rings_rewind(struct rings *rings);

/*
 * The next block of a round over all rings, which a watermark ends. It lies in
 * the ring itself, which gets that room back at the watermark.
 */
void rings_next(struct rings *rings, struct block *block);

/* Adds up the totals, their uncertainty and the warnings of a capture that has ended. */
void rings_sum(const struct rings *rings, const struct monitor *monitor, struct outcome *outcome);

#endif
