/* SPDX-License-Identifier: GPL-2.0 */
/* Measures what the sampler's own work adds to each counter, on this machine, now. */
#ifndef PMUSAMP_CAPTURE_MODULE_CALIBRATE_H
#define PMUSAMP_CAPTURE_MODULE_CALIBRATE_H

#include "capture/module/control.h"
#include "capture/module/rings.h"

/* Fills in @info's costs for a capture like @setup. The PMU is free before and after. */
bool calibrate(struct control *control, struct rings *rings, const struct module_setup *setup,
	       struct capture_info *info, GError **error);

#endif
