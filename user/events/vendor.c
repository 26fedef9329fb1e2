// SPDX-License-Identifier: GPL-2.0
#include "events/vendor.h"

#include "events/perf-abi.h"
#include "events/perf-list.h"
#include "events/pfm.h"
#include "events/pmu.h"

/* On every Intel core, this is the code for cycles. On AMD's and Arm's it is not. */
#define INTEL_CYCLES 0x3c

/*
 * Intel's tables give the event of fixed counter N as event 0 with the unit mask
 * N + 1. That is no real code: on a general counter it counts nothing, and which
 * ones the kernel steers to their counters depends on the model.
 */
static const struct generic {
	const char *alias;	/* the kernel's driver has its real code under this name */
	u64 pseudo_code;
	u64 config;
	enum quantity quantity;
} generics[] = {
	{ "instructions", 0x100, PERF_COUNT_HW_INSTRUCTIONS, QUANTITY_INSTRUCTIONS },
	{ "cpu-cycles", 0x200, PERF_COUNT_HW_CPU_CYCLES, QUANTITY_CYCLES },
	{ "ref-cycles", 0x300, PERF_COUNT_HW_REF_CPU_CYCLES, QUANTITY_OTHER },
};

static bool alias_is(const struct core_type *type, const char *alias, u64 config)
{
	struct encoding encoding = {};

	return pmu_apply_term(type, alias, &encoding, NULL) && encoding.config == config;
}

static bool counts(const struct core_type *type, const struct encoding *encoding,
		   const struct generic *generic)
{
	if (encoding->config1 || encoding->config2)
		return false;
	return alias_is(type, generic->alias, encoding->config) ||
	       (encoding->config == generic->pseudo_code && alias_is(type, "cpu-cycles", INTEL_CYCLES));
}

/* As the generic event that it is, it gets the right counter, shares it, and is corrected. */
static void make_generic(struct event *event, const struct generic *generic)
{
	struct event plain = {};
	unsigned int matches = 0, present = 0;

	pmu_encode_generic(&plain, PERF_TYPE_HARDWARE, generic->config);
	for (unsigned int i = 0; i < nr_core_types(); i++) {
		struct encoding *encoding = &event->encodings[i];

		present += encoding->present;
		if (encoding->present && encoding->type != PERF_TYPE_HARDWARE &&
		    counts(core_type(i), encoding, generic)) {
			*encoding = plain.encodings[i];
			matches++;
		}
	}
	if (matches && matches == present)
		event->quantity = generic->quantity;
}

bool vendor_encode(struct event *event, const char *name, GError **error)
{
	/* libpfm4 takes EVENT:MASK as well as EVENT.MASK, so perf's names do too. */
	g_autofree char *dotted = g_strdelimit(g_strdup(name), ":", '.');

	if (!libpfm_encode(event, name) && !perf_list_encode(event, dotted, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(generics); i++)
		make_generic(event, &generics[i]);
	return true;
}

void vendor_each(event_name_fn *fn, void *data)
{
	libpfm_each(fn, data);
	perf_list_each(fn, data);
}

char *vendor_why_unknown(void)
{
	g_autoptr(GError) error = NULL;

	if (perf_list_program(&error))
		return NULL;
	if (!pmu_present())
		return g_strdup(error->message);
	return g_strdup_printf("libpfm4 %s, and %s",
			       libpfm_model() ? "has only some of this CPU's names" :
						"does not know this CPU", error->message);
}

char *vendor_names_origin(GError **error)
{
	g_autoptr(GError) no_perf = NULL;
	const char *model = libpfm_model(), *perf = perf_list_program(&no_perf);
	g_autofree char *why = vendor_why_unknown();

	if (model && perf)
		return g_strdup_printf("libpfm4 (%s) and %s", model, perf);
	if (perf)
		return g_strdup_printf("%s alone, as libpfm4 does not know this CPU", perf);
	if (model && pmu_present())
		return g_strdup_printf("libpfm4 (%s) alone, as %s", model, no_perf->message);
	fail(error, ERROR_UNAVAILABLE, "%s", why);
	return NULL;
}
