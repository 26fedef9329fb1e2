// SPDX-License-Identifier: GPL-2.0
#include "cli/symbol-options.h"

#include "cli/options.h"
#include "symbols/symbols.h"

enum { OPTION_SYMFS = 0x4800, OPTION_KALLSYMS };

static const struct argp_option options[] = {
	{ .doc = "Where names come from:", .group = 30 },
	{ "symfs", OPTION_SYMFS, "DIR", 0, "Look for programs, libraries and debug files under this root first" },
	{ "kallsyms", OPTION_KALLSYMS, "FILE", 0, "Take the kernel's from this copy of /proc/kallsyms" },
	{}
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	g_autoptr(GError) error = NULL;

	switch (key) {
	case OPTION_SYMFS:
		symbols_use_symfs(arg, &error);
		options_check(state, "--symfs", error);
		return 0;
	case OPTION_KALLSYMS:
		symbols_use_kallsyms(arg, &error);
		options_check(state, "--kallsyms", error);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp symbol_options_argp = { options, parse };
