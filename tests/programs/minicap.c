// SPDX-License-Identifier: GPL-2.0
/*
 * The least capture there is, for tests of the module alone.
 *
 *	minicap [-af] [-e EVENT[:u|:k][=PERIOD]]... [-I NS] [-r RING_KB] [-o PERCENT]
 *		[-c COST_NS] [-t MAX_THREADS] [-g MAX_CALLERS] [-s TYPE:CONFIG]... COMMAND...
 *
 * It counts the events and instructions:u for COMMAND, or with -a for all CPUs.
 * -s adds a software event or a tracepoint, by perf's numbers.
 * -f forces. SIGTERM kills COMMAND, and so does an end of the capture.
 *
 * It prints lines of a name and a value: "target" once the capture runs, and the
 * rest when it is over. It fails if the module refuses, or if a ring's rows do
 * not sum to that ring's totals.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

static const char *const causes[] = {
	"none", "no_pmu", "dead_pmu", "capture", "perf", "no_reservation", "firmware", "rdpmc",
	"no_event", "needs_perf", "no_counter", "no_target", "threads", "clobbered", "core_type",
	"reboot", "evicted",
};

static const char *const reasons[] = {
	"period", "timer", "switch", "exit", "exec", "rename", "mark", "lost", "stop", "offline",
	"suspend",
};

static struct setup setup = { .ring_kb = 256 };
static struct pmusamp_ring *rings[MAX_CPUS];
static struct sums sums[MAX_CPUS];
static bool whole_cpus;
static unsigned int nr_hardware;
static pid_t target;
static int cpus;

static struct event parse_event(const char *text)
{
	static const char *const names[] = {
		[PERF_COUNT_HW_CPU_CYCLES] = "cycles",
		[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches",
	};
	const char *period = strchr(text, '=');
	struct event event = {
		.rings = strstr(text, ":u") ? PMUSAMP_RING_USER :
			 strstr(text, ":k") ? PMUSAMP_RING_KERNEL : PMUSAMP_RING_BOTH,
		.period = period ? strtoull(period + 1, NULL, 0) : 0,
	};

	for (; event.config < ARRAY_SIZE(names); event.config++)
		if (names[event.config] && !strncmp(text, names[event.config], strcspn(text, ":=")))
			return event;
	errx(2, "'%s' is not cycles, instructions or branches", text);
}

static void parse_options(int argc, char **argv)
{
	struct event software[PMUSAMP_MAX_COUNTERS];
	unsigned int nr_software = 0;

	for (int option; (option = getopt(argc, argv, "+afe:I:r:o:c:t:g:s:")) != -1;) {
		char *rest = NULL;
		unsigned long number = optarg ? strtoul(optarg, &rest, 0) : 0;

		switch (option) {
		case 'a':
			whole_cpus = true;
			break;
		case 'f':
			setup.flags |= PMUSAMP_F_FORCE;
			break;
		case 'e':
			check(optarg && setup.nr_events < PMUSAMP_MAX_COUNTERS);
			setup.events[setup.nr_events++] = parse_event(optarg);
			break;
		case 'I':
			setup.interval_ns = number;
			break;
		case 'r':
			setup.ring_kb = number;
			break;
		case 'o':
			setup.max_overhead = number;
			break;
		case 'c':
			setup.cost_ns = number;
			break;
		case 't':
			setup.max_threads = number;
			break;
		case 'g':
			setup.max_callers = number;
			break;
		case 's':
			check(rest && *rest == ':' && nr_software < ARRAY_SIZE(software));
			software[nr_software++] = (struct event){
				.type = number, .config = strtoull(rest + 1, NULL, 0),
			};
			break;
		default:
			exit(2);
		}
	}
	if (optind == argc)
		errx(2, "name a command");
	setup.events[setup.nr_events++] = user_instructions;
	nr_hardware = setup.nr_events;
	check(nr_hardware + nr_software <= ARRAY_SIZE(setup.events));
	for (unsigned int i = 0; i < nr_software; i++)
		setup.events[setup.nr_events++] = software[i];
}

/* The command runs once something has been written to the descriptor returned. */
static int launch(char **command)
{
	int gate[2];
	char go;

	check(!pipe(gate));
	target = fork();
	check(target >= 0);
	if (!target) {
		close(gate[1]);
		if (read(gate[0], &go, 1) != 1)
			_exit(1);
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	return gate[1];
}

static void kill_target(int signal)
{
	(void)signal;
	kill(target, SIGKILL);
}

static void drain(void)
{
	for (int cpu = 0; cpu < cpus; cpu++)
		ring_drain(rings[cpu], &setup, &sums[cpu]);
}

static void follow(int fd)
{
	struct pollfd fds[] = { { fd, POLLIN }, { pidfd_open(target, 0), POLLIN } };

	while (!(fds[0].revents & POLLHUP) && !fds[1].revents) {
		check(poll(fds, ARRAY_SIZE(fds), -1) > 0 || errno == EINTR);
		drain();
	}
	kill(target, SIGKILL);
	waitpid(target, NULL, 0);
	check(!client_call(PMUSAMP_CMD_STOP, fd));
	drain();
}

static void print_cause(int fd)
{
	struct pmusamp_cause cause = client_cause(fd);

	check(cause.code < ARRAY_SIZE(causes));
	printf("cause %s\ncpu %u\nmsr %#x\nvalue %#llx\n", causes[cause.code], cause.cpu, cause.msr,
	       cause.value);
}

static void print_sums(void)
{
	struct sums all = {};
	unsigned int usual_depth = 0;
	__u64 gap_ns = 0;

	for (int cpu = 0; cpu < cpus; cpu++) {
		check(!memcmp(sums[cpu].counts, rings[cpu]->totals.counts, sizeof(all.counts)));
		for (unsigned int i = 0; i < setup.nr_events; i++)
			all.counts[i] += sums[cpu].counts[i];
		gap_ns += rings[cpu]->software_gap_ns;
		for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
			all.rows[i] += sums[cpu].rows[i];
		all.throttled += sums[cpu].throttled;
		all.last_throttled |= sums[cpu].last_throttled;
		all.user_ips += sums[cpu].user_ips;
		all.kernel_ips += sums[cpu].kernel_ips;
		all.user_callers += sums[cpu].user_callers;
		all.kernel_callers += sums[cpu].kernel_callers;
		for (size_t i = 0; i < ARRAY_SIZE(all.depths); i++)
			all.depths[i] += sums[cpu].depths[i];
		printf("samples_%d %llu\n", cpu, rings[cpu]->totals.samples);
	}
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		printf("%s %llu\n", reasons[i], all.rows[i]);
	printf("instructions %llu\nthrottled %llu\nlast_throttled %d\nuser_ips %llu\nkernel_ips %llu\n",
	       all.counts[nr_hardware - 1], all.throttled, all.last_throttled, all.user_ips,
	       all.kernel_ips);
	for (unsigned int i = nr_hardware; i < setup.nr_events; i++)
		printf("software_%u %llu\n", i - nr_hardware, all.counts[i]);
	printf("software_gap_ns %llu\n", gap_ns);
	for (size_t i = 0; i < ARRAY_SIZE(all.depths); i++)
		if (all.depths[i] > all.depths[usual_depth])
			usual_depth = i;
	printf("user_callers %llu\nkernel_callers %llu\nusual_depth %u\nat_usual_depth %llu\n",
	       all.user_callers, all.kernel_callers, usual_depth, all.depths[usual_depth]);
}

int main(int argc, char **argv)
{
	int gate, fd;

	parse_options(argc, argv);
	cpus = client_cpus();
	gate = launch(argv + optind);
	signal(SIGTERM, kill_target);
	if (!whole_cpus) {
		setup.pid = target;
		setup.flags |= PMUSAMP_F_INHERIT | PMUSAMP_F_ON_EXEC;
	}

	fd = client_open();
	if (client_configure(fd, &setup) || client_call(PMUSAMP_CMD_START, fd)) {
		printf("refused %s\n", client_ack);
		print_cause(fd);
		return 1;
	}
	for (int cpu = 0; cpu < cpus; cpu++)
		rings[cpu] = ring_map(fd, &setup, cpu);
	printf("target %d\n", target);
	fflush(stdout);
	check(write(gate, "", 1) == 1);
	follow(fd);
	print_cause(fd);
	print_sums();
	return 0;
}
