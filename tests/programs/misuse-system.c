// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, a kernel without memory, and a reboot. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lab.h"
#include "misuse.h"

static int load(void)
{
	static int file;

	if (!file)
		file = open(getenv("PMUSAMP_KO") ?: "", O_RDONLY | O_CLOEXEC);
	check(file > 0 && lseek(file, 0, SEEK_SET) == 0);
	return syscall(SYS_finit_module, file, "", 0) ? errno : 0;
}

static void unload(void)
{
	check(!syscall(SYS_delete_module, PMUSAMP_NAME, O_NONBLOCK));
}

/* By trigger and by timer, whole CPUs and a process, in turn. */
static struct setup nth_setup(unsigned int n)
{
	struct setup setup = usual;

	if (n & 1) {
		setup.pid = getpid();
		setup.flags = PMUSAMP_F_INHERIT;
		setup.max_threads = 1024;
	}
	if (n & 2) {
		setup.events[0].period = 0;
		setup.interval_ns = 50000;
	}
	return setup;
}

/* It starts and ends with the module unloaded. */
void load_cycles(void)
{
	for (unsigned int round = 0; round < argument; round++) {
		struct setup setup = nth_setup(round);

		check(!load());
		client_connect();
		finish_capture(start_capture(&setup), &setup);
		unload();
	}
}

static int fail_nth_file;

static void fail_nth(unsigned int nth)
{
	char text[16];

	check(pwrite(fail_nth_file, text, sprintf(text, "%u", nth), 0) > 0);
}

/* Whether the allocation that was to fail has come. None fails after this. */
static bool one_has_failed(void)
{
	char text[16] = "";

	check(pread(fail_nth_file, text, sizeof(text) - 1, 0) > 0);
	fail_nth(0);
	return !strcmp(text, "0\n");
}

static int try_capture(const struct setup *setup)
{
	int fd = open("/dev/" PMUSAMP_NAME, O_RDWR), result;
	void *ring;

	if (fd < 0)
		return errno;
	result = client_configure(fd, setup) ?: client_call(PMUSAMP_CMD_START, fd);
	if (!result) {
		ring = mmap(NULL, ring_length(setup), PROT_READ, MAP_SHARED, fd, 0);
		result = ring == MAP_FAILED ? errno : munmap(ring, ring_length(setup));
	}
	close(fd);
	return result;
}

/* Each allocation from the open to the close fails in turn. */
void failing_allocations(void)
{
	unsigned int tried = 0, refused = 0;

	/* A page fault would use up the failure, and be retried. */
	check(!mlockall(MCL_CURRENT));
	fail_nth_file = open("/proc/thread-self/fail-nth", O_RDWR);
	for (unsigned int kind = 0; kind < 4; kind++) {
		struct setup setup = nth_setup(kind);
		bool failed = true;

		finish_capture(start_capture(&setup), &setup);
		for (unsigned int nth = 1; failed; nth++) {
			int result;

			fail_nth(nth);
			result = try_capture(&setup);
			failed = one_has_failed();
			if (result && (!failed || (result != ENOMEM && result != ENOBUFS)))
				errx(1, "allocation %u: %s (%s)", nth, strerror(result), client_ack);
			check(!client_pmu_is_held());
			tried += failed;
			refused += !!result;
		}
	}
	printf("%u %u\n", tried, refused);
}

/*
 * The reader outranks the reboot, so it runs as soon as the capture has ended.
 * It then ends the emulator, with status 0 if all is as it should be.
 */
void reboot_in_capture(void)
{
	struct pollfd device = { start_capture(&usual) };
	lab_u64 pmis;

	check(!client_cause(device.fd).code && !mlockall(MCL_CURRENT));
	if (!fork())
		_exit(reboot(RB_AUTOBOOT));
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	check(poll(&device, 1, -1) == 1 && (device.revents & POLLHUP));
	check(client_cause(device.fd).code == PMUSAMP_CAUSE_REBOOT);
	pmis = lab_get(LAB_PMIS, LAB_ALL_CPUS);
	work(1000000);
	check(pmis && lab_get(LAB_PMIS, LAB_ALL_CPUS) == pmis);
	expect(EAGAIN, client_configure(device.fd, &usual));
	lab_call(LAB_OP_EXIT, 0, 0, NULL);
}
