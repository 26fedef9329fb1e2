// SPDX-License-Identifier: GPL-2.0
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#include "threads.h"

struct pmusamp_threads *pmusamp_threads_alloc(const struct pmusamp_config *config)
{
	struct pmusamp_threads *threads = kvzalloc(sizeof(*threads), GFP_KERNEL);
	struct pmusamp_thread *thread;
	unsigned int i;

	if (!threads)
		return NULL;
	threads->config = config;
	threads->entry_size = struct_size(thread, positions, config->nr_triggers);
	threads->pool = kvmalloc_array(config->max_threads, threads->entry_size,
				       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!threads->pool) {
		kvfree(threads);
		return NULL;
	}
	raw_spin_lock_init(&threads->pool_lock);
	for (i = 0; i < ARRAY_SIZE(threads->buckets); i++)
		raw_spin_lock_init(&threads->buckets[i].lock);
	return threads;
}

void pmusamp_threads_free(struct pmusamp_threads *threads)
{
	if (threads)
		kvfree(threads->pool);
	kvfree(threads);
}

static struct pmusamp_thread *take_entry(struct pmusamp_threads *threads)
{
	struct pmusamp_thread *thread = NULL;

	raw_spin_lock(&threads->pool_lock);
	if (!hlist_empty(&threads->spare)) {
		thread = hlist_entry(threads->spare.first, struct pmusamp_thread, node);
		hlist_del(&thread->node);
	} else if (threads->nr_touched < threads->config->max_threads) {
		thread = threads->pool + threads->nr_touched++ * threads->entry_size;
	}
	WRITE_ONCE(threads->count, threads->count + !!thread);
	raw_spin_unlock(&threads->pool_lock);
	return thread;
}

static void drop_entry(struct pmusamp_threads *threads, struct pmusamp_thread *thread)
{
	WRITE_ONCE(thread->task, NULL);
	hlist_del(&thread->node);
	raw_spin_lock(&threads->pool_lock);
	hlist_add_head(&thread->node, &threads->spare);
	WRITE_ONCE(threads->count, threads->count - 1);
	raw_spin_unlock(&threads->pool_lock);
}

static struct pmusamp_thread *search(struct pmusamp_bucket *bucket, const struct task_struct *task)
{
	struct pmusamp_thread *thread;

	hlist_for_each_entry(thread, &bucket->chain, node)
		if (thread->task == task)
			break;
	return thread;
}

/* Interrupts must be off for this and the next two. Adding a task twice does nothing. */
int pmusamp_threads_add(struct pmusamp_threads *threads, const struct task_struct *task, u32 pid,
			u32 tid, bool awaits_exec)
{
	struct pmusamp_bucket *bucket = pmusamp_bucket_of(threads, task);
	struct pmusamp_thread *thread;
	unsigned int i;

	raw_spin_lock(&bucket->lock);
	thread = search(bucket, task);
	if (thread)
		goto out;
	thread = take_entry(threads);
	if (!thread)
		goto out;
	thread->pid = pid;
	thread->tid = tid;
	thread->awaits_exec = awaits_exec;
	for (i = 0; i < threads->config->nr_triggers; i++)
		pmusamp_position_init(&thread->positions[i], &threads->config->layouts->events[i]);
	/* Pairs with the acquire in pmusamp_threads_find(). */
	smp_store_release(&thread->task, task);
	hlist_add_head_rcu(&thread->node, &bucket->chain);
out:
	raw_spin_unlock(&bucket->lock);
	return thread ? 0 : -ENOSPC;
}

struct pmusamp_thread *pmusamp_threads_search(struct pmusamp_threads *threads,
					      const struct task_struct *task)
{
	struct pmusamp_bucket *bucket = pmusamp_bucket_of(threads, task);
	struct pmusamp_thread *thread;

	raw_spin_lock(&bucket->lock);
	thread = search(bucket, task);
	raw_spin_unlock(&bucket->lock);
	return thread;
}

void pmusamp_threads_remove(struct pmusamp_threads *threads, const struct task_struct *task)
{
	struct pmusamp_bucket *bucket = pmusamp_bucket_of(threads, task);
	struct pmusamp_thread *thread;

	raw_spin_lock(&bucket->lock);
	thread = search(bucket, task);
	if (thread)
		drop_entry(threads, thread);
	raw_spin_unlock(&bucket->lock);
}

unsigned int pmusamp_threads_count(const struct pmusamp_threads *threads)
{
	return READ_ONCE(threads->count);
}
