// SPDX-License-Identifier: GPL-2.0
/*
 * The preempt count tells of interrupts and softirqs. For the rest, the registers that
 * current saved on leaving user mode hold the system call's number. Just below them is
 * the return address into the entry stub that saved them, which tells an exception from
 * an interrupt. The stubs are found through MSR_LSTAR and the IDT.
 */
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/desc.h>
#include <asm/trapnr.h>

#include "entry.h"

#define IA32_VECTOR		0x80

/* An IDT stub has made its call within this many bytes, and all are this near each other. */
#define STUB_SIZE		64
#define STUBS_REACH		(16 * 1024)
#define INT80_SIZE		256

/* This far into the SYSCALL stub, the number has been saved, and is still in RAX too. */
#define SYSCALL_PROLOGUE	80
#define SYSCALL_REACH		1024

/* FRED saves an error code where the number goes, and only its C code puts that right. */
#define FRED_MARGIN		128

struct text {
	unsigned long start;
	unsigned long size;
};

/* One that was not found is empty. */
static struct {
	struct text syscall;
	struct text prologue;
	struct text int80;
	struct text exceptions;
	struct text interrupts;	/* the system's; a device's stub is in no gate */
	unsigned long margin;
} stubs __ro_after_init;

static __always_inline bool within(const struct text *text, unsigned long address)
{
	return address - text->start < text->size;
}

/* The compiler is free to turn ?: into a branch. */
static __always_inline unsigned long pick(bool condition, unsigned long yes, unsigned long no)
{
	asm("test %1, %1; cmovnz %2, %0" : "+r" (no) : "q" (condition), "r" (yes) : "cc");
	return no;
}

/* NMI context. It reads only current and the top of its stack, which are always there. */
struct pmusamp_entry notrace pmusamp_entry_find(const struct pt_regs *regs, bool own_row)
{
	const struct pt_regs *saved = task_pt_regs(current);
	unsigned long bottom = (unsigned long)task_stack_page(current);
	unsigned long top = (unsigned long)&saved->orig_ax - stubs.margin;
	unsigned long number = saved->orig_ax, stub, kind;
	bool in_stub = within(&stubs.syscall, regs->ip), valid, is32, int80;
	bool compat = current_thread_info()->status & TS_COMPAT;
	bool kthread = current->flags & PF_KTHREAD;
	bool never_in_user = !(saved->ip | saved->sp);

	/* An IDT stub starts on another stack, and at @saved has yet to replace the error code. */
	valid = (regs->sp - bottom <= top - bottom) & (regs->sp != (unsigned long)saved);
	stub = pick(valid, ((const unsigned long *)saved)[-1], regs->ip);
	stub = pick(in_stub, regs->ip, stub);
	int80 = within(&stubs.int80, stub);
	is32 = compat | (saved->cs == __USER32_CS) | int80;

	/* From the weakest evidence to the strongest. */
	kind = pick(within(&stubs.interrupts, stub), PMUSAMP_ENTRY_IRQ, PMUSAMP_ENTRY_UNKNOWN);
	kind = pick(within(&stubs.exceptions, stub), PMUSAMP_ENTRY_EXCEPTION, kind);
	kind = pick(int80, PMUSAMP_ENTRY_UNKNOWN, kind);
	kind = pick((valid | in_stub) & ((int)number >= 0), PMUSAMP_ENTRY_SYSCALL + is32, kind);
	/* io_uring's workers, and helpers before their exec, have never been in user mode. */
	kind = pick(kthread | never_in_user, PMUSAMP_ENTRY_KTHREAD, kind);
	kind = pick(within(&stubs.prologue, regs->ip), PMUSAMP_ENTRY_SYSCALL, kind);
	number = pick(within(&stubs.prologue, regs->ip), regs->ax, number);
	kind = pick(own_row, kind, PMUSAMP_ENTRY_UNKNOWN);
	kind = pick(in_serving_softirq(), PMUSAMP_ENTRY_SOFTIRQ, kind);
	/* The NMI or the timer's interrupt counts as one itself. */
	kind = pick(hardirq_count() > HARDIRQ_OFFSET, PMUSAMP_ENTRY_IRQ, kind);

	return (struct pmusamp_entry){
		.header = { PMUSAMP_RECORD_ENTRY, kind, sizeof(struct pmusamp_entry) },
		.syscall = pick(kind - PMUSAMP_ENTRY_SYSCALL <= 1, number, 0),
	};
}

/* It ends with SYSRETQ. A match that is too early only makes more samples unknown. */
static void __init find_syscall_stub(void)
{
	static const u8 sysretq[] __initconst = { 0x48, 0x0f, 0x07 };
	u8 bytes[sizeof(sysretq)];
	unsigned long size;
	u64 start;

	if (rdmsrq_safe(MSR_LSTAR, &start))
		return;
	for (size = SYSCALL_PROLOGUE; size < SYSCALL_REACH; size++) {
		if (copy_from_kernel_nofault(bytes, (void *)(start + size), sizeof(bytes)))
			return;
		if (!memcmp(bytes, sysretq, sizeof(bytes))) {
			stubs.syscall = (struct text){ start, size + sizeof(bytes) };
			stubs.prologue = (struct text){ start, SYSCALL_PROLOGUE };
			return;
		}
	}
}

/* Where @vector leads, or 0. */
static unsigned long __init gate_of(unsigned int vector)
{
	struct desc_ptr idt;
	gate_desc gate;

	store_idt(&idt);
	if ((vector + 1) * sizeof(gate) - 1 > idt.size ||
	    copy_from_kernel_nofault(&gate, (gate_desc *)idt.address + vector, sizeof(gate)))
		return 0;
	return gate_offset(&gate);
}

/* The exceptions come first, from #DE to #PF, and the system's interrupts some way behind. */
static void __init find_idt_stubs(void)
{
	unsigned long first = gate_of(X86_TRAP_DE), fault = gate_of(X86_TRAP_PF);
	unsigned long lowest = ULONG_MAX, highest = 0;
	unsigned int vector;

	stubs.int80 = (struct text){ gate_of(IA32_VECTOR), INT80_SIZE };
	if (!first || fault - first > STUBS_REACH)
		return;
	for (vector = 0; vector < NR_VECTORS; vector++) {
		unsigned long gate = gate_of(vector);

		if (gate != stubs.int80.start && within(&stubs.int80, gate))
			stubs.int80.size = gate - stubs.int80.start;
		if (vector < FIRST_EXTERNAL_VECTOR || vector == IA32_VECTOR)
			continue;
		if (gate - first < fault + STUB_SIZE - first)
			return;
		if (gate - fault < STUBS_REACH) {
			lowest = min(lowest, gate);
			highest = max(highest, gate);
		}
	}
	stubs.exceptions = (struct text){ first, fault + STUB_SIZE - first };
	if (highest)
		stubs.interrupts = (struct text){ lowest, highest + STUB_SIZE - lowest };
}

void __init pmusamp_entry_init(void)
{
	BUILD_BUG_ON(PMUSAMP_ENTRY_SYSCALL32 - PMUSAMP_ENTRY_SYSCALL != 1);

	if (pmusamp_has_fred()) {
		stubs.margin = FRED_MARGIN;
	} else if (!boot_cpu_has(X86_FEATURE_XENPV)) {
		find_syscall_stub();
		find_idt_stubs();
	}
}
