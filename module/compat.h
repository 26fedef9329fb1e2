/* SPDX-License-Identifier: GPL-2.0 */
/* Makes older kernels look like the newest. Kbuild includes it in every file. */
#ifndef PMUSAMP_COMPAT_H
#define PMUSAMP_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/sched/mm.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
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

#ifdef HAVE_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

/* No probe uses @prev_state, but control-flow integrity wants their types to match exactly. */
#ifdef HAVE_SWITCH_PREV_STATE
#define PMUSAMP_SWITCH_PROBE(name, ...) name(__VA_ARGS__, unsigned int prev_state)
#else
#define PMUSAMP_SWITCH_PROBE(name, ...) name(__VA_ARGS__)
#endif

#ifndef HAVE_TASK___STATE
#define __state state
#endif

#ifdef HAVE_U64_CLONE_FLAGS
#define pmusamp_clone_flags_t u64
#else
#define pmusamp_clone_flags_t unsigned long
#endif

/* An entry used to name its handler. These two warn and go on, as the types do. */
#ifndef HAVE_EXTABLE_TYPE
#define _ASM_EXTABLE_TYPE(from, to, type) _ASM_EXTABLE_HANDLE(from, to, type)
#define EX_TYPE_RDMSR ex_handler_rdmsr_unsafe
#define EX_TYPE_WRMSR ex_handler_wrmsr_unsafe
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#ifndef PERF_HW_EVENT_MASK
#define PERF_HW_EVENT_MASK 0xffffffff
#endif

/* Word 18 is a copy of CPUID leaf 7's EDX, so it has the bits that the kernel has no name for. */
#ifndef X86_FEATURE_RTM_ALWAYS_ABORT
#define X86_FEATURE_RTM_ALWAYS_ABORT (18 * 32 + 11)
#endif

#ifndef X86_FEATURE_HYBRID_CPU
#define X86_FEATURE_HYBRID_CPU (18 * 32 + 15)
#endif

#ifdef X86_FEATURE_FRED
#define pmusamp_has_fred() cpu_feature_enabled(X86_FEATURE_FRED)
#else
#define pmusamp_has_fred() false
#endif

#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_STATUS
#define MSR_AMD64_PERF_CNTR_GLOBAL_STATUS 0xc0000300
#endif

#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_CTL
#define MSR_AMD64_PERF_CNTR_GLOBAL_CTL 0xc0000301
#endif

#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR
#define MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR 0xc0000302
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

/* Kernels that lack these two are too old to need placeholders. */
#ifndef HAVE_MMPUT_ASYNC
#define mmput_async(mm) mmput(mm)
#endif

#ifndef PERF_EVENT_FLAG_USER_READ_CNT
#define PERF_EVENT_FLAG_USER_READ_CNT 0
#endif

/* Before 5.11, a page that is charged to a cgroup cannot be mapped into user space. */
#ifdef HAVE_MEMCG_DATA
#define PMUSAMP_GFP_MAPPED GFP_KERNEL_ACCOUNT
#else
#define PMUSAMP_GFP_MAPPED GFP_KERNEL
#endif

#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#endif
