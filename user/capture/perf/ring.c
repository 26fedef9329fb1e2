// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Fields that start with k point into memory shared with the kernel. */
struct perf_ring {
	struct perf_event_mmap_page *kpage;
	const u8 *kdata;
	size_t size;
	u64 head;		/* as last seen */
	u64 tail;
	u64 earlier_tail;	/* when the head was seen */
	bool nearly_full;
	const struct perf_event_header *given;
	u8 *joined;		/* a copy of a record that straddles the end */
};

static bool raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return false;
	/* Only root may go past the hard limit. */
	limit.rlim_max *= limit.rlim_cur == limit.rlim_max ? 2 : 1;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group)
{
	int fd;

	attr->size = sizeof(*attr);
	do {
		fd = syscall(SYS_perf_event_open, attr, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || errno != EMFILE)
			return fd;
	} while (raise_descriptor_limit());
	errno = EMFILE;
	return -1;
}

size_t perf_ring_allowance(unsigned int count)
{
	u64 total = read_setting_number("/proc/sys/kernel/perf_event_mlock_kb") * 1024 *
		    sysconf(_SC_NPROCESSORS_ONLN);
	size_t page = getpagesize(), size = page;

	while ((2 * size + page) * MAX(count, 1) <= total)
		size *= 2;
	return size;
}

struct perf_ring *perf_ring_new(int fd, size_t size, GError **error)
{
	size_t page = getpagesize();
	struct perf_ring *ring;
	u8 *map;

	for (size = MAX(size, page);; size /= 2) {
		map = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
		if (map != MAP_FAILED)
			break;
		if (size > page && (errno == EPERM || errno == ENOMEM))
			continue;
		if (errno == EPERM)
			fail(error, ERROR_FAILED,
			     "no locked memory is left for perf's rings: raise 'ulimit -l' or kernel.perf_event_mlock_kb");
		else
			fail_errno(error, "cannot map a perf ring");
		return NULL;
	}
	ring = g_new0(struct perf_ring, 1);
	ring->kpage = (void *)map;
	ring->kdata = map + page;
	ring->size = size;
	return ring;
}

void perf_ring_free(struct perf_ring *ring)
{
	munmap(ring->kpage, getpagesize() + ring->size);
	g_free(ring->joined);
	g_free(ring);
}

static void load_head(struct perf_ring *ring)
{
	/* Acquire: the records up to the head are whole. */
	ring->head = __atomic_load_n(&ring->kpage->data_head, __ATOMIC_ACQUIRE);
	ring->nearly_full |= ring->head - ring->earlier_tail > ring->size / 4 * 3;
	ring->earlier_tail = ring->tail;
}

bool perf_ring_was_nearly_full(const struct perf_ring *ring)
{
	return ring->nearly_full;
}

/* The rare cases are apart, so that the usual one saves no registers. */
__attribute__((noinline))
static const struct perf_event_header *peek_slowly(struct perf_ring *ring)
{
	size_t offset = ring->tail & (ring->size - 1), before_end = ring->size - offset;
	const struct perf_event_header *record = (const void *)(ring->kdata + offset);

	if (ring->tail == ring->head)
		load_head(ring);
	if (ring->tail == ring->head)
		return NULL;
	if (record->size <= before_end)
		return record;
	ring->joined = g_realloc(ring->joined, record->size);
	memcpy(ring->joined, record, before_end);
	memcpy(ring->joined + before_end, ring->kdata, record->size - before_end);
	return (const void *)ring->joined;
}

const struct perf_event_header *perf_ring_peek(struct perf_ring *ring)
{
	size_t offset = ring->tail & (ring->size - 1);
	const struct perf_event_header *record = (const void *)(ring->kdata + offset);

	return ring->tail != ring->head && offset + record->size <= ring->size ? record : peek_slowly(ring);
}

void perf_ring_consume(struct perf_ring *ring, const struct perf_event_header *record)
{
	ring->tail += record->size;
	/* Release: we have done reading before the kernel writes there again. */
	__atomic_store_n(&ring->kpage->data_tail, ring->tail, __ATOMIC_RELEASE);
}

const struct perf_event_header *perf_ring_next(struct perf_ring *ring)
{
	bool in_pass = ring->given;

	if (in_pass)
		perf_ring_consume(ring, ring->given);
	ring->given = in_pass && ring->tail == ring->head ? NULL : perf_ring_peek(ring);
	return ring->given;
}
