// SPDX-License-Identifier: GPL-2.0
#include "events/pfm.h"

#include <perfmon/pfmlib_perf_event.h>

/* Steps @table on to libpfm4's next table for this machine's cores. Start from a zeroed one. */
static bool next_table(pfm_pmu_info_t *table)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	for (pfm_pmu_t pmu = table->pmu + 1; pmu < PFM_PMU_MAX; pmu++) {
		*table = (pfm_pmu_info_t){ .size = sizeof(*table) };
		if (pfm_get_pmu_info(pmu, table) == PFM_SUCCESS && table->is_present &&
		    table->type == PFM_PMU_TYPE_CORE)
			return true;
	}
	return false;
}

const char *libpfm_model(void)
{
	for (pfm_pmu_info_t table = {}; next_table(&table);)
		if (table.pmu != PFM_PMU_INTEL_X86_ARCH)
			return table.desc;
	return NULL;
}

static bool encode(const pfm_pmu_info_t *table, const char *name, struct perf_event_attr *attr)
{
	g_autofree char *prefix = g_strconcat(table->name, "::", NULL);
	bool prefixed = !g_ascii_strncasecmp(name, prefix, strlen(prefix));
	g_autofree char *full = g_strconcat(prefixed ? "" : prefix, name, NULL);
	pfm_perf_encode_arg_t arg = { .attr = attr, .size = sizeof(arg) };

	/* Its own ":u=1" would set modes behind our back. */
	return pfm_get_os_event_encoding(full, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg) ==
		       PFM_SUCCESS && !attr->exclude_user && !attr->exclude_kernel;
}

bool libpfm_encode(struct event *event, const char *name)
{
	for (pfm_pmu_info_t table = {}; next_table(&table);) {
		/* This table holds on every Intel core, but a model's own comes first. */
		bool common = table.pmu == PFM_PMU_INTEL_X86_ARCH;
		struct perf_event_attr attr = { .size = sizeof(attr) };

		if (!encode(&table, name, &attr))
			continue;
		for (unsigned int i = 0; i < MAX(nr_core_types(), 1); i++)
			if (common ? !event->encodings[i].present :
				     nr_core_types() < 2 || core_type(i)->pmu == attr.type)
				event->encodings[i] = (struct encoding){
					true, pmu_present() ? core_type(i)->pmu : attr.type,
					attr.config, attr.config1, attr.config2,
				};
	}
	return event_present(event);
}

/* An event with unit masks is given once for each, as EVENT.MASK. */
static void each_mask(const pfm_event_info_t *event, event_name_fn *fn, void *data)
{
	g_autofree char *name = g_ascii_strdown(event->name, -1);
	bool masks = false;

	for (int i = 0; i < event->nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &attr) == PFM_SUCCESS &&
		    attr.type == PFM_ATTR_UMASK) {
			g_autofree char *mask = g_ascii_strdown(attr.name, -1);
			g_autofree char *full = g_strconcat(name, ".", mask, NULL);

			fn(full, attr.desc ?: "", data);
			masks = true;
		}
	}
	if (!masks)
		fn(name, event->desc ?: "", data);
}

void libpfm_each(event_name_fn *fn, void *data)
{
	for (pfm_pmu_info_t table = {}; next_table(&table);) {
		for (int i = table.first_event; i != -1; i = pfm_get_event_next(i)) {
			pfm_event_info_t event = { .size = sizeof(event) };

			if (pfm_get_event_info(i, PFM_OS_NONE, &event) == PFM_SUCCESS)
				each_mask(&event, fn, data);
		}
	}
}
