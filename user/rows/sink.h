/* SPDX-License-Identifier: GPL-2.0 */
/* A sink takes rows in order. It may sum them, write them, or hand them on to another. */
#ifndef PMUSAMP_ROWS_SINK_H
#define PMUSAMP_ROWS_SINK_H

#include "rows/row.h"

struct sink {
	bool (*row)(struct sink *sink, const struct row *row, GError **error);
	/* No row to come ends before @ns, and someone may be waiting. May be NULL. */
	bool (*pause)(struct sink *sink, u64 ns, GError **error);
	/* The capture ended at @ns, so whatever was held back is due. May be NULL. */
	bool (*finish)(struct sink *sink, u64 ns, GError **error);
	void (*free)(struct sink *sink);
	/* Counts that may belong here were lost over @span, which has none itself. May be NULL. */
	void (*loss)(struct sink *sink, const struct row *span);
};

static inline bool sink_pause(struct sink *sink, u64 ns, GError **error)
{
	return !sink->pause || sink->pause(sink, ns, error);
}

static inline bool sink_finish(struct sink *sink, u64 ns, GError **error)
{
	return !sink->finish || sink->finish(sink, ns, error);
}

static inline void sink_free(struct sink *sink)
{
	sink->free(sink);
}

DEFINE_OWNED(sink)

#endif
