/* SPDX-License-Identifier: GPL-2.0 */
/* The columns that table, CSV and JSON Lines can have. */
#ifndef PMUSAMP_VIEWS_EXPORT_FIELDS_H
#define PMUSAMP_VIEWS_EXPORT_FIELDS_H

#include "rows/ratio.h"

enum field_kind {
	/* The usual ones, in their order. */
	FIELD_TIME,
	FIELD_DURATION,
	FIELD_CPU,
	FIELD_PID,
	FIELD_TID,
	FIELD_COMM,
	FIELD_INTERVAL,
	FIELD_REASON,
	FIELD_TRIGGER,
	FIELD_FLAGS,
	FIELD_IP,
	FIELD_EVENT,
	FIELD_SAMPLER_CYCLES,
	FIELD_SAMPLER_INSTRUCTIONS,
	FIELD_METRIC,
	/* Those that must be asked for. */
	FIELD_ELAPSED,
	FIELD_MODE,
	FIELD_DSO,
	FIELD_SYMBOL,
	FIELD_FILE_ADDRESS,
	FIELD_REGION,
	FIELD_CGROUP,
	FIELD_ENTRY,
	FIELD_ADDR,
	FIELD_LATENCY,
	FIELD_LEVEL,
	FIELD_PAGE,
	FIELD_DATA,
	FIELD_DROPPED,
	FIELD_TOTAL,
	NR_FIELD_KINDS,
};

struct field {
	enum field_kind kind;
	unsigned int column;	/* of an event or of its running total */
	const struct ratio *metric;
};

/* A bit for each kind. */
#define USUAL_FIELDS (BIT(FIELD_ELAPSED) - 1)

/*
 * An array of struct field, for the argument of --fields or for NULL. @usual has a bit
 * for each kind. The fields point into @ratios, an array of struct ratio.
 */
GArray *fields_parse(const struct capture_info *info, const GArray *ratios, const char *list, u64 usual,
		     GError **error);

/* Whether the argument of --fields, which may be NULL, starts from the usual fields. */
bool fields_adjust_usual(const char *list);

/* Appends those of @ratios that are not there yet. */
void fields_add_metrics(GArray *fields, const GArray *ratios);

bool fields_have(const GArray *fields, enum field_kind kind);

/* The set of the one key that @kind is named after, or the empty set. */
unsigned int field_keys(enum field_kind kind);

/* The kinds that are named after the keys in @set, with a bit for each. */
u64 fields_of_keys(unsigned int set);

/* The heading. The caller frees it. */
char *field_name(const struct capture_info *info, const struct field *field);

#endif
