/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From raw counts to a row's columns, with the sampler's work taken off.
 *
 * A column is the sum of one or two parts, and a part is a counter or the
 * difference of two. An event's user and kernel work are separate parts wherever
 * the counters allow, so a total stays equal to its :u plus its :k.
 */
#ifndef PMUSAMP_ROWS_CORRECT_H
#define PMUSAMP_ROWS_CORRECT_H

#include "rows/row.h"

struct corrector;

struct corrector *corrector_new(const struct capture_info *info, bool raw);
void corrector_free(struct corrector *corrector);
DEFINE_OWNED(corrector)

/* What a thread's rows could not give up yet. g_free() releases it. */
struct carry *carry_new(const struct corrector *corrector);

/* Sets @row's values, sampler cells and ROW_RAW. @raw is from a core of that @type. */
void correct(const struct corrector *corrector, unsigned int type, const struct totals *raw,
	     struct carry *carry, struct row *row);

/* What all rows of a capture sum to, from its outcome alone. */
void rows_total(const struct capture_info *info, const struct outcome *outcome, bool raw,
		struct row *sum);

/* How far the corrected total of column @index may be from the truth. */
u64 column_uncertainty(const struct capture_info *info, const struct outcome *outcome,
		       unsigned int index);

#endif
