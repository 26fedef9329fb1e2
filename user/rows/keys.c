// SPDX-License-Identifier: GPL-2.0
#include "rows/keys.h"

#include <stdlib.h>

#include "rows/regions.h"
#include "util/units.h"

#define COMM_SIZE sizeof(((struct place *)0)->comm)

struct value_type {
	int (*compare)(const void *a, const void *b);
	char *(*text)(const void *value);
};

struct key_info {
	const char *name;
	const char *alias;	/* as perf has it, or as people may guess */
	const struct value_type *type;
	size_t size;
	size_t offset;		/* in struct place */
	bool in_row;		/* if not, the charger works it out */
	size_t row_offset;
	/* Appends the values in a filter's argument. NULL if the key is no filter. */
	bool (*parse)(const char *list, GArray *values, GError **error);
	/* Refuses a capture that lacks the key. NULL if all have it. */
	bool (*check)(const struct capture_info *info, GError **error);
};

#define IN_PLACE(field)	.size = sizeof(((struct place *)0)->field), .offset = offsetof(struct place, field)
#define IN_ROW(field)	IN_PLACE(field), .in_row = true, .row_offset = offsetof(struct row, field)

static int compare_ids(const void *a, const void *b)
{
	return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

static int compare_comms(const void *a, const void *b)
{
	return strncmp(a, b, COMM_SIZE);
}

static int compare_names(const void *a, const void *b)
{
	return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

static char *id_text(const void *value)
{
	u32 id = *(const u32 *)value;

	G_STATIC_ASSERT(NO_CPU == PMUSAMP_NO_ID);
	return id == PMUSAMP_NO_ID ? g_strdup("") : g_strdup_printf("%u", id);
}

static char *comm_text(const void *value)
{
	return g_strndup(value, COMM_SIZE);
}

static char *mode_text(const void *value)
{
	u32 mode = *(const u32 *)value;

	return g_strdup(!mode ? "unknown" : mode == PMUSAMP_RING_USER ? "user" : "kernel");
}

static char *name_text(const void *value)
{
	return g_strdup(*(const char *const *)value ?: "");
}

static char *page_text(const void *value)
{
	u64 last = *(const u64 *)value;

	return last ? g_strdup_printf("0x%" PRIx64, last & ~PAGE_BITS) : g_strdup("");
}

static const struct value_type page_type = { compare_u64, page_text };
static const struct value_type id_type = { compare_ids, id_text };
static const struct value_type comm_type = { compare_comms, comm_text };
static const struct value_type mode_type = { compare_ids, mode_text };
static const struct value_type name_type = { compare_names, name_text };

static void add_names(const char *list, GArray *values, void (*add)(const char *name, GArray *values))
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	/* A name may itself hold commas and spaces. */
	add(list, values);
	for (char **name = names; *name; name++)
		if (*g_strstrip(*name))
			add(*name, values);
}

static void add_comm(const char *name, GArray *values)
{
	char comm[COMM_SIZE] = {};

	memcpy(comm, name, strnlen(name, sizeof(comm)));
	g_array_append_vals(values, comm, 1);
	/* The kernel keeps only the first 15 bytes of a name. */
	comm[sizeof(comm) - 1] = '\0';
	g_array_append_vals(values, comm, 1);
}

static bool parse_comms(const char *list, GArray *values, GError **error G_GNUC_UNUSED)
{
	add_names(list, values, add_comm);
	return true;
}

static void add_region(const char *name, GArray *values)
{
	const char *region = region_name(name);

	g_array_append_val(values, region);
}

static bool parse_regions(const char *list, GArray *values, GError **error G_GNUC_UNUSED)
{
	add_names(list, values, add_region);
	return true;
}

static bool has_regions(const struct capture_info *info, GError **error)
{
	return info->regions || fail(error, ERROR_USAGE, "this capture has no regions; record with --regions");
}

static bool has_cgroups(const struct capture_info *info, GError **error)
{
	if (info->cgroups)
		return true;
	if (!info->whole_cpus)
		return fail(error, ERROR_USAGE, "this capture has no cgroups; measure with -a or -G");
	return fail(error, ERROR_FAILED,
		    "this capture does not say which cgroups ran; with a cgroup2 file system mounted, measure again with the module that came with this tool");
}

static bool parse_tasks(const char *list, GArray *values, GError **error)
{
	return parse_ids(list, 0, values, error);
}

static bool check_entries(const struct capture_info *info, GError **error)
{
	return info->entries ||
	       fail(error, ERROR_FAILED,
		    "these samples do not say why the CPU was in the kernel; load the module that came with this tool, and measure with --source module");
}

static bool check_addresses(const struct capture_info *info, GError **error)
{
	return info->addresses ||
	       fail(error, ERROR_FAILED, "these samples have no data addresses; take them with 'pmusamp record -d'");
}

static const struct key_info keys[NR_KEYS] = {
	[KEY_COMM] = { "comm", "command", &comm_type, IN_ROW(comm), .parse = parse_comms },
	[KEY_PID] = { "pid", "tgid", &id_type, IN_ROW(pid), .parse = parse_tasks },
	[KEY_TID] = { "tid", "thread", &id_type, IN_ROW(tid), .parse = parse_tasks },
	[KEY_CPU] = { "cpu", NULL, &id_type, IN_ROW(cpu), .parse = parse_cpus },
	[KEY_REGION] = { "region", NULL, &name_type, IN_ROW(region), .parse = parse_regions, .check = has_regions },
	[KEY_CGROUP] = { "cgroup", NULL, &name_type, IN_ROW(cgroup), .check = has_cgroups },
	[KEY_MODE] = { "mode", NULL, &mode_type, IN_PLACE(mode) },
	[KEY_DSO] = { "dso", NULL, &name_type, IN_PLACE(dso) },
	[KEY_SYMBOL] = { "symbol", "sym", &name_type, IN_PLACE(symbol) },
	[KEY_ENTRY] = { "entry", "syscall", &name_type, IN_ROW(entry), .check = check_entries },
	[KEY_PAGE] = { "page", NULL, &page_type, IN_PLACE(page), .check = check_addresses },
	[KEY_DATA] = { "data", "symbol_daddr", &name_type, IN_PLACE(data), .check = check_addresses },
	[KEY_LEVEL] = { "level", "mem", &name_type, IN_ROW(level), .check = check_addresses },
};

const char *key_label(enum key key)
{
	return keys[key].name;
}

enum key key_find(const char *name)
{
	for (enum key key = 0; key < NR_KEYS; key++)
		if (!g_ascii_strcasecmp(name, keys[key].name) ||
		    (keys[key].alias && !g_ascii_strcasecmp(name, keys[key].alias)))
			return key;
	return NR_KEYS;
}

char *keys_text(unsigned int set, const char *separator)
{
	GString *text = g_string_new(NULL);

	for (enum key key = 0; key < NR_KEYS; key++)
		if (set & KEY_BIT(key))
			g_string_append_printf(text, "%s%s", text->len ? separator : "", keys[key].name);
	return g_string_free(text, false);
}

bool keys_check(const struct capture_info *info, unsigned int set, GError **error)
{
	for (enum key key = 0; key < NR_KEYS; key++)
		if (set & KEY_BIT(key) && keys[key].check && !keys[key].check(info, error))
			return false;
	return true;
}

bool key_parse_values(enum key key, const char *list, GArray **values, GError **error)
{
	if (!*values)
		*values = g_array_new(false, false, keys[key].size);
	if (!keys[key].parse(list, *values, error))
		return false;
	g_array_sort(*values, keys[key].type->compare);
	return true;
}

bool key_matches(enum key key, const GArray *values, const struct row *row)
{
	return bsearch((const char *)row + keys[key].row_offset, values->data, values->len, keys[key].size,
		       keys[key].type->compare);
}

void sort_add(struct sort *sort, enum key key)
{
	if (!(sort->set & KEY_BIT(key)))
		sort->keys[sort->count++] = key;
	sort->set |= KEY_BIT(key);
}

static bool sort_add_named(struct sort *sort, const char *word, GError **error)
{
	g_autofree char *names = keys_text(ALL_KEYS, ", ");
	enum key key = key_find(word);

	if (key < NR_KEYS)
		sort_add(sort, key);
	/* perf has it as a key, but lines are always in that order. */
	return key < NR_KEYS || !g_ascii_strcasecmp(word, "overhead") ||
	       fail(error, ERROR_USAGE, "'%s' is not a key; pick from %s", word, names);
}

bool sort_parse(struct sort *sort, const char *list, GError **error)
{
	g_auto(GStrv) words = g_strsplit_set(list, ", \t", -1);

	for (char **word = words; *word; word++) {
		if (**word && !sort_add_named(sort, *word, error))
			return false;
	}
	return sort->count || fail(error, ERROR_USAGE, "name a key or more, such as comm,dso");
}

/* This and place_keep() run for every row. Unrolled, each copy has a constant size. */
void place_from_row(struct place *place, const struct row *row, unsigned int set)
{
#pragma GCC unroll 16
	for (enum key key = 0; key < NR_KEYS; key++) {
		const char *value = (const char *)row + keys[key].row_offset;

		if (set & KEY_BIT(key) && keys[key].in_row)
			memcpy((char *)place + keys[key].offset, value,
			       keys[key].type == &comm_type ? strnlen(value, COMM_SIZE) : keys[key].size);
	}
}

void place_to_row(const struct place *place, struct row *row, unsigned int set)
{
	for (enum key key = 0; key < NR_KEYS; key++)
		if (set & KEY_BIT(key) && keys[key].in_row)
			memcpy((char *)row + keys[key].row_offset, (const char *)place + keys[key].offset,
			       keys[key].size);
}

struct place place_keep(const struct place *place, unsigned int set)
{
	struct place kept = {};

#pragma GCC unroll 16
	for (enum key key = 0; key < NR_KEYS; key++)
		if (set & KEY_BIT(key))
			memcpy((char *)&kept + keys[key].offset, (const char *)place + keys[key].offset,
			       keys[key].size);
	return kept;
}

struct place place_of(const struct row *row, unsigned int set)
{
	struct place place = {};

	if (row->charged)
		return place_keep(row->charged, set);
	place_from_row(&place, row, set);
	return place;
}

struct place place_join(const struct place *a, const struct place *b)
{
	struct place joined = *a;

	for (size_t i = 0; i < sizeof(joined); i++)
		((u8 *)&joined)[i] |= ((const u8 *)b)[i];
	return joined;
}

unsigned int place_hash(const struct place *place, const void *within)
{
	u64 words[sizeof(*place) / sizeof(u64)], hash = (uintptr_t)within;

	memcpy(words, place, sizeof(words));
	for (unsigned int i = 0; i < G_N_ELEMENTS(words); i++) {
		hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

unsigned int place_key_hash(const void *place)
{
	return place_hash(place, NULL);
}

int place_key_equal(const void *a, const void *b)
{
	return place_equal(a, b);
}

int place_compare(const struct place *a, const struct place *b)
{
	int order = 0;

#pragma GCC unroll 16
	for (enum key key = 0; key < NR_KEYS; key++)
		order = order ?: keys[key].type->compare((const char *)a + keys[key].offset,
							 (const char *)b + keys[key].offset);
	return order;
}

char *place_text(const struct place *place, enum key key)
{
	return keys[key].type->text((const char *)place + keys[key].offset);
}
