/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/pmusamp-regions, through which any program may end its own thread's row. */
#ifndef PMUSAMP_REGIONS_H
#define PMUSAMP_REGIONS_H

int pmusamp_regions_init(void);
void pmusamp_regions_uninit(void);

#endif
