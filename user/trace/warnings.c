// SPDX-License-Identifier: GPL-2.0
#include "trace/warnings.h"

void warnings_add(struct outcome *outcome, char *text)
{
	unsigned int count = outcome->warnings ? g_strv_length(outcome->warnings) : 0;

	if (!text)
		return;
	outcome->warnings = g_renew(char *, outcome->warnings, count + 2);
	outcome->warnings[count] = text;
	outcome->warnings[count + 1] = NULL;
}

const char *warnings_mixed_rows(const struct capture_info *info)
{
	if (!info->mixed_rows)
		return NULL;
	if (info->period_rows)
		return "context switches end no rows, and a sample's row holds only the trigger's period: counts by thread are estimates, and other events have only their totals, in the last rows";
	if (info->whole_cpus)
		return "context switches end no rows, so a row holds all that its CPU ran since the last sample: counts by thread are estimates";
	return "context switches end no rows, so a row holds all that its CPU ran since the last sample, other programs too: totals and counts by thread are estimates";
}

void warnings_collect(const struct feed *feed, GPtrArray *messages)
{
	const char *mixed = warnings_mixed_rows(feed->info);

	if (mixed)
		g_ptr_array_add(messages, g_strdup(mixed));
	for (char **text = feed->outcome ? feed->outcome->warnings : NULL; text && *text; text++)
		g_ptr_array_add(messages, g_strdup(*text));
}
