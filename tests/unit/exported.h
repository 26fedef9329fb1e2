/* SPDX-License-Identifier: GPL-2.0 */
/* For tests of rows and what is made from them. */
#ifndef PMUSAMP_EXPORTED_H
#define PMUSAMP_EXPORTED_H

#include "expect.h"
#include "synth.h"
#include "views/export/export.h"

#define PERIOD_U	(PMUSAMP_REASON_PERIOD | PMUSAMP_INFO_USER)
#define PERIOD_K	PMUSAMP_REASON_PERIOD

/* An array of struct row, with no callers. */
GArray *all_rows(struct feed *feed, bool raw, GError **error);

/* What export_rows() writes, as CSV unless @spec has a format. NULL if it fails. */
char *exported(struct feed *feed, struct export_spec spec, GError **error);

/* Exports with the members of a struct export_spec that follow, and compares past the header. */
#define assert_rows(expected, synth, ...) do {							\
	g_autofree char *text_ = exported(synth_feed(synth), (struct export_spec){ __VA_ARGS__ }, NULL); \
												\
	assert_non_null(text_);									\
	assert_string_equal(strchr(text_, '\n') + 1, expected);					\
} while (0)

#define assert_contains(text, part) do {				\
	if (!strstr(text, part))					\
		assert_string_equal(text, part);			\
} while (0)

#endif
