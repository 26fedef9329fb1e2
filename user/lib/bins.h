/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sums rows by time, or by an event's count. A bin is a row whose reason is
 * REASON_BIN and whose interval is its number, from 1. It has no ip, and its
 * ids and name are empty unless it is by thread or by CPU.
 */
#ifndef PMUSAMP_BINS_H
#define PMUSAMP_BINS_H

#include "writer.h"

enum bin_by {
	BIN_BY_ALL,
	BIN_BY_TID,
	BIN_BY_CPU,
};

struct bin_spec {
	u64 size;		/* 0 for no bins */
	char event[128];	/* empty for nanoseconds */
	enum bin_by by;
};

/* The arguments of --bin ("1ms", "instructions:u=100M") and of --by. */
bool bin_parse_size(struct bin_spec *spec, const char *text, GError **error);
bool bin_parse_by(struct bin_spec *spec, const char *text, GError **error);

/* A writer that gives bins to @next, pauses it and finishes it. @next stays the caller's. */
struct writer *bins_new(const struct capture_info *info, const struct bin_spec *spec,
			struct writer *next, GError **error);

#endif
