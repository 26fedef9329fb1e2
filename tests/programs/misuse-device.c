// SPDX-License-Identifier: GPL-2.0
/* Rings and descriptors. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "misuse.h"

#define NOBODY		65534
#define RACERS		4
#define RACED_FILES	2

static __u64 odd_tail(__u64 head, size_t size)
{
	const __u64 tails[] = {
		0, head, head + 1, head + 8, head + size, head - 1, head - 7, head - size,
		head - size - 1, head - size + 1, 1ULL << 63, ~0ULL, (__u64)random() << 33 | random(),
	};

	return tails[random() % ARRAY_SIZE(tails)];
}

static void scribble(int fd, const struct setup *setup)
{
	size_t length = ring_length(setup);
	struct pmusamp_ring *rings[MAX_CPUS];
	int cpus = client_cpus();
	__u64 samples = 0;

	for (int cpu = 0; cpu < cpus; cpu++)
		rings[cpu] = ring_map(fd, setup, cpu);
	for (int round = 0; round < 300; round++) {
		for (int cpu = 0; cpu < cpus; cpu++) {
			__u64 tail = odd_tail(rings[cpu]->head, length - PAGE);

			if (round % 16 == 15)
				memset(rings[cpu], (int)random(), length);
			rings[cpu]->tail = tail;
		}
		work(random() % 50000);
		check(poll(&(struct pollfd){ fd, POLLIN }, 1, 0) >= 0);
	}
	expect(0, client_call(PMUSAMP_CMD_STOP, fd));
	check(client_cause(fd).code == PMUSAMP_CAUSE_NONE);
	for (int cpu = 0; cpu < cpus; cpu++)
		samples += rings[cpu]->totals.samples;
	check(samples >= 20 && samples < 1ULL << 32);
}

/* The reader spoils only its own data: the file serves for a sound capture afterwards. */
void any_tail(void)
{
	struct setup timed = usual;
	int fd = start_capture(&usual);

	scribble(fd, &usual);
	timed.events[0].period = 0;
	timed.interval_ns = 50000;
	expect(0, client_configure(fd, &timed));
	expect(0, client_call(PMUSAMP_CMD_START, fd));
	scribble(fd, &timed);

	expect(0, client_configure(fd, &usual));
	expect(0, client_call(PMUSAMP_CMD_START, fd));
	finish_capture(fd, &usual);
}

static int map_error(int fd, size_t length, int flags, off_t offset)
{
	void *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, flags, fd, offset);

	return mapping == MAP_FAILED ? errno : munmap(mapping, length);
}

void odd_mappings(void)
{
	size_t length = ring_length(&usual);
	int fd = client_open(), ends[2];
	char byte, *ring;

	check(map_error(fd, length, MAP_SHARED, 0) == ENXIO);
	expect(0, client_configure(fd, &usual));
	expect(0, client_call(PMUSAMP_CMD_START, fd));

	check(map_error(fd, length, MAP_PRIVATE, 0) == EINVAL);
	check(map_error(fd, 1, MAP_SHARED, 0) == EINVAL);
	check(map_error(fd, length - PAGE, MAP_SHARED, 0) == EINVAL);
	check(map_error(fd, length + 1, MAP_SHARED, 0) == EINVAL);
	check(map_error(fd, 2 * length, MAP_SHARED, 0) == EINVAL);
	check(map_error(fd, 1UL << 40, MAP_SHARED, 0) == EINVAL);
	check(map_error(fd, length, MAP_SHARED, PAGE) == EINVAL);
	check(map_error(fd, length, MAP_SHARED, client_cpus() * length) == ENXIO);
	check(map_error(fd, length, MAP_SHARED, length << 32) == ENXIO);
	check(map_error(fd, length, MAP_SHARED, -length));
	check(read(fd, &byte, 1) < 0 && write(fd, "", 1) < 0 && lseek(fd, 1, SEEK_SET) < 0);
	check(ioctl(fd, 0) < 0 && errno == ENOTTY);

	/* A mapping cannot grow, and a page that is dropped from it is only gone from there. */
	ring = (char *)ring_map(fd, &usual, 0);
	check(mremap(ring, length, 2 * length, MREMAP_MAYMOVE) == MAP_FAILED);
	check(!munmap(ring + PAGE, PAGE) && !madvise(ring, PAGE, MADV_DONTNEED));
	check(!pipe(ends) && write(ends[1], ring, 1) < 0 && errno == EFAULT);
	check(!munmap(ring, length));
	finish_capture(fd, &usual);
}

void lasting_mapping(void)
{
	int fd = start_capture(&usual);
	struct pmusamp_ring *ring = ring_map(fd, &usual, 0);
	struct sums sums = {};
	cpu_set_t first = {};

	CPU_SET(0, &first);
	check(!sched_setaffinity(0, sizeof(first), &first));
	close(fd);
	ring_drain(ring, &usual, &sums);
	sums = (struct sums){};
	work(1000000);
	ring_drain(ring, &usual, &sums);
	check(sums.rows[PMUSAMP_REASON_PERIOD] && client_pmu_is_held());
	munmap(ring, ring_length(&usual));
	check(!client_pmu_is_held());
}

static void refused_everything(int fd)
{
	client_connect();
	for (int command = PMUSAMP_CMD_STATUS; command <= PMUSAMP_CMD_SPIN; command++)
		expect(EPERM, client_call(command, fd));
	check(map_error(fd, ring_length(&usual), MAP_SHARED, 0) == EPERM);
	check(open("/dev/" PMUSAMP_NAME, O_RDWR) < 0 && errno == EPERM);
}

/* Even with a running capture's descriptor in hand. */
void no_capability(void)
{
	int fd = start_capture(&usual);
	pid_t child;

	child = fork();
	if (!child) {
		check(!setuid(NOBODY));
		refused_everything(fd);
		exit(0);
	}
	reap(child);

	/* Here it has every capability, and a network namespace that it owns. */
	child = fork();
	if (!child) {
		check(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
		refused_everything(fd);
		exit(0);
	}
	reap(child);
	finish_capture(fd, &usual);
}

void shared_descriptors(void)
{
	struct setup setup = usual;
	struct pmusamp_ring *ring;
	int ends[2], fd, copy;
	pid_t child;

	/* A child gets the descriptor but no mapping, and its exit ends nothing. */
	fd = start_capture(&usual);
	ring = ring_map(fd, &usual, 0);
	child = fork();
	if (!child) {
		check(msync(ring, PAGE, MS_ASYNC) < 0 && errno == ENOMEM);
		ring_map(fd, &usual, 0);
		exit(0);
	}
	reap(child);
	check(client_pmu_is_held());
	munmap(ring, ring_length(&usual));
	finish_capture(fd, &usual);

	/* A capture that is handed over outlives the process that made it. */
	setup.pid = getpid();
	check(!pipe(ends));
	child = fork();
	if (!child) {
		client_connect();
		fd = start_capture(&setup);
		check(write(ends[1], &fd, sizeof(fd)) == sizeof(fd));
		pause();
	}
	close(ends[1]);
	check(read(ends[0], &fd, sizeof(fd)) == sizeof(fd));
	copy = pidfd_getfd(pidfd_open(child, 0), fd, 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	check(copy >= 0 && client_pmu_is_held());
	finish_capture(copy, &setup);
}

static int raced[RACED_FILES];
static unsigned int starts;

static int race_once(int fd)
{
	struct setup setup = usual;
	struct nl_msg *message;
	int result;

	switch (random() % 12) {
	case 0 ... 2:
		setup.pid = random() % 2 ? getpid() : 0;
		setup.flags = PMUSAMP_F_INHERIT;
		setup.max_threads = 1 + random() % (4 * RACERS);
		if (random() % 3 == 0) {
			setup.events[0].period = 0;
			setup.interval_ns = 100000;
		}
		return client_configure(fd, &setup);
	case 3 ... 4:
		result = client_call(PMUSAMP_CMD_START, fd);
		__atomic_add_fetch(&starts, !result, __ATOMIC_RELAXED);
		return result;
	case 5:
		return client_call(PMUSAMP_CMD_STOP, fd);
	case 6:
		message = client_message(PMUSAMP_CMD_SPIN, fd);
		nla_put_u32(message, PMUSAMP_A_ROUNDS, 4);
		nla_put_u32(message, PMUSAMP_A_ITERATIONS, 5000);
		return client_send(message);
	case 7:
		map_error(fd, ring_length(&usual), MAP_SHARED, 0);
		poll(&(struct pollfd){ fd, POLLIN }, 1, 1);
		return 0;
	case 8:
		return client_call(PMUSAMP_CMD_STATUS, fd);
	case 9 ... 10:
		return client_call(random() % 2 ? PMUSAMP_CMD_PAUSE : PMUSAMP_CMD_RESUME, fd);
	default:
		/* This closes the file under the other threads, and keeps its number. */
		result = client_open();
		check(dup2(result, fd) == fd);
		return close(result);
	}
}

static void *race(void *unused)
{
	for (int round = 0; round < 80 || !__atomic_load_n(&starts, __ATOMIC_RELAXED); round++) {
		int result = race_once(raced[random() % RACED_FILES]);

		if (result != EBUSY && result != EALREADY && result != ENOTCONN && result != ENOSPC)
			expect(0, result);
	}
	return unused;
}

void racing_calls(void)
{
	pthread_t threads[RACERS];

	for (int i = 0; i < RACED_FILES; i++)
		raced[i] = client_open();
	for (int i = 0; i < RACERS; i++)
		check(!pthread_create(&threads[i], NULL, race, NULL));
	for (int i = 0; i < RACERS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < RACED_FILES; i++)
		close(raced[i]);
	check(!client_pmu_is_held());
	finish_capture(start_capture(&usual), &usual);
}
