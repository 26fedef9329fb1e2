/* SPDX-License-Identifier: GPL-2.0 */
/* An event's count in a row: one of its columns, or the sum or difference of two. */
#ifndef PMUSAMP_ROWS_TERM_H
#define PMUSAMP_ROWS_TERM_H

#include "events/formula.h"
#include "rows/row.h"

#define TERM_TIME (-1)

/* Column @a plus @sign times column @b, or the row's length if @a is TERM_TIME. */
struct term {
	int a;
	int b;
	int sign;
};

/* Finds or derives an event in exactly those @modes, by its generic name. "time" is one. */
bool term_find(const struct capture_info *info, const char *event, unsigned int modes,
	       struct term *term);

/* Takes a column's name, an event in any spelling of that name, or "time". */
bool term_parse(const struct capture_info *info, const char *text, struct term *term,
		GError **error);

/* What to call a term, such as "cycles:u". The caller frees it. */
char *term_label(const struct capture_info *info, const struct term *term);

/* For a term that is not the time. False unless each of its columns has a bit in @counted. */
static inline bool term_read_columns(const struct term *term, const u64 *columns, u64 counted,
				     u64 *value)
{
	*value = columns[term->a];
	if (term->sign > 0)
		*value += columns[term->b];
	else if (term->sign < 0)
		*value -= MIN(*value, columns[term->b]);
	return counted >> term->a & counted >> term->b & 1;
}

/* False if the row has an empty cell for it. */
static inline bool term_read(const struct term *term, const struct row *row, u64 *value)
{
	*value = row->dur_ns;
	return term->a == TERM_TIME || term_read_columns(term, row->values, row->counted, value);
}

/* For messages: the events that have counts, with commas between. The caller frees it. */
char *counted_events(const struct capture_info *info);

#endif
