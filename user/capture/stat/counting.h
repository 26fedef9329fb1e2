/* SPDX-License-Identifier: GPL-2.0 */
/* A capture that only counts: stat's choice of a source, and of events that fit. */
#ifndef PMUSAMP_CAPTURE_STAT_COUNTING_H
#define PMUSAMP_CAPTURE_STAT_COUNTING_H

#include "capture/stat/beside.h"
#include "trace/feed.h"
#include "views/stat/readout.h"

/* The default hardware events at their fullest. */
#define STAT_EVENTS								\
	"cycles:u,cycles:k,instructions:u,instructions:k,"			\
	"branches:u,branches:k,branch-misses:u,branch-misses:k"

/* Where an event's count comes from. */
enum origin {
	FROM_NOWHERE,
	FROM_COLUMN,
	FROM_BESIDE,
	/* The module's rows end at every switch, so they hold these three for free. */
	FROM_DURATIONS,
	FROM_SWITCHES,
	FROM_MIGRATIONS,
};

struct item {
	struct figure blank;
	enum origin origin;
	unsigned int index;	/* of the column, or among the events beside */
};

struct counting {
	const struct request *wanted;
	enum stat_by by;
	/* What the first start settled on, so that all runs count alike. */
	enum source_choice source;
	GError *module_refusal;	/* why --source auto left it, or NULL */
	unsigned int step;
	bool multiplex;
	unsigned int starts;

	/* Of the running capture. */
	struct request request;
	struct feed *feed;
	struct beside *beside;
	GArray *items;		/* in the order of the output */
};

struct counting *counting_new(const struct request *wanted, enum stat_by by);
void counting_free(struct counting *counting);
DEFINE_OWNED(counting)

/* Starts a capture, in place of the last. Default events are dropped until the rest fit. */
bool counting_start(struct counting *counting, GError **error);

#endif
