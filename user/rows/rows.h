/* SPDX-License-Identifier: GPL-2.0 */
/* The one place where records become rows. Every view reads them from here. */
#ifndef PMUSAMP_ROWS_ROWS_H
#define PMUSAMP_ROWS_ROWS_H

#include "rows/regions.h"
#include "trace/warnings.h"

enum rows_step {
	ROWS_ERROR = -1,
	ROWS_END,
	ROWS_ROW,
	ROWS_PAUSE,		/* every row before rows_watermark() has been given */
};

struct rows;

/* Gets each MAP, FORK, EXEC and EXIT record, checked, before any row that ends later. */
typedef void sideband_fn(const struct pmusamp_header *record, void *data);

/* @span has a lost row's times and ids, and no counts. Its ids are empty if any thread may be in it. */
typedef void loss_fn(const struct row *span, void *data);

/* With @raw, the sampler's work is left in the rows. @feed stays the caller's. */
struct rows *rows_new(struct feed *feed, bool raw);
void rows_free(struct rows *rows);
DEFINE_OWNED(rows)

struct feed *rows_feed(const struct rows *rows);

void rows_on_sideband(struct rows *rows, sideband_fn *fn, void *data);

/*
 * A lost row comes at its end, after the other CPUs' rows of that time. @fn hears of it
 * at its start instead, as a rule. For that, rows and watermarks come a little later.
 */
void rows_on_loss(struct rows *rows, loss_fn *fn, void *data);

/* @fn hears of each call of a region, just before the row that ends it is given. */
void rows_on_call(struct rows *rows, call_fn *fn, void *data);

/* Whether a lost row, given or waiting, spans any of a stretch that has just ended. */
bool rows_lost_during(const struct rows *rows, u64 from_ns, u64 to_ns);

/*
 * Rows come in order of time, then CPU. @row is valid until the next call.
 * If they do not sum to the outcome's totals, they end in an error.
 */
enum rows_step rows_next(struct rows *rows, const struct row **row, GError **error);
u64 rows_watermark(const struct rows *rows);

/* What the records of a row say beyond a struct row. */
struct recorded {
	const struct totals *raw;
	u32 layout;
	const char *marker;			/* with the reason BEGIN or END */
	unsigned int last_marker;		/* as carry_marker() gave it before this row */
	const struct pmusamp_entry *entry;	/* or NULL */
	const struct pmusamp_access *access;	/* zeroes if it has none */
	u64 cgroup;				/* its id, or 0 */
};

/* Of the row that rows_next() has just given, and valid as long as that. */
struct recorded rows_recorded(const struct rows *rows);

/*
 * An array of struct open_region that always holds the calls which the last row is in,
 * outermost first. Ask for it before the first row. It lasts as long as @rows.
 */
const GArray *rows_open_regions(struct rows *rows);

/*
 * The one list of warnings that every view shows, once the rows have ended: the
 * feed's, what the rows tell, and what their readers have added. The caller frees it.
 */
GArray *rows_warnings(const struct rows *rows);

/* For a reader that has left something out. */
void rows_warn(struct rows *rows, const char *text);

/* How far the sum of each column over all rows may be from the truth, once they have ended. */
void rows_uncertainty(const struct rows *rows, u64 uncertainty[MAX_EVENTS]);

#endif
