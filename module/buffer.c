// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "buffer.h"

/* The rings of all open files, which together may take a quarter of RAM. */
static atomic_long_t pages_in_use;

static long ring_pages(size_t size)
{
	return 1 + size / PAGE_SIZE;
}

static long nr_pages(const struct cpumask *cpus, size_t size)
{
	return cpumask_weight(cpus) * ring_pages(size);
}

/* Not marked hard: on PREEMPT_RT, waking a wait queue takes a sleeping lock. */
static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(container_of(work, struct pmusamp_buffer, wake)->readers);
}

/* vmalloc can take a node or charge the caller's cgroup, but no export of it does both. */
static int alloc_memory(struct pmusamp_buffer *buffer, unsigned int count, int node)
{
	gfp_t flags = PMUSAMP_GFP_MAPPED | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	unsigned int i;

	buffer->pages = kvcalloc(count, sizeof(*buffer->pages), GFP_KERNEL_ACCOUNT);
	if (!buffer->pages)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		buffer->pages[i] = alloc_pages_node(node, flags, 0);
		if (!buffer->pages[i] || fatal_signal_pending(current))
			return -ENOMEM;
		cond_resched();
	}
	buffer->shared = vmap(buffer->pages, count, VM_MAP, PAGE_KERNEL);
	return buffer->shared ? 0 : -ENOMEM;
}

static void free_memory(struct pmusamp_buffer *buffer, unsigned int count)
{
	unsigned int i;

	vunmap(buffer->shared);
	for (i = 0; buffer->pages && i < count && buffer->pages[i]; i++) {
		__free_page(buffer->pages[i]);
		cond_resched();
	}
	kvfree(buffer->pages);
}

struct pmusamp_buffers *pmusamp_buffers_alloc(const struct cpumask *cpus, size_t size,
					      wait_queue_head_t *readers)
{
	struct pmusamp_buffers *buffers;
	unsigned int cpu;
	int err = -E2BIG;

	buffers = kvzalloc(struct_size(buffers, of, nr_cpu_ids), GFP_KERNEL);
	if (!buffers)
		return ERR_PTR(-ENOMEM);
	cpumask_copy(&buffers->cpus, cpus);
	buffers->size = size;
	if (atomic_long_add_return(nr_pages(cpus, size), &pages_in_use) > totalram_pages() / 4)
		goto err_free;

	err = -ENOMEM;
	for_each_cpu(cpu, cpus) {
		struct pmusamp_buffer *buffer = &buffers->of[cpu];

		if (alloc_memory(buffer, ring_pages(size), cpu_to_node(cpu)))
			goto err_free;
		buffer->data = (void *)buffer->shared + PAGE_SIZE;
		buffer->size = size;
		buffer->readers = readers;
		init_irq_work(&buffer->wake, wake_readers);
	}
	return buffers;

err_free:
	pmusamp_buffers_free(buffers);
	return ERR_PTR(err);
}

void pmusamp_buffers_free(struct pmusamp_buffers *buffers)
{
	unsigned int cpu;

	if (!buffers)
		return;
	for_each_cpu(cpu, &buffers->cpus) {
		if (buffers->of[cpu].shared)
			irq_work_sync(&buffers->of[cpu].wake);
		free_memory(&buffers->of[cpu], ring_pages(buffers->size));
	}
	atomic_long_sub(nr_pages(&buffers->cpus, buffers->size), &pages_in_use);
	kvfree(buffers);
}

/* A mapping holds the file, and so the memory under it. */
int pmusamp_buffers_mmap(const struct pmusamp_buffers *buffers, struct vm_area_struct *vma)
{
	unsigned long pages = ring_pages(buffers->size);
	unsigned long cpu = vma->vm_pgoff / pages;
	unsigned long i;
	int err = 0;

	if (!(vma->vm_flags & VM_SHARED) || vma_pages(vma) != pages || vma->vm_pgoff % pages)
		return -EINVAL;
	if (cpu >= nr_cpu_ids || !cpumask_test_cpu(cpu, &buffers->cpus))
		return -ENXIO;

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	for (i = 0; i < pages && !err; i++) {
		err = vm_insert_page(vma, vma->vm_start + i * PAGE_SIZE, buffers->of[cpu].pages[i]);
		cond_resched();
	}
	return err;
}

bool pmusamp_buffers_readable(const struct pmusamp_buffers *buffers)
{
	unsigned int cpu;

	for_each_cpu(cpu, &buffers->cpus) {
		const struct pmusamp_buffer *buffer = &buffers->of[cpu];

		if (READ_ONCE(buffer->shared->head) - READ_ONCE(buffer->shared->tail) >=
		    pmusamp_buffer_threshold(buffer))
			return true;
	}
	return false;
}
