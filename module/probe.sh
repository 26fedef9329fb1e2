#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Print a HAVE_ line for each interface that the kernel's headers offer.
# The arguments are the compiler and its flags.

set -eu

# A probe fails for a missing or different interface, and for no other warning.
set -- "$@" -Wno-error -Werror=implicit-function-declaration -Werror=incompatible-pointer-types

# Few of the kernel's headers include all that they use, so module.h comes first.
while read -r name header code; do
	if printf '#include <%s>\n#include <%s>\nvoid probe(void *p);\nvoid probe(void *p) { %s; }\n' \
		linux/module.h "$header" "$code" | "$@" -fsyntax-only -x c - 2>/dev/null; then
		echo "#define HAVE_$name"
	fi
done <<'END'
CPUID_API asm/cpuid/api.h cpuid_eax(0)
EXTABLE_TYPE asm/msr.h asm(_ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_RDMSR))
HRTIMER_SETUP linux/hrtimer.h hrtimer_setup(p, p, 0, 0)
MEMCG_DATA linux/memcontrol.h (void)MEMCG_DATA_KMEM
MSRQ_SAFE asm/msr.h wrmsrq_safe(0, rdmsrq_safe(0, p))
PANIC_NOTIFIER_H linux/panic_notifier.h (void)panic_notifier_list
SWITCH_PREV_STATE trace/events/sched.h check_trace_callback_type_sched_switch((void (*)(void *, bool, struct task_struct *, struct task_struct *, unsigned int))p)
TASK___STATE linux/sched.h (void)((struct task_struct *)p)->__state
U64_CLONE_FLAGS trace/events/task.h check_trace_callback_type_task_newtask((void (*)(void *, struct task_struct *, u64))p)
VM_FLAGS_SET linux/mm.h vm_flags_set(p, 0)
END
