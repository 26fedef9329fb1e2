// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/addresses.h"

#include <unistd.h>

#include "capture/perf/pebs.h"
#include "events/pmu.h"

/* A prime, so as not to keep step with a loop, and long enough for perf's limit on the rate. */
#define ACCESS_PERIOD	50021

#define LOADS		"mem-loads"
#define STORES		"mem-stores"

void addresses_ask(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_ADDR;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return;
	attr->sample_type |= PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	attr->precise_ip = PEBS_PRECISION;
}

struct sample_record *addresses_extract(const struct perf_event_header *sample,
					const struct perf_event_attr *attr, struct pmusamp_access *access)
{
	size_t before = offsetof(struct sample_record, nr), after = sample->size - before - sizeof(u64);
	const u64 *addr = (const void *)((const u8 *)sample + before);
	const u64 *end = (const void *)((const u8 *)sample + sample->size);
	struct sample_record *usual = g_memdup(sample, sample->size);

	*access = (struct pmusamp_access){
		.header = { .type = PMUSAMP_RECORD_ACCESS, .size = sizeof(*access) },
		.addr = *addr,
	};
	/* In the copy too, the cgroup stays the last word. */
	end -= !!(attr->sample_type & PERF_SAMPLE_CGROUP);
	if (attr->sample_type & PERF_SAMPLE_DATA_SRC) {
		access->latency = MIN(end[-2], UINT32_MAX);
		access->source = end[-1];
	}
	memcpy((u8 *)usual + before, addr + 1, after);
	return usual;
}

/* Whether @event is the kernel's alias @name, whatever its threshold of latency. */
static bool is_alias(const struct event *event, u32 layout, const char *name)
{
	struct event alias = {};

	return event->kind == EVENT_HARDWARE && pmu_encode_alias(&alias, name) &&
	       alias.encodings[layout].present && alias.encodings[layout].config == event->encodings[layout].config;
}

bool addresses_add_helper(struct group_spec *spec, const struct event *trigger)
{
	struct event helper = {};
	const struct encoding *encoding = &helper.encodings[spec->layout];

	if (!is_alias(trigger, spec->layout, LOADS) || !pmu_encode_alias(&helper, LOADS "-aux") || !encoding->present)
		return false;
	group_spec_add_software(spec, encoding->config, LOADS "-aux")->attr.type = encoding->type;
	return true;
}

/* The kernel may name an event that it cannot sample precisely, as in a virtual machine. */
static bool is_precise(const struct event *event)
{
	for (u32 layout = 0; layout < nr_core_types(); layout++) {
		const struct encoding *encoding = &event->encodings[layout];
		struct perf_event_attr attr = {
			.type = encoding->type,
			.config = encoding->config,
			.config1 = encoding->config1,
			.sample_period = ACCESS_PERIOD,
			.precise_ip = PEBS_PRECISION,
			.disabled = true,
			.exclude_kernel = true,
		};
		int fd = encoding->present ? perf_open(&attr, 0, -1, -1) : -1;

		if (fd >= 0)
			return !close(fd);
	}
	return false;
}

static bool has_precise(const char *name)
{
	struct event event = {};

	return pmu_encode_alias(&event, name) && is_precise(&event);
}

static bool is_fault(const struct event *event)
{
	u64 config = event->encodings[0].config;

	return event->kind == EVENT_SOFTWARE &&
	       (config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static bool is_access(const struct event *event)
{
	for (u32 layout = 0; layout < nr_core_types(); layout++)
		if (is_alias(event, layout, LOADS) || is_alias(event, layout, STORES))
			return true;
	return is_fault(event);
}

static bool check_trigger(const struct event *event, GError **error)
{
	if (is_fault(event))
		return true;
	if (event->kind != EVENT_HARDWARE || event->quantity != QUANTITY_OTHER)
		return fail(error, ERROR_USAGE,
			    "samples on '%s' have no data address; with -d, give a period only to page-faults, or to events such as " LOADS,
			    event->spelling);
	return is_precise(event) ||
	       fail(error, ERROR_UNAVAILABLE,
		    "samples on '%s' have no data address here, as that takes Intel's PEBS; try -e page-faults",
		    event->spelling);
}

static const char *best_events(const struct request *request)
{
	if (!has_precise(LOADS))
		return has_precise(STORES) ? STORES : "page-faults";
	/* The pebs source takes one trigger. */
	return request->source != SOURCE_PEBS && has_precise(STORES) ? LOADS "," STORES : LOADS;
}

/* They go first, as a report ranks by the first event. */
static bool add_best_events(struct request *request, GError **error)
{
	g_autoptr(GArray) before = request->events;

	request->events = events_new();
	if (!events_parse(request->events, best_events(request), error))
		return false;
	if (is_fault(&g_array_index(request->events, struct event, 0)))
		notices_add(unless_quiet(request),
			    "this machine cannot sample loads and stores, which takes Intel's PEBS, so the addresses are those of page faults");
	for_each_event(event, before)
		if (!events_add(request->events, event, error))
			return false;
	return true;
}

bool addresses_choose_triggers(struct request *request, GError **error)
{
	bool has_trigger = false, has_access = false;

	if (request->source == SOURCE_MODULE)
		return fail(error, ERROR_USAGE, "the module's samples have no data address; drop -d or --source module");
	if (request->interval_ns)
		return fail(error, ERROR_USAGE, "a timer's samples have no data address; drop -d, or -I and -F");
	for_each_event(event, request->events) {
		has_trigger |= event->period != 0;
		has_access |= is_access(event);
	}
	if (has_trigger && request->period_cycles)
		return fail(error, ERROR_USAGE, "with -d, -c is the period of the accesses, and an event has one already; drop -c");
	if (!has_trigger && !has_access && !add_best_events(request, error))
		return false;
	for_each_event(event, request->events) {
		if (!has_trigger && is_access(event))
			event->period = request->period_cycles ?: is_fault(event) ? 1 : ACCESS_PERIOD;
		if (event->period && !check_trigger(event, error))
			return false;
	}
	request->period_cycles = 0;
	return true;
}
