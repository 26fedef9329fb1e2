/* SPDX-License-Identifier: GPL-2.0 */
/* perf's options and commands that pmusamp lacks, and what to use instead. */
#ifndef PMUSAMP_CLI_REFUSALS_H
#define PMUSAMP_CLI_REFUSALS_H

#include <stdbool.h>

/*
 * The message for an @option of perf's @command, such as "-b" or "--table", or NULL if there is
 * none. With @abbreviated, @option may be the start of a long one. The caller frees it.
 */
char *refusal_of_option(const char *command, const char *option, bool abbreviated);

/* Likewise for one of perf's commands. */
char *refusal_of_command(const char *name);

#endif
