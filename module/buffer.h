/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of a capture's rings. It lives as long as the file. */
#ifndef PMUSAMP_BUFFER_H
#define PMUSAMP_BUFFER_H

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/pmusamp.h>
#include <linux/wait.h>

/* The reader can write anywhere in @shared and @data: trust nothing read from there. */
struct pmusamp_buffer {
	struct page **pages;
	struct pmusamp_ring *shared;
	void *data;
	size_t size;
	struct irq_work wake;
	wait_queue_head_t *readers;
};

struct pmusamp_buffers {
	struct cpumask cpus;
	size_t size;
	struct pmusamp_buffer of[];	/* by CPU number */
};

/* Wake the reader when a ring holds this much. */
static inline size_t pmusamp_buffer_threshold(const struct pmusamp_buffer *buffer)
{
	return buffer->size / 4;
}

struct pmusamp_buffers *pmusamp_buffers_alloc(const struct cpumask *cpus, size_t size,
					      wait_queue_head_t *readers);
void pmusamp_buffers_free(struct pmusamp_buffers *buffers);
int pmusamp_buffers_mmap(const struct pmusamp_buffers *buffers, struct vm_area_struct *vma);
bool pmusamp_buffers_readable(const struct pmusamp_buffers *buffers);

#endif
