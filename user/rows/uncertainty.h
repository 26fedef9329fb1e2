/* SPDX-License-Identifier: GPL-2.0 */
/* How far a corrected sum may be from the truth. Documentation/guide/numbers.md gives the rules. */
#ifndef PMUSAMP_ROWS_UNCERTAINTY_H
#define PMUSAMP_ROWS_UNCERTAINTY_H

#include "rows/estimate.h"
#include "rows/row.h"

/* For a @column, over the rows that an @estimate has taken in. */
u64 uncertainty_of_rows(const struct cost_estimate *estimate, unsigned int column);

/* Over rows that hold this @work in @ns, of which the @estimate has taken in only some. */
u64 uncertainty_of_totals(const struct cost_estimate *estimate, unsigned int column,
			  const u64 work[PMUSAMP_NR_WORK], u64 ns);

/* Likewise, over rows of any core type, where calibration is all that is known. */
u64 uncertainty_of_calibration(const struct corrector *corrector, unsigned int column,
			       const u64 work[PMUSAMP_NR_WORK], u64 ns);

/* What taking off so many markers adds to those, on any core type. */
u64 uncertainty_of_markers(const struct corrector *corrector, unsigned int column, u64 markers, u64 lone_markers);

/* Adds one warning if any column's @uncertainty is large beside the @total of its event. A @rough one is not shown. */
void warn_of_uncertainty(const struct capture_info *info, const struct row *total, bool rough,
			 const u64 *uncertainty, GArray *warnings);

#endif
