// SPDX-License-Identifier: GPL-2.0
/* Markers that no header would send, and markers at the worst moments. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "misuse.h"

#define NOBODY 65534

static int open_channel(void)
{
	int channel = open("/dev/pmusamp-regions", O_RDWR);

	check(channel >= 0);
	return channel;
}

/* Empties the rings, which must hold one marker with exactly these bytes; or with no @size, none. */
static void expect_name(int fd, const struct setup *setup, const char *name, size_t size)
{
	size_t room = ring_length(setup) - PAGE;
	unsigned int found = 0;

	for (int cpu = 0; cpu < client_cpus(); cpu++) {
		struct pmusamp_ring *ring = ring_map(fd, setup, cpu);
		__u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
		const struct pmusamp_marker *marker;

		for (__u64 at = ring->tail; at < head; at += marker->header.size) {
			marker = (void *)ring + PAGE + at % room;
			if (marker->header.type != PMUSAMP_RECORD_MARKER)
				continue;
			check(marker->header.size == sizeof(*marker) + size && !memcmp(marker + 1, name, size));
			found++;
		}
		__atomic_store_n(&ring->tail, head, __ATOMIC_RELEASE);
		munmap(ring, ring_length(setup));
	}
	check(found == !!size);
}

static struct setup for_this_process(void)
{
	return (struct setup){
		.events = { user_instructions }, .nr_events = 1, .flags = PMUSAMP_F_REGIONS,
		.ring_kb = 256, .pid = getpid(),
	};
}

void odd_markers(void)
{
	char *page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const void *unreadable[] = { NULL, page + PAGE, page + PAGE - 3, (void *)-1L, (void *)0xffffffff81000000 };
	struct setup setup = for_this_process();
	int channel = open_channel(), fd = start_capture(&setup);
	char wanted[PMUSAMP_REGION_NAME_SIZE];
	pid_t outsider;

	check(!mprotect(page + PAGE, PAGE, PROT_NONE));
	/* No byte that follows a name may reach the ring. */
	for (size_t length = 0; length <= sizeof(wanted); length++) {
		char *names[] = { page + length, page + PAGE - length - 1 };

		memset(wanted, 0, sizeof(wanted));
		memset(wanted, length % 2 ? 0x01 : 0x80, length);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			memset(page, length % 2 ? 0x01 : 0x80, PAGE);
			names[i][length] = '\0';
			check(!ioctl(channel, PMUSAMP_IOC_BEGIN, names[i]));
			expect_name(fd, &setup, wanted, length < sizeof(wanted) ? length / 8 * 8 + 8 : length);
		}
	}
	memset(page, 'x', PAGE);
	for (size_t i = 0; i < ARRAY_SIZE(unreadable); i++) {
		check(!ioctl(channel, PMUSAMP_IOC_END, unreadable[i]));
		expect_name(fd, &setup, (char[8]){}, 8);
	}

	check(ioctl(channel, PMUSAMP_IOC_BEGIN - 1, page) && errno == ENOTTY);
	check(ioctl(channel, PMUSAMP_IOC_END + 1, page) && errno == ENOTTY);
	check(read(channel, page, 1) < 0 && write(channel, page, 1) < 0);
	check(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, channel, 0) == MAP_FAILED);
	expect(EBADF, client_call(PMUSAMP_CMD_STOP, channel));
	/* It has the descriptor, but is not followed. */
	outsider = fork();
	if (!outsider)
		_exit(ioctl(channel, PMUSAMP_IOC_BEGIN, page));
	reap(outsider);
	expect_name(fd, &setup, NULL, 0);

	expect(0, client_call(PMUSAMP_CMD_STOP, fd));
	setup.flags = PMUSAMP_F_REGIONS | PMUSAMP_F_NO_SWITCHES;
	setup.pid = 0;
	expect(EINVAL, client_configure(fd, &setup));
	setup.flags = 0;
	setup.pid = getpid();
	expect(0, client_configure(fd, &setup));
	expect(0, client_call(PMUSAMP_CMD_START, fd));
	check(!ioctl(channel, PMUSAMP_IOC_BEGIN, page));
	expect_name(fd, &setup, NULL, 0);
	finish_capture(fd, &setup);
}

/* Nobody reads the ring. One marker waits for that on each CPU, and the rest fail at once. */
void unread_markers(void)
{
	struct setup setup = for_this_process();
	__u64 taken = 0, lost = 0, delayed = 0;
	int channel = open_channel(), fd;

	setup.ring_kb = PMUSAMP_MIN_RING_KB;
	fd = start_capture(&setup);
	for (int i = 0; i < 1000; i++) {
		bool failed = ioctl(channel, PMUSAMP_IOC_BEGIN, "name");

		check(!failed || errno == ENOBUFS);
		lost += failed;
		taken += !failed;
	}
	check(taken && lost);
	work(100000);
	expect(0, client_call(PMUSAMP_CMD_STOP, fd));
	for (int cpu = 0; cpu < client_cpus(); cpu++) {
		struct pmusamp_ring *ring = ring_map(fd, &setup, cpu);
		struct sums sums = {};

		ring_drain(ring, &setup, &sums);
		check(sums.counts[0] == ring->totals.counts[0] && sums.rows[PMUSAMP_REASON_BEGIN] == ring->markers);
		taken -= ring->markers;
		lost -= ring->lost_markers;
		delayed += ring->delayed_markers;
	}
	check(!taken && !lost && delayed >= 1 && delayed <= 2U * client_cpus());
}

static void flood(void)
{
	char name[2 * PMUSAMP_REGION_NAME_SIZE];
	int channel;

	check(!setuid(NOBODY));
	channel = open_channel();
	for (;;) {
		for (size_t i = 0; i < sizeof(name); i++)
			name[i] = random() % 32 ? random() : 0;
		ioctl(channel, PMUSAMP_IOC_BEGIN + random() % 3, random() % 16 ? name : (void *)random());
	}
}

/* Users with no privilege mark all the time, while captures come and go. */
void racing_markers(void)
{
	pid_t users[3];

	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		users[i] = fork();
		check(users[i] >= 0);
		srandom(argument + i);
		if (!users[i])
			flood();
	}
	for (int round = 0; round < 4; round++) {
		struct setup setup = usual;
		int fd;

		setup.flags = PMUSAMP_F_REGIONS;
		setup.ring_kb <<= random() % 6;
		setup.events[0].period = 2000 + random() % 20000;
		fd = start_capture(&setup);
		usleep(2000);
		finish_capture(fd, &setup);
	}
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		int status;

		kill(users[i], SIGKILL);
		check(waitpid(users[i], &status, 0) == users[i] && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	}
}
