// SPDX-License-Identifier: GPL-2.0
/*
 * Spends its time in known places, for the tests of report and top.
 *
 *	hot MODE ROUNDS [ARGUMENT]
 *
 * Built with -DLIBRARY, it is the library that the mode "dlopen" loads.
 */
#include <dlfcn.h>
#include <fcntl.h>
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
static BURNER(spin)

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

static void turns(void)
{
	heavy(rounds * STEPS);
	light(rounds * STEPS / 2);
	heavy(rounds * STEPS);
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

/* Runs a copy of heavy(), and lists it as a JIT compiler does, after a name that it replaces. */
static void jit(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map || code == MAP_FAILED)
		exit(EXIT_FAILURE);
	memcpy(code, (const void *)heavy, 128);
	__builtin___clear_cache(code, code + 128);
	fprintf(map, "%lx 80 old\n%p 80 JS:*hot @scope/a.js:1\n", (unsigned long)code, code);
	fclose(map);
	puts(path);
	((void (*)(long))code)(rounds * STEPS);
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

static __attribute__((noinline)) void touch(char *page)
{
	*page = 1;
}

static __attribute__((noinline)) void loads(long *words)
{
	long sum = 0;

	for (int i = 0; i < 4096; i++)
		sum += words[i];
	words[0] = sum;
}

/* The faults and the loads take next to no time, and spin() causes neither. */
static void causes(void)
{
	static long words[4096];
	long size = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, rounds * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, rounds * size, MADV_NOHUGEPAGE);
	for (long i = 0; i < rounds; i++) {
		touch(pages + i * size);
		spin(10000);
		loads(words);
	}
}

static long thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A long system call comes just before light(). Prints the percentage of the time in each. */
static void reads(void)
{
	static char bytes[1 << 19];
	int fd = open("/dev/urandom", O_RDONLY);
	long in_read = 0, in_light = 0;

	for (long i = 0; i < rounds; i++) {
		in_read -= thread_ns();
		if (read(fd, bytes, sizeof(bytes)) < 0)
			exit(EXIT_FAILURE);
		in_read += thread_ns();
		in_light -= thread_ns();
		light(2 * STEPS);
		in_light += thread_ns();
		heavy(20 * STEPS);
	}
	printf("%ld %ld\n", 100 * in_read / thread_ns(), 100 * in_light / thread_ns());
}

/* Two processes wake each other, and run light() for less than a period in between. */
static void ping_pong(void)
{
	int pipes[2][2], side;
	char byte = 0;

	if (pipe(pipes[0]) || pipe(pipes[1]) || write(pipes[0][1], &byte, 1) != 1)
		exit(EXIT_FAILURE);
	side = !fork();
	for (long i = 0; i < rounds && read(pipes[side][0], &byte, 1) == 1; i++) {
		light(300 + i * 37 % 200);
		if (write(pipes[!side][1], &byte, 1) != 1)
			exit(EXIT_FAILURE);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "split", split }, { "named", named }, { "cxx", cxx }, { "dlopen", late_library },
		{ "exec", fork_and_exec }, { "leave", first_thread_leaves }, { "vdso", vdso },
		{ "flood", flood }, { "causes", causes }, { "reads", reads }, { "pingpong", ping_pong },
		{ "turns", turns }, { "jit", jit },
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
