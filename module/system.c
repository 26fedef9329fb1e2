// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>
#include <linux/reboot.h>
#include <linux/suspend.h>

#include "capture.h"
#include "cpu.h"
#include "system.h"

static enum cpuhp_state hotplug_state;

static int on_power_change(struct notifier_block *block, unsigned long action, void *unused)
{
	switch (action) {
	case PM_SUSPEND_PREPARE:
	case PM_HIBERNATION_PREPARE:
	case PM_RESTORE_PREPARE:
		pmusamp_holder_suspend(true);
		break;
	case PM_POST_SUSPEND:
	case PM_POST_HIBERNATION:
	case PM_POST_RESTORE:
		pmusamp_holder_suspend(false);
		break;
	}
	return NOTIFY_DONE;
}

static int on_reboot(struct notifier_block *block, unsigned long action, void *unused)
{
	pmusamp_holder_reboot();
	return NOTIFY_DONE;
}

/* The other CPUs have been stopped. This one has to get its last words out. */
static int on_panic(struct notifier_block *block, unsigned long action, void *unused)
{
	pmusamp_cpu_panic();
	return NOTIFY_DONE;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_change };
static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };
static struct notifier_block panic_notifier = { .notifier_call = on_panic };

int pmusamp_system_init(void)
{
	int err;

	/* A dynamic state comes up after perf has reset the CPU's PMU, and goes down first. */
	err = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "x86/pmusamp:online",
					pmusamp_holder_cpu_online, pmusamp_holder_cpu_offline);
	if (err < 0)
		return err;
	hotplug_state = err;
	register_pm_notifier(&power_notifier);
	register_reboot_notifier(&reboot_notifier);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
	return 0;
}

void pmusamp_system_uninit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&power_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
}
