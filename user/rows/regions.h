/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows each thread's markers, and says which region a row is in.
 *
 * An end closes its thread's latest open call of that name, so regions may nest, recurse
 * and overlap. A row that a marker ends is in the region that was open until then.
 */
#ifndef PMUSAMP_ROWS_REGIONS_H
#define PMUSAMP_ROWS_REGIONS_H

#include "rows/row.h"

#define MAX_REGIONS	1024
#define MAX_OPEN_CALLS	4096	/* in one thread */

struct call {
	/*
	 * The sum of its rows, those of the regions inside it included. The ids are its thread's,
	 * and the length is from its begin to its end, less the time that markers took.
	 */
	struct row sum;
	bool recursive;		/* an earlier call of its region is still open, and will include it */
	bool whole;		/* it had an end */
};

typedef void call_fn(const struct call *call, void *data);

struct open_region {
	const char *name;
	u64 call;		/* tells a region's calls apart */
};

/* How many calls two arrays of struct open_region, each with the outermost first, start with alike. */
unsigned int open_regions_shared(const GArray *a, const GArray *b);

struct regions;

struct regions *regions_new(void);
void regions_free(struct regions *regions);

void regions_on_call(struct regions *regions, call_fn *fn, void *data);

/* From now on, regions_add() fills this array of struct open_region with the calls that its row is in. */
void regions_list_in(struct regions *regions, GArray *list);

/* Call it ahead of regions_add() for @row. From then on, only such records open and close calls. */
void regions_follow(struct regions *regions, const struct row *row, const struct region_record *record);

/* Sets the region of @row. If that ended at a marker, this is its @name, and it took @marker_ns. */
void regions_add(struct regions *regions, struct row *row, const char *name, u64 marker_ns);

/* Appends a record for each call that is open. Given those, another reader goes on from here. */
void regions_save(const struct regions *regions, GByteArray *records);
void regions_restore(struct regions *regions, const struct open_call_record *record);

/* Closes the calls that are still open. */
void regions_finish(struct regions *regions);

/* Adds one warning for each way in which markers were misused. */
void regions_warn(const struct regions *regions, GArray *warnings);

/* The region that a marker with this name stands for. It is interned. */
const char *region_name(const char *name);

#endif
