/* SPDX-License-Identifier: GPL-2.0 */
/* Control. The protocol is specified in <linux/pmusamp.h>. */
#ifndef PMUSAMP_NETLINK_H
#define PMUSAMP_NETLINK_H

int pmusamp_netlink_init(void);
void pmusamp_netlink_uninit(void);

#endif
