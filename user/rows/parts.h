/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a capture's columns follow from its counters, and what calibration found
 * the sampler to add to them.
 *
 * A column is the sum of one or two parts, and a part is a counter or the
 * difference of two. An event's user and kernel work are separate parts wherever
 * the counters allow, so a total stays equal to its :u plus its :k.
 */
#ifndef PMUSAMP_ROWS_PARTS_H
#define PMUSAMP_ROWS_PARTS_H

#include "trace/info.h"

/* A column brings its own two, or on each core type what is left of it beside a sibling. */
#define MAX_PARTS	(MAX_EVENTS * (2 + MAX_CORE_TYPES))
#define NONE		(-1)

struct part {
	int plus;		/* counters */
	int minus;		/* or NONE */
	enum quantity quantity;
	unsigned int modes;
};

/* How one part is worked out on one core type. */
struct step {
	struct part part;
	unsigned int index;	/* among all parts */
	/* The sampler cell that shows what is taken off, or QUANTITY_OTHER. */
	enum quantity cell;
	bool corrected;
	bool measured;		/* rows can show what a sample adds to it */
	double hidden;		/* if so: the change in user mode, for each unit that they show */
	u64 missed_plus[PMUSAMP_NR_WORK];
	u64 missed_minus[PMUSAMP_NR_WORK];
	u64 share[PMUSAMP_NR_WORK];
	u64 marker_share[NR_MARKER_KINDS];	/* is taken off every part, @corrected or not */
};

/* How all columns are worked out on one core type. */
struct correction_plan {
	unsigned int nr_steps;
	struct step steps[2 * MAX_EVENTS];
	int terms[MAX_EVENTS][2];	/* each column's steps, or NONE */
	u64 counted;
	u64 sampled;		/* those of @counted that a trigger's rows have */
	unsigned int modes[QUANTITY_INSTRUCTIONS + 1];	/* that each sampler cell covers */
	/* The corrected steps for those two events in the kernel alone, or NULL. */
	const struct step *kernel_instructions;
	const struct step *kernel_cycles;
	const struct step *user_cycles;		/* or NULL */
	const struct step *measured[2 * MAX_EVENTS + 1];	/* those steps, and then NULL */
	const struct step *marker_instructions;	/* as the first, in a capture with markers */
};

#define for_each_measured(each, plan) \
	for (const struct step *const *next_ = (plan)->measured, *each; (each = *next_); next_++)

struct corrector {
	const struct capture_info *info;
	bool raw;
	unsigned int row_flags;	/* that all rows have */
	unsigned int nr_parts;
	struct part parts[MAX_PARTS];
	struct correction_plan plans[MAX_CORE_TYPES];
};

struct corrector *corrector_new(const struct capture_info *info, bool raw);
void corrector_free(struct corrector *corrector);
DEFINE_OWNED(corrector)

#endif
