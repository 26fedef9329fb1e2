// SPDX-License-Identifier: GPL-2.0
#include "capture/topology.h"

#include <glob.h>

#include "util/proc.h"

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%u/"

struct position {
	u32 cpu;
	u64 ids[LEVEL_NODE + 1];	/* by level; 0 for those that do not tell groups apart */
};

/* The kernel leaves out the file of a level that the machine lacks, or has -1 in it. */
static u64 read_id(u32 cpu, const char *file)
{
	g_autofree char *path = g_strdup_printf(CPU_FOLDER "topology/%s", cpu, file);
	g_autofree char *text = read_setting(path);

	return text && *text != '-' ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static u64 read_node(u32 cpu)
{
	g_autofree char *pattern = g_strdup_printf(CPU_FOLDER "node[0-9]*", cpu);
	glob_t found = {};
	u64 node = 0;

	if (!glob(pattern, 0, NULL, &found))
		node = g_ascii_strtoull(strrchr(*found.gl_pathv, '/') + strlen("/node"), NULL, 10);
	globfree(&found);
	return node;
}

static struct position locate(u32 cpu, enum topology_level level)
{
	static const char *const files[LEVEL_NODE] = { "physical_package_id", "die_id", "core_id" };
	struct position position = { cpu };

	if (level == LEVEL_NODE)
		position.ids[LEVEL_NODE] = read_node(cpu);
	for (enum topology_level outer = 0; level < LEVEL_NODE && outer <= level; outer++)
		position.ids[outer] = read_id(cpu, files[outer]);
	return position;
}

static int compare_positions(const void *left, const void *right)
{
	const struct position *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(a->ids); i++)
		order = order ?: compare_u64(&a->ids[i], &b->ids[i]);
	return order;
}

static const char *name_of(const struct position *position, enum topology_level level)
{
	g_autoptr(GString) name = g_string_new(NULL);

	for (enum topology_level part = level == LEVEL_NODE ? level : 0; part <= level; part++)
		g_string_append_printf(name, "%s%c%" PRIu64, name->len ? "-" : "", "SDCN"[part], position->ids[part]);
	return g_intern_string(name->str);
}

static void add_cpu(struct topology *topology, u32 cpu, const char *name)
{
	GArray *groups = topology->groups;

	if (!groups->len || g_array_index(groups, struct cpu_group, groups->len - 1).name != name)
		g_array_append_vals(groups, &(struct cpu_group){ name }, 1);
	g_array_index(groups, struct cpu_group, groups->len - 1).nr_cpus++;
	while (topology->indices->len <= cpu)
		g_array_append_vals(topology->indices, &(u32){ PMUSAMP_NO_ID }, 1);
	g_array_index(topology->indices, u32, cpu) = groups->len - 1;
}

struct topology *topology_new(enum topology_level level, const GArray *cpus, GError **error)
{
	static const char *const levels[] = { "socket", "die", "core", "node" };
	g_autoptr(GArray) positions = g_array_new(false, false, sizeof(struct position));
	g_autoptr(GArray) online = proc_cpus("online", error);
	struct topology *topology;

	if (!online)
		return NULL;
	for_each_id(cpu, online) {
		struct position position = locate(cpu, level);

		if (!cpus->len || ids_contain(cpus, cpu))
			g_array_append_val(positions, position);
	}
	g_array_sort(positions, compare_positions);

	topology = g_new(struct topology, 1);
	*topology = (struct topology){ levels[level], g_array_new(false, false, sizeof(struct cpu_group)), ids_new() };
	for_each_element(const struct position, position, positions)
		add_cpu(topology, position->cpu, name_of(position, level));
	return topology;
}

void topology_free(struct topology *topology)
{
	g_array_unref(topology->groups);
	g_array_unref(topology->indices);
	g_free(topology);
}
