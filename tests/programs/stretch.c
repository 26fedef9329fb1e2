// SPDX-License-Identifier: GPL-2.0
/*
 * Three functions in a row, of 4, 1 and 5 million instructions. With an argument,
 * the second runs the same number of instructions, but divides where it multiplied.
 */
#include <stdbool.h>

#define NOINLINE __attribute__((noinline))

/* Five instructions a turn. */
#ifdef __x86_64__
#define LOOP(operation, instructions) do {					\
	unsigned long turns = (instructions) / 5;				\
										\
	asm volatile("1: xor %%edx, %%edx; mov %0, %%rax; " operation " %0; dec %0; jnz 1b" \
		     : "+r"(turns) : : "rax", "rdx", "cc");			\
} while (0)
#else
/* The lab is x86's, and nothing else runs this. */
#define LOOP(operation, instructions) __builtin_trap()
#endif

static NOINLINE void before(void)
{
	LOOP("mul", 4000000);
}

static NOINLINE void middle(bool slow)
{
	if (slow) {
		LOOP("div", 1000000);
		return;
	}
	LOOP("mul", 1000000);
}

static NOINLINE void after(void)
{
	LOOP("mul", 5000000);
}

int main(int argc, char **argv __attribute__((unused)))
{
	before();
	middle(argc > 1);
	after();
	return 0;
}
