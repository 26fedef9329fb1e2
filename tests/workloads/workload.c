// SPDX-License-Identifier: GPL-2.0
/*
 * Programs of known shape, to be measured.
 *
 * As "workload" this is linked into the lab's watched range, where the model
 * keeps its exact counts; as "neighbour" it is not. It must never run code
 * outside its own text, so it stays clear of the vDSO: no clocks, no getcpu.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NOINLINE __attribute__((noinline))

#define THREADS		3	/* beside the main one */
#define CHILDREN	4
#define HOPS		4
#define REQUEST_WORK	20000
#define SETTLE_US	50000	/* two of RCU's grace periods */

static unsigned long count;	/* the N of the command line */
static char **words;		/* the command line from N on */
static cpu_set_t allowed;
static pthread_barrier_t gate;

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

/* Each turn is 100 instructions, with 10 branches, 18 loads and a divide. */
static NOINLINE void user_loop(unsigned long instructions)
{
	unsigned long turns = instructions / 100;
	static const unsigned int seven = 7;

	if (!turns)
		return;
	__asm__ volatile("1:	mov	$9, %%ecx\n"
			 "	xor	%%edx, %%edx\n"
			 "	mov	%%esi, %%eax\n"
			 "	div	%%ecx\n"
			 "	.rept	4\n"
			 "	inc	%%eax\n"
			 "	.endr\n"
			 "2:	add	%[seven], %%esi\n"
			 "	add	%[seven], %%edx\n"
			 "	.rept	6\n"
			 "	inc	%%eax\n"
			 "	.endr\n"
			 "	dec	%%ecx\n"
			 "	jnz	2b\n"
			 "	dec	%[turns]\n"
			 "	jnz	1b\n"
			 : [turns] "+r"(turns)
			 : [seven] "m"(seven)
			 : "rax", "rcx", "rdx", "rsi", "cc");
}

/* The kernel's generator takes about 20 instructions a byte. */
static NOINLINE void kernel_loop(unsigned long instructions)
{
	static char bytes[4096];

	for (unsigned long i = 0; i < instructions / (20 * sizeof(bytes)); i++)
		must(getrandom(bytes, sizeof(bytes), GRND_INSECURE), "getrandom");
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, argument);
	if (errno)
		err(1, "pthread_create");
	return thread;
}

static void reap(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0), "waitpid");
	if (status)
		errx(1, "a child ended with wait status %#x", status);
}

static void loop(void)
{
	do
		user_loop(count ?: 1000000);
	while (!count);
}

static NOINLINE void syscalls(void)
{
	for (unsigned long i = 0; i < count; i++)
		syscall(SYS_getppid);
}

static void phases(void)
{
	user_loop(count);
	kernel_loop(count);
}

/* Each turn is 10 instructions, of which a store faults once and a string store 3 times. */
static NOINLINE void faults(void)
{
	enum { PAGE = 4096, SIZE = 4 * PAGE };
	static char pages[SIZE] __attribute__((aligned(PAGE)));
	unsigned long turns = count;

	if (!turns)
		return;
	__asm__ volatile("1:	mov	%[madvise], %%eax\n"
			 "	mov	%[pages], %%rdi\n"
			 "	mov	%[size], %%esi\n"
			 "	mov	%[discard], %%edx\n"
			 "	syscall\n"
			 "	mov	%%esi, (%%rdi)\n"
			 "	mov	%%esi, %%ecx\n"
			 "	rep stosb\n"
			 "	dec	%[turns]\n"
			 "	jnz	1b\n"
			 : [turns] "+r"(turns)
			 : [pages] "r"(pages), [size] "i"(SIZE), [madvise] "i"(SYS_madvise),
			   [discard] "i"(MADV_DONTNEED)
			 : "rax", "rcx", "rdx", "rsi", "rdi", "r11", "cc", "memory");
}

/* Move to the nth of the allowed CPUs, going round. A CPU that went offline is no error. */
static void hop(int nth)
{
	cpu_set_t one;
	int cpu = -1;

	for (nth %= CPU_COUNT(&allowed); nth >= 0; nth -= !!CPU_ISSET(cpu, &allowed))
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

/* Before each of its turns, a side runs @work instructions. With @apart, each has its own CPU. */
static void take_turns(unsigned long work, bool apart)
{
	int there[2], back[2];
	char ball = 0;
	pid_t child;

	must(pipe(there), "pipe");
	must(pipe(back), "pipe");
	child = (pid_t)must(fork(), "fork");
	if (apart)
		hop(!child);
	if (!child) {
		close(there[1]);
		while (must(read(there[0], &ball, 1), "read")) {
			if (work)
				user_loop(work);
			must(write(back[1], &ball, 1), "write");
		}
		_exit(0);
	}
	close(back[1]);
	for (unsigned long i = 0; i < count; i++) {
		if (work)
			user_loop(work);
		must(write(there[1], &ball, 1), "write");
		must(read(back[0], &ball, 1), "read");
	}
	close(there[1]);
	reap(child);
}

static void pingpong(void)
{
	take_turns(0, false);
}

static void requests(void)
{
	must(sched_getaffinity(0, sizeof(allowed), &allowed), "sched_getaffinity");
	take_turns(REQUEST_WORK, true);
}

static void wander(int first, unsigned long instructions)
{
	for (int i = 0; i < HOPS; i++) {
		hop(first + i);
		user_loop(instructions / HOPS);
	}
}

/* Half of a member's share is its own work, and half its children's. */
static void *family_member(void *argument)
{
	unsigned long half = count / (THREADS + 1) / 2;
	int first = *(int *)argument;

	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = (pid_t)must(fork(), "fork");

		wander(first + !child, half / CHILDREN);
		if (!child)
			_exit(0);
		reap(child);
	}
	return NULL;
}

static void family(void)
{
	pthread_t threads[THREADS];
	int first[THREADS + 1] = { 0 };

	must(sched_getaffinity(0, sizeof(allowed), &allowed), "sched_getaffinity");
	for (int i = 0; i < THREADS; i++) {
		first[i + 1] = i + 1;
		threads[i] = start_thread(family_member, &first[i + 1]);
	}
	family_member(&first[0]);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void forks(void)
{
	for (unsigned long i = 0; !count || i < count; i++) {
		pid_t child = (pid_t)must(fork(), "fork");

		if (!child) {
			user_loop(1000);
			_exit(0);
		}
		reap(child);
	}
}

static void *gated_thread(void *unused)
{
	pthread_barrier_wait(&gate);
	pthread_barrier_wait(&gate);
	user_loop(count);
	return unused;
}

/* Nothing polls, so the watched tallies stand still until the word to start. */
static void gated_threads(void)
{
	pthread_t threads[THREADS];
	sigset_t start;
	int received;

	sigemptyset(&start);
	sigaddset(&start, SIGUSR1);
	sigprocmask(SIG_BLOCK, &start, NULL);
	pthread_barrier_init(&gate, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(gated_thread, NULL);

	pthread_barrier_wait(&gate);
	puts("ready");
	fflush(stdout);
	if (words[1])
		must(open(words[1], O_RDONLY), words[1]);
	else
		sigwait(&start, &received);
	pthread_barrier_wait(&gate);

	user_loop(count);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void renames(void)
{
	static char *usual[] = { "renamed", NULL };

	user_loop(count);
	for (char **name = words[1] ? words + 1 : usual; *name; name++) {
		must(prctl(PR_SET_NAME, *name), "prctl");
		user_loop(count);
	}
}

static void *exec_thread(void *unused __attribute__((unused)))
{
	static char self[PATH_MAX];

	prctl(PR_SET_NAME, "before-exec");
	user_loop(count);
	if (words[1]) {
		execvp(words[1], words + 1);
		err(1, "%s", words[1]);
	}
	must(readlink("/proc/self/exe", self, sizeof(self) - 1), "/proc/self/exe");
	execl(self, self, "loop", words[0], NULL);
	err(1, "%s", self);
}

static void exec_from_thread(void)
{
	pthread_join(start_thread(exec_thread, NULL), NULL);
}

/* Each leap is a sixteenth of a counter's range, so a sampler sees every step of the way. */
static void wrap(void)
{
	lab_u64 width;

	if (lab_call(LAB_OP_WIDTH, 0, 0, &width))
		errx(1, "wrap works only in the lab");
	for (int i = 0; i < 20; i++) {
		user_loop(count / 20);
		lab_leap(1ULL << (width - 4));
	}
}

/* Four times the lab's last-level cache, and eight times what its TLB reaches. */
static char table[2 << 20] __attribute__((aligned(4096)));

/* A page that has never been written is the kernel's one page of zeros. */
static void fill_table(void)
{
	madvise(table, sizeof(table), MADV_NOHUGEPAGE);
	for (size_t i = 0; i < sizeof(table); i += 4096)
		table[i] = 1;
}

/* Each turn is 10 instructions, and goes a page and a line further, so its access always misses. */
#define WALK_TABLE(access, turns)						\
	__asm__ volatile("	xor	%%ecx, %%ecx\n"				\
			 "1:	" access "\n"					\
			 "	add	$4096 + 64, %%ecx\n"			\
			 "	and	%[mask], %%ecx\n"			\
			 "	.rept	5\n"					\
			 "	inc	%%eax\n"				\
			 "	.endr\n"					\
			 "	dec	%0\n"					\
			 "	jnz	1b\n"					\
			 : "+r"(turns)						\
			 : [table] "r"(table), [mask] "i"(sizeof(table) - 1)	\
			 : "rax", "rcx", "cc", "memory")

static NOINLINE void loads(void)
{
	unsigned long turns = count / 10;

	fill_table();
	if (turns)
		WALK_TABLE("add (%[table], %%rcx), %%eax", turns);
}

static NOINLINE void stores(void)
{
	unsigned long turns = count / 10;

	fill_table();
	if (turns)
		WALK_TABLE("mov %%eax, (%[table], %%rcx)", turns);
}

/* Each turn is 20 instructions, with 8 branches on the top bits of a random number. */
static NOINLINE void branches(void)
{
	unsigned long turns = count / 20, random = 1;

	if (!turns)
		return;
	__asm__ volatile("1:	imul	%[factor], %[random]\n"
			 "	mov	%[random], %%rax\n"
			 "	.rept	8\n"
			 "	add	%%rax, %%rax\n"
			 "	jc	2f\n"
			 "2:\n"
			 "	.endr\n"
			 "	dec	%[turns]\n"
			 "	jnz	1b\n"
			 : [turns] "+r"(turns), [random] "+&r"(random)
			 : [factor] "r"(6364136223846793005UL)
			 : "rax", "cc");
}

/* Makes up a chain of frames, whose callers are 0x1000, 0x2000 and so on, and runs under it. */
static void frames(void)
{
	struct frame {
		const void *next;
		unsigned long caller;
	} chain[200];
	unsigned long turns = count / 100, depth = words[1] ? strtoul(words[1], NULL, 0) : 10;
	const char *end = words[1] && words[2] ? words[2] : "0";
	const void *last = (const void *)strtoul(end, NULL, 0);

	if (depth > ARRAY_SIZE(chain) || !turns)
		errx(2, "frames takes an N of 100 or more, and a DEPTH of up to %zu", ARRAY_SIZE(chain));
	if (!strcmp(end, "loop"))
		last = chain;
	for (unsigned long i = 0; i < depth; i++)
		chain[i] = (struct frame){ i + 1 < depth ? &chain[i + 1] : last, 0x1000 * (i + 1) };
	__asm__ volatile("	xchg	%[first], %%rbp\n"
			 "1:	.rept	98\n"
			 "	inc	%%eax\n"
			 "	.endr\n"
			 "	dec	%[turns]\n"
			 "	jnz	1b\n"
			 "	xchg	%[first], %%rbp\n"
			 : [turns] "+c"(turns)
			 : [first] "d"(depth ? chain : last), "m"(chain)
			 : "rax", "cc");
}

static const struct {
	const char *name, *arguments, *help;
	void (*run)(void);
} modes[] = {
	{ "loop", "N", "N user instructions; without end if N is 0", loop },
	{ "syscalls", "N", "N calls of getppid", syscalls },
	{ "faults", "N", "N turns of 10 user instructions and 4 page faults", faults },
	{ "phases", "N", "N user instructions, then about N kernel ones", phases },
	{ "pingpong", "N", "N round trips between two processes over pipes", pingpong },
	{ "requests", "N", "likewise, on two CPUs, with 20,000 user instructions a turn", requests },
	{ "family", "N", "N user instructions among 4 threads and 16 children, all migrating", family },
	{ "forks", "N", "N short-lived children; without end if N is 0", forks },
	{ "threads", "N [FIFO]", "4 threads say 'ready', await SIGUSR1 or FIFO's writer, and run N each",
	  gated_threads },
	{ "rename", "N [NAME...]", "N as it is, then N under each NAME ('renamed')", renames },
	{ "exec", "N [COMMAND]", "a second thread runs N and execs COMMAND ('loop N')", exec_from_thread },
	{ "frames", "N [DEPTH [END]]", "N under DEPTH (10) frames, the last pointing to END (0), or 'loop'",
	  frames },
	{ "wrap", "N", "N user instructions, among leaps that wrap every counter", wrap },
	{ "loads", "N", "N user instructions, of which every tenth is a load that misses every cache", loads },
	{ "stores", "N", "likewise with stores", stores },
	{ "branches", "N", "N user instructions, of which 8 in 20 branch at random", branches },
};

static unsigned long parse_count(const char *text)
{
	static const char units[] = "kMG";
	char *end;
	unsigned long value = strtoul(text, &end, 10);
	const char *unit = *end && !end[1] ? strchr(units, *end) : NULL;

	if (end == text || *text == '-' || (*end && !unit))
		errx(2, "'%s' is not a count; write it like 5000, 20k, 3M or 1G", text);
	for (; unit && unit >= units; unit--)
		value *= 1000;
	return value;
}

/* The stretch from a rename to the reading of the tallies, or the other way round. */
struct edge {
	lab_u64 cycles_k;
	lab_u64 interrupts;
};

static void begin_edge(struct edge *edge, int cpu)
{
	edge->cycles_k = lab_get(LAB_CYCLES_K, cpu);
	edge->interrupts = lab_get(LAB_INTERRUPTS, cpu);
}

/* An interrupt here may count for the name and not in the tallies. Returns the most that it took. */
static lab_u64 end_edge(const struct edge *edge, int cpu)
{
	if (lab_get(LAB_INTERRUPTS, cpu) == edge->interrupts)
		return 0;
	return lab_get(LAB_CYCLES_K, cpu) - edge->cycles_k;
}

/* Runs under the name "window", and prints what its CPU ran meanwhile. Pin it first. */
static void in_window(void (*run)(void))
{
	static const enum lab_tally tallies[] = {
		LAB_INSTRUCTIONS_U, LAB_INSTRUCTIONS_K, LAB_CYCLES_U, LAB_CYCLES_K, LAB_NMI_INSTRUCTIONS,
	};
	lab_u64 gained[ARRAY_SIZE(tallies)], doubt;
	unsigned int cpu = 0;
	struct edge edge;

	must(syscall(SYS_getcpu, &cpu, NULL, NULL), "getcpu");
	begin_edge(&edge, (int)cpu);
	must(prctl(PR_SET_NAME, "window"), "prctl");
	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++)
		gained[i] = lab_get(tallies[i], (int)cpu);
	doubt = end_edge(&edge, (int)cpu);
	run();
	begin_edge(&edge, (int)cpu);
	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++)
		gained[i] = lab_get(tallies[i], (int)cpu) - gained[i];
	must(prctl(PR_SET_NAME, "after"), "prctl");
	doubt += end_edge(&edge, (int)cpu);
	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++)
		printf("%llu ", gained[i]);
	printf("%llu\n", doubt);
}

static bool take_option(int *argc, char ***argv, const char *name)
{
	bool given = *argc > 1 && strcmp((*argv)[1], name) == 0;

	*argc -= given;
	*argv += given;
	return given;
}

int main(int argc, char **argv)
{
	static char *usual[] = { "1M", NULL };
	bool settle = take_option(&argc, &argv, "--settle");
	bool caches = take_option(&argc, &argv, "--caches");
	bool window = take_option(&argc, &argv, "--window");

	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(modes); i++) {
		if (strcmp(modes[i].name, argv[1]) != 0)
			continue;
		words = argc > 2 ? argv + 2 : usual;
		count = parse_count(words[0]);
		if (settle)
			usleep(SETTLE_US);
		if (caches)
			lab_set(LAB_CACHES, 1);
		if (window)
			in_window(modes[i].run);
		else
			modes[i].run();
		if (caches)
			lab_set(LAB_CACHES, 0);
		return 0;
	}

	fprintf(stderr, "usage: workload [--settle] [--caches] [--window] MODE [N]   (N is 1M by default)\n"
			"  --settle first sleeps, while the kernel frees what the exec and earlier programs left\n"
			"  --caches turns the lab's caches on for the mode alone\n"
			"  --window prints instructions_u, _k, cycles_u, _k and nmi_instructions of the mode alone,\n"
			"  and the kernel cycles that an interrupt at either end leaves in doubt\n");
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		fprintf(stderr, "  %-8s %-11s  %s\n", modes[i].name, modes[i].arguments, modes[i].help);
	return 2;
}
