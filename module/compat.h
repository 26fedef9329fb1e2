/* SPDX-License-Identifier: GPL-2.0 */
/* Makes older kernels look like the newest. Kbuild includes it in every file. */
#ifndef PMUSAMP_COMPAT_H
#define PMUSAMP_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <asm/msr.h>

#include "probed.h"

#ifndef CONFIG_X86_64
#error "The module is for x86-64. On other machines the tool works without it."
#endif

#ifndef CONFIG_TRACEPOINTS
#error "The module needs a kernel with tracepoints, to see context switches."
#endif

#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#ifdef HAVE_U64_CLONE_FLAGS
#define pmusamp_clone_flags_t u64
#else
#define pmusamp_clone_flags_t unsigned long
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_MSRQ_SAFE
#undef rdmsrq_safe
#undef wrmsrq_safe
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq_safe wrmsrl_safe
#endif

#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#endif
