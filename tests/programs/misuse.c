// SPDX-License-Identifier: GPL-2.0
/* Uses the module wrongly, in a lab guest that has it loaded and the watchdog off. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "misuse.h"

const struct setup usual = {
	.events = {
		{ PERF_TYPE_HARDWARE, PMUSAMP_RING_BOTH, PERF_COUNT_HW_CPU_CYCLES, 20000 },
		{ PERF_TYPE_HARDWARE, PMUSAMP_RING_USER, PERF_COUNT_HW_INSTRUCTIONS },
	},
	.nr_events = 2,
	.ring_kb = PMUSAMP_MIN_RING_KB,
};

unsigned int argument = 1;

void expect_at(const char *file, int line, int wanted, int got)
{
	if (got != wanted)
		errx(1, "%s:%d: '%s' (%s), not '%s'", file, line, strerror(got), client_ack,
		     strerror(wanted));
	if (got && !*client_ack)
		errx(1, "%s:%d: '%s' has no extended ack", file, line, strerror(got));
}

int start_capture(const struct setup *setup)
{
	int fd = client_open();

	expect(0, client_configure(fd, setup));
	expect(0, client_call(PMUSAMP_CMD_START, fd));
	return fd;
}

void work(unsigned int turns)
{
	while (turns--)
		__asm__ volatile("");
}

void reap(pid_t child)
{
	int status = -1;

	check(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

void finish_capture(int fd, const struct setup *setup)
{
	__u64 instructions = 0;

	work(100000);
	expect(0, client_call(PMUSAMP_CMD_STOP, fd));
	check(client_cause(fd).code == PMUSAMP_CAUSE_NONE);
	for (int cpu = 0; cpu < client_cpus(); cpu++) {
		struct pmusamp_ring *ring = ring_map(fd, setup, cpu);
		struct sums sums = {};

		ring_drain(ring, setup, &sums);
		check(!memcmp(sums.counts, ring->totals.counts, sizeof(sums.counts)));
		instructions += sums.counts[setup->nr_events - 1];
		munmap(ring, ring_length(setup));
	}
	check(instructions >= 200000);
	close(fd);
}

#define CASE(function) { #function, function }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(any_tail), CASE(odd_mappings), CASE(lasting_mapping), CASE(shared_descriptors),
	CASE(racing_calls), CASE(malformed_messages), CASE(random_messages),
	CASE(steps_out_of_order), CASE(limits), CASE(select_bits), CASE(no_capability),
	CASE(load_cycles), CASE(failing_allocations), CASE(reboot_in_capture), CASE(new_costs),
	CASE(odd_markers), CASE(unread_markers), CASE(racing_markers), CASE(odd_cgroups),
	CASE(racing_moves),
};

int main(int argc, char **argv)
{
	client_cpus();
	if (argc > 2)
		argument = strtoul(argv[2], NULL, 10);
	srandom(argument);
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	fprintf(stderr, "usage: misuse CASE [N]\n");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		fprintf(stderr, "  %s\n", cases[i].name);
	return 2;
}
