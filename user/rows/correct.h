/* SPDX-License-Identifier: GPL-2.0 */
/* From raw counts to a row's columns, with the sampler's work taken off. */
#ifndef PMUSAMP_ROWS_CORRECT_H
#define PMUSAMP_ROWS_CORRECT_H

#include "rows/estimate.h"
#include "rows/row.h"

/* What a thread's rows could not give up yet. g_free() releases it. */
struct carry *carry_new(const struct corrector *corrector);

/* 1 plus the kind of the marker that ended the thread's last row, or 0 if none did. */
unsigned int carry_marker(const struct carry *carry);

/* Sets that, where the thread's last row may have been left out. Its next row is on a core of that @type. */
void carry_set_marker(const struct corrector *corrector, unsigned int type, struct carry *carry, unsigned int marker);

/* A step in a user-only row that has no debt to pay: counts[@plus] + @more - ((counts[@minus] & @mask) + @less). */
struct shortcut {
	u32 plus;
	u32 minus;
	u64 mask;
	u64 more;
	u64 less;
	enum quantity cell;
};

/* How the rows of one core type are corrected. */
struct correction {
	const struct corrector *corrector;
	const struct correction_plan *plan;
	unsigned int type;
	bool has_shortcuts;
	u64 shares[QUANTITY_INSTRUCTIONS + 1];	/* what the columns' shortcuts take off, by cell */
	unsigned int nr_columns;
	unsigned int nr_shortcuts;
	struct shortcut shortcuts[3 * MAX_EVENTS];	/* the columns, then the steps that are all the sampler's */
};

void correction_init(struct correction *correction, const struct corrector *corrector, unsigned int type);

/* Sets @row's values, work, sampler cells and ROW_RAW. @estimate is its CPU's, and @carry its thread's. */
void correct(const struct correction *correction, const struct totals *raw, struct cost_estimate *estimate,
	     struct carry *carry, struct row *row);

/* What all rows of a capture sum to, from its outcome and @info's costs alone. */
void rows_total(const struct capture_info *info, const struct outcome *outcome, bool raw,
		struct row *sum);

#endif
