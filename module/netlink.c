// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "capture.h"
#include "device.h"
#include "netlink.h"
#include "version.h"

/* More than any reply takes, but for its list of core types. */
#define REPLY_SIZE 512

#define FEATURES (PMUSAMP_FEATURE_CORE_TYPES | PMUSAMP_FEATURE_PLACEHOLDERS | \
		  PMUSAMP_FEATURE_PAUSE | \
		  PMUSAMP_FEATURE_FIRMWARE | PMUSAMP_FEATURE_TIME | PMUSAMP_FEATURE_SOFTWARE | \
		  PMUSAMP_FEATURE_SET_COST | PMUSAMP_FEATURE_LATE | PMUSAMP_FEATURE_CALLERS | \
		  PMUSAMP_FEATURE_REGIONS | PMUSAMP_FEATURE_ENTRIES | \
		  (IS_ENABLED(CONFIG_CGROUPS) ? PMUSAMP_FEATURE_CGROUPS : 0))

static struct genl_family family;

static const char *const cause_text[] = {
	[PMUSAMP_CAUSE_NO_PMU]		= "there is no supported PMU",
	[PMUSAMP_CAUSE_DEAD_PMU]	= "the PMU's registers do not work",
	[PMUSAMP_CAUSE_CAPTURE]		= "another capture has the PMU",
	[PMUSAMP_CAUSE_PERF]		= "perf or the NMI watchdog has the PMU",
	[PMUSAMP_CAUSE_NO_RESERVATION]	= "perf cannot be kept off this PMU",
	[PMUSAMP_CAUSE_FIRMWARE]	= "firmware or another tool holds a counter",
	[PMUSAMP_CAUSE_RDPMC]		= "perf's rdpmc setting is 2",
	[PMUSAMP_CAUSE_NO_EVENT]	= "the CPU lacks an event",
	[PMUSAMP_CAUSE_NEEDS_PERF]	= "only perf can count an event",
	[PMUSAMP_CAUSE_NO_COUNTER]	= "there are more events than counters",
	[PMUSAMP_CAUSE_NO_TARGET]	= "a target does not exist",
	[PMUSAMP_CAUSE_THREADS]		= "there are too many threads to follow",
	[PMUSAMP_CAUSE_CLOBBERED]	= "the PMU's registers were overwritten",
	[PMUSAMP_CAUSE_CORE_TYPE]	= "no layout is for a CPU's core type",
	[PMUSAMP_CAUSE_REBOOT]		= "the machine is shutting down",
	[PMUSAMP_CAUSE_EVICTED]		= "a pinned perf event took the PMU",
};

static const char *explain(struct pmusamp_capture *capture, int err)
{
	u32 cause = capture ? pmusamp_failure_cause(&capture->failure).code : PMUSAMP_CAUSE_NONE;

	/* The kernel gives ENOENT for a cgroup that has been removed. */
	if (cause == PMUSAMP_CAUSE_NONE && (err == -EBADF || err == -ENOENT))
		return "not a descriptor of a cgroup (v2) that exists";
	switch (err) {
	case -EALREADY:
		return "the capture has been through that step";
	case -ENOTCONN:
		return "the capture is not ready for that step, or has ended";
	case -EEXIST:
		return "a file keeps the rings that it was first given";
	case -E2BIG:
		return "the rings would take more than a quarter of RAM";
	case -ENOMEM:
		return "out of memory";
	case -ENXIO:
		return "a layout's CPU went offline";
	case -EAGAIN:
		return "the machine is suspending or shutting down";
	default:
		return cause_text[cause] ?: "the kernel refused";
	}
}

static void read_core_type(void *types)
{
	((u32 *)types)[smp_processor_id()] = pmusamp_pmu_core_type();
}

static size_t core_types_size(void)
{
	return pmusamp_pmu_core_type() ? nr_cpu_ids * sizeof(u32) : 0;
}

/* A kernel that is older than a hybrid CPU does not tell its cores apart. */
static int put_core_types(struct sk_buff *reply)
{
	size_t size = core_types_size();
	struct nlattr *attr;

	if (!size)
		return 0;
	attr = nla_reserve(reply, PMUSAMP_A_CORE_TYPES, size);
	if (!attr)
		return -EMSGSIZE;
	memset(nla_data(attr), 0, size);
	on_each_cpu(read_core_type, nla_data(attr), true);
	return 0;
}

static int do_status(struct pmusamp_capture *capture, struct genl_info *info, struct sk_buff *reply)
{
	const struct pmusamp_defaults *defaults = &pmusamp_defaults;
	struct pmusamp_holder holder;
	struct pmusamp_cause cause;
	struct pmusamp_pmu pmu;
	bool by_placeholders;

	if (nla_put_string(reply, PMUSAMP_A_RELEASE, PMUSAMP_RELEASE) ||
	    nla_put_u64_64bit(reply, PMUSAMP_A_FEATURES, FEATURES, PMUSAMP_A_PAD) ||
	    nla_put_u64_64bit(reply, PMUSAMP_A_PERIOD, READ_ONCE(defaults->period_cycles),
			      PMUSAMP_A_PAD) ||
	    nla_put_u64_64bit(reply, PMUSAMP_A_INTERVAL_NS, READ_ONCE(defaults->interval_ns),
			      PMUSAMP_A_PAD) ||
	    nla_put_u32(reply, PMUSAMP_A_RING_KB, READ_ONCE(defaults->ring_kb)) ||
	    nla_put_u32(reply, PMUSAMP_A_MAX_OVERHEAD, READ_ONCE(defaults->max_overhead)))
		return -EMSGSIZE;
	if (pmusamp_pmu_probe(&pmu) &&
	    (nla_put_u32(reply, PMUSAMP_A_PMU_VERSION, pmu.version) ||
	     nla_put_u32(reply, PMUSAMP_A_NR_GENERAL, pmu.nr_general) ||
	     nla_put_u32(reply, PMUSAMP_A_NR_FIXED, pmu.nr_fixed) ||
	     put_core_types(reply)))
		return -EMSGSIZE;
	if (pmusamp_holder_describe(&holder, &by_placeholders) &&
	    (nla_put(reply, PMUSAMP_A_HOLDER, sizeof(holder), &holder) ||
	     (by_placeholders && nla_put_flag(reply, PMUSAMP_A_PLACEHOLDERS))))
		return -EMSGSIZE;
	if (!capture)
		return 0;
	cause = pmusamp_failure_cause(&capture->failure);
	return nla_put(reply, PMUSAMP_A_CAUSE, sizeof(cause), &cause) ?:
	       nla_put_u64_64bit(reply, PMUSAMP_A_FIRMWARE, READ_ONCE(capture->firmware),
				 PMUSAMP_A_PAD);
}

static int do_configure(struct pmusamp_capture *capture, struct genl_info *info)
{
	struct pmusamp_config *config = kzalloc(sizeof(*config), GFP_KERNEL);
	struct pmusamp_targets targets;
	int err;

	if (!config)
		return -ENOMEM;
	err = pmusamp_config_parse(config, &targets, info);
	if (err) {
		kfree(config);
		return err;
	}
	return pmusamp_capture_configure(capture, config, &targets);
}

static int do_start(struct pmusamp_capture *capture, struct genl_info *info, struct sk_buff *reply)
{
	u64 epoch;

	return pmusamp_capture_start(capture, &epoch) ?:
	       nla_put_u64_64bit(reply, PMUSAMP_A_EPOCH, epoch, PMUSAMP_A_PAD);
}

static int do_spin(struct pmusamp_capture *capture, struct genl_info *info)
{
	if (!info->attrs[PMUSAMP_A_ROUNDS] || !info->attrs[PMUSAMP_A_ITERATIONS]) {
		GENL_SET_ERR_MSG(info, "a spin needs rounds and iterations");
		return -EINVAL;
	}
	return pmusamp_capture_spin(capture, nla_get_u32(info->attrs[PMUSAMP_A_ROUNDS]),
				    nla_get_u32(info->attrs[PMUSAMP_A_ITERATIONS]));
}

static int do_set_cost(struct pmusamp_capture *capture, struct genl_info *info)
{
	struct pmusamp_costs costs;
	int nr_triggers, err;
	u32 cpu;

	nr_triggers = pmusamp_config_parse_costs(&costs, &cpu, info);
	if (nr_triggers < 0)
		return nr_triggers;
	err = pmusamp_capture_set_costs(capture, cpu, &costs, nr_triggers);
	if (err == -EINVAL)
		GENL_SET_ERR_MSG(info, "the costs must be for the capture's CPUs and triggers");
	return err;
}

/* The reply is allocated first, so that a command that has been done does not fail. */
static int with_reply(struct pmusamp_capture *capture, struct genl_info *info,
		      int (*fill)(struct pmusamp_capture *, struct genl_info *, struct sk_buff *))
{
	struct sk_buff *reply = genlmsg_new(REPLY_SIZE + core_types_size(), GFP_KERNEL);
	void *header;
	int err;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	err = header ? fill(capture, info, reply) : -EMSGSIZE;
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int dispatch(struct pmusamp_capture *capture, struct genl_info *info)
{
	if (info->genlhdr->cmd == PMUSAMP_CMD_STATUS)
		return with_reply(capture, info, do_status);
	if (!capture) {
		GENL_SET_ERR_MSG(info, "the command needs a descriptor of /dev/" PMUSAMP_NAME);
		return -EINVAL;
	}
	switch (info->genlhdr->cmd) {
	case PMUSAMP_CMD_CONFIGURE:
		return do_configure(capture, info);
	case PMUSAMP_CMD_START:
		return with_reply(capture, info, do_start);
	case PMUSAMP_CMD_SPIN:
		return do_spin(capture, info);
	case PMUSAMP_CMD_SET_COST:
		return do_set_cost(capture, info);
	case PMUSAMP_CMD_PAUSE:
	case PMUSAMP_CMD_RESUME:
		return pmusamp_capture_pause(capture, info->genlhdr->cmd == PMUSAMP_CMD_PAUSE);
	default:
		pmusamp_capture_stop(capture);
		return 0;
	}
}

/* This runs in the sender's own system call, so its descriptors are current's. */
static int handle(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[PMUSAMP_A_FD];
	struct pmusamp_capture *capture = NULL;
	struct file *file = NULL;
	int err = -EBADF;

	/* GENL_ADMIN_PERM would mean CAP_NET_ADMIN. */
	if (!netlink_capable(skb, CAP_PERFMON) && !netlink_capable(skb, CAP_SYS_ADMIN)) {
		GENL_SET_ERR_MSG(info, "needs CAP_PERFMON or CAP_SYS_ADMIN");
		return -EPERM;
	}
	if (fd) {
		file = fget(nla_get_u32(fd));
		capture = file ? pmusamp_device_capture(file) : NULL;
		if (!capture) {
			NL_SET_ERR_MSG_ATTR(info->extack, fd,
					    "not a descriptor of /dev/" PMUSAMP_NAME);
			goto out;
		}
	}
	err = dispatch(capture, info);
	if (err && !info->extack->_msg)
		info->extack->_msg = explain(capture, err);
out:
	if (file)
		fput(file);
	return err;
}

static const struct genl_small_ops ops[] = {
	{ .cmd = PMUSAMP_CMD_STATUS, .doit = handle },
	{ .cmd = PMUSAMP_CMD_CONFIGURE, .doit = handle },
	{ .cmd = PMUSAMP_CMD_START, .doit = handle },
	{ .cmd = PMUSAMP_CMD_STOP, .doit = handle },
	{ .cmd = PMUSAMP_CMD_SPIN, .doit = handle },
	{ .cmd = PMUSAMP_CMD_SET_COST, .doit = handle },
	{ .cmd = PMUSAMP_CMD_PAUSE, .doit = handle },
	{ .cmd = PMUSAMP_CMD_RESUME, .doit = handle },
};

static struct genl_family family __ro_after_init = {
	.name = PMUSAMP_NAME,
	.version = PMUSAMP_ABI_VERSION,
	.maxattr = PMUSAMP_A_MAX,
	.policy = pmusamp_policy,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
	.module = THIS_MODULE,
	.parallel_ops = true,
	.netnsok = true,
};

int __init pmusamp_netlink_init(void)
{
	return genl_register_family(&family);
}

void pmusamp_netlink_uninit(void)
{
	genl_unregister_family(&family);
}
