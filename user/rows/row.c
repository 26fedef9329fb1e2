// SPDX-License-Identifier: GPL-2.0
#include "rows/row.h"

const char *reason_name(enum pmusamp_reason reason)
{
	static const char *const names[] = {
		[PMUSAMP_REASON_PERIOD] = "period",
		[PMUSAMP_REASON_TIMER] = "timer",
		[PMUSAMP_REASON_SWITCH] = "switch",
		[PMUSAMP_REASON_EXIT] = "exit",
		[PMUSAMP_REASON_EXEC] = "exec",
		[PMUSAMP_REASON_RENAME] = "rename",
		[PMUSAMP_REASON_MARK] = "mark",
		[PMUSAMP_REASON_LOST] = "lost",
		[PMUSAMP_REASON_STOP] = "stop",
		[PMUSAMP_REASON_OFFLINE] = "offline",
		[PMUSAMP_REASON_SUSPEND] = "suspend",
		[PMUSAMP_REASON_BEGIN] = "begin",
		[PMUSAMP_REASON_END] = "end",
		[PMUSAMP_REASON_CGROUP] = "cgroup",
		[REASON_BIN] = "bin",
	};

	return reason < G_N_ELEMENTS(names) && names[reason] ? names[reason] : "unknown";
}

void row_add(struct row *sum, const struct row *row)
{
	for (u64 left = row->counted; left; left &= left - 1)
		sum->values[__builtin_ctzll(left)] += row->values[__builtin_ctzll(left)];
	sum->counted |= row->counted;
	sum->flags |= row_sum_flags(row);
	sum->dropped += row->dropped;
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		sum->work[w] += row->work[w];
	sum->markers += row->markers;
	sum->lone_markers += row->lone_markers;
	sum->has_sampler_cycles |= row->has_sampler_cycles;
	sum->has_sampler_instructions |= row->has_sampler_instructions;
	sum->sampler_cycles += row->sampler_cycles;
	sum->sampler_instructions += row->sampler_instructions;
}
