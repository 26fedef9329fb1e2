// SPDX-License-Identifier: GPL-2.0
/*
 * plant FILE WORD...: writes a trace of the default events, at a cycle a nanosecond.
 *
 *   ROWSxINSTRUCTIONS[+KERNEL]  rows of 10,000 cycles, KERNEL of them in the kernel
 *   lost, throttled, switch     the next word's rows are such
 *   begin=NAME, end=NAME        a row with no counts, which a marker of that region ends
 *   marker=INSTRUCTIONS         what a marker costs in user mode
 *   load=ADDRESS,LATENCY        the next row's sample is of such a load from RAM
 *   thread=CPU,TID,NAME         later rows are this thread's, of process 100
 *   in=PATH                     later rows end in this file
 *   sleep=NS                    nothing runs for so long
 *   command=TEXT                what was recorded
 *   raw                         the trace is not calibrated
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>

#include "../unit/synth.h"

#define PERIOD		10000
#define PID		100
#define MAP_SIZE	0x10000

struct plant {
	struct synth *synth;
	u64 ns;
	u32 cpu;
	u32 tid;
	const char *comm;
	u64 ip;
	u8 info;
};

static void add_rows(struct plant *p, u64 rows, u64 instructions, u64 kernel)
{
	synth_context(p->synth, p->cpu, p->ns, PID, p->tid, p->comm, 1);
	for (; rows; rows--, p->ns += PERIOD) {
		const u64 counts[] = { PERIOD, PERIOD - kernel, instructions, 0 };
		struct pmusamp_row lost = { .header.info = p->info, .ticks = p->ns + PERIOD, .dropped = 1 };

		if (p->info == PMUSAMP_REASON_LOST)
			synth_row(p->synth, p->cpu, &lost, counts);
		else
			synth_sample(p->synth, p->cpu, p->info | PMUSAMP_INFO_USER, PERIOD, p->ip, counts);
	}
	p->synth->outcome.end_ns = p->ns;
	p->info = PMUSAMP_REASON_PERIOD;
}

static void add_marker(struct plant *p, enum pmusamp_reason reason, const char *name)
{
	struct {
		struct pmusamp_marker marker;
		char name[PMUSAMP_REGION_NAME_SIZE];
	} __attribute__((aligned(8))) record = { { { PMUSAMP_RECORD_MARKER, 0, sizeof(record) } } };

	g_strlcpy(record.name, name, sizeof(record.name));
	p->synth->info->regions = true;
	synth_context(p->synth, p->cpu, p->ns, PID, p->tid, p->comm, 1);
	synth_record(p->synth, p->cpu, &record);
	synth_sample(p->synth, p->cpu, reason, 0, 0, COUNTS(0));
	p->synth->outcome.totals[0].markers[MARKER_PRIVATE]++;
}

static void add_load(struct plant *p, u64 address, u32 latency)
{
	p->synth->info->addresses = true;
	synth_record(p->synth, p->cpu, &(struct pmusamp_access){
		{ PMUSAMP_RECORD_ACCESS, 0, sizeof(struct pmusamp_access) }, latency, address,
		PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, LOC_RAM),
	});
}

static void take(struct plant *p, const char *word)
{
	const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
	u64 rows, instructions, kernel = 0, address;
	u32 latency;
	int length = 0;

	if (sscanf(word, "%" SCNu64 "x%" SCNu64 "+%" SCNu64, &rows, &instructions, &kernel) >= 2) {
		add_rows(p, rows, instructions, kernel);
	} else if (sscanf(word, "thread=%u,%u,%n", &p->cpu, &p->tid, &length) == 2 && length) {
		p->comm = word + length;
	} else if (g_str_has_prefix(word, "begin=") || g_str_has_prefix(word, "end=")) {
		add_marker(p, *word == 'b' ? PMUSAMP_REASON_BEGIN : PMUSAMP_REASON_END, value);
	} else if (sscanf(word, "marker=%" SCNu64, &instructions) == 1) {
		p->synth->info->core_types[0].marker_ns[MARKER_PRIVATE] = 1;
		p->synth->info->core_types[0].marker_costs[MARKER_PRIVATE][SYNTH_INSTRUCTIONS_U].counted = instructions;
	} else if (sscanf(word, "load=%" SCNx64 ",%u", &address, &latency) == 2) {
		add_load(p, address, latency);
	} else if (g_str_has_prefix(word, "in=")) {
		p->ip += MAP_SIZE;
		synth_map(p->synth, PID, p->ip, MAP_SIZE, value);
	} else if (g_str_has_prefix(word, "sleep=")) {
		p->ns += g_ascii_strtoull(value, NULL, 10);
	} else if (g_str_has_prefix(word, "command=")) {
		p->synth->info->command = g_strsplit(value, " ", -1);
	} else if (!strcmp(word, "raw")) {
		p->synth->info->calibrated = false;
	} else if (!strcmp(word, "lost")) {
		p->info = PMUSAMP_REASON_LOST;
	} else if (!strcmp(word, "switch")) {
		p->info = PMUSAMP_REASON_SWITCH;
	} else if (!strcmp(word, "throttled")) {
		p->info = PMUSAMP_INFO_THROTTLED;
	} else {
		errx(2, "unknown word '%s'", word);
	}
}

int main(int argc, char **argv)
{
	OWNED(synth) *synth = synth_new();
	struct plant plant = { .synth = synth, .ns = SYNTH_EPOCH, .tid = PID, .comm = "main" };
	g_autoptr(GError) error = NULL;

	if (argc < 2)
		errx(2, "usage: plant FILE WORD...");
	for (int i = 2; i < argc; i++)
		take(&plant, argv[i]);
	if (!synth_write(synth, argv[1], false, &error))
		errx(1, "%s", error->message);
	return 0;
}
