// SPDX-License-Identifier: GPL-2.0
#include <net/genetlink.h>

#include "config.h"

/* What the governor charges for a sample that nobody has calibrated, and the least. */
#define DEFAULT_COST_NS	2000
#define LEAST_COST_NS	100

#define COST_SIZE (PMUSAMP_NR_WORK * sizeof(u32))

static struct netlink_range_validation period_range = { 1, PMUSAMP_MAX_PERIOD };
static struct netlink_range_validation cost_range = { 0, PMUSAMP_MAX_COST };
static struct netlink_range_validation thread_range = { 1, PMUSAMP_MAX_THREADS };
static struct netlink_range_validation iteration_range = { 1, PMUSAMP_MAX_ITERATIONS };
static struct netlink_range_validation ring_range = { PMUSAMP_MIN_RING_KB, PMUSAMP_MAX_RING_KB };
static struct netlink_range_validation interval_range = {
	PMUSAMP_MIN_INTERVAL_NS, PMUSAMP_MAX_INTERVAL_NS,
};

static const struct nla_policy event_policy[PMUSAMP_EVENT_A_MAX + 1] = {
	[PMUSAMP_EVENT_A_TYPE]		= { .type = NLA_U32 },
	[PMUSAMP_EVENT_A_CONFIG]	= { .type = NLA_U64 },
	[PMUSAMP_EVENT_A_RINGS]		= NLA_POLICY_RANGE(NLA_U32, 1, PMUSAMP_RING_BOTH),
	[PMUSAMP_EVENT_A_PERIOD]	= NLA_POLICY_FULL_RANGE(NLA_U64, &period_range),
	[PMUSAMP_EVENT_A_COST]		= NLA_POLICY_EXACT_LEN(COST_SIZE),
	[PMUSAMP_EVENT_A_MARKER_COST]	= NLA_POLICY_FULL_RANGE(NLA_U32, &cost_range),
};

static const struct nla_policy layout_policy[PMUSAMP_LAYOUT_A_MAX + 1] = {
	[PMUSAMP_LAYOUT_A_ID]		= NLA_POLICY_MAX(NLA_U32, PMUSAMP_MAX_LAYOUTS - 1),
	[PMUSAMP_LAYOUT_A_CPU]		= { .type = NLA_U32 },
	[PMUSAMP_LAYOUT_A_EVENT]	= NLA_POLICY_NESTED(event_policy),
	[PMUSAMP_LAYOUT_A_COST_NS]	= NLA_POLICY_FULL_RANGE(NLA_U32, &cost_range),
};

#define ID_ARRAY NLA_POLICY_RANGE(NLA_BINARY, sizeof(u32), PMUSAMP_MAX_TARGETS * sizeof(u32))

const struct nla_policy pmusamp_policy[PMUSAMP_A_MAX + 1] = {
	[PMUSAMP_A_FD]			= { .type = NLA_U32 },
	[PMUSAMP_A_FLAGS]		= NLA_POLICY_MASK(NLA_U32, PMUSAMP_F_ALL),
	[PMUSAMP_A_CPUS]		= NLA_POLICY_MIN_LEN(sizeof(u32)),
	[PMUSAMP_A_LAYOUT]		= NLA_POLICY_NESTED(layout_policy),
	[PMUSAMP_A_INTERVAL_NS]		= NLA_POLICY_FULL_RANGE(NLA_U64, &interval_range),
	[PMUSAMP_A_RING_KB]		= NLA_POLICY_FULL_RANGE(NLA_U32, &ring_range),
	[PMUSAMP_A_MAX_OVERHEAD]	= NLA_POLICY_RANGE(NLA_U32, 1, PMUSAMP_MAX_OVERHEAD),
	[PMUSAMP_A_PIDS]		= ID_ARRAY,
	[PMUSAMP_A_TIDS]		= ID_ARRAY,
	[PMUSAMP_A_MAX_THREADS]		= NLA_POLICY_FULL_RANGE(NLA_U32, &thread_range),
	[PMUSAMP_A_ROUNDS]		= NLA_POLICY_RANGE(NLA_U32, 1, PMUSAMP_MAX_ROUNDS),
	[PMUSAMP_A_ITERATIONS]		= NLA_POLICY_FULL_RANGE(NLA_U32, &iteration_range),
	[PMUSAMP_A_CPU]			= { .type = NLA_U32 },
	[PMUSAMP_A_COST_NS]		= NLA_POLICY_FULL_RANGE(NLA_U32, &cost_range),
	[PMUSAMP_A_COSTS]		= NLA_POLICY_RANGE(NLA_BINARY, COST_SIZE,
							   PMUSAMP_MAX_TRIGGERS * COST_SIZE),
	[PMUSAMP_A_MAX_CALLERS]		= NLA_POLICY_MAX(NLA_U32, PMUSAMP_MAX_CALLERS),
	[PMUSAMP_A_CGROUP_FD]		= { .type = NLA_U32 },
};

/* Like NL_SET_ERR_MSG_ATTR, but an expression. */
static int reject(struct netlink_ext_ack *extack, const struct nlattr *attr, const char *why)
{
	NL_SET_BAD_ATTR(extack, attr);
	extack->_msg = why;
	return -EINVAL;
}

static u32 u32_or(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

static int parse_array(const struct nlattr *attr, const u32 **items, unsigned int *count,
		       struct netlink_ext_ack *extack)
{
	if (attr && nla_len(attr) % sizeof(u32))
		return reject(extack, attr, "not an array of u32");
	*items = attr ? nla_data(attr) : NULL;
	*count = attr ? nla_len(attr) / sizeof(u32) : 0;
	return 0;
}

static int parse_cpus(struct cpumask *mask, const struct nlattr *attr,
		      struct netlink_ext_ack *extack)
{
	unsigned int count;
	const u32 *cpus;
	int err;

	err = parse_array(attr, &cpus, &count, extack);
	if (err)
		return err;
	while (count--) {
		if (cpus[count] >= nr_cpu_ids || !cpu_possible(cpus[count]))
			return reject(extack, attr, "no such CPU");
		cpumask_set_cpu(cpus[count], mask);
	}
	return 0;
}

/* The policy has seen to it that @attr is not too long. */
static int parse_costs(void *costs, const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const u32 *given = nla_data(attr);
	unsigned int i;

	if (nla_len(attr) % COST_SIZE)
		return reject(extack, attr, "a trigger needs a cost for each kind of work");
	for (i = 0; i < nla_len(attr) / sizeof(u32); i++)
		if (given[i] > PMUSAMP_MAX_COST)
			return reject(extack, attr, "a cost is too great");
	memcpy(costs, given, nla_len(attr));
	return 0;
}

static u32 parse_sample_ns(const struct nlattr *attr)
{
	return max_t(u32, u32_or(attr, DEFAULT_COST_NS), LEAST_COST_NS);
}

static int parse_event(struct pmusamp_event *event, u32 *costs, const struct nlattr *nest,
		       struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[PMUSAMP_EVENT_A_MAX + 1];
	int err;

	err = nla_parse_nested(attrs, PMUSAMP_EVENT_A_MAX, nest, event_policy, extack);
	if (err)
		return err;
	if (!attrs[PMUSAMP_EVENT_A_TYPE] || !attrs[PMUSAMP_EVENT_A_CONFIG])
		return reject(extack, nest, "an event needs a type and a config");
	event->type = nla_get_u32(attrs[PMUSAMP_EVENT_A_TYPE]);
	event->config = nla_get_u64(attrs[PMUSAMP_EVENT_A_CONFIG]);
	event->modes = u32_or(attrs[PMUSAMP_EVENT_A_RINGS], PMUSAMP_RING_BOTH);
	if (attrs[PMUSAMP_EVENT_A_PERIOD])
		event->period = nla_get_u64(attrs[PMUSAMP_EVENT_A_PERIOD]);
	if (event->period && event->period < PMUSAMP_MIN_CYCLES && pmusamp_event_is_cycles(event))
		return reject(extack, nest, "a period of cycles must be at least 1000");
	if (event->period)
		event->marker_cost = u32_or(attrs[PMUSAMP_EVENT_A_MARKER_COST], 0);
	if (!attrs[PMUSAMP_EVENT_A_COST])
		return 0;
	return parse_costs(costs, attrs[PMUSAMP_EVENT_A_COST], extack);
}

/* A software event anywhere but at the end is taken for the PMU's, which then lacks it. */
static unsigned int count_hardware(const struct pmusamp_event *events, unsigned int count)
{
	while (count > 1 && !events[count - 1].period &&
	       (events[count - 1].type == PERF_TYPE_SOFTWARE ||
		events[count - 1].type == PERF_TYPE_TRACEPOINT))
		count--;
	return count;
}

static bool has_same_software(const struct pmusamp_config *config,
			      const struct pmusamp_layout *layout)
{
	unsigned int first = config->nr_hardware;

	return count_hardware(layout->events, config->nr_counters) == first &&
	       !memcmp(layout->events + first, config->layouts->events + first,
		       (config->nr_counters - first) * sizeof(*layout->events));
}

static int parse_layout(struct pmusamp_config *config, const struct nlattr *nest,
			struct netlink_ext_ack *extack)
{
	struct pmusamp_layout *layout = &config->layouts[config->nr_layouts];
	struct nlattr *attrs[PMUSAMP_LAYOUT_A_MAX + 1];
	unsigned int count = 0, triggers = 0;
	const struct nlattr *attr;
	int err, rest;

	err = nla_parse_nested(attrs, PMUSAMP_LAYOUT_A_MAX, nest, layout_policy, extack);
	if (err)
		return err;
	layout->id = u32_or(attrs[PMUSAMP_LAYOUT_A_ID], 0);
	layout->cpu = u32_or(attrs[PMUSAMP_LAYOUT_A_CPU], U32_MAX);
	layout->costs.sample_ns = parse_sample_ns(attrs[PMUSAMP_LAYOUT_A_COST_NS]);
	if (layout->cpu >= nr_cpu_ids || !cpumask_test_cpu(layout->cpu, &config->cpus) ||
	    !cpu_online(layout->cpu))
		return reject(extack, nest, "a layout must name an online CPU of the capture");

	nla_for_each_nested(attr, nest, rest) {
		struct pmusamp_event *event = &layout->events[count];
		u32 costs[PMUSAMP_NR_WORK] = {};

		if (nla_type(attr) != PMUSAMP_LAYOUT_A_EVENT)
			continue;
		if (count == PMUSAMP_MAX_COUNTERS)
			return reject(extack, attr, "more than 16 events");
		err = parse_event(event, costs, attr, extack);
		if (err)
			return err;
		if (count < PMUSAMP_MAX_TRIGGERS && event->period)
			memcpy(layout->costs.counts[count], costs, sizeof(costs));
		if (event->period && triggers++ != count)
			return reject(extack, attr, "triggers must come before other events");
		if (event->period != config->layouts->events[count++].period)
			return reject(extack, attr, "the layouts differ in their periods");
	}
	if (!count || (config->nr_layouts && count != config->nr_counters))
		return reject(extack, nest, "each layout needs the same number of events");
	if (triggers > PMUSAMP_MAX_TRIGGERS)
		return reject(extack, nest, "more than 8 triggers");
	if (config->nr_layouts && !has_same_software(config, layout))
		return reject(extack, nest, "the layouts differ in their software events");
	config->nr_counters = count;
	config->nr_hardware = count_hardware(layout->events, count);
	config->nr_triggers = triggers;
	config->nr_layouts++;
	return 0;
}

static int parse_cgroups(const struct pmusamp_config *config, struct pmusamp_targets *targets,
			 struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[PMUSAMP_A_CGROUP_FD];
	const struct nlattr *asker = fd ?: info->attrs[PMUSAMP_A_FLAGS];

	targets->has_cgroup = fd;
	targets->cgroup_fd = u32_or(fd, 0);
	if (!fd && !(config->flags & PMUSAMP_F_CGROUPS))
		return 0;
	if (!IS_ENABLED(CONFIG_CGROUPS))
		return reject(info->extack, asker, "this kernel has no cgroups");
	if (targets->nr_pids || targets->nr_tids)
		return reject(info->extack, asker, "both cgroups and threads to follow");
	if (config->flags & PMUSAMP_F_NO_SWITCHES)
		return reject(info->extack, asker, "cgroups take switches");
	return 0;
}

int pmusamp_config_parse(struct pmusamp_config *config, struct pmusamp_targets *targets,
			 struct genl_info *info)
{
	struct netlink_ext_ack *extack = info->extack;
	struct nlattr **attrs = info->attrs;
	const struct nlattr *attr;
	int err, rest;

	if (!attrs[PMUSAMP_A_CPUS] || !attrs[PMUSAMP_A_LAYOUT])
		return reject(extack, NULL, "a capture needs CPUs and a layout");
	err = parse_cpus(&config->cpus, attrs[PMUSAMP_A_CPUS], extack) ?:
	      parse_array(attrs[PMUSAMP_A_PIDS], &targets->pids, &targets->nr_pids, extack) ?:
	      parse_array(attrs[PMUSAMP_A_TIDS], &targets->tids, &targets->nr_tids, extack);
	if (err)
		return err;
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, rest) {
		if (nla_type(attr) != PMUSAMP_A_LAYOUT)
			continue;
		if (config->nr_layouts == PMUSAMP_MAX_LAYOUTS)
			return reject(extack, attr, "more than 4 layouts");
		err = parse_layout(config, attr, extack);
		if (err)
			return err;
	}

	config->flags = u32_or(attrs[PMUSAMP_A_FLAGS], 0);
	config->max_threads = u32_or(attrs[PMUSAMP_A_MAX_THREADS], PMUSAMP_DEFAULT_THREADS);
	config->callers = attrs[PMUSAMP_A_MAX_CALLERS];
	config->max_callers = u32_or(attrs[PMUSAMP_A_MAX_CALLERS], 0);
	config->ring_kb = u32_or(attrs[PMUSAMP_A_RING_KB], READ_ONCE(pmusamp_defaults.ring_kb));
	config->max_overhead = u32_or(attrs[PMUSAMP_A_MAX_OVERHEAD],
				      READ_ONCE(pmusamp_defaults.max_overhead));
	if (attrs[PMUSAMP_A_INTERVAL_NS])
		config->interval_ns = nla_get_u64(attrs[PMUSAMP_A_INTERVAL_NS]);

	if (!is_power_of_2(config->ring_kb))
		return reject(extack, attrs[PMUSAMP_A_RING_KB], "not a power of two");
	if (config->callers && config->ring_kb < PMUSAMP_MIN_CALLERS_RING_KB)
		return reject(extack, attrs[PMUSAMP_A_RING_KB], "callers need a ring of 32 KiB");
	if (config->interval_ns && config->nr_triggers)
		return reject(extack, attrs[PMUSAMP_A_INTERVAL_NS], "both a timer and a trigger");
	if ((config->flags & PMUSAMP_F_NO_SWITCHES) && (targets->nr_pids || targets->nr_tids))
		return reject(extack, attrs[PMUSAMP_A_FLAGS], "following threads takes switches");
	if ((config->flags & PMUSAMP_F_NO_SWITCHES) && (config->flags & PMUSAMP_F_REGIONS))
		return reject(extack, attrs[PMUSAMP_A_FLAGS], "regions take switches");
	return parse_cgroups(config, targets, info);
}

int pmusamp_config_parse_costs(struct pmusamp_costs *costs, u32 *cpu, struct genl_info *info)
{
	const struct nlattr *counts = info->attrs[PMUSAMP_A_COSTS];

	if (!info->attrs[PMUSAMP_A_CPU] || !info->attrs[PMUSAMP_A_COST_NS])
		return reject(info->extack, NULL, "a cost needs a CPU and a time");
	*cpu = nla_get_u32(info->attrs[PMUSAMP_A_CPU]);
	*costs = (struct pmusamp_costs){
		.sample_ns = parse_sample_ns(info->attrs[PMUSAMP_A_COST_NS]),
	};
	if (!counts)
		return 0;
	return parse_costs(costs->counts, counts, info->extack) ?: nla_len(counts) / COST_SIZE;
}
