/* SPDX-License-Identifier: GPL-2.0 */
/* Ratios of a row's columns, such as IPC, found by name in a capture. */
#ifndef PMUSAMP_ROWS_MEASURE_H
#define PMUSAMP_ROWS_MEASURE_H

#include "rows/rows.h"

#define TERM_TIME (-1)

/* Column @a plus @sign times column @b, or the row's length if @a is TERM_TIME. */
struct term {
	int a;
	int b;
	int sign;
};

/* Finds or derives the cycles or the instructions of exactly those modes. */
bool term_find(const struct capture_info *info, enum quantity quantity, unsigned int modes,
	       struct term *term);

/* Takes a column's name, an event in any spelling of that name, or "time". */
bool term_parse(const struct capture_info *info, const char *text, struct term *term,
		GError **error);

/* What to call a term, such as "cycles:u". The caller frees it. */
char *term_label(const struct capture_info *info, const struct term *term);

/* False if the row has an empty cell for it. */
static inline bool term_read(const struct term *term, const struct row *row, u64 *value)
{
	if (term->a == TERM_TIME) {
		*value = row->dur_ns;
		return true;
	}
	*value = row->values[term->a];
	if (term->sign > 0)
		*value += row->values[term->b];
	else if (term->sign < 0)
		*value -= MIN(*value, row->values[term->b]);
	return row->counted >> term->a & row->counted >> term->b & 1;
}

/* Its value over any rows is @scale times the sum of @above, over the sum of @below. */
struct measure {
	char label[160];
	struct term above;
	struct term below;
	double scale;
	bool split;		/* it is the kernel's share of the cycles */
};

/* Appends IPC and the kernel's share to an array of struct measure, if the trace has them. */
void measures_add_usual(const struct capture_info *info, GArray *measures);

/*
 * Appends a list's measures, after the usual ones if it starts with "+". No list
 * stands for the usual ones or, if there are none, for each column's rate. An item
 * is "ipc" or "cpi" (also with ":u" or ":k"), "kernel", TERM/TERM, or TERM for its rate.
 */
bool measures_parse(const struct capture_info *info, const char *list, GArray *measures,
		    GError **error);

#endif
