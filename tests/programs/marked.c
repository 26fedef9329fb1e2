// SPDX-License-Identifier: GPL-2.0
/* Programs with regions, whose counts of user instructions are known. */
#include <pmusamp/region.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WITH_PAPI
#include <papi.h>
#define pmusamp_begin(name)	((void)(PAPI_hl_region_begin(name) == PAPI_OK || (exit(1), 0)))
#define pmusamp_end(name)	((void)(PAPI_hl_region_end(name) == PAPI_OK || (exit(1), 0)))
#endif

static long count;

/* Two instructions for each turn, and one more. */
static inline __attribute__((always_inline)) void spin(long turns)
{
	__asm__ volatile("mov %0, %%rcx\n1: dec %%rcx\njnz 1b" : : "g" (turns) : "rcx", "cc");
}

static inline __attribute__((always_inline)) void spin_in(const char *name, long turns)
{
	pmusamp_begin(name);
	spin(turns);
	pmusamp_end(name);
}

static void pairs(void)
{
	for (long left = count; left; left--) {
		pmusamp_begin("empty");
		pmusamp_end("empty");
	}
}

/* The same loop, with no markers. */
static void bare(void)
{
	for (long left = count; left; left--)
		__asm__ volatile("");
}

static void nested(void)
{
	pmusamp_begin("outer");
	spin(500000);
	for (long turns = 1; turns <= 100; turns++) {
		spin_in("inner", 100 * turns);
		pmusamp_begin("empty");
		pmusamp_end("empty");
	}
	spin_in("a short one, whose name is as long as a name can be, to a byte.", 10);
	pmusamp_end("outer");
	pmusamp_begin("kernel");
	for (int i = 0; i < 100; i++)
		syscall(SYS_getppid);
	pmusamp_end("kernel");
}

static __attribute__((noinline)) void descend(long depth)
{
	pmusamp_begin("recursive");
	spin(1000);
	if (depth > 1)
		descend(depth - 1);
	pmusamp_end("recursive");
}

static void recursive(void)
{
	descend(count);
}

/* It moves to each CPU in turn. */
static void *roam(void *unused)
{
	(void)unused;
	pmusamp_begin("roaming");
	for (int step = 0; step < 4; step++) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET(step % count, &cpus);
		sched_setaffinity(0, sizeof(cpus), &cpus);
		spin_in("step", 100000);
	}
	pmusamp_end("roaming");
	return NULL;
}

static void family(void)
{
	pthread_t threads[2];

	pmusamp_begin("parent");
	if (!fork()) {
		roam(NULL);
		_exit(0);
	}
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, roam, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	pmusamp_end("parent");
}

static void openmp(void)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(3)
#endif
	spin_in("parallel", 100000);
}

static void wrong(void)
{
	char name[100] = "";

	pmusamp_end("never begun");
	pmusamp_end("never begun");
	spin_in("=a,\"b\"\n\033[2J\xff", 1000);
	spin_in(NULL, 1000);
	spin_in(memset(name, 'x', sizeof(name) - 1), 1000);
	pmusamp_begin("=a,\"b\"\n\033[2J\xff");
	spin(1000);
}

/* For a capture that attaches to it. */
static void forever(void)
{
	for (;;) {
		spin_in("step", 1000);
		usleep(1000);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "pairs", pairs }, { "bare", bare }, { "nested", nested }, { "recursive", recursive },
		{ "family", family }, { "openmp", openmp }, { "wrong", wrong }, { "forever", forever },
	};

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run();
			return 0;
		}
	}
	fputs("usage: marked pairs|bare|nested|recursive|family|openmp|wrong|forever [N]\n", stderr);
	return 2;
}
