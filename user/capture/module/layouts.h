/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts a capture's CPUs into core types, each of which is set up and calibrated by itself. */
#ifndef PMUSAMP_CAPTURE_MODULE_LAYOUTS_H
#define PMUSAMP_CAPTURE_MODULE_LAYOUTS_H

#include "capture/module/control.h"

/*
 * @info has a core type for each of the kernel's PMUs. Where @silicon, from
 * control_core_types(), shows several kinds of core under one PMU, it gains the others.
 */
bool layouts_choose(struct module_layout layouts[MAX_CORE_TYPES], const GArray *cpus,
		    const GArray *silicon, struct capture_info *info, GError **error);

#endif
