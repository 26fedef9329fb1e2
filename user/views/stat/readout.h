/* SPDX-License-Identifier: GPL-2.0 */
/* What stat prints: totals, and what follows from them. */
#ifndef PMUSAMP_VIEWS_STAT_READOUT_H
#define PMUSAMP_VIEWS_STAT_READOUT_H

#include "trace/info.h"

enum figure_unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_MEAN,		/* one count over another */
};

/* One event in some modes. Its strings are interned. */
struct figure {
	const char *event;
	const char *base;	/* figures that differ only in their modes share it */
	unsigned int modes;
	enum figure_unit unit;
	bool implied;		/* not asked for: it only completes a table */
	bool overhead;		/* it is ours, not the program's */
	bool supported;
	bool counted;
	long double value;	/* scaled up by @share; the mean, over several runs */
	long double squares;	/* of the runs' distances from that mean */
	double share;		/* of the time that it had a counter */
	double running_ns;
};

/* The figures of everything, of one CPU or of one thread. */
struct sheet {
	u32 id;			/* the CPU or the thread, or PMUSAMP_NO_ID */
	char comm[17];
	GArray *figures;
};

#define for_each_figure(each, sheet)						\
	for (struct figure *each = (struct figure *)(sheet)->figures->data;	\
	     each && each < (struct figure *)(sheet)->figures->data + (sheet)->figures->len; each++)

enum stat_by {
	STAT_BY_ALL,
	STAT_BY_CPU,
	STAT_BY_THREAD,
};

struct readout {
	enum stat_by by;
	GPtrArray *sheets;
	const char *source;
	unsigned int runs;
	u64 time_ns;		/* the end of an interval, from the start; 0 for a whole capture */
	struct figure elapsed;
	struct figure user;	/* counted only for a command that was measured */
	struct figure system;
};

struct readout *readout_new(enum stat_by by, const char *source);
void readout_free(struct readout *readout);
DEFINE_OWNED(readout)

struct sheet *readout_add_sheet(struct readout *readout, u32 id, const char *comm);

/* Averages one more run of the same events into @readout. */
void readout_add_run(struct readout *readout, const struct readout *run);

/* A figure that was counted all the time, in both modes. */
struct figure figure_of(const char *event, enum figure_unit unit, long double value);

/* The standard error of the mean of @runs runs, as a share of the mean. */
double figure_spread(const struct figure *figure, unsigned int runs);

/* The first figure of that event in exactly those modes, or NULL. */
struct figure *sheet_find(const struct sheet *sheet, const char *base, unsigned int modes);

/* Adds each total and each kernel side that follows from two other figures. */
void sheet_complete(struct sheet *sheet, bool totals_asked);

struct metric {
	double value;
	const char *unit;	/* as perf words it; NULL if there is no metric */
	bool sided;		/* it is a ratio within the figure's own modes */
	bool percent;
};

/* What perf prints beside @figure: CPUs utilized, GHz, IPC, a miss rate, or a rate. */
struct metric figure_metric(const struct figure *figure, const struct sheet *sheet,
			    const struct readout *readout);

#endif
