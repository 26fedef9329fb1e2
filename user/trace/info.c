// SPDX-License-Identifier: GPL-2.0
#include "trace/info.h"

#include <sys/utsname.h>

#include "version.h"

void outcome_uninit(struct outcome *outcome)
{
	g_free(outcome->failure);
	g_strfreev(outcome->warnings);
}

void outcome_inherit(struct outcome *part, const struct outcome *whole)
{
	part->exit_status = whole->exit_status;
	part->failure = g_strdup(whole->failure);
	part->lost_mappings += whole->lost_mappings;
}

/* NULL where /proc/cpuinfo names no model, as on arm64. */
static char *cpu_model(void)
{
	g_autoptr(GRegex) regex = g_regex_new("^model name\\s*: *(.*)$",
					      G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autofree char *text = read_setting("/proc/cpuinfo");
	g_autoptr(GMatchInfo) match = NULL;

	return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

struct capture_info *capture_info_new(char **invocation)
{
	struct capture_info *info = g_new0(struct capture_info, 1);
	struct utsname machine = {};

	uname(&machine);
	info->release = g_strdup(PMUSAMP_RELEASE);
	info->host = g_strdup(machine.nodename);
	info->kernel = g_strdup(machine.release);
	info->arch = g_strdup(machine.machine);
	info->cpu_model = cpu_model();
	info->invocation = g_strdupv(invocation);
	return info;
}

void info_clear_events(struct capture_info *info)
{
	for (unsigned int i = 0; i < info->nr_counters; i++)
		g_free(info->counters[i].event);
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		g_free(info->columns[i].event);
		g_free(info->columns[i].name);
		g_free(info->columns[i].base);
	}
	for (unsigned int i = 0; i < info->nr_core_types; i++)
		g_free(info->core_types[i].name);
	memset(info->counters, 0, sizeof(info->counters));
	memset(info->columns, 0, sizeof(info->columns));
	memset(info->core_types, 0, sizeof(info->core_types));
	info->nr_counters = 0;
	info->nr_columns = 0;
	info->nr_core_types = 0;
}

struct column_info *info_add_column(struct capture_info *info, const struct column_info *column)
{
	struct column_info *copy = &info->columns[info->nr_columns++];

	*copy = *column;
	copy->event = g_strdup(column->event);
	copy->name = g_strdup(column->name);
	copy->base = g_strdup(column->base);
	return copy;
}

void capture_info_free(struct capture_info *info)
{
	info_clear_events(info);
	g_free(info->release);
	g_free(info->host);
	g_free(info->kernel);
	g_free(info->arch);
	g_free(info->cpu_model);
	g_strfreev(info->invocation);
	g_strfreev(info->command);
	g_free(info->cgroup);
	g_free(info->source);
	g_free(info->core_family);
	g_strfreev(info->metrics);
	g_free(info);
}

bool names_match(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (*a && !g_ascii_isalnum(*a))
			a++;
		while (*b && !g_ascii_isalnum(*b))
			b++;
		if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
			return !*a && !*b;
	}
}

int info_find_column(const struct capture_info *info, const char *name)
{
	for (unsigned int i = 0; i < info->nr_columns; i++)
		if (!strcmp(info->columns[i].name, name))
			return i;
	for (unsigned int i = 0; i < info->nr_columns; i++)
		if (names_match(info->columns[i].name, name) || names_match(info->columns[i].event, name))
			return i;
	return -1;
}

u64 info_event_columns(const struct capture_info *info, const char *name)
{
	int whole = info_find_column(info, name);
	u64 user = 0, kernel = 0;

	if (whole >= 0)
		return BIT(whole);
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		const struct column_info *column = &info->columns[i];

		if (!names_match(column->base, name))
			continue;
		if (column->modes == PMUSAMP_RING_BOTH)
			return BIT(i);
		*(column->modes == PMUSAMP_RING_USER ? &user : &kernel) = BIT(i);
	}
	return user && kernel ? user | kernel : 0;
}

char *info_column_names(const struct capture_info *info)
{
	GString *names = g_string_new(NULL);

	for (unsigned int i = 0; i < info->nr_columns; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", info->columns[i].name);
	return g_string_free(names, FALSE);
}

unsigned int info_nr_triggers(const struct capture_info *info)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < info->nr_counters; i++)
		count += info->counters[i].period != 0;
	return count;
}
