// SPDX-License-Identifier: GPL-2.0
#include "rows/entry.h"

#define NR_SYSCALLS	1024
#define X32_BIT		0x40000000

enum abi { ABI_64, ABI_32, ABI_X32, NR_ABIS };

const char entry_unknown[] = "unknown";
const char entry_user[] = "[user]";

/* From the kernel's headers, by scripts/syscalls. */
static const char *const syscalls[NR_ABIS][NR_SYSCALLS] = {
#include "syscalls.h"
};

static const char *syscall_name(enum abi abi, u32 number)
{
	static const char *interned[NR_ABIS][NR_SYSCALLS];
	const char *name;
	char text[32];

	if (number >= NR_SYSCALLS)
		return entry_unknown;
	name = __atomic_load_n(&interned[abi][number], __ATOMIC_ACQUIRE);
	if (name)
		return name;
	g_snprintf(text, sizeof(text), "%s_%u", abi == ABI_32 ? "syscall32" : "syscall", number);
	name = g_intern_string(syscalls[abi][number] ?: text);
	__atomic_store_n(&interned[abi][number], name, __ATOMIC_RELEASE);
	return name;
}

const char *entry_name(const struct pmusamp_entry *entry)
{
	switch (entry->header.info) {
	case PMUSAMP_ENTRY_SYSCALL:
		return syscall_name(entry->syscall & X32_BIT ? ABI_X32 : ABI_64, entry->syscall & ~X32_BIT);
	case PMUSAMP_ENTRY_SYSCALL32:
		return syscall_name(ABI_32, entry->syscall);
	case PMUSAMP_ENTRY_EXCEPTION:
		return "exception";
	case PMUSAMP_ENTRY_IRQ:
		return "irq";
	case PMUSAMP_ENTRY_SOFTIRQ:
		return "softirq";
	case PMUSAMP_ENTRY_KTHREAD:
		return "kthread";
	default:
		return entry_unknown;
	}
}
