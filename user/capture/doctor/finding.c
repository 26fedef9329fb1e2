// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/finding.h"

static void clear_finding(void *data)
{
	struct finding *finding = data;

	g_free(finding->state);
	g_free(finding->advice);
}

GArray *findings_new(void)
{
	GArray *findings = g_array_new(FALSE, FALSE, sizeof(struct finding));

	g_array_set_clear_func(findings, clear_finding);
	return findings;
}

void finding_add(GArray *findings, const char *topic, const char *advice, const char *format, ...)
{
	struct finding finding = { topic, NULL, g_strdup(advice) };
	va_list args;

	va_start(args, format);
	finding.state = g_strdup_vprintf(format, args);
	va_end(args);
	g_array_append_val(findings, finding);
}
