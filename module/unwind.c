// SPDX-License-Identifier: GPL-2.0
/* Every function here can run in NMI context. Whatever is in doubt ends the chain. */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/pgtable_areas.h>
#include <asm/unwind.h>

#include "unwind.h"

/* What a frame pointer points to. */
struct frame {
	unsigned long next;
	unsigned long caller;
};

static u64 *unwind_kernel(u64 *ip, const u64 *end, struct pt_regs *regs)
{
	struct unwind_state state;

	for (unwind_start(&state, current, regs, NULL); ip < end && !unwind_done(&state);
	     unwind_next_frame(&state)) {
		unsigned long caller = unwind_get_return_address(&state);

		if (!caller)
			break;
		*ip++ = caller;
	}
	return ip;
}

/* The registers with which current entered the kernel, if they are of its present program. */
static struct pt_regs *entry_regs(const struct pt_regs *regs)
{
	struct pt_regs *entry = task_pt_regs(current);

	if (!current->mm || current->in_execve || (current->flags & (PF_KTHREAD | PF_EXITING)))
		return NULL;
	/* The entry code may not have saved them all yet. */
	if (regs->sp < TASK_SIZE_MAX || regs->sp - CPU_ENTRY_AREA_BASE < P4D_SIZE ||
	    (regs->sp > (unsigned long)entry && regs->sp <= (unsigned long)(entry + 1)))
		return NULL;
	/* io_uring's workers have no ip, and sigreturn can set any. */
	return user_mode(entry) && (long)entry->ip > 0 ? entry : NULL;
}

/* Page faults are disabled. */
static __always_inline bool read_frame(struct frame *frame, const struct frame __user *from)
{
	if (!user_access_begin(from, sizeof(*from)))
		return false;
	unsafe_get_user(frame->next, &from->next, fault);
	unsafe_get_user(frame->caller, &from->caller, fault);
	user_access_end();
	return true;
fault:
	user_access_end();
	return false;
}

/*
 * Code without frame pointers keeps anything there. A true one leads up the stack. From
 * Linux 6.12 to 6.17, a module's access_ok() lets addresses by that are not canonical.
 */
static bool may_be_frame(unsigned long address, unsigned long least)
{
	return address >= least && address <= TASK_SIZE_MAX - sizeof(struct frame) &&
	       IS_ALIGNED(address, sizeof(long));
}

static u64 *unwind_user(u64 *ip, const u64 *end, struct pt_regs *regs)
{
	unsigned long address = regs->bp;
	struct frame frame;

	if (ip == end || !user_64bit_mode(regs) || !may_be_frame(address, regs->sp))
		return ip;
	/*
	 * Only this call can tell whether the CPU has current's address space loaded. That
	 * cannot change before we return, so the other frames are read more cheaply.
	 */
	if (copy_from_user_nmi(&frame, (const void __user *)address, sizeof(frame)))
		return ip;
	pagefault_disable();
	/* A program must not be able to pass an address off as the kernel's. */
	while ((long)frame.caller > 0) {
		*ip++ = frame.caller;
		if (ip == end || !may_be_frame(frame.next, address + sizeof(frame)))
			break;
		address = frame.next;
		if (!read_frame(&frame, (const struct frame __user *)address))
			break;
	}
	pagefault_enable();
	return ip;
}

unsigned int pmusamp_unwind(u64 *ips, unsigned int most, struct pt_regs *regs, bool kernel)
{
	const u64 *end = ips + most;
	u64 *ip = ips;

	if (!user_mode(regs)) {
		if (kernel)
			ip = unwind_kernel(ip, end, regs);
		regs = entry_regs(regs);
		if (!regs || ip == end)
			return ip - ips;
		*ip++ = regs->ip;
	}
	return unwind_user(ip, end, regs) - ips;
}
