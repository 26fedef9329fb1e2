// SPDX-License-Identifier: GPL-2.0
/*
 * "causes kernel" enters the kernel for four known reasons, by turns and under the name
 * "window", and prints the lab's count of the kernel's cycles for each.
 * "causes data" touches memory in a known pattern, and prints where that is.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lab.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define PAGE		4096
#define ROUNDS		12
#define FAULTS		200
#define I386_GETUID32	199	/* fremovexattr in the 64-bit table */

#define TABLE_PAGES	256
#define MAPPED_PAGES	128
#define HEAP_PAGES	64
#define STACK_PAGES	96
#define LINE		64

static char table[TABLE_PAGES * PAGE] __attribute__((aligned(PAGE)));
static char *fresh;
static int zero;

static char *map_pages(size_t pages)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, pages * PAGE, MADV_NOHUGEPAGE);
	return memory;
}

static void short_calls(void)
{
	for (int i = 0; i < 5000; i++)
		syscall(SYS_getppid);
}

static void long_calls(void)
{
	for (int i = 0; i < 500; i++)
		if (read(zero, table, PAGE) < 0)
			err(1, "read");
}

static void i386_calls(void)
{
	for (int i = 0; i < 500; i++) {
		long number = I386_GETUID32;

		__asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
	}
}

static void faults(void)
{
	for (int i = 0; i < FAULTS; i++, fresh += PAGE)
		*(volatile char *)fresh = 1;
}

static void enter_kernel(void)
{
	struct {
		const char *name;
		void (*run)(void);
		lab_u64 cycles;
	} causes[] = {
		{ "getppid", short_calls }, { "read", long_calls },
		{ "getuid32", i386_calls }, { "exception", faults },
	};

	zero = open("/dev/zero", O_RDONLY);
	fresh = map_pages((size_t)ROUNDS * FAULTS);
	prctl(PR_SET_NAME, "window");
	for (size_t turn = 0; turn < ROUNDS * ARRAY_SIZE(causes); turn++) {
		lab_u64 before = lab_get(LAB_WATCHED_CYCLES_K, LAB_ALL_CPUS);

		causes[turn % ARRAY_SIZE(causes)].run();
		causes[turn % ARRAY_SIZE(causes)].cycles += lab_get(LAB_WATCHED_CYCLES_K, LAB_ALL_CPUS) - before;
	}
	prctl(PR_SET_NAME, "causes");
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		printf("%s %llu\n", causes[i].name, causes[i].cycles);
}

/* Stores to each line, from the first page up or from the last one down. */
static __attribute__((noinline)) void fill(const char *name, volatile char *memory, long pages, int step)
{
	for (long i = 0; i < pages * PAGE; i += LINE)
		memory[step > 0 ? i : pages * PAGE - LINE - i] = 1;
	printf("%s %p %ld\n", name, (void *)memory, pages);
}

static __attribute__((noinline)) void fill_stack(void)
{
	char frame[STACK_PAGES * PAGE];

	fill("[stack]", frame, STACK_PAGES, -1);
}

static void touch_data(void)
{
	fill("table", table, TABLE_PAGES, 1);
	fill("[anon]", map_pages(MAPPED_PAGES), MAPPED_PAGES, -1);
	fill("[heap]", sbrk((intptr_t)HEAP_PAGES * PAGE), HEAP_PAGES, 1);
	fill_stack();
	for (int pass = 0; pass < 3; pass++)
		for (size_t i = 0; i < sizeof(table); i += LINE)
			(void)((volatile char *)table)[i];
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "kernel"))
		enter_kernel();
	else if (argc == 2 && !strcmp(argv[1], "data"))
		touch_data();
	else
		errx(2, "usage: causes kernel|data");
	return 0;
}
