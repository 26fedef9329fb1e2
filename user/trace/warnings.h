/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a capture's counts leave out or mix up. All that a description and an outcome
 * tell is worded here. A view that reads rows calls rows_warnings(), which adds to it.
 */
#ifndef PMUSAMP_TRACE_WARNINGS_H
#define PMUSAMP_TRACE_WARNINGS_H

#include <json.h>

#include "trace/feed.h"

/* They are bits, so that a command can leave out those that it has told in another way. */
enum warning_kind {
	WARNING_START		= 1 << 0,	/* a capture says it as it starts */
	WARNING_SAMPLES		= 1 << 1,	/* the summary has a line for it */
	WARNING_FAILURE		= 1 << 2,	/* a capture ends with it as an error */
	WARNING_OTHER		= 1 << 3,
};

struct warning {
	enum warning_kind kind;
	char *text;		/* safe for a terminal. Any cure follows the first "; " */
};

#define for_each_warning(each, warnings) for_each_element(struct warning, each, warnings)

/* An empty array of struct warning, which owns the texts. */
GArray *warnings_new(void);
void warnings_append(GArray *warnings, enum warning_kind kind, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Adds each of @warnings to @notices, but for the kinds in @told. It follows @name unless that is NULL. */
void warnings_show(const GArray *warnings, unsigned int told, const char *name,
		   struct notices *notices);

/* An array of their texts. */
json_object *warnings_to_json(const GArray *warnings);

/* Those of a feed that has ended. @seen stands in for an outcome that it lacks, and may be NULL. */
GArray *feed_warnings(const struct feed *feed, const struct outcome *seen);

/* Adds to @outcome's warnings, and takes @text, which may be NULL. */
void warnings_add(struct outcome *outcome, char *text);

/* Gives the outcome of a capture's last @part those warnings of the @whole that no records show. */
void warnings_inherit(struct outcome *part, const struct outcome *whole);

/* What it means that a capture's rows are mixed, or NULL if they are not. */
const char *warnings_mixed_rows(const struct capture_info *info);

#endif
