/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the separate file that has a stripped file's symbols. It never asks a server. */
#ifndef PMUSAMP_SYMBOLS_DEBUG_FILE_H
#define PMUSAMP_SYMBOLS_DEBUG_FILE_H

#include "symbols/build-id.h"

struct debug_link {
	const char *path;	/* of the stripped file */
	struct build_id id;
	const char *name;	/* in its .gnu_debuglink, or NULL */
	u32 crc;		/* likewise */
};

/* Looks where gdb does, under @root and then under our own. Gives a descriptor, or -1. */
int debug_file_open(const struct debug_link *link, const char *root);

#endif
