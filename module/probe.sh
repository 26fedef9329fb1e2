#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Print a HAVE_ line for each interface that the kernel's headers offer.
# The arguments are the compiler and its flags.

set -eu

while read -r name header code; do
	if printf '#include <%s>\nvoid probe(void *p);\nvoid probe(void *p) { %s; }\n' \
		"$header" "$code" | "$@" -fsyntax-only -x c - 2>/dev/null; then
		echo "#define HAVE_$name"
	fi
done <<'END'
CPUID_API asm/cpuid/api.h cpuid_eax(0)
HRTIMER_SETUP linux/hrtimer.h hrtimer_setup(p, p, 0, 0)
MSRQ_SAFE asm/msr.h wrmsrq_safe(0, rdmsrq_safe(0, p))
U64_CLONE_FLAGS trace/events/task.h check_trace_callback_type_task_newtask((void (*)(void *, struct task_struct *, u64))p)
VM_FLAGS_SET linux/mm.h vm_flags_set(p, 0)
END
