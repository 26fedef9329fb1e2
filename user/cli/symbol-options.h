/* SPDX-License-Identifier: GPL-2.0 */
/* The options that say where to look for names. They take no input. */
#ifndef PMUSAMP_CLI_SYMBOL_OPTIONS_H
#define PMUSAMP_CLI_SYMBOL_OPTIONS_H

#include <argp.h>

extern const struct argp symbol_options_argp;

#endif
