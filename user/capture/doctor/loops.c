// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/loops.h"

#include <sys/syscall.h>

/* The other two count the turn and branch. */
#define ADDS (LOOP_ADDS_LENGTH - 2)

#if defined(__x86_64__)

const bool loops_exist = true;

void loop_adds(u64 iterations)
{
	u64 sum = 1;

	__asm__ volatile(".p2align 6\n"
			 "1:	.rept %c[adds]\n"
			 "	add %[sum], %[sum]\n"
			 "	.endr\n"
			 "	dec %[iterations]\n"
			 "	jnz 1b"
			 : [iterations] "+r" (iterations), [sum] "+r" (sum) : [adds] "i" (ADDS) : "cc");
}

void loop_system_calls(u64 iterations)
{
	__asm__ volatile("1:	mov %[number], %%eax\n"
			 "	syscall\n"
			 "	dec %[iterations]\n"
			 "	jnz 1b"
			 : [iterations] "+r" (iterations) : [number] "i" (SYS_getppid)
			 : "rax", "rcx", "r11", "cc");
}

#elif defined(__aarch64__)

const bool loops_exist = true;

void loop_adds(u64 iterations)
{
	u64 sum = 1;

	__asm__ volatile(".p2align 6\n"
			 "1:	.rept %c[adds]\n"
			 "	add %[sum], %[sum], %[sum]\n"
			 "	.endr\n"
			 "	subs %[iterations], %[iterations], #1\n"
			 "	b.ne 1b"
			 : [iterations] "+r" (iterations), [sum] "+r" (sum) : [adds] "i" (ADDS) : "cc");
}

void loop_system_calls(u64 iterations)
{
	__asm__ volatile("1:	mov x8, %[number]\n"
			 "	svc #0\n"
			 "	subs %[iterations], %[iterations], #1\n"
			 "	b.ne 1b"
			 : [iterations] "+r" (iterations) : [number] "i" (SYS_getppid) : "x0", "x8", "cc");
}

#else

const bool loops_exist;

void loop_adds(u64 iterations G_GNUC_UNUSED)
{
	g_assert_not_reached();
}

void loop_system_calls(u64 iterations G_GNUC_UNUSED)
{
	g_assert_not_reached();
}

#endif
