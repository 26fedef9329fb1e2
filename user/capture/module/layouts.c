// SPDX-License-Identifier: GPL-2.0
#include "capture/module/layouts.h"

#include "util/proc.h"

static u32 silicon_of(const GArray *silicon, u32 cpu)
{
	return cpu < silicon->len ? g_array_index(silicon, u32, cpu) : 0;
}

/* The layout that @cpu belongs to. That is one past the last if there is none yet. */
static unsigned int find(const struct module_layout *layouts, unsigned int count,
			 const GArray *silicon, unsigned int pmu, u32 cpu)
{
	for (unsigned int i = 0; i < count; i++)
		if (layouts[i].pmu == pmu &&
		    (layouts[i].cpu < 0 || silicon_of(silicon, layouts[i].cpu) == silicon_of(silicon, cpu)))
			return i;
	return count;
}

bool layouts_choose(struct module_layout layouts[MAX_CORE_TYPES], const GArray *cpus,
		    const GArray *silicon, struct capture_info *info, GError **error)
{
	struct cpu_mask allowed = {};
	int here = sched_getcpu();

	sched_getaffinity(0, sizeof(allowed), allowed.set);
	for (unsigned int i = 0; i < MAX_CORE_TYPES; i++)
		layouts[i] = (struct module_layout){ -1, i };

	for (unsigned int i = 0; i < cpus->len; i++) {
		u32 cpu = g_array_index(cpus, u32, i);
		int pmu = layout_of_cpu(cpu);
		unsigned int type;

		if (pmu < 0 || !pmu_present() || !ids_contain(core_type(pmu)->cpus, cpu))
			continue;
		type = find(layouts, info->nr_core_types, silicon, pmu, cpu);
		if (type == MAX_CORE_TYPES)
			return fail(error, ERROR_UNAVAILABLE,
				    "the CPUs are of more than %d core types; choose some with -C",
				    MAX_CORE_TYPES);
		if (type == info->nr_core_types) {
			layouts[type].pmu = pmu;
			info->core_types[info->nr_core_types++] = (struct core_type_info){
				.name = g_strdup(core_type(pmu)->name), .absent = info->core_types[pmu].absent,
			};
		}
		/* Calibration has to run there, and best where we are already. */
		if (layouts[type].cpu < 0 ||
		    (layouts[type].cpu != here && CPU_ISSET_S(cpu, sizeof(allowed), allowed.set)))
			layouts[type].cpu = cpu;
	}
	return true;
}
