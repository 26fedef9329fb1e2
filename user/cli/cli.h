/* SPDX-License-Identifier: GPL-2.0 */
/* The commands. Each parses its options with argp, calls the library and prints. */
#ifndef PMUSAMP_CLI_CLI_H
#define PMUSAMP_CLI_CLI_H

#include <argp.h>

#include "cli/messages.h"

#define EXIT_USAGE 2

/* pmusamp's whole command line. */
extern char **cli_invocation;

/* Writes @text to standard output at once. */
bool cli_print(const GString *text, GError **error);

/* Prints @error and gives the exit status for it. */
int cli_fail(const GError *error);

/* Likewise, when the reader of a live @feed has failed. Counting stops, and a measured command runs on. */
int cli_fail_capture(struct feed *feed, const GError *error);

/* The exit status after a capture; prints why, if it ended early. */
int cli_status(const struct outcome *outcome);

/* argv[0] is "pmusamp NAME". */
int cmd_drain(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_script(int argc, char **argv);
int cmd_info(int argc, char **argv);
int cmd_plot(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_phases(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_status(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_stat(int argc, char **argv);
int cmd_doctor(int argc, char **argv);

#endif
