// SPDX-License-Identifier: GPL-2.0
#include "views/export/fields.h"

#include "rows/keys.h"

#define TOTAL_PREFIX "total_"

static const struct {
	const char *name;
	const char *alias;	/* as perf script has it, or as people may guess */
} kinds[NR_FIELD_KINDS] = {
	[FIELD_TIME] = { "time_ns", "time" },
	[FIELD_DURATION] = { "dur_ns", "dur" },
	[FIELD_CPU] = { "cpu" },
	[FIELD_PID] = { "pid" },
	[FIELD_TID] = { "tid" },
	[FIELD_COMM] = { "comm" },
	[FIELD_INTERVAL] = { "interval" },
	[FIELD_REASON] = { "reason" },
	[FIELD_TRIGGER] = { "trigger" },
	[FIELD_FLAGS] = { "flags" },
	[FIELD_IP] = { "ip" },
	[FIELD_EVENT] = { "events", "event" },
	[FIELD_SAMPLER_CYCLES] = { "sampler_cycles" },
	[FIELD_SAMPLER_INSTRUCTIONS] = { "sampler_instructions" },
	[FIELD_METRIC] = { "metrics" },
	[FIELD_ELAPSED] = { "elapsed_ns", "elapsed" },
	[FIELD_MODE] = { "mode" },
	[FIELD_DSO] = { "dso" },
	[FIELD_SYMBOL] = { "symbol", "sym" },
	[FIELD_FILE_ADDRESS] = { "file_address", "dsoff" },
	[FIELD_REGION] = { "region" },
	[FIELD_CGROUP] = { "cgroup" },
	[FIELD_ENTRY] = { "entry" },
	[FIELD_ADDR] = { "addr", "address" },
	[FIELD_LATENCY] = { "latency", "weight" },
	[FIELD_LEVEL] = { "level" },
	[FIELD_PAGE] = { "page" },
	[FIELD_DATA] = { "data" },
	[FIELD_DROPPED] = { "dropped" },
	[FIELD_TOTAL] = { "totals", "total" },
};

static bool is_by_column(enum field_kind kind)
{
	return kind == FIELD_EVENT || kind == FIELD_TOTAL;
}

char *field_name(const struct capture_info *info, const struct field *field)
{
	if (field->metric)
		return g_strdup(field->metric->name);
	if (!is_by_column(field->kind))
		return g_strdup(kinds[field->kind].name);
	return g_strconcat(field->kind == FIELD_TOTAL ? TOTAL_PREFIX : "",
			   info->columns[field->column].name, NULL);
}

bool fields_have(const GArray *fields, enum field_kind kind)
{
	for (unsigned int i = 0; i < fields->len; i++)
		if (g_array_index(fields, struct field, i).kind == kind)
			return true;
	return false;
}

unsigned int field_keys(enum field_kind kind)
{
	enum key key = key_find(kinds[kind].name);

	return key < NR_KEYS ? KEY_BIT(key) : 0;
}

u64 fields_of_keys(unsigned int set)
{
	u64 found = 0;

	for (int kind = 0; set && kind < NR_FIELD_KINDS; kind++)
		if (set & field_keys(kind))
			found |= BIT(kind);
	return found;
}

static void set_field(GArray *fields, struct field field, bool wanted)
{
	for (unsigned int i = 0; i < fields->len; i++) {
		if (!memcmp(&g_array_index(fields, struct field, i), &field, sizeof(field))) {
			if (!wanted)
				g_array_remove_index(fields, i);
			return;
		}
	}
	if (wanted)
		g_array_append_val(fields, field);
}

static void set_metrics(GArray *fields, const GArray *ratios, u64 which, bool wanted)
{
	for (unsigned int i = 0; i < ratios->len; i++)
		if (which & BIT(i))
			set_field(fields, (struct field){ FIELD_METRIC, 0, &g_array_index(ratios, struct ratio, i) },
				  wanted);
}

void fields_add_metrics(GArray *fields, const GArray *ratios)
{
	set_metrics(fields, ratios, UINT64_MAX, true);
}

static void set_kind(const struct capture_info *info, const GArray *ratios, GArray *fields,
		     enum field_kind kind, u64 columns, bool wanted)
{
	if (kind == FIELD_METRIC) {
		set_metrics(fields, ratios, columns, wanted);
		return;
	}
	for (unsigned int i = 0; i < (is_by_column(kind) ? info->nr_columns : 1); i++)
		if (columns & BIT(i))
			set_field(fields, (struct field){ kind, i }, wanted);
}

static bool set_named(const struct capture_info *info, const GArray *ratios, GArray *fields,
		      const char *name, bool wanted)
{
	enum field_kind kind = FIELD_EVENT;
	u64 columns = info_event_columns(info, name);

	for (unsigned int i = 0; i < ratios->len && !columns; i++) {
		if (names_match(g_array_index(ratios, struct ratio, i).name, name)) {
			kind = FIELD_METRIC;
			columns = BIT(i);
		}
	}
	if (!columns && !g_ascii_strncasecmp(name, TOTAL_PREFIX, strlen(TOTAL_PREFIX))) {
		kind = FIELD_TOTAL;
		columns = info_event_columns(info, name + strlen(TOTAL_PREFIX));
	}
	for (int i = 0; i < NR_FIELD_KINDS && !columns; i++) {
		if (!g_ascii_strcasecmp(name, kinds[i].name) ||
		    !g_ascii_strcasecmp(name, kinds[i].alias ?: kinds[i].name)) {
			kind = i;
			columns = UINT64_MAX;
		}
	}
	set_kind(info, ratios, fields, kind, columns, wanted);
	return columns;
}

static void fail_unknown(const struct capture_info *info, const char *name, GError **error)
{
	g_autofree char *columns = info_column_names(info);
	g_autoptr(GString) names = g_string_new(NULL);

	if (metric_find_for(name, core_family_find(info->core_family))) {
		fail(error, ERROR_USAGE, "'%s' is a metric; ask for it with -M", name);
		return;
	}
	for (int i = 0; i < NR_FIELD_KINDS; i++)
		g_string_append_printf(names, "%s, ", kinds[i].name);
	fail(error, ERROR_USAGE,
	     "there is no field '%s'; choose from %s%s, or " TOTAL_PREFIX " and an event's column",
	     name, names->str, columns);
}

bool fields_adjust_usual(const char *list)
{
	return !list || strspn(list + strspn(list, " \t\n"), "+-");
}

GArray *fields_parse(const struct capture_info *info, const GArray *ratios, const char *list, u64 usual,
		     GError **error)
{
	g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(struct field));
	g_auto(GStrv) words = g_strsplit(list ?: "", ",", -1);

	if (info_nr_triggers(info) < 2)
		usual &= ~BIT(FIELD_TRIGGER);
	if (fields_adjust_usual(list))
		for (int kind = 0; kind < NR_FIELD_KINDS; kind++)
			set_kind(info, ratios, fields, kind, UINT64_MAX, usual & BIT(kind));

	for (char **word = words; *word; word++) {
		char sign = *g_strstrip(*word);
		char *name = g_strchug(*word + (sign == '+' || sign == '-'));

		if (*name && !set_named(info, ratios, fields, name, sign != '-')) {
			fail_unknown(info, name, error);
			return NULL;
		}
	}
	if (!fields->len) {
		fail(error, ERROR_USAGE, "'%s' leaves no fields; name one or more", list);
		return NULL;
	}
	return g_steal_pointer(&fields);
}
