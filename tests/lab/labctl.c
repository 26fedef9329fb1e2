// SPDX-License-Identifier: GPL-2.0
/* The lab's PMU model from a shell: its ground truth, its knobs and its faults. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lab.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NAME_OF(NAME, name, ...) #name,

static const char *const tallies[] = { LAB_TALLIES(NAME_OF) NULL };
static const char *const knobs[] = { LAB_KNOBS(NAME_OF) NULL };

static int find(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++) {
		if (!strcasecmp(names[i], name))
			return i;
	}
	return -1;
}

static lab_u64 number(const char *text)
{
	lab_u64 value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 0);
	if (errno || *end || !isdigit((unsigned char)*text))
		errx(2, "'%s' is not a number; write it in decimal, or in hex with 0x", text);
	return value;
}

static int cpu_or(const char *text, int otherwise)
{
	if (!text)
		return otherwise;
	if (number(text) >= (lab_u64)lab_cpus())
		errx(2, "there is no CPU %s; this guest has %d", text, lab_cpus());
	return (int)number(text);
}

static bool move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !sched_setaffinity(0, sizeof(set), &set);
}

static void run_on(const char *cpu)
{
	if (!move_to(cpu_or(cpu, 0)))
		err(1, "can't run on CPU %s; is it online?", cpu);
}

static lab_u64 knob_value(int knob)
{
	lab_u64 value = 0;

	lab_call(LAB_OP_KNOB, knob, 0, &value);
	return value;
}

static void get(char **args)
{
	int tally = find(tallies, args[0]), knob = find(knobs, args[0]);

	if (tally >= 0)
		printf("%llu\n", lab_get(tally, cpu_or(args[1], LAB_ALL_CPUS)));
	else if (knob >= 0)
		printf("%llu\n", knob_value(knob));
	else
		errx(2, "there is no tally or knob '%s'; 'labctl dump' and 'labctl knobs' list them",
		     args[0]);
}

static void dump(char **args)
{
	int cpu = cpu_or(args[0], LAB_ALL_CPUS);
	lab_u64 counts[LAB_NR_TALLIES];

	/* Printing comes afterwards, so that the counts are of nearly one moment. */
	for (int i = 0; i < LAB_NR_TALLIES; i++)
		counts[i] = lab_get(i, cpu);
	for (int i = 0; i < LAB_NR_TALLIES; i++)
		printf("%s %llu\n", tallies[i], counts[i]);
}

static void zero(char **args __attribute__((unused)))
{
	lab_zero();
}

static void list_knobs(char **args __attribute__((unused)))
{
	for (int i = 0; i < LAB_NR_KNOBS; i++)
		printf("%s %llu\n", knobs[i], knob_value(i));
}

static void set(char **args)
{
	for (; args[0]; args += 2) {
		int knob = find(knobs, args[0]);

		if (knob < 0)
			errx(2, "there is no knob '%s'; 'labctl knobs' lists them", args[0]);
		if (!args[1])
			errx(2, "give %s a value", args[0]);
		if (lab_set(knob, number(args[1])))
			errx(2, "%s is too much for %s; lab.h has the limits", args[1], args[0]);
	}
}

static void reset(char **args __attribute__((unused)))
{
	lab_call(LAB_OP_RESET, 0, 0, NULL);
}

static void nmi(char **args)
{
	lab_nmi(cpu_or(args[0], 0));
}

static void peek(char **args)
{
	lab_u64 value;

	run_on(args[0]);
	if (lab_call(LAB_OP_PEEK, number(args[1]), 0, &value))
		errx(1, "this chip's PMU has no MSR %s", args[1]);
	printf("0x%llx\n", value);
}

static void poke(char **args)
{
	run_on(args[0]);
	if (lab_call(LAB_OP_POKE, number(args[1]), number(args[2]), NULL))
		errx(1, "this chip's PMU would fault on writing %s to MSR %s", args[2], args[1]);
}

static void leap(char **args)
{
	run_on(args[0]);
	if (lab_leap(number(args[1])))
		errx(2, "%s is more than a counter holds; leap several times", args[1]);
}

static void regs(char **args __attribute__((unused)))
{
	static const struct {
		const char *name;
		unsigned int msr, count, step;
	} rows[] = {
		{ "select", 0x186, 8, 1 },
		{ "fixed_ctrl", 0x38d, 1, 0 },
		{ "global_status", 0x38e, 1, 0 },
		{ "global_ctrl", 0x38f, 1, 0 },
		{ "select", 0xc0010200, 6, 2 },
		{ "global_status", 0xc0000300, 1, 0 },
		{ "global_ctrl", 0xc0000301, 1, 0 },
		{ "lvtpc", LAB_MSR_LVTPC, 1, 0 },
	};

	for (int cpu = 0; cpu < lab_cpus(); cpu++) {
		if (!move_to(cpu)) {
			printf("cpu%d offline\n", cpu);
			continue;
		}
		for (size_t row = 0; row < ARRAY_SIZE(rows); row++) {
			for (unsigned int i = 0; i < rows[row].count; i++) {
				unsigned int msr = rows[row].msr + i * rows[row].step;
				lab_u64 value;

				if (!lab_call(LAB_OP_PEEK, msr, 0, &value))
					printf("cpu%d %s 0x%x 0x%llx\n", cpu, rows[row].name, msr, value);
			}
		}
	}
}

static const struct command {
	const char *name, *arguments, *help;
	int least, most;
	void (*run)(char **args);
} commands[] = {
	{ "get", "NAME [CPU]", "a tally, of all CPUs by default, or a knob", 1, 2, get },
	{ "dump", "[CPU]", "every tally", 0, 1, dump },
	{ "zero", "", "start the tallies again", 0, 0, zero },
	{ "knobs", "", "every knob", 0, 0, list_knobs },
	{ "set", "KNOB VALUE...", "turn knobs", 2, INT_MAX, set },
	{ "reset", "", "knobs as at boot, and tallies from zero", 0, 0, reset },
	{ "nmi", "[CPU]", "an NMI that is not the PMU's, to CPU 0 by default", 0, 1, nmi },
	{ "peek", "CPU MSR", "read a PMU register (the LVTPC is 0x834)", 2, 2, peek },
	{ "poke", "CPU MSR VALUE", "write one, behind the kernel's back", 3, 3, poke },
	{ "leap", "CPU COUNT", "add instructions and cycles to both rings", 2, 2, leap },
	{ "regs", "", "the control registers of each CPU", 0, 0, regs },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++) {
		const struct command *command = &commands[i];

		if (strcmp(command->name, argv[1]) != 0)
			continue;
		if (argc - 2 < command->least || argc - 2 > command->most)
			errx(2, "usage: labctl %s %s", command->name, command->arguments);
		if (!lab_cpus())
			errx(1, "this is not a lab guest; run me under tests/lab/run");
		command->run(argv + 2);
		return 0;
	}

	fputs("usage: labctl COMMAND\n", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stderr, "  %-5s %-14s %s\n",
			commands[i].name, commands[i].arguments, commands[i].help);
	return 2;
}
