/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file that the tool writes. It starts under a temporary name beside its own,
 * so a command that fails before output_commit() leaves everything as it was.
 * Standard output, devices and FIFOs are written as they are.
 */
#ifndef PMUSAMP_UTIL_OUTPUT_H
#define PMUSAMP_UTIL_OUTPUT_H

#include <sys/uio.h>

#include "util/base.h"

struct output {
	int fd;
	char *name;		/* for messages */
	char *path;		/* where the file goes; NULL if it is written as it is */
	char *temporary;	/* where it is until then */
	mode_t mode;
	bool exclusive;		/* if the caller sets it, a commit fails rather than replace a file */
};

/* "-" or NULL is standard output. Under sudo, the file belongs to the caller. */
struct output *output_open(const char *path, GError **error);
/* Likewise, but only its owner may open the file, from its first moment. */
struct output *output_open_private(const char *path, GError **error);
/* Adds to the end of the file, which is made at once if it is not there. */
struct output *output_open_append(const char *path, GError **error);
/* Writes to a copy of @fd. */
struct output *output_open_fd(int fd, GError **error);

/* For a file that is written much later: between these two, nothing of it is on the disk. */
void output_suspend(struct output *output);
bool output_resume(struct output *output, GError **error);

/* Removes a file that was not committed. */
void output_free(struct output *output);
DEFINE_OWNED(output)

/* Removes every file that was not committed. It is safe in a signal handler. */
void output_remove_temporaries(void);

/* Fails if writing to @path would destroy @input. Either may be "-". */
bool output_spares(const char *path, const char *input, GError **error);

/* Gives the file its name; writing may go on. With @keep_old, the one there becomes NAME.old. */
bool output_commit(struct output *output, bool keep_old, GError **error);

/* Closes the file, which may show a failed write, and commits it if that is yet to do. */
bool output_finish(struct output *output, bool keep_old, GError **error);

/* Each writes everything, unbuffered. A reader that has left gives ERROR_CLOSED. */
bool output_write(struct output *output, const void *data, size_t size, GError **error);
bool write_parts(int fd, const char *name, struct iovec *parts, int count, GError **error);

/* For how long a write to a pipe, a socket or a terminal has been blocked. Any thread may ask. */
u64 output_stalled_ns(void);

#endif
