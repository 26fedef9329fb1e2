/* SPDX-License-Identifier: GPL-2.0 */
/* A look over a command line before argp has it, for what argp would get wrong. */
#ifndef PMUSAMP_CLI_ARGUMENTS_H
#define PMUSAMP_CLI_ARGUMENTS_H

#include <argp.h>

/*
 * As argp_parse(), but a wrong call always exits with status 2. An option that only perf has is
 * refused with advice, and an abbreviation keeps the meaning that it had in the first release,
 * whatever options have come since. With ARGP_IN_ORDER, the first plain word ends the options.
 */
void arguments_parse(const struct argp *argp, int argc, char **argv, unsigned int flags, void *input);

#endif
