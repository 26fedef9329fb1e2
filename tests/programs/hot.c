// SPDX-License-Identifier: GPL-2.0
/*
 * Spends its time in known places, for the tests of report and top.
 *
 *	hot MODE ROUNDS [ARGUMENT]
 *
 * Built with -DLIBRARY, it is the library that the mode "dlopen" loads.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Not a round number, which would keep step with a round period. */
#define STEPS 87654

/* All loops are the same code at the same alignment, so time follows the steps. */
#define BURNER(name)						\
	__attribute__((noinline, aligned(64))) void name(long steps) \
	{							\
		volatile unsigned long sink = 1;		\
		unsigned long state = sink;			\
								\
		while (steps--)					\
			state = state * state + 1;		\
		sink = state;					\
	}

#ifdef LIBRARY

void in_library(long steps);
BURNER(in_library)

#else

static void mangled(long steps) __asm__("_ZN5space5Thing4workEl");

static BURNER(heavy)
static BURNER(light)
static BURNER(mangled)

static long rounds;
static const char *argument;

static __attribute__((noinline)) void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		heavy(STEPS);
}

static __attribute__((noinline)) void outer(void)
{
	heavy(2 * STEPS);
	light(STEPS);
}

/* heavy() gets three quarters: two through outer(), and one through recurse(). */
static __attribute__((noinline)) void split(void)
{
	for (long i = 0; i < rounds; i++) {
		outer();
		recurse(3);
	}
}

static void named(void)
{
	prctl(PR_SET_NAME, argument);
	split();
}

static void cxx(void)
{
	mangled(rounds * STEPS);
}

static void late_library(void)
{
	void *library;

	light(rounds * STEPS);
	library = dlopen(argument, RTLD_NOW);
	if (!library)
		exit(EXIT_FAILURE);
	((void (*)(long))dlsym(library, "in_library"))(3 * rounds * STEPS);
}

/* The child has its parent's mappings, and then those of the program that it runs. */
static void fork_and_exec(void)
{
	char count[32];

	if (fork()) {
		wait(NULL);
		return;
	}
	light(rounds * STEPS);
	snprintf(count, sizeof(count), "%ld", rounds);
	execl(argument, argument, "cxx", count, NULL);
	exit(EXIT_FAILURE);
}

static void *outlive(void *unused)
{
	split();
	return unused;
}

static void first_thread_leaves(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, NULL);
	pthread_exit(NULL);
}

static void vdso(void)
{
	struct timespec now;

	for (long i = 0; i < rounds * 5000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Floods the recorder, which is its parent, with mappings while that is stopped. */
static void flood(void)
{
	kill(getppid(), SIGSTOP);
	for (long i = 0; i < 50000; i++)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	kill(getppid(), SIGCONT);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "split", split }, { "named", named }, { "cxx", cxx }, { "dlopen", late_library },
		{ "exec", fork_and_exec }, { "leave", first_thread_leaves }, { "vdso", vdso },
		{ "flood", flood },
	};

	for (size_t i = 0; argc > 2 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			rounds = strtol(argv[2], NULL, 10);
			argument = argv[3];
			modes[i].run();
			return EXIT_SUCCESS;
		}
	}
	fputs("usage: hot MODE ROUNDS [ARGUMENT]\n", stderr);
	return 2;
}

#endif
