/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a file or a pipe, decompressed if they are zstd's. */
#ifndef PMUSAMP_TRACE_INPUT_H
#define PMUSAMP_TRACE_INPUT_H

#include <zstd.h>

#include "util/base.h"

struct input {
	char *name;		/* for messages */
	int fd;
	u64 length;		/* of the file; 0 for a pipe */
	u64 position;		/* likewise in the file's own bytes */
	off_t origin;		/* where a second reader's @position counts from; else -1 */
	ZSTD_DCtx *zstd;	/* NULL if it is not compressed */
	bool in_frame;		/* an end here would cut zstd's frame short */
	ZSTD_inBuffer held;
	u8 buffer[1 << 17];
};

/* "-" is standard input. */
struct input *input_open(const char *path, GError **error);
/* A second reader of a file, from its start. NULL for a pipe. */
struct input *input_reopen(const struct input *input);
void input_free(struct input *input);
DEFINE_OWNED(input)

/* Gives less than @size only at the end, and -1 on an error. */
ssize_t input_read(struct input *input, void *data, size_t size, GError **error);

/* Passes over @size bytes of a second reader. An end among them shows at the next read. */
bool input_skip(struct input *input, size_t size);

#endif
