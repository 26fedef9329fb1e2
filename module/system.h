/* SPDX-License-Identifier: GPL-2.0 */
/* Is told of CPU hotplug, suspend, reboot and panic. */
#ifndef PMUSAMP_SYSTEM_H
#define PMUSAMP_SYSTEM_H

int pmusamp_system_init(void);
void pmusamp_system_uninit(void);

#endif
