/* SPDX-License-Identifier: GPL-2.0 */
/* Arithmetic over events' counts, such as "1000 * cache-misses / instructions". */
#ifndef PMUSAMP_EVENTS_FORMULA_H
#define PMUSAMP_EVENTS_FORMULA_H

#include "util/base.h"

#define MAX_OPERANDS	12
#define MAX_STEPS	128

/* An event in a formula. */
struct operand {
	const char *name;	/* in lower case, less its mode; "time" is the length of what is summed */
	unsigned int modes;	/* PMUSAMP_RING_*; both unless the formula names one */
	bool divisor;		/* something is divided by it */
};

struct formula {
	unsigned int nr_operands;
	struct operand operands[MAX_OPERANDS];	/* in the order in which they first appear */
	bool per_mode;		/* no operand has a mode or is a time, so each mode has a value */
	unsigned int nr_steps;
	struct formula_step {	/* in postfix order */
		char operation;
		unsigned int operand;
		double number;
	} steps[MAX_STEPS];
};

/* A text is parsed once, and its formula lasts as long as the process. NULL on failure. */
const struct formula *formula_parse(const char *text, GError **error);

/* @counts has a value for each operand. NaN if one of them is, or if anything is divided by 0. */
double formula_value(const struct formula *formula, const double *counts);

/* How far the value may be wrong, if each count may be by so much. */
double formula_uncertainty(const struct formula *formula, const double *counts,
			   const double *uncertainties);

/* Whether the value stays the same when all counts double. */
bool formula_is_ratio(const struct formula *formula);

bool formula_uses_time(const struct formula *formula);

static inline bool operand_is_time(const struct operand *operand)
{
	return !strcmp(operand->name, "time");
}

/* The modes in which to count @operand, for a formula's value in @modes. */
static inline unsigned int operand_modes(const struct operand *operand, unsigned int modes)
{
	return operand->modes & modes;
}

#define for_each_operand(each, formula)					\
	for (const struct operand *each = (formula)->operands;		\
	     each < (formula)->operands + (formula)->nr_operands; each++)

/* Whether an event, in any spelling, is a clock and so counts nanoseconds. */
bool counts_ns(const char *event);

/* Gives @text in lower case, less any ":u" or ":k", which goes to @modes. The caller frees it. */
char *cut_modes(const char *text, unsigned int *modes);

/* ":u", ":k", or "" for both. */
const char *modes_suffix(unsigned int modes);

#endif
