/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that a capture follows. Only alloc and free may sleep or allocate. */
#ifndef PMUSAMP_THREADS_H
#define PMUSAMP_THREADS_H

#include <linux/hash.h>
#include <linux/spinlock.h>

#include "sampler.h"

/* Once it is in the table, only the thread itself and its switches touch an entry. */
struct pmusamp_thread {
	struct hlist_node node;
	/* The key, as an exec can swap thread ids. It is compared, never followed. */
	const struct task_struct *task;
	u32 pid;
	u32 tid;
	bool awaits_exec;
	struct pmusamp_position positions[];	/* one for each trigger */
};

#define PMUSAMP_BUCKET_BITS 12

/* Raw, since the switch probe takes these inside the runqueue's lock. */
struct pmusamp_bucket {
	raw_spinlock_t lock; /* the chain */
	struct hlist_head chain;
};

struct pmusamp_threads {
	/* First, so that the switch probe adds no offset. */
	struct pmusamp_bucket buckets[1 << PMUSAMP_BUCKET_BITS];
	const struct pmusamp_config *config;
	size_t entry_size;
	void *pool;
	raw_spinlock_t pool_lock; /* the three below; nests inside a bucket's */
	struct hlist_head spare;
	unsigned int nr_touched;
	unsigned int count;
};

struct pmusamp_threads *pmusamp_threads_alloc(const struct pmusamp_config *config);
void pmusamp_threads_free(struct pmusamp_threads *threads);
int pmusamp_threads_add(struct pmusamp_threads *threads, const struct task_struct *task, u32 pid,
			u32 tid, bool awaits_exec);
void pmusamp_threads_remove(struct pmusamp_threads *threads, const struct task_struct *task);
unsigned int pmusamp_threads_count(const struct pmusamp_threads *threads);

/* As pmusamp_threads_find(), but always with the bucket's lock. */
struct pmusamp_thread *pmusamp_threads_search(struct pmusamp_threads *threads,
					      const struct task_struct *task);

static __always_inline struct pmusamp_bucket *pmusamp_bucket_of(struct pmusamp_threads *threads,
								const struct task_struct *task)
{
	return &threads->buckets[hash_ptr(task, PMUSAMP_BUCKET_BITS)];
}

/*
 * Most chains are empty or have one entry, and then this takes no lock. The first may be
 * dropped and used again meanwhile, but it stays in the pool, and has a key only while whole.
 */
static __always_inline struct pmusamp_thread *pmusamp_threads_find(struct pmusamp_threads *threads,
								   const struct task_struct *task)
{
	struct pmusamp_bucket *bucket = pmusamp_bucket_of(threads, task);
	struct pmusamp_thread *thread;

	thread = hlist_entry_safe(READ_ONCE(bucket->chain.first), struct pmusamp_thread, node);
	/* Pairs with the release in pmusamp_threads_add(). */
	if (!thread || likely(smp_load_acquire(&thread->task) == task))
		return thread;
	return pmusamp_threads_search(threads, task);
}

#endif
