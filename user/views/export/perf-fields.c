// SPDX-License-Identifier: GPL-2.0
#include "views/export/perf-fields.h"

#define THROUGH_PERF	"use 'pmusamp export --format perf | perf script -i -' with that field"
#define NOT_RECORDED	"pmusamp does not record it, so use 'perf record'"

static const struct perf_field {
	const char *name;
	const char *ours;	/* or NULL */
	const char *advice;
} perf_fields[] = {
	{ "period", "events" },
	{ "data_src", "level" },
	{ "misc", "mode" },
	{ "metric", "metrics" },
	{ "symoff", .advice = "file_address has the place in the file, or " THROUGH_PERF },
	{ "srcline", .advice = "addr2line takes file_address, or " THROUGH_PERF },
	{ "srccode", .advice = THROUGH_PERF },
	{ "tod", .advice = "'pmusamp info' has the date of elapsed_ns 0, or " THROUGH_PERF },
	{ "insn", .advice = THROUGH_PERF },
	{ "insnlen", .advice = THROUGH_PERF },
	{ "trace", .advice = NOT_RECORDED },
	{ "iregs", .advice = NOT_RECORDED },
	{ "uregs", .advice = NOT_RECORDED },
	{ "brstack", .advice = NOT_RECORDED },
	{ "brstacksym", .advice = NOT_RECORDED },
	{ "brstackinsn", .advice = NOT_RECORDED },
	{ "brstackoff", .advice = NOT_RECORDED },
	{ "phys_addr", .advice = NOT_RECORDED },
};

static const struct perf_field *find(const struct capture_info *info, const GArray *ratios, const char *name)
{
	for_each_ratio(ratio, ratios)
		if (names_match(ratio->name, name))
			return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(perf_fields); i++)
		if (!g_ascii_strcasecmp(name, perf_fields[i].name) && !info_event_columns(info, name))
			return &perf_fields[i];
	return NULL;
}

bool perf_fields_translate(const struct capture_info *info, const GArray *ratios, const char *list, char **ours,
			   GError **error)
{
	g_auto(GStrv) words = g_strsplit(list ?: "", ",", -1);

	for (char **word = words; *word; word++) {
		int signs = strspn(g_strstrip(*word), "+- ");
		const struct perf_field *field = find(info, ratios, *word + signs);
		char *changed;

		if (!field)
			continue;
		if (!field->ours)
			return fail(error, ERROR_USAGE, "'%s' is a field of perf's that rows do not have; %s",
				    field->name, field->advice);
		changed = g_strdup_printf("%.*s%s", signs, *word, field->ours);
		g_free(*word);
		*word = changed;
	}
	*ours = list ? g_strjoinv(",", words) : NULL;
	return true;
}
