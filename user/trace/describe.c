// SPDX-License-Identifier: GPL-2.0
#include "trace/describe.h"

#include "util/text.h"

enum member_type {
	TYPE_BOOL,
	TYPE_INT,
	TYPE_UINT,
	TYPE_U64,
	TYPE_NAME,		/* a string that is never NULL once read */
	TYPE_TEXT,
	TYPE_WORDS,
	TYPE_QUANTITY,
};

/* One table for each structure serves both directions, so the two cannot drift apart. */
struct member {
	const char *key;
	enum member_type type;
	size_t offset;
};

#define MEMBER(structure, name, type) { #name, TYPE_##type, offsetof(struct structure, name) }

static const struct member info_members[] = {
	MEMBER(capture_info, release, NAME),
	MEMBER(capture_info, host, NAME),
	MEMBER(capture_info, kernel, NAME),
	MEMBER(capture_info, arch, NAME),
	MEMBER(capture_info, cpu_model, TEXT),
	MEMBER(capture_info, core_family, TEXT),
	MEMBER(capture_info, metrics, WORDS),
	MEMBER(capture_info, invocation, WORDS),
	MEMBER(capture_info, command, WORDS),
	MEMBER(capture_info, source, NAME),
	MEMBER(capture_info, calibrated, BOOL),
	MEMBER(capture_info, corrected, BOOL),
	MEMBER(capture_info, passes, UINT),
	MEMBER(capture_info, whole_cpus, BOOL),
	MEMBER(capture_info, cgroup, TEXT),
	MEMBER(capture_info, cgroups, BOOL),
	MEMBER(capture_info, callchains, BOOL),
	MEMBER(capture_info, regions, BOOL),
	MEMBER(capture_info, only_regions, BOOL),
	MEMBER(capture_info, entries, BOOL),
	MEMBER(capture_info, addresses, BOOL),
	MEMBER(capture_info, mixed_rows, BOOL),
	MEMBER(capture_info, period_rows, BOOL),
	MEMBER(capture_info, user_samples, BOOL),
	MEMBER(capture_info, interval_ns, U64),
	MEMBER(capture_info, epoch_ns, U64),
	MEMBER(capture_info, realtime_ns, U64),
	MEMBER(capture_info, start_ns, U64),
	MEMBER(capture_info, keep_ns, U64),
	MEMBER(capture_info, nr_cpus, UINT),
	MEMBER(capture_info, max_overhead, UINT),
	MEMBER(capture_info, firmware_counters, U64),
	{}
};

static const struct member counter_members[] = {
	MEMBER(counter_info, event, NAME),
	MEMBER(counter_info, quantity, QUANTITY),
	{ "rings", TYPE_UINT, offsetof(struct counter_info, modes) },
	MEMBER(counter_info, period, U64),
	MEMBER(counter_info, software, BOOL),
	{}
};

static const struct member column_members[] = {
	MEMBER(column_info, name, NAME),
	MEMBER(column_info, event, NAME),
	MEMBER(column_info, base, NAME),
	MEMBER(column_info, quantity, QUANTITY),
	{ "rings", TYPE_UINT, offsetof(struct column_info, modes) },
	MEMBER(column_info, pass, UINT),
	MEMBER(column_info, a, INT),
	MEMBER(column_info, b, INT),
	MEMBER(column_info, sign, INT),
	{}
};

static const struct member core_type_members[] = {
	MEMBER(core_type_info, name, NAME),
	MEMBER(core_type_info, absent, U64),
	MEMBER(core_type_info, clock_khz, U64),
	MEMBER(core_type_info, sparse, BOOL),
	{}
};

static const struct member cost_members[] = {
	MEMBER(cost, counted, U64),
	MEMBER(cost, missed, U64),
	MEMBER(cost, spread, U64),
	{}
};

static const struct member outcome_members[] = {
	MEMBER(outcome, end_ns, U64),
	MEMBER(outcome, disabled_ns, U64),
	MEMBER(outcome, samples, U64),
	MEMBER(outcome, throttled, U64),
	MEMBER(outcome, dropped, U64),
	MEMBER(outcome, missed, U64),
	MEMBER(outcome, late, U64),
	MEMBER(outcome, callers_ns, U64),
	MEMBER(outcome, counted_ns, U64),
	MEMBER(outcome, delayed_markers, U64),
	MEMBER(outcome, lost_markers, U64),
	MEMBER(outcome, lost_mappings, U64),
	MEMBER(outcome, earlier_markers, U64),
	MEMBER(outcome, earlier_counts, BOOL),
	MEMBER(outcome, went_on, BOOL),
	MEMBER(outcome, exit_status, INT),
	MEMBER(outcome, failure, TEXT),
	MEMBER(outcome, warnings, WORDS),
	{}
};

static const struct member join_members[] = {
	MEMBER(join_outcome, least_instructions, U64),
	MEMBER(join_outcome, most_instructions, U64),
	MEMBER(join_outcome, least_threads, U64),
	MEMBER(join_outcome, most_threads, U64),
	MEMBER(join_outcome, drift, U64),
	MEMBER(join_outcome, offset, U64),
	MEMBER(join_outcome, merged, U64),
	MEMBER(join_outcome, unjoined, U64),
	MEMBER(join_outcome, unjoined_least, U64),
	MEMBER(join_outcome, unjoined_most, U64),
	MEMBER(join_outcome, sampler_ns, U64),
	{}
};

static const char *const quantity_names[] = {
	[QUANTITY_OTHER] = "other",
	[QUANTITY_CYCLES] = "cycles",
	[QUANTITY_INSTRUCTIONS] = "instructions",
};

static const char *const work_names[PMUSAMP_NR_WORK] = {
	[PMUSAMP_WORK_USER] = "user_sample",
	[PMUSAMP_WORK_KERNEL] = "kernel_sample",
	[PMUSAMP_WORK_SWITCH] = "switch",
};

static const char *const marker_names[NR_MARKER_KINDS] = {
	[MARKER_PRIVATE] = "marker",
	[MARKER_SHARED] = "shared_marker",
};

json_object *text_to_json(const char *bytes)
{
	g_autofree char *text = text_utf8(bytes);

	return bytes ? json_object_new_string(text) : NULL;
}

void describe_text(json_object *object, const char *key, const char *bytes)
{
	if (bytes)
		json_object_object_add(object, key, text_to_json(bytes));
}

static json_object *new_words(char **words)
{
	json_object *array = words ? json_object_new_array() : NULL;

	for (; words && *words; words++)
		json_object_array_add(array, text_to_json(*words));
	return array;
}

static json_object *new_value(enum member_type type, const void *value)
{
	switch (type) {
	case TYPE_BOOL:
		return json_object_new_boolean(*(const bool *)value);
	case TYPE_INT:
		return json_object_new_int(*(const int *)value);
	case TYPE_UINT:
		return json_object_new_uint64(*(const unsigned int *)value);
	case TYPE_U64:
		return json_object_new_uint64(*(const u64 *)value);
	case TYPE_NAME:
	case TYPE_TEXT:
		return text_to_json(*(char *const *)value);
	case TYPE_WORDS:
		return new_words(*(char **const *)value);
	case TYPE_QUANTITY:
		return json_object_new_string(quantity_names[*(const enum quantity *)value]);
	}
	return NULL;
}

static json_object *new_object(const struct member *members, const void *structure)
{
	json_object *object = json_object_new_object();

	for (const struct member *m = members; m->key; m++)
		json_object_object_add(object, m->key,
				       new_value(m->type, (const char *)structure + m->offset));
	return object;
}

static json_object *add(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

static json_object *new_work(u64 ns, const struct cost *costs, unsigned int nr_counters)
{
	json_object *work = json_object_new_object(), *list = add(work, "costs", json_object_new_array());

	add(work, "ns", json_object_new_uint64(ns));
	for (unsigned int i = 0; i < nr_counters; i++)
		json_object_array_add(list, new_object(cost_members, &costs[i]));
	return work;
}

static json_object *add_costs(json_object *object, const struct core_type_info *type, unsigned int nr_counters)
{
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		add(object, work_names[w], new_work(type->cost_ns[w], type->costs[w], nr_counters));
	for (int k = 0; k < NR_MARKER_KINDS && type->marker_ns[k]; k++)
		add(object, marker_names[k], new_work(type->marker_ns[k], type->marker_costs[k], nr_counters));
	return object;
}

json_object *info_to_json(const struct capture_info *info)
{
	json_object *object = new_object(info_members, info);
	json_object *counters = add(object, "counters", json_object_new_array());
	json_object *columns = add(object, "columns", json_object_new_array());
	json_object *types = add(object, "core_types", json_object_new_array());

	for (unsigned int i = 0; i < info->nr_counters; i++)
		json_object_array_add(counters, new_object(counter_members, &info->counters[i]));
	for (unsigned int i = 0; i < info->nr_columns; i++)
		json_object_array_add(columns, new_object(column_members, &info->columns[i]));
	for (unsigned int i = 0; i < info->nr_core_types; i++)
		json_object_array_add(types, add_costs(new_object(core_type_members, &info->core_types[i]),
						       &info->core_types[i], info->nr_counters));
	return object;
}

static json_object *new_numbers(const u64 *numbers, unsigned int count)
{
	json_object *array = json_object_new_array();

	for (unsigned int i = 0; i < count; i++)
		json_object_array_add(array, json_object_new_uint64(numbers[i]));
	return array;
}

json_object *outcome_to_json(const struct capture_info *info, const struct outcome *outcome)
{
	json_object *object = new_object(outcome_members, outcome);
	json_object *list = add(object, "totals", json_object_new_array());

	for (unsigned int t = 0; t < info->nr_core_types; t++) {
		const struct totals *totals = &outcome->totals[t];
		json_object *entry = json_object_new_object();

		add(entry, "counts", new_numbers(totals->counts, info->nr_counters));
		for (int w = 0; w < PMUSAMP_NR_WORK; w++)
			add(entry, work_names[w], json_object_new_uint64(totals->work[w]));
		for (int k = 0; k < NR_MARKER_KINDS && info->regions; k++)
			add(entry, marker_names[k], json_object_new_uint64(totals->markers[k]));
		json_object_array_add(list, entry);
	}
	if (info->passes)
		add(object, "join", new_object(join_members, &outcome->join));
	if (info->passes || outcome->has_costs)
		add(object, "uncertainty", new_numbers(outcome->uncertainty, info->nr_columns));
	if (!outcome->has_costs)
		return object;
	list = add(object, "costs", json_object_new_array());
	for (unsigned int t = 0; t < info->nr_core_types; t++)
		json_object_array_add(list, add_costs(json_object_new_object(), &outcome->costs[t], info->nr_counters));
	return object;
}

/* The readers go on past a fault, and leave the key of the first in *@bad. */
static void check(bool valid, const char *key, const char **bad)
{
	if (!valid && !*bad)
		*bad = key;
}

/* What is missing reads as null, and null as zero. */
static json_object *typed(json_object *value, enum json_type type, const char *key,
			  const char **bad)
{
	bool right = json_object_is_type(value, type);

	check(right || !value, key, bad);
	return right ? value : NULL;
}

static json_object *get(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static u64 read_number(json_object *value, u64 most, const char *key, const char **bad)
{
	value = typed(value, json_type_int, key, bad);
	check(json_object_get_int64(value) >= 0 && json_object_get_uint64(value) <= most, key, bad);
	return json_object_get_uint64(value);
}

static const char *read_string(json_object *value, const char *key, const char **bad)
{
	return json_object_get_string(typed(value, json_type_string, key, bad));
}

static size_t read_length(json_object *array, size_t most, const char *key, const char **bad)
{
	size_t length = typed(array, json_type_array, key, bad) ? json_object_array_length(array) : 0;

	check(length <= most, key, bad);
	return MIN(length, most);
}

static char **read_words(json_object *array, const char *key, const char **bad)
{
	size_t count = read_length(array, SIZE_MAX, key, bad);
	char **words = count ? g_new0(char *, count + 1) : NULL;

	for (size_t i = 0; i < count; i++)
		words[i] = text_utf8(read_string(json_object_array_get_idx(array, i), key, bad));
	return words;
}

static enum quantity read_quantity(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(quantity_names); i++)
		if (!g_strcmp0(name, quantity_names[i]))
			return i;
	return QUANTITY_OTHER;
}

static void read_value(const struct member *m, json_object *json, void *value, const char **bad)
{
	switch (m->type) {
	case TYPE_BOOL:
		*(bool *)value = json_object_get_boolean(typed(json, json_type_boolean, m->key, bad));
		break;
	case TYPE_INT:
		*(int *)value = json_object_get_int(typed(json, json_type_int, m->key, bad));
		break;
	case TYPE_UINT:
		*(unsigned int *)value = read_number(json, UINT_MAX, m->key, bad);
		break;
	case TYPE_U64:
		*(u64 *)value = read_number(json, UINT64_MAX, m->key, bad);
		break;
	case TYPE_NAME:
	case TYPE_TEXT:
		/* Made safe here, so that any message may quote it. */
		if (json || m->type == TYPE_NAME)
			*(char **)value = text_terminal(read_string(json, m->key, bad));
		break;
	case TYPE_WORDS:
		*(char ***)value = read_words(json, m->key, bad);
		break;
	case TYPE_QUANTITY:
		*(enum quantity *)value = read_quantity(read_string(json, m->key, bad));
		break;
	}
}

static void read_object(const struct member *members, json_object *json, void *structure,
			const char **bad)
{
	for (const struct member *m = members; m->key; m++)
		read_value(m, get(json, m->key), (char *)structure + m->offset, bad);
}

static void read_work(json_object *work, u64 *ns, struct cost *costs, const char **bad)
{
	json_object *list = get(work, "costs");
	size_t count = read_length(list, MAX_EVENTS, "costs", bad);

	*ns = read_number(get(work, "ns"), UINT64_MAX, "ns", bad);
	for (size_t i = 0; i < count; i++)
		read_object(cost_members, json_object_array_get_idx(list, i), &costs[i], bad);
}

static void read_costs(json_object *json, struct core_type_info *type, const char **bad)
{
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		read_work(get(json, work_names[w]), &type->cost_ns[w], type->costs[w], bad);
	for (int k = 0; k < NR_MARKER_KINDS; k++)
		read_work(get(json, marker_names[k]), &type->marker_ns[k], type->marker_costs[k], bad);
}

static bool column_is_valid(const struct column_info *column, int nr_counters)
{
	return *column->name && column->modes <= PMUSAMP_RING_BOTH &&
	       column->a >= -1 && column->a < nr_counters &&
	       column->sign >= -1 && column->sign <= 1 &&
	       (!column->sign || (column->b >= 0 && column->b < nr_counters));
}

struct capture_info *info_from_json(json_object *json, GError **error)
{
	json_object *counters = get(json, "counters"), *columns = get(json, "columns");
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);
	json_object *types = get(json, "core_types");
	const char *bad = NULL;

	read_object(info_members, json, info, &bad);
	check(info->epoch_ns <= INT64_MAX, "epoch_ns", &bad);
	check(info->start_ns <= INT64_MAX, "start_ns", &bad);
	check(info->nr_cpus <= MAX_CPUS, "nr_cpus", &bad);

	info->nr_counters = read_length(counters, MAX_EVENTS, "counters", &bad);
	for (unsigned int i = 0; i < info->nr_counters; i++) {
		read_object(counter_members, json_object_array_get_idx(counters, i),
			    &info->counters[i], &bad);
		check(info->counters[i].modes <= PMUSAMP_RING_BOTH, "rings", &bad);
	}

	info->nr_columns = read_length(columns, MAX_EVENTS, "columns", &bad);
	check(info->nr_columns, "columns", &bad);
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		read_object(column_members, json_object_array_get_idx(columns, i),
			    &info->columns[i], &bad);
		check(column_is_valid(&info->columns[i], info->nr_counters), "columns", &bad);
	}

	info->nr_core_types = read_length(types, MAX_CORE_TYPES, "core_types", &bad);
	check(info->nr_core_types, "core_types", &bad);
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		read_object(core_type_members, json_object_array_get_idx(types, i), &info->core_types[i], &bad);
		read_costs(json_object_array_get_idx(types, i), &info->core_types[i], &bad);
	}

	if (bad) {
		fail(error, ERROR_FAILED, "its description has no valid '%s'", bad);
		return NULL;
	}
	return g_steal_pointer(&info);
}

static void read_numbers(json_object *json, const char *key, u64 numbers[MAX_EVENTS], const char **bad)
{
	json_object *array = get(json, key);
	size_t count = read_length(array, MAX_EVENTS, key, bad);

	for (size_t i = 0; i < count; i++)
		numbers[i] = read_number(json_object_array_get_idx(array, i), UINT64_MAX, key, bad);
}

static void read_totals(json_object *json, struct totals *totals, const char **bad)
{
	read_numbers(json, "counts", totals->counts, bad);
	for (int k = 0; k < NR_MARKER_KINDS; k++)
		totals->markers[k] = read_number(get(json, marker_names[k]), UINT64_MAX, marker_names[k], bad);
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		totals->work[w] = read_number(get(json, work_names[w]), UINT64_MAX, work_names[w], bad);
}

bool outcome_from_json(json_object *json, struct outcome *outcome, GError **error)
{
	json_object *totals = get(json, "totals"), *costs = get(json, "costs");
	const char *bad = NULL;
	size_t count = read_length(totals, MAX_CORE_TYPES, "totals", &bad);

	read_object(outcome_members, json, outcome, &bad);
	check(outcome->end_ns <= INT64_MAX, "end_ns", &bad);
	for (size_t i = 0; i < count; i++)
		read_totals(json_object_array_get_idx(totals, i), &outcome->totals[i], &bad);
	count = read_length(costs, MAX_CORE_TYPES, "costs", &bad);
	outcome->has_costs = count;
	for (size_t i = 0; i < count; i++)
		read_costs(json_object_array_get_idx(costs, i), &outcome->costs[i], &bad);
	read_object(join_members, get(json, "join"), &outcome->join, &bad);
	read_numbers(json, "uncertainty", outcome->uncertainty, &bad);
	return !bad || fail(error, ERROR_FAILED, "its outcome has no valid '%s'", bad);
}
