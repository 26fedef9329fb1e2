// SPDX-License-Identifier: GPL-2.0
/*
 * The models are those of Linux's tools/perf/pmu-events/arch/x86/mapfile.csv, and
 * the codes are the vendors', as in the event lists beside that file.
 */
#include "events/cores.h"

#include "events/pmu.h"

#define EVENT_SELECT	0xff

static const char *const family_names[] = {
	"unknown", "intel", "skylake", "icelake", "goldencove", "atom", "zen", "zen4", "zen5",
};

/* The first that matches "VENDOR-FAMILY-MODEL" holds. The model is two hex digits. */
static const struct {
	const char *pattern;
	enum core_family family;
	bool hybrid;
} models[] = {
	{ "GenuineIntel-6-(4e|55|5e|8e|9e|a5|a6)", CORE_SKYLAKE },
	{ "GenuineIntel-6-(6a|6c|7d|7e|8c|8d|a7)", CORE_ICE_LAKE },
	{ "GenuineIntel-6-(8f|ad|ae|cf)", CORE_GOLDEN_COVE },
	{ "GenuineIntel-6-(97|9a|aa|ac|b5|b7|ba|bd|bf|c5|c6|cc|d5|e5)", CORE_GOLDEN_COVE, true },
	{ "GenuineIntel-", CORE_OTHER_INTEL },
	{ "AuthenticAMD-(23-|25-[0245])", CORE_ZEN },
	{ "AuthenticAMD-25-", CORE_ZEN4 },
	{ "AuthenticAMD-26-", CORE_ZEN5 },
};

/*
 * All count on general counters. An E-core's codes change with each generation, so
 * they come from the aliases of the kernel's driver.
 */
static const struct {
	const char *name;
	unsigned int families;
	u64 code;
	const char *atom_alias;
} core_events[] = {
	{ "uops_issued.any", CORE_SKYLAKE, 0x010e },
	{ "uops_retired.retire_slots", CORE_SKYLAKE, 0x02c2 },
	{ "int_misc.recovery_cycles", CORE_SKYLAKE, 0x010d },
	{ "idq_uops_not_delivered.core", CORE_SKYLAKE, 0x019c },

	/* topdown.slots_p, uops_retired.slots, idq_bubbles.core, topdown.{backend_bound,bad_spec}_slots */
	{ "all_slots", CORE_ICE_LAKE, 0x01a4 },
	{ "retiring_slots", CORE_ICE_LAKE | CORE_GOLDEN_COVE | CORE_ATOM, 0x02c2, "topdown-retiring" },
	{ "frontend_slots", CORE_ICE_LAKE | CORE_GOLDEN_COVE | CORE_ATOM, 0x019c, "topdown-fe-bound" },
	{ "backend_slots", CORE_ICE_LAKE | CORE_GOLDEN_COVE | CORE_ATOM, 0x02a4, "topdown-be-bound" },
	{ "bad_spec_slots", CORE_GOLDEN_COVE | CORE_ATOM, 0x04a4, "topdown-bad-spec" },

	{ "mem_load_retired.l2_miss", CORES_BIG_INTEL, 0x10d1 },

	{ "ex_ret_ops", CORES_SINCE_ZEN4, 0x00c1 },
	{ "de_src_op_disp.all", CORES_SINCE_ZEN4, 0x07aa },
	{ "de_no_dispatch_per_slot.no_ops_from_frontend", CORES_SINCE_ZEN4, 0x1000001a0 },
	{ "de_no_dispatch_per_slot.backend_stalls", CORES_SINCE_ZEN4, 0x100001ea0 },
	{ "l2_cache_req_stat.ic_dc_miss_in_l2", CORES_ZEN, 0x0964 },
	{ "ls_any_fills_from_sys.dram_io_all", CORES_SINCE_ZEN4, 0x4844 },
};

static bool find_alias(unsigned int type, const char *alias, struct encoding *encoding)
{
	*encoding = (struct encoding){ true, core_type(type)->pmu };
	return alias && pmu_apply_term(core_type(type), alias, encoding, NULL);
}

/* A P-core has this alias too, but for a field of PERF_METRICS, which no event select names. */
static bool is_atom(unsigned int type)
{
	struct encoding encoding;

	return (find_alias(type, "topdown-retiring", &encoding) && encoding.config & EVENT_SELECT) ||
	       !strcmp(core_type(type)->name, "cpu_atom") || !strcmp(core_type(type)->name, "cpu_lowpower");
}

/* A kernel that does not know a hybrid gives its P-cores and E-cores one PMU, with no such alias. */
static bool kernel_knows_hybrid(void)
{
	struct encoding encoding;

	return strcmp(core_type(0)->name, "cpu") || find_alias(0, "topdown-retiring", &encoding);
}

static char *model_of(const char *cpuinfo)
{
	g_autoptr(GRegex) regex = g_regex_new("vendor_id\\s*: (\\w+)\\s+cpu family\\s*: (\\d+)\\s+model\\s*: (\\d+)",
					      G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_auto(GStrv) parts = g_regex_match(regex, cpuinfo, 0, &match) ? g_match_info_fetch_all(match) : NULL;

	if (!parts)
		return g_strdup("");
	return g_strdup_printf("%s-%s-%02x", parts[1], parts[2], (unsigned int)g_ascii_strtoull(parts[3], NULL, 10));
}

enum core_family core_family_of(const char *cpuinfo)
{
	g_autofree char *model = model_of(cpuinfo);

	for (size_t i = 0; i < G_N_ELEMENTS(models) && pmu_present(); i++) {
		if (!g_regex_match_simple(models[i].pattern, model, G_REGEX_ANCHORED, 0) ||
		    (models[i].hybrid && !kernel_knows_hybrid()))
			continue;
		return models[i].family == CORE_OTHER_INTEL && nr_core_types() == 1 && is_atom(0) ?
			CORE_ATOM : models[i].family;
	}
	return CORE_UNKNOWN;
}

enum core_family core_family(void)
{
	static enum core_family family;
	/* The first CPU's first lines will do, and the rest take long on a large machine. */
	char start[256] = "";
	g_autoptr(FILE) file = family ? NULL : fopen("/proc/cpuinfo", "re");

	if (file && fread(start, 1, sizeof(start) - 1, file))
		family = core_family_of(start);
	return family ?: CORE_UNKNOWN;
}

const char *core_family_name(enum core_family family)
{
	return family_names[__builtin_ctz(family)];
}

enum core_family core_family_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(family_names); i++)
		if (!g_strcmp0(name, family_names[i]))
			return 1 << i;
	return CORE_UNKNOWN;
}

bool core_encode(struct event *event, enum core_family family, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(core_events); i++) {
		if (!(core_events[i].families & family) || !names_match(core_events[i].name, name))
			continue;
		pmu_encode_raw(event, core_events[i].code);
		for (unsigned int type = 0; type < nr_core_types(); type++)
			if (is_atom(type) && !find_alias(type, core_events[i].atom_alias, &event->encodings[type]))
				event->encodings[type] = (struct encoding){};
		return true;
	}
	return false;
}
