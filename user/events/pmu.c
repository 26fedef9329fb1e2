// SPDX-License-Identifier: GPL-2.0
#include "events/pmu.h"

#include <stdlib.h>

#include "events/perf-abi.h"
#include "util/proc.h"
#include "util/units.h"

#define DEVICES "bus/event_source/devices"

static const char *sysfs = "/sys";
static struct core_type types[MAX_CORE_TYPES];
static unsigned int nr_types;
static bool scanned;

void pmu_set_sysfs(const char *root)
{
	while (nr_types) {
		g_free(types[--nr_types].name);
		g_array_unref(types[nr_types].cpus);
	}
	sysfs = g_intern_string(root);
	scanned = false;
}

/* @file may be NULL, if @entry is the file. */
static char *read_pmu(const char *pmu, const char *entry, const char *file)
{
	g_autofree char *path = g_build_filename(sysfs, DEVICES, pmu, entry, file, NULL);

	return read_setting(path);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The sorted names in a PMU's folder; with no @pmu, the PMUs. */
static char **list_pmu(const char *pmu, const char *entry)
{
	g_autofree char *path = g_build_filename(sysfs, DEVICES, pmu, entry, NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	GPtrArray *names = g_ptr_array_new();
	const char *name;

	/* An alias may have companions, such as NAME.scale. */
	while (dir && (name = g_dir_read_name(dir)))
		if (!strchr(name, '.'))
			g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, false);
}

bool pmu_exists(const char *name)
{
	g_autofree char *type = read_pmu(name, "type", NULL);

	return type;
}

/* A core PMU is "cpu", or has a file "cpus". Other PMUs have a "cpumask", or neither. */
static void scan_pmu(const char *name, const char *online_list)
{
	g_autofree char *type = read_pmu(name, "type", NULL);
	g_autofree char *list = read_pmu(name, "cpus", NULL);
	g_autoptr(GArray) cpus = ids_new();
	g_autoptr(GArray) online = ids_new();

	if (!type || (!list && strcmp(name, "cpu")) ||
	    !parse_cpus(list ?: online_list, cpus, NULL) || !parse_cpus(online_list, online, NULL))
		return;
	for (unsigned int i = online->len; i--;)
		if (!ids_contain(cpus, g_array_index(online, u32, i)))
			g_array_remove_index(online, i);
	if (online->len)
		types[nr_types++] = (struct core_type){
			g_strdup(name), strtoul(type, NULL, 10), g_steal_pointer(&online),
		};
}

static int compare_types(const void *a, const void *b)
{
	return (int)((const struct core_type *)a)->pmu - (int)((const struct core_type *)b)->pmu;
}

unsigned int nr_core_types(void)
{
	if (!scanned) {
		g_autofree char *path = g_build_filename(sysfs, "devices/system/cpu/online", NULL);
		g_autofree char *online = read_setting(path);
		g_auto(GStrv) names = list_pmu(NULL, NULL);

		for (char **name = names; online && *name && nr_types < MAX_CORE_TYPES; name++)
			scan_pmu(*name, online);
		qsort(types, nr_types, sizeof(*types), compare_types);
		scanned = true;
	}
	return nr_types;
}

const struct core_type *core_type(unsigned int index)
{
	return index < nr_core_types() ? &types[index] : NULL;
}

bool pmu_present(void)
{
	return nr_core_types();
}

int layout_of_cpu(u32 cpu)
{
	for (unsigned int i = 0; i < nr_core_types(); i++)
		if (ids_contain(core_type(i)->cpus, cpu))
			return i;
	return nr_core_types() > 1 ? -1 : 0;
}

void pmu_encode_generic(struct event *event, u32 type, u64 config)
{
	/* A hybrid stays one when all its cores of one type are offline. */
	bool hybrid = nr_core_types() > 1 || (pmu_present() && g_str_has_prefix(core_type(0)->name, "cpu_"));

	for (unsigned int i = 0; i < MAX(nr_core_types(), 1); i++)
		event->encodings[i] = (struct encoding){
			true, type, config | (hybrid ? (u64)core_type(i)->pmu << PERF_PMU_TYPE_SHIFT : 0),
		};
}

void pmu_encode_raw(struct event *event, u64 config)
{
	for (unsigned int i = 0; i < MAX(nr_core_types(), 1); i++)
		event->encodings[i] =
			(struct encoding){ true, pmu_present() ? core_type(i)->pmu : PERF_TYPE_RAW, config };
}

static u64 *find_field(struct encoding *encoding, const char *name)
{
	if (!strcmp(name, "config"))
		return &encoding->config;
	if (!strcmp(name, "config1"))
		return &encoding->config1;
	return strcmp(name, "config2") ? NULL : &encoding->config2;
}

/* A format such as "config:0-7,32-35" gives the bits that a value is spread over. */
static bool deposit(const char *term, const char *format, u64 value, struct encoding *encoding,
		    GError **error)
{
	g_auto(GStrv) parts = g_strsplit(format, ":", 2);
	g_autoptr(GArray) bits = ids_new();
	u64 *field = *parts ? find_field(encoding, parts[0]) : NULL;

	if (!field || !parts[1] || !parse_cpus(parts[1], bits, NULL) ||
	    g_array_index(bits, u32, bits->len - 1) > 63)
		return fail(error, ERROR_USAGE, "'%s' goes in '%s', which pmusamp cannot set; drop it",
			    term, format);
	if (bits->len < 64 && value >> bits->len)
		return fail(error, ERROR_USAGE, "'%s' is too large; the most is %#" PRIx64, term,
			    (UINT64_C(1) << bits->len) - 1);
	for (unsigned int i = 0; i < bits->len; i++, value >>= 1) {
		u32 bit = g_array_index(bits, u32, i);

		*field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
	}
	return true;
}

static bool apply_setting(const struct core_type *type, const char *term,
			  struct encoding *encoding, GError **error)
{
	const char *equals = strchrnul(term, '=');
	g_autofree char *key = g_strndup(term, equals - term);
	g_autofree char *format = find_field(encoding, key) ? g_strconcat(key, ":0-63", NULL) :
							      read_pmu(type->name, "format", key);
	u64 value = 1;

	if (!format) {
		g_auto(GStrv) keys = list_pmu(type->name, "format");
		g_autofree char *known = g_strjoinv(", ", keys);

		return fail(error, ERROR_USAGE, "%s has no term or event '%s'; its terms are %s, name and period",
			    type->name, key, known);
	}
	if (*equals && !parse_count(equals + 1, &value, NULL))
		return fail(error, ERROR_USAGE, "'%s' needs a number, such as 12 or 0xd4", term);
	return deposit(term, format, value, encoding, error);
}

bool pmu_apply_term(const struct core_type *type, const char *term, struct encoding *encoding,
		    GError **error)
{
	g_autofree char *alias = strchr(term, '.') ? NULL : read_pmu(type->name, "events", term);
	g_auto(GStrv) settings = g_strsplit(alias ?: term, ",", -1);

	for (char **setting = settings; *setting; setting++)
		if (!apply_setting(type, *setting, encoding, error))
			return false;
	return true;
}

bool pmu_encode_alias(struct event *event, const char *name)
{
	for (unsigned int i = 0; i < nr_core_types(); i++) {
		g_auto(GStrv) aliases = list_pmu(core_type(i)->name, "events");
		struct encoding encoding = { true, core_type(i)->pmu };

		if (g_strv_contains((const char **)aliases, name) &&
		    pmu_apply_term(core_type(i), name, &encoding, NULL))
			event->encodings[i] = encoding;
	}
	return event_present(event);
}

void pmu_each_alias(event_name_fn *fn, void *data)
{
	for (unsigned int i = 0; i < nr_core_types(); i++) {
		g_auto(GStrv) aliases = list_pmu(core_type(i)->name, "events");

		for (char **alias = aliases; *alias; alias++) {
			g_autofree char *terms = read_pmu(core_type(i)->name, "events", *alias);
			g_autofree char *name = g_strdup_printf("%s/%s/", core_type(i)->name, *alias);

			fn(nr_core_types() > 1 ? name : *alias, terms ?: "", data);
		}
	}
}
