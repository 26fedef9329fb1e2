// SPDX-License-Identifier: GPL-2.0
/* Writes a synthetic trace of any length, for tests and benchmarks. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../unit/synth.h"
#include "util/units.h"

static int usage(void)
{
	fputs("usage: mktrace [-z] [-c CPUS] [-s SEED] ROWS FILE\n", stderr);
	return 2;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	u64 rows, cpus = 4, seed = 1;
	OWNED(synth) *synth = NULL;
	bool compressed = false;
	int option;

	while ((option = getopt(argc, argv, "zc:s:")) != -1) {
		if (option == 'z')
			compressed = true;
		else if (option == '?' || !parse_count(optarg, option == 'c' ? &cpus : &seed, NULL))
			return usage();
	}
	if (argc - optind != 2 || !cpus || !parse_count(argv[optind], &rows, NULL))
		return usage();
	synth = synth_busy(rows, cpus, seed);
	if (synth_write(synth, argv[optind + 1], compressed, &error))
		return EXIT_SUCCESS;
	fprintf(stderr, "mktrace: %s\n", error->message);
	return EXIT_FAILURE;
}
