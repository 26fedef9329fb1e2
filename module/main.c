// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "config.h"
#include "device.h"
#include "entry.h"
#include "netlink.h"
#include "pmi.h"
#include "regions.h"
#include "system.h"
#include "tasks.h"
#include "version.h"

struct pmusamp_defaults pmusamp_defaults = {
	.period_cycles = 10000,
	.ring_kb = 4096,
	.max_overhead = 50,
};

struct parameter {
	u64 *value;
	u64 least;
	u64 most;
	bool or_zero;
	bool power_of_two;
};

static int parameter_set(const char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;
	u64 value;

	if (kstrtou64(skip_spaces(text), 10, &value) ||
	    ((value < parameter->least || value > parameter->most) &&
	     !(parameter->or_zero && !value)) ||
	    (parameter->power_of_two && !is_power_of_2(value))) {
		pr_err("%s must be %s%s from %llu to %llu, in plain digits\n", kp->name,
		       parameter->or_zero ? "0 or " : "",
		       parameter->power_of_two ? "a power of two" : "a number",
		       parameter->least, parameter->most);
		return -EINVAL;
	}
	WRITE_ONCE(*parameter->value, value);
	return 0;
}

static int parameter_get(char *text, const struct kernel_param *kp)
{
	const struct parameter *parameter = kp->arg;

	return scnprintf(text, PAGE_SIZE, "%llu\n", READ_ONCE(*parameter->value));
}

static const struct kernel_param_ops parameter_ops = {
	.set = parameter_set,
	.get = parameter_get,
};

static struct parameter period_cycles = {
	&pmusamp_defaults.period_cycles, PMUSAMP_MIN_CYCLES, PMUSAMP_MAX_PERIOD,
};

module_param_cb(period_cycles, &parameter_ops, &period_cycles, 0644);
MODULE_PARM_DESC(period_cycles, "Cycles between samples (default 10000)");

static struct parameter interval_ns = {
	&pmusamp_defaults.interval_ns, PMUSAMP_MIN_INTERVAL_NS, PMUSAMP_MAX_INTERVAL_NS,
	.or_zero = true,
};

module_param_cb(interval_ns, &parameter_ops, &interval_ns, 0644);
MODULE_PARM_DESC(interval_ns, "If not 0, sample by timer, this many nanoseconds apart (default 0)");

static struct parameter ring_kb = {
	&pmusamp_defaults.ring_kb, PMUSAMP_MIN_RING_KB, PMUSAMP_MAX_RING_KB, .power_of_two = true,
};

module_param_cb(ring_kb, &parameter_ops, &ring_kb, 0644);
MODULE_PARM_DESC(ring_kb, "Size of each CPU's ring in KiB, a power of two (default 4096)");

static struct parameter max_overhead = { &pmusamp_defaults.max_overhead, 1, PMUSAMP_MAX_OVERHEAD };

module_param_cb(max_overhead, &parameter_ops, &max_overhead, 0644);
MODULE_PARM_DESC(max_overhead, "Percent of a CPU that sampling may take (default 50)");

static int __init pmusamp_init(void)
{
	int err;

	err = pmusamp_tasks_find_tracepoints();
	if (err)
		return err;
	pmusamp_entry_init();
	err = pmusamp_pmi_init();
	if (err)
		return err;
	err = pmusamp_system_init();
	if (err)
		goto err_system;
	err = pmusamp_netlink_init();
	if (err)
		goto err_netlink;
	err = pmusamp_regions_init();
	if (err)
		goto err_regions;
	err = pmusamp_device_init();
	if (err)
		goto err_device;
	return 0;

err_device:
	pmusamp_regions_uninit();
err_regions:
	pmusamp_netlink_uninit();
err_netlink:
	pmusamp_system_uninit();
err_system:
	pmusamp_pmi_uninit();
	return err;
}

static void __exit pmusamp_exit(void)
{
	pmusamp_device_uninit();
	pmusamp_regions_uninit();
	pmusamp_netlink_uninit();
	pmusamp_system_uninit();
	pmusamp_pmi_uninit();
}

module_init(pmusamp_init);
module_exit(pmusamp_exit);
MODULE_DESCRIPTION("Samples the core PMU's counters into per-CPU rings");
MODULE_LICENSE("GPL");
MODULE_VERSION(PMUSAMP_RELEASE);
