// SPDX-License-Identifier: GPL-2.0
#include "callers.h"
#include "unwind.h"

static bool has_callers(const struct pmusamp_sampler *s)
{
	/* A row in the scratch area is lost. */
	if (!s->config->max_callers || pmusamp_stream_in_scratch(&s->stream))
		return false;
	/* After the switch probe, rows are the new thread's while the stack is the old one's. */
	return s->task == current || (s->config->flags & PMUSAMP_F_NO_SWITCHES);
}

size_t pmusamp_callers_find(struct pmusamp_sampler *s, struct pt_regs *regs,
			    struct pmusamp_callchain *chain, unsigned int first)
{
	unsigned int count = 0, i;
	u64 began = rdtsc(), took;
	size_t size = 0;

	if (has_callers(s))
		count = pmusamp_unwind(chain->ips, s->config->max_callers, regs, s->kernel_ip_mask);
	if (count) {
		size = struct_size(chain, ips, count);
		chain->header = (struct pmusamp_header){ PMUSAMP_RECORD_CALLCHAIN, 0, size };
		chain->reserved = 0;
	}
	took = rdtsc() - began;
	s->callers_ticks += took;
	s->callers_bytes += size;
	pmusamp_governor_note_unwind(&s->governor, took);
	for (i = first; i < s->nr_hardware; i++)
		pmusamp_counter_skip(&s->counters[i]);
	for (i = s->nr_hardware; i < s->nr_counters; i++)
		pmusamp_counter_rebase(&s->counters[i], pmusamp_software_read(&s->software, i));
	return size;
}

void pmusamp_callers_add_to_row(struct pmusamp_sampler *s, struct pt_regs *regs)
{
	struct pmusamp_callchain *chain = (void *)s->chain;

	if (pmusamp_callers_find(s, regs, chain, 0))
		s->row.chain = chain;
}
