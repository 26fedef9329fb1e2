// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/ring.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A ring's oldest record. */
struct head {
	struct perf_ring *ring;
	const struct perf_event_header *record;
	u64 ns;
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

static int open_event(struct perf_event_attr *attr, int target, int cpu, int group, unsigned long flags)
{
	int fd;

	attr->size = sizeof(*attr);
	do {
		fd = syscall(SYS_perf_event_open, attr, target, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || errno != EMFILE)
			return fd;
	} while (raise_descriptor_limit());
	errno = EMFILE;
	return -1;
}

int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group)
{
	return open_event(attr, tid, cpu, group, 0);
}

int perf_open_cgroup(struct perf_event_attr *attr, int cgroup, int cpu, int group)
{
	return open_event(attr, cgroup, cpu, group, PERF_FLAG_PID_CGROUP);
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

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size, GError **error)
{
	size_t page = getpagesize();
	u8 *map;

	for (size = MAX(size, page);; size /= 2) {
		map = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
		if (map != MAP_FAILED)
			break;
		if (size > page && (errno == EPERM || errno == ENOMEM))
			continue;
		if (errno != EPERM)
			return fail_errno(error, "cannot map a perf ring");
		return fail(error, ERROR_FAILED,
			    "no locked memory is left for perf's rings: raise 'ulimit -l' or kernel.perf_event_mlock_kb");
	}
	*ring = (struct perf_ring){ .kpage = (void *)map, .kdata = map + page, .size = size, .fd = fd };
	return true;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->kpage)
		munmap(ring->kpage, getpagesize() + ring->size);
	g_free(ring->joined);
	*ring = (struct perf_ring){};
}

static void load_head(struct perf_ring *ring)
{
	/* Acquire: the records up to the head are whole. */
	ring->head = __atomic_load_n(&ring->kpage->data_head, __ATOMIC_ACQUIRE);
	ring->nearly_full |= ring->head - ring->earlier_tail > ring->size / 4 * 3;
	ring->earlier_tail = ring->tail;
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

bool perf_rings_init(struct perf_rings *rings, GError **error)
{
	rings->mapped = g_ptr_array_new_with_free_func((GDestroyNotify)perf_ring_unmap);
	rings->epoll = epoll_create1(EPOLL_CLOEXEC);
	return rings->epoll >= 0 || fail_errno(error, "cannot wait for perf's rings");
}

void perf_rings_uninit(struct perf_rings *rings)
{
	g_ptr_array_unref(rings->mapped);
	close(rings->epoll);
}

bool perf_rings_attach(struct perf_rings *rings, struct perf_ring *ring, int fd, size_t size,
		       GError **error)
{
	/* By edges, as an event whose thread has exited stays ready for ever. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	if (ring->kpage)
		return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
		       fail_errno(error, "cannot share a perf ring");
	if (!perf_ring_map(ring, fd, size, error))
		return false;
	g_ptr_array_add(rings->mapped, ring);
	return !epoll_ctl(rings->epoll, EPOLL_CTL_ADD, fd, &wanted) ||
	       fail_errno(error, "cannot wait for a perf ring");
}

void perf_rings_unmap(struct perf_rings *rings, struct perf_ring *ring)
{
	g_ptr_array_remove(rings->mapped, ring);
}

static inline bool peek(struct head *head, u64 until)
{
	head->record = perf_ring_peek(head->ring);
	head->ns = head->record ? record_time(head->record) : 0;
	return head->record && head->ns <= until;
}

/* Reads a ring's oldest record, and those after it up to the time @until. Every sample passes here. */
__attribute__((flatten))
static void read_run(struct head *head, u64 until, perf_record_fn *fn, void *data)
{
	struct head at = *head;

	at.ring->until = until;
	do {
		fn(at.ring, at.record, data);
		perf_ring_consume(at.ring, at.record);
	} while (peek(&at, until));
	*head = at;
}

static int compare_heads(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	return compare_u64(&((const struct head *)a)->ns, &((const struct head *)b)->ns);
}

void perf_rings_read(struct perf_rings *rings, u64 until, perf_record_fn *fn, void *data)
{
	g_autofree struct head *heads = g_new(struct head, rings->mapped->len);
	g_autoptr(GSequence) order = g_sequence_new(NULL);
	struct epoll_event ready[64];

	while (epoll_wait(rings->epoll, ready, G_N_ELEMENTS(ready), 0) == G_N_ELEMENTS(ready))
		;
	for (unsigned int i = 0; i < rings->mapped->len; i++) {
		heads[i].ring = rings->mapped->pdata[i];
		if (peek(&heads[i], until))
			g_sequence_insert_sorted(order, &heads[i], compare_heads, NULL);
	}
	while (!g_sequence_is_empty(order)) {
		GSequenceIter *first = g_sequence_get_begin_iter(order);
		GSequenceIter *second = g_sequence_iter_next(first);
		struct head *head = g_sequence_get(first);

		read_run(head, g_sequence_iter_is_end(second) ? until :
			 ((const struct head *)g_sequence_get(second))->ns, fn, data);
		if (head->record && head->ns <= until)
			g_sequence_sort_changed(first, compare_heads, NULL);
		else
			g_sequence_remove(first);
	}
}
