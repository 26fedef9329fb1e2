// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in for a busy machine, as hard to compress as a real one: the skid and
 * the sampler's cost jitter, IPC differs by function and from row to row, a fifth
 * of the rows enter the kernel, and the addresses are a few thousand, unevenly hot.
 */
#include "synth.h"

#define ROUND_NS	(10 * NSEC_PER_MSEC)
#define PERIOD		10000
#define SAMPLE_CYCLES	2400
#define SAMPLE_INSTRUCTIONS 700
#define NR_FUNCTIONS	64
#define MOST_CPUS	256

struct busy {
	u64 random;
	u64 rows_left;
	u64 until;
	struct busy_cpu {
		u64 ns;
		u64 interval;
		unsigned int function;
		unsigned int thread;
	} cpus[MOST_CPUS];
};

static u32 below(struct busy *busy, u32 limit)
{
	busy->random = busy->random * 6364136223846793005 + 1442695040888963407;
	return (busy->random >> 32) * limit >> 32;
}

/* From 0 to twice @half, and mostly near it. */
static u32 about(struct busy *busy, u32 half)
{
	return below(busy, half + 1) + below(busy, half + 1);
}

static u64 address(struct busy *busy, unsigned int function, bool user)
{
	u64 base = !user ? 0xffffffff81000000 : function % 4 ? 0x55d0c0a00000 : 0x7f3a81c00000;

	return base + function * 0x1d30 + below(busy, 1 + below(busy, 96)) * 5;
}

static void start_thread(struct synth *synth, struct busy_cpu *state, u32 cpu)
{
	u32 tid = 1000 + 2 * cpu + state->thread++ % 2;

	synth_context(synth, cpu, state->ns, 1000, tid, tid % 2 ? "worker" : "solver", state->interval);
}

static void add_row(struct synth *synth, struct busy *busy, u32 cpu)
{
	struct busy_cpu *state = &busy->cpus[cpu];
	u32 cycles = PERIOD - 60 + about(busy, 60), own = SAMPLE_CYCLES - 150 + about(busy, 150);
	u32 kernel = below(busy, 5) ? 0 : below(busy, cycles), user = cycles - kernel;
	u32 ns = (cycles + own) / 3 + about(busy, 20), ipc_percent;
	bool in_user = below(busy, cycles) >= kernel, switches = !below(busy, 1000);

	if (!below(busy, 8))
		state->function = below(busy, 1 + below(busy, NR_FUNCTIONS));
	ipc_percent = 40 + state->function * 37 % 200 + about(busy, 20);
	synth_sample(synth, cpu, switches ? PMUSAMP_REASON_SWITCH : in_user ? PMUSAMP_INFO_USER : 0, ns,
		     switches ? 0 : address(busy, state->function, in_user),
		     (const u64[]){ cycles + own, user + 90 + about(busy, 10),
				    user * ipc_percent / 100 + below(busy, 100),
				    SAMPLE_INSTRUCTIONS + kernel * (50 + about(busy, 20)) / 100 });
	state->ns += ns;
	state->interval += !switches;
	if (switches)
		start_thread(synth, state, cpu);
	synth->outcome.end_ns = MAX(synth->outcome.end_ns, state->ns);
}

static void add_round(struct synth *synth)
{
	struct busy *busy = synth->data;
	u64 share = busy->rows_left / synth->info->nr_cpus + 1, earliest = UINT64_MAX;

	if (!busy->rows_left)
		return;
	busy->until += ROUND_NS;
	for (u32 cpu = 0; cpu < synth->info->nr_cpus; cpu++) {
		struct busy_cpu *state = &busy->cpus[cpu];

		for (u64 i = 0; i < share && busy->rows_left && state->ns < busy->until; i++) {
			add_row(synth, busy, cpu);
			busy->rows_left--;
		}
		earliest = MIN(earliest, state->ns);
	}
	synth_watermark(synth, earliest);
}

struct synth *synth_busy(u64 nr_rows, unsigned int nr_cpus, u32 seed)
{
	struct synth *synth = synth_new();
	struct core_type_info *type = &synth->info->core_types[0];
	struct busy *busy = g_new(struct busy, 1);

	*busy = (struct busy){ seed, nr_rows, SYNTH_EPOCH };
	synth->data = busy;
	synth->refill = add_round;
	synth->info->whole_cpus = true;
	synth->info->nr_cpus = MIN(nr_cpus, MOST_CPUS);
	for (int w = 0; w < PMUSAMP_NR_WORK; w++) {
		type->costs[w][SYNTH_CYCLES] = (struct cost){ SAMPLE_CYCLES, 170, 50 };
		type->costs[w][SYNTH_CYCLES_U] = (struct cost){ 100, 0, 4 };
		type->costs[w][SYNTH_INSTRUCTIONS_K] = (struct cost){ SAMPLE_INSTRUCTIONS };
		type->cost_ns[w] = SAMPLE_CYCLES / 3;
	}
	for (u32 cpu = 0; cpu < synth->info->nr_cpus; cpu++) {
		busy->cpus[cpu] = (struct busy_cpu){ SYNTH_EPOCH, 1 };
		start_thread(synth, &busy->cpus[cpu], cpu);
	}
	return synth;
}
