// SPDX-License-Identifier: GPL-2.0
#include <linux/cpufeature.h>
#include <linux/sched/smt.h>

#include "quirks.h"

/* By number, since the kernel keeps renaming the models. */
static unsigned int intel_model_quirks(u8 model)
{
	switch (model) {
	case 0x1a: case 0x1e: case 0x1f: case 0x2e:		/* Nehalem */
	case 0x25: case 0x2c: case 0x2f:			/* Westmere */
		return PMUSAMP_QUIRK_UNSUPPORTED;
	case 0x0f: case 0x16: case 0x17: case 0x1d:		/* Core 2 */
	case 0x1c: case 0x26: case 0x27: case 0x35: case 0x36:	/* Bonnell, Saltwell */
	case 0x37: case 0x4a: case 0x4d: case 0x5a:		/* Silvermont */
	case 0x4c: case 0x75:					/* Airmont */
	case 0x5c: case 0x5f: case 0x7a:			/* Goldmont */
	case 0x57: case 0x85:					/* Xeon Phi */
		return PMUSAMP_QUIRK_EARLY_UNMASK;
	case 0x2a: case 0x2d: case 0x3a: case 0x3e:		/* Sandy and Ivy Bridge */
		return PMUSAMP_QUIRK_EARLY_UNMASK | PMUSAMP_QUIRK_SMT_LEAK;
	case 0x3c: case 0x3f: case 0x45: case 0x46:		/* Haswell */
		return PMUSAMP_QUIRK_LEAST_128 | PMUSAMP_QUIRK_SMT_LEAK;
	case 0x3d: case 0x47: case 0x4f: case 0x56:		/* Broadwell */
		return PMUSAMP_QUIRK_LEAST_128 | PMUSAMP_QUIRK_ALIGNED_PERIOD;
	default:
		return 0;
	}
}

unsigned int pmusamp_quirks(void)
{
	unsigned int quirks;

	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL)
		return boot_cpu_data.x86 >= 0x17 ? PMUSAMP_QUIRK_PAIRS : 0;

	quirks = boot_cpu_data.x86 == 6 ? intel_model_quirks(boot_cpu_data.x86_model) : 0;
	if (!sched_smt_active())
		quirks &= ~PMUSAMP_QUIRK_SMT_LEAK;
	if (boot_cpu_has(X86_FEATURE_TSX_FORCE_ABORT) &&
	    !boot_cpu_has(X86_FEATURE_RTM_ALWAYS_ABORT))
		quirks |= PMUSAMP_QUIRK_NO_PMC3;
	return quirks;
}
