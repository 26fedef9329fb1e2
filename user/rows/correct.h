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

/*
 * Sets @row's values, work, sampler cells and ROW_RAW. @raw is from a core of
 * that @type, @estimate is that CPU's, and @carry the thread's.
 */
void correct(const struct corrector *corrector, unsigned int type, const struct totals *raw,
	     struct cost_estimate *estimate, struct carry *carry, struct row *row);

/* What all rows of a capture sum to, from its outcome and @info's costs alone. */
void rows_total(const struct capture_info *info, const struct outcome *outcome, bool raw,
		struct row *sum);

#endif
